//! One forward sweep that folds instructions, settles phis and decides branches together.
//!
//! Blocks are visited in reverse postorder, so an instruction's operands have been simplified
//! before it, and the edges into a block have been decided, but for back edges. A phi that a back
//! edge feeds is taken to vary; finding otherwise is left to [`super::propagate`].
//!
//! Only the instructions that something new has reached are put to the rules.

use spirv::Op;

use super::components::Components;
use super::counters::{self, FirstTest};
use super::rewrite::Cursor;
use super::{decided_target, is_composite, restrictions};
use crate::analysis::BlockIndex;
use crate::grammar::Effect;
use crate::ir::{Id, IdMap, InstId};
use crate::passes::context::{Changes, Time};
use crate::passes::control::{Exit, Pruner};
use crate::passes::settle::{Progress, Steps, Work};
use crate::passes::{debug_info, notes};

#[derive(Default)]
pub(in crate::passes) struct Simplifier {
    /// Where each block can go. One that is reached but not visited yet can go anywhere.
    exits: Vec<Exit>,
    /// The phis that wait for their back edges, innermost last.
    loop_phis: Vec<LoopPhi>,
    /// Whether one of those has got an alias after its users were visited.
    has_late_alias: bool,
    /// The block of each value, filled in when a phi first needs it.
    homes: IdMap<Option<BlockIndex>>,
    has_homes: bool,
    cursor: Cursor,
    components: Components,
    pruner: Pruner,
    since: Time,
    changes: usize,
    /// Whether removing edges could let another sweep find more.
    waits_on_pruning: bool,
}

#[derive(Clone, Copy)]
struct LoopPhi {
    inst: InstId,
    block: BlockIndex,
    /// The rank of the last block that feeds it.
    end: u32,
}

impl Simplifier {
    /// Forgets the module that it has worked on.
    pub fn clear(&mut self) {
        self.homes.clear();
    }

    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        work.flow.update(work.module, work.function);
        self.start(work);
        for rank in 0..work.flow.cfg.order().len() {
            let block = work.flow.cfg.order()[rank];
            if self.exits[block as usize] != Exit::Never {
                self.visit_block(work, block);
            }
            while let Some(phi) = self.loop_phis.pop_if(|phi| phi.end <= rank as u32) {
                self.close_loop(work, phi);
            }
        }
        work.cx.changes.end_sweep(work.function.id);
        let pruned = self.pruner.run(work, &mut self.exits);
        let is_unfinished = self.has_late_alias
            || pruned.wakes.contains(Steps::SIMPLIFY)
            || pruned.changes != 0 && self.waits_on_pruning;
        let wakes = if is_unfinished { Steps::all() } else { Steps::all() - Steps::SIMPLIFY };
        Progress::new(self.changes + pruned.changes, wakes)
    }

    fn start(&mut self, work: &mut Work<'_, '_>) {
        self.since = work.cx.changes.begin_sweep(work.function.id);
        (self.changes, self.has_homes, self.has_late_alias) = (0, false, false);
        self.components.reset(work.function);
        self.exits.clear();
        self.exits.resize(work.flow.cfg.len(), Exit::Never);
        self.exits[0] = Exit::Any;
        // With two ways into a cycle, a block may be reached from one that comes after it.
        self.waits_on_pruning = !work.facts.is_structured
            && self.exits.len() > 2
            && !work.flow.update_dominators().is_reducible();
        if self.waits_on_pruning {
            work.flow.cfg.order().iter().for_each(|&block| self.exits[block as usize] = Exit::Any);
        }
    }

    fn visit_block(&mut self, work: &mut Work<'_, '_>, block: BlockIndex) {
        self.cursor.lines = Default::default();
        if work.flow.structure.is_loop_header(block) {
            self.skip_loop(work, block);
        }
        let mut position = 0;
        while let Some((skipped, news)) =
            self.first_of_interest(work, &work.function.blocks[block as usize].insts[position..])
        {
            let handle = work.function.blocks[block as usize].insts[position + skipped];
            position += skipped + 1;
            if work.module.inst(handle).op() == Op::Phi {
                self.open_phi(work, block, handle);
                continue;
            }
            if news == Changes::ALIASED {
                self.substitute(work, handle);
            }
            self.visit(work, handle, news);
        }
        let terminator = work.module.inst(work.function.blocks[block as usize].terminator());
        let (cfg, structure) = (&work.flow.cfg, &work.flow.structure);
        let selector = terminator.operands().first().copied().map_or(Id::NONE, Id);
        match decided_target(work.module, terminator, selector) {
            Some(target) if !(work.facts.is_structured && structure.is_rigid(block)) => {
                self.exits[block as usize] = Exit::Only(cfg.index(target));
                self.reach(cfg.index(target));
            }
            _ => cfg.successors(block).iter().for_each(|&next| self.reach(next)),
        }
        if !self.cursor.stores.is_empty() {
            let mut stores = self.cursor.stores.drain(..).peekable();
            let insts = &mut work.function.blocks[block as usize].insts;
            let with_store = |inst| {
                stores
                    .next_if(|&(before, _)| before == inst)
                    .map(|(_, store)| store)
                    .into_iter()
                    .chain([inst])
            };
            *insts = insts.iter().copied().flat_map(with_store).collect();
        }
    }

    /// The position of the first instruction that the sweep must look at, and when it last had news.
    #[inline(always)]
    fn first_of_interest(&self, work: &Work<'_, '_>, insts: &[InstId]) -> Option<(usize, Time)> {
        let (module, changes) = (&*work.module, &work.cx.changes);
        // Explanations follow the lines, which never have news.
        let since = if work.cx.notes.explain { 0 } else { self.since };
        insts.iter().enumerate().find_map(|(position, &inst)| {
            let inst = module.inst(inst);
            let news = changes.last_news(inst);
            // Phis and calls depend on more than their operands.
            let is_of_interest = match inst.op() {
                Op::Phi | Op::FunctionCall => true,
                Op::Store | Op::LoopMerge | Op::SelectionMerge | Op::Branch | Op::BranchConditional => {
                    news == Changes::ALIASED
                }
                _ => news >= since,
            };
            is_of_interest.then_some((position, news))
        })
    }

    /// In a loop that is left at its first test, each phi keeps the value that it starts with.
    fn skip_loop(&mut self, work: &mut Work<'_, '_>, header: BlockIndex) {
        if counters::first_test(work, header) != Some(FirstTest::Leaves) {
            return;
        }
        for phi in work.function.blocks[header as usize].phis(work.module).collect::<Vec<_>>() {
            let (cfg, inst) = (&work.flow.cfg, work.module.inst(phi));
            let start = counters::start(cfg.rank(header), cfg, inst)
                .filter(|_| !work.cx.changes.has_alias(inst.result()));
            self.changes +=
                usize::from(start.is_some_and(|start| self.replace(work, phi, start, "loop-of-no-trips")));
        }
    }

    #[inline]
    fn reach(&mut self, block: BlockIndex) {
        let exit = &mut self.exits[block as usize];
        *exit = if *exit == Exit::Never { Exit::Any } else { *exit };
    }

    #[inline(always)]
    fn visit(&mut self, work: &mut Work<'_, '_>, handle: InstId, news: Time) {
        let inst = work.module.inst(handle);
        let (op, id, effect) = (inst.op(), inst.result(), inst.effect());
        let has_changed = match op {
            _ if work.cx.changes.has_alias(id) => false,
            Op::FunctionCall => {
                let result = work.facts.summaries.of(inst.id(0)).result;
                result.is_some_and(|result| self.replace(work, handle, result, "call-result"))
            }
            _ if effect == Effect::Describes => {
                self.cursor.lines.pass(work.module, handle);
                false
            }
            _ if inst.is_opaque() || news < self.since => false,
            _ if effect == Effect::Pure || op == Op::ExtInst && effect == Effect::Writes => {
                // Rules follow components and pointers much further than scalars.
                let is_scalar =
                    matches!(work.module.def(inst.ty()).op(), Op::TypeInt | Op::TypeFloat | Op::TypeBool);
                work.cx
                    .changes
                    .pass_on(id, news.saturating_sub((is_scalar && op != Op::CompositeExtract).into()));
                work.apply_rules(handle, &mut self.cursor) | self.trace_component(work, handle)
            }
            Op::Load if effect == Effect::Reads => {
                let constant = work.facts.private.constant_at(work.module, inst.id(0));
                constant.is_some_and(|constant| self.replace(work, handle, constant, "load-constant"))
            }
            Op::CopyMemorySized
                if work.module.int_constant(work.cx.changes.resolve(inst.id(2))) == Some(0) =>
            {
                work.module.rewrite(handle, Op::Nop, &[]);
                true
            }
            _ => false,
        };
        self.changes += usize::from(has_changed);
    }

    /// Takes up the aliases of the operands.
    #[inline(never)]
    fn substitute(&mut self, work: &mut Work<'_, '_>, handle: InstId) {
        for at in work.module.inst(handle).id_positions() {
            self.substitute_operand(work, handle, at);
        }
    }

    #[inline(always)]
    fn substitute_operand(&mut self, work: &mut Work<'_, '_>, handle: InstId, at: usize) -> bool {
        let inst = work.module.inst(handle);
        let old = Id(inst.word(at));
        if !work.cx.changes.has_alias(old) {
            return false;
        }
        let new = work.cx.changes.resolve(old);
        if inst.effect() == Effect::Describes && debug_info::declared_variable(work.module, inst) == Some(old)
        {
            return false;
        }
        if let Some(why) = restrictions::objection(work.module, inst.op(), inst.ty(), at, new) {
            work.cx.notes.left(old, why);
            return false;
        }
        work.module.set_word(handle, at, new.0);
        // An alias from outside this sweep has not been counted yet.
        self.changes = self.changes.max(1);
        true
    }

    #[inline]
    fn trace_component(&mut self, work: &mut Work<'_, '_>, handle: InstId) -> bool {
        let inst = work.module.inst(handle);
        inst.op() == Op::CompositeExtract
            && !work.cx.changes.has_alias(inst.result())
            && (self.components.constant(work, handle))
                .is_some_and(|constant| self.replace(work, handle, constant, "component"))
    }

    fn replace(&mut self, work: &mut Work<'_, '_>, handle: InstId, value: Id, rule: &str) -> bool {
        let ty = work.module.inst(handle).ty();
        if work.module.is_constant(value) && !work.cx.env.allows_constants_of(work.module, ty)
            || !work.replace(handle, value)
        {
            return false;
        }
        if work.cx.notes.explain {
            work.cx.notes.folded(
                work.module,
                handle,
                rule,
                notes::show(work.module, value),
                &self.cursor.lines,
            );
        }
        true
    }

    /// Replaces a phi whose live edges all bring the same value. Blocks from rank `frontier` on
    /// have not been visited; if the phi has an edge from one, it must be seen again, and this
    /// gives false.
    fn visit_phi(
        &mut self,
        work: &mut Work<'_, '_>,
        block: BlockIndex,
        handle: InstId,
        frontier: u32,
    ) -> bool {
        let id = work.module.inst(handle).result();
        let (mut common, mut undefined) = (None, None);
        let (mut varies, mut is_complete, mut is_news) = (false, true, false);
        for nth in 0..work.module.inst(handle).operands().len() / 2 {
            let source = work.flow.cfg.index(Id(work.module.inst(handle).word(2 * nth + 1)));
            if work.flow.cfg.is_reachable(source) && work.flow.cfg.rank(source) >= frontier {
                is_complete = false;
            } else if !self.exits[source as usize].leads_to(block) {
                is_news = true;
                continue;
            }
            is_news |= self.substitute_operand(work, handle, 2 * nth);
            let value = Id(work.module.inst(handle).word(2 * nth));
            is_news |= work.cx.changes.is_touched_since(value, self.since);
            if work.module.def(value).op() == Op::Undef {
                undefined = Some(value);
            } else if value != id {
                varies |= common.replace(value).is_some_and(|other| other != value);
            }
        }
        if work.cx.changes.has_alias(id) {
            return is_complete;
        }
        let value = match (common, undefined) {
            _ if varies => None,
            (Some(value), None) => Some(value),
            // An undefined value may as well be this one, if this one is there to be used.
            (Some(value), Some(_)) => self.is_available(work, value, block).then_some(value),
            (None, undefined) => undefined.filter(|&value| self.is_available(work, value, block)),
        };
        if value.is_some_and(|value| self.replace(work, handle, value, "phi")) {
            self.changes += 1;
        } else if is_news && frontier != u32::MAX && is_composite(work.module, work.module.inst(handle).ty())
        {
            // Only the search for components looks through a phi.
            work.cx.changes.touch(id);
        }
        is_complete
    }

    /// Whether `value` is defined before `block` on every path.
    fn is_available(&mut self, work: &mut Work<'_, '_>, value: Id, block: BlockIndex) -> bool {
        if work.module.is_constant(value) {
            return true;
        }
        if !std::mem::replace(&mut self.has_homes, true) {
            for (index, other) in (0..).zip(&work.function.blocks) {
                other
                    .insts
                    .iter()
                    .for_each(|&inst| self.homes[work.module.inst(inst).result()] = Some(index));
            }
        }
        let is_available = self.homes[value].is_none_or(|home| {
            home != block
                && (home as usize) < self.exits.len()
                && work.flow.update_dominators().dominates(home, block)
        });
        self.waits_on_pruning |= !is_available;
        is_available
    }

    /// Looks at a phi in its turn, and keeps it for later if a back edge feeds it.
    #[inline(never)]
    fn open_phi(&mut self, work: &mut Work<'_, '_>, block: BlockIndex, inst: InstId) {
        if !self.visit_phi(work, block, inst, work.flow.cfg.rank(block)) {
            let cfg = &work.flow.cfg;
            let sources = cfg.predecessors(block).iter().filter(|&&source| cfg.is_reachable(source));
            let end = sources.map(|&source| cfg.rank(source)).max().unwrap_or(0);
            self.loop_phis.push(LoopPhi { inst, block, end });
        }
    }

    /// Looks at the phi of a loop header again, now that its back edges are known.
    fn close_loop(&mut self, work: &mut Work<'_, '_>, phi: LoopPhi) {
        let id = work.module.inst(phi.inst).result();
        let had_alias = work.cx.changes.has_alias(id);
        self.visit_phi(work, phi.block, phi.inst, u32::MAX);
        self.has_late_alias |= !had_alias && work.cx.changes.has_alias(id);
    }
}
