//! The rules that one instruction must meet wherever it stands: its signature, then its opcode's
//! own rule, which may rely on the signature.

use spirv::Op;

use super::checker::Checker;
use super::error::Checked;
use super::signatures;
use super::type_facts::Class;
use crate::grammar;
use crate::ir::{Id, Inst};

/// An opcode applied to operands that follow its layout. It may be an instruction, the inside of an
/// `OpSpecConstantOp` or `OpExtInst`, or one that is only being considered.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operation<'a> {
    pub op: Op,
    /// The result type, or [`Id::NONE`].
    pub ty: Id,
    pub operands: &'a [u32],
}

impl<'a> From<Inst<'a>> for Operation<'a> {
    #[inline]
    fn from(inst: Inst<'a>) -> Self {
        Operation { op: inst.op(), ty: inst.ty(), operands: inst.operands() }
    }
}

impl<'a> Operation<'a> {
    #[inline]
    pub fn word(self, at: usize) -> u32 {
        self.operands[at]
    }

    #[inline]
    pub fn id(self, at: usize) -> Id {
        Id(self.word(at))
    }

    /// The words from position `at` on, as ids.
    #[inline]
    pub fn ids_from(self, at: usize) -> impl ExactSizeIterator<Item = Id> + Clone + 'a {
        self.operands.iter().skip(at).copied().map(Id)
    }
}

impl Checker<'_> {
    /// Checks an instruction that is in no module yet, as far as its place does not matter.
    pub(super) fn check_prospective(&self, it: Operation<'_>) -> Checked {
        let info = grammar::info(it.op);
        ensure!(
            info.has_type == (it.ty != Id::NONE),
            "Op{} has {} result type",
            info.name,
            if info.has_type { "a" } else { "no" }
        );
        let (mut ids, context) = (Vec::new(), self.module.layout_context(it.op, it.operands));
        let walked = grammar::walk(info, it.operands, context, |operand| {
            ids.extend(operand.is_id().then_some(Id(operand.words[0])));
        });
        ensure!(walked.is_ok(), "these are not the operands of Op{}", info.name);
        self.check_opcode_and_enumerants(info, it.operands)?;
        self.check_operand_kinds(it, ids.into_iter())?;
        self.check_operation(it)
    }

    #[inline]
    pub(super) fn check_operation(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        if let Some(signature) = signatures::of(it.op) {
            self.check_signature(it, signature)?;
        }

        match it.op {
            Load | Store | CopyMemory | CopyMemorySized => self.check_transfer(it),
            // Most code has no rule but its signature, or only those of its place.
            IAdd | FAdd | ISub | FSub | IMul | FMul | UDiv | UMod | ULessThan | IEqual | BitwiseAnd
            | BitwiseOr | ShiftRightLogical | ShiftLeftLogical | Phi | LoopMerge | SelectionMerge
            | Branch | BranchConditional => Ok(()),
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => self.check_access_chain(it),
            ArrayLength | UntypedArrayLengthKHR => self.check_array_length(it),
            PtrEqual | PtrNotEqual | PtrDiff => self.check_pointer_comparison(it),
            ExtInst | ExtInstWithForwardRefsKHR => self.check_extended(it),
            FunctionCall => self.check_call(it),
            Select => self.check_select(it),
            CompositeConstruct | CompositeConstructReplicateEXT => self.check_constituents(it),
            CompositeExtract | CompositeInsert | VectorShuffle | CopyObject | CopyLogical => {
                self.check_composite(it)
            }
            Constant => self.check_constant(it),
            _ => self.check_rarer_operation(it),
        }
    }

    #[inline(never)]
    fn check_rarer_operation(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        self.limit_opcode(it.op);
        let within = |first, last| (first..=last).contains(&it.op);
        match it.op {
            ImageTexelPointer | UntypedImageTexelPointerEXT => self.check_texel_pointer(it),
            ImageSampleWeightedQCOM | ImageBlockMatchSSDQCOM | ImageBlockMatchSADQCOM => {
                self.check_image_processing(it)
            }
            _ if within(ImageBlockMatchWindowSSDQCOM, ImageBlockMatchGatherSADQCOM) => {
                self.check_image_processing(it)
            }
            RawAccessChainNV => self.check_raw_access_chain(it),
            BufferPointerEXT => self.check_buffer_pointer(it),
            TensorReadARM | TensorWriteARM | TensorQuerySizeARM => self.check_tensor_access(it),
            ColorAttachmentReadEXT => self.check_attachment_read(it),
            SetMeshOutputsEXT => {
                self.limit_mesh_outputs(it);
                Ok(())
            }
            ReadClockKHR => self.check_clock(it),
            GroupAsyncCopy => self.check_asynchronous_copy(it),
            ConvertUToAccelerationStructureKHR => self.expect_64_bits(self.module.type_of(it.id(0))),
            LifetimeStart | LifetimeStop if it.word(1) != 0 => {
                self.require_capability(format_args!("a size"), &[spirv::Capability::Addresses])
            }
            ExpectKHR => {
                ensure!(
                    self.types[it.ty].class != Class::FLOAT,
                    "the result must be of integer or boolean type"
                );
                Ok(())
            }
            ReorderThreadWithHitObjectNV
            | ReorderThreadWithHitObjectEXT
            | HitObjectReorderExecuteShaderEXT => {
                let hints = it.operands.len() - if it.op == HitObjectReorderExecuteShaderEXT { 2 } else { 1 };
                ensure!(hints != 1, "a hint and its number of bits come together");
                Ok(())
            }
            _ if within(ReadPipe, GroupCommitWritePipe) => self.check_pipe_access(it),
            Line => {
                ensure!(self.op_of(it.id(0)) == String, "the file must be an OpString");
                Ok(())
            }
            op if op == Undef || op == ConstantFunctionPointerINTEL || op.is_constant() => {
                self.check_constant(it)
            }
            _ if within(ConvertFToU, Bitcast) => self.check_conversion(it),
            _ if within(VectorTimesMatrix, SMulExtended)
                || within(BitFieldInsert, BitCount)
                || within(SDot, SUDotAccSat)
                || it.op == Transpose =>
            {
                self.check_arithmetic(it)
            }
            _ if within(SampledImage, ImageQuerySamples)
                || within(ImageSparseSampleImplicitLod, ImageSparseDrefGather)
                || it.op == ImageSparseRead =>
            {
                self.check_image_instruction(it)
            }
            _ if within(AtomicLoad, AtomicXor)
                || matches!(
                    it.op,
                    AtomicFlagTestAndSet | AtomicFlagClear | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT
                ) =>
            {
                self.check_atomic(it)
            }
            _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap)
                || it.op == GroupNonUniformRotateKHR =>
            {
                self.check_group(it)
            }
            _ => self.check_cooperative(it),
        }
    }
}
