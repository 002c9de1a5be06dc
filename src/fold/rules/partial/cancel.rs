//! Terms of a sum, or factors of a product, that cancel.
//!
//! An instruction and the definitions of its two operands have up to four terms. If two of those
//! cancel, one instruction is enough for the rest.

use spirv::FPFastMathMode as Flags;
use spirv::Op::{self, *};

use crate::fold::{Float, Fold, Site};
use crate::ir::Id;

/// A commutative and associative operation, and the one that undoes it.
pub(super) struct Group {
    op: Op,
    inverse: Op,
    /// `-x`, or `1 / x`.
    invert: fn(&Site<'_>, Id) -> Option<Fold>,
}

pub(super) const INTEGER_SUM: Group =
    Group { op: IAdd, inverse: ISub, invert: |_, x| Some(Fold::rewrite(SNegate, [x])) };

pub(super) const XOR: Group = Group { op: BitwiseXor, inverse: BitwiseXor, invert: |s, x| s.forward(x) };

pub(super) const FLOAT_SUM: Group = Group {
    op: FAdd,
    inverse: FSub,
    invert: |s, x| s.grants(Flags::NSZ).then(|| Fold::rewrite(FNegate, [x])),
};

pub(super) const FLOAT_PRODUCT: Group = Group {
    op: FMul,
    inverse: FDiv,
    invert: |s, x| {
        let one = s.constant(s.ty, Float::one(s.formats().next()?).bits())?;
        Some(Fold::rewrite(FDiv, [one, x.into()]))
    },
};

#[derive(Clone, Copy)]
struct Term {
    id: Id,
    /// Whether it is subtracted, or is a divisor.
    is_inverted: bool,
}

impl Group {
    /// What is left of the instruction, which is one of the group's two, without a pair of opposite terms.
    pub fn cancel(&self, s: &Site<'_>) -> Option<Fold> {
        let &[left, right] = s.operands() else { return None };
        let [left, right] = self.terms(s.op, [Id(left), Id(right)], false);
        let (lefts, rights) = (self.expand(s, left), self.expand(s, right));
        let alone = lefts.and_then(|pair| self.rest(s, pair, right)).or_else(|| self.rest(s, rights?, left));
        if let Some(Term { id, is_inverted }) = alone {
            return if is_inverted { (self.invert)(s, id) } else { s.forward(id) };
        }
        let ([a, b], rights) = (lefts?, rights?);
        let (x, y) =
            [(a, b), (b, a)].into_iter().find_map(|(x, other)| Some((x, self.rest(s, rights, other)?)))?;
        match (x.is_inverted, y.is_inverted) {
            (false, false) => Some(Fold::rewrite(self.op, [x.id, y.id])),
            (false, true) => Some(Fold::rewrite(self.inverse, [x.id, y.id])),
            (true, false) => Some(Fold::rewrite(self.inverse, [y.id, x.id])),
            (true, true) => None,
        }
    }

    fn terms(&self, op: Op, [a, b]: [Id; 2], is_inverted: bool) -> [Term; 2] {
        [Term { id: a, is_inverted }, Term { id: b, is_inverted: is_inverted != (op != self.op) }]
    }

    /// The two terms that `term` is made of.
    fn expand(&self, s: &Site<'_>, term: Term) -> Option<[Term; 2]> {
        let op = Some(s.module.def(term.id).op()).filter(|&op| op == self.op || op == self.inverse)?;
        Some(self.terms(op, s.operands_of(term.id, op)?, term.is_inverted))
    }

    /// One of a pair, if `term` cancels the other.
    fn rest(&self, s: &Site<'_>, [a, b]: [Term; 2], term: Term) -> Option<Term> {
        let is_opposite = |other: Term| other.is_inverted != term.is_inverted || self.op == self.inverse;
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(_, other)| s.is_same(other.id, term.id) && is_opposite(other))
            .map(|(rest, _)| rest)
    }
}
