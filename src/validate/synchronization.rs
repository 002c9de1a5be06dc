//! Scopes, memory semantics, atomics and group operations (§3.2.24, §3.2.26, §3.3.18, §3.3.24).

use spirv::{Capability, GroupOperation, MemorySemantics, Op, Scope, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::limits::Limit;
use super::operation::Operation;
use super::pattern::{FLOAT, INT32, UINT};
use super::stages::Stages;
use super::type_facts::{Class, Form, Holds};
use crate::analysis::Api;
use crate::grammar::{self, Kind};
use crate::ir::Id;

const ORDERS: MemorySemantics = MemorySemantics::from_bits_retain(0x1e);
/// The storage classes that Vulkan has: uniform, workgroup, image and output memory.
const VULKAN_MEMORY: MemorySemantics = MemorySemantics::from_bits_retain(0x40 | 0x100 | 0x800 | 0x1000);

fn is_barrier(op: Op) -> bool {
    matches!(
        op,
        Op::ControlBarrier | Op::MemoryBarrier | Op::ControlBarrierArriveINTEL | Op::ControlBarrierWaitINTEL
    )
}

impl Checker<'_> {
    /// The value of a scope or of memory semantics, if it is settled. In a shader it must be.
    fn settled(&self, id: Id, what: &str) -> Checked<Option<u32>> {
        self.expect(id, INT32, what)?;
        let value = self.module.int_constant(id).map(|value| value as u32);
        let may_specialize = self.features.has(Capability::CooperativeMatrixNV);
        ensure!(
            value.is_some() || !self.features.is_shader() || may_specialize && self.op_of(id).is_constant(),
            "in a shader, {what} ({id}) must be an OpConstant"
        );
        Ok(value)
    }

    fn scope(&self, id: Id) -> Checked<Option<Scope>> {
        let Some(value) = self.settled(id, "the scope")? else { return Ok(None) };
        let scope = Scope::from_u32(value);
        ensure!(scope.is_some(), "{value} is not a scope");
        Ok(scope)
    }

    pub(super) fn check_execution_scope(&self, op: Op, id: Id) -> Checked {
        if op == Op::ControlBarrier && !self.features.is_at_least(3) {
            let stages = Stages::WORKGROUP | Stages::CONTROL | Stages::KERNEL;
            self.limit(Limit::only(stages, "OpControlBarrier before SPIR-V 1.3"));
        }
        let Some(scope) = self.scope(id)? else { return Ok(()) };
        if scope == Scope::Workgroup && self.features.is_vulkan() {
            self.limit(Limit::only(Stages::WORKGROUP | Stages::CONTROL, "the Workgroup execution scope"));
        }
        let is_allowed = match scope {
            Scope::Subgroup => true,
            Scope::Workgroup => {
                is_barrier(op) || op == Op::GroupNonUniformRotateKHR && !self.features.is_vulkan()
            }
            _ => is_barrier(op) && !self.features.is_vulkan(),
        };
        ensure!(is_allowed, "the execution scope cannot be {scope:?}");
        Ok(())
    }

    pub(super) fn check_memory_scope(&self, id: Id) -> Checked {
        match self.scope(id)? {
            Some(Scope::QueueFamily) => self
                .require_capability(format_args!("the QueueFamily scope"), &[Capability::VulkanMemoryModel]),
            Some(Scope::Device) if self.features.has(Capability::VulkanMemoryModel) => self
                .require_capability(
                    format_args!("the Device scope"),
                    &[Capability::VulkanMemoryModelDeviceScope],
                ),
            _ if !self.features.is_vulkan() => Ok(()),
            Some(Scope::CrossDevice) => fail!("Vulkan has no CrossDevice scope"),
            Some(Scope::Subgroup)
                if self.features.options().target_env == crate::ir::TargetEnv::Vulkan1_0 =>
            {
                self.require_capability(
                    format_args!("in Vulkan 1.0, the Subgroup scope"),
                    &[Capability::SubgroupBallotKHR, Capability::SubgroupVoteKHR],
                )
            }
            Some(Scope::ShaderCallKHR) => {
                self.limit(Limit::only(Stages::RAY, "the ShaderCallKHR scope"));
                Ok(())
            }
            Some(Scope::Workgroup) => {
                let more = if self.features.has(Capability::VulkanMemoryModel) {
                    Stages::CONTROL
                } else {
                    Stages::empty()
                };
                self.limit(Limit::only(Stages::WORKGROUP | more, "the Workgroup memory scope"));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// `before` is the operand before the semantics, which is their scope unless they are the second.
    pub(super) fn check_semantics(&self, op: Op, id: Id, before: Id) -> Checked {
        use MemorySemantics as S;
        let Some(value) = self.settled(id, "the memory semantics")? else { return Ok(()) };
        let semantics = S::from_bits_retain(value);
        let (order, has) = (semantics & ORDERS, |bits| semantics.intersects(bits));
        ensure!(order.bits().count_ones() <= 1, "the memory semantics may have one memory order at most");
        for bit in (semantics
            & (S::UNIFORM_MEMORY | S::OUTPUT_MEMORY | S::MAKE_AVAILABLE | S::MAKE_VISIBLE | S::VOLATILE))
            .iter()
        {
            let needed = grammar::enumerants::typed(Kind::MemorySemantics, bit.bits())
                .map(|bit| bit.required_capabilities());
            self.require_capability(format_args!("{bit:?}"), &needed.unwrap_or_default())?;
        }
        let (acquires, releases) =
            (has(S::ACQUIRE | S::ACQUIRE_RELEASE), has(S::RELEASE | S::ACQUIRE_RELEASE));
        ensure!(!has(S::MAKE_AVAILABLE) || releases, "MakeAvailable needs Release or AcquireRelease");
        ensure!(!has(S::MAKE_VISIBLE) || acquires, "MakeVisible needs Acquire or AcquireRelease");
        ensure!(!has(S::VOLATILE) || !is_barrier(op), "only an atomic can be Volatile");
        ensure!(op != Op::AtomicFlagClear || !acquires, "clearing a flag cannot acquire");
        ensure!(op != Op::AtomicLoad || !releases, "a load cannot release");
        ensure!(op != Op::AtomicStore || !acquires, "a store cannot acquire");
        if self.features.is_vulkan() || self.features.has(Capability::VulkanMemoryModel) {
            ensure!(!has(S::SEQUENTIALLY_CONSISTENT), "Vulkan has no SequentiallyConsistent order");
            ensure!(
                order.is_empty() || self.module.int_constant(before) != Some(Scope::Invocation as u64),
                "in Vulkan, the Invocation scope has no memory order"
            );
            ensure!(op != Op::ControlBarrierArriveINTEL || !acquires, "arriving at a barrier cannot acquire");
            ensure!(op != Op::ControlBarrierWaitINTEL || !releases, "waiting at a barrier cannot release");
            ensure!(
                op != Op::MemoryBarrier || !order.is_empty(),
                "in Vulkan, a memory barrier needs a memory order"
            );
            ensure!(
                order.is_empty() != has(VULKAN_MEMORY),
                "in Vulkan, a memory order and a storage class need each other"
            );
        }
        Ok(())
    }

    pub(super) fn check_atomic(&self, it: Operation<'_>) -> Checked {
        use StorageClass::*;
        let class = self.pointer(it.id(0))?.0;
        let is_allowed = match class {
            _ if self.features.options().target_env.api() == Api::OpenCl => {
                matches!(class, Function | Workgroup | CrossWorkgroup | Generic)
            }
            Uniform | Workgroup | Image | StorageBuffer | PhysicalStorageBuffer | TaskPayloadWorkgroupEXT => {
                true
            }
            CrossWorkgroup | Generic | AtomicCounter => !self.features.is_vulkan(),
            Function => !self.features.is_shader(),
            _ => false,
        };
        ensure!(is_allowed, "an atomic cannot be in the {class:?} storage class");
        if matches!(it.op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak) {
            self.check_failed_exchange(it)?;
        }
        let ty = if it.op == Op::AtomicStore { self.module.type_of(it.id(3)) } else { it.ty };
        let value = &self.types[ty];
        ensure!(!value.holds.contains(Holds::ENCODED_FLOAT), "this float encoding has no atomics");
        let needed = match (it.op, value.width) {
            _ if value.form == Form::VECTOR => {
                ensure!(
                    it.op != Op::AtomicLoad
                        && [2, 4].iter().any(|&lanes| self.fits(ty, FLOAT.widths(&[16]).vector(lanes))),
                    "an atomic is on a scalar, or changes a vector of 2 or 4 halves"
                );
                Capability::AtomicFloat16VectorNV
            }
            (Op::AtomicFAddEXT, 16) => Capability::AtomicFloat16AddEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => Capability::AtomicFloat16MinMaxEXT,
            (Op::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
            (Op::AtomicFAddEXT, 64) => Capability::AtomicFloat64AddEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => Capability::AtomicFloat64MinMaxEXT,
            (_, 64) if value.class != Class::FLOAT => Capability::Int64Atomics,
            _ => return Ok(()),
        };
        self.require_capability(format_args!("this atomic on {} bits", value.width), &[needed])
    }

    /// The semantics of an exchange that fails must ask no more than those of one that succeeds.
    fn check_failed_exchange(&self, it: Operation<'_>) -> Checked {
        use MemorySemantics as S;
        let semantics = |at| self.module.int_constant(it.id(at)).map(|bits| S::from_bits_retain(bits as u32));
        let (Some(equal), Some(unequal)) = (semantics(2), semantics(3)) else { return Ok(()) };
        let is_ordered = match unequal & ORDERS {
            S::ACQUIRE => equal.intersects(ORDERS),
            S::SEQUENTIALLY_CONSISTENT => equal.contains(S::SEQUENTIALLY_CONSISTENT),
            order => order.is_empty(),
        };
        ensure!(
            is_ordered,
            "the order for a failed exchange may at most be Acquire, and only if the other is not relaxed"
        );
        if self.features.is_vulkan() || self.features.has(Capability::VulkanMemoryModel) {
            ensure!(
                equal.contains(unequal & (VULKAN_MEMORY | S::MAKE_VISIBLE))
                    && !(equal ^ unequal).contains(S::VOLATILE),
                "a failed exchange must have no more storage classes or visibility than the other, and be as Volatile"
            );
        }
        Ok(())
    }

    pub(super) fn check_clock(&self, it: Operation<'_>) -> Checked {
        let is_allowed = match self.scope(it.id(0))? {
            None | Some(Scope::Subgroup | Scope::Device) => true,
            Some(Scope::Workgroup) => !self.features.is_vulkan(),
            Some(_) => !self.features.is_vulkan() && !self.features.has(Capability::Kernel),
        };
        ensure!(is_allowed, "there is no clock for this scope");
        self.expect_64_bits(it.ty)
    }

    pub(super) fn check_group(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let is_scan = || it.word(1) <= GroupOperation::ExclusiveScan as u32;
        match it.op {
            GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast if self.features.is_at_least(5) => {}
            GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => {
                self.expect(it.id(2), UINT.constant(), "the invocation")?
            }
            GroupNonUniformRotateKHR => {
                for size in it.ids_from(3) {
                    self.expect(size, UINT.constant(), "the cluster size")?;
                    ensure!(
                        self.module.int_constant(size).is_none_or(u64::is_power_of_two),
                        "the cluster size must be a power of two"
                    );
                }
            }
            GroupNonUniformBallotBitCount => ensure!(
                !self.features.is_vulkan() || is_scan(),
                "in Vulkan, the operation must be a reduction or a scan"
            ),
            op if (GroupNonUniformIAdd..=GroupNonUniformLogicalXor).contains(&op) && !is_scan() => {
                ensure!(it.operands.len() > 3, "the operation needs a cluster size or a ballot");
                if it.word(1) == GroupOperation::ClusteredReduce as u32 {
                    self.expect(it.id(3), UINT.constant(), "the cluster size")?;
                } else {
                    self.expect(it.id(3), INT32.vector(4), "the ballot")?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
