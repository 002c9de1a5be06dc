//! Structured control flow on random graphs, and at the limits of size.

use std::fmt::Write;

use proptest::prelude::Rng;
use spirv_fold::text::assemble;

use super::{seeded_rng, verdict};
use spirv_fold_testing::external;
use spirv_fold_testing::spirv_val::Reference;

/// A shader whose `main` has these blocks after its entry, which branches to `%b0`.
fn shader(blocks: &str) -> Vec<u32> {
    let text = format!(
        "; Version: 1.3
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %bool = OpTypeBool
        %int = OpTypeInt 32 1
        %c = OpUndef %bool
        %n = OpUndef %int
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpBranch %b0
        {blocks}
        OpFunctionEnd"
    );
    assemble(&text).unwrap()
}

/// A few blocks whose edges mostly lead forward.
fn random_blocks(rng: &mut impl Rng) -> String {
    let mut below = |limit: u32| rng.next_u32() % limit;
    let count = 2 + below(7);
    let mut text = String::new();
    let mut loops = Vec::new();
    for block in 0..count {
        let kind = if block + 1 == count { below(2) } else { below(12) };
        let [a, b, c, merge, target] = [(); 5].map(|()| match below(16) {
            0 => below(count),
            1..4 if !loops.is_empty() => loops[below(loops.len() as u32) as usize],
            4..10 => (block + 1).min(count - 1),
            _ => (block + 1 + below((count - block - 1).max(1))).min(count - 1),
        });
        let merge = merge.max(block + below(count - block));
        let ending = match kind {
            0 => "OpReturn".into(),
            1 if block + 1 == count => "OpUnreachable".into(),
            1..5 => format!("OpBranch %b{a}"),
            5 | 6 => format!("OpBranchConditional %c %b{a} %b{b}"),
            7 | 8 => format!("OpSelectionMerge %b{merge} None\nOpBranchConditional %c %b{a} %b{b}"),
            9 => format!("OpSelectionMerge %b{merge} None\nOpSwitch %n %b{a} 1 %b{b} 2 %b{c} 3 %b{target}"),
            10 => format!("OpLoopMerge %b{merge} %b{target} None\nOpBranch %b{a}"),
            _ => format!("OpLoopMerge %b{merge} %b{target} None\nOpBranchConditional %c %b{a} %b{b}"),
        };
        loops.extend((kind >= 10).then_some(block));
        writeln!(text, "%b{block} = OpLabel\n{ending}").unwrap();
    }
    text
}

#[test]
#[ignore = "needs libSPIRV-Tools"]
fn random_graphs_get_the_same_verdict() {
    let (mut reference, mut rng) = (Reference::start(), seeded_rng());
    let (mut valid, mut wrong) = (0, Vec::new());
    let count = if external::is_full() { 200_000 } else { 20_000 };
    for _ in 0..count {
        let blocks = random_blocks(&mut rng);
        let words = shader(&blocks);
        let Some(theirs) = reference.verdict(&words, "spv1.6") else { continue };
        let ours = verdict(&words, "spv1.6");
        valid += usize::from(theirs.is_ok());
        if ours.is_ok() != theirs.is_ok() {
            wrong.push(format!("{}\nours: {ours:?}\ntheirs: {theirs:?}\n", blocks.replace('\n', " ")));
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} disagreements:\n{}", wrong.len(), wrong[..wrong.len().min(16)].concat());
    println!("{valid} of {count} graphs are valid");
    assert!(valid > count / 20);
}

#[test]
fn thirty_thousand_branches_in_a_row_are_valid() {
    // Each leaves the loop too, which gives one block as many predecessors.
    let mut blocks = String::from("%b0 = OpLabel\nOpLoopMerge %exit %latch None\nOpBranch %b1\n");
    for (block, next) in (1..=30_000).zip(2..) {
        writeln!(
            blocks,
            "%b{block} = OpLabel\nOpSelectionMerge %b{next} None\nOpBranchConditional %c %t{block} %b{next}
            %t{block} = OpLabel\nOpBranchConditional %c %exit %b{next}"
        )
        .unwrap();
    }
    blocks += "%b30001 = OpLabel\nOpBranch %latch\n%latch = OpLabel\nOpBranch %b0\n%exit = OpLabel\n%phi = OpPhi %int";
    (1..=30_000).for_each(|block| write!(blocks, " %n %t{block}").unwrap());
    assert_eq!(verdict(&shader(&(blocks + "\nOpReturn")), "spv1.6"), Ok(()));
}

#[test]
fn constructs_nest_to_the_limit_and_no_further() {
    let nested = |depth: u32| {
        let open = |level| {
            format!(
                "%b{level} = OpLabel\nOpSelectionMerge %m{level} None\nOpBranchConditional %c %b{} %m{level}\n",
                level + 1
            )
        };
        let close = |level| format!("OpBranch %m{level}\n%m{level} = OpLabel\n");
        let (opening, closing): (String, String) =
            ((0..depth).map(open).collect(), (0..depth).rev().map(close).collect());
        verdict(&shader(&format!("{opening}%b{depth} = OpLabel\n{closing}OpReturn")), "spv1.6")
    };
    assert_eq!(nested(1023), Ok(()));
    assert!(nested(1024).unwrap_err().contains("limit of 1023"));
}
