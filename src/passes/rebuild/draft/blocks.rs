//! The draft's control flow.
//!
//! Blocks are made in structured order, so a construct is the range of blocks from its header up to its
//! merge block. A phi's operands are in the order of its block's predecessors.

use smallvec::SmallVec;
use spirv::Op;

use super::{Draft, Node, Position};
use crate::ir::{Id, InstId};

index_type! {
    /// A block of the draft.
    BlockId;
    /// An edge of the draft.
    EdgeId;
}

impl BlockId {
    /// Holds the nodes outside functions, and dominates every block.
    pub const GLOBAL: BlockId = BlockId::from_raw_unchecked(0);
}

impl Default for BlockId {
    fn default() -> Self {
        BlockId::GLOBAL
    }
}

/// A way from one block to another. No two join the same blocks.
#[derive(Clone, Copy, Debug)]
pub(in crate::passes::rebuild) struct Edge {
    pub from: BlockId,
    /// `None` until the walk gets there.
    pub to: Option<BlockId>,
}

/// How a block ends.
#[derive(Clone, Debug, Default)]
pub(in crate::passes::rebuild) enum Exit {
    /// It is still being filled, or nothing reaches it.
    #[default]
    Unreachable,
    Jump(EdgeId),
    /// The edges are for true and for false. `model` is the source's branch, which may have weights.
    Branch {
        condition: Id,
        edges: [EdgeId; 2],
        model: InstId,
    },
    Switch(Box<Switch>),
    /// By a node that branches nowhere, or that is a branch of a flat function.
    End(Id),
}

/// An `OpSwitch`. A *way* is a position in `edges`.
#[derive(Clone, Debug)]
pub(in crate::passes::rebuild) struct Switch {
    pub selector: Id,
    pub edges: Vec<EdgeId>,
    /// The way of the default.
    pub default: usize,
    pub cases: Vec<Case>,
    /// Whether a literal takes two words.
    pub is_wide: bool,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::passes::rebuild) struct Case {
    /// Below 32 bits, it keeps its extension to 32.
    pub literal: u64,
    pub way: usize,
}

impl Exit {
    #[inline]
    pub fn edges(&self) -> &[EdgeId] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch { edges, .. } => edges,
            Exit::Switch(switch) => &switch.edges,
            Exit::Unreachable | Exit::End(_) => &[],
        }
    }

    pub fn replace_edge(&mut self, old: EdgeId, new: EdgeId) {
        let edges = match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch { edges, .. } => edges,
            Exit::Switch(switch) => &mut switch.edges[..],
            Exit::Unreachable | Exit::End(_) => return,
        };
        edges.iter_mut().filter(|edge| **edge == old).for_each(|edge| *edge = new);
    }

    /// The node that it needs.
    #[inline]
    pub fn operand(&self) -> Option<Id> {
        match *self {
            Exit::Branch { condition: node, .. } | Exit::End(node) => Some(node),
            Exit::Switch(ref switch) => Some(switch.selector),
            Exit::Unreachable | Exit::Jump(_) => None,
        }
    }
}

/// What the merge instruction of a header says.
#[derive(Clone, Copy, Debug)]
pub(in crate::passes::rebuild) struct Construct {
    pub merge: BlockId,
    /// Only a loop has one.
    pub continue_target: Option<BlockId>,
    /// The source's merge instruction, which has the hints, or [`InstId::NONE`].
    pub model: InstId,
}

/// A basic block.
#[derive(Clone, Debug)]
pub(in crate::passes::rebuild) struct Block {
    pub label: Id,
    pub predecessors: SmallVec<[EdgeId; 2]>,
    pub exit: Exit,
    /// That of its terminator.
    pub position: Position,
    /// A node that must stand right before the terminator.
    pub trailer: Id,
    pub construct: Option<Construct>,
    /// Whether back edges lead to it. Its first predecessor is then the way in.
    pub is_loop_header: bool,
    /// Whether it belongs to an attempt that was given up, or to a dead construct.
    pub is_removed: bool,
    /// A block that was made later, and that comes right after this one.
    pub inserted: Option<BlockId>,
    /// The block whose place in the order it shares: itself, unless it was inserted.
    pub place: BlockId,
    pub dominator: BlockId,
    /// A further dominator, by which a search skips ahead (Myers, "An Applicative Random-Access Stack").
    skip: BlockId,
    depth: u32,
}

impl Block {
    pub(super) fn new(label: Id) -> Self {
        Block {
            label,
            predecessors: SmallVec::new(),
            exit: Exit::Unreachable,
            position: Position::default(),
            trailer: Id::NONE,
            construct: None,
            is_loop_header: false,
            is_removed: false,
            inserted: None,
            place: BlockId::GLOBAL,
            dominator: BlockId::GLOBAL,
            skip: BlockId::GLOBAL,
            depth: 0,
        }
    }
}

impl Draft {
    /// Adds a block with no predecessors yet. `origin` is its label in the source, if it has one.
    pub fn add_block(&mut self, origin: Id, dominator: BlockId) -> BlockId {
        let (place, parent) = (self.blocks.next_idx(), &self.blocks[dominator]);
        let above = &self.blocks[parent.skip];
        let is_even = parent.depth - above.depth == above.depth - self.blocks[above.skip].depth;
        let (skip, depth) = (if is_even { above.skip } else { dominator }, parent.depth + 1);
        let label = self.add_of_ids(
            Op::Label,
            Id::NONE,
            &[],
            Node { origin, block: place, flags: super::Flags::UNLISTED, ..Node::GLOBAL },
        );
        self.blocks.push(Block { place, dominator, skip, depth, ..Block::new(label) })
    }

    /// Adds a block that comes right after `before`, which dominates it.
    pub fn insert_block(&mut self, before: BlockId) -> BlockId {
        let block = self.add_block(Id::NONE, before);
        self.blocks[block].place = self.blocks[before].place;
        self.blocks[block].inserted = self.blocks[before].inserted.replace(block);
        block
    }

    #[inline]
    pub fn connect(&mut self, edge: EdgeId, to: BlockId) {
        self.edges[edge].to = Some(to);
        self.blocks[to].predecessors.push(edge);
    }

    /// Where an edge of a finished function leads.
    #[inline]
    pub fn target(&self, edge: EdgeId) -> BlockId {
        self.edges[edge].to.expect("the walk follows every edge of a block that it keeps")
    }

    /// `block`, and the blocks that were inserted after it.
    #[inline]
    pub fn with_inserted(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(Some(block), |&block| self.blocks[block].inserted)
    }

    /// The blocks of `range` that have not been removed, in order.
    pub fn in_order(&self, range: std::ops::Range<BlockId>) -> impl Iterator<Item = BlockId> + '_ {
        let made = (range.start.index()..range.end.index()).map(BlockId::new);
        let placed = made.filter(|&block| self.blocks[block].place == block);
        placed.flat_map(|block| self.with_inserted(block)).filter(|&block| !self.blocks[block].is_removed)
    }

    /// The dominator of `block` that is `depth` deep in the tree, or else `block`.
    #[inline]
    fn dominator_at(&self, mut block: BlockId, depth: u32) -> BlockId {
        while self.blocks[block].depth > depth {
            let Block { skip, dominator, .. } = self.blocks[block];
            block = if self.blocks[skip].depth >= depth { skip } else { dominator };
        }
        block
    }

    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.dominator_at(block, self.blocks[dominator].depth) == dominator
    }

    /// Whether `node` can be used at the end of `block`.
    #[inline]
    pub fn is_available(&self, node: Id, block: BlockId) -> bool {
        self[node].block == BlockId::GLOBAL || self.dominates(self[node].block, block)
    }

    /// The last block that dominates both.
    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        let (mut a, mut b) =
            (self.dominator_at(a, self.blocks[b].depth), self.dominator_at(b, self.blocks[a].depth));
        while a != b {
            let (first, second) = (&self.blocks[a], &self.blocks[b]);
            (a, b) = match first.skip == second.skip {
                true => (first.dominator, second.dominator),
                false => (first.skip, second.skip),
            };
        }
        a
    }
}
