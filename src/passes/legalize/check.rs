//! What legalization has not been able to resolve.

use spirv::{ImageOperands, Op, StorageClass};

use super::{arguments, arrays, offsets, operands};
use crate::analysis::{CallGraph, Features, class_of, without_arrays};
use crate::grammar::Effect;
use crate::ir::{Id, Inst, InstId, Module, Type};
use crate::passes::{Context, Error};
use crate::text::Names;

/// Fails at the first instruction that is not legal, and warns of resources that were never assigned.
pub(super) fn verdict(module: &Module, context: &mut Context<'_>) -> Result<(), Error> {
    if let Some((inst, cause)) = first_offence(module) {
        return Err(Error::Illegal { cause, instruction: show(module, inst) });
    }
    let features = Features::new(module);
    let is_unassigned =
        |id| module.def(id).op() == Op::Undef && features.is_resource(module, module.type_of(id));
    for handle in module.functions().iter().flat_map(|function| function.body()) {
        let inst = module.inst(handle);
        if inst.effect() != Effect::Describes && inst.any_id(is_unassigned) {
            context
                .warn(format!("a resource is used that has never been assigned: {}", show(module, handle)));
        }
    }
    Ok(())
}

/// An instruction, with the name of its result and its source line if it has those.
fn show(module: &Module, handle: InstId) -> String {
    let mut text = module.show(handle, &Names::default());
    if let Some(name) = module.inst(handle).result_id().and_then(|id| module.name(id)) {
        text += &format!(" ; {name}");
    }
    let mut blocks = module.functions().iter().flat_map(|function| &function.blocks);
    let before =
        blocks.find_map(|block| Some(&block.insts[..block.insts.iter().position(|&it| it == handle)?]));
    let mut lines = before.unwrap_or_default().iter().map(|&inst| module.inst(inst));
    if let Some(line) =
        lines.rfind(|it| matches!(it.op(), Op::Line | Op::NoLine)).filter(|it| it.op() == Op::Line)
        && module.def(line.id(0)).op() == Op::String
    {
        text += &format!(" ; {}:{}", module.def(line.id(0)).string(0), line.word(1));
    }
    text
}

/// The first instruction that is not legal, and why.
pub(super) fn first_offence(module: &Module) -> Option<(InstId, &'static str)> {
    let (features, graph) = (Features::new(module), CallGraph::new(module));
    if !features.is_shader() {
        return None;
    }
    let code = module.functions().iter().flat_map(|function| function.body());
    let insts =
        code.chain(module.globals().iter().copied().filter(|&inst| module.inst(inst).op() == Op::Variable));
    let offences =
        insts.filter_map(|inst| Some((inst, offence(module, &features, &graph, module.inst(inst))?)));
    // A variable or an aggregate is seldom the cause: something else keeps it alive.
    offences.min_by_key(|&(inst, _)| match module.inst(inst).op() {
        Op::Variable => 3,
        Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract => 2,
        Op::Store => 1,
        _ => 0,
    })
}

fn offence(module: &Module, features: &Features, graph: &CallGraph, inst: Inst<'_>) -> Option<&'static str> {
    let holds = |ty: Id| features.holds_resource(module, ty);
    if let Some((at, class)) = operands::pointer_operand(module, inst)
        && class_of(module, inst.id(at)) != Some(class)
    {
        return Some(match class {
            StorageClass::Input => "what is interpolated is not an input",
            _ => "the image of an atomic operation cannot be traced to its binding",
        });
    }
    let is_computed = |operand| offsets::computed(module, inst, operand).is_some();
    let (offends, cause) = match inst.op() {
        Op::Variable if arrays::has_dimensions(module, inst.result()) => {
            (true, "an array of arrays of resources cannot be given one dimension")
        }
        Op::Variable => {
            let element = without_arrays(module, module.pointee(inst.ty())?).0;
            let is_binding = class_of(module, inst.result()) == Some(StorageClass::UniformConstant)
                && !matches!(module.ty(element), Type::Struct(_));
            (holds(element) && !is_binding, "a variable that is no binding holds a resource")
        }
        Op::FunctionCall => {
            let callee = &module.functions()[graph.index(inst.id(0))?.index()];
            let may_stay =
                callee.blocks.is_empty() || arguments::may_stay(module, features, inst, &callee.params);
            (!may_stay, "a call that passes a resource cannot be inlined")
        }
        Op::AccessChain => (
            module.def(inst.id(0)).op() == Op::Undef && holds(inst.ty()),
            "a buffer is used that has never been assigned, or that a call does not pass",
        ),
        Op::Phi | Op::Select => (holds(inst.ty()), "a resource is chosen in a way that cannot be resolved"),
        Op::Store => (holds(module.type_of(inst.id(1))), "a resource is stored"),
        Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract => {
            (inst.any_id(|id| holds(module.type_of(id))), "a struct or an array holds a resource")
        }
        _ => (
            is_computed(ImageOperands::CONST_OFFSET) || is_computed(ImageOperands::CONST_OFFSETS),
            "a texel offset is not constant",
        ),
    };
    offends.then_some(cause)
}
