//! Giving every id another number.

use super::{Id, IdSet, InstId, Module};

impl Module {
    /// Replaces each id by `number` of it. `insts` must be all the module's instructions.
    pub(crate) fn renumber(&mut self, insts: &[InstId], number: impl Fn(Id) -> Id) {
        let mut pinned = IdSet::default();
        let mut defs = vec![0];
        for id in (1..self.bound()).map(Id).filter(|&id| self.is_pinned(id)) {
            pinned.insert(number(id));
            defs.resize(defs.len().max(number(id).0 as usize + 1), 0);
        }
        for &inst in insts {
            self.map_ids(inst, &number);
            let record = &mut self.records[inst.index()];
            (record.ty, record.result) = (number(record.ty), number(record.result));
            record.write_lead(&mut self.words);
            if let Some(Id(result)) = record.result.get() {
                defs.resize(defs.len().max(result as usize + 1), 0);
                defs[result as usize] = inst.0;
            }
        }
        for function in &mut self.functions {
            function.id = number(function.id);
            function.blocks.iter_mut().for_each(|block| block.label = number(block.label));
        }
        self.imports.iter_mut().for_each(|(id, _)| *id = number(*id));
        (self.defs, self.pinned) = (defs, pinned);
        self.header.bound = self.bound();
        self.reset_interner();
    }
}
