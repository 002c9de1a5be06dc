//! What rules ask about a type, worked out once for each, so that no rule walks a type or its
//! decorations.

use std::ops::Index;

use spirv::{Decoration, Op, StorageClass};

use crate::analysis::{Decorations, Features};
use crate::grammar;
use crate::ir::{Id, Inst, Module};

bitflags::bitflags! {
    /// What the scalars of a type are.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Class: u8 {
        const BOOL = 1;
        const SIGNED = 1 << 1;
        const UNSIGNED = 1 << 2;
        const FLOAT = 1 << 3;
        const INT = Self::SIGNED.bits() | Self::UNSIGNED.bits();
        const NUMBER = Self::INT.bits() | Self::FLOAT.bits();
    }

    /// How the scalars of a type are arranged.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Form: u8 {
        const SCALAR = 1;
        const VECTOR = 1 << 1;
        const MATRIX = 1 << 2;
        const COOPERATIVE = 1 << 3;
    }

    /// What a type is or has inside it. Pointers are not followed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Holds: u32 {
        const BOOL = 1;
        const LIMITED_8 = 1 << 1;
        const LIMITED_16 = 1 << 2;
        const RUNTIME_ARRAY = 1 << 3;
        /// An image, a sampler, an acceleration structure or their like.
        const OPAQUE = 1 << 4;
        const COOPERATIVE = 1 << 5;
        /// A struct decorated `Block` or `BufferBlock`.
        const BLOCK = 1 << 6;
        /// Something that `OpConstantNull` cannot be.
        const NO_NULL = 1 << 7;
        /// A pointer into `StorageBuffer` storage.
        const BUFFER_POINTER = 1 << 8;
        const WORKGROUP_POINTER = 1 << 9;
        const PHYSICAL_POINTER = 1 << 10;
        const OTHER_POINTER = 1 << 11;
        const MATRIX = 1 << 12;
        /// A float with an encoding of its own, such as BFloat16, which has no arithmetic.
        const ENCODED_FLOAT = 1 << 13;
        /// A vector of more than four components.
        const LONG_VECTOR = 1 << 14;
        /// An offset or a stride.
        const LAYOUT = 1 << 15;
        /// An opaque type that is neither a tensor nor one of ray tracing.
        const HANDLE = 1 << 16;
        /// What a descriptor heap holds.
        const DESCRIPTOR = 1 << 17;
        /// A float of SPV_EXT_ocp_microscaling_types, and one of those with fewer than 8 bits.
        const MICROSCALED = 1 << 18;
        const SUB_BYTE = 1 << 19;
        /// A vector whose length is specializable.
        const UNSIZED_VECTOR = 1 << 20;
        const LIMITED = Self::LIMITED_8.bits() | Self::LIMITED_16.bits();
    }

    /// The decorations of a struct, and those that any of its members has.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Marks: u8 {
        const BLOCK = 1;
        const BUFFER_BLOCK = 1 << 1;
        const BUILT_IN = 1 << 2;
        const INVARIANT = 1 << 3;
        const LOCATION = 1 << 4;
        const OFFSET = 1 << 5;
        const ANY_BLOCK = Self::BLOCK.bits() | Self::BUFFER_BLOCK.bits();
    }
}

/// A summary of one type. Any other id has the default, which no pattern of scalars matches.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TypeFacts {
    pub class: Class,
    pub form: Form,
    pub marks: Marks,
    /// The size in bytes of the largest scalar or address inside it.
    pub largest: u8,
    pub holds: Holds,
    /// The width of a scalar in bits; 0 for a boolean.
    pub width: u32,
    /// 1 for a scalar, the components of a vector, the columns of a matrix; 0 if not known.
    pub lanes: u32,
    /// How deep structs nest in it.
    pub depth: u32,
    /// The type of a scalar.
    pub scalar: Id,
    /// The type inside any arrays: the type itself, if it is no array.
    pub element: Id,
}

/// The width of the floats with `encoding`, if it is of SPV_EXT_ocp_microscaling_types.
pub(super) fn microscaled_width(encoding: u32) -> Option<u32> {
    match grammar::newer::enumerant(grammar::Kind::FPEncoding, encoding)?.name {
        "Float4E2M1EXT" => Some(4),
        "Float6E2M3EXT" | "Float6E3M2EXT" => Some(6),
        _ => Some(8),
    }
}

/// The facts of a module's types, by id.
pub(super) struct Types<'m> {
    module: &'m Module,
    /// By the handle of the declaration, up to the last.
    facts: Vec<TypeFacts>,
    none: TypeFacts,
}

impl Index<Id> for Types<'_> {
    type Output = TypeFacts;

    #[inline]
    fn index(&self, id: Id) -> &TypeFacts {
        self.facts.get(self.module.def_id(id).index()).unwrap_or(&self.none)
    }
}

impl<'m> Types<'m> {
    pub fn new(module: &'m Module, features: &Features, decorations: &Decorations) -> Self {
        let end = module.globals().iter().max().map_or(0, |last| last.index() + 1);
        let mut types = Types { module, facts: vec![TypeFacts::default(); end], none: TypeFacts::default() };
        for &handle in module.globals() {
            let inst = module.inst(handle);
            if inst.ty() != Id::NONE || !grammar::info(inst.op()).is_type {
                continue;
            }
            let mut facts = types.derive(features, inst);
            if matches!(inst.op(), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray) {
                for each in decorations.of(module, inst.result()) {
                    facts.decorate(each.kind, each.member.is_some());
                }
            }
            types.facts[handle.index()] = facts;
        }
        types
    }

    /// The facts of a part of a type, which may be a pointer type that is declared later.
    fn part(&self, id: Id) -> TypeFacts {
        if self.module.is_pointer_type(id) { TypeFacts::of_pointer(self.module.def(id)) } else { self[id] }
    }

    fn derive(&self, features: &Features, inst: Inst<'_>) -> TypeFacts {
        let (module, id) = (self.module, inst.result());
        let holding = |holds| TypeFacts { holds, element: id, ..TypeFacts::default() };
        let scalar = |class, width: u32, holds| TypeFacts {
            class,
            form: Form::SCALAR,
            largest: width.min(128).div_ceil(8) as u8,
            width,
            lanes: 1,
            scalar: id,
            ..holding(holds)
        };
        let number = |class| {
            let limited = if inst.word(0) == 8 { Holds::LIMITED_8 } else { Holds::LIMITED_16 };
            let mut holds = if features.is_limited_use(module.ty(id)) { limited } else { Holds::empty() };
            holds.set(Holds::ENCODED_FLOAT, class == Class::FLOAT && inst.operands().len() > 1);
            if holds.contains(Holds::ENCODED_FLOAT) && microscaled_width(inst.word(1)).is_some() {
                holds |=
                    if inst.word(0) < 8 { Holds::MICROSCALED | Holds::SUB_BYTE } else { Holds::MICROSCALED };
            }
            scalar(class, inst.word(0), holds)
        };
        let first = || self.part(inst.id(0));
        let arranged = |form, lanes, more| TypeFacts {
            form,
            lanes,
            element: id,
            holds: first().holds | more,
            ..first()
        };
        let vector = |lanes| match lanes {
            0 => arranged(Form::VECTOR, lanes, Holds::UNSIZED_VECTOR),
            1..=4 => arranged(Form::VECTOR, lanes, Holds::empty()),
            _ => arranged(Form::VECTOR, lanes, Holds::LONG_VECTOR),
        };
        let array = |more| {
            let TypeFacts { element, largest, holds, .. } = first();
            TypeFacts { element, largest, ..holding(holds | more) }
        };
        match inst.op() {
            Op::TypeBool => scalar(Class::BOOL, 0, Holds::BOOL),
            Op::TypeInt => number(if inst.word(1) == 0 { Class::UNSIGNED } else { Class::SIGNED }),
            Op::TypeFloat => number(Class::FLOAT),
            Op::TypeVector => vector(inst.word(1)),
            Op::TypeVectorIdEXT => vector(module.int_constant(inst.id(1)).unwrap_or(0) as u32),
            Op::TypeMatrix => arranged(Form::MATRIX, inst.word(1), Holds::MATRIX),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => {
                arranged(Form::COOPERATIVE, 0, Holds::COOPERATIVE)
            }
            Op::TypeArray => array(Holds::empty()),
            Op::TypeRuntimeArray => array(Holds::RUNTIME_ARRAY | Holds::NO_NULL),
            Op::TypeStruct => inst.ids().map(|member| self.part(member)).fold(
                TypeFacts { depth: 1, ..holding(Holds::empty()) },
                |whole, part| TypeFacts {
                    holds: whole.holds | part.holds,
                    largest: whole.largest.max(part.largest),
                    depth: whole.depth.max(part.depth + 1),
                    ..whole
                },
            ),
            Op::TypePointer | Op::TypeUntypedPointerKHR => TypeFacts::of_pointer(inst),
            Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue => holding(Holds::OPAQUE),
            // Only a tensor with a shape has a value.
            Op::TypeTensorARM if inst.operands().len() == 3 => holding(Holds::OPAQUE | Holds::DESCRIPTOR),
            Op::TypeVoid | Op::TypeFunction | Op::TypeTensorLayoutNV | Op::TypeTensorViewNV => {
                holding(Holds::NO_NULL)
            }
            Op::TypeRayQueryKHR | Op::TypeHitObjectNV | Op::TypeHitObjectEXT => {
                holding(Holds::OPAQUE | Holds::NO_NULL)
            }
            Op::TypeAccelerationStructureKHR | Op::TypeTensorARM => {
                holding(Holds::OPAQUE | Holds::NO_NULL | Holds::DESCRIPTOR)
            }
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeBufferEXT => {
                holding(Holds::OPAQUE | Holds::HANDLE | Holds::NO_NULL | Holds::DESCRIPTOR)
            }
            _ => holding(Holds::OPAQUE | Holds::HANDLE | Holds::NO_NULL),
        }
    }
}

impl TypeFacts {
    fn of_pointer(inst: Inst<'_>) -> Self {
        let holds = match StorageClass::from_u32(inst.word(0)) {
            Some(StorageClass::PhysicalStorageBuffer) => Holds::PHYSICAL_POINTER | Holds::NO_NULL,
            Some(StorageClass::StorageBuffer) => Holds::BUFFER_POINTER,
            Some(StorageClass::Workgroup) => Holds::WORKGROUP_POINTER,
            _ => Holds::OTHER_POINTER,
        };
        TypeFacts { holds, largest: 8, element: inst.result(), ..TypeFacts::default() }
    }

    fn decorate(&mut self, kind: Option<Decoration>, is_member: bool) {
        use Decoration::*;
        let (marks, holds) = match (kind, is_member) {
            (Some(Block), false) => (Marks::BLOCK, Holds::BLOCK),
            (Some(BufferBlock), false) => (Marks::BUFFER_BLOCK, Holds::BLOCK),
            (Some(BuiltIn), true) => (Marks::BUILT_IN, Holds::empty()),
            (Some(Invariant), true) => (Marks::INVARIANT, Holds::empty()),
            (Some(Location), true) => (Marks::LOCATION, Holds::empty()),
            (Some(Offset), true) => (Marks::OFFSET, Holds::LAYOUT),
            (Some(ArrayStride | MatrixStride | ArrayStrideIdEXT | OffsetIdEXT), _) => {
                (Marks::empty(), Holds::LAYOUT)
            }
            _ => return,
        };
        self.marks |= marks;
        self.holds |= holds;
    }

    #[inline]
    pub fn is(&self, class: Class, form: Form) -> bool {
        self.class.intersects(class) & self.form.intersects(form)
    }

    /// Whether the two could have the same number of components.
    #[inline]
    pub fn has_lanes_of(&self, other: &TypeFacts) -> bool {
        self.lanes == other.lanes || self.form == other.form && (self.lanes == 0 || other.lanes == 0)
    }
}
