//! The module-scope variables that only this module can reach, and how its code uses them.

use smallvec::SmallVec;
use spirv::{Capability, Op, StorageClass};

use super::calls;
use crate::analysis::{Volatility, chain_indices, derived_from};
use crate::grammar::{Effect, Section};
use crate::ir::{Id, IdMap, Module};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Unused: u8 {
        const FOR_READING = 1;
        const FOR_WRITING = 1 << 1;
    }
}

/// Which `Private` and `Workgroup` variables are never written, and which are never read.
#[derive(Default)]
pub(super) struct PrivateVariables {
    variables: Vec<Id>,
    unused: IdMap<Unused>,
    /// During a scan, what has not been refuted yet, and for how many variables that is anything.
    assumed: IdMap<Unused>,
    open: usize,
    /// For a pointer, the variable that it points into.
    roots: IdMap<Id>,
    /// Whether `unused` also speaks of some function variable.
    has_tables: bool,
}

impl PrivateVariables {
    /// Takes in a function variable that is never written, so that its loads fold as their indices do.
    pub fn add_table(&mut self, module: &Module, variable: Id) {
        if module.def(variable).operands().len() > 1 {
            self.unused[variable] |= Unused::FOR_WRITING;
            self.has_tables = true;
        }
    }

    /// Looks at the functions at `order` again, and says whether it has learnt anything.
    pub fn update(&mut self, module: &Module, order: &[usize], volatility: &Volatility) -> bool {
        if self.variables.is_empty() && !self.find_variables(module, volatility) {
            return false;
        }
        // What was true stays true, since passes add no accesses. The rest is assumed until refuted.
        self.open = 0;
        for &id in &self.variables {
            let has_initializer = module.def(id).operands().len() > 1;
            self.assumed[id] =
                if has_initializer { Unused::all() } else { Unused::FOR_READING } - self.unused[id];
            self.open += usize::from(!self.assumed[id].is_empty());
        }
        order.iter().for_each(|&index| self.scan(module, index));
        if self.open != 0 {
            self.scan_module_scope(module);
        }
        self.variables.iter().for_each(|&id| self.unused[id] |= self.assumed[id]);
        self.open != 0
    }

    fn find_variables(&mut self, module: &Module, volatility: &Volatility) -> bool {
        for inst in module.insts_in(Section::Globals).filter(|inst| inst.op() == Op::Variable) {
            let is_table = inst.word(0) == StorageClass::UniformConstant as u32 && inst.operands().len() > 1;
            let id = inst.result();
            // With explicit layouts, workgroup variables overlap.
            let is_shared = inst.word(0) == StorageClass::Workgroup as u32
                && inst.operands().len() == 1
                && !module.declares(Capability::WorkgroupMemoryExplicitLayoutKHR);
            if (inst.word(0) == StorageClass::Private as u32 || is_table || is_shared)
                && !module.is_pinned(id)
                && !volatility.covers(module, id)
            {
                self.variables.push(id);
                self.roots.reserve(module.bound());
                self.roots[id] = id;
            }
        }
        !self.variables.is_empty()
    }

    fn scan_module_scope(&mut self, module: &Module) {
        module
            .insts_in(Section::Annotations)
            .filter_map(calls::linked)
            .for_each(|id| self.note(id, Unused::all()));
        for inst in module
            .insts_in(Section::Globals)
            .skip_while(|inst| inst.op() != Op::Variable)
            .filter(|inst| inst.op() != Op::Constant && inst.effect() != Effect::Describes)
        {
            if inst.any_id(|id| self.roots[id] != Id::NONE) {
                inst.ids().for_each(|id| self.note(id, Unused::all()));
            }
        }
    }

    fn scan(&mut self, module: &Module, index: usize) {
        let mut phis = Vec::new();
        for block in &module.functions[index].blocks {
            if self.open == 0 {
                return;
            }
            for inst in block.insts.iter().map(|&inst| module.inst(inst)) {
                if inst.op() == Op::Phi {
                    phis.extend(module.is_pointer_type(inst.ty()).then_some(inst));
                } else if !inst.takes_no_pointer()
                    && inst.any_id(|id| self.roots[id] != Id::NONE)
                    && inst.effect() != Effect::Describes
                {
                    match (inst.op(), derived_from(inst)) {
                        (Op::Load, _) if inst.effect() == Effect::Reads => {
                            self.note(inst.id(0), Unused::FOR_READING)
                        }
                        (Op::Store, _) if self.roots[inst.id(1)] == Id::NONE => {
                            self.note(inst.id(0), Unused::FOR_WRITING)
                        }
                        (_, Some(base))
                            if module.is_pointer_type(inst.ty()) && !module.is_pinned(inst.result()) =>
                        {
                            self.roots[inst.result()] = self.roots[base]
                        }
                        _ => inst.ids().for_each(|id| self.note(id, Unused::all())),
                    }
                }
            }
        }
        // A phi may name a pointer that is defined after it.
        phis.iter().flat_map(|phi| phi.ids()).for_each(|id| self.note(id, Unused::all()));
    }

    #[inline]
    fn note(&mut self, pointer: Id, used: Unused) {
        if let Some(root) = self.roots[pointer].get().filter(|&root| !self.assumed[root].is_empty()) {
            self.assumed[root].remove(used);
            self.open -= usize::from(self.assumed[root].is_empty());
        }
    }

    /// The variables that keep their initial value.
    pub fn constants(&self) -> impl Iterator<Item = Id> + '_ {
        self.variables.iter().copied().filter(|&id| self.unused[id].contains(Unused::FOR_WRITING))
    }

    pub fn has_unread(&self) -> bool {
        self.variables.iter().any(|&id| self.is_unread(id))
    }

    /// Whether nothing reads the variable `id`.
    #[inline]
    pub fn is_unread(&self, id: Id) -> bool {
        self.unused[id].contains(Unused::FOR_READING)
    }

    /// The constant that `pointer` points to, if it leads by constant indices into a variable that
    /// keeps its initializer.
    #[inline]
    pub fn constant_at(&self, module: &mut Module, pointer: Id) -> Option<Id> {
        if self.variables.is_empty() && !self.has_tables {
            return None;
        }
        let variable = crate::analysis::root_of(module, pointer)?;
        let initializer = Id(*variable
            .operands()
            .get(1)
            .filter(|_| self.unused[variable.result()].contains(Unused::FOR_WRITING))?);
        let mut path = SmallVec::<[u32; 8]>::new();
        let mut step = module.def(pointer);
        while step.op() != Op::Variable {
            for &index in chain_indices(module, step)?.iter().rev() {
                path.push(module.int_value(Id(index))?.try_into().ok()?);
            }
            step = module.def(step.id(0));
        }
        path.reverse();
        module.constant_member(initializer, &path)
    }
}
