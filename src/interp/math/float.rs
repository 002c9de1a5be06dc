//! Float formats, and rounding to them.
//!
//! Every format fits in an `f64`, so operands travel as those. Rounding is `rustc_apfloat`'s, but
//! for the cases in which the host's own conversion is known to give the same.

use half::{bf16, f16};
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use crate::ir::FloatFormat::{self, *};

pub(in crate::interp) const NEAREST: Round = Round::NearestTiesToEven;

fn convert<A: Float + FloatConvert<B>, B: Float>(x: A, round: Round) -> u64 {
    x.convert_r(round, &mut false).value.to_bits() as u64
}

fn soft(x: f64) -> Double {
    Double::from_bits(x.to_bits().into())
}

fn hard(x: Double) -> f64 {
    f64::from_bits(x.to_bits() as u64)
}

/// The number that `bits` encode.
#[inline]
pub(in crate::interp) fn decode(format: FloatFormat, bits: u64) -> f64 {
    match format {
        F64 => f64::from_bits(bits),
        F32 => f32::from_bits(bits as u32).into(),
        BF16 => bf16::from_bits(bits as u16).to_f64(),
        F16 => f16::from_bits(bits as u16).to_f64(),
        E5M2 => f16::from_bits((bits as u16) << 8).to_f64(),
        E4M3 => f64::from_bits(convert::<_, Double>(Float8E4M3FN::from_bits((bits & 0xff).into()), NEAREST)),
    }
}

/// `x` rounded once. Every NaN becomes [`nan`].
#[inline]
pub(in crate::interp) fn encode(format: FloatFormat, x: f64, round: Round) -> u64 {
    match format {
        _ if x.is_nan() => nan(format),
        F64 => x.to_bits(),
        F32 if round == NEAREST => (x as f32).to_bits().into(),
        F16 if round == NEAREST => encode_half(x),
        _ => encode_softly(format, x, round),
    }
}

/// The nearest half. A fraction that rounds up to two carries into the exponent, as far as infinity.
///
/// `f16::from_f64` would be wrong: it drops the low bits first, and takes 1 + 2^-11 + 2^-40 for a tie.
fn encode_half(x: f64) -> u64 {
    /// From here on, the host's addition rounds to whole numbers.
    const WHOLE: f64 = (1_u64 << 52) as f64;
    let (sign, magnitude) = (x.to_bits() >> 63 << 15, x.abs().min(65536.0));
    let exponent = (magnitude.to_bits() >> 52).max(1023 - 14);
    let steps = magnitude * f64::from_bits((2 * 1023 + 10 - exponent) << 52);
    sign | (((exponent - (1023 - 14)) << 10) + ((steps + WHOLE).to_bits() - WHOLE.to_bits()))
}

fn encode_softly(format: FloatFormat, x: f64, round: Round) -> u64 {
    match format {
        F64 => x.to_bits(),
        F32 => convert::<_, Single>(soft(x), round),
        F16 => convert::<_, Half>(soft(x), round),
        BF16 => convert::<_, BFloat>(soft(x), round),
        E5M2 => convert::<_, Float8E5M2>(soft(x), round),
        E4M3 => Some(convert::<_, Float8E4M3FN>(soft(x), round))
            .filter(|bits| bits & 0x7f != 0x7f)
            .unwrap_or(0x7f),
    }
}

pub(in crate::interp) fn fraction_width(format: FloatFormat) -> u32 {
    match format {
        F64 => 52,
        F32 => 23,
        F16 => 10,
        BF16 => 7,
        E4M3 => 3,
        E5M2 => 2,
    }
}

pub(in crate::interp) fn sign_bit(format: FloatFormat) -> u64 {
    1 << (format.width() - 1)
}

/// The positive quiet NaN with no payload.
pub(in crate::interp) fn nan(format: FloatFormat) -> u64 {
    if format == E4M3 { 0x7f } else { sign_bit(format) - (1 << (fraction_width(format) - 1)) }
}

/// The bits of the largest finite number.
pub(in crate::interp) fn largest(format: FloatFormat) -> u64 {
    if format == E4M3 { 0x7e } else { sign_bit(format) - (1 << fraction_width(format)) - 1 }
}

/// `bits`, or a zero of their sign if they are denormal.
pub(super) fn flush(format: FloatFormat, bits: u64) -> u64 {
    let sign = bits & sign_bit(format);
    if (bits ^ sign) >> fraction_width(format) == 0 { sign } else { bits }
}

/// An operation that IEEE 754 rounds correctly.
#[derive(Clone, Copy)]
pub(super) enum Exact {
    Add(f64, f64),
    Mul(f64, f64),
    Div(f64, f64),
    Fma(f64, f64, f64),
    Sqrt(f64),
    Scale(f64, i64),
    Integer(i128),
}

impl Exact {
    /// An `f64` that [`encode`] takes to the correctly rounded result.
    #[inline]
    pub fn evaluate(self, format: FloatFormat, round: Round) -> f64 {
        // These round twice without harm, as an `f64` has over twice the digits of a narrower format.
        match (self, round) {
            (Self::Add(x, y), NEAREST) => x + y,
            (Self::Mul(x, y), NEAREST) => x * y,
            (Self::Div(x, y), NEAREST) => x / y,
            (Self::Sqrt(x), NEAREST) => libm::sqrt(x),
            (Self::Fma(x, y, z), NEAREST) if format == F32 => libm::fmaf(x as f32, y as f32, z as f32).into(),
            // The product of two halves is exact, and so is a sum from which both terms come back.
            (Self::Fma(x, y, z), NEAREST) if format == F16 && is_exact_sum(x * y, z) => x * y + z,
            (Self::Integer(n), _) if n.unsigned_abs() < 1 << 53 => n as i64 as f64,
            _ if format == F64 => hard(self.softly(round).value),
            // Rounding to odd keeps all that a later rounding to fewer digits needs.
            _ => match self.softly(Round::TowardZero) {
                odd if odd.status.contains(Status::INEXACT) => f64::from_bits(hard(odd.value).to_bits() | 1),
                exact => hard(exact.value),
            },
        }
    }

    fn softly(self, round: Round) -> StatusAnd<Double> {
        match self {
            Self::Add(x, y) => soft(x).add_r(soft(y), round),
            Self::Mul(x, y) => soft(x).mul_r(soft(y), round),
            Self::Div(x, y) => soft(x).div_r(soft(y), round),
            Self::Fma(x, y, z) => soft(x).mul_add_r(soft(y), soft(z), round),
            Self::Integer(n) => Double::from_i128_r(n, round),
            Self::Scale(x, exponent) => {
                widen(x).scalbn(exponent.clamp(-4000, 4000) as i32).convert_r(round, &mut false)
            }
            // Only the two execution modes reach a square root.
            Self::Sqrt(x) => {
                let root = libm::sqrt(x);
                match (widen(root) * widen(root)).value.partial_cmp(&widen(x)) {
                    Some(std::cmp::Ordering::Greater) => Status::INEXACT.and(soft(root.next_down())),
                    Some(std::cmp::Ordering::Less) => Status::INEXACT.and(soft(root)),
                    _ => Status::OK.and(soft(root)),
                }
            }
        }
    }
}

fn is_exact_sum(x: f64, y: f64) -> bool {
    let sum = x + y;
    !sum.is_finite() || sum - x == y && sum - y == x
}

fn widen(x: f64) -> Quad {
    soft(x).convert(&mut false).value
}

/// `x` rounded to a whole number.
pub(super) fn integral(x: f64, round: Round) -> f64 {
    match round {
        Round::NearestTiesToEven => libm::roundeven(x),
        Round::NearestTiesToAway => libm::round(x),
        Round::TowardZero => libm::trunc(x),
        Round::TowardPositive => libm::ceil(x),
        Round::TowardNegative => libm::floor(x),
    }
}

/// The lesser, where -0 is less than +0 and a NaN loses.
pub(super) fn min(x: f64, y: f64) -> f64 {
    if y.is_nan() || (!x.is_nan() && x.total_cmp(&y).is_le()) { x } else { y }
}

/// The greater, where +0 is greater than -0 and a NaN loses.
pub(super) fn max(x: f64, y: f64) -> f64 {
    -min(-x, -y)
}
