//! The freedom that an implementation has in a float result, as a seeded disturbance.

use super::float;
use crate::interp::value::{mix, pick};
use crate::ir::FloatFormat;

/// Moves loose results by up to two places, and varies the NaNs that arithmetic gives. The default
/// changes nothing.
#[derive(Clone, Debug, Default)]
pub(in crate::interp) struct Noise {
    /// Counted from one.
    trial: usize,
    state: u64,
    /// Whether every float result is loose, as under fast math.
    everywhere: bool,
    was_consulted: bool,
}

impl Noise {
    /// The first trials each move every result by one of these; later ones choose at random.
    const STEPS: [i64; 5] = [1, -1, 2, -2, 0];

    /// No noise. With `everywhere`, a NaN or an infinity is an undefined value.
    pub fn silent(everywhere: bool) -> Self {
        Noise { everywhere, ..Noise::default() }
    }

    pub fn new(trial: usize, everywhere: bool) -> Self {
        Noise { trial: trial + 1, state: trial as u64, everywhere, was_consulted: false }
    }

    pub fn is_silent(&self) -> bool {
        self.trial == 0
    }

    /// Whether a result has come up that noise could change.
    pub fn was_consulted(&self) -> bool {
        self.was_consulted
    }

    /// Asked only for such a result.
    #[inline]
    pub(super) fn is_on(&mut self) -> bool {
        self.was_consulted = true;
        self.trial != 0
    }

    #[inline]
    pub(super) fn is_everywhere(&self) -> bool {
        self.everywhere
    }

    fn next(&mut self) -> u64 {
        self.state = mix(self.state, 1);
        self.state
    }

    /// Whether to take the other of two ways.
    pub(super) fn toss(&mut self) -> bool {
        self.is_on() && self.next() & 1 == 1
    }

    pub(super) fn flip_zero(&mut self, x: f64) -> f64 {
        if x == 0.0 && self.toss() { -x } else { x }
    }

    /// Another result that an implementation might give for `x`, which rounds to `bits`.
    pub(super) fn disturb(&mut self, format: FloatFormat, x: f64, bits: u64, is_loose: bool) -> u64 {
        let sign = float::sign_bit(format);
        if x.is_nan() {
            return bits | self.next() & (sign | (sign - 1));
        }
        if !is_loose || x.is_infinite() {
            return bits;
        }
        if x == 0.0 {
            return if self.everywhere { self.next() & sign } else { bits };
        }
        let step =
            Self::STEPS.get(self.trial - 1).copied().unwrap_or_else(|| pick(self.next(), &Self::STEPS));
        bits & sign | (bits & !sign).saturating_add_signed(step).min(float::largest(format) + 1)
    }
}
