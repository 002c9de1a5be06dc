//! Walks the dominator tree with the current value of each slot, and rewrites the accesses.

use smallvec::SmallVec;
use spirv::Op;

use super::accesses::{Access, Accesses, SlotIndex};
use super::placement::Placement;
use crate::analysis::BlockIndex;
use crate::ir::{Id, InstId};
use crate::passes::debug_info;
use crate::passes::settle::Work;

/// What a slot holds. The last two have no id until something reads them.
#[derive(Clone, Copy)]
enum Held {
    Value(Id),
    Initial,
    Phi(u32),
}

#[derive(Default)]
pub(super) struct Renamer {
    current: Vec<Held>,
    /// What to restore on leaving a block's subtree: the block, the slot and its earlier value.
    undo: Vec<(BlockIndex, SlotIndex, Held)>,
    operands: Vec<Held>,
    /// The phis that have an id but no instruction.
    wanted: Vec<u32>,
    /// New instructions, with the block and the position that each is to precede.
    insertions: Vec<(BlockIndex, u32, InstId)>,
}

struct Walk<'a, 'w, 'c> {
    state: &'a mut Renamer,
    work: &'a mut Work<'w, 'c>,
    accesses: &'a Accesses,
    placement: &'a mut Placement,
}

impl Renamer {
    pub fn run(&mut self, work: &mut Work<'_, '_>, accesses: &Accesses, placement: &mut Placement) {
        self.undo.clear();
        self.current.clear();
        self.current.resize(accesses.slots.len(), Held::Initial);
        self.operands.clear();
        self.operands.resize(placement.operand_count, Held::Initial);
        let mut walk = Walk { state: self, work, accesses, placement };
        walk.describe_initializers();
        for position in 0..walk.work.flow.dominators.preorder().len() {
            walk.visit(walk.work.flow.dominators.preorder()[position]);
        }
        for block in 0..walk.work.flow.cfg.len() as BlockIndex {
            if !walk.work.flow.cfg.is_reachable(block) {
                walk.visit(block);
            }
        }
        while let Some(phi) = walk.state.wanted.pop() {
            walk.create_phi(phi);
        }
        walk.splice();
    }
}

impl Walk<'_, '_, '_> {
    fn visit(&mut self, block: BlockIndex) {
        let dominators = &self.work.flow.dominators;
        while let Some((_, slot, earlier)) =
            self.state.undo.pop_if(|&mut (setter, ..)| !dominators.dominates(setter, block))
        {
            self.state.current[slot as usize] = earlier;
        }
        for phi in self.placement.in_block(block) {
            self.set(block, self.placement.phis[phi].slot, Held::Phi(phi as u32));
        }
        for (slot, access) in self.accesses.in_block(block) {
            if access.is_store { self.store(block, slot, access) } else { self.load(slot, access) }
        }
        if self.placement.phis.is_empty() {
            return;
        }
        let cfg = &self.work.flow.cfg;
        for &next in cfg.successors(block).iter().filter(|&&next| cfg.predecessors(next).len() > 1) {
            let nth = cfg.predecessors(next).partition_point(|&source| source < block);
            for phi in &self.placement.phis[self.placement.in_block(next)] {
                self.state.operands[phi.operands + nth] = self.state.current[phi.slot as usize];
            }
        }
    }

    #[inline]
    fn set(&mut self, block: BlockIndex, slot: SlotIndex, held: Held) {
        let earlier = std::mem::replace(&mut self.state.current[slot as usize], held);
        self.state.undo.push((block, slot, earlier));
    }

    /// The operands that name the accessed part within `whole`, after `leading` others.
    fn with_path(&self, leading: &[u32], slot: SlotIndex, access: Access) -> SmallVec<[u32; 8]> {
        let mut operands = self.accesses.path(Some(self.accesses.slots[slot as usize].part), access.part);
        operands.insert_from_slice(0, leading);
        operands
    }

    fn load(&mut self, slot: SlotIndex, access: Access) {
        let whole = self.read(slot, self.state.current[slot as usize]);
        if access.part == self.accesses.slots[slot as usize].part {
            self.work.module.rewrite(access.inst, Op::CopyObject, &[whole.0]);
        } else {
            let operands = self.with_path(&[whole.0], slot, access);
            self.work.module.rewrite(access.inst, Op::CompositeExtract, &operands);
        }
        self.work.cx.changes.touch(self.work.module.inst(access.inst).result());
    }

    fn store(&mut self, block: BlockIndex, slot: SlotIndex, access: Access) {
        let mut value = self.work.module.inst(access.inst).id(1);
        if self.accesses.slots[slot as usize].keeps_stores {
            return self.set(block, slot, Held::Value(value));
        }
        let mut replacement = InstId::NONE;
        if access.part != self.accesses.slots[slot as usize].part {
            let whole = self.read(slot, self.state.current[slot as usize]);
            let operands = self.with_path(&[value.0, whole.0], slot, access);
            (replacement, value) = self.work.module.create_value(
                Op::CompositeInsert,
                self.accesses.slots[slot as usize].ty,
                &operands,
            );
            self.work.cx.changes.touch(value);
        }
        self.work.function.blocks[block as usize].insts[access.position as usize] = replacement;
        self.describe(block, access.position + 1, slot, value);
        self.set(block, slot, Held::Value(value));
    }

    /// The id of what `slot` holds.
    #[inline]
    fn read(&mut self, slot: SlotIndex, held: Held) -> Id {
        let module = &mut *self.work.module;
        match held {
            Held::Value(id) => id,
            Held::Phi(phi) => *self.placement.phis[phi as usize].id.get_or_insert_with(|| {
                self.state.wanted.push(phi);
                module.fresh_id()
            }),
            Held::Initial => {
                let slot = &self.accesses.slots[slot as usize];
                let initializer = module.def(slot.variable).ids().next();
                let member = initializer
                    .and_then(|whole| module.constant_member(whole, &self.accesses.path(None, slot.part)));
                member.unwrap_or_else(|| module.undef(slot.ty))
            }
        }
    }

    fn create_phi(&mut self, index: u32) {
        let phi = &self.placement.phis[index as usize];
        let (slot, block, first, id) =
            (phi.slot, phi.block, phi.operands, phi.id.expect("a wanted phi has an id"));
        let mut words = SmallVec::<[u32; 8]>::new();
        for nth in 0..self.work.flow.cfg.predecessors(block).len() {
            let source = self.work.flow.cfg.predecessors(block)[nth];
            let value = if self.work.flow.cfg.is_reachable(source) {
                self.read(slot, self.state.operands[first + nth])
            } else {
                id
            };
            words.extend([value.0, self.work.function.blocks[source as usize].label.0]);
        }
        let inst = self.work.module.create(Op::Phi, self.accesses.slots[slot as usize].ty, id, &words);
        self.state.insertions.push((block, 0, inst));
        self.work.cx.changes.touch(id);
        if !self.accesses.declarations.is_empty() {
            self.describe_at_start(block, slot, id);
        }
    }

    /// Tells a debugger that the variable of `slot` holds `value` from this position on.
    #[inline]
    fn describe(&mut self, block: BlockIndex, position: u32, slot: SlotIndex, value: Id) {
        for &declare in
            self.accesses.declarations.get(&self.accesses.slots[slot as usize].variable).into_iter().flatten()
        {
            let inst = debug_info::create_value(self.work.module, declare, value);
            self.state.insertions.push((block, position, inst));
        }
    }

    fn describe_at_start(&mut self, block: BlockIndex, slot: SlotIndex, value: Id) {
        let start = self.work.function.blocks[block as usize].body_start(self.work.module);
        self.describe(block, start as u32, slot, value);
    }

    fn describe_initializers(&mut self) {
        if self.accesses.declarations.is_empty() {
            return;
        }
        for (index, slot) in
            (0..).zip(&self.accesses.slots).filter(|(_, slot)| slot.is_promoted && !slot.keeps_stores)
        {
            let initializer = self.work.module.def(slot.variable).ids().next();
            initializer.into_iter().for_each(|value| self.describe_at_start(0, index, value));
        }
    }

    /// Closes the gaps that stores have left, and adds the new instructions.
    fn splice(&mut self) {
        let module = &*self.work.module;
        self.state
            .insertions
            .sort_by_key(|&(block, position, inst)| (block, position, module.inst(inst).op() != Op::Phi));
        let mut insertions = self.state.insertions.drain(..).peekable();
        for (index, block) in (0..).zip(&mut self.work.function.blocks) {
            if insertions.peek().is_some_and(|&(next, ..)| next == index) {
                let mut insts = Vec::with_capacity(block.insts.len() + 4);
                for (position, &inst) in (0..).zip(&block.insts) {
                    while let Some((.., new)) =
                        insertions.next_if(|&(block, at, _)| (block, at) == (index, position))
                    {
                        insts.push(new);
                    }
                    insts.push(inst);
                }
                block.insts = insts;
            }
            block.insts.retain(|&inst| inst != InstId::NONE);
        }
    }
}
