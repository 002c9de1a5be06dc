//! Removing what no longer matters.

mod code;
mod globals;
mod interface;
mod loops;

pub(super) use code::{Marker, is_volatile_store};
pub(super) use globals::{remove_constants, remove_functions, remove_globals, remove_orphans};
pub(super) use interface::remove_interface_variables;
