//! Picks the opcode of each non-semantic instruction by whether it names a later one
//! (SPV_KHR_relaxed_extended_instruction).

use spirv::Op;

use super::edit;
use crate::ir::{Function, IdSet, Module};
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn fix_forward_references(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    let mut defined: IdSet = module.functions().iter().map(Function::id).collect();
    let mut wrong = Vec::new();
    for handle in module.instructions() {
        let inst = module.inst(handle);
        if module.ext_inst(inst).is_some_and(|(set, _)| set.is_non_semantic()) {
            let looks_ahead = inst.any_id(|id| !defined.contains(id));
            let op = if looks_ahead { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst };
            wrong.extend((op != inst.op()).then(|| (handle, op, inst.operands().to_vec())));
        }
        defined.insert(inst.result());
    }
    edit(module, |editor| {
        if wrong.iter().any(|&(_, op, _)| op != Op::ExtInst) {
            editor.require_extension("SPV_KHR_relaxed_extended_instruction");
        }
        wrong.into_iter().try_for_each(|(inst, op, operands)| editor.rewrite(inst, op, &operands))
    })
}
