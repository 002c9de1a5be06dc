//! Float identities that hold for every operand, up to the payload and sign of a NaN.

use spirv::Op::*;
use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::{ANY, CONSTANT, ONE, SAME, ZERO, binary, of};
use crate::fold::{Arg, Args, Float, Fold, Registry, Site};
use crate::ir::Id;

pub(super) fn add(rules: &mut Registry) {
    neutral_operands(rules);
    negations(rules);
    repeated_functions(rules);
    transposes(rules);
}

/// Whether every lane of `k` is `value`, with the same sign.
pub(super) fn is(s: &Site<'_>, k: Id, value: f64) -> bool {
    s.float(k).is_some_and(|k| k.bits() == k.like(value).bits())
}

pub(super) fn negate(x: Id) -> Fold {
    Fold::rewrite(FNegate, [x])
}

fn neutral_operands(rules: &mut Registry) {
    rules
        .on(FMul, "fmul-one")
        .doc("x * 1 = x")
        .commutative()
        .skips_flush()
        .partial([ANY, ONE], |s, [x, _]| s.forward(x));
    rules
        .on(FDiv, "scale-by-one")
        .also([VectorTimesScalar, MatrixTimesScalar])
        .doc("x / 1 = x * 1 = x")
        .skips_flush()
        .partial([ANY, ONE], |s, [x, _]| s.forward(x));
    rules
        .on(FAdd, "fadd-minus-zero")
        .doc("x + -0 = x")
        .commutative()
        .skips_flush()
        .partial([ANY, CONSTANT], |s, [x, k]| is(s, k, -0.0).then(|| s.forward(x))?);
    rules
        .on(FSub, "fsub-zero")
        .doc("x - +0 = x")
        .skips_flush()
        .partial([ANY, ZERO], |s, [x, _]| s.forward(x));
    rules.on(FDiv, "fdiv-power-of-two").doc("x / 2^n = x * 2^-n, if both are normal").partial(
        [ANY, CONSTANT],
        |s, [x, k]| {
            let reciprocal =
                |k: Float| Some(k.like(1.0) / k).filter(|r| k.is_power_of_two() && r.is_normal());
            binary(FMul, x, s.map_floats(k, reciprocal)?)
        },
    );
}

fn negations(rules: &mut Registry) {
    let negated = |s: &Site<'_>, x| s.operands_of(x, FNegate).map(|[x]| x);
    rules
        .on(FNegate, "fnegate-twice")
        .doc("-(-x) = x")
        .skips_flush()
        .partial([of(&[FNegate])], move |s, [x]| s.forward(negated(s, x)?));
    rules
        .on(FMul, "fmul-minus-one")
        .also([VectorTimesScalar])
        .doc("x * -1 = -x")
        .commutative()
        .partial([ANY, CONSTANT], |s, [x, k]| (is(s, k, -1.0) && s.type_of(x) == s.ty).then(|| negate(x)));
    rules
        .on(FSub, "fsub-from-minus-zero")
        .doc("-0 - x = -x")
        .skips_flush()
        .partial([CONSTANT, ANY], |s, [k, x]| is(s, k, -0.0).then(|| negate(x)));
    rules
        .on(FAdd, "fadd-negated")
        .doc("x + -y = x - y")
        .commutative()
        .partial([ANY, of(&[FNegate])], move |s, [x, y]| Some(Fold::rewrite(FSub, [x, negated(s, y)?])));
    rules
        .on(FSub, "fsub-negated")
        .doc("x - -y = x + y")
        .partial([ANY, of(&[FNegate])], move |s, [x, y]| Some(Fold::rewrite(FAdd, [x, negated(s, y)?])));
    rules
        .on(FMul, "product-of-negated")
        .also([FDiv, VectorTimesScalar, Dot])
        .doc("-x * -y = x * y; -x * a = x * -a; and likewise /")
        .commutative()
        .partial([of(&[FNegate]), CONSTANT | of(&[FNegate])], move |s, _: [Id; 2]| {
            let opposite =
                |&id: &u32| negated(s, Id(id)).map(Arg::Id).or_else(|| s.map_floats(Id(id), |k| Some(-k)));
            Some(Fold::Rewrite(s.op, Args(s.operands().iter().map(opposite).collect::<Option<_>>()?)))
        });
    rules.on(FNegate, "negate-product").doc("-(x * a) = x * -a").skips_flush().partial(
        [of(&[FMul])],
        |s, [product]| {
            let [x, k] = s.with_constant(product, FMul)?;
            binary(FMul, x, s.map_floats(k, |k| Some(-k))?)
        },
    );
    rules.on(FNegate, "fnegate-quotient").doc("-(a / x) = -a / x; -(x / a) = x / -a").skips_flush().partial(
        [of(&[FDiv])],
        |s, [quotient]| {
            let [x, y] = s.operands_of(quotient, FDiv)?;
            match s.map_floats(x, |k| Some(-k)) {
                Some(opposite) => Some(Fold::rewrite(FDiv, [opposite, y.into()])),
                None => binary(FDiv, x, s.map_floats(y, |k| Some(-k))?),
            }
        },
    );
    rules
        .on(Glsl::FAbs, "abs-of-negated")
        .also([Cl::fabs])
        .doc("abs(-x) = abs(x)")
        .partial([of(&[FNegate])], move |s, [x]| Some(s.with_operand(0, negated(s, x)?)));
}

fn repeated_functions(rules: &mut Registry) {
    rules
        .on(Glsl::FMin, "fmin-fmax-self")
        .also([Glsl::FMax, Glsl::NMin, Glsl::NMax])
        .also([Cl::fmin, Cl::fmax])
        .doc("min(x, x) = max(x, x) = x")
        .skips_flush()
        .partial([ANY, SAME], |s, [x, _]| s.forward(x));
    rules
        .on(Glsl::FAbs, "function-twice")
        .also([Glsl::SAbs, Glsl::Floor, Glsl::Ceil, Glsl::Trunc, Glsl::Round, Glsl::RoundEven])
        .also([Cl::fabs, Cl::s_abs, Cl::floor, Cl::ceil, Cl::trunc, Cl::round, Cl::rint])
        .doc("abs(abs(x)) = abs(x); floor(floor(x)) = floor(x); and so on")
        .partial([of(&[ExtInst])], |s, [x]| {
            let [set, number, _] = s.operands_of(x, ExtInst)?;
            (s.words[..2] == [set.0, number.0]).then(|| s.forward(x))?
        });
}

fn transposes(rules: &mut Registry) {
    let transposed = |s: &Site<'_>, m| s.operands_of(m, Transpose).map(|[m]| m);
    rules
        .on(Transpose, "transpose-twice")
        .doc("transpose(transpose(m)) = m")
        .partial([of(&[Transpose])], move |s, [m]| s.forward(transposed(s, m)?));
    rules
        .on(MatrixTimesVector, "transposed-times-vector")
        .doc("transpose(m) * v = v * m")
        .partial([of(&[Transpose]), ANY], move |s, [m, v]| {
            Some(Fold::rewrite(VectorTimesMatrix, [v, transposed(s, m)?]))
        });
    rules
        .on(VectorTimesMatrix, "vector-times-transposed")
        .doc("v * transpose(m) = m * v")
        .partial([ANY, of(&[Transpose])], move |s, [v, m]| {
            Some(Fold::rewrite(MatrixTimesVector, [transposed(s, m)?, v]))
        });
}
