//! Dead code in one function: everything is dead until something with an effect needs it.
//!
//! One backward sweep does nearly all the marking, since a definition precedes its uses. What the
//! sweep passes as dead waits on an id: a value on its own result, and a store on its variable. If
//! a phi or a loop makes that id live later, the waiting instructions are marked after all.
//!
//! A construct is live if something in it is. So is a loop that may never end.

use spirv::{MemoryAccess, Op, StorageClass};

use super::loops;
use crate::analysis::{BlockIndex, Volatility, root_of};
use crate::grammar::Effect;
use crate::ir::{Id, IdMap, Inst, InstId, Module};
use crate::passes::debug_info;
use crate::passes::settle::{Progress, Steps, Work};

/// An instruction that is dead so far.
#[derive(Clone, Copy)]
struct Waiting {
    block: BlockIndex,
    position: u32,
    /// The mark of the previous instruction that waits on the same id.
    previous: u32,
    is_dead: bool,
}

#[derive(Default)]
pub(in crate::passes) struct Marker {
    /// `live` for a live id; above it, one more than the position in `waiting` of the last
    /// instruction that waits on the id; below it, a leftover from another run.
    marks: IdMap<u32>,
    live: u32,
    waiting: Vec<Waiting>,
    /// Marks of instructions that have waited long enough.
    revived: Vec<u32>,
    /// For a header, whether its construct is live.
    is_kept: Vec<bool>,
    /// For a loop that is sure to end, the block that tests for that.
    counted_exits: Vec<Option<BlockIndex>>,
    /// The blocks with lines or debug information.
    described: Vec<BlockIndex>,
}

impl Marker {
    /// Forgets the module that it has worked on.
    pub fn clear(&mut self) {
        self.marks.clear();
        self.waiting.clear();
        self.live = 0;
    }

    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        work.flow.update(work.module, work.function);
        self.marks.reserve(work.module.bound());
        self.live += self.waiting.len() as u32 + 1;
        self.waiting.clear();
        self.is_kept.clear();
        self.is_kept.resize(work.function.blocks.len(), false);
        let blocks = 0..work.function.blocks.len() as BlockIndex;
        self.counted_exits.clear();
        self.counted_exits.extend(blocks.clone().map(|block| {
            work.flow.structure.is_loop_header(block).then(|| loops::counted_exit(work, block))?
        }));
        for block in blocks.rev() {
            self.sweep(work, block);
        }
        while let Some(mark) = self.revived.pop() {
            self.revive(work, mark);
        }
        let removed = self.remove_instructions(work) + self.mend_debug_info(work);
        let emptied = self.remove_constructs(work);
        let wakes = Steps::all() - Steps::REMOVE_DEAD - Steps::PROPAGATE - Steps::SIMPLIFY;
        Progress::new(removed + emptied, wakes)
    }

    #[inline(never)]
    fn sweep(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        let module = &*work.module;
        let insts = &work.function.blocks[block as usize].insts;
        let body = &insts[..work.function.blocks[block as usize].body_end(module)];
        let mut is_live = self.is_needed_branch(work, block);
        if is_live {
            self.keep_branch(work, block);
            self.keep_construct(work, work.flow.structure.enclosing(block));
        }
        for (position, &handle) in body.iter().enumerate().rev() {
            let inst = module.inst(handle);
            let awaited = match inst.effect() {
                Effect::Pure | Effect::Reads | Effect::Tangled if self.marks[inst.result()] == self.live => {
                    self.mark_operands(work, inst);
                    is_live = true;
                    continue;
                }
                Effect::Describes => {
                    if self.described.last() != Some(&block) {
                        self.described.push(block);
                    }
                    continue;
                }
                Effect::Writes => awaited_by_effect(work, inst),
                _ => Some(inst.result()),
            };
            match awaited.filter(|&id| self.marks[id] != self.live) {
                Some(id) if !module.is_pinned(id) && !work.facts.volatility.binds(module, inst) => {
                    let waiting =
                        Waiting { block, position: position as u32, previous: self.marks[id], is_dead: true };
                    self.waiting.push(waiting);
                    self.marks[id] = self.live + self.waiting.len() as u32;
                }
                _ => {
                    self.mark(inst.result());
                    self.mark_operands(work, inst);
                    is_live = true;
                }
            }
        }
        if is_live {
            self.keep_construct(work, work.flow.structure.runs_in(block));
        }
    }

    /// Whether the end of `block` matters even if no instruction around it does.
    #[inline]
    fn is_needed_branch(&self, work: &Work<'_, '_>, block: BlockIndex) -> bool {
        let (cfg, structure) = (&work.flow.cfg, &work.flow.structure);
        let stays_in = |header: Option<BlockIndex>| {
            let is_inside = |&next: &BlockIndex| {
                !structure.is_exit(next)
                    || Some(next) == header
                    || structure.merge_of(next).or(structure.continue_of(next)) == header
            };
            cfg.successors(block).iter().all(is_inside)
        };
        let enclosing = structure.enclosing(block);
        let is_idle = match structure.headed_by(block) {
            Some(construct) if construct.latch.is_some() => self.counted_exits[block as usize].is_some(),
            Some(construct) => cfg.is_reachable(construct.merge) && stays_in(Some(block)),
            None if enclosing.is_some_and(|header| self.counted_exits[header as usize] == Some(block)) => {
                true
            }
            None => {
                work.module.inst(work.function.blocks[block as usize].terminator()).op() == Op::Branch
                    && stays_in(enclosing)
            }
        };
        !(is_idle && work.facts.is_structured && cfg.is_reachable(block))
    }

    #[inline]
    fn keep_branch(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        self.mark_branch(work, block);
        if !work.flow.cfg.is_reachable(block) {
            // No construct holds it, but its targets must stay.
            let merges = work.function.blocks[block as usize].merge(work.module).into_iter();
            let named = merges
                .flat_map(|merge| work.module.inst(merge).ids())
                .map(|label| work.flow.cfg.index(label));
            for next in work.flow.cfg.successors(block).iter().copied().chain(named) {
                self.keep_construct(work, work.flow.structure.enclosing(next));
            }
        }
    }

    #[inline]
    fn keep_construct(&mut self, work: &Work<'_, '_>, mut header: Option<BlockIndex>) {
        while let Some(block) = header.filter(|&block| !self.is_kept[block as usize]) {
            self.mark_branch(work, block);
            header = work.flow.structure.enclosing(block);
        }
    }

    /// Keeps the end of `block`, and for a counted loop the test that ends it.
    #[inline]
    fn mark_branch(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        self.is_kept[block as usize] = true;
        for block in [block].into_iter().chain(self.counted_exits[block as usize]) {
            let end = work.module.inst(work.function.blocks[block as usize].terminator());
            if end.op() != Op::Branch {
                end.visit_ids(|id| self.mark(id));
            }
        }
    }

    #[inline]
    fn mark(&mut self, id: Id) {
        let old = std::mem::replace(&mut self.marks[id], self.live);
        if old > self.live {
            self.revived.push(old);
        }
    }

    #[inline(always)]
    fn mark_operands(&mut self, work: &Work<'_, '_>, inst: Inst<'_>) {
        if inst.op() == Op::Phi { self.mark_incoming(work, inst) } else { inst.visit_ids(|id| self.mark(id)) }
    }

    #[inline(never)]
    fn mark_incoming(&mut self, work: &Work<'_, '_>, phi: Inst<'_>) {
        for (value, source) in phi.incoming() {
            self.mark(value);
            // The value depends on the way taken.
            let (structure, source) = (&work.flow.structure, work.flow.cfg.index(source));
            self.keep_construct(
                work,
                structure.headed_by(source).map(|_| source).or(structure.enclosing(source)),
            );
        }
    }

    fn revive(&mut self, work: &Work<'_, '_>, mark: u32) {
        let waiting = &mut self.waiting[(mark - self.live - 1) as usize];
        waiting.is_dead = false;
        let Waiting { block, position, previous, .. } = *waiting;
        if previous > self.live {
            self.revived.push(previous);
        }
        self.mark_operands(
            work,
            work.module.inst(work.function.blocks[block as usize].insts[position as usize]),
        );
        self.keep_construct(work, work.flow.structure.runs_in(block));
    }

    fn remove_instructions(&self, work: &mut Work<'_, '_>) -> usize {
        let mut removed = 0;
        for group in self.waiting.chunk_by(|a, b| a.block == b.block) {
            let insts = &mut work.function.blocks[group[0].block as usize].insts;
            let before = insts.len();
            group
                .iter()
                .filter(|waiting| waiting.is_dead)
                .for_each(|waiting| insts[waiting.position as usize] = InstId::NONE);
            insts.retain(|&inst| inst != InstId::NONE);
            removed += before - insts.len();
        }
        removed
    }

    /// Drops the lines that now cover nothing, and stops debug information from naming dead ids.
    fn mend_debug_info(&mut self, work: &mut Work<'_, '_>) -> usize {
        let module = &mut *work.module;
        let is_dead = |id: Id| self.marks[id] > self.live;
        let (mut changes, mut none) = (0, None);
        for block in self.described.drain(..) {
            let insts = &mut work.function.blocks[block as usize].insts;
            let mut kept: Vec<InstId> = Vec::with_capacity(insts.len());
            for &handle in insts.iter() {
                let is_line = |module: &Module, inst| matches!(module.inst(inst).op(), Op::Line | Op::NoLine);
                let inst = module.inst(handle);
                if is_line(module, handle) {
                    kept.pop_if(|&mut last| is_line(module, last));
                } else if debug_info::declared_variable(module, inst).is_some_and(is_dead) {
                    continue;
                } else if inst.effect() == Effect::Describes && inst.ids().any(is_dead) {
                    let none = *none.get_or_insert_with(|| debug_info::none_for(module, handle));
                    module.map_ids(handle, |id| if is_dead(id) { none } else { id });
                    changes += 1;
                }
                kept.push(handle);
            }
            changes += insts.len() - kept.len();
            *insts = kept;
        }
        changes
    }

    /// Replaces each dead construct with a branch to its merge block.
    fn remove_constructs(&self, work: &mut Work<'_, '_>) -> usize {
        let structure = &work.flow.structure;
        let mut removed = 0;
        for header in (0..self.is_kept.len()).filter(|&block| !self.is_kept[block]) {
            if let Some(construct) = structure.headed_by(header as BlockIndex) {
                let merge = work.module.inst(construct.inst).word(0);
                work.module.rewrite(construct.inst, Op::Branch, &[merge]);
                work.function.blocks[header].insts.pop();
                removed += 1;
            }
        }
        if removed != 0 {
            let mut stays = (0..)
                .map(|block| structure.enclosing(block).is_none_or(|header| self.is_kept[header as usize]));
            work.function.blocks.retain(|_| stays.next() == Some(true));
            work.flow.invalidate();
        }
        removed
    }
}

/// For an instruction that seems to have an effect, the id without which it has none.
#[inline]
fn awaited_by_effect(work: &Work<'_, '_>, inst: Inst<'_>) -> Option<Id> {
    // No branch leads to the entry, so nothing makes its label live.
    let never = work.function.blocks[0].label;
    match inst.op() {
        _ if inst.is_opaque() => None,
        Op::Nop => Some(never),
        Op::FunctionCall => work.facts.summaries.of(inst.id(0)).is_pure.then(|| inst.result()),
        Op::Store | Op::CopyMemory | Op::LifetimeStart | Op::LifetimeStop => {
            let root = root_of(work.module, inst.id(0))?;
            if is_volatile_store(work.module, inst, &work.facts.volatility) {
                None
            } else if root.word(0) == StorageClass::Function as u32 {
                Some(root.result())
            } else {
                work.facts.private.is_unread(root.result()).then_some(never)
            }
        }
        _ => None,
    }
}

/// Whether a store or a copy may be volatile, by its operands or by a decoration.
pub(in crate::passes) fn is_volatile_store(module: &Module, inst: Inst<'_>, volatility: &Volatility) -> bool {
    let is_flagged = match (inst.op(), inst.operands()) {
        (Op::Store, [_, _, mask, ..]) => mask & MemoryAccess::VOLATILE.bits() != 0,
        (Op::CopyMemory, &[_, source, ref masks @ ..]) => {
            !masks.is_empty() || volatility.covers(module, Id(source))
        }
        _ => false,
    };
    is_flagged || volatility.covers(module, inst.id(0))
}
