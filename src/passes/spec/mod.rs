//! Specialization constants (§2.12): listing them, setting them, and folding what they decide.

mod error;
mod freeze;
mod list;
mod operations;
mod sizes;
mod values;

pub use error::SpecError;
pub(super) use freeze::freeze;
pub use list::{SpecConstant, specialization_constants};
pub(super) use operations::fold_operations;
pub(super) use sizes::EmptyArray;
pub use values::{MapEntry, SpecKey, SpecValue, Specialization};
