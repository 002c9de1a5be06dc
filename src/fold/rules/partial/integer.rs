//! Identities of wrapping integer arithmetic and of bit operations.

use spirv::Op::{self, *};
use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::cancel::{INTEGER_SUM, XOR};
use super::{ANY, ASSOCIATIVE, CONSTANT, ONE, ONES, SAME, ZERO, binary, of};
use crate::fold::evaluate::Row;
use crate::fold::lanes::Lanes;
use crate::fold::number::mask;
use crate::fold::{Fold, Registry, Site};
use crate::ir::Id;

pub(super) const SHIFTS: [Op; 3] = [ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic];

pub(super) fn add(rules: &mut Registry) {
    special_operands(rules);
    equal_operands(rules);
    powers_of_two(rules);
    chains(rules);
    cancellations(rules);
}

fn special_operands(rules: &mut Registry) {
    rules
        .on(IAdd, "add-zero")
        .also([BitwiseOr, BitwiseXor])
        .doc("x + 0 = x | 0 = x ^ 0 = x")
        .commutative()
        .partial([ANY, ZERO], |s, [x, _]| s.forward(x));
    rules
        .on(ISub, "sub-zero")
        .also(SHIFTS)
        .doc("x - 0 = x << 0 = x >> 0 = x")
        .partial([ANY, ZERO], |s, [x, _]| s.forward(x));
    rules.on(IMul, "mul-one").doc("x * 1 = x").commutative().partial([ANY, ONE], |s, [x, _]| s.forward(x));
    rules.on(UDiv, "div-one").also([SDiv]).doc("x / 1 = x").partial([ANY, ONE], |s, [x, _]| s.forward(x));
    rules
        .on(BitwiseAnd, "and-ones")
        .doc("x & ~0 = x")
        .commutative()
        .partial([ANY, ONES], |s, [x, _]| s.forward(x));

    rules
        .on(IMul, "mul-zero")
        .also([BitwiseAnd])
        .doc("x * 0 = x & 0 = 0")
        .commutative()
        .partial([ANY, ZERO], |s, _| s.splat(0));
    rules.on(BitwiseOr, "or-ones").doc("x | ~0 = ~0").commutative().partial([ANY, ONES], |s, _| s.splat(!0));
    rules
        .on(UDiv, "zero-first")
        .also([SDiv, UMod, SRem, SMod])
        .also(SHIFTS)
        .doc("0 / x = 0 % x = 0 << x = 0 >> x = 0")
        .partial([ZERO], |s, _| s.splat(0));
    rules.on(ShiftRightArithmetic, "sar-ones").doc("-1 >> x = -1").partial([ONES], |s, _| s.splat(!0));
    rules.on(UMod, "rem-one").also([SRem, SMod]).doc("x % 1 = 0").partial([ANY, ONE], |s, _| s.splat(0));
    rules.on(SRem, "rem-minus-one").also([SMod]).doc("x % -1 = 0").partial([ANY, ONES], |s, _| s.splat(0));

    let negate = |x| Some(Fold::rewrite(SNegate, [x]));
    rules.on(ISub, "sub-from-zero").doc("0 - x = -x").partial([ZERO, ANY], move |_, [_, x]| negate(x));
    rules
        .on(IMul, "mul-minus-one")
        .doc("x * -1 = -x")
        .commutative()
        .partial([ANY, ONES], move |_, [x, _]| negate(x));
    rules.on(SDiv, "div-minus-one").doc("x / -1 = -x").partial([ANY, ONES], move |_, [x, _]| negate(x));
    rules
        .on(BitwiseXor, "xor-ones")
        .doc("x ^ ~0 = ~x")
        .commutative()
        .partial([ANY, ONES], |_, [x, _]| Some(Fold::rewrite(Not, [x])));

    rules
        .on(BitFieldUExtract, "extract-trivial-field")
        .also([BitFieldSExtract])
        .doc("an empty field is 0, and a full one is x")
        .partial([ANY, CONSTANT, CONSTANT], |s, [x, offset, count]| {
            if is_full_field(s, offset, count)? { s.forward(x) } else { s.splat(0) }
        });
    rules
        .on(BitFieldInsert, "insert-trivial-field")
        .doc("inserting an empty field gives x, and a full one y")
        .partial([ANY, ANY, CONSTANT, ANY], |s, [x, y, offset, count]| {
            s.forward(if is_full_field(s, offset, count)? { y } else { x })
        });
}

/// Whether a bit field is full or empty, if it is either.
fn is_full_field(s: &Site<'_>, offset: Id, count: Id) -> Option<bool> {
    let width = u64::from(s.shape(s.ty)?.0.width());
    let (offset, count) = (s.int(offset)?.unsigned(), s.int(count)?.unsigned());
    ((offset, count) == (0, width) || (count == 0 && offset <= width)).then_some(count != 0)
}

fn equal_operands(rules: &mut Registry) {
    rules
        .on(ISub, "sub-self")
        .also([BitwiseXor])
        .doc("x - x = x ^ x = 0")
        .partial([ANY, SAME], |s, _| s.splat(0));
    rules.on(UDiv, "div-self").also([SDiv]).doc("x / x = 1").partial([ANY, SAME], |s, _| s.splat(1));
    rules.on(UMod, "rem-self").also([SRem, SMod]).doc("x % x = 0").partial([ANY, SAME], |s, _| s.splat(0));
    rules
        .on(BitwiseAnd, "idempotent")
        .also([BitwiseOr, LogicalAnd, LogicalOr])
        .also([Glsl::UMin, Glsl::UMax, Glsl::SMin, Glsl::SMax])
        .also([Cl::u_min, Cl::u_max, Cl::s_min, Cl::s_max])
        .doc("x & x = x | x = min(x, x) = max(x, x) = x")
        .partial([ANY, SAME], |s, [x, _]| s.forward(x));
}

/// `n`, if `k` is 2^n in every lane.
fn log2(s: &Site<'_>, k: Id) -> Option<u64> {
    Some(s.int(k)?.unsigned()).filter(|k| k.is_power_of_two()).map(|k| k.ilog2().into())
}

fn powers_of_two(rules: &mut Registry) {
    rules.on(UDiv, "udiv-power-of-two").doc("x / 2^n = x >> n").partial([ANY, CONSTANT], |s, [x, k]| {
        let amounts = s.map_constant(s.ty, k, |k| k.is_power_of_two().then(|| k.ilog2().into()));
        binary(ShiftRightLogical, x, amounts?)
    });
    rules
        .on(UMod, "umod-power-of-two")
        .doc("x % 2^n = x & (2^n - 1)")
        .partial([ANY, CONSTANT], |s, [x, k]| {
            binary(BitwiseAnd, x, s.map_constant(s.ty, k, |k| k.is_power_of_two().then(|| k - 1))?)
        });
    rules.on(SMod, "smod-power-of-two").doc("x mod 2^n = x & (2^n - 1), for a positive 2^n").partial(
        [ANY, CONSTANT],
        |s, [x, k]| {
            let greatest = mask(s.width_of(k)? - 1);
            binary(
                BitwiseAnd,
                x,
                s.map_constant(s.ty, k, |k| (k.is_power_of_two() && k <= greatest).then(|| k - 1))?,
            )
        },
    );
}

/// `base + offset` or `offset - base`, with a constant offset for each lane.
struct Affine {
    base: Id,
    is_negated: bool,
    offset: Row<u64>,
}

impl Affine {
    fn of(s: &Site<'_>, op: Op, operands: &[u32]) -> Option<Affine> {
        let lanes = |id| Lanes::of(s.module, Id(id)).map(|lanes| lanes.bits);
        let all = |bits| s.shape(s.ty).map(|(_, count)| Row::from_elem(bits, count));
        let (base, is_negated, offset) = match (op, operands) {
            (IAdd, &[k, x]) if s.is_constant(Id(k)) => (x, false, lanes(k)?),
            (ISub, &[k, x]) if s.is_constant(Id(k)) => (x, true, lanes(k)?),
            (IAdd, &[x, k]) => (x, false, lanes(k)?),
            (ISub, &[x, k]) => (x, false, lanes(k)?.iter().map(|k| k.wrapping_neg()).collect()),
            (SNegate, &[x]) => (x, true, all(0)?),
            (Not, &[x]) => (x, true, all(!0)?),
            _ => return None,
        };
        Some(Affine { base: Id(base), is_negated, offset })
    }
}

fn merge_offsets(s: &Site<'_>, x: Id) -> Option<Fold> {
    let inner = s.inner(x)?;
    let (inner, outer) = (Affine::of(s, inner.op(), inner.operands())?, Affine::of(s, s.op, s.operands())?);
    let kind = s.shape(s.ty)?.0;
    let add = |(&a, &b): (&u64, &u64)| {
        kind.truncate(if outer.is_negated { a.wrapping_sub(b) } else { a.wrapping_add(b) })
    };
    let offset: Row<u64> = outer.offset.iter().zip(&inner.offset).map(add).collect();
    let is_zero = offset.iter().all(|&lane| lane == 0);
    match inner.is_negated != outer.is_negated {
        false if is_zero => s.forward(inner.base),
        false => binary(IAdd, inner.base, s.constant_lanes(s.ty, &offset)?),
        true => Some(Fold::rewrite(ISub, [s.constant_lanes(s.ty, &offset)?, inner.base.into()])),
    }
}

fn bitwise(op: Op, a: u64, b: u64) -> Option<u64> {
    match op {
        BitwiseAnd => Some(a & b),
        BitwiseOr => Some(a | b),
        BitwiseXor => Some(a ^ b),
        _ => None,
    }
}

/// Each bit of `(x op a) op (x op b)` depends on that bit of `x` alone. So the results for all bits
/// clear and for all bits set tell which function of `x` it is.
fn merge_masks(s: &Site<'_>, operands: [Id; 2]) -> Option<Fold> {
    let [left, right] = operands.map(|id| s.module.def(id).op());
    let [x, a] = s.with_constant(operands[0], left)?;
    let (a, b) = (s.int(a)?, s.int(s.partner(operands[1], right, x)?)?);
    let ones = mask(a.width());
    let result = |x| bitwise(s.op, bitwise(left, x, a.unsigned())?, bitwise(right, x, b.unsigned())?);
    match (result(0)?, result(ones)?) {
        (clear, set) if clear == set => s.splat(clear),
        (0, set) => binary(BitwiseAnd, x, s.constant(s.ty, set)?),
        (clear, set) if set == ones => binary(BitwiseOr, x, s.constant(s.ty, clear)?),
        (clear, set) if clear ^ set == ones => binary(BitwiseXor, x, s.constant(s.ty, clear)?),
        _ => None,
    }
}

/// `y` and `n`, if `x` is `y` shifted by a constant `n` that is defined and the same in each lane.
fn shifted(s: &Site<'_>, x: Id, op: Op) -> Option<(Id, u64)> {
    let [y, n] = s.operands_of(x, op)?;
    Some((y, shift_amount(s, y, n)?))
}

fn shift_amount(s: &Site<'_>, base: Id, n: Id) -> Option<u64> {
    let n = s.int(n)?.unsigned();
    (n < s.width_of(base)?.into()).then_some(n)
}

fn chains(rules: &mut Registry) {
    const AFFINE: [Op; 4] = [IAdd, ISub, SNegate, Not];
    rules
        .on(IAdd, "add-chain")
        .also([ISub])
        .doc("(x + a) + b = x + (a + b), and likewise through subtraction, - and ~")
        .commutative()
        .partial([of(&AFFINE), CONSTANT], |s, [x, _]| merge_offsets(s, x));
    rules
        .on(SNegate, "negate-chain")
        .also([Not])
        .doc("-(-x) = ~~x = x; -(x + a) = -a - x")
        .partial([of(&AFFINE)], |s, [x]| merge_offsets(s, x));

    for (op, combine) in ASSOCIATIVE {
        rules
            .on(op, "associative-chain")
            .doc("(x * a) * b = x * (a * b), and likewise &, | and ^")
            .commutative()
            .partial([of(&[op]), CONSTANT], move |s, [inner, b]| {
                let [x, a] = s.with_constant(inner, op)?;
                binary(op, x, s.zip_constants(s.ty, [a, b], |a, b| Some(combine(a, b)))?)
            });
    }
    const BITWISE: [Op; 3] = [BitwiseAnd, BitwiseOr, BitwiseXor];
    rules
        .on(BitwiseAnd, "masks-of-same")
        .also([BitwiseOr, BitwiseXor])
        .doc("(x & a) | (x & b) = x & (a | b), and any other mix of &, | and ^ that one of them can do")
        .partial([of(&BITWISE), of(&BITWISE)], merge_masks);
    for op in SHIFTS {
        rules.on(op, "shift-chain").doc("(x << a) << b = x << (a + b), and likewise >>").partial(
            [of(&[op]), CONSTANT],
            move |s, [inner, b]| {
                let (x, a) = shifted(s, inner, op)?;
                let (total, last) = (a + shift_amount(s, x, b)?, u64::from(s.width_of(x)? - 1));
                if total > last && op != ShiftRightArithmetic {
                    return s.splat(0);
                }
                binary(op, x, s.constant(s.type_of(b), total.min(last))?)
            },
        );
    }
    rules.on(ShiftRightLogical, "shift-left-and-back").doc("(x << n) >> n = x & (~0 >> n)").partial(
        [of(&[ShiftLeftLogical, IMul]), CONSTANT],
        |s, [inner, b]| {
            let multiplied = || s.with_constant(inner, IMul).and_then(|[x, k]| Some((x, log2(s, k)?)));
            let (x, n) = shifted(s, inner, ShiftLeftLogical).or_else(multiplied)?;
            (s.int(b)?.unsigned() == n)
                .then(|| binary(BitwiseAnd, x, s.constant(s.ty, mask(s.width_of(x)?) >> n)?))?
        },
    );
    let clear_low_bits = |s: &Site<'_>, inner, amount| {
        let (x, n) =
            shifted(s, inner, ShiftRightLogical).or_else(|| shifted(s, inner, ShiftRightArithmetic))?;
        (amount == n).then(|| binary(BitwiseAnd, x, s.constant(s.ty, !0 << n)?))?
    };
    const RIGHT_SHIFTS: [Op; 2] = [ShiftRightLogical, ShiftRightArithmetic];
    rules
        .on(ShiftLeftLogical, "shift-right-and-back")
        .doc("(x >> n) << n = x & (~0 << n)")
        .partial([of(&RIGHT_SHIFTS), CONSTANT], move |s, [inner, n]| {
            clear_low_bits(s, inner, s.int(n)?.unsigned())
        });
    rules
        .on(IMul, "shift-right-and-multiply")
        .doc("(x >> n) * 2^n = x & (~0 << n)")
        .commutative()
        .partial([of(&RIGHT_SHIFTS), CONSTANT], move |s, [inner, k]| clear_low_bits(s, inner, log2(s, k)?));
    rules
        .on(IMul, "multiply-shifted")
        .doc("(x << n) * a = x * (a << n); -x * a = x * -a")
        .commutative()
        .partial([of(&[ShiftLeftLogical, SNegate]), CONSTANT], |s, [inner, a]| {
            let negated = || s.operands_of(inner, SNegate).map(|[x]| (x, !0));
            let (x, factor) =
                shifted(s, inner, ShiftLeftLogical).map(|(x, n)| (x, 1 << n)).or_else(negated)?;
            binary(IMul, x, s.map_constant(s.ty, a, |a| Some(a.wrapping_mul(factor)))?)
        });
    rules.on(ShiftLeftLogical, "shift-product").doc("(x * a) << n = x * (a << n)").partial(
        [of(&[IMul]), CONSTANT],
        |s, [inner, n]| {
            let ([x, a], n) = (s.with_constant(inner, IMul)?, shift_amount(s, inner, n)?);
            binary(IMul, x, s.map_constant(s.ty, a, |a| Some(a << n))?)
        },
    );
    rules.on(SNegate, "negate-multiple").doc("-(x * a) = x * -a").partial([of(&[IMul])], |s, [product]| {
        let [x, a] = s.with_constant(product, IMul)?;
        binary(IMul, x, s.map_constant(s.ty, a, |a| Some(a.wrapping_neg()))?)
    });
    rules
        .on(SNegate, "negate-quotient")
        .doc("-(x / a) = x / -a, unless a is 0, 1 or the least integer")
        .partial([of(&[SDiv])], |s, [quotient]| {
            let [x, a] = s.operands_of(quotient, SDiv)?;
            let least = 1 << (s.width_of(a)? - 1);
            binary(SDiv, x, s.map_constant(s.ty, a, |a| (a > 1 && a != least).then(|| a.wrapping_neg()))?)
        });
    rules.on(IAdd, "add-multiples").also([ISub]).doc("x * a + x * b = x * (a + b), and likewise -").partial(
        [of(&[IMul]), of(&[IMul])],
        |s, [left, right]| {
            let [x, a] = s.with_constant(left, IMul)?;
            let b = s.partner(right, IMul, x)?;
            let combine = if s.op == IAdd { u64::wrapping_add } else { u64::wrapping_sub };
            binary(IMul, x, s.zip_constants(s.ty, [a, b], |a, b| Some(combine(a, b)))?)
        },
    );
    rules.on(UDiv, "udiv-chain").doc("(x / a) / b = x / (a * b), if that fits").partial(
        [of(&[UDiv]), CONSTANT],
        |s, [inner, b]| {
            let ([x, a], greatest) = (s.operands_of(inner, UDiv)?, mask(s.width_of(b)?));
            binary(
                UDiv,
                x,
                s.zip_constants(s.ty, [a, b], |a, b| {
                    a.checked_mul(b).filter(|ab| (1..=greatest).contains(ab))
                })?,
            )
        },
    );
    rules.on(UMod, "umod-chain").doc("(x % a) % b = x % b, if b divides a").partial(
        [of(&[UMod]), CONSTANT],
        |s, [inner, b]| {
            let [x, a] = s.operands_of(inner, UMod)?;
            let a = Some(s.int(a)?.unsigned()).filter(|&a| a != 0)?;
            (a.checked_rem(s.int(b)?.unsigned())? == 0).then(|| Fold::rewrite(UMod, [x, b]))
        },
    );
}

fn cancellations(rules: &mut Registry) {
    rules
        .on(IAdd, "add-cancels")
        .doc("(x - y) + y = x; (x - y) + (y + z) = x + z; and so on")
        .commutative()
        .partial([of(&[ISub]), ANY], |s, _| INTEGER_SUM.cancel(s));
    rules
        .on(ISub, "sub-cancels")
        .doc("(x + y) - y = x; x - (x + y) = -y; (x + z) - (y + z) = x - y; and so on")
        .commutative()
        .partial([of(&[IAdd, ISub]), ANY], |s, _| INTEGER_SUM.cancel(s));
    rules
        .on(IAdd, "add-complement")
        .also([BitwiseXor])
        .doc("x + ~x = x ^ ~x = ~0")
        .commutative()
        .partial([ANY, of(&[Not])], |s, [x, not]| {
            s.operands_of(not, Not).filter(|&[y]| s.is_same(x, y)).and_then(|_| s.splat(!0))
        });
    rules
        .on(BitwiseXor, "xor-cancels")
        .doc("(x ^ y) ^ y = x; (x ^ z) ^ (y ^ z) = x ^ y")
        .commutative()
        .partial([of(&[BitwiseXor]), ANY], |s, _| XOR.cancel(s));
    rules
        .on(IAdd, "add-negated")
        .doc("x + -y = x - y")
        .commutative()
        .partial([ANY, of(&[SNegate])], |s, [x, y]| {
            s.operands_of(y, SNegate).map(|[y]| Fold::rewrite(ISub, [x, y]))
        });
    rules.on(ISub, "sub-negated").doc("x - -y = x + y").partial([ANY, of(&[SNegate])], |s, [x, y]| {
        s.operands_of(y, SNegate).map(|[y]| Fold::rewrite(IAdd, [x, y]))
    });
    rules.on(IMul, "multiply-negated").doc("-x * -y = x * y").partial(
        [of(&[SNegate]), of(&[SNegate])],
        |s, [x, y]| {
            let ([x], [y]) = (s.operands_of(x, SNegate)?, s.operands_of(y, SNegate)?);
            Some(Fold::rewrite(IMul, [x, y]))
        },
    );
    rules.on(SNegate, "negate-difference").doc("-(x - y) = y - x").partial([of(&[ISub])], |s, [inner]| {
        s.operands_of(inner, ISub).map(|[x, y]| Fold::rewrite(ISub, [y, x]))
    });

    for (op, dual, not, complement) in [
        (BitwiseAnd, BitwiseOr, Not, 0),
        (BitwiseOr, BitwiseAnd, Not, !0),
        (LogicalAnd, LogicalOr, LogicalNot, 0),
        (LogicalOr, LogicalAnd, LogicalNot, !0),
    ] {
        rules
            .on(op, "absorption")
            .doc("x & (x | y) = x; x & (x & y) = x & y; x & ~x = 0; and their duals")
            .commutative()
            .partial([ANY, of(&[op, dual, not])], move |s, [x, inner]| match s.module.def(inner).op() {
                found if found == op => s.partner(inner, op, x).and_then(|_| s.forward(inner)),
                found if found == dual => s.partner(inner, dual, x).and_then(|_| s.forward(x)),
                _ => {
                    s.operands_of(inner, not).filter(|&[y]| s.is_same(x, y)).and_then(|_| s.splat(complement))
                }
            });
    }
}
