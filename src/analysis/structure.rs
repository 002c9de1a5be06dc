//! How selections and loops nest (§2.11).

use index_vec::IndexVec;
use spirv::Op;

use super::{BlockIndex, Cfg};
use crate::ir::{Function, Module};

/// A selection, switch or loop.
#[cfg(feature = "fuzz")]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Construct {
    /// Its `OpSelectionMerge` or `OpLoopMerge`.
    pub inst: crate::ir::InstId,
    pub merge: BlockIndex,
    /// Only a loop has one.
    pub continue_target: Option<BlockIndex>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    is_known: bool,
    is_in_continue: bool,
    enclosing: Option<BlockIndex>,
    #[cfg(feature = "fuzz")]
    heads: Option<Construct>,
    #[cfg(feature = "fuzz")]
    merge_of: Option<BlockIndex>,
}

/// Each block's place among the constructs whose headers are reachable.
#[derive(Clone, Debug, Default)]
pub(crate) struct Structure {
    places: IndexVec<BlockIndex, Place>,
}

impl Structure {
    pub fn rebuild(&mut self, module: &Module, function: &Function, cfg: &Cfg) {
        self.places.clear();
        self.places.resize(cfg.len(), Place::default());

        // A header comes before every block that leaves its construct, so it places its merge
        // block and continue target first. Any other block is where its first predecessor leads.
        for &block in cfg.order() {
            self.places[block].is_known = true;
            let Place { mut enclosing, mut is_in_continue, .. } = self.places[block];
            if let Some(inst) = function.blocks[block.index()].merge(module) {
                let declared = module.inst(inst);
                let merge = cfg.index(declared.id(0));
                let continue_target = (declared.op() == Op::LoopMerge).then(|| cfg.index(declared.id(1)));
                self.place(merge, enclosing, is_in_continue);
                #[cfg(feature = "fuzz")]
                {
                    self.places[block].heads = Some(Construct { inst, merge, continue_target });
                    self.places[merge].merge_of = Some(block);
                }

                enclosing = Some(block);
                if let Some(continue_target) = continue_target {
                    self.place(continue_target, enclosing, true);
                    is_in_continue |= continue_target == block;
                }
            }
            cfg.successors(block).iter().for_each(|&next| self.place(next, enclosing, is_in_continue));
        }
    }

    #[inline]
    fn place(&mut self, block: BlockIndex, enclosing: Option<BlockIndex>, is_in_continue: bool) {
        let place = &mut self.places[block];
        if !place.is_known {
            (place.is_known, place.enclosing, place.is_in_continue) = (true, enclosing, is_in_continue);
        }
    }

    /// The header of the innermost construct around `block`, not counting one that it heads.
    #[inline]
    pub fn enclosing(&self, block: BlockIndex) -> Option<BlockIndex> {
        self.places[block].enclosing
    }

    /// Whether `block` lies in a continue construct, at any depth.
    #[inline]
    pub fn is_in_continue(&self, block: BlockIndex) -> bool {
        self.places[block].is_in_continue
    }
}

/// What only the transformations ask.
#[cfg(feature = "fuzz")]
impl Structure {
    /// The construct that `block` is the header of.
    #[inline]
    pub fn headed_by(&self, block: BlockIndex) -> Option<Construct> {
        self.places[block].heads
    }

    /// Whether `block` is the header of a loop.
    #[inline]
    pub fn is_loop_header(&self, block: BlockIndex) -> bool {
        self.headed_by(block).is_some_and(|construct| construct.continue_target.is_some())
    }

    /// The header whose merge block `block` is.
    #[inline]
    pub fn merge_of(&self, block: BlockIndex) -> Option<BlockIndex> {
        self.places[block].merge_of
    }
}
