//! Operands that may be computed to have a value, but may not be a constant of that value.
//!
//! Validation looks at such an operand only if it is constant, and then even in code that never runs.

use spirv::{Capability, ExecutionMode as Mode, MemorySemantics, Op, Scope, StorageClass};

use super::Features;
use crate::grammar::{self, Facts, Section};
use crate::ir::{Inst, Module};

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
    let facts = grammar::facts(op);
    let nth = |roles: &[Role], first: usize| roles.get(at.checked_sub(first)?).copied();
    match op {
        AccessChain | InBoundsAccessChain => (at >= 1).then_some(Index),
        PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => {
            (at >= 2).then_some(Index)
        }
        UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => (at >= 3).then_some(Index),
        CopyMemorySized => nth(&[Size], 2),
        SetMeshOutputsEXT => nth(&[Count(Mode::OutputVertices), Count(Mode::OutputPrimitivesEXT)], 0),
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => {
            nth(&[ExecutionScope, MemoryScope, Semantics], 0)
        }
        MemoryBarrier => nth(&[MemoryScope, Semantics], 0),
        AtomicCompareExchange | AtomicCompareExchangeWeak => {
            nth(&[MemoryScope, Semantics, UnequalSemantics], 1)
        }
        MemoryNamedBarrier => nth(&[MemoryScope, Semantics], 1),
        _ if facts.contains(Facts::ATOMIC) => nth(&[MemoryScope, Semantics], 1),
        // What is left are the operations on groups, and the clock.
        _ if facts.contains(Facts::CONSTRAINED) => nth(&[ExecutionScope], 0),
        _ => None,
    }
}

/// Why a constant may not stand where its value may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    /// It is an index that is negative.
    NegativeIndex,
    /// It is a size below one.
    BadSize,
    /// It is a count, a size, a scope or memory semantics that would not be valid.
    Forbidden,
}

/// Why operand `at` of an `op` in `module` may not be a constant of this value. `class` is where the
/// result points, if it is a pointer.
#[inline]
pub(crate) fn objection(
    (module, features): (&Module, &Features),
    (op, class): (Op, impl FnOnce() -> Option<StorageClass>),
    at: usize,
    value: i128,
) -> Option<Objection> {
    let is_scope = |scopes: &[Scope]| scopes.iter().any(|&scope| value == scope as i128);
    let is_allowed = match role(op, at)? {
        Role::Index => {
            let is_physical = || {
                features.has(Capability::Addresses) || class() == Some(StorageClass::PhysicalStorageBuffer)
            };
            return (value < 0 && !is_physical()).then_some(Objection::NegativeIndex);
        }
        Role::Size if value < 1 => return Some(Objection::BadSize),
        Role::Size => value % 4 == 0 || features.has(Capability::Addresses),
        Role::Count(mode) => {
            let is_exceeded = |words: &[u32]| matches!(*words, [_, kind, most] if kind == mode as u32 && value > most.into());
            value >= 0 && !module.insts_in(Section::ExecutionModes).map(Inst::operands).any(is_exceeded)
        }
        _ if features.is_shader() || !features.has(Capability::Kernel) => true,
        Role::ExecutionScope if op != Op::ControlBarrier => is_scope(&[Scope::Workgroup, Scope::Subgroup]),
        Role::ExecutionScope | Role::MemoryScope => (0..=Scope::Invocation as i128).contains(&value),
        Role::Semantics => suits_kernel(op, MemorySemantics::from_bits_retain(value as u32)),
        Role::UnequalSemantics => {
            suits_kernel(Op::AtomicLoad, MemorySemantics::from_bits_retain(value as u32))
        }
    };
    (!is_allowed).then_some(Objection::Forbidden)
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
