//! Scopes, memory semantics, atomics and group operations (§3.2.24, §3.2.26, §3.3.18, §3.3.24).

use spirv::{Capability, GroupOperation, MemorySemantics, Op, Scope, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::pattern::{INT32, UINT};
use super::type_facts::Class;
use crate::grammar::{self, Kind};
use crate::ir::Id;

const ORDERS: MemorySemantics = MemorySemantics::from_bits_retain(0x1e);
/// The storage classes that Vulkan has: uniform, workgroup, image and output memory.
const VULKAN_MEMORY: MemorySemantics = MemorySemantics::from_bits_retain(0x40 | 0x100 | 0x800 | 0x1000);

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
        let Some(scope) = self.scope(id)? else { return Ok(()) };
        let is_allowed = match scope {
            Scope::Subgroup => true,
            Scope::Workgroup => op == Op::ControlBarrier || !self.features.is_shader(),
            _ => op == Op::ControlBarrier && !self.features.is_vulkan(),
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
            Some(Scope::CrossDevice) if self.features.is_vulkan() => fail!("Vulkan has no CrossDevice scope"),
            _ => Ok(()),
        }
    }

    pub(super) fn check_semantics(&self, op: Op, id: Id) -> Checked {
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
        ensure!(
            !has(S::VOLATILE) || !matches!(op, Op::ControlBarrier | Op::MemoryBarrier),
            "only an atomic can be Volatile"
        );
        ensure!(op != Op::AtomicFlagClear || !acquires, "clearing a flag cannot acquire");
        if self.features.is_vulkan() || self.features.has(Capability::VulkanMemoryModel) {
            ensure!(!has(S::SEQUENTIALLY_CONSISTENT), "Vulkan has no SequentiallyConsistent order");
            ensure!(op != Op::AtomicLoad || !releases, "a load cannot release");
            ensure!(op != Op::AtomicStore || !acquires, "a store cannot acquire");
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
            Uniform | Workgroup | Image | StorageBuffer | PhysicalStorageBuffer | TaskPayloadWorkgroupEXT => {
                true
            }
            CrossWorkgroup | Generic | AtomicCounter => !self.features.is_vulkan(),
            Function => !self.features.is_shader(),
            _ => false,
        };
        ensure!(is_allowed, "an atomic cannot be in the {class:?} storage class");
        if it.op == Op::AtomicCompareExchange && self.features.is_vulkan() {
            let [equal, unequal] = [2, 3].map(|at| {
                MemorySemantics::from_bits_retain(self.module.int_constant(it.id(at)).unwrap_or(0) as u32)
            });
            let order = unequal & ORDERS;
            ensure!(
                order.is_empty() || order == MemorySemantics::ACQUIRE && equal.intersects(ORDERS),
                "the order for a failed exchange may at most be Acquire, and only if the other is not relaxed"
            );
        }
        let value = if it.op == Op::AtomicStore { self.facts_of(it.id(3)) } else { &self.types[it.ty] };
        let needed = match (it.op, value.width) {
            (Op::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
            (Op::AtomicFAddEXT, 64) => Capability::AtomicFloat64AddEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => Capability::AtomicFloat64MinMaxEXT,
            (_, 64) if value.class != Class::FLOAT => Capability::Int64Atomics,
            _ => return Ok(()),
        };
        self.require_capability(format_args!("this atomic on {} bits", value.width), &[needed])
    }

    pub(super) fn check_group(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let is_scan = || it.word(1) <= GroupOperation::ExclusiveScan as u32;
        match it.op {
            GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast if self.features.is_at_least(5) => {}
            GroupNonUniformBroadcast | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => {
                self.expect(it.id(2), UINT.constant(), "the invocation")?
            }
            GroupNonUniformBallotBitCount => ensure!(
                !self.features.is_vulkan() || is_scan(),
                "in Vulkan, the operation must be a reduction or a scan"
            ),
            op if (GroupNonUniformIAdd..=GroupNonUniformLogicalXor).contains(&op) && !is_scan() => {
                ensure!(it.operands.len() > 3, "the operation needs a cluster size or a ballot");
                if it.word(1) == GroupOperation::ClusteredReduce as u32 {
                    self.expect(it.id(3), UINT.constant(), "the cluster size")?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
