//! Types, decoded from their instructions on demand.

use spirv::{FPEncoding, Op, StorageClass};

use super::{Id, Module};

/// The encoding of a floating-point type. Its width alone does not identify it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatFormat {
    /// IEEE 754 binary16.
    F16,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
    /// `BFloat16KHR`.
    BF16,
    /// `Float8E4M3EXT`.
    E4M3,
    /// `Float8E5M2EXT`.
    E5M2,
}

impl FloatFormat {
    /// The width in bits.
    pub const fn width(self) -> u32 {
        match self {
            Self::E4M3 | Self::E5M2 => 8,
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// The format that the operands of an `OpTypeFloat` describe, if we know it.
    fn of(operands: &[u32]) -> Option<Self> {
        Some(match *operands {
            [16] => Self::F16,
            [32] => Self::F32,
            [64] => Self::F64,
            [width, encoding] => match (width, FPEncoding::from_u32(encoding)?) {
                (16, FPEncoding::BFloat16KHR) => Self::BF16,
                (8, FPEncoding::Float8E4M3EXT) => Self::E4M3,
                (8, FPEncoding::Float8E5M2EXT) => Self::E5M2,
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// What a type id stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type<'m> {
    /// `OpTypeVoid`.
    Void,
    /// `OpTypeBool`.
    Bool,
    /// `OpTypeInt` of 8, 16, 32 or 64 bits.
    Int {
        /// The width in bits.
        width: u32,
        /// Decides how literals are encoded, and never how an operation reads the value.
        signed: bool,
    },
    /// `OpTypeFloat` with a known encoding.
    Float(FloatFormat),
    /// `OpTypeVector`.
    Vector {
        /// The type of a component.
        component: Id,
        /// The number of components.
        count: u32,
    },
    /// `OpTypeMatrix`.
    Matrix {
        /// The type of a column.
        column: Id,
        /// The number of columns.
        count: u32,
    },
    /// `OpTypeArray`.
    Array {
        /// The type of an element.
        element: Id,
        /// The constant that holds the length. It may be a specialization constant.
        length: Id,
    },
    /// `OpTypeRuntimeArray`.
    RuntimeArray {
        /// The type of an element.
        element: Id,
    },
    /// `OpTypeStruct`, with the ids of its member types as words.
    Struct(&'m [u32]),
    /// `OpTypePointer` or `OpTypeUntypedPointerKHR`.
    Pointer {
        /// Where it points.
        class: StorageClass,
        /// What it points to, unless it is untyped.
        pointee: Option<Id>,
    },
    /// `OpTypeCooperativeMatrixKHR` or its NV form.
    #[non_exhaustive]
    CooperativeMatrix {
        /// The type of a component.
        component: Id,
    },
    /// Any other type, or an id that is not a type.
    Other,
}

impl Module {
    /// Decodes the type `ty`.
    #[inline(always)]
    pub fn ty(&self, ty: Id) -> Type<'_> {
        let def = self.def(ty);
        match (def.op(), def.operands()) {
            (Op::TypeVoid, _) => Type::Void,
            (Op::TypeBool, _) => Type::Bool,
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), signed]) => Type::Int { width, signed: signed != 0 },
            (Op::TypeFloat, operands) => FloatFormat::of(operands).map_or(Type::Other, Type::Float),
            (Op::TypeVector, &[component, count]) => Type::Vector { component: Id(component), count },
            (Op::TypeMatrix, &[column, count]) => Type::Matrix { column: Id(column), count },
            (Op::TypeArray, &[element, length]) => Type::Array { element: Id(element), length: Id(length) },
            (Op::TypeRuntimeArray, &[element]) => Type::RuntimeArray { element: Id(element) },
            (Op::TypeStruct, members) if !def.is_opaque() => Type::Struct(members),
            (Op::TypePointer | Op::TypeUntypedPointerKHR, &[class, ref pointee @ ..]) => {
                StorageClass::from_u32(class).map_or(Type::Other, |class| Type::Pointer {
                    class,
                    pointee: pointee.first().copied().map(Id),
                })
            }
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, &[component, ..]) => {
                Type::CooperativeMatrix { component: Id(component) }
            }
            _ => Type::Other,
        }
    }

    /// The type of the value `id`, or [`Id::NONE`] if it is not a value.
    #[inline]
    pub(crate) fn type_of(&self, id: Id) -> Id {
        self.def(id).ty()
    }

    /// What the typed pointer type `ty` points to.
    #[inline]
    pub(crate) fn pointee(&self, ty: Id) -> Option<Id> {
        let def = self.def(ty);
        (def.op() == Op::TypePointer).then(|| def.id(1))
    }

    /// Whether `ty` is a pointer type, typed or not.
    #[inline]
    pub(crate) fn is_pointer_type(&self, ty: Id) -> bool {
        matches!(self.def(ty).op(), Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    /// The number of members of a vector, matrix, struct, or array whose length is not
    /// specializable. It can be huge.
    pub(crate) fn member_count(&self, ty: Id) -> Option<u64> {
        match self.ty(ty) {
            Type::Vector { count, .. } | Type::Matrix { count, .. } => Some(count.into()),
            Type::Array { length, .. } => self.int_constant(length),
            Type::Struct(members) => Some(members.len() as u64),
            _ => None,
        }
    }

    /// The type of member `index` of a composite. Only a struct checks the index.
    #[inline]
    pub(crate) fn member_type(&self, ty: Id, index: u32) -> Option<Id> {
        match self.ty(ty) {
            Type::Vector { component: member, .. }
            | Type::Matrix { column: member, .. }
            | Type::Array { element: member, .. }
            | Type::RuntimeArray { element: member }
            | Type::CooperativeMatrix { component: member } => Some(member),
            Type::Struct(members) => members.get(index as usize).copied().map(Id),
            _ => None,
        }
    }

    /// The number of lanes of a scalar or a vector, unless that is a constant's to say.
    pub(crate) fn known_lanes(&self, ty: Id) -> Option<u32> {
        (self.def(ty).op() != Op::TypeVectorIdEXT).then(|| self.lanes(ty).1)
    }

    /// The component type and count of a vector; any other type is one lane of itself.
    #[inline]
    pub(crate) fn lanes(&self, ty: Id) -> (Id, u32) {
        let def = self.def(ty);
        if def.op() == Op::TypeVector { (def.id(0), def.word(1)) } else { (ty, 1) }
    }
}
