//! Literal numbers (§2.2.1), whose spelling depends on their type.
//!
//! A float that decimal cannot spell exactly goes in hexadecimal, where the exponent above the
//! largest stands for infinity and NaN: `0x1p+128` and `0x1.8p+128` in 32 bits.

use spirv::{FPEncoding, Op};

/// A scalar type whose literals we can spell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberType {
    Int { width: u32, signed: bool },
    Float(Format),
}

/// The widths of a float's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    exponent: u32,
    fraction: u32,
}

const SINGLE: Format = Format { exponent: 8, fraction: 23 };
const DOUBLE: Format = Format { exponent: 11, fraction: 52 };
/// The one format that has no infinity, and finite values at its top exponent.
const E4M3: Format = Format { exponent: 4, fraction: 3 };

impl NumberType {
    pub const WORD: Self = Self::Int { width: 32, signed: false };
    pub const FLOAT: Self = Self::Float(SINGLE);

    /// The type that `op` declares with these operands.
    pub fn declared(op: Op, operands: &[u32]) -> Option<Self> {
        let float = |exponent, fraction| Some(Self::Float(Format { exponent, fraction }));
        match (op, operands) {
            (Op::TypeInt, &[width @ 1..=64, signed]) => Some(Self::Int { width, signed: signed != 0 }),
            (Op::TypeFloat, [16]) => float(5, 10),
            (Op::TypeFloat, [32]) => Some(Self::Float(SINGLE)),
            (Op::TypeFloat, [64]) => Some(Self::Float(DOUBLE)),
            (Op::TypeFloat, &[width, encoding]) => match (width, FPEncoding::from_u32(encoding)?) {
                (16, FPEncoding::BFloat16KHR) => float(8, 7),
                (8, FPEncoding::Float8E4M3EXT) => Some(Self::Float(E4M3)),
                (8, FPEncoding::Float8E5M2EXT) => float(5, 2),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Int { width, .. } => width,
            Self::Float(format) => 1 + format.exponent + format.fraction,
        }
    }

    /// The number of words in a literal.
    pub fn words(self) -> usize {
        self.width().div_ceil(32) as usize
    }

    /// Appends the literal that `text` spells, if it is a number that fits.
    pub fn encode(self, text: &str, words: &mut Vec<u32>) -> Option<()> {
        let bits = match self {
            Self::Int { width, signed } => parse_int(text, width, signed)?,
            Self::Float(format) => format.parse(text)?,
        };
        words.extend_from_slice(&[bits as u32, (bits >> 32) as u32][..self.words()]);
        Some(())
    }

    /// The text that [`NumberType::encode`] turns into `words`, if there is one.
    pub fn spell(self, words: &[u32]) -> Option<String> {
        let bits = match (self.words(), words) {
            (1, &[low]) => u64::from(low),
            (2, &[low, high]) => u64::from(high) << 32 | u64::from(low),
            _ => return None,
        };
        match self {
            Self::Int { width, signed: true } => {
                let value = extend(bits, width);
                (value == extend(bits, 32 * words.len() as u32)).then(|| value.to_string())
            }
            _ if bits > low_bits(self.width()) => None,
            Self::Int { .. } => Some(bits.to_string()),
            Self::Float(format) => Some(format.spell(bits)),
        }
    }
}

impl std::fmt::Display for NumberType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self {
            Self::Int { signed: true, .. } => "signed integer",
            Self::Int { signed: false, .. } => "unsigned integer",
            Self::Float(_) => "float",
        };
        write!(f, "{kind} of {} bits", self.width())
    }
}

/// An unsigned number of 32 bits.
pub(super) fn parse_word(text: &str) -> Option<u32> {
    parse_int(text, 32, false).map(|bits| bits as u32)
}

fn low_bits(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}

fn extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn hex_digits(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// An integer as in C. Hexadecimal may give the bits of a negative number.
fn parse_int(text: &str, width: u32, signed: bool) -> Option<u64> {
    let (negative, text) = split_sign(text);
    let (radix, digits) = match hex_digits(text) {
        Some(digits) => (16, digits),
        None => (if text.starts_with('0') { 8 } else { 10 }, text),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let largest = low_bits(width);
    match (signed, negative) {
        (false, _) => (!negative && magnitude <= largest).then_some(magnitude),
        (true, true) => (magnitude <= largest / 2 + 1).then_some(magnitude.wrapping_neg()),
        (true, false) if radix == 16 => (magnitude <= largest).then(|| extend(magnitude, width) as u64),
        (true, false) => (magnitude <= largest / 2).then_some(magnitude),
    }
}

impl Format {
    fn bias(self) -> i64 {
        (1 << (self.exponent - 1)) - 1
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The lowest bits of a positive value that is not finite.
    fn first_special(self) -> u64 {
        if self == E4M3 { 0x7f } else { low_bits(self.exponent) << self.fraction }
    }

    /// The bits of a positive value as `(m, e)`, for m × 2^e.
    fn unpack(self, bits: u64) -> (u64, i64) {
        let biased = bits >> self.fraction;
        let significand = bits & low_bits(self.fraction) | u64::from(biased != 0) << self.fraction;
        (significand, biased.max(1) as i64 - self.bias() - i64::from(self.fraction))
    }

    /// The bits of m × 2^e, rounded toward zero as `spirv-as` does, if the exponent field holds it.
    fn pack(self, (significand, exponent): (u64, i64)) -> Option<u64> {
        let Some(top) = significand.checked_ilog2() else { return Some(0) };
        let biased = (exponent + i64::from(top) + self.bias()).max(1);
        let dropped = biased - self.bias() - i64::from(self.fraction) - exponent;
        let kept = if dropped < 0 {
            significand << -dropped
        } else {
            significand.unbounded_shr(dropped.min(64) as u32)
        };
        // The leading one of a normal number adds the last unit to the exponent field.
        (biased < 1 << self.exponent).then(|| ((biased as u64 - 1) << self.fraction) + kept)
    }

    fn parse(self, text: &str) -> Option<u64> {
        let (negative, text) = split_sign(text);
        let magnitude = match hex_digits(text) {
            Some(digits) => self.pack(parse_hex_float(digits)?)?,
            None => self.parse_decimal(text).filter(|&bits| bits < self.first_special())?,
        };
        Some(if negative { self.sign_bit() | magnitude } else { magnitude })
    }

    fn parse_decimal(self, text: &str) -> Option<u64> {
        match self {
            _ if !text.starts_with(|c: char| c.is_ascii_digit() || c == '.') => None,
            DOUBLE => Some(text.parse::<f64>().ok()?.to_bits()),
            _ => self.pack(SINGLE.unpack(text.parse::<f32>().ok()?.to_bits().into())),
        }
    }

    fn spell(self, bits: u64) -> String {
        let sign = if bits & self.sign_bit() != 0 { "-" } else { "" };
        let bits = bits & !self.sign_bit();
        let is_plain = bits == 0 || (1 << self.fraction..self.first_special()).contains(&bits);
        let magnitude = match self {
            SINGLE if is_plain => decimal(f32::from_bits(bits as u32).into(), 9),
            DOUBLE if is_plain => decimal(f64::from_bits(bits), 17),
            _ => hex_float(self.unpack(bits)),
        };
        format!("{sign}{magnitude}")
    }
}

/// What follows the `0x` of a hexadecimal float as `(m, e)`, less digits that no format can hold.
fn parse_hex_float(text: &str) -> Option<(u64, i64)> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            exponent += 4;
        }
    }
    (whole.len() + fraction.len() > 0).then_some((significand, exponent))
}

fn hex_float((significand, exponent): (u64, i64)) -> String {
    let Some(top) = significand.checked_ilog2() else { return "0x0p+0".into() };
    let digits = format!("0x1.{:016x}", significand.unbounded_shl(64 - top));
    format!("{}p{:+}", trim_fraction(&digits), exponent + i64::from(top))
}

/// A value that is not negative, as C's `%.{digits}g` prints it.
fn decimal(value: f64, digits: i32) -> String {
    let scientific = format!("{value:.*e}", digits as usize - 1);
    let (significand, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("an exponent is an integer");
    if (-4..digits).contains(&exponent) {
        trim_fraction(&format!("{value:.*}", (digits - 1 - exponent) as usize)).into()
    } else {
        format!("{}e{exponent:+03}", trim_fraction(significand))
    }
}

fn trim_fraction(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}
