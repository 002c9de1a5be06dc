//! The instruction that a rule is asked about, and what can be learned around it.

use spirv::{Decoration, FPFastMathMode as Flags, FPRoundingMode, Op};

use super::evaluate::Row;
use super::lanes::{Lanes, Scalar, assemble};
use super::number::{Float, Int, Kind};
use super::{Arg, Environment, Fold, Registry, Value};
use crate::analysis::Mode;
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
    pub fn inner(&self, id: Id) -> Option<Inst<'a>> {
        self.can_merge(id).then(|| self.module.def(id))
    }

    #[inline]
    fn can_merge(&self, id: Id) -> bool {
        let marks = |id| self.env.decorations.marks(id);
        (marks(id) | marks(self.result)).is_empty() || self.can_merge_decorated(id)
    }

    /// A merged instruction has this one's decorations. They must not grant the inner operation a
    /// freedom that it lacked, nor drop something that it asked for.
    fn can_merge_decorated(&self, inner: Id) -> bool {
        use Decoration::*;
        let implies = |a, b, kind| !self.has_decoration(a, kind) || self.has_decoration(b, kind);
        let flags = |id| self.env.decorated_flags(self.module, id);
        let changes_conversion = |id| {
            [FPRoundingMode, SaturatedConversion, SaturatedToLargestFloat8NormalConversionEXT]
                .into_iter()
                .any(|kind| self.has_decoration(id, kind))
        };
        (!self.is_relaxed(self.result) || self.is_relaxed(inner))
            && implies(inner, self.result, NoContraction)
            && implies(inner, self.result, NonUniform)
            && flags(inner) == flags(self.result)
            && !changes_conversion(inner)
            && !changes_conversion(self.result)
    }

    /// The integer that `id` is, or has in every lane.
    #[inline]
    pub fn int(&self, id: Id) -> Option<Int> {
        match Lanes::uniform(self.module, id)? {
            Scalar { kind: Kind::Int(width), bits } => Some(Int::new(bits, width)),
            _ => None,
        }
    }

    /// The float that `id` is, or has in every lane.
    pub fn float(&self, id: Id) -> Option<Float> {
        match Lanes::uniform(self.module, id)? {
            Scalar { kind: Kind::Float(format), bits } => Some(Float::from_bits(format, bits)),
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
        self.lanes(&Row::from_elem(bits, self.shape(self.ty)?.1))
    }

    /// The answer "the lanes of the result have these bits".
    pub fn lanes(&self, lanes: &[u64]) -> Option<Fold> {
        self.value(self.ty, lanes).map(Fold::Const)
    }

    /// An operand of scalar or vector type `ty` with these bits in every lane, if the module allows one.
    pub fn constant(&self, ty: Id, bits: u64) -> Option<Arg> {
        self.constant_lanes(ty, &Row::from_elem(bits, self.shape(ty)?.1))
    }

    /// The same with these bits in its lanes.
    pub fn constant_lanes(&self, ty: Id, lanes: &[u64]) -> Option<Arg> {
        self.is_usable(ty).then_some(Arg::Const(ty, self.value(ty, lanes)?))
    }

    /// An operand of type `ty`, computed from each lane of the constant `k`.
    pub fn map_constant(&self, ty: Id, k: Id, map: impl Fn(u64) -> Option<u64>) -> Option<Arg> {
        let mut lanes = Lanes::of(self.module, k)?.bits;
        for lane in &mut lanes {
            *lane = map(*lane)?;
        }
        self.constant_lanes(ty, &lanes)
    }

    /// The same from two constants.
    pub fn zip_constants(
        &self,
        ty: Id,
        [a, b]: [Id; 2],
        zip: impl Fn(u64, u64) -> Option<u64>,
    ) -> Option<Arg> {
        let (a, b) = (Lanes::of(self.module, a)?.bits, Lanes::of(self.module, b)?.bits);
        self.constant_lanes(ty, &a.into_iter().zip(b).map(|(a, b)| zip(a, b)).collect::<Option<Row<_>>>()?)
    }

    fn value(&self, ty: Id, lanes: &[u64]) -> Option<Value> {
        let (kind, _) = self.shape(ty).filter(|&(_, count)| count == lanes.len())?;
        Some(assemble(self.module, ty, lanes.iter().map(|&bits| kind.truncate(bits))))
    }

    /// The kind and number of lanes of a scalar or vector type.
    #[inline]
    pub(super) fn shape(&self, ty: Id) -> Option<(Kind, usize)> {
        let (component, count) = self.module.lanes(ty);
        Some((Kind::of(self.module, component)?, count as usize))
            .filter(|_| (1..=Lanes::MAX).contains(&count))
    }

    /// The width of each lane of the scalar or vector `id`.
    pub fn width_of(&self, id: Id) -> Option<u32> {
        Some(self.shape(self.module.type_of(id))?.0.width())
    }

    /// Whether `id` is an integer or a vector of them.
    pub fn is_integer(&self, id: Id) -> bool {
        matches!(self.shape(self.module.type_of(id)), Some((Kind::Int(_), _)))
    }

    /// Whether `ty` is for computing with, and not for storage only.
    pub fn is_usable(&self, ty: Id) -> bool {
        self.env.allows_constants_of(self.module, ty)
    }

    /// Whether `id` has this decoration, itself or through a group. For `RelaxedPrecision`, ask
    /// [`is_relaxed`](Self::is_relaxed).
    pub fn has_decoration(&self, id: Id, kind: Decoration) -> bool {
        self.env.decoration(self.module, id, kind).is_some()
    }

    /// The float formats of the result and the operands, with repeats.
    pub(super) fn formats(&self) -> impl Iterator<Item = FloatFormat> + 'a {
        let module = self.module;
        let types = self.arguments.iter().take(Registry::PATTERNS).map(|&id| module.type_of(Id(id)));
        std::iter::once(self.ty).chain(types).filter_map(move |ty| {
            let inner = match module.ty(ty) {
                Type::Matrix { column: inner, .. } | Type::CooperativeMatrix { component: inner } => inner,
                _ if module.def(ty).op() == Op::TypeVectorIdEXT => module.def(ty).id(0),
                _ => ty,
            };
            match module.ty(module.lanes(inner).0) {
                Type::Float(format) => Some(format),
                _ => None,
            }
        })
    }

    /// Whether an operation that looks idle may not be: denormals may be flushed here, or
    /// rounding may treat the two signs differently, which turns +0 + -0 into -0.
    pub fn may_flush(&self) -> bool {
        let is_eventful =
            |mode: Mode| mode.flush || matches!(mode.rounding, FPRoundingMode::RTP | FPRoundingMode::RTN);
        !self.env.is_plain
            && self.formats().any(|format| self.env.regime.of(format).modes.iter().any(is_eventful))
    }

    /// Whether another shader may compute the same, and must get the same bits whether it is folded or not.
    #[inline]
    pub(super) fn feeds_invariant(&self) -> bool {
        self.env.decorations.marks(self.result).contains(crate::analysis::Marks::FEEDS_INVARIANT)
    }

    /// Whether a driver may get other bits than we do. It need not round a product that it fuses with a sum.
    pub(super) fn is_approximate(&self) -> bool {
        if matches!(self.op, Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar) {
            return !self.has_decoration(self.result, spirv::Decoration::NoContraction);
        }
        let facts = match (self.op, self.words) {
            (Op::ExtInst, &[set, number, ..]) => self.module.ext_set(Id(set)).facts(number),
            (op, _) => crate::grammar::facts(op),
        };
        facts.contains(crate::grammar::Facts::APPROXIMATE)
    }

    /// Whether fast math is on, and the module grants `needs` to this instruction.
    #[inline]
    pub fn grants(&self, needs: Flags) -> bool {
        let granted = |format| self.env.freedoms(self.module, self.result, format);
        self.env.fast_math
            && !self.feeds_invariant()
            && self.formats().map(granted).reduce(Flags::intersection).is_some_and(|all| all.contains(needs))
    }
}
