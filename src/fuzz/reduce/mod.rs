//! Making any module smaller while a test still accepts it.
//!
//! A [`Step`] is one way to take something out, and has many *sites* in a module. It is tried at
//! all of them at once, then at each half, and so on down to single sites, as in Zeller and
//! Hildebrandt, "Simplifying and Isolating Failure-Inducing Input". A step may leave loose ends,
//! which [`repair`] ties up. A candidate reaches the test only if it is valid, and smaller than the
//! best so far, which is why reduction ends.

mod blocks;
mod repair;
mod steps;

use std::ops::ControlFlow;

use self::steps::Step;
use super::oracle::rules_met_by;
use crate::ir::Module;
use crate::validate::{Options, ValidationError, validate};

/// Why a module cannot be reduced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReduceError {
    /// The module is not valid for any environment.
    #[error("only a valid module can be reduced: {0}")]
    Invalid(#[from] ValidationError),
    /// The test did not accept the module as it came.
    #[error("the test fails for the input, so there is nothing to reduce")]
    NotInteresting,
}

/// A small module that `is_interesting` accepts, made from `module` by dropping functions, blocks,
/// instructions and declarations, and by replacing values with simpler ones.
///
/// The test sees `module` first, and after that only modules that are valid where `module` is. What
/// they compute is not kept, unless the test asks for it.
///
/// ```
/// use spirv_fold::{Module, fuzz, spirv::Op};
///
/// let module = Module::from_text(include_str!("../../../examples/scale.spvasm"))?;
/// let multiplies = |module: &Module| module.instructions().any(|inst| module.inst(inst).op() == Op::FMul);
/// let small = fuzz::reduce(&module, multiplies)?;
/// // The product, with a function, a label, a return and an end around it.
/// assert_eq!(small.code_size(), 5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If `module` is not valid, or not interesting.
pub fn reduce(
    module: &Module,
    mut is_interesting: impl FnMut(&Module) -> bool,
) -> Result<Module, ReduceError> {
    try_reduce(module, |candidate| ControlFlow::Continue(is_interesting(candidate)))
}

/// As [`reduce`], but the test may break off, as when time is up. The result is then the last
/// module that it has accepted.
///
/// # Errors
///
/// As for [`reduce`], and if the test breaks off at its first call.
pub fn try_reduce(
    module: &Module,
    mut is_interesting: impl FnMut(&Module) -> ControlFlow<(), bool>,
) -> Result<Module, ReduceError> {
    let rules = rules_met_by(module)?;
    if is_interesting(module) != ControlFlow::Continue(true) {
        return Err(ReduceError::NotInteresting);
    }
    let mut reducer = Reducer { best: module.clone(), size: Size::of(module), rules, is_interesting };
    _ = reducer.run();
    Ok(reducer.best)
}

/// Code counts first, so that an instruction may give way to a constant and its type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    code: usize,
    words: usize,
}

impl Size {
    fn of(module: &Module) -> Self {
        Size { code: module.code_size(), words: module.to_words().len() }
    }
}

struct Reducer<T> {
    best: Module,
    size: Size,
    rules: Options,
    is_interesting: T,
}

impl<T: FnMut(&Module) -> ControlFlow<(), bool>> Reducer<T> {
    /// Goes through the steps until none helps.
    fn run(&mut self) -> ControlFlow<()> {
        loop {
            let before = self.size;
            Step::ALL.iter().try_for_each(|&step| self.bisect(step))?;
            if self.size == before {
                return ControlFlow::Continue(());
            }
        }
    }

    fn bisect(&mut self, step: Step) -> ControlFlow<()> {
        let mut sites = step.sites(&self.best);
        let mut chunk = sites.len();
        while chunk > 0 {
            // From the end, so that users go before what they use, and earlier sites keep their places.
            let mut end = sites.len();
            while end > 0 {
                let start = end.saturating_sub(chunk);
                let mut candidate = self.best.clone();
                step.apply(&mut candidate, &sites[start..end]);
                if self.offer(&candidate)? {
                    sites = step.sites(&self.best);
                }
                end = start.min(sites.len());
            }
            chunk = if chunk == 1 { 0 } else { chunk.min(sites.len()).div_ceil(2) };
        }
        ControlFlow::Continue(())
    }

    /// Makes `candidate` the best so far if it deserves that, and says whether it did.
    fn offer(&mut self, candidate: &Module) -> ControlFlow<(), bool> {
        // Reading it again checks its references, and leaves behind all that was removed.
        let Ok(candidate) = Module::from_words(&candidate.to_words()) else {
            return ControlFlow::Continue(false);
        };
        let size = Size::of(&candidate);
        let is_better = size < self.size
            && validate(&candidate, &self.rules).is_ok()
            && (self.is_interesting)(&candidate)?;
        if is_better {
            (self.best, self.size) = (candidate, size);
        }
        ControlFlow::Continue(is_better)
    }
}
