//! The instructions that compare, and their opposites.

use spirv::Op;

use crate::analysis::{Comparison, Order};

/// Each integer comparison. [`Comparison::of`] tells what it says.
pub(super) const INTEGER: [Op; 10] = [
    Op::IEqual,
    Op::INotEqual,
    Op::ULessThan,
    Op::UGreaterThanEqual,
    Op::UGreaterThan,
    Op::ULessThanEqual,
    Op::SLessThan,
    Op::SGreaterThanEqual,
    Op::SGreaterThan,
    Op::SLessThanEqual,
];

/// Each float comparison.
pub(super) const FLOAT: [(Op, Order); 15] = [
    (Op::FOrdEqual, Order::EQ),
    (Op::FOrdNotEqual, Order::NE),
    (Op::FOrdLessThan, Order::LT),
    (Op::FOrdLessThanEqual, Order::LE),
    (Op::FOrdGreaterThan, Order::GT),
    (Op::FOrdGreaterThanEqual, Order::GE),
    (Op::FUnordEqual, Order::EQ.or_unordered()),
    (Op::FUnordNotEqual, Order::NE.or_unordered()),
    (Op::FUnordLessThan, Order::LT.or_unordered()),
    (Op::FUnordLessThanEqual, Order::LE.or_unordered()),
    (Op::FUnordGreaterThan, Order::GT.or_unordered()),
    (Op::FUnordGreaterThanEqual, Order::GE.or_unordered()),
    (Op::Ordered, Order::ORDERED),
    (Op::Unordered, Order::UNORDERED),
    (Op::LessOrGreater, Order::NE),
];

/// How the float comparison `op` relates its operands.
pub(super) fn float(op: Op) -> Option<Order> {
    FLOAT.iter().find(|each| each.0 == op).map(|each| each.1)
}

/// The comparison that holds exactly when `op` does not.
pub(super) fn inverse(op: Op) -> Option<Op> {
    match (op, Comparison::of(op, false)) {
        (Op::LogicalEqual, _) => Some(Op::LogicalNotEqual),
        (Op::LogicalNotEqual, _) => Some(Op::LogicalEqual),
        (_, opposite @ Some(_)) => INTEGER.into_iter().find(|&each| Comparison::of(each, true) == opposite),
        _ => {
            let opposite = float(op)?.complement();
            FLOAT.iter().find(|each| each.1 == opposite).map(|each| each.0)
        }
    }
}
