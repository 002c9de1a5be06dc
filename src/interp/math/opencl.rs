//! OpenCL.std, with the special values of C99 Annex F. `native_*` and `half_*` are accurate.

use std::f64::consts::PI;

use spirv::{GlslStd450Op as Glsl, OpenclStd100Op};

use super::float::{self, Exact};
use super::{Alu, Fault, Kernel, Lane, LaneFn, Vector};
use super::{defined_if, geometry, glsl, high_product, lanes, whole};
use crate::ir::sign_extend;

pub(in crate::interp) fn kernel(op: OpenclStd100Op) -> Option<Kernel> {
    use OpenclStd100Op::*;
    Some(match op {
        fract => Kernel::Pair(fraction, |a| a.unary(libm::floor)),
        modf => glsl::kernel(Glsl::Modf)?,
        frexp => {
            Kernel::Pair(|a| a.unary(|x| libm::frexp(x).0), |a| Ok(libm::frexp(a.floats::<1>()[0]).1 as u64))
        }
        sincos => Kernel::Pair(real(sin)?, real(cos)?),
        lgamma_r => Kernel::Pair(real(lgamma)?, |a| match a.floats() {
            [x] if x.is_nan() || (x <= 0.0 && x == libm::floor(x)) => Err(Fault::Value),
            [x] => Ok(libm::lgamma_r(x).1 as u64),
        }),
        remquo => Kernel::Pair(real(remainder)?, |a| {
            // Seven bits of the quotient are promised.
            let [x, y] = a.floats();
            Ok((libm::remquo(x, y).1 % 128) as u64)
        }),

        cross => whole(geometry::cross),
        length | fast_length => whole(geometry::length),
        distance | fast_distance => whole(geometry::distance),
        normalize | fast_normalize => whole(unit),
        shuffle => whole(|_, v| choose(&v[0], &v[1])),
        shuffle2 => whole(|_, v| choose(&[&v[0][..], &v[1]].concat(), &v[2])),
        _ => lanes(real(op).or_else(|| integer(op)).or_else(|| glsl::lane_function(twin(op)?))?),
    })
}

/// The GLSL.std.450 instruction that means the same.
fn twin(op: OpenclStd100Op) -> Option<Glsl> {
    use OpenclStd100Op::*;
    Some(match op {
        atan => Glsl::Atan,
        asinh => Glsl::Asinh,
        tan | half_tan | native_tan => Glsl::Tan,
        sinh => Glsl::Sinh,
        cosh => Glsl::Cosh,
        tanh => Glsl::Tanh,
        exp | half_exp | native_exp => Glsl::Exp,
        exp2 | half_exp2 | native_exp2 => Glsl::Exp2,
        ceil => Glsl::Ceil,
        floor => Glsl::Floor,
        trunc => Glsl::Trunc,
        rint => Glsl::RoundEven,
        fabs => Glsl::FAbs,
        fma => Glsl::Fma,
        fmin => Glsl::NMin,
        fmax => Glsl::NMax,
        fclamp => Glsl::NClamp,
        degrees => Glsl::Degrees,
        radians => Glsl::Radians,
        step => Glsl::Step,
        smoothstep => Glsl::SmoothStep,
        s_abs => Glsl::SAbs,
        s_min => Glsl::SMin,
        s_max => Glsl::SMax,
        u_min => Glsl::UMin,
        u_max => Glsl::UMax,
        s_clamp => Glsl::SClamp,
        u_clamp => Glsl::UClamp,
        _ => return None,
    })
}

fn real(op: OpenclStd100Op) -> Option<LaneFn> {
    use OpenclStd100Op::*;
    Some(match op {
        sin | half_sin | native_sin => |a| a.elementary(libm::sin),
        cos | half_cos | native_cos => |a| a.elementary(libm::cos),
        asin => |a| a.elementary(libm::asin),
        acos => |a| a.elementary(libm::acos),
        acosh => |a| a.elementary(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        atanh => |a| a.elementary(libm::atanh),
        atan2 => |a| a.elementary2(libm::atan2),
        sinpi => |a| a.elementary(sin_pi),
        cospi => |a| a.elementary(cos_pi),
        tanpi => |a| a.elementary(|x| sin_pi(x) / cos_pi(x)),
        asinpi => |a| a.elementary(|x| libm::asin(x) / PI),
        acospi => |a| a.elementary(|x| libm::acos(x) / PI),
        atanpi => |a| a.elementary(|x| libm::atan(x) / PI),
        atan2pi => |a| a.elementary2(|y, x| libm::atan2(y, x) / PI),
        cbrt => |a| a.elementary(libm::cbrt),
        erf => |a| a.elementary(libm::erf),
        erfc => |a| a.elementary(libm::erfc),
        exp10 | half_exp10 | native_exp10 => |a| a.elementary(|x| libm::pow(10.0, x)),
        expm1 => |a| a.elementary(libm::expm1),
        log | half_log | native_log => |a| a.elementary(libm::log),
        log2 | half_log2 | native_log2 => |a| a.elementary(libm::log2),
        log10 | half_log10 | native_log10 => |a| a.elementary(libm::log10),
        log1p => |a| a.elementary(libm::log1p),
        lgamma => |a| a.elementary(libm::lgamma),
        tgamma => |a| a.elementary(libm::tgamma),
        hypot => |a| a.elementary2(libm::hypot),
        rsqrt | half_rsqrt | native_rsqrt => |a| a.elementary(|x| 1.0 / libm::sqrt(x)),
        pow => |a| a.elementary2(libm::pow),
        powr | half_powr | native_powr => |a| a.elementary2(positive_power),
        pown => |a| {
            let n = a.s(1);
            a.elementary(|x| libm::pow(x, n as f64))
        },
        rootn => |a| {
            let n = a.s(1);
            a.elementary(|x| root(x, n))
        },

        sqrt | half_sqrt | native_sqrt => |a| a.arithmetic(|[x]| Exact::Sqrt(x)),
        half_divide | native_divide => |a| a.arithmetic(|[x, y]| Exact::Div(x, y)),
        half_recip | native_recip => |a| a.arithmetic(|[x]| Exact::Div(1.0, x)),
        fdim => |a| a.arithmetic(|[x, y]| if x <= y { Exact::Integer(0) } else { Exact::Add(x, -y) }),
        ldexp => |a| {
            let n = a.s(1);
            a.arithmetic(|[x]| Exact::Scale(x, n))
        },
        // It may be fused or not.
        mad => |a| match a.floats() {
            [x, y, z] if a.noise.toss() => {
                let product = a.step(Exact::Mul(x, y));
                a.exact(Exact::Add(product, z))
            }
            [x, y, z] => a.exact(Exact::Fma(x, y, z)),
        },
        mix => |a| {
            let [x, y, t] = a.floats();
            let span = a.step(Exact::Add(y, -x));
            let part = a.step(Exact::Mul(span, t));
            a.exact(Exact::Add(x, part))
        },
        fmod => |a| a.binary(libm::fmod),
        remainder => |a| a.binary(libm::remainder),
        round => |a| a.unary(libm::round),
        copysign => |a| a.with_sign(a.s(1) < 0),
        sign => |a| {
            a.unary(|x| {
                if x.is_nan() {
                    0.0
                } else if x == 0.0 {
                    x
                } else {
                    x.signum()
                }
            })
        },
        maxmag => |a| a.binary(|x, y| by_magnitude(x, y).map_or(float::max(x, y), |(_, greater)| greater)),
        minmag => |a| a.binary(|x, y| by_magnitude(x, y).map_or(float::min(x, y), |(lesser, _)| lesser)),
        fmax_common => |a| common(a, float::max),
        fmin_common => |a| common(a, float::min),
        logb => |a| {
            a.unary(|x| match x.abs() {
                0.0 => f64::NEG_INFINITY,
                x if x.is_finite() => libm::ilogb(x).into(),
                x => x,
            })
        },
        // The results for zero and NaN are the implementation's.
        ilogb => |a| match a.floats() {
            [x] if x == 0.0 || x.is_nan() => Err(Fault::Value),
            [x] => Ok(libm::ilogb(x) as u64),
        },
        nan => |a| a.float(f64::NAN),
        nextafter => next_after,
        _ => return None,
    })
}

fn integer(op: OpenclStd100Op) -> Option<LaneFn> {
    use OpenclStd100Op::*;
    fn sum([x, y]: [i128; 2]) -> i128 {
        x + y
    }
    fn multiply_add([x, y, z]: [i128; 3]) -> i128 {
        x.saturating_mul(y).saturating_add(z)
    }
    Some(match op {
        u_abs => |a| Ok(a.u(0)),
        s_abs_diff => |a| Ok(a.s(0).abs_diff(a.s(1))),
        u_abs_diff => |a| Ok(a.u(0).abs_diff(a.u(1))),
        s_add_sat => |a| a.saturate(sum(a.signed()), true),
        u_add_sat => |a| a.saturate(sum(a.unsigned()), false),
        s_sub_sat => |a| a.saturate(i128::from(a.s(0)) - i128::from(a.s(1)), true),
        u_sub_sat => |a| Ok(a.u(0).saturating_sub(a.u(1))),
        s_hadd => |a| Ok((sum(a.signed()) >> 1) as u64),
        u_hadd => |a| Ok((sum(a.unsigned()) >> 1) as u64),
        s_rhadd => |a| Ok(((sum(a.signed()) + 1) >> 1) as u64),
        u_rhadd => |a| Ok(((sum(a.unsigned()) + 1) >> 1) as u64),
        s_mul_hi => |a| Ok(high_product(a.signed(), a.width())),
        u_mul_hi => |a| Ok(high_product(a.unsigned(), a.width())),
        s_mad_hi => |a| Ok(high_product(a.signed(), a.width()).wrapping_add(a.u(2))),
        u_mad_hi => |a| Ok(high_product(a.unsigned(), a.width()).wrapping_add(a.u(2))),
        s_mad_sat => |a| a.saturate(multiply_add(a.signed()), true),
        u_mad_sat => |a| a.saturate(multiply_add(a.unsigned()), false),
        // An absent third operand reads as zero.
        s_mul24 | s_mad24 => |a| {
            defined_if((0..2).all(|at| sign_extend(a.u(at), 24) == a.s(at)))?;
            Ok(multiply_add(a.signed()) as u64)
        },
        u_mul24 | u_mad24 => {
            |a| defined_if((a.u(0) | a.u(1)) >> 24 == 0).map(|()| multiply_add(a.unsigned()) as u64)
        }
        clz => |a| Ok(a.u(0).leading_zeros().wrapping_sub(64 - a.width()).into()),
        ctz => |a| Ok(a.u(0).trailing_zeros().min(a.width()).into()),
        popcount => |a| Ok(a.u(0).count_ones().into()),
        rotate => |a| {
            let shifted = u128::from(a.u(0)) << (a.u(1) % u64::from(a.width()));
            Ok((shifted | shifted >> a.width()) as u64)
        },
        s_upsample | u_upsample => |a| Ok(a.u(0) << (a.width() / 2) | a.u(1)),
        bitselect => |a| Ok(a.u(0) & !a.u(2) | a.u(1) & a.u(2)),
        select => {
            |a| Ok(a.u(usize::from(if a.computation.result.cells == 1 { a.u(2) != 0 } else { a.s(2) < 0 })))
        }
        _ => return None,
    })
}

fn sin_pi(x: f64) -> f64 {
    // Each step of the reduction is exact.
    let turn = libm::fmod(x.abs(), 2.0);
    let half = if turn < 1.0 { turn } else { turn - 1.0 };
    let sine = libm::sin(PI * half.min(1.0 - half));
    (if turn > 1.0 { -sine } else { sine }) * 1.0_f64.copysign(x)
}

fn cos_pi(x: f64) -> f64 {
    let turn = libm::fmod(x.abs(), 2.0);
    match turn.min(2.0 - turn) {
        half @ ..0.25 => libm::cos(PI * half),
        half => libm::sin(PI * (0.5 - half)),
    }
}

fn positive_power(x: f64, y: f64) -> f64 {
    let is_indeterminate = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || is_indeterminate { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn root(x: f64, n: i64) -> f64 {
    let is_odd = n % 2 != 0;
    if n == 0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let n = n as f64;
    let mut root = libm::pow(x.abs(), 1.0 / n);
    if root.is_normal() {
        // Makes up for the rounding of the exponent.
        root += root * libm::log(x.abs()) * (libm::fma(-1.0 / n, n, 1.0) / n);
    }
    if is_odd { root.copysign(x) } else { root }
}

/// The one of lesser magnitude and the other, if they differ in that.
fn by_magnitude(x: f64, y: f64) -> Option<(f64, f64)> {
    let order = x.abs().partial_cmp(&y.abs()).filter(|order| order.is_ne())?;
    Some(if order.is_lt() { (x, y) } else { (y, x) })
}

fn common(a: &mut Alu<'_>, function: fn(f64, f64) -> f64) -> Lane {
    let [x, y] = a.floats();
    defined_if(x.is_finite() && y.is_finite())?;
    if x == y && x.to_bits() != y.to_bits() { a.either_zero(x) } else { a.float(function(x, y)) }
}

fn fraction(a: &mut Alu<'_>) -> Lane {
    match a.floats() {
        [x] if x == 0.0 || x.is_infinite() => a.float(0.0_f64.copysign(x)),
        [x] => {
            let one = float::encode(a.format(), 1.0, float::NEAREST);
            let bits = a.exact(Exact::Add(x, -libm::floor(x)))?;
            Ok(if bits == one { one - 1 } else { bits })
        }
    }
}

fn next_after(a: &mut Alu<'_>) -> Lane {
    match a.floats() {
        [x, y] if x.is_nan() || y.is_nan() => a.float(f64::NAN),
        [x, y] if x == y => a.float(y),
        [0.0, _] => Ok(a.u(1) & float::sign_bit(a.format()) | 1),
        [x, y] => Ok(a.u(0).wrapping_add_signed(if (x < y) == (x > 0.0) { 1 } else { -1 })),
    }
}

fn unit(a: &mut Alu<'_>, operands: &[Vector]) -> Result<Vector, Fault> {
    let [mut x] = a.vectors(operands);
    if x.iter().all(|&x| x == 0.0) {
        return x.iter().map(|&x| a.float(x)).collect();
    }
    if x.iter().any(|x| x.is_infinite()) {
        x.iter_mut().for_each(|x| *x = if x.is_infinite() { x.signum() } else { 0.0 * *x });
    }
    a.unit(&x)
}

fn choose(components: &[u64], mask: &[u64]) -> Result<Vector, Fault> {
    let component = |&index: &u64| Some(components[index.checked_rem(components.len() as u64)? as usize]);
    mask.iter().map(component).collect::<Option<_>>().ok_or(Fault::ILL_TYPED)
}
