//! The rules that bind a value only once it is an ordinary constant.

use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::error::Cause;
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Inst, InstId, Module, Type};
use crate::passes::values::restrictions;
use crate::passes::{Context, Error};

/// The constants that are dimensions of a workgroup size.
pub(super) fn workgroup_dimensions(module: &Module) -> Vec<Id> {
    let mut dimensions = Vec::new();
    for inst in module.insts_in(Section::ExecutionModes) {
        if inst.op() == Op::ExecutionModeId && inst.word(1) == ExecutionMode::LocalSizeId as u32 {
            dimensions.extend(inst.ids().skip(1));
        }
    }
    for inst in module.insts_in(Section::Annotations).filter(|inst| inst.op() == Op::Decorate) {
        if let &[size, BUILT_IN, WORKGROUP_SIZE] = inst.operands()
            && matches!(module.def(Id(size)).op(), Op::ConstantComposite | Op::SpecConstantComposite)
        {
            dimensions.extend(module.def(Id(size)).ids());
        }
    }
    dimensions
}

const BUILT_IN: u32 = Decoration::BuiltIn as u32;
const WORKGROUP_SIZE: u32 = BuiltIn::WorkgroupSize as u32;

/// An array type whose length the caller's values have made less than one.
///
/// Shaders often have such arrays in code that the same values switch off. So the type keeps its
/// unfolded length, and is an error only if it outlives the pipeline.
pub(in crate::passes) struct EmptyArray {
    pub(super) inst: InstId,
    pub(super) length: i128,
}

impl EmptyArray {
    pub fn check(&self, module: &Module) -> Result<(), Error> {
        if module.globals().contains(&self.inst) { Err(self.error(module).into()) } else { Ok(()) }
    }

    fn error(&self, module: &Module) -> Cause {
        let what = format!("the length of array type {}", module.inst(self.inst).result());
        Cause::BelowOne { what, value: self.length }
    }
}

/// Checks what depends on the constants that have just been settled, which are the touched ones.
///
/// A size below one, or a length that contradicts a use of its array, is an error. An operand that
/// may not be a constant of this value gets a copy in between.
pub(super) fn check(module: &mut Module, cx: &Context<'_>) -> Result<(), Cause> {
    let is_new = |id| cx.changes.is_touched_since(id, 1);
    let mut dimensions = workgroup_dimensions(module).into_iter().filter_map(|id| module.int_value(id));
    if let Some(value) = dimensions.find(|&value| value < 1).filter(|_| cx.is_specialized) {
        return Err(Cause::BelowOne { what: "a dimension of the workgroup size".into(), value });
    }
    let globals = &module.globals()[cx.settled_globals..];
    let mut new_arrays = IdSet::default();
    for &inst in globals.iter().filter(|&&inst| module.inst(inst).op() == Op::TypeArray) {
        let (array, length) = (module.inst(inst).result(), module.inst(inst).id(1));
        match module.int_value(length).filter(|_| is_new(array) || is_new(length)) {
            Some(length @ ..1) => return Err(EmptyArray { inst, length }.error(module)),
            Some(_) => _ = new_arrays.insert(array),
            None => {}
        }
    }
    if !new_arrays.is_empty() {
        let blocks = module.functions().iter().flat_map(|function| &function.blocks);
        let mut lists = blocks.map(|block| &block.insts[..]).chain([globals]);
        lists.try_for_each(|insts| check_composites(module, insts, &new_arrays))?;
    }
    let is_risky = |inst: Inst<'_>| {
        is_new(inst.result()) && restrictions::may_be_forbidden(module, &cx.env.features, inst.result())
    };
    if globals.iter().map(|&inst| module.inst(inst)).any(is_risky) {
        restrictions::shield_constants(module);
    }
    Ok(())
}

fn check_composites(module: &Module, insts: &[InstId], new_arrays: &IdSet) -> Result<(), Cause> {
    for inst in insts.iter().map(|&inst| module.inst(inst)) {
        let is_suspect = match inst.op() {
            Op::CompositeExtract => module.def(module.type_of(inst.id(0))).op() != Op::TypeVector,
            Op::CompositeInsert | Op::SpecConstantOp => true,
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
                new_arrays.contains(inst.ty())
            }
            _ => continue,
        };
        if is_suspect {
            check_lengths(module, inst, new_arrays)?;
        }
    }
    Ok(())
}

#[inline(never)]
fn check_lengths(module: &Module, inst: Inst<'_>, new_arrays: &IdSet) -> Result<(), Cause> {
    let new_length = |ty| match module.ty(ty) {
        Type::Array { length, .. } if new_arrays.contains(ty) => module.int_constant(length),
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
