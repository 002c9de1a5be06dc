//! What the grammar of SPIR-V 1.6, revision 7, has and rspirv's lacks.
//!
//! [`Op`] has no value for a newer opcode, so its instructions read as [`Op::Nop`] and tell their
//! number by [`Inst::opcode`](crate::ir::Inst::opcode). In all else they are like any other.

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};
use spirv::Op;

use super::Kind;
use super::base::{Class, Instruction};

/// A list of operands, each marked `[?]` if it is optional or `[*]` if it repeats.
macro_rules! operands {
    ($($kind:ident $([$mark:tt])?),*) => {
        &[$(LogicalOperand { kind: Kind::$kind, quantifier: operands!(@ $($mark)?) }),*]
    };
    (@) => { Quantifier::One };
    (@ ?) => { Quantifier::ZeroOrOne };
    (@ *) => { Quantifier::ZeroOrMore };
}

/// Declares instructions by rows of the form `CONSTANT = opcode: Class Name(operands) if capabilities;`.
macro_rules! instructions {
    ($($constant:ident = $opcode:literal: $class:ident $name:ident($($operand:tt)*)
        if $($capability:ident)|+;)*) => {
        $(
            #[doc = concat!("The opcode of `Op", stringify!($name), "`.")]
            pub(crate) const $constant: u16 = $opcode;
        )*

        pub(super) const INSTRUCTIONS: &[Instruction] = &[$(Instruction {
            op: Op::Nop,
            opcode: $constant,
            name: stringify!($name),
            class: Class::$class,
            capabilities: &[],
            extensions: &[],
            operands: operands![$($operand)*],
        }),*];

        /// The names of the newer capabilities that enable `opcode`, each by itself.
        pub(crate) fn capabilities(opcode: u16) -> &'static [&'static str] {
            match opcode {
                $($constant => &[$(stringify!($capability)),+],)*
                _ if opcode == Op::CooperativeMatrixConvertNV as u16 => &["CooperativeMatrixConversionsEXT"],
                _ => &[],
            }
        }
    };
}

instructions! {
    BITCAST_EXTRACT_EXT = 4195: Other BitcastExtractEXT(IdResultType, IdResult, IdRef, IdRef)
        if BitcastExtractEXT;
    IMAGE_GATHER_QCOM = 4545:
        Other ImageGatherQCOM(IdResultType, IdResult, IdRef, IdRef, IdRef, IdRef, ImageOperands[?])
        if ImageGatherLinearQCOM | ImageGatherExtendedModesQCOM;
    ABORT_KHR = 5121: Other AbortKHR(IdRef, IdRef) if AbortKHR;
    CONSTANT_DATA_KHR = 5147: Constant ConstantDataKHR(IdResultType, IdResult, LiteralInteger[*])
        if ConstantDataKHR;
    SPEC_CONSTANT_DATA_KHR = 5148: Constant SpecConstantDataKHR(IdResultType, IdResult, LiteralInteger[*])
        if ConstantDataKHR;
    POISON_KHR = 5158: Other PoisonKHR(IdResultType, IdResult) if PoisonFreezeKHR;
    FREEZE_KHR = 5159: Other FreezeKHR(IdResultType, IdResult, IdRef) if PoisonFreezeKHR;
    COOPERATIVE_MATRIX_GET_COORDINATE_EXT = 5363:
        Other CooperativeMatrixGetCoordinateEXT(IdResultType, IdResult, IdRef, IdRef)
        if CooperativeMatrixGetCoordinateEXT;
    PREDICATED_LOAD_INTEL = 6258:
        Other PredicatedLoadINTEL(IdResultType, IdResult, IdRef, IdRef, IdRef, MemoryAccess[?])
        if PredicatedIOINTEL;
    PREDICATED_STORE_INTEL = 6259: Other PredicatedStoreINTEL(IdRef, IdRef, IdRef, MemoryAccess[?])
        if PredicatedIOINTEL;
    F_DOT2_MIX_ACC32_VALVE = 6916: Other FDot2MixAcc32VALVE(IdResultType, IdResult, IdRef, IdRef, IdRef)
        if DotProductFloat16AccFloat32VALVE | DotProductBFloat16AccVALVE;
    F_DOT2_MIX_ACC16_VALVE = 6917: Other FDot2MixAcc16VALVE(IdResultType, IdResult, IdRef, IdRef, IdRef)
        if DotProductFloat16AccFloat16VALVE | DotProductBFloat16AccVALVE;
    F_DOT4_MIX_ACC32_VALVE = 6918: Other FDot4MixAcc32VALVE(IdResultType, IdResult, IdRef, IdRef, IdRef)
        if DotProductFloat8AccFloat32VALVE;
}

/// The operands that one of rspirv's instructions has now.
pub(super) const fn operands(instruction: &Instruction) -> &'static [LogicalOperand] {
    match instruction.op {
        Op::HitObjectRecordFromQueryEXT => operands![IdRef, IdRef, IdRef, IdRef, IdRef[?]],
        Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => operands![IdRef, IdRef, IdRef, IdRef],
        Op::CompositeConstructContinuedINTEL => operands![IdRef[*]],
        _ => instruction.operands,
    }
}

/// The instructions that revision 101 added to `NonSemantic.Shader.DebugInfo`.
pub(super) const DEBUG_INSTRUCTIONS: [(u32, &str); 2] =
    [(109, "DebugTypeVectorIdEXT"), (110, "DebugTypeCooperativeMatrixKHR")];

/// The linkage type `WeakAMD`: another definition may take this one's place when modules are linked.
pub(crate) const WEAK_LINKAGE: u32 = 3;

/// A value of an enumeration, or a bit of a mask.
pub(crate) struct Enumerant {
    kind: Kind,
    value: u32,
    pub name: &'static str,
    pub parameters: &'static [LogicalOperand],
    /// The names of the capabilities that enable it, each by itself. A capability implies them.
    pub capabilities: &'static [&'static str],
    /// Any one of these enables it.
    pub extensions: &'static [&'static str],
}

/// Declares enumerants by rows of the form `Name(parameters) = value, [capabilities], [extensions];`.
macro_rules! enumerants {
    ($($kind:ident {$(
        $name:ident $(($($parameter:tt)*))? = $value:expr, [$($capability:ident),*], [$($extension:ident),*];
    )*})*) => {
        static ENUMERANTS: &[Enumerant] = &[$($(Enumerant {
            kind: Kind::$kind,
            value: $value,
            name: stringify!($name),
            parameters: operands![$($($parameter)*)?],
            capabilities: &[$(stringify!($capability)),*],
            extensions: &[$(stringify!($extension)),*],
        },)*)*];
    };
}

enumerants! {
    Capability {
        Float6EXT = 4228, [], [SPV_EXT_ocp_microscaling_types];
        Float4EXT = 4229, [], [SPV_EXT_ocp_microscaling_types];
        Float8UnsignedE8M0EXT = 4230, [], [SPV_EXT_ocp_microscaling_types];
        MXInt8EXT = 4231, [], [SPV_EXT_ocp_microscaling_types];
        BitcastExtractEXT = 4232, [], [SPV_EXT_ocp_microscaling_types];
        MultipleWaitQueuesQCOM = 4539, [], [SPV_QCOM_multiple_wait_queues];
        ImageGatherLinearQCOM = 4543, [], [SPV_QCOM_image_processing3];
        ImageGatherExtendedModesQCOM = 4544, [], [SPV_QCOM_image_processing3];
        AbortKHR = 5120, [], [SPV_KHR_abort];
        ConstantDataKHR = 5146, [], [SPV_KHR_constant_data];
        PoisonFreezeKHR = 5156, [], [SPV_KHR_poison_freeze];
        WeakLinkageAMD = 5181, [Linkage], [SPV_AMD_weak_linkage];
        CooperativeMatrixConversionsEXT = 5429, [], [SPV_EXT_cooperative_matrix_maintenance1];
        CooperativeMatrixGetCoordinateEXT = 5438, [], [SPV_EXT_cooperative_matrix_maintenance1];
        CooperativeMatrixDecodeVectorNV = 5447, [CooperativeMatrixBlockLoadsNV],
            [SPV_NV_cooperative_matrix_decode_vector];
        RayTracingOpacityMicromapExecutionModeKHR = 6032, [Shader], [SPV_KHR_opacity_micromap];
        PredicatedIOINTEL = 6257, [], [SPV_INTEL_predicated_io];
        RoundedDivideSqrtINTEL = 6265, [], [SPV_INTEL_rounded_divide_sqrt];
        DotProductFloat16AccFloat32VALVE = 6912, [Float16], [SPV_VALVE_mixed_float_dot_product];
        DotProductFloat16AccFloat16VALVE = 6913, [Float16], [SPV_VALVE_mixed_float_dot_product];
        DotProductBFloat16AccVALVE = 6914, [BFloat16TypeKHR], [SPV_VALVE_mixed_float_dot_product];
        DotProductFloat8AccFloat32VALVE = 6915, [Float8EXT], [SPV_VALVE_mixed_float_dot_product];
        IntrinsicSAMSUNG = 7041, [], [SPV_SAMSUNG_intrinsic];

        // rspirv has these under their first names, and without their latest extension.
        RayTracingOpacityMicromapKHR = 5381, [Shader], [SPV_KHR_opacity_micromap, SPV_EXT_opacity_micromap];
        CooperativeMatrixReductionsEXT = 5430, [],
            [SPV_EXT_cooperative_matrix_maintenance1, SPV_NV_cooperative_matrix2];
        CooperativeMatrixPerElementOperationsEXT = 5432, [],
            [SPV_EXT_cooperative_matrix_maintenance1, SPV_NV_cooperative_matrix2];
        SplitBarrierEXT = 6141, [], [SPV_EXT_split_barrier, SPV_INTEL_split_barrier];

        // This implies `Int64` now, and implied `Shader` before. Modules rely on either.
        Int64ImageEXT = 5016, [Int64, Shader], [SPV_EXT_shader_image_int64];
    }
    Decoration {
        UTFEncodedKHR = 5145, [ConstantDataKHR], [];
        CooperativeMatrixTransposeEXT = 5440, [CooperativeMatrixConversionsEXT], [];
        IntrinsicSAMSUNG(LiteralInteger) = 7040, [IntrinsicSAMSUNG], [];
    }
    ExecutionMode {
        ArithmeticPoisonKHR = 5157, [PoisonFreezeKHR], [];
        OpacityMicromapIdKHR(IdRef) = 6031, [RayTracingOpacityMicromapExecutionModeKHR], [];
    }
    FPEncoding {
        Float6E2M3EXT = 4223, [Float6EXT], [];
        Float6E3M2EXT = 4224, [Float6EXT], [];
        Float4E2M1EXT = 4225, [Float4EXT], [];
        Float8UnsignedE8M0EXT = 4226, [Float8UnsignedE8M0EXT], [];
        MXInt8EXT = 4227, [MXInt8EXT], [];
    }
    LinkageType {
        WeakAMD = WEAK_LINKAGE, [WeakLinkageAMD], [];
    }
    LoopControl {
        MultipleWaitQueuesQCOM(LiteralInteger) = 1 << 28, [], [];
    }
    SourceLanguage {
        Pred = 14, [], [];
        ApilaJai = 15, [], [];
    }
    TensorAddressingOperands {
        DecodeVectorFunc(IdRef) = 1 << 2, [CooperativeMatrixDecodeVectorNV], [];
    }
}

/// What the grammar says of a value of `kind`, if rspirv's lacks the value or is out of date on it.
pub(crate) fn enumerant(kind: Kind, value: u32) -> Option<&'static Enumerant> {
    /// A bit for each value below 128 that is listed. Nearly all that is asked about is as small, and is not.
    const SMALL: u128 = {
        let (mut bits, mut at) = (0, 0);
        while at < ENUMERANTS.len() {
            if ENUMERANTS[at].value < u128::BITS {
                bits |= 1 << ENUMERANTS[at].value;
            }
            at += 1;
        }
        bits
    };
    if SMALL.checked_shr(value).is_some_and(|bits| bits & 1 == 0) {
        return None;
    }
    ENUMERANTS.iter().find(|known| known.value == value && known.kind == kind)
}

/// The value of `kind` that has the newer `name`.
pub(super) fn value(kind: Kind, name: &str) -> Option<u32> {
    Some(ENUMERANTS.iter().find(|known| known.kind == kind && known.name == name)?.value)
}
