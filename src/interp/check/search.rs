//! Chooses the inputs for one entry: fresh ones at first, and then mostly variations of those that
//! got somewhere.

use rustc_hash::FxHashSet;

use super::inputs::Plan;
use super::report::Waste;
use super::trial::Outcome;
use crate::interp::value::mix;
use crate::ir::InstId;

/// The fuel that an entry has for each run that is asked for. Long runs mean fewer runs.
const FUEL_PER_RUN: u64 = 50_000;

/// The least and the most fuel that one run of the first module gets.
const RUN_FUEL: [u64; 2] = [20_000, 640_000];

/// How many inputs may be tried for each run that is asked for, since many prove nothing.
const ATTEMPTS_PER_RUN: usize = 8;

/// While no run has proved anything, or one has raised a suspicion, an entry gets this many times the fuel.
const PERSISTENCE: u64 = 4;

/// An input to try, and the fuel for it.
#[derive(Clone)]
pub(super) struct Attempt {
    pub plan: Plan,
    pub fuel: u64,
}

#[derive(Default)]
pub(super) struct Search {
    seed: u64,
    runs: usize,
    variants: usize,
    /// The attempts that reached a block that none had before.
    fruitful: Vec<Attempt>,
    /// The blocks that the compared runs reached, and whether that is all of them.
    seen: FxHashSet<InstId>,
    is_exhaustive: bool,
    /// Whether a difference has shown and not been confirmed.
    is_suspicious: bool,
    attempts: usize,
    fresh: usize,
    agreed: usize,
    idle: usize,
    timeouts: u32,
    pub fuel_used: u64,
}

impl Search {
    pub fn new(seed: u64, runs: usize, variants: usize) -> Self {
        Search { seed, runs, variants, ..Search::default() }
    }

    pub fn next(&mut self) -> Option<Attempt> {
        let budget = FUEL_PER_RUN.saturating_mul(self.runs as u64);
        let budget =
            budget.saturating_mul(if self.agreed == 0 || self.is_suspicious { PERSISTENCE } else { 1 });
        // Blocks that are still to be reached are worth more runs.
        let wanted = self.runs.saturating_mul(if self.is_exhaustive && !self.is_suspicious { 1 } else { 3 });
        if self.agreed >= wanted || self.attempts / ATTEMPTS_PER_RUN >= self.runs || self.fuel_used >= budget
        {
            return None;
        }
        self.attempts += 1;
        let random = mix(!self.seed, self.attempts as u64);
        // Fresh inputs are the most varied, so they are preferred as long as they work.
        let fresh_share = if 2 * self.agreed > self.attempts { 2 } else { 4 };
        if self.fresh < Plan::KINDS || self.fruitful.is_empty() || self.attempts.is_multiple_of(fresh_share) {
            let plan =
                Plan::new(self.seed, self.fresh, (self.fresh + self.fresh / Plan::KINDS) % self.variants);
            self.fresh += 1;
            // A loop may be long or endless, so only some runs wait longer for it.
            let is_patient = self.agreed == 0 && random.is_multiple_of(4);
            let doublings = if is_patient { (self.timeouts / 2).min(8) } else { 0 };
            return Some(Attempt { plan, fuel: RUN_FUEL[1].min(RUN_FUEL[0] << doublings) });
        }
        // Later finds are rarer, so they are varied more often.
        let [one, other] =
            [random as u32, (random >> 32) as u32].map(|draw| draw as usize % self.fruitful.len());
        let parent = &self.fruitful[one.max(other)];
        let is_stuck = self.agreed == 0 && self.timeouts > 0 && self.attempts % 2 == 1;
        let mut plan = if is_stuck { parent.plan.zeroed(random) } else { parent.plan.varied(random) };
        if mix(random, 0).is_multiple_of(3) {
            plan.variant = mix(random, 1) as u32 as usize % self.variants;
        }
        Some(Attempt { plan, fuel: parent.fuel })
    }

    /// Searches on from an attempt whose difference was not confirmed.
    pub fn suspect(&mut self, attempt: Attempt) {
        self.is_suspicious = true;
        self.fruitful.push(attempt);
    }

    /// Learns from an attempt that reached these of `blocks` blocks.
    pub fn learn(&mut self, mut attempt: Attempt, outcome: &Outcome, reached: &[InstId], blocks: usize) {
        match *outcome {
            Outcome::Agreed { is_cut_short } => {
                self.agreed += 1;
                attempt.fuel = RUN_FUEL[1].min(attempt.fuel * if is_cut_short { 4 } else { 1 });
            }
            Outcome::Wasted(Waste::Idle, _) => self.idle += 1,
            Outcome::Wasted(Waste::OutOfFuel, _) => {
                self.timeouts += 1;
                // It got past the bounds checks, which is worth something while nothing else has.
                if self.agreed == 0 && self.timeouts <= 8 {
                    self.fruitful.push(Attempt { fuel: RUN_FUEL[0], ..attempt.clone() });
                }
            }
            _ => {}
        }
        let known = self.seen.len();
        self.seen.extend(reached);
        self.is_exhaustive = self.seen.len() >= blocks;
        if self.seen.len() > known || self.agreed == 1 && matches!(outcome, Outcome::Agreed { .. }) {
            self.fruitful.push(attempt);
        }
    }

    /// Whether anything was proved. A function that has nothing to write is no failure of ours.
    pub fn is_told(&self) -> bool {
        self.agreed > 0 || self.is_exhaustive && self.idle == self.attempts
    }
}
