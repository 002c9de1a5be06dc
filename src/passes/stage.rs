//! The steps that a pipeline makes of its passes.

use std::sync::Arc;

use super::rebuild::Tasks;
use super::{Builtin, Changed, Pass, Specialization};
use crate::ir::Module;

/// One step of a run.
#[derive(Clone)]
pub(super) enum Stage {
    Rebuild(Rebuild),
    Edit(&'static str, fn(&mut Module) -> Changed),
    Custom(Arc<dyn Pass>),
}

/// Our passes that stand in a row and share one walk.
#[derive(Clone)]
pub(super) struct Rebuild {
    /// The pass that has the most tasks, by which the stage is named.
    pub named_after: Builtin,
    pub tasks: Tasks,
    /// The values that it begins by giving to specialization constants.
    pub values: Option<Values>,
}

/// Where a stage has its specialization values from.
#[derive(Clone)]
pub(super) enum Values {
    /// From the options, or from the caller of [`Prepared::specialize`](super::Prepared::specialize).
    OfRun,
    /// The same, with all other constants frozen.
    OfRunAndDefaults,
    Own(Specialization),
}

impl Stage {
    pub fn name(&self) -> &str {
        match self {
            Stage::Rebuild(rebuild) => rebuild.named_after.name(),
            Stage::Edit(name, _) => name,
            Stage::Custom(pass) => pass.name(),
        }
    }
}
