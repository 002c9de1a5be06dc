//! Constants that are passed in a variable, as GLSL compilers pass nearly every argument.
//!
//! Under logical addressing a pointer to a function variable cannot be kept in memory or chosen by a
//! phi (§2.16.1), so only an instruction that names one can write to that variable.

use smallvec::{SmallVec, smallvec};
use spirv::{Capability, Op, StorageClass};

use super::context::Changes;
use super::memory::{Place, class_of};
use crate::analysis::{chain_indices, root_of};
use crate::grammar::Effect;
use crate::ir::{Id, InstId, Module};

/// How many instructions before a call are searched for the store to its argument.
const FURTHEST_STORE: usize = 64;
/// How many pointers into one parameter are followed.
const MOST_POINTERS: usize = 64;

/// The value in the variable that is argument `nth` of the call which ends `insts`, if the callee has
/// no other way to that variable.
pub(super) fn passed(module: &Module, insts: &[InstId], nth: usize) -> Option<Id> {
    let (&call, earlier) = insts.split_last()?;
    let call = module.inst(call);
    let variable = call.id(1 + nth);
    let is_local = |id| class_of(module, id) == Some(StorageClass::Function);
    if module.def(variable).op() != Op::Variable || !is_local(variable) {
        return None;
    }
    let may_reach = |id| {
        is_local(id)
            && module.def(id).op() != Op::FunctionParameter
            && root_of(module, id).is_none_or(|root| root.result() == variable)
    };
    let mut earlier = earlier.iter().rev().take(FURTHEST_STORE).map(|&inst| module.inst(inst));
    let write = earlier
        .find(|inst| inst.effect() == Effect::Writes && (inst.is_opaque() || inst.any_id(may_reach)))?;
    let is_whole_store = write.op() == Op::Store && !write.is_opaque() && write.id(0) == variable;
    (is_whole_store && call.ids().filter(|&id| may_reach(id)).count() == 1).then(|| write.id(1))
}

/// Has the loads through `param` give `constant`, if the function at `index` does nothing else with it.
/// Says whether that is news.
pub(super) fn bind(
    module: &mut Module,
    index: usize,
    param: Id,
    constant: Id,
    changes: &mut Changes,
) -> bool {
    let mut is_news = false;
    if module.pointee(module.type_of(param)) != Some(module.type_of(constant))
        || module.declares(Capability::Addresses)
    {
        return false;
    }
    for load in loads_through(module, index, param).unwrap_or_default() {
        let (id, ty) = (module.inst(load).result(), module.inst(load).ty());
        let place = Place::of(module, changes, module.inst(load).id(0));
        if let Some(path) = place.known_path().filter(|_| place.base == param && !changes.has_alias(id))
            && let Some(member) = module.constant_member(constant, &path)
            && module.type_of(member) == ty
        {
            changes.set_alias(id, member);
            is_news = true;
        }
    }
    is_news
}

/// The loads from `param` and its members, if those are all its uses.
fn loads_through(module: &Module, index: usize, param: Id) -> Option<Vec<InstId>> {
    let (mut pointers, mut loads): (SmallVec<[Id; 8]>, _) = (smallvec![param], Vec::new());
    for handle in module.functions[index].body() {
        let inst = module.inst(handle);
        if inst.takes_no_pointer()
            || inst.effect() == Effect::Describes
            || !inst.any_id(|id| pointers.contains(&id))
        {
            continue;
        } else if inst.op() == Op::Load && inst.effect() == Effect::Reads {
            loads.push(handle);
        } else {
            chain_indices(module, inst).filter(|_| pointers.len() < MOST_POINTERS)?;
            pointers.push(inst.result());
        }
    }
    (!pointers.iter().any(|&pointer| module.is_pinned(pointer))).then_some(loads)
}
