//! Choosing transformations from a seed.

use super::pick::Picker;
use super::transformation::Change;
use super::{Context, Kind, Log, Transformation};
use crate::ir::Module;
use crate::passes::{self, Changed, Pass};

/// How many proposals in a row may fail before a kind is taken to have nothing to work on.
const ATTEMPTS: usize = 12;

/// A synonym does nothing until it is used, and six kinds make them, so this one is drawn as often.
const USES_SYNONYMS: [Kind; 5] = [Kind("replace-with-synonym"); 5];

/// A seeded run of random transformations. Equal settings give equal results in one release; a
/// [`Log`] does in all.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mutation {
    seed: u64,
    steps: usize,
    kinds: Vec<Kind>,
    assumptions: Vec<Transformation>,
}

impl Mutation {
    /// A run of `steps` transformations, of any kind.
    pub fn new(seed: u64, steps: usize) -> Self {
        Mutation { seed, steps, kinds: [Kind::ALL, &USES_SYNONYMS].concat(), assumptions: Vec::new() }
    }

    /// Draws from these kinds alone.
    pub fn only(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds = kinds.into_iter().collect();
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
        let step = || {
            let mut untried = self.kinds.clone();
            while !untried.is_empty() {
                let kind = untried[rng.u32(..untried.len() as u32) as usize];
                untried.retain(|&other| other != kind);
                for _ in 0..ATTEMPTS {
                    let Some(change) = Change::propose(kind, &mut Picker { cx: &context, rng: &mut rng })
                    else {
                        break;
                    };
                    if let Some(record) = change.apply_from(&mut context, first_fresh) {
                        first_fresh += record.fresh_ids().len() as u32;
                        return Some(record);
                    }
                }
            }
            None
        };
        assumed.into_iter().chain(std::iter::from_fn(step).take(self.steps)).collect()
    }
}

impl Pass for Mutation {
    fn name(&self) -> &str {
        "mutate"
    }

    fn run(&self, module: &mut Module, _: &mut passes::Context<'_>) -> Result<Changed, passes::Error> {
        Ok(Changed::count(self.apply(module).transformations().len()))
    }
}
