//! Our results against those of a real Vulkan driver.

use spirv_fold_testing::cases;
use spirv_fold_testing::external;
use spirv_fold_testing::generate;
use spirv_fold_testing::lavapipe;
use spirv_fold_testing::oracle;

use generate::{Floats, Program};
use spirv_fold::passes::Level;
use spirv_fold::{Module, Options, fold};

/// `words` leave in lavapipe what `program` leaves in the interpreter.
fn assert_agreement(program: &Program, words: &[u32]) {
    let (module, input) = (Module::from_words(&program.words).unwrap(), &program.inputs[0]);
    let ours = oracle::interpret(&module, oracle::specialization(&program.specs), input);
    let theirs = lavapipe::run(words, &program.specs, input);
    assert_eq!(
        program.difference(&ours, &theirs),
        None,
        "\nours {ours:08x?}\ntheirs {theirs:08x?}{program:?}"
    );
}

#[test]
#[ignore = "needs lavapipe and spirv-val"]
fn folded_cases_meet_their_headers() {
    for case in cases::all() {
        for level in [Level::Fold, Level::Size, Level::Speed] {
            let options = Options::new().level(level).specialization(case.specialization());
            let folded = fold(&case.words, &options).unwrap();
            let verdict = external::spirv_val(&folded, &["--target-env", case.env.name()]);
            assert_eq!(verdict, Ok(()), "{} at {level:?}", case.name);
            if level == Level::Fold {
                case.assert_opcodes(&folded);
            }
            case.assert_output(&lavapipe::run(&folded, &[], &case.input));
        }
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn the_interpreter_agrees_on_generated_modules() {
    for program in generate::sample(Floats::Portable, if external::is_full() { 1000 } else { 100 }) {
        assert_agreement(&program, &program.words);
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn folded_generated_modules_compute_the_same() {
    let programs = generate::sample(Floats::Portable, if external::is_full() { 1000 } else { 60 });
    for (program, level) in programs.zip([Level::Fold, Level::Speed].into_iter().cycle()) {
        assert_agreement(&program, &fold(&program.words, &Options::new().level(level)).unwrap());
    }
}
