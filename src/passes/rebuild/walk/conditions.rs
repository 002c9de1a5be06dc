//! What the branches that lead to a block say of values there.
//!
//! Each fact is noted with the block that a branch leads to, and holds in the blocks which that one dominates.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use crate::analysis::{Comparison, Order};
use crate::grammar::{self, Facts};
use crate::ir::{Id, Inst};
use crate::passes::rebuild::draft::{BlockId, EdgeId, Exit, Flags};

/// How many facts are kept of one value, and how far a condition is taken apart.
const MOST_FACTS: usize = 4;
const DEEPEST: u32 = 5;

/// The most cases of a switch that are searched for the one that was taken.
const MOST_CASES: usize = 32;

/// That a value lies so to `other`.
#[derive(Clone, Copy)]
pub(super) struct Relation {
    pub order: Order,
    pub other: Id,
    /// `None` if the order is the same either way.
    pub is_signed: Option<bool>,
}

#[derive(Default)]
pub(super) struct Conditions {
    truths: FxHashMap<Id, SmallVec<[(BlockId, bool); 2]>>,
    relations: FxHashMap<Id, SmallVec<[(BlockId, Relation); 2]>>,
    /// Whether a question has come upon a phi whose loop is still being walked.
    pub has_met_open_loop: Cell<bool>,
    /// The nodes about which one has, and which the range of a counter may yet decide.
    pub postponed: Vec<Id>,
}

impl Conditions {
    /// Whether any branch has been taken on a condition yet.
    #[inline]
    pub fn are_any_known(&self) -> bool {
        !self.truths.is_empty()
    }
}

impl Relation {
    /// What the integer comparison `op` says of its first operand when it gives `outcome`.
    pub fn of(op: Op, outcome: bool, other: Id) -> Option<Self> {
        Comparison::of(op, outcome).map(|Comparison { order, is_signed }| Relation {
            order,
            other,
            is_signed,
        })
    }

    /// What it says of `other`, with `this` in its place.
    pub fn reversed(self, this: Id) -> Self {
        Relation { order: self.order.reversed(), other: this, ..self }
    }
}

fn note<A: smallvec::Array>(facts: &mut SmallVec<A>, fact: A::Item) {
    if facts.len() == MOST_FACTS {
        facts.remove(0);
    }
    facts.push(fact);
}

impl Walk<'_> {
    /// Takes in that `edge` is the only way into the current block.
    pub(super) fn assume_taken(&mut self, edge: EdgeId) {
        match self.draft.blocks[self.draft.edges[edge].from].exit {
            Exit::Branch { condition, edges, .. } => self.assume(condition, edge == edges[0], DEEPEST),
            Exit::Switch(ref switch) if switch.cases.len() < MOST_CASES => {
                let (selector, is_default) = (switch.selector, switch.edges[switch.default] == edge);
                // A case knows the selector by its own literal, and the default by those of the others.
                let cases = switch.cases.iter().filter(|case| (switch.edges[case.way] == edge) != is_default);
                let literals: SmallVec<[u64; MOST_FACTS]> = cases.map(|case| case.literal).collect();
                match literals[..] {
                    [only] if !is_default => self.assume_order(selector, Order::EQ, only),
                    _ if is_default && literals.len() < MOST_FACTS => {
                        literals.into_iter().for_each(|it| self.assume_order(selector, Order::NE, it))
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn assume_order(&mut self, value: Id, order: Order, bits: u64) {
        let (ty, is_defined) = (self.draft.type_of(value), self.draft.op(value) != Op::Undef);
        if let (Some(other), true) = (self.draft.with_globals(|it| it.scalar_constant(ty, bits)), is_defined)
        {
            let relation = Relation { order, other, is_signed: None };
            note(self.conditions.relations.entry(value).or_default(), (self.block, relation));
        }
    }

    fn assume(&mut self, condition: Id, truth: bool, depth: u32) {
        let (inst, block) = (self.draft.inst(condition), self.block);
        // An undefined value may differ at each use.
        if inst.op() == Op::Undef {
            return;
        }
        note(self.conditions.truths.entry(condition).or_default(), (block, truth));
        match (inst.op(), truth, inst.operands()) {
            _ if depth == 0 => {}
            (Op::LogicalNot, _, &[inner]) => self.assume(Id(inner), !truth, depth - 1),
            (Op::LogicalAnd, true, &[a, b]) | (Op::LogicalOr, false, &[a, b]) => {
                [a, b].into_iter().for_each(|inner| self.assume(Id(inner), truth, depth - 1))
            }
            (Op::Phi | Op::Select, ..) => {
                // If one way would have given the opposite, as in `a && b` and `a || b`, the other was taken.
                let Some(choice) = self.choice(condition) else { return };
                let gives = |outcome| self.implied(choice.on(outcome), choice.condition, outcome);
                if let Some(other) = [true, false].into_iter().find(|&it| gives(it) == Some(!truth)) {
                    self.assume(choice.condition, !other, depth - 1);
                    self.assume(choice.on(!other), truth, depth - 1);
                }
            }
            (op, _, &[a, b]) if inst.all_ids(|it| self.draft.op(it) != Op::Undef) => {
                let Some(relation) = Relation::of(op, truth, Id(b)) else { return };
                for (value, relation) in [(Id(a), relation), (Id(b), relation.reversed(Id(a)))] {
                    if !self.draft.module.is_constant(value) {
                        note(self.conditions.relations.entry(value).or_default(), (block, relation));
                    }
                }
            }
            _ => {}
        }
    }

    /// What the condition `asked` is when `given` is `outcome`, if it is constant, the same, or the opposite.
    fn implied(&self, asked: Id, given: Id, outcome: bool) -> Option<bool> {
        let (first, second) = (self.draft.inst(asked), self.draft.inst(given));
        let negates = |inst: Inst<'_>, other| inst.op() == Op::LogicalNot && inst.id(0) == other;
        let is_opposite = || {
            let both = Comparison::of(first.op(), true).zip(Comparison::of(second.op(), false));
            let is_defined = || first.all_ids(|it| self.draft.op(it) != Op::Undef);
            both.is_some_and(|(a, b)| a == b && first.operands() == second.operands() && is_defined())
        };
        match self.draft.module.bool_constant(asked) {
            None if asked == given => Some(outcome),
            None => (negates(first, given) || negates(second, asked) || is_opposite()).then_some(!outcome),
            constant => constant,
        }
    }

    /// The value of a condition in `block`, if a branch on the way has tested it, or has compared the same two values.
    pub(super) fn assumed(&self, block: BlockId, condition: Id) -> Option<bool> {
        let mut facts = self.conditions.truths.get(&condition).into_iter().flatten();
        let tested = facts.find(|fact| self.draft.dominates(fact.0, block)).map(|fact| fact.1);
        tested.or_else(|| {
            let test = self.draft.inst(condition);
            let asked = Comparison::of(test.op(), true)?;
            let agrees = |it: &Relation| it.other == test.id(1) && it.is_signed == asked.is_signed;
            self.relations_in(block, test.id(0)).filter(agrees).find_map(|it| asked.order.decide(it.order))
        })
    }

    /// The value of a condition in the current block, if that is known.
    #[inline]
    pub(super) fn truth(&self, condition: Id) -> Option<bool> {
        let known = self.draft.module.bool_constant(condition);
        if known.is_some() || !self.conditions.are_any_known() {
            return known;
        }
        let test = self.draft.inst(condition);
        // A test in this block has just been asked about.
        let is_older = self.draft[condition].block != self.block;
        let by_ranges = || is_older.then(|| self.compare(self.block, test.op(), test.operands()))?;
        self.assumed(self.block, condition).or_else(by_ranges)
    }

    /// What the new `node` comes to, if that can be told yet.
    #[inline]
    pub(super) fn decide_or_postpone(&mut self, node: Id) -> Option<Id> {
        let op = self.draft.op(node);
        if !matches!(op, Op::Select | Op::ExtInst) && !grammar::facts(op).contains(Facts::INTEGER_COMPARISON)
        {
            return None;
        }
        self.conditions.has_met_open_loop.set(false);
        let Some(value) = self.decide(node) else {
            let must_wait = self.conditions.has_met_open_loop.get() && op != Op::Select;
            self.conditions.postponed.extend(must_wait.then_some(node));
            return None;
        };
        self.meter.size -= 1;
        self.remarks.changes += usize::from(self.draft[node].origin != Id::NONE);
        if self.plan.options.explain {
            self.remarks.explain(&self.draft, node, "branch-condition", self.draft.show(value));
        }
        Some(value)
    }

    /// What a selection, an extended instruction or a comparison comes to by ranges, and by the branches that
    /// have been taken.
    fn decide(&mut self, node: Id) -> Option<Id> {
        let (block, inst) = (self.draft[node].block, self.draft.inst(node));
        let value = match inst.op() {
            Op::Select => inst.id(if self.truth(inst.id(0))? { 1 } else { 2 }),
            Op::ExtInst => self.bounded_operand(block, inst.operands())?,
            op => self.draft.bool(self.compare(block, op, inst.operands())?),
        };
        (self.draft.type_of(value) == self.draft.type_of(node)).then_some(value)
    }

    /// Decides what had to wait for the counters of loops. The next round folds whatever follows from that.
    pub(super) fn decide_postponed(&mut self) {
        for node in std::mem::take(&mut self.conditions.postponed) {
            if !self.draft.blocks[self.draft[node].block].is_removed
                && let Some(value) = self.decide(node)
            {
                self.draft.rewrite(node, Op::CopyObject, &[value.0]);
                self.draft[node].flags |= Flags::REWRITTEN;
                self.remarks.changes += 1;
                self.remarks.needs_round = true;
            }
        }
    }

    /// What is known in `block` of how `value` lies to others.
    pub(super) fn relations_in(&self, block: BlockId, value: Id) -> impl Iterator<Item = Relation> {
        let facts = self.conditions.relations.get(&value).map_or(&[][..], |facts| facts);
        facts.iter().filter(move |fact| self.draft.dominates(fact.0, block)).map(|fact| fact.1)
    }

    /// The result of an integer comparison in `block`, if ranges or the known relations decide it.
    fn compare(&self, block: BlockId, op: Op, operands: &[u32]) -> Option<bool> {
        let &[a, b] = operands else { return None };
        let (a, asked) = (Id(a), Relation::of(op, true, Id(b))?);
        // The two readings need not agree on which is the greater.
        let possible_as = |is_signed| {
            let ranges = self.ranges(block, a, is_signed)?;
            let agrees =
                |it: &Relation| it.other == asked.other && it.is_signed.is_none_or(|its| its == is_signed);
            let known = self.relations_in(block, a).filter(agrees);
            Some(known.fold(ranges.order(a, asked.other), |all, it| all & it.order))
        };
        let possible = match asked.is_signed {
            Some(is_signed) => possible_as(is_signed)?,
            None => match [possible_as(false)?, possible_as(true)?] {
                both if both.contains(&Order::EQ) => Order::EQ,
                both if both.iter().all(|it| it.contains(Order::EQ)) => Order::ORDERED,
                _ => Order::NE,
            },
        };
        asked.order.decide(possible)
    }
}
