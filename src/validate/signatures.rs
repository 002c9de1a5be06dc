//! The result and operand types of the core instructions (§3.3). What a pattern cannot say is in
//! the opcode's own rule: see [`super::operation`].

use spirv::{Op, StorageClass};

use super::pattern::*;
use super::type_facts::Form;

// Arithmetic and conversions work on each element of a cooperative matrix too.
const ALL_FLOATS: Pattern = FLOATS.or(Form::COOPERATIVE);
const ALL_INTS: Pattern = INTS.or(Form::COOPERATIVE);
const ALL_UINTS: Pattern = UINTS.or(Form::COOPERATIVE);
const COOPERATIVE: Pattern = declared_by(Op::TypeCooperativeMatrixKHR);
const COOPERATIVE_NV: Pattern = declared_by(Op::TypeCooperativeMatrixNV);
const ARRAY: Pattern = NUMBER.array();
const VECTOR: Pattern = SCALAR.only(Form::VECTOR);
const BALLOT: Pattern = UINT.vector(4);

const GENERIC: Pattern = ANY.pointer_in(&[StorageClass::Generic]);
const PIPE: Pattern = declared_by(Op::TypePipe);
const RESERVATION: Pattern = declared_by(Op::TypeReserveId);
const EVENT: Pattern = declared_by(Op::TypeEvent);
const TENSOR: Pattern = declared_by(Op::TypeTensorARM);
const LONG: Pattern = declared_by(Op::TypeVectorIdEXT);
const BUFFER: Pattern = NUMBERS.array().pointer_in(&[
    StorageClass::Workgroup,
    StorageClass::StorageBuffer,
    StorageClass::PhysicalStorageBuffer,
]);
const OFFSET: Pattern = INT.widths(&[32, 64]);
const ENUMERANT: Pattern = INT32.constant();
const LAYOUT: Pattern = declared_by(Op::TypeTensorLayoutNV);
const VIEW: Pattern = declared_by(Op::TypeTensorViewNV);

#[inline]
pub(super) fn of(op: Op) -> Option<&'static Signature> {
    use Op::*;
    signatures! { op, else super::rays::signature(op);
        // Arithmetic
        FNegate | FAdd | FSub | FMul | FDiv => ALL_FLOATS, [SAME];
        FRem | FMod | FmaKHR => FLOATS, [SAME];
        SNegate | IAdd | ISub | IMul | SDiv => ALL_INTS, [ALL_INTS.tied(Tie::SHAPE)];
        SRem | SMod => INTS, [INTS.tied(Tie::SHAPE)];
        UDiv => ALL_UINTS, [SAME];
        UMod => UINTS, [SAME];
        Dot => FLOAT, [FLOAT_VECTOR.tied(Tie::SCALAR), same_as(0)];
        VectorTimesScalar => FLOAT_VECTOR, [SAME, COMPONENT];
        MatrixTimesScalar => NUMBER.only(Form::MATRIX).or(Form::COOPERATIVE), [SAME, COMPONENT];
        VectorTimesMatrix => FLOAT_VECTOR, [FLOAT_VECTOR.tied(Tie::SCALAR), MATRIX.tied(Tie::SCALAR).tied(Tie::LANES)];
        MatrixTimesVector => FLOAT_VECTOR, [MATRIX.tied(Tie::SCALAR), FLOAT_VECTOR.tied_to(0, Tie::SCALAR).tied(Tie::LANES)];
        MatrixTimesMatrix => MATRIX, [MATRIX.tied(Tie::SCALAR), MATRIX.tied(Tie::SCALAR).tied(Tie::LANES)];
        OuterProduct => MATRIX, [FLOAT_VECTOR.tied(Tie::SCALAR), FLOAT_VECTOR.tied(Tie::SCALAR).tied(Tie::LANES)];
        Transpose => MATRIX, [MATRIX.tied(Tie::SCALAR)];
        IAddCarry | ISubBorrow | UMulExtended => declared_by(TypeStruct), [UINTS, same_as(0)];
        SMulExtended => declared_by(TypeStruct), [INTS, same_as(0)];
        SDot | UDot | SUDot => INT, [INTS, INTS.tied_to(0, Tie::SHAPE), UNCHECKED];
        SDotAccSat | UDotAccSat | SUDotAccSat => INT, [INTS, INTS.tied_to(0, Tie::SHAPE), SAME, UNCHECKED];

        // Bits
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => INTS, [INTS.tied(Tie::SHAPE), INTS.tied(Tie::LANES)];
        BitwiseOr | BitwiseXor | BitwiseAnd | Not => INTS, [INTS.tied(Tie::SHAPE)];
        BitFieldInsert => INTS, [SAME, SAME, INT];
        BitFieldSExtract | BitFieldUExtract => INTS, [SAME, INT];
        BitReverse => INTS, [SAME];
        BitCount => INTS, [INTS.tied(Tie::LANES)];

        // Relations and logic
        Any | All => BOOL, [BOOL.only(Form::VECTOR)];
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet | LessOrGreater | Ordered | Unordered | FOrdEqual
        | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan | FOrdGreaterThan
        | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual => BOOLS, [FLOATS.tied(Tie::LANES), same_as(0)];
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan
        | SLessThan | ULessThanEqual | SLessThanEqual => BOOLS, [INTS.tied(Tie::LANES), INTS.tied_to(0, Tie::SHAPE)];
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => BOOLS, [SAME];
        Select => ANY, [BOOLS, SAME];

        // Conversions
        ConvertFToU => ALL_UINTS, [ALL_FLOATS.tied(Tie::LANES)];
        ConvertFToS => ALL_INTS, [ALL_FLOATS.tied(Tie::LANES)];
        ConvertSToF | ConvertUToF => ALL_FLOATS, [ALL_INTS.tied(Tie::LANES)];
        UConvert => ALL_UINTS, [ALL_INTS.tied(Tie::LANES).tied(Tie::OTHER_WIDTH)];
        SConvert => ALL_INTS, [ALL_INTS.tied(Tie::LANES).tied(Tie::OTHER_WIDTH)];
        FConvert => ALL_FLOATS, [ALL_FLOATS.tied(Tie::LANES).tied(Tie::OTHER_WIDTH)];
        QuantizeToF16 => FLOATS.widths(&[32]), [SAME];
        SatConvertSToU | SatConvertUToS => INTS, [INTS.tied(Tie::LANES)];
        ConvertPtrToU => UINTS, [];

        // Composites
        VectorExtractDynamic => SCALAR, [VECTOR.tied(Tie::SCALAR), INT];
        VectorInsertDynamic => VECTOR, [SAME, COMPONENT, INT];
        VectorShuffle => VECTOR, [VECTOR.tied(Tie::SCALAR), VECTOR.tied(Tie::SCALAR), UNCHECKED];
        CompositeInsert => ANY, [ANY, SAME, UNCHECKED];
        CopyObject => ANY, [SAME];

        // Memory
        ArrayLength | UntypedArrayLengthKHR => UINT.widths(&[32, 64]), [];
        PtrEqual | PtrNotEqual => BOOL, [POINTER];
        PtrDiff => INT, [POINTER, same_as(0)];
        CopyMemorySized => ANY, [POINTER, POINTER, INT, UNCHECKED];
        RawAccessChainNV => declared_by(TypePointer), [ANY, INT.constant(), INT32, INT32, UNCHECKED];

        // Control flow
        BranchConditional => ANY, [BOOL, UNCHECKED];
        Switch => ANY, [INT, UNCHECKED];

        // Atomics and barriers
        AtomicLoad | AtomicExchange => NUMBERS, [SAME.pointer(), MEMORY, SEMANTICS, SAME];
        AtomicStore => ANY, [NUMBER.tied_to(3, Tie::SCALAR).pointer(), MEMORY, SEMANTICS, NUMBER];
        AtomicCompareExchange | AtomicCompareExchangeWeak => INT, [SAME.pointer(), MEMORY, SEMANTICS, SEMANTICS, SAME];
        AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax
        | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor => INT, [SAME.pointer(), MEMORY, SEMANTICS, SAME];
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => FLOATS, [SAME.pointer(), MEMORY, SEMANTICS, SAME];
        AtomicFlagTestAndSet => BOOL, [INT32.pointer(), MEMORY, SEMANTICS];
        AtomicFlagClear => ANY, [INT32.pointer(), MEMORY, SEMANTICS];
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => ANY, [EXECUTION, MEMORY, SEMANTICS];
        MemoryBarrier => ANY, [MEMORY, SEMANTICS];
        NamedBarrierInitialize => declared_by(TypeNamedBarrier), [INT32];
        MemoryNamedBarrier => ANY, [declared_by(TypeNamedBarrier), MEMORY, SEMANTICS];

        // Groups
        GroupAll | GroupAny => BOOL, [UNCHECKED, BOOL];
        GroupBroadcast => SCALARS, [UNCHECKED, SAME, UNCHECKED];
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax => INTS, [UNCHECKED, UNCHECKED, SAME];
        GroupFAdd | GroupFMin | GroupFMax => FLOATS, [UNCHECKED, UNCHECKED, SAME];
        GroupNonUniformElect | GroupNonUniformAll | GroupNonUniformAny => BOOL, [EXECUTION, BOOL];
        GroupNonUniformAllEqual => BOOL, [EXECUTION, SCALARS];
        GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst | GroupNonUniformShuffle | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown | GroupNonUniformQuadBroadcast
        | GroupNonUniformQuadSwap | GroupNonUniformRotateKHR => SCALARS, [EXECUTION, SAME, UINT];
        GroupNonUniformBallot => BALLOT, [EXECUTION, BOOL];
        GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => BOOL, [EXECUTION, BALLOT, UINT];
        GroupNonUniformBallotBitCount => UINT, [EXECUTION, UNCHECKED, BALLOT];
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => UINT, [EXECUTION, BALLOT];
        GroupNonUniformIAdd | GroupNonUniformIMul | GroupNonUniformSMin | GroupNonUniformSMax | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor => INTS, [EXECUTION, UNCHECKED, SAME, INTS];
        GroupNonUniformUMin | GroupNonUniformUMax => UINTS, [EXECUTION, UNCHECKED, SAME, INTS];
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax
            => FLOATS, [EXECUTION, UNCHECKED, SAME, INTS];
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
            => BOOLS, [EXECUTION, UNCHECKED, SAME, INTS];

        // Graphics
        DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
            => FLOATS.widths(&[32]), [SAME];
        EmitStreamVertex | EndStreamPrimitive => ANY, [INT.constant()];
        IsHelperInvocationEXT => BOOL, [];
        ImageSparseTexelsResident => BOOL, [INT];
        SetMeshOutputsEXT => ANY, [UINT32];
        EmitMeshTasksEXT => ANY, [UINT32, UINT32, UINT32, ANY.variable_in(&[StorageClass::TaskPayloadWorkgroupEXT])];
        ReadClockKHR => UINTS, [INT32];
        ColorAttachmentReadEXT => NUMBERS, [declared_by(TypeImage), INT32];
        DepthAttachmentReadEXT => FLOAT32, [INT32];
        StencilAttachmentReadEXT => INT32, [INT32];

        // Hints
        ExpectKHR => SCALARS, [SAME];
        AssumeTrueKHR => ANY, [BOOL];
        LifetimeStart | LifetimeStop => ANY, [ANY.pointer_in(&[StorageClass::Function]), UNCHECKED];

        // Pipes and asynchronous copies
        ReadPipe | WritePipe => UINT32, [PIPE, GENERIC, UINT32];
        ReservedReadPipe | ReservedWritePipe => UINT32, [PIPE, RESERVATION, UINT32, GENERIC, UINT32];
        ReserveReadPipePackets | ReserveWritePipePackets => RESERVATION, [PIPE, UINT32];
        GroupReserveReadPipePackets | GroupReserveWritePipePackets => RESERVATION, [UNCHECKED, PIPE, UINT32];
        CommitReadPipe | CommitWritePipe => ANY, [PIPE, RESERVATION, UINT32];
        GroupCommitReadPipe | GroupCommitWritePipe => ANY, [UNCHECKED, PIPE, RESERVATION, UINT32];
        CreatePipeFromPipeStorage => PIPE, [];
        IsValidReserveId => BOOL, [RESERVATION];
        GetNumPipePackets | GetMaxPipePackets => UINT32, [PIPE, UINT32];
        GroupAsyncCopy => EVENT, [UNCHECKED, NUMBERS.pointer(), NUMBERS.pointer(), SIZE, SIZE, EVENT];
        GroupWaitEvents => ANY, [UNCHECKED, UINT32, EVENT.pointer()];

        // Tensors
        TensorReadARM => ANY, [TENSOR, INT.array(), UNCHECKED];
        TensorWriteARM => ANY, [TENSOR, INT.array(), ANY, UNCHECKED];
        TensorQuerySizeARM => INT, [TENSOR, INT.constant()];
        GraphConstantARM => TENSOR, [];

        // Cooperative vectors
        CooperativeVectorLoadNV => LONG, [BUFFER, OFFSET, UNCHECKED];
        CooperativeVectorStoreNV | CooperativeVectorReduceSumAccumulateNV => ANY, [BUFFER, OFFSET, LONG, UNCHECKED];
        CooperativeVectorOuterProductAccumulateNV => ANY, [BUFFER, OFFSET, LONG, LONG.tied_to(2, Tie::SCALAR), INT32];
        CooperativeVectorMatrixMulNV => LONG, [
            ANY, ENUMERANT, BUFFER, OFFSET, ENUMERANT, ENUMERANT, ENUMERANT, ENUMERANT, BOOL.constant(), UNCHECKED
        ];
        CooperativeVectorMatrixMulAddNV => LONG, [
            ANY, ENUMERANT, BUFFER, OFFSET, ENUMERANT, BUFFER, OFFSET, ENUMERANT, ENUMERANT, ENUMERANT, ENUMERANT,
            BOOL.constant(), UNCHECKED
        ];

        // Cooperative matrices
        CooperativeMatrixLoadKHR => COOPERATIVE, [NUMBERS.pointer(), INT.constant(), INT, UNCHECKED];
        CooperativeMatrixStoreKHR => ANY, [NUMBERS.pointer(), COOPERATIVE, INT.constant(), INT, UNCHECKED];
        CooperativeMatrixLoadNV => COOPERATIVE_NV, [NUMBERS.pointer(), INT, BOOL.constant(), UNCHECKED];
        CooperativeMatrixStoreNV => ANY, [NUMBERS.pointer(), COOPERATIVE_NV, INT, BOOL.constant(), UNCHECKED];
        CooperativeMatrixMulAddKHR => COOPERATIVE, [COOPERATIVE, COOPERATIVE, COOPERATIVE, UNCHECKED];
        CooperativeMatrixMulAddNV => COOPERATIVE_NV, [COOPERATIVE_NV];
        CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV => UINT32, [];
        CooperativeMatrixLoadTensorNV => COOPERATIVE, [POINTER, SAME, LAYOUT, UNCHECKED];
        CooperativeMatrixStoreTensorNV => ANY, [POINTER, COOPERATIVE, LAYOUT, UNCHECKED];
        CooperativeMatrixPerElementOpNV => COOPERATIVE, [SAME, UNCHECKED];
        CooperativeMatrixReduceNV | CooperativeMatrixConvertNV | CooperativeMatrixTransposeNV
            => COOPERATIVE, [COOPERATIVE, UNCHECKED];
        BitCastArrayQCOM => ARRAY, [ARRAY];
        ExtractSubArrayQCOM => ARRAY, [ARRAY, INT32];
        CompositeConstructCoopMatQCOM => COOPERATIVE, [ARRAY];
        CompositeExtractCoopMatQCOM => ARRAY, [COOPERATIVE];
        CreateTensorLayoutNV => LAYOUT, [];
        CreateTensorViewNV => VIEW, [];
        TensorLayoutSetDimensionNV | TensorLayoutSetStrideNV | TensorLayoutSliceNV | TensorLayoutSetClampValueNV
        | TensorLayoutSetBlockSizeNV => LAYOUT, [SAME, INT32];
        TensorViewSetDimensionNV | TensorViewSetStrideNV | TensorViewSetClipNV => VIEW, [SAME, INT32];
    }
}
