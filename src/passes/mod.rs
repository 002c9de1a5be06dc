//! The pass runner and the passes.
//!
//! A [`Pipeline`] runs [`Pass`]es in order over a module. [`Pipeline::new`] gives the one that
//! [`Options`] describe; [`Builtin`] names its parts, for pipelines of your own.

// What a caller names.
mod error;
mod options;
mod pass;
mod report;
mod spec;

// The passes: those that build a new module in one walk, and those that edit one in place.
mod edits;
mod legalize;
mod rebuild;

// Running them.
mod builtin;
mod link;
mod pipeline;
mod prepared;
mod roles;
mod runner;
mod stage;

pub use crate::edit::Changed;
pub use builtin::Builtin;
pub use error::Error;
pub use link::LinkError;
pub use options::{Level, Options};
pub use pass::{Context, Pass};
pub use pipeline::Pipeline;
pub use prepared::Prepared;
pub use report::{Decision, Explanation, Location, PassStats, Report, Subject, Warning};
pub use roles::{Role, constant_roles};
#[cfg(feature = "interp")]
pub(crate) use spec::{Buffer, Known};
pub use spec::{
    MapEntry, Place, SpecConstant, SpecError, SpecKey, SpecValue, Specialization, specialization_constants,
};
