//! Variables of structs and arrays that hold resources.

use spirv::{Decoration, Op, StorageClass};

use super::interface::retire;
use crate::analysis::{Features, class_of, without_arrays};
use crate::edit::{EditError, Editor, Point};
use crate::fold::Value;
use crate::ir::{Id, InstId, Module, Type};
use crate::passes::edits::Edited;

bitflags::bitflags! {
    /// The bindings that are to be split, besides the local variables.
    #[derive(Clone, Copy)]
    pub(super) struct Descriptors: u8 {
        /// Structs of resources, and arrays of those.
        const STRUCTS = 1;
        const ARRAYS = 1 << 1;
    }
}

fn is_own(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private)
}

/// The result, the storage class and the type of what an `OpVariable` holds.
fn describe(module: &Module, variable: InstId) -> Option<(Id, StorageClass, Id)> {
    let inst = module.inst(variable);
    Some((inst.result(), class_of(module, inst.result())?, module.pointee(inst.ty())?))
}

/// Has a local variable that is only ever a copy of a whole binding give way to that, which cannot change.
pub(super) fn forward_copies(editor: &mut Editor<'_>, features: &Features) -> Edited {
    for variable in editor.find(Op::Variable) {
        let Some((id, class, ty)) = describe(editor.module(), variable) else { continue };
        if !is_own(class) || !features.holds_resource(editor.module(), ty) {
            continue;
        }
        let users = editor.consumers(id);
        let writers: Vec<InstId> = users.iter().copied().filter(|&user| !only_reads(editor, user)).collect();
        let (&[store], module) = (&writers[..], editor.module()) else { continue };
        if module.inst(store).op() != Op::Store || module.def(module.inst(store).id(1)).op() != Op::Load {
            continue;
        }
        let original = module.def(module.inst(store).id(1)).id(0);
        if module.def(original).op() == Op::Variable
            && class_of(module, original) == Some(StorageClass::UniformConstant)
        {
            editor.remove(store)?;
            for user in users.into_iter().filter(|&user| user != store) {
                editor.replace_operand(user, id, original)?;
            }
        }
    }
    Ok(())
}

fn only_reads(editor: &mut Editor<'_>, user: InstId) -> bool {
    let mut pending = vec![user];
    while let Some(user) = pending.pop() {
        match editor.module().inst(user).op() {
            Op::Load => {}
            Op::AccessChain | Op::InBoundsAccessChain => {
                pending.extend(editor.consumers(editor.module().inst(user).result()))
            }
            _ => return false,
        }
    }
    true
}

/// Gives each member its own variable. A computed index becomes a choice among those.
pub(super) fn split(editor: &mut Editor<'_>, features: &Features, descriptors: Descriptors) -> Edited {
    let mut pending = editor.find(Op::Variable);
    pending.reverse();
    while let Some(variable) = pending.pop() {
        let Some((id, class, ty)) = describe(editor.module(), variable) else { continue };
        let Some(count) = members_to_split(editor, features, descriptors, class, ty) else { continue };
        let (users, module) = (editor.consumers(id), editor.module());
        let is_access = |&user: &InstId| match (module.inst(user).op(), module.inst(user).operands()) {
            (Op::Load | Op::CopyMemory, _) | (Op::AccessChain | Op::InBoundsAccessChain, [_, _, ..]) => true,
            (op, operands) => op == Op::Store && operands[0] == id.word(),
        };
        if is_own(class) && users.is_empty() || !users.iter().all(is_access) || module.is_pinned(id) {
            continue;
        }
        let members = declare_members(editor, variable, count)?;
        users.into_iter().try_for_each(|user| redirect(editor, user, id, &members))?;
        retire(editor, id)?;
        pending.extend(members.iter().rev().map(|&member| editor.module().def_id(member)));
    }
    Ok(())
}

/// The number of members of a variable that is to be split.
fn members_to_split(
    editor: &mut Editor<'_>,
    features: &Features,
    descriptors: Descriptors,
    class: StorageClass,
    ty: Id,
) -> Option<u32> {
    let module = editor.module();
    let count = module.member_count(ty).filter(|&count| count <= Module::MAX_OPERANDS as u64)?;
    let (element, dimensions) = without_arrays(module, ty);
    let is_wanted = match class {
        _ if is_own(class) => features.holds_resource(module, ty),
        StorageClass::UniformConstant if matches!(module.ty(element), Type::Struct(_)) => {
            descriptors.contains(Descriptors::STRUCTS) && holds_binding(editor, features, element)
        }
        StorageClass::UniformConstant => {
            descriptors.contains(Descriptors::ARRAYS) && features.is_resource(module, element)
        }
        StorageClass::Uniform | StorageClass::StorageBuffer => {
            descriptors.contains(Descriptors::ARRAYS) && dimensions != 0
        }
        _ => false,
    };
    is_wanted.then_some(count as u32)
}

/// Whether the struct `ty` has a texture, a sampler or a buffer in it.
fn holds_binding(editor: &mut Editor<'_>, features: &Features, ty: Id) -> bool {
    let mut parts = Vec::new();
    editor.module().contains_type(ty, false, |part| {
        parts.extend((part != ty).then_some(part));
        false
    });
    parts.into_iter().any(|part| features.is_resource(editor.module(), part) || is_buffer(editor, part))
}

fn is_buffer(editor: &mut Editor<'_>, ty: Id) -> bool {
    editor
        .decorations(ty)
        .iter()
        .any(|it| matches!(it.kind, Some(Decoration::Block | Decoration::BufferBlock)))
}

/// How many binding numbers a `ty` takes when all of it is split.
fn binding_count(editor: &mut Editor<'_>, ty: Id) -> u32 {
    let (mut total, mut pending) = (0u32, vec![(ty, 1u32)]);
    // Few types are so large, and none of them could be split.
    for _ in 0..Module::MAX_OPERANDS {
        let Some((ty, times)) = pending.pop() else { break };
        let is_buffer = is_buffer(editor, ty);
        match editor.ty(ty) {
            Type::Struct(members) if !is_buffer => pending.extend(members.iter().map(|&it| (Id(it), times))),
            Type::Array { element, .. } => {
                let length = editor.module().member_count(ty).unwrap_or(1);
                pending.push((element, times.saturating_mul(length.try_into().unwrap_or(u32::MAX))));
            }
            _ => total = total.saturating_add(times),
        }
    }
    total
}

/// Declares a variable for each member. Those of a binding get consecutive numbers from its own on.
fn declare_members(editor: &mut Editor<'_>, variable: InstId, count: u32) -> Edited<Vec<Id>> {
    let (id, class, whole) =
        describe(editor.module(), variable).ok_or(EditError::Operands("OpVariable".into()))?;
    let (name, initializer) = (editor.name_of(id), editor.module().inst(variable).ids().next());
    let (decorations, block) = (editor.decorations(id), editor.block_of(variable));
    let is_struct = matches!(editor.ty(whole), Type::Struct(_));
    // Asking about decorations is slow once some are being added.
    let mut shapes = Vec::new();
    for index in 0..count {
        let ty = editor.module().member_type(whole, index).unwrap_or(Id::NONE);
        let is_buffer = class == StorageClass::UniformConstant
            && is_buffer(editor, without_arrays(editor.module(), ty).0);
        shapes.push((ty, if is_buffer { StorageClass::Uniform } else { class }, binding_count(editor, ty)));
    }
    let (mut members, mut bindings_before) = (Vec::new(), 0u32);
    for (index, (ty, class, bindings)) in (0..).zip(shapes) {
        let pointer = editor.pointer_type(class, ty)?;
        let initializer = initializer.and_then(|constant| editor.constant_member(constant, index));
        let operands: Vec<u32> = [class as u32].into_iter().chain(initializer.map(Id::word)).collect();
        let member = match block {
            Some(block) => editor.insert_value(Point::StartOf(block), Op::Variable, pointer, &operands)?,
            None => editor
                .declare(Op::Variable, Some(pointer), &operands)
                .map(|it| editor.module().inst(it).result())?,
        };
        for decoration in &decorations {
            let stated = editor.module().inst(decoration.inst);
            let (op, mut operands) = (stated.op(), [&[member.word()], &stated.operands()[1..]].concat());
            if decoration.kind == Some(Decoration::Binding) {
                operands[2] = operands[2].saturating_add(bindings_before);
            }
            editor.declare(op, None, &operands)?;
        }
        if let Some(name) = &name {
            let suffix = match member_name(editor, whole, index) {
                _ if !is_struct => format!("[{index}]"),
                own => format!(".{}", own.unwrap_or_else(|| index.to_string())),
            };
            // The members of a constant buffer go by their own names.
            let suffix = suffix.strip_prefix('.').filter(|_| name.is_empty()).unwrap_or(&suffix);
            editor.name(member, &format!("{name}{suffix}"))?;
        }
        bindings_before = bindings_before.saturating_add(bindings);
        members.push(member);
    }
    Ok(members)
}

fn member_name(editor: &mut Editor<'_>, ty: Id, index: u32) -> Option<String> {
    let mut users = editor.uses(ty).into_iter().map(|user| editor.module().inst(user));
    users.find(|inst| inst.op() == Op::MemberName && inst.word(1) == index).map(|inst| inst.string(2))
}

/// Has an access to `variable` go to its `members`.
fn redirect(editor: &mut Editor<'_>, user: InstId, variable: Id, members: &[Id]) -> Edited {
    let (inst, point) = (editor.module().inst(user), Point::Before(user));
    let (op, operands, result) = (inst.op(), inst.operands().to_vec(), inst.result());
    let held = |editor: &Editor<'_>, pointer| {
        editor.module().pointee(editor.module().type_of(pointer)).unwrap_or(Id::NONE)
    };
    match op {
        Op::Load => {
            let load =
                |&it: &Id| editor.insert_value(point, Op::Load, held(editor, it), &[it.word()]).map(Id::word);
            let values = members.iter().map(load).collect::<Edited<Vec<u32>>>()?;
            editor.rewrite(user, Op::CompositeConstruct, &values)
        }
        Op::Store => {
            for (index, &member) in (0..).zip(members) {
                let ty = held(editor, member);
                let value = editor.insert_value(point, Op::CompositeExtract, ty, &[operands[1], index])?;
                editor.insert_statement(point, Op::Store, &[member.word(), value.word()])?;
            }
            editor.remove(user)
        }
        Op::CopyMemory => {
            let value =
                editor.insert_value(point, Op::Load, held(editor, Id(operands[1])), &operands[1..2])?;
            editor.rewrite(user, Op::Store, &[operands[0], value.word()])?;
            let halves = [(editor.module().def_id(value), operands[1]), (user, operands[0])];
            let mut own = halves.into_iter().filter(|&(_, pointer)| pointer == variable.word());
            own.try_for_each(|(half, _)| redirect(editor, half, variable, members))
        }
        _ => {
            let known = editor.integer(Id(operands[1])).and_then(|it| members.get(usize::try_from(it).ok()?));
            let base = known.map_or_else(|| choose(editor, point, Id(operands[1]), members), |&it| Ok(it))?;
            if operands.len() > 2 {
                return editor.rewrite(user, op, &[&[base.word()], &operands[2..]].concat());
            }
            editor.replace_uses(result, base)?;
            editor.remove(user)
        }
    }
}

/// Selects the one of `members` at `index`.
fn choose(editor: &mut Editor<'_>, point: Point, index: Id, members: &[Id]) -> Edited<Id> {
    let flaw = || EditError::Operands("OpAccessChain".into());
    let (bool, ty) = (editor.declare_type(Op::TypeBool, &[])?, editor.module().type_of(index));
    let (&first, rest) = members.split_first().ok_or_else(flaw)?;
    (1..).zip(rest).try_fold(first, |others, (number, member)| {
        let number = editor.constant(ty, &Value::Bits(number)).ok_or_else(flaw)?;
        let is_it = editor.insert_value(point, Op::IEqual, bool, &[index.word(), number.word()])?;
        let pointer = editor.module().type_of(first);
        editor.insert_value(point, Op::Select, pointer, &[is_it, *member, others].map(Id::word))
    })
}
