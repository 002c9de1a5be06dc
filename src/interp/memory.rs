//! Addresses, and memory that knows which of its bytes are defined.

use super::stop::Cause;
use super::value::{Cell, Scalar};

/// A pointer of any storage class: a region in the top 20 bits, and a byte offset below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Address(pub u64);

/// What an [`Address`] points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    /// Memory that the [`Host`](super::host::Host) owns. Its addresses mean the same in every module.
    External(usize),
    /// The program's variable with this index.
    Variable(usize),
}

impl Address {
    const OFFSET_BITS: u32 = 44;
    /// No round number, so that an integer which a module makes a pointer of does not lead into a variable.
    const FIRST_VARIABLE: usize = 0x8_5a5b;
    /// How many regions of either kind there can be.
    pub const REGION_LIMIT: usize = 0x4_0000;
    /// Where an index that is out of bounds leads.
    pub const INVALID: Address = Address::of(Region::Variable(Self::REGION_LIMIT));

    pub const fn of(region: Region) -> Self {
        let number = match region {
            Region::External(index) => index,
            Region::Variable(index) => Self::FIRST_VARIABLE + index,
        };
        Address((number as u64) << Self::OFFSET_BITS)
    }

    #[inline]
    pub fn region(self) -> Region {
        let number = (self.0 >> Self::OFFSET_BITS) as usize;
        match number.wrapping_sub(Self::FIRST_VARIABLE) {
            index @ ..=Self::REGION_LIMIT => Region::Variable(index),
            _ => Region::External(number),
        }
    }

    #[inline]
    pub fn offset(self) -> u64 {
        self.0 & ((1 << Self::OFFSET_BITS) - 1)
    }

    /// The address `bytes` further on, or [`Self::INVALID`] if that leaves the region.
    #[inline]
    pub fn plus(self, bytes: u64) -> Self {
        let sum = self.0.wrapping_add(bytes);
        if (sum ^ self.0) >> Self::OFFSET_BITS == 0 { Address(sum) } else { Self::INVALID }
    }
}

/// What is known of a byte. A scalar has the greatest state among its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Defined,
    /// Not written here, but perhaps by an invocation that does not run.
    Foreign,
    Undefined,
}

/// A block of memory, little-endian.
#[derive(Clone, Debug, Default)]
pub(super) struct Bytes(Vec<(u8, State)>);

impl Bytes {
    pub fn from_words(words: &[u32]) -> Self {
        Bytes(words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| (byte, State::Defined)).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Makes it at least `len` bytes long.
    pub fn grow(&mut self, len: usize) {
        self.0.resize(len.max(self.0.len()), (Cell::JUNK, State::Undefined));
    }

    pub fn fill(&mut self, range: std::ops::Range<usize>, state: State) {
        self.0[range].fill((Cell::JUNK, state));
    }

    /// Makes undefined what differs from `old`, and says whether that was not undefined there already.
    pub fn keep_common(&mut self, old: &Bytes) -> bool {
        let mut has_changed = false;
        for (byte, old) in self.0.iter_mut().zip(&old.0).filter(|(byte, old)| **byte != **old) {
            has_changed |= old.1 != State::Undefined;
            byte.1 = State::Undefined;
        }
        has_changed
    }

    #[inline]
    pub fn read(&self, at: usize, scalar: Scalar) -> Result<(u64, State), Cause> {
        let bytes = self.0.get(at..at.wrapping_add(scalar.size())).ok_or(Cause::OUT_OF_BOUNDS)?;
        if let [(a, State::Defined), (b, State::Defined), (c, State::Defined), (d, State::Defined)] = *bytes {
            return Ok((u32::from_le_bytes([a, b, c, d]).into(), State::Defined));
        }
        let (bits, state) = (bytes.iter().rev()).fold((0, State::Defined), |(bits, all), &(byte, state)| {
            (bits << 8 | u64::from(byte), all.max(state))
        });
        Ok((bits & scalar.mask(), state))
    }

    #[inline]
    pub fn write(&mut self, at: usize, scalar: Scalar, cell: Cell) -> Result<(), Cause> {
        let state = if cell.undefined { State::Undefined } else { State::Defined };
        let bytes = self.0.get_mut(at..at.wrapping_add(scalar.size())).ok_or(Cause::OUT_OF_BOUNDS)?;
        bytes.iter_mut().zip(cell.bits.to_le_bytes()).for_each(|(byte, value)| *byte = (value, state));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which variable comes first differs between equal modules, and inputs favour such numbers.
    #[test]
    fn no_power_of_two_or_neighbour_of_one_points_into_an_early_variable() {
        for number in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, (1 << bit) + 1]) {
            for address in [number, number.wrapping_neg()].map(Address) {
                assert!(!matches!(address.region(), Region::Variable(..0x1_0000)), "{address:x?}");
            }
        }
    }
}
