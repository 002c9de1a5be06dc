//! The pure core instructions that compute (§3.3.11, §3.3.13 to §3.3.15), and what atomics store.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use rustc_apfloat::Round;
use spirv::Op;

use super::float::{self, Exact, NEAREST};
use super::{Alu, Fault, Kernel, Lane, LaneFn, Vector};
use super::{defined_if, format_of, geometry, high_product, lanes, whole};
use crate::interp::value::Scalar;
use crate::ir::{FloatFormat, sign_extend};

pub(in crate::interp) fn kernel(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        IAddCarry => Kernel::Pair(
            |a| Ok(a.u(0).wrapping_add(a.u(1))),
            |a| Ok((a.unsigned::<2>().iter().sum::<i128>() >> a.width()) as u64),
        ),
        ISubBorrow => Kernel::Pair(|a| Ok(a.u(0).wrapping_sub(a.u(1))), |a| Ok((a.u(0) < a.u(1)).into())),
        UMulExtended => Kernel::Pair(low_product, |a| Ok(high_product(a.unsigned(), a.width()))),
        SMulExtended => Kernel::Pair(low_product, |a| Ok(high_product(a.signed(), a.width()))),

        SDot | SDotAccSat => whole(|a, v| integer_dot(a, v, [true, true])),
        UDot | UDotAccSat => whole(|a, v| integer_dot(a, v, [false, false])),
        SUDot | SUDotAccSat => whole(|a, v| integer_dot(a, v, [true, false])),
        Any => whole(|_, v| Ok([v[0].contains(&1).into()][..].into())),
        All => whole(|_, v| Ok([(!v[0].contains(&0)).into()][..].into())),
        Dot | VectorTimesMatrix => whole(|a, v| geometry::product(a, v, 1)),
        MatrixTimesVector | MatrixTimesMatrix | OuterProduct => {
            whole(|a, v| geometry::product(a, v, a.computation.rows as usize))
        }
        _ => lanes(integer(op).or_else(|| comparison(op)).or_else(|| real(op)).or_else(|| conversion(op))?),
    })
}

fn integer(op: Op) -> Option<LaneFn> {
    use Op::*;
    Some(match op {
        IAdd => |a| a.wrapping(|x, y| x + y),
        ISub => |a| a.wrapping(|x, y| x - y),
        IMul => |a| a.wrapping(i128::wrapping_mul),
        SNegate => |a| a.wrapping(|x, _| -x),
        UDiv => |a| a.u(0).checked_div(a.u(1)).ok_or(Fault::behavior(ZERO_DIVISOR)),
        UMod => |a| a.u(0).checked_rem(a.u(1)).ok_or(Fault::behavior(ZERO_DIVISOR)),
        SDiv => |a| divide(a, |x, y| x / y),
        SRem => |a| divide(a, |x, y| x % y),
        SMod => |a| divide(a, |x, y| (x % y + y) % y),

        ShiftLeftLogical => |a| a.wrapping_shift(),
        ShiftRightLogical => |a| Ok(a.u(0) >> a.shift()?),
        ShiftRightArithmetic => |a| Ok((a.s(0) >> a.shift()?) as u64),
        BitwiseAnd | LogicalAnd => |a| Ok(a.u(0) & a.u(1)),
        BitwiseOr | LogicalOr => |a| Ok(a.u(0) | a.u(1)),
        BitwiseXor => |a| Ok(a.u(0) ^ a.u(1)),
        Not | LogicalNot => |a| Ok(!a.u(0)),
        BitReverse => |a| Ok(a.u(0).reverse_bits() >> (64 - a.width())),
        BitCount => |a| Ok(a.u(0).count_ones().into()),
        BitFieldInsert => |a| {
            let (offset, mask) = a.field(2)?;
            Ok(a.u(0) & !(mask << offset) | (a.u(1) & mask) << offset)
        },
        BitFieldUExtract => |a| a.field(1).map(|(offset, mask)| a.u(0) >> offset & mask),
        BitFieldSExtract => |a| match a.field(1)? {
            (_, 0) => Ok(0),
            (offset, mask) => Ok(sign_extend(a.u(0) >> offset, mask.count_ones()) as u64),
        },
        _ => return None,
    })
}

fn comparison(op: Op) -> Option<LaneFn> {
    use Op::*;
    Some(match op {
        IEqual | LogicalEqual | PtrEqual => |a| Ok((a.u(0) == a.u(1)).into()),
        INotEqual | LogicalNotEqual | PtrNotEqual => |a| Ok((a.u(0) != a.u(1)).into()),
        ULessThan => |a| Ok((a.u(0) < a.u(1)).into()),
        ULessThanEqual => |a| Ok((a.u(0) <= a.u(1)).into()),
        UGreaterThan => |a| Ok((a.u(0) > a.u(1)).into()),
        UGreaterThanEqual => |a| Ok((a.u(0) >= a.u(1)).into()),
        SLessThan => |a| Ok((a.s(0) < a.s(1)).into()),
        SLessThanEqual => |a| Ok((a.s(0) <= a.s(1)).into()),
        SGreaterThan => |a| Ok((a.s(0) > a.s(1)).into()),
        SGreaterThanEqual => |a| Ok((a.s(0) >= a.s(1)).into()),

        FOrdEqual => |a| a.ordered(&[Equal]),
        FOrdNotEqual | LessOrGreater => |a| a.ordered(&[Less, Greater]),
        FOrdLessThan => |a| a.ordered(&[Less]),
        FOrdLessThanEqual => |a| a.ordered(&[Less, Equal]),
        FOrdGreaterThan => |a| a.ordered(&[Greater]),
        FOrdGreaterThanEqual => |a| a.ordered(&[Greater, Equal]),
        Ordered => |a| a.ordered(&[Less, Equal, Greater]),
        FUnordEqual => |a| a.unordered(&[Equal]),
        FUnordNotEqual => |a| a.unordered(&[Less, Greater]),
        FUnordLessThan => |a| a.unordered(&[Less]),
        FUnordLessThanEqual => |a| a.unordered(&[Less, Equal]),
        FUnordGreaterThan => |a| a.unordered(&[Greater]),
        FUnordGreaterThanEqual => |a| a.unordered(&[Greater, Equal]),
        Unordered => |a| a.unordered(&[]),

        IsNan => |a| Ok(a.floats::<1>()[0].is_nan().into()),
        IsInf => |a| Ok(a.floats::<1>()[0].is_infinite().into()),
        IsFinite => |a| Ok(a.floats::<1>()[0].is_finite().into()),
        IsNormal => |a| {
            let format = format_of(a.scalar(0));
            Ok(float::decode(format, float::flush(format, a.u(0))).is_normal().into())
        },
        SignBitSet => |a| Ok((a.s(0) < 0).into()),
        _ => return None,
    })
}

fn real(op: Op) -> Option<LaneFn> {
    use Op::*;
    Some(match op {
        FAdd => |a| a.arithmetic(|[x, y]| Exact::Add(x, y)),
        FSub => |a| a.arithmetic(|[x, y]| Exact::Add(x, -y)),
        FMul | VectorTimesScalar => |a| a.arithmetic(|[x, y]| Exact::Mul(x, y)),
        // A cooperative matrix may hold integers.
        MatrixTimesScalar => |a| match a.scalar(0) {
            Scalar::Int(_) => low_product(a),
            _ => a.arithmetic(|[x, y]| Exact::Mul(x, y)),
        },
        FDiv => |a| a.arithmetic(|[x, y]| Exact::Div(x, y)),
        FmaKHR => |a| a.arithmetic(|[x, y, z]| Exact::Fma(x, y, z)),
        FNegate => |a| a.with_sign(a.s(0) >= 0),
        FRem => |a| {
            let [x, y] = a.floats();
            defined_if(y != 0.0)?;
            a.either_zero(libm::fmod(x, y))
        },
        FMod => |a| {
            let [x, y] = a.floats();
            defined_if(y != 0.0)?;
            match libm::fmod(x, y) {
                rest if rest != 0.0 && (rest < 0.0) != (y < 0.0) => a.exact(Exact::Add(rest, y)),
                rest => a.either_zero(rest),
            }
        },
        _ => return None,
    })
}

fn conversion(op: Op) -> Option<LaneFn> {
    use Op::*;
    Some(match op {
        UConvert => |a| if a.rules().saturate { a.saturate(a.u(0).into(), false) } else { Ok(a.u(0)) },
        SConvert => |a| if a.rules().saturate { a.saturate(a.s(0).into(), true) } else { Ok(a.s(0) as u64) },
        SatConvertSToU => |a| a.saturate(a.s(0).into(), false),
        SatConvertUToS => |a| a.saturate(a.u(0).into(), true),
        ConvertFToU => |a| float_to_integer(a, false),
        ConvertFToS => |a| float_to_integer(a, true),
        ConvertUToF => |a| to_float(a, Exact::Integer(a.u(0).into())),
        ConvertSToF => |a| to_float(a, Exact::Integer(a.s(0).into())),
        FConvert => convert_float,
        QuantizeToF16 => |a| {
            let half = FloatFormat::F16;
            let [x] = a.floats();
            let is_tiny = x.abs() < float::decode(half, 0x400);
            a.float(if is_tiny {
                0.0_f64.copysign(x)
            } else {
                float::decode(half, float::encode(half, x, NEAREST))
            })
        },
        _ => return None,
    })
}

/// What an atomic instruction stores, from the old value and its own value operands.
pub(in crate::interp) fn atomic(op: Op) -> Option<LaneFn> {
    use Op::*;
    Some(match op {
        AtomicExchange => |a| Ok(a.u(1)),
        AtomicCompareExchange | AtomicCompareExchangeWeak => |a| Ok(a.u(usize::from(a.u(0) == a.u(2)))),
        AtomicIIncrement => |a| Ok(a.u(0).wrapping_add(1)),
        AtomicIDecrement => |a| Ok(a.u(0).wrapping_sub(1)),
        AtomicIAdd => integer(IAdd)?,
        AtomicISub => integer(ISub)?,
        AtomicAnd => integer(BitwiseAnd)?,
        AtomicOr => integer(BitwiseOr)?,
        AtomicXor => integer(BitwiseXor)?,
        AtomicSMin => |a| Ok(a.s(0).min(a.s(1)) as u64),
        AtomicSMax => |a| Ok(a.s(0).max(a.s(1)) as u64),
        AtomicUMin => |a| Ok(a.u(0).min(a.u(1))),
        AtomicUMax => |a| Ok(a.u(0).max(a.u(1))),
        AtomicFAddEXT => real(FAdd)?,
        AtomicFMinEXT => |a| a.binary(float::min),
        AtomicFMaxEXT => |a| a.binary(float::max),
        _ => return None,
    })
}

/// How the subgroup reduction or vote `op` combines two values.
pub(in crate::interp) fn reduction(op: Op) -> Option<LaneFn> {
    use Op::*;
    match op {
        GroupNonUniformIAdd => integer(IAdd),
        GroupNonUniformIMul => integer(IMul),
        GroupNonUniformFAdd => real(FAdd),
        GroupNonUniformFMul => real(FMul),
        GroupNonUniformSMin => atomic(AtomicSMin),
        GroupNonUniformUMin => atomic(AtomicUMin),
        GroupNonUniformFMin => atomic(AtomicFMinEXT),
        GroupNonUniformSMax => atomic(AtomicSMax),
        GroupNonUniformUMax => atomic(AtomicUMax),
        GroupNonUniformFMax => atomic(AtomicFMaxEXT),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => integer(BitwiseAnd),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => integer(BitwiseOr),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => integer(BitwiseXor),
        GroupNonUniformAll | GroupNonUniformQuadAllKHR | SubgroupAllKHR => integer(LogicalAnd),
        GroupNonUniformAny | GroupNonUniformQuadAnyKHR | SubgroupAnyKHR => integer(LogicalOr),
        _ => None,
    }
}

/// The result of the subgroup reduction `op` over no values.
pub(in crate::interp) fn identity(op: Op, scalar: Scalar) -> u64 {
    use Op::*;
    let real = |x| float::encode(format_of(scalar), x, NEAREST);
    match op {
        GroupNonUniformIMul => 1,
        GroupNonUniformFMul => real(1.0),
        GroupNonUniformFMin => real(f64::INFINITY),
        GroupNonUniformFMax => real(f64::NEG_INFINITY),
        GroupNonUniformSMin => scalar.mask() >> 1,
        GroupNonUniformSMax => !(scalar.mask() >> 1),
        GroupNonUniformUMin | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => u64::MAX,
        _ => 0,
    }
}

const ZERO_DIVISOR: &str = "the divisor is zero";

fn low_product(a: &mut Alu<'_>) -> Lane {
    Ok(a.u(0).wrapping_mul(a.u(1)))
}

fn divide(a: &Alu<'_>, operation: fn(i128, i128) -> i128) -> Lane {
    match a.signed() {
        [_, 0] => Err(Fault::behavior(ZERO_DIVISOR)),
        [x, -1] if !a.fits(-x, true) => Err(Fault::behavior("the quotient overflows")),
        [x, y] => Ok(operation(x, y) as u64),
    }
}

fn float_to_integer(a: &mut Alu<'_>, is_signed: bool) -> Lane {
    let [x] = a.floats();
    // The cast saturates far outside any result's range, and takes NaN to zero.
    let whole = float::integral(x, a.rules().rounding.unwrap_or(Round::TowardZero)) as i128;
    if a.rules().saturate || (!x.is_nan() && a.fits(whole, is_signed)) {
        a.saturate(whole, is_signed)
    } else {
        Err(Fault::behavior("the value does not fit the result type"))
    }
}

pub(in crate::interp) fn convert_float(a: &mut Alu<'_>) -> Lane {
    let [x] = a.floats();
    to_float(a, Exact::Mul(x, 1.0))
}

fn to_float(a: &mut Alu<'_>, value: Exact) -> Lane {
    let format = a.format();
    let mut x = value.evaluate(format, a.rounding());
    if format == FloatFormat::BF16 {
        // SPV_KHR_bfloat16 defines its conversions by way of 32 bits.
        x = float::decode(FloatFormat::F32, float::encode(FloatFormat::F32, x, a.rounding()));
    }
    if a.rules().saturate {
        let largest = float::decode(format, float::largest(format));
        x = x.clamp(-largest, largest);
    }
    a.float(x)
}

/// The integer dot products. A scalar operand holds four bytes, and a third is the accumulator.
fn integer_dot(a: &mut Alu<'_>, operands: &[Vector], signed: [bool; 2]) -> Result<Vector, Fault> {
    let extend = |scalar: Scalar, bits: u64, is_signed| -> i128 {
        if is_signed { scalar.signed(bits).into() } else { (bits & scalar.mask()).into() }
    };
    let [x, y] = [0, 1].map(|at| -> Vector<i128> {
        match operands[at][..] {
            [packed] => (0..4).map(|byte| extend(Scalar::Int(8), packed >> (8 * byte), signed[at])).collect(),
            ref lanes => lanes.iter().map(|&bits| extend(a.scalar(at), bits, signed[at])).collect(),
        }
    });
    let (mut sum, mut fits) = (0_i128, true);
    for (x, y) in x.into_iter().zip(y) {
        let product = x.wrapping_mul(y);
        sum = sum.wrapping_add(product);
        fits &= a.fits(product, signed[0]) && a.fits(sum, signed[0]);
    }
    let result = match operands[2].first() {
        None => sum as u64,
        Some(&bits) => {
            defined_if(fits)?;
            a.saturate(sum + extend(a.scalar(2), bits, signed[0]), signed[0])?
        }
    };
    Ok([result][..].into())
}

impl Alu<'_> {
    fn shift(&self) -> Result<u32, Fault> {
        defined_if(self.u(1) < self.width().into()).map(|()| self.u(1) as u32)
    }

    fn wrapping_shift(&self) -> Lane {
        let amount = self.shift()?;
        self.wrapping(|x, _| x << amount)
    }

    /// The offset and the unshifted mask of the bit field that operands `at` and `at + 1` describe.
    fn field(&self, at: usize) -> Result<(u32, u64), Fault> {
        let (offset, count) = (self.u(at), self.u(at + 1));
        defined_if(offset.saturating_add(count) <= self.width().into())?;
        Ok(if count == 0 { (0, 0) } else { (offset as u32, u64::MAX >> (64 - count)) })
    }

    fn ordered(&mut self, accepted: &[Ordering]) -> Lane {
        let [x, y] = self.floats();
        Ok(x.partial_cmp(&y).is_some_and(|order| accepted.contains(&order)).into())
    }

    fn unordered(&mut self, accepted: &[Ordering]) -> Lane {
        let [x, y] = self.floats();
        Ok(x.partial_cmp(&y).is_none_or(|order| accepted.contains(&order)).into())
    }

    /// The first operand with another sign bit. A NaN keeps its payload, unless there is noise.
    pub(super) fn with_sign(&mut self, is_negative: bool) -> Lane {
        let [x] = self.floats();
        if x.is_nan() && !self.noise.is_on() {
            let sign = float::sign_bit(self.format());
            return Ok(self.u(0) & !sign | if is_negative { sign } else { 0 });
        }
        self.float(if is_negative { -x.abs() } else { x.abs() })
    }
}
