//! Finding what values are equal to, inside one function.

mod components;
mod counters;
mod propagate;
pub(super) mod restrictions;
mod rewrite;
mod simplify;

pub(super) use propagate::Propagator;
pub(super) use simplify::Simplifier;

use spirv::Op;

use crate::ir::{Id, Inst, Module};

/// Whether the values of type `ty` have components.
#[inline]
fn is_composite(module: &Module, ty: Id) -> bool {
    matches!(module.def(ty).op(), Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct)
}

/// The one label that `terminator` can branch to when its condition or selector is `selector`.
#[inline]
pub(super) fn decided_target(module: &Module, terminator: Inst<'_>, selector: Id) -> Option<Id> {
    match terminator.op() {
        Op::BranchConditional if terminator.id(1) == terminator.id(2) => Some(terminator.id(1)),
        Op::BranchConditional => Some(terminator.id(if module.bool_constant(selector)? { 1 } else { 2 })),
        Op::Switch => {
            let default = terminator.id(1);
            let Some(value) = module.int_constant(selector) else {
                return terminator.targets().all(|target| target == default).then_some(default);
            };
            // A case literal may be sign-extended beyond the selector's width.
            let width = module.def(module.type_of(selector)).word(0);
            let mut matches =
                terminator.cases().filter(|(literal, _)| (literal ^ value) << (64 - width) == 0);
            Some(matches.next().map_or(default, |(_, label)| label))
        }
        _ => None,
    }
}
