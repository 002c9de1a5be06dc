//! Removing variables and functions on request, with whatever only they needed.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use crate::analysis::{DebugOp, Decorations, is_settable};
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Inst, Module};
use crate::passes::Changed;

/// Removes the variables with a `Binding` that no code names.
pub(in crate::passes) fn remove_unused_bindings(module: &mut Module) -> Changed {
    let decorations = Decorations::new(module);
    remove_unused_variables(module, |module, it| {
        decorations.get(module, it.result(), Decoration::Binding).is_some()
    })
}

/// Removes those of the variables that `is_meant` picks which no code names.
pub(in crate::passes) fn remove_unused_variables(
    module: &mut Module,
    is_meant: impl Fn(&Module, Inst<'_>) -> bool,
) -> Changed {
    let (meant, others): (Vec<Inst<'_>>, _) = variables(module).partition(|&it| is_meant(module, it));
    let roots = others.into_iter().map(Inst::result).chain(module.functions().iter().map(|it| it.id));
    let uses = Uses::new(module);
    let used = uses.reached_from(roots.chain(module.pinned.iter()));
    let unused: Vec<Id> = meant.into_iter().map(Inst::result).filter(|&id| !used.contains(id)).collect();
    remove(module, &uses, &unused)
}

/// The variables outside functions.
pub(in crate::passes) fn variables(module: &Module) -> impl Iterator<Item = Inst<'_>> {
    module.insts_in(Section::Globals).filter(|it| matches!(it.op(), Op::Variable | Op::UntypedVariableKHR))
}

/// For each function and global, the functions and globals that it or its decorations name.
pub(super) struct Uses(FxHashMap<Id, Vec<Id>>);

impl Uses {
    pub fn new(module: &Module) -> Self {
        fn named(inst: Inst<'_>) -> impl Iterator<Item = Id> {
            inst.ids().chain(inst.result_type())
        }
        let globals = module.insts_in(Section::Globals).filter(|it| it.result() != Id::NONE);
        let globals = globals.map(|inst| (inst.result(), named(inst).collect()));
        let functions = module.functions().iter().map(|function| (function.id, Vec::new()));
        let mut uses: FxHashMap<Id, Vec<Id>> = globals.chain(functions).collect();
        for function in module.functions() {
            let insts = [module.def_id(function.id)].into_iter().chain(function.body());
            let mut ids: Vec<Id> =
                insts.flat_map(|it| named(module.inst(it))).filter(|id| uses.contains_key(id)).collect();
            ids.sort_unstable();
            ids.dedup();
            uses.insert(function.id, ids);
        }
        let has_ids = |it: &Inst<'_>| matches!(it.op(), Op::DecorateId | Op::MemberDecorateIdEXT);
        for inst in module.insts_in(Section::Annotations).filter(has_ids) {
            uses.entry(inst.id(0)).or_default().extend(inst.ids().skip(1));
        }
        Uses(uses)
    }

    /// `roots`, and all that they need.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Id>) -> IdSet {
        let (mut pending, mut reached) = (Vec::from_iter(roots), IdSet::default());
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.0.get(&id).into_iter().flatten());
            }
        }
        reached
    }
}

/// Removes the variables and functions `unused`, and the types and constants that nothing else needs.
pub(super) fn remove(module: &mut Module, uses: &Uses, unused: &[Id]) -> Changed {
    if unused.is_empty() {
        return Changed::NOTHING;
    }
    let mut gone: IdSet = unused.iter().copied().collect();
    detach_descriptions(module, &mut gone);
    module.functions.retain(|function| !gone.contains(function.id));

    let theirs = uses.reached_from(gone.iter());
    let decorations = Decorations::new(module);
    let may_go = |inst: Inst<'_>| {
        let is_declaration = inst.is_type() || inst.op().is_constant() || inst.op() == Op::Undef;
        let is_interface =
            is_settable(inst) || decorations.get(module, inst.result(), Decoration::BuiltIn).is_some();
        gone.contains(inst.result()) || theirs.contains(inst.result()) && is_declaration && !is_interface
    };
    let mut roots: Vec<Id> = module.functions().iter().map(|it| it.id).chain(module.pinned.iter()).collect();
    roots.extend(module.insts_in(Section::ExecutionModes).flat_map(Inst::ids));
    let mut previous = Id::NONE;
    for inst in module.insts_in(Section::Globals) {
        match inst.op() {
            Op::TypeForwardPointer | Op::Line | Op::NoLine => {}
            _ if inst.result() == Id::NONE => roots.extend(inst.ids().chain([previous])),
            _ => roots.extend((!may_go(inst)).then_some(inst.result())),
        }
        previous = inst.result();
    }
    let needed = Uses::new(module).reached_from(roots);
    module.retain_in(Section::Globals, |module, handle| match module.inst(handle) {
        inst if inst.op() == Op::TypeForwardPointer => needed.contains(inst.id(0)),
        inst => inst.result() == Id::NONE || needed.contains(inst.result()),
    });
    super::remove_orphans(module);
    Changed::count(unused.len())
}

/// Has debug information name `DebugInfoNone` in place of what is `gone`. Any other non-semantic instruction that
/// names such an id is added to them.
fn detach_descriptions(module: &mut Module, gone: &mut IdSet) {
    let (mut globals, mut nones) = (Vec::new(), FxHashMap::default());
    for handle in module.globals().to_vec() {
        let inst = module.inst(handle);
        match module.ext_inst(inst).filter(|_| inst.any_id(|id| gone.contains(id))) {
            Some((set, _)) if set.is_debug_info() => {
                let (void, import) = (inst.ty(), inst.id(0));
                let none = *nones.entry(import).or_insert_with(|| {
                    let (made, id) =
                        module.create_value(Op::ExtInst, void, &[import.0, DebugOp::DebugInfoNone as u32]);
                    globals.push(made);
                    id
                });
                module.map_ids(handle, |id| if gone.contains(id) { none } else { id });
            }
            Some(_) => _ = gone.insert(inst.result()),
            None => {}
        }
        globals.push(handle);
    }
    *module.section_mut(Section::Globals) = globals;
    module.reset_interner();
}
