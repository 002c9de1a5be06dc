//! Correctly rounded float operations against `rustc_apfloat`, in every mode.

use std::cmp::Ordering::{Equal, Greater, Less};

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use spirv_fold::fold::Opcode;
use spirv_fold::spirv::{GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use super::kit::{BOOL, Draw, F16, F32, F64, Operation, SIGNED, Ty, UNSIGNED, every, mask, signed};

/// Each rounding direction, with the execution mode that selects it.
const ROUNDINGS: [(Round, &str); 4] = [
    (Round::NearestTiesToEven, "RoundingModeRTE"),
    (Round::TowardZero, "RoundingModeRTZ"),
    (Round::TowardPositive, "RoundingModeRTPINTEL"),
    (Round::TowardNegative, "RoundingModeRTNINTEL"),
];

fn read<F: Float>(bits: u64) -> F {
    F::from_bits(bits.into())
}

/// The encoding, with every NaN as the one that folds give.
fn bits<F: Float>(x: F) -> u64 {
    (if x.is_nan() { F::NAN } else { x }).to_bits() as u64
}

fn flushed<F: Float>(x: F, flush: bool) -> F {
    if flush && x.is_denormal() { F::ZERO.copy_sign(x) } else { x }
}

fn draw<F: Float>(draw: &mut Draw) -> u64 {
    draw.float(F::BITS as u32, F::PRECISION as u32 - 1)
}

fn whole<F: Float>(x: F, round: Round) -> F {
    x.round_to_integral(round).value
}

fn number<F: Float>(value: i128) -> F {
    F::from_i128(value).value
}

/// The lesser or greater of two, where NaN loses and -0 is below +0.
fn extreme<F: Float>(a: F, b: F, is_min: bool) -> F {
    match (a.is_nan(), b.is_nan()) {
        (true, _) => b,
        (_, true) => a,
        _ if is_min => a.minimum(b),
        _ => a.maximum(b),
    }
}

type Reference<F> = fn([F; 3], Round) -> Option<F>;

#[rustfmt::skip]
fn arithmetic<F: Float>() -> Vec<(Opcode, usize, Reference<F>)> {
    fn op<F>(opcode: impl Into<Opcode>, arity: usize, reference: Reference<F>) -> (Opcode, usize, Reference<F>) {
        (opcode.into(), arity, reference)
    }
    vec![
        op(Glsl::Round, 1, |[a, ..], _| Some(whole(a, Round::NearestTiesToEven))),
        op(Glsl::RoundEven, 1, |[a, ..], _| Some(whole(a, Round::NearestTiesToEven))),
        op(Cl::round, 1, |[a, ..], _| Some(whole(a, Round::NearestTiesToAway))),
        op(Glsl::Trunc, 1, |[a, ..], _| Some(whole(a, Round::TowardZero))),
        op(Glsl::Floor, 1, |[a, ..], _| Some(whole(a, Round::TowardNegative))),
        op(Glsl::Ceil, 1, |[a, ..], _| Some(whole(a, Round::TowardPositive))),
        op(Glsl::Fract, 1, |[a, ..]: [F; 3], round| Some(a.sub_r(whole(a, Round::TowardNegative), round).value)),
        op(Cl::sign, 1, |[a, ..]: [F; 3], _| Some(if a.is_nan() { F::ZERO } else { number::<F>((!a.is_zero()).into()).copy_sign(a) })),
        op(Cl::native_recip, 1, |[a, ..], round| Some(number::<F>(1).div_r(a, round).value)),
        op(Cl::logb, 1, |[a, ..]: [F; 3], _| Some(match a {
            _ if a.is_zero() => -F::INFINITY,
            _ if a.is_finite() => number(a.ilogb().into()),
            _ => a.abs(),
        })),
        op(Op::FAdd, 2, |[a, b, _]: [F; 3], round| Some(a.add_r(b, round).value)),
        op(Op::FSub, 2, |[a, b, _]: [F; 3], round| Some(a.sub_r(b, round).value)),
        op(Op::FMul, 2, |[a, b, _]: [F; 3], round| Some(a.mul_r(b, round).value)),
        op(Op::FDiv, 2, |[a, b, _]: [F; 3], round| Some(a.div_r(b, round).value)),
        op(Op::FRem, 2, |[a, b, _]: [F; 3], _| (!b.is_zero()).then(|| a.c_fmod(b).value)),
        op(Cl::fmod, 2, |[a, b, _]: [F; 3], _| Some(a.c_fmod(b).value)),
        op(Cl::remainder, 2, |[a, b, _]: [F; 3], _| Some(a.ieee_rem(b).value)),
        op(Glsl::NMin, 2, |[a, b, _], _| Some(extreme(a, b, true))),
        op(Glsl::NMax, 2, |[a, b, _], _| Some(extreme(a, b, false))),
        op(Glsl::Fma, 3, |[a, b, c]: [F; 3], round| Some(a.mul_add_r(b, c, round).value)),
    ]
}

/// Each comparison, and whether it holds for less, equal, greater and unordered operands.
const COMPARISONS: [(Op, [u64; 4]); 15] = [
    (Op::FOrdEqual, [0, 1, 0, 0]),
    (Op::FUnordEqual, [0, 1, 0, 1]),
    (Op::FOrdNotEqual, [1, 0, 1, 0]),
    (Op::FUnordNotEqual, [1, 0, 1, 1]),
    (Op::FOrdLessThan, [1, 0, 0, 0]),
    (Op::FUnordLessThan, [1, 0, 0, 1]),
    (Op::FOrdGreaterThan, [0, 0, 1, 0]),
    (Op::FUnordGreaterThan, [0, 0, 1, 1]),
    (Op::FOrdLessThanEqual, [1, 1, 0, 0]),
    (Op::FUnordLessThanEqual, [1, 1, 0, 1]),
    (Op::FOrdGreaterThanEqual, [0, 1, 1, 0]),
    (Op::FUnordGreaterThanEqual, [0, 1, 1, 1]),
    (Op::LessOrGreater, [1, 0, 1, 0]),
    (Op::Ordered, [1, 1, 1, 0]),
    (Op::Unordered, [0, 0, 0, 1]),
];

type Test<F> = (Op, fn(F) -> bool);

fn tests<F: Float>() -> [Test<F>; 5] {
    [
        (Op::IsNan, F::is_nan),
        (Op::IsInf, F::is_infinite),
        (Op::IsFinite, F::is_finite),
        (Op::IsNormal, F::is_normal),
        (Op::SignBitSet, F::is_negative),
    ]
}

/// The instructions that this file has a reference for.
pub fn rules() -> Vec<Opcode> {
    let core = COMPARISONS
        .map(|each| each.0)
        .into_iter()
        .chain(tests::<Half>().map(|each| each.0))
        .chain([Op::FNegate]);
    let others = core.map(Opcode::from).chain([Glsl::FAbs.into(), Glsl::Sqrt.into(), Cl::sqrt.into()]);
    arithmetic::<Half>().into_iter().map(|each| each.0).chain(others).collect()
}

/// Checks the operations of one arity under one mode.
fn check<F: Float>(ty: Ty, rows: &[Vec<u64>], (round, mode): (Round, &str), flush: bool) {
    let arity = rows[0].len();
    let modes = [mode, if flush { "DenormFlushToZero" } else { "DenormPreserve" }]
        .map(|mode| format!("{mode} {}", ty.0));
    let operation = |opcode: Opcode, result| Operation {
        modes: modes.to_vec(),
        ..Operation::new(opcode, result, &vec![ty; arity])
    };
    let operands = |row: &[u64]| std::array::from_fn::<F, 3, _>(|at| flushed(read(row[at % arity]), flush));
    for (opcode, _, reference) in arithmetic::<F>().into_iter().filter(|each| each.1 == arity) {
        operation(opcode, ty)
            .check(rows, |row| reference(operands(row), round).map(|x| bits(flushed(x, flush))));
    }
    if arity == 1 {
        for (op, test) in tests::<F>() {
            operation(op.into(), BOOL).check(rows, |row| Some(test(operands(row)[0]).into()));
        }
        operation(Op::FNegate.into(), ty).check(rows, |row| Some((-operands(row)[0]).to_bits() as u64));
        operation(Glsl::FAbs.into(), ty).check(rows, |row| Some(operands(row)[0].abs().to_bits() as u64));
    }
    for (op, holds) in COMPARISONS.into_iter().filter(|_| arity == 2 && round == Round::NearestTiesToEven) {
        operation(op.into(), BOOL).check(rows, |row| {
            let [a, b, _] = operands(row);
            Some(
                holds[[Some(Less), Some(Equal), Some(Greater), None]
                    .iter()
                    .position(|&each| each == a.partial_cmp(&b))?],
            )
        });
    }
}

fn check_edges<F: Float>(ty: Ty) {
    let mut source = Draw::new(3);
    for (rounding, flush) in ROUNDINGS.into_iter().flat_map(|each| [(each, false), (each, true)]) {
        for (arity, count) in [(1, 500), (2, 3000), (3, 6000)] {
            check::<F>(ty, &source.rows(count, arity, draw::<F>), rounding, flush);
        }
    }
}

#[test]
fn edges_in_every_format_and_mode() {
    check_edges::<Half>(F16);
    check_edges::<Single>(F32);
    check_edges::<Double>(F64);
}

#[test]
fn every_f16_operand() {
    check::<Half>(F16, &every(16), ROUNDINGS[0], false);
    check::<Half>(F16, &every(16), ROUNDINGS[1], true);
}

fn convert<A: Float + FloatConvert<B>, B: Float>(x: A, round: Round) -> B {
    x.convert_r(round, &mut false).value
}

/// A root is right if the operand lies between the squares of the bounds of its rounding interval,
/// which are exact in quadruple precision.
fn check_roots<F: Float + FloatConvert<Quad>>(ty: Ty, rows: &[Vec<u64>]) {
    let wide = |x: F| convert::<F, Quad>(x, Round::TowardZero);
    let mean = |a: F, b: F| (wide(a) + wide(b)).value.scalbn(-1);
    let square = |x: Quad| (x * x).value;
    for (round, mode) in &ROUNDINGS[..2] {
        let fold = |opcode: Opcode| {
            Operation { modes: vec![format!("{mode} {}", ty.0)], ..Operation::new(opcode, ty, &[ty]) }
                .fold(rows)
        };
        for ((row, got), glsl) in rows.iter().zip(fold(Cl::sqrt.into())).zip(fold(Glsl::Sqrt.into())) {
            let (x, root) = (read::<F>(row[0]), read::<F>(got.unwrap()));
            assert_eq!(glsl, if x < F::ZERO { None } else { got });
            let (below, above) = (root.next_down().value, root.next_up().value);
            let is_right = match round {
                _ if x < F::ZERO => root.is_nan(),
                _ if x.is_zero() || !x.is_finite() => bits(root) == bits(x),
                Round::TowardZero => square(wide(root)) <= wide(x) && wide(x) < square(wide(above)),
                _ => square(mean(below, root)) < wide(x) && wide(x) < square(mean(root, above)),
            };
            assert!(is_right, "the root of {x} under {mode} is not {root}");
        }
    }
}

#[test]
fn square_roots() {
    let mut source = Draw::new(4);
    check_roots::<Half>(F16, &every(16));
    check_roots::<Single>(F32, &source.rows(5000, 1, draw::<Single>));
    check_roots::<Double>(F64, &source.rows(5000, 1, draw::<Double>));
}

/// An operation under one rounding direction at every width.
fn directed(op: Op, to: Ty, from: Ty, mode: &str) -> Operation {
    Operation {
        modes: [16, 32, 64].map(|width| format!("{mode} {width}")).to_vec(),
        ..Operation::new(op, to, &[from])
    }
}

fn check_conversion<A: Float + FloatConvert<B>, B: Float>(from: Ty, to: Ty, roundings: &[(Round, &str)]) {
    let rows = if from.0 <= 16 { every(from.0) } else { Draw::new(5).rows(10_000, 1, draw::<A>) };
    for &(round, mode) in roundings {
        directed(Op::FConvert, to, from, mode)
            .check(&rows, |row| Some(bits(convert::<A, B>(read(row[0]), round))));
    }
}

#[test]
fn conversions_between_formats() {
    let [bf16, e4m3, e5m2] = [
        Ty(16, "OpTypeFloat 16 BFloat16KHR"),
        Ty(8, "OpTypeFloat 8 Float8E4M3EXT"),
        Ty(8, "OpTypeFloat 8 Float8E5M2EXT"),
    ];
    let nearest = &ROUNDINGS[..1];
    check_conversion::<Double, Single>(F64, F32, &ROUNDINGS);
    check_conversion::<Double, Half>(F64, F16, &ROUNDINGS);
    check_conversion::<Single, Half>(F32, F16, &ROUNDINGS);
    check_conversion::<Single, Double>(F32, F64, nearest);
    check_conversion::<Half, Single>(F16, F32, nearest);
    check_conversion::<Single, BFloat>(F32, bf16, nearest);
    check_conversion::<BFloat, Half>(bf16, F16, nearest);
    check_conversion::<Half, Float8E4M3FN>(F16, e4m3, nearest);
    check_conversion::<Half, Float8E5M2>(F16, e5m2, nearest);
    check_conversion::<Float8E4M3FN, Single>(e4m3, F32, nearest);
    check_conversion::<Float8E5M2, Single>(e5m2, F32, nearest);
}

fn check_integers<F: Float>(ty: Ty) {
    let mut source = Draw::new(6);
    let floats = if ty == F16 { every(16) } else { source.rows(5000, 1, draw::<F>) };
    for int in [UNSIGNED[0], SIGNED[1], UNSIGNED[2], SIGNED[3]] {
        let (width, integers) = (int.0 as usize, source.rows(1000, 1, |draw| draw.bits(int.0)));
        for (round, mode) in ROUNDINGS {
            let from = |value| Some(bits(F::from_i128_r(value, round).value));
            directed(Op::ConvertUToF, ty, int, mode).check(&integers, |row| from(row[0].into()));
            directed(Op::ConvertSToF, ty, int, mode).check(&integers, |row| from(signed(row[0], int.0)));
        }
        let valid = |status: Status, value: u64| {
            (!status.contains(Status::INVALID_OP)).then_some(value & mask(int.0))
        };
        Operation::new(Op::ConvertFToU, int, &[ty]).check(&floats, |row| {
            let result = read::<F>(row[0]).to_u128(width);
            valid(result.status, result.value as u64)
        });
        Operation::new(Op::ConvertFToS, int, &[ty]).check(&floats, |row| {
            let result = read::<F>(row[0]).to_i128(width + 1);
            valid(result.status, result.value as u64).filter(|&bits| signed(bits, int.0) == result.value)
        });
    }
}

#[test]
fn conversions_to_and_from_integers() {
    check_integers::<Half>(F16);
    check_integers::<Single>(F32);
    check_integers::<Double>(F64);
}
