//! Compares what two modules compute, by running both on the same invented inputs.
//!
//! A difference must be certain, so the second module gets the benefit of every doubt: see
//! [`compare`] for undefined values, and [`trial`] for the last place of loose results.

mod compare;
mod inputs;
mod report;
mod search;
mod trace;
mod trial;
mod variants;
mod volatile;

use rustc_hash::{FxHashMap, FxHashSet};

use self::inputs::{Inputs, Quotes};
use self::report::Waste;
pub use self::report::{Comparison, Verdict};
use self::search::{Attempt, Search};
use self::trial::{Outcome, Runner, Trial};
use self::variants::{Side, Variants};
use super::decode::{self, Decoder, Entry};
use super::host::{Resource, Resources};
use super::machine::Workspace;
use super::program::Root;
use super::stop::Stop;
use crate::ir::{InstId, Module};
use crate::passes::{SpecError, Specialization};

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

    /// Sets about how many inputs to compare for each entry point, of which an exported function gets half.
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

/// The roots of one entry in both modules, for each variant.
type Roots = FxHashMap<usize, [Result<Root, Stop>; 2]>;

impl Session<'_> {
    /// Compares one entry of the two modules. The error is a difference.
    fn entry(&mut self, entries: [&Entry; 2]) -> Result<(), String> {
        // A library has thousands of functions, most of them simple.
        let runs = if entries[0].model.is_some() { self.options.runs } else { self.options.runs.div_ceil(2) };
        let mut search = Search::new(self.options.seed, runs, self.variants.count());
        let mut roots = Roots::default();
        while let Some(attempt) = search.next() {
            let variant = attempt.plan.variant;
            let roots = roots.entry(variant).or_insert_with(|| self.decode(entries, variant));
            match roots {
                [Ok(first), Ok(second)] => {
                    self.run([first, second], attempt, &mut search).map_err(|(what, input)| {
                        let changes = self.variants.changes(self.sides[0], entries[0], variant);
                        let changes: String =
                            changes.iter().map(|(id, bits)| format!("\n  SpecId {id}: {bits:08x}")).collect();
                        format!("{what}\ninput to the {}:{changes}{input}", entries[0])
                    })?
                }
                [Err(stop), _] => self.waste(Waste::Unsupported, Some((*stop, false))),
                [_, Err(stop)] => self.waste(Waste::Unsupported, Some((*stop, true))),
            }
        }
        self.comparison.entries_told += usize::from(search.is_told());
        if entries[0].model.is_some() {
            self.loaded.clear();
        }
        Ok(())
    }

    fn decode(&mut self, entries: [&Entry; 2], variant: usize) -> [Result<Root, Stop>; 2] {
        let (sides, resources) = (self.sides, &mut self.resources);
        let loaded = self.loaded.entry(variant).or_insert_with(|| {
            let settings =
                self.variants.settings(sides, &self.variants.changes(sides[0], entries[0], variant));
            [0, 1].map(|at| {
                let Side { module, decorations, .. } = sides[at];
                (
                    Decoder::new(module, decorations, entries[at], &settings[at], resources),
                    Workspace::default(),
                )
            })
        });
        [0, 1].map(|at| loaded[at].0.root(entries[at], resources))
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
        let inputs = Inputs::new(&attempt.plan, &self.quotes, &self.resources, self.options.fast_math);
        let mut trial = Trial::new(inputs, attempt.plan.workgroup(size), shared, self.options.fast_math);
        let outcome = trial.judge(&mut runners, attempt.fuel);
        search.fuel_used += trial.fuel_used;
        self.comparison.telling_runs += usize::from(!matches!(outcome, Outcome::Wasted(..)));
        if let Outcome::Differed(difference) = outcome {
            return Err((difference, trial.input(roots[0].workgroup_size.is_some())));
        }

        if trial.was_suspect {
            search.suspect(attempt.clone());
        }
        let [Runner { program, workspace, .. }, _] = runners;
        let is_compared = matches!(outcome, Outcome::Agreed { .. } | Outcome::Wasted(Waste::Idle, _));
        let name = |&block: &u32| program.origins[program.blocks[block as usize] as usize];
        let has_run = |&&block: &&u32| std::mem::take(&mut workspace.reached[block as usize]) && is_compared;
        let reached: Vec<InstId> = roots[0].blocks.iter().filter(has_run).map(name).collect();
        self.blocks.extend(roots[0].blocks.iter().map(name));
        self.reached.extend(&reached);
        search.learn(attempt, &outcome, &reached, roots[0].blocks.len());
        if let Outcome::Wasted(waste, stop) = outcome {
            self.waste(waste, stop);
        }
        Ok(())
    }
}
