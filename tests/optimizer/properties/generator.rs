//! The generator keeps its promises, without which the other properties would prove little.

use proptest::prelude::*;
use spirv_fold::Module;

use super::folding;
use spirv_fold_testing::external;
use spirv_fold_testing::generate::{Floats, programs, sample};
use spirv_fold_testing::oracle;

proptest! {
    #![proptest_config(folding::config(200))]

    #[test]
    fn modules_are_valid_and_defined(program in prop_oneof![programs(Floats::All), programs(Floats::Portable)]) {
        let module = Module::from_words(&program.words).unwrap();
        oracle::assert_valid(&program, &module);
        for input in &program.inputs {
            oracle::interpret(&module, oracle::specialization(&program.specs), input);
        }
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_takes_the_modules() {
    let count = if external::is_full() { 2000 } else { 100 };
    for program in sample(Floats::All, count).chain(sample(Floats::Portable, count)) {
        let verdict = external::spirv_val(&program.words, &["--target-env", program.env.name()]);
        assert_eq!(verdict, Ok(()), "{program:?}");
    }
}
