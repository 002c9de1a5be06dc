//! Loads, stores, copies and their memory operands (§3.2.25, §3.3.8).

use spirv::{BuiltIn, Capability, Decoration, MemoryAccess, Op, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::limits::Limit;
use super::operation::Operation;
use super::stages::Stages;
use super::type_facts::{Form, Holds, Marks};
use crate::ir::{Id, Type};

/// The pointers that one mask of memory operands is about.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub written: Option<StorageClass>,
    pub read: Option<StorageClass>,
}

impl Access {
    /// A load from `class`, or else a store to it.
    pub fn of(class: StorageClass, is_load: bool) -> Self {
        Access { read: is_load.then_some(class), written: (!is_load).then_some(class) }
    }
}

impl Checker<'_> {
    pub(super) fn check_transfer(&self, it: Operation<'_>) -> Checked {
        let (class, pointee) = self.pointer(it.id(0))?;
        ensure!(
            !self.is_logical(class) || self.op_of(it.id(0)) != Op::Undef || it.op > Op::Store,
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
            if class == StorageClass::Output && self.features.is_vulkan() {
                self.limit(Limit::only(!Stages::MESH_EXT, "a load from an output"));
            }
            if pointee.is_none() {
                self.check_heap_access(it)?;
            }
            return self.check_memory_operands(&it.operands[1..], Access::of(class, true)).map(drop);
        }
        if it.op == Op::Store {
            self.check_writable(it.id(0), class)?;
            let ty = self.module.type_of(it.id(1));
            ensure!(
                pointee.is_none_or(|pointee| pointee == ty
                    || self.features.options().relax_struct_store && self.have_same_layout(pointee, ty)),
                "the object must have the type that the pointer points to"
            );
            ensure!(
                !(self.types[ty].holds.contains(Holds::OPAQUE)
                    && self.is_immutable_handle(self.types[ty].element)),
                "in Vulkan, an image, a sampler or an acceleration structure cannot be stored"
            );
            ensure!(self.op_of(ty) != Op::TypeVoid, "a void value cannot be stored");
            self.check_moved_type(ty, class, &it.operands[2..])?;
            return self.check_memory_operands(&it.operands[2..], Access::of(class, false)).map(drop);
        }
        self.check_copy(it, class, pointee)
    }

    /// Checks that a value of type `ty` can be loaded from or stored to `class` with these memory operands.
    #[inline]
    fn check_moved_type(&self, ty: Id, class: StorageClass, memory: &[u32]) -> Checked {
        let facts = &self.types[ty];
        self.check_alignment(ty, class, memory)?;
        ensure!(
            !facts.holds.intersects(Holds::LIMITED)
                || facts.form.intersects(Form::SCALAR | Form::VECTOR | Form::MATRIX),
            "8- and 16-bit storage types can only be moved as scalars, vectors and matrices"
        );
        Ok(())
    }

    #[inline]
    fn check_alignment(&self, ty: Id, class: StorageClass, memory: &[u32]) -> Checked {
        ensure!(
            class != StorageClass::PhysicalStorageBuffer
                || matches!(*memory, [mask, alignment, ..] if mask & MemoryAccess::ALIGNED.bits() != 0 && alignment >= self.types[ty].largest.into()),
            "an access to PhysicalStorageBuffer must be Aligned, at least as its scalars are"
        );
        Ok(())
    }

    /// A descriptor without a binding must come from the heap of its kind (SPV_EXT_descriptor_heap).
    pub(super) fn check_heap_access(&self, it: Operation<'_>) -> Checked {
        let heap = match self.op_of(it.ty) {
            Op::TypeSampler => BuiltIn::SamplerHeapEXT,
            Op::TypeImage | Op::TypeAccelerationStructureKHR => BuiltIn::ResourceHeapEXT,
            _ if it.op == Op::BufferPointerEXT => BuiltIn::ResourceHeapEXT,
            _ => return Ok(()),
        };
        let root = self.root(it.id(0));
        ensure!(
            !self.features.is_vulkan()
                || self.op_of(root) != Op::UntypedVariableKHR
                || self.is_decorated(root, Decoration::Binding)
                || self.decorations.literal(self.module, root, Decoration::BuiltIn) == Some(heap as u32),
            "the pointer must lead into a variable that has a Binding or is the {heap:?}"
        );
        Ok(())
    }

    fn is_immutable_handle(&self, ty: Id) -> bool {
        use Op::*;
        matches!(self.op_of(ty), TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR)
            && self.features.is_vulkan()
            && !self.is_before_legalization()
            && !self.features.has(spirv::Capability::BindlessTextureNV)
    }

    /// Whether two struct types have the same members, or such structs as members, at no different offsets.
    fn have_same_layout(&self, one: Id, other: Id) -> bool {
        let offsets = |ty| {
            let all =
                self.decorations.of(self.module, ty).filter(|each| each.kind == Some(Decoration::Offset));
            all.map(|each| (each.member, each.parameters)).collect::<rustc_hash::FxHashMap<_, _>>()
        };
        self.match_pairwise(one, other, |one, other, pending| {
            match (self.module.ty(one), self.module.ty(other)) {
                (Type::Struct(a), Type::Struct(b)) if a.len() == b.len() => {
                    pending.extend(a.iter().zip(b).map(|(&a, &b)| (Id(a), Id(b))));
                    let theirs = offsets(other);
                    offsets(one)
                        .iter()
                        .all(|(member, offset)| theirs.get(member).is_none_or(|other| other == offset))
                }
                _ => false,
            }
        })
    }

    #[inline]
    fn check_writable(&self, pointer: Id, class: StorageClass) -> Checked {
        use StorageClass::*;
        ensure!(
            !matches!(class, UniformConstant | Input | PushConstant | ShaderRecordBufferKHR),
            "the {class:?} storage class is read-only"
        );
        if class == HitAttributeKHR {
            self.limit(Limit::only(Stages::INTERSECTION, "a store to a hit attribute"));
        }
        if class == Uniform && self.features.is_vulkan() {
            let variable = self.variable(self.module.def(self.root(pointer)));
            ensure!(
                !variable.is_some_and(|variable| self.is_marked(variable, Marks::BLOCK)),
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
            self.check_copied_size(it.id(2), [class, source_class])?;
        }
        let masks = &it.operands[if it.op == Op::CopyMemory { 2 } else { 3 }..];
        let (written, read) = (Some(class), Some(source_class));
        let copied = target.or(source).unwrap_or_default();
        let both = if class == StorageClass::PhysicalStorageBuffer { class } else { source_class };
        self.check_alignment(copied, both, masks)?;
        if masks.len() <= mask_words(masks) {
            return self.check_memory_operands(masks, Access { written, read }).map(drop);
        }
        ensure!(self.features.two_memory_operands(), "a second mask of memory operands needs SPIR-V 1.4");
        let second = self.check_memory_operands(masks, Access { written, read: None })?;
        self.check_alignment(copied, both, second)?;
        self.check_memory_operands(second, Access { written: None, read }).map(drop)
    }

    /// A shader copies whole words, unless both storage classes have narrower types.
    fn check_copied_size(&self, size: Id, classes: [StorageClass; 2]) -> Checked {
        let Some(size) = self.module.int_constant(size).filter(|_| self.features.is_shader()) else {
            return Ok(());
        };
        let takes = |bits: u32| classes.iter().all(|&class| self.may_store_narrow(class, bits));
        ensure!(
            size % 4 == 0 || takes(8) || size % 2 == 0 && takes(16),
            "the size must be a multiple of 4, unless both storage classes can hold 8- or 16-bit types"
        );
        Ok(())
    }

    fn may_store_narrow(&self, class: StorageClass, bits: u32) -> bool {
        use Capability::*;
        let [for_8, for_16] = match class {
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                [StorageBuffer8BitAccess, StorageBuffer16BitAccess]
            }
            StorageClass::Uniform => [UniformAndStorageBuffer8BitAccess, UniformAndStorageBuffer16BitAccess],
            StorageClass::PushConstant => [StoragePushConstant8, StoragePushConstant16],
            StorageClass::Workgroup => {
                [WorkgroupMemoryExplicitLayout8BitAccessKHR, WorkgroupMemoryExplicitLayout16BitAccessKHR]
            }
            StorageClass::Input | StorageClass::Output => [Int8, StorageInputOutput16],
            _ => [Int8, Int16],
        };
        self.features.has(for_8)
            || self.features.has(Int8)
            || bits == 16 && self.features.has_any(&[for_16, Int16])
    }

    pub(super) fn check_asynchronous_copy(&self, it: Operation<'_>) -> Checked {
        use StorageClass::*;
        let ((to, target), (from, source)) = (self.pointer(it.id(1))?, self.pointer(it.id(2))?);
        ensure!(target == source, "both pointers must point to the same type");
        ensure!(
            matches!((to, from), (Workgroup, CrossWorkgroup) | (CrossWorkgroup, Workgroup)),
            "the copy must be between Workgroup and CrossWorkgroup storage"
        );
        Ok(())
    }

    /// Checks that a pipe is read or written as its access qualifier allows.
    pub(super) fn check_pipe_access(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let wanted = match it.op {
            IsValidReserveId | GetNumPipePackets | GetMaxPipePackets => return Ok(()),
            ReadPipe
            | ReservedReadPipe
            | ReserveReadPipePackets
            | CommitReadPipe
            | GroupReserveReadPipePackets
            | GroupCommitReadPipe => spirv::AccessQualifier::ReadOnly,
            _ => spirv::AccessQualifier::WriteOnly,
        };
        let pipe = it.id(usize::from(it.op >= GroupReserveReadPipePackets));
        ensure!(
            self.module.def(self.module.type_of(pipe)).word(0) == wanted as u32,
            "the pipe must be {wanted:?}"
        );
        Ok(())
    }

    /// Checks the mask that `words` start with, if there is one, and gives the words after its parameters.
    #[inline]
    pub(super) fn check_memory_operands<'w>(&self, words: &'w [u32], access: Access) -> Checked<&'w [u32]> {
        use StorageClass::*;
        let Some(mask) = words.first().copied().map(MemoryAccess::from_bits_retain) else { return Ok(words) };
        let mut classes = access.written.into_iter().chain(access.read);
        ensure!(
            mask.contains(MemoryAccess::ALIGNED)
                || classes.clone().all(|class| class != PhysicalStorageBuffer),
            "an access to PhysicalStorageBuffer must be Aligned"
        );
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
