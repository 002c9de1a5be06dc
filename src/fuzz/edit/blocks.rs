//! Edits to the blocks of the cursor's function. These name a block by its label, and an instruction
//! by its handle, which unlike a [`Point`] stay right while the function changes.

use std::collections::BTreeSet;

use spirv::Op;

use super::Edit;
use crate::analysis::BlockIndex;
use crate::fuzz::context::Point;
use crate::ir::{Block, Id, InstId, Module};

/// A value of a phi, and the block that it comes from.
pub(in crate::fuzz) type Incoming = (Id, Id);

impl Edit<'_> {
    /// Moves the cursor to the start of a function's entry block.
    pub fn enter(&mut self, function: usize) {
        self.cursor = Point { function, block: BlockIndex::ENTRY, at: 0 };
    }

    pub fn position(&self, label: Id) -> Option<usize> {
        self.function().blocks.iter().position(|block| block.label == label)
    }

    pub fn block(&self, label: Id) -> Option<&Block> {
        Some(&self.function().blocks[self.position(label)?])
    }

    pub fn block_mut(&mut self, label: Id) -> Option<&mut Block> {
        let position = self.position(label)?;
        Some(&mut self.blocks_mut()[position])
    }

    fn seek_in(&mut self, label: Id, at: impl FnOnce(&Block, &Module) -> usize) -> Option<()> {
        let block = self.position(label)?;
        let at = at(&self.function().blocks[block], &self.module);
        self.cursor = Point { block: BlockIndex::new(block), at, ..self.cursor };
        Some(())
    }

    /// Moves the cursor to where a phi can go.
    pub fn seek_phis(&mut self, label: Id) -> Option<()> {
        self.seek_in(label, |_, _| 0)
    }

    /// Moves the cursor to the first place in a block where an ordinary instruction can go.
    pub fn seek_start(&mut self, label: Id) -> Option<()> {
        self.seek_in(label, Block::body_start)
    }

    /// Moves the cursor to the last such place.
    pub fn seek_end(&mut self, label: Id) -> Option<()> {
        self.seek_in(label, Block::body_end)
    }

    pub fn seek_before(&mut self, inst: InstId) -> Option<()> {
        let at = |block: &Block| block.insts.iter().position(|&other| other == inst);
        let (block, at) = BlockIndex::all()
            .zip(&self.function().blocks)
            .find_map(|(index, block)| Some((index, at(block)?)))?;
        self.cursor = Point { block, at, ..self.cursor };
        Some(())
    }

    /// Inserts an instruction that is in no list.
    pub fn place(&mut self, inst: InstId) {
        let Point { block, at, .. } = self.cursor;
        self.blocks_mut()[block.index()].insts.insert(at, inst);
        self.cursor.at += 1;
    }

    /// Takes an instruction out of its block, and leaves the cursor where it was.
    pub fn unlink(&mut self, inst: InstId) -> Option<()> {
        self.seek_before(inst)?;
        let Point { block, at, .. } = self.cursor;
        self.blocks_mut()[block.index()].insts.remove(at);
        Some(())
    }

    /// Adds a block at a position in the layout, with the cursor in it. It needs a terminator next.
    pub fn add_block(&mut self, position: usize) -> Option<Id> {
        let label = self.fresh()?;
        self.module_mut().create(Op::Label, Id::NONE, label, &[]);
        self.blocks_mut().insert(position, Block { label, insts: Vec::new() });
        self.cursor = Point { block: BlockIndex::new(position), at: 0, ..self.cursor };
        Some(label)
    }

    /// Adds a block that only branches to `target`, just before the block `next`.
    pub fn add_branch_block(&mut self, next: Id, target: Id) -> Option<Id> {
        let label = self.add_block(self.position(next)?)?;
        self.statement(Op::Branch, &[target.0])?;
        Some(label)
    }

    pub fn insert_blocks(&mut self, position: usize, blocks: Vec<Block>) {
        self.blocks_mut().splice(position..position, blocks);
    }

    /// Takes blocks out of the function, in layout order.
    pub fn take_blocks(&mut self, labels: &BTreeSet<Id>) -> Vec<Block> {
        self.blocks_mut().extract_if(.., |block| labels.contains(&block.label)).collect()
    }

    /// Gives a block another terminator.
    pub fn terminate(&mut self, label: Id, op: Op, operands: &[u32]) -> Option<()> {
        self.rewrite(self.block(label)?.terminator(), op, operands)
    }

    /// Makes a block the header of a selection. It must not be a header yet.
    pub fn declare_selection(&mut self, header: Id, merge: Id) -> Option<()> {
        self.seek_end(header)?;
        self.statement(Op::SelectionMerge, &[merge.0, 0])
    }

    /// Makes the terminator of `source` lead to `to` where it led to `from`.
    pub fn retarget(&mut self, source: Id, from: Id, to: Id) -> Option<()> {
        let terminator = self.block(source)?.terminator();
        self.module_mut().map_ids(terminator, |id| if id == from { to } else { id });
        Some(())
    }

    pub fn phis(&self, label: Id) -> Vec<InstId> {
        self.block(label).map(|block| block.phis(&self.module).collect()).unwrap_or_default()
    }

    pub fn incoming(&self, phi: InstId) -> Vec<Incoming> {
        self.module.inst(phi).incoming().collect()
    }

    /// The value that `phi` takes on the edge from `parent`.
    pub fn value_from(&self, phi: InstId, parent: Id) -> Option<Id> {
        self.module.inst(phi).incoming().find_map(|(value, other)| (other == parent).then_some(value))
    }

    pub fn set_incoming(&mut self, phi: InstId, incoming: impl IntoIterator<Item = Incoming>) -> Option<()> {
        self.rewrite(phi, Op::Phi, &phi_operands(incoming))
    }

    /// Inserts a phi with a fresh result.
    pub fn phi(&mut self, ty: Id, incoming: impl IntoIterator<Item = Incoming>) -> Option<Id> {
        self.value(Op::Phi, ty, &phi_operands(incoming))
    }

    /// Puts what `map` makes of each incoming pair in its place, in all phis of a block.
    pub fn map_incoming(&mut self, label: Id, map: impl Fn(Incoming) -> Vec<Incoming>) -> Option<()> {
        self.phis(label)
            .into_iter()
            .try_for_each(|phi| self.set_incoming(phi, self.incoming(phi).into_iter().flat_map(&map)))
    }

    /// Tells the phis of a block that the edge from `from` now comes from each of `to`.
    pub fn reparent(&mut self, label: Id, from: Id, to: &[Id]) -> Option<()> {
        self.map_incoming(label, |(value, parent)| {
            if parent == from {
                to.iter().map(|&parent| (value, parent)).collect()
            } else {
                vec![(value, parent)]
            }
        })
    }

    /// Adds a block through which the blocks that `is_source` accepts now reach `target`. It is also
    /// their merge block or continue target where `target` was, and has phis for their edges.
    pub fn interpose(&mut self, target: Id, is_source: impl Fn(Id) -> bool) -> Option<Id> {
        let sources = self.function().blocks.iter().filter(|block| is_source(block.label));
        let endings: Vec<InstId> =
            sources.flat_map(|block| &block.insts[block.body_end(&self.module)..]).copied().collect();
        let between = self.add_block(self.position(target)?)?;
        for inst in endings {
            self.module_mut().map_ids(inst, |id| if id == target { between } else { id });
        }
        for phi in self.phis(target) {
            let (moved, mut kept): (Vec<_>, Vec<_>) =
                self.incoming(phi).into_iter().partition(|&(_, parent)| is_source(parent));
            kept.push((self.phi(self.module.inst(phi).ty(), moved)?, between));
            self.set_incoming(phi, kept)?;
        }
        self.statement(Op::Branch, &[target.0])?;
        Some(between)
    }
}

fn phi_operands(incoming: impl IntoIterator<Item = Incoming>) -> Vec<u32> {
    incoming.into_iter().flat_map(|(value, parent)| [value.0, parent.0]).collect()
}
