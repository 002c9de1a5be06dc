//! Real modules through the default pipeline.

use std::path::PathBuf;

use spirv_fold::Module;

use crate::sandbox::Sandbox;
use spirv_fold_testing::external;

/// Folds a sample of a corpus with `flags`, and then the result. Gives each input with its output.
fn fold_twice(corpus: &str, flags: &str) -> Vec<(PathBuf, Vec<u32>)> {
    let sandbox = Sandbox::default();
    let inputs = external::sample(corpus, 20);
    for (index, input) in inputs.iter().enumerate() {
        sandbox.write(&format!("in/{index}.spv"), std::fs::read(input).unwrap());
    }
    sandbox.stdout(&format!("in -o once {flags}"));
    sandbox.stdout(&format!("once -o twice {flags}"));
    let output =
        |folder: &str, index: usize| external::read_words(&sandbox.path(&format!("{folder}/{index}.spv")));
    let unsettled =
        inputs.iter().enumerate().filter(|&(index, _)| output("once", index) != output("twice", index));
    assert_none("a second run changes", unsettled.map(|(_, input)| input.display().to_string()));
    inputs.into_iter().enumerate().map(|(index, input)| (input, output("once", index))).collect()
}

#[track_caller]
fn assert_none(fault: &str, found: impl Iterator<Item = String>) {
    let found: Vec<_> = found.collect();
    assert!(found.is_empty(), "{fault} {} modules:\n{}", found.len(), found.join("\n"));
}

/// Gives each input of llama with its output.
fn stays_valid(flags: &str) -> Vec<(PathBuf, Vec<u32>)> {
    let mut llama = Vec::new();
    for corpus in external::corpora() {
        // A Vulkan environment has rules that the universal one lacks, so it is tried first.
        let environments: [&[&str]; 2] = [&["--target-env", "vulkan1.3", "--scalar-block-layout"], &[]];
        let mut judged = 0;
        let folded = fold_twice(corpus, flags);
        let broken = folded.iter().filter_map(|(input, output)| {
            let original = external::read_words(input);
            let environment =
                environments.iter().find(|args| external::spirv_val(&original, args).is_ok())?;
            judged += 1;
            Some(format!("{}: {}", input.display(), external::spirv_val(output, environment).err()?))
        });
        assert_none("folding breaks", broken);
        println!("{corpus}: {judged} valid modules stay valid with `{flags}`");
        assert!(judged > 0, "spirv-val accepts nothing in {corpus}");
        if corpus == "llama" {
            llama = folded;
        }
    }
    llama
}

#[test]
#[ignore = "needs spirv-val and the corpora"]
fn valid_modules_stay_valid() {
    stays_valid("");
}

#[test]
#[ignore = "needs spirv-val and the corpora"]
fn freezing_keeps_modules_valid_and_leaves_no_specialization_in_llama() {
    let left = stays_valid("--freeze-spec-const").into_iter().filter_map(|(input, output)| {
        let listing = Module::from_words(&output).unwrap().to_text();
        let line =
            listing.lines().find(|line| line.contains("= OpSpecConstant") || line.contains(" SpecId "))?;
        Some(format!("{}: {line}", input.display()))
    });
    assert_none("specialization is left in", left);
}
