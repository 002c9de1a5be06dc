//! The instructions that depend on their operands alone, and yet have no value before the module runs.

use spirv::GlslStd450Op as Glsl;
use spirv::Op::{self, *};

use crate::fold::{Reason, Registry, RuleBuilder};
use crate::ir::Id;

/// The name of the rules that give a reason and never a result.
pub(in crate::fold) const NEVER: &str = "never";

const CORE: [(&str, &[Op]); 6] = [
    (
        "addresses belong to the implementation, and a null pointer is not the integer 0",
        &[
            AccessChain,
            InBoundsAccessChain,
            PtrAccessChain,
            InBoundsPtrAccessChain,
            UntypedAccessChainKHR,
            UntypedInBoundsAccessChainKHR,
            UntypedPtrAccessChainKHR,
            UntypedInBoundsPtrAccessChainKHR,
            RawAccessChainNV,
            ConvertPtrToU,
            ConvertUToPtr,
            PtrCastToGeneric,
            GenericCastToPtr,
            GenericCastToPtrExplicit,
            PtrEqual,
            PtrNotEqual,
            PtrDiff,
        ],
    ),
    ("the implementation chooses the size", &[SizeOf, CooperativeMatrixLengthKHR, CooperativeMatrixLengthNV]),
    ("the implementation chooses the encoding", &[ImageSparseTexelsResident, RoundFToTF32INTEL]),
    ("nothing may be combined across it", &[ArithmeticFenceEXT]),
    ("its result is opaque, and has no constant form", &[ConvertUToAccelerationStructureKHR]),
    (
        "tensor layouts and views have no constant form",
        &[
            CreateTensorLayoutNV,
            TensorLayoutSetDimensionNV,
            TensorLayoutSetStrideNV,
            TensorLayoutSliceNV,
            TensorLayoutSetClampValueNV,
            CreateTensorViewNV,
            TensorViewSetDimensionNV,
            TensorViewSetStrideNV,
            TensorViewSetClipNV,
            TensorLayoutSetBlockSizeNV,
        ],
    ),
];

pub(super) fn add(rules: &mut Registry) {
    for (reason, ops) in CORE {
        never(rules.on(ops[0], NEVER).also(ops[1..].iter().copied()), reason);
    }
    never(rules.on(Glsl::IMix, NEVER), "the number is reserved, and the instruction has no definition");
}

fn never(rule: RuleBuilder<'_>, reason: &'static str) {
    rule.doc(reason).evaluate(1, move |c| {
        let is_constant = c.site.operands().iter().all(|&id| c.module().is_constant(Id(id)));
        Err(if is_constant { Reason::unsupported(reason) } else { Reason::NOT_CONSTANT })
    });
}
