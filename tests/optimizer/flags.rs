//! Lists of flags in the library.

use spirv_fold::flags::{Flag, FlagError};
use spirv_fold::{Error, Flags, Level, Options, Prepared, Specialization, text};

fn example() -> Vec<u32> {
    text::assemble(include_str!("../../examples/scale.spvasm")).unwrap()
}

fn fold(flags: &[&str]) -> Result<Vec<u32>, Error> {
    Ok(Flags::parse(flags).unwrap().pipeline().fold(&example())?.0)
}

#[test]
fn a_list_means_what_its_options_do() {
    let options = Options::new().specialize("GAIN", 6).level(Level::Size);
    let expected = spirv_fold::fold(&example(), &options).unwrap();
    assert_eq!(fold(&["--spec", "GAIN=6", "-Os"]).unwrap(), expected);
    assert_eq!(fold(&["-Os", "--spec=GAIN=6"]).unwrap(), expected);
    assert_eq!(fold(&[]).unwrap(), spirv_fold::fold(&example(), &Options::new()).unwrap());
}

#[test]
fn a_prepared_module_gets_its_values_before_the_rest_are_frozen() {
    let pipeline = Flags::parse(["--freeze-spec-const", "-O"]).unwrap().pipeline();
    let prepared = Prepared::with_pipeline(&example(), pipeline).unwrap();
    let variant = prepared.specialize(&Specialization::new().set("GAIN", 6)).unwrap();
    let listing = text::disassemble(&variant).unwrap();
    assert!(listing.contains("OpConstant %float 3") && !listing.contains("SpecId"), "{listing}");
}

#[test]
fn a_target_environment_has_the_input_validated() {
    assert!(matches!(fold(&["--target-env=vulkan1.0"]), Err(Error::Invalid { pass: None, .. })));
    assert!(fold(&["--target-env=vulkan1.0", "--skip-validation"]).is_ok());
    let pipeline = Flags::parse(["--target-env", "vulkan1.0"]).unwrap().pipeline();
    assert!(Prepared::with_pipeline(&example(), pipeline).is_err());
}

#[test]
fn an_error_names_the_flag() {
    for (flags, message) in [
        (&["-O", "ccp"][..], "`ccp` is not a flag"),
        (&["--ccp=1"], "--ccp: it takes no value"),
        (&["--spec"], "--spec: it needs a value"),
        (&["--scalar-replacement=all"], "--scalar-replacement: "),
        (&["--loop-peeling"], "`--loop-peeling`: use --loop-unroll"),
    ] {
        let error: FlagError = Flags::parse(flags).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn no_flag_is_both_taken_and_refused() {
    for flag in Flag::all() {
        assert_eq!(spirv_fold::flags::refusal(&format!("--{}", flag.name)), None);
    }
}
