//! Running an evaluator: reading constant operands, under each float mode that may apply.

use std::cell::Cell;

use smallvec::SmallVec;
use spirv::{Decoration, FPFastMathMode as Flags, FPRoundingMode, GlslStd450Op as Glsl, Op};

use super::lanes::{FromLane, IntoLane, Lanes, Scalar, Target, assemble};
use super::number::{Float, Kind};
use super::outcome::undefined_if;
use super::rule::LaneRule;
use super::{Fold, Reason, Site, Value};
use crate::analysis::{Marks, ModeSet};
use crate::ir::{ExtSet, FloatFormat, Id, Module, Type};

/// The lanes of one operand, read as `T`.
pub(crate) type Row<T> = SmallVec<[T; 4]>;

/// The constant operands of an instruction, as an evaluator sees them.
pub struct Constants<'a> {
    pub(super) site: &'a Site<'a>,
    /// The value of the first operand, where the module cannot hold it as a constant.
    first: Option<&'a Value>,
    pub(super) target: Target,
    read_undef: Cell<bool>,
}

type Evaluator<'e> = dyn Fn(&Constants<'_>) -> Result<Fold, Reason> + 'e;

/// Evaluates an instruction of type `ty` by `lane`, if that and all its `operands` are scalars, as most are. It has no
/// decorations, and runs under the default float mode.
#[inline]
pub(super) fn scalar(module: &Module, ty: Id, operands: &[u32], lane: &LaneRule) -> Option<u64> {
    let mut scalars = [Scalar { kind: Kind::Bool, bits: 0 }; 4];
    for (scalar, &id) in scalars.iter_mut().zip(operands) {
        *scalar = Scalar::of(module, Id(id))?;
    }
    lane(&scalars, &Target { kind: Kind::of(module, ty)?, ..Target::plain() }).ok()
}

/// Evaluates `site` lane by lane.
pub(super) fn run_lanes(
    site: &Site<'_>,
    first: Option<&Value>,
    arity: usize,
    lane: &LaneRule,
) -> Result<Fold, Reason> {
    run(site, first, &|constants| constants.map_lanes(arity, lane).map(Fold::Const))
}

/// Evaluates `site`. `first` stands in for its first operand.
pub(super) fn run(site: &Site<'_>, first: Option<&Value>, evaluator: &Evaluator<'_>) -> Result<Fold, Reason> {
    let mut constants = Constants { site, first, target: target(site), read_undef: Cell::new(false) };
    let mut stated = site.env.decorated_flags(site.module, site.result);
    let mut answer = if site.env.is_plain {
        evaluator(&constants)
    } else {
        let controls = || site.formats().chain(hidden_format(site)).map(|format| site.env.regime.of(format));
        stated = stated.or(controls().map(|each| each.stated).reduce(Flags::intersection));
        let modes = controls().map(|each| each.modes).reduce(ModeSet::union).unwrap_or(ModeSet::DEFAULT);
        let mut answers = modes.iter().map(|mode| {
            constants.target.mode = mode;
            evaluator(&constants)
        });
        let answer = answers.next().unwrap_or(Err(Reason::TYPES));
        if answers.any(|other| other != answer) {
            return Err(Reason::unsupported("the float modes that it may run under give different results"));
        }
        answer
    };
    if let (Ok(_), Some(stated)) = (&answer, stated) {
        let broken = stated & constants.target.broken.get();
        answer = undefined_if(broken.contains(Flags::NOT_NAN), "NaN under the NotNaN flag")
            .and(undefined_if(broken.contains(Flags::NOT_INF), "infinity under the NotInf flag"))
            .and(answer);
    }
    match answer {
        Err(reason) if reason.is_undefined() && constants.read_undef.get() => {
            Err(Reason::unsupported("an operand has an undefined component"))
        }
        answer => answer,
    }
}

/// The format that an instruction converts from or to without having an operand of that type.
fn hidden_format(site: &Site<'_>) -> Option<FloatFormat> {
    let (Op::ExtInst, &[set, number, ..]) = (site.op, site.words) else { return None };
    let is_half = matches!(Glsl::from_u32(number), Some(Glsl::PackHalf2x16 | Glsl::UnpackHalf2x16));
    (is_half && site.module.ext_set(Id(set)) == ExtSet::Glsl).then_some(FloatFormat::F16)
}

fn target(site: &Site<'_>) -> Target {
    let is_decorated = site.env.decorations.marks(site.result).contains(Marks::DECORATED);
    let has = |kind| is_decorated && site.has_decoration(site.result, kind);
    let rounding = site.env.decoration(site.module, site.result, Decoration::FPRoundingMode);
    Target {
        rounding: rounding.and_then(|words| FPRoundingMode::from_u32(*words.first()?)),
        saturates: has(Decoration::SaturatedConversion)
            || has(Decoration::SaturatedToLargestFloat8NormalConversionEXT),
        no_signed_wrap: has(Decoration::NoSignedWrap),
        no_unsigned_wrap: has(Decoration::NoUnsignedWrap),
        ..Target::plain()
    }
}

impl<'a> Constants<'a> {
    /// The instruction.
    pub fn site(&self) -> &Site<'a> {
        self.site
    }

    pub(super) fn module(&self) -> &'a Module {
        self.site.module
    }

    /// The type and value of operand `at`.
    #[inline]
    pub fn operand(&self, at: usize) -> Result<(Id, Value), Reason> {
        let id = Id(*self.site.arguments.get(at).ok_or(Reason::TYPES)?);
        let value = match self.first {
            Some(value) if at == 0 => value.clone(),
            _ if self.module().is_constant(id) => Value::of(self.module(), id).ok_or(Reason::TYPES)?,
            _ => return Err(Reason::NOT_CONSTANT),
        };
        Ok((self.module().type_of(id), value))
    }

    /// The same for an operand that may also be `OpUndef`.
    pub fn part(&self, at: usize) -> Result<(Id, Value), Reason> {
        let id = Id(*self.site.arguments.get(at).ok_or(Reason::TYPES)?);
        Ok((self.module().type_of(id), Value::of(self.module(), id).ok_or(Reason::NOT_CONSTANT)?))
    }

    #[inline]
    fn lanes_of(&self, ty: Id, value: &Value) -> Result<Lanes, Reason> {
        let lanes = Lanes::new(self.module(), ty, value).ok_or(Reason::TYPES)?;
        self.read_undef.set(self.read_undef.get() | lanes.has_undef);
        Ok(lanes)
    }

    #[inline]
    pub(super) fn lanes(&self, at: usize) -> Result<Lanes, Reason> {
        let (ty, value) = self.operand(at)?;
        self.lanes_of(ty, &value)
    }

    fn convert<T: FromLane>(&self, lanes: &Lanes) -> Result<Row<T>, Reason> {
        (0..lanes.bits.len()).map(|index| T::from_lane(lanes.get(index), &self.target)).collect()
    }

    /// The lanes of the scalar or vector operand `at`, of which there is at least one. `T` is one
    /// of the argument types of [`RuleBuilder::lanes`](super::RuleBuilder::lanes).
    pub fn vector<T: FromLane>(&self, at: usize) -> Result<Vec<T>, Reason> {
        self.row(at).map(Row::into_vec)
    }

    /// The same without allocating.
    pub(super) fn row<T: FromLane>(&self, at: usize) -> Result<Row<T>, Reason> {
        self.convert(&self.lanes(at)?)
    }

    /// The first `N` operands, which must have equally many lanes.
    pub(super) fn vectors<T: FromLane, const N: usize>(&self) -> Result<[Row<T>; N], Reason> {
        let mut rows: [Row<T>; N] = std::array::from_fn(|_| Row::new());
        for (at, row) in rows.iter_mut().enumerate() {
            *row = self.row(at)?;
        }
        if rows.iter().all(|row| row.len() == rows[0].len()) { Ok(rows) } else { Err(Reason::TYPES) }
    }

    /// The columns of the matrix operand `at`, of which there are one to four.
    pub(super) fn matrix(&self, at: usize) -> Result<Vec<Row<Float>>, Reason> {
        let (ty, value) = self.operand(at)?;
        let Type::Matrix { column, count: count @ 1..=4 } = self.module().ty(ty) else {
            return Err(Reason::TYPES);
        };
        let read = |index| {
            let member = value.member(self.module(), index).ok_or(Reason::TYPES)?;
            self.convert(&self.lanes_of(column, &member)?)
        };
        (0..count).map(read).collect()
    }

    /// The columns of the matrix operand `at`.
    pub fn columns(&self, at: usize) -> Result<Vec<Vec<Float>>, Reason> {
        Ok(self.matrix(at)?.into_iter().map(Row::into_vec).collect())
    }

    /// Zero in `format`, under the float mode of this evaluation. [`Float::like`] and
    /// [`Float::convert`] round to it.
    pub fn zero(&self, format: FloatFormat) -> Float {
        self.target.zero(format)
    }

    /// The scalar or vector result with these lanes. `T` is one of the return types of
    /// [`RuleBuilder::lanes`](super::RuleBuilder::lanes).
    pub fn result<T: IntoLane>(&self, lanes: impl IntoIterator<Item = T>) -> Result<Value, Reason> {
        self.value(self.site.ty, lanes)
    }

    /// The scalar or vector of type `ty` with these lanes.
    pub fn value<T: IntoLane>(&self, ty: Id, lanes: impl IntoIterator<Item = T>) -> Result<Value, Reason> {
        let mut lanes = lanes.into_iter();
        let value = self.build(ty, &mut |_, to| lanes.next().ok_or(Reason::TYPES)?.into_lane(to))?;
        if lanes.next().is_none() { Ok(value) } else { Err(Reason::TYPES) }
    }

    /// The matrix result with these columns.
    pub fn matrix_result(
        &self,
        columns: impl IntoIterator<Item = impl IntoIterator<Item = Float>>,
    ) -> Result<Value, Reason> {
        let Type::Matrix { column, count } = self.module().ty(self.site.ty) else {
            return Err(Reason::TYPES);
        };
        let columns: Vec<_> =
            columns.into_iter().map(|lanes| self.value(column, lanes)).collect::<Result<_, _>>()?;
        if columns.len() == count as usize { Ok(Value::Composite(columns)) } else { Err(Reason::TYPES) }
    }

    /// The struct result whose two members have these lanes.
    pub fn pair_result<A: IntoLane, B: IntoLane>(
        &self,
        lanes: impl IntoIterator<Item = (A, B)>,
    ) -> Result<Value, Reason> {
        let Type::Struct(&[a, b]) = self.module().ty(self.site.ty) else { return Err(Reason::TYPES) };
        let (first, second): (Row<A>, Row<B>) = lanes.into_iter().unzip();
        Ok(Value::Composite(vec![self.value(Id(a), first)?, self.value(Id(b), second)?]))
    }

    /// Computes each lane of the result from that lane of the first `arity` operands.
    fn map_lanes(&self, arity: usize, lane: &LaneRule) -> Result<Value, Reason> {
        let mut operands = SmallVec::<[Lanes; 4]>::new();
        for at in 0..arity {
            operands.push(self.lanes(at)?);
        }
        self.build(self.site.ty, &mut |index, to| {
            let mut lanes = [operands[0].get(index); 4];
            lanes.iter_mut().zip(&operands).skip(1).for_each(|(lane, operand)| *lane = operand.get(index));
            lane(&lanes, to)
        })
    }

    fn build(
        &self,
        ty: Id,
        lane: &mut dyn FnMut(usize, &Target) -> Result<u64, Reason>,
    ) -> Result<Value, Reason> {
        let (kind, count) = Lanes::shape(self.module(), ty).ok_or(Reason::TYPES)?;
        let to = Target { kind, ..self.target.clone() };
        let mut bits = Row::new();
        for index in 0..count {
            bits.push(lane(index, &to)?);
        }
        self.target.broken.set(self.target.broken.get() | to.broken.get());
        Ok(assemble(self.module(), ty, bits))
    }
}
