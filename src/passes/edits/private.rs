//! Makes function variables of the `Private` variables that one entry point alone uses.
//!
//! An entry point that nothing calls runs once, so the two kinds live equally long.

use spirv::{Op, StorageClass};

use crate::analysis::{Decorations, Linkage, Volatility, chain_indices};
use crate::grammar::{Effect, Section};
use crate::ir::{Id, IdMap, IdSet, Inst, InstId, Module};
use crate::passes::Changed;

#[derive(Clone, Copy, Default)]
struct Usage {
    /// The position of a function that uses it.
    function: Option<usize>,
    is_written: bool,
    must_stay: bool,
}

#[derive(Default)]
struct Survey {
    usages: IdMap<Usage>,
    /// For a pointer, the variable that it points into.
    roots: IdMap<Id>,
    chains: Vec<InstId>,
    called: IdSet,
}

/// A variable that is never written stays: it is a table that costs nothing to set up.
pub(in crate::passes) fn localize_private_variables(module: &mut Module) -> Changed {
    let is_private =
        |inst: &Inst<'_>| inst.op() == Op::Variable && inst.word(0) == StorageClass::Private as u32;
    let mut variables: Vec<Id> =
        module.insts_in(Section::Globals).filter(is_private).map(Inst::result).collect();
    if variables.is_empty() {
        return Changed::NOTHING;
    }
    let survey = Survey::new(module, &variables);
    let decorations = Decorations::new(module);
    let volatility = Volatility::new(module, &decorations);
    let entry_points = module.insts_in(Section::EntryPoints).filter(|inst| inst.op() == Op::EntryPoint);
    let entry_points: IdSet = entry_points.map(|inst| inst.id(1)).collect();
    let runs_once = |index: usize| {
        let function = &module.functions[index];
        function.is_editable() && entry_points.contains(function.id) && !survey.called.contains(function.id)
    };
    variables.retain(|&id| {
        let Usage { function, is_written, must_stay } = survey.usages[id];
        let is_internal = Linkage::of(module, &decorations, id) == Linkage::Internal;
        is_written
            && !must_stay
            && is_internal
            && function.is_some_and(runs_once)
            && !volatility.covers(module, id)
    });
    if !variables.is_empty() {
        move_into_functions(module, &survey, &variables);
    }
    Changed::count(variables.len())
}

impl Survey {
    fn new(module: &Module, variables: &[Id]) -> Self {
        let mut survey = Survey::default();
        for &id in variables {
            survey.roots[id] = id;
            survey.usages[id].must_stay =
                module.is_pinned(id) || module.pointee(module.type_of(id)).is_none();
        }
        let annotations = || module.insts_in(Section::Annotations);
        let outside = module.insts_in(Section::Globals).flat_map(Inst::ids);
        let parameters =
            annotations().filter(|inst| inst.op() == Op::DecorateId).flat_map(|inst| inst.ids().skip(1));
        outside.chain(parameters).for_each(|id| survey.keep(id));
        for (index, function) in module.functions().iter().enumerate() {
            let (phis, others): (Vec<_>, Vec<_>) =
                function.body().partition(|&inst| module.inst(inst).op() == Op::Phi);
            // A phi may name a pointer that is defined after it.
            others.into_iter().chain(phis).for_each(|inst| survey.visit(module, index, inst));
        }
        survey
    }

    fn keep(&mut self, pointer: Id) {
        self.usages[self.roots[pointer]].must_stay = true;
    }

    fn visit(&mut self, module: &Module, function: usize, handle: InstId) {
        let inst = module.inst(handle);
        if inst.op() == Op::FunctionCall {
            self.called.insert(inst.id(0));
        }
        for at in inst.id_positions() {
            let Some(root) = self.roots[inst.id(at)].get() else { continue };
            let usage = &mut self.usages[root];
            usage.must_stay |= usage.function.replace(function).is_some_and(|other| other != function);
            match (inst.op(), at) {
                (Op::Load, 0) | (Op::CopyMemory, 1) => {}
                (Op::Store | Op::CopyMemory, 0) => usage.is_written = true,
                (_, 0) if chain_indices(module, inst).is_some() && module.pointee(inst.ty()).is_some() => {
                    usage.must_stay |= module.is_pinned(inst.result()) || inst.effect() != Effect::Pure;
                    self.roots[inst.result()] = root;
                    self.chains.push(handle);
                }
                _ => usage.must_stay = true,
            }
        }
    }
}

fn move_into_functions(module: &mut Module, survey: &Survey, variables: &[Id]) {
    let moved: IdSet = variables.iter().copied().collect();
    module.retain_in(Section::Globals, |module, inst| !moved.contains(module.inst(inst).result()));
    let handles: Vec<InstId> = variables.iter().map(|&id| module.def_id(id)).collect();
    for &handle in handles.iter().chain(&survey.chains) {
        let inst = module.inst(handle);
        if let Some(pointee) =
            module.pointee(inst.ty()).filter(|_| moved.contains(survey.roots[inst.result()]))
        {
            let ty = module.intern(Op::TypePointer, Id::NONE, &[StorageClass::Function as u32, pointee.0]);
            module.set_type(handle, ty);
        }
    }
    let mut locals = vec![Vec::new(); module.functions.len()];
    for (&id, handle) in variables.iter().zip(handles) {
        module.set_word(handle, 0, StorageClass::Function as u32);
        survey.usages[id].function.into_iter().for_each(|function| locals[function].push(handle));
    }
    for (function, locals) in module.functions.iter_mut().zip(locals).filter(|(_, locals)| !locals.is_empty())
    {
        function.blocks[0].insts.splice(..0, locals);
    }
    // From SPIR-V 1.4 an entry point lists its private variables.
    for handle in module.section(Section::EntryPoints).to_vec() {
        let inst = module.inst(handle);
        let mut words: Vec<Option<u32>> = inst.operands().iter().copied().map(Some).collect();
        inst.id_positions().filter(|&at| moved.contains(inst.id(at))).for_each(|at| words[at] = None);
        if words.contains(&None) {
            module.rewrite(handle, inst.op(), &words.into_iter().flatten().collect::<Vec<_>>());
        }
    }
}
