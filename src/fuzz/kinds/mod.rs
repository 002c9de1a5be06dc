//! The kinds of transformation, a family in each file.
//!
//! Each keeps a valid module valid, adds no capability and no undefined behaviour, and makes no
//! result depend on what is left to the implementation. Their arithmetic is their own, so that it can
//! judge a folder's.
//!
//! Each also keeps which invocations run an instruction together, unless that instruction is
//! [solitary](super::Context::is_solitary).

/// Declares the fields of a record.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $ty:ty),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(in crate::fuzz) struct $name { $($(#[$attribute])* pub $field: $ty),* }
    };
}

pub(super) mod arithmetic;
pub(super) mod branches;
pub(super) mod calls;
mod constant_use;
pub(super) mod dead;
pub(super) mod debug;
pub(super) mod guards;
pub(super) mod hints;
pub(super) mod inputs;
pub(super) mod integers;
pub(super) mod linear_algebra;
pub(super) mod loops;
pub(super) mod memory;
pub(super) mod memory_operands;
mod natural_loop;
pub(super) mod operations;
pub(super) mod order;
pub(super) mod parameters;
mod region;
pub(super) mod returns;
pub(super) mod selections;
pub(super) mod spec_constant_op;
pub(super) mod synonyms;
pub(super) mod wrappers;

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
