//! Where pointers point, and which accesses may touch the same memory.
//!
//! Memory is divided into [`Regions`] that share nothing. All buffers are one region, whatever their
//! decorations: applications bind one buffer twice without saying `Aliased`.

use smallvec::SmallVec;
use spirv::{BuiltIn, Capability, Decoration, MemoryAccess, Op, StorageClass};

use super::context::Changes;
use super::settle::Work;
use crate::analysis::{Decorations, chain_indices, root_of};
use crate::grammar::Section;
use crate::ir::{Id, IdMap, Inst, Module, Type};

/// One step of an access chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Index {
    Known(u32),
    Computed(Id),
}

impl Index {
    #[inline]
    pub fn of(module: &Module, id: Id) -> Self {
        // An index is signed whatever its type says, so only those with a clear top bit are known.
        let is_small = |&bits: &u64| bits >> (module.def(module.type_of(id)).word(0).min(32) - 1) == 0;
        module.int_constant(id).filter(is_small).map_or(Index::Computed(id), |bits| Index::Known(bits as u32))
    }
}

/// What a pointer points to: equal places are the same memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    /// A variable, or a pointer that we cannot see through.
    pub base: Id,
    pub path: SmallVec<[Index; 4]>,
}

impl Place {
    /// Access chains are followed for about this many indices.
    const LONGEST: usize = 16;

    #[inline]
    pub fn of(module: &Module, changes: &mut Changes, pointer: Id) -> Self {
        let mut place = Place { base: changes.resolve(pointer), path: SmallVec::new() };
        for _ in 0..Self::LONGEST {
            let def = module.def(place.base);
            let fits = |indices: &&[u32]| place.path.len() + indices.len() <= Self::LONGEST;
            let Some(indices) = chain_indices(module, def).filter(fits) else { break };
            place
                .path
                .extend(indices.iter().rev().map(|&index| Index::of(module, changes.resolve(Id(index)))));
            place.base = changes.resolve(def.id(0));
        }
        place.path.reverse();
        place
    }

    /// The indices, if they are all known.
    pub fn known_path(&self) -> Option<SmallVec<[u32; 4]>> {
        self.path
            .iter()
            .map(|&index| if let Index::Known(index) = index { Some(index) } else { None })
            .collect()
    }
}

bitflags::bitflags! {
    /// A set of parts of memory. Memory that nothing can change is in none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Regions: u32 {
        /// Storage buffers, images, and a kernel's global memory.
        const BUFFERS = 1;
        const WORKGROUP = 1 << 1;
        const OUTPUT = 1 << 2;
        /// What stages pass to each other, and the built-in inputs that change while one runs.
        const PAYLOAD = 1 << 3;
        /// `Function` and `Private` variables, each of which has one of these bits.
        const OWN = u32::MAX << 4;
    }
}

impl Regions {
    pub const COUNT: usize = u32::BITS as usize;
    /// What another invocation or stage can change.
    pub const SHARED: Regions = Regions::OWN.complement();

    /// The position of each bit.
    #[inline]
    pub fn positions(self) -> impl Iterator<Item = usize> {
        let sets = std::iter::successors(Some(self.bits()), |bits| Some(bits & bits.wrapping_sub(1)));
        sets.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    fn own(variable: Id) -> Self {
        let first = Self::OWN.bits().trailing_zeros();
        Self::from_bits_retain(1 << (first + variable.0 % Self::OWN.bits().count_ones()))
    }
}

/// What is known of the memory of one module.
pub(super) struct Memory {
    /// Whether anything is `Coherent`, so that other invocations' writes show without a barrier.
    has_coherent: bool,
    /// Whether every pointer is physical, as in a kernel.
    has_addresses: bool,
    /// The regions of the inputs and buffers that have been asked about.
    variables: IdMap<Option<Regions>>,
}

impl Memory {
    pub fn new(module: &Module) -> Self {
        let is_coherent = |inst: Inst<'_>| match inst.op() {
            Op::Decorate => inst.word(1) == Decoration::Coherent as u32,
            Op::MemberDecorate => inst.word(2) == Decoration::Coherent as u32,
            _ => false,
        };
        Memory {
            has_coherent: module.insts_in(Section::Annotations).any(is_coherent),
            has_addresses: module.declares(Capability::Addresses),
            variables: IdMap::default(),
        }
    }

    /// The regions that `pointer` may point into.
    #[inline]
    pub fn regions(&mut self, work: &Work<'_, '_>, pointer: Id) -> Regions {
        use StorageClass::*;
        let module = &*work.module;
        match (class_of(module, pointer), root_of(module, pointer)) {
            (Some(UniformConstant | PushConstant | ShaderRecordBufferKHR), _) => Regions::empty(),
            (Some(Function | Private), Some(root)) => Regions::own(root.result()),
            (Some(Function | Private), None) => Regions::OWN,
            (Some(Input | Uniform | StorageBuffer), Some(root)) if root.op() == Op::Variable => *self
                .variables[root.result()]
            .get_or_insert_with(|| declared_regions(module, &work.cx.env.decorations, root)),
            (Some(Uniform | StorageBuffer | PhysicalStorageBuffer | CrossWorkgroup | Image), _) => {
                Regions::BUFFERS
            }
            (Some(Workgroup), _) => Regions::WORKGROUP,
            (Some(Output), _) => Regions::OUTPUT,
            (
                Some(
                    Input
                    | RayPayloadKHR
                    | IncomingRayPayloadKHR
                    | HitAttributeKHR
                    | CallableDataKHR
                    | IncomingCallableDataKHR
                    | TaskPayloadWorkgroupEXT,
                ),
                _,
            ) => Regions::PAYLOAD,
            _ => Regions::all(),
        }
    }

    /// Whether a load or store in `regions` does nothing but move a value, so that it may be removed.
    #[inline]
    pub fn is_plain(&self, work: &Work<'_, '_>, access: Inst<'_>, regions: Regions) -> bool {
        has_plain_operands(access)
            && regions != Regions::all()
            && !(self.has_coherent && regions.intersects(Regions::SHARED))
            && !work.facts.volatility.covers(work.module, access.id(0))
    }

    /// Whether two places that may lie in the same region have nothing in common.
    pub fn are_disjoint(&self, work: &Work<'_, '_>, a: &Place, b: &Place) -> bool {
        let module = &*work.module;
        if a.base != b.base {
            let is_alone = |base| is_separate_variable(module, &work.cx.env.decorations, module.def(base));
            return is_alone(a.base) && is_alone(b.base);
        }
        let Some((depth, fork)) = a.path.iter().zip(&b.path).enumerate().find(|(_, (a, b))| a != b) else {
            return false;
        };
        // Two descriptors of an array may be one buffer.
        let picks_descriptor = || {
            let pointee = module.pointee(module.type_of(a.base)).unwrap_or(Id::NONE);
            matches!(class_of(module, a.base), Some(StorageClass::Uniform | StorageClass::StorageBuffer))
                && depth < without_arrays(module, pointee).1
        };
        matches!(fork, (Index::Known(_), Index::Known(_)))
            && !picks_descriptor()
            && self.stays_inside(module, a, depth)
            && self.stays_inside(module, b, depth)
    }

    /// Whether `inner` is the place `outer`, or a part of it.
    #[inline]
    pub fn contains(&self, module: &Module, outer: &Place, inner: &Place) -> bool {
        outer.base == inner.base
            && inner.path.starts_with(&outer.path)
            && self.stays_inside(module, inner, outer.path.len())
    }

    /// Whether each index of `place`, from the one at `depth` on, selects a member of what it indexes.
    /// Anything else is undefined for a logical pointer, but leads a physical one next door (§3.3.8).
    fn stays_inside(&self, module: &Module, place: &Place, depth: usize) -> bool {
        if !self.has_addresses && class_of(module, place.base) != Some(StorageClass::PhysicalStorageBuffer) {
            return true;
        }
        let step = |ty, (at, &index)| match index {
            Index::Known(index) if at < depth || has_member(module, ty, index.into()) => {
                module.member_type(ty, index)
            }
            Index::Computed(_) if at < depth => module.member_type(ty, 0),
            _ => None,
        };
        let root = module.pointee(module.type_of(place.base));
        root.and_then(|root| place.path.iter().enumerate().try_fold(root, step)).is_some()
    }
}

/// Whether member `index` of a `ty` is sure to lie in nothing else. Nothing follows a runtime array.
pub(super) fn has_member(module: &Module, ty: Id, index: u64) -> bool {
    module.member_count(ty).map_or(matches!(module.ty(ty), Type::RuntimeArray { .. }), |count| index < count)
}

/// Where the value `pointer` points, if it is a pointer.
#[inline]
pub(super) fn class_of(module: &Module, pointer: Id) -> Option<StorageClass> {
    match module.ty(module.type_of(pointer)) {
        Type::Pointer { class, .. } => Some(class),
        _ => None,
    }
}

/// Whether a load, store or copy has no memory operands but hints.
#[inline]
pub(super) fn has_plain_operands(access: Inst<'_>) -> bool {
    let hints = (MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL).bits();
    match access.operands()[if access.op() == Op::Load { 1 } else { 2 }..] {
        _ if access.is_opaque() => false,
        [] => true,
        [mask, ref rest @ ..] => {
            mask & !hints == 0 && rest.len() == usize::from(mask & MemoryAccess::ALIGNED.bits() != 0)
        }
    }
}

/// The type inside any arrays that `ty` is, and how many those are.
pub(super) fn without_arrays(module: &Module, mut ty: Id) -> (Id, usize) {
    let mut depth = 0;
    while let Type::Array { element, .. } | Type::RuntimeArray { element } = module.ty(ty) {
        (ty, depth) = (element, depth + 1);
    }
    (ty, depth)
}

/// The regions of an input or a buffer, which are none if it cannot change.
fn declared_regions(module: &Module, decorations: &Decorations, variable: Inst<'_>) -> Regions {
    let id = variable.result();
    let ty = without_arrays(module, module.pointee(variable.ty()).unwrap_or(Id::NONE)).0;
    let has = |id, kind| decorations.get(module, id, kind).is_some();
    if variable.word(0) == StorageClass::Input as u32 {
        let all = decorations.of(module, id).chain(decorations.of(module, ty));
        let mut built_ins = all.filter(|each| each.kind == Some(Decoration::BuiltIn));
        let changes = built_ins.any(|each| each.parameters.first().is_none_or(|&word| may_change(word)));
        return if changes { Regions::PAYLOAD } else { Regions::empty() };
    }
    let is_uniform_buffer = variable.word(0) == StorageClass::Uniform as u32 && has(ty, Decoration::Block);
    let is_read_only = is_uniform_buffer && !has(id, Decoration::Aliased)
        || has(id, Decoration::NonWritable) && has(id, Decoration::Restrict);
    if is_read_only { Regions::empty() } else { Regions::BUFFERS }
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

/// Whether `def` is a variable that overlaps no other such.
fn is_separate_variable(module: &Module, decorations: &Decorations, def: Inst<'_>) -> bool {
    def.op() == Op::Variable
        && decorations.get(module, def.result(), Decoration::Aliased).is_none()
        && match StorageClass::from_u32(def.word(0)) {
            Some(StorageClass::Function | StorageClass::Private | StorageClass::Output) => true,
            Some(StorageClass::Workgroup) => !module.declares(Capability::WorkgroupMemoryExplicitLayoutKHR),
            _ => false,
        }
}
