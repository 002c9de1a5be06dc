//! What rules need to know about the module around an instruction.

use rustc_hash::FxHashSet;
use spirv::{Decoration, FPFastMathMode as Flags};

use super::number::Kind;
use crate::analysis::{Decorations, Features, FloatModes, Marks, Regime, expand_flags};
use crate::ir::{FloatFormat, Id, Module, Type};

/// Facts about one module, and the float modes of the function being folded.
#[derive(Clone, Debug)]
pub(crate) struct Environment {
    pub decorations: Decorations,
    pub features: Features,
    float_modes: FloatModes,
    pub(super) regime: Regime,
    /// Whether `regime` is the default one, in which no instruction needs a closer look.
    pub(super) is_plain: bool,
    pub(super) fast_math: bool,
    /// Whether an answer may hold an [`Arg::Inner`](super::Arg::Inner).
    pub may_regroup: bool,
}

impl Environment {
    /// The facts of `module`, at module scope.
    pub fn new(module: &Module, fast_math: bool) -> Self {
        let decorations = Decorations::new(module);
        let float_modes = FloatModes::new(module, &decorations);
        let regime = float_modes.of(None);
        Environment {
            decorations,
            float_modes,
            regime,
            is_plain: regime.is_plain(),
            fast_math,
            may_regroup: false,
            features: Features::new(module),
        }
    }

    /// The same facts, for a copy of the module in which ids have other numbers, most of them below `bound`.
    pub fn without_decorations(&self, bound: u32, fast_math: bool) -> Self {
        let (features, float_modes) = (self.features.clone(), self.float_modes.clone());
        let decorations = Decorations::with_room(bound);
        Environment { decorations, features, float_modes, fast_math, may_regroup: true, ..*self }
    }

    /// Selects the float modes of a function, or with `None` those of module scope.
    pub fn enter(&mut self, function: Option<Id>) {
        self.regime = self.float_modes.of(function);
        self.is_plain = self.regime.is_plain();
    }

    /// Whether the module may declare a constant of type `ty`, and compute with one. It may not
    /// if the type holds anything opaque, or a narrow scalar that is only for storage (§2.16.1).
    #[inline]
    pub fn allows_constants_of(&self, module: &Module, ty: Id) -> bool {
        Kind::of_common(module.def(ty)).is_some() || self.allows_uncommon(module, ty)
    }

    fn allows_uncommon(&self, module: &Module, ty: Id) -> bool {
        self.allows_scalar(module.ty(module.lanes(ty).0)) || self.allows_aggregate(module, ty)
    }

    #[inline]
    fn allows_scalar(&self, ty: Type<'_>) -> bool {
        matches!(ty, Type::Bool | Type::Int { .. } | Type::Float(_)) && !self.features.is_only_for_storage(ty)
    }

    fn allows_aggregate(&self, module: &Module, ty: Id) -> bool {
        let mut seen = FxHashSet::default();
        let mut work = smallvec::SmallVec::<[Id; 16]>::from_elem(ty, 1);
        while let Some(ty) = work.pop() {
            match module.ty(ty) {
                Type::Vector { component: member, .. }
                | Type::Matrix { column: member, .. }
                | Type::CooperativeMatrix { component: member } => work.push(member),
                Type::Array { .. } | Type::Struct(_) if !seen.insert(ty) => {}
                Type::Array { element, .. } => work.push(element),
                Type::Struct(members) => work.extend(members.iter().copied().map(Id)),
                other if self.allows_scalar(other) => {}
                _ => return false,
            }
        }
        true
    }

    /// The parameters of a decoration on a result. Most results have none.
    #[inline]
    pub(super) fn decoration<'m>(
        &self,
        module: &'m Module,
        result: Id,
        kind: Decoration,
    ) -> Option<&'m [u32]> {
        let is_decorated = self.decorations.marks(result).contains(Marks::DECORATED);
        if is_decorated { self.decorations.get(module, result, kind) } else { None }
    }

    /// The flags of an `FPFastMathMode` decoration, which replace the entry point's.
    pub(super) fn decorated_flags(&self, module: &Module, result: Id) -> Option<Flags> {
        self.decoration(module, result, Decoration::FPFastMathMode)?.first().copied().map(expand_flags)
    }

    /// What the module permits for the instruction that computes `result` in `format`.
    pub(super) fn freedoms(&self, module: &Module, result: Id, format: FloatFormat) -> Flags {
        let flags = self.decorated_flags(module, result).unwrap_or(self.regime.of(format).granted);
        match self.decoration(module, result, Decoration::NoContraction) {
            Some(_) => flags & (Flags::NOT_NAN | Flags::NOT_INF | Flags::NSZ),
            None => flags,
        }
    }
}
