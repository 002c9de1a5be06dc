//! Which loops are sure to end. Only those can be removed for doing nothing.
//!
//! A counter that steps by `s` wraps around through every value that is congruent to its start
//! modulo `2^k`, the largest power of two that divides `s`. So a test that it meets in every trip
//! ends the loop if it fails for `2^k` values in a row. A counter that is halved ends up at zero.

use spirv::Op;

use crate::analysis::{BlockIndex, Flow};
use crate::ir::{Function, Id, Inst, Module, Type};
use crate::passes::settle::Work;
use crate::passes::values::decided_target;

/// Each test may cost a walk through the loop.
const MOST_TESTS: usize = 4;

/// Whether the loop at `header` makes finitely many trips. The loops inside it are not considered.
pub(super) fn is_sure_to_end(work: &mut Work<'_, '_>, header: BlockIndex) -> bool {
    work.flow.update_dominators();
    let (module, function, flow) = (&*work.module, &*work.function, &*work.flow);
    let Some(construct) = flow.structure.headed_by(header) else { return false };
    let repeats = |&source: &BlockIndex| {
        let end = module.inst(function.blocks[source as usize].terminator());
        let label = function.blocks[header as usize].label;
        flow.dominators.dominates(header, source)
            && decided_target(module, end, end.id(0)).is_none_or(|target| target == label)
    };
    let mut back_edges = flow.cfg.predecessors(header).iter().copied().filter(repeats);
    let (Some(back), None) = (back_edges.next(), back_edges.next()) else {
        return !flow.cfg.predecessors(header).iter().any(repeats);
    };
    let shape = Loop { module, function, flow, header, back };
    let tests = flow.cfg.predecessors(construct.merge).iter().copied();
    let mut tests = tests
        .filter(|&block| flow.dominators.dominates(header, block) && flow.dominators.dominates(block, back))
        .take(MOST_TESTS);
    tests.any(|block| {
        let branch = module.inst(function.blocks[block as usize].terminator());
        branch.op() == Op::BranchConditional
            && shape.is_sure_to_give(
                block,
                module.def(branch.id(0)),
                flow.cfg.index(branch.id(1)) == construct.merge,
            ) == Some(true)
    })
}

struct Loop<'a> {
    module: &'a Module,
    function: &'a Function,
    flow: &'a Flow,
    header: BlockIndex,
    /// The block with the back edge.
    back: BlockIndex,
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
    /// Whether `compare`, which `block` branches on, sets a counter against a bound and is `outcome`
    /// in some trip.
    fn is_sure_to_give(&self, block: BlockIndex, compare: Inst<'_>, outcome: bool) -> Option<bool> {
        use Op::*;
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
        let (change, bound) =
            self.change_of(compare.id(0)).map(|change| (change, compare.id(1))).or_else(|| {
                leaves.reverse();
                Some((self.change_of(compare.id(1))?, compare.id(0)))
            })?;
        let Type::Int { width, .. } = self.module.ty(self.module.type_of(bound)) else { return None };
        // Each value as the number of those below it.
        let rank = |bits: u64| u128::from(bits ^ u64::from(is_signed) << (width - 1));
        let below = self.module.int_constant(bound).map(rank);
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
                step % 2 == 1 && leaves[1] && (leaves[0] || leaves[2] || self.is_invariant(bound, block))
            }
        })
    }

    /// Whether `value`, which `user` uses, is the same in every trip.
    fn is_invariant(&self, value: Id, user: BlockIndex) -> bool {
        let def = self.module.def_id(value);
        let inward =
            |&block: &BlockIndex| self.flow.dominators.parent(block).filter(|_| block != self.header);
        let mut dominators = std::iter::successors(Some(user), inward);
        self.module.def(value).op() != Op::Undef
            && dominators.all(|block| !self.function.blocks[block as usize].insts.contains(&def))
    }

    /// How `value` changes, if it is a counter or its next value.
    fn change_of(&self, value: Id) -> Option<Change> {
        let blocks = &self.function.blocks;
        let counter = self.update(value).map_or(value, |(counter, _)| counter);
        let mut phis = blocks[self.header as usize].phis(self.module).map(|phi| self.module.inst(phi));
        let phi = phis.find(|phi| phi.result() == counter)?;
        let (next, _) = phi.incoming().find(|&(_, source)| source == blocks[self.back as usize].label)?;
        let (_, change) = self.update(next).filter(|&(base, _)| base == counter)?;
        // A test of some other update of the counter may skip values, or never see zero.
        if value != counter && value != next {
            return None;
        }
        let is_positive = |(start, _)| start == next || self.top_bit(start) == Some(false);
        (self.module.def(next).op() != Op::ShiftRightArithmetic || phi.incoming().all(is_positive))
            .then_some(change)
    }

    fn top_bit(&self, constant: Id) -> Option<bool> {
        let bits = self.module.int_constant(constant)?;
        Some(bits >> (self.module.def(self.module.type_of(constant)).word(0) - 1) != 0)
    }

    /// What `value` is computed from and how, if that would suit a counter.
    fn update(&self, value: Id) -> Option<(Id, Change)> {
        let def = self.module.def(value);
        let with = |base: usize| Some((def.id(base), self.module.int_constant(def.id(1 - base))?));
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
