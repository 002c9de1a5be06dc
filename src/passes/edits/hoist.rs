//! Loop-invariant code motion.
//!
//! Only what is safe to speculate moves, since a loop may make no trip at all. So loads stay, and so does an
//! integer division.

use std::collections::BTreeMap;

use spirv::Op;

use super::edit;
use crate::analysis::Decorations;
use crate::edit::{Editor, Point};
use crate::ir::{Facts, Id, IdMap, Inst, InstId, Module, Type};
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn hoist_invariants(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    let decorations = Decorations::new(module);
    let functions = module.functions().iter().filter(|function| function.is_editable());
    let blocks: Vec<Id> = functions.flat_map(|function| &function.blocks).map(|block| block.label).collect();
    edit(module, |editor| {
        let headers: Vec<InstId> = editor.find(Op::LoopMerge);
        // For each block, the header of the innermost loop that it is in or heads.
        let mut loops = IdMap::<Id>::default();
        headers
            .into_iter()
            .filter_map(|merge| editor.block_of(merge))
            .for_each(|header| loops[header] = header);
        // For each value that moves, the block that it goes to.
        let (mut homes, mut moves) = (IdMap::<Id>::default(), BTreeMap::<Id, Vec<InstId>>::new());
        for block in blocks {
            if loops[block] == Id::NONE {
                loops[block] = editor.enclosing_header(block).map_or(Id::NONE, |header| loops[header]);
            }
            for handle in editor.block(block).to_vec() {
                let inst = editor.module().inst(handle);
                if loops[block] == Id::NONE || !may_move(editor.module(), &decorations, inst) {
                    continue;
                }
                let (result, operands) = (inst.result(), inst.ids().collect::<Vec<_>>());
                let home = |id: Id| homes[id].get().or_else(|| editor.block_of(editor.module().def_id(id)));
                let sources: Vec<Id> = operands.into_iter().filter_map(home).collect();
                if let Some(target) = highest_place(editor, &loops, block, &sources) {
                    homes[result] = target;
                    moves.entry(target).or_default().push(handle);
                }
            }
        }
        for (target, insts) in moves {
            let end = *editor.block(target).last().expect("a block has its terminator");
            editor.move_to(&insts, Point::Before(end))?;
        }
        Ok(())
    })
}

/// The block before the outermost loop around `block` that all of `sources` come before.
fn highest_place(editor: &mut Editor<'_>, loops: &IdMap<Id>, block: Id, sources: &[Id]) -> Option<Id> {
    let mut place = None;
    while let Some(header) = loops[place.unwrap_or(block)].get()
        && let Some(before) = editor.immediate_dominator(header)
        && sources.iter().all(|&source| editor.dominates(source, before))
    {
        place = Some(before);
    }
    place
}

fn may_move(module: &Module, decorations: &Decorations, inst: Inst<'_>) -> bool {
    let is_plain =
        |ty| !matches!(module.ty(ty), Type::CooperativeMatrix { .. } | Type::Pointer { .. } | Type::Other);
    module.facts(inst).contains(Facts::SPECULABLE)
        && !decorations.forbids_speculation(module, inst.result())
        && !module.is_pinned(inst.result())
        && is_plain(inst.ty())
        && inst.all_ids(|id| module.type_of(id).get().is_none_or(is_plain))
}
