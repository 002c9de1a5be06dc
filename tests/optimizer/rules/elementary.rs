//! Elementary functions against references of higher precision: the host's `f64` for the narrow
//! formats, and for `f64` a table from mpmath, which `elementary.py` writes.

use std::f64::consts::PI;

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use spirv_fold::fold::{Opcode, Registry};
use spirv_fold::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::kit::{Draw, F16, F32, F64, Operation, Ty, UNSIGNED, every};

const TABLE: &str = include_str!("elementary.txt");

/// sin(πx), with the argument reduced first so that it is exactly zero at whole numbers.
fn sinpi(x: f64) -> f64 {
    (PI * (x - x.round())).sin() * if x.round() % 2.0 == 0.0 { 1.0 } else { -1.0 }
}

fn cospi(x: f64) -> f64 {
    sinpi(x % 2.0 + 0.5)
}

type Unary = (Cl, Option<Glsl>, fn(f64) -> f64);

#[rustfmt::skip]
const UNARY: [Unary; 34] = [
    (Cl::radians, Some(Glsl::Radians), f64::to_radians), (Cl::degrees, Some(Glsl::Degrees), f64::to_degrees),
    (Cl::sin, Some(Glsl::Sin), f64::sin), (Cl::cos, Some(Glsl::Cos), f64::cos), (Cl::tan, Some(Glsl::Tan), f64::tan),
    (Cl::asin, Some(Glsl::Asin), f64::asin), (Cl::acos, Some(Glsl::Acos), f64::acos), (Cl::atan, Some(Glsl::Atan), f64::atan),
    (Cl::sinh, Some(Glsl::Sinh), f64::sinh), (Cl::cosh, Some(Glsl::Cosh), f64::cosh), (Cl::tanh, Some(Glsl::Tanh), f64::tanh),
    (Cl::asinh, Some(Glsl::Asinh), f64::asinh), (Cl::acosh, Some(Glsl::Acosh), f64::acosh), (Cl::atanh, Some(Glsl::Atanh), f64::atanh),
    (Cl::exp, Some(Glsl::Exp), f64::exp), (Cl::exp2, Some(Glsl::Exp2), f64::exp2),
    (Cl::log, Some(Glsl::Log), f64::ln), (Cl::log2, Some(Glsl::Log2), f64::log2),
    (Cl::rsqrt, Some(Glsl::InverseSqrt), |x| 1.0 / x.sqrt()),
    (Cl::sinpi, None, sinpi), (Cl::cospi, None, cospi), (Cl::tanpi, None, |x| sinpi(x) / (cospi(x) + 0.0)),
    (Cl::asinpi, None, |x| x.asin() / PI), (Cl::acospi, None, |x| x.acos() / PI), (Cl::atanpi, None, |x| x.atan() / PI),
    (Cl::cbrt, None, f64::cbrt), (Cl::exp10, None, |x| 10f64.powf(x)), (Cl::expm1, None, f64::exp_m1),
    (Cl::log10, None, f64::log10), (Cl::log1p, None, f64::ln_1p),
    // The standard library lacks these. Only `erf` is computed with `libm`, and the table covers it.
    (Cl::erf, None, libm::erf), (Cl::erfc, None, libm::erfc), (Cl::tgamma, None, libm::tgamma), (Cl::lgamma, None, libm::lgamma),
];

/// The instruction that a line of the table names.
fn opcode(name: &str) -> Opcode {
    let mut all = Registry::standard().rules().iter().flat_map(|rule| rule.opcodes());
    *all.find(|opcode| opcode.to_string() == name).unwrap()
}

/// The instructions that this file has a reference for.
pub fn rules() -> Vec<Opcode> {
    let glsl = UNARY.iter().filter_map(|each| each.1).chain([Glsl::Pow, Glsl::Atan2]).map(Opcode::from);
    table(TABLE).into_iter().map(|(name, _)| opcode(name)).chain(glsl).collect()
}

/// Requires the result to be the reference if the format holds that, and otherwise a neighbour of it.
fn check_narrow<F: Float + FloatConvert<Double>>(ty: Ty, rows: &[Vec<u64>]) {
    let widen = |x: F| f64::from_bits(x.convert(&mut false).value.to_bits() as u64);
    for (opencl, glsl, reference) in UNARY {
        let results = Operation::new(opencl, ty, &[ty]).fold(rows);
        let glsl_results = glsl.map(|glsl| Operation::new(glsl, ty, &[ty]).fold(rows));
        for (at, (row, bits)) in rows.iter().zip(results).enumerate() {
            let (x, got) = (widen(F::from_bits(row[0].into())), F::from_bits(bits.unwrap().into()));
            let wanted = reference(x);
            let is_near = widen(got.next_down().value) < wanted && wanted < widen(got.next_up().value);
            let is_equal = wanted == widen(got)
                && (x != 0.0
                    || opencl == Cl::sinpi
                    || opencl == Cl::tanpi
                    || wanted.is_sign_negative() == got.is_negative());
            assert!(
                is_equal || is_near && wanted != 0.0 || wanted.is_nan() && got.is_nan(),
                "{opencl:?}({x:e}) is {wanted:e}, not {got}"
            );

            let is_outside = wanted.is_nan() && !x.is_nan() && ![Cl::sin, Cl::cos, Cl::tan].contains(&opencl);
            let in_glsl = bits.filter(|_| !(is_outside || opencl == Cl::atanh && x.abs() == 1.0));
            assert!(glsl_results.as_ref().is_none_or(|results| results[at] == in_glsl), "{glsl:?}({x:e})");
        }
    }
}

#[test]
fn every_f16_operand() {
    check_narrow::<Half>(F16, &every(16));
}

#[test]
fn edges_of_f32() {
    check_narrow::<Single>(F32, &Draw::new(7).rows(3000, 1, |draw| draw.float(32, 23)));
}

/// The lines of a table by function, each as its words after the name.
fn table(text: &str) -> Vec<(&str, Vec<Vec<&str>>)> {
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    lines
        .chunk_by(|a, b| a[0] == b[0])
        .map(|lines| (lines[0][0], lines.iter().map(|line| line[1..].to_vec()).collect()))
        .collect()
}

/// `SPIRV_FOLD_ELEMENTARY` can name a larger table.
#[test]
fn f64_against_mpmath() {
    let text = std::env::var("SPIRV_FOLD_ELEMENTARY")
        .map_or(TABLE.into(), |path| std::fs::read_to_string(path).unwrap());
    let number = |word: &str| u64::from_str_radix(word, 16).unwrap();
    let mut failures = Vec::new();
    for (name, lines) in table(&text) {
        let arity = lines[0].len() - 2;
        let types = [F64, if name == "pown" || name == "rootn" { UNSIGNED[2] } else { F64 }];
        let rows: Vec<Vec<u64>> =
            lines.iter().map(|line| line[..arity].iter().copied().map(number).collect()).collect();
        let results = Operation::new(opcode(name), F64, &types[..arity]).fold(&rows);
        if let Some((_, glsl)) =
            [("pow", Glsl::Pow), ("atan2", Glsl::Atan2)].into_iter().find(|each| each.0 == name)
        {
            assert_eq!(Operation::new(glsl, F64, &types).fold(&rows), results);
        }
        for (line, got) in lines.iter().zip(results) {
            let (nearest, got) = (f64::from_bits(number(line[arity])), f64::from_bits(got.unwrap()));
            let other = match line[arity + 1] {
                "<" => nearest.next_down(),
                ">" => nearest.next_up(),
                _ => nearest,
            };
            if got != nearest && got != other {
                failures.push(format!("{name} {line:?}: {got:e} is not {nearest:e}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
