//! Runs one entry of both modules on one input, and judges the outcome.

use rustc_hash::FxHashSet;

use super::compare::{Evidence, Mismatch, Traces};
use super::inputs::Inputs;
use super::report::{self, Waste};
use super::trace::{Recorder, Trace};
use crate::interp::machine::{Machine, Manner, Schedule, Sharing, Workspace};
use crate::interp::math::Noise;
use crate::interp::memory::Address;
use crate::interp::program::{Program, Root};
use crate::interp::stop::{Cause, Stop};
use crate::interp::workgroup::Workgroup;
use crate::ir::Module;

/// How often the first module runs again with noise before a mismatch is a suspicion, and before it
/// is a difference.
const NOISY_RUNS: [usize; 2] = [5, 24];

/// The invocations that run in lockstep when a whole subgroup would take too long, or the stage has no workgroups.
const QUAD: u32 = 4;

/// The fuel that an invocation is expected to take in lockstep, if it did not end when it ran alone.
const UNKNOWN_COST: u64 = 2_000;

/// One module, ready to run.
pub(super) struct Runner<'a> {
    pub module: &'a Module,
    pub program: &'a Program,
    pub root: &'a Root,
    pub workspace: &'a mut Workspace,
}

pub(super) enum Outcome {
    /// If the first module ran out of fuel, they agree as far as its last effect.
    Agreed,
    /// With the stop behind it, if any, and whether that is the second module's.
    Wasted(Waste, Option<(Stop, bool)>),
    Differed(String),
    /// A few invocations differed on invented shared memory, but the whole workgroup did not.
    Suspected(String, Retrial),
}

/// What the whole workgroup did, on an input on which a few of its invocations differed. A later
/// one is nearer to showing the difference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Retrial {
    /// It was not run, as the few did not come to their end, or what it shares is not modelled.
    Hopeless,
    Failed,
    /// It would have taken, or took, more fuel than it was allowed.
    TooLong,
    Idle,
    /// It ended, with nothing but undefined results.
    Vague,
    /// Both modules ended with the same results, and the number of those has so many binary digits.
    Agreed(u32),
}

/// The outcome of running both modules, and the run of the first that it rests on.
pub(super) struct Judgement {
    pub outcome: Outcome,
    pub first: Trace,
    pub evidence: Evidence,
    /// The first module's run of the whole workgroup, if there was one.
    pub whole: Option<Trace>,
}

impl Judgement {
    fn as_retrial(&self) -> Retrial {
        match (&self.outcome, self.first.stop) {
            (_, Some(Stop { cause: Cause::OutOfFuel, .. })) => Retrial::TooLong,
            (_, Some(_)) => Retrial::Failed,
            (Outcome::Agreed, _) => Retrial::Agreed(self.evidence.shown.max(1).ilog2()),
            (Outcome::Wasted(Waste::Idle, _), _) => Retrial::Idle,
            _ => Retrial::Vague,
        }
    }
}

pub(super) struct Trial<'a> {
    pub inputs: Inputs<'a>,
    workgroup: Workgroup,
    /// The invocations that run, or `None` for all.
    sample: Option<Vec<u32>>,
    /// The region in which a sample's shared memory can be watched.
    shared: Address,
    fast_math: bool,
    /// The hashes of the first module's plain run, once it is to run with noise.
    steady: FxHashSet<u64>,
    /// The fuel that all its runs have used.
    pub fuel_used: u64,
}

fn wasted(stop: Stop, is_second: bool) -> Outcome {
    let waste = match stop.cause {
        Cause::Undefined(_) => Waste::Undefined,
        Cause::OutOfFuel | Cause::Endless => Waste::OutOfFuel,
        Cause::Unsupported(_) | Cause::OutOfMemory => Waste::Unsupported,
    };
    Outcome::Wasted(waste, Some((stop, is_second)))
}

impl<'a> Trial<'a> {
    pub fn new(
        inputs: Inputs<'a>,
        (workgroup, sample): (Workgroup, Vec<u32>),
        shared: Address,
        fast_math: bool,
    ) -> Self {
        Trial {
            inputs,
            workgroup,
            sample: Some(sample),
            shared,
            fast_math,
            steady: FxHashSet::default(),
            fuel_used: 0,
        }
    }

    /// Lists the input, a line for each value.
    pub fn input(&self, has_workgroups: bool) -> String {
        let Workgroup { id, count, .. } = self.workgroup;
        let place = match &self.sample {
            _ if !has_workgroups => String::new(),
            Some(sample) => format!("\n  invocations {sample:?} of workgroup {id:?} of {count:?}"),
            None => format!("\n  workgroup {id:?} of {count:?}"),
        };
        place + &report::input(&self.inputs)
    }

    /// Gives the first module `fuel`. A suspicion is tried on the whole workgroup, if that is
    /// expected to take at most `allowance`.
    pub fn judge(&mut self, runners: &mut [Runner<'_>; 2], fuel: u64, allowance: u64) -> Judgement {
        let sharing = match runners {
            [a, _] if !a.root.has_barrier || a.program.shared_size == 0 => Sharing::Real,
            [a, b] if a.program.watchable == b.program.watchable => Sharing::Watched(self.shared),
            _ => Sharing::Invented,
        };
        let mut judgement = self.compare(runners, fuel, sharing, Schedule::Apart);
        // The modules may just use shared memory in different ways, which the whole workgroup shows.
        if sharing != Sharing::Real
            && let Outcome::Differed(suspicion) = judgement.outcome
        {
            let sampled = self.sample.take().map_or(1, |sample| sample.len() as u64);
            let expected = judgement.first.fuel_used / sampled * u64::from(self.workgroup.invocations());
            judgement.outcome = if judgement.first.stop.is_some() && expected > allowance / 8
                || runners[0].program.has_opaque_sharing
            {
                Outcome::Suspected(suspicion, Retrial::Hopeless)
            } else if expected > allowance {
                Outcome::Suspected(suspicion, Retrial::TooLong)
            } else {
                // The invocation that ran may be one of those with the least to do.
                let whole =
                    self.compare(runners, allowance.max(2 * expected), Sharing::Real, Schedule::Apart);
                let retrial = whole.as_retrial();
                judgement.whole = Some(whole.first);
                match whole.outcome {
                    Outcome::Differed(difference) => Outcome::Differed(difference),
                    _ => Outcome::Suspected(suspicion, retrial),
                }
            };
        }
        judgement
    }

    /// Follows `apart` with a run in lockstep, if that is expected to take at most `allowance`. Gives
    /// whichever tells more.
    pub fn converge(&mut self, runners: &mut [Runner<'_>; 2], apart: Judgement, allowance: u64) -> Judgement {
        let Some(sample) = &self.sample else { return apart };
        let each = match (&apart.outcome, apart.first.stop) {
            (Outcome::Agreed | Outcome::Wasted(Waste::Idle, _), None) => {
                apart.first.fuel_used / sample.len() as u64
            }
            // A loop may wait for an answer that only a real subgroup gives.
            (Outcome::Agreed | Outcome::Wasted(..), Some(Stop { cause: Cause::OutOfFuel, .. })) => {
                UNKNOWN_COST
            }
            _ => return apart,
        };
        let (root, Workgroup { subgroup_size, .. }) = (runners[0].root, self.workgroup);
        let count = match self.workgroup.invocations() {
            _ if root.workgroup_size.is_none() => QUAD,
            all if root.has_barrier => all,
            all if each * u64::from(subgroup_size) <= allowance / 16 => all.min(subgroup_size),
            all => all.min(QUAD),
        };
        let expected = each * u64::from(count);
        if count == 1 && apart.first.stop.is_none() || expected > allowance {
            return apart;
        }
        self.sample = Some((0..count).collect());
        let fuel = (8 * expected).min(allowance.max(2 * expected));
        let together = self.compare(runners, fuel, Sharing::Real, Schedule::Forward);
        match together.outcome {
            // What depends on a race, or on the order of atomics, is no difference.
            Outcome::Differed(_) => {
                let manner = self.manner(fuel, Sharing::Real, Schedule::Backward);
                let (first, second) = (&together.first, &self.record(&mut runners[0], manner, usize::MAX));
                let traces = Traces { first, second, noisy: &[], fast_math: false };
                if !second.has_raced && traces.mismatch(&mut self.inputs).is_none() {
                    together
                } else {
                    apart
                }
            }
            Outcome::Agreed if !matches!(apart.outcome, Outcome::Agreed) => together,
            _ => apart,
        }
    }

    fn record(&mut self, runner: &mut Runner<'_>, manner: Manner, event_limit: usize) -> Trace {
        let (fuel, mut recorder) = (manner.fuel, Recorder::new(&mut self.inputs, event_limit));
        // Only the first module's plain runs guide the search.
        recorder.notes_readings = !manner.is_lenient && manner.noise.is_silent();
        recorder.steady = Some(&self.steady).filter(|_| !manner.noise.is_silent());
        let mut machine = Machine::new(runner.program, runner.workspace, &mut recorder, manner);
        let outcome = match &self.sample {
            Some(sample) => machine.run(runner.root, &self.workgroup, sample.iter().copied()),
            None => machine.run(runner.root, &self.workgroup, 0..self.workgroup.invocations()),
        };
        let (taken, has_raced) = (machine.take_counts(), machine.has_raced());
        let Machine { path, has_gambled, has_guessed, manner, .. } = machine;
        let (fuel_used, is_loose) = (fuel - manner.fuel, manner.noise.was_consulted());
        self.fuel_used += fuel_used;
        let mut trace = Trace {
            stop: outcome.err(),
            path,
            has_gambled,
            has_guessed,
            has_raced,
            taken,
            is_loose,
            fuel_used,
            ..recorder.trace
        };
        if manner.schedule != Schedule::Apart {
            trace.forget_turns();
        }
        trace
    }

    /// How the first module runs without noise.
    fn manner(&self, fuel: u64, sharing: Sharing, schedule: Schedule) -> Manner {
        Manner {
            fuel,
            noise: Noise::silent(self.fast_math),
            sharing,
            schedule,
            is_lenient: false,
            is_robust: self.sample.is_none(),
            is_invented: true,
            suspects_loops: false,
        }
    }

    fn compare(
        &mut self,
        runners: &mut [Runner<'_>; 2],
        fuel: u64,
        sharing: Sharing,
        schedule: Schedule,
    ) -> Judgement {
        let manner = self.manner(fuel, sharing, schedule);
        let first = self.record(&mut runners[0], manner.clone(), usize::MAX);
        let evidence = Evidence::of(&first, runners[0].module, self.inputs.resources);
        let outcome = self.follow(runners, manner, &first, evidence.is_telling());
        Judgement { outcome, first, evidence, whole: None }
    }

    /// Holds the second module to `first`, which the first left when it ran in this manner.
    fn follow(
        &mut self,
        [a, b]: &mut [Runner<'_>; 2],
        manner: Manner,
        first: &Trace,
        is_telling: bool,
    ) -> Outcome {
        let fast_math = self.fast_math;
        let is_final = manner.sharing == Sharing::Real;
        let manner = |noise| Manner { noise, ..manner.clone() };
        if let Some(stop) = first.stop.filter(|stop| stop.cause != Cause::OutOfFuel || !is_telling) {
            return wasted(stop, false);
        }
        let lenient =
            |fuel| Manner { fuel, is_lenient: true, suspects_loops: true, ..manner(Noise::default()) };
        let mut second = self.record(b, lenient(first.fuel_used / 2 * 3 + 5_000), first.stretches());
        // The second module may be a far slower form of the first.
        if second.stop.is_some_and(|stop| stop.cause == Cause::OutOfFuel)
            && second.stretches() < first.stretches()
        {
            second = self.record(b, lenient(8 * first.fuel_used + 50_000), first.stretches());
        }

        let traces = Traces { first, second: &second, noisy: &[], fast_math };
        let mut mismatch = traces.mismatch(&mut self.inputs);
        let is_excused = |mismatch: &Option<Mismatch>| {
            let is_doubtful = |stop: &Stop| match stop.cause {
                // The first module would have stopped at an index that is undefined.
                Cause::OUT_OF_BOUNDS => first.has_gambled && second.has_guessed,
                Cause::Undefined(_) => first.has_gambled,
                Cause::Endless => second.has_guessed,
                _ => true,
            };
            second.stop.filter(|stop| matches!(mismatch, Some(Mismatch::Stopped)) && is_doubtful(stop))
        };
        if mismatch.is_some() && first.is_loose && is_excused(&mismatch).is_none() {
            self.steady = first.hashes.iter().copied().collect();
            let mut noisy = Vec::new();
            for trial in 0..NOISY_RUNS[usize::from(is_final)] {
                let trace = self.record(a, manner(Noise::new(trial, fast_math)), usize::MAX);
                if (trace.path, trace.stop) != (first.path, first.stop) {
                    return Outcome::Wasted(Waste::Unstable, None);
                }
                noisy.push(trace);
                // More noise only allows more.
                if NOISY_RUNS.contains(&noisy.len()) {
                    mismatch = Traces { noisy: &noisy, ..traces }.mismatch(&mut self.inputs);
                    if mismatch.is_none() {
                        break;
                    }
                }
            }
        }
        match (is_excused(&mismatch), mismatch) {
            (Some(stop), _) => wasted(stop, true),
            (_, Some(mismatch)) => Outcome::Differed(report::mismatch(
                &mismatch,
                [(a.module, first), (b.module, &second)],
                &self.inputs,
            )),
            _ if is_telling => Outcome::Agreed,
            _ if (0..first.stretches())
                .all(|at| first.watched(at, self.inputs.resources).next().is_none()) =>
            {
                Outcome::Wasted(Waste::Idle, None)
            }
            _ => Outcome::Wasted(Waste::Undefined, None),
        }
    }
}
