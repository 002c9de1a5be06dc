//! The validator gives a verdict on whatever the reader takes, for any environment.

#![no_main]

use spirv_fold_testing::generate;
mod instructions;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use spirv_fold::Module;
use spirv_fold::validate::{Options, TargetEnv, validate};

fuzz_mutator!(|data: &mut [u8], size: usize, max: usize, seed: u32| {
    instructions::mutate(data, size, max, seed)
});

fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::from_bytes(bytes) else { return };
    for env in [TargetEnv::Universal1_6, TargetEnv::Vulkan1_3, TargetEnv::OpenCl2_2] {
        if let Err(error) = validate(&module, &Options::new(env)) {
            assert!(!error.to_string().is_empty());
        }
    }
});
