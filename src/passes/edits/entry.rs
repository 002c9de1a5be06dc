//! Keeping one entry point of several.

use spirv::{Op, StorageClass};

use super::unused::{self, Uses, variables};
use super::unused_interface::has_initializer;
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Inst, Module};
use crate::passes::{Changed, Error};

/// Removes the entry points with other names, and the functions and variables that the rest neither use nor list.
pub(in crate::passes) fn keep_entry_point(module: &mut Module, name: &str) -> Result<Changed, Error> {
    let name_of = |entry: Inst<'_>| (entry.op() == Op::EntryPoint).then(|| entry.string(2));
    let names: Vec<String> = module.insts_in(Section::EntryPoints).filter_map(name_of).collect();
    if !names.iter().any(|own| own == name) {
        return Err(Error::NoEntryPoint { name: name.into(), others: names });
    }
    let mut changed = Changed::from(module.retain_in(Section::EntryPoints, |module, it| {
        name_of(module.inst(it)).is_none_or(|own| own == name)
    }));
    let listed: IdSet = module.insts_in(Section::EntryPoints).flat_map(Inst::ids).collect();
    module.retain_in(Section::ExecutionModes, |module, mode| {
        module.inst(mode).op() == Op::Nop || listed.contains(module.inst(mode).id(0))
    });

    // Workgroup blocks share their memory, so the initializer of one serves them all.
    let is_shared = |it: &Inst<'_>| it.word(0) == StorageClass::Workgroup as u32 && has_initializer(*it);
    let roots = listed
        .iter()
        .chain(module.pinned.iter())
        .chain(variables(module).filter(is_shared).map(Inst::result));
    let uses = Uses::new(module);
    let used = uses.reached_from(roots);
    let all =
        variables(module).map(Inst::result).chain(module.functions().iter().map(|function| function.id));
    let others: Vec<Id> = all.filter(|&id| !used.contains(id)).collect();
    changed += unused::remove(module, &uses, &others);
    Ok(changed)
}
