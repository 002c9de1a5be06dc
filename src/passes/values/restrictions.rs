//! Operands that may be computed to have a value, but may not be a constant of that value.
//!
//! Validation looks at such an operand only if it is constant, and then even in code that never runs.

use spirv::{Capability, ExecutionMode as Mode, MemorySemantics, Op, Scope, StorageClass};

use crate::analysis::Features;
use crate::grammar::Section;
use crate::ir::{Id, Inst, Module, Type};
use crate::passes::notes::Left;

#[derive(Clone, Copy)]
enum Role {
    /// A signed index of a logical access chain may not be negative (§2.16.1).
    Index,
    /// The size of a copy is positive (§3.3.8), and in Vulkan a number of words.
    Size,
    /// A mesh has no more vertices or primitives than this mode declares.
    Count(Mode),
    /// A kernel may compute its scopes and memory semantics, which a shader may not (§2.16.2).
    ExecutionScope,
    MemoryScope,
    Semantics,
    /// Those of an exchange that fails, and so only loads.
    UnequalSemantics,
}

/// What operand `at` of an `op` is, if it is restricted.
#[inline]
fn role(op: Op, at: usize) -> Option<Role> {
    use Op::*;
    use Role::*;
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    let nth = |roles: &[Role], first: usize| roles.get(at.checked_sub(first)?).copied();
    match op {
        AccessChain | InBoundsAccessChain => (at >= 1).then_some(Index),
        PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => {
            (at >= 2).then_some(Index)
        }
        UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => (at >= 3).then_some(Index),
        CopyMemorySized => nth(&[Size], 2),
        _ if op < ControlBarrier || within(Phi, LifetimeStop) => None,
        SetMeshOutputsEXT => nth(&[Count(Mode::OutputVertices), Count(Mode::OutputPrimitivesEXT)], 0),
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => {
            nth(&[ExecutionScope, MemoryScope, Semantics], 0)
        }
        MemoryBarrier => nth(&[MemoryScope, Semantics], 0),
        AtomicCompareExchange | AtomicCompareExchangeWeak => {
            nth(&[MemoryScope, Semantics, UnequalSemantics], 1)
        }
        AtomicFlagTestAndSet | AtomicFlagClear | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT
        | MemoryNamedBarrier => nth(&[MemoryScope, Semantics], 1),
        _ if within(AtomicLoad, AtomicXor) => nth(&[MemoryScope, Semantics], 1),
        _ => {
            let has_scope = within(GroupAsyncCopy, GroupSMax)
                || within(GroupReserveReadPipePackets, GroupCommitWritePipe)
                || within(GroupNonUniformElect, GroupNonUniformQuadSwap)
                || within(GroupIMulKHR, GroupLogicalXorKHR)
                || matches!(op, GroupNonUniformRotateKHR | ReadClockKHR);
            (has_scope && at == 0).then_some(ExecutionScope)
        }
    }
}

/// Why operand `at` of an `op` whose result type is `ty` may not be `value`.
#[inline]
pub(in crate::passes) fn objection(module: &Module, op: Op, ty: Id, at: usize, value: Id) -> Option<Left> {
    let role = role(op, at)?;
    match (role, module.int_value(value)?) {
        (Role::Index, 0..) => None,
        (_, value) => judge(module, op, ty, role, value),
    }
}

#[cold]
fn judge(module: &Module, op: Op, ty: Id, role: Role, value: i128) -> Option<Left> {
    let is_scope = |scopes: &[Scope]| scopes.iter().any(|&scope| value == scope as i128);
    let is_allowed = match role {
        Role::Index => {
            let is_physical = module.declares(Capability::Addresses)
                || matches!(module.ty(ty), Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. });
            return (!is_physical).then_some(Left::NegativeIndex);
        }
        Role::Size if value < 1 => return Some(Left::BadSize),
        Role::Size => value % 4 == 0 || module.declares(Capability::Addresses),
        Role::Count(mode) => {
            let mut modes = module.insts_in(Section::ExecutionModes).map(Inst::operands);
            value >= 0
                && !modes.any(
                    |words| matches!(*words, [_, kind, most] if kind == mode as u32 && value > most.into()),
                )
        }
        _ if module.declares(Capability::Shader) || !module.declares(Capability::Kernel) => true,
        Role::ExecutionScope if op != Op::ControlBarrier => is_scope(&[Scope::Workgroup, Scope::Subgroup]),
        Role::ExecutionScope | Role::MemoryScope => (0..=Scope::Invocation as i128).contains(&value),
        Role::Semantics => suits_kernel(op, MemorySemantics::from_bits_retain(value as u32)),
        Role::UnequalSemantics => {
            suits_kernel(Op::AtomicLoad, MemorySemantics::from_bits_retain(value as u32))
        }
    };
    (!is_allowed).then_some(Left::ForbiddenConstant)
}

/// Whether `semantics` has one order at most, which `op` can have, and needs no capability (§3.2.24).
fn suits_kernel(op: Op, semantics: MemorySemantics) -> bool {
    use MemorySemantics as S;
    let classes = S::SUBGROUP_MEMORY | S::WORKGROUP_MEMORY | S::CROSS_WORKGROUP_MEMORY | S::IMAGE_MEMORY;
    let orders = match op {
        Op::AtomicLoad => S::ACQUIRE,
        Op::AtomicStore | Op::AtomicFlagClear => S::RELEASE,
        _ => S::ACQUIRE | S::RELEASE | S::ACQUIRE_RELEASE,
    };
    let order = semantics - classes;
    (orders | S::SEQUENTIALLY_CONSISTENT).contains(order) && order.bits().count_ones() <= 1
}

/// Whether some instruction of this module could object to `constant`.
pub(in crate::passes) fn may_be_forbidden(module: &Module, features: &Features, constant: Id) -> bool {
    use Capability::*;
    module.int_value(constant).is_some_and(|value| {
        value < 0
            || features.has_any(&[Kernel, MeshShadingEXT])
            || features.has_any(&[Addresses, UntypedPointersKHR]) && (value == 0 || value % 4 != 0)
    })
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
