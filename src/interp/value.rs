//! Values. Every value is flat: a run of [`Cell`]s, one for each scalar in it.

use crate::ir::{FloatFormat, sign_extend};

/// What one cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Bool,
    /// An integer of this many bits.
    Int(u8),
    Float(FloatFormat),
    /// An [`Address`](super::memory::Address), whatever the addressing model.
    Pointer,
    /// An image, a sampler or any other object that we know only by its identity.
    Handle,
}

impl Scalar {
    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Int(width) => width.into(),
            Self::Float(format) => format.width(),
            Self::Pointer | Self::Handle => 64,
        }
    }

    /// The size in memory, in bytes.
    #[inline]
    pub fn size(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        sign_extend(bits, self.width())
    }
}

/// One scalar, extended with zeros.
///
/// An undefined cell has bits too, which stand for one of the values that it may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub bits: u64,
    pub undefined: bool,
}

impl Cell {
    /// The byte that fills what is undefined. It makes numbers that a program is unlikely to compute.
    pub const JUNK: u8 = 0xcd;

    #[inline]
    pub const fn new(bits: u64) -> Self {
        Cell { bits, undefined: false }
    }

    #[inline]
    pub fn undefined(scalar: Scalar) -> Self {
        Cell { bits: u64::from_le_bytes([Self::JUNK; 8]) & scalar.mask(), undefined: true }
    }
}

/// The position of a cell in the register file.
pub(super) type Slot = u32;

/// Where a value lives in the register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Register {
    pub slot: Slot,
    pub cells: u32,
    /// The kind of the first cell, and of all of them unless the value has a struct in it.
    pub scalar: Scalar,
}

impl Register {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.slot as usize..(self.slot + self.cells) as usize
    }

    /// The `cells` cells from `start` on, if it has them.
    pub fn part(self, start: u32, cells: u32) -> Option<Self> {
        (start.checked_add(cells)? <= self.cells).then(|| Register { slot: self.slot + start, cells, ..self })
    }
}

/// Hashes `word` into `state`, the same on every host (the SplitMix64 finalizer).
#[inline]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    let x = (state.rotate_left(23) ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// Hashes each of `words` into `state`.
pub(super) fn mix_words(state: u64, words: &[u32]) -> u64 {
    words.iter().fold(state, |state, &word| mix(state, word.into()))
}

/// The one of `choices` that `hash` selects.
#[inline]
pub(super) fn pick<T: Copy>(hash: u64, choices: &[T]) -> T {
    choices[(hash % choices.len() as u64) as usize]
}
