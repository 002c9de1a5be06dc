//! Compares what two modules compute, by running both on the same invented inputs.
//!
//! A difference must be certain, so the second module gets the benefit of every doubt: see
//! [`compare`] for undefined values, and [`trial`] for the last place of loose results.

mod compare;
mod goals;
mod inputs;
mod plan;
mod report;
mod search;
mod sources;
mod trace;
mod trial;
mod values;
mod variants;
mod volatile;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::ExecutionModel;

use self::goals::{Fork, Run, Worth};
use self::inputs::{Inputs, Sparse};
use self::report::Waste;
pub use self::report::{Comparison, Verdict};
use self::search::{Attempt, Guide, Search};
use self::sources::Sources;
use self::trace::Trace;
use self::trial::{Judgement, Outcome, Retrial, Runner, Trial};
use self::values::{Dice, Palette};
use self::variants::{Side, Variant, Variants};
use super::decode::{self, Decoder, Entry, Modes};
use super::host::{Resource, Resources};
use super::machine::Workspace;
use super::program::{EdgeIndex, Program, Root};
use super::stop::Stop;
use crate::ir::{InstId, Module};
use crate::passes::{SpecError, Specialization};

/// The fuel that decoding a step counts for.
const DECODING_COST: u64 = 16;

/// The most variants to keep decoded.
const LOADED_LIMIT: usize = 32;

/// Past this many entry points, they share the effort that so many would get.
const ENTRY_POINT_LIMIT: usize = 16;

/// How to compare.
#[derive(Clone, Debug)]
#[must_use]
pub struct CheckOptions {
    specialization: Specialization,
    fast_math: bool,
    seed: u64,
    runs: usize,
}

impl Default for CheckOptions {
    fn default() -> Self {
        CheckOptions {
            specialization: Specialization::new(),
            fast_math: false,
            seed: 0,
            runs: Self::DEFAULT_RUNS,
        }
    }
}

impl CheckOptions {
    /// The number of inputs to try unless another is given.
    pub const DEFAULT_RUNS: usize = 48;

    /// An exact comparison.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets specialization constants, in each module that still has them. Known values hold in every input.
    pub fn specialization(self, specialization: Specialization) -> Self {
        CheckOptions { specialization, ..self }
    }

    /// Allows for rounding errors in every float operation, and assumes no NaNs or infinities.
    pub fn fast_math(self, fast_math: bool) -> Self {
        CheckOptions { fast_math, ..self }
    }

    /// Chooses other inputs. The same seed gives the same answer on every host.
    pub fn seed(self, seed: u64) -> Self {
        CheckOptions { seed, ..self }
    }

    /// Sets about how many inputs to compare for each entry point, of which an exported function gets half.
    /// More than 16 entry points share what 16 would get, down to two each.
    pub fn runs(self, runs: usize) -> Self {
        CheckOptions { runs, ..self }
    }
}

/// Looks for an input on which `b` does something that `a` does not allow.
///
/// The order matters: where `a` is undefined, `b` may do anything. Entry points are matched by stage
/// and name, and exported functions by linkage name.
///
/// # Errors
///
/// If the specialization values do not fit `a`.
pub fn check(a: &Module, b: &Module, options: &CheckOptions) -> Result<Comparison, SpecError> {
    let b = &*volatile::as_volatile_as(a, b);
    let sides = [&Side::new(a), &Side::new(b)];
    let [entries, others] = sides.map(|side| decode::entries(side.module, &side.decorations));
    let mut resources = Resources::new();
    let known =
        Sparse::of_known(&options.specialization.known_bytes(a, &sides[0].decorations)?, &mut resources);
    let mut session = Session {
        entry_points: entries.iter().filter(|entry| entry.model.is_some()).count(),
        has_volatile: volatile::has_volatile(a),
        decoded_for: None,
        sides,
        options,
        guide: Guide {
            palette: Palette::new(a, options.fast_math),
            variants: Variants::new(sides, &options.specialization)?,
            sources: Sources::new(sides[0]),
        },
        resources,
        known,
        loaded: FxHashMap::default(),
        blocks: FxHashSet::default(),
        reached: FxHashSet::default(),
        comparison: Comparison::new(),
    };
    let others: FxHashMap<_, _> = others.iter().map(|entry| ((entry.model, &entry.name), entry)).collect();
    let difference = entries.iter().find_map(|entry| match others.get(&(entry.model, &entry.name)) {
        Some(other) => session.entry([entry, other]).err(),
        None => Some(format!("B lacks the {entry}")),
    });
    let (blocks, blocks_reached) = (session.blocks.len(), session.reached.len());
    Ok(Comparison { difference, blocks, blocks_reached, entries: entries.len(), ..session.comparison })
}

struct Session<'m> {
    sides: [&'m Side<'m>; 2],
    options: &'m CheckOptions,
    guide: Guide<'m>,
    resources: Resources,
    /// What every input holds.
    known: Sparse,
    entry_points: usize,
    has_volatile: bool,
    /// The stage and the float modes that `loaded` is for. The entries that have those share it.
    decoded_for: Option<(Option<ExecutionModel>, [Modes; 2])>,
    /// Both modules as each variant decodes them.
    loaded: FxHashMap<Variant, [(Decoder<'m>, Workspace); 2]>,
    /// The blocks of the first module, each by its first instruction that does something.
    blocks: FxHashSet<InstId>,
    reached: FxHashSet<InstId>,
    comparison: Comparison,
}

/// The roots of one entry in both modules, for each variant.
type Roots = FxHashMap<Variant, [Result<Root, Stop>; 2]>;

/// What the runs of one entry have done.
#[derive(Default)]
struct Coverage {
    /// The blocks that compared runs reached.
    reached: FxHashSet<InstId>,
    /// Whether no run has written anything, or failed.
    is_idle: bool,
}

impl Session<'_> {
    /// Compares one entry of the two modules. The error is a difference.
    fn entry(&mut self, entries: [&Entry; 2]) -> Result<(), String> {
        let variants = self.guide.variants.first(self.sides[0], entries[0], &mut Dice(!self.options.seed));
        let (model, runs) = (entries[0].model, self.options.runs);
        let share = runs.saturating_mul(ENTRY_POINT_LIMIT) / self.entry_points.max(1);
        let mut search = Search::new(self.options.seed, runs.min(share.max(2)), model.is_some(), variants);
        let setting = Some((model, [0, 1].map(|at| Modes::of(self.sides[at].module, entries[at]))));
        if self.decoded_for != setting {
            self.decoded_for = setting;
            self.loaded.clear();
        }
        let (mut roots, mut coverage) = (Roots::default(), Coverage { is_idle: true, ..Coverage::default() });
        while let Some(attempt) = search.next(&mut self.guide) {
            let variant = attempt.plan.variant.clone();
            if self.loaded.len() == LOADED_LIMIT && !self.loaded.contains_key(&variant) {
                self.loaded.clear();
                roots.clear();
            }
            match roots.entry(variant.clone()).or_insert_with(|| self.decode(entries, &variant, &mut search))
            {
                [Ok(first), Ok(second)] => self
                    .run([first, second], attempt, &mut search, &mut coverage)
                    .map_err(|(what, input)| {
                        let changes: String =
                            variant.iter().map(|(id, bits)| format!("\n  SpecId {id}: {bits:08x}")).collect();
                        format!("{what}\ninput to the {}:{changes}{input}", entries[0])
                    })?,
                [Err(stop), _] => self.waste(Waste::Unsupported, Some((*stop, false))),
                [_, Err(stop)] => self.waste(Waste::Unsupported, Some((*stop, true))),
            }
        }
        // A function that has nothing to write is no failure of ours.
        self.comparison.entries_told +=
            usize::from(search.has_agreed() || search.is_exhaustive && coverage.is_idle);
        self.comparison.is_in_doubt |= search.is_in_doubt();
        Ok(())
    }

    fn decode(
        &mut self,
        entries: [&Entry; 2],
        variant: &Variant,
        search: &mut Search,
    ) -> [Result<Root, Stop>; 2] {
        let (sides, resources) = (self.sides, &mut self.resources);
        let loaded = self.loaded.entry(variant.clone()).or_insert_with(|| {
            let settings = self.guide.variants.settings(sides, variant);
            [0, 1].map(|at| {
                let Side { module, decorations, .. } = sides[at];
                (
                    Decoder::new(module, decorations, entries[at], &settings[at], resources),
                    Workspace::default(),
                )
            })
        });
        [0, 1].map(|at| {
            let (decoder, _) = &mut loaded[at];
            let (before, root) = (decoder.program.steps.len(), decoder.root(entries[at], resources));
            // However large the module, the first variant leaves all the fuel for runs.
            if !variant.is_empty() {
                search.fuel_used += DECODING_COST * (decoder.program.steps.len() - before) as u64;
            }
            root
        })
    }

    fn waste(&mut self, waste: Waste, stop: Option<(Stop, bool)>) {
        let describe = |(stop, is_second): (Stop, bool)| {
            let name = if is_second { "B" } else { "A" };
            format!("in {name}, {}", stop.describe(self.sides[usize::from(is_second)].module))
        };
        self.comparison.waste(waste, || stop.map(describe));
    }

    /// Tries one input. The error is a difference, and the lines that list the input.
    fn run(
        &mut self,
        roots: [&Root; 2],
        attempt: Attempt,
        search: &mut Search,
        coverage: &mut Coverage,
    ) -> Result<(), (String, String)> {
        let [size, other_size] = roots.map(|root| root.workgroup_size.unwrap_or([1; 3]));
        if size != other_size {
            return Err((
                format!("the workgroup size is {size:?} in A, but {other_size:?} in B"),
                "\n  any".into(),
            ));
        }
        let [first, second] = self.loaded.get_mut(&attempt.plan.variant).expect("its roots come from it");
        let mut runners = [(first, 0), (second, 1)].map(|((decoder, workspace), at)| Runner {
            module: self.sides[at].module,
            program: &decoder.program,
            root: roots[at],
            workspace,
        });
        let shared = self.resources.address(Resource::Shared);
        let inputs = Inputs::new(&attempt.plan, &self.guide.palette, &self.resources, &self.known);
        // With a barrier, invented shared memory stands for the other invocations.
        let sample = attempt.plan.workgroup(size, if roots[0].has_barrier { 1 } else { 2 });
        let mut trial = Trial::new(inputs, sample, shared, self.options.fast_math);
        let mut judgement = trial.judge(&mut runners, attempt.fuel, attempt.allowance);
        search.fuel_used += std::mem::take(&mut trial.fuel_used);
        // Only a shader says where its invocations reconverge.
        let is_shader = !matches!(self.decoded_for, Some((None | Some(ExecutionModel::Kernel), _)));
        if is_shader && (self.has_volatile || roots.iter().any(|root| root.is_convergent)) {
            judgement = trial.converge(&mut runners, judgement, search.lockstep_fuel / 2);
            search.lockstep_fuel = search.lockstep_fuel.saturating_sub(trial.fuel_used);
        }
        let Judgement { outcome, first, evidence, whole } = judgement;
        if let Outcome::Differed(difference) = outcome {
            self.comparison.telling_runs += 1;
            return Err((difference, trial.input(roots[0].workgroup_size.is_some())));
        }

        let program = runners[0].program;
        let name = |block: u32| program.origins[program.blocks[block as usize] as usize];
        if coverage.reached.is_empty() {
            search.selects.clone_from(&roots[0].selects);
            self.blocks.extend(roots[0].blocks.iter().map(|&block| name(block)));
        }
        let is_idle = matches!(outcome, Outcome::Wasted(Waste::Idle, _));
        let is_wasted = matches!(outcome, Outcome::Wasted(..));
        let known = coverage.reached.len();
        if is_idle || !is_wasted {
            let reached = first.taken.iter().map(|&(edge, _)| name(program.edges[edge as usize].block));
            self.reached.extend(reached.filter(|&block| coverage.reached.insert(block)));
        }
        coverage.is_idle &= is_idle;
        if coverage.reached.len() > known {
            search.note_find(coverage.reached.len() >= roots[0].blocks.len());
        }

        let worth = match first.stop {
            _ if is_wasted => Worth::Nothing,
            None if evidence.shown > 0 => Worth::All,
            _ => Worth::Part,
        };
        let (arguments, fuel_used) = (trial.inputs.arguments, first.fuel_used);
        let summarize = |Trace { readings, stop, taken, .. }| {
            let (plan, arguments, forks) = (attempt.plan.clone(), arguments.clone(), forks(program, &taken));
            Rc::new(Run { plan, readings, arguments, forks, stop, fuel_used, worth })
        };
        let run = summarize(first);
        search.learn(&run, matches!(outcome, Outcome::Agreed | Outcome::Suspected(_, Retrial::Agreed(_))));
        if let Outcome::Suspected(_, retrial) = outcome {
            search.suspect(whole.map_or(run, summarize), retrial);
        }
        match outcome {
            Outcome::Wasted(waste, stop) => self.waste(waste, stop),
            Outcome::Suspected(suspicion, retrial) if !matches!(retrial, Retrial::Agreed(_)) => {
                self.comparison.waste(Waste::Unconfirmed, || Some(suspicion.replace('\n', "\n  ")));
            }
            _ => self.comparison.telling_runs += 1,
        }
        Ok(())
    }
}

/// The branches behind the edges that a run has `taken`.
fn forks(program: &Program, taken: &[(EdgeIndex, u32)]) -> Vec<Fork> {
    let (counts, mut seen): (FxHashMap<_, _>, _) = (taken.iter().copied().collect(), FxHashSet::default());
    let steps = taken.iter().filter_map(|&(edge, _)| program.edges[edge as usize].fork);
    let fork = |step: u32| Fork {
        branch: program.origins[step as usize],
        counts: program.steps[step as usize]
            .ways()
            .map(|edge| counts.get(&edge).copied().unwrap_or(0))
            .collect(),
    };
    steps.filter(|&step| seen.insert(step)).map(fork).collect()
}
