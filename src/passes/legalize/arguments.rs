//! Making calls fit to be inlined.

use spirv::{Decoration, Op, StorageClass};

use crate::analysis::{CallGraph, Features, class_of, root_of};
use crate::edit::{Editor, Point};
use crate::ir::{Id, Inst, InstId, Module, Type};
use crate::passes::edits::{Edited, allow_inlining};

/// Gives each call arguments of its parameters' types, and takes `DontInline` off the callees of those that
/// cannot stay.
pub(super) fn prepare(editor: &mut Editor<'_>) -> Edited {
    let (features, graph) = (Features::new(editor.module()), CallGraph::new(editor.module()));
    let mut promises = Vec::new();
    for call in editor.find(Op::FunctionCall) {
        let (module, callee) = (editor.module(), editor.module().inst(call).id(0));
        let Some(index) = graph.index(callee) else { continue };
        let parameters = module.functions()[index.index()].params.clone();
        if !may_stay(module, &features, module.inst(call), &parameters) {
            allow_inlining(editor, callee)?;
            promises.extend(parameters.iter().copied().zip(editor.module().inst(call).ids().skip(1)));
            fit_arguments(editor, call, &parameters)?;
        }
    }
    move_promises(editor, &promises)
}

/// Whether Vulkan allows `call`, and it passes no resource.
pub(super) fn may_stay(module: &Module, features: &Features, call: Inst<'_>, parameters: &[InstId]) -> bool {
    let is_plain = |argument: Id| match module.ty(module.type_of(argument)) {
        Type::Pointer { class, pointee } if features.is_resource(module, module.type_of(argument)) => {
            matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup)
                && matches!(module.def(argument).op(), Op::Variable | Op::FunctionParameter)
                && pointee.is_none_or(|pointee| !features.holds_resource(module, pointee))
        }
        _ => !features.holds_resource(module, module.type_of(argument)),
    };
    let arguments = || call.ids().skip(1);
    arguments().map(|it| module.type_of(it)).eq(parameters.iter().map(|&it| module.inst(it).ty()))
        && arguments().all(is_plain)
        && !features.holds_resource(module, call.ty())
}

/// A pointer of another type is passed through a copy, which gets its type back after inlining. glslang leaves
/// out the argument for the counter of a buffer that has none.
fn fit_arguments(editor: &mut Editor<'_>, call: InstId, parameters: &[InstId]) -> Edited {
    let mut operands = editor.module().inst(call).operands().to_vec();
    for (at, &parameter) in (1..).zip(parameters) {
        let (module, ty) = (editor.module(), editor.module().inst(parameter).ty());
        match operands.get(at).map(|&word| module.type_of(Id(word))) {
            None => operands.push(editor.undef(ty).word()),
            Some(own) if own != ty && module.is_pointer_type(own) && module.is_pointer_type(ty) => {
                operands[at] =
                    editor.insert_value(Point::Before(call), Op::CopyObject, ty, &[operands[at]])?.word();
            }
            Some(_) => {}
        }
    }
    if operands == editor.module().inst(call).operands() {
        return Ok(());
    }
    editor.rewrite(call, Op::FunctionCall, &operands)
}

/// Moves `Coherent` and `Volatile` from each parameter, which is about to go, to the variables that it is given.
fn move_promises(editor: &mut Editor<'_>, passed: &[(InstId, Id)]) -> Edited {
    let mut stated = Vec::new();
    for kind in [Decoration::Coherent, Decoration::Volatile] {
        let find =
            |editor: &mut Editor<'_>, id| editor.decorations(id).into_iter().find(|it| it.kind == Some(kind));
        let mut pending: Vec<Id> = passed.iter().map(|&(it, _)| editor.module().inst(it).result()).collect();
        pending.retain(|&parameter| find(editor, parameter).is_some());
        pending.sort_unstable();
        pending.dedup();
        while let Some(parameter) = pending.pop() {
            stated.extend(find(editor, parameter).map(|decoration| decoration.inst));
            let handle = editor.module().def_id(parameter);
            for &(_, argument) in passed.iter().filter(|&&(other, _)| other == handle) {
                let module = editor.module();
                let object = root_of(module, argument).map_or(argument, Inst::result);
                let is_parameter = module.def(object).op() == Op::FunctionParameter;
                let is_shared = module.def(object).op() == Op::Variable
                    && !matches!(
                        class_of(module, object),
                        Some(StorageClass::Function | StorageClass::Private)
                    );
                if (is_parameter || is_shared) && find(editor, object).is_none() {
                    editor.decorate(object, kind, &[])?;
                    pending.extend(is_parameter.then_some(object));
                }
            }
        }
    }
    editor.remove_all(&stated)
}
