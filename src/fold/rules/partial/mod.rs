//! Partial rules: what an instruction comes to when only something is known of its operands.
//!
//! Every rewrite either drops an operand for ones that are defined earlier, or moves to a simpler
//! opcode, so folding its result again must end. Every search through definitions has a fixed
//! limit, so the cost of a rule does not grow with the module.

mod bounds;
mod compare;
mod convert;
mod fast_math;
mod float;
mod integer;
mod known_bits;
mod logic;
mod parts;
mod pointer;
mod vector;

use spirv::Op;

use crate::fold::{Arg, Fold, Pattern, Registry, Site};
use crate::ir::Id;

const ANY: Pattern = Pattern::ANY;
const CONSTANT: Pattern = Pattern::CONSTANT;
const ZERO: Pattern = Pattern::ZERO;
const ONE: Pattern = Pattern::ONE;
const ONES: Pattern = Pattern::ONES;
const SAME: Pattern = Pattern::SAME;

/// An operation on one lane of two constants.
type Combine<T> = fn(T, T) -> T;

const fn of(ops: &[Op]) -> Pattern {
    Pattern::result_of(ops)
}

pub(super) fn add(rules: &mut Registry) {
    integer::add(rules);
    known_bits::add(rules);
    logic::add(rules);
    compare::add(rules);
    bounds::add(rules);
    float::add(rules);
    fast_math::add(rules);
    convert::add(rules);
    parts::add(rules);
    vector::add(rules);
    pointer::add(rules);
}

/// The rewrite to `op x k`.
fn binary(op: Op, x: Id, k: Arg) -> Option<Fold> {
    Some(Fold::rewrite(op, [x.into(), k]))
}

impl Site<'_> {
    /// The operands of the commutative `op` that defines `id`, if one is constant: that one last.
    fn with_constant(&self, id: Id, op: Op) -> Option<[Id; 2]> {
        let [a, b] = self.operands_of(id, op)?;
        [[a, b], [b, a]].into_iter().find(|&[_, k]| self.module.is_constant(k))
    }

    /// The other operand of the commutative `op` that defines `id`, if one is `x`.
    fn partner(&self, id: Id, op: Op, x: Id) -> Option<Id> {
        let [a, b] = self.operands_of(id, op)?;
        [[a, b], [b, a]].into_iter().find(|&[ours, _]| self.is_same(ours, x)).map(|[_, other]| other)
    }

    /// Whether two operands surely have one value. `OpUndef` may differ at each use.
    fn is_same(&self, a: Id, b: Id) -> bool {
        a == b && self.module.def(a).op() != Op::Undef
    }

    /// This instruction with `id` as operand `at`.
    fn with_operand(&self, at: usize, id: Id) -> Fold {
        let header = self.words.len() - self.arguments.len();
        let operand = |(index, &word)| match index {
            _ if index == header + at => Arg::Id(id),
            1 if header != 0 => Arg::Literal(word),
            _ => Arg::Id(Id(word)),
        };
        Fold::rewrite(self.op, self.words.iter().enumerate().map(operand))
    }
}
