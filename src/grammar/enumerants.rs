//! The enumerations and masks that operands take, and the parameters that follow some values.

use rspirv::dr;
use rspirv::grammar::LogicalOperand;
use spirv::Capability;

use super::{Kind, base, names, newer};

/// Calls `$apply!` with the names of the operand kinds that are masks, and of those that are not.
macro_rules! with_enumerations {
    ($apply:ident) => {
        $apply! {
            masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl
                MemorySemantics MemoryAccess KernelProfilingInfo RayFlags FragmentShadingRate
                RawAccessChainOperands CooperativeMatrixOperands CooperativeMatrixReduce
                TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands;
            values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode
                StorageClass Dim SamplerAddressingMode SamplerFilterMode ImageFormat
                ImageChannelOrder ImageChannelDataType FPRoundingMode FPDenormMode
                QuantizationModes FPOperationMode OverflowModes LinkageType AccessQualifier
                HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope
                GroupOperation KernelEnqueueFlags Capability RayQueryIntersection
                RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType
                PackedVectorFormat CooperativeMatrixLayout CooperativeMatrixUse TensorClampMode
                InitializationModeQualifier LoadCacheControl StoreCacheControl
                NamedMaximumNumberOfRegisters FPEncoding CooperativeVectorMatrixLayout
                ComponentType;
        }
    };
}
pub(crate) use with_enumerations;

macro_rules! lookups {
    (masks: $($mask:ident)*; values: $($value:ident)*;) => {
        /// Whether operands of this kind are sets of bits.
        #[inline]
        pub(crate) fn is_mask(kind: Kind) -> bool {
            matches!(kind, $(Kind::$mask)|*)
        }

        /// `word` as a typed operand, if `kind` is a core enumeration that has this value.
        pub(crate) fn typed(kind: Kind, word: u32) -> Option<dr::Operand> {
            match kind {
                $(Kind::$mask => spirv::$mask::from_bits(word).map(dr::Operand::$mask),)*
                $(Kind::$value => spirv::$value::from_u32(word).map(dr::Operand::$value),)*
                _ => None,
            }
        }
    };
}
with_enumerations!(lookups);

/// Every enumerant is below this number.
pub(crate) const ENUMERANT_LIMIT: u32 = 1 << 13;

/// Whether some value of this kind is followed by parameters.
#[inline]
pub(crate) fn is_parametric(kind: Kind) -> bool {
    base::is_parametric(kind)
}

/// The parameters of one value or mask bit of a parametric kind, or `None` if it is unknown.
#[inline]
pub(crate) fn parameters(kind: Kind, value: u32) -> Option<&'static [LogicalOperand]> {
    base::parameters(kind, value).or_else(|| Some(newer::enumerant(kind, value)?.parameters))
}

/// The numbers of the capabilities that declaring `capability` declares too.
pub(crate) fn implied(capability: u32) -> impl Iterator<Item = u32> {
    let older = Capability::from_u32(capability).map_or(&[][..], base::implied);
    let newer = newer::enumerant(Kind::Capability, capability).map_or(&[][..], |newer| newer.capabilities);
    let newer = newer.iter().filter_map(|name| names::enumerant(Kind::Capability, name));
    older.iter().map(|&implied| implied as u32).chain(newer)
}

/// The bits that are set in `mask`, lowest first, which is the order of their parameters.
pub(crate) fn bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = mask & mask.wrapping_neg();
        mask ^= bit;
        (bit != 0).then_some(bit)
    })
}
