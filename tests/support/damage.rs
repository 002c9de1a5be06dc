//! Sound modules, and seeded ways to damage them.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

/// A module of every section, with the operands that are hardest to carry.
pub const UNUSUAL: &str = include_str!("unusual.spvasm");

/// The text of the example, of [`UNUSUAL`], and of each module in `tests/cases`.
pub fn texts() -> Vec<String> {
    let root = crate::repository("");
    let mut paths: Vec<_> =
        root.join("tests/cases").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spvasm"));
    paths.sort();
    paths.push(root.join("examples/scale.spvasm"));
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).chain([UNUSUAL.into()]).collect()
}

/// The words of each of [`texts`].
pub fn modules() -> Vec<Vec<u32>> {
    texts().iter().map(|text| spirv_fold::text::assemble(text).unwrap()).collect()
}

/// Runs `cases` cases, the same each time. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override both.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// One of [`modules`], with a few words changed. Most stay a run of whole instructions.
pub fn damaged_words() -> impl Strategy<Value = Vec<u32>> {
    let modules = modules();
    let edits = proptest::collection::vec((any::<Index>(), 0..9, any::<u32>()), 1..4);
    (0..modules.len() * 2, edits).prop_map(move |(choice, edits)| {
        // Half of the cases start from the last module, which is the richest.
        let mut words = modules[choice.min(modules.len() - 1)].clone();
        for (at, kind, noise) in edits {
            let (at, other) = (at.index(words.len()), noise as usize % words.len());
            words[at] = match kind {
                0 => noise,
                1 => words[at] ^ 1 << (noise % 32),
                2 => [0, 1, u32::MAX, 1 << 31][noise as usize % 4],
                3 => words[other],
                4 => (words[at] & 0xffff_0000) | (noise % 400),
                5 => (words[at] & 0xffff_0000) | (4096 + noise % 2500),
                6 => words[at] | 0xfff0,
                _ if words[at] < 0x1_0000 => noise % 64,
                _ => words[at],
            };
        }
        words
    })
}
