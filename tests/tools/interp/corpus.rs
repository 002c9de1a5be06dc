//! The check on real shaders. `--nocapture` shows the figures of docs/checking.md.

use std::time::Instant;

use spirv_fold::binary::{bytes_from_words, words_from_bytes};
use spirv_fold::interp::{CheckOptions, Comparison, Verdict, check};
use spirv_fold::{Level, Module, Options, fold};

use super::faults::{Fault, plant};
use spirv_fold_testing::external;

fn compare(a: &[u32], b: &[u32]) -> Comparison {
    check(&Module::from_words(a).unwrap(), &Module::from_words(b).unwrap(), &CheckOptions::new()).unwrap()
}

fn sample(corpus: &str) -> Vec<std::path::PathBuf> {
    external::sample(corpus, if corpus == "llama" { 46 } else { 5 })
}

/// Checks each module against what `optimize` makes of it, unless that refuses it. At least
/// `percent` of each corpus must get an answer.
fn assert_agreement(optimizer: &str, percent: usize, optimize: impl Fn(&[u32]) -> Option<Vec<u32>>) {
    for corpus in external::corpora() {
        let (mut same, mut times, mut shares, mut differences) = (0, Vec::new(), Vec::new(), Vec::new());
        for path in sample(corpus) {
            let words = external::read_words(&path);
            let Some(optimized) = optimize(&words) else { continue };
            let start = Instant::now();
            let comparison = compare(&words, &optimized);
            times.push(start.elapsed());
            shares.push(100 * comparison.blocks_reached() / comparison.blocks().max(1));
            match comparison.verdict() {
                Verdict::Same => same += 1,
                Verdict::Different => differences.push(format!("{}: {comparison}", path.display())),
                Verdict::Unknown => println!("{}: {comparison}", path.display()),
            }
        }
        times.sort();
        shares.sort_unstable();
        let (total, time, share) = (times.len(), times[times.len() / 2], shares[shares.len() / 2]);
        println!(
            "{corpus} against {optimizer}: {same} of {total} the same; medians: {time:.1?}, {share}% of blocks"
        );
        assert!(differences.is_empty(), "{}", differences.join("\n"));
        assert!(100 * same >= percent * total);
    }
}

#[test]
#[ignore = "needs the corpora"]
fn agrees_with_our_output() {
    assert_agreement("spirv-fold", 90, |words| Some(fold(words, &Options::new()).unwrap()));
}

#[test]
#[ignore = "needs the corpora"]
fn agrees_with_our_frozen_and_expanded_output() {
    let options = Options::new().freeze_spec_constants(true).level(Level::Speed);
    assert_agreement("spirv-fold -O --freeze-spec-const", 90, |words| Some(fold(words, &options).unwrap()));
}

#[test]
#[ignore = "needs the corpora and spirv-opt"]
fn agrees_with_spirv_opt() {
    let flags = [
        "--skip-validation",
        "--ssa-rewrite",
        "--eliminate-dead-code-aggressive",
        "--compact-ids",
        "-o",
        "-",
    ];
    assert_agreement("spirv-opt", 90, |words| {
        words_from_bytes(&external::filter("spirv-opt", &flags, &bytes_from_words(words)).ok()?).ok()
    });
}

/// The faults go anywhere in the folded module, whether or not any input can show them.
#[test]
#[ignore = "needs the corpora"]
fn finds_planted_faults() {
    for corpus in external::corpora().into_iter().filter(|&corpus| corpus != "clc") {
        let mut tallies = [Fault::Opcode, Fault::Constant, Fault::BranchOrder].map(|fault| (fault, 0, 0));
        for (number, path) in sample(corpus).iter().enumerate() {
            let live = fold(&external::read_words(path), &Options::new()).unwrap();
            for (fault, found, planted) in &mut tallies {
                let Some(faulty) = plant(&live, *fault, (number + 1) * 7919) else { continue };
                *planted += 1;
                *found += usize::from(compare(&live, &faulty).verdict() == Verdict::Different);
            }
        }
        let (found, planted) = tallies.iter().fold((0, 0), |sum, tally| (sum.0 + tally.1, sum.1 + tally.2));
        println!("{corpus}: found {found} of {planted} faults: {tallies:?}");
        assert!(100 * found >= 80 * planted);
    }
}
