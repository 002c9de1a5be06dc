//! Giving every id another number.

use super::{Id, IdSet, InstId, Module};

impl Module {
    /// Replaces each id by `number` of it. `insts` must be all the module's instructions.
    pub(crate) fn renumber(&mut self, insts: &[InstId], number: impl Fn(Id) -> Id) {
        let pinned: IdSet = self.pinned.iter().map(&number).collect();
        let mut highest = pinned.iter().max().unwrap_or(Id::NONE);
        self.defs.clear();
        for &inst in insts {
            self.map_ids(inst, &number);
            let record = &mut self.records[inst.index()];
            (record.ty, record.result) = (number(record.ty), number(record.result));
            record.write_lead(&mut self.words);
            if let Some(result) = record.result.get() {
                self.defs[result] = inst;
                highest = highest.max(result);
            }
        }
        for function in &mut self.functions {
            function.id = number(function.id);
            function.blocks.iter_mut().for_each(|block| block.label = number(block.label));
        }
        self.imports.iter_mut().for_each(|(id, _)| *id = number(*id));
        (self.bound, self.pinned) = (highest.0 + 1, pinned);
        self.header.bound = self.bound();
        self.reset_interner();
    }
}
