//! Every level folds or refuses whatever the reader takes, however ill typed, and keeps a valid
//! module valid.

#![no_main]

use spirv_fold_testing::generate;
mod instructions;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use spirv_fold::passes::Level;
use spirv_fold::validate::{self, validate};
use spirv_fold::{Module, Options, fold};

fuzz_mutator!(|data: &mut [u8], size: usize, max: usize, seed: u32| {
    instructions::mutate(data, size, max, seed)
});

fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::from_bytes(bytes) else { return };
    let (words, rules) = (module.to_words(), validate::Options::default());
    // The header's generator word means nothing to a pass, so it can hold the switches.
    let [freeze, fast_math, explain, small] = [1, 2, 4, 8].map(|bit| words[2] & bit != 0);
    let options = Options::new().freeze_spec_constants(freeze).fast_math(fast_math).explain(explain);
    let is_valid = validate(&module, &rules).is_ok();
    for level in [Level::Fold, if small { Level::Size } else { Level::Speed }] {
        if let Ok(folded) = fold(&words, &options.clone().level(level))
            && is_valid
        {
            let folded = Module::from_words(&folded).expect("our output is readable");
            validate(&folded, &rules).unwrap_or_else(|error| panic!("{error}\n{}", folded.to_text()));
        }
    }
});
