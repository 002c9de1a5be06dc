//! Dead functions, types, constants and variables, with their names and decorations.

use spirv::{Decoration, Op, StorageClass};

use crate::grammar::{Effect, Section};
use crate::ir::{Id, IdSet, Inst, InstId, Module};
use crate::passes::calls::{self, CallGraph};
use crate::passes::{Changed, Context, debug_info};

/// Removes the functions that no entry point or export reaches.
pub(in crate::passes) fn remove_functions(module: &mut Module) -> Changed {
    let count = module.functions.len();
    if count < 2 {
        return Changed::NOTHING;
    }
    let mut is_live = vec![false; count];
    CallGraph::new(module).callees_first().into_iter().for_each(|index| is_live[index] = true);
    let mut is_live = is_live.into_iter();
    module.functions.retain(|_| is_live.next() == Some(true));
    Changed::count(count - module.functions.len())
}

/// Removes the globals that nothing uses and that are no part of the module's interface.
pub(in crate::passes) fn remove_globals(module: &mut Module, cx: &mut Context<'_>) -> Changed {
    sweep(module, cx, Live::in_functions(module, true))
}

/// As [`remove_globals`], but all types and variables stay.
pub(in crate::passes) fn remove_constants(module: &mut Module, cx: &mut Context<'_>) -> Changed {
    let mut live = Live::in_functions(module, true);
    let others = module.insts_in(Section::Globals).filter(|inst| !inst.op().is_constant());
    others.for_each(|inst| _ = live.ids.insert(inst.result()));
    sweep(module, cx, live)
}

/// Removes the globals that neither the module's roots nor those in `live` lead to.
fn sweep(module: &mut Module, cx: &mut Context<'_>, mut live: Live) -> Changed {
    let before = module.globals().len();
    live.mark_roots(module);
    live.mark_globals(module);
    module.retain_in(Section::Globals, |module, inst| {
        let inst = module.inst(inst);
        if inst.op() == Op::TypeForwardPointer {
            live.ids.contains(inst.id(0))
        } else {
            inst.result_id().is_none_or(|id| live.ids.contains(id))
        }
    });
    let removed = before - module.globals().len();
    live.trim_interfaces(module);
    live.remove_orphans(module);
    (cx.is_untidy, cx.settled_globals) = (false, 0);
    Changed::count(removed)
}

/// Removes the names and decorations of ids that are no longer defined.
pub(in crate::passes) fn remove_orphans(module: &mut Module) {
    let mut live = Live::in_functions(module, false);
    module.insts_in(Section::Globals).for_each(|inst| _ = live.ids.insert(inst.result()));
    live.remove_orphans(module);
}

/// The ids that stay.
struct Live {
    ids: IdSet,
}

impl Live {
    /// What functions and the sections before the globals define, and if asked, what functions use.
    fn in_functions(module: &Module, with_uses: bool) -> Self {
        let mut live = Live { ids: IdSet::new(module.bound()) };
        let mut visit = |insts: &[InstId]| live.mark_all(module, insts, with_uses);
        for function in module.functions() {
            visit(&[module.def_id(function.id)]);
            visit(&function.params);
            function.blocks.iter().for_each(|block| visit(&block.insts));
        }
        module.strays.values().for_each(|strays| visit(strays));
        visit(module.section(Section::Imports));
        visit(module.section(Section::Sources));
        let blocks = module.functions().iter().flat_map(|function| &function.blocks);
        blocks.for_each(|block| _ = live.ids.insert(block.label));
        live
    }

    fn mark_all(&mut self, module: &Module, insts: &[InstId], with_uses: bool) {
        for inst in insts.iter().map(|&inst| module.inst(inst)) {
            self.ids.insert(inst.result());
            if with_uses {
                self.mark_uses(inst);
            }
        }
    }

    #[inline(always)]
    fn mark_uses(&mut self, inst: Inst<'_>) {
        self.ids.insert(inst.ty());
        inst.visit_ids(|id| _ = self.ids.insert(id));
    }

    fn mark_roots(&mut self, module: &Module) {
        let globals = std::cell::LazyCell::new(|| {
            module.insts_in(Section::Globals).map(Inst::result).collect::<IdSet>()
        });
        let is_global = |id| globals.contains(id);
        module.insts_in(Section::ExecutionModes).for_each(|inst| self.mark_uses(inst));
        for inst in module
            .insts_in(Section::EntryPoints)
            .filter(|inst| inst.op() != Op::EntryPoint || inst.is_opaque())
        {
            inst.ids().for_each(|id| _ = self.ids.insert(id));
        }
        for inst in module.insts_in(Section::Annotations) {
            match inst.op() {
                _ if inst.is_opaque() => self.mark_uses(inst),
                Op::Decorate => {
                    let is_settable = [Decoration::SpecId, Decoration::BuiltIn]
                        .iter()
                        .any(|&kind| inst.word(1) == kind as u32);
                    // A decoration does not keep alive what a pass has already removed.
                    if is_settable && is_global_root(module, inst.id(0)) || calls::exported(inst).is_some() {
                        self.ids.insert(inst.id(0));
                    }
                }
                // Which globals stay is not known yet.
                Op::DecorateId | Op::MemberDecorateIdEXT
                    if self.ids.contains(inst.id(0)) || is_global(inst.id(0)) =>
                {
                    inst.ids().skip(1).for_each(|id| _ = self.ids.insert(id))
                }
                Op::GroupDecorate => inst
                    .ids()
                    .filter(|&id| is_specializable(module.def(id)))
                    .for_each(|id| _ = self.ids.insert(id)),
                _ => {}
            }
        }
    }

    /// Marks backwards, since a global is defined before its users but for forward references.
    fn mark_globals(&mut self, module: &Module) {
        let mut passed = IdSet::default();
        let mut late = Vec::new();
        let has_forward_references =
            module.insts_in(Section::Globals).any(|inst| inst.op() == Op::TypeForwardPointer);
        let mut is_continued = false;
        for inst in module.globals().iter().rev().map(|&inst| module.inst(inst)) {
            let is_live = self.ids.contains(inst.result()) && inst.result_id().is_some()
                || is_continued
                || must_stay(module, inst);
            is_continued = inst.result_id().is_none()
                && !matches!(inst.op(), Op::Line | Op::NoLine | Op::TypeForwardPointer);
            if is_live && !has_forward_references && inst.effect() != Effect::Describes {
                self.ids.insert(inst.result());
                self.mark_uses(inst);
            } else if is_live {
                late.push(inst);
            } else if has_forward_references {
                passed.insert(inst.result());
            }
            while let Some(inst) = late.pop() {
                self.ids.insert(inst.result());
                let is_weak = |id| {
                    inst.effect() == Effect::Describes
                        && matches!(module.def(id).op(), Op::Variable | Op::Function)
                };
                for id in inst.ids().filter(|&id| !is_weak(id)).chain(inst.result_type()) {
                    if self.ids.insert(id) && passed.contains(id) {
                        late.push(module.def(id));
                    }
                }
            }
        }
    }

    /// From SPIR-V 1.4 an entry point lists every global that it uses, private ones too.
    fn trim_interfaces(&self, module: &mut Module) {
        for position in 0..module.section(Section::EntryPoints).len() {
            let handle = module.section(Section::EntryPoints)[position];
            self.drop_dead_operands(module, handle, 1);
        }
    }

    /// Removes from a list of operands each group of `width` words that starts with a dead id.
    fn drop_dead_operands(&self, module: &mut Module, handle: InstId, width: usize) {
        let inst = module.inst(handle);
        if inst.ids().all(|id| self.ids.contains(id)) {
            return;
        }
        let mut words: Vec<Option<u32>> = inst.operands().iter().copied().map(Some).collect();
        inst.id_positions()
            .skip(1)
            .filter(|&at| !self.ids.contains(inst.id(at)))
            .for_each(|at| words[at..at + width].fill(None));
        let op = inst.op();
        module.rewrite(handle, op, &words.into_iter().flatten().collect::<Vec<_>>());
    }

    fn remove_orphans(mut self, module: &mut Module) {
        self.ids.remove(Id::NONE);
        for group in module.insts_in(Section::Annotations).filter(|inst| inst.op() == Op::DecorationGroup) {
            self.ids.insert(group.result());
        }
        // An id that no known instruction defines belongs to an unknown one.
        let stays = |module: &Module, id: Id| {
            self.ids.contains(id) || module.is_pinned(id) && module.definition(id).is_none()
        };
        for section in [Section::Names, Section::Annotations] {
            module.retain_in(section, |module, handle| {
                let inst = module.inst(handle);
                match inst.op() {
                    Op::GroupDecorate => self.drop_dead_operands(module, handle, 1),
                    Op::GroupMemberDecorate => self.drop_dead_operands(module, handle, 2),
                    Op::Nop | Op::DecorationGroup => {}
                    _ => return stays(module, inst.id(0)),
                }
                true
            });
        }
        if module.imports.iter().any(|(_, set)| set.is_debug_info()) {
            self.mend_debug_info(module);
        }
    }

    /// Has debug information name `DebugInfoNone` in place of a removed variable or function.
    fn mend_debug_info(&self, module: &mut Module) {
        let dangles = |&inst: &InstId| {
            module.inst(inst).effect() == Effect::Describes
                && module.inst(inst).ids().any(|id| !self.ids.contains(id))
        };
        for inst in module.globals().iter().copied().filter(dangles).collect::<Vec<_>>() {
            let none = debug_info::none_for(module, inst);
            module.map_ids(inst, |id| if self.ids.contains(id) { id } else { none });
        }
    }
}

fn is_specializable(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
}

/// Whether `id` is a constant that matters unused: one that can be set, or the workgroup size.
fn is_global_root(module: &Module, id: Id) -> bool {
    module.def(id).op().is_constant()
}

/// Whether a global stays even if nothing uses it.
#[inline]
fn must_stay(module: &Module, inst: Inst<'_>) -> bool {
    match inst.op() {
        _ if module.is_pinned(inst.result()) => true,
        Op::Variable | Op::UntypedVariableKHR => match StorageClass::from_u32(inst.word(0)) {
            Some(StorageClass::Private | StorageClass::Workgroup) => false,
            // With an initializer, it is a kernel's table and not a binding.
            Some(StorageClass::UniformConstant) => inst.op() != Op::Variable || inst.operands().len() == 1,
            _ => true,
        },
        Op::TypeForwardPointer => false,
        _ => !inst.effect().is_removable(),
    }
}
