//! Identities that make two instructions of three. They pay only if one of the old operands then dies, which
//! whoever asks the rules sees to.

use spirv::FPFastMathMode as Flags;
use spirv::Op::{self, *};

use super::fast_math::merged;
use super::{Combine, of};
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

pub(super) fn add(rules: &mut Registry) {
    let integers: [(Op, Op, Combine<u64>); 6] = [
        (IAdd, IAdd, u64::wrapping_add),
        (ISub, IAdd, u64::wrapping_sub),
        (IMul, IMul, u64::wrapping_mul),
        (BitwiseAnd, BitwiseAnd, |a, b| a & b),
        (BitwiseOr, BitwiseOr, |a, b| a | b),
        (BitwiseXor, BitwiseXor, |a, b| a ^ b),
    ];
    for (outer, inner, combine) in integers {
        rules
            .on(outer, "constants-on-both-sides")
            .doc("(x + a) + (y + b) = (x + y) + (a + b), and likewise -, *, &, | and ^")
            .partial([of(&[inner]); 2], move |s, operands| {
                let (variables, constants) = split(s, inner, operands)?;
                let constant = s.zip_constants(s.ty, constants, |a, b| Some(combine(a, b)))?;
                Some(Fold::rewrite(inner, [Arg::Inner(outer, variables), constant]))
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
}
