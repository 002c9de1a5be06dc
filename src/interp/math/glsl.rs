//! GLSL.std.450, and SPV_AMD_shader_trinary_minmax.

use rustc_apfloat::Round;
use spirv::{GlslStd450Op, SpvAmdShaderTrinaryMinmaxOp};

use super::float::{self, Exact, NEAREST};
use super::{Alu, Fault, Kernel, Lane, LaneFn, Vector};
use super::{clamp, defined_if, geometry, lanes, whole};
use crate::interp::value::Scalar;
use crate::ir::FloatFormat::{F16, F32};

pub(in crate::interp) fn kernel(op: GlslStd450Op) -> Option<Kernel> {
    use GlslStd450Op::*;
    Some(match op {
        Modf | ModfStruct => Kernel::Pair(|a| a.unary(|x| libm::modf(x).0), |a| a.unary(libm::trunc)),
        Frexp | FrexpStruct => Kernel::Pair(
            |a| a.on_domain(f64::is_finite)?.unary(|x| libm::frexp(x).0),
            |a| Ok(libm::frexp(a.on_domain(f64::is_finite)?.floats::<1>()[0]).1 as u64),
        ),

        Length => whole(geometry::length),
        Distance => whole(geometry::distance),
        Cross => whole(geometry::cross),
        FaceForward => whole(geometry::face_forward),
        Reflect => whole(geometry::reflect),
        Refract => whole(geometry::refract),
        Determinant => whole(geometry::determinant),
        MatrixInverse => whole(geometry::inverse),
        Normalize => whole(|a, v| {
            let [x] = a.vectors(v);
            defined_if(x.iter().any(|&x| x != 0.0))?;
            a.unit(&x)
        }),

        PackSnorm4x8 => whole(|a, v| pack(a, v, 8, |a, x| normalized(a, x, -1.0, 127.0))),
        PackUnorm4x8 => whole(|a, v| pack(a, v, 8, |a, x| normalized(a, x, 0.0, 255.0))),
        PackSnorm2x16 => whole(|a, v| pack(a, v, 16, |a, x| normalized(a, x, -1.0, 32767.0))),
        PackUnorm2x16 => whole(|a, v| pack(a, v, 16, |a, x| normalized(a, x, 0.0, 65535.0))),
        PackHalf2x16 => whole(|a, v| pack(a, v, 16, half)),
        UnpackSnorm4x8 => whole(|a, v| unpack(a, v, 8, |bits| (f64::from(bits as i8) / 127.0).max(-1.0))),
        UnpackUnorm4x8 => whole(|a, v| unpack(a, v, 8, |bits| f64::from(bits as u8) / 255.0)),
        UnpackSnorm2x16 => {
            whole(|a, v| unpack(a, v, 16, |bits| (f64::from(bits as i16) / 32767.0).max(-1.0)))
        }
        UnpackUnorm2x16 => whole(|a, v| unpack(a, v, 16, |bits| f64::from(bits as u16) / 65535.0)),
        UnpackHalf2x16 => whole(|a, v| match a.rules().flush_halves {
            true => unpack(a, v, 16, |bits| float::decode(F16, float::flush(F16, bits & 0xffff))),
            false => unpack(a, v, 16, |bits| float::decode(F16, bits)),
        }),
        PackDouble2x32 => whole(|_, v| {
            let bits = v[0].iter().rev().fold(0, |bits, half| bits << 32 | half);
            defined_if(f64::from_bits(bits).is_finite()).map(|()| [bits][..].into())
        }),
        UnpackDouble2x32 => whole(|_, v| Ok(v[0].iter().flat_map(|&bits| [bits, bits >> 32]).collect())),
        _ => lanes(lane_function(op)?),
    })
}

pub(super) fn lane_function(op: GlslStd450Op) -> Option<LaneFn> {
    use GlslStd450Op::*;
    Some(match op {
        Round | RoundEven => |a| a.unary(libm::roundeven),
        Trunc => |a| a.unary(libm::trunc),
        Floor => |a| a.unary(libm::floor),
        Ceil => |a| a.unary(libm::ceil),
        Fract => |a| a.arithmetic(|[x]| Exact::Add(x, -libm::floor(x))),
        FAbs => |a| a.with_sign(false),
        FSign => |a| match a.on_domain(|x| !x.is_nan())?.floats() {
            [x @ 0.0] if x.is_sign_negative() => a.either_zero(x),
            [0.0] => a.float(0.0),
            [x] => a.float(x.signum()),
        },
        Radians => |a| a.elementary(f64::to_radians),
        Degrees => |a| a.elementary(f64::to_degrees),

        Sin => |a| a.elementary(libm::sin),
        Cos => |a| a.elementary(libm::cos),
        Tan => |a| a.elementary(libm::tan),
        Asin => |a| a.outside(|x| x.abs() > 1.0)?.elementary(libm::asin),
        Acos => |a| a.outside(|x| x.abs() > 1.0)?.elementary(libm::acos),
        Atan => |a| a.elementary(libm::atan),
        Sinh => |a| a.elementary(libm::sinh),
        Cosh => |a| a.elementary(libm::cosh),
        Tanh => |a| a.elementary(libm::tanh),
        Asinh => |a| a.elementary(libm::asinh),
        Acosh => |a| a.outside(|x| x < 1.0)?.elementary(libm::acosh),
        Atanh => |a| a.outside(|x| x.abs() >= 1.0)?.elementary(libm::atanh),
        Atan2 => |a| defined_if(a.floats() != [0.0, 0.0]).and_then(|()| a.elementary2(libm::atan2)),
        Pow => |a| {
            let [_, y] = a.floats();
            a.outside(|x| x < 0.0 || (x == 0.0 && y <= 0.0))?.elementary2(libm::pow)
        },
        Exp => |a| a.elementary(libm::exp),
        Exp2 => |a| a.elementary(libm::exp2),
        Log => |a| a.outside(|x| x < 0.0)?.elementary(libm::log),
        Log2 => |a| a.outside(|x| x < 0.0)?.elementary(libm::log2),
        Sqrt => |a| a.outside(|x| x < 0.0)?.arithmetic(|[x]| Exact::Sqrt(x)),
        InverseSqrt => |a| a.outside(|x| x < 0.0)?.elementary(|x| 1.0 / libm::sqrt(x)),

        FMin => |a| a.without_nan::<2>()?.binary(float::min),
        FMax => |a| a.without_nan::<2>()?.binary(float::max),
        FClamp => |a| clamp_float(a.without_nan::<3>()?),
        NMin => |a| a.binary(float::min),
        NMax => |a| a.binary(float::max),
        NClamp => clamp_float,
        FMix => |a| {
            let [x, y, t] = a.floats();
            let rest = a.step(Exact::Add(1.0, -t));
            let terms = (a.step(Exact::Mul(x, rest)), a.step(Exact::Mul(y, t)));
            a.exact(Exact::Add(terms.0, terms.1))
        },
        Step => |a| a.binary(|edge, x| if x < edge { 0.0 } else { 1.0 }),
        SmoothStep => geometry::smooth_step,
        Fma => |a| a.arithmetic(|[x, y, z]| Exact::Fma(x, y, z)),
        Ldexp => |a| {
            let ([x], exponent) = (a.floats(), a.s(1));
            let largest = float::decode(a.format(), float::largest(a.format()));
            let scaled = Exact::Scale(x, exponent).evaluate(a.format(), NEAREST);
            defined_if(
                exponent <= libm::frexp(largest).1.into() && (scaled.abs() <= largest || !x.is_finite()),
            )?;
            a.exact(Exact::Scale(x, exponent))
        },

        SAbs => |a| a.wrapping(|_, _| i128::from(a.s(0)).abs()),
        SSign => |a| Ok(a.s(0).signum() as u64),
        UMin => |a| Ok(a.u(0).min(a.u(1))),
        UMax => |a| Ok(a.u(0).max(a.u(1))),
        SMin => |a| Ok(a.s(0).min(a.s(1)) as u64),
        SMax => |a| Ok(a.s(0).max(a.s(1)) as u64),
        UClamp => |a| clamp(a.unsigned()),
        SClamp => |a| clamp(a.signed()),
        FindILsb => |a| highest_bit(a.u(0) & a.u(0).wrapping_neg()),
        FindUMsb => |a| highest_bit(a.u(0)),
        FindSMsb => |a| highest_bit(a.s(0).max(!a.s(0)) as u64),
        _ => return None,
    })
}

pub(in crate::interp) fn trinary_kernel(op: SpvAmdShaderTrinaryMinmaxOp) -> Kernel {
    use SpvAmdShaderTrinaryMinmaxOp::*;
    fn float<const RANK: usize>(a: &mut Alu<'_>) -> Lane {
        let mut operands: [f64; 3] = a.without_nan::<3>()?.floats();
        operands.sort_by(f64::total_cmp);
        a.float(operands[RANK])
    }
    fn integer<const RANK: usize, const SIGNED: bool>(a: &mut Alu<'_>) -> Lane {
        let mut operands: [i128; 3] = if SIGNED { a.signed() } else { a.unsigned() };
        operands.sort_unstable();
        Ok(operands[RANK] as u64)
    }
    lanes(match op {
        FMin3AMD => float::<0>,
        FMid3AMD => float::<1>,
        FMax3AMD => float::<2>,
        UMin3AMD => integer::<0, false>,
        UMid3AMD => integer::<1, false>,
        UMax3AMD => integer::<2, false>,
        SMin3AMD => integer::<0, true>,
        SMid3AMD => integer::<1, true>,
        SMax3AMD => integer::<2, true>,
    })
}

impl Alu<'_> {
    /// Gives an undefined value unless `is_inside` holds for the first operand.
    fn on_domain(&mut self, is_inside: impl Fn(f64) -> bool) -> Result<&mut Self, Fault> {
        defined_if(is_inside(self.floats::<1>()[0])).map(|()| self)
    }

    /// Gives an undefined value if `is_outside` holds for the first operand.
    fn outside(&mut self, is_outside: impl Fn(f64) -> bool) -> Result<&mut Self, Fault> {
        self.on_domain(|x| !is_outside(x))
    }

    /// Gives an undefined value if one of the first operands is a NaN.
    fn without_nan<const N: usize>(&mut self) -> Result<&mut Self, Fault> {
        defined_if(!self.floats::<N>().into_iter().any(f64::is_nan)).map(|()| self)
    }
}

fn clamp_float(a: &mut Alu<'_>) -> Lane {
    match a.floats() {
        [_, low, high] if low > high => Err(Fault::Value),
        [x, low, high] => a.float(float::min(float::max(x, low), high)),
    }
}

fn highest_bit(bits: u64) -> Lane {
    Ok(bits.checked_ilog2().map_or(u64::MAX, u64::from))
}

fn pack(
    a: &mut Alu<'_>,
    operands: &[Vector],
    width: u8,
    field: fn(&mut Alu<'_>, f64) -> Lane,
) -> Result<Vector, Fault> {
    let [components] = a.vectors(operands);
    let mut packed = 0;
    for &x in components.iter().rev() {
        packed = packed << width | field(a, x)? & Scalar::Int(width).mask();
    }
    Ok([packed][..].into())
}

/// `round(clamp(x, low, 1) * scale)`. Whether the product is rounded first is left open.
fn normalized(a: &mut Alu<'_>, x: f64, low: f64, scale: f64) -> Lane {
    defined_if(!x.is_nan())?;
    let product = x.clamp(low, 1.0) * scale;
    let mut bits = float::encode(F32, product, NEAREST);
    if a.noise.is_on() {
        bits = a.noise.disturb(F32, product, bits, true);
    }
    Ok(float::integral(float::decode(F32, bits), Round::NearestTiesToEven) as i64 as u64)
}

fn half(a: &mut Alu<'_>, x: f64) -> Lane {
    let bits = float::encode(F16, x, if a.rules().truncate_halves { Round::TowardZero } else { NEAREST });
    let bits = if a.rules().flush_halves { float::flush(F16, bits) } else { bits };
    Ok(if x.is_nan() && a.noise.is_on() { a.noise.disturb(F16, x, bits, false) } else { bits })
}

fn unpack(
    a: &mut Alu<'_>,
    operands: &[Vector],
    width: usize,
    field: fn(u64) -> f64,
) -> Result<Vector, Fault> {
    let packed = *operands[0].first().ok_or(Fault::ILL_TYPED)?;
    (0..32).step_by(width).map(|shift| a.float(field(packed >> shift))).collect()
}
