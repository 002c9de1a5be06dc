//! Invocations that run together: subgroup operations, reconvergence and uniform descriptors.

use spirv_fold::interp::Verdict::{Different, Same};
use spirv_fold::interp::{RunError, RunErrorKind, RunOptions, run};

use super::shader::{assert_verdict, execute, shader};

/// Four invocations, each of which stores `%r` in the word with its index.
fn four(lines: &str) -> String {
    format!(
        "OpExecutionMode %main LocalSize 4 1 1; %uvec4 = OpTypeVector %uint 4; %true = OpConstantTrue %bool
         %low = OpBitwiseAnd %uint %i %u1; %is_odd = OpIEqual %bool %low %u1; %n = OpIAdd %uint %i %u2
         {lines}; store %i %r"
    )
}

#[track_caller]
fn assert_results(lines: &str, expected: [u32; 4]) {
    assert_eq!(execute(&four(lines), &[0; 4]).unwrap(), expected.map(Some), "{lines}");
}

#[test]
fn operations_combine_and_exchange_values() {
    // The invocations contribute 2, 3, 4 and 5.
    for (operation, expected) in [
        ("IAdd %uint %u3 Reduce %n", [14; 4]),
        ("IMul %uint %u3 InclusiveScan %n", [2, 6, 24, 120]),
        ("UMin %uint %u3 ExclusiveScan %n", [u32::MAX, 2, 2, 2]),
        ("BitwiseXor %uint %u3 ExclusiveScan %n", [0, 2, 1, 5]),
        ("SMax %uint %u3 ClusteredReduce %n %u2", [3, 3, 5, 5]),
        ("BroadcastFirst %uint %u3 %n", [2; 4]),
        ("Broadcast %uint %u3 %n %u2", [4; 4]),
        ("Shuffle %uint %u3 %n %low", [2, 3, 2, 3]),
        ("ShuffleXor %uint %u3 %n %u3", [5, 4, 3, 2]),
        ("ShuffleUp %uint %u3 %n %low", [2, 2, 4, 4]),
        ("QuadBroadcast %uint %u3 %n %u3", [5; 4]),
        ("QuadSwap %uint %u3 %n %u1", [4, 5, 2, 3]),
        ("RotateKHR %uint %u3 %n %u1 %u4", [3, 4, 5, 2]),
    ] {
        assert_results(&format!("%r = OpGroupNonUniform{operation}"), expected);
    }
    let past_the_last = four("%r = OpGroupNonUniformShuffleDown %uint %u3 %n %u2");
    assert_eq!(execute(&past_the_last, &[0; 4]).unwrap(), [Some(4), Some(5), None, None]);
}

#[test]
fn votes_and_ballots_count_the_lanes() {
    let ballot = "%b = OpGroupNonUniformBallot %uvec4 %u3 %is_odd";
    for (operation, expected) in [
        ("Elect %bool %u3", [1, 0, 0, 0]),
        ("All %bool %u3 %is_odd", [0; 4]),
        ("Any %bool %u3 %is_odd", [1; 4]),
        ("AllEqual %bool %u3 %n", [0; 4]),
        ("AllEqual %bool %u3 %x", [1; 4]),
        ("InverseBallot %bool %u3 %b", [0, 1, 0, 1]),
        ("BallotBitExtract %bool %u3 %b %u3", [1; 4]),
    ] {
        let lines = format!("{ballot}; %is = OpGroupNonUniform{operation}; %r = OpSelect %uint %is %u1 %u0");
        assert_results(&lines, expected);
    }
    for (operation, expected) in [
        ("CompositeExtract %uint %b 0", [0b1010; 4]),
        ("GroupNonUniformBallotBitCount %uint %u3 Reduce %b", [2; 4]),
        ("GroupNonUniformBallotBitCount %uint %u3 InclusiveScan %b", [0, 1, 1, 2]),
        ("GroupNonUniformBallotBitCount %uint %u3 ExclusiveScan %b", [0, 0, 1, 1]),
        ("GroupNonUniformBallotFindLSB %uint %u3 %b", [1; 4]),
        ("GroupNonUniformBallotFindMSB %uint %u3 %b", [3; 4]),
    ] {
        assert_results(&format!("{ballot}; %r = Op{operation}"), expected);
    }
}

#[test]
fn a_workgroup_is_cut_into_subgroups() {
    let module = shader(&four("%r = OpGroupNonUniformIAdd %uint %u3 Reduce %n"));
    let with = |size| run(&module, &RunOptions::new().buffer(0, 0, [0; 4]).subgroup_size(size));
    assert_eq!(with(2).unwrap().buffers()[0].words(), [5, 5, 9, 9]);
    assert_eq!(with(64).unwrap().buffers()[0].words(), [14; 4]);
    assert_eq!(with(3).unwrap_err().kind(), RunErrorKind::Options);
}

#[test]
fn invocations_part_at_a_branch_and_join_at_its_merge_block() {
    let lines = "OpSelectionMerge %join None; OpBranchConditional %is_odd %odd %even
                 %odd = OpLabel; %a = OpGroupNonUniformIAdd %uint %u3 Reduce %n; OpBranch %join
                 %even = OpLabel; %b = OpGroupNonUniformIAdd %uint %u3 Reduce %n; OpBranch %join
                 %join = OpLabel; %own = OpPhi %uint %a %odd %b %even
                 %r = OpGroupNonUniformIAdd %uint %u3 InclusiveScan %own";
    assert_results(lines, [6, 14, 20, 28]);
}

/// A loop that serves the even invocations and then the odd ones, with `%served` 0 and then 1.
fn waterfall(turn: &str, after: &str) -> String {
    format!(
        "OpBranch %head; %head = OpLabel; %served = OpGroupNonUniformBroadcastFirst %uint %u3 %low
         %is_mine = OpIEqual %bool %served %low; OpLoopMerge %done %again None
         OpBranchConditional %is_mine %turn %again; %turn = OpLabel; {turn}; OpBranch %done
         %again = OpLabel; OpBranch %head; %done = OpLabel; {after}"
    )
}

const SUM: &str = "%r = OpGroupNonUniformIAdd %uint %u3 Reduce %n";

#[test]
fn a_block_that_breaks_is_as_diverged_as_its_trip() {
    assert_results(&waterfall(SUM, ""), [6, 8, 6, 8]);
    assert_results(&waterfall("", SUM), [14; 4]);
    assert_verdict(&four(&waterfall(SUM, "")), &four(&waterfall(SUM, "")), Same);
    assert_verdict(&four(&waterfall(SUM, "")), &four(&waterfall("", SUM)), Different);
}

#[test]
fn volatile_accesses_take_turns_as_the_control_flow_says() {
    let count = "%at = OpAccessChain %word_ptr %buffer %u0 %u4; %old = OpLoad %uint %at Volatile
                 %new = OpIAdd %uint %old %u1; OpStore %at %new Volatile; %r = OpCopyObject %uint %n";
    let [inside, after] = [waterfall(count, ""), waterfall("", count)].map(|lines| four(&lines));
    assert_eq!([&inside, &after].map(|lines| execute(lines, &[0; 5]).unwrap()[4]), [Some(2), Some(1)]);
    assert_verdict(&inside, &after, Different);
}

/// Reads the first word of one of an array of buffers.
const READ: &str = "OpDecorate %sources DescriptorSet 0; OpDecorate %sources Binding 1
    %blocks = OpTypeArray %block %u2; %blocks_ptr = OpTypePointer StorageBuffer %blocks
    %sources = OpVariable %blocks_ptr StorageBuffer
    %from = OpAccessChain %word_ptr %sources %served %u0 %u0; %r = OpLoad %uint %from";

/// Does the same with texel buffers.
const FETCH: &str = "OpDecorate %sources DescriptorSet 0; OpDecorate %sources Binding 1
    %image = OpTypeImage %uint Buffer 0 0 0 2 R32ui; %images = OpTypeArray %image %u2
    %image_ptr = OpTypePointer UniformConstant %image; %images_ptr = OpTypePointer UniformConstant %images
    %sources = OpVariable %images_ptr UniformConstant
    %at = OpAccessChain %image_ptr %sources %served; %from = OpLoad %image %at
    %texel = OpImageRead %uvec4 %from %u0; %r = OpCompositeExtract %uint %texel 0";

fn with_sources(lines: &str) -> Result<Vec<u32>, RunError> {
    let options = RunOptions::new().buffer(0, 0, [0; 4]).buffer_element(0, 1, 1, [0xb]).buffer(0, 1, [0xa]);
    run(&shader(lines), &options).map(|output| output.buffers()[0].words().to_vec())
}

#[test]
fn a_descriptor_is_uniform_unless_it_says_otherwise() {
    for access in [READ, FETCH] {
        let (inside, after) = (four(&waterfall(access, "")), four(&waterfall("", access)));
        let decorated = format!("OpDecorate %from NonUniform; {after}");
        assert_eq!(with_sources(&inside).unwrap(), [0xa, 0xb, 0xa, 0xb]);
        assert_eq!(with_sources(&decorated).unwrap(), [0xa, 0xb, 0xa, 0xb]);
        let error = with_sources(&after).unwrap_err();
        assert_eq!(error.kind(), RunErrorKind::UndefinedBehavior);
        assert!(error.to_string().contains("NonUniform"), "{error}");

        assert_verdict(&inside, &decorated, Same);
        assert_verdict(&after, &inside, Same);
        assert_verdict(&inside, &after, Different);
        assert_verdict(&decorated, &after, Different);
    }
}

#[test]
fn a_missing_element_is_named() {
    let lines =
        four(&waterfall(READ, "")).replace("%block %u2", "%block %u4").replace("%served %u0", "%u3 %u0");
    let error = with_sources(&lines).unwrap_err();
    assert!(error.to_string().contains("binding 0:1[3], which was not given"), "{error}");
}

#[test]
fn a_uniform_decoration_is_a_promise() {
    let promise = "OpDecorate %r Uniform; %r = OpIAdd %uint %served %x";
    assert_results(&waterfall(promise, ""), [0, 1, 0, 1]);
    assert_verdict(&four(&waterfall(promise, "")), &four(&waterfall("", promise)), Different);
}

#[test]
fn the_order_of_atomics_is_no_difference() {
    // Only in the first do the even invocations all draw their tickets before the odd ones.
    let ticket = "%at = OpAccessChain %word_ptr %buffer %u0 %u4; %r = OpAtomicIIncrement %uint %at %u1 %u0";
    assert_verdict(&four(&waterfall(ticket, "")), &four(&waterfall("", ticket)), Same);
}

#[test]
fn a_race_with_those_that_never_come_to_the_merge_block_is_no_difference() {
    // The odd invocations write a word and return. The even ones read it, last in the first module and first in the second.
    let racing = |merge: &str| {
        format!(
            "OpExecutionMode %main LocalSize 2 1 1; %first = OpGroupNonUniformElect %bool %u3
             %is_odd = OpIEqual %bool %i %u1; OpSelectionMerge {merge} None; OpBranchConditional %is_odd %odd %even
             %odd = OpLabel; store %u3 %u4; OpReturn
             %even = OpLabel; %at = OpAccessChain %word_ptr %buffer %u0 %u3; %r = OpLoad %uint %at; store %u4 %r"
        )
    };
    assert_verdict(&racing("%even"), &racing("%odd"), Same);
}
