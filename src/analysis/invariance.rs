//! The instructions that feed an `Invariant` output.
//!
//! Two shaders that compute such an output alike must get the same bits, whatever else they hold. So
//! nothing inexact may be done to these instructions: it could happen in one shader and not the other.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::{Decorations, Marks, root_of, without_arrays};
use crate::grammar::{Effect, Section};
use crate::ir::{Id, IdSet, Inst, Module};

/// The backward slice of the invariant outputs, or `None` if the module has none.
///
/// It ignores the order of accesses, and takes in the condition of every branch.
pub(crate) fn invariant_values(module: &Module, decorations: &Decorations) -> Option<IdSet> {
    if !decorations.all_marks().contains(Marks::INVARIANT) {
        return None;
    }
    let is_marked = |id| decorations.of(module, id).any(|each| each.kind == Some(Decoration::Invariant));
    let is_invariant = |variable: &Inst<'_>| {
        let block = module.pointee(variable.ty()).map(|ty| without_arrays(module, ty).0);
        variable.op() == Op::Variable && (is_marked(variable.result()) || block.is_some_and(is_marked))
    };
    let mut pending: Vec<Id> =
        module.insts_in(Section::Globals).filter(is_invariant).map(Inst::result).collect();

    // What flows into an id other than through its operands.
    let mut sources = FxHashMap::<Id, Vec<Id>>::default();
    let mut flows = |to, from| sources.entry(to).or_default().push(from);
    let parameters: FxHashMap<Id, _> = module.functions().iter().map(|it| (it.id, &it.params)).collect();
    for function in module.functions() {
        for inst in function.body().map(|inst| module.inst(inst)) {
            match inst.op() {
                Op::BranchConditional | Op::Switch => pending.push(inst.id(0)),
                Op::ReturnValue => flows(function.id, inst.id(0)),
                Op::FunctionCall => {
                    let parameters = parameters.get(&inst.id(0)).into_iter().copied().flatten();
                    for (argument, &parameter) in inst.ids().skip(1).zip(parameters) {
                        let parameter = module.inst(parameter).result();
                        flows(parameter, argument);
                        if module.is_pointer_type(module.type_of(argument)) {
                            flows(base_of(module, argument), parameter);
                        }
                    }
                }
                op if inst.effect() == Effect::Writes => {
                    let written = inst.ids().take(if op == Op::Store { 1 } else { usize::MAX });
                    for pointer in written.filter(|&id| module.is_pointer_type(module.type_of(id))) {
                        inst.ids().for_each(|operand| flows(base_of(module, pointer), operand));
                    }
                }
                _ => {}
            }
        }
    }

    let mut slice = IdSet::new(module.dense_bound());
    while let Some(id) = pending.pop() {
        if slice.insert(id) {
            pending.extend(module.def(id).ids().chain(sources.remove(&id).into_iter().flatten()));
        }
    }
    Some(slice)
}

/// The variable or parameter that `pointer` is derived from, or else the first pointer that is not.
fn base_of(module: &Module, pointer: Id) -> Id {
    root_of(module, pointer).map_or_else(
        || {
            std::iter::successors(Some(pointer), |&id| super::derived_from(module.def(id)))
                .take(256)
                .last()
                .unwrap_or(pointer)
        },
        Inst::result,
    )
}
