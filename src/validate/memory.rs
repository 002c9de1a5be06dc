//! Loads, stores, copies and their memory operands (§3.2.25, §3.3.8).

use spirv::{Decoration, MemoryAccess, Op, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::type_facts::{Form, Holds};
use crate::ir::Id;

/// The pointers that one mask of memory operands is about.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub written: Option<StorageClass>,
    pub read: Option<StorageClass>,
}

impl Checker<'_> {
    pub(super) fn check_transfer(&self, it: Operation<'_>) -> Checked {
        let (class, pointee) = self.pointer(it.id(0))?;
        ensure!(
            !self.is_logical(class) || self.op_of(it.id(0)) != Op::Undef,
            "a logical pointer that is accessed must not be undefined"
        );
        if it.op == Op::Load {
            ensure!(
                pointee.is_none_or(|ty| ty == it.ty),
                "the result type must be what the pointer points to"
            );
            ensure!(
                !self.types[it.ty].holds.contains(Holds::RUNTIME_ARRAY),
                "a runtime array cannot be loaded"
            );
            self.check_moved_type(it.ty, class, &it.operands[1..])?;
            return self
                .check_memory_operands(&it.operands[1..], Access { read: Some(class), written: None })
                .map(drop);
        }
        if it.op == Op::Store {
            self.check_writable(it.id(0), class)?;
            let ty = self.module.type_of(it.id(1));
            ensure!(
                pointee.is_none_or(|pointee| pointee == ty),
                "the object must have the type that the pointer points to"
            );
            ensure!(self.op_of(ty) != Op::TypeVoid, "a void value cannot be stored");
            self.check_moved_type(ty, class, &it.operands[2..])?;
            return self
                .check_memory_operands(&it.operands[2..], Access { written: Some(class), read: None })
                .map(drop);
        }
        self.check_copy(it, class, pointee)
    }

    /// Checks that a value of type `ty` can be loaded from or stored to `class` with these memory operands.
    #[inline]
    fn check_moved_type(&self, ty: Id, class: StorageClass, memory: &[u32]) -> Checked {
        let facts = &self.types[ty];
        ensure!(
            class != StorageClass::PhysicalStorageBuffer
                || matches!(*memory, [mask, alignment, ..] if mask & MemoryAccess::ALIGNED.bits() != 0 && alignment >= facts.width / 8),
            "an access to PhysicalStorageBuffer must be Aligned, at least as its scalars are"
        );
        ensure!(
            !facts.holds.intersects(Holds::LIMITED)
                || facts.form.intersects(Form::SCALAR | Form::VECTOR | Form::MATRIX),
            "8- and 16-bit storage types can only be moved as scalars, vectors and matrices"
        );
        Ok(())
    }

    #[inline]
    fn check_writable(&self, pointer: Id, class: StorageClass) -> Checked {
        use StorageClass::*;
        ensure!(
            !matches!(class, UniformConstant | Input | PushConstant | ShaderRecordBufferKHR),
            "the {class:?} storage class is read-only"
        );
        if class == Uniform && self.features.is_vulkan() {
            // A chain of access chains is as long as a type is deep, but one of copies has no limit.
            let is_derived = |&id: &Id| {
                matches!(self.op_of(id), Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
            };
            let bases =
                std::iter::successors(Some(pointer), |id| is_derived(id).then(|| self.module.def(*id).id(0)));
            let variable = bases.take(64).last().filter(|&base| self.op_of(base) == Op::Variable);
            let block = variable.and_then(|variable| self.module.pointee(self.module.type_of(variable)));
            ensure!(
                block.is_none_or(|block| !self.is_decorated(self.types[block].element, Decoration::Block)),
                "in Vulkan, a uniform block is read-only"
            );
        }
        Ok(())
    }

    fn check_copy(&self, it: Operation<'_>, class: StorageClass, target: Option<Id>) -> Checked {
        let (source_class, source) = self.pointer(it.id(1))?;
        if it.op == Op::CopyMemory {
            let Some(ty) = target.or(source) else { fail!("one of the pointers must be typed") };
            ensure!(source.is_none_or(|source| source == ty), "both pointers must point to the same type");
            ensure!(self.op_of(ty) != Op::TypeVoid, "a void value cannot be copied");
            ensure!(
                !self.types[ty].holds.intersects(Holds::LIMITED),
                "8- and 16-bit storage types cannot be copied"
            );
        } else {
            ensure!(
                self.module.int_value(it.id(2)).is_none_or(|size| size > 0),
                "a constant size must be above 0"
            );
        }
        let masks = &it.operands[if it.op == Op::CopyMemory { 2 } else { 3 }..];
        let (written, read) = (Some(class), Some(source_class));
        if masks.len() <= mask_words(masks) {
            return self.check_memory_operands(masks, Access { written, read }).map(drop);
        }
        ensure!(self.features.two_memory_operands(), "a second mask of memory operands needs SPIR-V 1.4");
        let second = self.check_memory_operands(masks, Access { written, read: None })?;
        self.check_memory_operands(second, Access { written: None, read }).map(drop)
    }

    /// Checks the mask that `words` start with, if there is one, and gives the words after its parameters.
    #[inline]
    pub(super) fn check_memory_operands<'w>(&self, words: &'w [u32], access: Access) -> Checked<&'w [u32]> {
        use StorageClass::*;
        let mask = MemoryAccess::from_bits_retain(words.first().copied().unwrap_or(0));
        let mut classes = access.written.into_iter().chain(access.read);
        let mut parameters = words.iter().skip(1).copied();
        ensure!(
            !mask.contains(MemoryAccess::ALIGNED) || parameters.next().is_some_and(u32::is_power_of_two),
            "the alignment must be a power of two"
        );
        for (bit, name, pointer) in [
            (
                MemoryAccess::MAKE_POINTER_AVAILABLE,
                "MakePointerAvailable is only for writes, and",
                access.written,
            ),
            (MemoryAccess::MAKE_POINTER_VISIBLE, "MakePointerVisible is only for reads, and", access.read),
        ] {
            if mask.contains(bit) {
                ensure!(
                    pointer.is_some() && mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
                    "{name} needs NonPrivatePointer"
                );
                parameters.next().map_or(Ok(()), |scope| self.check_memory_scope(Id(scope)))?;
            }
        }
        ensure!(
            !mask.contains(MemoryAccess::NON_PRIVATE_POINTER)
                || classes.all(|class| {
                    matches!(
                        class,
                        Uniform
                            | Workgroup
                            | CrossWorkgroup
                            | Generic
                            | Image
                            | StorageBuffer
                            | PhysicalStorageBuffer
                            | TaskPayloadWorkgroupEXT
                    )
                }),
            "NonPrivatePointer needs a storage class that invocations share"
        );
        Ok(words.get(mask_words(words)..).unwrap_or_default())
    }
}

/// The number of words that the mask at the start of `words` takes, with its parameters.
#[inline]
fn mask_words(words: &[u32]) -> usize {
    let bare = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
    words.first().map_or(0, |mask| 1 + (mask & !bare.bits()).count_ones() as usize)
}
