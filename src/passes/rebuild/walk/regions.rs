//! Keeping control flow structured (§2.11) where constructs have gone and others have come together.
//!
//! A branch may leave a construct only for its own merge block, or as a break or a continue. The return
//! of an inlined call is none of these, and nor is a break from a loop that has been unrolled. So when a
//! region is closed, it gets the cheapest construct that makes the branches to its end valid. And when a
//! branch would leave a loop or a switch for a block that it may not name, it goes to the merge block
//! instead, where a flag sends it on.

use smallvec::SmallVec;
use spirv::Op;

use super::edges::Edges;
use super::frames::{Frame, Kind, RETURN};
use super::joins::Phi;
use super::{Abandon, Step, Values, Walk};
use crate::analysis::{Marks, Rank, Shape};
use crate::ir::{Id, InstId};
use crate::passes::rebuild::draft::{BlockId, Construct, EdgeId, Exit, Flags, Switch};

/// What a region needs for the edges to its end to be valid.
enum Need {
    Nothing,
    /// This block's conditional branch becomes a selection that ends there.
    Selection(BlockId),
    /// The selection that this block heads is extended to there.
    Extension(BlockId),
    /// A switch with one case, from the end of this block.
    Switch(BlockId),
}

impl Walk<'_> {
    /// Joins the edges from inside a region to `target`, and gives their values if there are any edges.
    pub(super) fn close_region(&mut self, frame: &Frame, target: Rank) -> Step<Option<Values>> {
        let edges = self.take_pending(target, frame.first_edge);
        if edges.is_empty() {
            return Ok(None);
        }
        let is_structured = self.activation().outline.shape == Shape::Structured;
        let need = if is_structured { self.need_of(frame, &edges) } else { Need::Nothing };
        let crossing = match need {
            Need::Switch(header) => {
                self.wrap_in_switch(header, edges[0]);
                // What leaves the region before the switch begins is none of its business.
                let is_inside = |&edge: &EdgeId| {
                    self.draft.blocks[self.draft.edges[edge].from].place >= self.draft.blocks[header].place
                };
                let first = self.pending_since(frame.first_edge).map(|(edge, _)| edge).find(is_inside);
                first.map_or(Vec::new(), |first_edge| self.take_crossing_edges(frame.kind, first_edge))
            }
            _ => Vec::new(),
        };
        let (merge, values) = self.converge(frame, target, edges, crossing)?;
        match need {
            Need::Nothing => {}
            Need::Selection(header) | Need::Switch(header) => {
                let construct = Construct { merge, continue_target: None, model: InstId::NONE };
                self.draft.blocks[header].construct = Some(construct);
            }
            Need::Extension(header) => {
                let construct = self.draft.blocks[header].construct.as_mut().expect("it is a header");
                let old = std::mem::replace(&mut construct.merge, merge);
                self.draft.blocks[old].is_removed |= self.draft.blocks[old].predecessors.is_empty();
            }
        }
        Ok(values)
    }

    fn need_of(&self, frame: &Frame, edges: &[EdgeId]) -> Need {
        let draft = &self.draft;
        let is_jump = |block: BlockId| matches!(draft.blocks[block].exit, Exit::Jump(_));
        let from = draft.edges[edges[0]].from;
        if edges.len() == 1 && is_jump(from) && from == draft.blocks.last_idx() {
            return Need::Nothing;
        }
        let mut open = SmallVec::<[(BlockId, BlockId); 8]>::new();
        // The first block outside all constructs that chooses whether to leave, and the deepest way out.
        let (mut first, mut is_in_first, mut is_elsewhere) = (None, false, false);
        for block in draft.in_order(frame.block..draft.blocks.next_idx()) {
            if open.last().is_some_and(|&(_, merge)| merge == block) {
                open.pop();
            }
            open.extend(draft.blocks[block].construct.map(|construct| (block, construct.merge)));
            let leaves =
                draft.blocks[block].exit.edges().iter().any(|edge| edges.binary_search(edge).is_ok());
            match open.first() {
                _ if !leaves => {}
                None if is_jump(block) => {}
                None => _ = first.get_or_insert(block),
                Some(&(header, _)) if *first.get_or_insert(header) == header && open.len() == 1 => {
                    is_in_first = true
                }
                Some(_) => is_elsewhere = true,
            }
        }
        let Some(first) = first else { return Need::Nothing };
        let block = &draft.blocks[first];
        let goes_nowhere_else = || block.exit.edges().iter().all(|&edge| draft.edges[edge].to.is_none());
        match block.construct {
            _ if is_elsewhere || !matches!(block.exit, Exit::Branch { .. }) => Need::Switch(first),
            Some(Construct { merge, .. }) if is_in_first => match draft.blocks[merge].predecessors[..] {
                [] => Need::Extension(first),
                [way] if draft.edges[way].from == first || is_jump(draft.edges[way].from) => {
                    Need::Extension(first)
                }
                _ => Need::Switch(first),
            },
            // Its other way is a break, which some frame further out answers for.
            _ if edges.len() == 1 && goes_nowhere_else() => Need::Nothing,
            _ => Need::Selection(first),
        }
    }

    /// Moves the end of `block` to a new block that follows it. Gives that, and the edge between the two.
    pub(super) fn split_off_exit(&mut self, block: BlockId, like: EdgeId) -> (BlockId, EdgeId) {
        let tail = self.draft.insert_block(block);
        let edge = self.copy_edge(like, block);
        self.draft.connect(edge, tail);
        let head = &mut self.draft.blocks[block];
        let exit = std::mem::replace(&mut head.exit, Exit::Jump(edge));
        let (construct, trailer, position) =
            (head.construct.take(), std::mem::take(&mut head.trailer), head.position);
        exit.edges().iter().for_each(|&edge| self.draft.edges[edge].from = tail);
        let moved = &mut self.draft.blocks[tail];
        (moved.exit, moved.construct, moved.trailer, moved.position) = (exit, construct, trailer, position);
        (tail, edge)
    }

    fn wrap_in_switch(&mut self, header: BlockId, like: EdgeId) {
        let (selector, (_, edge)) = (self.draft.uint(0), self.split_off_exit(header, like));
        let switch = Switch { selector, edges: vec![edge], default: 0, cases: Vec::new(), is_wide: false };
        self.draft.blocks[header].exit = Exit::Switch(Box::new(switch));
    }

    /// Takes the pending edges from inside a loop or a switch that may not leave it as they would.
    fn take_crossing_edges(&mut self, kind: Kind, first: EdgeId) -> Vec<(Rank, Edges)> {
        // From a switch, one may break out of the loop around it, or continue that.
        let is_rolled_loop = kind == Kind::Loop && self.loops.last().is_some_and(|open| open.is_rolled());
        let around =
            &self.loops[self.activation().first_loop..self.loops.len() - usize::from(kind == Kind::Loop)];
        let around =
            around.last().filter(|open| open.is_rolled() && !is_rolled_loop).map(|open| self.facts_of(open));
        let is_allowed =
            |target| around.is_some_and(|it| it.end == target || it.continue_target == Some(target));
        let mut targets: SmallVec<[Rank; 2]> =
            self.pending_since(first).map(|(_, target)| target).filter(|&it| !is_allowed(it)).collect();
        targets.sort_unstable();
        targets.dedup();
        targets.into_iter().rev().map(|target| (target, self.take_pending(target, first))).collect()
    }

    /// Makes the merge block of a construct. It gives the values for `target` too, if the walk goes on there.
    pub(super) fn make_merge_block(
        &mut self,
        frame: &Frame,
        target: Rank,
    ) -> Step<(BlockId, Option<Values>)> {
        let edges = self.take_pending(target, frame.first_edge);
        let crossing = if let Kind::Selection(_) = frame.kind {
            Vec::new()
        } else {
            self.take_crossing_edges(frame.kind, frame.first_edge)
        };
        if !edges.is_empty() || !crossing.is_empty() {
            return self.converge(frame, target, edges, crossing);
        }
        // A continue construct has to reach its back edge from every block.
        if self.meter.is_in_continue {
            return Err(Abandon);
        }
        // No branch leads there, so what the source has there is left out.
        let activation = self.activation();
        let skipped = &activation.outline.block(activation.function, target).insts;
        self.has_pruned |= self.input.inst(skipped[0]).op() != Op::Unreachable;
        Ok((self.draft.add_block(self.label_of(target), frame.block), None))
    }

    /// Joins the edges to `target` with those that only pass through, and sends the latter on.
    fn converge(
        &mut self,
        frame: &Frame,
        target: Rank,
        mut edges: Edges,
        crossing: Vec<(Rank, Edges)>,
    ) -> Step<(BlockId, Option<Values>)> {
        let own = edges.len();
        crossing.iter().for_each(|(_, further)| edges.extend_from_slice(further));
        let block = self.join(&edges, target);
        if edges.len() > 1 && !matches!(frame.kind, Kind::Selection(_)) {
            self.memory.reconverged_at = self.draft.next_id();
        }
        let values = if own == 0 { None } else { Some(self.receive(&edges, target, 0..own)?) };
        let phis = values.as_ref().map_or(0, Values::len);
        if !crossing.is_empty()
            || frame.kind == Kind::Loop && self.has_superseded_values()
            || target != RETURN && edges.iter().any(|&it| self.carried_by(it).len() > phis)
        {
            self.merge_live_outs(frame, &edges, own, phis)?;
        }

        // All phis belong to the first block, so the branches come after them all.
        let (mut onward, mut first) = (Vec::new(), own);
        for (further, group) in &crossing {
            let range = first..first + group.len();
            first = range.end;
            let values = self.receive(&edges, *further, range.clone())?;
            let is_last = own == 0 && range.end == edges.len();
            let flag = (!is_last).then(|| {
                let inputs: Values =
                    (0..edges.len()).map(|at| self.draft.bool(range.contains(&at))).collect();
                let phi = Phi { ty: self.draft.type_of(inputs[0]), origin: Id::NONE, flags: Flags::empty() };
                self.make_phi(block, phi, &inputs)
            });
            onward.push((*further, values, flag));
        }
        for (further, values, flag) in onward {
            let edge = self.post(further, &values);
            let Some(condition) = flag else {
                self.end_block(Exit::Jump(edge));
                break;
            };
            let otherwise = self.new_edge(&[]);
            self.end_block(Exit::Branch { condition, edges: [edge, otherwise], model: InstId::NONE });
            self.join(&[otherwise], RETURN);
        }
        Ok((block, values))
    }

    /// The ids that are defined in the blocks of `frame` and used after them.
    pub(super) fn live_outs(&self, frame: &Frame) -> Values {
        self.source.live_ranges(self.activation().index).leaving(frame.start..frame.end).collect()
    }

    /// Gives each value that leaves `frame` a phi, unless one node stands for it on every edge. Of the first
    /// `own` edges, those that carry more than `phis` values carry these too.
    ///
    /// A break or a continue may pass the current block by. The loop then keeps what stood for the value before, and
    /// merges it again at its continue target and its merge block.
    pub(super) fn merge_live_outs(
        &mut self,
        frame: &Frame,
        edges: &[EdgeId],
        own: usize,
        phis: usize,
    ) -> Step {
        let is_passed_by = self.pending_since(frame.first_edge).next().is_some();
        for (nth, id) in self.live_outs(frame).into_iter().enumerate() {
            let def = self.input.def(id);
            if def.op() == Op::Variable || def.ty() == Id::NONE {
                continue;
            }
            let input = |(at, &edge): (usize, &EdgeId)| {
                let carried = self.carried_by(edge).get(phis + nth).copied().filter(|_| at < own);
                let mut nodes = [carried.unwrap_or(self.values[id])].into_iter().chain(self.superseded(id));
                nodes.find(|&it| self.draft.is_available(it, self.draft.edges[edge].from)).unwrap_or(Id::NONE)
            };
            let inputs: Values = edges.iter().enumerate().map(input).collect();
            // Of the value's decorations, only its precision and `NonUniform` carry over.
            let marks = self.source.marks(id);
            let origin = if marks.contains(Marks::DECORATED) && !marks.contains(Marks::NON_UNIFORM) {
                Id::NONE
            } else {
                id
            };
            let precision = if marks.contains(Marks::RELAXED) { Flags::RELAXED } else { Flags::empty() };
            let phi = Phi { ty: self.value(def.ty()), origin, flags: Flags::REWRITTEN | precision };
            let value = match self.common_value(self.block, &inputs) {
                Some(value) => value,
                None if self.input.is_pinned(id) || !self.may_merge(phi.ty, &inputs) => return Err(Abandon),
                None => self.make_phi(self.block, phi, &inputs),
            };
            // A value that comes along none of these edges may leave by another.
            let Some(value) = value.get() else { continue };
            let before = std::mem::replace(&mut self.values[id], value);
            if is_passed_by && before != value && before != Id::NONE {
                self.note_superseded(id, before);
            }
        }
        Ok(())
    }
}
