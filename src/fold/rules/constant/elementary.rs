//! The elementary functions of GLSL.std.450 and OpenCL.std, within one ULP.
//!
//! All are computed for `f64` and rounded to the result's format. Outside its domain, a function
//! is undefined in GLSL and gives NaN in OpenCL.

use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::paired::with_store;
use crate::fold::number::elementary as own;
use crate::fold::outcome::undefined_if;
use crate::fold::{Float, Reason, Registry};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// A function of both sets, with the arguments that GLSL excludes.
type Shared = (&'static str, &'static str, Glsl, &'static [Cl], Unary, Option<fn(f64) -> bool>);

#[rustfmt::skip]
const SHARED: [Shared; 19] = [
    ("radians-const", "a * π / 180", Glsl::Radians, &[Cl::radians], own::radians, None),
    ("degrees-const", "a * 180 / π", Glsl::Degrees, &[Cl::degrees], own::degrees, None),
    ("sin-const", "sin a", Glsl::Sin, &[Cl::sin, Cl::half_sin, Cl::native_sin], libm::sin, None),
    ("cos-const", "cos a", Glsl::Cos, &[Cl::cos, Cl::half_cos, Cl::native_cos], libm::cos, None),
    ("tan-const", "tan a", Glsl::Tan, &[Cl::tan, Cl::half_tan, Cl::native_tan], libm::tan, None),
    ("asin-const", "arcsin a", Glsl::Asin, &[Cl::asin], libm::asin, Some(|a| a.abs() > 1.0)),
    ("acos-const", "arccos a", Glsl::Acos, &[Cl::acos], libm::acos, Some(|a| a.abs() > 1.0)),
    ("atan-const", "arctan a", Glsl::Atan, &[Cl::atan], libm::atan, None),
    ("sinh-const", "sinh a", Glsl::Sinh, &[Cl::sinh], own::sinh, None),
    ("cosh-const", "cosh a", Glsl::Cosh, &[Cl::cosh], own::cosh, None),
    ("tanh-const", "tanh a", Glsl::Tanh, &[Cl::tanh], own::tanh, None),
    ("asinh-const", "arsinh a", Glsl::Asinh, &[Cl::asinh], own::asinh, None),
    ("acosh-const", "arcosh a", Glsl::Acosh, &[Cl::acosh], own::acosh, Some(|a| a < 1.0)),
    ("atanh-const", "artanh a", Glsl::Atanh, &[Cl::atanh], own::atanh, Some(|a| a.abs() >= 1.0)),
    ("exp-const", "e^a", Glsl::Exp, &[Cl::exp, Cl::half_exp, Cl::native_exp], libm::exp, None),
    ("exp2-const", "2^a", Glsl::Exp2, &[Cl::exp2, Cl::half_exp2, Cl::native_exp2], libm::exp2, None),
    ("log-const", "ln a", Glsl::Log, &[Cl::log, Cl::half_log, Cl::native_log], libm::log, Some(|a| a < 0.0)),
    ("log2-const", "log₂ a", Glsl::Log2, &[Cl::log2, Cl::half_log2, Cl::native_log2], libm::log2, Some(|a| a < 0.0)),
    ("rsqrt-const", "1 / √a", Glsl::InverseSqrt, &[Cl::rsqrt, Cl::half_rsqrt, Cl::native_rsqrt], own::rsqrt, Some(|a| a < 0.0)),
];

#[rustfmt::skip]
const OPENCL_UNARY: [(&str, &str, &[Cl], Unary); 14] = [
    ("sinpi-const", "sin πa", &[Cl::sinpi], own::sinpi),
    ("cospi-const", "cos πa", &[Cl::cospi], own::cospi),
    ("tanpi-const", "tan πa", &[Cl::tanpi], own::tanpi),
    ("asinpi-const", "arcsin a / π", &[Cl::asinpi], own::asinpi),
    ("acospi-const", "arccos a / π", &[Cl::acospi], own::acospi),
    ("atanpi-const", "arctan a / π", &[Cl::atanpi], own::atanpi),
    ("cbrt-const", "the cube root", &[Cl::cbrt], libm::cbrt),
    ("exp10-const", "10^a", &[Cl::exp10, Cl::half_exp10, Cl::native_exp10], own::exp10),
    ("expm1-const", "e^a - 1", &[Cl::expm1], libm::expm1),
    ("log10-const", "log₁₀ a", &[Cl::log10, Cl::half_log10, Cl::native_log10], own::log10),
    ("log1p-const", "ln (1 + a)", &[Cl::log1p], libm::log1p),
    ("erf-const", "the error function", &[Cl::erf], libm::erf),
    ("erfc-const", "1 - erf a", &[Cl::erfc], own::erfc),
    ("tgamma-const", "the gamma function", &[Cl::tgamma], own::tgamma),
];

#[rustfmt::skip]
const OPENCL_BINARY: [(&str, &str, &[Cl], Binary); 5] = [
    ("atan2-const", "the angle of the point (b, a)", &[Cl::atan2], own::atan2),
    ("atan2pi-const", "the angle of the point (b, a), over π", &[Cl::atan2pi], own::atan2pi),
    ("hypot-const", "√(a² + b²)", &[Cl::hypot], libm::hypot),
    ("pow-const", "a^b", &[Cl::pow], libm::pow),
    ("powr-const", "e^(b ln a)", &[Cl::powr, Cl::half_powr, Cl::native_powr], own::powr),
];

const OUTSIDE_DOMAIN: &str = "the argument is outside the function's domain";

fn lgamma(a: f64) -> Result<f64, Reason> {
    own::lgamma(a).ok_or(Reason::unsupported("the result is too near zero to be computed to within one ULP"))
}

pub(super) fn add(rules: &mut Registry) {
    for (name, doc, glsl, opencl, function, excluded) in SHARED {
        rules.on(glsl, name).doc(doc).lanes(move |a: f64| {
            undefined_if(excluded.is_some_and(|excluded| excluded(a)), OUTSIDE_DOMAIN).map(|()| function(a))
        });
        rules.on(opencl[0], name).also(opencl[1..].iter().copied()).doc(doc).lanes(function);
    }
    for (name, doc, opencl, function) in OPENCL_UNARY {
        rules.on(opencl[0], name).also(opencl[1..].iter().copied()).doc(doc).lanes(function);
    }
    for (name, doc, opencl, function) in OPENCL_BINARY {
        rules.on(opencl[0], name).also(opencl[1..].iter().copied()).doc(doc).lanes(function);
    }
    rules.on(Glsl::Atan2, "atan2-const").doc("the angle of the point (b, a)").lanes(|a: f64, b: f64| {
        undefined_if(a == 0.0 && b == 0.0, OUTSIDE_DOMAIN).map(|()| own::atan2(a, b))
    });
    rules.on(Glsl::Pow, "pow-const").doc("a^b").lanes(|a: f64, b: f64| {
        undefined_if(a < 0.0 || a == 0.0 && b <= 0.0, OUTSIDE_DOMAIN).map(|()| libm::pow(a, b))
    });
    rules
        .on(Glsl::Sqrt, "sqrt-const")
        .doc("√a, rounded once")
        .lanes(|a: Float| undefined_if(a.to_f64() < 0.0, OUTSIDE_DOMAIN).map(|()| a.sqrt()));
    rules
        .on(Cl::sqrt, "sqrt-const")
        .also([Cl::half_sqrt, Cl::native_sqrt])
        .doc("√a, rounded once")
        .lanes(Float::sqrt);
    rules.on(Cl::pown, "pown-const").doc("a^n").lanes(|a: f64, n: i64| libm::pow(a, n as f64));
    rules.on(Cl::rootn, "rootn-const").doc("the nth root").lanes(own::rootn);
    rules.on(Cl::lgamma, "lgamma-const").doc("ln |Γ(a)|").lanes(lgamma);
    with_store(
        rules.on(Cl::lgamma_r, "lgamma-sign-const").doc("ln |Γ(a)|, storing the sign of Γ(a)"),
        |[a]| Ok((lgamma(a.to_f64())?, own::gamma_sign(a.to_f64()))),
    );
    with_store(rules.on(Cl::sincos, "sincos-const").doc("sin a, storing cos a"), |[a]| {
        Ok((libm::sin(a.to_f64()), libm::cos(a.to_f64())))
    });
}
