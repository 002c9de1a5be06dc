//! Entry points and their interfaces (§2.16, §3.3.5).

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::calls::Calls;
use super::checker::Checker;
use super::error::{Checked, at};
use super::functions::Summary;
use super::ids::Sites;
use super::limits::{Caller, Traits};
use super::modes::Modes;
use super::stages::Stages;
use super::type_facts::Marks;
use super::variables::Variable;
use crate::grammar::Section;
use crate::ir::{Id, Inst};

/// The storage classes of which a Vulkan entry point may list one variable at most.
const SINGLE: [StorageClass; 4] = [
    StorageClass::PushConstant,
    StorageClass::IncomingRayPayloadKHR,
    StorageClass::HitAttributeKHR,
    StorageClass::IncomingCallableDataKHR,
];

/// The size of a workgroup must be known where a cooperative matrix type that it shares is declared.
fn check_size_precedes(sites: &Sites<'_>, modes: &Modes<'_>, matrix: Id) -> Checked {
    let Some(sizes) = modes.get(ExecutionMode::LocalSizeId) else {
        ensure!(
            modes.get(ExecutionMode::LocalSize).is_some(),
            "the type {matrix} needs LocalSize or LocalSizeId"
        );
        return Ok(());
    };
    for size in sizes.iter().copied().map(Id) {
        ensure!(
            sites.of(size)?.place < sites.of(matrix)?.place,
            "the size {size} must be defined before the type {matrix}"
        );
    }
    Ok(())
}

impl<'m> Checker<'m> {
    pub(super) fn check_entry_points(&self, sites: &Sites<'m>, summaries: &[Summary]) -> Checked {
        let module = self.module;
        let entries = || {
            let section =
                module.section(Section::EntryPoints).iter().map(|&handle| (handle, module.inst(handle)));
            section.filter(|(_, inst)| inst.op() == Op::EntryPoint)
        };
        ensure!(
            !module.section(Section::EntryPoints).is_empty()
                || self.features.has_any(&[Capability::Linkage, Capability::GraphARM]),
            "a module needs an entry point, or the Linkage capability"
        );
        let mut modes: FxHashMap<Id, Modes<'m>> =
            entries().map(|(_, inst)| (inst.id(1), Modes::default())).collect();
        self.collect_modes(&mut modes)?;

        let shared_matrix = self.workgroup_matrix();
        let mut calls = Calls::new(self, sites, summaries);
        let (mut names, mut callers) = (FxHashSet::default(), Vec::<(Caller, Vec<Id>)>::new());
        for (handle, inst) in entries() {
            let Some(model) = ExecutionModel::from_u32(inst.word(0)) else { continue };
            let modes = &modes[&inst.id(1)];
            at(handle, || {
                ensure!(
                    module.section(Section::EntryPoints).len() == 1 || names.insert((model, inst.string(2))),
                    "another entry point has this execution model and name"
                );
                self.check_entry_function(inst.id(1), model)?;
                self.check_modes(model, modes)?;
                shared_matrix.map_or(Ok(()), |matrix| check_size_precedes(sites, modes, matrix))?;
                self.check_interface(inst, model, modes, &calls.variables(inst.id(1))?)
            })?;
            let caller = Caller { model, traits: modes.traits };
            match callers.iter_mut().find(|(other, _)| *other == caller) {
                Some((_, roots)) => roots.push(inst.id(1)),
                None => callers.push((caller, vec![inst.id(1)])),
            }
        }
        let has =
            |models: [ExecutionModel; 2]| callers.iter().any(|(caller, _)| models.contains(&caller.model));
        ensure!(
            !(self.features.is_vulkan()
                && has([ExecutionModel::TaskNV, ExecutionModel::MeshNV])
                && has([ExecutionModel::TaskEXT, ExecutionModel::MeshEXT])),
            "in Vulkan, a module cannot have both NV and EXT mesh shading"
        );
        callers.into_iter().try_for_each(|(caller, roots)| calls.check_limits(caller, roots))?;
        for (caller, summary) in module.functions().iter().zip(summaries) {
            if let Some(id) = summary.calls.iter().find(|id| modes.contains_key(id)) {
                return at(module.def_id(caller.id), || fail!("the function calls the entry point {id}"));
            }
        }
        Ok(())
    }

    fn check_entry_function(&self, function: Id, model: ExecutionModel) -> Checked {
        let (result, parameters) = self.function_type(function)?;
        ensure!(self.op_of(result) == Op::TypeVoid, "an entry point must return void");
        ensure!(
            model == ExecutionModel::Kernel || parameters.is_empty(),
            "only a kernel may have parameters"
        );
        ensure!(
            !self.is_decorated(function, Decoration::LinkageAttributes),
            "an entry point cannot have linkage"
        );
        ensure!(
            !(self.features.is_vulkan() && self.features.has(Capability::TileShadingQCOM))
                || matches!(model, ExecutionModel::Fragment | ExecutionModel::GLCompute),
            "the capability TileShadingQCOM is only for fragment and compute shaders"
        );
        Ok(())
    }

    fn check_interface(
        &self,
        entry: Inst<'_>,
        model: ExecutionModel,
        modes: &Modes<'_>,
        used: &[Variable],
    ) -> Checked {
        let mut interface = Vec::with_capacity(entry.operands().len());
        for id in entry.ids().skip(1).filter(|&id| !self.is_excused(self.module.def(id))) {
            let Some(variable) = self
                .variable(self.module.def(id))
                .filter(|variable| variable.class != StorageClass::Function)
            else {
                fail!("{id} is in the interface, so it must be a global variable")
            };
            ensure!(
                self.belongs_to_interface(variable),
                "before SPIR-V 1.4, the interface has only Input and Output variables"
            );
            interface.push(variable);
        }
        interface.sort_unstable_by_key(|variable| variable.id);
        if let Some([twin, _]) = interface.windows(2).find(|pair| pair[0].id == pair[1].id) {
            ensure!(!self.features.is_at_least(4), "{} is in the interface twice", twin.id);
            interface.dedup_by_key(|variable| variable.id);
        }
        for &Variable { id, .. } in used.iter().filter(|&&variable| self.belongs_to_interface(variable)) {
            ensure!(
                interface.binary_search_by_key(&id, |listed| listed.id).is_ok(),
                "the entry point uses {id}, which its interface lacks"
            );
        }
        self.check_counts(&interface, used)?;
        self.check_workgroup_blocks(&interface)?;
        for &variable in &interface {
            at(self.module.def_id(variable.id), || self.check_listed(variable, model))?;
        }
        for &variable in used.iter().filter(|_| model == ExecutionModel::MeshEXT && self.features.is_vulkan())
        {
            at(self.module.def_id(variable.id), || self.check_mesh_builtins(variable, modes))?;
        }
        if self.features.is_vulkan() { self.check_locations(model, &interface) } else { Ok(()) }
    }

    pub(super) fn belongs_to_interface(&self, variable: Variable) -> bool {
        self.features.is_at_least(4) || matches!(variable.class, StorageClass::Input | StorageClass::Output)
    }

    /// Checks the kinds of variable that an entry point may have one of.
    fn check_counts(&self, interface: &[Variable], used: &[Variable]) -> Checked {
        use StorageClass::*;
        let is_single = |variables: &[Variable], class| {
            variables.iter().filter(|variable| variable.class == class).nth(1).is_none()
        };
        ensure!(
            is_single(interface, TaskPayloadWorkgroupEXT),
            "an entry point may list one TaskPayloadWorkgroupEXT variable at most"
        );
        for class in [Input, Output] {
            let mut blocks = interface.iter().filter(|each| {
                each.class == class
                    && each.data.is_some_and(|data| self.types[data].marks.contains(Marks::BUILT_IN))
            });
            ensure!(
                blocks.nth(1).is_none(),
                "an entry point may list one {class:?} block of built-ins at most"
            );
        }
        let has_banks = self.features.has(Capability::PushConstantBanksNV);
        for class in SINGLE
            .into_iter()
            .filter(|&class| self.features.is_vulkan() && !(has_banks && class == PushConstant))
        {
            ensure!(
                is_single(interface, class) && is_single(used, class),
                "in Vulkan, an entry point may have one {class:?} variable at most"
            );
        }
        Ok(())
    }

    /// Blocks in `Workgroup` storage all start at its first byte (SPV_KHR_workgroup_memory_explicit_layout).
    fn check_workgroup_blocks(&self, interface: &[Variable]) -> Checked {
        let shared = || interface.iter().filter(|variable| variable.class == StorageClass::Workgroup);
        let is_block = |variable: &&Variable| {
            variable.data.is_some_and(|data| self.types[data].marks.contains(Marks::BLOCK))
        };
        let blocks = shared().filter(is_block).count();
        if blocks > 0 {
            self.require_capability(
                format_args!("a block in Workgroup storage"),
                &[Capability::WorkgroupMemoryExplicitLayoutKHR],
            )?;
            ensure!(blocks == shared().count(), "if one Workgroup variable is a Block, all must be");
            ensure!(
                blocks == 1
                    || self.features.has(Capability::UntypedPointersKHR)
                    || shared().all(|variable| self.is_decorated(variable.id, Decoration::Aliased)),
                "several blocks in Workgroup storage must all be Aliased"
            );
        }
        Ok(())
    }

    /// Checks a variable that an entry point lists, whether it uses it or not.
    fn check_listed(&self, variable: Variable, model: ExecutionModel) -> Checked {
        use ExecutionModel::{Fragment, MeshEXT};
        let may_have_offsets = match variable.class {
            StorageClass::Input => false,
            StorageClass::Output => self.features.has(Capability::TransformFeedback),
            _ => true,
        };
        let data = variable.data.unwrap_or_default();
        let marks = self.types[data].marks;
        ensure!(
            (model, variable.class) != (MeshEXT, StorageClass::Output)
                || self.types[data].element != data
                || self.builtins_of(variable).next().is_some(),
            "the outputs of a mesh shader must be arrays"
        );
        ensure!(
            !marks.contains(Marks::BUILT_IN) || marks.contains(Marks::BLOCK),
            "a struct of built-ins must be a Block"
        );
        ensure!(
            may_have_offsets
                || matches!(model, ExecutionModel::MeshNV | ExecutionModel::TaskNV)
                || !marks.contains(Marks::OFFSET),
            "the members of an input or output have an Offset only for transform feedback"
        );
        if self.features.has(Capability::MeshShadingEXT)
            && self.is_decorated(variable.id, Decoration::PerPrimitiveEXT)
        {
            ensure!(
                !matches!(
                    (model, variable.class),
                    (Fragment, StorageClass::Output) | (MeshEXT, StorageClass::Input)
                ),
                "PerPrimitiveEXT is for the outputs of a mesh shader and the inputs of a fragment shader"
            );
        }
        Ok(())
    }

    /// Checks a variable that the code of an entry point uses.
    pub(super) fn check_variable_use(&self, variable: Variable, caller: Caller) -> Checked {
        let (class, model, is_vulkan) = (variable.class, caller.model, self.features.is_vulkan());
        ensure!(
            Stages::of_storage_class(class, is_vulkan).contains(Stages::of_model(model)),
            "a {model:?} entry point cannot use the {class:?} storage class"
        );
        if is_vulkan { self.check_builtin_use(variable, caller) } else { Ok(()) }
    }

    /// The traits that any entry point has.
    pub(super) fn all_traits(&self) -> Traits {
        let modes = self.module.execution_modes().filter_map(|inst| ExecutionMode::from_u32(inst.word(1)));
        modes.map(Traits::of).collect()
    }
}
