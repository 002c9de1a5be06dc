//! Chooses the inputs for one entry: fresh ones at first, and then mostly variations of earlier ones
//! that aim at an open [goal](super::goals), or at confirming a suspicion.

use std::rc::Rc;

use super::goals::{Aim, Fork, Goals, Run, Worth};
use super::plan::Plan;
use super::sources::{Source, Sources};
use super::trial::Retrial;
use super::values::{Dice, Lean, Palette, Style};
use super::variants::{Variant, Variants};
use crate::interp::stop::{Cause, Stop};
use crate::interp::value::Scalar;
use crate::ir::InstId;

/// For each run that is asked for: the fuel that an entry may use without reaching a new block, or
/// half that if none is left, and the fuel that it may use in all. Long runs mean fewer runs.
const FUEL_PER_RUN: [u64; 2] = [38_000, 100_000];

/// The least and the most fuel that one run of the first module gets.
const RUN_FUEL: [u64; 2] = [20_000, 640_000];

/// Runs that take less fuel than this, for both modules, soon show all that they can.
const SHORT_RUN: u64 = 250;

/// How many inputs may be tried for each run that is asked for, since many prove nothing.
const ATTEMPTS_PER_RUN: usize = 8;

/// An entry gets this many times the fuel while no run has proved anything, and once one has
/// raised a suspicion.
const PERSISTENCE: [u64; 2] = [4, 12];

/// The fuel that a whole workgroup may be expected to take at first. It grows when that is too little.
const FIRST_ALLOWANCE: u64 = 1_000_000;

/// For each run that is asked for, the fuel that runs in lockstep may take besides.
const LOCKSTEP_FUEL_PER_RUN: u64 = 25_000;

/// An input to try.
pub(super) struct Attempt {
    pub plan: Plan,
    pub fuel: u64,
    /// The most fuel for which a suspicion is worth running the whole workgroup.
    pub allowance: u64,
}

/// What the searches of all entries draw on.
pub(super) struct Guide<'m> {
    pub palette: Palette,
    pub variants: Variants,
    pub sources: Sources<'m>,
}

pub(super) struct Search {
    dice: Dice,
    runs: usize,
    is_entry_point: bool,
    /// The values of the specialization constants to start from.
    variants: Vec<Variant>,
    goals: Goals,
    /// The instructions that choose without a branch, which are no goals, and a run to try them from.
    pub selects: Vec<InstId>,
    latest: Option<Rc<Run>>,
    /// The last run, if it soon came to nothing. It may be a step away from something new.
    setback: Option<Rc<Run>>,
    /// The runs in which a few invocations differed, and what the whole workgroup did.
    suspects: Vec<(Rc<Run>, Retrial)>,
    /// The best of those retrials.
    suspicion: Option<Retrial>,
    allowance: u64,
    attempts: usize,
    fresh: usize,
    followed: usize,
    agreed: usize,
    /// Whether the compared runs have reached every block.
    pub is_exhaustive: bool,
    /// The attempts made and the fuel used when one last reached a new block.
    last_find: (usize, u64),
    pub fuel_used: u64,
    /// What is left for runs in lockstep.
    pub lockstep_fuel: u64,
}

impl Search {
    pub fn new(seed: u64, runs: usize, is_entry_point: bool, variants: Vec<Variant>) -> Self {
        Search {
            dice: Dice(seed),
            // A library has thousands of functions, most of them simple.
            runs: if is_entry_point { runs } else { runs.div_ceil(2) },
            is_entry_point,
            variants,
            goals: Goals::default(),
            selects: Vec::new(),
            latest: None,
            setback: None,
            suspects: Vec::new(),
            suspicion: None,
            allowance: FIRST_ALLOWANCE,
            attempts: 0,
            fresh: 0,
            followed: 0,
            agreed: 0,
            is_exhaustive: false,
            last_find: (0, 0),
            fuel_used: 0,
            lockstep_fuel: LOCKSTEP_FUEL_PER_RUN.saturating_mul(runs as u64),
        }
    }

    fn budget(&self) -> [u64; 2] {
        let [stale, total] = FUEL_PER_RUN;
        let per_run = match self.agreed {
            _ if self.suspicion.is_some() => [total * PERSISTENCE[1]; 2],
            0 => [stale * PERSISTENCE[0]; 2],
            _ if self.is_exhaustive => [stale / 2, total],
            _ => [stale, total],
        };
        per_run.map(|fuel| fuel.saturating_mul(self.runs as u64))
    }

    fn is_over(&self) -> bool {
        let ([stale, total], (attempts_then, fuel_then)) = (self.budget(), self.last_find);
        let is_enough = |count: usize, factor| count / factor >= self.runs;
        let has_agreed = match self.suspicion {
            Some(_) => false,
            // A shader of some length has more to hide, so it gets more runs while they are cheap.
            None if self.is_exhaustive => {
                let is_long = self.is_entry_point && self.fuel_used / self.attempts as u64 >= SHORT_RUN;
                is_enough(self.agreed, if is_long && self.fuel_used < stale / 2 { 4 } else { 1 })
            }
            None if !self.is_entry_point => is_enough(self.agreed, 3),
            None => is_enough(self.agreed, 3) && is_enough(self.attempts - attempts_then, 1),
        };
        has_agreed
            || is_enough(self.attempts, ATTEMPTS_PER_RUN * if self.suspicion.is_some() { 2 } else { 1 })
            || self.fuel_used >= total.min(fuel_then.saturating_add(stale))
    }

    /// Notes that the last run reached a new block, and whether none is left.
    pub fn note_find(&mut self, is_exhaustive: bool) {
        (self.last_find, self.is_exhaustive) = ((self.attempts, self.fuel_used), is_exhaustive);
    }

    pub fn next(&mut self, guide: &mut Guide<'_>) -> Option<Attempt> {
        if self.is_over() {
            return None;
        }
        self.attempts += 1;
        // Fresh inputs are the most varied, so they are preferred as long as they work.
        let fresh_share =
            if (self.is_exhaustive || !self.is_entry_point) && 4 * self.agreed > 3 * self.attempts {
                2
            } else {
                10
            };
        let variation = if self.suspicion > Some(Retrial::Hopeless) && !self.dice.one_in(3) {
            self.follow_suspicion(guide)
        } else if self.fresh < Style::COUNT.min(self.runs) || self.attempts.is_multiple_of(fresh_share) {
            None
        } else if let Some(run) = self.setback.take().filter(|run| {
            run.forks.is_empty() && self.agreed == 0
                || self.dice.one_in(if self.is_exhaustive { 2 } else { 6 })
        }) {
            self.repair(guide, &run)
        } else if self.dice.one_in(4) {
            self.roam(guide)
        } else {
            self.pursue_goal(guide).or_else(|| self.roam(guide))
        };
        let (plan, fuel) = variation.unwrap_or_else(|| {
            let variant = &self.variants[(self.fresh + self.fresh / Style::COUNT) % self.variants.len()];
            let plan = Plan::new(Style::numbered(self.fresh), variant.clone(), &mut self.dice);
            self.fresh += 1;
            (plan, 0)
        });
        // Once short runs are known to work, a long one is seldom worth the many that it costs.
        let most = if self.agreed < 4 || self.suspicion.is_some() { RUN_FUEL[1] } else { RUN_FUEL[1] / 4 };
        Some(Attempt { plan, fuel: fuel.clamp(RUN_FUEL[0], most), allowance: self.allowance })
    }

    fn pursue_goal(&mut self, guide: &mut Guide<'_>) -> Option<(Plan, u64)> {
        let goal = self.goals.next_open(&mut self.dice)?;
        let (run, branch) = (goal.run.clone(), goal.branch);
        match (goal.is_done, goal.aim) {
            (false, Aim::Way(_)) => {
                let other = self.goals.approach(&run, branch, &mut self.dice).filter(|_| self.dice.one_in(2));
                self.vary(guide, &other.unwrap_or(run), branch, Lean::Anywhere)
            }
            (false, Aim::Repeat) => self.vary(guide, &run, branch, Lean::Up),
            (true, _) => self.repair(guide, &run),
        }
    }

    /// Varies a run that came to no result, so that it might.
    fn repair(&mut self, guide: &mut Guide<'_>, run: &Run) -> Option<(Plan, u64)> {
        match run.stop {
            // A loop may be long or endless, so only some runs wait longer for it.
            Some(Stop { cause: Cause::OutOfFuel, .. }) if self.dice.one_in(4) => {
                Some((run.plan.clone(), run.fuel_used * self.dice.pick(&[4, 4, 4, 4, 4, 32])))
            }
            Some(Stop { cause: Cause::OutOfFuel, .. }) => {
                let is_open =
                    |fork: &&Fork| fork.counts.contains(&0) && guide.sources.can_end_loop(fork.branch);
                let open: Vec<&Fork> = run.forks.iter().filter(is_open).collect();
                let varied = match self.dice.choose(&open).filter(|_| !self.dice.one_in(4)) {
                    Some(fork) => self.vary(guide, run, fork.branch, Lean::Down),
                    None => self.vary_any_branch(guide, run, Lean::Down),
                };
                // It is meant to be shorter.
                varied.map(|(plan, fuel)| (plan, fuel.min(4 * RUN_FUEL[0])))
            }
            Some(Stop { inst, .. }) if !self.dice.one_in(4) => self.vary(guide, run, inst, Lean::Anywhere),
            // The last new branch is the likeliest to have left early.
            None if self.dice.one_in(2) => self.vary(guide, run, run.forks.last()?.branch, Lean::Anywhere),
            _ => self.vary_any_branch(guide, run, Lean::Anywhere),
        }
    }

    /// Varies what a branch of `run` depends on, most likely one that only ever went one way.
    fn vary_any_branch(&mut self, guide: &mut Guide<'_>, run: &Run, lean: Lean) -> Option<(Plan, u64)> {
        let draws = [(); 3].map(|()| self.dice.choose(&run.forks));
        let fork = draws.into_iter().flatten().max_by_key(|fork| fork.counts.contains(&0))?;
        self.vary(guide, run, fork.branch, lean)
    }

    /// Varies any run, with no aim but other values.
    fn roam(&mut self, guide: &mut Guide<'_>) -> Option<(Plan, u64)> {
        if let Some(run) = self.latest.clone().filter(|run| run.forks.is_empty() || self.dice.one_in(4))
            && let Some(&select) = self.dice.choose(&self.selects)
        {
            return self.vary(guide, &run, select, Lean::Anywhere);
        }
        let run = self.goals.any_run(&mut self.dice)?;
        let &Fork { branch, .. } = self.dice.choose(&run.forks)?;
        let lean = self.dice.pick(&[Lean::Up, Lean::Anywhere]);
        let (mut plan, fuel) = self.vary(guide, &run, branch, lean)?;
        if self.dice.one_in(3) {
            plan.variant = self.dice.choose(&self.variants)?.clone();
        }
        plan.vary_dispatch(
            self.dice.pick(&[spirv::BuiltIn::WorkgroupId, spirv::BuiltIn::LocalInvocationId]),
            &mut self.dice,
        );
        Some((plan, fuel))
    }

    /// Varies a suspect, so that the whole workgroup might show the difference.
    fn follow_suspicion(&mut self, guide: &mut Guide<'_>) -> Option<(Plan, u64)> {
        let draws = [(); 4].map(|()| self.dice.choose(&self.suspects));
        let (run, retrial) = draws.into_iter().flatten().max_by_key(|(_, retrial)| retrial)?.clone();
        let same_path =
            |search: &mut Self, guide: &Guide<'_>| (search.inherit(guide, &run), 8 * run.fuel_used);
        // A workgroup only works together if the constants suit one another.
        if self.variants.len() > 1 && self.dice.one_in(if retrial == Retrial::Idle { 8 } else { 2 }) {
            let (mut plan, fuel) = same_path(self, guide);
            plan.variant = self.variants[self.followed % self.variants.len()].clone();
            self.followed += 1;
            return Some((plan, fuel));
        }
        let varied = match retrial {
            Retrial::TooLong if run.stop.is_none() => self.vary_any_branch(guide, &run, Lean::Down),
            Retrial::Vague | Retrial::Agreed(_) => self.vary_any_branch(guide, &run, Lean::Up),
            _ => self.repair(guide, &run),
        };
        varied.or_else(|| Some(same_path(self, guide)))
    }

    /// A plan that steers as that of `run` did.
    fn inherit(&mut self, guide: &Guide<'_>, run: &Run) -> Plan {
        if self.dice.one_in(4) {
            return run.plan.clone();
        }
        let mut loads: Vec<_> =
            run.readings.iter().filter(|&(&load, _)| guide.sources.steers(load)).collect();
        // The order of a hash map depends on the host.
        loads.sort_unstable_by_key(|(load, _)| load.index());
        let steering = loads.into_iter().flat_map(|(_, readings)| readings).chain(&run.arguments);
        run.plan.redrawn(steering.copied(), &mut self.dice)
    }

    /// Changes a few of the inputs of `run` that `inst` depends on, if there are any.
    fn vary(&mut self, guide: &mut Guide<'_>, run: &Run, inst: InstId, lean: Lean) -> Option<(Plan, u64)> {
        let mut sources = guide.sources.of(inst).to_vec();
        let mut quotes = Vec::new();
        sources.retain(|source| match source {
            Source::Quote(bits) => {
                quotes.push(*bits);
                false
            }
            Source::Constant(spec_id) => guide.variants.is_free(*spec_id),
            Source::Load(load) => run.readings.contains_key(load),
            Source::Dispatch(_) => true,
            Source::Argument => !run.arguments.is_empty(),
        });
        quotes.truncate(if lean == Lean::Anywhere { 4 } else { 0 });
        let mut plan = self.inherit(guide, run);
        let dice = &mut self.dice;
        for _ in 0..dice.pick(&[1, 1, 1, 2, 2, 3]) {
            let sources = &sources[..sources.len().min(dice.pick(&[3, 8, usize::MAX]))];
            // Other constants mean decoding the modules again, and often do not suit one another.
            let draws = [dice.choose(sources)?, dice.choose(sources)?];
            let reading = match *draws[usize::from(matches!(draws[0], Source::Constant(_)))] {
                Source::Load(load) => dice.pick(&run.readings[&load]),
                Source::Argument => dice.pick(&run.arguments),
                Source::Constant(spec_id) => {
                    plan.variant = guide.variants.vary(&plan.variant, spec_id, dice);
                    continue;
                }
                Source::Dispatch(built_in) => {
                    plan.vary_dispatch(built_in, dice);
                    continue;
                }
                Source::Quote(_) => continue,
            };
            match dice.choose(&quotes).filter(|_| matches!(reading.scalar, Scalar::Int(_)) && dice.one_in(3))
            {
                Some(&bits) => plan.set_near(reading, bits, dice),
                None => plan.vary(reading, &guide.palette, lean, dice),
            }
        }
        let is_cut_short = run.stop.is_some_and(|stop| stop.cause == Cause::OutOfFuel);
        Some((plan, run.fuel_used * if is_cut_short { 1 } else { 4 }))
    }

    pub fn learn(&mut self, run: &Rc<Run>, has_agreed: bool) {
        self.goals.learn(run, &mut self.dice);
        self.setback = (run.worth == Worth::Nothing && run.fuel_used < RUN_FUEL[0] / 2).then(|| run.clone());
        if has_agreed {
            self.agreed += 1;
            self.latest = Some(run.clone());
        }
    }

    pub fn suspect(&mut self, run: Rc<Run>, retrial: Retrial) {
        self.suspicion = self.suspicion.max(Some(retrial));
        self.suspects.extend((retrial > Retrial::Hopeless).then_some((run, retrial)));
        if retrial == Retrial::TooLong {
            self.allowance = self.allowance.max((self.allowance / 4 * 5).min(self.budget()[1] / 4));
        }
    }

    pub fn has_agreed(&self) -> bool {
        self.agreed > 0
    }

    /// Whether a few invocations differed, and no whole workgroup could say if that matters.
    pub fn is_in_doubt(&self) -> bool {
        self.suspicion.is_some_and(|best| !matches!(best, Retrial::Agreed(_)))
    }
}
