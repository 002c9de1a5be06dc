//! Which loops are sure to end. Only those can be removed for doing nothing.
//!
//! A counter that steps by `s` wraps around through every value that is congruent to its start
//! modulo `2^k`, the largest power of two that divides `s`. So a test that it meets in every trip
//! ends the loop if it fails for `2^k` values in a row. A counter that is halved ends up at zero.

use spirv::Op;

use crate::analysis::{Comparison, Order};
use crate::ir::{Id, Type};
use crate::passes::rebuild::draft::{BlockId, Change, Draft, EdgeId, Exit};

/// Whether the loop at `header` makes finitely many trips. The loops inside it are not considered.
pub(super) fn is_sure_to_end(draft: &Draft, header: BlockId) -> bool {
    ends_within(draft, header, u64::BITS)
}

/// Whether it makes 2^`bits` trips at most.
pub(super) fn ends_within(draft: &Draft, header: BlockId, bits: u32) -> bool {
    let (Some(construct), &[_, back]) =
        (draft.blocks[header].construct, &draft.blocks[header].predecessors[..])
    else {
        return false;
    };
    let latch = draft.edges[back].from;
    let never_repeats = match draft.blocks[latch].exit {
        Exit::Branch { condition, edges, .. } => {
            draft.module.bool_constant(condition) == Some(edges[1] == back)
        }
        _ => draft.blocks[latch].predecessors.is_empty(),
    };
    let ends_it = |&exit: &EdgeId| {
        let (block, edge) = test_behind(draft, exit);
        let Exit::Branch { condition, edges, .. } = draft.blocks[block].exit else { return false };
        // Only a block of the walk's own has its place in the dominator tree.
        let block = draft.blocks[block].place;
        draft.dominates(block, latch)
            && Loop { draft, header, bits }.is_sure_to_give(condition, edge == edges[0]) == Some(true)
    };
    never_repeats || draft.blocks[construct.merge].predecessors.iter().any(ends_it)
}

/// The last block that chooses on the way to `edge`, and the edge by which it does.
pub(super) fn test_behind(draft: &Draft, mut edge: EdgeId) -> (BlockId, EdgeId) {
    loop {
        let block = draft.edges[edge].from;
        match (&draft.blocks[block].exit, &draft.blocks[block].predecessors[..]) {
            (Exit::Jump(_), &[earlier]) => edge = earlier,
            _ => return (block, edge),
        }
    }
}

struct Loop<'a> {
    draft: &'a Draft,
    header: BlockId,
    /// The width of the widest counter that will do.
    bits: u32,
}

impl Loop<'_> {
    /// Whether `condition` sets a counter against a bound, and is `outcome` in some trip.
    fn is_sure_to_give(&self, condition: Id, outcome: bool) -> Option<bool> {
        let (module, compare) = (&self.draft.module, self.draft.inst(condition));
        let Comparison { order, is_signed } = Comparison::of(compare.op(), outcome)?;
        let is_signed = is_signed == Some(true);
        let mut leaves = [Order::LT, Order::EQ, Order::GT].map(|it| order.contains(it));
        let [a, b] = [0, 1].map(|at| self.draft.resolve(compare.id(at)));
        let (change, bound) = self.change_of(a).map(|change| (change, b)).or_else(|| {
            leaves.reverse();
            Some((self.change_of(b)?, a))
        })?;
        let Type::Int { width, .. } = module.ty(module.type_of(bound)) else { return None };
        if width > self.bits {
            return None;
        }
        // Each value as the number of those below it.
        let rank = |bits: u64| u128::from(bits ^ u64::from(is_signed) << (width - 1));
        let below = module.int_constant(bound).map(rank);
        Some(match (change, below) {
            (Change::Halving, _) => leaves[(rank(0).cmp(&below?) as i8 + 1) as usize],
            (Change::Step(step), Some(below)) => {
                // Those above and those below are in a row, by wrapping.
                let counts = [below, 1, (1 << width) - 1 - below].into_iter().zip(leaves);
                counts.filter(|&(_, leaves)| leaves).map(|(count, _)| count).sum::<u128>()
                    >= 1 << step.trailing_zeros()
            }
            // No bound, even one that changes, is beyond the least or the greatest value.
            (Change::Step(step), None) => {
                step % 2 != 0 && leaves[1] && (leaves[0] || leaves[2] || self.is_invariant(bound))
            }
        })
    }

    /// Whether `value` is the same in every trip.
    fn is_invariant(&self, value: Id) -> bool {
        self.draft.op(value) != Op::Undef && self.draft.blocks[self.draft[value].block].place < self.header
    }

    /// How `value` changes, if it is a counter or its next value. Anything else computed from one may skip the bound.
    fn change_of(&self, value: Id) -> Option<Change> {
        let operands = self.draft.inst(value).ids().take(2).map(|id| self.draft.resolve(id));
        let mut phis = operands.chain([value]).filter(|&it| self.draft[it].block == self.header);
        phis.find_map(|phi| self.draft.counter(phi).filter(|it| [phi, it.next].contains(&value)))
            .map(|counter| counter.change)
    }
}
