//! Finds the selections that only choose values, and has them turned into straight code with `OpSelect`.
//!
//! All arms then always run, so they may hold only what is defined for every operand, and unless a hint asks
//! for more, only a little that is cheap. An undefined *value* is harmless, since the select passes over it
//! where the branch did.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Op, SelectionControl, StorageClass};

use super::layout::Layout;
use super::selects::{Diamond, flatten, splat_lanes};
use super::simplify_cfg::is_debug_value;
use crate::analysis::{chain_indices, class_of, has_plain_operands};
use crate::grammar::Facts;
use crate::ir::{Id, Module};
use crate::passes::rebuild::draft::{Block, BlockId, Draft, EdgeId, Exit, Flags};
use crate::passes::rebuild::remarks::{NOT_SMALLER, Remarks};
use crate::passes::rebuild::{Plan, Source};

/// The most instructions that both arms may hold together, without a hint.
const MOST_SPECULATED: usize = 8;
/// The most ways of a switch that become selects, one behind the other.
const WIDEST_SWITCH: usize = 256;
/// The most blocks in an arm, without a hint.
const LONGEST_ARM: usize = 32;

/// Flattens inner selections first. Says whether a rule would fold one of the new selects.
pub(super) fn flatten_selections(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &mut Draft,
    layout: &mut Layout,
    remarks: &mut Remarks,
) -> bool {
    let (mut needs_round, covered) = (false, covered_by_hints(source, draft, layout));
    for at in (0..layout.order.len()).rev() {
        let (header, block) = (layout.order[at], &draft.blocks[layout.order[at]]);
        if block.is_removed || !matches!(block.exit, Exit::Branch { .. } | Exit::Switch(_)) {
            continue;
        }
        let (control, is_hinted) = (control_of(source, block), covered.contains(&header));
        if control.contains(SelectionControl::DONT_FLATTEN) {
            continue;
        }
        if matches!(block.exit, Exit::Switch(_)) && !is_hinted {
            continue;
        }
        let diamond = find_diamond(draft, layout, header, is_hinted).ok_or("an arm branches, or leaves it");
        let diamond = diamond.and_then(|it| check(source, draft, layout, &it, is_hinted).map(|()| it));
        let is_declined =
            plan.avoids_growth && diamond.as_ref().is_ok_and(|it| would_grow(draft, layout, it));
        remarks.has_declined |= is_declined;
        match if is_declined { Err(NOT_SMALLER) } else { diamond } {
            Ok(diamond) => {
                remarks.changes += 1;
                needs_round |= flatten(plan, draft, layout, &diamond);
            }
            Err(reason) if control.contains(SelectionControl::FLATTEN) => {
                remarks.note_unmet_hint(header, ["selection", "Flatten", "flattened"], reason)
            }
            Err(_) => {}
        }
    }
    needs_round
}

fn control_of(source: &Source<'_>, header: &Block) -> SelectionControl {
    header.construct.map_or(SelectionControl::NONE, |it| source.selection_control(it.model))
}

/// The headers of the selections that are marked `Flatten`. Those inside one must go first, and so count too unless
/// something else keeps it.
fn covered_by_hints(source: &Source<'_>, draft: &Draft, layout: &Layout) -> FxHashSet<BlockId> {
    // For each, the nearest header that has the hint.
    let mut owners = FxHashMap::<BlockId, BlockId>::default();
    let owner_around =
        |owners: &FxHashMap<_, _>, block: BlockId| owners.get(&layout.places[block].enclosing?).copied();
    for &header in &layout.order {
        let block = &draft.blocks[header];
        if block.construct.is_some() && !block.is_loop_header {
            let is_marked = control_of(source, block).contains(SelectionControl::FLATTEN);
            let owner = if is_marked { Some(header) } else { owner_around(&owners, header) };
            owners.extend(owner.map(|owner| (header, owner)));
        }
    }
    if owners.is_empty() {
        return FxHashSet::default();
    }
    let mut kept = FxHashSet::default();
    for &inner in layout.order.iter().rev().filter(|&&it| !draft.blocks[it].is_removed) {
        let (Some(owner), block) = (owner_around(&owners, inner), &draft.blocks[inner]) else { continue };
        let may_run = |node| {
            is_debug_value(draft, node) || speculation_facts(source, draft, node).contains(Facts::SPECULABLE)
        };
        let must_branch = block.is_loop_header
            || matches!(block.exit, Exit::End(_))
            || control_of(source, block).contains(SelectionControl::DONT_FLATTEN);
        if must_branch || kept.contains(&inner) || !layout.body(inner).all(may_run) {
            kept.insert(owner);
        }
    }
    owners
        .into_iter()
        .filter(|(header, owner)| header == owner || !kept.contains(owner))
        .map(|it| it.0)
        .collect()
}

fn find_diamond(draft: &Draft, layout: &Layout, header: BlockId, is_hinted: bool) -> Option<Diamond> {
    let block = &draft.blocks[header];
    let mut arms = SmallVec::<[BlockId; 4]>::new();
    let follow = |mut edge: EdgeId| {
        loop {
            let (next, arm) = (draft.target(edge), &draft.blocks[draft.target(edge)]);
            let is_arm =
                arm.predecessors.len() == 1 && !arm.is_loop_header && layout.places[next].exit_of.is_none();
            match arm.exit {
                Exit::Jump(onward)
                    if is_arm && arm.trailer == Id::NONE && (is_hinted || arms.len() < LONGEST_ARM) =>
                {
                    edge = onward
                }
                _ => return edge,
            }
            arms.push(next);
        }
    };
    let ends: SmallVec<[EdgeId; 2]> = block.exit.edges().iter().copied().map(follow).collect();
    let join = draft.target(ends[0]);
    let (ways_in, is_structured) =
        (&draft.blocks[join].predecessors, draft.functions[layout.places[header].function].is_structured);
    let is_whole = block.construct.map_or(!is_structured, |construct| construct.merge == join);
    let is_closed = (2..=WIDEST_SWITCH).contains(&ends.len()) && ways_in.len() == ends.len();
    let is_typed = match (&block.exit, draft.op(draft.type_of(block.exit.operand()?))) {
        (Exit::Switch(_), ty) => ty == Op::TypeInt,
        (_, ty) => ty == Op::TypeBool,
    };
    if !is_whole || !is_closed || !is_typed || draft.blocks[join].is_loop_header || block.trailer != Id::NONE
    {
        return None;
    }
    let arrivals =
        ends.iter().map(|end| ways_in.iter().position(|edge| edge == end)).collect::<Option<_>>()?;
    arms.sort_by_key(|&arm: &BlockId| draft.blocks[arm].place);
    Some(Diamond { header, arms, arrivals, join })
}

/// Whether the tests and the selects for a switch would be more than its blocks and phis.
fn would_grow(draft: &Draft, layout: &Layout, diamond: &Diamond) -> bool {
    let Exit::Switch(switch) = &draft.blocks[diamond.header].exit else { return false };
    let (tested, phis) = (switch.edges.len() - 1, layout.phis(diamond.join));
    let tests = 2 * switch.cases.iter().filter(|case| case.way != switch.default).count() - tested;
    let for_phi = |phi| {
        diamond.choices(draft, phi).1.len()
            * (1 + usize::from(splat_lanes(draft, draft.type_of(phi)).is_some()))
            - 1
    };
    tests + phis.map(for_phi).sum::<usize>() > 3 + 2 * diamond.arms.len()
}

fn check(
    source: &Source<'_>,
    draft: &Draft,
    layout: &Layout,
    diamond: &Diamond,
    is_hinted: bool,
) -> Result<(), &'static str> {
    let code = diamond.arms.iter().flat_map(|&arm| layout.phis(arm).chain(layout.body(arm)));
    for (count, node) in code.filter(|&node| !is_debug_value(draft, node)).enumerate() {
        let facts = speculation_facts(source, draft, node);
        if !facts.contains(Facts::SPECULABLE) {
            return Err(
                "an arm reads a buffer or an array, writes memory, or holds something else that may not run unless it is taken",
            );
        }
        if !is_hinted && (count == MOST_SPECULATED || !facts.contains(Facts::CHEAP)) {
            return Err("it is too large");
        }
    }
    let mut splats = SmallVec::<[u32; 2]>::new();
    for ty in layout.phis(diamond.join).map(|phi| draft.type_of(phi)) {
        if !source.features().allows_select_of(&draft.module, ty) {
            return Err("it chooses a value that OpSelect cannot");
        }
        splats.extend(splat_lanes(draft, ty).filter(|lanes| !splats.contains(lanes)));
    }
    // Each splat is one more instruction, where the blocks that go are at least four fewer.
    if splats.len() <= 2 || is_hinted { Ok(()) } else { Err("it is too large") }
}

/// Whether `pointer` is at constant indices in memory that is sure to be there. A buffer is not: its descriptor
/// need only be bound, and its range reach, as far as it is used. Nor is an array of inputs, which may declare
/// more vertices than there are.
fn is_always_readable(module: &Module, pointer: Id) -> bool {
    use StorageClass::*;
    let def = module.def(pointer);
    let (variable, indices) =
        chain_indices(module, def).map_or((def, &[][..]), |it| (module.def(def.id(0)), it));
    let class = class_of(module, pointer).filter(|_| variable.op() == Op::Variable);
    let member = |ty, &index: &u32| {
        let index = u32::try_from(module.int_value(Id(index))?).ok()?;
        let is_there = module.member_count(ty)? > index.into();
        module.member_type(ty, index).filter(|_| is_there)
    };
    let whole = module
        .pointee(variable.ty())
        .filter(|&ty| class != Some(Input) || module.def(ty).op() != Op::TypeArray);
    matches!(class, Some(Input | PushConstant | Private | Function))
        && whole.and_then(|whole| indices.iter().try_fold(whole, member)).is_some()
}

/// Whether `node` is speculable and cheap, with its operands and decorations.
fn speculation_facts(source: &Source<'_>, draft: &Draft, node: Id) -> Facts {
    let (module, inst, origin) = (&draft.module, draft.inst(node), draft[node].origin);
    let divisor = || module.int_constant(draft.resolve(inst.id(1)));
    let is_bound = source.decorations().forbids_speculation(&source.module, origin);
    let cheap_if = |is_total| if is_total { Facts::SPECULABLE | Facts::CHEAP } else { Facts::empty() };
    let is_plain = || has_plain_operands(inst) && !draft[node].flags.contains(Flags::EFFECT);
    match inst.op() {
        _ if is_bound || draft.is_cooperative(node) => Facts::empty(),
        Op::AccessChain | Op::InBoundsAccessChain if is_always_readable(module, node) => Facts::SPECULABLE,
        _ if module.is_pointer_type(inst.ty()) => Facts::empty(),
        Op::Load if is_plain() && is_always_readable(module, inst.id(0)) => Facts::SPECULABLE,
        Op::UDiv | Op::UMod => cheap_if(divisor().is_some_and(|divisor| divisor != 0)),
        Op::SDiv | Op::SRem | Op::SMod => {
            cheap_if(divisor().is_some_and(|divisor| (1..128).contains(&divisor)))
        }
        _ => module.facts(inst),
    }
}
