//! Which loops are sure to end. Only those can be removed for doing nothing.

use spirv::Op;

use crate::analysis::BlockIndex;
use crate::ir::{Id, Module, Type, sign_extend};
use crate::passes::settle::Work;

/// If the loop at `header` counts up to a limit that it must reach, the block that tests for it.
/// That test runs on every trip, and is the only way to the merge block.
pub(super) fn counted_exit(work: &Work<'_, '_>, header: BlockIndex) -> Option<BlockIndex> {
    let (module, cfg) = (&*work.module, &work.flow.cfg);
    let merge = work.flow.structure.headed_by(header)?.merge;
    let (&[exit], &[first, second]) = (cfg.predecessors(merge), cfg.predecessors(header)) else {
        return None;
    };
    let back = if cfg.rank(first) > cfg.rank(second) { first } else { second };
    let branch = module.inst(work.function.blocks[exit as usize].terminator());
    let runs_each_trip = exit == header || exit == back || cfg.successors(header) == [exit];
    if !runs_each_trip
        || branch.op() != Op::BranchConditional
        || cfg.index(branch.id(2)) != merge
        || branch.id(1) == branch.id(2)
    {
        return None;
    }
    let test = module.def(branch.id(0));
    let &[tested, limit] = test.operands() else { return None };
    let back = work.function.blocks[back as usize].label;
    let step = work.function.blocks[header as usize].phis(module).find_map(|phi| {
        let phi = module.inst(phi);
        let (next, _) = phi.incoming().find(|&(_, source)| source == back)?;
        let sum = module.def(next);
        let is_counter =
            sum.op() == Op::IAdd && sum.id(0) == phi.result() && [phi.result(), next].contains(&Id(tested));
        is_counter.then(|| module.int_constant(sum.id(1)))?
    })?;
    is_reached(module, test.op(), step, Id(limit))?.then_some(exit)
}

/// Whether a counter that rises by `step` fails the comparison with `limit` before it wraps.
fn is_reached(module: &Module, comparison: Op, step: u64, limit: Id) -> Option<bool> {
    let (is_signed, is_strict) = match comparison {
        Op::ULessThan => (false, true),
        Op::SLessThan => (true, true),
        Op::ULessThanEqual => (false, false),
        Op::SLessThanEqual => (true, false),
        _ => return None,
    };
    let Type::Int { width, .. } = module.ty(module.type_of(limit)) else { return None };
    let largest = (1i128 << (width - u32::from(is_signed))) - 1;
    let read = |bits| if is_signed { sign_extend(bits, width).into() } else { i128::from(bits) };
    // A limit that is not constant may be as large as any, and may even change.
    let last_trip = module.int_constant(limit).map_or(largest, read) - i128::from(is_strict);
    Some(read(step) > 0 && last_trip + read(step) <= largest)
}
