//! Renumbering ids.

use crate::ir::{Id, IdMap, InstId, Module};
use crate::passes::{Changed, Error};

/// Compacts a module whose fresh ids have run past the specification's limit.
pub(in crate::passes) fn keep_ids_within_limit(module: &mut Module) -> Result<(), Error> {
    if module.bound() > Id::MAX_BOUND {
        let _ = compact_ids(module);
    }
    if module.bound() > Id::MAX_BOUND { Err(Error::TooManyIds) } else { Ok(()) }
}

/// Numbers ids in the order of their definitions. Those that an opaque instruction may name keep theirs.
pub(in crate::passes) fn compact_ids(module: &mut Module) -> Changed {
    super::remove_orphans(module);
    let insts: Vec<InstId> = module.instructions().collect();
    let is_fixed = |id| !module.opaque.is_empty() && module.is_pinned(id);
    let mut free = (1..).map(Id).filter(|&id| !is_fixed(id));
    let mut numbers = IdMap::<Id>::new(module.dense_bound());
    let mut moved = 0;
    for result in insts.iter().filter_map(|&inst| module.inst(inst).result_id()) {
        numbers[result] = if is_fixed(result) { result } else { free.next().unwrap_or(result) };
        moved += usize::from(numbers[result] != result);
    }
    let bound_before = module.header.bound;
    module.renumber(&insts, |id| numbers[id].get().unwrap_or(id));
    Changed::count(moved + usize::from(module.header.bound != bound_before))
}
