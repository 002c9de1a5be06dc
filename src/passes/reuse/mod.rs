//! Common subexpressions: an instruction gives way to an equal one that dominates it.
//!
//! One walk over the dominator tree enters each value in a [`Table`] under what it is computed from,
//! decorations included. Loads and stores enter what a place holds, which a later load takes unless
//! the [`Writes`] in between may have changed it. A store goes if its block overwrites it unread.
//!
//! Tangled instructions, and volatile, coherent and atomic accesses, stay as they are.

mod accesses;
mod table;
mod writes;

use spirv::Op;

use super::memory::{Memory, Regions, without_arrays};
use super::settle::{Progress, Steps, Work};
use crate::analysis::{BlockIndex, Marks};
use crate::grammar::Effect;
use crate::ir::{Id, Inst, InstId, Module, Type};
use accesses::UnreadStore;
use table::{Known, Table};
use writes::Writes;

#[derive(Default)]
pub(super) struct Reuser {
    memory: Option<Memory>,
    table: Table,
    writes: Writes,
    unread: Vec<UnreadStore>,
}

/// The walk over one function.
struct Walk<'a, 'w, 'c> {
    work: &'a mut Work<'w, 'c>,
    memory: &'a mut Memory,
    table: &'a mut Table,
    writes: &'a mut Writes,
    /// The last few stores of this block that nothing may have read yet.
    unread: &'a mut Vec<UnreadStore>,
    block: BlockIndex,
    /// Counts the runs of instructions that stay in one block even if calls are inlined.
    stretch: u32,
    changes: usize,
}

impl Reuser {
    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        work.flow.update(work.module, work.function);
        work.flow.update_dominators();
        let Reuser { memory, table, writes, unread, .. } = self;
        let memory = memory.get_or_insert_with(|| Memory::new(work.module));
        table.reset(work.function);
        writes.reset(work, memory);
        let mut walk = Walk { work, memory, table, writes, unread, block: 0, stretch: 0, changes: 0 };
        for position in 0..walk.work.flow.dominators.preorder().len() {
            walk.visit_block(walk.work.flow.dominators.preorder()[position]);
        }
        Progress::new(walk.changes, Steps::all() - Steps::REUSE)
    }
}

impl Walk<'_, '_, '_> {
    fn visit_block(&mut self, block: BlockIndex) {
        (self.block, self.stretch) = (block, self.stretch + 1);
        self.unread.clear();
        self.writes.enter(block);
        for position in 0..self.work.function.blocks[block as usize].body_end(self.work.module) {
            let handle = self.work.function.blocks[block as usize].insts[position];
            let inst = self.work.module.inst(handle);
            match (inst.effect(), inst.op()) {
                (Effect::Describes, _) => {}
                (_, Op::Store) => self.visit_store(handle),
                (Effect::Writes, _) => self.visit_effect(handle),
                _ if self.work.cx.changes.has_alias(inst.result()) && inst.op() != Op::Load => {}
                (_, Op::Load) => self.visit_load(handle),
                (Effect::Pure, _) if !is_cooperative(self.work.module, inst) => self.share(handle, 0),
                (Effect::Pure, _) | (_, Op::SampledImage | Op::Image) => self.share(handle, self.stretch),
                (_, Op::Phi) => self.share(handle, block),
                (_, op) if is_query(op) => self.share(handle, 0),
                (_, op) if is_lookup(op) => {
                    self.note_unknown_read(handle);
                    self.share(handle, self.writes.last(Regions::BUFFERS));
                }
                _ => self.note_unknown_read(handle),
            }
        }
    }

    fn visit_effect(&mut self, handle: InstId) {
        let regions = writes::written_by(self.work, self.memory, self.work.module.inst(handle));
        if !regions.is_empty() {
            self.writes.record(regions, None);
            self.unread.clear();
            self.stretch += 1;
        }
    }

    /// Replaces an instruction with an equal one from the same `scope`, or else enters it.
    #[inline]
    fn share(&mut self, handle: InstId, scope: u32) {
        let Work { module, cx, flow, .. } = &mut *self.work;
        let inst = module.inst(handle);
        let id = inst.result();
        let key = self.table.start_key();
        key.extend([u32::from(inst.opcode()) | (inst.operands().len() as u32) << 16, inst.ty().0, scope]);
        let first = key.len();
        key.extend_from_slice(inst.operands());
        inst.id_positions().for_each(|at| key[first + at] = cx.changes.resolve(inst.id(at)).0);
        if is_commutative(inst.op()) && key[first] > key[first + 1] {
            key.swap(first, first + 1);
        }
        if cx.env.decorations.marks(id) != Marks::empty() {
            for decoration in cx.env.decorations.of(module, id) {
                let Some(kind) = decoration.kind else { return };
                key.extend([kind as u32, decoration.parameters.len() as u32]);
                key.extend_from_slice(decoration.parameters);
            }
        }
        let known = Known { value: id, block: self.block, time: 0 };
        let is_in_reach = |earlier: Known| flow.dominators.dominates(earlier.block, known.block);
        if let Some(earlier) = self.table.find_or_set(known, is_in_reach) {
            // The two have the same type and decorations, and a sampled image is in the same block.
            cx.changes.set_alias(id, earlier.value);
            self.changes += 1;
        }
    }
}

/// Whether `inst` gives a cooperative matrix, which all the invocations that run it hold together.
#[inline]
fn is_cooperative(module: &Module, inst: Inst<'_>) -> bool {
    matches!(module.ty(inst.ty()), Type::CooperativeMatrix { .. })
}

/// Whether a value of type `ty` may only be used in the block that makes or loads it (§2.16.1).
#[inline]
fn is_confined(module: &Module, ty: Id) -> bool {
    matches!(module.ty(without_arrays(module, ty).0), Type::Other | Type::CooperativeMatrix { .. })
}

/// Whether `op` asks for the shape of a resource, which does not change.
fn is_query(op: Op) -> bool {
    use Op::*;
    matches!(op, ArrayLength | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels | ImageQuerySamples)
}

/// Whether `op` reads a sampled image, without help from other invocations.
fn is_lookup(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ImageSampleExplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageFetch
            | ImageGather
            | ImageDrefGather
    )
}

#[inline]
fn is_commutative(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        IAdd | IMul
            | FAdd
            | FMul
            | Dot
            | BitwiseAnd
            | BitwiseOr
            | BitwiseXor
            | LogicalAnd
            | LogicalOr
            | LogicalEqual
            | LogicalNotEqual
            | IEqual
            | INotEqual
            | FOrdEqual
            | FUnordEqual
            | FOrdNotEqual
            | FUnordNotEqual
    )
}
