//! Recognizes the loop phis that plainly vary, which are nearly all of them.
//!
//! Assuming that a counter keeps its first value means folding everything computed from it, only
//! to take it all back at the back edge. This spares [`super::propagate`] that work.

use spirv::Op;

use super::decided_target;
use crate::analysis::BlockIndex;
use crate::grammar::Effect;
use crate::ir::{Id, Inst, Module};
use crate::passes::settle::Work;

/// Whether the loop at `header` has one exit, which the first test of a counter does not take.
pub(super) fn plainly_repeats(work: &mut Work<'_, '_>, header: BlockIndex) -> bool {
    let (module, cfg) = (&*work.module, &work.flow.cfg);
    let Some(construct) = work.flow.structure.headed_by(header) else { return false };
    let &[exit] = cfg.predecessors(construct.merge) else { return false };
    let branch = work.function.blocks[exit as usize].terminator();
    if module.inst(branch).op() != Op::BranchConditional {
        return false;
    }
    let test = module.def(module.inst(branch).id(0));
    let (
        Op::ULessThan | Op::SLessThan | Op::ULessThanEqual | Op::SLessThanEqual | Op::INotEqual,
        &[counter, limit],
    ) = (test.op(), test.operands())
    else {
        return false;
    };
    let is_entry = |source| cfg.rank(cfg.index(source)) < cfg.rank(header);
    let counter = module.def_id(Id(counter));
    if !work.function.blocks[header as usize].phis(module).any(|phi| phi == counter) {
        return false;
    }
    let Some((start, _)) = module.inst(counter).incoming().find(|&(_, source)| is_entry(source)) else {
        return false;
    };
    let first_test = work.constant_for(module.def_id(test.result()), &[start.0, limit]);
    let target =
        first_test.and_then(|outcome| decided_target(work.module, work.module.inst(branch), outcome));
    target.is_none_or(|target| work.flow.cfg.index(target) != construct.merge)
}

/// Whether `next`, the value that a back edge brings to `phi`, cannot be its first value again.
pub(super) fn plainly_differs(module: &Module, phi: Id, next: Id) -> bool {
    let is_unknowable =
        |def: Inst<'_>| def.effect() != Effect::Pure && !matches!(def.op(), Op::Phi | Op::Undef);
    let def = module.def(next);
    match (def.op(), def.operands()) {
        (Op::IAdd | Op::ISub | Op::FAdd, &[first, step]) if Id(first) == phi => {
            module.int_constant(Id(step)).is_some_and(|step| step != 0) || is_unknowable(module.def(Id(step)))
        }
        _ => is_unknowable(def),
    }
}
