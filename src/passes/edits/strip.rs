//! Removes what has no effect on a module's meaning: debug information, and what
//! SPV_KHR_non_semantic_info and the HLSL reflection extensions add.

use spirv::{Decoration, Op};

use crate::grammar::{ExtSet, Section};
use crate::ir::{Id, IdSet, Inst, InstId, Module};
use crate::passes::Changed;

/// Removes sources, names, lines and the debug instruction sets. A string stays while something
/// else uses it, as `DebugPrintf` does.
pub(in crate::passes) fn strip_debug(module: &mut Module) -> Changed {
    use Op::*;
    let mut changed = remove_sets(module, ExtSet::is_debug_info);
    let mut used = IdSet::default();
    changed += remove(module, |_, inst| {
        let is_debug = matches!(
            inst.op(),
            Source | SourceContinued | SourceExtension | Name | MemberName | ModuleProcessed | Line | NoLine
        );
        if !is_debug {
            inst.ids().for_each(|id| _ = used.insert(id));
        }
        is_debug
    });
    let is_needed =
        |module: &Module, id| used.contains(id) || !module.opaque.is_empty() && module.is_pinned(id);
    changed += remove(module, |module, inst| inst.op() == String && !is_needed(module, inst.result()));
    changed
}

/// Removes the non-semantic instruction sets, and the decorations that only serve reflection.
pub(in crate::passes) fn strip_non_semantic(module: &mut Module) -> Changed {
    let mut changed = remove_sets(module, ExtSet::is_non_semantic);
    changed += remove(module, |_, inst| {
        is_reflection(inst)
            || is_extension(inst, "SPV_GOOGLE_hlsl_functionality1")
            || is_extension(inst, "SPV_GOOGLE_user_type")
    });
    let is_string = |inst: Inst<'_>| matches!(inst.op(), Op::DecorateString | Op::MemberDecorateString);
    if !module.insts_in(Section::Annotations).any(is_string) {
        changed += remove(module, |_, inst| is_extension(inst, "SPV_GOOGLE_decorate_string"));
    }
    changed
}

fn is_reflection(inst: Inst<'_>) -> bool {
    let kind = match inst.op() {
        Op::Decorate | Op::DecorateId | Op::DecorateString => inst.word(1),
        Op::MemberDecorate | Op::MemberDecorateString => inst.word(2),
        _ => return false,
    };
    matches!(
        Decoration::from_u32(kind),
        Some(Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer)
    )
}

fn is_extension(inst: Inst<'_>, name: &str) -> bool {
    inst.op() == Op::Extension && inst.string(0) == name
}

/// Removes the imports that `is_meant` picks with their instructions, and the non-semantic
/// instructions that use those. No other instruction may.
fn remove_sets(module: &mut Module, is_meant: fn(ExtSet) -> bool) -> Changed {
    let mut gone = IdSet::default();
    module.imports.iter().filter(|(_, set)| is_meant(*set)).for_each(|&(id, _)| _ = gone.insert(id));
    let mut changed = remove(module, |module, inst| {
        let is_removable = |(set, _)| is_meant(set) || ExtSet::is_non_semantic(set);
        if module.ext_inst(inst).is_some_and(is_removable) && inst.any_id(|id| gone.contains(id)) {
            gone.insert(inst.result());
        }
        inst.result() != Id::NONE && gone.contains(inst.result())
    });
    module.imports.retain(|(_, set)| !is_meant(*set));
    if !module.imports.iter().any(|(_, set)| set.is_non_semantic()) {
        changed += remove(module, |_, inst| is_extension(inst, "SPV_KHR_non_semantic_info"));
    }
    changed
}

/// Removes the instructions that `is_meant` picks, wherever they are. It sees them in order.
fn remove(module: &mut Module, mut is_meant: impl FnMut(&Module, Inst<'_>) -> bool) -> Changed {
    let mut stays = vec![true; module.records.len()];
    module.instructions().for_each(|inst| stays[inst.index()] = !is_meant(module, module.inst(inst)));
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    let lists =
        blocks.map(|block| &mut block.insts).chain(&mut module.sections).chain(module.strays.values_mut());
    lists.for_each(|list: &mut Vec<InstId>| list.retain(|inst| stays[inst.index()]));
    module.strays.retain(|_, list| !list.is_empty());
    Changed::count(stays.iter().filter(|&&stays| !stays).count())
}
