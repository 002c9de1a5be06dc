//! The offsets and strides of what is in buffers (Vulkan, "Offset and Stride Assignment").
//!
//! Types form a graph that can unfold exponentially, so the extent of each struct is found once,
//! and each is checked once for each set of rules and each offset within 16 bytes at which it lies.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, StorageClass};

use super::Options;
use super::checker::Checker;
use super::error::{Checked, Fault, at};
use super::type_facts::{Form, Holds, Marks};
use crate::grammar::{Section, newer};
use crate::ir::{Id, Inst, Type};

/// Which alignment the members of a block must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rules {
    Scalar,
    /// As GLSL's std430.
    Base,
    /// As GLSL's std140.
    Extended,
}

/// A flag, and how it sets its option.
type Flag = (&'static str, fn(&mut Options));

/// The flags that loosen the rules, the mildest first.
const FLAGS: [Flag; 4] = [
    ("--relax-block-layout", |options| options.relax_block_layout = true),
    ("--uniform-buffer-standard-layout", |options| options.uniform_buffer_standard_layout = true),
    ("--scalar-block-layout", |options| options.scalar_block_layout = true),
    ("--workgroup-scalar-block-layout", |options| options.workgroup_scalar_block_layout = true),
];

/// The layout decorations of one struct member.
#[derive(Clone, Copy, Debug, Default)]
struct Member {
    ty: Id,
    offset: Option<u32>,
    /// Whether the offset is stated, even if it is not known.
    has_offset: bool,
    matrix_stride: Option<u32>,
    is_row_major: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Extent {
    scalar_alignment: u64,
    base_alignment: u64,
    /// The same if vectors are aligned as their components, which spirv-val carries over to their struct.
    relaxed_alignment: u64,
    /// Up to the end of the last scalar. An array of unknown length counts as empty.
    size: u64,
}

/// The type inside the arrays of a member, then each array around it, with their extents.
type Levels = SmallVec<[(Id, Extent); 2]>;

/// An offset or stride, unless it is all ones, which spirv-val takes for one that is not known.
fn known(literal: u32) -> Option<u32> {
    (literal != u32::MAX).then_some(literal)
}

struct Layouts<'c, 'm> {
    checker: &'c Checker<'m>,
    structs: FxHashMap<Id, (Extent, Vec<Member>)>,
    /// Whether a vector need only be aligned as its components are.
    is_relaxed: bool,
    /// Structs to check, each with its offset within 16 bytes.
    pending: Vec<(Id, Rules, u64)>,
    seen: FxHashSet<(Id, Rules, u64)>,
}

impl Checker<'_> {
    pub(super) fn check_block_layouts(&self) -> Checked {
        if !self.features.is_vulkan() || self.features.options().skip_block_layout {
            return Ok(());
        }
        let mut layouts = Layouts {
            checker: self,
            structs: FxHashMap::default(),
            is_relaxed: false,
            pending: Vec::new(),
            seen: FxHashSet::default(),
        };
        for inst in self.module.globals().iter().map(|&inst| self.module.inst(inst)) {
            if inst.op() == Op::TypeStruct {
                layouts.measure(inst.result());
            }
        }
        let mut check = |class, ty| {
            layouts
                .check_block(class, ty, self.features.options())
                .map_err(|fault| layouts.suggest(fault, class, ty))
        };
        for (inst, variable) in self.global_variables() {
            let block = self.types[variable.data.unwrap_or_default()].element;
            if variable.class != StorageClass::UniformConstant {
                at(inst, || check(variable.class, block))?;
            }
        }
        // Other memory has the layout of the types that code reaches it with.
        if self
            .features
            .has_any(&[Capability::UntypedPointersKHR, Capability::PhysicalStorageBufferAddresses])
            || !self.module.section(Section::Extensions).is_empty() && self.features.has_named("AbortKHR")
        {
            for handle in self.module.instructions() {
                let inst = self.module.inst(handle);
                if let Some((class, ty)) = self.reached_type(inst).filter(|_| !self.is_excused(inst)) {
                    at(handle, || check(class, ty))?;
                }
            }
        }
        Ok(())
    }

    /// The storage class and the type that `inst` reaches through a physical or an untyped pointer.
    fn reached_type(&self, inst: Inst<'_>) -> Option<(StorageClass, Id)> {
        use Op::*;
        if let Some((class @ StorageClass::PhysicalStorageBuffer, Some(pointee))) =
            self.pointer_type(inst.ty())
        {
            return Some((class, pointee));
        }
        let (pointer, ty) = match inst.op() {
            // A message is laid out as freely as a heap of descriptors.
            Nop if inst.opcode() == newer::ABORT_KHR => {
                return Some((StorageClass::UniformConstant, inst.id(0)));
            }
            BufferPointerEXT => {
                return self.pointer_type(inst.ty()).and_then(|(class, ty)| Some((class, ty?)));
            }
            Load => (inst.id(0), inst.ty()),
            Store => (inst.id(0), self.module.type_of(inst.id(1))),
            UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | UntypedArrayLengthKHR => (inst.id(1), inst.id(0)),
            _ => return None,
        };
        let (class, pointee) = self.pointer_type(self.module.type_of(pointer))?;
        (pointee.is_none() || inst.op() > Store).then_some((class, ty))
    }

    /// The rules for the struct `block` in the storage class `class`, if it has an explicit layout.
    fn rules(&self, class: StorageClass, block: Id, options: &Options) -> Option<Rules> {
        use StorageClass::*;
        let is_block = self.types[block].holds.contains(Holds::BLOCK);
        let is_scalar = match class {
            PhysicalStorageBuffer | Uniform | StorageBuffer | PushConstant => options.scalar_block_layout,
            Workgroup if is_block => options.workgroup_scalar_block_layout,
            // The sizes of descriptors are the device's to say.
            UniformConstant => true,
            _ => return None,
        };
        let is_uniform_buffer = class == Uniform && self.types[block].marks.contains(Marks::BLOCK);
        Some(if is_scalar {
            Rules::Scalar
        } else if is_uniform_buffer && !options.uniform_buffer_standard_layout {
            Rules::Extended
        } else {
            Rules::Base
        })
    }
}

impl Layouts<'_, '_> {
    /// Finds the members and extent of a struct, whose own structs have been measured.
    fn measure(&mut self, id: Id) {
        let module = self.checker.module;
        let mut members: Vec<Member> =
            module.def(id).ids().map(|ty| Member { ty, ..Member::default() }).collect();
        for each in self.checker.decorations.of(module, id) {
            let Some(member) = each.member.and_then(|index| members.get_mut(index as usize)) else {
                continue;
            };
            match each.kind {
                Some(Decoration::Offset) => {
                    (member.has_offset, member.offset) = (true, known(each.parameters[0]))
                }
                Some(Decoration::OffsetIdEXT) => member.has_offset = true,
                Some(Decoration::MatrixStride) => {
                    member.matrix_stride = Some(each.parameters[0]).filter(|&stride| stride != 0)
                }
                Some(Decoration::RowMajor) => member.is_row_major = Some(true),
                Some(Decoration::ColMajor) => member.is_row_major = Some(false),
                _ => {}
            }
        }
        let mut whole = Extent { scalar_alignment: 1, base_alignment: 1, relaxed_alignment: 1, size: 0 };
        for member in &members {
            let extent = self.extents(member).last().map_or_else(Extent::default, |&(_, extent)| extent);
            whole.scalar_alignment = whole.scalar_alignment.max(extent.scalar_alignment);
            whole.base_alignment = whole.base_alignment.max(extent.base_alignment);
            whole.relaxed_alignment = whole.relaxed_alignment.max(extent.relaxed_alignment);
            whole.size = whole.size.max(extent.size.saturating_add(member.offset.unwrap_or(0).into()));
        }
        self.structs.insert(id, (whole, members));
    }

    fn stride(&self, array: Id) -> Option<u64> {
        self.checker
            .decorations
            .literal(self.checker.module, array, Decoration::ArrayStride)
            .and_then(known)
            .map(u64::from)
    }

    fn extents(&self, member: &Member) -> Levels {
        let module = self.checker.module;
        let inner = |&ty: &Id| {
            matches!(module.def(ty).op(), Op::TypeArray | Op::TypeRuntimeArray).then(|| module.def(ty).id(0))
        };
        let mut levels: Levels =
            std::iter::successors(Some(member.ty), inner).map(|ty| (ty, Extent::default())).collect();
        levels.reverse();
        let mut extent = self.element_extent(levels[0].0, member);
        levels[0].1 = extent;
        if levels.len() > 1 && self.checker.types[levels[0].0].form == Form::VECTOR {
            extent.relaxed_alignment = extent.base_alignment;
        }
        for (array, slot) in &mut levels[1..] {
            let before_last = module.member_count(*array).map(|length| length.saturating_sub(1));
            extent.size = before_last.map_or(0, |count| {
                count.saturating_mul(self.stride(*array).unwrap_or(0)).saturating_add(extent.size)
            });
            *slot = extent;
        }
        levels
    }

    /// The number of vectors that a matrix is stored as, and of components in each.
    fn matrix_vectors(&self, matrix: Id, member: &Member) -> (u32, u32) {
        let (columns, rows) = (self.checker.types[matrix].lanes, self.checker.rows(matrix));
        if member.is_row_major == Some(true) { (rows, columns) } else { (columns, rows) }
    }

    /// The extent of a type that is no array.
    fn element_extent(&self, ty: Id, member: &Member) -> Extent {
        let facts = &self.checker.types[ty];
        let scalar = u64::from(facts.width / 8).max(1);
        let vector = |lanes: u32| Extent {
            scalar_alignment: scalar,
            base_alignment: scalar * u64::from(lanes.min(4).next_power_of_two()),
            relaxed_alignment: scalar,
            size: scalar * u64::from(lanes),
        };
        match self.checker.module.ty(ty) {
            Type::Struct(_) => self.structs[&ty].0,
            Type::Pointer { .. } => {
                Extent { scalar_alignment: 8, base_alignment: 8, relaxed_alignment: 8, size: 8 }
            }
            Type::Matrix { .. } => {
                let (vectors, lanes) = self.matrix_vectors(ty, member);
                let before_last =
                    u64::from(vectors.saturating_sub(1)) * u64::from(member.matrix_stride.unwrap_or(0));
                let each = vector(lanes);
                Extent { size: before_last + each.size, relaxed_alignment: each.base_alignment, ..each }
            }
            _ => vector(facts.lanes),
        }
    }

    /// Adds to the fault of a block the first flag that would allow it.
    #[cold]
    fn suggest(&mut self, fault: Box<Fault>, class: StorageClass, block: Id) -> Box<Fault> {
        for (flag, set) in FLAGS {
            let mut options = *self.checker.features.options();
            set(&mut options);
            self.pending.clear();
            self.seen.clear();
            if self.check_block(class, block, &options).is_ok() {
                return fault.remark(format_args!("{flag} would allow the block"));
            }
        }
        fault
    }

    fn check_block(&mut self, class: StorageClass, block: Id, options: &Options) -> Checked {
        let Some(rules) = self.checker.rules(class, block, options) else { return Ok(()) };
        self.is_relaxed = options.relax_block_layout || self.checker.features.relaxed_block_layout();
        let levels = self.extents(&Member { ty: block, ..Member::default() });
        let element = levels[0].0;
        if !self.checker.types[element].marks.intersects(Marks::ANY_BLOCK) {
            levels[1..].iter().try_for_each(|&(array, _)| self.expect_stride(array))?;
        }
        if self.checker.op_of(element) == Op::TypeStruct {
            self.pending.push((element, rules, 0));
        }
        while let Some(next @ (ty, rules, start)) = self.pending.pop() {
            if self.seen.insert(next) {
                at(self.checker.module.def_id(ty), || self.check_struct(ty, rules, start))?;
            }
        }
        Ok(())
    }

    fn check_struct(&mut self, ty: Id, rules: Rules, start: u64) -> Checked {
        let mut members: SmallVec<[(usize, Member); 8]> =
            self.structs[&ty].1.iter().copied().enumerate().collect();
        members.sort_by_key(|(_, member)| member.offset);
        let mut free = 0;
        for (index, member) in members {
            let levels = self.extents(&member);
            self.check_stated(index, &member, &levels)?;
            let (element, offset) = (levels[0].0, member.offset.map_or(0, u64::from));
            if self.checker.op_of(element) == Op::TypeStruct {
                // The elements of an array repeat their offsets within 16 bytes after 16 at most.
                let step = levels.get(1).and_then(|&(array, _)| self.stride(array)).unwrap_or(0);
                let count = levels
                    .get(1)
                    .and_then(|&(array, _)| self.checker.module.member_count(array))
                    .unwrap_or(1);
                self.pending.extend(
                    (0..count.min(16)).map(|nth| (element, rules, (start + offset + nth * step) % 16)),
                );
            }
            if member.offset.is_some() {
                ensure!(
                    offset >= free,
                    "member {index} at offset {offset} overlaps the one before it, or its padding"
                );
                free = self.check_aligned(index, &member, &levels, rules, start)?;
                if self.checker.op_of(member.ty) == Op::TypeRuntimeArray {
                    free = u64::MAX;
                }
            }
        }
        Ok(())
    }

    fn check_stated(&self, index: usize, member: &Member, levels: &[(Id, Extent)]) -> Checked {
        ensure!(member.has_offset, "member {index} is in a block, so it needs an Offset");
        if self.checker.types[levels[0].0].form == Form::MATRIX {
            ensure!(
                member.matrix_stride.is_some() && member.is_row_major.is_some(),
                "member {index} is a matrix in a block, so it needs a MatrixStride, and RowMajor or ColMajor"
            );
        }
        levels[1..].iter().try_for_each(|&(array, _)| self.expect_stride(array))
    }

    fn expect_stride(&self, array: Id) -> Checked {
        let has = |stride| self.checker.is_decorated(array, stride);
        ensure!(
            has(Decoration::ArrayStride) || has(Decoration::ArrayStrideIdEXT),
            "the array {array} is laid out in memory, so it needs an ArrayStride"
        );
        Ok(())
    }

    /// Checks the offset and strides of a member, and gives the first offset that is free after it.
    fn check_aligned(
        &self,
        index: usize,
        member: &Member,
        levels: &[(Id, Extent)],
        rules: Rules,
        start: u64,
    ) -> Checked<u64> {
        let (extent, offset) = (levels[levels.len() - 1].1, member.offset.map_or(0, u64::from));
        let form = self.checker.types[member.ty].form;
        let is_padded =
            !form.intersects(Form::SCALAR | Form::VECTOR) && self.checker.pointer_type(member.ty).is_none();
        let alignment = match rules {
            Rules::Scalar => extent.scalar_alignment,
            Rules::Extended if is_padded && self.is_relaxed => extent.relaxed_alignment.next_multiple_of(16),
            Rules::Extended if is_padded => extent.base_alignment.next_multiple_of(16),
            _ if self.is_relaxed => extent.relaxed_alignment,
            _ => extent.base_alignment,
        };

        if form == Form::VECTOR && rules != Rules::Scalar && self.is_relaxed {
            let within = (start + offset) % 16;
            ensure!(
                offset.is_multiple_of(extent.scalar_alignment),
                "member {index} at offset {offset} must be aligned as its components are"
            );
            ensure!(
                within == 0 || within + extent.size <= 16,
                "member {index} at offset {offset} is a vector that straddles 16 bytes"
            );
        } else {
            ensure!(
                offset.is_multiple_of(alignment),
                "member {index} at offset {offset} must be aligned to {alignment} under the {rules:?} rules"
            );
        }
        if let Some(stride) =
            member.matrix_stride.filter(|_| self.checker.types[levels[0].0].form == Form::MATRIX)
        {
            ensure!(
                u64::from(stride).is_multiple_of(alignment),
                "the matrix stride of member {index} must be a multiple of {alignment} under the {rules:?} rules"
            );
            let vector = u64::from(self.matrix_vectors(levels[0].0, member).1) * extent.scalar_alignment;
            ensure!(
                u64::from(stride) >= vector,
                "the matrix stride of member {index} is less than its vectors' {vector} bytes"
            );
        }
        for (&(_, element), &(array, _)) in levels.iter().zip(&levels[1..]) {
            let Some(stride) = self.stride(array) else { continue };
            ensure!(
                stride.is_multiple_of(alignment),
                "the array stride of member {index} must be a multiple of {alignment} under the {rules:?} rules"
            );
            ensure!(
                stride >= element.size.max(1),
                "the array stride of member {index} is less than its element's {} bytes",
                element.size
            );
        }
        let end = offset.saturating_add(extent.size);
        Ok(if is_padded && rules != Rules::Scalar {
            end.checked_next_multiple_of(alignment).unwrap_or(end)
        } else {
            end
        })
    }
}
