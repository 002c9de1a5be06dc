//! Joins a block to its only predecessor, and lets branches bypass empty blocks.

use spirv::Op;

use crate::analysis::BlockIndex;
use crate::grammar::{Effect, Section};
use crate::ir::{InstId, Module};
use crate::passes::debug_info::Lines;
use crate::passes::settle::{Progress, Steps, Work};

#[derive(Clone, Copy)]
struct State {
    /// The block that has taken this one's place, or itself.
    heir: BlockIndex,
    /// The terminator that it had at the start, which goes with it into another block.
    terminator: InstId,
    /// Whether it is a merge block or a continue target, or has taken one in.
    is_exit: bool,
}

#[derive(Default)]
pub(in crate::passes) struct Merger {
    states: Vec<State>,
    wakes: Steps,
}

impl Merger {
    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        if work.function.blocks.len() == 1 {
            return Progress::default();
        }
        work.flow.update(work.module, work.function);
        let (cfg, structure) = (&work.flow.cfg, &work.flow.structure);
        // An unreachable header may name any block, so those must go first.
        let is_stray_header = |index| {
            !cfg.is_reachable(index) && work.function.blocks[index as usize].merge(work.module).is_some()
        };
        if (0..cfg.len() as BlockIndex).any(is_stray_header) {
            return Progress::default();
        }
        self.states.clear();
        let state = |(heir, block): (BlockIndex, &crate::ir::Block)| State {
            heir,
            terminator: block.terminator(),
            is_exit: structure.is_exit(heir),
        };
        self.states.extend((0..).zip(&work.function.blocks).map(state));
        self.wakes = Steps::PROMOTE;
        let has_lines = work.module.insts_in(Section::Sources).any(|inst| inst.op() == Op::String);
        let mut changes = 0;
        for rank in 0..work.flow.cfg.order().len() {
            let block = work.flow.cfg.order()[rank];
            if self.states[block as usize].heir != block {
                continue;
            }
            let mut lines = has_lines.then(|| (Lines::default(), 0));
            let before = changes;
            while let Some(next) = self.joinable_successor(work, block) {
                self.join(work, block, next, lines.as_mut());
                changes += 1;
            }
            changes += usize::from(self.bypass(work, block));
            // Propagation passes by the dead code that has to stay here. A sweep does not, and may
            // now recognize a loop of no trips in it.
            if changes != before && work.flow.structure.is_rigid(block) {
                self.wakes |= Steps::SIMPLIFY;
            }
        }
        if changes != 0 {
            self.finish(work);
        }
        Progress::new(changes, self.wakes)
    }

    #[inline]
    fn joinable_successor(&self, work: &Work<'_, '_>, block: BlockIndex) -> Option<BlockIndex> {
        let (module, cfg, structure) = (&*work.module, &work.flow.cfg, &work.flow.structure);
        let first = &work.function.blocks[block as usize];
        let branch = module.inst(first.terminator());
        let next = (branch.op() == Op::Branch).then(|| cfg.index(branch.id(0)))?;
        if cfg.predecessors(next).len() != 1
            || cfg.rank(next) <= cfg.rank(block)
            || self.states[next as usize].heir != next
        {
            return None;
        }
        let second = &work.function.blocks[next as usize];
        let is_exit = |block: BlockIndex| self.states[block as usize].is_exit;
        let is_allowed = if first.merge(module).is_some() {
            // A loop header keeps its merge instruction, which only certain branches may follow.
            let end = module.inst(second.terminator());
            let closes_loop = || {
                structure.continue_of(next) == Some(block)
                    && structure.merge_of(next).is_none()
                    && end.targets().any(|target| target == first.label)
            };
            second.merge(module).is_none()
                && matches!(end.op(), Op::Branch | Op::BranchConditional)
                && (!is_exit(next) || !is_exit(block) && closes_loop())
        } else {
            !is_exit(next) || self.may_become_exit(work, block, next)
        };
        (is_allowed && second.phis(module).all(|phi| module.inst(phi).incoming().len() == 1)).then_some(next)
    }

    /// Whether `block` can take the part of `next` as a merge block or a continue target.
    fn may_become_exit(&self, work: &Work<'_, '_>, block: BlockIndex, next: BlockIndex) -> bool {
        // After a construct more invocations run together than at each way out of it.
        let is_indifferent = |&inst: &InstId| {
            let inst = work.module.inst(inst);
            matches!(inst.effect(), Effect::Pure | Effect::Reads | Effect::Describes)
                || matches!(inst.op(), Op::Store | Op::Branch)
        };
        work.facts.is_structured
            && self.only_source(work, block).is_some_and(|source| {
                work.module.inst(self.states[source as usize].terminator).op() != Op::Switch
            })
            && (work.flow.structure.merge_of(next).is_none()
                || work.function.blocks[block as usize].insts.iter().all(is_indifferent))
    }

    /// The one predecessor of a block that has no part in a construct.
    #[inline]
    fn only_source(&self, work: &Work<'_, '_>, block: BlockIndex) -> Option<BlockIndex> {
        match *work.flow.cfg.predecessors(block) {
            [source] if !self.states[block as usize].is_exit => Some(source),
            _ => None,
        }
    }

    /// Appends `next` to `block`. `lines` has seen the instructions of `block` up to its position.
    fn join(
        &mut self,
        work: &mut Work<'_, '_>,
        block: BlockIndex,
        next: BlockIndex,
        lines: Option<&mut (Lines, usize)>,
    ) {
        let module = &mut *work.module;
        let second = std::mem::take(&mut work.function.blocks[next as usize]);
        for phi in second.phis(module).collect::<Vec<_>>() {
            let value = module.inst(phi).word(0);
            module.rewrite(phi, Op::CopyObject, &[value]);
            self.wakes |= Steps::SIMPLIFY;
        }
        work.function.blocks[next as usize].label = second.label;
        let first = &mut work.function.blocks[block as usize];
        let loop_merge = first.merge(module);
        first.insts.truncate(first.body_end(module));
        if let Some((lines, seen)) = lines {
            // A line ends with its block.
            first.insts[*seen..].iter().for_each(|&inst| lines.pass(module, inst));
            *seen = first.insts.len();
            if !starts_with_line(module, &second.insts) {
                first.insts.extend(lines.create_end(module));
            }
            self.wakes |= Steps::REMOVE_DEAD;
        }
        let (&terminator, body) = second.insts.split_last().expect("a block has a terminator");
        first.insts.extend_from_slice(body);
        first.insts.extend(loop_merge.into_iter().chain([terminator]));
        // A continue construct that is down to one block may now join its header, which has had its turn.
        if work.flow.structure.continue_of(block).is_some() {
            self.wakes |= Steps::MERGE;
        }
        self.states[next as usize].heir = block;
        self.states[block as usize].is_exit |= self.states[next as usize].is_exit;
    }

    /// Has the conditional branch that leads to an empty `block` go straight on.
    #[inline]
    fn bypass(&mut self, work: &mut Work<'_, '_>, block: BlockIndex) -> bool {
        let (module, cfg) = (&mut *work.module, &work.flow.cfg);
        let empty = &work.function.blocks[block as usize];
        let branch = module.inst(empty.terminator());
        let is_line = |&inst: &InstId| matches!(module.inst(inst).op(), Op::Line | Op::NoLine);
        if branch.op() != Op::Branch || !empty.insts.iter().rev().skip(1).all(is_line) {
            return false;
        }
        let (label, target) = (empty.label, branch.id(0));
        let next = cfg.index(target);
        let Some(source) = self.only_source(work, block) else { return false };
        let (module, structure) = (&mut *work.module, &work.flow.structure);
        let handle = self.states[source as usize].terminator;
        let choice = module.inst(handle);
        let may_be_target =
            !work.facts.is_structured || structure.is_exit(next) && !structure.is_loop_header(next);
        if choice.op() != Op::BranchConditional
            || choice.id(1) == choice.id(2)
            || next == block
            || !may_be_target
        {
            return false;
        }
        if !choice.targets().any(|other| other == target) {
            module.map_ids(handle, |id| if id == label { target } else { id });
        } else if structure.headed_by(source).is_none()
            && work.function.blocks[self.heir(source) as usize].merge(module).is_none()
            && work.function.blocks[self.heir(next) as usize].phis(module).next().is_none()
        {
            // Both ways lead to the same place.
            module.rewrite(handle, Op::Branch, &[target.0]);
            self.wakes |= Steps::all();
        } else {
            return false;
        }
        self.states[block as usize].heir = source;
        true
    }

    fn heir(&self, mut block: BlockIndex) -> BlockIndex {
        while self.states[block as usize].heir != block {
            block = self.states[block as usize].heir;
        }
        block
    }

    /// Renames the blocks that are gone in phis and merge instructions, and drops them.
    fn finish(&mut self, work: &mut Work<'_, '_>) {
        let (module, blocks, cfg) = (&mut *work.module, &mut work.function.blocks, &work.flow.cfg);
        let survives = |index: usize| self.states[index].heir as usize == index;
        let rename = |module: &mut Module, inst: InstId, at: usize| {
            let heir = self.heir(cfg.index(module.inst(inst).id(at)));
            module.set_word(inst, at, blocks[heir as usize].label.0);
        };
        for (_, block) in blocks.iter().enumerate().filter(|&(index, _)| survives(index)) {
            for &inst in &block.insts[..block.body_start(module)] {
                if module.inst(inst).op() == Op::Phi {
                    (1..module.inst(inst).operands().len())
                        .step_by(2)
                        .for_each(|at| rename(module, inst, at));
                }
            }
            if let Some(merge) = block.merge(module) {
                module.inst(merge).id_positions().for_each(|at| rename(module, merge, at));
            }
        }
        let mut indices = 0..;
        blocks.retain(|_| indices.next().is_some_and(survives));
        work.flow.invalidate();
    }
}

fn starts_with_line(module: &Module, insts: &[InstId]) -> bool {
    let mut lines = Lines::default();
    let leading = insts.iter().take_while(|&&inst| module.inst(inst).effect() == Effect::Describes);
    leading.for_each(|&inst| lines.pass(module, inst));
    lines.is_in_force()
}
