//! The same arguments, passed in another way.

use spirv::{Decoration, FunctionControl, Op, StorageClass};

use super::Rewrite;
use crate::fuzz::behaviour::is_debug_info;
use crate::fuzz::context::Context;
use crate::fuzz::context::{Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::pick::Picker;
use crate::ir::{Id, Inst, InstId};

/// The promises of a function's control mask that it touches no memory.
const PROMISES: u32 = FunctionControl::PURE.bits() | FunctionControl::CONST.bits();

/// Whether any function may write a new `Private` variable.
pub(super) fn may_write_privates(cx: &Context<'_>) -> bool {
    cx.features.is_shader()
        && cx.module.functions().iter().all(|function| cx.module.def(function.id).word(0) & PROMISES == 0)
}

/// A function whose signature only its calls know.
struct Callee {
    index: usize,
    id: Id,
    params: Vec<InstId>,
    calls: Vec<Point>,
}

impl Callee {
    const MOST_CALLS: usize = 64;

    /// A function that is called with at least `least` arguments, and their number.
    fn pick(pick: &mut Picker<'_>, least: usize) -> Option<(Id, usize)> {
        let cx = pick.cx;
        let is_call = |inst: Inst<'_>| inst.op() == Op::FunctionCall && inst.operands().len() > least;
        let call = cx.inst(pick.point(|point| is_call(cx.inst(point)))?);
        Some((call.id(0), call.operands().len() - 1))
    }

    fn find(edit: &Edit<'_>, id: Id) -> Option<Callee> {
        let (cx, module) = (edit.cx, edit.cx.module());
        let index =
            module.functions().iter().position(|function| function.id == id && function.is_editable())?;
        let is_call = |inst: Inst<'_>| inst.op() == Op::FunctionCall && inst.id(0) == id;
        let calls: Vec<Point> = cx.code().iter().copied().filter(|&point| is_call(cx.inst(point))).collect();
        let only_describes = |inst: &Inst<'_>| {
            matches!(inst.op(), Op::Name | Op::Decorate | Op::GroupDecorate) || is_debug_info(*inst)
        };
        let users = module
            .instructions()
            .map(|inst| module.inst(inst))
            .filter(|inst| inst.ids().any(|used| used == id));
        require(users.filter(|inst| !only_describes(inst)).count() == calls.len())?;
        require(
            cx.decorations().get(module, id, Decoration::LinkageAttributes).is_none()
                && !module.is_pinned(id),
        )?;
        require((1..=Self::MOST_CALLS).contains(&calls.len()))?;
        Some(Callee { index, id, params: module.functions()[index].params.clone(), calls })
    }

    /// The result and the type of a parameter that an ordinary instruction may define in its place.
    fn by_value(&self, edit: &Edit<'_>, position: usize) -> Option<(Id, Id)> {
        let cx = edit.cx;
        let param = cx.module.inst(*self.params.get(position)?);
        let mut code = cx.module.functions()[self.index].body().map(|inst| cx.module.inst(inst));
        let is_described = code.any(|inst| is_debug_info(inst) && inst.ids().any(|id| id == param.result()));
        require(cx.is_movable(param.result()) && cx.is_undecorated(param.result()) && !is_described)?;
        Some((param.result(), param.ty()))
    }

    /// Makes `self.params` the function's, and has `pass` change the arguments of each call, with the
    /// cursor before it. The cursor ends where the function's code starts.
    fn reshape(
        self,
        edit: &mut Edit<'_>,
        mut pass: impl FnMut(&mut Edit<'_>, &mut Vec<u32>) -> Option<()>,
    ) -> Option<()> {
        let cx = edit.cx;
        let head = cx.module.def(self.id);
        let signature = edit.signature(head.ty(), &self.params)?;
        edit.rewrite(cx.module.def_id(self.id), Op::Function, &[head.word(0) & !PROMISES, signature.0])?;
        edit.module_mut().functions[self.index].params = self.params;
        for call in self.calls {
            edit.enter(call.function);
            edit.seek_before(cx.handle(call))?;
            let mut arguments = cx.inst(call).operands()[1..].to_vec();
            pass(edit, &mut arguments)?;
            edit.rewrite(cx.handle(call), Op::FunctionCall, &[&[self.id.0], &arguments[..]].concat())?;
        }
        edit.enter(self.index);
        edit.seek_start(edit.label())
    }
}

record! {
    /// Adds a parameter of the plain type `type`, for which each call passes an irrelevant value.
    AddParameter { function: Id, position: u32, #[serde(rename = "type")] ty: Id }
}

impl Rewrite for AddParameter {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (function, count) = Callee::pick(pick, 0)?;
        let ty = cx.inst(pick.point(|point| cx.is_plain(cx.inst(point).ty()))?).ty();
        Some(Self { function, position: pick.below(count + 1), ty })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (mut callee, position) = (Callee::find(edit, self.function)?, self.position as usize);
        require(
            position <= callee.params.len()
                && edit.cx.home(self.ty) == Home::Global
                && edit.cx.is_plain(self.ty),
        )?;
        let (param, value) = edit.parameter(self.ty)?;
        edit.learn(Fact::Irrelevant(value));
        callee.params.insert(position, param);
        callee.reshape(edit, |edit, arguments| {
            edit.junk(self.ty).map(|junk| arguments.insert(position, junk.0))
        })
    }
}

record! {
    /// Swaps two parameters.
    PermuteParameters { function: Id, first: u32, second: u32 }
}

impl Rewrite for PermuteParameters {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (function, count) = Callee::pick(pick, 2)?;
        let second = 1 + pick.below(count - 1);
        Some(Self { function, first: pick.below(second as usize), second })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (mut callee, first, second) =
            (Callee::find(edit, self.function)?, self.first as usize, self.second as usize);
        require(first < second && second < callee.params.len())?;
        callee.params.swap(first, second);
        callee.reshape(edit, |_, arguments| {
            arguments.swap(first, second);
            Some(())
        })
    }
}

record! {
    /// Passes `count` parameters, from the one at `position` on, as the members of a struct.
    PackParameters { function: Id, position: u32, count: u32 }
}

impl Rewrite for PackParameters {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (function, all) = Callee::pick(pick, 1)?;
        let position = pick.below(all);
        Some(Self { function, position, count: 1 + pick.below(all - position as usize) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let mut callee = Callee::find(edit, self.function)?;
        let packed = self.position as usize..self.position.checked_add(self.count)? as usize;
        let members: Vec<(Id, Id)> =
            packed.clone().map(|position| callee.by_value(edit, position)).collect::<Option<_>>()?;
        require(!members.is_empty())?;
        let types: Vec<u32> = members.iter().map(|(_, ty)| ty.0).collect();
        let record = edit.declare(Op::TypeStruct, Id::NONE, &types)?;
        let (param, whole) = edit.parameter(record)?;
        callee.params.splice(packed.clone(), [param]);
        callee.reshape(edit, |edit, arguments| {
            let whole = edit.value(Op::CompositeConstruct, record, &arguments[packed.clone()])?;
            arguments.splice(packed.clone(), [whole.0]);
            Some(())
        })?;
        (0..).zip(members).try_for_each(|(index, (value, ty))| {
            edit.define(value, Op::CompositeExtract, ty, &[whole.0, index]).map(drop)
        })
    }
}

record! {
    /// Passes a pointer to a variable of the caller's, in place of a value.
    PassByPointer { function: Id, position: u32 }
}

impl Rewrite for PassByPointer {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Callee::pick(pick, 1).map(|(function, count)| Self { function, position: pick.below(count) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (mut callee, position) = (Callee::find(edit, self.function)?, self.position as usize);
        let (value, ty) = callee.by_value(edit, position)?;
        let pointer_ty = edit.pointer_type(StorageClass::Function, ty)?;
        let (param, pointer) = edit.parameter(pointer_ty)?;
        callee.params[position] = param;
        callee.reshape(edit, |edit, arguments| {
            let variable = edit.local_variable(ty)?;
            edit.statement(Op::Store, &[variable.0, std::mem::replace(&mut arguments[position], variable.0)])
        })?;
        edit.define(value, Op::Load, ty, &[pointer.0]).map(drop)
    }
}

record! {
    /// Passes a value through a new `Private` variable, in place of a parameter.
    PassThroughPrivate { function: Id, position: u32 }
}

impl Rewrite for PassThroughPrivate {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Callee::pick(pick, 1).map(|(function, count)| Self { function, position: pick.below(count) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let (mut callee, position) = (Callee::find(edit, self.function)?, self.position as usize);
        let (value, ty) = callee.by_value(edit, position)?;
        require(may_write_privates(cx))?;
        let pointer_ty = edit.pointer_type(StorageClass::Private, ty)?;
        let variable = edit.global(Op::Variable, pointer_ty, &[StorageClass::Private as u32])?;
        if cx.features.is_at_least(4) {
            edit.add_to_interfaces(variable)?;
        }
        callee.params.remove(position);
        callee.reshape(edit, |edit, arguments| {
            edit.statement(Op::Store, &[variable.0, arguments.remove(position)])
        })?;
        edit.define(value, Op::Load, ty, &[variable.0]).map(drop)
    }
}
