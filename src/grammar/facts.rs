//! What each opcode does and what may be done with it: one row for each, in tables that the
//! compiler fills. An opcode that has no row has [`Effect::Writes`] and no facts.

use spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use super::{ExtSet, newer};

bitflags::bitflags! {
    /// What holds of every instruction with some opcode, whatever its operands.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Facts: u16 {
        /// It has two operands, which may be swapped.
        const COMMUTATIVE = 1 << 0;
        /// It is pure, and lane `i` of its result depends only on lane `i` of each vector operand.
        const LANE_WISE = 1 << 1;
        /// It is pure and may run where it did not before: no operands give it undefined behaviour,
        /// though some may give it an undefined result.
        ///
        /// The opcode cannot tell of a `NoSignedWrap`, `NoUnsignedWrap` or `Uniform` decoration, nor of
        /// operands that are cooperative matrices. Each rules speculation out.
        const SPECULABLE = 1 << 2;
        /// It is speculable, and about one machine instruction for each lane.
        const CHEAP = 1 << 3;
        /// It ends a block.
        const TERMINATOR = 1 << 4;
        /// It compares two integers.
        const INTEGER_COMPARISON = 1 << 5;
        /// It is an access chain whose first operand is its base.
        const ACCESS_CHAIN = 1 << 6;
        /// It asks about a resource without reading its contents.
        const SHAPE_QUERY = 1 << 7;
        /// It samples, fetches, gathers or reads texels.
        const SAMPLES = 1 << 8;
        /// The writes of other invocations may become visible at it.
        const SYNCHRONIZES = 1 << 9;
        /// One of its operands may have only certain values when it is a constant.
        const CONSTRAINED = 1 << 10;
        /// A driver need not round its result correctly: division, elementary functions, sums of
        /// products, and what is built of them.
        const APPROXIMATE = 1 << 11;
        /// It accesses what its first operand points to atomically. A scope and memory semantics come next.
        const ATOMIC = 1 << 12;
    }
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
    /// Whether an instruction can go once nothing uses its result.
    #[inline]
    pub fn is_removable(self) -> bool {
        self <= Self::Tangled
    }
}

/// What a table says of one opcode.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub effect: Effect,
    pub facts: Facts,
}

impl Row {
    const NONE: Row = Row::only(Effect::Writes);

    const fn only(effect: Effect) -> Row {
        Row { effect, facts: Facts::empty() }
    }

    /// Gives this row to the opcodes `first..=last`, which must have none yet.
    const fn fill(mut self, table: &mut [Row], mut first: usize, last: usize) {
        if self.facts.contains(Facts::CHEAP) {
            self.facts = self.facts.union(Facts::SPECULABLE);
        }
        let needs_purity = self.facts.intersects(Facts::SPECULABLE.union(Facts::LANE_WISE));
        assert!(!needs_purity || matches!(self.effect, Effect::Pure), "only a pure opcode has these facts");
        while first <= last {
            let is_free = matches!(table[first].effect, Effect::Writes) && table[first].facts.is_empty();
            assert!(is_free, "an opcode has two rows");
            table[first] = self;
            first += 1;
        }
    }

    #[inline]
    const fn at(table: &[Row], number: usize) -> Row {
        if number < table.len() { table[number] } else { Row::NONE }
    }
}

/// Declares a table by rows of the form `Effect FACT FACT: Opcode, First..=Last;`. `CHEAP` implies
/// `SPECULABLE`.
macro_rules! rows {
    ($table:ident: $($names:ident),+ up to $highest:expr;
     $($effect:ident $($fact:ident)*: $($first:ident $(..= $last:ident)?),+;)*) => {
        static $table: [Row; $highest as usize + 1] = {
            $(use $names::*;)+
            let mut table = [Row::NONE; $highest as usize + 1];
            $(
                let row = Row { effect: Effect::$effect, facts: Facts::empty()$(.union(Facts::$fact))* };
                $(
                    let ends = [$first as usize $(, $last as usize)?];
                    row.fill(&mut table, ends[0], ends[ends.len() - 1]);
                )+
            )*
            table
        };
    };
}

rows! {
    CORE: Op, newer up to newer::F_DOT4_MIX_ACC32_VALVE;

    // Declarations. A forward pointer or a continued instruction has no result to keep it alive.
    Pure: TypeVoid..=TypePipe, TypePipeStorage, TypeNamedBarrier, TypeTensorARM, TypeGraphARM,
        TypeUntypedPointerKHR, TypeCooperativeMatrixKHR, TypeRayQueryKHR, TypeNodePayloadArrayAMDX,
        TypeBufferEXT, TypeHitObjectNV, TypeVectorIdEXT, TypeHitObjectEXT, TypeAccelerationStructureKHR,
        TypeCooperativeMatrixNV, TypeTensorLayoutNV, TypeTensorViewNV,
        TypeVmeImageINTEL..=TypeAvcSicResultINTEL, TypeBufferSurfaceINTEL, TypeTaskSequenceALTERA;
    Pure: ConstantTrue..=ConstantNull, SpecConstantTrue..=SpecConstantOp, ConstantCompositeReplicateEXT,
        SpecConstantCompositeReplicateEXT, ConstantSizeOfEXT,
        SpecConstantTargetINTEL..=SpecConstantCapabilitiesINTEL, CONSTANT_DATA_KHR, SPEC_CONSTANT_DATA_KHR;
    Describes: Line, NoLine;

    // Composites
    Pure CHEAP LANE_WISE: CopyObject;
    Pure CHEAP: VectorShuffle..=CompositeInsert, CompositeConstructReplicateEXT;
    Pure SPECULABLE: Transpose, CopyLogical;
    Pure: VectorExtractDynamic, VectorInsertDynamic;

    // Conversions. One from a float that its integer type cannot hold is undefined behaviour.
    Pure LANE_WISE: ConvertFToU, ConvertFToS;
    Pure CHEAP LANE_WISE: ConvertSToF..=QuantizeToF16, SatConvertSToU, SatConvertUToS;
    Pure SPECULABLE LANE_WISE: ConvertFToBF16INTEL, ConvertBF16ToFINTEL, RoundFToTF32INTEL;
    Pure CHEAP: Bitcast;
    Pure: ConvertPtrToU, ConvertUToPtr..=GenericCastToPtrExplicit, ConvertUToAccelerationStructureKHR,
        BITCAST_EXTRACT_EXT;

    // Arithmetic
    Pure CHEAP LANE_WISE COMMUTATIVE: IAdd, FAdd, IMul, FMul;
    Pure CHEAP LANE_WISE: SNegate, FNegate, ISub, FSub, VectorTimesScalar, FmaKHR;
    Pure LANE_WISE: UDiv, SDiv, UMod, SRem, SMod;
    Pure CHEAP LANE_WISE APPROXIMATE: FDiv;
    Pure SPECULABLE LANE_WISE APPROXIMATE: FRem, FMod;
    Pure CHEAP COMMUTATIVE APPROXIMATE: Dot;
    Pure SPECULABLE APPROXIMATE: VectorTimesMatrix..=MatrixTimesMatrix,
        F_DOT2_MIX_ACC32_VALVE..=F_DOT4_MIX_ACC32_VALVE;
    Pure SPECULABLE COMMUTATIVE: IAddCarry, UMulExtended, SMulExtended;
    Pure SPECULABLE: MatrixTimesScalar, OuterProduct, ISubBorrow, SDot..=SUDot;
    Pure SPECULABLE LANE_WISE: UCountLeadingZerosINTEL..=UMul32x16INTEL;
    Pure LANE_WISE: ExpectKHR, ArithmeticFenceEXT;
    Pure: SDotAccSat..=SUDotAccSat;

    // Bits
    Pure CHEAP LANE_WISE COMMUTATIVE: BitwiseOr..=BitwiseAnd;
    Pure CHEAP LANE_WISE: ShiftRightLogical..=ShiftLeftLogical, Not..=BitCount, BitwiseFunctionINTEL;

    // Logic and comparisons
    Pure CHEAP: Any, All;
    Pure CHEAP LANE_WISE COMMUTATIVE: LessOrGreater..=LogicalAnd, FOrdEqual..=FUnordNotEqual;
    Pure CHEAP LANE_WISE: IsNan..=SignBitSet, LogicalNot, Select, FOrdLessThan..=FUnordGreaterThanEqual;
    Pure CHEAP LANE_WISE INTEGER_COMPARISON COMMUTATIVE: IEqual, INotEqual;
    Pure CHEAP LANE_WISE INTEGER_COMPARISON: UGreaterThan..=SLessThanEqual;

    // Control flow, and results that are values of their own
    Writes TERMINATOR: Branch..=Unreachable, TerminateInvocation, IgnoreIntersectionKHR, TerminateRayKHR,
        EmitMeshTasksEXT, ABORT_KHR;
    Reads: Phi, Undef, FunctionParameter, Variable, UntypedVariableKHR, IsHelperInvocationEXT, POISON_KHR,
        FREEZE_KHR;

    // Memory
    Pure ACCESS_CHAIN CONSTRAINED: AccessChain..=PtrAccessChain, InBoundsPtrAccessChain;
    Pure CONSTRAINED: UntypedAccessChainKHR, UntypedInBoundsAccessChainKHR, UntypedPtrAccessChainKHR,
        UntypedInBoundsPtrAccessChainKHR;
    Pure COMMUTATIVE: PtrEqual, PtrNotEqual;
    Pure: RawAccessChainNV, PtrDiff, SizeOf;
    Reads SHAPE_QUERY: ArrayLength, UntypedArrayLengthKHR;
    Reads: Load, BufferPointerEXT, GenericPtrMemSemantics, PREDICATED_LOAD_INTEL;
    Writes CONSTRAINED: CopyMemorySized, SetMeshOutputsEXT, ReadClockKHR;

    // Synchronization
    Writes SYNCHRONIZES CONSTRAINED: ControlBarrier, MemoryBarrier, MemoryNamedBarrier,
        ControlBarrierArriveINTEL, ControlBarrierWaitINTEL, GroupWaitEvents;
    Writes SYNCHRONIZES CONSTRAINED ATOMIC: AtomicLoad..=AtomicXor, AtomicFlagTestAndSet, AtomicFlagClear,
        AtomicFAddEXT, AtomicFMinEXT, AtomicFMaxEXT;
    Writes SYNCHRONIZES: BeginInvocationInterlockEXT, EndInvocationInterlockEXT;

    // Images. The first two must stay in the block of their users.
    Reads: SampledImage, Image;
    Reads SHAPE_QUERY: ImageQueryFormat..=ImageQuerySize, ImageQueryLevels, ImageQuerySamples,
        ImageTexelPointer, UntypedImageTexelPointerEXT;
    Reads SAMPLES: ImageSampleExplicitLod, ImageSampleDrefExplicitLod, ImageSampleProjExplicitLod,
        ImageSampleProjDrefExplicitLod..=ImageRead, ImageSparseSampleExplicitLod,
        ImageSparseSampleDrefExplicitLod, ImageSparseFetch..=ImageSparseDrefGather, ImageSparseRead,
        IMAGE_GATHER_QCOM;
    Tangled SAMPLES: ImageSampleImplicitLod, ImageSampleDrefImplicitLod, ImageSampleProjImplicitLod,
        ImageSampleProjDrefImplicitLod, ImageSparseSampleImplicitLod, ImageSparseSampleDrefImplicitLod;
    Pure: ImageSparseTexelsResident;

    // Derivatives and groups
    Tangled: DPdx..=FwidthCoarse, ImageQueryLod;
    Tangled CONSTRAINED: GroupNonUniformElect..=GroupNonUniformQuadSwap, GroupNonUniformRotateKHR;
    Tangled: GroupNonUniformQuadAllKHR, GroupNonUniformQuadAnyKHR, SubgroupBallotKHR,
        SubgroupFirstInvocationKHR, SubgroupAllKHR..=SubgroupAllEqualKHR, SubgroupReadInvocationKHR;
    Writes CONSTRAINED: GroupAsyncCopy, GroupAll..=GroupSMax, GroupIMulKHR..=GroupLogicalXorKHR,
        GroupReserveReadPipePackets..=GroupCommitWritePipe;

    // Cooperative matrices and tensors
    Tangled: CooperativeMatrixLoadKHR, CooperativeMatrixLoadNV, CooperativeMatrixConvertNV,
        CooperativeMatrixTransposeNV, COOPERATIVE_MATRIX_GET_COORDINATE_EXT;
    Tangled APPROXIMATE: CooperativeMatrixMulAddKHR, CooperativeMatrixMulAddNV;
    Pure: CooperativeMatrixLengthKHR, CooperativeMatrixLengthNV, CreateTensorLayoutNV..=TensorViewSetStrideNV,
        TensorViewSetClipNV, TensorLayoutSetBlockSizeNV;

    // What a ray query or a hit object holds. `OpHitObjectGetAttributes` stores its answer.
    Reads: RayQueryGetIntersectionTypeKHR, RayQueryGetRayTMinKHR..=RayQueryGetIntersectionWorldToObjectKHR,
        RayQueryGetIntersectionTriangleVertexPositionsKHR,
        RayQueryGetIntersectionSpherePositionNV..=RayQueryIsLSSHitNV,
        RayQueryGetIntersectionClusterIdNV..=HitObjectIsMissEXT,
        HitObjectGetWorldToObjectNV..=HitObjectGetObjectRayOriginNV, HitObjectGetShaderRecordBufferHandleNV,
        HitObjectGetShaderBindingTableRecordIndexNV, HitObjectGetCurrentTimeNV,
        HitObjectGetHitKindNV..=HitObjectIsMissNV, HitObjectGetIntersectionTriangleVertexPositionsEXT,
        HitObjectGetRayFlagsEXT, HitObjectGetCurrentTimeEXT, HitObjectGetHitKindEXT..=HitObjectGetRayTMaxEXT;
}

// `Modf` and `Frexp` store through a pointer. Which zero `FMin` and `FMax` give depends on the order.
rows! {
    GLSL: Glsl up to Glsl::NClamp;

    Pure CHEAP LANE_WISE COMMUTATIVE: UMin, SMin, UMax, SMax;
    Pure CHEAP LANE_WISE: Round..=Fract, FMin, FMax, FClamp..=SClamp, Step, NMin..=NClamp;
    Pure CHEAP LANE_WISE APPROXIMATE: Radians, Degrees, FMix, Fma;
    Pure SPECULABLE LANE_WISE APPROXIMATE: Sin..=InverseSqrt, SmoothStep;
    Pure SPECULABLE LANE_WISE: Ldexp, FindILsb..=FindUMsb;
    Pure SPECULABLE APPROXIMATE: Determinant, MatrixInverse, PackSnorm4x8..=PackUnorm2x16, UnpackSnorm2x16,
        UnpackUnorm2x16, UnpackSnorm4x8, UnpackUnorm4x8, Length..=Refract;
    Pure SPECULABLE: ModfStruct, FrexpStruct, PackHalf2x16, PackDouble2x32, UnpackHalf2x16, UnpackDouble2x32;
    Pure: IMix;
    Tangled: InterpolateAtCentroid..=InterpolateAtOffset;
}

// Those that are left out store through a pointer, print or prefetch.
rows! {
    OPENCL: Cl up to Cl::u_mad_hi;

    Pure CHEAP LANE_WISE COMMUTATIVE: s_max..=u_min;
    Pure CHEAP LANE_WISE: ceil, copysign, fabs, floor..=fmin, rint, trunc, fclamp, fmax_common, fmin_common,
        step, s_abs, u_abs, s_clamp..=ctz, rotate, popcount, bitselect, select;
    Pure CHEAP LANE_WISE APPROXIMATE: mad, degrees, radians, mix;
    Pure SPECULABLE LANE_WISE COMMUTATIVE: s_abs_diff..=u_rhadd, u_abs_diff, s_mul_hi, u_mul_hi, s_mul24,
        u_mul24;
    Pure SPECULABLE LANE_WISE: fdim, fmod, ilogb, ldexp, logb, maxmag, minmag, nan, nextafter, remainder,
        round, sign, s_mad_hi..=s_mad_sat, u_mad_hi, s_sub_sat..=s_upsample, s_mad24, u_mad24;
    Pure SPECULABLE LANE_WISE APPROXIMATE: acos..=cbrt, cos..=expm1, hypot, lgamma, log..=log1p, pow..=powr,
        rootn, rsqrt, sin, sinh..=tgamma, half_cos..=native_tan, smoothstep;
    Pure SPECULABLE APPROXIMATE: cross..=fast_normalize;
    Pure SPECULABLE: shuffle, shuffle2;
    Reads: vloadn, vload_half, vload_halfn, vloada_halfn;
}

impl Row {
    /// The row of a core opcode.
    #[inline]
    pub const fn of(opcode: u16) -> Row {
        Row::at(&CORE, opcode as usize)
    }
}

/// What holds of every instruction with the opcode `op`.
#[inline]
pub(crate) const fn facts(op: Op) -> Facts {
    Row::of(op as u16).facts
}

/// Whether no operand of `op` can be a pointer. It covers the frequent opcodes, and is quicker than a row.
#[inline]
pub(crate) fn takes_no_pointer(op: Op) -> bool {
    let is_arithmetic = (Op::SNegate..=Op::BitCount).contains(&op) & (op != Op::Select);
    is_arithmetic | (op == Op::CompositeExtract) | (Op::LoopMerge..=Op::Switch).contains(&op)
}

/// Whether `op` ends a block.
#[inline]
pub(crate) fn is_terminator(op: Op) -> bool {
    facts(op).contains(Facts::TERMINATOR)
}

impl ExtSet {
    /// What holds of instruction `number` of this set.
    #[inline]
    pub fn facts(self, number: u32) -> Facts {
        self.row(number).facts
    }

    /// What executing instruction `number` does besides giving its result.
    #[inline]
    pub(crate) fn effect(self, number: u32) -> Effect {
        self.row(number).effect
    }

    #[inline]
    fn row(self, number: u32) -> Row {
        match self {
            Self::Glsl => Row::at(&GLSL, number as usize),
            Self::OpenCl => Row::at(&OPENCL, number as usize),
            Self::AmdTrinaryMinMax if (1..=9).contains(&number) => {
                Row { effect: Effect::Pure, facts: Facts::CHEAP | Facts::SPECULABLE | Facts::LANE_WISE }
            }
            Self::AmdShaderBallot | Self::AmdExplicitVertexParameter => Row::only(Effect::Tangled),
            Self::DebugInfo | Self::OpenClDebugInfo | Self::ShaderDebugInfo => Row::only(Effect::Describes),
            _ => Row::NONE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::{Kind, table};

    /// A range must not take in a number that a later grammar may give a meaning.
    #[test]
    fn only_known_opcodes_have_rows() {
        let is_blank = |row: Row| row.effect == Effect::Writes && row.facts.is_empty();
        for number in 0..=u16::MAX {
            assert!(table().get(number).is_some() || is_blank(Row::of(number)), "opcode {number}");
            for set in [ExtSet::Glsl, ExtSet::OpenCl, ExtSet::AmdTrinaryMinMax] {
                let is_known = set.instruction(number.into()).is_some();
                assert!(is_known || is_blank(set.row(number.into())), "{set:?} {number}");
            }
        }
    }

    #[test]
    fn facts_agree_with_the_grammar() {
        for info in table().iter() {
            let (name, facts) = (info.name, info.facts);
            assert!(info.has_result || !info.effect.is_removable(), "Op{name}");
            assert!(!(info.is_declaration && info.has_result) || info.effect == Effect::Pure, "Op{name}");
            assert!(!facts.contains(Facts::COMMUTATIVE) || info.operands.len() == 2, "Op{name}");
            assert_eq!(is_terminator(info.op), rspirv::grammar::reflect::is_block_terminator(info.op));
            let has_semantics = info.operands.iter().any(|operand| operand.kind == Kind::IdMemorySemantics);
            assert!(!has_semantics || facts.contains(Facts::SYNCHRONIZES), "Op{name}");
            let is_getter = ["RayQueryGet", "RayQueryIs", "HitObjectGet", "HitObjectIs"]
                .iter()
                .any(|prefix| name.starts_with(prefix));
            assert!(!(is_getter && info.has_result) || info.effect == Effect::Reads, "Op{name}");
        }
    }
}
