//! Identities of booleans and of `OpSelect`.

use spirv::GlslStd450Op as Glsl;
use spirv::Op::*;

use super::integer::SHIFTS;
use super::parts::with_path;
use super::{ANY, CONSTANT, ONE, SAME, ZERO, of};
use crate::analysis::Marks;
use crate::fold::evaluate::Row;
use crate::fold::lanes::Lanes;
use crate::fold::rules::relation;
use crate::fold::{Arg, Fold, Pattern, Registry, Site, Value};
use crate::ir::{Id, Type};

pub(super) fn add(rules: &mut Registry) {
    booleans(rules);
    selects(rules);
    choices(rules);
}

fn booleans(rules: &mut Registry) {
    let not = |x| Some(Fold::rewrite(LogicalNot, [x]));
    for (op, neutral, absorbing) in [(LogicalAnd, ONE, ZERO), (LogicalOr, ZERO, ONE)] {
        rules
            .on(op, "logical-neutral")
            .doc("x && true = x || false = x")
            .commutative()
            .partial([ANY, neutral], |s, [x, _]| s.forward(x));
        rules
            .on(op, "logical-absorbing")
            .doc("x && false = false; x || true = true")
            .commutative()
            .partial([ANY, absorbing], |s, [_, k]| s.forward(k));
    }
    for (op, keeps, inverts) in [(LogicalEqual, ONE, ZERO), (LogicalNotEqual, ZERO, ONE)] {
        rules
            .on(op, "logical-compare-keeps")
            .doc("(x == true) = (x != false) = x")
            .commutative()
            .partial([ANY, keeps], |s, [x, _]| s.forward(x));
        rules
            .on(op, "logical-compare-inverts")
            .doc("(x == false) = (x != true) = !x")
            .commutative()
            .partial([ANY, inverts], move |_, [x, _]| not(x));
        rules
            .on(op, "logical-compare-self")
            .doc("(x == x) = true; (x != x) = false")
            .partial([ANY, SAME], move |s, _| s.splat((op == LogicalEqual).into()));
    }
    rules
        .on(Any, "any-all-known-lanes")
        .also([All])
        .doc("any(c, true) = true; all(c, false) = false; any(c, false) = all(c, true) = c")
        .partial([of(&[CompositeConstruct])], |s, [vector]| {
            let parts = s.inner(vector).filter(|def| def.op() == CompositeConstruct)?;
            let decisive = s.op == Any;
            if parts.ids().any(|part| s.module.bool_constant(part) == Some(decisive)) {
                return s.splat(decisive.into());
            }
            let mut open = parts.ids().filter(|&part| s.module.bool_constant(part).is_none());
            s.forward(open.next().filter(|_| open.next().is_none())?)
        });
    rules
        .on(LogicalNot, "not-not")
        .doc("!!x = x")
        .partial([of(&[LogicalNot])], |s, [x]| s.forward(s.operands_of::<1>(x, LogicalNot)?[0]));
    rules
        .on(LogicalNot, "not-comparison")
        .doc("!(x < y) = x >= y; for floats, ordered and unordered change places")
        .partial([Pattern::VARIABLE], |s, [x]| {
            let op = s.module.def(x).op();
            Some(Fold::rewrite(relation::inverse(op)?, s.operands_of::<2>(x, op)?))
        });
}

fn selects(rules: &mut Registry) {
    rules
        .on(Select, "select-const")
        .doc("a constant condition picks an operand, or lanes of both")
        .partial([CONSTANT, ANY, ANY], select_by_constant);
    rules
        .on(Select, "select-same")
        .doc("c ? x : x = x")
        .partial([ANY, ANY, SAME], |s, [_, x, _]| s.forward(x));
    rules.on(Select, "select-equal").doc("c ? a : b = a, if the two constants have the same bits").partial(
        [ANY, CONSTANT, CONSTANT],
        |s, [_, a, b]| {
            let is_equal = |index| s.lane(a, index).is_some_and(|bits| s.lane(b, index) == Some(bits));
            (0..s.lane_count(a)?).all(is_equal).then(|| s.forward(a))?
        },
    );
    rules
        .on(Select, "select-true-false")
        .doc("c ? true : false = c")
        .partial([ANY, ONE, ZERO], |s, [c, _, _]| s.forward(c));
    rules
        .on(Select, "select-false-true")
        .doc("c ? false : true = !c")
        .partial([ANY, ZERO, ONE], |s, [c, _, _]| {
            (s.type_of(c) == s.ty).then(|| Fold::rewrite(LogicalNot, [c]))
        });
    rules
        .on(Select, "select-not")
        .doc("!c ? x : y = c ? y : x")
        .partial([of(&[LogicalNot]), ANY, ANY], |s, [c, x, y]| {
            s.operands_of(c, LogicalNot).map(|[c]| Fold::rewrite(Select, [c, y, x]))
        });
    for (arm, patterns) in [(1, [ANY, of(&[Select]), ANY]), (2, [ANY, ANY, of(&[Select])])] {
        rules
            .on(Select, "select-nested")
            .doc("c ? (c ? x : y) : z = c ? x : z, and likewise in the other arm")
            .partial(patterns, move |s, outer| {
                let inner: [Id; 3] = s.operands_of(outer[arm], Select)?;
                s.is_same(inner[0], outer[0]).then(|| s.with_operand(arm, inner[arm]))
            });
    }
}

/// Operations on a choice between constants.
fn choices(rules: &mut Registry) {
    rules
        .on(IAdd, "through-select")
        .also([ISub, IMul, UDiv, SDiv, UMod, SRem, SMod, BitwiseAnd, BitwiseOr, BitwiseXor])
        .also(SHIFTS)
        .also([FAdd, FSub, FMul, FDiv, FRem, FMod, VectorTimesScalar])
        .also([Glsl::UMin, Glsl::UMax, Glsl::SMin, Glsl::SMax, Glsl::FMin, Glsl::FMax, Glsl::NMin, Glsl::NMax])
        .also(relation::INTEGER)
        .also(relation::FLOAT.map(|each| each.0))
        .doc("(c ? a : b) + k = c ? (a + k) : (b + k) for constants, and so on; k may be such a choice on c too")
        .commutative()
        .partial([of(&[Select]), CONSTANT | of(&[Select])], |s, [x, _]| through_select::<2>(s, x));
    rules
        .on(SConvert, "convert-select")
        .also([UConvert, FConvert, ConvertSToF, ConvertUToF, ConvertFToS, ConvertFToU, Bitcast])
        .also([SNegate, FNegate, Not, CompositeExtract])
        .also([
            Glsl::SAbs,
            Glsl::FAbs,
            Glsl::Floor,
            Glsl::Ceil,
            Glsl::Sqrt,
            Glsl::InverseSqrt,
            Glsl::Exp2,
            Glsl::Log2,
        ])
        .doc("f(c ? a : b) = c ? f(a) : f(b), for constants")
        .partial([of(&[Select])], |s, [x]| through_select::<1>(s, x));
}

fn select_by_constant(s: &Site<'_>, [condition, if_true, if_false]: [Id; 3]) -> Option<Fold> {
    let module = s.module;
    let condition = Lanes::new(module, module.type_of(condition), &Value::of(module, condition)?)?.bits;
    if condition.iter().all(|&lane| lane == condition[0]) {
        return s.forward(if condition[0] != 0 { if_true } else { if_false });
    }
    if let [Some(if_true), Some(if_false)] = [if_true, if_false].map(|arm| Lanes::of(module, arm)) {
        let lanes = condition.iter().zip(if_true.bits.iter().zip(&if_false.bits));
        return s.lanes(&lanes.map(|(&pick, (&a, &b))| if pick != 0 { a } else { b }).collect::<Row<_>>());
    }
    let count = s.shape(s.ty)?.1 as u32;
    let picks = (0..count).zip(condition);
    if let (Some(if_true), Some(if_false)) = (Value::of(module, if_true), Value::of(module, if_false)) {
        let lanes =
            picks.map(|(index, pick)| if pick != 0 { &if_true } else { &if_false }.member(module, index));
        return Some(Fold::Const(Value::Composite(lanes.collect::<Option<_>>()?)));
    }
    let indices: Vec<u32> =
        picks.map(|(index, pick)| if pick != 0 { index } else { count + index }).collect();
    Some(with_path(VectorShuffle, [if_true.into(), if_false.into()], &indices))
}

/// Evaluates this instruction, which takes `N` values, for both ways that its operand `select` can go.
fn through_select<const N: usize>(s: &Site<'_>, select: Id) -> Option<Fold> {
    let [condition, ..] = s.operands_of::<3>(select, Select)?;
    let arms = s.operands().first_chunk::<N>()?.map(|id| match s.operands_of(Id(id), Select) {
        Some([other, if_true, if_false]) if s.is_same(other, condition) => [if_true, if_false],
        _ => [Id(id); 2],
    });
    if !arms.as_flattened().iter().all(|&arm| s.is_constant(arm)) {
        return None;
    }
    // The condition suits a result with the lanes of `select`, and any scalar if it is one itself.
    let lanes = |ty| if let Type::Vector { count, .. } = s.module.ty(ty) { Some(count) } else { None };
    let is_suited = [select, condition].into_iter().any(|id| lanes(s.type_of(id)) == lanes(s.ty));
    let is_plain = !s.env.decorations.marks(s.result).contains(Marks::DECORATED);
    if !(is_suited && is_plain && s.shape(s.ty).is_some() && s.is_usable(s.ty)) {
        return None;
    }
    let evaluate = |way: usize| Some(Arg::Const(s.ty, s.evaluate(&arms.map(|arms| arms[way]))?));
    Some(Fold::rewrite(Select, [condition.into(), evaluate(0)?, evaluate(1)?]))
}
