//! The passes that change a module in place.

mod ids;
mod interface;
mod orphans;
mod private;
mod strip;

pub(super) use ids::{compact_ids, keep_ids_within_limit};
pub(super) use interface::remove_unused_interface;
pub(super) use orphans::remove_orphans;
pub(super) use private::localize_private_variables;
pub(super) use strip::{strip_debug, strip_non_semantic};
