//! Float identities that can change a result. Each names the freedoms that it needs.

use spirv::Op::{self, *};
use spirv::{FPFastMathMode as Flags, GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::cancel::{FLOAT_PRODUCT, FLOAT_SUM};
use super::float::{is, negate};
use super::vector::splatted;
use super::{ANY, CONSTANT, Combine, ONE, SAME, ZERO, binary, of};
use crate::fold::lanes::Lanes;
use crate::fold::{Arg, Float, Fold, Registry, Site, Value};
use crate::ir::{ExtSet, FloatFormat, Id};

pub(super) fn add(rules: &mut Registry) {
    zeros(rules);
    reassociation(rules);
    cancellations(rules);
}

fn is_zero(s: &Site<'_>, k: Id) -> bool {
    s.float(k).is_some_and(Float::is_zero)
}

fn zeros(rules: &mut Registry) {
    let finite_unsigned = Flags::NOT_NAN | Flags::NSZ;
    rules
        .on(FAdd, "fadd-zero")
        .doc("x + +0 = x")
        .commutative()
        .needs(Flags::NSZ)
        .skips_flush()
        .partial([ANY, ZERO], |s, [x, _]| s.forward(x));
    rules
        .on(FSub, "fsub-minus-zero")
        .doc("x - -0 = x")
        .needs(Flags::NSZ)
        .skips_flush()
        .partial([ANY, CONSTANT], |s, [x, k]| is(s, k, -0.0).then(|| s.forward(x))?);
    rules
        .on(FSub, "fsub-from-zero")
        .doc("+0 - x = -x")
        .needs(Flags::NSZ)
        .partial([ZERO, ANY], |_, [_, x]| Some(negate(x)));
    rules
        .on(FNegate, "fnegate-difference")
        .doc("-(x - y) = y - x")
        .needs(Flags::NSZ)
        .skips_flush()
        .partial([of(&[FSub])], |s, [inner]| {
            s.operands_of(inner, FSub).map(|[x, y]| Fold::rewrite(FSub, [y, x]))
        });
    rules.on(FNegate, "fnegate-sum").doc("-(x + a) = -a - x").needs(Flags::NSZ).skips_flush().partial(
        [of(&[FAdd])],
        |s, [sum]| {
            let [x, a] = s.with_constant(sum, FAdd)?;
            Some(Fold::rewrite(FSub, [s.map_floats(a, |a| Some(-a))?, x.into()]))
        },
    );
    rules
        .on(FSub, "fsub-self")
        .doc("x - x = 0")
        .needs(Flags::NOT_NAN)
        .partial([ANY, SAME], |s, _| s.splat(0));
    rules
        .on(FDiv, "fdiv-self")
        .doc("x / x = 1")
        .needs(Flags::NOT_NAN)
        .partial([ANY, SAME], |s, _| s.splat(Float::one(s.formats().next()?).bits()));
    rules.on(FDiv, "fdiv-opposite").doc("-x / x = x / -x = -1").commutative().needs(Flags::NOT_NAN).partial(
        [of(&[FNegate]), ANY],
        |s, [negated, x]| {
            s.operands_of(negated, FNegate).filter(|&[y]| s.is_same(x, y))?;
            s.splat((-Float::one(s.formats().next()?)).bits())
        },
    );
    rules
        .on(FMod, "fmod-self")
        .also([FRem])
        .doc("x mod x = 0")
        .needs(finite_unsigned)
        .partial([ANY, SAME], |s, _| s.splat(0));
    rules
        .on(FMul, "fmul-zero")
        .also([VectorTimesScalar, MatrixTimesScalar, Dot])
        .doc("x * 0 = 0")
        .commutative()
        .needs(finite_unsigned)
        .partial([ANY, CONSTANT], |s, [_, k]| {
            is_zero(s, k).then(|| s.splat(0).unwrap_or(Fold::Const(Value::Null)))
        });
    rules
        .on(FDiv, "fdiv-of-zero")
        .also([FMod, FRem])
        .doc("0 / x = 0 mod x = 0")
        .needs(finite_unsigned)
        .partial([CONSTANT], |s, [k]| is_zero(s, k).then(|| s.splat(0))?);
    for (weight, end) in [(ZERO, 0), (ONE, 1)] {
        rules
            .on(Glsl::FMix, "fmix-end")
            .doc("mix(x, y, 0) = x; mix(x, y, 1) = y")
            .needs(finite_unsigned)
            .skips_flush()
            .partial([ANY, ANY, weight], move |s, ids| s.forward(ids[end]));
    }
    rules
        .on(CompositeExtract, "fmix-lane")
        .doc("mix(v, w, (0, a)).x = v.x; mix(v, w, (1, a)).x = w.x")
        .needs(finite_unsigned)
        .skips_flush()
        .partial([of(&[ExtInst])], |s, [mixed]| {
            let ([from, to, weights], &[_, index]) = (s.arguments_of(mixed, Glsl::FMix)?, s.operands())
            else {
                return None;
            };
            let weight = Float::from_bits(s.formats().next()?, s.lane(weights, index)?).to_f64();
            let end = if weight == 0.0 { from } else { Some(to).filter(|_| weight == 1.0)? };
            Some(Fold::rewrite(CompositeExtract, [end.into(), Arg::Literal(index)]))
        });
    rules
        .on(Dot, "dot-axis")
        .doc("dot(v, (0, 1, 0)) = v.y")
        .commutative()
        .needs(finite_unsigned)
        .skips_flush()
        .partial([ANY, CONSTANT], |s, [v, axis]| {
            let one = Float::one(s.formats().next()?);
            let lanes = (0..).zip(Lanes::of(s.module, axis)?.bits);
            let mut others = lanes.filter(|&(_, bits)| !one.with_bits(bits).is_zero());
            let (index, _) =
                others.next().filter(|&(_, bits)| bits == one.bits() && others.next().is_none())?;
            Some(Fold::rewrite(CompositeExtract, [v.into(), Arg::Literal(index)]))
        });
}

/// `combine` applied to the lanes of two constants, unless that overflows or loses precision to
/// underflow, where the two steps might not have.
pub(super) fn merged(s: &Site<'_>, constants: [Id; 2], combine: Combine<Float>) -> Option<Arg> {
    let zero = Float::from_bits(s.formats().next()?, 0);
    let wide = zero.in_format(FloatFormat::F64);
    s.zip_constants(s.ty, constants, |a, b| {
        let (a, b) = (zero.with_bits(a), zero.with_bits(b));
        let result = combine(a, b);
        let is_exactly_zero = combine(wide.convert(a), wide.convert(b)).is_zero();
        (result.is_normal() || is_exactly_zero).then_some(result.bits())
    })
}

/// The chains of `op` and its `inverse` in which the unknown is subtracted, or is a divisor.
fn inverse_chains(
    rules: &mut Registry,
    needs: Flags,
    (op, combine): (Op, Combine<Float>),
    (inverse, undo): (Op, Combine<Float>),
) {
    rules
        .on(op, "float-chain-inverse")
        .doc("(a - x) + b = (a + b) - x; (a / x) * b = (a * b) / x")
        .commutative()
        .needs(needs)
        .partial([of(&[inverse]), CONSTANT], move |s, [inner, b]| {
            let [a, x] = s.operands_of(inner, inverse)?;
            Some(Fold::rewrite(inverse, [merged(s, [a, b], combine)?, x.into()]))
        });
    rules
        .on(inverse, "float-inverse-chain")
        .doc("a - (x + b) = (a - b) - x; a - (b - x) = x + (a - b); and likewise / and *")
        .needs(needs)
        .partial([CONSTANT, of(&[op, inverse])], move |s, [a, inner]| match s.operands_of(inner, inverse) {
            Some([b, x]) => binary(op, x, merged(s, [a, b], undo)?),
            None => {
                let [x, b] = s.with_constant(inner, op)?;
                Some(Fold::rewrite(inverse, [merged(s, [a, b], undo)?, x.into()]))
            }
        });
}

fn reassociation(rules: &mut Registry) {
    rules.on(FDiv, "fdiv-by-constant").doc("x / a = x * (1 / a)").needs(Flags::ALLOW_RECIP).partial(
        [ANY, CONSTANT],
        |s, [x, k]| {
            binary(
                FMul,
                x,
                s.map_floats(k, |k| Some(k.like(1.0) / k).filter(|r| r.is_normal() && k.is_normal()))?,
            )
        },
    );
    rules
        .on(FSub, "fsub-constant")
        .doc("x - a = x + -a, so that it can join a chain")
        .needs(Flags::ALLOW_REASSOC)
        .partial([ANY, CONSTANT], |s, [x, k]| binary(FAdd, x, s.map_floats(k, |k| Some(-k))?));
    rules
        .on(VectorTimesScalar, "scale-by-constant")
        .doc("v * a = v * (a, a, a), so that it can join a chain")
        .needs(Flags::ALLOW_REASSOC)
        .partial([ANY, CONSTANT], |s, [v, k]| binary(FMul, v, s.constant(s.ty, s.lane(k, 0)?)?));
    let chains: [(Op, Combine<Float>); 2] = [(FAdd, |a, b| a + b), (FMul, |a, b| a * b)];
    for (op, combine) in chains {
        rules
            .on(op, "float-chain")
            .doc("(x + a) + b = x + (a + b); (x * a) * b = x * (a * b)")
            .commutative()
            .needs(Flags::ALLOW_REASSOC)
            .partial([of(&[op]), CONSTANT], move |s, [inner, b]| {
                let [x, a] = s.with_constant(inner, op)?;
                binary(op, x, merged(s, [a, b], combine)?)
            });
    }
    inverse_chains(rules, Flags::ALLOW_REASSOC, (FAdd, |a, b| a + b), (FSub, |a, b| a - b));
    inverse_chains(
        rules,
        Flags::ALLOW_REASSOC | Flags::ALLOW_RECIP,
        (FMul, |a, b| a * b),
        (FDiv, |a, b| a / b),
    );
}

fn cancellations(rules: &mut Registry) {
    rules
        .on(FSub, "fsub-cancels")
        .doc("(x + y) - y = x; (x + z) - (y + z) = x - y; and so on")
        .commutative()
        .needs(Flags::ALLOW_REASSOC)
        .skips_flush()
        .partial([of(&[FAdd, FSub]), ANY], |s, _| FLOAT_SUM.cancel(s));
    rules
        .on(FAdd, "fadd-cancels")
        .doc("(x - y) + y = x; (x - y) + (y + z) = x + z; and so on")
        .commutative()
        .needs(Flags::ALLOW_REASSOC)
        .skips_flush()
        .partial([of(&[FSub]), ANY], |s, _| FLOAT_SUM.cancel(s));
    rules
        .on(FDiv, "fdiv-cancels")
        .doc("(x * y) / y = x; x / (x * y) = 1 / y; (x * z) / (y * z) = x / y; and so on")
        .commutative()
        .needs(Flags::ALLOW_TRANSFORM)
        .skips_flush()
        .partial([of(&[FMul, FDiv]), ANY], |s, _| FLOAT_PRODUCT.cancel(s));
    rules
        .on(FMul, "fmul-cancels")
        .doc("(x / y) * y = x; (x / y) * (y * z) = x * z; and so on")
        .commutative()
        .needs(Flags::ALLOW_TRANSFORM)
        .skips_flush()
        .partial([of(&[FDiv]), ANY], |s, _| FLOAT_PRODUCT.cancel(s));
    const SCALE_CANCELS: &str = "(v * x) / (x, x, x) = (v / (x, x, x)) * x = v";
    rules.on(FDiv, "scale-cancels").doc(SCALE_CANCELS).needs(Flags::ALLOW_TRANSFORM).skips_flush().partial(
        [of(&[VectorTimesScalar]), of(&[CompositeConstruct])],
        |s, [scaled, divisors]| {
            let [v, x] = s.operands_of(scaled, VectorTimesScalar)?;
            s.is_same(x, splatted(s, divisors)?).then(|| s.forward(v))?
        },
    );
    rules
        .on(VectorTimesScalar, "scale-cancels")
        .doc(SCALE_CANCELS)
        .needs(Flags::ALLOW_TRANSFORM)
        .skips_flush()
        .partial([of(&[FDiv]), ANY], |s, [quotient, x]| {
            let [v, divisors] = s.operands_of(quotient, FDiv)?;
            s.is_same(x, splatted(s, divisors)?).then(|| s.forward(v))?
        });
    let sums: [(Op, Combine<Float>); 2] = [(FAdd, |a, b| a + b), (FSub, |a, b| a - b)];
    for (op, combine) in sums {
        rules
            .on(op, "factor-out")
            .doc("x * a + x * b = x * (a + b), and likewise -")
            .needs(Flags::ALLOW_TRANSFORM)
            .partial([of(&[FMul]), of(&[FMul])], move |s, [left, right]| {
                let ([x, a], [y, b]) = (s.with_constant(left, FMul)?, s.with_constant(right, FMul)?);
                s.is_same(x, y).then(|| binary(FMul, x, merged(s, [a, b], combine)?))?
            });
    }
}

/// This comes last, as it hides a product and a sum from the other rules.
pub(super) fn add_contraction(rules: &mut Registry) {
    rules
        .on(FAdd, "contract")
        .doc("x * y + z = fma(x, y, z), if the module imports a set that has it")
        .commutative()
        .needs(Flags::ALLOW_CONTRACT)
        .partial([of(&[FMul]), ANY], |s, [product, z]| {
            let [x, y] = s.operands_of(product, FMul).filter(|_| s.shape(s.ty).is_some())?;
            let (set, number) = s.module.imports.iter().find_map(|&(id, set)| match set {
                ExtSet::Glsl => Some((id, Glsl::Fma as u32)),
                ExtSet::OpenCl => Some((id, Cl::fma as u32)),
                _ => None,
            })?;
            Some(Fold::rewrite(ExtInst, [set.into(), Arg::Literal(number), x.into(), y.into(), z.into()]))
        });
}
