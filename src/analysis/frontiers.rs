//! Dominance frontiers: where a definition first meets others.

use super::cfg::Lists;
use super::{BlockIndex, Cfg, Dominators};

/// Enough of each block's dominance frontier to give the *iterated* frontier of any set.
///
/// A block on the way to a loop's back edge has that loop's header in its frontier. The headers
/// of the loops around it are in that header's frontier too, so they are left out here, which
/// keeps the lists linear in size however deep loops nest.
#[derive(Debug, Default)]
pub(crate) struct Frontiers {
    lists: Lists,
    pairs: Vec<(BlockIndex, BlockIndex)>,
    /// For each block, the join last added to its frontier, and the loop header in it.
    marks: Vec<(Option<BlockIndex>, Option<BlockIndex>)>,
}

impl Frontiers {
    pub fn rebuild(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.pairs.clear();
        self.marks.clear();
        self.marks.resize(cfg.len(), (None, None));
        // Inner loops first.
        for &join in cfg.order().iter().rev().filter(|&&block| cfg.predecessors(block).len() > 1) {
            for &source in cfg.predecessors(join).iter().filter(|&&source| cfg.is_reachable(source)) {
                let is_back_edge = dominators.dominates(join, source);
                let mut runner = Some(source);
                while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                    let (last_join, header) = &mut self.marks[block as usize];
                    if last_join.replace(join) == Some(join) {
                        break;
                    }
                    if is_back_edge && header.is_some_and(|header| header != block) {
                        runner = *header;
                        continue;
                    }
                    *header = if is_back_edge { Some(join) } else { *header };
                    self.pairs.push((block, join));
                    runner = dominators.parent(block);
                }
            }
        }
        self.lists.fill(cfg.len(), self.pairs.iter().copied());
    }

    #[inline]
    pub fn of(&self, block: BlockIndex) -> &[BlockIndex] {
        self.lists.get(block)
    }
}
