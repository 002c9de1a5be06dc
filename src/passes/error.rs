//! Why a pipeline gave no module.

use super::SpecError;
use crate::binary::ReadError;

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
    /// The result would need more ids than SPIR-V allows.
    #[error("the result needs more than the limit of 4194303 ids")]
    TooManyIds,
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
