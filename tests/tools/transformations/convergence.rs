//! No kind changes which invocations run a subgroup operation together.

use spirv_fold::Module;
use spirv_fold::fuzz::{Judgement, Mutation};
use spirv_fold_testing::{external, lavapipe};

use super::judge;

fn original() -> Module {
    Module::from_text(include_str!("subgroups.spvasm")).unwrap()
}

/// The ballots that each invocation takes part in, by the rules of maximal reconvergence, as the
/// shader sums them up.
fn expected() -> [u32; 4] {
    let ballots: [&[u32]; 4] = [
        &[0b0101],
        &[0b1010, 0b1110, 0b1010, 0b1110, 0b1010],
        &[0b0101, 0b1110, 0b1110, 0b1100, 0b0100],
        &[0b1010, 0b1110, 0b1010, 0b1110, 0b1100, 0b1000, 0b1000, 0b1000, 0b1000, 0b1000, 0b1010],
    ];
    ballots
        .map(|own| own.iter().fold(0u32, |sum, &ballot| sum.wrapping_mul(17).wrapping_add(ballot)) ^ 0b1111)
}

fn variants(count: u64) -> impl Iterator<Item = (u64, Module)> {
    (0..count).map(|seed| {
        let mut variant = original();
        Mutation::new(seed, 60).apply(&mut variant);
        (seed, variant)
    })
}

#[test]
fn the_interpreter_finds_the_same_ballots() {
    for (seed, variant) in variants(30) {
        assert_eq!(judge(&original(), &variant), Judgement::Passed, "seed {seed}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn a_driver_finds_the_same_ballots() {
    assert_eq!(lavapipe::run(&original().to_words(), &[], &[0; 4]), expected());
    for (seed, variant) in variants(if external::is_full() { 100 } else { 10 }) {
        assert_eq!(lavapipe::run(&variant.to_words(), &[], &[0; 4]), expected(), "seed {seed}");
    }
}
