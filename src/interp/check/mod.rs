//! Compares what two modules compute, by running both on the same invented inputs.
//!
//! A difference must be certain, so the second module gets the benefit of every doubt: see
//! [`compare`] for undefined values, and [`trial`] for the last place of loose results.

mod compare;
mod inputs;
mod report;
mod trace;
mod trial;
mod variants;

use rustc_hash::{FxHashMap, FxHashSet};

use self::inputs::{Inputs, Plan, Quotes};
use self::report::Waste;
pub use self::report::{Comparison, Verdict};
use self::trial::{Outcome, Runner, Trial};
use self::variants::{Side, Variants};
use super::decode::{self, Decoder, Entry};
use super::host::Resources;
use super::machine::Workspace;
use super::program::Root;
use super::stop::Stop;
use super::value::mix;
use crate::ir::{InstId, Module};
use crate::passes::{SpecError, Specialization};

/// The fuel that an entry has for each run that is asked for. Long runs mean fewer runs.
const FUEL_PER_RUN: u64 = 25_000;

/// While no run has proved anything, an entry gets this many times the runs and the fuel.
const PERSISTENCE: usize = 4;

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

    /// Sets specialization constants, in each module that still has them.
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

    /// Sets about how many inputs to try for each entry point or exported function.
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
    let sides = [&Side::new(a), &Side::new(b)];
    let mut session = Session {
        sides,
        options,
        variants: Variants::new(sides, &options.specialization, options.seed)?,
        quotes: Quotes::of(a),
        resources: Resources::new(),
        loaded: FxHashMap::default(),
        blocks: FxHashSet::default(),
        reached: FxHashSet::default(),
        comparison: Comparison::default(),
    };
    let [entries, others] = sides.map(|side| decode::entries(side.module, &side.decorations));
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
    variants: Variants,
    quotes: Quotes,
    resources: Resources,
    /// Both modules as each variant decodes them. Exported functions share these.
    loaded: FxHashMap<usize, [(Decoder<'m>, Workspace); 2]>,
    /// The blocks of the first module, each by its first instruction that does something.
    blocks: FxHashSet<InstId>,
    reached: FxHashSet<InstId>,
    comparison: Comparison,
}

/// The state of the search for good inputs to one entry.
#[derive(Default)]
struct Search {
    roots: FxHashMap<usize, [Result<Root, Stop>; 2]>,
    /// The plans that reached a block that none had before.
    fruitful: Vec<Plan>,
    /// The blocks that the compared runs reached.
    seen: FxHashSet<InstId>,
    /// Whether some run has come to every block.
    is_exhaustive: bool,
    fuel_used: u64,
    timeouts: u32,
    agreed: usize,
    idle: usize,
}

impl Session<'_> {
    /// Compares one entry of the two modules. The error is a difference.
    fn entry(&mut self, entries: [&Entry; 2]) -> Result<(), String> {
        let CheckOptions { seed, runs, .. } = *self.options;
        let mut search = Search::default();
        let mut count = 0;
        loop {
            let allowed = runs.saturating_mul(if search.agreed == 0 { PERSISTENCE } else { 1 });
            if count >= allowed || search.fuel_used >= FUEL_PER_RUN.saturating_mul(allowed as u64) {
                break;
            }
            let random = mix(!seed, count as u64);
            let plan = match search.fruitful.len() {
                // Later finds are rarer, so their plans are varied more often.
                known @ 1.. if count >= 8 && count % 2 == 1 && !search.is_exhaustive => search.fruitful
                    [(random as usize % known).max((random >> 32) as usize % known)]
                .varied(random),
                _ => Plan::new(
                    seed,
                    count - count.saturating_sub(7) / 2,
                    (count + count / 4) % self.variants.count(),
                ),
            };
            self.run(entries, plan, &mut search)?;
            count += 1;
        }
        // A function that has nothing to write is no failure of the search.
        let is_told = search.agreed > 0 || search.is_exhaustive && search.idle == count;
        self.comparison.entries_told += usize::from(is_told);
        if entries[0].model.is_some() {
            self.loaded.clear();
        }
        Ok(())
    }

    fn run(&mut self, entries: [&Entry; 2], plan: Plan, search: &mut Search) -> Result<(), String> {
        let (sides, resources) = (self.sides, &mut self.resources);
        let changes = || self.variants.changes(sides[0], entries[0], plan.variant);
        let loaded = self.loaded.entry(plan.variant).or_insert_with(|| {
            let settings = self.variants.settings(sides, &changes());
            let decoder = |at: usize| {
                Decoder::new(sides[at].module, &sides[at].decorations, entries[at], &settings[at], resources)
            };
            [0, 1].map(decoder).map(|decoder| (decoder, Workspace::default()))
        });
        let roots = search
            .roots
            .entry(plan.variant)
            .or_insert_with(|| [0, 1].map(|at| loaded[at].0.root(entries[at], resources)));
        let example = |stop: Stop, is_second| {
            let name = if is_second { "B" } else { "A" };
            format!("{} in {name}", stop.describe(sides[usize::from(is_second)].module))
        };
        let roots = match &*roots {
            [Ok(first), Ok(second)] => [first, second],
            [Err(stop), _] | [_, Err(stop)] => {
                self.comparison.waste(Waste::Unsupported, || Some(example(*stop, roots[0].is_ok())));
                return Ok(());
            }
        };
        let context = || {
            let changes =
                changes().into_iter().map(|(spec_id, bits)| format!("\n  SpecId {spec_id}: {bits:08x}"));
            format!("\ninput to the {}:{}", entries[0], changes.collect::<String>())
        };
        let [size, other_size] = roots.map(|root| root.workgroup_size.unwrap_or([1; 3]));
        if size != other_size {
            return Err(format!("the workgroup size is {size:?} in A, but {other_size:?} in B{}", context()));
        }

        let (workgroup, invocations) = plan.workgroup(size);
        let fast_math = self.options.fast_math;
        let inputs = Inputs::new(&plan, &self.quotes, resources, fast_math);
        let mut trial = Trial {
            inputs,
            workgroup,
            invocations,
            has_barrier: roots[0].has_barrier,
            fast_math,
            fuel_used: 0,
        };
        let mut at = 0..;
        let mut runners = loaded.each_mut().map(|(decoder, workspace)| {
            let at = at.next().unwrap_or_default();
            Runner { module: sides[at].module, program: &decoder.program, root: roots[at], workspace }
        });
        // Each run that is cut short doubles the fuel of the next, up to a point.
        let outcome = trial.judge(&mut runners, FUEL_PER_RUN << search.timeouts.min(4));
        search.fuel_used += trial.fuel_used;
        match outcome {
            Outcome::Differed(difference) => {
                let Trial { workgroup, invocations, inputs, .. } = &trial;
                let place = format!(
                    "\n  workgroup {:?} of {:?}, invocations {invocations:?}",
                    workgroup.id, workgroup.count
                );
                let place = if entries[0].has_workgroups() { &place } else { "" };
                self.comparison.telling_runs += 1;
                return Err(format!("{difference}{}{place}{}", context(), report::input(inputs)));
            }
            Outcome::Agreed => {
                search.agreed += 1;
                self.comparison.telling_runs += 1;
            }
            Outcome::Wasted(waste, stop) => {
                search.timeouts += u32::from(waste == Waste::OutOfFuel);
                search.idle += usize::from(waste == Waste::Idle);
                self.comparison.waste(waste, || stop.map(|(stop, is_second)| example(stop, is_second)));
            }
        }

        let [Runner { program, workspace, .. }, _] = runners;
        let (is_compared, known) =
            (matches!(outcome, Outcome::Agreed | Outcome::Wasted(Waste::Idle, _)), search.seen.len());
        for &block in &roots[0].blocks {
            let name = program.origins[program.blocks[block as usize] as usize];
            self.blocks.insert(name);
            if std::mem::take(&mut workspace.reached[block as usize]) && is_compared {
                search.seen.insert(name);
                self.reached.insert(name);
            }
        }
        search.is_exhaustive = search.seen.len() >= roots[0].blocks.len();
        if search.seen.len() > known {
            search.fruitful.push(plan);
        }
        Ok(())
    }
}
