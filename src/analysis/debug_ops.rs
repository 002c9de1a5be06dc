//! The few debug instructions that passes must understand.

pub(crate) use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use crate::ir::{Inst, Module};

/// The operand of `DebugDeclare` and `DebugValue` that holds the variable or the value.
pub(crate) const DEBUG_SUBJECT: usize = 3;

/// Which debug instruction `inst` is. The three sets agree on the numbers that they share.
#[inline]
pub(crate) fn debug_op(module: &Module, inst: Inst<'_>) -> Option<DebugOp> {
    let (set, number) = module.ext_inst(inst)?;
    if set.is_debug_info() { DebugOp::from_u32(number) } else { None }
}
