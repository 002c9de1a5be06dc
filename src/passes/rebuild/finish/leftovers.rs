//! What the walk would have folded, had it known what is dead. Any of it calls for another round.

use index_vec::IndexVec;
use smallvec::SmallVec;
use spirv::Op;

use super::liveness::Uses;
use crate::analysis::{Usage, derived_from};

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
        || !draft.ungrouped.is_empty() && can_regroup(draft)
        || has_privates && has_constant_private(draft, |it| is_only_loaded(it) && !uses[it].is_passed)
        || draft.functions.iter().enumerate().any(|(position, function)| {
            source.graph.nodes[function.index].references != 0
                && draft.is_live(function.node)
                && (has_new_result(source, draft, function) || has_lost_writes(source, draft, position))
        })
}

/// Whether an operand that was feared to have other users has none.
fn can_regroup(draft: &Draft) -> bool {
    let mut uses = vec![0u8; draft.next_id().0 as usize];
    let mut count = |node: Id| uses[node.0 as usize] = uses[node.0 as usize].saturating_add(1);
    for inst in draft.ids_from(Id::NONE).filter(|&node| draft.is_live(node)).map(|node| draft.inst(node)) {
        if inst.effect() != crate::grammar::Effect::Describes {
            inst.visit_ids(&mut count);
        }
    }
    draft.ungrouped.iter().any(|node| uses[node.0 as usize] == 1)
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
        && draft.module.common_constant(draft.in_order(function.blocks.clone()).filter_map(result)).is_some()
}

/// Whether the function at `position` may no longer write something that its callers have allowed for.
fn has_lost_writes(source: &Source<'_>, draft: &Draft, position: usize) -> bool {
    let (function, accesses) = (&draft.functions[position], &source.accesses);
    if !function.is_pruned || !accesses.functions[function.index].is_known {
        return false;
    }
    let is_written = |&it: &Id| accesses.usage(draft[it].origin).intersects(Usage::WRITTEN | Usage::ESCAPES);
    let mut lost: SmallVec<[Id; 4]> = function.parameters.iter().copied().filter(is_written).collect();
    let label = |function: &Function| draft.blocks[function.blocks.start].label;
    let end = draft.functions.get(position + 1).map_or(draft.next_id(), label);
    for node in draft.ids_from(label(function)).take_while(|&node| node < end) {
        if lost.is_empty() {
            break;
        }
        if draft.op(node) == Op::Store && draft.is_live(node) {
            let bases =
                std::iter::successors(Some(draft.inst(node).id(0)), |&it| derived_from(draft.inst(it)));
            let root = bases.take(32).last();
            lost.retain(|parameter| Some(*parameter) != root);
        }
    }
    !lost.is_empty() || accesses.privates(accesses.functions[function.index].whole.privates).next().is_some()
}
