//! Choosing transformations from a seed.
//!
//! An optimizer goes wrong where several things meet, such as a return from a loop in a callee. Even choices seldom
//! bring them together. So each run favours a few kinds, as in Groce et al., "Swarm Testing", and most steps work
//! near the last one.

use super::context::Home;
use super::pick::Picker;
use super::transformation::Change;
use super::{Context, Kind, Log, Transformation};
use crate::ir::Module;
use crate::passes::{self, Changed, Pass};

/// How many proposals in a row may fail before a kind is taken to have nothing to work on.
const ATTEMPTS: usize = 12;

/// The kinds that others depend on, each with its weight where the others have one. A synonym does nothing until it is
/// used, dead code is dropped unless its condition is hidden, and a function or a loop must be made before it can be changed.
const WEIGHTS: [(&str, usize); 5] = [
    ("replace-with-synonym", 6),
    ("hide-in-square", 5),
    ("outline-region", 5),
    ("wrap-in-loop", 2),
    ("wrap-in-counted-loop", 2),
];

/// A run favours one kind in so many, by this factor.
const FAVOURED: (u32, usize) = (5, 12);

/// One step in so many leaves the place of the last.
const WANDERS: u32 = 6;

/// A seeded run of random transformations. Equal settings give equal results in one release; a
/// [`Log`] does in all.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mutation {
    seed: u64,
    steps: usize,
    /// `None` stands for all.
    kinds: Option<Vec<Kind>>,
    assumptions: Vec<Transformation>,
}

impl Mutation {
    /// A run of `steps` transformations, of any kind.
    pub fn new(seed: u64, steps: usize) -> Self {
        Mutation { seed, steps, kinds: None, assumptions: Vec::new() }
    }

    /// Draws from these kinds alone.
    pub fn only(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds = Some(kinds.into_iter().collect());
        self
    }

    /// Promises that the read-only buffer at a descriptor set and binding starts with `words`, so
    /// that loads from it can stand for constants. The variant is then equivalent for such inputs
    /// alone. The promise is logged as an `assume-input` record, if the module has such a buffer.
    pub fn assume_input(mut self, set: u32, binding: u32, words: Vec<u32>) -> Self {
        self.assumptions.push(Transformation::assume_input(set, binding, words));
        self
    }

    /// Turns `module` into an equivalent variant. The log is shorter than was asked for if no kind
    /// finds anything more to do.
    pub fn apply(&self, module: &mut Module) -> Log {
        let mut first_fresh = module.bound();
        let mut context = Context::new(module);
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let assumed: Vec<_> =
            self.assumptions.iter().filter(|record| record.apply(&mut context)).cloned().collect();
        let (kinds, mut last) = (self.kinds.clone().unwrap_or_else(|| weighted_kinds(&mut rng)), None);
        let step = || {
            let (mut untried, focus) = (kinds.clone(), last.filter(|_| rng.u32(..WANDERS) != 0));
            while !untried.is_empty() {
                let kind = untried[rng.u32(..untried.len() as u32) as usize];
                untried.retain(|&other| other != kind);
                for attempt in 0..ATTEMPTS {
                    let focus = focus.filter(|_| attempt < ATTEMPTS / 2);
                    let Some(change) =
                        Change::propose(kind, &mut Picker { cx: &context, rng: &mut rng, focus })
                    else {
                        break;
                    };
                    if let Some(record) = change.apply_from(&mut context, first_fresh) {
                        first_fresh += record.fresh_ids().len() as u32;
                        let place = |&id| match context.home(id) {
                            Home::Label(point) | Home::Code(point) => Some(point),
                            _ => None,
                        };
                        last = record.fresh_ids().iter().find_map(place).or(last);
                        return Some(record);
                    }
                }
            }
            None
        };
        assumed.into_iter().chain(std::iter::from_fn(step).take(self.steps)).collect()
    }
}

/// The kinds for one run, each as often as it weighs.
fn weighted_kinds(rng: &mut fastrand::Rng) -> Vec<Kind> {
    let copies = |&kind: &Kind| {
        let weight = WEIGHTS.iter().find(|(name, _)| *name == kind.name()).map_or(1, |&(_, weight)| weight);
        std::iter::repeat_n(kind, if rng.u32(..FAVOURED.0) == 0 { weight * FAVOURED.1 } else { weight })
    };
    Kind::ALL.iter().flat_map(copies).collect()
}

impl Pass for Mutation {
    fn name(&self) -> &str {
        "mutate"
    }

    fn run(&self, module: &mut Module, _: &mut passes::Context<'_>) -> Result<Changed, passes::Error> {
        Ok(Changed::count(self.apply(module).transformations().len()))
    }
}
