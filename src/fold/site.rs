//! The instruction that a rule is asked about, and what can be learned around it.

use spirv::{Decoration, FPFastMathMode as Flags, Op};

use super::lanes::{Lanes, assemble};
use super::number::{Float, Int, Kind};
use super::{Arg, Environment, Fold, Registry, Value};
use crate::analysis::Marks;
use crate::ir::{FloatFormat, Id, Inst, Module, Type};

/// The instruction being folded.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub(super) registry: &'a Registry,
    pub(super) module: &'a Module,
    pub(super) env: &'a Environment,
    pub(super) op: Op,
    pub(super) ty: Id,
    pub(super) result: Id,
    /// All operand words.
    pub(super) words: &'a [u32],
    /// The same, less the set and number of an extended instruction.
    pub(super) arguments: &'a [u32],
}

impl<'a> Site<'a> {
    /// The module around the instruction.
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// The opcode.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The result type.
    pub fn result_type(&self) -> Id {
        self.ty
    }

    /// The operand words; for an extended instruction, those after its set and number.
    pub fn operands(&self) -> &'a [u32] {
        self.arguments
    }

    /// The operands of the instruction that defines `id`, if it is an `op` with `N` of them and can
    /// be merged into this one.
    #[inline]
    pub fn operands_of<const N: usize>(&self, id: Id, op: Op) -> Option<[Id; N]> {
        let def = self.module.def(id);
        if def.op() != op || !self.can_merge(id) {
            return None;
        }
        Some(<[u32; N]>::try_from(def.operands()).ok()?.map(Id))
    }

    /// The instruction that defines `id`, if it can be merged into this one.
    #[inline]
    pub(super) fn inner(&self, id: Id) -> Option<Inst<'a>> {
        self.can_merge(id).then(|| self.module.def(id))
    }

    /// Merging must not put a full-precision operation under `RelaxedPrecision`.
    #[inline]
    fn can_merge(&self, id: Id) -> bool {
        let is_relaxed = |id| self.env.decorations.marks(id).contains(Marks::RELAXED);
        !is_relaxed(self.result) || is_relaxed(id)
    }

    /// The integer that `id` is, or has in every lane.
    #[inline]
    pub fn int(&self, id: Id) -> Option<Int> {
        match Lanes::uniform(self.module, id)? {
            (Kind::Int(width), bits) => Some(Int::new(bits, width)),
            _ => None,
        }
    }

    /// The float that `id` is, or has in every lane.
    pub fn float(&self, id: Id) -> Option<Float> {
        match Lanes::uniform(self.module, id)? {
            (Kind::Float(format), bits) => Some(Float::from_bits(format, bits)),
            _ => None,
        }
    }

    /// The answer "the result is `id`". Integers that differ in signedness alone get a bitcast.
    pub fn forward(&self, id: Id) -> Option<Fold> {
        let ty = self.module.type_of(id);
        if ty == self.ty {
            return Some(Fold::Same(id));
        }
        let shape = self.shape(self.ty)?;
        let is_castable = matches!(shape.0, Kind::Int(_)) && self.shape(ty)? == shape && self.is_usable(ty);
        is_castable.then(|| Fold::rewrite(Op::Bitcast, [id]))
    }

    /// The answer "every lane of the result has these bits".
    pub fn splat(&self, bits: u64) -> Option<Fold> {
        Some(Fold::Const(self.splat_value(self.ty, bits)?))
    }

    /// An operand of scalar or vector type `ty` with these bits in every lane, if the module allows one.
    pub fn constant(&self, ty: Id, bits: u64) -> Option<Arg> {
        self.is_usable(ty).then_some(Arg::Const(ty, self.splat_value(ty, bits)?))
    }

    fn splat_value(&self, ty: Id, bits: u64) -> Option<Value> {
        let (kind, count) = self.shape(ty)?;
        Some(assemble(self.module, ty, std::iter::repeat_n(kind.truncate(bits), count)))
    }

    /// The kind and number of lanes of a scalar or vector type.
    #[inline]
    pub(super) fn shape(&self, ty: Id) -> Option<(Kind, usize)> {
        let (component, count) = self.module.lanes(ty);
        Some((Kind::of(self.module, component)?, count as usize))
            .filter(|_| (1..=Lanes::MAX).contains(&count))
    }

    /// The width of each lane of the scalar or vector `id`.
    pub(super) fn width_of(&self, id: Id) -> Option<u32> {
        Some(self.shape(self.module.type_of(id))?.0.width())
    }

    /// Whether `ty` is for computing with, and not for storage only.
    pub(super) fn is_usable(&self, ty: Id) -> bool {
        self.env.allows_constants_of(self.module, ty)
    }

    pub(super) fn has_decoration(&self, id: Id, kind: Decoration) -> bool {
        self.env.decoration(self.module, id, kind).is_some()
    }

    /// The float formats of the result and the operands, with repeats.
    pub(super) fn formats(&self) -> impl Iterator<Item = FloatFormat> + 'a {
        let module = self.module;
        let types = self.arguments.iter().take(Registry::PATTERNS).map(|&id| module.type_of(Id(id)));
        std::iter::once(self.ty).chain(types).filter_map(move |ty| {
            let inner = match module.ty(ty) {
                Type::Matrix { column: inner, .. } | Type::CooperativeMatrix { component: inner } => inner,
                _ => ty,
            };
            match module.ty(module.lanes(inner).0) {
                Type::Float(format) => Some(format),
                _ => None,
            }
        })
    }

    /// Whether denormals may be flushed here.
    pub(super) fn may_flush(&self) -> bool {
        !self.env.is_plain
            && self.formats().any(|format| self.env.regime.of(format).modes.iter().any(|mode| mode.flush))
    }

    /// Whether fast math is on, and the module grants `needs` to this instruction.
    #[inline]
    pub(super) fn grants(&self, needs: Flags) -> bool {
        self.env.fast_math && self.freedoms(self.result).contains(needs)
    }

    /// What the module grants to the instruction that defines `id`, given this one's formats.
    pub(super) fn freedoms(&self, id: Id) -> Flags {
        let granted = self.formats().map(|format| self.env.freedoms(self.module, id, format));
        granted.reduce(Flags::intersection).unwrap_or(Flags::empty())
    }
}
