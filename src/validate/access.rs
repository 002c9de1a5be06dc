//! Instructions that make or compare pointers (§2.16.1, §3.3.8).

use spirv::{AddressingModel, Capability, Decoration, Op, RawAccessChainOperands, StorageClass};

use super::checker::Checker;
use super::composites::MAX_INDICES;
use super::error::Checked;
use super::operation::Operation;
use super::pattern::INT;
use super::type_facts::Marks;
use crate::ir::{Id, Type};

impl Checker<'_> {
    /// Checks that an instruction of a function may give a result of its type, if that is a
    /// logical pointer.
    #[inline]
    pub(super) fn check_pointer_result(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        if matches!(it.op, Variable | AccessChain) {
            return Ok(());
        }
        let Some((class, _)) = self.pointer_type(it.ty).filter(|&(class, _)| self.is_logical(class)) else {
            return Ok(());
        };
        match it.op {
            UntypedVariableKHR
            | InBoundsAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | RawAccessChainNV
            | ImageTexelPointer
            | UntypedImageTexelPointerEXT
            | BufferPointerEXT
            | AllocateNodePayloadsAMDX
            | CopyObject
            | Undef => Ok(()),
            _ if self.relaxes_pointers() => Ok(()),
            Select | Phi | FunctionCall | PtrAccessChain | UntypedPtrAccessChainKHR | Load | ConstantNull => {
                self.expect_variable_pointer(class)
            }
            _ => fail!("the instruction cannot give a logical pointer"),
        }
    }

    /// Checks that logical pointers into `class` may be treated as values.
    pub(super) fn expect_variable_pointer(&self, class: StorageClass) -> Checked {
        let is_allowed = match class {
            StorageClass::StorageBuffer => self.features.variable_pointers(),
            StorageClass::Workgroup => self.features.has(Capability::VariablePointers),
            _ => false,
        };
        ensure!(
            is_allowed,
            "a logical pointer can only be a value in StorageBuffer storage, with the capability \
             VariablePointersStorageBuffer, or in Workgroup storage, with VariablePointers"
        );
        Ok(())
    }

    /// The pointer that `pointer` is derived from by access chains and copies, as far as is worth following.
    pub(super) fn root(&self, pointer: Id) -> Id {
        use Op::*;
        let base = |&id: &Id| {
            let def = self.module.def(id);
            match def.op() {
                AccessChain | InBoundsAccessChain | CopyObject => Some(def.id(0)),
                UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => Some(def.id(1)),
                _ => None,
            }
        };
        // A chain of access chains is as long as a type is deep, but one of copies has no limit.
        std::iter::successors(Some(pointer), base).take(64).last().unwrap_or(pointer)
    }

    /// For an access chain, the type that its indices start in, and those indices.
    pub(super) fn chain_start<'a>(
        &self,
        it: Operation<'a>,
    ) -> Option<(Id, impl Iterator<Item = Id> + use<'a>)> {
        use Op::*;
        let pointee = || self.module.pointee(self.module.type_of(it.id(0)));
        let (ty, first) = match it.op {
            AccessChain | InBoundsAccessChain => (pointee()?, 1),
            PtrAccessChain | InBoundsPtrAccessChain => (pointee()?, 2),
            UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => (it.id(0), 2),
            UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => (it.id(0), 3),
            _ => return None,
        };
        Some((ty, it.ids_from(first)))
    }

    pub(super) fn check_access_chain(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let is_untyped = it.op > InBoundsPtrAccessChain;
        let has_element = matches!(
            it.op,
            PtrAccessChain
                | InBoundsPtrAccessChain
                | UntypedPtrAccessChainKHR
                | UntypedInBoundsPtrAccessChainKHR
        );
        let Some((class, target)) =
            self.pointer_type(it.ty).filter(|(_, target)| target.is_none() == is_untyped)
        else {
            fail!("the result type must be {} pointer", if is_untyped { "an untyped" } else { "a typed" })
        };
        let base = it.id(is_untyped.into());
        let (base_class, pointee) = self.pointer(base)?;
        ensure!(class == base_class, "the result must be in the storage class of the base, {base_class:?}");
        let mut ty = match pointee {
            _ if is_untyped => {
                ensure!(!self.module.is_pointer_type(it.id(0)), "the base type must not be a pointer");
                self.expect_any_type(it.id(0)).map(|()| it.id(0))?
            }
            Some(pointee) => pointee,
            None => fail!("the base must be a typed pointer"),
        };
        let mut indices = it.ids_from(1 + usize::from(is_untyped));
        if has_element && let Some(element) = indices.next() {
            self.expect(element, INT, "the element")?;
            ensure!(
                !self.types[ty].marks.intersects(Marks::ANY_BLOCK)
                    || self.module.int_constant(element).is_none_or(|element| element == 0),
                "a block has no neighbours, so the element must be 0"
            );
            self.check_strided(base, class)?;
        }
        ensure!(indices.len() <= MAX_INDICES, "there may be {MAX_INDICES} indices at most");
        for index in indices {
            self.expect(index, INT, "an index")?;
            let value = self.module.int_value(index);
            ty = if self.op_of(ty) == TypeStruct {
                let Some(value) = value else {
                    fail!("the index {index} into a struct must be an OpConstant")
                };
                self.member(ty, u32::try_from(value).unwrap_or(u32::MAX))?
            } else {
                ensure!(
                    value.is_none_or(|value| value >= 0)
                        || !self.is_logical(class)
                        || self.relaxes_pointers(),
                    "the index {index} of a logical access chain must not be negative"
                );
                self.member(ty, 0)?
            };
        }
        ensure!(
            target.is_none_or(|target| target == ty),
            "the result must point to {ty}, where the indices lead"
        );
        Ok(())
    }

    /// Checks that a shader may step from the pointer `base` to its neighbours.
    fn check_strided(&self, base: Id, class: StorageClass) -> Checked {
        use StorageClass::*;
        let is_laid_out = matches!(class, Uniform | StorageBuffer | PhysicalStorageBuffer | PushConstant)
            || class == Workgroup && self.features.has(Capability::WorkgroupMemoryExplicitLayoutKHR);
        ensure!(
            !self.features.is_vulkan()
                || matches!(class, Workgroup | StorageBuffer | PhysicalStorageBuffer)
                || self.features.has(Capability::UntypedPointersKHR),
            "in Vulkan, the base must be in Workgroup, StorageBuffer or PhysicalStorageBuffer storage"
        );
        let ty = self.module.type_of(base);
        ensure!(
            !(self.features.is_shader() && is_laid_out)
                || self.is_decorated(ty, Decoration::ArrayStride)
                || self.is_decorated(ty, Decoration::ArrayStrideIdEXT),
            "the type of the base must have an ArrayStride"
        );
        Ok(())
    }

    pub(super) fn check_array_length(&self, it: Operation<'_>) -> Checked {
        let is_untyped = it.op == Op::UntypedArrayLengthKHR;
        let (class, pointee) = self.pointer(it.id(is_untyped.into()))?;
        ensure!(
            pointee.is_none() == is_untyped,
            "the pointer must be {}",
            if is_untyped { "untyped" } else { "typed" }
        );
        let structure = if is_untyped { Some(it.id(0)) } else { pointee };
        let Some(Type::Struct(members @ &[.., last])) = structure.map(|ty| self.module.ty(ty)) else {
            fail!("the pointer must point to a struct")
        };
        ensure!(
            it.word(1 + usize::from(is_untyped)) as usize == members.len() - 1,
            "the member must be the last"
        );
        ensure!(self.op_of(Id(last)) == Op::TypeRuntimeArray, "the member must be a runtime array");
        ensure!(
            !(self.features.is_vulkan()
                && class == StorageClass::Uniform
                && structure.is_some_and(|ty| self.types[ty].marks.contains(Marks::BLOCK))),
            "in Vulkan, the length of an array in a uniform block is not known"
        );
        Ok(())
    }

    pub(super) fn check_pointer_comparison(&self, it: Operation<'_>) -> Checked {
        let ((class, one), (other_class, other)) = (self.pointer(it.id(0))?, self.pointer(it.id(1))?);
        let is_untyped = one.is_none() || other.is_none();
        ensure!(
            self.module.type_of(it.id(0)) == self.module.type_of(it.id(1))
                || is_untyped && class == other_class,
            "both pointers must have the same type"
        );
        if self.addressing == AddressingModel::Logical || self.is_logical(class) {
            return self.expect_variable_pointer(class);
        }
        ensure!(
            class != StorageClass::PhysicalStorageBuffer,
            "PhysicalStorageBuffer pointers cannot be compared"
        );
        Ok(())
    }

    /// SPV_NV_raw_access_chains.
    pub(super) fn check_raw_access_chain(&self, it: Operation<'_>) -> Checked {
        use StorageClass::*;
        let Some((class @ (StorageBuffer | PhysicalStorageBuffer | Uniform), Some(pointee))) =
            self.pointer_type(it.ty)
        else {
            fail!("the result must point into a buffer")
        };
        ensure!(
            !matches!(self.op_of(pointee), Op::TypeArray | Op::TypeMatrix | Op::TypeStruct),
            "the result must not point to an array, a matrix or a struct"
        );
        let Some(stride) = self.module.int_constant(it.id(1)) else {
            fail!("the stride must be an OpConstant")
        };
        let robustness = RawAccessChainOperands::from_bits_retain(it.operands.get(4).copied().unwrap_or(0));
        ensure!(
            robustness.bits().count_ones() <= u32::from(class != PhysicalStorageBuffer),
            "there may be one kind of robustness, and none in PhysicalStorageBuffer storage"
        );
        ensure!(
            stride != 0 || robustness != RawAccessChainOperands::ROBUSTNESS_PER_ELEMENT_NV,
            "robustness per element needs a stride"
        );
        Ok(())
    }

    /// SPV_EXT_descriptor_heap.
    pub(super) fn check_buffer_pointer(&self, it: Operation<'_>) -> Checked {
        ensure!(
            matches!(
                self.pointer_type(it.ty),
                Some((StorageClass::Uniform | StorageClass::StorageBuffer, _))
            ),
            "the result must point into Uniform or StorageBuffer storage"
        );
        self.pointer(it.id(0))?;
        self.check_heap_access(it)
    }
}
