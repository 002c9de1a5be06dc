//! Code wrapped in a construct that runs it exactly once.
//!
//! A region runs from one gap to another in the same construct, and may hold whole constructs. It
//! is entered at its start alone, and left at its end or by leaving the function.

use std::collections::{BTreeMap, BTreeSet};

use spirv::Op;

use super::Rewrite;
use crate::analysis::{BlockIndex, Cfg, Edges};
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::ir::{Id, InstId};

struct Region {
    from: Point,
    to: Point,
    /// The blocks that it covers, wholly or in part.
    blocks: BTreeSet<BlockIndex>,
}

impl Region {
    fn pick(pick: &mut Picker<'_>) -> Option<(Descriptor, Descriptor)> {
        let cx = pick.cx;
        let from = pick.point(|point| cx.can_cut(point))?;
        let structure = &cx.flow(from).structure;
        let is_level = |to: Point| structure.enclosing(to.block) == structure.enclosing(from.block);
        Some((cx.describe(from), pick.cut(|to| cx.dominates(from, to) && is_level(to))?))
    }

    fn find(cx: &Context<'_>, from: Descriptor, to: Descriptor) -> Option<Region> {
        let (from, to) = (cx.find(from)?, cx.find(to)?);
        require(cx.dominates(from, to) && from.block <= to.block && cx.can_cut(from) && cx.can_cut(to))?;
        let structure = &cx.flow(from).structure;
        let level = |point: Point| (structure.enclosing(point.block), structure.is_in_continue(point.block));
        require(level(from) == level(to))?;
        // With a header's edges to its merge block and continue target, a break or continue that
        // leaves the region shows as a second way into it.
        let cfg = Cfg::new(cx.module, cx.function(from), Edges::Structural);
        let (mut blocks, mut pending) = (BTreeSet::from([from.block]), vec![from.block]);
        while let Some(block) = pending.pop() {
            if block != to.block {
                require(!cfg.successors(block).contains(&from.block))?;
                pending.extend(cfg.successors(block).iter().filter(|&&next| blocks.insert(next)));
            }
        }
        let is_inside = |source: &BlockIndex| *source != to.block && blocks.contains(source);
        require(
            blocks.iter().all(|&block| block == from.block || cfg.predecessors(block).iter().all(is_inside)),
        )?;
        Some(Region { from, to, blocks })
    }

    fn contains(&self, point: Point) -> bool {
        self.blocks.contains(&point.block)
            && (point.block != self.from.block || point.at >= self.from.at)
            && (point.block != self.to.block || point.at < self.to.at)
    }

    /// The values that the region defines, each with the instructions outside it that use it.
    fn escaping(&self, cx: &Context<'_>) -> BTreeMap<Id, Vec<InstId>> {
        let mut escaping = BTreeMap::<Id, Vec<InstId>>::new();
        for &point in
            cx.code().iter().filter(|&&point| point.function == self.from.function && !self.contains(point))
        {
            for value in cx.inst(point).ids() {
                if matches!(cx.home(value), Home::Code(def) if self.contains(def)) {
                    escaping.entry(value).or_default().push(cx.handle(point));
                }
            }
        }
        escaping
    }
}

record! {
    /// Wraps the code from before one instruction to before another in a selection on a constant.
    /// With `bypass` the dead edge goes to the merge block, where phis pass on the region's values;
    /// without, it goes to an `OpUnreachable`.
    WrapInSelection { from: Descriptor, to: Descriptor, condition: bool, bypass: bool }
}

impl Rewrite for WrapInSelection {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (from, to) = Region::pick(pick)?;
        Some(Self { from, to, condition: pick.flip(), bypass: pick.below(4) != 0 })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let region = Region::find(cx, self.from, self.to)?;
        let Region { from, to, .. } = region;
        let [body, merge] = edit.fresh_ids()?;
        edit.seek(to);
        let dead = if self.bypass {
            edit.fall_into(merge)?;
            merge
        } else {
            // A continue construct must reach its back edge (§2.11).
            require(!cx.flow(from).structure.is_in_continue(from.block))?;
            let dead = edit.fresh()?;
            edit.end_block(Op::Branch, &[merge.0], dead)?;
            edit.end_block(Op::Unreachable, &[], merge)?;
            edit.learn(Fact::Dead(dead));
            dead
        };
        edit.seek(from);
        edit.statement(Op::SelectionMerge, &[merge.0, 0])?;
        edit.decided_branch(self.condition, body, dead, body)?;
        if self.bypass {
            let (header, last) =
                (cx.block(from).label, if from.block == to.block { body } else { cx.block(to).label });
            // The two cuts have put the merge block two after the region's last.
            edit.seek(Point { block: to.block + 2, at: 0, ..to });
            for (value, users) in region.escaping(cx) {
                require(cx.is_movable(value) && !cx.module.is_pinned(value))?;
                let ty = cx.module.type_of(value);
                let zero = edit.declare(Op::ConstantNull, ty, &[])?;
                let phi = edit.value(Op::Phi, ty, &[value.0, last.0, zero.0, header.0])?;
                for user in users {
                    edit.module_mut().map_ids(user, |id| if id == value { phi } else { id });
                }
            }
        }
        Some(())
    }
}

record! {
    /// Wraps the code from before one instruction to before another in a loop whose back edge is
    /// never taken.
    WrapInLoop { from: Descriptor, to: Descriptor, condition: bool }
}

impl Rewrite for WrapInLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (from, to) = Region::pick(pick)?;
        Some(Self { from, to, condition: pick.flip() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Region { from, to, .. } = Region::find(edit.cx, self.from, self.to)?;
        let [header, body, latch, merge] = edit.fresh_ids()?;
        edit.seek(to);
        edit.fall_into(latch)?;
        edit.decided_branch(self.condition, merge, header, merge)?;
        edit.seek(from);
        edit.fall_into(header)?;
        edit.statement(Op::LoopMerge, &[merge.0, latch.0, 0])?;
        edit.fall_into(body)
    }
}
