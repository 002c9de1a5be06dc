//! Rewrites a selection as its arms in a row, with selects in place of its phis.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::layout::Layout;
use super::simplify_cfg::{is_debug_value, link};
use crate::analysis::Marks;
use crate::fold::Outcome;
use crate::ir::Id;
use crate::passes::rebuild::Plan;
use crate::passes::rebuild::draft::{BlockId, Draft, Exit, Flags, Node, Position};

/// A branch or a switch whose ways meet again without branching.
pub(super) struct Diamond {
    pub header: BlockId,
    /// The blocks of all ways, in the order in which they are written.
    pub arms: SmallVec<[BlockId; 4]>,
    /// For each edge out of the header, the position of its way among the predecessors of `join`.
    pub arrivals: SmallVec<[usize; 2]>,
    pub join: BlockId,
}

impl Diamond {
    /// What `phi` is on the way that is taken if no other is, and the ways that need a select, each with its value.
    /// They exclude each other, so one with that same value needs none, unless all have it.
    pub fn choices(&self, draft: &Draft, phi: Id) -> (Id, SmallVec<[(usize, Id); 2]>) {
        let last =
            if let Exit::Switch(switch) = &draft.blocks[self.header].exit { switch.default } else { 1 };
        let input = |way: usize| draft.resolve(draft.inst(phi).id(2 * self.arrivals[way]));
        let ways = (0..self.arrivals.len()).map(|way| (way, input(way)));
        let mut choices: SmallVec<_> = ways.filter(|&(_, value)| value != input(last)).collect();
        if choices.is_empty() {
            choices.push((usize::from(last == 0), input(last)));
        }
        (input(last), choices)
    }
}

/// Before SPIR-V 1.4, a vector is chosen by a vector of conditions. This gives its length.
pub(super) fn splat_lanes(draft: &Draft, ty: Id) -> Option<u32> {
    (!draft.selects_by_scalar(ty)).then(|| draft.module.lanes(ty).1)
}

/// The new instructions at the end of one block.
struct Additions {
    block: BlockId,
    position: Position,
    nodes: Vec<Id>,
}

impl Additions {
    fn add(&mut self, draft: &mut Draft, op: Op, ty: Id, operands: &[u32]) -> Id {
        let node = Node { block: self.block, position: self.position, flags: Flags::LIVE, ..Node::GLOBAL };
        self.nodes.push(draft.add(op, ty, operands, node));
        self.nodes[self.nodes.len() - 1]
    }
}

/// Has `global` written, which may be new.
fn revive(draft: &mut Draft, layout: &mut Layout, global: Id) -> Id {
    if !draft.is_live(global) {
        draft[global].flags |= Flags::LIVE;
        layout.globals.push(global);
    }
    global
}

/// For each way out of the block of `tests`, the condition on which it is taken. One way has none, and is taken otherwise.
fn conditions(draft: &mut Draft, layout: &mut Layout, tests: &mut Additions) -> SmallVec<[Option<Id>; 2]> {
    let Exit::Switch(switch) = draft.blocks[tests.block].exit.clone() else {
        return SmallVec::from_buf([draft.blocks[tests.block].exit.operand(), None]);
    };
    let bool = draft.intern(Op::TypeBool, Id::NONE, &[]);
    let (bool, selector) = (revive(draft, layout, bool), draft.resolve(switch.selector));
    let mut conditions = SmallVec::<[Option<Id>; 2]>::from_elem(None, switch.edges.len());
    for case in switch.cases.iter().filter(|case| case.way != switch.default) {
        let words = [case.literal as u32, (case.literal >> 32) as u32];
        let literal =
            draft.intern(Op::Constant, draft.type_of(selector), &words[..1 + usize::from(switch.is_wide)]);
        let operands = [selector.0, revive(draft, layout, literal).0];
        let test = tests.add(draft, Op::IEqual, bool, &operands);
        let either = |other: Id| tests.add(draft, Op::LogicalOr, bool, &[other.0, test.0]);
        conditions[case.way] = Some(conditions[case.way].map_or(test, either));
    }
    conditions
}

/// Puts the arms in a row, and says whether another round may find more.
pub(super) fn flatten(plan: &Plan<'_>, draft: &mut Draft, layout: &mut Layout, diamond: &Diamond) -> bool {
    let Diamond { header, join, .. } = *diamond;
    let position = draft.blocks[header].position;
    let mut tests = Additions { block: header, position, nodes: Vec::new() };
    let mut selects =
        Additions { block: diamond.arms.last().copied().unwrap_or(header), position, nodes: Vec::new() };
    let conditions = conditions(draft, layout, &mut tests);
    // What an arm computes can now serve the code after it. Only `-Os` spends a round on that.
    let code = || diamond.arms.iter().flat_map(|&arm| layout.body(arm));
    let is_repeated = plan.avoids_growth && code().any(|node| draft[node].flags.contains(Flags::REPEATED));
    let mut needs_round = is_repeated || !tests.nodes.is_empty();
    let mut splats = FxHashMap::<(Id, u32), Id>::default();
    for phi in layout.phis(join).collect::<SmallVec<[Id; 8]>>() {
        needs_round |= draft[phi].flags.contains(Flags::DECIDED_LATER);
        let ty = draft.type_of(phi);
        let (mut value, choices) = diamond.choices(draft, phi);
        let mut tested =
            choices.into_iter().filter_map(|(way, input)| Some((conditions[way]?, input))).peekable();
        while let Some((mut condition, input)) = tested.next() {
            if let Some(lanes) = splat_lanes(draft, ty) {
                condition = *splats.entry((condition, lanes)).or_insert_with(|| {
                    let ty = draft.intern(Op::TypeVector, Id::NONE, &[draft.type_of(condition).0, lanes]);
                    let ty = revive(draft, layout, ty);
                    tests.add(draft, Op::CompositeConstruct, ty, &vec![condition.0; lanes as usize])
                });
            }
            let operands = [draft.resolve(condition).0, input.0, value.0];
            if tested.peek().is_some() {
                value = selects.add(draft, Op::Select, ty, &operands);
                let is_relaxed = draft.marks(phi).contains(Marks::RELAXED);
                draft[value].flags.set(Flags::RELAXED, is_relaxed);
                continue;
            }
            draft.rewrite(phi, Op::Select, &operands);
            draft[phi].position = position;
            let outcome = plan.registry.fold(&draft.module, &draft.env, Op::Select, ty, phi, &operands);
            needs_round |= matches!(outcome, Outcome::Folded { .. });
        }
    }
    [tests, selects].iter().for_each(|added| layout.append(draft, added.block, &added.nodes));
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
    needs_round
}
