//! Renumbering ids.

use super::{Changed, Context, Error, dead};
use crate::ir::{Id, IdMap, InstId, Module};

pub(super) fn compact_pass(module: &mut Module, cx: &mut Context<'_>) -> Changed {
    dead::remove_orphans(module);
    let (changed, numbers) = compact(module);
    cx.notes.renumber(&numbers);
    cx.forget_everything(module);
    changed
}

/// Compacts a module whose fresh ids have run past the specification's limit.
pub(super) fn keep_within_limit(module: &mut Module) -> Result<(), Error> {
    if module.bound() > Id::MAX_BOUND {
        let _ = compact(module);
    }
    if module.bound() > Id::MAX_BOUND { Err(Error::TooManyIds) } else { Ok(()) }
}

/// Numbers ids in the order of their definitions, and gives the new number of each. The ids that
/// an opaque instruction may name keep theirs.
pub(super) fn compact(module: &mut Module) -> (Changed, IdMap<Id>) {
    let insts: Vec<InstId> = module.instructions().collect();
    let is_fixed = |id| !module.opaque.is_empty() && module.is_pinned(id);
    let mut free = (1..).map(Id).filter(|&id| !is_fixed(id));
    let mut numbers = IdMap::<Id>::new(module.bound());
    let mut moved = 0;
    for result in insts.iter().filter_map(|&inst| module.inst(inst).result_id()) {
        numbers[result] = if is_fixed(result) { result } else { free.next().unwrap_or(result) };
        moved += usize::from(numbers[result] != result);
    }
    let bound_before = module.header.bound;
    module.renumber(&insts, |id| numbers[id].get().unwrap_or(id));
    (Changed::count(moved + usize::from(module.header.bound != bound_before)), numbers)
}
