//! What the first test of a loop's counter says about the loop.
//!
//! Nearly every loop either runs no trips or has phis that plainly vary. Telling those apart by
//! their shape spares [`super::propagate`] from folding everything that is computed from a counter,
//! only to take it all back at the back edge.

use spirv::Op;

use super::decided_target;
use crate::analysis::{BlockIndex, Cfg};
use crate::grammar::Effect;
use crate::ir::{Id, Inst, Module};
use crate::passes::settle::Work;

/// What happens when a loop first compares its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstTest {
    Leaves,
    /// It goes on, or may.
    Stays,
}

/// The outcome for a loop with one way in and one way out, which is taken or not before the body.
pub(super) fn first_test(work: &mut Work<'_, '_>, header: BlockIndex) -> Option<FirstTest> {
    let (module, cfg) = (&*work.module, &work.flow.cfg);
    let merge = work.flow.structure.headed_by(header)?.merge;
    let (&[exit], 2) = (cfg.predecessors(merge), cfg.predecessors(header).len()) else { return None };
    let branch = work.function.blocks[exit as usize].terminator();
    if module.inst(branch).op() != Op::BranchConditional || exit != header && cfg.successors(header) != [exit]
    {
        return None;
    }
    let test = module.def_id(work.cx.changes.resolve(module.inst(branch).id(0)));
    let (true, &[counter, limit]) =
        ((Op::IEqual..=Op::SLessThanEqual).contains(&module.inst(test).op()), module.inst(test).operands())
    else {
        return None;
    };
    // A load that has just been promoted is still a copy.
    let mut current = |id| {
        let def = module.def(Id(id));
        work.cx.changes.resolve(if def.op() == Op::CopyObject { def.id(0) } else { Id(id) })
    };
    let counter = module.def_id(current(counter));
    let counter = work.function.blocks[header as usize].phis(module).find(|&phi| phi == counter)?;
    let operands = [start(work.flow.cfg.rank(header), &work.flow.cfg, module.inst(counter))?.0, limit]
        .map(|id| current(id).0);
    let outcome = operands
        .iter()
        .all(|&id| module.is_constant(Id(id)))
        .then(|| work.constant_for(test, &operands))
        .flatten();
    let target = outcome.and_then(|outcome| decided_target(work.module, work.module.inst(branch), outcome));
    Some(if target.is_some_and(|target| work.flow.cfg.index(target) == merge) {
        FirstTest::Leaves
    } else {
        FirstTest::Stays
    })
}

/// The value that a phi has on entering the loop whose header has this rank.
pub(super) fn start(rank: u32, cfg: &Cfg, phi: Inst<'_>) -> Option<Id> {
    phi.incoming().find(|&(_, source)| cfg.rank(cfg.index(source)) < rank).map(|(value, _)| value)
}

/// Whether `next`, the value that a back edge brings to `phi`, cannot be its first value again.
/// `is_varying` knows that of some other phis.
pub(super) fn plainly_differs(module: &Module, phi: Id, next: Id, is_varying: &impl Fn(Id) -> bool) -> bool {
    const DEEPEST: usize = 4;
    let def = module.def(next);
    matches!(def.op(), Op::IAdd | Op::ISub)
        && def.id(0) == phi
        && module.int_constant(def.id(1)).is_some_and(|step| step != 0)
        || is_unknowable(module, def, DEEPEST, is_varying)
}

fn is_unknowable(module: &Module, def: Inst<'_>, depth: usize, is_varying: &impl Fn(Id) -> bool) -> bool {
    use Op::*;
    match def.op() {
        Phi => is_varying(def.result()),
        // No constant operand absorbs another in these.
        IAdd | ISub | FAdd | FSub | FMul | Dot | VectorTimesScalar | FConvert | ConvertUToF | ConvertSToF => {
            depth != 0 && def.ids().any(|id| is_unknowable(module, module.def(id), depth - 1, is_varying))
        }
        op => op != Undef && def.effect() != Effect::Pure,
    }
}
