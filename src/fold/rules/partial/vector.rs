//! Building a vector from the fewest instructions.
//!
//! A construct, insert or shuffle is resolved lane by lane to where each lane first comes from.
//! It is then restated over those origins, if that frees one of its operands, which may die.

use smallvec::SmallVec;
use spirv::Op::*;

use super::parts::{Step, extracted, step, with_path};
use super::{ANY, of};
use crate::fold::rules::constant::composite::UNDEFINED_LANE;
use crate::fold::{Arg, Args, Fold, Pattern, Registry, Site, Value};
use crate::ir::{Id, Type, Version};

/// The most lanes in a vector that these rules look at.
const MAX_LANES: u32 = 16;

/// How many instructions a lane is followed through before the search gives up.
const MAX_STEPS: usize = 24;

pub(super) fn add(rules: &mut Registry) {
    const MOVES: Pattern = of(&[CompositeInsert, CompositeConstruct, VectorShuffle, CompositeExtract]);
    rules
        .on(CompositeConstruct, "rebuild-vector")
        .also([VectorShuffle])
        .doc("a vector made of moved lanes is their source, or one shuffle, insert or construct of the sources")
        .partial([], |s, []| rebuild(s));
    rules
        .on(CompositeInsert, "rebuild-vector")
        .doc("a vector made of moved lanes is their source, or one shuffle, insert or construct of the sources")
        .commutative()
        .partial([MOVES, ANY], |s, _| rebuild(s));
    rules
        .on(FMul, "fmul-splat")
        .doc("v * (x, x, x) = v * x")
        .commutative()
        .partial([ANY, of(&[CompositeConstruct])], |s, [v, factors]| {
            Some(Fold::rewrite(VectorTimesScalar, [v, splatted(s, factors)?]))
        });
    rules.on(Select, "select-splat").doc("(c, c, c) ? x : y = c ? x : y, from SPIR-V 1.4").partial(
        [of(&[CompositeConstruct])],
        |s, [conditions]| {
            Some(s.with_operand(
                0,
                splatted(s, conditions).filter(|_| s.module.version() >= Version::new(1, 4))?,
            ))
        },
    );
}

/// The scalar that the vector `id` is constructed from, if it is in every lane.
pub(super) fn splatted(s: &Site<'_>, id: Id) -> Option<Id> {
    let def = s.module.def(id);
    let (&first, rest) = def.operands().split_first().filter(|_| def.op() == CompositeConstruct)?;
    let is_splat = s.module.ty(def.ty())
        == Type::Vector { component: s.type_of(Id(first)), count: 1 + rest.len() as u32 };
    (is_splat && rest.iter().all(|&other| other == first)).then_some(Id(first))
}

/// The places where the value of one lane can be had. An undefined lane has none.
#[derive(Clone, Copy, Default)]
struct Origin {
    scalar: Option<Id>,
    /// A vector, and the lane within it.
    lane: Option<(Id, u32)>,
    /// Whether its value is unknown, as opposed to constant or undefined.
    is_variable: bool,
}

impl Origin {
    /// Follows lane `index` of the instruction being folded, through shuffles only or through all moves.
    fn of(s: &Site<'_>, index: u32, shuffles_only: bool) -> Option<Origin> {
        let mut next = step(s.module, s.op, s.operands(), index)?;
        let mut scalar = None;
        for _ in 0..MAX_STEPS {
            next = match next {
                Step::Undefined => return Some(Origin::default()),
                Step::Scalar(id) | Step::Lane(id, _) if s.module.def(id).op() == Undef => {
                    return Some(Origin::default());
                }
                Step::Scalar(id) => {
                    scalar = Some(id);
                    match extracted(s.module, id) {
                        Some((v, &[lane])) if lane < s.module.lanes(s.type_of(v)).1 && s.is_vector(v) => {
                            Step::Lane(v, lane)
                        }
                        _ => return Some(Origin { scalar, lane: None, is_variable: is_variable(s, id) }),
                    }
                }
                Step::Lane(v, lane) => {
                    let def = s.module.def(v);
                    match step(s.module, def.op(), def.operands(), lane) {
                        Some(next) if !shuffles_only || def.op() == VectorShuffle => next,
                        _ => {
                            return Some(Origin {
                                scalar,
                                lane: Some((v, lane)),
                                is_variable: is_variable(s, v),
                            });
                        }
                    }
                }
            };
        }
        None
    }

    fn is_undefined(self) -> bool {
        self.scalar.is_none() && self.lane.is_none()
    }

    fn constant(self, s: &Site<'_>) -> Option<Value> {
        match (self.lane, self.scalar) {
            (Some((v, lane)), _) => Value::of(s.module, v)?.member(s.module, lane),
            (None, Some(id)) => Value::of(s.module, id),
            (None, None) => Some(Value::Undef),
        }
    }

    /// The lane as a scalar operand.
    fn operand(self, s: &Site<'_>) -> Option<Arg> {
        self.scalar.map(Arg::Id).or_else(|| Some(Arg::Const(s.module.lanes(s.ty).0, self.constant(s)?)))
    }

    /// Whether lane `index` of `vector` will do for it.
    fn is_at(self, vector: Id, index: u32) -> bool {
        self.lane == Some((vector, index)) || self.is_undefined()
    }
}

fn is_variable(s: &Site<'_>, id: Id) -> bool {
    !s.is_constant(id) && s.module.def(id).op() != Undef
}

/// The operands that are ids.
fn sources<'a>(s: &Site<'a>) -> impl Iterator<Item = Id> + 'a {
    s.operands().iter().take(if s.op == CompositeConstruct { MAX_LANES as usize } else { 2 }).copied().map(Id)
}

/// A quick test that spares most instructions the search.
fn may_gain(s: &Site<'_>) -> bool {
    let is_move = |id| match s.module.def(id).op() {
        CompositeExtract => !s.is_vector(id),
        op => matches!(
            op,
            CompositeInsert | CompositeConstruct | CompositeConstructReplicateEXT | VectorShuffle
        ),
    };
    match (s.op, s.operands()) {
        _ if sources(s).any(is_move) => true,
        // A shuffle may be idle, or take nothing from an operand.
        (VectorShuffle, &[a, b, ref picks @ ..]) => {
            let split = s.module.lanes(s.type_of(Id(a))).1;
            let is_unused = |id, lanes: std::ops::Range<u32>| {
                a != b && is_variable(s, Id(id)) && !picks.iter().any(|pick| lanes.contains(pick))
            };
            sources(s).any(|id| s.type_of(id) == s.ty)
                || is_unused(a, 0..split)
                || is_unused(b, split..UNDEFINED_LANE)
        }
        _ => false,
    }
}

fn rebuild(s: &Site<'_>) -> Option<Fold> {
    let Type::Vector { count: count @ 2..=MAX_LANES, .. } = s.module.ty(s.ty) else { return None };
    if !may_gain(s) {
        return None;
    }
    let origins = |shuffles_only| {
        let mut origins = SmallVec::<[Origin; 4]>::new();
        for index in 0..count {
            origins.push(Origin::of(s, index, shuffles_only)?);
        }
        Some(origins)
    };
    let lanes = origins(false)?;
    if !s.is_usable(s.ty) {
        return None;
    }
    if !lanes.iter().any(|lane| lane.is_variable) {
        return Some(Fold::Const(Value::Composite(
            lanes.iter().map(|lane| lane.constant(s)).collect::<Option<_>>()?,
        )));
    }
    if let Some((v, _)) = lanes.iter().find_map(|lane| lane.lane)
        && s.type_of(v) == s.ty
        && (0..).zip(&lanes).all(|(index, lane)| lane.is_at(v, index))
    {
        return Some(Fold::Same(v));
    }
    let gains = |fold: &Fold| frees_operand(s, fold);
    if let Some(shuffle) = as_shuffle(s, &lanes) {
        return Some(shuffle).filter(gains);
    }
    as_insert(s, &lanes)
        .filter(gains)
        .or_else(|| as_construct(s, &lanes).filter(gains))
        .or_else(|| (s.op == VectorShuffle).then(|| as_shuffle(s, &origins(true)?).filter(gains))?)
}

/// Whether the rewrite does without a value that the instruction uses now.
fn frees_operand(s: &Site<'_>, fold: &Fold) -> bool {
    let Fold::Rewrite(_, arguments) = fold else { return true };
    let is_kept = |id| arguments.iter().any(|argument| matches!(*argument, Arg::Id(kept) if kept == id));
    sources(s).any(|id| !is_kept(id) && is_variable(s, id))
}

/// A shuffle of two vectors, or of one and a constant that gathers the constant lanes.
fn as_shuffle(s: &Site<'_>, lanes: &[Origin]) -> Option<Fold> {
    let (first, _) = lanes.iter().filter(|lane| lane.is_variable).find_map(|lane| lane.lane)?;
    let offset = s.module.lanes(s.type_of(first)).1;
    // The second vector, or `Some(None)` for the constant.
    let mut second = None;
    let mut picks = SmallVec::<[u32; 16]>::new();
    for (index, origin) in (0..).zip(lanes) {
        let (source, lane) = match origin.lane {
            Some((v, lane)) if v == first => {
                picks.push(lane);
                continue;
            }
            _ if origin.is_undefined() => {
                picks.push(UNDEFINED_LANE);
                continue;
            }
            _ if !origin.is_variable => (None, index),
            other => other.map(|(v, lane)| (Some(v), lane))?,
        };
        if *second.get_or_insert(source) != source {
            return None;
        }
        picks.push(offset.checked_add(lane)?);
    }
    let constants = || lanes.iter().map(|lane| lane.constant(s).unwrap_or(Value::Null)).collect();
    let second = second
        .unwrap_or(Some(first))
        .map_or_else(|| Arg::Const(s.ty, Value::Composite(constants())), Arg::Id);
    Some(with_path(VectorShuffle, [first.into(), second], &picks))
}

/// An insert, if all lanes but one are in their places in one vector.
fn as_insert(s: &Site<'_>, lanes: &[Origin]) -> Option<Fold> {
    let candidates = lanes.iter().filter_map(|origin| origin.lane).take(2);
    candidates.filter(|&(v, _)| s.type_of(v) == s.ty).find_map(|(v, _)| {
        let mut others = (0..).zip(lanes).filter(|&(index, lane)| !lane.is_at(v, index));
        let (index, lane) = others.next().filter(|_| others.next().is_none())?;
        Some(with_path(CompositeInsert, [lane.operand(s)?, v.into()], &[index]))
    })
}

/// A construct from scalars and whole vectors.
fn as_construct(s: &Site<'_>, mut lanes: &[Origin]) -> Option<Fold> {
    let mut parts = SmallVec::new();
    while let Some(first) = lanes.first() {
        let whole = first.lane.and_then(|(v, _)| {
            let count = s.module.lanes(s.type_of(v)).1 as usize;
            (0..)
                .zip(lanes.get(..count).filter(|_| count > 1)?)
                .all(|(index, lane)| lane.is_at(v, index))
                .then_some((Arg::Id(v), count))
        });
        let (part, count) = whole.or_else(|| Some((first.operand(s)?, 1)))?;
        parts.push(part);
        lanes = &lanes[count..];
    }
    (parts.len() > 1).then_some(Fold::Rewrite(CompositeConstruct, Args(parts)))
}
