//! Comparisons that are decided by equal operands, or by the range of one.

use ordered_float::NotNan;
use spirv::FPFastMathMode as Flags;
use spirv::Op::*;

use super::bounds::{Bounds, Domain};
use super::{ANY, CONSTANT, Combine, ONES, SAME, ZERO, binary, of};
use crate::analysis::{Comparison, Order};
use crate::fold::evaluate::Row;
use crate::fold::lanes::Lanes;
use crate::fold::number::Kind;
use crate::fold::number::Sign::{self, Signed};
use crate::fold::rules::relation;
use crate::fold::{Float, Fold, Int, KnownBits, Pattern, Registry, Site};
use crate::ir::Id;

pub(super) fn add(rules: &mut Registry) {
    for op in relation::INTEGER {
        let Comparison { order: holds, is_signed } = Comparison::of(op, true).expect("it compares integers");
        let sign = if is_signed == Some(true) { Sign::Signed } else { Sign::Unsigned };
        rules
            .on(op, "icompare-self")
            .doc("x == x and x <= x are true; x != x and x < x are false")
            .partial([ANY, SAME], move |s, _| s.splat(holds.contains(Order::EQ).into()));
        rules
            .on(op, "icompare-range")
            .doc("a comparison with a constant that known bits, a clamp, min or max decide")
            .commutative()
            .partial([KnownBits::SOURCES | of(&[ExtInst]), CONSTANT], move |s, ids| {
                compare_integers(s, holds, sign, ids)
            });
        if holds != Order::EQ && holds != Order::NE {
            rules
                .on(op, "icompare-limit")
                .doc("no integer is below the least or above the greatest")
                .commutative()
                .partial([ANY, if sign == Signed { CONSTANT } else { ZERO | ONES }], move |s, [x, k]| {
                    let limit = s.int(k)?;
                    let range = sign.limits(limit.width());
                    s.splat(decide(s, holds, x, range, limit.read(sign), Order::ORDERED)?.into())
                });
        }
    }
    let invertible: [(_, Combine<u64>); 2] = [(IAdd, u64::wrapping_sub), (BitwiseXor, |a, b| a ^ b)];
    for (op, undo) in invertible {
        rules
            .on(IEqual, "equal-offset")
            .also([INotEqual])
            .doc("x + a == b is x == b - a, and likewise ^")
            .commutative()
            .partial([of(&[op]), CONSTANT], move |s, [sum, b]| {
                let [x, a] = s.with_constant(sum, op)?;
                binary(s.op, x, s.zip_constants(s.type_of(x), [b, a], |b, a| Some(undo(b, a)))?)
            });
        rules
            .on(IEqual, "equal-to-term")
            .also([INotEqual])
            .doc("x + y == x is y == 0, and likewise ^")
            .commutative()
            .partial([of(&[op]), Pattern::VARIABLE], move |s, [sum, x]| {
                let y = s.partner(sum, op, x)?;
                binary(s.op, y, s.constant(s.type_of(y), 0)?)
            });
    }

    for (op, holds) in relation::FLOAT {
        rules
            .on(op, "fcompare-self")
            .doc("x < x and its like, where NaN gives the same answer")
            .partial([ANY, SAME], move |s, _| s.splat(holds.decide(Order::EQ | Order::UNORDERED)?.into()));
        rules
            .on(op, "fcompare-range")
            .doc("a comparison with a constant that a clamp, min or max decides, also for NaN")
            .commutative()
            .skips_flush()
            .partial([of(&[ExtInst]), CONSTANT], move |s, ids| compare_floats(s, holds, ids, true));
        rules
            .on(op, "fcompare-self-not-nan")
            .doc("x == x is true, and so on")
            .needs(Flags::NOT_NAN)
            .partial([ANY, SAME], move |s, _| s.splat(holds.contains(Order::EQ).into()));
        rules
            .on(op, "fcompare-range-not-nan")
            .doc("a comparison with a constant that a clamp, min or max decides")
            .commutative()
            .skips_flush()
            .needs(Flags::NOT_NAN)
            .partial([of(&[ExtInst]), CONSTANT], move |s, ids| compare_floats(s, holds, ids, false));
    }
}

/// Compares the operand `x`, which lies in `range`, with the other operand `k`. Orderings outside
/// `allowed` are known not to occur, and if it has `UNORDERED`, that may.
fn decide<T: Ord + Copy>(
    s: &Site<'_>,
    holds: Order,
    x: Id,
    range: (T, T),
    k: T,
    allowed: Order,
) -> Option<bool> {
    let is_first = s.operands()[0] == x.0;
    let possible = if is_first { Order::between(range, (k, k)) } else { Order::between((k, k), range) };
    holds.decide((possible | Order::UNORDERED) & allowed)
}

fn compare_integers(s: &Site<'_>, holds: Order, sign: Sign, [x, k]: [Id; 2]) -> Option<Fold> {
    let (k, bounds) = (Lanes::of(s.module, k)?, Bounds::of(s, x));
    let (width, remainder) = (k.kind.width(), s.operands_of(x, UMod).filter(|_| !s.is_relaxed(x)));
    let lane = |(index, &k): (usize, &u64)| {
        let known = s.known_bits(x, index as u32)?;
        // A remainder need not fill its bits.
        let highest =
            remainder.and_then(|[_, k]| s.lane(k, index as u32)?.checked_sub(1)).unwrap_or(known.most);
        let read = |bits, sign| Int::new(bits, width).read(sign);
        // A range holds under the other reading too, unless it spans the point where that wraps.
        let reread = |low, high| Some((read(low, sign), read(high, sign))).filter(|(low, high)| low <= high);
        let mut range = reread(known.least, highest).unwrap_or(sign.limits(width));
        if let Some(bounds @ Bounds { order: Domain::Integer(own), .. }) = &bounds {
            let (least, greatest) = own.limits(width);
            let (low, high) = bounds.lane(index, [least as u64, greatest as u64]);
            let bounded = reread(low, high).filter(|_| read(low, *own) <= read(high, *own));
            range = bounded.unwrap_or(range);
        }
        let may_equal = k & known.least == known.least && k | known.most == known.most;
        let allowed = if may_equal { Order::ORDERED } else { Order::NE };
        decide(s, holds, x, range, read(k, sign), allowed).map(u64::from)
    };
    s.lanes(&k.bits.iter().enumerate().map(lane).collect::<Option<Row<_>>>()?)
}

fn compare_floats(s: &Site<'_>, holds: Order, [x, k]: [Id; 2], honours_nan: bool) -> Option<Fold> {
    let bounds = Bounds::of(s, x)?;
    let Lanes { kind: Kind::Float(format), bits, .. } = Lanes::of(s.module, k)? else { return None };
    let may_be_nan = match bounds.order {
        Domain::Float { passes_nan } => passes_nan && honours_nan,
        Domain::Integer(_) => return None,
    };
    let infinity = Float::from_bits(format, 0).like(f64::INFINITY);
    let lane = |(index, &k): (usize, &u64)| {
        let read = |bits| NotNan::new(Float::from_bits(format, bits).to_f64()).ok();
        let (low, high) = bounds.lane(index, [(-infinity).bits(), infinity.bits()]);
        let (low, high, k) = (read(low)?, read(high)?, read(k)?);
        let allowed = if may_be_nan { Order::all() } else { Order::ORDERED };
        (low <= high).then(|| decide(s, holds, x, (low, high), k, allowed))?.map(u64::from)
    };
    s.lanes(&bits.iter().enumerate().map(lane).collect::<Option<Row<_>>>()?)
}
