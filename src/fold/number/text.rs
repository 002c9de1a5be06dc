//! Floats to and from what people write.

use std::fmt;

use rustc_apfloat::{Round, Status, ieee};

use super::Float;
use crate::ir::FloatFormat;

/// The float of `format` nearest to `text`, which is decimal, hexadecimal with a `p` exponent,
/// `inf` or `nan`. `None` if it is none of these, or too large for the format.
pub(crate) fn parse_float(text: &str, format: FloatFormat) -> Option<u64> {
    fn parse<F: rustc_apfloat::Float>(text: &str) -> Option<u64> {
        let parsed = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
        (parsed.value.is_finite() && !parsed.status.contains(Status::OVERFLOW))
            .then(|| parsed.value.to_bits() as u64)
    }
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.starts_with(char::is_alphabetic) {
        return float_from_f64(text.parse().ok()?, format);
    }
    // The parser below takes some malformed decimals, such as `1e`.
    if !digits.starts_with("0x") && !digits.starts_with("0X") {
        text.parse::<f64>().ok()?;
    }
    match format {
        FloatFormat::F16 => parse::<ieee::Half>(text),
        FloatFormat::F32 => parse::<ieee::Single>(text),
        FloatFormat::F64 => parse::<ieee::Double>(text),
        FloatFormat::BF16 => parse::<ieee::BFloat>(text),
        FloatFormat::E4M3 => parse::<ieee::Float8E4M3FN>(text),
        FloatFormat::E5M2 => parse::<ieee::Float8E5M2>(text),
    }
}

/// The float of `format` nearest to `value`. `None` if it is too large for the format.
///
/// `half`'s `from_f64` would not do, as it rounds twice.
pub(crate) fn float_from_f64(value: f64, format: FloatFormat) -> Option<u64> {
    let rounded = Float::from_bits(format, 0).like(value);
    (rounded.is_finite() == value.is_finite() && rounded.is_nan() == value.is_nan()).then_some(rounded.bits())
}

/// Enough digits to identify the value.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.format() {
            FloatFormat::F64 => write!(f, "{:?}", self.to_f64()),
            _ => write!(f, "{:?}", self.to_f64() as f32),
        }
    }
}
