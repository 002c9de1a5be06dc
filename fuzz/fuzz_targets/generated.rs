//! A generated module computes the same when folded, at every level.

#![no_main]

use spirv_fold_testing::generate;
use spirv_fold_testing::oracle;

use generate::{Floats, Program};
use libfuzzer_sys::fuzz_target;
use spirv_fold::passes::Level;
use spirv_fold::{Options, fold};

fuzz_target!(|bytes: &[u8]| {
    let Some((&switches, bytes)) = bytes.split_first() else { return };
    let program = Program::from_bytes(bytes, Floats::All);
    let level = [Level::Fold, Level::Speed, Level::Size, Level::Speed][usize::from(switches % 4)];
    let set = program.specs.len().min(usize::from(switches / 4 % 8));
    let options = Options::new().level(level).specialization(oracle::specialization(&program.specs[..set]));
    let folded = fold(&program.words, &options).unwrap_or_else(|error| panic!("{error}{program:?}"));
    oracle::assert_equivalent(&program, &program.specs, &folded);
});
