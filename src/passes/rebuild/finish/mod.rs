//! From a draft to words: marking what is live, tidying the blocks, and writing.

mod annotations;
mod canonical;
mod debug_globals;
mod flatten;
mod global_order;
mod guards;
mod layout;
mod liveness;
mod missed_folds;
mod overlaps;
mod result_ids;
mod selects;
mod simplify_cfg;
mod sizes;
mod termination;
mod trim;
mod write;

use super::draft::{Components, Draft, Flags};
use super::walk::Walked;
use super::{Plan, Rebuilt, Source, Tasks};
use crate::ir::Id;
use crate::passes::Error;
use layout::Layout;
use liveness::Marked;

/// How often branches that lead nowhere are dropped, and what they needed is marked afresh.
const MOST_MARKINGS: usize = 8;

pub(super) fn finish(source: &Source<'_>, plan: &Plan<'_>, walked: Walked) -> Result<Rebuilt, Error> {
    let Walked { mut draft, values, mut remarks, .. } = walked;
    let does = |task| plan.tasks.contains(task);
    let sizes = sizes::frozen_workgroup_sizes(source, plan, &mut draft, &values)?;
    simplify_cfg::attach_loop_hints(&mut draft);

    let guards = if does(Tasks::PROPAGATE) { guards::remove(&mut draft) } else { 0 };

    let mut layout = Layout::new(&draft);
    let mark = |draft: &mut Draft, layout: &mut Layout| {
        let marked = liveness::mark(source, plan, draft, &values, layout);
        Marked { needs_round: missed_folds::has_any(source, plan, draft, &values, &marked), ..marked }
    };
    let Marked { extracts, mut needs_round, .. } = mark(&mut draft, &mut layout);
    let constants = if does(Tasks::PROPAGATE) {
        guards + fold_components(plan, &mut draft, &extracts, &mut remarks)
    } else {
        0
    };
    let trimmed = if does(Tasks::TRIM_LANES) { trim::trim_lanes(source, &mut draft) } else { 0 };
    let mut is_stale = constants + trimmed != 0;
    for _ in 0..MOST_MARKINGS {
        if is_stale {
            draft.ids_from(Id::NONE).for_each(|node| draft[node].flags -= Flags::LIVE);
            layout = Layout::new(&draft);
            needs_round |= mark(&mut draft, &mut layout).needs_round;
        }
        simplify_cfg::remove_dead_constructs(&mut draft, &mut layout);
        layout.list_code(&draft);
        if does(Tasks::FLATTEN) {
            needs_round |= flatten::flatten_selections(source, plan, &mut draft, &mut layout, &mut remarks);
        }
        is_stale = does(Tasks::MERGE_BLOCKS) && simplify_cfg::bypass_empty_blocks(&mut draft, &mut layout);
        if !is_stale {
            break;
        }
    }
    needs_round |= missed_folds::has_new_first_test(&draft);
    simplify_cfg::join_blocks(source, &draft, &mut layout, does(Tasks::MERGE_BLOCKS));
    if source.has_debug_info || !draft.descriptions.is_empty() {
        debug_globals::mark(&mut draft, &mut layout);
    }
    sizes::check_arrays(source, plan, &draft, &remarks.specialized_arrays)?;

    let (words, size) = write::write(source, plan, &draft, &values, &layout, &sizes)?;
    if plan.is_specialized {
        sizes::check_vectors(source, &draft, &layout.globals)?;
        overlaps::check(source, &draft, &layout.globals, &remarks.specialized_arrays, &words)?;
    }
    let changes = remarks.changes + constants + trimmed;
    let is_progress = changes != 0 || words.len() < source.module.input_len as usize || size < source.size;
    let is_wanted = is_progress || plan.rewrites(source);
    Ok(Rebuilt {
        words: is_wanted.then_some(words),
        changes: changes.max(source.size.saturating_sub(size)).max(is_progress.into()),
        size: if is_wanted { size } else { source.size },
        needs_round: plan.tasks.contains(Tasks::FOLD)
            && (needs_round || remarks.needs_round || constants != 0 || trimmed != 0 && plan.avoids_growth),
        has_declined: remarks.has_declined,
        report: remarks.into_report(source, &draft, plan),
    })
}

/// Replaces those of `extracts` that always give one constant, and says how many.
fn fold_components(
    plan: &Plan<'_>,
    draft: &mut Draft,
    extracts: &[Id],
    remarks: &mut super::remarks::Remarks,
) -> usize {
    let (mut components, mut count) = (Components::new(plan.registry, draft.blocks.len()), 0);
    for &extract in extracts {
        let inst = draft.inst(extract);
        let (ty, whole, path) =
            (inst.ty(), inst.id(0), smallvec::SmallVec::<[u32; 4]>::from_slice(&inst.operands()[1..]));
        let suits = |draft: &Draft, constant| draft.type_of(constant) == ty && draft.allows_constants_of(ty);
        if let Some(constant) = components.constant(draft, whole, &path).filter(|&it| suits(draft, it)) {
            if plan.options.explain {
                remarks.explain(draft, extract, "component", draft.show(constant));
            }
            // The next round decides whether its users may have a constant.
            draft.rewrite(extract, spirv::Op::CopyObject, &[constant.0]);
            count += 1;
        }
    }
    count
}
