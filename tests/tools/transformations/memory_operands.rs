//! `set-memory-operands-mask`

use spirv_fold::fuzz::{Descriptor, Transformation};
use spirv_fold::spirv::{MemoryAccess, Op};

use super::Subject;

const V: MemoryAccess = MemoryAccess::VOLATILE;
const A: MemoryAccess = MemoryAccess::ALIGNED;
const N: MemoryAccess = MemoryAccess::NONTEMPORAL;
const AVAILABLE: MemoryAccess = MemoryAccess::MAKE_POINTER_AVAILABLE.union(MemoryAccess::NON_PRIVATE_POINTER);
const VISIBLE: MemoryAccess = MemoryAccess::MAKE_POINTER_VISIBLE.union(MemoryAccess::NON_PRIVATE_POINTER);

fn subject(version: &str, op: Op, masks: &str) -> Subject {
    let instruction = match op {
        Op::Load => "%x = OpLoad %uint %p",
        Op::Store => "OpStore %p %four",
        Op::CopyMemory => "OpCopyMemory %p %q",
        Op::CopyMemorySized => "OpCopyMemorySized %p %q %four",
        _ => "%x = OpCopyObject %uint %four",
    };
    Subject::new(format!(
        "; Version: {version}
         OpCapability Shader
         OpCapability Linkage
         OpCapability Addresses
         OpCapability VulkanMemoryModel
         OpExtension \"SPV_KHR_vulkan_memory_model\"
         OpMemoryModel Physical64 Vulkan
         %void = OpTypeVoid
         %fn = OpTypeFunction %void
         %uint = OpTypeInt 32 0
         %ptr = OpTypePointer Workgroup %uint
         %group = OpConstant %uint 2
         %subgroup = OpConstant %uint 3
         %four = OpConstant %uint 4
         %p = OpVariable %ptr Workgroup
         %q = OpVariable %ptr Workgroup
         %function = OpFunction %void None %fn
         %entry = OpLabel
         {instruction} {masks}
         OpReturn
         OpFunctionEnd"
    ))
}

#[track_caller]
fn assert_sets(version: &str, op: Op, before: &str, (index, mask): (u32, MemoryAccess), after: Option<&str>) {
    let original = subject(version, op, before);
    let record =
        Transformation::set_memory_operands_mask(Descriptor::new(original.id("entry"), op, 0), index, mask);
    let expected = after.map(|after| subject(version, op, after).module.to_text());
    assert_eq!(original.after(&record).map(|module| module.to_text()), expected, "{op:?} {before}: {mask:?}");
}

#[test]
fn only_volatile_and_nontemporal_change() {
    for op in [Op::Load, Op::Store, Op::CopyMemory, Op::CopyMemorySized] {
        for (before, mask, after) in [
            ("", V, Some("Volatile")),
            ("", V | N, Some("Volatile|Nontemporal")),
            ("Nontemporal", MemoryAccess::NONE, Some("None")),
            ("Aligned|Nontemporal 16", V | A, Some("Volatile|Aligned 16")),
            ("Volatile", N, None),
            ("", A, None),
            ("Aligned 16", V, None),
            ("", MemoryAccess::NON_PRIVATE_POINTER, None),
            ("", MemoryAccess::from_bits_retain(1 << 31), None),
        ] {
            assert_sets("1.3", op, before, (0, mask), after);
        }
    }
    assert_sets("1.4", Op::CopyObject, "", (0, V), None);
}

#[test]
fn only_a_copy_has_a_second_mask_and_only_from_1_4() {
    for op in [Op::CopyMemory, Op::CopyMemorySized] {
        assert_sets("1.4", op, "", (1, N), Some("None Nontemporal"));
        assert_sets("1.3", op, "", (1, N), None);
        assert_sets("1.4", op, "None None", (2, N), None);
    }
    assert_sets("1.4", Op::Load, "None", (1, N), None);
    assert_sets("1.4", Op::Store, "None", (1, N), None);
}

#[test]
fn parameters_stay_with_their_masks() {
    let target = "Aligned|MakePointerAvailable|NonPrivatePointer 16 %group";
    let source = "Aligned|MakePointerVisible|NonPrivatePointer 4 %subgroup";
    let (both, copy) = (format!("{target} {source}"), Op::CopyMemory);
    assert_sets("1.4", copy, &both, (0, V | A | AVAILABLE), Some(&format!("Volatile|{target} {source}")));
    assert_sets("1.4", copy, &both, (1, N | A | VISIBLE), Some(&format!("{target} Nontemporal|{source}")));
    assert_sets("1.4", copy, &both, (1, N | A | AVAILABLE), None);
}

#[test]
fn a_new_second_mask_keeps_what_the_lone_mask_said_of_the_source() {
    let copy = Op::CopyMemorySized;
    assert_sets("1.4", copy, "Volatile", (1, N), None);
    assert_sets("1.4", copy, "Volatile", (1, V | N), Some("Volatile Volatile|Nontemporal"));
    assert_sets("1.4", copy, "Aligned 8", (1, V | A), Some("Aligned 8 Volatile|Aligned 8"));
    assert_sets(
        "1.4",
        copy,
        "Aligned|MakePointerAvailable|MakePointerVisible|NonPrivatePointer 8 %group %subgroup",
        (1, N | A | VISIBLE),
        Some(
            "Aligned|MakePointerAvailable|NonPrivatePointer 8 %group
             Aligned|Nontemporal|MakePointerVisible|NonPrivatePointer 8 %subgroup",
        ),
    );
}
