//! Integer, bit and logical instructions on constants (§3.3.13 to §3.3.15).

use spirv::Op;

use crate::fold::evaluate::Row;
use crate::fold::lanes::{IntoLane, Target};
use crate::fold::number::Sign::{self, Signed, Unsigned};
use crate::fold::number::mask;
use crate::fold::outcome::undefined_if;
use crate::fold::{Constants, Int, Reason, Registry, Value};

pub(super) fn add(rules: &mut Registry) {
    arithmetic(rules);
    extended_arithmetic(rules);
    bits(rules);
    comparisons(rules);
    logic(rules);
}

/// A result that wraps, unless `NoSignedWrap` or `NoUnsignedWrap` forbids that.
pub(super) struct Wrapping {
    /// The true result of the operands read as signed.
    signed: i128,
    /// The same for unsigned, or `None` if even this type cannot hold it.
    unsigned: Option<i128>,
}

impl Wrapping {
    fn of(a: Int, b: Int, op: fn(i128, i128) -> Option<i128>) -> Wrapping {
        let signed = op(a.read(Signed), b.read(Signed)).expect("two 64-bit numbers cannot overflow 128 bits");
        Wrapping { signed, unsigned: op(a.read(Unsigned), b.read(Unsigned)) }
    }

    /// The result of an instruction that has no unsigned reading.
    pub fn signed(signed: i128) -> Wrapping {
        Wrapping { signed, unsigned: Some(0) }
    }
}

impl IntoLane for Wrapping {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        let width = to.width()?;
        undefined_if(to.no_signed_wrap && !Signed.fits(self.signed, width), "overflow under NoSignedWrap")?;
        let wraps = || !self.unsigned.is_some_and(|value| Unsigned.fits(value, width));
        undefined_if(to.no_unsigned_wrap && wraps(), "overflow under NoUnsignedWrap")?;
        self.signed.into_lane(to)
    }
}

const BY_ZERO: Reason = Reason::undefined("division by zero");

/// The operands of a signed division, if it is defined.
fn signed_division(a: Int, b: Int) -> Result<(i64, i64), Reason> {
    let overflows = b.signed() == -1 && a.read(Signed) == Signed.limits(a.width()).0;
    undefined_if(overflows, "signed division overflows")?;
    if b.signed() == 0 { Err(BY_ZERO) } else { Ok((a.signed(), b.signed())) }
}

fn arithmetic(rules: &mut Registry) {
    rules
        .on(Op::IAdd, "iadd-const")
        .doc("a + b, wrapping")
        .lanes(|a: Int, b: Int| Wrapping::of(a, b, i128::checked_add));
    rules
        .on(Op::ISub, "isub-const")
        .doc("a - b, wrapping")
        .lanes(|a: Int, b: Int| Wrapping::of(a, b, i128::checked_sub));
    rules
        .on(Op::IMul, "imul-const")
        .doc("a * b, wrapping")
        .lanes(|a: Int, b: Int| Wrapping::of(a, b, i128::checked_mul));
    rules
        .on(Op::SNegate, "snegate-const")
        .doc("-a, wrapping")
        .lanes(|a: Int| Wrapping::signed(-a.read(Signed)));
    rules
        .on(Op::UDiv, "udiv-const")
        .doc("a / b, rounded down")
        .lanes(|a: u64, b: u64| a.checked_div(b).ok_or(BY_ZERO));
    rules.on(Op::UMod, "umod-const").doc("a % b").lanes(|a: u64, b: u64| a.checked_rem(b).ok_or(BY_ZERO));
    rules
        .on(Op::SDiv, "sdiv-const")
        .doc("a / b, rounded toward zero")
        .lanes(|a: Int, b: Int| signed_division(a, b).map(|(a, b)| a / b));
    rules
        .on(Op::SRem, "srem-const")
        .doc("the remainder with the sign of a")
        .lanes(|a: Int, b: Int| signed_division(a, b).map(|(a, b)| a % b));
    rules.on(Op::SMod, "smod-const").doc("the remainder with the sign of b").lanes(|a: Int, b: Int| {
        signed_division(a, b).map(|(a, b)| if a % b != 0 && (a < 0) != (b < 0) { a % b + b } else { a % b })
    });
}

/// The high half of `a * b`.
pub(super) fn mul_high(a: Int, b: Int, sign: Sign) -> i128 {
    a.read(sign).wrapping_mul(b.read(sign)) >> a.width()
}

/// A struct of the low and high halves that `halves` gives for each lane.
fn double_width(c: &Constants<'_>, halves: fn(Int, Int) -> (u64, i128)) -> Result<Value, Reason> {
    let [a, b] = c.vectors::<Int, 2>()?;
    c.pair_result(a.into_iter().zip(b).map(|(a, b)| halves(a, b)))
}

fn extended_arithmetic(rules: &mut Registry) {
    rules.on(Op::IAddCarry, "iaddcarry-const").doc("{a + b, the carry}").evaluate(2, |c| {
        double_width(c, |a, b| {
            let sum = a.read(Unsigned) + b.read(Unsigned);
            (sum as u64, sum >> a.width())
        })
    });
    rules.on(Op::ISubBorrow, "isubborrow-const").doc("{a - b, the borrow}").evaluate(2, |c| {
        double_width(c, |a, b| {
            (a.unsigned().wrapping_sub(b.unsigned()), (a.unsigned() < b.unsigned()).into())
        })
    });
    rules.on(Op::UMulExtended, "umulextended-const").doc("{low half, high half} of a * b").evaluate(2, |c| {
        double_width(c, |a, b| (a.unsigned().wrapping_mul(b.unsigned()), mul_high(a, b, Unsigned)))
    });
    rules.on(Op::SMulExtended, "smulextended-const").doc("{low half, high half} of a * b").evaluate(2, |c| {
        double_width(c, |a, b| (a.unsigned().wrapping_mul(b.unsigned()), mul_high(a, b, Signed)))
    });

    for (plain, saturating, signs) in [
        (Op::SDot, Op::SDotAccSat, [Signed, Signed]),
        (Op::UDot, Op::UDotAccSat, [Unsigned, Unsigned]),
        (Op::SUDot, Op::SUDotAccSat, [Signed, Unsigned]),
    ] {
        rules.on(plain, "idot-const").doc("the sum of the products, wrapping").evaluate(2, move |c| {
            c.result([factors(c, signs)?.fold(0, |sum: i128, (a, b)| sum.wrapping_add(a.wrapping_mul(b)))])
        });
        rules.on(saturating, "idot-saturating-const").doc("a dot product plus c, saturating").evaluate(
            3,
            move |c| {
                let (sign, accumulator) = (signs[0], c.row::<Int>(2)?[0]);
                let fitting =
                    |value: Option<i128>| value.filter(|&value| sign.fits(value, accumulator.width()));
                let sum = factors(c, signs)?
                    .try_fold(0, |sum, (a, b)| fitting(fitting(a.checked_mul(b))?.checked_add(sum)));
                let sum =
                    sum.ok_or(Reason::undefined("the dot product overflows before it is accumulated"))?;
                c.result([sign.saturate(sum + accumulator.read(sign), accumulator.width())])
            },
        );
    }
}

/// The pairs that an integer dot product multiplies. A scalar holds four bytes, lowest first.
fn factors(c: &Constants<'_>, signs: [Sign; 2]) -> Result<impl Iterator<Item = (i128, i128)>, Reason> {
    let [a, b] = c.vectors::<Int, 2>()?.map(|lanes| match lanes[..] {
        [packed] => (0..4).map(|byte| Int::new(packed.unsigned() >> (8 * byte), 8)).collect::<Row<_>>(),
        _ => lanes,
    });
    Ok(a.into_iter().zip(b).map(move |(a, b)| (a.read(signs[0]), b.read(signs[1]))))
}

/// The amount of a shift, if it is defined.
fn shift(base: Int, amount: u64) -> Result<u32, Reason> {
    undefined_if(amount >= base.width().into(), "shift by the operand's width or more")?;
    Ok(amount as u32)
}

/// The offset and count of a bit field, if it lies within `base`.
fn field(base: Int, offset: u64, count: u64) -> Result<(u32, u32), Reason> {
    undefined_if(offset.saturating_add(count) > base.width().into(), "bit field beyond the operand's width")?;
    Ok((offset as u32, count as u32))
}

fn bits(rules: &mut Registry) {
    rules.on(Op::BitwiseAnd, "and-const").doc("a & b").lanes(|a: u64, b: u64| a & b);
    rules.on(Op::BitwiseOr, "or-const").doc("a | b").lanes(|a: u64, b: u64| a | b);
    rules.on(Op::BitwiseXor, "xor-const").doc("a ^ b").lanes(|a: u64, b: u64| a ^ b);
    rules.on(Op::Not, "not-const").doc("~a").lanes(|a: u64| !a);
    rules.on(Op::ShiftLeftLogical, "shl-const").doc("a << n").lanes(|a: Int, n: u64| {
        shift(a, n).map(|n| Wrapping { signed: a.read(Signed) << n, unsigned: Some(a.read(Unsigned) << n) })
    });
    rules
        .on(Op::ShiftRightLogical, "shr-const")
        .doc("a >> n, filling with zeros")
        .lanes(|a: Int, n: u64| shift(a, n).map(|n| a.unsigned() >> n));
    rules
        .on(Op::ShiftRightArithmetic, "sar-const")
        .doc("a >> n, filling with the sign")
        .lanes(|a: Int, n: u64| shift(a, n).map(|n| a.signed() >> n));
    rules.on(Op::BitFieldInsert, "bitfieldinsert-const").doc("a with a field taken from b").lanes(
        |a: Int, b: u64, offset: u64, count: u64| {
            let (offset, count) = field(a, offset, count)?;
            let field = mask(count).unbounded_shl(offset);
            Ok(a.unsigned() & !field | b.unbounded_shl(offset) & field)
        },
    );
    rules.on(Op::BitFieldUExtract, "bitfielduextract-const").doc("a field of a, extended with zeros").lanes(
        |a: Int, offset: u64, count: u64| {
            field(a, offset, count).map(|(offset, count)| a.unsigned().unbounded_shr(offset) & mask(count))
        },
    );
    rules
        .on(Op::BitFieldSExtract, "bitfieldsextract-const")
        .doc("a field of a, extended with its sign")
        .lanes(|a: Int, offset: u64, count: u64| match field(a, offset, count)? {
            (_, 0) => Ok(0),
            (offset, count) => Ok(Int::new(a.unsigned() >> offset, count).signed()),
        });
    rules
        .on(Op::BitReverse, "bitreverse-const")
        .doc("the bits of a in reverse order")
        .lanes(|a: Int| a.unsigned().reverse_bits() >> (64 - a.width()));
    rules
        .on(Op::BitCount, "bitcount-const")
        .also([spirv::OpenclStd100Op::popcount])
        .doc("the number of set bits")
        .lanes(|a: u64| u64::from(a.count_ones()));
}

fn comparisons(rules: &mut Registry) {
    rules.on(Op::IEqual, "iequal-const").doc("a == b").lanes(|a: u64, b: u64| a == b);
    rules.on(Op::INotEqual, "inotequal-const").doc("a != b").lanes(|a: u64, b: u64| a != b);
    rules.on(Op::ULessThan, "ult-const").doc("a < b").lanes(|a: u64, b: u64| a < b);
    rules.on(Op::ULessThanEqual, "ule-const").doc("a <= b").lanes(|a: u64, b: u64| a <= b);
    rules.on(Op::UGreaterThan, "ugt-const").doc("a > b").lanes(|a: u64, b: u64| a > b);
    rules.on(Op::UGreaterThanEqual, "uge-const").doc("a >= b").lanes(|a: u64, b: u64| a >= b);
    rules.on(Op::SLessThan, "slt-const").doc("a < b").lanes(|a: i64, b: i64| a < b);
    rules.on(Op::SLessThanEqual, "sle-const").doc("a <= b").lanes(|a: i64, b: i64| a <= b);
    rules.on(Op::SGreaterThan, "sgt-const").doc("a > b").lanes(|a: i64, b: i64| a > b);
    rules.on(Op::SGreaterThanEqual, "sge-const").doc("a >= b").lanes(|a: i64, b: i64| a >= b);
}

fn logic(rules: &mut Registry) {
    rules.on(Op::LogicalAnd, "logicaland-const").doc("a && b").lanes(|a: bool, b: bool| a && b);
    rules.on(Op::LogicalOr, "logicalor-const").doc("a || b").lanes(|a: bool, b: bool| a || b);
    rules.on(Op::LogicalNot, "logicalnot-const").doc("!a").lanes(|a: bool| !a);
    rules.on(Op::LogicalEqual, "logicalequal-const").doc("a == b").lanes(|a: bool, b: bool| a == b);
    rules.on(Op::LogicalNotEqual, "logicalnotequal-const").doc("a != b").lanes(|a: bool, b: bool| a != b);
    rules
        .on(Op::Any, "any-const")
        .doc("whether a lane is true")
        .evaluate(1, |c| c.result([c.row::<bool>(0)?.contains(&true)]));
    rules
        .on(Op::All, "all-const")
        .doc("whether every lane is true")
        .evaluate(1, |c| c.result([!c.row::<bool>(0)?.contains(&false)]));
}
