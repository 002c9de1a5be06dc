//! Which of the caller's values a result depends on.
//!
//! A walk looks at the value of a specialization constant only when it imports it, and at a known value only when
//! it folds a load. All else that it does follows from those. So a walk with other values, which agree in what
//! this one has looked at, takes the same steps. That holds of a walk that is thrown away too, and so it counts.

use spirv::Decoration;

use super::Source;
use crate::ir::{Id, IdMap};
use crate::passes::spec::Buffer;
use crate::passes::{Place, Report, SpecKey};

/// What the walks of one rebuild have looked at, in any order and with repeats.
#[derive(Default)]
pub(in crate::passes) struct Reads {
    constants: Vec<Id>,
    /// Each with its offset in bytes.
    pub(super) words: Vec<(Buffer, u32)>,
}

impl Reads {
    /// Takes in the specialization constants that have `values` after a walk.
    pub(super) fn note_constants(&mut self, source: &Source<'_>, values: &IdMap<Id>) {
        let all = source.roots.spec_constants.iter().map(|&inst| source.module.inst(inst).result());
        self.constants.extend(all.filter(|&id| values[id] != Id::NONE));
    }

    /// Adds them to `report`. `source` is the one that was given values.
    pub fn add_to(self, report: &mut Report, source: &Source<'_>) {
        let module = &*source.module;
        let key = |id| match source.decorations().literal(module, id, Decoration::SpecId) {
            Some(number) => Some(SpecKey::Id(number)),
            None => source.names.of(id).next().map(|name| SpecKey::Name(module.inst(name).string(1))),
        };
        let places = self.words.into_iter().map(|(buffer, offset)| Place::at(buffer, offset));
        report.note_reads(self.constants.into_iter().filter_map(key), places);
    }
}
