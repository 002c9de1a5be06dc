//! Variables: what each storage class may hold, and the decorations that it needs (§3.3.8).

use spirv::{Capability, Decoration, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::operation::Operation;
use super::type_facts::Holds;
use crate::ir::{Id, Inst, InstId};

/// A variable, typed or not.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variable {
    pub id: Id,
    pub class: StorageClass,
    /// What it holds. An untyped variable need not say.
    pub data: Option<Id>,
}

impl Checker<'_> {
    /// `inst` as a variable, if it is one.
    #[inline(always)]
    pub(super) fn variable(&self, inst: Inst<'_>) -> Option<Variable> {
        let is_variable = matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR);
        let (class, pointee) = is_variable.then(|| self.pointer_type(inst.ty()))??;
        Some(Variable { id: inst.result(), class, data: pointee.or(inst.ids().next()) })
    }

    pub(super) fn global_variables(&self) -> impl Iterator<Item = (InstId, Variable)> {
        self.module.globals().iter().filter_map(|&inst| Some((inst, self.variable(self.module.inst(inst))?)))
    }

    pub(super) fn check_variable(&self, it: Operation<'_>, is_local: bool) -> Checked {
        use StorageClass::*;
        let is_untyped = it.op == Op::UntypedVariableKHR;
        let Some((class, pointee)) =
            self.pointer_type(it.ty).filter(|(_, pointee)| pointee.is_none() == is_untyped)
        else {
            fail!("the result type must be {} pointer", if is_untyped { "an untyped" } else { "a typed" })
        };
        ensure!(class as u32 == it.word(0), "the storage class must be that of the result type, {class:?}");
        ensure!(
            (class == Function) == is_local,
            "the variables in functions, and only those, are in the Function storage class"
        );
        ensure!(
            !matches!(class, Generic | PhysicalStorageBuffer),
            "no variable can be in the {class:?} storage class"
        );
        let mut rest = it.ids_from(1);
        let Some(data) = pointee.or_else(|| rest.next()) else {
            ensure!(
                !matches!(class, Function | Private | Workgroup),
                "a {class:?} variable needs a data type"
            );
            return Ok(());
        };
        self.expect_any_type(data)?;
        if let Some(initializer) = rest.next() {
            self.check_initializer(class, data, initializer)?;
        }
        let holds = self.types[data].holds;
        for (pointer, held) in [
            (Holds::BUFFER_POINTER, StorageBuffer),
            (Holds::WORKGROUP_POINTER, Workgroup),
            (Holds::OTHER_POINTER, Private),
        ] {
            if holds.contains(pointer) && self.is_logical(held) {
                self.expect_variable_pointer(held)?;
                ensure!(
                    matches!(class, Function | Private),
                    "only a Function or Private variable may hold a logical pointer"
                );
            }
        }
        ensure!(
            !holds.contains(Holds::COOPERATIVE) || matches!(class, Function | Private),
            "only a Function or Private variable may hold a cooperative matrix"
        );
        ensure!(
            !holds.contains(Holds::BOOL)
                || !matches!(class, Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR),
            "a boolean cannot be in the {class:?} storage class"
        );
        self.check_small_storage(class, data)?;
        if self.features.is_vulkan() { self.check_vulkan_variable(class, data) } else { Ok(()) }
    }

    fn check_initializer(&self, class: StorageClass, data: Id, initializer: Id) -> Checked {
        use StorageClass::*;
        let def = self.module.def(initializer);
        ensure!(
            def.op().is_constant()
                || self.variable(def).is_some_and(|variable| variable.class != Function)
                || def.op() == Op::ConstantFunctionPointerINTEL,
            "the initializer must be a constant or a global variable"
        );
        ensure!(def.ty() == data, "the initializer must have the type that the variable holds");
        let is_allowed = match class {
            Output | Private | Function => true,
            Input | PushConstant | TaskPayloadWorkgroupEXT => false,
            Workgroup if def.op() == Op::ConstantNull => true,
            _ => !self.features.is_vulkan(),
        };
        ensure!(is_allowed, "a {class:?} variable cannot have this initializer");
        Ok(())
    }

    /// Checks that a type of limited use is in a storage class that a capability opens to it.
    fn check_small_storage(&self, class: StorageClass, data: Id) -> Checked {
        use Capability::*;
        let facts = &self.types[data];
        if !facts.holds.intersects(Holds::LIMITED) {
            return Ok(());
        }
        let (for_8, for_16) = match class {
            StorageClass::Uniform if !self.is_decorated(facts.element, Decoration::BufferBlock) => {
                (UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess)
            }
            StorageClass::Uniform => (UniformAndStorageBuffer8BitAccess, StorageBuffer16BitAccess),
            StorageClass::StorageBuffer => (StorageBuffer8BitAccess, StorageBuffer16BitAccess),
            StorageClass::PushConstant => (StoragePushConstant8, StoragePushConstant16),
            StorageClass::Workgroup => {
                (WorkgroupMemoryExplicitLayout8BitAccessKHR, WorkgroupMemoryExplicitLayout16BitAccessKHR)
            }
            StorageClass::Input | StorageClass::Output => (Int8, StorageInputOutput16),
            _ => fail!(
                "an 8- or 16-bit type in the {class:?} storage class needs the Int8, Int16 or Float16 capability"
            ),
        };
        for (limited, bits, capability) in [(Holds::LIMITED_8, 8, for_8), (Holds::LIMITED_16, 16, for_16)] {
            if facts.holds.contains(limited) {
                self.require_capability(
                    format_args!("a type of {bits} bits in {class:?} storage"),
                    &[capability],
                )?;
            }
        }
        Ok(())
    }

    fn check_vulkan_variable(&self, class: StorageClass, data: Id) -> Checked {
        use StorageClass::*;
        let is_array = matches!(self.op_of(data), Op::TypeArray | Op::TypeRuntimeArray);
        let resource = if is_array { self.module.def(data).id(0) } else { data };
        match class {
            UniformConstant => ensure!(
                self.op_of(resource) != Op::TypeStruct && self.types[resource].holds.contains(Holds::OPAQUE),
                "in Vulkan, a UniformConstant variable must be an image, a sampler or their like, or an array of them"
            ),
            Uniform | StorageBuffer => ensure!(
                self.op_of(resource) == Op::TypeStruct,
                "in Vulkan, a {class:?} variable must be a struct or an array of structs"
            ),
            PushConstant => ensure!(
                self.op_of(data) == Op::TypeStruct,
                "in Vulkan, a PushConstant variable must be a struct"
            ),
            _ => {}
        }
        if self.op_of(data) == Op::TypeRuntimeArray {
            self.require_capability(
                format_args!("a variable that is a runtime array"),
                &[Capability::RuntimeDescriptorArray],
            )?;
            ensure!(
                matches!(class, StorageBuffer | Uniform | UniformConstant),
                "only descriptors may form a runtime array"
            );
        }
        if self.op_of(data) == Op::TypeStruct
            && self.module.def(data).ids().last().is_some_and(|last| self.op_of(last) == Op::TypeRuntimeArray)
        {
            ensure!(
                class == StorageBuffer
                    || class == Uniform
                        && (self.is_decorated(data, Decoration::BufferBlock)
                            || self.has_extension("SPV_EXT_shader_uniform_buffer_unsized_array"))
                    || matches!(class, ShaderRecordBufferKHR | NodePayloadAMDX),
                "in Vulkan, only a storage buffer may end in a runtime array"
            );
        }
        Ok(())
    }

    /// Checks the decorations that global variables, and the types that they hold, must have.
    pub(super) fn check_variable_decorations(&self) -> Checked {
        self.global_variables()
            .try_for_each(|(inst, variable)| at(inst, || self.check_decorations_of(variable)))
    }

    fn check_decorations_of(&self, Variable { id, class, data }: Variable) -> Checked {
        use StorageClass::*;
        let Some(data) = data else { return Ok(()) };
        let (facts, has) = (&self.types[data], |id, decoration| self.is_decorated(id, decoration));
        ensure!(
            !(facts.holds.contains(Holds::BOOL) && matches!(class, Input | Output))
                || has(id, Decoration::BuiltIn)
                || self.has_member_decorated(facts.element, Decoration::BuiltIn),
            "only a built-in {class:?} variable may hold a boolean"
        );
        ensure!(
            !self.is_imported(id)
                || self.module.def(id).op() != Op::Variable
                || self.module.def(id).operands().len() == 1,
            "an imported variable cannot have an initializer"
        );
        if !self.features.is_vulkan() {
            return Ok(());
        }
        ensure!(
            !matches!(class, Uniform | UniformConstant | StorageBuffer)
                || has(id, Decoration::DescriptorSet) && has(id, Decoration::Binding)
                || has(id, Decoration::BuiltIn),
            "in Vulkan, a {class:?} variable needs a DescriptorSet and a Binding"
        );
        ensure!(
            matches!(class, Input | Output)
                || !has(id, Decoration::Invariant) && !self.has_member_decorated(data, Decoration::Invariant),
            "in Vulkan, only inputs and outputs can be Invariant"
        );
        ensure!(
            !matches!(class, Uniform | StorageBuffer | PushConstant)
                || facts.holds.contains(Holds::BLOCK)
                    && (class == Uniform || !has(facts.element, Decoration::BufferBlock)),
            "in Vulkan, the struct of a {class:?} variable must be a Block"
        );
        Ok(())
    }

    pub(super) fn is_imported(&self, id: Id) -> bool {
        let linkage = self.decorations.get(self.module, id, Decoration::LinkageAttributes);
        linkage.and_then(<[u32]>::last) == Some(&(spirv::LinkageType::Import as u32))
    }
}
