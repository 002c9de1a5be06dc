//! Interface variables that an entry point lists but does not use.

use spirv::{Op, StorageClass};

use super::unused::{Uses, remove_unused_variables};
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Inst, Module};
use crate::passes::Changed;

/// Takes out of each `OpEntryPoint` the variables that its call tree does not name, and removes the inputs and
/// outputs that none lists then. An initializer counts as a use, since it writes an output.
pub(in crate::passes) fn remove_unused_interface(module: &mut Module) -> Changed {
    let (uses, mut changed) = (Uses::new(module), Changed::NOTHING);
    for handle in module.section(Section::EntryPoints).to_vec() {
        let entry = module.inst(handle);
        if entry.op() != Op::EntryPoint || entry.is_opaque() {
            continue;
        }
        let is_root = |&id: &Id| id == entry.id(1) || module.is_pinned(id) || has_initializer(module.def(id));
        let reached = uses.reached_from(entry.ids().filter(is_root));
        let length = entry.operands().len();
        let mut operands = entry.operands()[..length - (entry.ids().count() - 1)].to_vec();
        operands.extend(entry.ids().skip(1).filter(|&id| reached.contains(id)).map(Id::word));
        if operands.len() < length {
            changed += Changed::count(length - operands.len());
            module.rewrite(handle, Op::EntryPoint, &operands);
        }
    }
    let listed: IdSet = module.insts_in(Section::EntryPoints).flat_map(Inst::ids).collect();
    changed += remove_unused_variables(module, |_, variable| {
        matches!(StorageClass::from_u32(variable.word(0)), Some(StorageClass::Input | StorageClass::Output))
            && !listed.contains(variable.result())
    });
    changed
}

pub(super) fn has_initializer(variable: Inst<'_>) -> bool {
    variable.operands().len() > if variable.op() == Op::Variable { 1 } else { 2 }
}
