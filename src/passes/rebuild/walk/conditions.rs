//! What the branches that lead to a block say of values there.
//!
//! Each fact is noted with the block that a branch leads to, and holds in the blocks which that one dominates.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use super::emit::Candidate;
use crate::grammar::{self, Facts};
use crate::ir::{Id, Type, sign_extend};
use crate::passes::rebuild::draft::{BlockId, EdgeId, Exit};

/// How many facts are kept of one value, and how far a condition is taken apart.
const MOST_FACTS: usize = 4;
const DEEPEST: u32 = 3;

bitflags::bitflags! {
    /// How one integer may lie to another.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Order: u8 {
        const BELOW = 1;
        const EQUAL = 1 << 1;
        const ABOVE = 1 << 2;
    }
}

/// That a value lies so to `other`.
#[derive(Clone, Copy)]
struct Relation {
    order: Order,
    other: Id,
    /// `None` if the order is the same either way.
    is_signed: Option<bool>,
}

#[derive(Default)]
pub(super) struct Conditions {
    truths: FxHashMap<Id, SmallVec<[(BlockId, bool); 2]>>,
    relations: FxHashMap<Id, SmallVec<[(BlockId, Relation); 2]>>,
}

impl Relation {
    /// What the integer comparison `op` says of its first operand.
    fn of(op: Op, other: Id) -> Option<Self> {
        use Op::*;
        let order = match op {
            IEqual => Order::EQUAL,
            INotEqual => !Order::EQUAL,
            ULessThan | SLessThan => Order::BELOW,
            UGreaterThan | SGreaterThan => Order::ABOVE,
            ULessThanEqual | SLessThanEqual => !Order::ABOVE,
            UGreaterThanEqual | SGreaterThanEqual => !Order::BELOW,
            _ => return None,
        };
        let is_signed = matches!(op, SLessThan | SGreaterThan | SLessThanEqual | SGreaterThanEqual);
        Some(Relation { order, other, is_signed: (!matches!(op, IEqual | INotEqual)).then_some(is_signed) })
    }

    /// What it says of `other`, with `this` in its place.
    fn reversed(self, this: Id) -> Self {
        Relation {
            order: Order::from_bits_truncate(self.order.bits().reverse_bits() >> 5),
            other: this,
            ..self
        }
    }
}

fn note<A: smallvec::Array>(facts: &mut SmallVec<A>, fact: A::Item) {
    if facts.len() == MOST_FACTS {
        facts.remove(0);
    }
    facts.push(fact);
}

impl<'s> Walk<'s> {
    /// Takes in that `edge` is the only way into the current block.
    pub(super) fn assume_taken(&mut self, edge: EdgeId) {
        if let Exit::Branch { condition, edges, .. } = self.draft.blocks[self.draft.edges[edge].from].exit {
            self.assume(condition, edge == edges[0], DEEPEST);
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
            (op, _, &[a, b]) if inst.all_ids(|it| self.draft.op(it) != Op::Undef) => {
                let Some(mut relation) = Relation::of(op, Id(b)) else { return };
                relation.order = if truth { relation.order } else { !relation.order };
                for (value, relation) in [(Id(a), relation), (Id(b), relation.reversed(Id(a)))] {
                    if !self.draft.module.is_constant(value) {
                        note(self.conditions.relations.entry(value).or_default(), (block, relation));
                    }
                }
            }
            _ => {}
        }
    }

    /// The value of a condition in the current block, if that is known.
    #[inline]
    pub(super) fn truth(&self, condition: Id) -> Option<bool> {
        let known = self.draft.module.bool_constant(condition);
        if known.is_some() || self.conditions.truths.is_empty() {
            return known;
        }
        let mut facts = self.conditions.truths.get(&condition).into_iter().flatten();
        let found =
            facts.find(|&&(block, _)| self.draft.dominates(block, self.block)).map(|&(_, truth)| truth);
        found.or_else(|| self.compare(self.draft.op(condition), self.draft.inst(condition).operands()))
    }

    /// What `candidate` comes to by the branches that have been taken.
    #[inline]
    pub(super) fn decide_by_conditions(&mut self, candidate: &Candidate<'s>) -> Option<Id> {
        match candidate.op {
            _ if self.conditions.truths.is_empty() => None,
            Op::Select => Some(candidate.id(if self.truth(candidate.id(0))? { 1 } else { 2 })),
            op if grammar::facts(op).contains(Facts::INTEGER_COMPARISON) => {
                let truth = self.compare(op, &candidate.operands)?;
                Some(self.draft.bool(truth)).filter(|&it| self.draft.type_of(it) == candidate.ty)
            }
            _ => None,
        }
    }

    /// The result of an integer comparison, if the known relations decide it.
    fn compare(&self, op: Op, operands: &[u32]) -> Option<bool> {
        let &[a, b] = operands else { return None };
        let asked = Relation::of(op, Id(b))?;
        let (value, asked) = match self.draft.module.is_constant(Id(a)) {
            true => (Id(b), asked.reversed(Id(a))),
            false => (Id(a), asked),
        };
        let facts = self.conditions.relations.get(&value)?.iter();
        let facts = facts.filter(|(block, _)| self.draft.dominates(*block, self.block));
        let possible = facts.fold(Order::all(), |all, &(_, known)| all & self.implied_order(known, asked));
        match possible & asked.order {
            both if both == possible => Some(true),
            both => both.is_empty().then_some(false),
        }
    }

    /// How a value of which `known` holds may lie to what `asked` compares it with.
    fn implied_order(&self, known: Relation, asked: Relation) -> Order {
        let module = &self.draft.module;
        let is_signed = match (known.is_signed, asked.is_signed) {
            (Some(a), Some(b)) if a != b => return Order::all(),
            (a, b) => a.or(b).unwrap_or(false),
        };
        if known.other == asked.other {
            return known.order;
        }
        let Type::Int { width, .. } = module.ty(module.type_of(known.other)) else { return Order::all() };
        let number =
            |bits: u64| if is_signed { i128::from(sign_extend(bits, width)) } else { i128::from(bits) };
        let Some((bound, asked)) = module.int_constant(known.other).zip(module.int_constant(asked.other))
        else {
            return Order::all();
        };
        let (bound, asked) = (number(bound), number(asked));
        let spans = [
            (Order::BELOW, i128::MIN, bound - 1),
            (Order::EQUAL, bound, bound),
            (Order::ABOVE, bound + 1, i128::MAX),
        ];
        let mut possible = Order::empty();
        for (_, least, most) in spans.into_iter().filter(|span| known.order.contains(span.0)) {
            possible |= Order::from_bits_truncate(
                u8::from(least < asked)
                    | u8::from((least..=most).contains(&asked)) << 1
                    | u8::from(most > asked) << 2,
            );
        }
        possible
    }
}
