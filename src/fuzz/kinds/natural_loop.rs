//! A structured loop, and the normal forms that reshaping it starts from.

use std::collections::BTreeSet;

use spirv::{LoopControl, Op};

use crate::analysis::{Cfg, Edges};
use crate::fuzz::context::{Home, Point};
use crate::fuzz::edit::{Edit, Renaming, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::ir::{Id, InstId};

/// A loop that can both repeat and end. It follows the edits that are made through it.
pub(super) struct Loop {
    pub header: Id,
    pub merge: Id,
    pub continue_target: Id,
    /// The block with the back edge.
    pub latch: Id,
    /// The header, the body and the continue construct.
    pub blocks: BTreeSet<Id>,
    /// The `OpLoopMerge`.
    pub declaration: InstId,
    /// Whether the continue target is reached otherwise than by running off the end of the body.
    has_continue: bool,
}

impl Loop {
    /// The header of some loop.
    pub fn pick(pick: &mut Picker<'_>) -> Option<Id> {
        let cx = pick.cx;
        pick.point(|point| cx.inst(point).op() == Op::LoopMerge).map(|point| cx.block(point).label)
    }

    /// Finds the loop that `header` heads, and moves the cursor to its function.
    pub fn find(edit: &mut Edit<'_>, header: Id) -> Option<Loop> {
        let cx = edit.cx;
        let Home::Label(start) = cx.home(header) else { return None };
        require(cx.function(start).is_editable())?;
        let flow = cx.flow(start);
        let construct = flow.structure.headed_by(start.block)?;
        let continue_target = construct.continue_target?;
        let cfg = Cfg::new(cx.module, cx.function(start), Edges::Structural);
        let (mut blocks, mut pending) = (BTreeSet::from([start.block]), vec![start.block]);
        while let Some(block) = pending.pop() {
            pending.extend(
                cfg.successors(block).iter().filter(|&&next| next != construct.merge && blocks.insert(next)),
            );
        }
        let is_entered_from_within =
            |&block: &_| cfg.predecessors(block).iter().all(|source| blocks.contains(source));
        require(
            blocks
                .iter()
                .chain([&construct.merge])
                .filter(|&&block| block != start.block)
                .all(is_entered_from_within),
        )?;
        let latches: Vec<_> =
            flow.cfg.predecessors(start.block).iter().filter(|source| blocks.contains(source)).collect();
        let [&latch] = latches[..] else { return None };
        require(flow.cfg.is_reachable(latch) && flow.cfg.is_reachable(construct.merge))?;
        let is_at_top = |block| {
            block == start.block
                || flow.structure.enclosing(block) == Some(start.block)
                    && flow.structure.headed_by(block).is_none()
        };
        let runs_into_it = matches!(*flow.cfg.predecessors(continue_target), [last] if is_at_top(last));
        let label = |block| cx.block(Point { block, ..start }).label;
        edit.enter(start.function);
        Some(Loop {
            header,
            merge: label(construct.merge),
            continue_target: label(continue_target),
            latch: label(latch),
            blocks: blocks.iter().copied().map(label).collect(),
            declaration: construct.inst,
            has_continue: continue_target != start.block && !runs_into_it,
        })
    }

    /// Adds a block through which alone the loop is entered.
    pub fn add_preheader(&self, edit: &mut Edit<'_>) -> Option<Id> {
        edit.interpose(self.header, |label| !self.blocks.contains(&label))
    }

    /// Leaves the header only its phis and a branch to another block, and gives that block.
    pub fn empty_header(&mut self, edit: &mut Edit<'_>) -> Option<Id> {
        let (header, module) = (edit.block(self.header)?, edit.module());
        let (work, branch) = (header.body_start(module)..header.body_end(module), header.terminator());
        let targets: BTreeSet<Id> = module.inst(branch).targets().collect();
        let is_empty = work.is_empty() && module.inst(branch).op() == Op::Branch;
        if is_empty && self.continue_target != self.header {
            return targets.first().copied();
        }
        let mut moved = edit.block_mut(self.header)?.insts.split_off(work.start);
        moved.retain(|&inst| inst != self.declaration);
        let first = edit.add_block(edit.position(self.header)? + 1)?;
        edit.block_mut(first)?.insts = moved;
        let branch = edit.module_mut().create_statement(Op::Branch, &[first.0]);
        edit.block_mut(self.header)?.insts.extend([self.declaration, branch]);
        targets.into_iter().try_for_each(|target| edit.reparent(target, self.header, &[first]))?;
        self.blocks.insert(first);
        for role in
            [&mut self.continue_target, &mut self.latch].into_iter().filter(|role| **role == self.header)
        {
            *role = first;
        }
        edit.module_mut().set_word(self.declaration, 1, self.continue_target.0);
        Some(first)
    }

    /// Prepares for copying the loop's code. Its values then reach later code through phis of the
    /// merge block alone, and nothing that was known about its trips or its values is kept.
    pub fn close(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, module) = (edit.cx, edit.module());
        let (inside, outside): (Vec<_>, Vec<_>) =
            edit.function().blocks.iter().partition(|block| self.blocks.contains(&block.label));
        let results =
            inside.iter().flat_map(|block| &block.insts).filter_map(|&inst| module.inst(inst).result_id());
        let defined: BTreeSet<Id> = results.collect();
        let breaks = inside
            .iter()
            .filter(|block| module.inst(block.terminator()).targets().any(|to| to == self.merge));
        let breaks: Vec<Id> = breaks.map(|block| block.label).collect();
        let exit_phis = edit.phis(self.merge);
        let users: Vec<InstId> = outside
            .iter()
            .flat_map(|block| &block.insts)
            .copied()
            .filter(|inst| !exit_phis.contains(inst))
            .collect();
        let escaping: BTreeSet<Id> = users
            .iter()
            .flat_map(|&inst| module.inst(inst).ids())
            .filter(|id| defined.contains(id))
            .collect();
        let mut renaming = Renaming::default();
        edit.seek_phis(self.merge)?;
        for value in escaping {
            require(cx.is_movable(value))?;
            renaming.insert(
                value,
                edit.phi(cx.module.type_of(value), breaks.iter().map(|&parent| (value, parent)))?,
            );
        }
        edit.rename(users, &renaming);
        defined.into_iter().for_each(|value| edit.learn(Fact::Moved(value)));
        let hints = edit.module().inst(self.declaration).word(2)
            & (LoopControl::UNROLL | LoopControl::DONT_UNROLL).bits();
        edit.rewrite(self.declaration, Op::LoopMerge, &[self.merge.0, self.continue_target.0, hints])
    }

    /// Gives the phis of the merge block an edge from each copy of a block that breaks.
    pub fn add_breaks_of_copy(&self, edit: &mut Edit<'_>, copy: &Renaming) -> Option<()> {
        edit.map_incoming(self.merge, |(value, parent)| {
            vec![(value, parent), (copy.of(value), copy.of(parent))]
        })
    }

    /// Lets a trip go on to a continue target that is one no longer: each `continue` becomes the break
    /// of a switch around the body. `trip` says which copy of the loop is meant.
    pub fn make_continues_break(&self, edit: &mut Edit<'_>, first: Id, trip: &Renaming) -> Option<()> {
        if self.has_continue {
            let (header, first) = (trip.of(self.header), trip.of(first));
            let zero = edit.scalar(Scalar::U32, 0)?;
            let switch = edit.add_block(edit.position(header)? + 1)?;
            edit.statement(Op::SelectionMerge, &[trip.of(self.continue_target).0, 0])?;
            edit.statement(Op::Switch, &[zero.0, first.0])?;
            edit.retarget(header, first, switch)?;
            edit.reparent(first, header, &[switch])?;
        }
        Some(())
    }
}
