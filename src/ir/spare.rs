//! The memory of a thread's last small module, which serves its next. Allocating it anew would be
//! a tenth of the work on a typical shader.

use std::cell::Cell;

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
}

thread_local! {
    static SPARE: Cell<Option<Spare>> = const { Cell::new(None) };
}

impl Spare {
    /// The buffers that this thread has kept, or new ones.
    pub fn take() -> Spare {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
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
            let spare = Spare {
                words: emptied(&mut self.words),
                records: emptied(&mut self.records),
                defs: std::mem::take(&mut self.defs),
                sections: self.sections.each_mut().map(emptied),
                interner: std::mem::take(&mut self.interner),
            };
            // This fails only while the thread ends.
            SPARE.try_with(|kept| kept.set(Some(spare))).ok();
        }
    }
}
