//! Runs one entry of both modules on one input, and judges the outcome.

use super::compare::{Mismatch, Traces, has_evidence};
use super::inputs::Inputs;
use super::report::{self, Waste};
use super::trace::{Recorder, Trace};
use crate::interp::machine::{Machine, Manner, Sharing, Workspace};
use crate::interp::math::Noise;
use crate::interp::memory::Address;
use crate::interp::program::{Program, Root};
use crate::interp::stop::{Cause, Stop};
use crate::interp::workgroup::Workgroup;
use crate::ir::Module;

/// How often the first module runs again with noise before a mismatch counts as a difference.
const NOISY_RUNS: usize = 24;

/// The fuel for running a whole workgroup, to confirm what a few of its invocations showed.
const WORKGROUP_FUEL: u64 = 1_000_000;

/// One module, ready to run.
pub(super) struct Runner<'a> {
    pub module: &'a Module,
    pub program: &'a Program,
    pub root: &'a Root,
    pub workspace: &'a mut Workspace,
}

pub(super) enum Outcome {
    /// If the first module ran out of fuel, they agree as far as its last effect.
    Agreed {
        is_cut_short: bool,
    },
    /// With the stop behind it, if any, and whether that is the second module's.
    Wasted(Waste, Option<(Stop, bool)>),
    Differed(String),
}

pub(super) struct Trial<'a> {
    inputs: Inputs<'a>,
    workgroup: Workgroup,
    /// The invocations that run, or `None` for all.
    sample: Option<Vec<u32>>,
    /// The region in which a sample's shared memory can be watched.
    shared: Address,
    fast_math: bool,
    /// The fuel that all its runs have used.
    pub fuel_used: u64,
    /// Whether the sample showed a difference, confirmed or not.
    pub was_suspect: bool,
}

fn wasted(stop: Stop, is_second: bool) -> Outcome {
    let waste = match stop.cause {
        Cause::Undefined(_) => Waste::Undefined,
        Cause::OutOfFuel => Waste::OutOfFuel,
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
        Trial { inputs, workgroup, sample: Some(sample), shared, fast_math, fuel_used: 0, was_suspect: false }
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

    pub fn judge(&mut self, runners: &mut [Runner<'_>; 2], fuel: u64) -> Outcome {
        let sharing = match runners {
            [a, _] if !a.root.has_barrier => Sharing::Real,
            [a, b] if a.program.watchable == b.program.watchable => Sharing::Watched(self.shared),
            _ => Sharing::Invented,
        };
        let outcome = self.compare(runners, fuel, sharing);
        let can_confirm = sharing != Sharing::Real && !runners[0].program.has_opaque_sharing;
        if !can_confirm || !matches!(outcome, Outcome::Differed(_)) {
            return outcome;
        }
        // The modules may just use shared memory in different ways, which the whole workgroup shows.
        let (sample, before) = (self.sample.take(), self.fuel_used);
        let whole = self.compare(runners, WORKGROUP_FUEL, Sharing::Real);
        // A suspicion is a reason to search on, so it costs little of the budget.
        self.fuel_used = before + (self.fuel_used - before) / 16;
        self.was_suspect = true;
        match whole {
            Outcome::Agreed { is_cut_short: true }
            | Outcome::Wasted(Waste::OutOfFuel | Waste::Unsupported, _) => {
                self.sample = sample;
                outcome
            }
            whole => whole,
        }
    }

    fn record(&mut self, runner: &mut Runner<'_>, manner: Manner, event_limit: usize) -> Trace {
        let (fuel, mut recorder) = (manner.fuel, Recorder::new(&mut self.inputs, event_limit));
        let mut machine = Machine::new(runner.program, runner.workspace, &mut recorder, manner);
        let outcome = match &self.sample {
            Some(sample) => machine.run(runner.root, &self.workgroup, sample.iter().copied()),
            None => machine.run(runner.root, &self.workgroup, 0..self.workgroup.invocations()),
        };
        let Machine { path, has_gambled, manner, .. } = machine;
        let (fuel_used, is_loose) = (fuel - manner.fuel, manner.noise.was_consulted());
        self.fuel_used += fuel_used;
        Trace { stop: outcome.err(), path, has_gambled, is_loose, fuel_used, ..recorder.trace }
    }

    fn compare(&mut self, [a, b]: &mut [Runner<'_>; 2], fuel: u64, sharing: Sharing) -> Outcome {
        let fast_math = self.fast_math;
        let manner = |noise| Manner { fuel, noise, sharing, is_lenient: false, is_invented: true };
        let first = self.record(a, manner(Noise::silent(fast_math)), usize::MAX);
        let is_telling = has_evidence(&first, a.module, self.inputs.resources);
        if let Some(stop) = first.stop.filter(|stop| stop.cause != Cause::OutOfFuel || !is_telling) {
            return wasted(stop, false);
        }
        // The second module may be a slower form of the first.
        let lenient =
            Manner { fuel: 8 * first.fuel_used + 50_000, is_lenient: true, ..manner(Noise::default()) };
        let second = self.record(b, lenient, first.stretches());

        let traces = Traces { first: &first, second: &second, noisy: &[], fast_math };
        let mut mismatch = traces.mismatch(&mut self.inputs);
        let is_excused = |mismatch: &Option<Mismatch>| {
            let is_doubtful = |stop: &Stop| first.has_gambled || !matches!(stop.cause, Cause::Undefined(_));
            second.stop.filter(|stop| matches!(mismatch, Some(Mismatch::Stopped)) && is_doubtful(stop))
        };
        if mismatch.is_some() && first.is_loose && is_excused(&mismatch).is_none() {
            let mut noisy = Vec::new();
            for trial in 0..NOISY_RUNS {
                let trace = self.record(a, manner(Noise::new(trial, fast_math)), usize::MAX);
                if (trace.path, trace.stop) != (first.path, first.stop) {
                    return Outcome::Wasted(Waste::Unstable, None);
                }
                noisy.push(trace);
            }
            mismatch = Traces { noisy: &noisy, ..traces }.mismatch(&mut self.inputs);
        }
        match (is_excused(&mismatch), mismatch) {
            (Some(stop), _) => wasted(stop, true),
            (_, Some(mismatch)) => Outcome::Differed(report::mismatch(
                &mismatch,
                [(a.module, &first), (b.module, &second)],
                &self.inputs,
            )),
            _ if is_telling => Outcome::Agreed { is_cut_short: first.stop.is_some() },
            _ if (0..first.stretches())
                .all(|at| first.watched(at, self.inputs.resources).next().is_none()) =>
            {
                Outcome::Wasted(Waste::Idle, None)
            }
            _ => Outcome::Wasted(Waste::Undefined, None),
        }
    }
}
