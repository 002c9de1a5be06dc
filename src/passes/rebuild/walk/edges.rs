//! Edges whose targets the walk has not reached yet.
//!
//! The next block to visit is always the first in structured order that an edge leads to. So every way
//! into a block is known when it is entered, but for back edges, and a block that none leads to costs nothing.

use smallvec::SmallVec;

use super::contents::State;
use super::frames::{Kind, RETURN};
use super::{Abandon, Activation, Cursor, Step, Values, Walk};
use crate::analysis::{Header, Rank};
use crate::ir::{Id, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, Edge, EdgeId, Exit};

pub(super) type Edges = SmallVec<[EdgeId; 4]>;

/// The edges that wait for one block, oldest first.
pub(super) struct Pending {
    rank: Rank,
    edges: Edges,
}

/// What comes along an edge.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// What the variables hold. It is `None` on the back edge of a continue target that nothing reaches.
    pub state: Option<State>,
    /// The block that it waits for, if it is among the pending edges.
    pub target: Option<Rank>,
    /// Where its values are in [`Walk::arguments`].
    arguments: (u32, u32),
}

impl<'s> Walk<'s> {
    /// Makes an edge from the current block, which leads nowhere yet.
    #[inline]
    pub(super) fn new_edge(&mut self, values: &[Id]) -> EdgeId {
        self.contents.forest.freeze();
        let arguments = (self.arguments.len() as u32, (self.arguments.len() + values.len()) as u32);
        values.iter().for_each(|&value| self.arguments.push(value));
        self.arrivals.push(Arrival { state: Some(self.state), target: None, arguments });
        self.draft.edges.push(Edge { from: self.block, to: None })
    }

    /// Makes an edge from `from` along which the same comes as along `like`.
    pub(super) fn copy_edge(&mut self, like: EdgeId, from: BlockId) -> EdgeId {
        self.arrivals.push(Arrival { target: None, ..self.arrivals[like] });
        self.draft.edges.push(Edge { from, to: None })
    }

    #[inline]
    pub(super) fn carried_by(&self, edge: EdgeId) -> &[Id] {
        let (start, end) = self.arrivals[edge].arguments;
        &self.arguments[start as usize..end as usize]
    }

    /// Has `edge` carry `values` too.
    pub(super) fn carry_more(&mut self, edge: EdgeId, values: &[Id]) {
        let ((start, end), new_start) = (self.arrivals[edge].arguments, self.arguments.len() as u32);
        self.arguments.extend_from_within(start as usize..end as usize);
        self.arguments.extend_from_slice(values);
        self.arrivals[edge].arguments = (new_start, self.arguments.len() as u32);
    }

    /// Makes an edge from the current block that waits for the block `target`.
    pub(super) fn post(&mut self, target: Rank, values: &[Id]) -> EdgeId {
        let edge = self.new_edge(values);
        self.arrivals[edge].target = Some(target);
        match self.find_pending(target) {
            Ok(at) => self.pending[at].edges.push(edge),
            Err(at) => self
                .pending
                .insert(at, Pending { rank: target, edges: Edges::from_buf_and_len([edge; 4], 1) }),
        }
        edge
    }

    /// The list is sorted with the next block last.
    #[inline]
    fn find_pending(&self, rank: Rank) -> Result<usize, usize> {
        let first = self.activation().first_pending;
        let found = match self.pending[first..] {
            // Most edges lead to the next block, or to one before it.
            [.., Pending { rank: next, .. }] if next == rank => return Ok(self.pending.len() - 1),
            [.., Pending { rank: next, .. }] if next > rank => return Err(self.pending.len()),
            ref all => all.binary_search_by(|other| rank.cmp(&other.rank)),
        };
        found.map(|at| first + at).map_err(|at| first + at)
    }

    #[inline]
    pub(super) fn next_pending(&self) -> Option<Rank> {
        self.pending[self.activation().first_pending..].last().map(|pending| pending.rank)
    }

    /// Takes the edges to `target` that are no older than `first`.
    pub(super) fn take_pending(&mut self, target: Rank, first: EdgeId) -> Edges {
        let Ok(at) = self.find_pending(target) else { return Edges::new() };
        let (is_next, edges) = (at + 1 == self.pending.len(), &mut self.pending[at].edges);
        let taken = match edges.partition_point(|&edge| edge < first) {
            0 if is_next => self.pending.pop().map(|next| next.edges).unwrap_or_default(),
            0 => self.pending.remove(at).edges,
            older => edges.drain(older..).collect(),
        };
        taken.iter().for_each(|&edge| self.arrivals[edge].target = None);
        taken
    }

    /// The pending edges that are no older than `first`, with their targets.
    pub(super) fn pending_since(&self, first: EdgeId) -> impl Iterator<Item = (EdgeId, Rank)> + '_ {
        let arrivals = self.arrivals.raw[first.index()..].iter().enumerate();
        arrivals.filter_map(move |(at, arrival)| Some((first + at, arrival.target?)))
    }

    #[inline(always)]
    pub(super) fn phis(&self, block: Rank) -> impl Iterator<Item = InstId> + use<'s> {
        let (input, &Activation { function, outline, .. }) = (self.input, self.activation());
        let head = &outline.block(function, block).insts[..outline.blocks[block].head as usize];
        head.iter().copied().filter(|&inst| input.inst(inst).op() == spirv::Op::Phi)
    }

    /// What a return gives its value to, unless it has none: the inlined call, or else the function.
    pub(super) fn receiver_of_result(&self) -> Option<InstId> {
        let (input, Activation { function, call, .. }) = (self.input, self.activation());
        let receiver = call.as_ref().map_or(input.def_id(function.id), |call| call.inst);
        (input.def(input.inst(receiver).ty()).op() != spirv::Op::TypeVoid).then_some(receiver)
    }

    /// What the block that is being visited gives to the phis of `target`.
    #[inline(always)]
    pub(super) fn values_for(&mut self, target: Rank) -> Values {
        let mut values = Values::new();
        if self.activation().outline.blocks[target].head != 0 {
            self.add_values_for(target, &mut values);
        }
        values
    }

    fn add_values_for(&mut self, target: Rank, values: &mut Values) {
        let parent = self.label_of(self.rank);
        for phi in self.phis(target) {
            values.push(self.source.incoming(phi, parent).map_or(Id::NONE, |id| self.operand(id)));
        }
    }

    /// Makes the edge for a branch of the block that is being visited.
    pub(super) fn edge_to(&mut self, target: Rank) -> Step<EdgeId> {
        let values = self.values_for(target);
        if target > self.rank {
            return Ok(self.post(target, &values));
        }
        let (edge, first) = (self.new_edge(&values), self.activation().first_loop);
        let open = self.loops[first..].iter_mut().rev().find(|open| open.header == target).ok_or(Abandon)?;
        open.back_edges.push(edge);
        Ok(edge)
    }

    #[inline]
    pub(super) fn end_block(&mut self, exit: Exit) {
        let block = &mut self.draft.blocks[self.block];
        (block.exit, block.position) = (exit, self.position);
    }

    /// Ends the current block with a jump to a new one, and gives that.
    pub(super) fn start_new_block(&mut self, origin: Id) -> BlockId {
        let edge = self.new_edge(&[]);
        self.end_block(Exit::Jump(edge));
        self.block = self.draft.add_block(origin, self.block);
        self.draft.connect(edge, self.block);
        self.block
    }

    /// Goes from the current block to the later block `target`: at once if nothing else is due before it.
    pub(super) fn go_to(&mut self, target: Rank, values: &[Id]) -> Step {
        if self.next_pending().is_none_or(|next| next > target) {
            while self.frames.last().is_some_and(|it| it.kind == Kind::Region && it.end == target) {
                self.pop_frame();
            }
            match self.frames.last() {
                Some(frame) if frame.kind == Kind::Call && target == RETURN => {
                    return self.return_to_caller(values);
                }
                Some(frame) if frame.end <= target => {}
                _ => return self.begin_block(target, values),
            }
        }
        let edge = self.post(target, values);
        self.end_block(Exit::Jump(edge));
        Ok(())
    }

    pub(super) fn enter_pending(&mut self, target: Rank) -> Step {
        let edges = self.take_pending(target, EdgeId::new(0));
        self.join(&edges, target);
        let values = self.receive(&edges, target, 0..edges.len())?;
        self.begin_block(target, &values)
    }

    /// Goes on in the current block with the source's block `rank`, whose phis get `values`.
    #[inline(always)]
    fn begin_block(&mut self, rank: Rank, values: &[Id]) -> Step {
        match self.activation().outline.blocks[rank].header {
            Header::Loop(index) => self.enter_loop(index, Values::from_slice(values)),
            _ => {
                self.enter_block(rank, values);
                Ok(())
            }
        }
    }

    /// Puts the cursor at the start of a block, and gives its phis their values.
    #[inline(always)]
    pub(super) fn enter_block(&mut self, rank: Rank, values: &[Id]) {
        self.cursor = Some(Cursor { rank, at: 0 });
        if !values.is_empty() {
            self.define_phis(rank, values);
        }
    }

    fn define_phis(&mut self, rank: Rank, values: &[Id]) {
        for (phi, &value) in self.phis(rank).zip(values) {
            let phi = self.input.inst(phi);
            let ty = self.value(phi.ty());
            let value = value.get().unwrap_or_else(|| self.draft.undef(ty));
            if self.plan.options.explain
                && self.draft[value].origin != phi.result()
                && self.does(Tasks::SIMPLIFY)
            {
                self.remarks.explain_source(&self.draft, self.input, (phi, self.position), "phi", value);
            }
            self.define(phi.result(), value);
        }
    }

    /// The label that the block `rank` has in the source. [`RETURN`] has none.
    #[inline]
    pub(super) fn label_of(&self, rank: Rank) -> Id {
        self.activation().outline.blocks.get(rank).map_or(Id::NONE, |facts| facts.label)
    }
}
