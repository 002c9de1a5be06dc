//! Inlining without a budget, and the shapes of functions that stand in its way.

use spirv::{FunctionControl, Op};

use super::{Edited, edit};
use crate::analysis::{CallGraph, Decorations, Linkage};
use crate::edit::{Editor, Point};
use crate::ir::{Function, Id, IdSet, Module, Type};
use crate::passes::rebuild::Tasks;
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn inline_exhaustively(
    module: &mut Module,
    context: &mut Context<'_>,
) -> Result<Changed, Error> {
    let changed = inline_with(module, context, Tasks::empty())?;
    let (graph, decorations) = (CallGraph::new(module), Decorations::new(module));
    for (function, node) in module.functions().iter().zip(&graph.nodes) {
        let control = FunctionControl::from_bits_retain(module.def(function.id).word(0));
        let is_meant_to_stay = control
            .intersects(FunctionControl::DONT_INLINE | FunctionControl::OPT_NONE_EXT)
            || matches!(
                Linkage::of(module, &decorations, function.id),
                Linkage::Imported | Linkage::Replaceable
            )
            || is_wrapper(function);
        if node.references != 0 && !is_meant_to_stay {
            context.warn(format!("a call to the function {} cannot be inlined", name_of(module, function)));
        }
    }
    Ok(changed)
}

/// Inlines all that can be, in a walk that has the tasks `more` too.
pub(in crate::passes) fn inline_with(
    module: &mut Module,
    context: &mut Context<'_>,
    more: Tasks,
) -> Result<Changed, Error> {
    let mut changed = wrap_kills(module, context)?;
    if module.functions().len() > 1 {
        changed += context
            .rebuild(module, Tasks::INLINE | Tasks::EXHAUSTIVE | Tasks::SIMPLIFY | Tasks::BRANCHES | more)?;
    }
    Ok(changed)
}

fn name_of(module: &Module, function: &Function) -> String {
    module.name(function.id).unwrap_or_else(|| function.id.to_string())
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
        context.warn(format!("the returns of the function {} cannot be merged", name_of(module, function)));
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
        let mut called = called_from_continue_constructs(editor);
        editor.module().functions().iter().filter(|it| is_wrapper(it)).for_each(|it| called.remove(it.id));
        for (op, insts) in kills {
            let mut wrapper = None;
            for kill in insts {
                let Some(function) = editor.function_of(kill).filter(|&it| called.contains(it)) else {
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

/// Whether `function` holds nothing but the instruction that ends it.
fn is_wrapper(function: &Function) -> bool {
    function.params.is_empty() && function.body().nth(1).is_none()
}

fn add_wrapper(editor: &mut Editor<'_>, kill: Op) -> Edited<Id> {
    let void = editor.declare_type(Op::TypeVoid, &[])?;
    let ty = editor.declare_type(Op::TypeFunction, &[void.word()])?;
    let (function, label) = editor.add_function(ty)?;
    let end = editor.block(label)[0];
    editor.rewrite(end, kill, &[]).map(|()| function)
}
