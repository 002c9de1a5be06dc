//! Entry points: their functions, interfaces and execution modes (§2.16, §3.3.5).

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::functions::Summary;
use super::images::has_implicit_lod;
use super::pattern::{ANY, FLOAT, INT, INT32};
use super::stages::Stages;
use super::variables::Variable;
use crate::grammar::{self, Section};
use crate::ir::{Id, Inst, InstId};

/// What the entry points share.
struct Program<'s> {
    summaries: FxHashMap<Id, &'s Summary>,
    /// The execution modes of each function, with the instructions that state them.
    modes: FxHashMap<Id, Vec<(ExecutionMode, InstId)>>,
    has_workgroup_size: bool,
}

struct EntryPoint<'p> {
    model: ExecutionModel,
    function: Id,
    modes: &'p [(ExecutionMode, InstId)],
}

impl EntryPoint<'_> {
    fn count(&self, any_of: &[ExecutionMode]) -> usize {
        any_of.iter().filter(|&&wanted| self.modes.iter().any(|&(mode, _)| mode == wanted)).count()
    }
}

impl Checker<'_> {
    pub(super) fn check_entry_points(&self, summaries: &[Summary]) -> Checked {
        let entries = || {
            self.module
                .section(Section::EntryPoints)
                .iter()
                .filter(|&&inst| self.module.inst(inst).op() == Op::EntryPoint)
        };
        ensure!(
            entries().next().is_some() || self.features.has_any(&[Capability::Linkage, Capability::GraphARM]),
            "a module needs an entry point, or the Linkage capability"
        );
        let mut program = Program {
            summaries: self.module.functions().iter().map(|function| function.id).zip(summaries).collect(),
            modes: entries().map(|&inst| (self.module.inst(inst).id(1), Vec::new())).collect(),
            has_workgroup_size: self.check_workgroup_size()?,
        };
        for &handle in self.module.section(Section::ExecutionModes) {
            let inst = self.module.inst(handle);
            at(handle, || {
                let Some(modes) = program.modes.get_mut(&inst.id(0)) else {
                    fail!("{} must be an entry point", inst.id(0))
                };
                let Some(mode) = ExecutionMode::from_u32(inst.word(1)) else { return Ok(()) };
                // The later modes may be given once for each width or type.
                ensure!(
                    mode > ExecutionMode::LocalSizeHintId || modes.iter().all(|&(other, _)| other != mode),
                    "the mode is given twice"
                );
                modes.push((mode, handle));
                self.check_mode_operands(inst, mode, program.has_workgroup_size)
            })?;
        }
        let mut names = FxHashSet::default();
        for &handle in entries() {
            let inst = self.module.inst(handle);
            at(handle, || {
                ensure!(
                    names.insert((inst.word(0), inst.string(2))),
                    "another entry point has this execution model and name"
                );
                self.check_entry_point(inst, &program)
            })?;
        }
        for (&caller, summary) in self.module.functions().iter().map(|function| &function.id).zip(summaries) {
            let called = summary.uses.iter().find(|id| program.modes.contains_key(id));
            called.map_or(Ok(()), |id| {
                at(self.module.def_id(caller), || fail!("the function calls the entry point {id}"))
            })?;
        }
        Ok(())
    }

    /// Checks the constants that are decorated `WorkgroupSize`, and says whether there are any.
    fn check_workgroup_size(&self) -> Checked<bool> {
        let mut has_size = false;
        for inst in self.module.insts_in(Section::Annotations) {
            if inst.op() == Op::Decorate
                && inst.operands()[1..] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
            {
                has_size = true;
                let size = self.module.def(inst.id(0));
                let has_zero = size.op() == Op::ConstantComposite
                    && size.ids().any(|id| self.module.int_constant(id) == Some(0));
                if has_zero {
                    return at(self.module.def_id(inst.id(0)), || {
                        fail!("the workgroup size must not have a zero")
                    });
                }
            }
        }
        Ok(has_size)
    }

    fn check_mode_operands(&self, inst: Inst<'_>, mode: ExecutionMode, has_workgroup_size: bool) -> Checked {
        use ExecutionMode::*;
        let takes_ids = inst.ids().nth(1).is_some();
        ensure!(
            takes_ids == (inst.op() == Op::ExecutionModeId),
            "modes that take ids, and only those, use OpExecutionModeId"
        );
        match mode {
            OriginLowerLeft | PixelCenterInteger => {
                ensure!(!self.features.is_vulkan(), "Vulkan does not have {mode:?}")
            }
            LocalSize => {
                ensure!(
                    has_workgroup_size || !inst.operands()[2..].contains(&0),
                    "the workgroup size must not have a zero"
                )
            }
            LocalSizeId => {
                ensure!(
                    self.features.local_size_id(),
                    "LocalSizeId needs Vulkan 1.3, or the option that allows it"
                );
                for id in inst.ids().skip(1) {
                    self.expect(id, INT.constant(), "each size")?;
                    ensure!(
                        has_workgroup_size || self.module.int_constant(id) != Some(0),
                        "the workgroup size must not have a zero"
                    );
                }
            }
            FPFastMathDefault => {
                self.expect_type(inst.id(2), FLOAT, "the target type")?;
                self.expect(inst.id(3), INT32.constant(), "the flags")?;
            }
            _ => inst.ids().skip(1).try_for_each(|id| self.expect(id, ANY.constant(), "each parameter"))?,
        }
        Ok(())
    }

    fn check_entry_point(&self, inst: Inst<'_>, program: &Program<'_>) -> Checked {
        let Some(model) = ExecutionModel::from_u32(inst.word(0)) else { return Ok(()) };
        let entry = EntryPoint { model, function: inst.id(1), modes: &program.modes[&inst.id(1)] };
        let (result, parameters) = self.function_type(entry.function)?;
        ensure!(self.op_of(result) == Op::TypeVoid, "an entry point must return void");
        ensure!(
            model == ExecutionModel::Kernel || parameters.is_empty(),
            "only a kernel may have parameters"
        );
        ensure!(
            !self.is_decorated(entry.function, Decoration::LinkageAttributes),
            "an entry point cannot have linkage"
        );
        self.check_modes(&entry, program.has_workgroup_size)?;

        let (mut listed, mut interface) = (FxHashSet::default(), Vec::new());
        for id in inst.ids().skip(1) {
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
            if listed.insert(id) {
                interface.push(variable);
            } else {
                ensure!(!self.features.is_at_least(4), "{id} is in the interface twice");
            }
        }
        let mut push_constants = 0;
        for variable in self.check_call_tree(&entry, program)? {
            let id = variable.id;
            ensure!(
                listed.contains(&id) || !self.belongs_to_interface(variable),
                "the entry point uses {id}, which its interface lacks"
            );
            push_constants += u32::from(variable.class == StorageClass::PushConstant);
            at(self.module.def_id(id), || self.check_variable_use(variable, model))?;
        }
        if self.features.is_vulkan() {
            ensure!(
                push_constants <= 1 || self.features.has(Capability::PushConstantBanksNV),
                "in Vulkan, an entry point may use one PushConstant variable at most"
            );
            self.check_locations(model, &interface)?;
        }
        Ok(())
    }

    fn belongs_to_interface(&self, variable: Variable) -> bool {
        self.features.is_at_least(4) || matches!(variable.class, StorageClass::Input | StorageClass::Output)
    }

    fn check_modes(&self, entry: &EntryPoint<'_>, has_workgroup_size: bool) -> Checked {
        use ExecutionMode::*;
        let (model, stage) = (entry.model, Stages::of_model(entry.model));
        for &(mode, inst) in entry.modes.iter().filter(|&&(mode, _)| !Stages::of_mode(mode).contains(stage)) {
            at::<()>(inst, || fail!("{mode:?} is not a mode of the {model:?} execution model"))?;
        }
        // Each group of modes that exclude each other, and whether one of them is needed.
        let groups: &[(&[ExecutionMode], bool)] = match model {
            ExecutionModel::Fragment => &[
                (&[OriginUpperLeft, OriginLowerLeft], true),
                (&[DepthGreater, DepthLess, DepthUnchanged], false),
            ],
            ExecutionModel::TessellationControl | ExecutionModel::TessellationEvaluation => &[
                (&[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd], false),
                (&[Triangles, Quads, Isolines], false),
                (&[VertexOrderCw, VertexOrderCcw], false),
            ],
            ExecutionModel::Geometry => &[
                (&[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency], true),
                (&[OutputPoints, OutputLineStrip, OutputTriangleStrip], true),
            ],
            ExecutionModel::MeshEXT => &[
                (&[OutputPoints, OutputLinesEXT, OutputTrianglesEXT], true),
                (&[OutputVertices], true),
                (&[OutputPrimitivesEXT], true),
            ],
            _ => &[],
        };
        for &(group, is_needed) in groups {
            let count = entry.count(group);
            ensure!(count <= 1, "the modes {group:?} exclude each other");
            ensure!(count == 1 || !is_needed, "a {model:?} entry point needs one of the modes {group:?}");
        }
        ensure!(
            !(self.features.is_vulkan() && Stages::WORKGROUP.contains(stage))
                || has_workgroup_size
                || entry.count(&[LocalSize, LocalSizeId, TileShadingRateQCOM]) > 0,
            "in Vulkan, a {model:?} entry point needs LocalSize, LocalSizeId or a WorkgroupSize constant"
        );
        Ok(())
    }

    /// Checks the functions that an entry point reaches, and gives the global variables that they use.
    fn check_call_tree(&self, entry: &EntryPoint<'_>, program: &Program<'_>) -> Checked<Vec<Variable>> {
        let mut variables = Vec::new();
        // For each id that has been met, whether it is a function on the stack.
        let mut is_open = FxHashMap::default();
        let root = [entry.function];
        let mut stack = vec![(Id::NONE, root.iter())];
        while let Some((function, uses)) = stack.last_mut() {
            let Some(&id) = uses.next() else {
                is_open.insert(*function, false);
                stack.pop();
                continue;
            };
            if let Some(&is_recursive) = is_open.get(&id) {
                ensure!(
                    !(is_recursive && self.features.is_vulkan()),
                    "Vulkan has no recursion, but {id} calls itself"
                );
            } else if let Some(summary) = program.summaries.get(&id) {
                summary.restricted.iter().try_for_each(|&inst| {
                    at(inst, || self.check_stage(self.module.inst(inst).op(), entry))
                })?;
                is_open.insert(id, true);
                stack.push((id, summary.uses.iter()));
            } else {
                is_open.insert(id, false);
                variables.extend(self.variable(self.module.def(id)));
            }
        }
        Ok(variables)
    }

    fn check_stage(&self, op: Op, entry: &EntryPoint<'_>) -> Checked {
        let (model, name) = (entry.model, grammar::info(op).name);
        ensure!(
            Stages::of_opcode(op).contains(Stages::of_model(model)),
            "a {model:?} entry point cannot use Op{name}"
        );
        let groups = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        ensure!(
            !has_implicit_lod(op) || model == ExecutionModel::Fragment || entry.count(&groups) > 0,
            "in a {model:?} entry point, Op{name} needs one of the modes {groups:?}"
        );
        Ok(())
    }

    fn check_variable_use(&self, variable: Variable, model: ExecutionModel) -> Checked {
        let (class, is_vulkan) = (variable.class, self.features.is_vulkan());
        ensure!(
            Stages::of_storage_class(class, is_vulkan).contains(Stages::of_model(model)),
            "a {model:?} entry point cannot use the {class:?} storage class"
        );
        if is_vulkan { self.check_builtin_use(variable, model) } else { Ok(()) }
    }
}
