//! Legalization: from what an HLSL front end emits to what Vulkan allows.
//!
//! In HLSL a texture, a sampler or a buffer is a value like any other. In SPIR-V it must come straight from its
//! variable. We call such a value a *resource*, and so any logical pointer, of which the same holds.
//!
//! Once all is inlined, the walk does most of the work: with [`Tasks::RESOURCES`] it forwards resources through
//! variables, aggregates and phis. What it leaves is taken apart by one level, and walked again:
//!
//! | What holds a resource | Becomes | Where |
//! | --- | --- | --- |
//! | an aggregate variable | a variable for each member | [`resource_variables`] |
//! | an aggregate value | a value for each member | [`aggregates`] |
//! | a phi or a select | a number, and a switch around each use | [`choices`] |

mod aggregates;
mod arguments;
mod arrays;
mod cbuffers;
mod check;
mod choices;
mod images;
mod interface;
mod interlock;
mod leftovers;
mod offsets;
mod omissions;
mod operands;
mod resource_variables;

use super::edits::{self, edit};
use super::rebuild::Tasks;
use super::{Changed, Context, Error};
use crate::analysis::Features;
use crate::ir::Module;
use resource_variables::Descriptors;

/// Removes what an edit has left unused, and resolves what it has put together only to take it apart.
const TIDY: Tasks =
    Tasks::SIMPLIFY.union(Tasks::DEAD_CODE).union(Tasks::DEAD_GLOBALS).union(Tasks::RESOURCES);

const WALK: Tasks = TIDY
    .union(Tasks::FOLD)
    .union(Tasks::FOLD_GLOBALS)
    .union(Tasks::SPLIT)
    .union(Tasks::IN_PLACE)
    .union(Tasks::TRIM_LANES)
    .union(Tasks::UNROLL)
    .union(Tasks::DEAD_FUNCTIONS);

/// A round takes one level off every aggregate, so this only stops a module that is not well typed.
const MOST_ROUNDS: usize = 256;

pub(super) fn legalize(module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
    let mut changed = edit(module, cbuffers::separate)?;
    changed += edit(module, images::disguise)?;
    changed += resolve_all(module, context)?;
    // A function that asks to stay may yet be in the way: by a static variable that it shares, say.
    if check::first_offence(module).is_some() && edits::remove_dont_inline(module, context)?.any() {
        changed += resolve_all(module, context)?;
    }
    changed += edit(module, offsets::gather_constants)?;
    changed += edit(module, offsets::add_to_coordinates)?;
    changed += offsets::unroll_for_offsets(module, context)?;
    let mut late = edit(module, offsets::split_gathers)?;
    late += edit(module, arrays::flatten)?;
    late += edit(module, interface::trim)?;
    late += edit(module, aggregates::forget_undefined)?;
    late += interlock::place_once(module, context)?;
    if late.any() {
        late += context.rebuild(module, TIDY)?;
    }
    changed += late;
    changed += edits::fix_forward_references(module, context)?;
    changed += edit(module, interface::complete)?;
    changed += edit(module, omissions::supply)?;
    changed += leftovers::remove(module, context)?;
    check::verdict(module, context).map(|()| changed)
}

fn resolve_all(module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
    let mut changed = edit(module, arguments::prepare)?;
    changed += edits::inline_with(module, context, Tasks::RESOURCES | Tasks::DEAD_FUNCTIONS)?;
    changed += edits::fix_storage_classes(module, context)?;
    changed += edit(module, operands::pass_by_value)?;
    changed += edits::localize_private_variables(module);
    changed += context.rebuild(module, WALK)?;
    changed += resolve(module, context, Descriptors::STRUCTS, WALK)?;
    let mut restored = edit(module, images::reveal)?;
    restored += edit(module, images::drop_copies_back)?;
    restored += edit(module, operands::pass_by_pointer)?;
    if restored.any() {
        changed += context.rebuild(module, TIDY)?;
    }
    changed += restored;
    Ok(changed)
}

/// Takes apart what holds resources, with a walk after each round, until nothing is left to do.
fn resolve(
    module: &mut Module,
    context: &mut Context<'_>,
    descriptors: Descriptors,
    tasks: Tasks,
) -> Result<Changed, Error> {
    let (features, mut changed) = (Features::new(module), Changed::NOTHING);
    for _ in 0..MOST_ROUNDS {
        let mut round = edit(module, |editor| resource_variables::forward_copies(editor, &features))?;
        round += edits::fix_storage_classes(module, context)?;
        round += edit(module, |editor| {
            resource_variables::split(editor, &features, descriptors)?;
            aggregates::split(editor, &features)?;
            choices::resolve(editor, &features)
        })?;
        round += edits::fix_storage_classes(module, context)?;
        if !round.any() {
            break;
        }
        changed += round;
        changed += context.rebuild(module, tasks)?;
    }
    Ok(changed)
}

fn split_descriptors(
    module: &mut Module,
    context: &mut Context<'_>,
    which: Descriptors,
) -> Result<Changed, Error> {
    let mut changed = resolve(module, context, which, TIDY)?;
    changed += edit(module, interface::complete)?;
    Ok(changed)
}

pub(super) fn split_resource_structs(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    split_descriptors(module, context, Descriptors::STRUCTS)
}

pub(super) fn split_resource_arrays(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    split_descriptors(module, context, Descriptors::ARRAYS)
}

pub(super) fn split_resources(module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
    split_descriptors(module, context, Descriptors::all())
}

pub(super) fn flatten_resource_arrays(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    let mut changed = edit(module, arrays::flatten)?;
    if changed.any() {
        changed += context.rebuild(module, Tasks::DEAD_GLOBALS)?;
    }
    Ok(changed)
}

pub(super) fn fix_interpolants(module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
    edit(module, operands::pass_by_pointer)
}
