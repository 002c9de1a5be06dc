//! The passes that change a module in place.

mod capabilities;
mod duplicates;
mod entry;
mod forward_references;
mod groups;
mod hoist;
mod ids;
mod inline;
mod loads;
mod members;
mod orphans;
mod private;
mod stages;
mod storage_classes;
mod strip;
mod unused;
mod unused_interface;

pub(super) use capabilities::trim_capabilities;
pub(super) use duplicates::remove_duplicates;
pub(super) use entry::keep_entry_point;
pub(super) use forward_references::fix_forward_references;
pub(super) use groups::flatten_decorations;
pub(super) use hoist::hoist_invariants;
pub(super) use ids::{compact_ids, keep_ids_within_limit};
pub(super) use inline::{
    allow_inlining, inline_exhaustively, inline_with, merge_returns, reached_from, remove_dont_inline,
    wrap_kills,
};
pub(super) use loads::{extract_from_member, load_member, narrow_loads, point_to_member};
pub(super) use members::remove_dead_members;
pub(super) use orphans::remove_orphans;
pub(super) use private::localize_private_variables;
pub(super) use stages::{replace_invalid_opcodes, spread_volatile};
pub(super) use storage_classes::{convert, fix_storage_classes};
pub(super) use strip::{strip_debug, strip_non_semantic};
pub(super) use unused::{remove_unused_bindings, remove_unused_variables};
pub(super) use unused_interface::remove_unused_interface;

use super::{Changed, Error};
use crate::edit::{EditError, Editor};
use crate::ir::Module;

/// What a step on the editor gives.
pub(super) type Edited<T = ()> = Result<T, EditError>;

/// Runs `work` with an editor of its own, and counts its edits.
pub(super) fn edit(
    module: &mut Module,
    work: impl FnOnce(&mut Editor<'_>) -> Edited,
) -> Result<Changed, Error> {
    let mut editor = Editor::new(module);
    work(&mut editor)?;
    Ok(editor.changed())
}
