//! A list of flags as the common part of many variants, or of the stages of a pipeline.

use super::Flags;
use super::steps::Step;
use crate::passes::{Level, Pipeline, Place, Specialization};

impl Flags {
    /// The same list, where the default pipeline comes first unless a flag asks for a level. Flags for single
    /// passes then add to it.
    pub fn folding(mut self) -> Self {
        if !self.steps.iter().any(|step| matches!(step, Step::Level(_))) {
            let first_pass = self.steps.iter().position(|step| matches!(step, Step::Passes(_)));
            self.steps.insert(first_pass.unwrap_or(self.steps.len()), Step::Level(Level::Fold));
        }
        self
    }

    /// A [folding](Self::folding) pipeline for [`Prepared::with_pipeline`](crate::Prepared::with_pipeline), and the
    /// values that each variant starts from: those of the flags, with the rest frozen.
    pub fn for_variants(mut self) -> (Pipeline, Specialization) {
        let values = self.values_in_effect().freeze_rest(true);
        self.steps.retain(|step| !matches!(step, Step::Freeze | Step::SetDefaults(_)));
        (self.specs, self.known) = Default::default();
        (self.folding().pipeline(), values)
    }

    /// The places that `--known` names.
    pub fn known_places(&self) -> impl Iterator<Item = &Place> {
        self.known.iter().map(|(place, _)| place)
    }

    /// The same list, with only those `--known` flags whose places are wanted.
    pub fn retaining_known(mut self, mut is_wanted: impl FnMut(&Place) -> bool) -> Self {
        self.known.retain(|(place, _)| is_wanted(place));
        self
    }

    /// The name that `--entry` gives.
    pub fn entry_point(&self) -> Option<&str> {
        self.options.entry_point.as_deref()
    }

    /// `values`, and those of `--known`.
    pub(super) fn with_known(&self, values: Specialization) -> Specialization {
        self.known.iter().cloned().fold(values, |all, (place, value)| all.know(place, value))
    }
}
