//! Constant buffers that declare textures or samplers among their numbers.

use spirv::{Decoration, Op, StorageClass};

use super::interface::retire;
use crate::analysis::{Features, class_of};
use crate::edit::Editor;
use crate::ir::{Id, InstId, Type};
use crate::passes::edits::Edited;

/// Makes two variables of each: a uniform buffer of the numbers, which keep their offsets and the binding, and a
/// struct of the resources, from the next binding on.
pub(super) fn separate(editor: &mut Editor<'_>) -> Edited {
    let features = Features::new(editor.module());
    for variable in editor.find(Op::Variable) {
        let (module, id) = (editor.module(), editor.module().inst(variable).result());
        let block = module.pointee(module.type_of(id)).unwrap_or(Id::NONE);
        let (Some(StorageClass::UniformConstant), Type::Struct(members)) =
            (class_of(module, id), module.ty(block))
        else {
            continue;
        };
        let (resources, numbers): (Vec<u32>, _) = (0..members.len() as u32)
            .partition(|&at| features.holds_resource(module, Id(members[at as usize])));
        let is_block = editor.decorations(block).iter().any(|it| it.kind == Some(Decoration::Block));
        let is_mixed = is_block && !resources.is_empty() && !numbers.is_empty();
        let Some(chains) = is_mixed.then(|| chains_into(editor, id)).flatten() else { continue };
        for (members, class) in [(numbers, StorageClass::Uniform), (resources, StorageClass::UniformConstant)]
        {
            let part = declare_part(editor, (id, block), &members, class)?;
            for &(chain, member) in &chains {
                let Ok(position) = members.binary_search(&member) else { continue };
                let head = [part.word(), editor.uint(position as u32).word()];
                let operands = [&head, &editor.module().inst(chain).operands()[2..]].concat();
                editor.rewrite(chain, Op::AccessChain, &operands)?;
            }
        }
        retire(editor, id)?;
    }
    Ok(())
}

/// The users of `variable`, each with the member that it leads into, if all are access chains.
fn chains_into(editor: &mut Editor<'_>, variable: Id) -> Option<Vec<(InstId, u32)>> {
    let users = editor.consumers(variable).into_iter();
    let member_of = |user| match (editor.module().inst(user).op(), editor.module().inst(user).operands()) {
        (Op::AccessChain, &[_, index, ..]) => Some((user, editor.integer(Id(index))?.try_into().ok()?)),
        _ => None,
    };
    users.map(member_of).collect()
}

/// Declares a variable like `whole` with only those `members` of its `block`.
fn declare_part(
    editor: &mut Editor<'_>,
    (whole, block): (Id, Id),
    members: &[u32],
    class: StorageClass,
) -> Edited<Id> {
    let is_buffer = class == StorageClass::Uniform;
    let types: Vec<u32> = members.iter().map(|&at| editor.module().def(block).word(at as usize)).collect();
    let ty = editor.declare(Op::TypeStruct, None, &types).map(|it| editor.module().inst(it).result())?;
    let pointer = editor.pointer_type(class, ty)?;
    let part = editor
        .declare(Op::Variable, Some(pointer), &[class as u32])
        .map(|it| editor.module().inst(it).result())?;
    for (old, new) in [(block, ty), (whole, part)] {
        for user in editor.uses(old) {
            let (op, mut operands) =
                (editor.module().inst(user).op(), editor.module().inst(user).operands().to_vec());
            match op {
                Op::Decorate | Op::MemberDecorate if old == block && !is_buffer => continue,
                Op::Decorate if operands[1] == Decoration::Binding as u32 && !is_buffer => {
                    operands[2] = operands[2].saturating_add(1)
                }
                Op::MemberName | Op::MemberDecorate => match members.binary_search(&operands[1]) {
                    Ok(position) => operands[1] = position as u32,
                    Err(_) => continue,
                },
                Op::Name | Op::Decorate => {}
                _ => continue,
            }
            operands[0] = new.word();
            editor.declare(op, None, &operands)?;
        }
    }
    Ok(part)
}
