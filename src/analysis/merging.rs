//! What a new phi or select may hold (§2.16).

use spirv::{Capability, Decoration, Op, StorageClass};

use super::{Decorations, Features, without_arrays};
use crate::ir::{Id, Module, Type};

impl Features {
    /// Whether `OpPhi`, `OpUndef` and `OpCompositeInsert` may give a `ty`. They may not give images,
    /// other opaque handles, logical pointers, or scalars that are only for storage.
    #[inline]
    pub(crate) fn allows_phi_of(&self, module: &Module, ty: Id) -> bool {
        let is_refused = |part| match module.ty(part) {
            scalar @ (Type::Bool | Type::Int { .. } | Type::Float(_)) => self.is_limited_use(scalar),
            Type::Vector { .. } | Type::Matrix { .. } | Type::CooperativeMatrix { .. } => false,
            Type::Array { .. } | Type::Struct(_) => false,
            // A matrix has its layout from the struct that holds it, so a pointer to one must come
            // straight from an access chain.
            Type::Pointer { class: StorageClass::PhysicalStorageBuffer, pointee } => pointee
                .is_some_and(|it| matches!(module.ty(without_arrays(module, it).0), Type::Matrix { .. })),
            Type::Pointer { .. } => !self.has(Capability::Addresses),
            _ => true,
        };
        match module.def(ty).op() {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => !is_refused(ty),
            Op::TypeVector => !is_refused(module.lanes(ty).0),
            _ => !module.contains_type(ty, false, is_refused),
        }
    }

    /// Whether a `ty` stands for a resource or a place, and so must come straight from its variable.
    pub(crate) fn is_resource(&self, module: &Module, ty: Id) -> bool {
        match module.ty(ty) {
            Type::Pointer { class, .. } => !match class {
                StorageClass::PhysicalStorageBuffer => true,
                StorageClass::StorageBuffer if self.variable_pointers() => true,
                StorageClass::Workgroup if self.has(Capability::VariablePointers) => true,
                _ => self.has(Capability::Addresses),
            },
            _ => match module.def(ty).op() {
                Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => {
                    self.is_shader() && !self.has(Capability::BindlessTextureNV)
                }
                op => op == Op::TypeAccelerationStructureKHR,
            },
        }
    }

    /// Whether `ty` is [such a type](Self::is_resource), or an aggregate with one in it.
    pub(crate) fn holds_resource(&self, module: &Module, ty: Id) -> bool {
        module.def(ty).op() != Op::TypeFunction
            && module.contains_type(ty, false, |part| self.is_resource(module, part))
    }

    /// Whether `value` may be an operand of anything but the instructions that it has been given to.
    /// In a shader, a conversion with a rounding mode may only be stored, and a pointer to a column
    /// has its stride from the chain that it comes from.
    pub(crate) fn allows_new_use_of(&self, module: &Module, decorations: &Decorations, value: Id) -> bool {
        let def = module.def(value);
        match def.op() {
            Op::FConvert if self.is_shader() => {
                decorations.get(module, value, Decoration::FPRoundingMode).is_none()
            }
            Op::AccessChain | Op::InBoundsAccessChain if self.is_shader() => {
                let start = module.pointee(module.type_of(def.id(0)));
                let step = |ty, &index: &u32| {
                    let is_matrix = matches!(module.ty(ty), Type::Matrix { .. });
                    module
                        .member_type(ty, module.int_constant(Id(index)).unwrap_or(0) as u32)
                        .filter(|_| !is_matrix)
                };
                start.and_then(|start| def.operands()[1..].iter().try_fold(start, step)).is_some()
            }
            _ => true,
        }
    }

    /// Whether `OpSelect` may give a `ty`. Before SPIR-V 1.4 a vector needs a vector of conditions.
    pub(crate) fn allows_select_of(&self, module: &Module, ty: Id) -> bool {
        let is_simple =
            matches!(module.ty(module.lanes(ty).0), Type::Bool | Type::Int { .. } | Type::Float(_));
        let is_data =
            |part| !matches!(module.ty(part), Type::Pointer { .. } | Type::CooperativeMatrix { .. });
        self.allows_phi_of(module, ty)
            && (is_simple
                || self.select_between_composites() && !module.contains_type(ty, false, |it| !is_data(it)))
    }
}
