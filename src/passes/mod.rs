//! The pass runner and the passes.
//!
//! A [`Pipeline`] runs [`Pass`]es in order over a module. [`Pipeline::new`] gives the one that
//! [`Options`] describe; [`Builtin`] names its parts, for pipelines of your own.

mod builtin;
mod calls;
mod carry;
mod context;
mod control;
mod copy;
mod dead;
mod debug_info;
mod error;
mod ids;
mod inline;
mod lanes;
mod memory;
mod notes;
mod options;
mod pipeline;
mod pointer_arguments;
mod prepared;
mod private;
mod promote;
mod report;
mod reuse;
mod select;
mod settle;
mod spec;
mod split;
mod strip;
mod unroll;
mod values;
mod verify;

pub use builtin::Builtin;
pub use context::Context;
pub use error::Error;
pub use options::{Level, Options};
pub use pipeline::{Changed, Pass, Pipeline};
pub use prepared::Prepared;
pub use report::{Explanation, Location, PassStats, Report, Warning};
pub use spec::{
    MapEntry, SpecConstant, SpecError, SpecKey, SpecValue, Specialization, specialization_constants,
};
