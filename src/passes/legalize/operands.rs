//! Operands that must point to an input or an image itself, where a front end has only a copy.
//!
//! While variables are resolved, such an operand is the value behind the pointer, which is forwarded like any
//! other. It ends as a load of the original, whose pointer then takes its place.

use rustc_hash::FxHashMap;
use spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use crate::analysis::class_of;
use crate::edit::{Editor, Point};
use crate::ir::{ExtSet, Id, Inst, InstId, Module, Type};
use crate::passes::edits::{Edited, point_to_member};

/// Through how many instructions an interpolant is followed.
const DEEPEST: usize = 64;

/// The position of the operand that must be such a pointer, and its storage class.
pub(super) fn pointer_operand(module: &Module, inst: Inst<'_>) -> Option<(usize, StorageClass)> {
    const INTERPOLATIONS: [Glsl; 3] =
        [Glsl::InterpolateAtCentroid, Glsl::InterpolateAtSample, Glsl::InterpolateAtOffset];
    match module.ext_inst(inst) {
        Some((ExtSet::Glsl, number)) if INTERPOLATIONS.map(|it| it as u32).contains(&number) => {
            (inst.operands().len() > 2).then_some((2, StorageClass::Input))
        }
        _ => (inst.op() == Op::ImageTexelPointer).then_some((0, StorageClass::UniformConstant)),
    }
}

/// Each instruction with such an operand, and that.
fn find(module: &Module) -> Vec<(InstId, Id)> {
    let operand = |inst| Some((inst, module.inst(inst).id(pointer_operand(module, module.inst(inst))?.0)));
    module.functions().iter().flat_map(|function| function.body()).filter_map(operand).collect()
}

pub(super) fn pass_by_value(editor: &mut Editor<'_>) -> Edited {
    for (inst, pointer) in find(editor.module()) {
        let module = editor.module();
        if let Type::Pointer { class: StorageClass::Function | StorageClass::Private, pointee: Some(ty) } =
            module.ty(module.type_of(pointer))
        {
            let value = editor.insert_value(Point::Before(inst), Op::Load, ty, &[pointer.word()])?;
            editor.replace_operand(inst, pointer, value)?;
        }
    }
    Ok(())
}

pub(super) fn pass_by_pointer(editor: &mut Editor<'_>) -> Edited {
    for (handle, value) in find(editor.module()) {
        let (module, inst) = (editor.module(), editor.module().inst(handle));
        if module.is_pointer_type(module.type_of(value)) {
            continue;
        }
        if inst.op() == Op::ImageTexelPointer {
            if let Some(pointer) = address(editor, handle, value, StorageClass::UniformConstant)? {
                editor.replace_operand(handle, value, pointer)?;
            }
        } else if let Some(result) = interpolate(editor, handle, value, DEEPEST, &mut FxHashMap::default())? {
            editor.rewrite(handle, Op::CopyObject, &[result.word()])?;
        }
    }
    Ok(())
}

/// A pointer, for `user`, to the place of the storage class `class` that `value` was loaded from.
fn address(editor: &mut Editor<'_>, user: InstId, value: Id, class: StorageClass) -> Edited<Option<Id>> {
    let (module, mut path) = (editor.module(), Vec::new());
    let mut inst = module.def(value);
    while matches!(inst.op(), Op::CopyObject | Op::CompositeExtract) {
        path.splice(..0, inst.operands()[1..].iter().copied());
        inst = module.def(inst.id(0));
    }
    if inst.op() != Op::Load || class_of(module, inst.id(0)) != Some(class) {
        return Ok(None);
    }
    let whole = inst.id(0);
    let step = |pointer, index| point_to_member(editor, Point::Before(user), pointer, index).map(|it| it.0);
    path.into_iter().try_fold(whole, step).map(Some)
}

/// What the interpolation `model` gives for `value`. It commutes with all that only moves lanes about.
fn interpolate(
    editor: &mut Editor<'_>,
    model: InstId,
    value: Id,
    depth: usize,
    done: &mut FxHashMap<Id, Id>,
) -> Edited<Option<Id>> {
    let (module, inst) = (editor.module(), editor.module().def(value));
    let (op, ty, operands) = (inst.op(), inst.ty(), inst.ids().collect::<Vec<_>>());
    let is_float = matches!(module.ty(module.lanes(ty).0), Type::Float(_));
    if let Some(&result) = done.get(&value) {
        return Ok(Some(result));
    }
    // An index or a condition is not interpolated, and a constant is the same everywhere.
    if op.is_constant()
        || op == Op::Undef
        || matches!(module.ty(module.lanes(ty).0), Type::Int { .. } | Type::Bool)
    {
        return Ok(Some(value));
    }
    let pointer = if is_float { address(editor, model, value, StorageClass::Input)? } else { None };
    let copy = match (pointer, op) {
        (Some(pointer), _) => {
            let copy = editor.duplicate(model, Point::Before(model))?;
            editor.set_type(copy, ty)?;
            let mut operands = editor.module().inst(copy).operands().to_vec();
            operands[2] = pointer.word();
            editor.rewrite(copy, Op::ExtInst, &operands).map(|()| copy)?
        }
        (
            None,
            Op::CompositeConstruct
            | Op::CompositeExtract
            | Op::CompositeInsert
            | Op::CopyObject
            | Op::Select
            | Op::VectorExtractDynamic
            | Op::VectorShuffle,
        ) if depth != 0 => {
            let mut parts = Vec::new();
            for operand in operands {
                let Some(part) = interpolate(editor, model, operand, depth - 1, done)? else {
                    return Ok(None);
                };
                parts.push((operand, part));
            }
            let copy = editor.duplicate(editor.module().def_id(value), Point::Before(model))?;
            parts
                .into_iter()
                .try_for_each(|(old, new)| editor.replace_operand(copy, old, new))
                .map(|()| copy)?
        }
        _ => return Ok(None),
    };
    let result = editor.module().inst(copy).result();
    done.insert(value, result);
    Ok(Some(result))
}
