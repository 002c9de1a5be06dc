//! Shortening a log, after Zeller and Hildebrandt, "Simplifying and Isolating Failure-Inducing Input".

use super::Log;
use crate::ir::Module;

impl Log {
    /// A subset of the log that still makes of `module` a variant that `is_interesting` accepts, and
    /// from which no single record can go. It is empty if `module` itself is interesting.
    ///
    /// Gives `None` if the whole log's variant is not interesting.
    pub fn shrink(&self, module: &Module, mut is_interesting: impl FnMut(&Module) -> bool) -> Option<Log> {
        // Replaying also drops the records that depended on those left out.
        let mut attempt = |log: &Log| {
            let mut variant = module.clone();
            let applied = log.replay(&mut variant);
            is_interesting(&variant).then_some(applied)
        };
        let mut best = attempt(self)?;
        let mut chunk = best.transformations().len();
        while chunk > 0 {
            // From the end, since a record depends only on earlier ones.
            let (mut end, before) = (best.transformations().len(), best.transformations().len());
            while end > 0 {
                let (records, start) = (best.transformations(), end.saturating_sub(chunk));
                if let Some(shorter) =
                    attempt(&records[..start].iter().chain(&records[end..]).cloned().collect())
                {
                    best = shorter;
                }
                end = start;
            }
            let left = best.transformations().len();
            chunk = if chunk == 1 && left == before { 0 } else { chunk.div_ceil(2).min(left.div_ceil(2)) };
        }
        Some(best)
    }
}
