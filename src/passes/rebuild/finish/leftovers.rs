//! What the walk would have folded, had it known what is dead. Any of it calls for another round.

use index_vec::IndexVec;
use spirv::Op;

use super::liveness::Uses;

use crate::ir::Id;
use crate::passes::rebuild::Source;
use crate::passes::rebuild::draft::{BlockId, Draft, Exit, Flags, Function, VariableId};

pub(super) fn has_any(source: &Source<'_>, draft: &Draft, uses: &IndexVec<VariableId, Uses>) -> bool {
    let is_only_loaded = |variable: VariableId| uses[variable].is_loaded && !uses[variable].escapes;
    let mut loaded = draft.variables.iter_enumerated().filter(|&(index, _)| is_only_loaded(index));
    let mut has_privates = false;
    // Its address escaped only in what has been folded, here or in a callee.
    let is_tracked_now = loaded.any(|(_, variable)| {
        has_privates |= variable.owner == BlockId::GLOBAL && variable.is_tracked && variable.is_written;
        !variable.is_tracked && draft.inst(variable.node).word(0) != spirv::StorageClass::Workgroup as u32
    });
    is_tracked_now
        || has_privates && has_constant_private(draft, |it| is_only_loaded(it) && !uses[it].is_passed)
        || draft.functions.len() > 1 && draft.functions.iter().any(|it| has_new_result(source, draft, it))
}

/// Whether some `Private` variable that is loaded is now given one constant at most.
fn has_constant_private(draft: &Draft, is_only_loaded: impl Fn(VariableId) -> bool) -> bool {
    let mut given: IndexVec<VariableId, Option<Id>> =
        draft.variables.iter().map(|it| Some(it.initializer)).collect();
    for &store in draft.statements.iter().filter(|&&it| draft[it].flags.contains(Flags::STORE | Flags::LIVE))
    {
        let (slot, inst) = (draft.slots[draft[store].slot], draft.inst(store));
        let is_whole = inst.op() == Op::Store && inst.id(0) == draft.variables[slot.variable].node;
        let value = is_whole.then(|| inst.id(1)).filter(|&value| draft.op(value).is_constant());
        given[slot.variable] =
            value.filter(|&value| given[slot.variable].is_some_and(|it| it == value || it == Id::NONE));
    }
    draft.variables.iter_enumerated().any(|(index, variable)| {
        variable.owner == BlockId::GLOBAL
            && variable.is_tracked
            && variable.is_written
            && is_only_loaded(index)
            && given[index].is_some()
    })
}

/// Whether a function has turned out to return one constant, which its callers did not know.
fn has_new_result(source: &Source<'_>, draft: &Draft, function: &Function) -> bool {
    let effects = &source.accesses.functions[function.index];
    let result = |block: BlockId| match draft.blocks[block].exit {
        Exit::End(end) if draft.op(end) == Op::ReturnValue => Some(draft.resolve(draft.inst(end).id(0))),
        _ => None,
    };
    effects.is_known
        && effects.result.is_none()
        && source.graph.nodes[function.index].references != 0
        && draft.is_live(function.node)
        && draft.module.common_constant(draft.in_order(function.blocks.clone()).filter_map(result)).is_some()
}
