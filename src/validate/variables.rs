//! Variables: what each storage class may hold, and the decorations that it needs (§3.3.8).

use spirv::{Capability, Decoration, Dim, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::operation::Operation;
use super::type_facts::{Holds, Marks};
use crate::ir::{Id, Inst, InstId};

/// The specification's limit (§2.17).
const MAX_GLOBALS: usize = 65_535;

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

    /// Whether `variable` is a struct, or an array of structs, with one of `marks`.
    pub(super) fn is_marked(&self, variable: Variable, marks: Marks) -> bool {
        variable.data.is_some_and(|data| self.types[self.types[data].element].marks.intersects(marks))
    }

    pub(super) fn global_variables(&self) -> impl Iterator<Item = (InstId, Variable)> {
        let find = || {
            let all = self
                .module
                .globals()
                .iter()
                .filter_map(|&inst| Some((inst, self.variable(self.module.inst(inst))?)));
            all.filter(|&(inst, _)| !self.is_excused(self.module.inst(inst))).collect()
        };
        self.variables.get_or_init(find).iter().copied()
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
                !matches!(class, Function | Private | Workgroup)
                    && (class == UniformConstant || !self.features.is_vulkan()),
                "a {class:?} variable needs a data type"
            );
            return Ok(());
        };
        self.expect_any_type(data)?;
        if let Some(initializer) = rest.next() {
            self.check_initializer(class, data, initializer)?;
        }
        let holds = self.types[data].holds;
        ensure!(
            !(is_untyped && class == Workgroup && self.features.is_shader())
                || self.types[data].marks.contains(Marks::BLOCK),
            "an untyped Workgroup variable must be a Block"
        );
        ensure!(
            class != TileImageEXT
                || is_untyped
                || self.dim_of(self.types[data].element) == Some(Dim::DimTileImageDataEXT),
            "only a tile image may be in the TileImageEXT storage class"
        );
        for (pointer, held) in [
            (Holds::BUFFER_POINTER, StorageBuffer),
            (Holds::WORKGROUP_POINTER, Workgroup),
            (Holds::OTHER_POINTER, Private),
        ] {
            if holds.contains(pointer) && self.is_logical(held) && !self.relaxes_pointers() {
                self.expect_variable_pointer(held)?;
                ensure!(
                    matches!(class, Function | Private),
                    "only a Function or Private variable may hold a logical pointer"
                );
            }
        }
        ensure!(
            !holds.intersects(Holds::COOPERATIVE | Holds::SUB_BYTE) || matches!(class, Function | Private),
            "only a Function or Private variable may hold a cooperative matrix, or floats of less than a byte"
        );
        ensure!(
            !holds.contains(Holds::BOOL)
                || !matches!(
                    class,
                    Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR | Image | AtomicCounter
                ),
            "a boolean cannot be in the {class:?} storage class"
        );
        self.check_small_storage(class, data)?;
        if self.features.is_vulkan() { self.check_vulkan_variable(class, data) } else { Ok(()) }
    }

    fn check_initializer(&self, class: StorageClass, data: Id, initializer: Id) -> Checked {
        use StorageClass::*;
        let def = self.module.def(initializer);
        ensure!(
            self.is_constant(initializer)
                || self.variable(def).is_some_and(|variable| variable.class != Function),
            "the initializer must be a constant or a global variable"
        );
        ensure!(def.ty() == data, "the initializer must have the type that the variable holds");
        let is_allowed = match class {
            Output | Private | Function => true,
            Input | TaskPayloadWorkgroupEXT | HitObjectAttributeNV | HitObjectAttributeEXT => false,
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
            StorageClass::Uniform if !self.types[facts.element].marks.contains(Marks::BUFFER_BLOCK) => {
                (UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess)
            }
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                (StorageBuffer8BitAccess, StorageBuffer16BitAccess)
            }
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
                !matches!(self.op_of(resource), Op::TypeStruct | Op::TypeArray | Op::TypeBufferEXT)
                    && self.types[resource].holds.contains(Holds::DESCRIPTOR),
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
            Input | Output => ensure!(
                !self.types[data].holds.intersects(Holds::ENCODED_FLOAT),
                "in Vulkan, an {class:?} variable cannot hold BFloat16 or 8-bit floats"
            ),
            _ => {}
        }
        let facts = &self.types[data];
        let is_laid_out = matches!(class, Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR)
            || class == Workgroup && facts.marks.contains(Marks::BLOCK);
        ensure!(
            !facts.holds.contains(Holds::LONG_VECTOR)
                || is_laid_out
                || matches!(class, Function | Private | Workgroup),
            "in Vulkan, a {class:?} variable cannot hold long vectors"
        );
        ensure!(
            !(facts.holds.contains(Holds::UNSIZED_VECTOR) && is_laid_out),
            "in Vulkan, a vector in a block must not have a specializable length"
        );
        self.check_no_layout(class, data)?;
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
            && self
                .module
                .def(data)
                .operands()
                .last()
                .is_some_and(|&last| self.op_of(Id(last)) == Op::TypeRuntimeArray)
        {
            ensure!(
                matches!(class, StorageBuffer | Uniform | NodePayloadAMDX),
                "in Vulkan, only a buffer may end in a runtime array"
            );
        }
        Ok(())
    }

    /// Checks that a type has offsets and strides only in a storage class that is laid out
    /// (Vulkan, "Explicit Layout").
    fn check_no_layout(&self, class: StorageClass, data: Id) -> Checked {
        use StorageClass::*;
        let facts = &self.types[data];
        let is_allowed = match class {
            Function | Private => !self.features.is_at_least(5),
            Workgroup => facts.marks.contains(Marks::BLOCK),
            UniformConstant => false,
            _ => true,
        };
        ensure!(
            is_allowed || !facts.holds.intersects(Holds::LAYOUT | Holds::BLOCK),
            "in Vulkan, the type of a {class:?} variable must have no explicit layout: no Block, Offset or stride"
        );
        Ok(())
    }

    /// Checks the decorations that global variables, and the types that they hold, must have.
    pub(super) fn check_variable_decorations(&self) -> Checked {
        self.global_variables().enumerate().try_for_each(|(earlier, (inst, variable))| {
            at(inst, || {
                ensure!(earlier < MAX_GLOBALS, "a module may have {MAX_GLOBALS} global variables at most");
                self.check_decorations_of(variable)
            })
        })
    }

    fn check_decorations_of(&self, variable @ Variable { id, class, data }: Variable) -> Checked {
        use StorageClass::*;
        let has = |id, decoration| self.is_decorated(id, decoration);
        let Some(data) = data else {
            ensure!(
                !self.features.is_vulkan() || has(id, Decoration::BuiltIn),
                "in Vulkan, only a heap may go without a data type"
            );
            return Ok(());
        };
        let facts = &self.types[data];
        ensure!(
            class != TileAttachmentQCOM
                || has(id, Decoration::DescriptorSet)
                    && has(id, Decoration::Binding)
                    && self.dim_of(data).is_none_or(|dim| dim == Dim::Dim2D),
            "a tile attachment must be 2D, and have a DescriptorSet and a Binding"
        );
        ensure!(
            !(facts.holds.contains(Holds::BOOL) && matches!(class, Input | Output))
                || has(id, Decoration::BuiltIn)
                || self.is_marked(variable, Marks::BUILT_IN),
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
        ensure!(class != TileImageEXT || has(id, Decoration::Location), "a tile image needs a Location");
        ensure!(
            matches!(class, Input | Output) || !facts.marks.contains(Marks::INVARIANT),
            "in Vulkan, only inputs and outputs can be Invariant"
        );
        ensure!(
            !matches!(class, Uniform | StorageBuffer | PushConstant)
                || self.is_marked(variable, Marks::ANY_BLOCK)
                    && (class == Uniform || !self.is_marked(variable, Marks::BUFFER_BLOCK)),
            "in Vulkan, the struct of a {class:?} variable must be a Block"
        );
        Ok(())
    }

    pub(super) fn is_imported(&self, id: Id) -> bool {
        let linkage = self.decorations.get(self.module, id, Decoration::LinkageAttributes);
        linkage.and_then(<[u32]>::last) == Some(&(spirv::LinkageType::Import as u32))
    }
}
