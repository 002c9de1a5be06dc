//! How selections and loops nest (§2.11).

use spirv::Op;

use super::{BlockIndex, Cfg};
use crate::ir::{Function, InstId, Module};

/// A selection, switch or loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Construct {
    /// Its `OpSelectionMerge` or `OpLoopMerge`.
    pub inst: InstId,
    pub merge: BlockIndex,
    /// The continue target, which only a loop has.
    pub latch: Option<BlockIndex>,
}

/// How close a block is to a continue construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Zone {
    #[default]
    Body,
    Continue,
    /// In a loop that lies in a continue construct.
    LoopInContinue,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    is_known: bool,
    zone: Zone,
    heads: Option<Construct>,
    enclosing: Option<BlockIndex>,
    merge_of: Option<BlockIndex>,
    continue_of: Option<BlockIndex>,
}

/// Each block's place among the constructs whose headers are reachable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Structure {
    places: Vec<Place>,
    is_fragile: bool,
}

impl Structure {
    pub fn rebuild(&mut self, module: &Module, function: &Function, cfg: &Cfg) {
        self.places.clear();
        self.places.resize(cfg.len(), Place::default());
        self.is_fragile = false;
        // A header comes before every block that leaves its construct, so it places its merge
        // block and continue target first. Any other block is where its first predecessor leads.
        for &block in cfg.order() {
            self.places[block as usize].is_known = true;
            let Place { mut enclosing, mut zone, .. } = self.places[block as usize];
            if let Some(inst) = function.blocks[block as usize].merge(module) {
                let declared = module.inst(inst);
                let merge = cfg.index(declared.id(0));
                let latch = (declared.op() == Op::LoopMerge).then(|| cfg.index(declared.id(1)));
                self.places[block as usize].heads = Some(Construct { inst, merge, latch });
                self.place(merge, enclosing, zone).merge_of = Some(block);
                self.is_fragile |= zone != Zone::Body && !cfg.is_reachable(merge);
                enclosing = Some(block);
                if let Some(latch) = latch {
                    zone = if zone == Zone::Body { Zone::Body } else { Zone::LoopInContinue };
                    let latch_zone = zone.max(Zone::Continue);
                    self.place(latch, enclosing, latch_zone).continue_of = Some(block);
                    zone = if latch == block { latch_zone } else { zone };
                }
            }
            cfg.successors(block).iter().for_each(|&next| _ = self.place(next, enclosing, zone));
        }
    }

    #[inline]
    fn place(&mut self, block: BlockIndex, enclosing: Option<BlockIndex>, zone: Zone) -> &mut Place {
        let place = &mut self.places[block as usize];
        if !place.is_known {
            (place.is_known, place.enclosing, place.zone) = (true, enclosing, zone);
        }
        place
    }

    /// The construct that `block` is the header of.
    #[inline]
    pub fn headed_by(&self, block: BlockIndex) -> Option<Construct> {
        self.places[block as usize].heads
    }

    /// Whether `block` is the header of a loop.
    #[inline]
    pub fn is_loop_header(&self, block: BlockIndex) -> bool {
        self.headed_by(block).is_some_and(|construct| construct.latch.is_some())
    }

    /// The header of the innermost construct around `block`, not counting one that it heads.
    #[inline]
    pub fn enclosing(&self, block: BlockIndex) -> Option<BlockIndex> {
        self.places[block as usize].enclosing
    }

    /// The header of the innermost construct that decides how often `block` runs: a loop header
    /// is part of its own loop.
    #[inline]
    pub fn runs_in(&self, block: BlockIndex) -> Option<BlockIndex> {
        if self.is_loop_header(block) { Some(block) } else { self.enclosing(block) }
    }

    /// The header whose merge block `block` is.
    #[inline]
    pub fn merge_of(&self, block: BlockIndex) -> Option<BlockIndex> {
        self.places[block as usize].merge_of
    }

    /// The header whose continue target `block` is.
    #[inline]
    pub fn continue_of(&self, block: BlockIndex) -> Option<BlockIndex> {
        self.places[block as usize].continue_of
    }

    /// Whether `block` is a merge block or a continue target.
    #[inline]
    pub fn is_exit(&self, block: BlockIndex) -> bool {
        self.merge_of(block).is_some() || self.continue_of(block).is_some()
    }

    /// Whether `block` lies in a continue construct, at any depth.
    #[inline]
    pub fn is_in_continue(&self, block: BlockIndex) -> bool {
        self.places[block as usize].zone != Zone::Body
    }

    /// Whether the branch that ends `block` must keep all its edges.
    ///
    /// A continue construct has to reach its back edge. If a loop inside it never ended, it would
    /// not, and no valid form would be left.
    #[inline]
    pub fn is_rigid(&self, block: BlockIndex) -> bool {
        self.is_fragile
            || self.places[block as usize].zone == Zone::LoopInContinue
            || self.is_in_continue(block) && self.is_loop_header(block)
    }

    /// Whether a continue construct already depends on unreachable blocks, which must then stay.
    #[inline]
    pub fn is_fragile(&self) -> bool {
        self.is_fragile
    }
}
