//! The packing instructions of GLSL.std.450. The first lane is in the lowest bits.

use spirv::FPRoundingMode::RTE;
use spirv::GlslStd450Op as Glsl;

use super::common::numbers;
use super::convert::bitcast;
use crate::fold::number::Sign::{Signed, Unsigned};
use crate::fold::outcome::undefined_if;
use crate::fold::{Constants, Float, Int, Reason, Registry, Value};
use crate::ir::FloatFormat;

/// The 32-bit integer whose fields of `width` bits `encode` gives.
fn pack(
    c: &Constants<'_>,
    width: u32,
    encode: impl Fn(Float) -> Result<u64, Reason>,
) -> Result<Value, Reason> {
    let add = |bits: u64, &lane: &Float| Ok(bits << width | Int::new(encode(lane)?, width).unsigned());
    c.result([c.row::<Float>(0)?.iter().try_rfold(0, add)])
}

/// The vector whose lanes `decode` gives from the fields of a 32-bit integer.
fn unpack(c: &Constants<'_>, width: u32, decode: impl Fn(Int) -> Float) -> Result<Value, Reason> {
    let bits = c.row::<u64>(0)?[0];
    c.result((0..32 / width).map(|index| decode(Int::new(bits >> (index * width), width))))
}

pub(super) fn add(rules: &mut Registry) {
    for (packs, unpacks, sign, width) in [
        (Glsl::PackSnorm4x8, Glsl::UnpackSnorm4x8, Signed, 8),
        (Glsl::PackUnorm4x8, Glsl::UnpackUnorm4x8, Unsigned, 8),
        (Glsl::PackSnorm2x16, Glsl::UnpackSnorm2x16, Signed, 16),
        (Glsl::PackUnorm2x16, Glsl::UnpackUnorm2x16, Unsigned, 16),
    ] {
        let (least, scale) = (if sign == Signed { -1.0 } else { 0.0 }, sign.limits(width).1);
        rules.on(packs, "pack-norm-const").doc("round(clamp(a) * scale) for each lane").evaluate(
            1,
            move |c| {
                pack(c, width, |lane| {
                    let scaled = lane.like(lane.to_f64().clamp(least, 1.0)) * lane.like_integer(scale);
                    numbers(&[lane]).map(|()| scaled.to_whole(RTE) as i64 as u64)
                })
            },
        );
        rules.on(unpacks, "unpack-norm-const").doc("max(field / scale, -1) for each lane").evaluate(
            1,
            move |c| {
                let zero = c.target.zero(FloatFormat::F32);
                unpack(c, width, |field| {
                    zero.like_integer(field.read(sign).max(-scale)) / zero.like_integer(scale)
                })
            },
        );
    }
    rules
        .on(Glsl::PackHalf2x16, "pack-half-const")
        .doc("the bits of each lane as an f16")
        .evaluate(1, |c| pack(c, 16, |lane| Ok(c.target.zero(FloatFormat::F16).convert(lane).bits())));
    rules.on(Glsl::UnpackHalf2x16, "unpack-half-const").doc("each field read as an f16").evaluate(1, |c| {
        let (half, single) = (c.target.zero(FloatFormat::F16), c.target.zero(FloatFormat::F32));
        unpack(c, 16, |field| single.convert(half.with_bits(field.unsigned()).flushed()))
    });
    rules
        .on(Glsl::UnpackDouble2x32, "unpack-double-const")
        .doc("the two halves of an f64")
        .evaluate(1, bitcast);
    rules.on(Glsl::PackDouble2x32, "pack-double-const").doc("the f64 with these halves").evaluate(1, |c| {
        let value = bitcast(c)?;
        let is_special = matches!(value, Value::Bits(bits) if !f64::from_bits(bits).is_finite());
        undefined_if(is_special, "the bits form an infinity or a NaN").map(|()| value)
    });
}
