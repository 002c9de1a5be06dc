//! Interface variables that an entry point lists but does not use.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use crate::grammar::Section;
use crate::ir::{Id, Inst, Module};
use crate::passes::Changed;

/// Takes out of each `OpEntryPoint` the variables that its call tree does not name. They stay
/// declared. An initializer counts as a use, since it writes an output.
pub(in crate::passes) fn remove_unused_interface(module: &mut Module) -> Changed {
    let uses = uses(module);
    let mut removed = 0;
    for handle in module.section(Section::EntryPoints).to_vec() {
        let entry = module.inst(handle);
        if entry.op() != Op::EntryPoint || entry.is_opaque() {
            continue;
        }
        let is_root = |&id: &Id| id == entry.id(1) || module.is_pinned(id) || has_initializer(module.def(id));
        let mut pending: Vec<Id> = entry.ids().filter(is_root).collect();
        let mut reached = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(uses.get(&id).into_iter().flatten());
            }
        }
        let length = entry.operands().len();
        let mut operands = entry.operands()[..length - (entry.ids().count() - 1)].to_vec();
        operands.extend(entry.ids().skip(1).filter(|id| reached.contains(id)).map(Id::word));
        if operands.len() < length {
            removed += length - operands.len();
            module.rewrite(handle, Op::EntryPoint, &operands);
        }
    }
    Changed::count(removed)
}

fn has_initializer(variable: Inst<'_>) -> bool {
    variable.operands().len() > if variable.op() == Op::Variable { 1 } else { 2 }
}

/// For each function and global, the functions and globals that it names.
fn uses(module: &Module) -> FxHashMap<Id, Vec<Id>> {
    let globals = module.insts_in(Section::Globals).map(|inst| (inst.result(), inst.ids().collect()));
    let functions = module.functions().iter().map(|function| (function.id, Vec::new()));
    let mut uses: FxHashMap<Id, Vec<Id>> = globals.chain(functions).collect();
    for function in module.functions() {
        let ids = function.body().flat_map(|inst| module.inst(inst).ids());
        let named: FxHashSet<Id> = ids.filter(|id| uses.contains_key(id)).collect();
        uses.insert(function.id, named.into_iter().collect());
    }
    uses
}
