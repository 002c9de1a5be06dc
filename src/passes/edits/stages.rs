//! What shared code must do differently, depending on the stage that runs it.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryAccess, Op};

use super::inline::reached_from;
use super::{Edited, edit};
use crate::analysis::{CallGraph, derived_from};
use crate::edit::Editor;
use crate::fold::Value;
use crate::grammar::{self, Section};
use crate::ir::{Id, IdSet, Inst, InstId, Module, Version};
use crate::passes::{Changed, Context, Error};
use crate::validate::takes_derivatives;

/// The stage of each entry point, with its `OpEntryPoint`. A stage that we do not know is `None`.
fn entry_points(module: &Module) -> impl Iterator<Item = (Option<ExecutionModel>, Inst<'_>)> {
    let insts = module.insts_in(Section::EntryPoints).filter(|inst| inst.op() == Op::EntryPoint);
    insts.map(|inst| (ExecutionModel::from_u32(inst.word(0)), inst))
}

/// The instructions that `is_meant` picks, in the functions that some entry point runs and none that `has_them`.
fn lacking(
    module: &Module,
    is_meant: fn(Op) -> bool,
    has_them: impl Fn(ExecutionModel, Id) -> bool,
) -> Vec<InstId> {
    let graph = CallGraph::new(module);
    let [able, unable] = [true, false].map(|wanted| {
        let entries = entry_points(module);
        let chosen =
            entries.filter(|(model, inst)| model.is_none_or(|it| has_them(it, inst.id(1))) == wanted);
        reached_from(module, &graph, chosen.map(|(_, inst)| inst.id(1)))
    });
    let functions = module.functions().iter().filter(|it| unable.contains(it.id) && !able.contains(it.id));
    functions.flat_map(|function| function.body()).filter(|&inst| is_meant(module.inst(inst).op())).collect()
}

pub(in crate::passes) fn replace_invalid_opcodes(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    use ExecutionModel::*;
    let has_groups = |entry| {
        let groups = [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
        module
            .execution_modes()
            .any(|mode| mode.id(0) == entry && groups.map(|it| it as u32).contains(&mode.word(1)))
    };
    let mut invalid =
        lacking(module, takes_derivatives, |model, entry| model == Fragment || has_groups(entry));
    if module.version() < Version::new(1, 3) {
        let has_barriers = |model, _| {
            matches!(model, TessellationControl | GLCompute | Kernel | TaskNV | MeshNV | TaskEXT | MeshEXT)
        };
        invalid.extend(lacking(module, |op| op == Op::ControlBarrier, has_barriers));
    }
    edit(module, |editor| {
        for &handle in &invalid {
            let inst = editor.module().inst(handle);
            let (name, value) =
                (grammar::opcode_name(inst.opcode()), inst.result_id().zip(inst.result_type()));
            let Some((result, ty)) = value else {
                context.warn(format!("{name} is removed, as this stage cannot execute it"));
                continue;
            };
            context.warn(format!("{result} = {name} is replaced by zero, as this stage has no derivatives"));
            let zero = editor.constant(ty, &Value::Null).unwrap_or_else(|| editor.undef(ty));
            editor.replace_uses(result, zero)?;
        }
        editor.remove_all(&invalid)
    })
}

/// Whether Vulkan wants `built_in` to be read as volatile in this stage.
fn may_change(module: &Module, model: ExecutionModel, built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    use ExecutionModel::*;
    match built_in {
        HelperInvocation => model == Fragment && module.version() >= Version::new(1, 6),
        RayTmaxKHR => model == IntersectionKHR,
        SMIDNV
        | WarpIDNV
        | SubgroupSize
        | SubgroupLocalInvocationId
        | SubgroupEqMask
        | SubgroupGeMask
        | SubgroupGtMask
        | SubgroupLeMask
        | SubgroupLtMask => {
            matches!(model, RayGenerationKHR | ClosestHitKHR | MissKHR | IntersectionKHR | CallableKHR)
        }
        _ => false,
    }
}

/// Under Vulkan's memory model the loads are marked, and otherwise the variable.
pub(in crate::passes) fn spread_volatile(module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
    let listed: Vec<(ExecutionModel, Id)> = entry_points(module)
        .flat_map(|(model, inst)| inst.ids().skip(1).filter_map(move |variable| Some((model?, variable))))
        .collect();
    let marks_loads = module.declares(Capability::VulkanMemoryModel);
    edit(module, |editor| {
        let mut changing = IdSet::default();
        for (model, variable) in listed {
            let decorations = editor.decorations(variable);
            let built_in = decorations.iter().find(|it| it.kind == Some(Decoration::BuiltIn));
            let built_in = built_in.and_then(|it| BuiltIn::from_u32(*it.parameters.first()?));
            if built_in.is_some_and(|built_in| may_change(editor.module(), model, built_in))
                && decorations.iter().all(|it| it.kind != Some(Decoration::Volatile))
            {
                changing.insert(variable);
            }
        }
        changing.iter().try_for_each(|variable| match marks_loads {
            true => mark_loads(editor, variable),
            false => editor.decorate(variable, Decoration::Volatile, &[]),
        })
    })
}

fn mark_loads(editor: &mut Editor<'_>, variable: Id) -> Edited {
    let mut pointers = vec![variable];
    while let Some(pointer) = pointers.pop() {
        for user in editor.consumers(pointer) {
            let inst = editor.module().inst(user);
            let mask = inst.operands().get(1).copied().unwrap_or(0);
            if inst.op() == Op::Load && mask & MemoryAccess::VOLATILE.bits() == 0 {
                let rest = inst.operands().get(2..).unwrap_or_default();
                let operands = [&[pointer.word(), mask | MemoryAccess::VOLATILE.bits()], rest].concat();
                editor.rewrite(user, Op::Load, &operands)?;
            } else if derived_from(inst) == Some(pointer) {
                pointers.push(inst.result());
            }
        }
    }
    Ok(())
}
