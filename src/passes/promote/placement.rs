//! Decides where each slot may need a phi: in the iterated dominance frontier of its stores.

use spirv::{Capability, Op, StorageClass};

use super::accesses::{Accesses, SlotIndex};
use crate::analysis::{BlockIndex, Frontiers};
use crate::ir::{Id, IdMap, Module, Type};
use crate::passes::settle::Work;

/// A phi that may be needed. It gets an id, and then an instruction, once something reads it.
pub(super) struct Phi {
    pub slot: SlotIndex,
    pub block: BlockIndex,
    /// Where its operands start, one for each predecessor, among those of all phis.
    pub operands: usize,
    pub id: Option<Id>,
}

/// How a slot is used.
#[derive(Clone, Copy, Default)]
struct Usage {
    accesses: usize,
    /// A block that stores it before any other access on every path. No phi outside matters.
    scope: Option<BlockIndex>,
    /// The last block that was seen to overwrite it.
    overwritten_in: Option<BlockIndex>,
    /// Whether some block reads what another has left.
    is_exposed: bool,
    /// Whether it is accessed in part, or in a block that never runs.
    is_irregular: bool,
    /// Whether it is stored in part, or copied from memory. If the stores stay, passing such a value on
    /// to the loads would only add instructions or keep them alive.
    is_best_reloaded: bool,
    /// The last entry for it in `stores`, counted from one.
    last_store: u32,
}

#[derive(Default)]
pub(super) struct Placement {
    /// Sorted by block.
    pub phis: Vec<Phi>,
    pub operand_count: usize,
    usages: Vec<Usage>,
    /// The blocks that store to a slot, each with the slot's previous entry.
    stores: Vec<(BlockIndex, u32)>,
    frontiers: Frontiers,
    /// For each block, the last slot that got a phi there.
    placed: Vec<Option<SlotIndex>>,
    pending: Vec<BlockIndex>,
    mergeable: IdMap<Option<bool>>,
}

impl Placement {
    /// Forgets the types of the last module.
    pub fn clear(&mut self) {
        self.mergeable.clear();
    }

    pub fn place(&mut self, work: &Work<'_, '_>, accesses: &mut Accesses) {
        self.survey(work, accesses);
        for (slot, usage) in accesses.slots.iter_mut().zip(&self.usages) {
            let has_one_definition =
                usage.scope.is_some() && self.stores[usage.last_store as usize - 1].1 == 0;
            let needs_no_merging = !usage.is_irregular && (!usage.is_exposed || has_one_definition);
            slot.is_promoted &= usage.accesses != 0
                && !(slot.keeps_stores && usage.is_best_reloaded)
                && (needs_no_merging || is_mergeable(work.module, slot.ty, &mut self.mergeable));
        }
        self.phis.clear();
        self.operand_count = 0;
        if work.flow.cfg.len() == 1 {
            return;
        }
        self.frontiers.rebuild(&work.flow.cfg, &work.flow.dominators);
        // Many slots that each meet at many joins would make the code quadratic in size. Then only
        // the slots whose phis are in proportion to their accesses are promoted.
        let budget = 4096 + 16 * work.function.blocks.iter().map(|block| block.insts.len()).sum::<usize>();
        if !self.place_all(work, accesses, |placed, _| placed <= budget, false) {
            self.place_all(work, accesses, |_, (own, usage)| own <= 16 * usage.accesses, true);
        }
        self.phis.sort_by_key(|phi| phi.block);
    }

    fn survey(&mut self, work: &Work<'_, '_>, accesses: &Accesses) {
        let (cfg, dominators) = (&work.flow.cfg, &work.flow.dominators);
        self.stores.clear();
        self.usages.clear();
        self.usages.resize(accesses.slots.len(), Usage::default());
        for &block in dominators.preorder() {
            for (slot, access) in accesses.in_block(block) {
                let usage = &mut self.usages[slot as usize];
                let is_whole = access.part == accesses.slots[slot as usize].part;
                let overwrites = access.is_store && is_whole;
                usage.scope = if usage.accesses == 0 {
                    overwrites.then_some(block)
                } else {
                    usage.scope.filter(|&scope| dominators.dominates(scope, block))
                };
                usage.accesses += 1;
                usage.is_irregular |= !is_whole;
                if access.is_store && accesses.slots[slot as usize].keeps_stores {
                    let value = work.module.def(work.module.inst(access.inst).id(1));
                    usage.is_best_reloaded |=
                        !is_whole || matches!(value.op(), Op::Load | Op::CopyLogical | Op::CompositeExtract);
                }
                usage.overwritten_in = if overwrites { Some(block) } else { usage.overwritten_in };
                usage.is_exposed |= usage.overwritten_in != Some(block);
                let last = self.stores.get((usage.last_store as usize).wrapping_sub(1));
                if access.is_store && last.is_none_or(|&(last, _)| last != block) {
                    self.stores.push((block, usage.last_store));
                    usage.last_store = self.stores.len() as u32;
                }
            }
        }
        for block in (0..cfg.len() as BlockIndex).filter(|&block| !cfg.is_reachable(block)) {
            for (slot, access) in accesses.in_block(block) {
                self.usages[slot as usize].is_best_reloaded |= access.is_store;
                self.usages[slot as usize].is_irregular = true;
                self.usages[slot as usize].accesses += 1;
            }
        }
    }

    /// Places the phis of every slot while `is_affordable` holds of the operands in all, and of
    /// one slot's operands and usage. A slot that fails is skipped, or else ends the attempt.
    fn place_all(
        &mut self,
        work: &Work<'_, '_>,
        accesses: &mut Accesses,
        is_affordable: impl Fn(usize, (usize, Usage)) -> bool,
        may_skip: bool,
    ) -> bool {
        let (cfg, dominators) = (&work.flow.cfg, &work.flow.dominators);
        self.phis.clear();
        self.operand_count = 0;
        self.placed.clear();
        self.placed.resize(cfg.len(), None);
        for ((index, slot), &usage) in (0..).zip(&mut accesses.slots).zip(&self.usages) {
            if !slot.is_promoted || !usage.is_exposed {
                continue;
            }
            let (first_phi, first_operand) = (self.phis.len(), self.operand_count);
            let entry = |position: u32| self.stores.get((position as usize).wrapping_sub(1)).copied();
            self.pending.clear();
            self.pending.extend(
                std::iter::successors(entry(usage.last_store), |&(_, previous)| entry(previous))
                    .map(|(block, _)| block),
            );
            while let Some(block) = self.pending.pop().filter(|_| slot.is_promoted) {
                for &join in self.frontiers.of(block) {
                    let is_in_scope =
                        usage.scope.is_none_or(|scope| scope != join && dominators.dominates(scope, join));
                    if is_in_scope && self.placed[join as usize].replace(index) != Some(index) {
                        self.phis.push(Phi {
                            slot: index,
                            block: join,
                            operands: self.operand_count,
                            id: None,
                        });
                        self.operand_count += cfg.predecessors(join).len();
                        // Where the stores stay, a phi would come on top of them.
                        slot.is_promoted &=
                            !slot.keeps_stores && 2 * cfg.predecessors(join).len() <= Module::MAX_OPERANDS;
                        self.pending.push(join);
                    }
                }
                if !is_affordable(self.operand_count, (self.operand_count - first_operand, usage)) {
                    if !may_skip {
                        return false;
                    }
                    slot.is_promoted = false;
                    break;
                }
            }
            if !slot.is_promoted {
                self.phis.truncate(first_phi);
                self.operand_count = first_operand;
            }
        }
        true
    }

    /// The positions in `phis` of those of `block`.
    #[inline]
    pub fn in_block(&self, block: BlockIndex) -> std::ops::Range<usize> {
        let start = self.phis.partition_point(|phi| phi.block < block);
        start..start + self.phis[start..].iter().take_while(|phi| phi.block == block).count()
    }
}

/// Whether `OpPhi`, `OpUndef` and `OpCompositeInsert` may give a `ty`. They may not give images,
/// other opaque handles, or logical pointers (§2.16.1).
fn is_mergeable(module: &Module, ty: Id, known: &mut IdMap<Option<bool>>) -> bool {
    let answer = match module.ty(ty) {
        Type::Bool
        | Type::Int { .. }
        | Type::Float(_)
        | Type::Vector { .. }
        | Type::Matrix { .. }
        | Type::CooperativeMatrix { .. } => return true,
        Type::Pointer { class, .. } => {
            return class == StorageClass::PhysicalStorageBuffer || module.declares(Capability::Addresses);
        }
        _ if known[ty].is_some() => return known[ty] == Some(true),
        Type::Array { element, .. } => is_mergeable(module, element, known),
        Type::Struct(members) => members.iter().all(|&member| is_mergeable(module, Id(member), known)),
        _ => false,
    };
    known[ty] = Some(answer);
    answer
}
