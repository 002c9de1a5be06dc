//! The validator: its rules one by one, and its verdicts beside spirv-val's.

mod control_flow;
mod corpora;
mod features;
mod mutator;
mod robustness;
mod rules;
mod unknown;

use proptest::test_runner::{RngAlgorithm, TestRng};
use spirv_fold::Module;
use spirv_fold::validate::{Options, validate};

/// Our verdict on `words`. `flags` is an environment, then spirv-val's flags.
fn verdict(words: &[u32], flags: &str) -> Result<(), String> {
    let module = Module::from_words(words).map_err(|error| error.to_string())?;
    validate(&module, &options(flags)).map_err(|error| error.to_string())
}

fn options(flags: &str) -> Options {
    let mut flags = flags.split_whitespace();
    let mut options = Options::new(flags.next().unwrap().parse().unwrap());
    for flag in flags {
        *match flag {
            "--relax-block-layout" => &mut options.relax_block_layout,
            "--scalar-block-layout" => &mut options.scalar_block_layout,
            "--workgroup-scalar-block-layout" => &mut options.workgroup_scalar_block_layout,
            "--uniform-buffer-standard-layout" => &mut options.uniform_buffer_standard_layout,
            "--skip-block-layout" => &mut options.skip_block_layout,
            "--allow-localsizeid" => &mut options.allow_local_size_id,
            "--allow-offset-texture-operand" => &mut options.allow_offset_texture_operand,
            "--allow-vulkan-32-bit-bitwise" => &mut options.allow_vulkan_32_bit_bitwise,
            "--relax-logical-pointer" => &mut options.relax_logical_pointer,
            "--relax-struct-store" => &mut options.relax_struct_store,
            "--before-hlsl-legalization" => &mut options.before_hlsl_legalization,
            _ => panic!("{flag} is not a flag"),
        } = true;
    }
    options
}

/// The same numbers each time, unless `SPIRV_FOLD_SEED` asks for others.
fn seeded_rng() -> TestRng {
    let seed: u64 = std::env::var("SPIRV_FOLD_SEED").map_or(0, |seed| seed.parse().unwrap());
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}
