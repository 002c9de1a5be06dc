//! Scalars and vectors as rows of bits, and the glue that lets one closure serve every lane.
//!
//! The traits here are public only so that they can bound [`RuleBuilder::lanes`](super::RuleBuilder::lanes).

use std::cell::Cell;

use smallvec::SmallVec;
use spirv::{FPFastMathMode as Flags, FPRoundingMode, Op};

use super::number::{Float, Int, Kind};
use super::{Reason, Value};
use crate::analysis::Mode;
use crate::ir::{FloatFormat, Id, Inst, Module, Type, literal_bits};

/// A constant scalar or vector, or the one value of a cooperative matrix.
#[derive(Clone, Debug)]
pub(crate) struct Lanes {
    pub kind: Kind,
    /// Never empty.
    pub bits: SmallVec<[u64; 4]>,
    /// Whether a lane is `OpUndef`. It reads as zero, which is one of the values that it may have.
    pub has_undef: bool,
}

impl Lanes {
    /// The most lanes that a vector can have and be folded.
    pub const MAX: u32 = 1024;

    /// The kind and number of the lanes of `ty`.
    #[inline]
    pub fn shape(module: &Module, ty: Id) -> Option<(Kind, usize)> {
        let (component, count) = match module.ty(ty) {
            Type::Vector { component, count: count @ 1..=Self::MAX } => (component, count),
            Type::CooperativeMatrix { component } => (component, 1),
            _ => (ty, 1),
        };
        Some((Kind::of(module, component)?, count as usize))
    }

    /// The lanes of `value`, which has type `ty`.
    pub fn new(module: &Module, ty: Id, value: &Value) -> Option<Lanes> {
        let (kind, count) = Self::shape(module, ty)?;
        let mut lanes = Lanes { kind, bits: SmallVec::from_elem(0, count), has_undef: false };
        for (index, bits) in (0..).zip(&mut lanes.bits) {
            let lane = match *value {
                Value::Bits(bits) => Value::Bits(bits),
                _ => value.member(module, index)?,
            };
            match lane {
                Value::Bits(lane) => *bits = kind.truncate(lane),
                Value::Null => {}
                Value::Undef => lanes.has_undef = true,
                _ => return None,
            }
        }
        Some(lanes)
    }

    /// The lanes of `id`, if it is a constant scalar or vector with no undefined lane.
    #[inline]
    pub fn of(module: &Module, id: Id) -> Option<Lanes> {
        match Scalar::of(module, id) {
            Some(Scalar { kind, bits }) => {
                Some(Lanes { kind, bits: SmallVec::from_buf_and_len([bits; 4], 1), has_undef: false })
            }
            None if module.is_constant(id) => Self::of_composite(module, id),
            None => None,
        }
    }

    fn of_composite(module: &Module, id: Id) -> Option<Lanes> {
        let (value, ty) = (Value::of(module, id)?, module.type_of(id));
        let is_matrix = matches!(module.ty(ty), Type::CooperativeMatrix { .. });
        Lanes::new(module, ty, &value).filter(|lanes| !lanes.has_undef && !is_matrix)
    }

    /// What `id` has in every lane.
    #[inline]
    pub fn uniform(module: &Module, id: Id) -> Option<Scalar> {
        Scalar::of(module, id).or_else(|| {
            let lanes = module.is_constant(id).then(|| Self::of_composite(module, id))??;
            lanes.bits.iter().all(|&lane| lane == lanes.bits[0]).then(|| lanes.get(0))
        })
    }

    /// Lane `index`; a scalar has the same value in all.
    #[inline]
    pub fn get(&self, index: usize) -> Scalar {
        Scalar { kind: self.kind, bits: *self.bits.get(index).unwrap_or(&self.bits[0]) }
    }
}

/// The value of type `ty` with these lanes.
#[inline]
pub(crate) fn assemble(module: &Module, ty: Id, lanes: impl IntoIterator<Item = u64>) -> Value {
    let mut lanes = lanes.into_iter().map(Value::Bits);
    match Kind::of(module, ty) {
        Some(_) => lanes.next().unwrap_or(Value::Null),
        None => Value::Composite(lanes.collect()),
    }
}

/// One lane of an operand.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub(crate) kind: Kind,
    pub(crate) bits: u64,
}

impl Scalar {
    /// The value of `id`, if it is a scalar constant other than `OpConstantNull`.
    #[inline(always)]
    pub(crate) fn of(module: &Module, id: Id) -> Option<Scalar> {
        let def = module.def(id);
        if def.op() == Op::Constant
            && let Some(kind @ (Kind::Int(_) | Kind::Float(_))) = Kind::of_common(module.def(def.ty()))
        {
            return Some(Scalar { kind, bits: (*def.operands().first()?).into() });
        }
        Self::of_uncommon(module, def)
    }

    fn of_uncommon(module: &Module, def: Inst<'_>) -> Option<Scalar> {
        let bits = match def.op() {
            Op::Constant => literal_bits(def.operands()),
            op @ (Op::ConstantTrue | Op::ConstantFalse) => (op == Op::ConstantTrue).into(),
            _ => return None,
        };
        let kind = Kind::of(module, def.ty())?;
        Some(Scalar { kind, bits: kind.truncate(bits) })
    }
}

/// The lanes of a result, and the conditions under which they are computed.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) kind: Kind,
    pub(crate) mode: Mode,
    /// From `FPRoundingMode`.
    pub(crate) rounding: Option<FPRoundingMode>,
    /// From `SaturatedConversion` or its counterpart for fp8.
    pub(crate) saturates: bool,
    pub(crate) no_signed_wrap: bool,
    pub(crate) no_unsigned_wrap: bool,
    /// `NotNaN` and `NotInf`, once a value that breaks them has been read or written.
    pub(crate) broken: Cell<Flags>,
}

impl Target {
    /// With no decorations, and under the default mode. Whatever writes lanes sets the kind from their type.
    #[inline]
    pub(crate) fn plain() -> Self {
        Target {
            kind: Kind::Bool,
            mode: Mode::DEFAULT,
            rounding: None,
            saturates: false,
            no_signed_wrap: false,
            no_unsigned_wrap: false,
            broken: Cell::new(Flags::empty()),
        }
    }

    /// Zero in `format`, under the mode that governs that format here.
    pub(crate) fn zero(&self, format: FloatFormat) -> Float {
        let is_governed = matches!(format, FloatFormat::F16 | FloatFormat::F32 | FloatFormat::F64);
        let mode = if is_governed { self.mode } else { Mode::DEFAULT };
        Float::from_bits(format, 0).under(Mode { rounding: self.rounding.unwrap_or(mode.rounding), ..mode })
    }

    /// Zero in the format of the result.
    pub(crate) fn float(&self) -> Result<Float, Reason> {
        match self.kind {
            Kind::Float(format) => Ok(self.zero(format)),
            _ => Err(Reason::TYPES),
        }
    }

    /// The width of an integer result.
    pub(crate) fn width(&self) -> Result<u32, Reason> {
        match self.kind {
            Kind::Int(width) => Ok(width),
            _ => Err(Reason::TYPES),
        }
    }

    /// Takes note of a float operand or result, and flushes it if the mode says so.
    pub(crate) fn observe(&self, x: Float) -> Float {
        if !x.is_finite() {
            self.broken.set(self.broken.get() | if x.is_nan() { Flags::NOT_NAN } else { Flags::NOT_INF });
        }
        x.flushed()
    }
}

/// A way to read a lane.
pub trait FromLane: Sized {
    fn from_lane(lane: Scalar, to: &Target) -> Result<Self, Reason>;
}

impl FromLane for bool {
    fn from_lane(lane: Scalar, _: &Target) -> Result<Self, Reason> {
        if lane.kind == Kind::Bool { Ok(lane.bits != 0) } else { Err(Reason::TYPES) }
    }
}

impl FromLane for Int {
    fn from_lane(lane: Scalar, _: &Target) -> Result<Self, Reason> {
        if let Kind::Int(width) = lane.kind { Ok(Int::new(lane.bits, width)) } else { Err(Reason::TYPES) }
    }
}

impl FromLane for u64 {
    fn from_lane(lane: Scalar, to: &Target) -> Result<Self, Reason> {
        Int::from_lane(lane, to).map(Int::unsigned)
    }
}

impl FromLane for i64 {
    fn from_lane(lane: Scalar, to: &Target) -> Result<Self, Reason> {
        Int::from_lane(lane, to).map(Int::signed)
    }
}

impl FromLane for Float {
    fn from_lane(lane: Scalar, to: &Target) -> Result<Self, Reason> {
        let Kind::Float(format) = lane.kind else { return Err(Reason::TYPES) };
        Ok(to.observe(to.zero(format).with_bits(lane.bits)))
    }
}

impl FromLane for f64 {
    fn from_lane(lane: Scalar, to: &Target) -> Result<Self, Reason> {
        Float::from_lane(lane, to).map(Float::to_f64)
    }
}

/// The bits as they are, of any kind.
impl FromLane for Scalar {
    fn from_lane(lane: Scalar, _: &Target) -> Result<Self, Reason> {
        Ok(lane)
    }
}

/// A way to give a lane of the result.
pub trait IntoLane {
    fn into_lane(self, to: &Target) -> Result<u64, Reason>;
}

impl IntoLane for bool {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        if to.kind == Kind::Bool { Ok(self.into()) } else { Err(Reason::TYPES) }
    }
}

impl IntoLane for u64 {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        Ok(Int::new(self, to.width()?).unsigned())
    }
}

impl IntoLane for i64 {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        (self as u64).into_lane(to)
    }
}

impl IntoLane for i128 {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        (self as u64).into_lane(to)
    }
}

impl IntoLane for Float {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        if to.kind == Kind::Float(self.format()) { Ok(to.observe(self).bits()) } else { Err(Reason::TYPES) }
    }
}

impl IntoLane for f64 {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        to.float()?.nearest(self).into_lane(to)
    }
}

impl IntoLane for Scalar {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        Ok(to.kind.truncate(self.bits))
    }
}

impl<T: IntoLane> IntoLane for Result<T, Reason> {
    fn into_lane(self, to: &Target) -> Result<u64, Reason> {
        self?.into_lane(to)
    }
}

/// A closure from one lane of each operand to one lane of the result.
pub trait LaneFn<Args>: Send + Sync + 'static {
    const ARITY: usize;

    fn call(&self, lanes: &[Scalar], to: &Target) -> Result<u64, Reason>;
}

macro_rules! lane_fn {
    ($arity:literal: $($arg:ident $at:literal),+) => {
        impl<F, R: IntoLane, $($arg: FromLane),+> LaneFn<($($arg,)+)> for F
        where
            F: Fn($($arg),+) -> R + Send + Sync + 'static,
        {
            const ARITY: usize = $arity;

            fn call(&self, lanes: &[Scalar], to: &Target) -> Result<u64, Reason> {
                self($($arg::from_lane(lanes[$at], to)?),+).into_lane(to)
            }
        }
    };
}

lane_fn!(1: A 0);
lane_fn!(2: A 0, B 1);
lane_fn!(3: A 0, B 1, C 2);
lane_fn!(4: A 0, B 1, C 2, D 3);
