//! What depends on which invocations run together: subgroup operations, and promises of uniformity.

use spirv::{Decoration, GroupOperation, Op, StorageClass};

use super::{Decoder, Result, fitting, id_at, require, single};
use crate::grammar::Section;
use crate::interp::collective::{Collective, Operation, Origin};
use crate::interp::math;
use crate::interp::program::{Dependence, Step};
use crate::interp::value::{Register, Scalar};
use crate::ir::{Id, Inst, Module, Type};

/// Whether `id` points to an array of buffers, images or samplers.
fn is_descriptor_array(module: &Module, id: Id) -> bool {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let ty = module.type_of(id);
    module.def(id).op() == Op::Variable
        && matches!(module.ty(ty), Type::Pointer { class: StorageBuffer | Uniform | UniformConstant, .. })
        && (module.pointee(ty)).is_some_and(|pointee| {
            matches!(module.ty(pointee), Type::Array { .. } | Type::RuntimeArray { .. })
        })
}

pub(super) fn has_descriptor_arrays(module: &Module) -> bool {
    module
        .insts_in(Section::Globals)
        .filter_map(|inst| inst.result_id())
        .any(|id| is_descriptor_array(module, id))
}

impl<'m> Decoder<'m> {
    /// Decodes a subgroup operation, and says whether `inst` is one.
    pub(super) fn collective(&mut self, inst: Inst<'m>) -> Result<bool> {
        use Op::*;
        let op = inst.op();
        // The scope that most of them start with is always the subgroup.
        let operands = match op {
            SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR => inst.operands(),
            SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR => inst.operands(),
            GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => inst.operands(),
            GroupNonUniformRotateKHR => &inst.operands()[1..],
            _ if (GroupNonUniformElect..=GroupNonUniformQuadSwap).contains(&op) => &inst.operands()[1..],
            _ => return Ok(false),
        };
        let has_kind = op == GroupNonUniformBallotBitCount
            || (GroupNonUniformIAdd..=GroupNonUniformLogicalXor).contains(&op);
        let kind =
            if has_kind { GroupOperation::from_u32(operands[0]) } else { Some(GroupOperation::Reduce) };
        let Some(kind) = kind.filter(|&kind| kind as u32 <= GroupOperation::ClusteredReduce as u32) else {
            return Ok(false);
        };
        let (operands, to) = (&operands[usize::from(has_kind)..], self.register(inst.result())?);
        let value = if op == GroupNonUniformElect { to } else { self.operand(operands, 0)? };
        let operation = self.operation(op, kind, [to, value], operands)?;
        let keeps_shape = matches!(operation, Operation::Read(_) | Operation::Combine { .. });
        require(value.cells > 0 && (!keeps_shape || to.cells == value.cells))?;

        // Code that serves one invocation after another, or counts votes to find its slot in
        // shared memory, needs answers that add up.
        let stand_in = match operation {
            Operation::Elect
            | Operation::Read(Origin::First)
            | Operation::Ballot
            | Operation::BitCount(_) => None,
            _ => Some(self.opaque(inst, inst.operands().len(), Dependence::Nothing)?),
        };
        self.summary.is_convergent = true;
        self.emit(Step::Collective(Box::new(Collective { operation, to, value, stand_in })));
        Ok(true)
    }

    /// What `op` does. `operands` start with its value.
    fn operation(
        &mut self,
        op: Op,
        kind: GroupOperation,
        [to, value]: [Register; 2],
        operands: &[u32],
    ) -> Result<Operation> {
        use Op::*;
        Ok(match op {
            GroupNonUniformElect => Operation::Elect,
            GroupNonUniformBallot | SubgroupBallotKHR => Operation::Ballot,
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => Operation::AllEqual,
            GroupNonUniformInverseBallot => Operation::Bit(None),
            GroupNonUniformBallotBitExtract => Operation::Bit(Some(self.slot(operands, 1)?)),
            GroupNonUniformBallotBitCount => Operation::BitCount(kind),
            GroupNonUniformBallotFindLSB => Operation::LowestBit,
            GroupNonUniformBallotFindMSB => Operation::HighestBit,
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => Operation::Read(Origin::First),
            GroupNonUniformBroadcast | SubgroupReadInvocationKHR | GroupNonUniformShuffle => {
                Operation::Read(Origin::Lane(self.slot(operands, 1)?))
            }
            GroupNonUniformShuffleXor => Operation::Read(Origin::Xor(self.slot(operands, 1)?)),
            GroupNonUniformShuffleUp => Operation::Read(Origin::Up(self.slot(operands, 1)?)),
            GroupNonUniformShuffleDown => Operation::Read(Origin::Down(self.slot(operands, 1)?)),
            GroupNonUniformQuadBroadcast => Operation::Read(Origin::InQuad(self.slot(operands, 1)?)),
            GroupNonUniformQuadSwap => {
                let direction =
                    fitting(self.constant(id_at(operands, 1)?).filter(|&direction| direction < 3))?;
                Operation::Read(Origin::Xor(self.literal(Scalar::Int(32), direction + 1)?.slot))
            }
            GroupNonUniformRotateKHR => {
                let (delta, cluster) = (self.slot(operands, 1)?, self.cluster(operands.get(2))?);
                Operation::Read(Origin::Rotate { delta, cluster })
            }
            _ => {
                let function = math::Function::Lanes(fitting(math::reduction(op))?);
                let is_quad = matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR);
                Operation::Combine {
                    step: self.computation(function, Id::NONE, to, &[to, value])?,
                    kind,
                    identity: math::identity(op, to.scalar),
                    cluster: if is_quad { 4 } else { self.cluster(operands.get(1))? },
                }
            }
        })
    }

    /// The number of lanes that a `ClusterSize` operand gives, or more than any subgroup has.
    fn cluster(&self, size: Option<&u32>) -> Result<u64> {
        size.map_or(Ok(u64::MAX), |&id| fitting(self.constant(Id(id)).filter(|size| size.is_power_of_two())))
    }

    /// Holds the result of `inst` to a `Uniform` decoration (§2.23).
    pub(super) fn uniform_result(&mut self, inst: Inst<'m>) -> Result {
        let Some(id) = inst.result_id() else { return Ok(()) };
        let is_uniform = (self.decorations.of(self.module, id))
            .any(|each| matches!(each.kind, Some(Decoration::Uniform | Decoration::UniformId)));
        if is_uniform {
            let value = self.register(id)?;
            self.summary.is_convergent = true;
            self.emit(Step::Uniform(value));
        }
        Ok(())
    }

    /// Has the invocations that run `inst` together agree on each buffer and image that it accesses,
    /// unless that operand is `NonUniform` (Vulkan, "Shader Resource Interface").
    pub(super) fn uniform_descriptors(&mut self, inst: Inst<'m>) -> Result {
        use Op::*;
        let module = self.module;
        match inst.op() {
            _ if !self.has_descriptor_arrays => return Ok(()),
            AccessChain | InBoundsAccessChain => {
                let is_dynamic = inst.ids().nth(1).is_some_and(|index| self.constant(index).is_none());
                self.summary.is_convergent |= is_dynamic && is_descriptor_array(module, inst.id(0));
                return Ok(());
            }
            // These only pass a descriptor on.
            FunctionCall | SampledImage | Image | CopyObject | Select | PtrAccessChain | Bitcast => {
                return Ok(());
            }
            PtrEqual | PtrNotEqual | PtrDiff | CompositeConstruct | CompositeInsert => return Ok(()),
            UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR => return Ok(()),
            _ => {}
        }
        for id in inst.ids().take(if inst.op() == Store { 1 } else { usize::MAX }) {
            let is_descriptor =
                matches!(self.class(id), Some(StorageClass::StorageBuffer | StorageClass::Uniform))
                    || matches!(module.def(module.type_of(id)).op(), TypeImage | TypeSampledImage);
            if is_descriptor && self.decorations.get(module, id, Decoration::NonUniform).is_none() {
                let descriptor = self.register(id)?;
                single(descriptor)?;
                self.emit(Step::UniformDescriptor(descriptor));
            }
        }
        Ok(())
    }
}
