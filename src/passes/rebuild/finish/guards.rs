//! The guards against endless loops that naga adds, in loops that end long before.
//!
//! A guard is a counter of 64 bits in two lanes, which leaves the loop when it has gone through all its values.
//! Its high lane changes only after the low one has wrapped, so it cannot end any of the first 2^32 trips.

use spirv::Op;

use super::termination;
use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, Draft, Exit};

/// Makes false the test of each guard in a loop that a counter of 32 bits ends. Says how many there were.
pub(super) fn remove(draft: &mut Draft) -> usize {
    let mut tests = Vec::new();
    for (header, block) in
        draft.blocks.iter_enumerated().filter(|(_, it)| it.is_loop_header && !it.is_removed)
    {
        let exits = block.construct.map_or(&[][..], |construct| &draft.blocks[construct.merge].predecessors);
        for &exit in exits.iter().filter(|_| exits.len() > 1) {
            let tester = termination::test_behind(draft, exit).0;
            if let Exit::Branch { condition, .. } = draft.blocks[tester].exit
                && is_guard(draft, header, condition) == Some(true)
                && termination::ends_within(draft, header, u32::BITS)
            {
                tests.push(condition);
            }
        }
    }
    for &test in &tests {
        let never = draft.bool(false);
        draft.rewrite(test, Op::CopyObject, &[never.0]);
    }
    tests.len()
}

/// Whether `condition` is `all(guard == last)`, where each trip does `guard ± (guard.y == last.y ? _ : 0, 1)`.
fn is_guard(draft: &Draft, header: BlockId, condition: Id) -> Option<bool> {
    let operands = |node: Id, op| {
        Some(draft.inst(draft.resolve(node))).filter(|it| it.op() == op).map(|it| it.operands())
    };
    let pair = |node, op| <[u32; 2]>::try_from(operands(node, op)?).ok().map(|ids| ids.map(Id));
    let constant_last = |[a, b]: [Id; 2]| if draft.module.is_constant(a) { [b, a] } else { [a, b] };
    let word = |node| {
        draft.module.int_constant(node).filter(|_| draft.inst(draft.type_of(node)).word(0) == u32::BITS)
    };
    let lanes = |vector| match pair(vector, Op::ConstantComposite) {
        Some([high, low]) => Some([word(high)? as u32, word(low)? as u32]),
        None => operands(vector, Op::ConstantNull).map(|_| [0; 2]),
    };

    let [guard, last] = constant_last(pair(Id(*operands(condition, Op::All)?.first()?), Op::IEqual)?);
    let &[first, _, next, _] = operands(guard, Op::Phi)? else { return None };
    let (step, [before, change]) = (pair(Id(next), Op::IAdd).map(|it| (1u32, it)))
        .or_else(|| pair(Id(next), Op::ISub).map(|it| (u32::MAX, it)))?;
    let [carry, one] = pair(change, Op::CompositeConstruct)?;
    let &[wraps, _, otherwise] = operands(carry, Op::Select)? else { return None };
    let [low, limit] = constant_last(pair(Id(wraps), Op::IEqual)?);
    let (first, last) = (lanes(Id(first))?, lanes(last)?);
    Some(
        draft[guard].block == header
            && before == guard
            && operands(low, Op::CompositeExtract)? == [guard.0, 1]
            && [word(one)?, word(Id(otherwise))?] == [1, 0]
            // The low lane comes to the limit with the last of its values, and the high one is not there yet.
            && (word(limit)? as u32).wrapping_add(step) == first[1]
            && first[0] != last[0],
    )
}
