//! The rules that bind a value only once it is an ordinary constant.

use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::error::Cause;
use crate::grammar::Section;
use crate::ir::{Id, Inst, InstId, Module, Type};
use crate::passes::Context;
use crate::passes::values::restrictions;

/// The constants that must be at least one, with what each is to be called.
pub(super) fn sizes(module: &Module, globals: &[InstId]) -> Vec<(Id, Size)> {
    let mut sizes = Vec::new();
    for inst in globals.iter().map(|&inst| module.inst(inst)).filter(|inst| inst.op() == Op::TypeArray) {
        sizes.push((inst.id(1), Size::Array(inst.result())));
    }
    for inst in module.insts_in(Section::ExecutionModes) {
        if inst.op() == Op::ExecutionModeId && inst.word(1) == ExecutionMode::LocalSizeId as u32 {
            sizes.extend(inst.ids().skip(1).map(|id| (id, Size::Workgroup)));
        }
    }
    for inst in module.insts_in(Section::Annotations).filter(|inst| inst.op() == Op::Decorate) {
        let size = module.def(inst.id(0));
        if inst.operands()[1..] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
            && matches!(size.op(), Op::ConstantComposite | Op::SpecConstantComposite)
        {
            sizes.extend(size.ids().map(|id| (id, Size::Workgroup)));
        }
    }
    sizes
}

/// What a constant is the size of.
#[derive(Clone, Copy)]
pub(super) enum Size {
    Array(Id),
    Workgroup,
}

/// Checks what depends on the constants that have just been settled, which are the touched ones.
///
/// A size below one, or a length that contradicts a use of its array, is an error. An operand that
/// may not be a constant of this value gets a copy in between.
pub(super) fn check(module: &mut Module, cx: &Context<'_>) -> Result<(), Cause> {
    let is_new = |id| cx.changes.is_touched_since(id, 1);
    let mut has_new_array = false;
    for (id, size) in sizes(module, module.globals()) {
        let Some(value) = module.int_value(id).filter(|_| is_new(id)) else { continue };
        has_new_array |= matches!(size, Size::Array(_));
        if value < 1 {
            let what = match size {
                Size::Array(array) => format!("the length of array type {array}"),
                Size::Workgroup => "a dimension of the workgroup size".into(),
            };
            return Err(Cause::BelowOne { what, value });
        }
    }
    if has_new_array {
        let body = module.functions().iter().flat_map(|function| function.body());
        for inst in module.globals().iter().copied().chain(body) {
            check_lengths(module, module.inst(inst), &is_new)?;
        }
    }
    let is_risky =
        |inst: Inst<'_>| is_new(inst.result()) && restrictions::may_be_forbidden(module, inst.result());
    if module.insts_in(Section::Globals).any(is_risky) {
        restrictions::shield_constants(module);
    }
    Ok(())
}

#[inline]
fn check_lengths(module: &Module, inst: Inst<'_>, is_new: &impl Fn(Id) -> bool) -> Result<(), Cause> {
    let new_length = |ty| match module.ty(ty) {
        Type::Array { length, .. } if is_new(length) => module.int_constant(length),
        _ => None,
    };
    let contradiction = |array, length, conflict| {
        Err(Cause::Contradiction { array, length, inst: format!("{inst:?}"), conflict })
    };
    let (op, operands) = match inst.op() {
        Op::SpecConstantOp => (Op::from_u32(inst.word(0)).unwrap_or(Op::Nop), &inst.operands()[1..]),
        op => (op, inst.operands()),
    };
    let (composite, path) = match (op, operands) {
        (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, _) => {
            return match new_length(inst.ty()) {
                Some(length) if length != operands.len() as u64 => {
                    contradiction(inst.ty(), length, format!("gives it {} elements", operands.len()))
                }
                _ => Ok(()),
            };
        }
        (Op::CompositeExtract, [composite, path @ ..]) | (Op::CompositeInsert, [_, composite, path @ ..]) => {
            (composite, path)
        }
        _ => return Ok(()),
    };
    let mut ty = module.type_of(Id(*composite));
    for &index in path {
        if let Some(length) = new_length(ty).filter(|&length| u64::from(index) >= length) {
            return contradiction(ty, length, format!("names element {index}"));
        }
        ty = module.member_type(ty, index).unwrap_or_default();
    }
    Ok(())
}
