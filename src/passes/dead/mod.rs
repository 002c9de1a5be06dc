//! Removing what no longer matters.

mod code;
mod globals;
mod loops;

pub(super) use code::{Marker, is_volatile_store};
pub(super) use globals::{remove_functions, remove_globals, remove_orphans};
