//! Why a pipeline gave no module.

use super::SpecError;
use crate::binary::ReadError;
use crate::edit::EditError;
use crate::validate::ValidationError;

/// Why a module could not be folded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not a SPIR-V module.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The specialization values do not suit the module.
    #[error(transparent)]
    Specialize(#[from] SpecError),
    /// The module has no entry point with the name that the options give.
    #[error("no entry point is named `{name}`; the module has {}", if others.is_empty() { "none".into() } else { format!("`{}`", others.join("`, `")) })]
    #[non_exhaustive]
    NoEntryPoint {
        /// The name that was asked for.
        name: String,
        /// Those that there are.
        others: Vec<String>,
    },
    /// Stages do not make a pipeline, for the reason given.
    #[error("{0}")]
    Link(String),
    /// The result would need more ids than SPIR-V allows.
    #[error("the result needs more than the limit of 4194303 ids")]
    TooManyIds,
    /// Validation was asked for, or this is a debug build, and found a module invalid.
    #[error("{}: {source}", pass.as_ref().map_or("the input is invalid".into(), |pass| format!("pass `{pass}` made the module invalid")))]
    #[non_exhaustive]
    Invalid {
        /// The pass that broke the module, or `None` if it came that way.
        pass: Option<String>,
        /// The rule that is broken.
        source: ValidationError,
    },
    /// The result was to be validated, and is not valid.
    #[error("the output is not valid: {0}")]
    InvalidOutput(#[source] ValidationError),
    /// Legalization has left something that Vulkan does not allow.
    #[error("the module cannot be made legal: {cause}\n    {instruction}")]
    #[non_exhaustive]
    Illegal {
        /// What is wrong.
        cause: &'static str,
        /// The instruction, as assembly.
        instruction: String,
    },
    /// One of our passes could not make an edit, which takes a module that is not valid.
    #[error("the module cannot be edited: {0}")]
    Edit(#[from] EditError),
    /// A pass failed for a reason of its own.
    #[error("pass `{pass}` failed: {source}")]
    #[non_exhaustive]
    Pass {
        /// The pass's name.
        pass: String,
        /// What went wrong.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
}

impl Error {
    /// The error with which a [`Pass`](super::Pass) of your own can stop the pipeline.
    pub fn in_pass(pass: &str, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Error::Pass { pass: pass.into(), source: source.into() }
    }
}
