//! Which values may keep, all round a loop, the constant that they start with.
//!
//! These are guesses: the loop is walked again on them, and that checks them.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use super::open_loop::{Carried, Carrier};
use crate::grammar::{self, Facts};
use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, Change, Components, Exit};

/// How many operations may lie between a phi and a test that its first value is to decide.
const DEEPEST: u32 = 4;
/// Through how many phis a value is followed round a loop.
const MOST_PHIS: usize = 32;

impl Walk<'_> {
    /// Those of `carried`, which have just got their phis in `header`, that are worth another walk.
    pub(super) fn likely_constants(
        &mut self,
        header: BlockId,
        carried: &[Carried],
    ) -> SmallVec<[Carrier; 2]> {
        let mut components = Components::new(self.plan.registry, 1);
        // Each of these looks at the whole loop, so it is done once.
        let (mut tested, mut ending) = (None, None);
        let mut likely = SmallVec::new();
        for &Carried { phi, first, carrier } in carried {
            if phi == Id::NONE || !self.draft.module.is_constant(first) {
                continue;
            }
            let steps = self.draft.counter(phi).is_some_and(|it| matches!(it.change, Change::Step(_)));
            let may_keep = !steps
                && (components.constant(&mut self.draft, phi, &[]) == Some(first)
                    || self.may_come_round(phi, first)
                        && tested.get_or_insert_with(|| self.tested_values(header)).contains(&phi));
            if may_keep || ending.get_or_insert_with(|| self.phis_that_end_first_trip(header)).contains(&phi)
            {
                likely.push(carrier);
            }
        }
        likely
    }

    /// Whether some way round its loop gives `phi` itself, or `first`.
    fn may_come_round(&self, phi: Id, first: Id) -> bool {
        let mut pending: SmallVec<[Id; 8]> = self.draft.inst(phi).ids().nth(2).into_iter().collect();
        let values = std::iter::from_fn(|| {
            let node = self.draft.resolve(pending.pop()?);
            let inst = self.draft.inst(node);
            pending.extend(inst.ids().step_by(2).filter(|_| inst.op() == Op::Phi && node != phi));
            Some(node)
        });
        values.take(MOST_PHIS).any(|node| node == phi || node == first)
    }

    /// The values that would each decide a branch of the loop at `header`, if they were constant.
    fn tested_values(&self, header: BlockId) -> FxHashSet<Id> {
        let draft = &self.draft;
        let blocks = draft.blocks[header..].iter().filter(|block| !block.is_removed);
        let subject = |condition: Id| {
            let inst = draft.inst(condition);
            let is_test = draft.module.facts(inst).intersects(Facts::INTEGER_COMPARISON | Facts::LANE_WISE);
            let is_variable = |&id: &Id| !draft.module.is_constant(id) && draft.op(id) != Op::ExtInstImport;
            let mut variables = inst.ids().map(|id| draft.resolve(id)).filter(is_variable);
            variables.next().filter(|&first| is_test && variables.all(|it| it == first)).unwrap_or(condition)
        };
        blocks.filter_map(|block| block.exit.operand()).map(|it| subject(draft.resolve(it))).collect()
    }

    /// The phis of `header` whose first values make a test lead away from the back edge.
    fn phis_that_end_first_trip(&mut self, header: BlockId) -> FxHashSet<Id> {
        let mut phis = FxHashSet::default();
        let mut way = self.draft.blocks[header].predecessors.get(1).copied();
        let mut block = way.map_or(header, |back| self.draft.edges[back].from);
        while block > header {
            let mut phi = None;
            if let (&Exit::Branch { condition, edges, .. }, Some(way)) = (&self.draft.blocks[block].exit, way)
                && edges.contains(&way)
                && let Some(outcome) = self.in_first_trip(condition, header, &mut phi, DEEPEST)
                && self.draft.module.bool_constant(outcome) == Some(way == edges[1])
            {
                phis.extend(phi);
            }
            let own = &self.draft.blocks[block];
            (block, way) =
                (own.dominator, own.predecessors.first().copied().filter(|_| own.predecessors.len() == 1));
        }
        phis
    }

    /// The constant that `node` is in the first trip, if it is computed from one phi of `header`. That becomes `phi`.
    fn in_first_trip(&mut self, node: Id, header: BlockId, phi: &mut Option<Id>, depth: u32) -> Option<Id> {
        let node = self.draft.resolve(node);
        let inst = self.draft.inst(node);
        let (op, ty) = (inst.op(), inst.ty());
        match *inst.operands() {
            _ if self.draft.module.is_constant(node) => Some(node),
            [first, ..] if op == Op::Phi && self.draft[node].block == header => {
                (*phi.get_or_insert(node) == node && self.draft.module.is_constant(Id(first)))
                    .then_some(Id(first))
            }
            [a, b] if depth != 0 && grammar::facts(op).contains(Facts::LANE_WISE) => {
                let a = self.in_first_trip(Id(a), header, phi, depth - 1)?;
                let b = self.in_first_trip(Id(b), header, phi, depth - 1)?;
                self.draft.evaluate(self.plan.registry, op, ty, node, &[a.0, b.0])
            }
            _ => None,
        }
    }
}
