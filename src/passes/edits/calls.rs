//! Inlining without a budget, and the shapes of functions that stand in its way.

use spirv::{FunctionControl, Op};

use super::{Edited, edit};
use crate::analysis::CallGraph;
use crate::edit::{Editor, Point};
use crate::ir::{Function, Id, IdSet, Module, Type};
use crate::passes::rebuild::Tasks;
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn inline_exhaustively(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    let mut changed = wrap_kills(module, context)?;
    if module.functions().len() > 1 {
        changed +=
            context.rebuild(module, Tasks::INLINE | Tasks::EXHAUSTIVE | Tasks::SIMPLIFY | Tasks::BRANCHES)?;
    }
    Ok(changed)
}

pub(in crate::passes) fn merge_returns(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    let has_several = |module: &Module, function: &Function| {
        let ends = function.blocks.iter().map(|block| module.inst(block.terminator()).op());
        ends.filter(|op| matches!(op, Op::Return | Op::ReturnValue)).count() > 1
    };
    if !module.functions().iter().any(|function| has_several(module, function)) {
        return Ok(Changed::NOTHING);
    }
    let changed = context.rebuild(module, Tasks::ONE_RETURN)?;
    for function in module.functions().iter().filter(|function| has_several(module, function)) {
        let name = module.name(function.id).unwrap_or_else(|| function.id.to_string());
        context.warn(format!("the returns of the function {name} cannot be merged"));
    }
    Ok(changed)
}

pub(in crate::passes) fn remove_dont_inline(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    let functions: Vec<Id> = module.functions().iter().map(Function::id).collect();
    edit(module, |editor| functions.into_iter().try_for_each(|function| allow_inlining(editor, function)))
}

/// Takes `DontInline` off `function`.
pub(in crate::passes) fn allow_inlining(editor: &mut Editor<'_>, function: Id) -> Edited {
    let (inst, hint) = (editor.module().def_id(function), FunctionControl::DONT_INLINE.bits());
    match *editor.module().inst(inst).operands() {
        [control, ty] if control & hint != 0 => editor.rewrite(inst, Op::Function, &[control & !hint, ty]),
        _ => Ok(()),
    }
}

/// Every block of a continue construct must reach the back edge (§2.11), which a call seems to do.
pub(in crate::passes) fn wrap_kills(module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
    edit(module, |editor| {
        let kills = [Op::Kill, Op::TerminateInvocation].map(|op| (op, editor.find(op)));
        if kills.iter().all(|(_, insts)| insts.is_empty()) {
            return Ok(());
        }
        let called = called_from_continue_constructs(editor);
        for (op, insts) in kills {
            let mut wrapper = None;
            for kill in insts {
                let function = editor.function_of(kill).filter(|&function| called.contains(function));
                let Some(function) = function.filter(|&function| !is_wrapper(editor, function)) else {
                    continue;
                };
                let callee = *wrapper.insert(wrapper.map_or_else(|| add_wrapper(editor, op), Ok)?);
                let (void, result) = (editor.module().type_of(callee), editor.module().type_of(function));
                editor.insert_value(Point::Before(kill), Op::FunctionCall, void, &[callee.word()])?;
                if editor.ty(result) == Type::Void {
                    editor.rewrite(kill, Op::Return, &[])?;
                } else {
                    let undefined = editor.undef(result);
                    editor.rewrite(kill, Op::ReturnValue, &[undefined.word()])?;
                }
            }
        }
        Ok(())
    })
}

fn called_from_continue_constructs(editor: &mut Editor<'_>) -> IdSet {
    let mut calls = editor.find(Op::FunctionCall);
    calls.retain(|&call| editor.block_of(call).is_some_and(|block| editor.is_in_continue(block)));
    let module = editor.module();
    reached_from(module, &CallGraph::new(module), calls.into_iter().map(|call| module.inst(call).id(0)))
}

/// The functions `roots`, and all that they call.
pub(in crate::passes) fn reached_from(
    module: &Module,
    graph: &CallGraph,
    roots: impl IntoIterator<Item = Id>,
) -> IdSet {
    let mut pending: Vec<_> = roots.into_iter().filter_map(|root| graph.index(root)).collect();
    let mut reached = IdSet::default();
    while let Some(index) = pending.pop() {
        if reached.insert(module.functions()[index.index()].id) {
            pending.extend(&graph.nodes[index].callees);
        }
    }
    reached
}

/// Whether `function`, which holds a kill, holds nothing else.
fn is_wrapper(editor: &Editor<'_>, function: Id) -> bool {
    let module = editor.module();
    module
        .functions()
        .iter()
        .any(|it| it.id == function && it.params.is_empty() && it.body().nth(1).is_none())
}

fn add_wrapper(editor: &mut Editor<'_>, kill: Op) -> Edited<Id> {
    let void = editor.declare_type(Op::TypeVoid, &[])?;
    let ty = editor.declare_type(Op::TypeFunction, &[void.word()])?;
    let (function, label) = editor.add_function(ty)?;
    let end = editor.block(label)[0];
    editor.rewrite(end, kill, &[]).map(|()| function)
}
