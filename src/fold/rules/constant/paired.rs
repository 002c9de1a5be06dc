//! Extended instructions with two results: a struct of both, or one that is stored through a pointer.

use std::sync::Arc;

use spirv::FPRoundingMode::{RTN, RTZ};
use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use crate::fold::evaluate::Row;
use crate::fold::lanes::IntoLane;
use crate::fold::outcome::undefined_if;
use crate::fold::{Constants, Float, Fold, Reason, Registry, RuleBuilder};
use crate::ir::Id;

/// The two results of one lane, from `N` float operands.
type Pair<const N: usize, A, B> = fn([Float; N]) -> Result<(A, B), Reason>;

fn pairs<const N: usize, A, B>(c: &Constants<'_>, pair: Pair<N, A, B>) -> Result<Vec<(A, B)>, Reason> {
    let operands = c.vectors::<Float, N>()?;
    (0..operands[0].len()).map(|index| pair(operands.each_ref().map(|lanes| lanes[index]))).collect()
}

/// Gives `rule` the body of an instruction whose operand `N` points to where the second result goes.
pub(super) fn with_store<const N: usize, A: IntoLane + 'static, B: IntoLane + 'static>(
    rule: RuleBuilder<'_>,
    pair: Pair<N, A, B>,
) {
    let evaluate = move |c: &Constants<'_>| {
        let pointer = Id(*c.site.operands().get(N).ok_or(Reason::TYPES)?);
        let pointee = c.module().pointee(c.module().type_of(pointer));
        let pointee = pointee.filter(|&ty| c.site.is_usable(ty)).ok_or(Reason::TYPES)?;
        let (results, stored): (Row<A>, Row<B>) = pairs(c, pair)?.into_iter().unzip();
        Ok(Fold::ConstAndStore { result: c.result(results)?, pointer, stored: c.value(pointee, stored)? })
    };
    rule.add_evaluator(N, Arc::new(evaluate));
}

/// The fraction and the whole part, both with the sign of `a`.
fn modf([a]: [Float; 1]) -> Result<(f64, f64), Reason> {
    let whole = a.to_whole(RTZ);
    Ok((if whole.is_infinite() { 0.0 } else { a.to_f64() - whole }.copysign(whole), whole))
}

fn frexp([a]: [Float; 1]) -> Result<(f64, i64), Reason> {
    let (significand, power) = libm::frexp(a.to_f64());
    Ok((significand, power.into()))
}

fn finite_frexp([a]: [Float; 1]) -> Result<(f64, i64), Reason> {
    undefined_if(!a.is_finite(), "infinity and NaN have no significand").and(frexp([a]))
}

pub(super) fn add(rules: &mut Registry) {
    rules
        .on(Glsl::ModfStruct, "modf-struct-const")
        .doc("{the fraction, the whole part}")
        .evaluate(1, |c| c.pair_result(pairs(c, modf)?));
    rules
        .on(Glsl::FrexpStruct, "frexp-struct-const")
        .doc("{a significand from 0.5 up to 1, the exponent}")
        .evaluate(1, |c| c.pair_result(pairs(c, finite_frexp)?));
    with_store(
        rules.on(Glsl::Modf, "modf-const").also([Cl::modf]).doc("the fraction, storing the whole part"),
        modf,
    );
    with_store(
        rules.on(Glsl::Frexp, "frexp-const").doc("the significand, storing the exponent"),
        finite_frexp,
    );
    with_store(rules.on(Cl::frexp, "frexp-const").doc("the significand, storing the exponent"), frexp);
    with_store(
        rules.on(Cl::fract, "fract-floor-const").doc("a - floor(a), kept below 1, storing floor(a)"),
        |[a]| {
            let (floor, one) = (a.like(a.to_whole(RTN)), a.like(1.0));
            let fraction = match a - floor {
                _ if a.is_zero() || a.to_f64().is_infinite() => a.like(0.0).with_sign(a.is_negative()),
                fraction if fraction == one => one.with_bits(one.bits() - 1),
                fraction => fraction.abs(),
            };
            Ok((fraction, floor))
        },
    );
    with_store(
        rules.on(Cl::remquo, "remquo-const").doc("the remainder, storing seven bits of the quotient"),
        |[a, b]| {
            let (remainder, quotient) = libm::remquo(a.to_f64(), b.to_f64());
            Ok((remainder, i64::from(quotient % 128)))
        },
    );
}
