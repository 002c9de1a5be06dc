//! A generated module computes the same when transformed, and when folded after that.

#![no_main]

use spirv_fold_testing::generate;
use spirv_fold_testing::oracle;

use generate::{Floats, Program};
use libfuzzer_sys::fuzz_target;
use spirv_fold::fuzz::Mutation;
use spirv_fold::passes::Level;
use spirv_fold::{Module, Options, fold};

fuzz_target!(|bytes: &[u8]| {
    let Some((&[low, high, steps], bytes)) = bytes.split_first_chunk() else { return };
    let program = Program::from_bytes(bytes, Floats::All);
    let mut variant = Module::from_words(&program.words).unwrap();
    Mutation::new(u16::from_le_bytes([low, high]).into(), (steps % 32).into()).apply(&mut variant);
    let variant = variant.to_words();
    oracle::assert_equivalent(&program, &program.specs, &variant);

    let options = Options::new().level(if steps < 128 { Level::Fold } else { Level::Speed });
    oracle::assert_equivalent(&program, &program.specs, &fold(&variant, &options).unwrap());
});
