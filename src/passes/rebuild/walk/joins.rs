//! Where edges meet: the new block, and the phis for what they carry.

use std::ops::Range;

use smallvec::SmallVec;
use spirv::{Op, SelectionControl};

use super::choices::Choice;
use super::edges::Edges;
use super::emit::Candidate;
use super::frames::RETURN;
use super::{Abandon, Step, Values, Walk};
use crate::analysis::{Header, Rank};
use crate::ir::{Id, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, EdgeId, Exit, Flags, Node, SlotId};

/// What a new phi is to be, but for its operands.
#[derive(Clone, Copy)]
pub(super) struct Phi {
    pub ty: Id,
    pub origin: Id,
    pub flags: Flags,
}

impl Phi {
    pub fn candidate<'s>(self, op: Op, operands: &[u32]) -> Candidate<'s> {
        Candidate { origin: self.origin, flags: self.flags, ..Candidate::new(op, self.ty, operands) }
    }
}

impl Walk<'_> {
    /// Makes the block that `edges` lead to, and goes on in it. It stands for the source's block `target`.
    pub(super) fn join(&mut self, edges: &[EdgeId], target: Rank) -> BlockId {
        // A loop's header is made once the loop is entered, and this block only leads there.
        let facts = self.activation().outline.blocks.get(target);
        let origin = facts.filter(|it| !matches!(it.header, Header::Loop(_))).map_or(Id::NONE, |it| it.label);
        match *edges {
            [edge] => self.follow_edge(edge, origin),
            _ => self.merge_edges(edges, origin),
        }
        self.block
    }

    #[inline(always)]
    fn follow_edge(&mut self, edge: EdgeId, origin: Id) {
        self.block = self.draft.add_block(origin, self.draft.edges[edge].from);
        self.draft.connect(edge, self.block);
        self.state = self.arrivals[edge].state.unwrap_or_default();
        if self.does(Tasks::REUSE) {
            self.assume_taken(edge);
        }
    }

    #[inline(never)]
    fn merge_edges(&mut self, edges: &[EdgeId], origin: Id) {
        let source_of = |edge: EdgeId| self.draft.edges[edge].from;
        let branches =
            edges.iter().filter(|&&it| !matches!(self.draft.blocks[source_of(it)].exit, Exit::Jump(_)));
        let parted = (branches.count() > 1).then(|| self.part_twins(edges));
        let ways = parted.as_deref().unwrap_or(edges);
        let sources = ways.iter().rev().map(|&edge| self.draft.edges[edge].from);
        let dominator = sources.reduce(|a, b| self.draft.common_dominator(a, b)).expect("there is an edge");
        self.block = self.draft.add_block(origin, dominator);
        ways.iter().for_each(|&edge| self.draft.connect(edge, self.block));
        self.join_states(ways);
    }

    /// Leads an edge through a block of its own if another of `edges` comes from the same block.
    fn part_twins(&mut self, edges: &[EdgeId]) -> Edges {
        let mut edges = Edges::from_slice(edges);
        let branches = edges.iter().enumerate().map(|(at, &edge)| (self.draft.edges[edge].from, at));
        let mut sources: SmallVec<[(BlockId, usize); 4]> =
            branches.filter(|&(from, _)| !matches!(self.draft.blocks[from].exit, Exit::Jump(_))).collect();
        sources.sort_unstable();
        for pair in sources.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let (from, at) = pair[1];
            let between = self.draft.add_block(Id::NONE, from);
            self.draft.connect(edges[at], between);
            edges[at] = self.copy_edge(edges[at], between);
            self.draft.blocks[between].exit = Exit::Jump(edges[at]);
        }
        edges
    }

    /// The values for the phis of `target`, in the block where `edges` have just been joined. Only the edges
    /// at the positions `meant` carry any.
    #[inline(always)]
    pub(super) fn receive(&mut self, edges: &[EdgeId], target: Rank, meant: Range<usize>) -> Step<Values> {
        let mut values = Values::new();
        if target == RETURN {
            if let Some(receiver) = self.receiver_of_result() {
                values.push(self.receive_one(edges, meant, 0, receiver)?);
            }
        } else if self.activation().outline.blocks[target].head != 0 {
            for phi in self.phis(target) {
                values.push(self.receive_one(edges, meant.clone(), values.len(), phi)?);
            }
        }
        Ok(values)
    }

    /// What stands for the `nth` value that the edges carry, which goes to `receiver`.
    fn receive_one(
        &mut self,
        edges: &[EdgeId],
        meant: Range<usize>,
        nth: usize,
        receiver: InstId,
    ) -> Step<Id> {
        let (receiver, mut inputs) = (self.input.inst(receiver), Values::new());
        for (at, &edge) in edges.iter().enumerate() {
            let carried = self.carried_by(edge).get(nth).filter(|_| meant.contains(&at));
            inputs.push(carried.copied().unwrap_or(Id::NONE));
        }
        let origin = if receiver.op() == Op::Function { Id::NONE } else { receiver.result() };
        let phi = Phi { ty: self.value(receiver.ty()), origin, flags: Flags::ALREADY_FOLDED };
        let was_phi = receiver.op() == Op::Phi && !inputs.contains(&Id::NONE);
        match self.common_value(self.block, &inputs) {
            Some(value) => Ok(value),
            None if was_phi || self.may_merge(phi.ty, &inputs) => Ok(self.make_phi(self.block, phi, &inputs)),
            None => Err(Abandon),
        }
    }

    /// The one value that can stand for all of `inputs` in `block`. [`Id::NONE`] is an undefined value.
    #[inline]
    pub(super) fn common_value(&self, block: BlockId, inputs: &[Id]) -> Option<Id> {
        let is_defined = |&value: &Id| value != Id::NONE && self.draft.op(value) != Op::Undef;
        let mut defined = inputs.iter().copied().filter(is_defined).map(|value| self.draft.resolve(value));
        let Some(first) = defined.next() else { return Some(inputs[0]) };
        // An undefined value may as well be this one, if this one is there to be used.
        let is_there = || self.draft.is_available(first, self.draft.blocks[block].dominator);
        (defined.all(|other| other == first) && (inputs.iter().all(is_defined) || is_there()))
            .then_some(first)
    }

    /// Whether a phi that the source does not have may choose between `inputs`.
    pub(super) fn may_merge(&mut self, ty: Id, inputs: &[Id]) -> bool {
        let may_be_used =
            |&value: &Id| self.draft[value].slot == SlotId::NONE && self.allows_new_use_of(value);
        inputs.iter().all(may_be_used) && self.allows_phi_of(ty)
    }

    #[inline]
    pub(super) fn allows_new_use_of(&self, value: Id) -> bool {
        self.source.features().allows_new_use_of(&self.draft.module, &self.draft.env.decorations, value)
    }

    #[inline]
    pub(super) fn allows_phi_of(&mut self, ty: Id) -> bool {
        let (features, module) = (self.source.features(), &self.draft.module);
        let takes_resources = self.does(Tasks::RESOURCES);
        let ask =
            || features.allows_phi_of(module, ty) || takes_resources && features.holds_resource(module, ty);
        match self.draft.op(ty) {
            Op::TypeStruct | Op::TypeArray => *self.contents.phi_types.entry(ty).or_insert_with(ask),
            _ => ask(),
        }
    }

    /// The operand words of a phi with these inputs. The parents are filled in when it is written.
    pub(super) fn phi_operands(&mut self, ty: Id, inputs: &[Id]) -> SmallVec<[u32; 8]> {
        let mut operands = SmallVec::from_elem(0, 2 * inputs.len());
        for (operand, input) in operands.iter_mut().step_by(2).zip(inputs) {
            *operand = input.get().unwrap_or_else(|| self.draft.undef(ty)).0;
        }
        operands
    }

    /// The value that is each of `inputs` when `block`, which heads no loop, is reached by that edge.
    pub(super) fn make_phi(&mut self, block: BlockId, phi: Phi, inputs: &[Id]) -> Id {
        if let (&[a, b], true) = (inputs, self.does(Tasks::FLATTEN))
            && self.draft.module.is_constant(a)
            && self.draft.module.is_constant(b)
            && let Some(Choice { condition, values: [a, b] }) = self.choice_at(block, [a, b])
            && !self.must_branch(self.draft.blocks[block].dominator)
            && self.draft.selects_by_scalar(phi.ty)
        {
            // The rules can see through this, and the selection may go.
            let phi = Phi { flags: phi.flags - Flags::ALREADY_FOLDED, ..phi };
            return self.emit_in(block, phi.candidate(Op::Select, &[condition.0, a.0, b.0]));
        }
        let operands = self.phi_operands(phi.ty, inputs);
        let node = self.add_phi(block, phi, &operands);
        self.number(node)
    }

    /// Adds a phi to `block`. In a loop's header it has no operands until the back edges are known.
    pub(super) fn add_phi(&mut self, block: BlockId, phi: Phi, operands: &[u32]) -> Id {
        if phi.flags.contains(Flags::RELAXED) || !self.source.marks(phi.origin).is_empty() {
            return self.add_in(block, phi.candidate(Op::Phi, operands));
        }
        self.meter.size += 1;
        let node = Node { origin: phi.origin, block, flags: phi.flags, ..Node::GLOBAL };
        self.draft.add_of_ids(Op::Phi, phi.ty, operands, node)
    }

    /// Whether the branch at the end of `header` is marked `DontFlatten`.
    fn must_branch(&self, header: BlockId) -> bool {
        matches!(self.draft.blocks[header].exit, Exit::Branch { model, .. } if self.is_marked_dont_flatten(model))
    }

    /// The same for a branch or a switch of the source.
    pub(super) fn is_marked_dont_flatten(&self, terminator: InstId) -> bool {
        let merge = InstId(terminator.0.saturating_sub(1));
        self.source.selection_control(merge).contains(SelectionControl::DONT_FLATTEN)
    }
}
