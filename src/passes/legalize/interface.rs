//! The variables that an entry point lists, and those that a front end declares for nothing.

use spirv::{Op, StorageClass};

use crate::analysis::{CallGraph, class_of};
use crate::edit::Editor;
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Version};
use crate::passes::edits::{Edited, reached_from};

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

pub(super) fn unused_variables(editor: &mut Editor<'_>) -> Vec<Id> {
    let module = editor.module();
    let variables = module.insts_in(Section::Globals).filter(|it| it.op() == Op::Variable);
    let variables =
        variables.filter(|it| it.word(0) != StorageClass::Output as u32 || it.operands().len() == 1);
    let mut variables: Vec<Id> =
        variables.map(|it| it.result()).filter(|&id| !module.is_pinned(id)).collect();
    variables.retain(|&variable| editor.consumers(variable).is_empty());
    variables
}
