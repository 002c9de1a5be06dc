//! The dominator tree, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".

use index_vec::IndexVec;

use super::cfg::{BlockIndex, Cfg};

/// The dominator tree of the reachable blocks of a [`Cfg`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Dominators {
    parents: IndexVec<BlockIndex, BlockIndex>,
    /// Each block's position in preorder, and the size of its subtree.
    spans: IndexVec<BlockIndex, (u32, u32)>,
    is_reducible: bool,
}

const NONE: BlockIndex = BlockIndex::from_raw_unchecked(u32::MAX);

impl Dominators {
    /// The tree of `cfg`. With many functions, [rebuild](Self::rebuild) one value instead.
    #[cfg(feature = "fuzz")]
    pub fn new(cfg: &Cfg) -> Self {
        let mut dominators = Dominators::default();
        dominators.rebuild(cfg);
        dominators
    }

    /// Makes this the tree of `cfg`.
    pub fn rebuild(&mut self, cfg: &Cfg) {
        self.parents.clear();
        self.parents.resize(cfg.len(), NONE);
        self.spans.clear();
        self.spans.resize(cfg.len(), (u32::MAX, 0));

        if cfg.len() == 0 {
            return;
        }
        self.parents[BlockIndex::ENTRY] = BlockIndex::ENTRY;
        self.sweep(cfg);
        self.number(cfg);
        // One sweep ignores back edges, which is right if each leads to a dominator of its source.
        self.is_reducible = cfg.order().iter().all(|&block| {
            let mut targets = cfg.successors(block).iter();
            targets.all(|&target| cfg.rank(target) > cfg.rank(block) || self.dominates(target, block))
        });
        if !self.is_reducible {
            while self.sweep(cfg) {}
            self.number(cfg);
        }
    }

    /// Sets each block's parent to the common ancestor of its visited predecessors.
    fn sweep(&mut self, cfg: &Cfg) -> bool {
        let mut changed = false;
        for &block in &cfg.order()[1..] {
            let mut parent = NONE;
            // Latest first, so that the many exits of a long region share one walk up the tree.
            for &source in cfg.predecessors(block).iter().rev() {
                if self.parents[source] != NONE {
                    parent = if parent == NONE { source } else { self.common_ancestor(cfg, parent, source) };
                }
            }
            changed |= std::mem::replace(&mut self.parents[block], parent) != parent;
        }
        changed
    }

    fn common_ancestor(&self, cfg: &Cfg, mut a: BlockIndex, mut b: BlockIndex) -> BlockIndex {
        while a != b {
            let later = if cfg.rank(a) > cfg.rank(b) { &mut a } else { &mut b };
            *later = self.parents[*later];
        }
        a
    }

    /// Numbers the tree in preorder, with children in the order of the graph.
    fn number(&mut self, cfg: &Cfg) {
        let order = cfg.order();
        order.iter().for_each(|&block| self.spans[block].1 = 1);
        for &block in order[1..].iter().rev() {
            self.spans[self.parents[block]].1 += self.spans[block].1;
        }
        // A size restarts at one when its block is placed, and grows back as the children are.
        self.spans[BlockIndex::ENTRY] = (0, 1);
        for &block in &order[1..] {
            let size = self.spans[block].1;
            let parent = &mut self.spans[self.parents[block]];
            let position = parent.0 + parent.1;
            parent.1 += size;
            self.spans[block] = (position, 1);
        }
    }

    /// Whether every cycle is entered through one block only.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }

    /// The immediate dominator of a reachable block other than the entry.
    #[inline]
    pub fn parent(&self, block: BlockIndex) -> Option<BlockIndex> {
        Some(self.parents[block]).filter(|&parent| block != BlockIndex::ENTRY && parent != NONE)
    }

    /// Whether both are reachable, and every path to `block` passes `dominator` or ends there.
    #[inline]
    pub fn dominates(&self, dominator: BlockIndex, block: BlockIndex) -> bool {
        let (start, size) = self.spans[dominator];
        self.spans[block].0.wrapping_sub(start) < size
    }
}
