//! Core float arithmetic, comparisons and linear algebra on constants (§3.3.13, §3.3.15).

use spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use crate::analysis::Order;
use crate::fold::evaluate::Row;
use crate::fold::outcome::undefined_if;
use crate::fold::rules::relation;
use crate::fold::{Float, Reason, Registry};

pub(super) fn add(rules: &mut Registry) {
    arithmetic(rules);
    tests(rules);
    products(rules);
}

/// The remainder with the sign of `a`, which is always exact.
fn remainder(a: Float, b: Float) -> Result<Float, Reason> {
    undefined_if(b.is_zero(), "remainder of a division by zero")?;
    Ok(a.like(libm::fmod(a.to_f64(), b.to_f64())))
}

fn arithmetic(rules: &mut Registry) {
    rules.on(Op::FAdd, "fadd-const").doc("a + b").lanes(|a: Float, b: Float| a + b);
    rules.on(Op::FSub, "fsub-const").doc("a - b").lanes(|a: Float, b: Float| a - b);
    rules
        .on(Op::FMul, "fmul-const")
        .also([Op::VectorTimesScalar])
        .doc("a * b")
        .lanes(|a: Float, b: Float| a * b);
    rules
        .on(Op::FDiv, "fdiv-const")
        .also([Cl::half_divide, Cl::native_divide])
        .doc("a / b; a zero divisor gives infinity or NaN")
        .lanes(|a: Float, b: Float| a / b);
    rules.on(Op::FNegate, "fnegate-const").doc("a with its sign bit flipped").lanes(|a: Float| -a);
    rules.on(Op::FRem, "frem-const").doc("the remainder with the sign of a").lanes(remainder);
    rules.on(Op::FMod, "fmod-const").doc("the remainder with the sign of b").lanes(|a: Float, b: Float| {
        remainder(a, b).map(|r| if !r.is_zero() && r.is_negative() != b.is_negative() { r + b } else { r })
    });
    rules
        .on(Op::FmaKHR, "fma-const")
        .also([Glsl::Fma])
        .also([Cl::fma, Cl::mad])
        .doc("a * b + c, rounded once")
        .lanes(Float::mul_add);
}

fn tests(rules: &mut Registry) {
    for (op, holds) in relation::FLOAT {
        rules
            .on(op, "fcompare-const")
            .doc("the comparison; with a NaN, the ordered ones are false and the unordered ones true")
            .lanes(move |a: Float, b: Float| holds.contains(Order::of(a.partial_cmp(&b))));
    }
    rules.on(Op::IsNan, "isnan-const").doc("whether a is NaN").lanes(Float::is_nan);
    rules.on(Op::IsInf, "isinf-const").doc("whether a is infinite").lanes(f64::is_infinite);
    rules
        .on(Op::IsFinite, "isfinite-const")
        .doc("whether a is neither infinite nor NaN")
        .lanes(Float::is_finite);
    rules
        .on(Op::IsNormal, "isnormal-const")
        .doc("whether a is finite, and not zero or denormal")
        .lanes(Float::is_normal);
    rules.on(Op::SignBitSet, "signbitset-const").doc("the sign bit of a").lanes(Float::is_negative);
}

/// The sum of the products, from left to right. Starting from +0 instead would lose a -0.
pub(super) fn dot(a: &[Float], b: &[Float]) -> Result<Float, Reason> {
    let products = a.iter().zip(b).map(|(&a, &b)| a * b);
    products.reduce(|sum, product| sum + product).filter(|_| a.len() == b.len()).ok_or(Reason::TYPES)
}

pub(super) fn scaled(vector: &[Float], factor: Float) -> Row<Float> {
    vector.iter().map(|&lane| lane * factor).collect()
}

fn matrix_times_vector(columns: &[Row<Float>], vector: &[Float]) -> Result<Row<Float>, Reason> {
    let row = |index| columns.iter().map(|column| column[index]).collect::<Row<_>>();
    (0..columns[0].len()).map(|index| dot(&row(index), vector)).collect()
}

fn products(rules: &mut Registry) {
    rules
        .on(Op::Dot, "dot-const")
        .doc("the sum of the products, from left to right")
        .evaluate(2, |c| c.result([dot(&c.row(0)?, &c.row(1)?)]));
    rules
        .on(Op::MatrixTimesScalar, "matrix-times-scalar-const")
        .doc("each element times the scalar")
        .evaluate(2, |c| {
            let factor = c.row::<Float>(1)?[0];
            match c.matrix(0) {
                Ok(columns) => c.matrix_result(columns.iter().map(|column| scaled(column, factor))),
                // It may be a cooperative matrix.
                Err(_) => c.result(scaled(&c.row(0)?, factor)),
            }
        });
    rules
        .on(Op::VectorTimesMatrix, "vector-times-matrix-const")
        .doc("a dot product with each column")
        .evaluate(2, |c| {
            let vector = c.row(0)?;
            c.result(c.matrix(1)?.iter().map(|column| dot(&vector, column)))
        });
    rules
        .on(Op::MatrixTimesVector, "matrix-times-vector-const")
        .doc("a dot product with each row")
        .evaluate(2, |c| c.result(matrix_times_vector(&c.matrix(0)?, &c.row(1)?)?));
    rules.on(Op::MatrixTimesMatrix, "matrix-times-matrix-const").doc("a times each column of b").evaluate(
        2,
        |c| {
            let (a, b) = (c.matrix(0)?, c.matrix(1)?);
            c.matrix_result(
                b.iter().map(|column| matrix_times_vector(&a, column)).collect::<Result<Vec<_>, _>>()?,
            )
        },
    );
    rules.on(Op::OuterProduct, "outer-product-const").doc("a times each lane of b").evaluate(2, |c| {
        let a = c.row(0)?;
        c.matrix_result(c.row(1)?.into_iter().map(|factor| scaled(&a, factor)))
    });
}
