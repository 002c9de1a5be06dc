//! Instructions that make or compare pointers (§2.16.1, §3.3.8).

use spirv::{AddressingModel, Capability, Decoration, Op, StorageClass};

use super::checker::Checker;
use super::composites::MAX_INDICES;
use super::error::Checked;
use super::operation::Operation;
use super::pattern::INT;
use crate::ir::{Id, Type};

impl Checker<'_> {
    /// Checks that an instruction of a function may give a result of its type, if that is a
    /// logical pointer.
    #[inline]
    pub(super) fn check_pointer_result(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let Some((class, _)) = self.pointer_type(it.ty).filter(|&(class, _)| self.is_logical(class)) else {
            return Ok(());
        };
        match it.op {
            Variable
            | UntypedVariableKHR
            | AccessChain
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
            Select | Phi | FunctionCall | PtrAccessChain | UntypedPtrAccessChainKHR | Load => {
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
            _ if is_untyped => self.expect_any_type(it.id(0)).map(|()| it.id(0))?,
            Some(pointee) => pointee,
            None => fail!("the base must be a typed pointer"),
        };
        let mut indices = it.ids_from(1 + usize::from(is_untyped));
        if has_element {
            indices.next();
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
                    value.is_none_or(|value| value >= 0) || !self.is_logical(class),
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
        let is_laid_out = matches!(class, Uniform | StorageBuffer | PhysicalStorageBuffer | PushConstant);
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
        let pointee = self.pointer(it.id(is_untyped.into()))?.1;
        let structure = if is_untyped { Some(it.id(0)) } else { pointee };
        let Some(Type::Struct(members @ &[.., last])) = structure.map(|ty| self.module.ty(ty)) else {
            fail!("the pointer must point to a struct")
        };
        ensure!(
            it.word(1 + usize::from(is_untyped)) as usize == members.len() - 1,
            "the member must be the last"
        );
        ensure!(self.op_of(Id(last)) == Op::TypeRuntimeArray, "the member must be a runtime array");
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

    /// Checks the variable that a shader hands to the shaders that it starts.
    pub(super) fn check_payload(&self, it: Operation<'_>) -> Checked {
        use StorageClass::*;
        let (at, classes): (_, &[_]) = match it.op {
            Op::TraceRayKHR => (10, &[RayPayloadKHR, IncomingRayPayloadKHR]),
            Op::ExecuteCallableKHR => (1, &[CallableDataKHR, IncomingCallableDataKHR]),
            _ => (3, &[TaskPayloadWorkgroupEXT]),
        };
        for payload in it.ids_from(at) {
            ensure!(
                self.op_of(payload) == Op::Variable && classes.contains(&self.pointer(payload)?.0),
                "{payload} must be a variable in one of the storage classes {classes:?}"
            );
        }
        Ok(())
    }
}
