//! Decorations that Vulkan wants and a front end leaves out, where only one value could be meant.

use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use crate::analysis::{class_of, without_arrays};
use crate::edit::Editor;
use crate::grammar::Section;
use crate::ir::{FloatFormat, Id, Module, Type};
use crate::passes::edits::Edited;

pub(super) fn supply(editor: &mut Editor<'_>) -> Edited {
    lay_out_buffers(editor)?;
    make_inputs_flat(editor)
}

fn has(editor: &mut Editor<'_>, target: Id, any_of: &[Decoration]) -> bool {
    editor.decorations(target).iter().any(|it| it.kind.is_some_and(|kind| any_of.contains(&kind)))
}

/// glslang gives no layout to a counter that is passed to a function, or to a buffer in a struct.
fn lay_out_buffers(editor: &mut Editor<'_>) -> Edited {
    for block in editor.find(Op::TypeStruct) {
        let inst = editor.module().inst(block);
        let (block, &[member]) = (inst.result(), inst.operands()) else { continue };
        if has(editor, block, &[Decoration::Offset, Decoration::BuiltIn]) || !is_buffer(editor, block) {
            continue;
        }
        editor.declare(Op::MemberDecorate, None, &[block.word(), 0, Decoration::Offset as u32, 0])?;
        if let Type::RuntimeArray { element } = editor.ty(Id(member))
            && let Some(stride) = only_stride(editor.module(), element)
            && !has(editor, Id(member), &[Decoration::ArrayStride])
        {
            editor.decorate(Id(member), Decoration::ArrayStride, &[stride])?;
        }
    }
    Ok(())
}

/// Whether a variable in a buffer's storage class holds `block`, or an array of it.
fn is_buffer(editor: &mut Editor<'_>, block: Id) -> bool {
    has(editor, block, &[Decoration::Block, Decoration::BufferBlock]) && {
        let module = editor.module();
        module.insts_in(Section::Globals).filter(|inst| inst.op() == Op::Variable).any(|inst| {
            matches!(
                class_of(module, inst.result()),
                Some(StorageClass::Uniform | StorageClass::StorageBuffer)
            ) && module.pointee(inst.ty()).is_some_and(|ty| without_arrays(module, ty).0 == block)
        })
    }
}

/// The stride of an array of `element`, if the packing rules of Vulkan and Direct3D agree on it.
fn only_stride(module: &Module, element: Id) -> Option<u32> {
    let (scalar, lanes) = module.lanes(element);
    let is_word = matches!(module.ty(scalar), Type::Int { width: 32, .. } | Type::Float(FloatFormat::F32));
    (is_word && matches!(lanes, 1 | 2 | 4)).then_some(4 * lanes)
}

/// Integers and doubles are never interpolated. glslang does not say so of the lane index and the lane count.
fn make_inputs_flat(editor: &mut Editor<'_>) -> Edited {
    let module = editor.module();
    if module.insts_in(Section::EntryPoints).any(|entry| entry.word(0) != ExecutionModel::Fragment as u32) {
        return Ok(());
    }
    for variable in editor.find(Op::Variable) {
        let (module, id) = (editor.module(), editor.module().inst(variable).result());
        let is_exact =
            |ty| matches!(module.ty(module.lanes(ty).0), Type::Int { .. } | Type::Float(FloatFormat::F64));
        if class_of(module, id) == Some(StorageClass::Input)
            && module.pointee(module.type_of(id)).is_some_and(is_exact)
            && !has(editor, id, &[Decoration::Flat, Decoration::PerVertexKHR])
        {
            editor.decorate(id, Decoration::Flat, &[])?;
        }
    }
    Ok(())
}
