//! Variants of real shaders, judged by spirv-val and by `check`.

use std::collections::BTreeMap;

use spirv_fold::Module;
use spirv_fold::fuzz::{Kind, Mutation};
use spirv_fold::interp::{CheckOptions, Verdict, check};

use super::external;

#[test]
#[ignore = "needs spirv-val and the corpora"]
fn variants_of_real_modules_are_valid_and_compute_the_same() {
    let mut applied = BTreeMap::<Kind, usize>::new();
    let mut faults = Vec::new();
    for corpus in external::corpora().into_iter().filter(|&corpus| corpus != "clc") {
        let step = if corpus == "llama" { 10 } else { 1 } * if external::is_full() { 1 } else { 10 };
        let (mut same, mut untold) = (0, 0);
        for (seed, path) in (0..).zip(external::corpus(corpus).into_iter().step_by(step)) {
            let words = external::read_words(&path);
            let env = if words[1] >= 0x1_0600 { "vulkan1.3" } else { "vulkan1.2" };
            let flags = [
                &["--target-env", env, "--scalar-block-layout", "--allow-localsizeid"][..],
                &["--skip-block-layout"],
            ];
            let Some(flags) = flags.into_iter().find(|flags| external::spirv_val(&words, flags).is_ok())
            else {
                continue;
            };
            let original = Module::from_words(&words).unwrap();
            let mut variant = original.clone();
            let log = Mutation::new(seed, 100).apply(&mut variant);
            log.transformations().iter().for_each(|each| *applied.entry(each.kind()).or_default() += 1);
            let place = format!("{}, seed {seed}", path.display());
            faults.extend(
                external::spirv_val(&variant.to_words(), flags)
                    .err()
                    .map(|error| format!("{place}: {error}")),
            );
            let comparison = check(&original, &variant, &CheckOptions::new()).unwrap();
            match comparison.verdict() {
                Verdict::Same => same += 1,
                Verdict::Different => faults.push(format!("{place}: {comparison}")),
                _ => untold += 1,
            }
        }
        println!("{corpus}: {same} the same, {untold} could not be told");
        assert!(
            same > 4 * untold,
            "{corpus}: {same} the same, {untold} could not be told\n{}",
            faults.join("\n")
        );
    }
    println!("{applied:#?}");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
