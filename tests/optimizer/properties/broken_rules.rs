//! The generated modules are good enough to show a rule that is slightly wrong.

use spirv_fold::fold::{Arg, Fold, Pattern, Registry, Site};
use spirv_fold::ir::Id;
use spirv_fold::spirv::GlslStd450Op;
use spirv_fold::spirv::Op::{self, *};
use spirv_fold::{Module, Options, Pipeline};

use super::folding::CASES;
use spirv_fold_testing::generate::{Floats, Program, sample};
use spirv_fold_testing::oracle::{interpret, specialization};

const ANY: Pattern = Pattern::ANY;
const CONSTANT: Pattern = Pattern::CONSTANT;

type Rule = fn(&Site<'_>, [Id; 2]) -> Option<Fold>;

/// `x`, `a` and `b`, if the operands are `x op a` and `b`, and `x` is not known.
fn chain(s: &Site<'_>, op: Op, [inner, b]: [Id; 2]) -> Option<(Id, u64, u64)> {
    let [x, a] = s.operands_of(inner, op)?;
    s.int(x).is_none().then_some((x, s.int(a)?.unsigned(), s.int(b)?.unsigned()))
}

fn with_constant(s: &Site<'_>, op: Op, x: Id, bits: u64) -> Option<Fold> {
    Some(Fold::rewrite(op, [Arg::from(x), s.constant(s.result_type(), bits)?]))
}

/// Each is what a true rule would be without one of its conditions, and so gets what that one declines.
const TOO_EAGER: [(&str, Op, Pattern, Rule); 11] = [
    ("(x % a) % b = x % b, for any b < a", UMod, CONSTANT, |s, ids| {
        chain(s, UMod, ids).filter(|(_, a, b)| b < a).map(|(x, ..)| Fold::rewrite(UMod, [x, ids[1]]))
    }),
    ("(x / a) / b = x / (a * b), though that wraps", UDiv, CONSTANT, |s, ids| {
        let ((x, a, b), width) = (chain(s, UDiv, ids)?, s.int(ids[1])?.width());
        (a.wrapping_mul(b) << (64 - width) != 0).then(|| with_constant(s, UDiv, x, a.wrapping_mul(b)))?
    }),
    ("x / 2^n = x >> n, though signed", SDiv, CONSTANT, |s, [x, k]| {
        let k = s.int(k).filter(|k| k.signed() > 1 && k.unsigned().is_power_of_two())?;
        with_constant(s, ShiftRightArithmetic, x, k.unsigned().ilog2().into())
    }),
    ("(x << n) >> n = x, with the sign", ShiftRightArithmetic, CONSTANT, |s, ids| {
        chain(s, ShiftLeftLogical, ids).filter(|(_, a, b)| a == b).and_then(|(x, ..)| s.forward(x))
    }),
    ("(x - y) - y = x", ISub, ANY, |s, [inner, y]| {
        s.operands_of(inner, ISub).filter(|&[_, other]| other == y).and_then(|[x, _]| s.forward(x))
    }),
    ("min(x, k) < k", ULessThan, CONSTANT, |s, [bounded, k]| {
        let [_, bound] = s.arguments_of(bounded, GlslStd450Op::UMin)?;
        (bound == k).then(|| s.splat(1))?
    }),
    ("x == x, though a NaN", FOrdEqual, Pattern::SAME, |s, _| s.splat(1)),
    ("x - x = 0, though a NaN", FSub, Pattern::SAME, |s, _| s.splat(0)),
    ("x + 0 = x, though -0", FAdd, CONSTANT, |s, [x, k]| (s.float(k)?.bits() == 0).then(|| s.forward(x))?),
    ("x * 0 = 0", FMul, CONSTANT, |s, [_, k]| (s.float(k)?.bits() == 0).then(|| s.splat(0))?),
    ("x / a = x * (1 / a)", FDiv, CONSTANT, |s, [x, k]| {
        let k = s.float(k).filter(|k| k.is_normal())?;
        with_constant(s, FMul, x, k.like(1.0 / k.to_f64()).bits())
    }),
];

/// Each gives a wrong answer where a true rule has one, so it goes in a registry of its own.
const MISTAKEN: [(&str, Op, Pattern, Rule); 3] = [
    ("(x << a) << b = x << (a + b), modulo the width", ShiftLeftLogical, CONSTANT, |s, ids| {
        let ((x, a, b), width) = (chain(s, ShiftLeftLogical, ids)?, s.int(ids[1])?.width());
        with_constant(s, ShiftLeftLogical, x, (a + b) % u64::from(width))
    }),
    ("(x >> a) >> b = 0, one place too soon", ShiftRightLogical, CONSTANT, |s, ids| {
        let ((_, a, b), width) = (chain(s, ShiftRightLogical, ids)?, s.int(ids[1])?.width());
        (a + b + 1 == u64::from(width)).then(|| s.splat(0))?
    }),
    ("(x >> a) >> b = 0 beyond the width, though signed", ShiftRightArithmetic, CONSTANT, |s, ids| {
        let ((_, a, b), width) = (chain(s, ShiftRightArithmetic, ids)?, s.int(ids[1])?.width());
        (a + b >= u64::from(width)).then(|| s.splat(0))?
    }),
];

fn outputs(program: &Program, module: &Module) -> [Vec<u32>; 3] {
    program.inputs.each_ref().map(|input| interpret(module, specialization(&program.specs), input))
}

/// `--nocapture` shows how many cases each takes.
#[test]
fn each_is_caught_within_the_cases_of_one_property() {
    let bases = [(&TOO_EAGER[..], Registry::standard().clone()), (&MISTAKEN[..], Registry::empty())];
    let mut at_large = Vec::new();
    for (rules, base) in bases {
        for &(name, op, second, rule) in rules {
            let mut registry = base.clone();
            registry.on(op, name).partial([Pattern::VARIABLE, second], rule);
            at_large.push((name, Pipeline::new(&Options::new()).with_registry(registry)));
        }
    }
    for (number, program) in sample(Floats::All, CASES as usize).enumerate() {
        let original = Module::from_words(&program.words).unwrap();
        let expected = outputs(&program, &original);
        at_large.retain(|(name, pipeline)| {
            let mut module = original.clone();
            pipeline.run(&mut module).unwrap();
            let actual = outputs(&program, &module);
            let is_caught = expected.iter().zip(&actual).any(|(a, b)| program.difference(a, b).is_some());
            if is_caught {
                println!("case {}: {name}", number + 1);
            }
            !is_caught
        });
        if at_large.is_empty() {
            return;
        }
    }
    panic!("not caught: {:?}", at_large.iter().map(|(name, _)| name).collect::<Vec<_>>());
}
