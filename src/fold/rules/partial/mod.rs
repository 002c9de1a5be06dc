//! Partial rules: what an instruction comes to when only something is known of its operands.
//!
//! Every rewrite either drops an operand for ones that are defined earlier, or moves to a simpler
//! opcode, so folding its result again must end. Every search through definitions has a fixed
//! limit, so the cost of a rule does not grow with the module.

mod bounds;
mod cancel;
mod compare;
mod convert;
mod fast_math;
mod float;
mod integer;
mod logic;
mod masks;
mod parts;
mod pointer;
mod regroup;
mod vector;

use spirv::Op;

use crate::fold::{Arg, Fold, Pattern, Registry};
use crate::ir::Id;

const ANY: Pattern = Pattern::ANY;
const CONSTANT: Pattern = Pattern::CONSTANT;
const ZERO: Pattern = Pattern::ZERO;
const ONE: Pattern = Pattern::ONE;
const ONES: Pattern = Pattern::ONES;
const SAME: Pattern = Pattern::SAME;

/// An operation on one lane of two constants.
type Combine<T> = fn(T, T) -> T;

/// The integer operations that are associative and commutative, other than the sum.
const ASSOCIATIVE: [(Op, Combine<u64>); 4] = [
    (Op::IMul, u64::wrapping_mul),
    (Op::BitwiseAnd, |a, b| a & b),
    (Op::BitwiseOr, |a, b| a | b),
    (Op::BitwiseXor, |a, b| a ^ b),
];

const fn of(ops: &[Op]) -> Pattern {
    Pattern::result_of(ops)
}

pub(super) fn add(rules: &mut Registry) {
    integer::add(rules);
    masks::add(rules);
    logic::add(rules);
    compare::add(rules);
    bounds::add(rules);
    float::add(rules);
    fast_math::add(rules);
    regroup::add(rules);
    fast_math::add_contraction(rules);
    convert::add(rules);
    parts::add(rules);
    vector::add(rules);
    pointer::add(rules);
}

/// The rewrite to `op x k`.
fn binary(op: Op, x: Id, k: Arg) -> Option<Fold> {
    Some(Fold::rewrite(op, [x.into(), k]))
}
