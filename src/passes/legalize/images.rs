//! Images that are passed as another type than their own, or handed back to their binding.
//!
//! The type of a binding may have a format, or say that it is for depth, where that of a parameter does not. While
//! variables are resolved, an `OpCopyObject` stands between the two types, so that every store is well typed.

use spirv::{Op, StorageClass};

use crate::analysis::class_of;
use crate::edit::{Editor, Point};
use crate::ir::{Id, InstId, Module};
use crate::passes::edits::Edited;

/// Whether these are two different image types.
fn are_unlike(module: &Module, one: Id, other: Id) -> bool {
    one != other && [one, other].iter().all(|&ty| module.def(ty).op() == Op::TypeImage)
}

pub(super) fn disguise(editor: &mut Editor<'_>) -> Edited {
    for store in editor.find(Op::Store) {
        let (module, inst) = (editor.module(), editor.module().inst(store));
        let (wanted, image) = (module.pointee(module.type_of(inst.id(0))).unwrap_or(Id::NONE), inst.id(1));
        if are_unlike(module, wanted, module.type_of(image)) {
            let copy = editor.insert_value(Point::Before(store), Op::CopyObject, wanted, &[image.word()])?;
            editor.replace_operand(store, image, copy)?;
        }
    }
    Ok(())
}

/// Gives every use of an image the image itself, and a sampled image the type that follows from it.
pub(super) fn reveal(editor: &mut Editor<'_>) -> Edited {
    for copy in editor.find(Op::CopyObject) {
        let (module, inst) = (editor.module(), editor.module().inst(copy));
        if module.def(inst.ty()).op() == Op::TypeImage {
            let (result, image) = (inst.result(), inst.id(0));
            editor.replace_uses(result, image)?;
            editor.remove(copy)?;
        }
    }
    for sampled in editor.find(Op::SampledImage) {
        let (module, inst) = (editor.module(), editor.module().inst(sampled));
        let (own, stated) =
            (module.type_of(inst.id(0)), module.def(inst.ty()).ids().next().unwrap_or(Id::NONE));
        // Only `Depth` may differ.
        if are_unlike(module, own, stated)
            && module.def(own).operands()[3..] != module.def(stated).operands()[3..]
        {
            let ty = editor.declare_type(Op::TypeSampledImage, &[own.word()])?;
            editor.set_type(sampled, ty)?;
        }
    }
    Ok(())
}

/// Removes each store that gives a binding the resource that it has, as is left of an `inout` parameter.
pub(super) fn drop_copies_back(editor: &mut Editor<'_>) -> Edited {
    let (mut stores, module) = (editor.find(Op::Store), editor.module());
    let is_idle = |&store: &InstId| {
        let (target, value) = (module.def(module.inst(store).id(0)), module.def(module.inst(store).id(1)));
        class_of(module, target.result()) == Some(StorageClass::UniformConstant)
            && value.op() == Op::Load
            && {
                let source = module.def(value.id(0));
                let is_chain = [source, target].iter().all(|it| it.op() == Op::AccessChain);
                source.result() == target.result() || is_chain && source.operands() == target.operands()
            }
    };
    stores.retain(is_idle);
    editor.remove_all(&stores)
}
