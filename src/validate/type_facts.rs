//! What rules ask about a type, worked out once for each, so that no rule walks a type.

use spirv::{Decoration, Op, StorageClass};

use crate::analysis::{Decorations, Features};
use crate::grammar;
use crate::ir::{Id, IdMap, Inst, Module};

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
    pub(super) struct Holds: u16 {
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
        /// A pointer into any other storage class but `PhysicalStorageBuffer`.
        const OTHER_POINTER = 1 << 10;
        const LIMITED = Self::LIMITED_8.bits() | Self::LIMITED_16.bits();
    }
}

/// A summary of one type. Any other id has the default, which no pattern of scalars matches.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TypeFacts {
    pub class: Class,
    pub form: Form,
    pub holds: Holds,
    /// The width of a scalar in bits; 0 for a boolean.
    pub width: u32,
    /// 1 for a scalar, the components of a vector, the columns of a matrix; 0 if not known.
    pub lanes: u32,
    /// The type of a scalar.
    pub scalar: Id,
    /// The type inside any arrays: the type itself, if it is no array.
    pub element: Id,
}

impl TypeFacts {
    /// The facts of every type of `module`.
    pub fn table(module: &Module, features: &Features, decorations: &Decorations) -> IdMap<TypeFacts> {
        let mut table = IdMap::<TypeFacts>::new(module.bound());
        for inst in module.globals().iter().map(|&inst| module.inst(inst)) {
            if grammar::info(inst.op()).is_type {
                let mut facts = Self::of(module, features, &table, inst);
                let is_block = |kind| decorations.get(module, inst.result(), kind).is_some();
                if inst.op() == Op::TypeStruct
                    && (is_block(Decoration::Block) || is_block(Decoration::BufferBlock))
                {
                    facts.holds |= Holds::BLOCK;
                }
                table[inst.result()] = facts;
            }
        }
        table
    }

    fn of(module: &Module, features: &Features, table: &IdMap<TypeFacts>, inst: Inst<'_>) -> Self {
        let id = inst.result();
        let holding = |holds| TypeFacts { holds, element: id, ..TypeFacts::default() };
        let scalar = |class, width, holds| TypeFacts {
            class,
            form: Form::SCALAR,
            width,
            lanes: 1,
            scalar: id,
            ..holding(holds)
        };
        let number = |class| {
            let limited = if inst.word(0) == 8 { Holds::LIMITED_8 } else { Holds::LIMITED_16 };
            scalar(
                class,
                inst.word(0),
                if features.is_limited_use(module.ty(id)) { limited } else { Holds::empty() },
            )
        };
        let first = || table[inst.id(0)];
        let arranged = |form, lanes| TypeFacts { form, lanes, element: id, ..first() };
        let array = |more| TypeFacts { element: first().element, ..holding(first().holds | more) };
        match inst.op() {
            Op::TypeBool => scalar(Class::BOOL, 0, Holds::BOOL),
            Op::TypeInt => number(if inst.word(1) == 0 { Class::UNSIGNED } else { Class::SIGNED }),
            Op::TypeFloat => number(Class::FLOAT),
            Op::TypeVector => arranged(Form::VECTOR, inst.word(1)),
            Op::TypeVectorIdEXT => {
                arranged(Form::VECTOR, module.int_constant(inst.id(1)).unwrap_or(0) as u32)
            }
            Op::TypeMatrix => arranged(Form::MATRIX, inst.word(1)),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => {
                TypeFacts { holds: first().holds | Holds::COOPERATIVE, ..arranged(Form::COOPERATIVE, 0) }
            }
            Op::TypeArray => array(Holds::empty()),
            Op::TypeRuntimeArray => array(Holds::RUNTIME_ARRAY | Holds::NO_NULL),
            Op::TypeStruct => holding(inst.ids().map(|member| table[member].holds).collect()),
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                holding(match StorageClass::from_u32(inst.word(0)) {
                    Some(StorageClass::PhysicalStorageBuffer) => Holds::NO_NULL,
                    Some(StorageClass::StorageBuffer) => Holds::BUFFER_POINTER,
                    Some(StorageClass::Workgroup) => Holds::WORKGROUP_POINTER,
                    _ => Holds::OTHER_POINTER,
                })
            }
            Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue | Op::TypeTensorARM => {
                holding(Holds::OPAQUE)
            }
            Op::TypeVoid | Op::TypeFunction | Op::TypeTensorLayoutNV | Op::TypeTensorViewNV => {
                holding(Holds::NO_NULL)
            }
            _ => holding(Holds::OPAQUE | Holds::NO_NULL),
        }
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
