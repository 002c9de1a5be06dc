//! The float instructions of GLSL.std.450 and OpenCL.std that have exact results or fixed formulas.

use spirv::FPRoundingMode::{RTE, RTN, RTP, RTZ};
use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use crate::fold::lanes::Scalar;
use crate::fold::outcome::undefined_if;
use crate::fold::{Float, Reason, Registry};

pub(super) fn add(rules: &mut Registry) {
    rounding(rules);
    ordering(rules);
    blending(rules);
    representation(rules);
}

fn rounding(rules: &mut Registry) {
    rules
        .on(Glsl::RoundEven, "round-even-const")
        .also([Glsl::Round])
        .also([Cl::rint])
        .doc("the nearest whole number; a tie goes to the even one")
        .lanes(|a: Float| a.to_whole(RTE));
    rules
        .on(Cl::round, "round-const")
        .doc("the nearest whole number; a tie goes away from zero")
        .lanes(libm::round);
    rules
        .on(Glsl::Trunc, "trunc-const")
        .also([Cl::trunc])
        .doc("a rounded toward zero")
        .lanes(|a: Float| a.to_whole(RTZ));
    rules
        .on(Glsl::Floor, "floor-const")
        .also([Cl::floor])
        .doc("a rounded down")
        .lanes(|a: Float| a.to_whole(RTN));
    rules.on(Glsl::Ceil, "ceil-const").also([Cl::ceil]).doc("a rounded up").lanes(|a: Float| a.to_whole(RTP));
    rules.on(Glsl::Fract, "fract-const").doc("a - floor(a)").lanes(|a: Float| a - a.like(a.to_whole(RTN)));
    rules.on(Cl::fmod, "fmod-opencl-const").doc("the remainder with the sign of a").lanes(libm::fmod);
    rules
        .on(Cl::remainder, "remainder-const")
        .doc("a - n * b, for the whole n nearest to a / b")
        .lanes(libm::remainder);
    rules
        .on(Cl::half_recip, "recip-const")
        .also([Cl::native_recip])
        .doc("1 / a")
        .lanes(|a: Float| a.like(1.0) / a);
}

/// `a` or `b`, where NaN loses to a number and -0 is below +0.
fn pick(a: Float, b: Float, prefers_b: bool) -> Float {
    a.convert(if a.is_nan() || prefers_b && !b.is_nan() { b } else { a })
}

fn min(a: Float, b: Float) -> Float {
    pick(a, b, b.rank() < a.rank())
}

fn max(a: Float, b: Float) -> Float {
    pick(a, b, b.rank() > a.rank())
}

pub(super) const CROSSED_BOUNDS: &str = "the lower bound is above the upper one";

fn clamp(a: Float, low: Float, high: Float) -> Result<Float, Reason> {
    undefined_if(low > high, CROSSED_BOUNDS).map(|()| min(max(a, low), high))
}

pub(super) fn numbers(operands: &[Float]) -> Result<(), Reason> {
    undefined_if(operands.iter().any(|each| each.is_nan()), "an operand is NaN")
}

fn ordering(rules: &mut Registry) {
    rules
        .on(Glsl::NMin, "nmin-const")
        .also([Cl::fmin])
        .doc("the lesser; NaN loses, and -0 is below +0")
        .lanes(min);
    rules
        .on(Glsl::NMax, "nmax-const")
        .also([Cl::fmax])
        .doc("the greater; NaN loses, and -0 is below +0")
        .lanes(max);
    rules
        .on(Glsl::NClamp, "nclamp-const")
        .also([Cl::fclamp])
        .doc("min(max(a, lo), hi); NaN loses")
        .lanes(clamp);
    rules
        .on(Glsl::FMin, "fmin-const")
        .doc("the lesser of two numbers")
        .lanes(|a: Float, b: Float| numbers(&[a, b]).map(|()| min(a, b)));
    rules
        .on(Glsl::FMax, "fmax-const")
        .doc("the greater of two numbers")
        .lanes(|a: Float, b: Float| numbers(&[a, b]).map(|()| max(a, b)));
    rules
        .on(Glsl::FClamp, "fclamp-const")
        .doc("min(max(a, lo), hi), of three numbers")
        .lanes(|a: Float, low: Float, high: Float| numbers(&[a, low, high]).and(clamp(a, low, high)));

    let finite =
        |a: Float, b: Float| undefined_if(!a.is_finite() || !b.is_finite(), "an operand is infinite or NaN");
    rules
        .on(Cl::fmin_common, "fmin-common-const")
        .doc("b if b < a, and otherwise a")
        .lanes(move |a: Float, b: Float| finite(a, b).map(|()| pick(a, b, b < a)));
    rules
        .on(Cl::fmax_common, "fmax-common-const")
        .doc("b if a < b, and otherwise a")
        .lanes(move |a: Float, b: Float| finite(a, b).map(|()| pick(a, b, a < b)));
    rules.on(Cl::minmag, "minmag-const").doc("the one of lesser magnitude").lanes(|a: Float, b: Float| {
        if a.abs() == b.abs() { min(a, b) } else { pick(a, b, b.abs() < a.abs()) }
    });
    rules.on(Cl::maxmag, "maxmag-const").doc("the one of greater magnitude").lanes(|a: Float, b: Float| {
        if a.abs() == b.abs() { max(a, b) } else { pick(a, b, b.abs() > a.abs()) }
    });
    rules
        .on(Cl::fdim, "fdim-const")
        .doc("a - b if that is positive, and otherwise +0")
        .lanes(|a: Float, b: Float| if a <= b { a.like(0.0) } else { a - b });
}

fn blending(rules: &mut Registry) {
    rules
        .on(Glsl::FMix, "fmix-const")
        .doc("a * (1 - t) + b * t")
        .lanes(|a: Float, b: Float, t: Float| a * (t.like(1.0) - t) + b * t);
    rules
        .on(Cl::mix, "mix-const")
        .doc("a + (b - a) * t")
        .lanes(|a: Float, b: Float, t: Float| a + (b - a) * t);
    rules
        .on(Glsl::Step, "step-const")
        .also([Cl::step])
        .doc("0 if the second operand is below the first, and otherwise 1")
        .lanes(|edge: f64, a: f64| if a < edge { 0.0 } else { 1.0 });
    rules
        .on(Glsl::SmoothStep, "smoothstep-const")
        .also([Cl::smoothstep])
        .doc("t * t * (3 - 2 * t), with t = clamp((a - lo) / (hi - lo), 0, 1)")
        .lanes(|low: Float, high: Float, a: Float| {
            undefined_if(low >= high, "the first edge is not below the second")?;
            let t = (a - low) / (high - low);
            numbers(&[t])?;
            clamp(t, t.like(0.0), t.like(1.0)).map(|t| t * t * (t.like(3.0) - t.like(2.0) * t))
        });
}

fn representation(rules: &mut Registry) {
    rules.on(Glsl::FAbs, "fabs-const").also([Cl::fabs]).doc("a with its sign bit clear").lanes(Float::abs);
    rules
        .on(Cl::copysign, "copysign-const")
        .doc("a with the sign bit of b")
        .lanes(|a: Float, b: Float| a.with_sign(b.is_negative()));
    rules
        .on(Glsl::FSign, "fsign-const")
        .also([Cl::sign])
        .doc("±1 for a number, a zero for itself, and +0 for NaN")
        .lanes(|a: f64| if a.is_nan() { 0.0 } else { f64::from(a != 0.0).copysign(a) });
    rules.on(Cl::ldexp, "ldexp-const").doc("a * 2^n, rounded once").lanes(Float::scale);
    rules.on(Glsl::Ldexp, "ldexp-const").doc("a * 2^n, rounded once").lanes(|a: Float, power: i64| {
        let exponent = |x: Float| i64::from(libm::frexp(x.to_f64()).1);
        let limit = exponent(a.largest());
        let overflows = power > limit || a.is_finite() && !a.is_zero() && power > limit - exponent(a);
        undefined_if(overflows, "the exponent or the result is too large for the type")
            .map(|()| a.scale(power))
    });
    rules.on(Cl::logb, "logb-const").doc("the exponent of a, as a float").lanes(|a: f64| match a.abs() {
        0.0 => f64::NEG_INFINITY,
        size if size.is_finite() => libm::ilogb(size).into(),
        size => size,
    });
    rules.on(Cl::ilogb, "ilogb-const").doc("the exponent of a").lanes(|a: f64| match a {
        _ if a == 0.0 || a.is_nan() => {
            Err(Reason::unsupported("the implementation chooses the exponent of zero and NaN"))
        }
        _ => Ok(i64::from(libm::ilogb(a))),
    });
    rules.on(Cl::nan, "nan-const").doc("the quiet NaN with no payload").lanes(|_: Scalar| f64::NAN);
    rules.on(Cl::nextafter, "nextafter-const").doc("the neighbour of a that is toward b").lanes(
        |a: Float, b: Float| match a.partial_cmp(&b) {
            None => a.nan(),
            Some(order) if order.is_eq() => b,
            Some(_) if a.is_zero() => a.with_bits(1).with_sign(b.is_negative()),
            Some(order) => {
                a.with_bits(if order.is_lt() == a.is_negative() { a.bits() - 1 } else { a.bits() + 1 })
            }
        },
    );
}
