//! Is this module valid for this environment?

mod state;

pub use state::State;

pub use crate::analysis::{Features, Options, TargetEnv, UnknownTargetEnv};
