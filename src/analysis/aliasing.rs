//! Which accesses may touch the same memory.
//!
//! Memory is divided into [`Regions`] that share nothing. All buffers are one region, whatever their
//! decorations: applications bind one buffer twice without saying `Aliased`.

use spirv::{BuiltIn, Decoration, MemoryAccess, Op, StorageClass};

use super::Decorations;
use crate::grammar::Facts;
use crate::ir::{Id, Inst, Module, Type};

bitflags::bitflags! {
    /// A set of parts of memory. Memory that nothing can change is in none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Regions: u8 {
        /// Storage buffers, images, and a kernel's global memory.
        const BUFFERS = 1;
        const WORKGROUP = 1 << 1;
        const OUTPUT = 1 << 2;
        /// What stages pass to each other, and the built-in inputs that change while one runs.
        const PAYLOAD = 1 << 3;
        /// `Function` and `Private` variables.
        const OWN = 1 << 4;
    }
}

impl Regions {
    /// What another invocation or stage can change.
    pub const SHARED: Regions = Regions::OWN.complement();

    /// The regions that a pointer of this storage class may point into.
    #[inline]
    pub fn of_class(class: Option<StorageClass>) -> Self {
        use StorageClass::*;
        match class {
            Some(UniformConstant | PushConstant | ShaderRecordBufferKHR) => Regions::empty(),
            Some(Function | Private) => Regions::OWN,
            Some(Uniform | StorageBuffer | PhysicalStorageBuffer | CrossWorkgroup | Image) => {
                Regions::BUFFERS
            }
            Some(Workgroup) => Regions::WORKGROUP,
            Some(Output) => Regions::OUTPUT,
            Some(
                Input
                | RayPayloadKHR
                | IncomingRayPayloadKHR
                | HitAttributeKHR
                | CallableDataKHR
                | IncomingCallableDataKHR
                | TaskPayloadWorkgroupEXT,
            ) => Regions::PAYLOAD,
            _ => Regions::all(),
        }
    }

    /// The regions of a variable. An input or a buffer is in none if it cannot change.
    pub fn of_variable(module: &Module, decorations: &Decorations, variable: Inst<'_>) -> Self {
        let (id, class) = (variable.result(), StorageClass::from_u32(variable.word(0)));
        let ty = without_arrays(module, module.pointee(variable.ty()).unwrap_or(Id::NONE)).0;
        let has = |id, kind| decorations.get(module, id, kind).is_some();
        let is_read_only = match class {
            _ if variable.op() != Op::Variable => false,
            Some(StorageClass::Input) => {
                let all = decorations.of(module, id).chain(decorations.of(module, ty));
                let mut built_ins = all.filter(|each| each.kind == Some(Decoration::BuiltIn));
                !built_ins.any(|each| each.parameters.first().is_none_or(|&word| may_change(word)))
            }
            Some(class @ (StorageClass::Uniform | StorageClass::StorageBuffer)) => {
                class == StorageClass::Uniform && has(ty, Decoration::Block) && !has(id, Decoration::Aliased)
                    || has(id, Decoration::NonWritable) && has(id, Decoration::Restrict)
            }
            _ => false,
        };
        if is_read_only { Regions::empty() } else { Regions::of_class(class) }
    }

    /// What may hold something else after `inst`, which has an effect and is no call.
    pub fn written_by(module: &Module, inst: Inst<'_>) -> Self {
        use Op::*;
        let of = |pointer| Regions::of_class(class_of(module, pointer));
        let is_bounded = |op| {
            matches!(op, Store | CopyMemory | LifetimeStart | LifetimeStop | ImageWrite | TraceRayKHR)
                || matches!(op, EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive)
                || matches!(op, CooperativeMatrixStoreKHR | ExtInst)
                || module.facts(inst).contains(Facts::SYNCHRONIZES)
        };
        match inst.op() {
            _ if inst.is_opaque() => Regions::all(),
            Store | CopyMemory if has_plain_operands(inst) => of(inst.id(0)),
            // These reach an invocation's own variables only through their operands.
            op if is_bounded(op) => {
                let pointers = inst.ids().filter(|&id| class_of(module, id).is_some());
                pointers.fold(Regions::SHARED, |all, pointer| all | of(pointer))
            }
            _ => Regions::all(),
        }
    }
}

/// Where the value `pointer` points, if it is a pointer.
#[inline]
pub(crate) fn class_of(module: &Module, pointer: Id) -> Option<StorageClass> {
    let ty = module.def(module.type_of(pointer));
    matches!(ty.op(), Op::TypePointer | Op::TypeUntypedPointerKHR)
        .then(|| StorageClass::from_u32(ty.word(0)))?
}

/// Whether a load, store or copy has no memory operands but hints.
#[inline]
pub(crate) fn has_plain_operands(access: Inst<'_>) -> bool {
    let hints = (MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL).bits();
    match access.operands()[if access.op() == Op::Load { 1 } else { 2 }..] {
        [] => true,
        [mask, ref rest @ ..] => {
            mask & !hints == 0 && rest.len() == usize::from(mask & MemoryAccess::ALIGNED.bits() != 0)
        }
    }
}

/// The type inside any arrays that `ty` is, and how many those are.
pub(crate) fn without_arrays(module: &Module, mut ty: Id) -> (Id, usize) {
    let mut depth = 0;
    while let Type::Array { element, .. } | Type::RuntimeArray { element } = module.ty(ty) {
        (ty, depth) = (element, depth + 1);
    }
    (ty, depth)
}

/// How many of the first indices into `variable` choose a descriptor, and not a place in one.
pub(crate) fn descriptor_indices(module: &Module, variable: Id) -> usize {
    use StorageClass::*;
    match (class_of(module, variable), module.pointee(module.type_of(variable))) {
        (Some(Uniform | StorageBuffer | UniformConstant), Some(ty)) => without_arrays(module, ty).1,
        _ => 0,
    }
}

/// Whether a demotion, a reported hit or a move to another subgroup can change a built-in input.
fn may_change(built_in: u32) -> bool {
    use BuiltIn::*;
    BuiltIn::from_u32(built_in).is_none_or(|built_in| {
        matches!(built_in, HelperInvocation | RayTmaxKHR | WarpIDNV | SMIDNV | CoreIDARM | WarpIDARM)
            || (SubgroupSize..=SubgroupLocalInvocationId).contains(&built_in)
            || (SubgroupEqMask..=SubgroupLtMask).contains(&built_in)
    })
}
