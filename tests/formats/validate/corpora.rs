//! Agreement with spirv-val on real modules, whole and with one word changed. `--nocapture` shows
//! the figures in docs/validation.md.

use std::collections::BTreeMap;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;
use spirv_fold::Module;

use super::mutator::Mutator;
use super::{rules, seeded_rng, verdict};
use spirv_fold_testing::damage;
use spirv_fold_testing::external;
use spirv_fold_testing::spirv_val::Reference;

const ENVIRONMENTS: [&str; 4] =
    ["spv1.6", "vulkan1.3", "vulkan1.0", "vulkan1.2 --scalar-block-layout --allow-localsizeid"];

/// Parts of the errors for what the specifications forbid, and spirv-val at times lets pass.
const STRICTER: [&str; 4] = [
    "a GLCompute entry point cannot use OpKill",
    "belongs to another graph",
    "the component must be 3 at most",
    // The same built-in twice.
    "the entry point has ",
];

/// Disagreements, by their message without its numbers and names: a count and one example each.
#[derive(Default)]
struct Kinds(BTreeMap<String, (usize, String)>);

impl Kinds {
    fn add(&mut self, message: &str, example: String) {
        let words = message
            .split_whitespace()
            .filter(|word| word.starts_with("[VUID") || !word.contains(|c: char| c.is_ascii_digit()));
        self.0.entry(words.take(8).collect()).or_insert((0, format!("{message}\n        {example}"))).0 += 1;
    }

    fn count(&self) -> usize {
        self.0.values().map(|(count, _)| count).sum()
    }

    fn list(&self) -> String {
        let mut kinds: Vec<_> = self.0.values().collect();
        kinds.sort();
        kinds.iter().rev().map(|(count, example)| format!("{count:6}  {example}\n")).collect()
    }
}

#[test]
#[ignore = "needs libSPIRV-Tools and the corpora"]
fn real_modules_get_the_same_verdict() {
    let (mut reference, mut wrong) = (Reference::start(), Kinds::default());
    for corpus in external::corpora() {
        let mut accepted = 0;
        for path in external::sample(corpus, if corpus == "llama" { 40 } else { 4 }) {
            let words = external::read_words(&path);
            for flags in ENVIRONMENTS.into_iter().chain(["opencl2.2", "opengl4.5"]) {
                let place = || format!("{} under {flags}", path.display());
                match (reference.verdict(&words, flags).unwrap(), verdict(&words, flags)) {
                    (Ok(()), Ok(())) => accepted += 1,
                    (Ok(()), Err(message)) | (Err(message), Ok(())) => wrong.add(&message, place()),
                    (Err(_), Err(_)) => {}
                }
            }
        }
        println!("{corpus}: both accept {accepted} pairs of a module and an environment");
        assert!(accepted > 0, "{}", wrong.list());
    }
    assert_eq!(wrong.count(), 0, "\n{}", wrong.list());
}

#[derive(Default)]
struct Tally {
    accepted: usize,
    refused: usize,
    /// Of the refused, those that our reader takes, so that only the validator can refuse them.
    readable: usize,
    missed: Kinds,
    wrongly_refused: Kinds,
    /// Of the accepted, those that break a [`STRICTER`] rule.
    forbidden: usize,
}

impl Tally {
    /// Compares the verdicts on `count` mutants of `words`, if spirv-val accepts those.
    fn mutate(
        &mut self,
        reference: &mut Reference,
        rng: &mut TestRng,
        name: &str,
        words: &[u32],
        count: usize,
    ) {
        let mut environments = ENVIRONMENTS.to_vec();
        environments.retain(|flags| reference.verdict(words, flags) == Some(Ok(())));
        if environments.is_empty() {
            return;
        }
        let mutator = Mutator::new(words);
        for flags in environments.iter().cycle().take(count) {
            let ((at, new), mut mutant) = (mutator.change(rng), words.to_vec());
            mutant[at] = new;

            let place = || format!("{name} under {flags}, with word {at} = {new}");
            match (reference.verdict(&mutant, flags), verdict(&mutant, flags)) {
                (None, _) => {}
                (Some(Ok(())), ours) => {
                    self.accepted += 1;
                    match ours {
                        Ok(()) => {}
                        Err(message) if STRICTER.iter().any(|rule| message.contains(rule)) => {
                            self.forbidden += 1
                        }
                        Err(message) => self.wrongly_refused.add(&message, place()),
                    }
                }
                (Some(Err(message)), ours) => {
                    self.refused += 1;
                    self.readable += usize::from(Module::from_words(&mutant).is_ok());
                    ours.iter().for_each(|()| self.missed.add(&message, place()));
                }
            }
        }
    }
}

#[test]
#[ignore = "needs libSPIRV-Tools and the corpora"]
fn mutants_get_the_same_verdict() {
    let mut rng = seeded_rng();
    let (mut reference, mut tally) = (Reference::start(), Tally::default());
    // spirv-val's time grows with the module, so small ones get most of the mutants.
    let scale = if external::is_full() { 4 } else { 1 };

    for corpus in external::corpora() {
        let paths = external::corpus(corpus);
        for path in &paths {
            let words = external::read_words(path);
            let count = match words.len() {
                ..1500 if corpus == "llama" => 60 * scale,
                ..1500 => 12 * scale,
                1500..8000 => scale / 2 + usize::from(rng.next_u32().is_multiple_of(8)),
                _ if paths.len() == 1 => 3 * scale * scale,
                _ => 0,
            };
            if count > 0 {
                tally.mutate(&mut reference, &mut rng, &path.display().to_string(), &words, count);
            }
        }
    }
    for (index, words) in rules::modules().iter().enumerate() {
        tally.mutate(&mut reference, &mut rng, &format!("rule module {index}"), words, 1000 * scale);
    }
    for (index, words) in damage::modules().iter().enumerate() {
        tally.mutate(&mut reference, &mut rng, &format!("test module {index}"), words, 150 * scale);
    }
    let Tally { accepted, refused, readable, missed, wrongly_refused, forbidden } = tally;
    let share = |of: usize| 100.0 - 100.0 * missed.count() as f64 / of as f64;
    println!(
        "spirv-val accepts {accepted} mutants, of which we refuse {forbidden} by stricter rules and {} wrongly:\n{}",
        wrongly_refused.count(),
        wrongly_refused.list()
    );
    println!("spirv-val refuses {refused}, of which we refuse {:.2}%", share(refused));
    println!("the reader takes {readable} of those, of which we refuse {:.2}%", share(readable));
    println!("we miss {}:\n{}", missed.count(), missed.list());
    assert_eq!(wrongly_refused.count(), 0);
    assert!(refused >= 20_000 && share(refused) >= 95.0);
}
