//! Loads of the members of an aggregate, in place of a load of all of it.

use std::collections::BTreeMap;

use spirv::Op;

use super::{Edited, edit};
use crate::analysis::{Decorations, Features, Volatility, class_of};
use crate::edit::{EditError, Editor, Point};
use crate::ir::{Id, InstId, Module, Type};
use crate::passes::{Changed, Context, Error};

/// Takes apart each plain load of a struct or an array of which some members are extracted and the rest unused.
pub(in crate::passes) fn narrow_loads(module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
    let volatility = Volatility::new(module, &Decorations::new(module));
    if !Features::new(module).is_shader() {
        return Ok(Changed::NOTHING);
    }
    edit(module, |editor| {
        let (mut pending, mut unused) = (editor.find(Op::Load), Vec::new());
        while let Some(load) = pending.pop() {
            let (module, inst) = (editor.module(), editor.module().inst(load));
            let (whole, count) = (inst.result(), module.member_count(inst.ty()).unwrap_or(u64::MAX));
            if !matches!(module.ty(inst.ty()), Type::Struct(_) | Type::Array { .. })
                || inst.operands().len() > 1
                || module.pointee(module.type_of(inst.id(0))) != Some(inst.ty())
                || module.is_pinned(whole)
                || volatility.covers(module, inst.id(0))
            {
                continue;
            }
            let Some(extracts) = extracts_by_member(editor, whole) else { continue };
            if extracts.is_empty() || extracts.len() as u64 >= count {
                continue;
            }
            for (index, users) in extracts {
                let member = load_member(editor, load, index)?;
                pending.push(editor.module().def_id(member));
                users.into_iter().try_for_each(|extract| extract_from_member(editor, extract, member))?;
            }
            // Debug information may still describe it.
            unused.extend(editor.uses(whole).iter().all(|&it| editor.block_of(it).is_none()).then_some(load));
        }
        editor.remove_all(&unused)
    })
}

/// The users of `whole` by the member that they take, if that is all that they do.
fn extracts_by_member(editor: &mut Editor<'_>, whole: Id) -> Option<BTreeMap<u32, Vec<InstId>>> {
    let mut extracts = BTreeMap::<u32, Vec<InstId>>::new();
    for user in editor.consumers(whole) {
        let inst = editor.module().inst(user);
        let (Op::CompositeExtract, &[_, index, ..]) = (inst.op(), inst.operands()) else { return None };
        extracts.entry(index).or_default().push(user);
    }
    Some(extracts)
}

/// Loads one member of what `load` does, in the same place and with the same decorations.
pub(in crate::passes) fn load_member(editor: &mut Editor<'_>, load: InstId, index: u32) -> Edited<Id> {
    let (whole, pointer) = (editor.module().inst(load).result(), editor.module().inst(load).id(0));
    let (chain, ty) = point_to_member(editor, Point::Before(load), pointer, index)?;
    let member = editor.insert_value(Point::Before(load), Op::Load, ty, &[chain.word()])?;
    editor.copy_decorations(whole, member).map(|()| member)
}

/// Inserts an access chain to a member of what `pointer` points to, and gives it with the member's type.
pub(in crate::passes) fn point_to_member(
    editor: &mut Editor<'_>,
    point: Point,
    pointer: Id,
    index: u32,
) -> Edited<(Id, Id)> {
    let module = editor.module();
    let ty = module.pointee(module.type_of(pointer)).and_then(|whole| module.member_type(whole, index));
    let (class, ty) = class_of(module, pointer).zip(ty).ok_or(EditError::Operands("OpAccessChain".into()))?;
    let is_derived = module.def(pointer).op() == Op::AccessChain;
    let (pointer_type, index) = (editor.pointer_type(class, ty)?, editor.uint(index));
    let chain = editor.insert_value(point, Op::AccessChain, pointer_type, &[pointer.word(), index.word()])?;
    if is_derived {
        // `NonUniform` must be on the pointer that is accessed.
        editor.copy_decorations(pointer, chain)?;
    }
    Ok((chain, ty))
}

/// Has `extract` start from `member`, to which its first index leads.
pub(in crate::passes) fn extract_from_member(editor: &mut Editor<'_>, extract: InstId, member: Id) -> Edited {
    let rest = &editor.module().inst(extract).operands()[2..];
    let op = if rest.is_empty() { Op::CopyObject } else { Op::CompositeExtract };
    editor.rewrite(extract, op, &[&[member.word()], rest].concat())
}
