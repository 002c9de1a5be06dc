//! IEEE 754 arithmetic for every format, rounding direction and denormal mode.
//!
//! Each operation finds its result exactly, as an integer times a power of two, and rounds once.
//! Where the exact result has too many bits, the lowest kept bit records that more were set, which
//! is all that rounding needs to know. Zeros, infinities and NaNs give exact results, so the host's
//! `f64` decides those. A NaN result is always the positive quiet NaN with no payload.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use spirv::FPRoundingMode::{RTE, RTN, RTP, RTZ};

use super::mask;
use crate::analysis::Mode;
use crate::ir::FloatFormat;

/// A float of any format. Its operators round as the instruction being folded does.
///
/// Comparisons are those of IEEE 754: zeros are equal, and NaN is unordered.
#[derive(Clone, Copy, Debug)]
pub struct Float {
    bits: u64,
    format: FloatFormat,
    mode: Mode,
}

/// `±digits × 2^exponent`, which is not zero.
#[derive(Clone, Copy)]
struct Exact {
    is_negative: bool,
    digits: u128,
    exponent: i32,
}

impl Exact {
    /// The same number with its highest bit at position 125, which leaves room for a carry.
    fn widened(self) -> Exact {
        let shift = self.digits.leading_zeros() - 2;
        Exact { digits: self.digits << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn times(self, other: Exact) -> Exact {
        Exact {
            is_negative: self.is_negative != other.is_negative,
            digits: self.digits * other.digits,
            exponent: self.exponent + other.exponent,
        }
    }

    /// `None` if they cancel. Each has 106 bits at most, so bits are lost only when the two are
    /// too far apart for more than one to cancel.
    fn plus(self, other: Exact) -> Option<Exact> {
        let (a, b) = (self.widened(), other.widened());
        let (large, small) = if (a.exponent, a.digits) >= (b.exponent, b.digits) { (a, b) } else { (b, a) };
        let gap = (large.exponent - small.exponent) as u32;
        let aligned = small.digits.unbounded_shr(gap) | u128::from(small.digits.trailing_zeros() < gap);
        let digits =
            if a.is_negative == b.is_negative { large.digits + aligned } else { large.digits - aligned };
        (digits != 0).then_some(Exact { digits, ..large })
    }
}

/// The number of bits after the binary point.
const fn fraction_bits(format: FloatFormat) -> u32 {
    match format {
        FloatFormat::F16 => 10,
        FloatFormat::F32 => 23,
        FloatFormat::F64 => 52,
        FloatFormat::BF16 => 7,
        FloatFormat::E4M3 => 3,
        FloatFormat::E5M2 => 2,
    }
}

const fn bias(format: FloatFormat) -> i32 {
    (1 << (format.width() - fraction_bits(format) - 2)) - 1
}

impl Float {
    /// The float with this encoding. It rounds to nearest even, and keeps denormals.
    pub fn from_bits(format: FloatFormat, bits: u64) -> Float {
        Float { bits, format, mode: Mode::DEFAULT }
    }

    /// 1.0 in `format`.
    #[inline]
    pub fn one(format: FloatFormat) -> Float {
        Float::from_bits(format, (bias(format) as u64) << fraction_bits(format))
    }

    pub(crate) fn under(self, mode: Mode) -> Float {
        Float { mode, ..self }
    }

    /// Zero in another format, under the same mode.
    pub(crate) fn in_format(self, format: FloatFormat) -> Float {
        Float { bits: 0, format, ..self }
    }

    /// Another encoding, in the same format and mode.
    pub fn with_bits(self, bits: u64) -> Float {
        Float { bits, ..self }
    }

    /// The encoding.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The format.
    pub fn format(self) -> FloatFormat {
        self.format
    }

    fn sign_bit(self) -> u64 {
        1 << (self.format.width() - 1)
    }

    fn magnitude(self) -> u64 {
        self.bits & (self.sign_bit() - 1)
    }

    /// The greatest finite number of this format.
    pub fn largest(self) -> Float {
        // E4M3 has no infinity, and only one NaN of each sign.
        let special = if self.format == FloatFormat::E4M3 { 1 } else { 1 << fraction_bits(self.format) };
        self.with_bits(self.sign_bit() - special - 1)
    }

    /// Infinity, or NaN in a format that has none.
    fn infinity(self) -> Float {
        self.with_bits(self.largest().bits + 1)
    }

    pub(crate) fn nan(self) -> Float {
        self.with_bits(self.infinity().bits | 1 << (fraction_bits(self.format) - 1))
    }

    /// Whether it is neither infinite nor NaN.
    pub fn is_finite(self) -> bool {
        self.magnitude() <= self.largest().bits
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> bool {
        !self.is_finite() && (self.format == FloatFormat::E4M3 || self.magnitude() != self.infinity().bits)
    }

    /// Whether it is +0 or -0.
    pub fn is_zero(self) -> bool {
        self.magnitude() == 0
    }

    /// Whether it is finite, and neither zero nor denormal.
    pub fn is_normal(self) -> bool {
        self.is_finite() && self.magnitude() >> fraction_bits(self.format) != 0
    }

    /// Whether it is normal, and plus or minus a power of two.
    pub fn is_power_of_two(self) -> bool {
        self.is_normal() && self.bits & mask(fraction_bits(self.format)) == 0
    }

    /// Whether the sign bit is set.
    pub fn is_negative(self) -> bool {
        self.bits & self.sign_bit() != 0
    }

    /// The same magnitude, with the sign bit set or clear.
    pub fn with_sign(self, is_negative: bool) -> Float {
        self.with_bits(self.magnitude() | if is_negative { self.sign_bit() } else { 0 })
    }

    /// The same with the sign bit clear.
    pub fn abs(self) -> Float {
        self.with_sign(false)
    }

    /// Zero in place of a denormal, if the mode says so.
    pub(crate) fn flushed(self) -> Float {
        let is_tiny = self.magnitude() >> fraction_bits(self.format) == 0;
        if self.mode.flush && is_tiny { self.with_bits(self.bits & self.sign_bit()) } else { self }
    }

    /// `None` for zero, infinity and NaN.
    fn exact(self) -> Option<Exact> {
        let point = fraction_bits(self.format);
        let biased = (self.magnitude() >> point) as i32;
        (self.is_finite() && !self.is_zero()).then(|| Exact {
            is_negative: self.is_negative(),
            digits: (self.bits & mask(point) | u64::from(biased != 0) << point).into(),
            exponent: biased.max(1) - bias(self.format) - point as i32,
        })
    }

    /// `value` in this format and mode.
    fn round(self, value: Exact) -> Float {
        let Exact { is_negative, digits, exponent } = value;
        let point = fraction_bits(self.format) as i32;
        let least_unit = 1 - bias(self.format) - point;
        let unit = least_unit.max(digits.ilog2() as i32 + exponent - point);
        let (kept, half, rest) = match u32::try_from(unit - exponent - 1) {
            Ok(below) => (
                digits.unbounded_shr(below + 1),
                digits.unbounded_shr(below) & 1 != 0,
                digits.trailing_zeros() < below,
            ),
            Err(_) => (digits << (exponent - unit), false, false),
        };
        let is_outward = self.mode.rounding == if is_negative { RTN } else { RTP };
        let up = if self.mode.rounding == RTE {
            half && (rest || kept & 1 != 0)
        } else {
            is_outward && (half || rest)
        };
        // The hidden bit of `kept`, and a carry out of it, add to the exponent field.
        let magnitude = (((unit - least_unit) as u128) << point) + kept + u128::from(up);
        let rounded = match magnitude <= self.largest().bits.into() {
            true => self.with_bits(magnitude as u64),
            false if self.mode.rounding == RTE || is_outward => self.infinity(),
            false => self.largest(),
        };
        if rounded.is_nan() { rounded } else { rounded.with_sign(is_negative).flushed() }
    }

    /// `other` in this format and mode, rounded once.
    pub fn convert(self, other: Float) -> Float {
        match other.exact() {
            Some(exact) => self.round(exact),
            None if other.is_zero() => self.with_bits(0).with_sign(other.is_negative()),
            None if other.is_nan() || self.infinity().is_nan() => self.nan(),
            None => self.infinity().with_sign(other.is_negative()),
        }
    }

    /// `value` in the format of this float, rounded as its operators round.
    pub fn like(self, value: f64) -> Float {
        self.convert(Float::from_bits(FloatFormat::F64, value.to_bits()))
    }

    /// `value` in this format and mode, rounded once.
    pub fn like_integer(self, value: i128) -> Float {
        match value.unsigned_abs() {
            0 => self.with_bits(0),
            digits => self.round(Exact { is_negative: value < 0, digits, exponent: 0 }),
        }
    }

    /// The float nearest to `value`, which approximates the true result. Rounding an approximation
    /// in one direction could miss a result that is exact, so the mode decides overflow only.
    pub(crate) fn nearest(self, value: f64) -> Float {
        let nearest = self.under(Mode { rounding: RTE, ..self.mode }).like(value);
        if nearest.is_finite() { nearest.under(self.mode) } else { self.like(value) }
    }

    /// The value, exactly.
    pub fn to_f64(self) -> f64 {
        f64::from_bits(Float::from_bits(FloatFormat::F64, 0).convert(self).bits)
    }

    /// `self × 2^power`, rounded once.
    pub fn scale(self, power: i64) -> Float {
        let power = power.clamp(-1 << 14, 1 << 14) as i32;
        self.exact().map_or(self.convert(self), |x| self.round(Exact { exponent: x.exponent + power, ..x }))
    }

    /// `self × factor + addend`, rounded once.
    pub fn mul_add(self, factor: Float, addend: Float) -> Float {
        match (self.exact(), factor.exact(), addend.exact()) {
            (Some(a), Some(b), Some(c)) => self.round_sum(a.times(b), c),
            (Some(a), Some(b), None) if addend.is_zero() => self.round(a.times(b)),
            (Some(_), Some(_), None) => self.convert(addend),
            _ => self * factor + addend,
        }
    }

    fn round_sum(self, a: Exact, b: Exact) -> Float {
        a.plus(b).map_or(self.with_bits(0).with_sign(self.mode.rounding == RTN), |sum| self.round(sum))
    }

    /// The square root, rounded once.
    pub fn sqrt(self) -> Float {
        match self.exact().map(Exact::widened) {
            _ if self.is_negative() && !self.is_zero() => self.nan(),
            None => self.convert(self),
            Some(x) => {
                let square = x.digits << (x.exponent & 1);
                let root = square.isqrt();
                self.round(Exact {
                    digits: root | u128::from(root * root != square),
                    exponent: x.exponent >> 1,
                    ..x
                })
            }
        }
    }

    /// The nearest whole number in the direction of `rounding`.
    pub(crate) fn to_whole(self, rounding: spirv::FPRoundingMode) -> f64 {
        let x = self.to_f64();
        match rounding {
            RTE => libm::rint(x),
            RTZ => libm::trunc(x),
            RTP => libm::ceil(x),
            RTN => libm::floor(x),
        }
    }

    /// A key that orders numbers as min and max do, with -0 below +0.
    pub(crate) fn rank(self) -> i64 {
        if self.is_negative() { !(self.magnitude() as i64) } else { self.magnitude() as i64 }
    }
}

impl Neg for Float {
    type Output = Float;

    fn neg(self) -> Float {
        self.with_sign(!self.is_negative())
    }
}

impl Add for Float {
    type Output = Float;

    fn add(self, other: Float) -> Float {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) => self.round_sum(a, b),
            // Only this direction gives -0 for zeros of opposite signs.
            _ if self.mode.rounding == RTN => self.like(-(-self.to_f64() - other.to_f64())),
            _ => self.like(self.to_f64() + other.to_f64()),
        }
    }
}

impl Sub for Float {
    type Output = Float;

    fn sub(self, other: Float) -> Float {
        self.add(-other)
    }
}

impl Mul for Float {
    type Output = Float;

    fn mul(self, other: Float) -> Float {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) => self.round(a.times(b)),
            _ => self.like(self.to_f64() * other.to_f64()),
        }
    }
}

impl Div for Float {
    type Output = Float;

    fn div(self, other: Float) -> Float {
        match (self.exact().map(Exact::widened), other.exact()) {
            (Some(a), Some(b)) => self.round(Exact {
                is_negative: a.is_negative != b.is_negative,
                digits: (a.digits / b.digits) | u128::from(a.digits % b.digits != 0),
                exponent: a.exponent - b.exponent,
            }),
            _ => self.like(self.to_f64() / other.to_f64()),
        }
    }
}

impl PartialEq for Float {
    fn eq(&self, other: &Float) -> bool {
        self.to_f64() == other.to_f64()
    }
}

impl PartialOrd for Float {
    fn partial_cmp(&self, other: &Float) -> Option<Ordering> {
        self.to_f64().partial_cmp(&other.to_f64())
    }
}
