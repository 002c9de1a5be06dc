//! The memory of a thread's last two small modules, which serves its next. Allocating it anew would be
//! a tenth of the work on a typical shader.

use std::cell::RefCell;
use std::ops::Range;

use super::intern::Interner;
use super::{IdMap, InstId, Module, Record};
use crate::grammar::Section;

/// Empty buffers.
#[derive(Default)]
pub(super) struct Spare {
    pub words: Vec<u32>,
    pub records: Vec<Record>,
    pub defs: IdMap<InstId>,
    pub sections: [Vec<InstId>; Section::COUNT],
    pub interner: Interner,
    pub lists: SpareLists,
}

/// Lists for the instructions of short blocks. They have one capacity, so that any serves any block.
#[derive(Default)]
pub(crate) struct SpareLists(Vec<Vec<InstId>>);

impl SpareLists {
    const CAPACITY: usize = 16;
    /// The most lists that are kept.
    const LIMIT: usize = 1 << 12;

    /// A list of the handles in `range`.
    #[inline]
    pub fn consecutive(&mut self, range: Range<u32>) -> Vec<InstId> {
        if range.len() > Self::CAPACITY {
            return range.map(InstId).collect();
        }
        // Filling it all, and taking some back, needs no loop.
        let handles: [InstId; Self::CAPACITY] = std::array::from_fn(|at| InstId(range.start + at as u32));
        let mut list = self.0.pop().unwrap_or_else(|| Vec::with_capacity(Self::CAPACITY));
        list.clear();
        list.extend_from_slice(&handles);
        list.truncate(range.len());
        list
    }

    fn keep(&mut self, lists: impl Iterator<Item = Vec<InstId>>) {
        let room = Self::LIMIT.saturating_sub(self.0.len());
        self.0.extend(lists.filter(|list| list.capacity() == Self::CAPACITY).take(room));
    }
}

/// A copy of a module has no use for them.
impl Clone for SpareLists {
    fn clone(&self) -> Self {
        SpareLists::default()
    }
}

thread_local! {
    /// For a module that is read, and for the one that is made of it.
    static SPARE: RefCell<Vec<Spare>> = const { RefCell::new(Vec::new()) };
}

impl Spare {
    /// The buffers that this thread has kept, or new ones.
    pub fn take() -> Spare {
        SPARE.try_with(|kept| kept.borrow_mut().pop()).ok().flatten().unwrap_or_default()
    }
}

impl Module {
    /// Whether a thread may hold on to the memory that this module has needed: a few megabytes at most.
    pub(crate) fn is_small(&self) -> bool {
        self.defs.capacity().max(self.records.capacity()) < 1 << 15 && self.words.capacity() < 1 << 18
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        fn emptied<T>(items: &mut Vec<T>) -> Vec<T> {
            items.clear();
            std::mem::take(items)
        }
        if self.is_small() {
            self.reset_interner();
            self.defs.clear();
            let blocks = self.functions.drain(..).flat_map(|function| function.blocks);
            self.spare_lists.keep(blocks.map(|block| block.insts));
            let spare = Spare {
                words: emptied(&mut self.words),
                records: emptied(&mut self.records),
                defs: std::mem::take(&mut self.defs),
                sections: self.sections.each_mut().map(emptied),
                interner: std::mem::take(&mut self.interner),
                lists: std::mem::take(&mut self.spare_lists),
            };
            // This fails only while the thread ends.
            let keep = |kept: &RefCell<Vec<Spare>>| {
                let mut kept = kept.borrow_mut();
                kept.truncate(1);
                kept.push(spare);
            };
            SPARE.try_with(keep).ok();
        }
    }
}
