//! Changing a function's blocks and branches, within the rules of structured control flow (§2.11).

mod merge;
mod prune;

pub(super) use merge::Merger;
pub(super) use prune::{Exit, Pruner};

use crate::analysis::{Cfg, Edges};
use crate::ir::{Function, Module};

/// Puts the blocks in an order in which each follows its dominators, and each construct its header.
pub(super) fn reorder_blocks(module: &Module, function: &mut Function, cfg: &mut Cfg) {
    cfg.rebuild(module, function, Edges::Structural);
    let mut blocks: Vec<_> = (0..).zip(std::mem::take(&mut function.blocks)).collect();
    blocks.sort_by_key(|&(index, _)| cfg.rank(index));
    function.blocks = blocks.into_iter().map(|(_, block)| block).collect();
}
