//! Finds races between the parts of a subgroup that has diverged.
//!
//! Running the invocations in the opposite order shows most races. It does not show one with invocations that wait
//! at a merge block for others that never come, since those that wait go last in either order.

use rustc_hash::FxHashMap;

use super::subgroup::Lanes;
use crate::interp::memory::Address;

/// The plain accesses of one run to memory that invocations share.
#[derive(Default)]
pub(super) struct Races {
    /// The tangles in the order in which they ran, each with the local index of its subgroup's first lane.
    tangles: Vec<(u32, Lanes)>,
    /// For the last read and the last write of each address, a position in `tangles` and a local index.
    last: FxHashMap<(u64, bool), (usize, u32)>,
    /// What the instruction at hand has accessed, and whether it has written there.
    pub accesses: Vec<(Address, bool)>,
    /// Whether it is an effect. An atomic or a volatile access is meant to meet others.
    pub is_effect: bool,
    pub is_found: bool,
}

impl Races {
    pub fn note_tangle(&mut self, first: u32, lanes: Lanes) {
        if self.tangles.last() != Some(&(first, lanes)) {
            self.tangles.push((first, lanes));
        }
    }

    /// Takes in that `invocation`, in the last tangle, has come to the end of an instruction.
    pub fn end_instruction(&mut self, invocation: u32) {
        let is_plain = !std::mem::take(&mut self.is_effect);
        while let Some((address, is_write)) = self.accesses.pop() {
            if is_plain && !self.is_found {
                self.note_access(invocation, address, is_write);
            }
        }
    }

    fn note_access(&mut self, invocation: u32, address: Address, is_write: bool) {
        let Some(&(first, _)) = self.tangles.last() else { return };
        let conflicts = |&was_write: &bool| was_write || is_write;
        let earlier =
            [true, false].into_iter().filter(conflicts).filter_map(|it| self.last.get(&(address.0, it)));
        self.is_found = earlier.filter(|&&(at, _)| self.tangles[at].0 == first).any(|&(at, other)| {
            let both: Lanes = 1 << (invocation - first) | 1 << (other - first);
            !self.tangles[at..].iter().rev().any(|&(start, lanes)| start == first && lanes & both == both)
        });
        self.last.insert((address.0, is_write), (self.tangles.len() - 1, invocation));
    }
}
