//! Loops that do nothing, and provably end.
//!
//! A counter that steps by `s` wraps around through every value that is congruent to its start
//! modulo `2^k`, the largest power of two that divides `s`. So a test that it meets in every trip
//! ends the loop if it fails for `2^k` values in a row.

use spirv::Op;

use super::shape::{Finder, Loop};
use crate::analysis::BlockIndex;
use crate::grammar::Effect;
use crate::ir::{Id, Inst, InstId, Module, Type};
use crate::passes::settle::Work;

/// Each test costs a walk over the loop.
const MOST_TESTS: usize = 4;

/// A conditional branch that ends a loop sooner or later.
pub(super) struct Test {
    branch: InstId,
    leaves_if: bool,
}

impl Test {
    /// Has the first trip leave the loop, which pruning then removes.
    pub fn take_at_once(&self, work: &mut Work<'_, '_>) {
        let ty = work.module.type_of(work.module.inst(self.branch).id(0));
        let always =
            work.module.intern(if self.leaves_if { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[]);
        work.module.set_word(self.branch, 0, always.0);
    }
}

/// A test that is sure to end `shape`, if nothing in it has an effect, and it does not matter how
/// it is left. The caller checks that none of its values is used afterwards.
pub(super) fn ending_test(work: &Work<'_, '_>, shape: &Loop, finder: &Finder) -> Option<Test> {
    let (module, blocks, flow) = (&*work.module, &work.function.blocks, &*work.flow);
    let is_idle = |&block: &BlockIndex| {
        let runs_forward =
            |&next: &BlockIndex| next == shape.header || flow.cfg.rank(next) > flow.cfg.rank(block);
        !flow.cfg.is_reachable(block)
            || flow.cfg.successors(block).iter().all(runs_forward)
                && blocks[block as usize].insts.iter().all(|&inst| is_harmless(work, module.inst(inst)))
    };
    let is_indifferent = |phi: InstId| {
        let mut values =
            module.inst(phi).incoming().filter(|&(_, source)| finder.contains(shape, flow.cfg.index(source)));
        values
            .next()
            .is_none_or(|(first, _)| module.is_constant(first) && values.all(|(other, _)| other == first))
    };
    if !shape.blocks.iter().all(is_idle) || !blocks[shape.exit as usize].phis(module).all(is_indifferent) {
        return None;
    }
    let exits = flow.cfg.predecessors(shape.exit).iter().filter(|&&block| finder.contains(shape, block));
    exits.filter(|&&block| flow.dominators.dominates(block, shape.back)).take(MOST_TESTS).find_map(|&block| {
        let branch = blocks[block as usize].terminator();
        let (Op::BranchConditional, &[condition, if_true, ..]) =
            (module.inst(branch).op(), module.inst(branch).operands())
        else {
            return None;
        };
        let leaves_if = flow.cfg.index(Id(if_true)) == shape.exit;
        is_sure_to_give(work, shape, module.def(Id(condition)), leaves_if)?
            .then_some(Test { branch, leaves_if })
    })
}

fn is_harmless(work: &Work<'_, '_>, inst: Inst<'_>) -> bool {
    match inst.op() {
        Op::Branch | Op::BranchConditional | Op::Switch | Op::SelectionMerge | Op::LoopMerge => true,
        Op::FunctionCall => work.facts.summaries.of(inst.id(0)).is_pure,
        _ => inst.effect() != Effect::Writes && !work.facts.volatility.binds(work.module, inst),
    }
}

fn defines(work: &Work<'_, '_>, shape: &Loop, value: Id) -> bool {
    let def = work.module.def_id(value);
    !work.module.is_constant(value)
        && shape.blocks.iter().any(|&block| work.function.blocks[block as usize].insts.contains(&def))
}

/// Whether `compare` sets a counter against a fixed bound, and is `outcome` in some trip.
fn is_sure_to_give(work: &Work<'_, '_>, shape: &Loop, compare: Inst<'_>, outcome: bool) -> Option<bool> {
    use Op::*;
    let module = &*work.module;
    // Whether it holds of a first operand that is below, at, and above the second.
    let (mut holds, is_signed) = match compare.op() {
        IEqual => ([false, true, false], false),
        INotEqual => ([true, false, true], false),
        op @ (ULessThan | SLessThan) => ([true, false, false], op == SLessThan),
        op @ (ULessThanEqual | SLessThanEqual) => ([true, true, false], op == SLessThanEqual),
        op @ (UGreaterThan | SGreaterThan) => ([false, false, true], op == SGreaterThan),
        op @ (UGreaterThanEqual | SGreaterThanEqual) => ([false, true, true], op == SGreaterThanEqual),
        _ => return None,
    };
    let (step, bound) =
        step_of(work, shape, compare.id(0)).map(|step| (step, compare.id(1))).or_else(|| {
            holds.reverse();
            Some((step_of(work, shape, compare.id(1))?, compare.id(0)))
        })?;
    let Type::Int { width, .. } = module.ty(module.type_of(bound)) else { return None };
    if module.ty(compare.ty()) != Type::Bool || module.def(bound).op() == Undef || defines(work, shape, bound)
    {
        return None;
    }
    // Those below and above an unknown bound may be none. Both together are in a row, by wrapping.
    let below = module.int_constant(bound).map(|bits| u128::from(bits ^ u64::from(is_signed) << (width - 1)));
    let counts = below.map_or([0, 1, 0], |below| [below, 1, (1 << width) - 1 - below]);
    let run: u128 =
        counts.into_iter().zip(holds).filter(|&(_, holds)| holds == outcome).map(|(count, _)| count).sum();
    Some(run >= 1 << step.trailing_zeros())
}

/// The constant by which `value` changes from trip to trip, if it is a counter or its next value.
fn step_of(work: &Work<'_, '_>, shape: &Loop, value: Id) -> Option<u64> {
    let (module, blocks) = (&*work.module, &work.function.blocks);
    let counter = increment(module, value).map_or(value, |(counter, _)| counter);
    let phi = blocks[shape.header as usize]
        .phis(module)
        .map(|phi| module.inst(phi))
        .find(|phi| phi.result() == counter)?;
    let (next, _) = phi.incoming().find(|&(_, source)| source == blocks[shape.back as usize].label)?;
    increment(module, next).filter(|&(base, step)| base == counter && step != 0).map(|(_, step)| step)
}

/// What `value` adds a constant to, or takes one from, and that constant.
fn increment(module: &Module, value: Id) -> Option<(Id, u64)> {
    let def = module.def(value);
    let with = |base: usize| Some((def.id(base), module.int_constant(def.id(1 - base))?));
    match def.op() {
        Op::IAdd => with(0).or_else(|| with(1)),
        Op::ISub => with(0),
        _ => None,
    }
}
