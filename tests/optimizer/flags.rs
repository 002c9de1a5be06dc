//! Lists of flags in the library.

use spirv_fold::flags::{Flag, FlagError, Group};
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

#[test]
fn the_manual_names_every_pass_and_refuses_only_what_is_refused() {
    let (taken, refused) =
        include_str!("../../docs/spirv-opt.md").split_once("## Flags that are refused").unwrap();
    for flag in Flag::all().filter(|flag| flag.group == Group::Pass) {
        assert!(taken.contains(&format!("`--{}", flag.name)), "--{}", flag.name);
    }
    let cells = refused.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let listed: Vec<&str> =
        cells.flat_map(|cell| cell.split(['`', ',', ' '])).filter(|it| !it.is_empty()).collect();
    assert!(listed.contains(&"--loop-fusion"));
    for flag in listed {
        assert!(matches!(Flags::parse([flag]), Err(FlagError::Refused { .. })), "{flag}");
    }
}

/// A compute shader with these further declarations and this code.
fn shader(globals: &str, code: &str) -> Vec<u32> {
    let source = format!(
        "; env: vulkan1.1
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %float = OpTypeFloat 32
        {globals}
        %main = OpFunction %void None %action
        %entry = OpLabel
        {code}
        OpReturn
        OpFunctionEnd"
    );
    text::assemble(&source).unwrap()
}

#[test]
fn a_flag_that_loosens_validation_holds_for_the_input_and_the_output() {
    let pointer = shader(
        "%inner = OpTypePointer Function %float  %outer = OpTypePointer Function %inner",
        "%number = OpVariable %inner Function  %alias = OpVariable %outer Function  OpStore %alias %number",
    );
    let twins = shader(
        "%one = OpTypeStruct %float  %other = OpTypeStruct %float  %to_one = OpTypePointer Function %one
        %value = OpConstantNull %other",
        "%local = OpVariable %to_one Function  OpStore %local %value",
    );
    let material = shader("%sampler = OpTypeSampler  %material = OpTypeStruct %sampler", "");
    let flags = ["--relax-logical-pointer", "--relax-struct-store", "--before-hlsl-legalization"];
    for (words, allowed) in
        [(pointer, [true, false, true]), (twins, [false, true, false]), (material, [false, false, true])]
    {
        for pass in ["--strip-debug", "-O"] {
            let passes = |flag| {
                let list = Flags::parse(["--target-env=vulkan1.1", "--validate", pass, flag]).unwrap();
                list.pipeline().fold(&words).is_ok()
            };
            assert!(!passes("--preserve-bindings"));
            assert_eq!(flags.map(passes), allowed, "{pass}");
        }
    }
}

#[test]
fn legalization_warns_of_what_vulkan_still_refuses() {
    let words = shader(
        "%to_loose = OpTypePointer UniformConstant %float  %loose = OpVariable %to_loose UniformConstant",
        "%value = OpLoad %float %loose Volatile",
    );
    let fold = |flags: &[&str]| Flags::parse(flags).unwrap().pipeline().fold(&words);
    let (_, report) = fold(&["--legalize-hlsl"]).unwrap();
    assert!(report.warnings()[0].to_string().contains("not valid for Vulkan"), "{report:?}");
    assert!(fold(&["--legalize-hlsl", "--target-env=vulkan1.1"]).is_err());
}
