//! Damaged and hostile modules get a verdict, never a panic or a hang.

use proptest::prelude::*;
use spirv_fold::spirv::Op;
use spirv_fold::text::assemble;

use super::mutator::Mutator;
use super::{rules, seeded_rng, verdict};
use spirv_fold_testing::damage;

proptest! {
    #![proptest_config(damage::seeded(4000))]

    #[test]
    fn damaged_modules_get_a_verdict(words in damage::damaged_words(), flags in "spv1\\.6|vulkan1\\.3") {
        prop_assert_ne!(verdict(&words, &flags), Err(String::new()));
    }
}

#[test]
fn modules_with_two_changed_words_get_a_verdict() {
    let mut rng = seeded_rng();
    for words in rules::modules() {
        let mutator = Mutator::new(&words);
        let refused = (0..3000).filter(|&round| {
            let mut mutant = words.clone();
            for (at, word) in [mutator.change(&mut rng), mutator.change(&mut rng)] {
                mutant[at] = word;
            }
            // An unknown capability switches rules off that others rely on.
            if round % 3 == 0 {
                mutant.splice(5..5, [2 << 16 | Op::Capability as u32, 60000]);
            }
            verdict(&mutant, ["spv1.6", "vulkan1.3"][round % 2]).is_err()
        });
        assert!(refused.count() > 1000);
    }
}

#[test]
fn types_that_unfold_exponentially_are_looked_into_once() {
    let depth = 200;
    let levels = |line: &dyn Fn(u32) -> String| (1..=depth).map(line).collect::<String>();
    let offsets =
        levels(&|n| format!("OpMemberDecorate %a{n} 0 Offset 0\nOpMemberDecorate %a{n} 1 Offset 0\n"));
    let types =
        levels(&|n| format!("%a{n} = OpTypeStruct %a{0} %a{0}\n%b{n} = OpTypeStruct %b{0} %b{0}\n", n - 1));
    let text = format!(
        "; Version: 1.5
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main \"main\" %constants %output
        OpDecorate %a{depth} Block
        OpDecorate %output Location 0
        {offsets}
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %a0 = OpTypeStruct
        %b0 = OpTypeStruct
        {types}
        %to_a = OpTypePointer PushConstant %a{depth}
        %to_b = OpTypePointer Output %b{depth}
        %constants = OpVariable %to_a PushConstant
        %output = OpVariable %to_b Output
        %main = OpFunction %void None %fn
        %entry = OpLabel
        %a = OpLoad %a{depth} %constants
        %b = OpCopyLogical %b{depth} %a
        OpStore %output %b
        OpReturn
        OpFunctionEnd"
    );
    assert_eq!(verdict(&assemble(&text).unwrap(), "vulkan1.3"), Ok(()));
}
