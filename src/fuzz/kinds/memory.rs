//! The same values, reached through other variables, pointers and accesses.

use std::collections::BTreeSet;

use spirv::{Op, StorageClass};

use super::Rewrite;
use super::parameters::may_write_privates;
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar::Effect;
use crate::ir::{Id, Inst, Module, Type};

fn is_chain(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain)
}

/// Whether no other invocation can see memory of this class.
fn is_own(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private)
}

/// The class of `chain`, and the type that its first `count` indices lead to.
fn type_after(module: &Module, chain: Inst<'_>, count: usize) -> Option<(StorageClass, Id)> {
    let Type::Pointer { class, pointee } = module.ty(module.type_of(chain.id(0))) else { return None };
    let step = |ty, index| module.member_type(ty, module.int_constant(index).unwrap_or(0) as u32);
    Some((class, chain.ids().skip(1).take(count).try_fold(pointee?, step)?))
}

/// Inserts a chain from `base`, unless there are no indices. It leads to a `ty`.
fn chain(edit: &mut Edit<'_>, class: StorageClass, ty: Id, base: Id, indices: &[u32]) -> Option<Id> {
    if indices.is_empty() {
        return Some(base);
    }
    let pointer = edit.pointer_type(class, ty)?;
    edit.value(Op::AccessChain, pointer, &[&[base.0], indices].concat())
}

/// The instructions of its block before `point`, nearest first, up to one that `is_passed` refuses.
fn looking_back<'c>(
    cx: &'c Context<'_>,
    point: Point,
    is_passed: impl Fn(Effect) -> bool + 'c,
) -> impl Iterator<Item = Point> + 'c {
    let earlier =
        (cx.block(point).body_start(cx.module)..point.at).rev().map(move |at| Point { at, ..point });
    earlier.take_while(move |&point| is_passed(cx.inst(point).effect()))
}

record! {
    /// Has a load or store use `OpCopyMemory`: from where a stored value was just loaded, or else
    /// through a new variable.
    AccessByCopy { instruction: Descriptor }
}

impl AccessByCopy {
    /// The pointer into another variable that still holds what the store at `point` stores.
    fn source(cx: &Context<'_>, point: Point) -> Option<Id> {
        let store = cx.inst(point);
        let load = looking_back(cx, point, |effect| effect != Effect::Writes)
            .map(|point| cx.inst(point))
            .find(|inst| inst.result() == store.id(1))?;
        let (source, class) = cx.ordinary_access(load)?;
        let root = |pointer| cx.variable_of(pointer).map(Inst::result);
        // Two buffers may be one, and then the copy could overlap itself.
        let are_apart = is_own(class) || cx.ordinary_class(store.id(0)).is_some_and(is_own);
        (are_apart && root(source) != root(store.id(0))).then_some(source)
    }
}

impl Rewrite for AccessByCopy {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { instruction: pick.instruction(|inst| cx.ordinary_access(inst).is_some())? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.gap(self.instruction)?;
        let (inst, handle) = (cx.inst(point), cx.handle(point));
        let (pointer, _) = cx.ordinary_access(inst)?;
        edit.seek(point);
        if inst.op() == Op::Load {
            let copy = edit.local_variable(inst.ty())?;
            edit.statement(Op::CopyMemory, &[copy.0, pointer.0])?;
            return edit.rewrite(handle, Op::Load, &[copy.0]);
        }
        let source = match Self::source(cx, point) {
            Some(source) => source,
            None => {
                let copy = edit.local_variable(cx.module.type_of(inst.id(1)))?;
                edit.statement(Op::Store, &[copy.0, inst.word(1)]).map(|()| copy)?
            }
        };
        edit.rewrite(handle, Op::CopyMemory, &[pointer.0, source.0])
    }
}

record! {
    /// Turns an `OpCopyMemory` without memory operands into a load and a store.
    ExpandCopy { instruction: Descriptor }
}

impl Rewrite for ExpandCopy {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self {
            instruction: pick
                .instruction(|inst| inst.op() == Op::CopyMemory && inst.operands().len() == 2)?,
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.gap(self.instruction)?;
        let (Op::CopyMemory, &[target, source]) = (cx.inst(point).op(), cx.inst(point).operands()) else {
            return None;
        };
        edit.seek(point);
        let value = edit.value(Op::Load, cx.module.pointee(cx.module.type_of(Id(source)))?, &[source])?;
        edit.rewrite(cx.handle(point), Op::Store, &[target, value.0])
    }
}

record! {
    /// Has a load through an access chain, or an extract, read from a new variable that holds a copy
    /// of the aggregate. A chain's first `depth` indices lead to that aggregate.
    IndexACopy { instruction: Descriptor, depth: u32 }
}

impl IndexACopy {
    /// The chain that `inst` loads through, if no other invocation writes what lies around its element.
    fn chain_of<'c>(cx: &'c Context<'_>, inst: Inst<'_>) -> Option<Inst<'c>> {
        let (pointer, class) = cx.ordinary_access(inst).filter(|_| inst.op() == Op::Load)?;
        require(is_own(class) || matches!(class, StorageClass::Input | StorageClass::PushConstant))?;
        Some(cx.module.def(pointer)).filter(|&chain| is_chain(chain) && chain.operands().len() > 1)
    }

    fn is_extract(cx: &Context<'_>, inst: Inst<'_>) -> bool {
        inst.op() == Op::CompositeExtract && cx.is_movable(inst.id(0)) && cx.is_undecorated(inst.result())
    }
}

impl Rewrite for IndexACopy {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point = pick.point(|point| {
            Self::chain_of(cx, cx.inst(point)).is_some() || Self::is_extract(cx, cx.inst(point))
        })?;
        let indices = Self::chain_of(cx, cx.inst(point)).map_or(1, |chain| chain.operands().len() - 1);
        Some(Self { instruction: cx.describe(point), depth: pick.below(indices) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, depth) = (edit.cx, self.depth as usize);
        let point = cx.gap(self.instruction)?;
        let inst = cx.inst(point);
        edit.seek(point);
        let (whole, indices) = if Self::is_extract(cx, inst) {
            let indices = inst.operands()[1..]
                .iter()
                .map(|&index| edit.scalar(Scalar::U32, index.into()).map(Id::word));
            (inst.id(0), indices.collect::<Option<Vec<u32>>>()?)
        } else {
            let old = Self::chain_of(cx, inst)?;
            let (outer, inner) =
                old.operands()[1..].split_at_checked(depth).filter(|(_, inner)| !inner.is_empty())?;
            let (class, ty) = type_after(cx.module, old, depth).filter(|&(_, ty)| cx.is_plain(ty))?;
            let pointer = chain(edit, class, ty, old.id(0), outer)?;
            (edit.value(Op::Load, ty, &[pointer.0])?, inner.to_vec())
        };
        let copy = edit.local_variable(edit.module().type_of(whole))?;
        edit.statement(Op::Store, &[copy.0, whole.0])?;
        let element = chain(edit, StorageClass::Function, inst.ty(), copy, &indices)?;
        edit.rewrite(cx.handle(point), Op::Load, &[element.0])
    }
}

record! {
    /// Makes a function's variable part `index`, 0 or 1, of a new one: an array, or else a struct.
    NestVariable { variable: Id, array: bool, index: u32 }
}

impl Rewrite for NestVariable {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let variable = cx.inst(pick.point(|point| cx.inst(point).op() == Op::Variable)?).result();
        Some(Self { variable, array: pick.flip(), index: pick.below(2) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, variable) = (edit.cx, self.variable);
        let Home::Code(def) = cx.home(variable) else { return None };
        let old =
            Some(cx.inst(def)).filter(|old| old.op() == Op::Variable && cx.function(def).is_editable())?;
        let ty = cx.module.pointee(old.ty()).filter(|&ty| cx.is_plain(ty) && cx.is_undecorated(variable))?;
        // A call, for one, needs a whole variable.
        let takes_a_part =
            |inst: Inst<'_>| is_chain(inst) || matches!(inst.op(), Op::Load | Op::Store | Op::CopyMemory);
        let code = cx.code_of(def.function).iter().map(|&point| cx.inst(point));
        require(self.index < 2 && code.filter(|inst| inst.ids().any(|id| id == variable)).all(takes_a_part))?;
        let outer_ty = if self.array {
            let length = edit.scalar(Scalar::U32, 2)?;
            edit.declare(Op::TypeArray, Id::NONE, &[ty.0, length.0])?
        } else {
            let mut members = [edit.ty(Scalar::U32, 1)?.0; 2];
            members[self.index as usize] = ty.0;
            edit.declare(Op::TypeStruct, Id::NONE, &members)?
        };
        edit.seek(def);
        edit.unlink(cx.handle(def))?;
        let (outer, index) = (edit.local_variable(outer_ty)?, edit.scalar(Scalar::U32, self.index.into())?);
        edit.seek_start(edit.label())?;
        edit.define(variable, Op::AccessChain, old.ty(), &[outer.0, index.0])?;
        old.ids().try_for_each(|initializer| edit.statement(Op::Store, &[variable.0, initializer.0]))
    }
}

record! {
    /// Makes a `Private` variable of a function's. A shader has no recursion, so no two calls need it at once.
    MakeVariablePrivate { variable: Id }
}

impl Rewrite for MakeVariablePrivate {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let stored = |_: &mut Picker<'_>, point| {
            let store = Some(cx.inst(point)).filter(|inst| inst.op() == Op::Store)?;
            cx.variable_of(store.id(0)).map(Inst::result).filter(|&it| matches!(cx.home(it), Home::Code(_)))
        };
        Some(Self { variable: pick.find(stored)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, variable, class) = (edit.cx, self.variable, StorageClass::Private);
        let Home::Code(def) = cx.home(variable) else { return None };
        let old =
            Some(cx.inst(def)).filter(|old| old.op() == Op::Variable && cx.function(def).is_editable())?;
        let ty = cx.module.pointee(old.ty()).filter(|&ty| cx.is_plain(ty) && may_write_privates(cx))?;
        edit.seek(def);
        edit.unlink(cx.handle(def))?;
        let pointer_ty = edit.pointer_type(class, ty)?;
        let global = edit.module_mut().create(Op::Variable, pointer_ty, variable, &[class as u32]);
        edit.module_mut().push_global(global);
        if cx.features.is_at_least(4) {
            edit.add_to_interfaces(variable)?;
        }
        edit.seek_start(edit.label())?;
        old.ids().try_for_each(|initializer| edit.statement(Op::Store, &[variable.0, initializer.0]))?;
        let mut pointers = BTreeSet::from([variable]);
        for &point in cx.code_of(def.function) {
            let user = cx.inst(point);
            match user.op() {
                _ if !user.ids().any(|id| pointers.contains(&id)) => {}
                Op::Load | Op::CopyMemory => {}
                Op::Store => require(!pointers.contains(&user.id(1)))?,
                _ => {
                    let pointee = cx.module.pointee(user.ty()).filter(|_| is_chain(user))?;
                    let pointer_ty = edit.pointer_type(class, pointee)?;
                    edit.unlink(cx.handle(point))?;
                    pointers.insert(edit.define(user.result(), user.op(), pointer_ty, user.operands())?);
                }
            }
        }
        Some(())
    }
}

/// Whether `inst` is an access chain that says nothing about the uniformity of itself or its operands.
fn is_bare_chain(cx: &Context<'_>, inst: Inst<'_>) -> bool {
    is_chain(inst) && cx.is_undecorated(inst.result()) && inst.ids().skip(1).all(|index| cx.is_movable(index))
}

record! {
    /// Gives the first `depth` indices of an access chain a chain of their own.
    SplitAccessChain { instruction: Descriptor, depth: u32 }
}

impl Rewrite for SplitAccessChain {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point = pick.point(|point| is_chain(cx.inst(point)) && cx.inst(point).operands().len() > 2)?;
        Some(Self {
            instruction: cx.describe(point),
            depth: 1 + pick.below(cx.inst(point).operands().len() - 2),
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, depth) = (edit.cx, self.depth as usize);
        let point = cx.gap(self.instruction).filter(|&point| is_bare_chain(cx, cx.inst(point)))?;
        let old = cx.inst(point);
        require((1..old.operands().len() - 1).contains(&depth))?;
        let ((class, ty), (outer, inner)) =
            (type_after(cx.module, old, depth)?, old.operands()[1..].split_at(depth));
        edit.seek(point);
        let base = chain(edit, class, ty, old.id(0), outer)?;
        edit.rewrite(cx.handle(point), old.op(), &[&[base.0], inner].concat())
    }
}

record! {
    /// Has an access chain that starts from another start where that one does.
    JoinAccessChains { instruction: Descriptor }
}

impl JoinAccessChains {
    fn is_second(cx: &Context<'_>, inst: Inst<'_>) -> bool {
        is_bare_chain(cx, inst) && is_bare_chain(cx, cx.module.def(inst.id(0)))
    }
}

impl Rewrite for JoinAccessChains {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { instruction: pick.instruction(|inst| Self::is_second(cx, inst))? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.gap(self.instruction).filter(|&point| Self::is_second(cx, cx.inst(point)))?;
        let (second, first) = (cx.inst(point), cx.module.def(cx.inst(point).id(0)));
        let op = if first.op() == second.op() { first.op() } else { Op::AccessChain };
        edit.rewrite(cx.handle(point), op, &[first.operands(), &second.operands()[1..]].concat())
    }
}

record! {
    /// Stores an irrelevant value where a later store of the block writes, with no read in between.
    AddOverwrittenStore { instruction: Descriptor }
}

impl AddOverwrittenStore {
    fn is_overwriting(cx: &Context<'_>, inst: Inst<'_>) -> bool {
        inst.op() == Op::Store && cx.ordinary_access(inst).is_some_and(|(_, class)| is_own(class))
    }
}

impl Rewrite for AddOverwrittenStore {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { instruction: pick.instruction(|inst| Self::is_overwriting(cx, inst))? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.gap(self.instruction).filter(|&point| Self::is_overwriting(cx, cx.inst(point)))?;
        let (pointer, value) = (cx.inst(point).id(0), cx.inst(point).id(1));
        let earlier = looking_back(cx, point, |effect| effect == Effect::Pure);
        edit.seek(earlier.take_while(|&gap| cx.is_available(pointer, gap)).last().unwrap_or(point));
        let junk = edit.junk(cx.module.type_of(value))?;
        edit.statement(Op::Store, &[pointer.0, junk.0])
    }
}
