//! Where each block of a finished draft lies, and which nodes it holds.

use std::ops::Range;

use index_vec::IndexVec;
use smallvec::SmallVec;
use spirv::Op;

use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, Draft, Flags, PerNode};

/// What is known of one block.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockLayout {
    /// A position in [`Draft::functions`].
    pub function: usize,
    /// The header of the innermost construct around it, not counting one that it heads.
    pub enclosing: Option<BlockId>,
    /// The header whose merge block or continue target it is.
    pub exit_of: Option<BlockId>,
    /// Whether its branch is live, and for a header whether its construct is.
    pub is_kept: bool,
    /// The first of its phis and variables, and the first of its other nodes.
    first: [Id; 2],
    /// The block that is written as the rest of this one.
    pub joined: Option<BlockId>,
    /// The block that this one is written as a later part of.
    pub head: Option<BlockId>,
}

pub(super) struct Layout {
    pub places: IndexVec<BlockId, BlockLayout>,
    /// The blocks of all functions, in order. Some may have been removed since.
    pub order: Vec<BlockId>,
    /// For each function, its part of `order`.
    pub functions: Vec<Range<usize>>,
    /// For each node in a list, the one after it.
    next: PerNode<Id>,
    /// The live nodes outside functions.
    pub globals: Vec<Id>,
}

impl Layout {
    pub fn new(draft: &Draft) -> Self {
        let mut places = index_vec::index_vec![BlockLayout::default(); draft.blocks.len()];
        let (mut order, mut functions) = (Vec::with_capacity(draft.blocks.len()), Vec::new());
        for (position, function) in draft.functions.iter().enumerate() {
            let (first, mut open) = (order.len(), SmallVec::<[(BlockId, BlockId); 16]>::new());
            for block in draft.in_order(function.blocks.clone()) {
                if open.last().is_some_and(|&(_, merge)| merge == block) {
                    open.pop();
                }
                (places[block].function, places[block].enclosing) = (position, open.last().map(|it| it.0));
                order.push(block);
                let Some(construct) = draft.blocks[block].construct else { continue };
                places[construct.merge].exit_of = Some(block);
                if let Some(target) = construct.continue_target.filter(|&target| target != block) {
                    places[target].exit_of = Some(block);
                }
                open.extend(function.is_structured.then_some((block, construct.merge)));
            }
            functions.push(first..order.len());
        }
        Layout { places, order, functions, next: PerNode::default(), globals: Vec::with_capacity(128) }
    }

    /// Lists the live nodes of each block.
    pub fn list_code(&mut self, draft: &Draft) {
        self.next = PerNode::new(draft, Id::NONE);
        self.globals.clear();
        self.places.iter_mut().for_each(|place| place.first = [Id::NONE; 2]);
        for node in draft.ids_from(Id::NONE).rev() {
            let facts = &draft[node];
            if facts.flags & (Flags::LIVE | Flags::ALIAS | Flags::UNLISTED) != Flags::LIVE {
                continue;
            }
            if facts.block == BlockId::GLOBAL {
                self.globals.push(node);
                continue;
            }
            let is_body = !matches!(draft.op(node), Op::Phi | Op::Variable | Op::UntypedVariableKHR);
            let first = &mut self.places[facts.block].first[usize::from(is_body)];
            self.next[node] = std::mem::replace(first, node);
        }
    }

    /// Adds new nodes to the end of a block.
    pub fn append(&mut self, draft: &Draft, block: BlockId, nodes: &[Id]) {
        let Some(&first) = nodes.first() else { return };
        self.next.catch_up(draft, Id::NONE);
        match self.body(block).last() {
            Some(last) => self.next[last] = first,
            None => self.places[block].first[1] = first,
        }
        nodes.windows(2).for_each(|pair| self.next[pair[0]] = pair[1]);
    }

    #[inline]
    fn list(&self, first: Id) -> impl Iterator<Item = Id> + Clone + '_ {
        std::iter::successors(first.get(), |&node| self.next[node].get())
    }

    /// The phis of a block, or the variables of an entry block.
    #[inline]
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = Id> + Clone + '_ {
        self.list(self.places[block].first[0])
    }

    /// The nodes after those, up to the terminator.
    #[inline]
    pub fn body(&self, block: BlockId) -> impl Iterator<Item = Id> + Clone + '_ {
        self.list(self.places[block].first[1])
    }

    /// The header of the innermost construct that decides how often `block` runs: a loop's header is part of
    /// its own loop.
    #[inline]
    pub fn runs_in(&self, draft: &Draft, block: BlockId) -> Option<BlockId> {
        if draft.blocks[block].is_loop_header { Some(block) } else { self.places[block].enclosing }
    }

    /// The block under whose label `block` is written.
    #[inline]
    pub fn head(&self, block: BlockId) -> BlockId {
        self.places[block].head.unwrap_or(block)
    }
}
