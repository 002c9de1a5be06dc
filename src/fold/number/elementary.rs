//! The elementary functions that `libm` lacks, or does not give to within one ULP of an `f64`.
//!
//! Each is computed in [`Wide`] numbers and rounded once, so it is also exact wherever the true
//! result is an `f64`. Special values follow C99 Annex F and the OpenCL environment.

use std::f64::consts::FRAC_PI_4;

use super::Wide;

/// Below this, x³ is lost against x.
const TINY: f64 = 1.0 / (1u64 << 30) as f64;

/// An odd function that is x near zero, from its values for positive, finite arguments.
fn odd(x: f64, at_infinity: f64, positive: impl Fn(Wide) -> Wide) -> f64 {
    match x.abs() {
        f64::INFINITY => at_infinity.copysign(x),
        size if size >= TINY => positive(size.into()).rounded().copysign(x),
        _ => x,
    }
}

/// e^x / 2, which is finite a little longer than e^x.
fn half_exp(x: Wide) -> Wide {
    (x - Wide::LN_2).exp()
}

pub(crate) fn sinh(x: f64) -> f64 {
    odd(x, f64::INFINITY, |x| half_exp(x) - half_exp(-x))
}

pub(crate) fn cosh(x: f64) -> f64 {
    (half_exp(x.into()) + half_exp((-x).into())).rounded()
}

pub(crate) fn tanh(x: f64) -> f64 {
    odd(x, 1.0, |x| {
        let small = (x * -2.0).exp();
        (Wide::ONE - small) / (small + 1.0)
    })
}

/// ln(x + sqrt(x² + offset)), for a positive, finite x.
fn inverse_hyperbolic(x: Wide, offset: f64) -> Wide {
    if x.rounded() > 1e20 { x.ln() + Wide::LN_2 } else { (x + (x * x + offset).sqrt()).ln() }
}

pub(crate) fn asinh(x: f64) -> f64 {
    odd(x, f64::INFINITY, |x| inverse_hyperbolic(x, 1.0))
}

pub(crate) fn acosh(x: f64) -> f64 {
    // The root agrees with it at 1, at infinity, and in being NaN below 1.
    if x > 1.0 && x.is_finite() { inverse_hyperbolic(x.into(), -1.0).rounded() } else { libm::sqrt(x - 1.0) }
}

pub(crate) fn atanh(x: f64) -> f64 {
    if x.abs() < 1.0 { odd(x, 0.0, |x| ((x + 1.0) / (Wide::ONE - x)).ln() * 0.5) } else { libm::atanh(x) }
}

pub(crate) fn rsqrt(x: f64) -> f64 {
    // An even power of two is set aside, so that the square of the root cannot underflow.
    let half = libm::frexp(x).1 / 2;
    (Wide::ONE / Wide::from(libm::scalbn(x, -2 * half)).sqrt()).scale(-half).rounded()
}

pub(crate) fn exp10(x: f64) -> f64 {
    libm::pow(10.0, x)
}

pub(crate) fn log10(x: f64) -> f64 {
    if x > 0.0 && x.is_finite() {
        (Wide::from(x).ln() / Wide::from(10.0).ln()).rounded()
    } else {
        libm::log10(x)
    }
}

/// x^y as exp(y ln x), which has fewer special cases with a value than `pow`.
pub(crate) fn powr(x: f64, y: f64) -> f64 {
    if (y * libm::log(x)).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

pub(crate) fn rootn(x: f64, n: i64) -> f64 {
    let is_odd = n % 2 != 0;
    let root = match x.abs() {
        _ if n == 0 || x < 0.0 && !is_odd => return f64::NAN,
        size if size > 0.0 && size.is_finite() => (Wide::from(size).ln() / n as f64).exp().rounded(),
        size => libm::pow(size, n.signum() as f64),
    };
    if is_odd { root.copysign(x) } else { root }
}

/// `x × factor`, computed clear of underflow.
fn times(x: f64, factor: Wide) -> f64 {
    let (significand, power) = libm::frexp(x);
    libm::scalbn((factor * significand).rounded(), power)
}

pub(crate) fn radians(x: f64) -> f64 {
    times(x, Wide::PI / 180.0)
}

pub(crate) fn degrees(x: f64) -> f64 {
    times(x, Wide::from(180.0) / Wide::PI)
}

/// sin(πx) and cos(πx), for a finite x. A zero cosine is +0, and a zero sine has the sign of x.
fn sin_cos_pi(x: f64) -> (Wide, Wide) {
    let half_turns = libm::fmod(x.abs(), 2.0);
    let quadrant = libm::rint(2.0 * half_turns);
    let (sin, cos) = (Wide::PI * (half_turns - 0.5 * quadrant)).sin_cos();
    let (sin, cos) = [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][quadrant as usize % 4];
    ((sin + 0.0) * 1f64.copysign(x), cos + 0.0)
}

pub(crate) fn sinpi(x: f64) -> f64 {
    if x.abs() < TINY * TINY { times(x, Wide::PI) } else { sin_cos_pi(x).0.rounded() }
}

pub(crate) fn cospi(x: f64) -> f64 {
    sin_cos_pi(x).1.rounded()
}

pub(crate) fn tanpi(x: f64) -> f64 {
    let (sin, cos) = sin_cos_pi(x);
    if x.abs() < TINY * TINY { sinpi(x) } else { (sin / cos).rounded() }
}

/// The angle of the point (x, y), in units of `unit`: a Newton step from `libm`'s.
fn angle(y: Wide, x: Wide, unit: Wide) -> f64 {
    let (rough_y, rough_x) = (y.rounded(), x.rounded());
    let estimate = libm::atan2(rough_y, rough_x);
    if [rough_y, rough_x].iter().any(|&each| each == 0.0 || !each.is_finite()) {
        return (Wide::PI / unit * (libm::rint(estimate / FRAC_PI_4) / 4.0)).rounded();
    }
    let (y_power, x_power) = (libm::frexp(rough_y).1, libm::frexp(rough_x).1);
    if estimate.abs() < TINY * TINY {
        return libm::scalbn((y.scale(-y_power) / x.scale(-x_power) / unit).rounded(), y_power - x_power);
    }
    let [y, x] = [y, x].map(|each| each.scale(-y_power.max(x_power)));
    let (sin, cos) = Wide::from(estimate).sin_cos();
    (((y * cos - x * sin) / (x * cos + y * sin) + estimate) / unit).rounded()
}

pub(crate) fn atan2(y: f64, x: f64) -> f64 {
    angle(y.into(), x.into(), Wide::ONE)
}

pub(crate) fn atan2pi(y: f64, x: f64) -> f64 {
    angle(y.into(), x.into(), Wide::PI)
}

pub(crate) fn atanpi(x: f64) -> f64 {
    atan2pi(x, 1.0)
}

/// The other side of a right triangle whose hypotenuse is 1.
fn other_side(x: f64) -> Wide {
    (Wide::ONE - Wide::from(x) * x).sqrt()
}

pub(crate) fn asinpi(x: f64) -> f64 {
    angle(x.into(), other_side(x), Wide::PI)
}

pub(crate) fn acospi(x: f64) -> f64 {
    angle(other_side(x), x.into(), Wide::PI)
}

pub(crate) fn erfc(x: f64) -> f64 {
    // Outside this range it is 2, or underflows.
    if !(-6.0..28.0).contains(&x) {
        return libm::erfc(x);
    }
    let square = Wide::from(x) * x;
    if x < 4.0 {
        let terms = 30 + (4.0 * x * x) as i32;
        let series = (1..terms).rfold(Wide::ONE, |sum, n| sum * square / (f64::from(n) + 0.5) + 1.0);
        return (Wide::ONE - series * (2.0 * x) * (-square).exp() / Wide::PI.sqrt()).rounded();
    }
    let fraction = (1..60).rfold(Wide::from(x), |rest, n| Wide::from(f64::from(n) / 2.0) / rest + x);
    (-square - (fraction * Wide::PI.sqrt()).ln()).exp().rounded()
}

/// Whether the gamma function is finite at a finite `x`.
fn is_regular(x: f64) -> bool {
    x.is_finite() && (x > 0.0 || libm::floor(x) != x)
}

/// ln |Γ(x)| at a regular point, by Stirling's series.
fn ln_gamma(x: f64) -> Wide {
    /// B(2k) / (2k (2k - 1)), as fractions.
    const STIRLING: [(f64, f64); 10] = [
        (1.0, 12.0),
        (-1.0, 360.0),
        (1.0, 1260.0),
        (-1.0, 1680.0),
        (1.0, 1188.0),
        (-691.0, 360360.0),
        (1.0, 156.0),
        (-3617.0, 122400.0),
        (43867.0, 244188.0),
        (-174611.0, 125400.0),
    ];
    if x.abs() < TINY * TINY * TINY {
        return -Wide::from(x.abs()).ln();
    }
    if x < 0.0 {
        return (Wide::PI / (sin_cos_pi(x).0 * x).abs()).ln() - ln_gamma(-x);
    }
    let (mut shifted, mut product) = (Wide::from(x), Wide::ONE);
    while shifted.rounded() < 30.0 {
        (shifted, product) = (shifted + 1.0, product * shifted);
    }
    let series = STIRLING
        .iter()
        .rfold(Wide::from(0.0), |sum, &(top, bottom)| sum / shifted / shifted + Wide::from(top) / bottom);
    (shifted - 0.5) * (shifted.ln() - 1.0) + ((Wide::PI * 2.0).ln() - 1.0) * 0.5 + series / shifted
        - product.ln()
}

/// The sign of Γ(x), or 0 at a pole.
pub(crate) fn gamma_sign(x: f64) -> i64 {
    match x {
        f64::INFINITY => 1,
        _ if !is_regular(x) => 0,
        _ if x < 0.0 && libm::fmod(libm::floor(x), 2.0) != 0.0 => -1,
        _ => 1,
    }
}

pub(crate) fn tgamma(x: f64) -> f64 {
    if is_regular(x) { ln_gamma(x).exp().rounded() * gamma_sign(x) as f64 } else { libm::tgamma(x) }
}

/// `None` for the few arguments so near a negative root that too many bits cancel.
pub(crate) fn lgamma(x: f64) -> Option<f64> {
    const EULER: Wide = Wide::new(0.5772156649015329, -4.942915152430645e-18);
    let near_root = |distance: f64, slope: Wide, curvature: f64| {
        ((slope + curvature / 2.0 * distance) * distance + 0.0).rounded()
    };
    let zeta_2 = (Wide::PI * Wide::PI / 6.0).rounded();
    match x {
        _ if !is_regular(x) => Some(libm::lgamma(x)),
        _ if (x - 1.0).abs() < TINY => Some(near_root(x - 1.0, -EULER, zeta_2)),
        _ if (x - 2.0).abs() < TINY => Some(near_root(x - 2.0, Wide::ONE - EULER, zeta_2 - 1.0)),
        _ => Some(ln_gamma(x).rounded()).filter(|result| result.abs() > 1e-12),
    }
}
