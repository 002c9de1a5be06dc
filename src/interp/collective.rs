//! Subgroup operations (§3.3.24): what the invocations that run one together each get.

use spirv::GroupOperation;

use super::math::{Computation, Noise, float};
use super::program::Opaque;
use super::stop::Cause;
use super::value::{Cell, Register, Scalar, Slot};

/// A decoded subgroup operation.
pub(super) struct Collective {
    pub operation: Operation,
    pub to: Register,
    /// What each invocation contributes.
    pub value: Register,
    /// What stands for it while the other invocations do not run, unless a subgroup of one does.
    pub stand_in: Option<Opaque>,
}

pub(super) enum Operation {
    Elect,
    Ballot,
    AllEqual,
    /// The value of another invocation.
    Read(Origin),
    /// A reduction or a scan, within each cluster of lanes.
    Combine {
        /// Takes the value into the result.
        step: Computation,
        kind: GroupOperation,
        identity: u64,
        cluster: u64,
    },
    /// The invocation's own bit of a ballot, or the one that a register names.
    Bit(Option<Slot>),
    BitCount(GroupOperation),
    LowestBit,
    HighestBit,
}

/// Which lane an invocation reads, given the value in a register.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    First,
    Lane(Slot),
    Xor(Slot),
    Up(Slot),
    Down(Slot),
    InQuad(Slot),
    Rotate { delta: Slot, cluster: u64 },
}

/// An invocation that takes part.
pub(super) struct Member<'a> {
    pub lane: u64,
    pub registers: &'a mut [Cell],
}

impl Member<'_> {
    fn cell(&self, slot: Slot) -> Cell {
        self.registers[slot as usize]
    }

    fn defined(&self, slot: Slot) -> Option<u64> {
        Some(self.cell(slot)).filter(|cell| !cell.undefined).map(|cell| cell.bits)
    }
}

impl Origin {
    fn lane(self, own: &Member<'_>, first: u64, size: u64) -> Option<u64> {
        match self {
            Origin::First => Some(first),
            Origin::Lane(slot) => own.defined(slot),
            Origin::Xor(slot) => Some(own.lane ^ own.defined(slot)?),
            Origin::Up(slot) => own.lane.checked_sub(own.defined(slot)?),
            Origin::Down(slot) => own.lane.checked_add(own.defined(slot)?),
            Origin::InQuad(slot) => own.defined(slot).filter(|&index| index < 4).map(|at| own.lane & !3 | at),
            Origin::Rotate { delta, cluster } => {
                let within = cluster.min(size) - 1;
                Some(own.lane & !within | own.lane.wrapping_add(own.defined(delta)?) & within)
            }
        }
    }
}

/// Copies a register of one member to one of the same size of another, or of itself.
fn pass(members: &mut [Member<'_>], (source, from): (usize, Register), (target, to): (usize, Register)) {
    for (from, to) in from.range().zip(to.range()) {
        members[target].registers[to] = members[source].registers[from];
    }
}

impl Collective {
    /// Gives each of `members`, which are in the order of their lanes in a subgroup of `size`, its result.
    pub fn execute(&self, members: &mut [Member<'_>], size: u64, noise: &mut Noise) -> Result<(), Cause> {
        let Collective { to, value, .. } = *self;
        let first = members[0].lane;
        let undefined =
            members.iter().any(|each| each.registers[value.range()].iter().any(|it| it.undefined));
        match self.operation {
            Operation::Elect => self.give(members, |own| Some((own.lane == first).into())),
            Operation::Ballot => {
                let votes = members.iter().map(|each| (each.cell(value.slot).bits & 1) << each.lane);
                let votes: u64 = votes.sum();
                let words = [votes & 0xffff_ffff, votes >> 32, 0, 0].map(|bits| Cell { bits, undefined });
                for own in members {
                    own.registers[to.range()].iter_mut().zip(words).for_each(|(cell, word)| *cell = word);
                }
            }
            Operation::AllEqual => {
                let is_equal = |(one, other): (&Cell, &Cell)| match value.scalar {
                    Scalar::Float(format) => {
                        float::decode(format, one.bits) == float::decode(format, other.bits)
                    }
                    _ => one.bits == other.bits,
                };
                let model = &members[0].registers[value.range()];
                let all =
                    members[1..].iter().all(|it| it.registers[value.range()].iter().zip(model).all(is_equal));
                self.give(members, |_| (!undefined).then_some(all.into()));
            }
            Operation::Read(origin) => {
                for at in 0..members.len() {
                    let lane = origin.lane(&members[at], first, size);
                    match lane.and_then(|lane| members.binary_search_by_key(&lane, |each| each.lane).ok()) {
                        Some(other) => pass(members, (other, value), (at, to)),
                        None => members[at].registers[to.range()].fill(Cell::undefined(to.scalar)),
                    }
                }
            }
            Operation::Combine { ref step, kind, identity, cluster } => {
                for members in members.chunk_by_mut(|one, next| one.lane / cluster == next.lane / cluster) {
                    pass(members, (0, value), (0, to));
                    for at in 1..members.len() {
                        pass(members, (at - 1, to), (at, to));
                        step.execute(members[at].registers, noise)?;
                    }
                    self.distribute(members, kind, identity);
                }
            }
            Operation::Bit(index) => self.give(members, |own| {
                let lane =
                    index.map_or(Some(own.lane), |slot| own.defined(slot)).filter(|&lane| lane < size)?;
                Some(self.ballot(own, size)? >> lane & 1)
            }),
            Operation::BitCount(kind) => self.give(members, |own| {
                let lanes = match kind {
                    GroupOperation::InclusiveScan => own.lane + 1,
                    GroupOperation::ExclusiveScan => own.lane,
                    _ => size,
                };
                Some(self.ballot(own, lanes)?.count_ones().into())
            }),
            Operation::LowestBit => self.give(members, |own| {
                self.ballot(own, size).filter(|&bits| bits != 0).map(|bits| bits.trailing_zeros().into())
            }),
            Operation::HighestBit => {
                self.give(members, |own| self.ballot(own, size)?.checked_ilog2().map(u64::from));
            }
        }
        Ok(())
    }

    /// Turns the inclusive scan that `members` hold into what `kind` asks for.
    fn distribute(&self, members: &mut [Member<'_>], kind: GroupOperation, identity: u64) {
        let (to, last) = (self.to, members.len() - 1);
        match kind {
            GroupOperation::InclusiveScan => {}
            GroupOperation::ExclusiveScan => {
                (0..last).rev().for_each(|at| pass(members, (at, to), (at + 1, to)));
                members[0].registers[to.range()].fill(Cell::new(identity & to.scalar.mask()));
            }
            _ => (0..last).for_each(|at| pass(members, (last, to), (at, to))),
        }
    }

    /// Gives each member a scalar, which is undefined for `None`.
    fn give(&self, members: &mut [Member<'_>], result: impl Fn(&Member<'_>) -> Option<u64>) {
        let scalar = self.to.scalar;
        for own in members {
            let cell = result(own).map_or(Cell::undefined(scalar), |bits| Cell::new(bits & scalar.mask()));
            own.registers[self.to.range()].fill(cell);
        }
    }

    /// The bits of the first `lanes` lanes in the ballot that `own` holds.
    fn ballot(&self, own: &Member<'_>, lanes: u64) -> Option<u64> {
        let words = (self.value.slot..).zip((0..lanes).step_by(32)).take(self.value.cells as usize);
        let bits: Option<u64> = words.map(|(slot, at)| Some((own.defined(slot)? & 0xffff_ffff) << at)).sum();
        Some(bits? & ((1_u128 << lanes) - 1) as u64)
    }
}
