//! The phis that count the trips of a loop.

use spirv::Op;

use super::Draft;
use crate::ir::{Id, sign_extend};

/// A phi that each trip changes in the same way.
#[derive(Clone, Copy)]
pub(in crate::passes::rebuild) struct Counter {
    /// Its value on the way in, and on the back edge.
    pub first: Id,
    pub next: Id,
    pub change: Change,
}

#[derive(Clone, Copy)]
pub(in crate::passes::rebuild) enum Change {
    /// It gains this much, which is not zero, and wraps around.
    Step(i128),
    /// It loses a bit at least, until it is zero.
    Halving,
}

impl Draft {
    /// What `phi` counts, if it is in a loop's header and has its one back edge.
    pub fn counter(&self, phi: Id) -> Option<Counter> {
        let inst = Some(self.inst(phi)).filter(|it| it.op() == Op::Phi)?;
        let &[first, _, next, _] = inst.operands() else { return None };
        let (first, next) = (Id(first), self.resolve(Id(next)));
        let &[a, b] = self.inst(next).operands() else { return None };
        let signed =
            |id| Some(sign_extend(self.module.int_constant(id)?, self.inst(self.type_of(id)).word(0)));
        let amount =
            |base, other| (self.resolve(Id(base)) == phi).then(|| signed(self.resolve(Id(other))))?;
        let step = |step: i128| (step != 0).then_some(Change::Step(step));
        let halving = || (1..8).contains(&amount(a, b)?).then_some(Change::Halving);
        let change = match self.op(next) {
            Op::IAdd => step(amount(a, b).or_else(|| amount(b, a))?.into()),
            Op::ISub => step(-i128::from(amount(a, b)?)),
            Op::ShiftRightLogical => halving(),
            Op::ShiftRightArithmetic if signed(first)? >= 0 => halving(),
            _ => None,
        };
        Some(Counter { first, next, change: change? })
    }
}
