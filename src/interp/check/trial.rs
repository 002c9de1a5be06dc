//! Runs one entry of both modules on one input, and judges the outcome.

use super::compare::{Mismatch, Traces, has_evidence};
use super::inputs::Inputs;
use super::report::{self, Waste};
use super::trace::{Recorder, Trace};
use crate::interp::machine::{Machine, Manner, Workspace};
use crate::interp::math::Noise;
use crate::interp::program::{Program, Root};
use crate::interp::stop::{Cause, Stop};
use crate::interp::workgroup::Workgroup;
use crate::ir::Module;

/// How often the first module runs again with noise before a mismatch counts as a difference.
const NOISY_RUNS: usize = 24;

/// One module, ready to run.
pub(super) struct Runner<'a> {
    pub module: &'a Module,
    pub program: &'a Program,
    pub root: &'a Root,
    pub workspace: &'a mut Workspace,
}

pub(super) enum Outcome {
    Agreed,
    /// With the stop behind it, if any, and whether that is the second module's.
    Wasted(Waste, Option<(Stop, bool)>),
    Differed(String),
}

pub(super) struct Trial<'a> {
    pub inputs: Inputs<'a>,
    pub workgroup: Workgroup,
    pub invocations: Vec<u32>,
    pub has_barrier: bool,
    pub fast_math: bool,
    /// The fuel that all its runs have used.
    pub fuel_used: u64,
}

fn wasted(stop: Stop, is_second: bool) -> Outcome {
    let waste = match stop.cause {
        Cause::Undefined(_) => Waste::Undefined,
        Cause::OutOfFuel => Waste::OutOfFuel,
        Cause::Unsupported(_) | Cause::OutOfMemory => Waste::Unsupported,
    };
    Outcome::Wasted(waste, Some((stop, is_second)))
}

impl Trial<'_> {
    fn record(&mut self, runner: &mut Runner<'_>, manner: Manner, event_limit: usize) -> Trace {
        let (fuel, mut recorder) = (manner.fuel, Recorder::new(&mut self.inputs, event_limit));
        let manner = Manner { is_sample: true, has_foreign_writers: self.has_barrier, ..manner };
        let mut machine = Machine::new(runner.program, runner.workspace, &mut recorder, manner);
        let stop = machine.run(runner.root, &self.workgroup, self.invocations.iter().copied()).err();
        let Machine { path, has_gambled, manner, .. } = machine;
        self.fuel_used += fuel - manner.fuel;
        Trace { stop, path, has_gambled, fuel_used: fuel - manner.fuel, ..recorder.trace }
    }

    /// If the first module runs out of `fuel`, what it did up to its last effect is compared.
    pub fn judge(&mut self, [a, b]: &mut [Runner<'_>; 2], fuel: u64) -> Outcome {
        let fast_math = self.fast_math;
        let manner = |noise| Manner { fuel, noise, ..Manner::default() };
        let first = self.record(a, manner(Noise::silent(fast_math)), usize::MAX);
        let is_telling = has_evidence(&first, a.module);
        if let Some(stop) = first.stop.filter(|stop| stop.cause != Cause::OutOfFuel || !is_telling) {
            return wasted(stop, false);
        }
        // The second module may be a slower form of the first.
        let lenient = Manner { fuel: 8 * first.fuel_used + 50_000, is_lenient: true, ..Manner::default() };
        let second = self.record(b, lenient, first.stretches());

        let traces = Traces { first: &first, second: &second, noisy: &[], fast_math };
        let mut mismatch = traces.mismatch(&mut self.inputs);
        if mismatch.is_some() {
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
        match (mismatch, second.stop) {
            (Some(Mismatch::Stopped), Some(stop))
                if first.has_gambled || !matches!(stop.cause, Cause::Undefined(_)) =>
            {
                wasted(stop, true)
            }
            (Some(mismatch), _) => Outcome::Differed(report::mismatch(
                &mismatch,
                [(a.module, &first), (b.module, &second)],
                &self.inputs,
            )),
            _ if is_telling => Outcome::Agreed,
            _ if first.writes.is_empty() && !first.has_gambled => Outcome::Wasted(Waste::Idle, None),
            _ => Outcome::Wasted(Waste::Undefined, None),
        }
    }
}
