//! Comparisons, as the sets of orderings for which they hold.

use std::cmp::Ordering;

use spirv::Op;

use crate::fold::number::Sign::{self, Signed, Unsigned};

bitflags::bitflags! {
    /// A set of the ways in which two numbers can relate.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Relation: u8 {
        const LT = 1;
        const EQ = 2;
        const GT = 4;
        /// One of them is NaN.
        const UNORDERED = 8;
        const LE = 1 | 2;
        const NE = 1 | 4;
        const GE = 2 | 4;
        const ORDERED = 1 | 2 | 4;
    }
}

impl Relation {
    pub fn of(ordering: Option<Ordering>) -> Relation {
        match ordering {
            Some(Ordering::Less) => Relation::LT,
            Some(Ordering::Equal) => Relation::EQ,
            Some(Ordering::Greater) => Relation::GT,
            None => Relation::UNORDERED,
        }
    }

    /// The ways in which numbers from two closed ranges can relate.
    pub fn between<T: Ord>((a_low, a_high): (T, T), (b_low, b_high): (T, T)) -> Relation {
        let mut possible = Relation::empty();
        possible.set(Relation::LT, a_low < b_high);
        possible.set(Relation::EQ, a_low <= b_high && b_low <= a_high);
        possible.set(Relation::GT, a_high > b_low);
        possible
    }

    /// The result of this comparison, if it is the same in all `possible` cases.
    pub fn decide(self, possible: Relation) -> Option<bool> {
        (self.contains(possible) || !self.intersects(possible)).then_some(self.contains(possible))
    }

    const fn or_unordered(self) -> Relation {
        self.union(Relation::UNORDERED)
    }
}

/// Each integer comparison, with how it reads its operands.
pub(super) const INTEGER: [(Op, Relation, Sign); 10] = [
    (Op::IEqual, Relation::EQ, Unsigned),
    (Op::INotEqual, Relation::NE, Unsigned),
    (Op::ULessThan, Relation::LT, Unsigned),
    (Op::UGreaterThanEqual, Relation::GE, Unsigned),
    (Op::UGreaterThan, Relation::GT, Unsigned),
    (Op::ULessThanEqual, Relation::LE, Unsigned),
    (Op::SLessThan, Relation::LT, Signed),
    (Op::SGreaterThanEqual, Relation::GE, Signed),
    (Op::SGreaterThan, Relation::GT, Signed),
    (Op::SLessThanEqual, Relation::LE, Signed),
];

/// Each float comparison.
pub(super) const FLOAT: [(Op, Relation); 15] = [
    (Op::FOrdEqual, Relation::EQ),
    (Op::FOrdNotEqual, Relation::NE),
    (Op::FOrdLessThan, Relation::LT),
    (Op::FOrdLessThanEqual, Relation::LE),
    (Op::FOrdGreaterThan, Relation::GT),
    (Op::FOrdGreaterThanEqual, Relation::GE),
    (Op::FUnordEqual, Relation::EQ.or_unordered()),
    (Op::FUnordNotEqual, Relation::NE.or_unordered()),
    (Op::FUnordLessThan, Relation::LT.or_unordered()),
    (Op::FUnordLessThanEqual, Relation::LE.or_unordered()),
    (Op::FUnordGreaterThan, Relation::GT.or_unordered()),
    (Op::FUnordGreaterThanEqual, Relation::GE.or_unordered()),
    (Op::Ordered, Relation::ORDERED),
    (Op::Unordered, Relation::UNORDERED),
    (Op::LessOrGreater, Relation::NE),
];

/// How the integer comparison `op` relates and reads its operands.
pub(super) fn integer(op: Op) -> Option<(Relation, Sign)> {
    INTEGER.iter().find(|each| each.0 == op).map(|&(_, relation, sign)| (relation, sign))
}

/// How the float comparison `op` relates its operands.
pub(super) fn float(op: Op) -> Option<Relation> {
    FLOAT.iter().find(|each| each.0 == op).map(|each| each.1)
}

/// The comparison that holds exactly when `op` does not.
pub(super) fn inverse(op: Op) -> Option<Op> {
    match (op, integer(op)) {
        (Op::LogicalEqual, _) => Some(Op::LogicalNotEqual),
        (Op::LogicalNotEqual, _) => Some(Op::LogicalEqual),
        (_, Some((relation, sign))) => INTEGER
            .iter()
            .find(|each| (each.1, each.2) == (Relation::ORDERED - relation, sign))
            .map(|each| each.0),
        _ => {
            let opposite = float(op)?.complement();
            FLOAT.iter().find(|each| each.1 == opposite).map(|each| each.0)
        }
    }
}
