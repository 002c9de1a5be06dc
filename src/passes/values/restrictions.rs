//! Operands that may be computed to have a value, but may not be a constant of that value.
//!
//! A signed index of a logical access chain may not be a negative constant (§2.16.1), and the size
//! of a copy may be neither that nor zero (§3.3.8). These rules bind even in code that never runs.

use spirv::{Capability, Op, StorageClass};

use crate::ir::{Id, Module, Type};
use crate::passes::notes::Left;

/// The position from which the operands of `op` are restricted, if any are.
#[inline]
pub(in crate::passes) fn first_restricted(op: Op) -> Option<usize> {
    use Op::*;
    match op {
        AccessChain | InBoundsAccessChain => Some(1),
        PtrAccessChain
        | InBoundsPtrAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | CopyMemorySized => Some(2),
        UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => Some(3),
        _ => None,
    }
}

/// Why operand `at` of an `op` whose result type is `ty` may not be `value`.
#[inline]
pub(in crate::passes) fn objection(module: &Module, op: Op, ty: Id, at: usize, value: Id) -> Option<Left> {
    let first = first_restricted(op).filter(|&first| at >= first)?;
    let value = module.int_value(value)?;
    if op == Op::CopyMemorySized {
        return (at == first && value < 1).then_some(Left::BadSize);
    }
    let is_physical = || {
        matches!(module.ty(ty), Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. })
            || module.declares(Capability::Addresses)
    };
    (value < 0 && !is_physical()).then_some(Left::NegativeIndex)
}

/// Whether some instruction of this module could object to `constant`.
pub(in crate::passes) fn may_be_forbidden(module: &Module, constant: Id) -> bool {
    let has_sized_copies =
        || module.declares(Capability::Addresses) || module.declares(Capability::UntypedPointersKHR);
    module.int_value(constant).is_some_and(|value| value < 0 || value == 0 && has_sized_copies())
}

/// Puts an `OpCopyObject` between each instruction and the constants that it objects to.
pub(in crate::passes) fn shield_constants(module: &mut Module) {
    for index in 0..module.functions().len() {
        module.edit_function(index, |module, function| {
            for block in &mut function.blocks {
                for user in std::mem::take(&mut block.insts) {
                    let inst = module.inst(user);
                    let objects =
                        |&at: &usize| objection(module, inst.op(), inst.ty(), at, inst.id(at)).is_some();
                    for at in inst.id_positions().filter(objects).collect::<Vec<_>>() {
                        let constant = module.inst(user).id(at);
                        let (copy, id) =
                            module.create_value(Op::CopyObject, module.type_of(constant), &[constant.0]);
                        block.insts.push(copy);
                        module.set_word(user, at, id.0);
                    }
                    block.insts.push(user);
                }
            }
        });
    }
}
