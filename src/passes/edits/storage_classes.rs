//! Gives each derived pointer the storage class and the type of what it points into.
//!
//! An HLSL front end declares every pointer parameter as `Function`, and without a layout. After inlining, what
//! is derived from such a parameter is derived from the argument, and still has the old type.

use spirv::{Op, StorageClass};

use super::{Edited, edit};
use crate::analysis::class_of;
use crate::edit::{Editor, Point};
use crate::ir::{Id, Inst, InstId, Module, Type};
use crate::passes::{Changed, Context, Error};

/// The most instructions that the conversion of one value may take.
const LONGEST_CONVERSION: usize = 1 << 16;

pub(in crate::passes) fn fix_storage_classes(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    let insts = module.functions().iter().flat_map(|function| function.body());
    let mut pending: Vec<InstId> =
        insts.filter(|&inst| target(module, module.inst(inst)).is_some()).collect();
    pending.reverse();
    edit(module, |editor| {
        while let Some(handle) = pending.pop() {
            let inst = editor.module().inst(handle);
            let (result, Some((class, pointee))) = (inst.result(), target(editor.module(), inst)) else {
                continue;
            };
            let ty = editor.pointer_type(class, pointee)?;
            editor.set_type(handle, ty)?;
            for user in editor.consumers(result) {
                fit_access(editor, user, result, pointee)?;
                pending.push(user);
            }
        }
        Ok(())
    })
}

/// The storage class and the type of what the result of `inst` points to, if its own type says otherwise.
fn target(module: &Module, inst: Inst<'_>) -> Option<(StorageClass, Id)> {
    let Type::Pointer { class, pointee: Some(pointee) } = module.ty(inst.ty()) else { return None };
    let (base, indices) = match inst.op() {
        Op::CopyObject | Op::AccessChain | Op::InBoundsAccessChain => (inst.id(0), &inst.operands()[1..]),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (inst.id(0), &inst.operands()[2..]),
        // A choice changes once at most, so a cycle of them comes to an end.
        Op::Phi | Op::Select if class == StorageClass::Function => {
            (inst.ids().find(|&id| class_of(module, id).is_some_and(|other| other != class))?, &[][..])
        }
        _ => return None,
    };
    let step = |ty, &index: &u32| module.member_type(ty, module.int_constant(Id(index)).unwrap_or(0) as u32);
    let found = indices.iter().try_fold(module.pointee(module.type_of(base))?, step)?;
    Some((class_of(module, base)?, found)).filter(|&right| right != (class, pointee))
}

/// Has `access` load or store a `ty`, if it is a load or a store through `pointer`.
fn fit_access(editor: &mut Editor<'_>, access: InstId, pointer: Id, ty: Id) -> Edited {
    let inst = editor.module().inst(access);
    match inst.op() {
        Op::Load if inst.ty() != ty => {
            let (loaded, wanted) = (inst.result(), inst.ty());
            let users = editor.consumers(loaded);
            editor.set_type(access, ty)?;
            let block = editor.block_of(access).unwrap_or(Id::NONE);
            let next = editor.block(block).iter().copied().skip_while(|&it| it != access).nth(1);
            let converted = convert(editor, Point::Before(next.unwrap_or(access)), loaded, wanted)?;
            users.into_iter().try_for_each(|user| editor.replace_operand(user, loaded, converted))
        }
        Op::Store if inst.id(0) == pointer => {
            let value = inst.id(1);
            let converted = convert(editor, Point::Before(access), value, ty)?;
            editor.replace_operand(access, value, converted)
        }
        _ => Ok(()),
    }
}

/// `value` as a `ty` that has the same members in another layout. What cannot be converted stays as it is.
pub(in crate::passes) fn convert(editor: &mut Editor<'_>, point: Point, value: Id, ty: Id) -> Edited<Id> {
    convert_within(editor, point, value, ty, &mut { LONGEST_CONVERSION })
}

fn convert_within(editor: &mut Editor<'_>, point: Point, value: Id, ty: Id, fuel: &mut usize) -> Edited<Id> {
    let (module, own) = (editor.module(), editor.module().type_of(value));
    let is_aggregate = matches!(module.ty(ty), Type::Struct(_) | Type::Array { .. });
    let count = module.member_count(ty).filter(|&count| module.member_count(own) == Some(count));
    let Some(count) = count.filter(|&count| own != ty && is_aggregate && count <= *fuel as u64) else {
        return Ok(value);
    };
    *fuel -= count as usize;
    let mut members = Vec::new();
    for index in 0..count as u32 {
        let [from, to] = [own, ty].map(|whole| editor.module().member_type(whole, index).unwrap_or(Id::NONE));
        let member = editor.insert_value(point, Op::CompositeExtract, from, &[value.word(), index])?;
        members.push(convert_within(editor, point, member, to, fuel)?.word());
    }
    editor.insert_value(point, Op::CompositeConstruct, ty, &members)
}
