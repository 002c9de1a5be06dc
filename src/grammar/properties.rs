//! What the machine-readable grammar leaves to the specification's prose.

use spirv::Op;

/// The parts of a module that come before its functions, in order (§2.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    /// `OpString` and the `OpSource` family.
    Sources,
    Names,
    Processes,
    Annotations,
    /// Types, constants, variables and module-scope debug information.
    Globals,
}

impl Section {
    pub const COUNT: usize = Section::Globals as usize + 1;

    /// The section for `op`, or `None` if it belongs in functions only.
    pub(super) fn of(op: Op) -> Option<Self> {
        use Op::*;
        Some(match op {
            Capability | ConditionalCapabilityINTEL => Self::Capabilities,
            Extension | ConditionalExtensionINTEL => Self::Extensions,
            ExtInstImport => Self::Imports,
            MemoryModel | SamplerImageAddressingModeNV => Self::MemoryModel,
            EntryPoint | ConditionalEntryPointINTEL => Self::EntryPoints,
            ExecutionMode | ExecutionModeId => Self::ExecutionModes,
            String | Source | SourceContinued | SourceExtension => Self::Sources,
            Name | MemberName => Self::Names,
            ModuleProcessed => Self::Processes,
            _ if op.is_annotation() => Self::Annotations,
            Nop
            | Variable
            | UntypedVariableKHR
            | Undef
            | Line
            | NoLine
            | ExtInst
            | ExtInstWithForwardRefsKHR
            | ConstantPipeStorage
            | ConstantFunctionPointerINTEL
            | ConstantStringAMDX
            | SpecConstantStringAMDX
            | GraphConstantARM
            | AsmTargetINTEL
            | AsmINTEL
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL
            | ConditionalCopyObjectINTEL => Self::Globals,
            _ if op.is_constant() || declares_type(op) => Self::Globals,
            _ => return None,
        })
    }
}

/// A set of places in a module: its sections, and the inside of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Places(u16);

impl Places {
    pub const NONE: Places = Places(0);
    /// Between a label and a terminator.
    pub const BLOCK: Places = Places(1 << Section::COUNT);

    pub(super) fn of(op: Op) -> Self {
        let is_code = match Section::of(op) {
            Some(section) => section == Section::Globals && !op.is_constant() && !declares_type(op),
            None => {
                !is_terminator(op)
                    && !matches!(op, Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd)
            }
        };
        Places(
            Section::of(op).map_or(0, |section| Places::from(section).0)
                | if is_code { Self::BLOCK.0 } else { 0 },
        )
    }

    #[inline]
    pub fn intersects(self, other: Places) -> bool {
        self.0 & other.0 != 0
    }
}

impl From<Section> for Places {
    fn from(section: Section) -> Self {
        Places(1 << section as u16)
    }
}

/// Whether `op` declares a type. The grammar does not class the vendors' types as such.
pub(super) fn declares_type(op: Op) -> bool {
    op.is_type()
        || op == Op::TypeTaskSequenceALTERA
        || (Op::TypeVmeImageINTEL..=Op::TypeAvcSicResultINTEL).contains(&op)
}

/// What an instruction does besides giving its result, which decides what a pass may do to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// The result depends on the operands alone. It may be removed, merged with its like, or
    /// moved to where it ran anyway; some are undefined for certain operands.
    Pure,
    /// The result depends on memory, on the path taken, or on the instruction's own identity.
    /// It may be removed when unused.
    Reads,
    /// The result depends on which invocations run it. It may be removed when unused, but never
    /// moved across control flow or merged across blocks.
    Tangled,
    /// Lines and debug information: no effect on execution, and no claim on what they name.
    Describes,
    /// Anything else, including everything unknown. It stays.
    Writes,
}

impl Effect {
    pub(super) fn of(op: Op) -> Self {
        use Op::*;
        let within = |first: Op, last: Op| (first..=last).contains(&op);
        match op {
            Line | NoLine => Self::Describes,

            // Each of these must stay in the block of its users, or is a value of its own.
            SampledImage | Image | Phi | Undef | Variable | UntypedVariableKHR | FunctionParameter => {
                Self::Reads
            }
            Load
            | ArrayLength
            | UntypedArrayLengthKHR
            | ImageTexelPointer
            | UntypedImageTexelPointerEXT
            | BufferPointerEXT
            | GenericPtrMemSemantics
            | ImageSampleExplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageFetch
            | ImageGather
            | ImageDrefGather
            | ImageRead
            | ImageQueryFormat
            | ImageQueryOrder
            | ImageQuerySizeLod
            | ImageQuerySize
            | ImageQueryLevels
            | ImageQuerySamples
            | ImageSparseSampleExplicitLod
            | ImageSparseSampleDrefExplicitLod
            | ImageSparseFetch
            | ImageSparseGather
            | ImageSparseDrefGather
            | ImageSparseRead
            | IsHelperInvocationEXT
            | RayQueryGetIntersectionTypeKHR => Self::Reads,
            _ if within(RayQueryGetRayTMinKHR, RayQueryGetIntersectionWorldToObjectKHR) => Self::Reads,

            ImageSampleImplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleDrefImplicitLod
            | ImageQueryLod
            | GroupNonUniformRotateKHR
            | GroupNonUniformQuadAllKHR
            | GroupNonUniformQuadAnyKHR
            | SubgroupBallotKHR
            | SubgroupFirstInvocationKHR
            | SubgroupAllKHR
            | SubgroupAnyKHR
            | SubgroupAllEqualKHR
            | SubgroupReadInvocationKHR
            | CooperativeMatrixLoadKHR
            | CooperativeMatrixLoadNV
            | CooperativeMatrixMulAddKHR
            | CooperativeMatrixMulAddNV
            | CooperativeMatrixConvertNV
            | CooperativeMatrixTransposeNV => Self::Tangled,
            _ if within(DPdx, FwidthCoarse) || within(GroupNonUniformElect, GroupNonUniformQuadSwap) => {
                Self::Tangled
            }

            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | RawAccessChainNV
            | PtrEqual
            | PtrNotEqual
            | PtrDiff
            | SizeOf
            | CopyLogical
            | FmaKHR
            | CompositeConstructReplicateEXT
            | ImageSparseTexelsResident
            | CooperativeMatrixLengthKHR
            | CooperativeMatrixLengthNV
            | ExpectKHR
            | ArithmeticFenceEXT
            | ConvertFToBF16INTEL
            | ConvertBF16ToFINTEL
            | RoundFToTF32INTEL
            | BitwiseFunctionINTEL
            | ConvertUToAccelerationStructureKHR => Self::Pure,
            _ if within(VectorExtractDynamic, Transpose)
                || within(ConvertFToU, BitCount)
                || within(SDot, SUDotAccSat)
                || within(CreateTensorLayoutNV, TensorViewSetStrideNV)
                || within(TensorViewSetClipNV, TensorLayoutSetBlockSizeNV)
                || within(UCountLeadingZerosINTEL, UMul32x16INTEL) =>
            {
                Self::Pure
            }

            // A continued instruction has no result of its own to keep it alive.
            TypeForwardPointer
            | TypeStructContinuedINTEL
            | ConstantCompositeContinuedINTEL
            | SpecConstantCompositeContinuedINTEL => Self::Writes,
            _ if op.is_constant() || declares_type(op) => Self::Pure,
            _ => Self::Writes,
        }
    }

    /// Whether an instruction can go once nothing uses its result.
    #[inline]
    pub fn is_removable(self) -> bool {
        self <= Self::Tangled
    }
}

/// Whether `op` ends a block.
#[inline]
pub(crate) fn is_terminator(op: Op) -> bool {
    rspirv::grammar::reflect::is_block_terminator(op)
}

/// Whether an operand of `op` must be a label or a function.
#[inline]
pub(crate) fn names_code(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | SelectionMerge | LoopMerge | Phi | FunctionCall)
}

#[cfg(test)]
mod tests {
    use crate::grammar::table;

    /// Effects are given by ranges of opcodes, which must not take in a neighbour.
    #[test]
    fn only_an_instruction_with_a_result_is_removable() {
        for info in table().iter().filter(|info| info.effect.is_removable()) {
            assert!(info.has_result, "Op{}", info.name);
        }
    }
}
