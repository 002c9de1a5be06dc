//! Replaces calls with the bodies of their callees.
//!
//! [`plan`] chooses the calls from the bottom of the call graph up, where sizes are known. They are
//! then [expanded](splice) from the top down, and only in the functions that will survive, so the
//! cost is that of the code that results however deep the calls go.

mod plan;
mod returns;
mod scopes;
mod splice;

use super::carry::Crossings;
use super::copy::Copier;
use super::settle::Steps;
use super::{Builtin, Changed, Context};
use crate::analysis::Flow;
use crate::ir::Module;

/// What the parts of the pass share.
struct Inliner<'a, 'c> {
    module: &'a mut Module,
    cx: &'a mut Context<'c>,
    is_structured: bool,
    flow: Flow,
    copier: Copier,
    crossings: Crossings,
}

/// Inlines what is worth it. Unreachable blocks must have been pruned.
pub(super) fn run(module: &mut Module, cx: &mut Context<'_>) {
    let _ = cx.measure(Builtin::Inline.name(), |cx| {
        let is_structured = cx.env.features.is_shader();
        let (flow, copier, crossings) = Default::default();
        let mut inliner = Inliner { module, cx, is_structured, flow, copier, crossings };
        let mut plan = inliner.plan();
        let (mut pieces, mut calls) = (splice::Pieces::default(), 0);
        for index in std::mem::take(&mut plan.hosts) {
            let mut function = inliner.module.functions[index].clone();
            calls += inliner.expand(&mut plan, &mut pieces, &mut function);
            inliner.cx.settled[function.id] = Steps::empty();
            inliner.module.functions[index] = function;
        }
        Changed::count(calls)
    });
    // A body that was prepared and then not used leaves its decorations behind.
    cx.is_untidy = true;
}
