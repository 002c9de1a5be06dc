//! Turns a selection that only chooses values into straight code with `OpSelect`.
//!
//! Both arms then always run, so they may hold only what is defined for every operand, and unless a hint asks
//! for more, only a little that is cheap. An undefined *value* is harmless, since the select passes over it
//! where the branch did.

use smallvec::SmallVec;
use spirv::{Op, SelectionControl};

use super::blocks::{is_debug_value, link};
use super::layout::Layout;
use crate::fold::Outcome;
use crate::grammar::Facts;
use crate::ir::{Id, InstId};
use crate::passes::rebuild::draft::{BlockId, Draft, EdgeId, Exit, Flags, Node};
use crate::passes::rebuild::remarks::Remarks;
use crate::passes::rebuild::{Plan, Source};

/// The most instructions that both arms may hold together, without a hint.
const MOST_SPECULATED: usize = 8;
/// The most blocks in an arm, without a hint.
const LONGEST_ARM: usize = 32;

/// A conditional branch whose two ways meet again without branching.
struct Diamond {
    header: BlockId,
    condition: Id,
    /// The blocks of one way, and then those of the other.
    arms: SmallVec<[BlockId; 4]>,
    /// The edge by which the true way ends.
    on_true: EdgeId,
    join: BlockId,
}

/// Flattens inner selections first. Says whether a rule would fold one of the new selects.
pub(super) fn flatten_selections(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &mut Draft,
    layout: &mut Layout,
    remarks: &mut Remarks,
) -> bool {
    let mut has_more = false;
    for at in (0..layout.order.len()).rev() {
        let (header, block) = (layout.order[at], &draft.blocks[layout.order[at]]);
        if block.is_removed || !matches!(block.exit, Exit::Branch { .. } | Exit::Switch { .. }) {
            continue;
        }
        let model = block.construct.map(|it| it.model).filter(|&model| model != InstId::NONE);
        let control =
            SelectionControl::from_bits_retain(model.map_or(0, |model| source.module.inst(model).word(1)));
        let is_hinted = control.contains(SelectionControl::FLATTEN);
        if control.contains(SelectionControl::DONT_FLATTEN) {
            continue;
        }
        let diamond = match block.exit {
            Exit::Switch { .. } => Err("it is a switch"),
            _ => find_diamond(draft, layout, header, is_hinted).ok_or("an arm branches, or leaves it"),
        };
        match diamond.and_then(|it| check(source, draft, layout, &it, is_hinted).map(|()| it)) {
            Ok(diamond) => {
                remarks.changes += 1;
                has_more |= flatten(plan, draft, layout, &diamond);
            }
            Err(reason) if is_hinted => {
                remarks.note_unmet_hint(header, ["selection", "Flatten", "flattened"], reason)
            }
            Err(_) => {}
        }
    }
    has_more
}

fn find_diamond(draft: &Draft, layout: &Layout, header: BlockId, is_hinted: bool) -> Option<Diamond> {
    let block = &draft.blocks[header];
    let Exit::Branch { condition, edges, .. } = block.exit else { return None };
    let mut arms = SmallVec::<[BlockId; 4]>::new();
    let [on_true, on_false] = edges.map(|mut edge| {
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
    });
    // In the order in which they are written, which may have the false way first.
    arms.sort_by_key(|&arm: &BlockId| draft.blocks[arm].place);
    let join = draft.target(on_true);
    let is_structured = draft.functions[layout.places[header].function].is_structured;
    let is_whole = block.construct.map_or(!is_structured, |construct| construct.merge == join);
    let is_closed = draft.target(on_false) == join && draft.blocks[join].predecessors.len() == 2;
    let is_bool = draft.op(draft.type_of(condition)) == Op::TypeBool;
    (is_whole && is_closed && is_bool && !draft.blocks[join].is_loop_header && block.trailer == Id::NONE)
        .then_some(Diamond { header, condition, arms, on_true, join })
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
                "an arm reads or writes memory, or holds something else that may not run unless it is taken",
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

/// Whether `node` is speculable and cheap, with its operands and decorations.
fn speculation_facts(source: &Source<'_>, draft: &Draft, node: Id) -> Facts {
    let (module, inst, origin) = (&draft.module, draft.inst(node), draft[node].origin);
    let divisor = || module.int_constant(draft.resolve(inst.id(1)));
    let is_bound = source.decorations().forbids_speculation(&source.module, origin);
    let cheap_if = |is_total| if is_total { Facts::SPECULABLE | Facts::CHEAP } else { Facts::empty() };
    match inst.op() {
        _ if is_bound || draft.is_cooperative(node) || module.is_pointer_type(inst.ty()) => Facts::empty(),
        Op::UDiv | Op::UMod => cheap_if(divisor().is_some_and(|divisor| divisor != 0)),
        Op::SDiv | Op::SRem | Op::SMod => {
            cheap_if(divisor().is_some_and(|divisor| (1..128).contains(&divisor)))
        }
        _ => module.facts(inst),
    }
}

/// Before SPIR-V 1.4, a vector is chosen by a vector of conditions. This gives its length.
fn splat_lanes(draft: &Draft, ty: Id) -> Option<u32> {
    (!draft.selects_by_scalar(ty)).then(|| draft.module.lanes(ty).1)
}

/// Puts the arms in a row, and says whether a rule would fold one of the selects.
fn flatten(plan: &Plan<'_>, draft: &mut Draft, layout: &mut Layout, diamond: &Diamond) -> bool {
    let Diamond { header, condition, join, .. } = *diamond;
    let first = if draft.blocks[join].predecessors[0] == diamond.on_true { 0 } else { 2 };
    let (mut splats, mut has_more) = (SmallVec::<[(u32, Id); 2]>::new(), false);
    for phi in layout.phis(join).collect::<SmallVec<[Id; 8]>>() {
        let (ty, [if_true, if_false]) =
            (draft.type_of(phi), [first, 2 - first].map(|at| draft.inst(phi).id(at)));
        let condition = splat_lanes(draft, ty).map_or(condition, |lanes| {
            let made = splats.iter().find(|&&(count, _)| count == lanes).map(|&(_, splat)| splat);
            made.unwrap_or_else(|| {
                let ty = draft.intern(Op::TypeVector, Id::NONE, &[draft.type_of(condition).0, lanes]);
                if !draft.is_live(ty) {
                    draft[ty].flags |= Flags::LIVE;
                    layout.globals.push(ty);
                }
                let node = Node {
                    block: header,
                    position: draft.blocks[header].position,
                    flags: Flags::LIVE,
                    ..Node::GLOBAL
                };
                let splat = draft.add(Op::CompositeConstruct, ty, &vec![condition.0; lanes as usize], node);
                layout.append(header, splat);
                splats.push((lanes, splat));
                splat
            })
        });
        let operands = [condition, if_true, if_false].map(|node| draft.resolve(node).0);
        draft.rewrite(phi, Op::Select, &operands);
        draft[phi].position = draft.blocks[header].position;
        let outcome = plan.registry.fold(&draft.module, &draft.env, Op::Select, ty, phi, &operands);
        has_more |= matches!(outcome, Outcome::Folded { .. });
    }
    let mut last = header;
    for &next in diamond.arms.iter().chain([&join]) {
        link(draft, std::mem::replace(&mut last, next), next);
    }
    for &arm in &diamond.arms {
        // What they say is true only on their own way.
        for node in layout.body(arm).filter(|&node| is_debug_value(draft, node)).collect::<Vec<_>>() {
            draft[node].flags |= Flags::UNLISTED;
        }
    }
    draft.blocks[header].construct = None;
    layout.places[join].exit_of = None;
    has_more
}
