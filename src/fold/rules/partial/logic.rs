//! Identities of booleans and of `OpSelect`.

use spirv::Op::*;

use super::parts::with_path;
use super::{ANY, CONSTANT, ONE, SAME, ZERO, of};
use crate::analysis::Marks;
use crate::fold::evaluate::Row;
use crate::fold::lanes::Lanes;
use crate::fold::rules::relation;
use crate::fold::{Arg, Fold, Outcome, Pattern, Registry, Site, Value};
use crate::ir::Id;

pub(super) fn add(rules: &mut Registry) {
    booleans(rules);
    selects(rules);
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
    rules
        .on(BitwiseAnd, "through-select")
        .also(relation::INTEGER.map(|each| each.0))
        .also(relation::FLOAT.map(|each| each.0))
        .doc("(c ? a : b) == k is c ? (a == k) : (b == k), for constants")
        .commutative()
        .partial([of(&[Select]), CONSTANT], |s, [x, _]| through_select(s, x));
    rules
        .on(SConvert, "convert-select")
        .also([UConvert, ConvertSToF, ConvertUToF, SNegate])
        .doc("f(c ? a : b) = c ? f(a) : f(b), for constants")
        .partial([of(&[Select])], |s, [x]| through_select(s, x));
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

/// Evaluates this lane-wise instruction for both arms of its operand `select`.
fn through_select(s: &Site<'_>, select: Id) -> Option<Fold> {
    let [condition, if_true, if_false] = s.operands_of(select, Select)?;
    let is_movable = s.is_constant(if_true) && s.is_constant(if_false);
    if !is_movable
        || s.shape(s.ty).is_none()
        || !s.is_usable(s.ty)
        || s.env.decorations.marks(s.result).contains(Marks::BINDING)
    {
        return None;
    }
    let evaluate = |arm: Id| {
        let operands: smallvec::SmallVec<[u32; 2]> =
            s.words.iter().map(|&id| if id == select.0 { arm.0 } else { id }).collect();
        match s.registry.fold(s.module, s.env, s.op, s.ty, s.result, &operands) {
            Outcome::Folded { fold: Fold::Const(value), .. } => Some(Arg::Const(s.ty, value)),
            _ => None,
        }
    };
    Some(Fold::rewrite(Select, [condition.into(), evaluate(if_true)?, evaluate(if_false)?]))
}
