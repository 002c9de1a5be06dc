//! A stretch of code that can be treated as one statement.
//!
//! A region runs from one gap to another in the same construct, and may hold whole constructs. It
//! is entered at its start alone, and left at its end or by leaving the function.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{BlockIndex, Cfg, Edges};
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::ir::{Id, InstId};

pub(super) struct Region {
    pub from: Point,
    pub to: Point,
    /// The blocks that it covers, wholly or in part.
    blocks: BTreeSet<BlockIndex>,
}

/// A region that has been cut out into blocks of its own.
pub(super) struct Cut {
    /// The block that branches to `first`.
    pub before: Id,
    pub first: Id,
    /// The block that branches to `after`.
    pub last: Id,
    pub after: Id,
    /// All from `first` to `last`.
    pub blocks: BTreeSet<Id>,
}

impl Region {
    pub fn pick(pick: &mut Picker<'_>) -> Option<(Descriptor, Descriptor)> {
        let cx = pick.cx;
        let from = pick.point(|point| cx.can_cut(point))?;
        let structure = &cx.flow(from).structure;
        let is_level = |to: Point| structure.enclosing(to.block) == structure.enclosing(from.block);
        Some((cx.describe(from), pick.cut(|to| cx.dominates(from, to) && is_level(to))?))
    }

    /// A region that is small enough to copy.
    pub fn pick_short(pick: &mut Picker<'_>) -> Option<(Descriptor, Descriptor)> {
        const REACH: usize = 80;
        let cx = pick.cx;
        let from = pick.point(|point| cx.can_cut(point))?;
        let flow = cx.flow(from);
        let is_level = |to: Point| flow.structure.enclosing(to.block) == flow.structure.enclosing(from.block);
        let later =
            cx.code_of(from.function).iter().copied().skip_while(|&point| point != from).skip(1).take(REACH);
        let to = pick.one_of(later.filter(|&to| cx.dominates(from, to) && is_level(to) && cx.can_cut(to)));
        Some((cx.describe(from), cx.describe(to.unwrap_or(from))))
    }

    pub fn find(cx: &Context<'_>, from: Descriptor, to: Descriptor) -> Option<Region> {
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

    pub fn contains(&self, point: Point) -> bool {
        self.blocks.contains(&point.block)
            && (point.block != self.from.block || point.at >= self.from.at)
            && (point.block != self.to.block || point.at < self.to.at)
    }

    /// Its instructions, in layout order.
    pub fn points<'c>(&'c self, cx: &'c Context<'_>) -> impl Iterator<Item = Point> + 'c {
        cx.code_of(self.from.function).iter().copied().filter(|&point| self.contains(point))
    }

    /// Ends a block at each end of the region. The function must be as the context shows it.
    pub fn isolate(&self, edit: &mut Edit<'_>) -> Option<Cut> {
        let cx = edit.cx;
        let [first, after] = edit.fresh_ids()?;
        edit.seek(self.to);
        edit.fall_into(after)?;
        edit.seek(self.from);
        edit.fall_into(first)?;
        let label = |block| {
            if block == self.from.block { first } else { cx.block(Point { block, ..self.from }).label }
        };
        let blocks = self.blocks.iter().copied().map(label).collect();
        Some(Cut { before: cx.block(self.from).label, first, last: label(self.to.block), after, blocks })
    }

    /// The values that the region defines, each with the instructions outside it that use it.
    pub fn escaping(&self, cx: &Context<'_>) -> BTreeMap<Id, Vec<InstId>> {
        let mut escaping = BTreeMap::<Id, Vec<InstId>>::new();
        for &point in cx.code_of(self.from.function).iter().filter(|&&point| !self.contains(point)) {
            for value in cx.inst(point).ids() {
                if matches!(cx.home(value), Home::Code(def) if self.contains(def)) {
                    escaping.entry(value).or_default().push(cx.handle(point));
                }
            }
        }
        escaping
    }
}
