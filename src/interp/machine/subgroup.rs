//! Runs the invocations of a subgroup in lockstep, as SPV_KHR_maximal_reconvergence has it.
//!
//! A *tangle* is a set of invocations that execute an instruction together. A branch splits it by
//! target. Tangles join at a merge block, at a continue target and after a call, and nowhere else,
//! so a block that breaks out of a loop runs as diverged as its trip was.
//!
//! One tangle is active, and the others wait on a stack. A header pushes an empty tangle for each
//! place where its invocations are to join, and all that it pushes later lie within its construct.
//! So by the time that such a tangle is on top, whoever can come to it has come.

use smallvec::SmallVec;

use super::{Flow, Invocation, Machine, Result, Schedule};
use crate::interp::collective::Member;
use crate::interp::memory::Address;
use crate::interp::program::Step;
use crate::interp::stop::Cause;
use crate::interp::types::DESCRIPTOR_STRIDE;
use crate::interp::value::{Cell, Register, Scalar};

/// A set of lanes, one bit for each.
pub(super) type Lanes = u64;

struct Tangle {
    lanes: Lanes,
    /// The step at which it waits for others. Without one, it only waits for its turn.
    joins_at: Option<usize>,
}

/// The invocations of one subgroup, by lane.
#[derive(Default)]
pub(super) struct Subgroup {
    pub invocations: SmallVec<[Invocation; 1]>,
    /// The lane that ran last.
    pub current: usize,
    active: Lanes,
    waiting: Vec<Tangle>,
    /// The lanes that have missed a barrier.
    absent: Lanes,
}

/// The members of `lanes`, from the lowest or from the highest.
fn each(mut lanes: Lanes, is_backward: bool) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = if is_backward { lanes.checked_ilog2()? } else { lanes.trailing_zeros() };
        lanes ^= 1_u64.checked_shl(lane)?;
        Some(lane as usize)
    })
}

impl Subgroup {
    /// Adds an invocation, in the next lane.
    pub fn push(&mut self, invocation: Invocation) -> &mut Invocation {
        self.current = self.invocations.len();
        self.active |= 1 << self.current;
        self.invocations.push(invocation);
        &mut self.invocations[self.current]
    }

    /// The step after the one that ran last.
    pub fn next(&self) -> usize {
        self.invocations[self.current].next
    }

    /// Has the active invocations join again at `step`. A later trip of a loop finds its merge block there.
    fn expect_at(&mut self, step: usize) {
        if self.waiting.iter().all(|tangle| tangle.joins_at != Some(step)) {
            self.waiting.push(Tangle { lanes: 0, joins_at: Some(step) });
        }
    }

    /// Splits the active tangle by where its invocations have gone.
    fn split(&mut self, is_backward: bool) {
        // What is pushed last runs first.
        while let Some(lane) = each(self.active, !is_backward).next() {
            let next = self.invocations[lane].next;
            let alike = each(self.active, false).filter(|&other| self.invocations[other].next == next);
            let lanes: Lanes = alike.map(|other| 1 << other).sum();
            self.active &= !lanes;
            match self.waiting.iter_mut().rfind(|tangle| tangle.joins_at == Some(next)) {
                Some(tangle) => tangle.lanes |= lanes,
                None => self.waiting.push(Tangle { lanes, joins_at: None }),
            }
        }
    }

    /// Whether each cell of `value` has one `key` in all the active invocations that define it.
    fn agrees_on(&self, value: Register, key: impl Fn(u64) -> u64) -> bool {
        value.range().all(|slot| {
            let cells = each(self.active, false).map(|lane| self.invocations[lane].registers[slot]);
            let mut keys = cells.filter(|cell| !cell.undefined).map(|cell: Cell| key(cell.bits));
            keys.next().is_none_or(|first| keys.all(|other| other == first))
        })
    }
}

impl Machine<'_> {
    /// Runs `subgroup`, which has `size` lanes, up to a barrier or its end, and says whether it has ended.
    pub(super) fn advance(&mut self, subgroup: &mut Subgroup, size: u32) -> Result<bool> {
        let (program, is_backward) = (self.program, self.manner.schedule == Schedule::Backward);
        loop {
            while subgroup.active == 0 {
                let Some(tangle) = subgroup.waiting.pop() else { return Ok(true) };
                subgroup.active = tangle.lanes;
            }
            if let Some(races) = &mut self.races {
                races.note_tangle(subgroup.invocations[0].index, subgroup.active);
            }
            let mut last = (0, Flow::Next);
            for lane in each(subgroup.active, is_backward) {
                subgroup.current = lane;
                last = self.instruction(&mut subgroup.invocations[lane])?;
                if let Some(races) = &mut self.races {
                    races.end_instruction(subgroup.invocations[lane].index);
                }
            }
            match last {
                (_, Flow::Next) => {}
                (at, Flow::Shared) => self.together(&program.steps[at], subgroup, size)?,
                (at, Flow::Jump) => {
                    self.burn(subgroup.waiting.len() as u64 / 16)?;
                    if let Step::Call { .. } = program.steps[at] {
                        subgroup.expect_at(at + 1);
                    }
                    for &block in program.joins.get(&(at as u32)).into_iter().flatten() {
                        subgroup.expect_at(program.blocks[block as usize] as usize);
                    }
                    subgroup.split(is_backward);
                }
                // Those that miss a barrier count as ended, unless they turn up at another.
                (_, Flow::Barrier) if subgroup.active & subgroup.absent != 0 => {
                    return Err(Cause::OTHER_BARRIER);
                }
                (_, Flow::Barrier) => {
                    subgroup.absent = !subgroup.active;
                    return Ok(false);
                }
                (_, Flow::End) => subgroup.active = 0,
            }
        }
    }

    /// Runs the steps of one instruction, so that an atomic is not interrupted. Gives the last.
    fn instruction(&mut self, own: &mut Invocation) -> Result<(usize, Flow)> {
        loop {
            let (at, origins) = (own.next, &self.program.origins);
            let flow = self.step(own)?;
            if flow != Flow::Next || origins[own.next] != origins[at] {
                return Ok((at, flow));
            }
        }
    }

    /// Runs a step in which the active invocations all have a part.
    fn together(&mut self, step: &Step, subgroup: &mut Subgroup, size: u32) -> Result {
        let descriptor = |value: Register, bits| match value.scalar {
            Scalar::Pointer => Address(bits).offset() / DESCRIPTOR_STRIDE,
            _ => bits,
        };
        match *step {
            Step::Collective(ref collective) => {
                let active = subgroup.active;
                let mut members: SmallVec<[_; 32]> = (0..)
                    .zip(&mut subgroup.invocations)
                    .filter(|(lane, _)| active >> lane & 1 == 1)
                    .map(|(lane, own)| Member { lane, registers: &mut own.registers })
                    .collect();
                collective.execute(&mut members, size.into(), &mut self.manner.noise)
            }
            Step::Uniform(value) if !subgroup.agrees_on(value, |bits| bits) => {
                Err(Cause::Undefined("it is decorated Uniform, and differs between invocations"))
            }
            Step::UniformDescriptor(value) if !subgroup.agrees_on(value, |bits| descriptor(value, bits)) => {
                Err(Cause::Undefined(
                    "the descriptor differs between invocations, and is not decorated NonUniform",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Runs such a step for an invocation whose neighbours do not run.
    pub(super) fn alone(&mut self, step: &Step, own: &mut Invocation) -> Result {
        let Step::Collective(collective) = step else { return Ok(()) };
        match &collective.stand_in {
            Some(opaque) => self.opaque(own, opaque),
            None => {
                let member = Member { lane: 0, registers: &mut own.registers };
                collective.execute(&mut [member], 1, &mut self.manner.noise)
            }
        }
    }
}
