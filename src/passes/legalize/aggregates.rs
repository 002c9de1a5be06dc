//! Struct and array values that hold resources.
//!
//! Each extract moves up past the phi, select, insert or load that gives its operand. It ends at what has put the
//! aggregate together, where the rules resolve it, and the aggregate is then dead.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::analysis::{DebugOp, Features, debug_op};
use crate::edit::{Editor, Point};
use crate::ir::{Id, InstId};
use crate::passes::edits::{Edited, convert, extract_from_member, load_member};

/// The instructions that an extract can move past.
const MAKERS: [Op; 8] = {
    use Op::*;
    [Phi, Select, Load, CopyObject, CopyLogical, CompositeInsert, Undef, ConstantNull]
};

pub(super) fn split(editor: &mut Editor<'_>, features: &Features) -> Edited {
    let mut pending = editor.find(Op::CompositeExtract);
    let mut members = FxHashMap::<(Id, u32), Id>::default();
    while let Some(extract) = pending.pop() {
        let (module, inst) = (editor.module(), editor.module().inst(extract));
        let (Op::CompositeExtract, &[whole, index, ..]) = (inst.op(), inst.operands()) else { continue };
        let whole = Id(whole);
        if !MAKERS.contains(&module.def(whole).op())
            || !features.holds_resource(module, module.type_of(whole))
        {
            continue;
        }
        let member = match members.get(&(whole, index)) {
            Some(&member) => member,
            None => member_of(editor, features, whole, index, &mut pending)?,
        };
        members.insert((whole, index), member);
        extract_from_member(editor, extract, member)?;
        pending.push(extract);
    }
    Ok(())
}

/// Makes a member of `whole` in the way that `whole` is made. The extracts that this takes go to `pending`.
fn member_of(
    editor: &mut Editor<'_>,
    features: &Features,
    whole: Id,
    index: u32,
    pending: &mut Vec<InstId>,
) -> Edited<Id> {
    let (handle, inst) = (editor.module().def_id(whole), editor.module().def(whole));
    let (op, mut operands, here) = (inst.op(), inst.operands().to_vec(), Point::Before(handle));
    let ty = editor.module().member_type(inst.ty(), index).unwrap_or(Id::NONE);
    let mut extract = |editor: &mut Editor<'_>, point, from: u32| {
        let own = editor.module().member_type(editor.module().type_of(Id(from)), index).unwrap_or(Id::NONE);
        let member = editor.insert_value(point, Op::CompositeExtract, own, &[from, index])?;
        pending.push(editor.module().def_id(member));
        Edited::Ok(member.word())
    };
    match op {
        Op::Load => return load_member(editor, handle, index),
        Op::Undef | Op::ConstantNull => {
            let part = editor
                .constant_member(whole, index)
                .filter(|_| !features.holds_resource(editor.module(), ty));
            return Ok(part.unwrap_or_else(|| editor.undef(ty)));
        }
        Op::CompositeInsert => match operands[2..] {
            [at] if at == index => return Ok(Id(operands[0])),
            [at, _, ..] if at == index => {
                operands[1] = extract(editor, here, operands[1])?;
                operands.remove(2);
            }
            _ => return extract(editor, here, operands[1]).map(Id),
        },
        Op::Phi => {
            for pair in operands.chunks_mut(2) {
                let end = editor.block(Id(pair[1])).last().copied().unwrap_or(handle);
                pair[0] = extract(editor, Point::Before(end), pair[0])?;
            }
        }
        Op::Select => {
            for operand in &mut operands[1..] {
                *operand = extract(editor, here, *operand)?;
            }
        }
        _ => {
            let member = extract(editor, here, operands[0])?;
            return convert(editor, here, Id(member), ty);
        }
    }
    editor.insert_value(here, op, ty, &operands)
}

/// Removes the debug information that gives a variable an undefined aggregate of resources, whose type must go.
pub(super) fn forget_undefined(editor: &mut Editor<'_>) -> Edited {
    let (features, mut descriptions) = (Features::new(editor.module()), Vec::new());
    for undefined in editor.find(Op::Undef) {
        let (module, inst) = (editor.module(), editor.module().inst(undefined));
        if features.holds_resource(module, inst.ty()) && !features.is_resource(module, inst.ty()) {
            let users = editor.uses(inst.result()).into_iter();
            let is_value = |&user: &InstId| {
                debug_op(editor.module(), editor.module().inst(user)) == Some(DebugOp::DebugValue)
            };
            descriptions.extend(users.filter(is_value));
        }
    }
    editor.remove_all(&descriptions)
}
