//! Giving up early on a loop that is sure to take too long to unroll.
//!
//! Only a loop in whose trips no branch is decided is judged so. Its trips visit the same instructions, but for
//! the lengths of inner loops. Their sizes say nothing, since any later trip may fold to nothing.

use rustc_hash::FxHashMap;

use crate::ir::Id;

/// By what factor a forecast must pass a limit. An inner loop that gets shorter by the trip halves the average.
const MARGIN: u128 = 2;

/// How often one loop is tried in vain with the same bounds. Each loop around it would multiply that.
const MOST_TRIES: u8 = 2;

/// How things stand when a trip tests its counter.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    /// How far the counter is from its bound.
    pub distance: u128,
    /// The work of the walk so far.
    pub work: usize,
}

/// The readings of the last three trips, oldest first.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace([Reading; 3]);

impl Pace {
    pub fn note(&mut self, now: Reading) {
        self.0 = [self.0[1], self.0[2], now];
    }

    /// Whether the counter takes even steps, and the trips that are left would take far more than `most_work`.
    pub fn will_exceed(&self, most_work: usize) -> bool {
        let [first, second, now] = self.0;
        let step = second.distance.saturating_sub(now.distance);
        if step == 0 || first.distance.saturating_sub(second.distance) != step {
            return false;
        }
        let each = (second.work - first.work).min(now.work - second.work);
        (now.distance / step).saturating_mul(each as u128) > MARGIN * most_work as u128
    }
}

/// For each loop, by its label, the distance that its counter last had to go and how often that has been tried
/// since it was last unrolled.
#[derive(Default)]
pub(super) struct Tries(FxHashMap<Id, (u128, u8)>);

impl Tries {
    pub fn are_used_up(&self, label: Id, distance: u128) -> bool {
        self.0.get(&label).is_some_and(|&(last, count)| last == distance && count >= MOST_TRIES)
    }

    pub fn add(&mut self, label: Id, distance: u128) {
        let (last, count) = self.0.entry(label).or_insert((distance, 0));
        (*last, *count) = (distance, if *last == distance { count.saturating_add(1) } else { 1 });
    }

    pub fn forget(&mut self, label: Id) {
        self.0.remove(&label);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pace of trips that each take 10 of work.
    fn pace(distances: [u128; 3]) -> Pace {
        Pace([0, 1, 2].map(|trip| Reading { distance: distances[trip], work: 10 * trip }))
    }

    #[test]
    fn even_steps_are_counted_ahead() {
        let hundred_left = pace([306, 303, 300]);
        assert!(hundred_left.will_exceed(499) && !hundred_left.will_exceed(500));
    }

    #[test]
    fn a_counter_that_doubles_or_moves_away_is_not() {
        assert!(!pace([1023, 1022, 1020]).will_exceed(1));
        assert!(!pace([300, 303, 306]).will_exceed(1));
    }
}
