//! Shortening a log, after Zeller and Hildebrandt, "Simplifying and Isolating Failure-Inducing Input".

use std::ops::ControlFlow;

use super::Log;
use crate::ir::Module;

impl Log {
    /// A subset of the log that still makes of `module` a variant that `is_interesting` accepts, and
    /// from which no single record can go. It is empty if `module` itself is interesting.
    ///
    /// Gives `None` if the whole log's variant is not interesting.
    pub fn shrink(&self, module: &Module, mut is_interesting: impl FnMut(&Module) -> bool) -> Option<Log> {
        self.try_shrink(module, |variant| ControlFlow::Continue(is_interesting(variant)))
    }

    /// As [`Log::shrink`], but the test may break off, as when time is up. The result is then the
    /// shortest log that it has accepted.
    pub fn try_shrink(
        &self,
        module: &Module,
        mut is_interesting: impl FnMut(&Module) -> ControlFlow<(), bool>,
    ) -> Option<Log> {
        // Replaying also drops the records that depended on those left out.
        let mut attempt = |log: &Log| {
            let mut variant = module.clone();
            let applied = log.replay(&mut variant);
            is_interesting(&variant).map_continue(|accepted| accepted.then_some(applied))
        };
        let mut best = attempt(self).continue_value()??;
        let mut chunk = best.transformations().len();
        while chunk > 0 {
            let before = best.transformations().len();
            // From the end, since a record depends only on earlier ones.
            for end in (1..=before).rev().step_by(chunk) {
                let (records, start) = (best.transformations(), end.saturating_sub(chunk));
                match attempt(&records[..start].iter().chain(&records[end..]).cloned().collect()) {
                    ControlFlow::Continue(Some(shorter)) => best = shorter,
                    ControlFlow::Continue(None) => {}
                    ControlFlow::Break(()) => return Some(best),
                }
            }
            let left = best.transformations().len();
            chunk = if chunk == 1 && left == before { 0 } else { chunk.min(left).div_ceil(2) };
        }
        Some(best)
    }
}
