//! Identities that make two instructions of three. They pay only if one of the old operands then dies, which
//! whoever asks the rules sees to.

use spirv::FPFastMathMode as Flags;
use spirv::Op::{self, *};

use super::fast_math::merged;
use super::{ASSOCIATIVE, Combine, of};
use crate::fold::{Arg, Float, Fold, Registry, Site};
use crate::ir::Id;

/// The new instruction has no decorations, so none of the three may have any.
fn is_plain(s: &Site<'_>, [a, b]: [Id; 2]) -> bool {
    [s.result, a, b].iter().all(|&id| s.env.decorations.marks(id).is_empty())
}

/// The variables and the constants of `(x inner a)` and `(y inner b)`.
fn split(s: &Site<'_>, inner: Op, operands @ [left, right]: [Id; 2]) -> Option<([Id; 2], [Id; 2])> {
    let ([x, a], [y, b]) = (s.with_constant(left, inner)?, s.with_constant(right, inner)?);
    is_plain(s, operands).then_some(([x, y], [a, b]))
}

/// A variable and a constant that are added up, each with its sign.
struct Terms {
    variable: (i64, Id),
    constant: (i64, Id),
}

/// `x + a`, `x - a` or `a - x`.
fn terms(s: &Site<'_>, id: Id) -> Option<Terms> {
    if let Some([x, a]) = s.with_constant(id, IAdd) {
        return Some(Terms { variable: (1, x), constant: (1, a) });
    }
    match s.operands_of(id, ISub)? {
        [x, a] if s.is_constant(a) => Some(Terms { variable: (1, x), constant: (-1, a) }),
        [a, x] => s.is_constant(a).then_some(Terms { variable: (-1, x), constant: (1, a) }),
    }
}

fn sum_of_sums(s: &Site<'_>, operands @ [left, right]: [Id; 2]) -> Option<Fold> {
    let (left, right, outer) = (terms(s, left)?, terms(s, right)?, if s.op == IAdd { 1 } else { -1 });
    let ((x_sign, x), (y_sign, y)) = (left.variable, right.variable);
    let ((a_sign, a), (b_sign, b)) = (left.constant, right.constant);
    let add = |a: u64, b: u64| {
        Some(a.wrapping_mul(a_sign as u64).wrapping_add(b.wrapping_mul((outer * b_sign) as u64)))
    };
    let constant = s.zip_constants(s.ty, [a, b], add).filter(|_| is_plain(s, operands))?;
    Some(match (x_sign, outer * y_sign) {
        (1, 1) => Fold::rewrite(IAdd, [Arg::Inner(IAdd, [x, y]), constant]),
        (1, _) => Fold::rewrite(IAdd, [Arg::Inner(ISub, [x, y]), constant]),
        (_, 1) => Fold::rewrite(IAdd, [Arg::Inner(ISub, [y, x]), constant]),
        _ => Fold::rewrite(ISub, [constant, Arg::Inner(IAdd, [x, y])]),
    })
}

pub(super) fn add(rules: &mut Registry) {
    const DOC: &str = "(x + a) + (y + b) = (x + y) + (a + b), and likewise -, *, &, | and ^";
    rules
        .on(IAdd, "constants-on-both-sides")
        .also([ISub])
        .doc(DOC)
        .partial([of(&[IAdd, ISub]); 2], sum_of_sums);
    for (op, combine) in ASSOCIATIVE {
        rules.on(op, "constants-on-both-sides").doc(DOC).partial([of(&[op]); 2], move |s, operands| {
            let (variables, constants) = split(s, op, operands)?;
            let constant = s.zip_constants(s.ty, constants, |a, b| Some(combine(a, b)))?;
            Some(Fold::rewrite(op, [Arg::Inner(op, variables), constant]))
        });
    }
    let floats: [(Op, Op, Flags, Combine<Float>); 4] = [
        (FAdd, FAdd, Flags::ALLOW_REASSOC, |a, b| a + b),
        (FSub, FAdd, Flags::ALLOW_REASSOC, |a, b| a - b),
        (FMul, FMul, Flags::ALLOW_REASSOC, |a, b| a * b),
        (FDiv, FMul, Flags::ALLOW_REASSOC | Flags::ALLOW_RECIP, |a, b| a / b),
    ];
    for (outer, inner, needs, combine) in floats {
        rules
            .on(outer, "float-constants-on-both-sides")
            .doc("(x + a) + (y + b) = (x + y) + (a + b), and likewise -, * and /")
            .needs(needs)
            .partial([of(&[inner]); 2], move |s, operands| {
                let (variables, constants) = split(s, inner, operands)?;
                Some(Fold::rewrite(inner, [Arg::Inner(outer, variables), merged(s, constants, combine)?]))
            });
    }
    rules
        .on(FAdd, "common-factor")
        .also([FSub])
        .doc("x * z + y * z = (x + y) * z, and likewise -")
        .needs(Flags::ALLOW_TRANSFORM)
        .partial([of(&[FMul]); 2], |s, operands @ [left, right]| {
            let [a, b] = s.operands_of(left, FMul).filter(|_| is_plain(s, operands))?;
            let (x, z, y) =
                [(a, b), (b, a)].into_iter().find_map(|(x, z)| Some((x, z, s.partner(right, FMul, z)?)))?;
            Some(Fold::rewrite(FMul, [Arg::Inner(s.op, [x, y]), z.into()]))
        });
    for op in [VectorTimesScalar, FDiv] {
        rules
            .on(FAdd, "common-scale")
            .also([FSub])
            .doc("x / z + y / z = (x + y) / z, and likewise - and vectors times a scalar")
            .needs(Flags::ALLOW_TRANSFORM)
            .partial([of(&[op]); 2], move |s, operands @ [left, right]| {
                let ([x, z], [y, other]) = (s.operands_of(left, op)?, s.operands_of(right, op)?);
                let is_common = s.is_same(z, other) && is_plain(s, operands);
                is_common.then(|| Fold::rewrite(op, [Arg::Inner(s.op, [x, y]), z.into()]))
            });
    }
}
