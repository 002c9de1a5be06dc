//! The names and decorations that an edit has left without a target.

use spirv::Op;

use crate::grammar::Section;
use crate::ir::{Id, IdSet, InstId, Module};

/// Removes the names and decorations of ids that are no longer defined, and their places in interfaces.
pub(in crate::passes) fn remove_orphans(module: &mut Module) {
    let defined: IdSet = module.instructions().filter_map(|inst| module.inst(inst).result_id()).collect();
    // An id that no known instruction defines belongs to an unknown one.
    let stays = |module: &Module, id: Id| {
        defined.contains(id) || module.is_pinned(id) && module.definition(id).is_none()
    };
    for section in [Section::EntryPoints, Section::Names, Section::Annotations] {
        module.retain_in(section, |module, handle| {
            match module.inst(handle).op() {
                Op::EntryPoint | Op::GroupDecorate => drop_operands(module, handle, 1, stays),
                Op::GroupMemberDecorate => drop_operands(module, handle, 2, stays),
                Op::Nop | Op::DecorationGroup | Op::ConditionalEntryPointINTEL => {}
                _ => return stays(module, module.inst(handle).id(0)),
            }
            true
        });
    }
}

/// Removes from a list of operands each group of `width` words that starts with an id that has gone.
fn drop_operands(module: &mut Module, handle: InstId, width: usize, stays: impl Fn(&Module, Id) -> bool) {
    let inst = module.inst(handle);
    let mut words: Vec<Option<u32>> = inst.operands().iter().copied().map(Some).collect();
    let gone = inst.id_positions().skip(1).filter(|&at| !stays(module, inst.id(at)));
    gone.for_each(|at| words[at..at + width].fill(None));
    if words.contains(&None) {
        module.rewrite(handle, inst.op(), &words.into_iter().flatten().collect::<Vec<_>>());
    }
}
