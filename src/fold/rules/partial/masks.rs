//! The folds that follow from known bits, lane by lane.

use spirv::Op::*;

use super::{CONSTANT, binary, of};
use crate::fold::evaluate::Row;
use crate::fold::number::mask;
use crate::fold::{Fold, KnownBits, Pattern, Registry, Site};
use crate::ir::Id;

const INFORMATIVE: Pattern = KnownBits::SOURCES;

/// What is known of each lane of two operands.
fn known(s: &Site<'_>, [x, k]: [Id; 2]) -> Option<Row<(KnownBits, KnownBits)>> {
    (0..s.lane_count(x)?).map(|index| s.known_bits(x, index).zip(s.known_bits(k, index))).collect()
}

/// The constant with these lanes, if all their bits are known.
fn constant(s: &Site<'_>, lanes: impl Iterator<Item = Option<KnownBits>>) -> Option<Fold> {
    s.lanes(&lanes.map(|lane| lane?.value()).collect::<Option<Row<_>>>()?)
}

pub(super) fn add(rules: &mut Registry) {
    rules
        .on(BitwiseAnd, "and-known-bits")
        .doc("x & a is constant if the bits of x under a are known, and x if it has no others")
        .commutative()
        .partial([INFORMATIVE, CONSTANT], |s, ids| {
            let lanes = known(s, ids)?;
            constant(s, lanes.iter().map(|&(x, k)| Some(x.zip(k, |a, b| a & b))))
                .or_else(|| lanes.iter().all(|(x, k)| x.most & !k.least == 0).then(|| s.forward(ids[0]))?)
        });
    rules
        .on(BitwiseOr, "or-known-bits")
        .doc("x | a is constant if the bits of x outside a are known, and x if it has all of a")
        .commutative()
        .partial([INFORMATIVE, CONSTANT], |s, ids| {
            let lanes = known(s, ids)?;
            constant(s, lanes.iter().map(|&(x, k)| Some(x.zip(k, |a, b| a | b))))
                .or_else(|| lanes.iter().all(|(x, k)| k.most & !x.least == 0).then(|| s.forward(ids[0]))?)
        });
    rules
        .on(BitwiseAnd, "mask-drops-term")
        .doc("(x + y) & a = x & a if y changes no bit under a, and likewise -, | and ^")
        .commutative()
        .partial([of(&[IAdd, ISub, BitwiseOr, BitwiseXor]), CONSTANT], |s, [inner, k]| {
            binary(BitwiseAnd, visible_term(s, inner, k)?, k.into())
        });
    rules
        .on(ShiftRightLogical, "shift-known-bits")
        .also([ShiftLeftLogical, ShiftRightArithmetic, BitFieldUExtract])
        .doc("a shift or a bit field is constant if the bits that stay are known")
        .partial([INFORMATIVE, CONSTANT], |s, [x, _]| {
            constant(s, (0..s.lane_count(x)?).map(|index| s.known_result(index)))
        });
    rules.on(UDiv, "udiv-small").also([UMod]).doc("x / a = 0 and x % a = x, if x < a").partial(
        [INFORMATIVE, CONSTANT],
        |s, ids| {
            let is_small = known(s, ids)?.iter().all(|(x, k)| x.most < k.least);
            is_small.then(|| if s.op == UDiv { s.splat(0) } else { s.forward(ids[0]) })?
        },
    );
    rules
        .on(SDiv, "sdiv-not-negative")
        .also([SRem])
        .doc("x / 2^n = x >> n and x % 2^n = x & (2^n - 1), if neither is negative")
        .partial([INFORMATIVE, CONSTANT], |s, ids @ [x, k]| {
            let k = s.int(k).filter(|k| k.signed() > 0 && k.unsigned().is_power_of_two())?;
            let (op, bits) = match s.op {
                SDiv => (ShiftRightLogical, k.unsigned().ilog2().into()),
                _ => (BitwiseAnd, k.unsigned() - 1),
            };
            let is_positive = known(s, ids)?.iter().all(|(x, _)| x.most >> (k.width() - 1) == 0);
            is_positive.then(|| binary(op, x, s.constant(s.ty, bits)?))?
        });
}

/// The operand of `inner` that alone decides its bits under the mask `k`.
fn visible_term(s: &Site<'_>, inner: Id, k: Id) -> Option<Id> {
    let op = s.module.def(inner).op();
    let [a, b] = s.operands_of(inner, op).filter(|_| matches!(op, IAdd | ISub | BitwiseOr | BitwiseXor))?;
    // A carry or a borrow lets any lower bit matter.
    let relevant = |kept: u64| if matches!(op, IAdd | ISub) { mask(64 - kept.leading_zeros()) } else { kept };
    let is_hidden =
        |y| known(s, [y, k]).is_some_and(|lanes| lanes.iter().all(|(y, k)| y.most & relevant(k.most) == 0));
    if is_hidden(b) { Some(a) } else { (op != ISub && is_hidden(a)).then_some(b) }
}
