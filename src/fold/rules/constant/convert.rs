//! Conversions of constants (§3.3.11).

use num_traits::ToPrimitive;
use spirv::{FPRoundingMode, Op};

use crate::fold::lanes::{Lanes, Scalar, Target};
use crate::fold::number::Sign::{self, Signed, Unsigned};
use crate::fold::{Constants, Float, Int, Reason, Registry, Value};
use crate::ir::FloatFormat;

pub(super) fn add(rules: &mut Registry) {
    for (op, sign) in [(Op::SConvert, Signed), (Op::UConvert, Unsigned)] {
        rules.on(op, "iconvert-const").doc("a extended as the opcode says, or cut short").converts(
            move |a: Int, to| {
                to.width()
                    .map(|width| if to.saturates { sign.saturate(a.read(sign), width) } else { a.read(sign) })
            },
        );
    }
    for (op, from, into) in [(Op::SatConvertSToU, Signed, Unsigned), (Op::SatConvertUToS, Unsigned, Signed)] {
        rules
            .on(op, "satconvert-const")
            .doc("the nearest integer that the result can hold")
            .converts(move |a: Int, to| to.width().map(|width| into.saturate(a.read(from), width)));
    }
    for (op, sign) in [(Op::ConvertFToS, Signed), (Op::ConvertFToU, Unsigned)] {
        rules
            .on(op, "float-to-int-const")
            .doc("a rounded toward zero, if that fits")
            .converts(move |a: Float, to| to_integer(a, sign, to));
    }
    for (op, sign) in [(Op::ConvertSToF, Signed), (Op::ConvertUToF, Unsigned)] {
        rules
            .on(op, "int-to-float-const")
            .doc("a, rounded once")
            .converts(move |a: Int, to| to_float(to, |zero| zero.like_integer(a.read(sign))));
    }
    rules
        .on(Op::FConvert, "fconvert-const")
        .doc("a, rounded once; to bf16 by way of f32")
        .converts(|a: Float, to| to_float(to, |zero| zero.convert(a)));
    rules.on(Op::QuantizeToF16, "quantize-const").doc("the nearest normal f16, or zero or infinity").lanes(
        |a: Float| {
            let is_tiny = a.to_f64().abs() < 1.0 / 16384.0;
            a.convert(if is_tiny { a.like(0.0).with_sign(a.is_negative()) } else { half(0).convert(a) })
        },
    );
    rules
        .on(Op::Bitcast, "bitcast-const")
        .doc("the same bits; the first lane holds the lowest")
        .evaluate(1, bitcast);
    rules
        .on(Op::ConvertFToBF16INTEL, "to-bf16-bits-const")
        .doc("the bits of the nearest bf16")
        .lanes(|a: Float| Float::from_bits(FloatFormat::BF16, 0).convert(a).bits());
    rules
        .on(Op::ConvertBF16ToFINTEL, "from-bf16-bits-const")
        .doc("the bf16 with these bits")
        .lanes(|a: u64| Float::from_bits(FloatFormat::BF16, a & 0xffff).to_f64());
}

pub(super) fn half(bits: u64) -> Float {
    Float::from_bits(FloatFormat::F16, bits)
}

fn to_integer(a: Float, sign: Sign, to: &Target) -> Result<i128, Reason> {
    let (whole, width) = (a.to_whole(to.rounding.unwrap_or(FPRoundingMode::RTZ)), to.width()?);
    if to.saturates {
        // The cast saturates far outside every width, and takes NaN to zero.
        return Ok(sign.saturate(whole as i128, width));
    }
    let fitting = whole.to_i128().filter(|&whole| sign.fits(whole, width));
    fitting.ok_or(Reason::undefined("the float does not fit in the integer type"))
}

/// The operand in the target's format. `round` gives it in the format of the zero that it is passed.
fn to_float(to: &Target, round: impl Fn(Float) -> Float) -> Result<Float, Reason> {
    let zero = to.float()?;
    let result = match zero.format() {
        // SPV_KHR_bfloat16 defines it so, with both roundings.
        FloatFormat::BF16 => zero.convert(round(zero.in_format(FloatFormat::F32))),
        _ => round(zero),
    };
    if to.saturates && !result.is_finite() {
        let source = round(zero.in_format(FloatFormat::F64));
        return Ok(if source.is_nan() { result } else { zero.largest().with_sign(source.is_negative()) });
    }
    Ok(result)
}

pub(super) fn bitcast(c: &Constants<'_>) -> Result<Value, Reason> {
    let from = c.lanes(0)?;
    let (kind, _) = Lanes::shape(c.module(), c.site.ty).ok_or(Reason::TYPES)?;
    let (from_size, to_size) = (from.kind.width() as usize / 8, kind.width() as usize / 8);
    let bytes: smallvec::SmallVec<[u8; 32]> =
        from.bits.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(from_size)).collect();
    if to_size == 0 || !bytes.len().is_multiple_of(to_size) {
        return Err(Reason::TYPES);
    }
    let lane = |bytes: &[u8]| Scalar {
        kind,
        bits: bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    };
    c.result(bytes.chunks(to_size).map(lane))
}
