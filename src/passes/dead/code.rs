//! Dead code in one function: everything is dead until something with an effect needs it.
//!
//! One backward sweep does nearly all the marking, since a definition precedes its uses. What the
//! sweep passes as dead waits on an id: a value on its own result, and a store on its variable. If
//! a phi or a loop makes that id live later, the waiting instructions are marked after all.
//!
//! A construct is live if something in it is. So is a loop that may never end. A break or a continue
//! waits on the construct that it leaves, and then keeps the constructs in between.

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

/// The end of a block: its merge instruction and its terminator.
#[derive(Clone, Copy, Default)]
struct End {
    /// Whether it is live, and for a header whether its construct is.
    is_kept: bool,
    /// For a header, the last block whose branch waits on its construct.
    last_exit: Option<BlockIndex>,
    /// The block before this one that waits on the same construct.
    previous_exit: Option<BlockIndex>,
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
    ends: Vec<End>,
    /// Blocks whose branch has waited long enough.
    revived_exits: Vec<BlockIndex>,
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
        self.ends.clear();
        self.ends.resize(work.function.blocks.len(), End::default());
        for block in (0..work.function.blocks.len() as BlockIndex).rev() {
            self.sweep_end(work, block);
            self.sweep_body(work, block);
        }
        self.drain(work);
        // Inner loops first: one that may not end keeps those around it, which need no proof then.
        for block in (0..work.function.blocks.len() as BlockIndex).rev() {
            if !self.is_kept(block)
                && work.flow.structure.is_loop_header(block)
                && !loops::is_sure_to_end(work, block)
            {
                self.keep_construct(work, Some(block));
                self.drain(work);
            }
        }
        let removed = self.remove_instructions(work) + self.mend_debug_info(work);
        let emptied = self.remove_constructs(work);
        let wakes = Steps::all() - Steps::REMOVE_DEAD - Steps::PROPAGATE - Steps::SIMPLIFY;
        Progress::new(removed + emptied, wakes)
    }

    /// Marks what has waited for something that is live by now.
    fn drain(&mut self, work: &Work<'_, '_>) {
        loop {
            if let Some(mark) = self.revived.pop() {
                self.revive(work, mark);
            } else if let Some(block) = self.revived_exits.pop() {
                self.revived_exits.extend(self.ends[block as usize].previous_exit);
                self.keep_construct(work, Some(block));
            } else {
                return;
            }
        }
    }

    #[inline(never)]
    fn sweep_body(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        let module = &*work.module;
        let insts = &work.function.blocks[block as usize].insts;
        let body = &insts[..work.function.blocks[block as usize].body_end(module)];
        let mut is_live = false;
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

    /// Keeps the end of `block` if it matters by itself, or has it wait on the construct that it leaves.
    #[inline]
    fn sweep_end(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        let (cfg, structure) = (&work.flow.cfg, &work.flow.structure);
        if !cfg.is_reachable(block) {
            return self.keep_unreachable(work, block);
        }
        let (successors, enclosing) = (cfg.successors(block), structure.enclosing(block));
        if successors.is_empty() || !work.facts.is_structured {
            return self.keep_construct(work, Some(block));
        }
        let is_header = structure.headed_by(block).is_some();
        let own = if is_header { Some(block) } else { enclosing };
        let left = |&next: &BlockIndex| {
            let is_own = Some(next) == own || structure.merge_of(next) == own;
            structure
                .continue_of(next)
                .or(structure.merge_of(next))
                .filter(|&left| !is_own && Some(left) != own && cfg.rank(left) <= cfg.rank(block))
        };
        let outermost = successors.iter().filter_map(left).min_by_key(|&header| cfg.rank(header));
        let is_plain = work.module.inst(work.function.blocks[block as usize].terminator()).op() == Op::Branch;
        if outermost.is_none() && (is_header || is_plain) {
            return;
        }
        match outermost.or(enclosing).filter(|&header| !self.is_kept(header)) {
            Some(header) => {
                self.ends[block as usize].previous_exit = self.ends[header as usize].last_exit.replace(block)
            }
            None => self.keep_construct(work, Some(block)),
        }
    }

    /// No construct holds a block that nothing reaches, but its targets must stay. A stub that only stands
    /// for a merge block or a continue target goes with its construct.
    #[cold]
    fn keep_unreachable(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        let (cfg, structure) = (&work.flow.cfg, &work.flow.structure);
        let own = &work.function.blocks[block as usize];
        let is_stub = match work.module.inst(own.insts[0]).op() {
            Op::Unreachable => structure.is_exit(block),
            Op::Branch => {
                structure.continue_of(block).is_some_and(|header| cfg.successors(block) == [header])
            }
            _ => false,
        };
        if !is_stub {
            self.keep_construct(work, Some(block));
            let named = own.merge(work.module).into_iter().flat_map(|merge| work.module.inst(merge).ids());
            for next in cfg.successors(block).iter().copied().chain(named.map(|label| cfg.index(label))) {
                self.keep_construct(work, structure.enclosing(next));
            }
        }
    }

    #[inline]
    fn is_kept(&self, block: BlockIndex) -> bool {
        self.ends[block as usize].is_kept
    }

    /// Keeps the end of `block`, and every construct around it.
    #[inline]
    fn keep_construct(&mut self, work: &Work<'_, '_>, mut block: Option<BlockIndex>) {
        while let Some(next) = block.filter(|&next| !self.is_kept(next)) {
            self.keep_end(work, next);
            block = work.flow.structure.enclosing(next);
        }
    }

    #[inline(never)]
    fn keep_end(&mut self, work: &Work<'_, '_>, block: BlockIndex) {
        self.ends[block as usize].is_kept = true;
        self.revived_exits.extend(self.ends[block as usize].last_exit);
        let end = work.module.inst(work.function.blocks[block as usize].terminator());
        match end.op() {
            Op::Branch => {}
            Op::BranchConditional | Op::Switch => self.mark(end.id(0)),
            _ => end.ids().for_each(|id| self.mark(id)),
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
        for header in (0..self.ends.len()).filter(|&block| !self.ends[block].is_kept) {
            if let Some(construct) = structure.headed_by(header as BlockIndex) {
                let merge = work.module.inst(construct.inst).word(0);
                work.module.rewrite(construct.inst, Op::Branch, &[merge]);
                work.function.blocks[header].insts.pop();
                removed += 1;
            }
        }
        if removed != 0 {
            let mut stays =
                (0..).map(|block| structure.enclosing(block).is_none_or(|header| self.is_kept(header)));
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
        _ if inst.is_opaque() || inst.is_unnamed() => None,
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
