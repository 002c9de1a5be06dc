//! Removes the edges that are never taken, and the blocks that only they reach.
//!
//! A construct whose header no longer chooses (or, for a loop, no longer repeats) is dissolved
//! where its exits allow. While a header lives, its merge block and continue target must exist, so
//! an unreachable one stays as a stub.

use smallvec::SmallVec;
use spirv::{Op, SelectionControl};

use crate::analysis::{BlockIndex, Construct};
use crate::ir::{Id, InstId};
use crate::passes::settle::{Progress, Steps, Work};

/// Where execution can go from a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::passes) enum Exit {
    /// The block is never reached.
    Never,
    /// To any of its targets.
    Any,
    /// To this one of its targets.
    Only(BlockIndex),
}

impl Exit {
    /// Whether the edge to the successor `block` can be taken.
    #[inline]
    pub fn leads_to(self, block: BlockIndex) -> bool {
        self == Exit::Any || self == Exit::Only(block)
    }
}

/// What becomes of a block.
#[derive(Clone, Copy, Default)]
struct Fate {
    /// It was a header, and is one no longer.
    is_dissolved: bool,
    /// Another block has taken over its merge block, so what was nested in it may still be.
    has_heir: bool,
    /// It becomes the header of a selection with this merge block.
    new_merge: Option<BlockIndex>,
    stub: Option<Stub>,
    /// For a dissolved header, a construct around it; a shortcut towards one that survives.
    outer: Option<BlockIndex>,
}

#[derive(Clone, Copy)]
enum Stub {
    Merge,
    Continue { header: BlockIndex },
}

#[derive(Default)]
pub(in crate::passes) struct Pruner {
    fates: Vec<Fate>,
    changes: usize,
}

impl Pruner {
    /// Makes the function follow `exits`. Only a back edge that its loop needs outlives this.
    pub fn run(&mut self, work: &mut Work<'_, '_>, exits: &mut [Exit]) -> Progress {
        if exits.iter().all(|&exit| exit == Exit::Any)
            || work.facts.is_structured && work.flow.structure.is_fragile()
        {
            return Progress::default();
        }
        self.changes = 0;
        self.fates.clear();
        self.fates.resize(exits.len(), Fate::default());
        // Inner constructs first: whether an exit is nested depends on what is left of them.
        for &header in work.flow.cfg.order().iter().rev() {
            if let Some(construct) =
                work.flow.structure.headed_by(header).filter(|_| exits[header as usize] != Exit::Never)
            {
                self.decide(work, exits, header, construct);
            }
        }
        for block in 0..exits.len() as BlockIndex {
            match (exits[block as usize], self.fates[block as usize].stub) {
                (Exit::Never, Some(stub)) => self.make_stub(work, block, stub),
                (Exit::Never, None) => self.changes += 1,
                (exit, _) => {
                    self.rewrite_end(work, block, exit);
                    self.trim_phis(work, exits, block);
                }
            }
        }
        if self.changes != 0 {
            self.remove_blocks(work, exits);
        }
        // The blocks before a moved merge instruction are now nested less deeply than was assumed.
        let has_moved_merge = self.fates.iter().any(|fate| fate.has_heir);
        Progress::new(self.changes, if has_moved_merge { Steps::SIMPLIFY } else { Steps::empty() })
    }

    fn decide(&mut self, work: &Work<'_, '_>, exits: &mut [Exit], header: BlockIndex, construct: Construct) {
        let cfg = &work.flow.cfg;
        let back_edges = || {
            cfg.predecessors(header).iter().copied().filter(|&source| cfg.rank(source) >= cfg.rank(header))
        };
        let has_lost_its_purpose = match construct.latch {
            Some(_) => !back_edges().any(|source| exits[source as usize].leads_to(header)),
            None => exits[header as usize] != Exit::Any,
        };
        let is_dissolved = if work.facts.is_structured {
            has_lost_its_purpose && self.try_dissolve(work, exits, header, construct)
        } else {
            // The merge instruction is only a hint.
            has_lost_its_purpose
                || [construct.merge]
                    .iter()
                    .chain(&construct.latch)
                    .any(|&named| exits[named as usize] == Exit::Never)
        };
        if is_dissolved {
            let fate = &mut self.fates[header as usize];
            (fate.is_dissolved, fate.outer) = (true, work.flow.structure.enclosing(header));
            return;
        }
        self.fates[construct.merge as usize].stub.get_or_insert(Stub::Merge);
        if let Some(latch) = construct.latch {
            self.fates[latch as usize].stub = Some(Stub::Continue { header });
            for source in back_edges() {
                let exit = &mut exits[source as usize];
                *exit = if *exit == Exit::Never || exit.leads_to(header) { *exit } else { Exit::Any };
            }
        }
    }

    /// A construct can go if it is only left from its own level. If it is left on a condition, the
    /// first such branch takes over as the header of a selection.
    fn try_dissolve(
        &mut self,
        work: &Work<'_, '_>,
        exits: &[Exit],
        header: BlockIndex,
        construct: Construct,
    ) -> bool {
        let cfg = &work.flow.cfg;
        let chooses =
            |block: BlockIndex| exits[block as usize] == Exit::Any && cfg.successors(block).len() > 1;
        let sources = |target| {
            cfg.predecessors(target)
                .iter()
                .copied()
                .filter(move |&source| exits[source as usize].leads_to(target))
        };
        let is_if = work.module.inst(work.function.blocks[header as usize].terminator()).op() != Op::Switch
            && construct.latch.is_none();
        if let Some(latch) = construct.latch.filter(|&latch| latch != header)
            && !sources(latch).all(|source| !chooses(source) && self.is_directly_in(work, source, header))
        {
            return false;
        }
        // Nothing nested can leave an `if`, and there would be no way to keep one.
        if !is_if && !sources(construct.merge).all(|source| self.is_directly_in(work, source, header)) {
            return false;
        }
        let first_choice =
            sources(construct.merge).filter(|&source| chooses(source)).min_by_key(|&source| cfg.rank(source));
        if chooses(header) && first_choice != Some(header) {
            return false;
        }
        if let Some(block) = first_choice {
            self.fates[block as usize].new_merge = Some(construct.merge);
            self.fates[header as usize].has_heir = true;
        }
        true
    }

    /// Whether no surviving construct lies between the branch that ends `block` and `header`.
    fn is_directly_in(&mut self, work: &Work<'_, '_>, block: BlockIndex, header: BlockIndex) -> bool {
        let structure = &work.flow.structure;
        let fate = self.fates[block as usize];
        if block == header
            || fate.new_merge.is_some()
            || structure.headed_by(block).is_some() && !fate.is_dissolved
        {
            return block == header;
        }
        let is_gone = |fates: &[Fate], at: Option<BlockIndex>| {
            at.filter(|&at| fates[at as usize].is_dissolved && !fates[at as usize].has_heir)
        };
        let mut survivor = structure.enclosing(block);
        while let Some(gone) = is_gone(&self.fates, survivor) {
            survivor = self.fates[gone as usize].outer;
        }
        let mut passed = structure.enclosing(block);
        while let Some(gone) = is_gone(&self.fates, passed) {
            passed = std::mem::replace(&mut self.fates[gone as usize].outer, survivor);
        }
        survivor == Some(header)
    }

    fn make_stub(&mut self, work: &mut Work<'_, '_>, block: BlockIndex, stub: Stub) {
        let (op, target) = match stub {
            Stub::Merge => (Op::Unreachable, None),
            Stub::Continue { header } => (Op::Branch, Some(work.function.blocks[header as usize].label.0)),
        };
        let insts = &mut work.function.blocks[block as usize].insts;
        let first = work.module.inst(insts[0]);
        if first.op() != op || first.operands() != target.as_slice() {
            *insts = vec![work.module.create_statement(op, target.as_slice())];
            self.changes += 1;
        }
    }

    /// Gives a live block the merge instruction and the terminator that it is left with.
    #[inline]
    fn rewrite_end(&mut self, work: &mut Work<'_, '_>, block: BlockIndex, exit: Exit) {
        let fate = self.fates[block as usize];
        let label = |block: BlockIndex| work.function.blocks[block as usize].label.0;
        let new_merge = fate.new_merge.map(label);
        if let Exit::Only(target) = exit {
            let terminator = work.function.blocks[block as usize].terminator();
            let old = work.module.inst(terminator);
            let keeps_header = work.flow.structure.headed_by(block).is_some() && !fate.is_dissolved;
            let (op, operands) = match old.op() {
                Op::Switch if keeps_header => (Op::Switch, &[old.word(0), label(target)][..]),
                _ => (Op::Branch, &[label(target)][..]),
            };
            if old.op() != op || old.operands() != operands {
                work.module.rewrite(terminator, op, operands);
                self.changes += 1;
            }
        }
        let insts = &mut work.function.blocks[block as usize].insts;
        if fate.is_dissolved {
            insts.remove(insts.len() - 2);
            self.changes += 1;
        }
        if let Some(merge) = new_merge {
            let inst =
                work.module.create_statement(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
            insts.insert(insts.len() - 1, inst);
        }
    }

    /// Leaves each phi with one entry for each edge that is left.
    #[inline]
    fn trim_phis(&mut self, work: &mut Work<'_, '_>, exits: &[Exit], block: BlockIndex) {
        let cfg = &work.flow.cfg;
        let is_kept = |source: BlockIndex| exits[source as usize].leads_to(block);
        let latch = work.flow.structure.headed_by(block).and_then(|construct| construct.latch);
        let stub = latch.filter(|&latch| {
            exits[latch as usize] == Exit::Never && !self.fates[block as usize].is_dissolved
        });
        if stub.is_none() && cfg.predecessors(block).iter().all(|&source| is_kept(source)) {
            return;
        }
        let phis: SmallVec<[InstId; 8]> = work.function.blocks[block as usize].phis(work.module).collect();
        for handle in phis {
            let phi = work.module.inst(handle);
            let kept = phi.incoming().filter(|&(_, source)| is_kept(cfg.index(source)));
            let from_stub = stub.map(|stub| (phi.result(), work.function.blocks[stub as usize].label));
            let words: SmallVec<[u32; 8]> =
                kept.chain(from_stub).flat_map(|(Id(value), Id(source))| [value, source]).collect();
            if phi.operands() != words.as_slice() {
                work.module.rewrite(handle, Op::Phi, &words);
                self.changes += 1;
            }
        }
    }

    fn remove_blocks(&self, work: &mut Work<'_, '_>, exits: &[Exit]) {
        let cfg = &work.flow.cfg;
        // Fewer edges make more dominators, which precede their blocks if all edges run forward.
        let runs_forward = |&block: &BlockIndex| {
            let is_fine = |&next: &BlockIndex| next > block || cfg.rank(next) <= cfg.rank(block);
            cfg.successors(block).iter().all(is_fine)
        };
        let is_ordered = cfg.order().iter().all(runs_forward);
        let mut stays =
            exits.iter().zip(&self.fates).map(|(&exit, fate)| exit != Exit::Never || fate.stub.is_some());
        work.function.blocks.retain(|_| stays.next() == Some(true));
        if !is_ordered {
            super::reorder_blocks(work.module, work.function, &mut work.flow.cfg);
        }
        work.flow.invalidate();
    }
}
