//! What a caller can ask of the pipeline.

use super::{Place, SpecKey, SpecValue, Specialization};
use crate::validate;

/// How much to do besides folding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Folds, and removes what that leaves dead. Nothing is copied.
    #[default]
    Fold,
    /// `-Os`: whatever of [`Level::Speed`] leaves the code no larger than [`Level::Fold`] does.
    Size,
    /// `-O`: also inlines calls, unrolls loops, splits aggregates and reuses values, so that more
    /// becomes constant.
    Speed,
}

/// How to fold. The default is exact, freezes nothing, and copies no code.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) level: Level,
    pub(crate) unroll_budget: Option<usize>,
    pub(crate) specialization: Specialization,
    pub(crate) entry_point: Option<String>,
    pub(crate) fast_math: bool,
    pub(crate) explain: bool,
    pub(crate) stats: bool,
    pub(crate) validation: Option<validate::Options>,
}

impl Options {
    /// The [`unroll_budget`](Self::unroll_budget) unless one is set.
    pub const DEFAULT_UNROLL_BUDGET: usize = 1024;

    /// The same for the loops that are marked `Unroll`.
    pub const DEFAULT_HINTED_UNROLL_BUDGET: usize = 16_384;

    /// The budget for loops with no hint, and that for all loops together.
    pub(crate) fn unroll_budgets(&self) -> (usize, usize) {
        let default = (Self::DEFAULT_UNROLL_BUDGET, Self::DEFAULT_HINTED_UNROLL_BUDGET);
        self.unroll_budget.map_or(default, |budget| (budget, budget))
    }

    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets and freezes the specialization constant with this `SpecId` or name.
    pub fn specialize(mut self, key: impl Into<SpecKey>, value: impl Into<SpecValue>) -> Self {
        self.specialization = self.specialization.set(key, value);
        self
    }

    /// Freezes the specialization constants that were given no value, at their defaults.
    pub fn freeze_spec_constants(mut self, freeze: bool) -> Self {
        self.specialization = self.specialization.freeze_rest(freeze);
        self
    }

    /// Says what a buffer will hold at `place`: see [`Specialization::know`].
    pub fn know(mut self, place: impl Into<Place>, value: impl Into<SpecValue>) -> Self {
        self.specialization = self.specialization.know(place, value);
        self
    }

    /// Replaces what [`specialize`](Self::specialize), [`know`](Self::know) and
    /// [`freeze_spec_constants`](Self::freeze_spec_constants) have set.
    pub fn specialization(mut self, specialization: Specialization) -> Self {
        self.specialization = specialization;
        self
    }

    /// Keeps only the entry point with this name, and the functions and variables that it uses or lists. If
    /// several stages share the name, all of them stay.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.entry_point = Some(name.into());
        self
    }

    /// Sets how much is done besides folding.
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// Sets how many instructions unrolling may add to a module, once the copies are folded. With
    /// zero, only the loops that get no larger are unrolled.
    pub fn unroll_budget(mut self, instructions: usize) -> Self {
        self.unroll_budget = Some(instructions);
        self
    }

    /// Adds the inexact float identities that the module itself permits.
    pub fn fast_math(mut self, enable: bool) -> Self {
        self.fast_math = enable;
        self
    }

    /// Validates the input, and the module after each pass. Debug builds do the latter anyway.
    pub fn validate_after_each_pass(mut self, options: validate::Options) -> Self {
        self.validation = Some(options);
        self
    }

    /// Fills [`Report::explanations`](super::Report::explanations).
    pub fn explain(mut self, enable: bool) -> Self {
        self.explain = enable;
        self
    }

    /// Fills [`Report::passes`](super::Report::passes). This reads the system clock.
    pub fn stats(mut self, enable: bool) -> Self {
        self.stats = enable;
        self
    }
}
