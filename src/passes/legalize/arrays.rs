//! Arrays of arrays of resources, which Vulkan does not have.

use spirv::{Op, StorageClass};

use crate::analysis::{class_of, without_arrays};
use crate::edit::{Editor, Point};
use crate::ir::{Id, InstId, Module, Type};
use crate::passes::edits::Edited;

/// Whether `variable` is a binding with several dimensions.
pub(super) fn has_dimensions(module: &Module, variable: Id) -> bool {
    use StorageClass::*;
    let Some((element, 2..)) = module.pointee(module.type_of(variable)).map(|ty| without_arrays(module, ty))
    else {
        return false;
    };
    match class_of(module, variable) {
        Some(UniformConstant) => module.ty(element) == Type::Other,
        class => matches!(class, Some(Uniform | StorageBuffer)),
    }
}

/// Gives each such binding one dimension, in which the last index varies fastest.
pub(super) fn flatten(editor: &mut Editor<'_>) -> Edited {
    for variable in editor.find(Op::Variable) {
        let (module, id) = (editor.module(), editor.module().inst(variable).result());
        let Some(whole) = module.pointee(module.type_of(id)).filter(|_| has_dimensions(module, id)) else {
            continue;
        };
        let ((element, dimensions), class) = (without_arrays(module, whole), class_of(module, id));
        let levels = std::iter::successors(Some(whole), |&ty| module.member_type(ty, 0)).take(dimensions);
        let lengths: Vec<Option<u32>> = levels.map(|ty| module.member_count(ty)?.try_into().ok()).collect();
        let is_unbounded = matches!(module.ty(whole), Type::RuntimeArray { .. });
        let total =
            lengths[usize::from(is_unbounded)..].iter().try_fold(1u32, |all, &it| all.checked_mul(it?));
        let (Some(total), Some(class), Some(chains)) = (total, class, chains(editor, id, dimensions)) else {
            continue;
        };
        for (chain, indices) in chains.whole {
            let mut index = indices[0];
            for (&inner, length) in indices[1..dimensions].iter().zip(lengths[1..].iter().flatten()) {
                index = multiply_add(editor, Point::Before(chain), index, *length, inner)?;
            }
            let operands: Vec<u32> =
                [id, index].iter().chain(&indices[dimensions..]).map(|it| it.word()).collect();
            editor.rewrite(chain, Op::AccessChain, &operands)?;
        }
        editor.remove_all(&chains.partial)?;
        let array = if is_unbounded {
            editor.declare_type(Op::TypeRuntimeArray, &[element.word()])?
        } else {
            let length = editor.uint(total);
            editor.declare_type(Op::TypeArray, &[element.word(), length.word()])?
        };
        let pointer = editor.pointer_type(class, array)?;
        editor.set_type(variable, pointer)?;
    }
    Ok(())
}

#[derive(Default)]
struct Chains {
    /// Those that reach an element, each with all the indices from the variable on.
    whole: Vec<(InstId, Vec<Id>)>,
    /// Those on the way there.
    partial: Vec<InstId>,
}

/// The access chains into `variable`, if nothing else is done with it or with one of its rows.
fn chains(editor: &mut Editor<'_>, variable: Id, dimensions: usize) -> Option<Chains> {
    let (mut chains, mut pending) = (Chains::default(), vec![(variable, Vec::new())]);
    while let Some((pointer, before)) = pending.pop() {
        for user in editor.consumers(pointer) {
            let inst = editor.module().inst(user);
            matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject).then_some(())?;
            let indices: Vec<Id> = before.iter().copied().chain(inst.ids().skip(1)).collect();
            if indices.len() >= dimensions {
                chains.whole.push((user, indices));
            } else {
                chains.partial.push(user);
                pending.push((inst.result(), indices));
            }
        }
    }
    Some(chains)
}

/// `outer * length + inner`, in 32 bits.
fn multiply_add(editor: &mut Editor<'_>, point: Point, outer: Id, length: u32, inner: Id) -> Edited<Id> {
    if let Some((outer, inner)) = editor.integer(outer).zip(editor.integer(inner)) {
        return Ok(editor.uint((outer as u32).wrapping_mul(length).wrapping_add(inner as u32)));
    }
    let length = editor.uint(length);
    let ty = editor.module().type_of(length);
    let mut narrow = |index: Id| match editor.ty(editor.module().type_of(index)) {
        Type::Int { width: 32, .. } => Ok(index),
        _ => editor.insert_value(point, Op::SConvert, ty, &[index.word()]),
    };
    let (outer, inner) = (narrow(outer)?, narrow(inner)?);
    let product = editor.insert_value(point, Op::IMul, ty, &[outer.word(), length.word()])?;
    editor.insert_value(point, Op::IAdd, ty, &[product.word(), inner.word()])
}
