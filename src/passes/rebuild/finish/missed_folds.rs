//! What the walk would have folded, had it known what is dead. Any of it calls for another round.

use std::ops::Range;

use index_vec::IndexVec;
use smallvec::SmallVec;
use spirv::{Op, StorageClass};

use super::liveness::{Marked, Uses};
use crate::analysis::{Members, Regions, Usage, class_of, derived_from};
use crate::fold::Outcome;
use crate::grammar::Effect;
use crate::ir::{Id, IdMap};
use crate::passes::rebuild::draft::{
    BlockId, Draft, Exit, Flags, Function, Node, PerNode, SlotId, VariableId,
};
use crate::passes::rebuild::walk::{FRAME_SIZE, TRIVIAL};
use crate::passes::rebuild::{Plan, Source};

pub(super) fn has_any(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &mut Draft,
    values: &IdMap<Id>,
    marked: &Marked,
) -> bool {
    has_new_access(draft, &marked.variables)
        || has_dead_call(source, draft, &marked.variables)
        || !draft.ungrouped.is_empty() && can_regroup(draft)
        || has_changed_callee(source, draft)
        || draft.long_copies.iter().any(|nodes| was_mostly_dead(draft, values, nodes))
        || folds_after_aliases(plan, draft, &marked.aliases)
        || marked.needs_round
}

/// Whether a load could now be given its value.
fn has_new_access(draft: &Draft, uses: &IndexVec<VariableId, Uses>) -> bool {
    let is_only_loaded = |variable: VariableId| uses[variable].is_loaded && !uses[variable].escapes;
    let mut loaded = draft.variables.iter_enumerated().filter(|&(index, _)| is_only_loaded(index));
    let mut has_privates = false;
    // Its address escaped only in what has been folded, here or in a callee.
    let is_tracked_now = loaded.any(|(_, variable)| {
        has_privates |= variable.owner == BlockId::GLOBAL && variable.is_tracked && variable.is_written;
        !variable.is_tracked && class_of(&draft.module, variable.node) != Some(StorageClass::Workgroup)
    });
    is_tracked_now
        || has_privates && has_constant_private(draft, |it| is_only_loaded(it) && !uses[it].is_passed)
}

/// Whether the callers of some function could now make more of it.
fn has_changed_callee(source: &Source<'_>, draft: &Draft) -> bool {
    draft.functions.iter().enumerate().any(|(position, function)| {
        source.graph.nodes[function.index].references != 0
            && draft.is_live(function.node)
            && (has_new_result(source, draft, function)
                || has_lost_writes(source, draft, position)
                || has_lost_effects(source, draft, position)
                || has_become_trivial(source, draft, position))
    })
}

/// Whether so few of the `nodes` that were made for a call are left in its callee that it may now come to nothing.
fn was_mostly_dead(draft: &Draft, values: &IdMap<Id>, nodes: &Range<Id>) -> bool {
    let is_code =
        |&node: &Id| draft[node].block != BlockId::GLOBAL && !draft[node].flags.contains(Flags::UNLISTED);
    let copies = draft.ids_from(nodes.start).take_while(|&node| node < nodes.end).filter(is_code);
    let is_left = |&copy: &Id| {
        let own = values[draft[copy].origin];
        own != Id::NONE && draft.is_live(own) && draft.inst(own).effect() != Effect::Describes
    };
    copies.filter(is_left).nth(TRIVIAL).is_none()
}

/// Whether a call has gone that the walk allowed for: for what it writes, or for the arguments that it gives.
fn has_dead_call(source: &Source<'_>, draft: &Draft, uses: &IndexVec<VariableId, Uses>) -> bool {
    let is_dead = |&&node: &&Id| !draft.is_live(node) && !draft.blocks[draft[node].block].is_removed;
    draft.calls.iter().filter(is_dead).map(|&node| draft.inst(node)).any(|call| {
        let is_read =
            |slot: SlotId| slot != SlotId::NONE && uses[draft.slots[slot].variable].read != Members::NONE;
        let effects = source.accesses.of_call(source.graph.index(draft[call.id(0)].origin));
        call.ids().skip(1).any(|argument| draft.is_live(call.id(0)) || is_read(draft[argument].slot))
            || source.accesses.privates(effects.privates).next().is_some()
    })
}

/// Whether a rule applies to a value that is computed from one of `aliases`, which were phis when the rules were
/// asked about it.
fn folds_after_aliases(plan: &Plan<'_>, draft: &mut Draft, aliases: &[Id]) -> bool {
    let Some(&first) = aliases.iter().min() else { return false };
    let mut is_changed = PerNode::new(draft, false);
    aliases.iter().for_each(|&alias| is_changed[alias] = true);
    draft.ids_from(first).any(|node| {
        let inst = draft.inst(node);
        let is_value = inst.effect() == Effect::Pure && inst.op() != Op::Phi;
        if !draft.is_live(node) || !is_value || !inst.any_id(|id| is_changed[id]) {
            return false;
        }
        is_changed[node] = true;
        for at in inst.id_positions() {
            draft.set_operand(node, at, draft.resolve(draft.inst(node).id(at)));
        }
        let inst = draft.inst(node);
        let outcome =
            plan.registry.fold(&draft.module, &draft.env, inst.op(), inst.ty(), node, inst.operands());
        matches!(outcome, Outcome::Folded { ref fold, .. } if !fold.regroups())
    })
}

/// Whether a loop now begins with a test for leaving that other branches hid, and by which it may soon end.
pub(super) fn has_new_first_test(draft: &Draft) -> bool {
    let mut loops = draft.untested_loops.iter().map(|&header| (header, &draft.blocks[header]));
    loops.any(|(header, block)| {
        let place = |block: BlockId| draft.blocks[block].place;
        let latches = block.predecessors.iter().skip(1).map(|&edge| place(draft.edges[edge].from));
        let Some(last) = latches.max().filter(|_| block.is_loop_header && !block.is_removed) else {
            return false;
        };
        let next = |&block: &BlockId| match draft.blocks[block].exit {
            Exit::Jump(edge) if place(block) <= last => {
                Some(draft.target(edge)).filter(|&next| !draft.blocks[next].is_loop_header)
            }
            _ => None,
        };
        let skip_jumps = |start| std::iter::successors(Some(start), next).last().unwrap_or(start);
        let Exit::Branch { edges, .. } = draft.blocks[skip_jumps(header)].exit else { return false };
        let targets = edges.map(|edge| draft.target(edge));
        !targets.contains(&header) && targets.iter().any(|&target| place(skip_jumps(target)) > last)
    })
}

/// Whether an operand that was feared to have other users has none.
fn can_regroup(draft: &Draft) -> bool {
    let mut uses = PerNode::new(draft, 0u8);
    let mut count = |node: Id| uses[node] = uses[node].saturating_add(1);
    for inst in draft.ids_from(Id::NONE).filter(|&node| draft.is_live(node)).map(|node| draft.inst(node)) {
        if inst.effect() != Effect::Describes {
            inst.visit_ids(&mut count);
        }
    }
    draft.ungrouped.iter().any(|&node| uses[node] == 1)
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

/// The nodes that were made for the function at `position`.
fn nodes_of(draft: &Draft, position: usize) -> impl Iterator<Item = Id> {
    let label = |function: &Function| draft.blocks[function.blocks.start].label;
    let end = draft.functions.get(position + 1).map_or(draft.next_id(), label);
    draft.ids_from(label(&draft.functions[position])).take_while(move |&node| node < end)
}

/// Whether a function of which some call did not come to nothing is now so small that it may.
fn has_become_trivial(source: &Source<'_>, draft: &Draft, position: usize) -> bool {
    let function = &draft.functions[position];
    let before = (source.accesses.functions[function.index].own_size as usize)
        .saturating_sub(FRAME_SIZE + function.parameters.len());
    let is_code = |&node: &Id| {
        let Node { block, flags, .. } = draft[node];
        let is_written = flags & (Flags::LIVE | Flags::UNLISTED) == Flags::LIVE && block != BlockId::GLOBAL;
        is_written && draft.inst(node).effect() != Effect::Describes
    };
    let mut code = nodes_of(draft, position).filter(is_code).enumerate();
    function.is_inline_candidate
        && before != 0
        && code.all(|(count, node)| {
            count < TRIVIAL
                && count + 1 < before
                && (draft.op(node) == Op::Store || !draft[node].flags.contains(Flags::EFFECT))
        })
}

/// Whether the function at `position` now writes only the invocation's own memory, so that a call may come to nothing.
fn has_lost_effects(source: &Source<'_>, draft: &Draft, position: usize) -> bool {
    let function = &draft.functions[position];
    let written_by = |node: Id| match draft.inst(node) {
        call if call.op() == Op::FunctionCall => {
            source.accesses.of_call(source.graph.index(draft[call.id(0)].origin)).regions
        }
        store if store.op() == Op::Store => Regions::of_class(class_of(&draft.module, store.id(0))),
        _ if draft[node].flags.contains(Flags::EFFECT) => Regions::all(),
        _ => Regions::empty(),
    };
    let mut code = nodes_of(draft, position).filter(|&node| draft.is_live(node));
    function.is_pruned
        && !Regions::OWN.contains(source.accesses.functions[function.index].whole.regions)
        && code.all(|node| Regions::OWN.contains(written_by(node)))
}

/// Whether the function at `position` may no longer write something that its callers have allowed for.
fn has_lost_writes(source: &Source<'_>, draft: &Draft, position: usize) -> bool {
    let (function, accesses) = (&draft.functions[position], &source.accesses);
    if !function.is_pruned || !accesses.functions[function.index].is_known {
        return false;
    }
    let is_written = |&it: &Id| accesses.usage(draft[it].origin).intersects(Usage::WRITTEN | Usage::ESCAPES);
    let mut lost: SmallVec<[Id; 4]> = function.parameters.iter().copied().filter(is_written).collect();
    for node in nodes_of(draft, position) {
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
