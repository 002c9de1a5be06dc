//! Memory, workgroups and limits.

use proptest::prelude::*;
use spirv_fold::Module;
use spirv_fold::interp::{CheckOptions, RunErrorKind, RunOptions, Verdict, check, run};

use super::shader::{execute, shader};
use spirv_fold_testing::damage;

/// Each invocation takes the value that its neighbour put at `slot`, which depends on `%i`.
pub fn exchange(slot: &str) -> String {
    format!(
        "OpExecutionMode %main LocalSize 8 1 1
         %u7 = OpConstant %uint 7; %u8_ = OpConstant %uint 8; %tile = OpTypeArray %uint %u8_
         %tile_ptr = OpTypePointer Workgroup %tile; %cell_ptr = OpTypePointer Workgroup %uint
         %shared = OpVariable %tile_ptr Workgroup
         %own = OpBitwiseXor %uint %i {slot}; %own_at = OpAccessChain %cell_ptr %shared %own
         %value = OpIAdd %uint %i %x; OpStore %own_at %value
         OpControlBarrier %u2 %u2 %u0
         %other = OpBitwiseXor %uint %own %u1; %other_at = OpAccessChain %cell_ptr %shared %other
         %r = OpLoad %uint %other_at; %to = OpIAdd %uint %i %u3; store %to %r"
    )
}

#[test]
fn invocations_meet_at_barriers() {
    let output = execute(&exchange("%u0"), &[10; 11]).unwrap();
    assert_eq!(output[3..], [11, 10, 13, 12, 15, 14, 17, 16].map(Some));
    let options = RunOptions::new().buffer(0, 0, [10; 11]).subgroup_size(1);
    let apart = run(&shader(&exchange("%u0")), &options).unwrap();
    assert_eq!(apart.buffers()[0].words()[3..], [11, 10, 13, 12, 15, 14, 17, 16]);
    let unsynchronized = shader(&exchange("%u0").replace("OpControlBarrier %u2 %u2 %u0", ""));
    assert_eq!(run(&unsynchronized, &options).unwrap().buffers()[0].undefined_words(), [3, 5, 7, 9]);
}

#[test]
fn atomics_count_every_invocation_of_every_workgroup() {
    let module = shader("OpExecutionMode %main LocalSize 4 2 1; %old = OpAtomicIAdd %uint %x_at %u1 %u0 %i");
    let output = run(&module, &RunOptions::new().buffer(0, 0, [0; 3]).workgroups([3, 1, 2])).unwrap();
    assert_eq!(output.buffer(0, 0).unwrap()[0], 6 * 28);
}

#[test]
fn explicit_layouts_are_followed() {
    let module = shader(
        "OpMemberDecorate %data 0 Offset 2; OpMemberDecorate %data 1 Offset 8; OpMemberDecorate %data 1 RowMajor
         OpMemberDecorate %data 1 MatrixStride 16; OpDecorate %data Block; %data = OpTypeStruct %u16 %mat2
         %data_ptr = OpTypePointer PushConstant %data; %push = OpVariable %data_ptr PushConstant
         %column_ptr = OpTypePointer PushConstant %vec2; %short_ptr = OpTypePointer PushConstant %u16
         %column_at = OpAccessChain %column_ptr %push %u1 %x; %column = OpLoad %vec2 %column_at
         %top = OpCompositeExtract %float %column 0; %bottom = OpCompositeExtract %float %column 1
         %short_at = OpAccessChain %short_ptr %push %u0; %short = OpLoad %u16 %short_at; %wide = OpUConvert %uint %short
         %length = OpArrayLength %uint %buffer 0
         store %u0 %top; store %u1 %bottom; store %u2 %wide; store %u3 %length",
    );
    let options = RunOptions::new().buffer(0, 0, [1, 0, 0, 0, 0]);
    let output = run(&module, &options.clone().push_constants([0xabcd_0000, 1, 2, 3, 4, 5, 6, 7])).unwrap();
    assert_eq!(output.buffer(0, 0).unwrap(), [3, 7, 0xabcd, 5, 0]);
    assert_eq!(run(&module, &options).unwrap_err().kind(), RunErrorKind::Options);
}

#[test]
fn physical_pointers_reach_other_buffers() {
    let module = shader(
        "%far = OpTypePointer PhysicalStorageBuffer %uint; %uvec2 = OpTypeVector %uint 2
         %halves = OpCompositeConstruct %uvec2 %x %y; %pointer = OpBitcast %far %halves; OpStore %pointer %z Aligned 4",
    );
    let output = run(&module, &RunOptions::new().buffer(0, 0, [4, 0x2000, 9]).buffer(0, 1, [0, 0])).unwrap();
    assert_eq!(output.buffer(0, 1).unwrap(), [0, 9]);
}

#[test]
fn components_are_undefined_one_by_one() {
    let lines = "%v = OpCompositeConstruct %uvec3 %x %undef %x; %w = OpIAdd %uvec3 %v %v
                 %a = OpCompositeExtract %uint %w 0; %b = OpCompositeExtract %uint %w 1; store %u0 %a; store %u1 %b";
    assert_eq!(execute(lines, &[2, 0, 0]).unwrap(), [Some(4), None, Some(0)]);
}

#[test]
fn an_insert_leaves_a_value_that_is_used_again_as_it_was() {
    let lines = "%none = OpConstantNull %uvec3; %a = OpCompositeInsert %uvec3 %x %none 0
                 %b = OpCompositeInsert %uvec3 %y %a 0; %c = OpCompositeInsert %uvec3 %z %b 1
                 %p = OpCompositeExtract %uint %a 0; %q = OpCompositeExtract %uint %c 0
                 %r = OpCompositeExtract %uint %c 1; store %u2 %p; store %u0 %q; store %u1 %r";
    assert_eq!(execute(lines, &[1, 2, 3]).unwrap(), [2, 3, 1].map(Some));
}

#[test]
fn phis_take_their_values_at_once() {
    let lines = "OpBranch %loop; %loop = OpLabel
                 %a = OpPhi %uint %x %entry %b %loop; %b = OpPhi %uint %y %entry %a %loop
                 %again = OpIEqual %bool %a %x; OpBranchConditional %again %loop %end
                 %end = OpLabel; store %u0 %a; store %u1 %b";
    assert_eq!(execute(lines, &[1, 2, 0]).unwrap(), [2, 1, 0].map(Some));
}

#[test]
fn limits_and_the_unmodelled_are_errors() {
    let huge = "%n = OpConstant %uint 0xffffffff; %a = OpTypeArray %uint %n; %b = OpTypeArray %a %n";
    for (lines, kind) in [
        ("OpBranch %loop; %loop = OpLabel; OpBranch %loop; %end = OpLabel", RunErrorKind::Limit),
        (
            &format!("{huge}; %p = OpTypePointer Function %b; %v = OpVariable %p Function"),
            RunErrorKind::Limit,
        ),
        (
            &format!("{huge}; %c = OpConstantNull %b; %r = OpCompositeExtract %uint %c 1 2"),
            RunErrorKind::Limit,
        ),
        ("%r = OpFunctionCall %void %main", RunErrorKind::Unsupported),
        ("%r = OpDPdx %float %fx", RunErrorKind::Unsupported),
        ("%v = OpCompositeConstruct %uvec3 %x %y", RunErrorKind::Unsupported),
    ] {
        assert_eq!(execute(lines, &[0; 3]).unwrap_err().kind(), kind, "{lines}");
    }
}

proptest! {
    #![proptest_config(damage::seeded(3000))]

    #[test]
    fn a_damaged_module_does_not_differ_from_itself(words in damage::damaged_words()) {
        if let Ok(module) = Module::from_words(&words) {
            let comparison = check(&module, &module, &CheckOptions::new().runs(2)).unwrap();
            prop_assert_ne!(comparison.verdict(), Verdict::Different, "{}", comparison);
        }
    }
}

#[test]
fn an_array_stride_holds_a_struct_without_offsets() {
    // Nothing says where the second member lies, so 8 bytes may hold it, but not where we would put it.
    for stride in [8, 12, 16] {
        let lines = format!(
            "OpDecorate %inner ArrayStride 8; OpDecorate %pairs ArrayStride {stride}
             %inner = OpTypeArray %uint %u1; %pair = OpTypeStruct %inner %uint; %pairs = OpTypeArray %pair %u2
             %pairs_ptr = OpTypePointer Function %pairs; %local = OpVariable %pairs_ptr Function
             %one = OpCompositeConstruct %inner %x; %first = OpCompositeConstruct %pair %one %y
             %second = OpCompositeConstruct %pair %one %z; %all = OpCompositeConstruct %pairs %first %second
             OpStore %local %all
             %at = OpAccessChain %local_ptr %local %u0 %u1; %r = OpLoad %uint %at; store %u0 %r"
        );
        assert_eq!(execute(&lines, &[5, 6, 7]).unwrap()[0], Some(6));
    }
}

#[test]
fn halves_round_as_an_independent_library_has_it() {
    use rustc_apfloat::ieee::{Half, Single};
    use rustc_apfloat::{Float, FloatConvert};
    // Every exponent that matters, with fractions at and next to the ties of normal and denormal halves.
    let fractions = (12..23)
        .flat_map(|bit| [1 << bit, 3 << bit & 0x7f_ffff, (1 << bit) + 1, 0x7f_ffff << bit & 0x7f_ffff]);
    let mut input: Vec<u32> =
        fractions.flat_map(|fraction| (98..146).map(move |exponent| exponent << 23 | fraction)).collect();
    input.extend([0, 0x8000_0000, 0xc77f_f000, 0xff80_0000]);
    let lines = format!(
        "OpExecutionMode %main LocalSize {} 1 1
         %at = OpAccessChain %word_ptr %buffer %u0 %i; %word = OpLoad %uint %at; %f = OpBitcast %float %word
         %h = OpFConvert %half %f; %bits = OpBitcast %u16 %h; %r = OpUConvert %uint %bits; store %i %r",
        input.len()
    );
    let convert = |&word: &u32| -> Half { Single::from_bits(word.into()).convert(&mut false).value };
    let expected: Vec<_> = input.iter().map(|word| Some(convert(word).to_bits() as u32)).collect();
    assert_eq!(execute(&lines, &input).unwrap(), expected);
}
