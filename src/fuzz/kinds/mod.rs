//! The kinds of transformation, a family in each file.
//!
//! Each keeps a valid module valid, adds no capability, and brings in nothing that is undefined or
//! left to the implementation. Their arithmetic is their own, so that it can judge a folder's.

/// Declares the fields of a record.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $ty:ty),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(in crate::fuzz) struct $name { $($(#[$attribute])* pub $field: $ty),* }
    };
}

pub(super) mod branches;
mod constant_use;
pub(super) mod dead;
pub(super) mod guards;
pub(super) mod inputs;
pub(super) mod integers;
pub(super) mod linear_algebra;
pub(super) mod memory_operands;
pub(super) mod operations;
pub(super) mod regions;
pub(super) mod spec_constant_op;
pub(super) mod synonyms;

use super::edit::Edit;
use super::pick::Picker;

/// The record of one kind.
pub(super) trait Rewrite: Sized {
    /// Draws a record that is likely to apply. `None` means that the module offers no place for one.
    fn propose(pick: &mut Picker<'_>) -> Option<Self>;

    /// Makes the change, or finds that it does not apply. No field can be trusted, nor can the types
    /// of the module's operands.
    fn perform(&self, edit: &mut Edit<'_>) -> Option<()>;
}
