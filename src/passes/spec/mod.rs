//! Specialization constants (§2.12): listing them, and the values that a caller gives them.

mod error;
mod list;
mod values;

pub(super) use error::Cause;
pub use error::SpecError;
pub use list::{SpecConstant, specialization_constants};
pub(super) use values::{Assignment, Resolved};
pub use values::{MapEntry, SpecKey, SpecValue, Specialization};
