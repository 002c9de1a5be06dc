//! Type declarations (§2.8, §3.3.6).

use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::pattern::{FLOAT_VECTOR, INT, INT32, NUMBER, SCALAR};
use super::type_facts::{Holds, Marks, microscaled_width};
use crate::grammar;
use crate::ir::{Id, Inst, Type};

/// The types that must be unique, by their opcode and operands.
pub(super) type Declared<'m> = FxHashMap<(Op, &'m [u32]), Id>;

/// The specification's limits (§2.17).
const MAX_MEMBERS: usize = 16_383;
const MAX_PARAMETERS: usize = 255;
const MAX_DEPTH: u32 = 255;

impl<'m> Checker<'m> {
    pub(super) fn check_type(&self, inst: Inst<'m>, declared: &mut Declared<'m>) -> Checked {
        use Op::*;
        let may_repeat = matches!(
            inst.op(),
            TypeArray
                | TypeRuntimeArray
                | TypeNodePayloadArrayAMDX
                | TypeStruct
                | TypePointer
                | TypeUntypedPointerKHR
        );
        if !may_repeat && let Some(twin) = declared.insert((inst.op(), inst.operands()), inst.result()) {
            fail!("the same type is already declared as {twin}");
        }
        match inst.op() {
            TypeInt => {
                let (width, signedness) = (inst.word(0), inst.word(1));
                ensure!(
                    self.features.may_declare_int(width),
                    "no declared capability allows {width}-bit integers"
                );
                ensure!(signedness <= 1 || width != 32, "the signedness must be 0 or 1");
                ensure!(
                    signedness == 0 || width != 32 || !self.features.has(spirv::Capability::Kernel),
                    "the signedness must be 0 in a kernel"
                );
            }
            TypeFloat if self.types[inst.result()].holds.contains(Holds::MICROSCALED) => {
                ensure!(
                    microscaled_width(inst.word(1)) == Some(inst.word(0)),
                    "the encoding has another width"
                )
            }
            TypeFloat => {
                let Type::Float(format) = self.module.ty(inst.result()) else {
                    fail!("there is no such floating-point format")
                };
                ensure!(
                    self.features.may_declare_float(format),
                    "no declared capability allows {format:?} floats"
                );
            }
            TypeVector => self.check_vector(inst)?,
            TypeVectorIdEXT => {
                self.expect_type(
                    inst.id(0),
                    if self.may_have_long_vectors() { SCALAR } else { NUMBER },
                    "the component type",
                )?;
                self.expect(inst.id(1), INT32.constant(), "the component count")?;
                ensure!(self.module.int_constant(inst.id(1)) != Some(0), "a vector cannot have 0 components");
            }
            TypeMatrix => {
                self.expect_type(inst.id(0), FLOAT_VECTOR, "the column type")?;
                ensure!(self.op_of(inst.id(0)) == TypeVector, "the column type must be an OpTypeVector");
                ensure!((2..=4).contains(&inst.word(1)), "a matrix must have 2, 3 or 4 columns");
            }
            TypeImage => self.check_image_type(inst)?,
            TypeSampledImage => self.check_sampled_image_type(inst)?,
            TypeArray | TypeRuntimeArray => self.check_array(inst)?,
            TypeStruct => self.check_struct(inst)?,
            TypePointer | TypeUntypedPointerKHR => {
                inst.ids().try_for_each(|pointee| self.expect_any_type(pointee))?;
                self.check_storage_class(inst.word(0))?;
                if inst.op() == TypeUntypedPointerKHR && self.features.is_vulkan() {
                    self.check_untyped_class(inst.word(0))?;
                }
            }
            TypeFunction => {
                self.expect_any_type(inst.id(0))?;
                inst.ids().skip(1).try_for_each(|parameter| self.expect_data_type(parameter))?;
                ensure!(
                    inst.operands().len() <= 1 + MAX_PARAMETERS,
                    "a function may have {MAX_PARAMETERS} parameters at most"
                );
            }
            TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV => self.check_cooperative_type(inst)?,
            TypeTensorARM => self.check_arm_tensor_type(inst)?,
            TypeGraphARM => self.check_graph_type(inst)?,
            TypeBufferEXT => ensure!(
                matches!(
                    StorageClass::from_u32(inst.word(0)),
                    Some(StorageClass::Uniform | StorageClass::StorageBuffer)
                ),
                "a buffer must be in Uniform or StorageBuffer storage"
            ),
            TypeTensorLayoutNV | TypeTensorViewNV => self.check_tensor_type(inst)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn expect_any_type(&self, id: Id) -> Checked {
        ensure!(grammar::info(self.op_of(id)).is_type, "{id} must be a type");
        Ok(())
    }

    fn expect_data_type(&self, id: Id) -> Checked {
        ensure!(self.op_of(id) != Op::TypeVoid, "{id} must not be the void type");
        self.expect_any_type(id)
    }

    fn check_vector(&self, inst: Inst<'_>) -> Checked {
        if !(self.features.has(Capability::MaskedGatherScatterINTEL)
            && self.module.is_pointer_type(inst.id(0)))
        {
            self.expect_type(inst.id(0), SCALAR, "the component type")?;
        }
        match inst.word(1) {
            2..=4 => Ok(()),
            1.. if self.may_have_long_vectors() => Ok(()),
            8 | 16 => self.require_capability(format_args!("a vector of 8 or 16"), &[Capability::Vector16]),
            count => fail!("a vector cannot have {count} components"),
        }
    }

    pub(super) fn may_have_long_vectors(&self) -> bool {
        self.features.has_any(&[Capability::LongVectorEXT, Capability::VectorAnyINTEL])
    }

    fn check_array(&self, inst: Inst<'_>) -> Checked {
        let element = inst.id(0);
        self.expect_data_type(element)?;
        ensure!(
            !self.features.is_vulkan() || self.op_of(element) != Op::TypeRuntimeArray,
            "in Vulkan, an array's element must not be a runtime array"
        );
        ensure!(
            !(self.features.is_shader()
                && self.types[element].marks.intersects(Marks::ANY_BLOCK)
                && self.is_decorated(inst.result(), Decoration::ArrayStride)),
            "an array of blocks must not have an ArrayStride"
        );
        if inst.op() == Op::TypeArray {
            self.expect(inst.id(1), INT.constant(), "the length")?;
            ensure!(
                self.module.int_value(inst.id(1)).is_none_or(|length| length > 0),
                "the length must be at least 1"
            );
        }
        Ok(())
    }

    fn check_struct(&self, inst: Inst<'_>) -> Checked {
        let (id, count) = (inst.result(), inst.operands().len());
        ensure!(count <= MAX_MEMBERS, "a struct may have {MAX_MEMBERS} members at most");
        ensure!(self.types[id].depth <= MAX_DEPTH, "structs may nest {MAX_DEPTH} deep at most");
        let is_block = self.types[id].marks.intersects(Marks::ANY_BLOCK);
        for (index, member) in inst.ids().enumerate() {
            self.expect_data_type(member)?;
            ensure!(
                !self.types[member].marks.contains(Marks::BUILT_IN),
                "a struct of built-ins cannot be a member"
            );
            ensure!(
                !is_block || !self.types[member].holds.contains(Holds::BLOCK),
                "a block must not hold another block"
            );
            if self.features.is_vulkan() && self.op_of(member) == Op::TypeRuntimeArray {
                ensure!(
                    index + 1 == count && is_block,
                    "in Vulkan, a runtime array may only be the last member of a block"
                );
            }
        }
        let may_hold_handles = self.is_before_legalization()
            || self.features.has_any(&[Capability::BindlessTextureNV, Capability::DescriptorHeapEXT]);
        ensure!(
            !self.features.is_vulkan() || may_hold_handles || !self.types[id].holds.contains(Holds::HANDLE),
            "in Vulkan, a struct must not hold an opaque type"
        );
        if self.types[id].marks.contains(Marks::BUILT_IN) {
            let builtins =
                self.decorations.of(self.module, id).filter(|each| each.kind == Some(Decoration::BuiltIn));
            ensure!(builtins.count() >= count, "if one member is a BuiltIn, all must be");
        }
        Ok(())
    }

    fn check_storage_class(&self, word: u32) -> Checked {
        use StorageClass::*;
        let is_foreign = matches!(
            StorageClass::from_u32(word),
            Some(
                CrossWorkgroup
                    | Generic
                    | AtomicCounter
                    | CodeSectionINTEL
                    | DeviceOnlyALTERA
                    | HostOnlyALTERA
            )
        );
        ensure!(!(self.features.is_vulkan() && is_foreign), "Vulkan does not have this storage class");
        Ok(())
    }

    /// In Vulkan, an untyped pointer must lead to something with an explicit layout.
    fn check_untyped_class(&self, word: u32) -> Checked {
        use StorageClass::*;
        let needed = match StorageClass::from_u32(word) {
            Some(StorageBuffer | PhysicalStorageBuffer | Uniform | PushConstant) => return Ok(()),
            Some(Workgroup) => Capability::WorkgroupMemoryExplicitLayoutKHR,
            Some(UniformConstant | Image) => Capability::DescriptorHeapEXT,
            _ => fail!("in Vulkan, an untyped pointer cannot be in this storage class"),
        };
        self.require_capability(format_args!("an untyped pointer in this storage class"), &[needed])
    }

    pub(super) fn check_forward_pointer(&self, inst: Inst<'_>) -> Checked {
        let Some((class, pointee)) = self.pointer_type(inst.id(0)) else {
            fail!("{} must be a pointer type", inst.id(0))
        };
        ensure!(class as u32 == inst.word(1), "the storage class must be that of the pointer type");
        ensure!(
            pointee.is_none_or(|ty| self.op_of(ty) == Op::TypeStruct),
            "a forward pointer must point to a struct"
        );
        ensure!(
            !self.features.is_vulkan() || class == StorageClass::PhysicalStorageBuffer,
            "in Vulkan, a forward pointer must be in the PhysicalStorageBuffer storage class"
        );
        Ok(())
    }

    fn check_tensor_type(&self, inst: Inst<'_>) -> Checked {
        self.expect(inst.id(0), INT32, "the number of dimensions")?;
        let dimensions = self.module.int_constant(inst.id(0));
        ensure!(dimensions.is_none_or(|count| (1..=5).contains(&count)), "a tensor has 1 to 5 dimensions");
        if inst.op() == Op::TypeTensorLayoutNV {
            self.expect(inst.id(1), INT32, "the clamp mode")?;
            let mode = self.module.int_constant(inst.id(1)).unwrap_or(0);
            ensure!(spirv::TensorClampMode::from_u32(mode as u32).is_some(), "{mode} is not a clamp mode");
            return Ok(());
        }
        self.expect(inst.id(1), super::pattern::BOOL, "HasDimensions")?;
        let count = inst.operands().len() as u64 - 2;
        ensure!(
            dimensions.is_none_or(|dimensions| dimensions == count),
            "there must be one index for each dimension"
        );
        let mut seen = 0u64;
        for index in inst.ids().skip(2) {
            self.expect(index, INT32, "each index")?;
            if let Some(index) = self.module.int_constant(index) {
                ensure!(index < count.min(64) && seen >> index & 1 == 0, "the indices must be a permutation");
                seen |= 1 << index;
            }
        }
        Ok(())
    }
}
