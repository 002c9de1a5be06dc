//! The shaders of tests/cases, whose headers say what they compute.

use spirv_fold::interp::{CheckOptions, RunOptions, Verdict, check, run};
use spirv_fold::{Module, Options, fold};

use spirv_fold_testing::cases as headers;

#[test]
fn run_gives_the_out_words() {
    for case in headers::all() {
        let options = RunOptions::new().buffer(0, 0, &case.input[..]).specialization(case.specialization());
        let output = run(&Module::from_words(&case.words).unwrap(), &options);
        let output = output.unwrap_or_else(|error| panic!("{}: {error}", case.name));
        let buffer = &output.buffers()[0];
        case.assert_output(buffer.words());
        let undefined = buffer.undefined_words();
        assert!(undefined.iter().all(|&at| case.is_open(at)), "{}: {undefined:?} are undefined", case.name);
    }
}

#[test]
fn check_finds_each_the_same_as_its_folded_self() {
    for case in headers::all() {
        let folded = fold(&case.words, &Options::new().specialization(case.specialization())).unwrap();
        let [original, folded] = [&case.words, &folded].map(|words| Module::from_words(words).unwrap());
        let comparison =
            check(&original, &folded, &CheckOptions::new().specialization(case.specialization())).unwrap();
        assert_eq!(comparison.verdict(), Verdict::Same, "{}: {comparison}", case.name);
    }
}
