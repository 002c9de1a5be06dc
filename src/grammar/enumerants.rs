//! The enumerations and masks that operands take, and the parameters that follow some values.

use std::sync::LazyLock;

use rspirv::dr;
use rspirv::grammar::LogicalOperand;

use super::Kind;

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

/// The kinds that have values with parameters.
const PARAMETRIC: [Kind; 7] = [
    Kind::Decoration,
    Kind::MemoryAccess,
    Kind::LoopControl,
    Kind::ExecutionMode,
    Kind::ImageOperands,
    Kind::TensorAddressingOperands,
    Kind::TensorOperands,
];

/// Every enumerant is below this number.
pub(crate) const ENUMERANT_LIMIT: u32 = 1 << 13;

/// The parameters of each known value of one kind (for a mask, of each bit), sorted by value.
type Parameters = Vec<(u32, Vec<LogicalOperand>)>;

static PARAMETERS: LazyLock<[Parameters; 7]> = LazyLock::new(|| {
    PARAMETRIC.map(|kind| {
        let entry = |value| Some((value, typed(kind, value)?.additional_operands()));
        if is_mask(kind) {
            bits(u32::MAX).filter_map(entry).collect()
        } else {
            (0..ENUMERANT_LIMIT).filter_map(entry).collect()
        }
    })
});

/// Whether some value of this kind is followed by parameters.
pub(crate) fn is_parametric(kind: Kind) -> bool {
    PARAMETRIC.contains(&kind)
}

/// The parameters of one value or mask bit of a parametric kind, or `None` if it is unknown.
pub(crate) fn parameters(kind: Kind, value: u32) -> Option<&'static [LogicalOperand]> {
    let known = &PARAMETERS[PARAMETRIC.iter().position(|&other| other == kind)?];
    let position = known.binary_search_by_key(&value, |(value, _)| *value).ok()?;
    Some(&known[position].1)
}

/// The bits that are set in `mask`, lowest first, which is the order of their parameters.
pub(crate) fn bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = mask & mask.wrapping_neg();
        mask ^= bit;
        (bit != 0).then_some(bit)
    })
}
