//! Debug names by target.

use spirv::Op;

use crate::grammar::Section;
use crate::ir::{Id, IdMap, InstId, Module};

/// An index of a module's `OpName` and `OpMemberName` instructions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// Each target's last entry, counted from one.
    last: IdMap<u32>,
    /// A name, and its target's previous entry.
    entries: Vec<(InstId, u32)>,
}

impl Names {
    pub fn new(module: &Module) -> Self {
        let stated = module.section(Section::Names);
        let last = if stated.is_empty() { IdMap::default() } else { IdMap::new(module.dense_bound()) };
        let mut names = Names { last, entries: Vec::with_capacity(stated.len()) };
        for &handle in stated.iter().filter(|&&handle| module.inst(handle).op() != Op::Nop) {
            let last = &mut names.last[module.inst(handle).id(0)];
            names.entries.push((handle, *last));
            *last = names.entries.len() as u32;
        }
        names
    }

    /// The instructions that name `id` or its members, last first.
    #[inline]
    pub fn of(&self, id: Id) -> impl Iterator<Item = InstId> + '_ {
        let entry = |position: u32| self.entries.get((position as usize).wrapping_sub(1));
        std::iter::successors(entry(self.last[id]), move |later| entry(later.1)).map(|entry| entry.0)
    }
}
