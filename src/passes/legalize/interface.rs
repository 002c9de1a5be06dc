//! The variables that an entry point lists, and those that a front end declares for nothing.

use spirv::{Op, StorageClass};

use crate::analysis::{CallGraph, class_of};
use crate::edit::Editor;
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Module, TargetEnv, Version};
use crate::passes::edits::{Edited, edit, reached_from};
use crate::passes::rebuild::Tasks;
use crate::passes::{Changed, Context, Error, Report};
use crate::validate::{self, validate};

/// Lists in each entry point the variables that it uses and must list.
pub(super) fn complete(editor: &mut Editor<'_>) -> Edited {
    let graph = CallGraph::new(editor.module());
    for entry in editor.find(Op::EntryPoint) {
        let (module, inst) = (editor.module(), editor.module().inst(entry));
        let must_be_listed =
            |&id: &Id| match class_of(module, id).filter(|_| module.def(id).op() == Op::Variable) {
                None | Some(StorageClass::Function) => false,
                Some(StorageClass::Input | StorageClass::Output) => true,
                Some(_) => module.version() >= Version::new(1, 4),
            };
        let (reached, mut listed) =
            (reached_from(module, &graph, [inst.id(1)]), inst.ids().collect::<IdSet>());
        let code = module.functions().iter().filter(|it| reached.contains(it.id)).flat_map(|it| it.body());
        let used = code.flat_map(|inst| module.inst(inst).ids()).filter(must_be_listed);
        let missing: Vec<u32> = used.filter(|&id| listed.insert(id)).map(Id::word).collect();
        if !missing.is_empty() {
            editor.rewrite(entry, Op::EntryPoint, &[inst.operands(), &missing].concat())?;
        }
    }
    Ok(())
}

/// Removes the stores of undefined values into outputs, and the inputs and outputs that no entry point has. A front
/// end leaves both when it takes apart the structs of an entry point.
pub(super) fn trim(editor: &mut Editor<'_>) -> Edited {
    let (mut stores, module) = (editor.find(Op::Store), editor.module());
    stores.retain(|&store| match *module.inst(store).operands() {
        [pointer, value] => {
            module.def(Id(value)).op() == Op::Undef
                && class_of(module, Id(pointer)) == Some(StorageClass::Output)
        }
        _ => false,
    });
    editor.remove_all(&stores)?;
    let listed: IdSet = editor.module().insts_in(Section::EntryPoints).flat_map(|inst| inst.ids()).collect();
    for variable in unused_variables(editor).into_iter().filter(|&variable| !listed.contains(variable)) {
        if matches!(class_of(editor.module(), variable), Some(StorageClass::Input | StorageClass::Output)) {
            retire(editor, variable)?;
        }
    }
    Ok(())
}

/// Takes an unused variable out of the interface. The next walk removes it, with what describes it.
pub(super) fn retire(editor: &mut Editor<'_>, variable: Id) -> Edited {
    let (handle, module) = (editor.module().def_id(variable), editor.module());
    let Some(ty) = module.pointee(module.type_of(variable)) else { return Ok(()) };
    if class_of(module, variable) == Some(StorageClass::Function) {
        return Ok(());
    }
    for entry in editor.uses(variable) {
        let inst = editor.module().inst(entry);
        if inst.op() == Op::EntryPoint {
            let (head, listed) = inst.operands().split_at(inst.operands().len() + 1 - inst.ids().count());
            let others = listed.iter().filter(|&&word| word != variable.word());
            editor.rewrite(entry, Op::EntryPoint, &head.iter().chain(others).copied().collect::<Vec<_>>())?;
        }
    }
    let pointer = editor.pointer_type(StorageClass::Private, ty)?;
    editor.rewrite(handle, Op::Variable, &[StorageClass::Private as u32])?;
    editor.set_type(handle, pointer)
}

/// Removes the unused variables that may not be declared as they are. The rest of the interface stays.
///
/// The validator is the judge: a set of variables may stay if it says the same with them as without any.
pub(super) fn drop_illegal_and_unused(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    let unused = unused_variables(&mut Editor::new(module));
    if unused.is_empty() {
        return Ok(Changed::NOTHING);
    }
    let complaints = verdicts(module);
    if complaints.iter().all(Option::is_none) {
        return Ok(Changed::NOTHING);
    }
    let mut quiet = Context { plan: context.plan, report: &mut Report::default() };
    let mut without = |variables: &[Id]| {
        let mut trial = module.clone();
        let _ =
            edit(&mut trial, |editor| variables.iter().try_for_each(|&variable| retire(editor, variable)))?;
        quiet.rebuild(&mut trial, Tasks::DEAD_GLOBALS).map(|_| trial)
    };
    let mut best = without(&unused)?;
    let (goal, mut dropped) = (verdicts(&best), unused.clone());
    if goal == complaints {
        return Ok(Changed::NOTHING);
    }
    let mut groups = vec![&unused[..]];
    while let Some(group) = groups.pop() {
        let rest: Vec<Id> = dropped.iter().copied().filter(|variable| !group.contains(variable)).collect();
        let trial = without(&rest)?;
        if verdicts(&trial) == goal {
            (best, dropped) = (trial, rest);
        } else if group.len() > 1 {
            let (first, second) = group.split_at(group.len() / 2);
            groups.extend([second, first]);
        }
    }
    for &variable in &dropped {
        let name =
            module.name(variable).filter(|name| !name.is_empty()).unwrap_or_else(|| variable.to_string());
        context.warn(format!(
            "the variable {name} is removed: it is unused, and Vulkan does not allow it as it is"
        ));
    }
    *module = best;
    Ok(Changed::count(dropped.len()))
}

fn unused_variables(editor: &mut Editor<'_>) -> Vec<Id> {
    let module = editor.module();
    let variables = module.insts_in(Section::Globals).filter(|it| it.op() == Op::Variable);
    let variables =
        variables.filter(|it| it.word(0) != StorageClass::Output as u32 || it.operands().len() == 1);
    let mut variables: Vec<Id> =
        variables.map(|it| it.result()).filter(|&id| !module.is_pinned(id)).collect();
    variables.retain(|&variable| editor.consumers(variable).is_empty());
    variables
}

/// The first rule that is broken: of SPIR-V's own, on the most lenient Vulkan device, and on the strictest.
fn verdicts(module: &Module) -> [Option<String>; 3] {
    use TargetEnv::*;
    let oldest = [Vulkan1_0, Vulkan1_1, Vulkan1_2].into_iter().find(|env| env.version() >= module.version());
    let lenient = validate::Options {
        scalar_block_layout: true,
        allow_offset_texture_operand: true,
        allow_vulkan_32_bit_bitwise: true,
        ..validate::Options::new(Vulkan1_3)
    };
    [validate::Options::default(), lenient, validate::Options::new(oldest.unwrap_or(Vulkan1_3))]
        .map(|options| validate(module, &options).err().map(|error| error.rule().into()))
}
