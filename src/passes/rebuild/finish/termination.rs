//! Which loops are sure to end. Only those can be removed for doing nothing.
//!
//! A counter that steps by `s` wraps around through every value that is congruent to its start
//! modulo `2^k`, the largest power of two that divides `s`. So a test that it meets in every trip
//! ends the loop if it fails for `2^k` values in a row. A counter that is halved ends up at zero.

use spirv::Op;

use crate::ir::{Id, Type};
use crate::passes::rebuild::draft::{BlockId, Draft, EdgeId, Exit};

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

/// How a counter changes from trip to trip.
#[derive(Clone, Copy)]
enum Change {
    /// It gains or loses this much, which is not zero.
    Step(u64),
    /// It loses a bit at least, until it is zero.
    Halving,
}

impl Loop<'_> {
    /// Whether `condition` sets a counter against a bound, and is `outcome` in some trip.
    fn is_sure_to_give(&self, condition: Id, outcome: bool) -> Option<bool> {
        use Op::*;
        let (module, compare) = (&self.draft.module, self.draft.inst(condition));
        // Whether it holds of a first operand that is below, at, and above the second.
        let (holds, is_signed) = match compare.op() {
            IEqual => ([false, true, false], false),
            INotEqual => ([true, false, true], false),
            op @ (ULessThan | SLessThan) => ([true, false, false], op == SLessThan),
            op @ (ULessThanEqual | SLessThanEqual) => ([true, true, false], op == SLessThanEqual),
            op @ (UGreaterThan | SGreaterThan) => ([false, false, true], op == SGreaterThan),
            op @ (UGreaterThanEqual | SGreaterThanEqual) => ([false, true, true], op == SGreaterThanEqual),
            _ => return None,
        };
        let mut leaves = holds.map(|holds| holds == outcome);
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
                step % 2 == 1 && leaves[1] && (leaves[0] || leaves[2] || self.is_invariant(bound))
            }
        })
    }

    /// Whether `value` is the same in every trip.
    fn is_invariant(&self, value: Id) -> bool {
        self.draft.op(value) != Op::Undef && self.draft.blocks[self.draft[value].block].place < self.header
    }

    /// How `value` changes, if it is a counter or its next value.
    fn change_of(&self, value: Id) -> Option<Change> {
        let counter = self.update(value).map_or(value, |(counter, _)| counter);
        let phi = Some(self.draft.inst(counter))
            .filter(|it| it.op() == Op::Phi && self.draft[counter].block == self.header)?;
        let &[start, _, next, _] = phi.operands() else { return None };
        let next = self.draft.resolve(Id(next));
        let (_, change) = self.update(next).filter(|&(base, _)| base == counter)?;
        // A test of some other update of the counter may skip values, or never see zero.
        let is_arithmetic = self.draft.op(next) == Op::ShiftRightArithmetic;
        ((value == counter || value == next) && (!is_arithmetic || self.top_bit(Id(start)) == Some(false)))
            .then_some(change)
    }

    fn top_bit(&self, constant: Id) -> Option<bool> {
        let bits = self.draft.module.int_constant(constant)?;
        Some(bits >> (self.draft.inst(self.draft.type_of(constant)).word(0) - 1) != 0)
    }

    /// What `value` is computed from and how, if that would suit a counter.
    fn update(&self, value: Id) -> Option<(Id, Change)> {
        let def = self.draft.inst(value);
        let operand = |at| self.draft.resolve(def.id(at));
        let with = |base: usize| Some((operand(base), self.draft.module.int_constant(operand(1 - base))?));
        let step = |(base, step)| (step != 0).then_some((base, Change::Step(step)));
        match def.op() {
            Op::IAdd => step(with(0).or_else(|| with(1))?),
            Op::ISub => step(with(0)?),
            Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                with(0).filter(|(_, amount)| (1..8).contains(amount)).map(|(base, _)| (base, Change::Halving))
            }
            _ => None,
        }
    }
}
