//! Clamp, min and max with some constant operands.

use spirv::{FPFastMathMode as Flags, GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl};

use super::{ANY, CONSTANT, of};
use crate::fold::evaluate::Row;
use crate::fold::lanes::{Lanes, Scalar};
use crate::fold::number::Kind;
use crate::fold::number::Sign::{self, Signed, Unsigned};
use crate::fold::{Float, Fold, Int, Opcode, Registry, Site};
use crate::ir::{ExtSet, Id};

/// How a clamp, min or max orders its operands.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    Integer(Sign),
    /// With -0 below +0. A NaN operand either may be the result, or loses to the other.
    Float {
        passes_nan: bool,
    },
}

impl Domain {
    /// A key that sorts as this order does. NaN has none. `NotNan` is no such key, as it equates the zeros.
    fn rank(self, lane: Scalar) -> Option<i128> {
        match (self, lane.kind) {
            (Domain::Integer(sign), Kind::Int(width)) => Some(Int::new(lane.bits, width).read(sign)),
            (Domain::Float { .. }, Kind::Float(format)) => {
                Some(Float::from_bits(format, lane.bits)).filter(|x| !x.is_nan()).map(|x| x.rank().into())
            }
            _ => None,
        }
    }
}

const fn glsl(ops: [Glsl; 3]) -> (ExtSet, [u32; 3]) {
    (ExtSet::Glsl, [ops[0] as u32, ops[1] as u32, ops[2] as u32])
}

const fn opencl(ops: [Cl; 3]) -> (ExtSet, [u32; 3]) {
    (ExtSet::OpenCl, [ops[0] as u32, ops[1] as u32, ops[2] as u32])
}

/// The min, max and clamp of each order.
const FAMILIES: [((ExtSet, [u32; 3]), Domain); 7] = [
    (glsl([Glsl::FMin, Glsl::FMax, Glsl::FClamp]), Domain::Float { passes_nan: true }),
    (glsl([Glsl::NMin, Glsl::NMax, Glsl::NClamp]), Domain::Float { passes_nan: false }),
    (glsl([Glsl::SMin, Glsl::SMax, Glsl::SClamp]), Domain::Integer(Signed)),
    (glsl([Glsl::UMin, Glsl::UMax, Glsl::UClamp]), Domain::Integer(Unsigned)),
    (opencl([Cl::fmin, Cl::fmax, Cl::fclamp]), Domain::Float { passes_nan: false }),
    (opencl([Cl::s_min, Cl::s_max, Cl::s_clamp]), Domain::Integer(Signed)),
    (opencl([Cl::u_min, Cl::u_max, Cl::u_clamp]), Domain::Integer(Unsigned)),
];

/// The constants that a clamp, min or max keeps its result between.
pub(super) struct Bounds {
    pub order: Domain,
    low: Option<Lanes>,
    high: Option<Lanes>,
}

impl Bounds {
    pub fn of(s: &Site<'_>, id: Id) -> Option<Bounds> {
        let def = s.module.def(id);
        let (set, number) = s.module.ext_inst(def)?;
        let &((_, [min, max, _]), order) =
            FAMILIES.iter().find(|((own, ops), _)| *own == set && ops.contains(&number))?;
        // A relaxed bound may be rounded, and the result with it.
        if s.is_relaxed(id) {
            return None;
        }
        let constant = |id| Lanes::of(s.module, Id(id));
        let (low, high) = match def.operands()[2..] {
            [a, b] if number == min => (None, Some(constant(b).or_else(|| constant(a))?)),
            [a, b] if number == max => (Some(constant(b).or_else(|| constant(a))?), None),
            [_, low, high] => (Some(constant(low)?), Some(constant(high)?)),
            _ => return None,
        };
        Some(Bounds { order, low, high })
    }

    /// The bits of the two bounds in one lane. `limits` stand in for those that are missing.
    pub fn lane(&self, index: usize, limits: [u64; 2]) -> (u64, u64) {
        let bits = |bound: &Option<Lanes>, limit| bound.as_ref().map_or(limit, |lanes| lanes.get(index).bits);
        (bits(&self.low, limits[0]), bits(&self.high, limits[1]))
    }
}

pub(super) fn add(rules: &mut Registry) {
    for ((set, ops), order) in FAMILIES {
        let [min, max, clamp] = ops.map(|number| Opcode::Extended(set, number as u16));
        for patterns in [[CONSTANT, CONSTANT, ANY], [CONSTANT, ANY, CONSTANT], [ANY, CONSTANT, CONSTANT]] {
            rules
                .on(clamp, "clamp-decided")
                .doc("clamp(x, lo, hi) is lo if x <= lo or lo = hi, and hi if x >= hi")
                .skips_flush()
                .partial(patterns, move |s, ids| decided_clamp(s, order, ids));
        }
        for op in [min, max] {
            rules
                .on(op, "min-max-chain")
                .doc("max(max(x, a), b) = max(x, max(a, b)), and likewise min")
                .commutative()
                .skips_flush()
                .partial([of(&[Op::ExtInst]), CONSTANT], move |s, ids| {
                    tighter_bound(s, order, op == max, ids)
                });
        }
        let Domain::Integer(sign) = order else { continue };
        rules.on(clamp, "clamp-to-limits").doc("a clamp to the least and greatest integer is x").partial(
            [ANY, CONSTANT, CONSTANT],
            move |s, [x, low, high]| {
                let (low, high) = (s.int(low)?, s.int(high)?);
                ((low.read(sign), high.read(sign)) == sign.limits(low.width())).then(|| s.forward(x))?
            },
        );
        for op in [min, max] {
            rules
                .on(op, "min-max-limit")
                .doc("min and max with the least or greatest integer")
                .commutative()
                .partial([ANY, CONSTANT], move |s, [x, k]| {
                    let limit = s.int(k)?;
                    let (least, greatest) = sign.limits(limit.width());
                    let is_limit = [least, greatest].contains(&limit.read(sign));
                    let wins = (limit.read(sign) == least) == (op == min);
                    is_limit.then(|| if wins { s.splat(limit.unsigned()) } else { s.forward(x) })?
                });
        }
    }
}

/// Keeps whichever of this min or max and a like one inside it has the tighter bound in every lane.
fn tighter_bound(s: &Site<'_>, order: Domain, is_max: bool, [inner, outer]: [Id; 2]) -> Option<Fold> {
    let [set, number, a, b] = s.operands_of(inner, Op::ExtInst)?;
    let [x, bound] = if s.is_constant(a) { [b, a] } else { [a, b] };
    if s.words[..2] != [set.0, number.0] || s.is_relaxed(inner) {
        return None;
    }
    let (bound, outer) = (Lanes::of(s.module, bound)?, Lanes::of(s.module, outer)?);
    let is_outer_tighter =
        |index| Some((order.rank(outer.get(index))? > order.rank(bound.get(index))?) == is_max);
    let first = is_outer_tighter(0)?;
    if !(1..outer.bits.len()).all(|index| is_outer_tighter(index) == Some(first)) {
        return None;
    }
    if first { Some(s.with_operand(usize::from(s.operands()[0] != inner.0), x)) } else { s.forward(inner) }
}

fn decided_clamp(s: &Site<'_>, order: Domain, ids: [Id; 3]) -> Option<Fold> {
    let operands = ids.map(|id| Lanes::of(s.module, id));
    let lane = |index| {
        let ranked = |lanes: &Lanes| Some((order.rank(lanes.get(index))?, lanes.get(index).bits));
        match operands.each_ref().map(|lanes| ranked(lanes.as_ref()?)) {
            // The unknown bound may be -0, which does not count as less than +0 and yet wins.
            [Some(x), Some(low @ (_, 0)), None] if x <= low && matches!(order, Domain::Float { .. }) => {
                s.grants(Flags::NSZ).then_some(0)
            }
            [Some(x), Some(low), None] if x <= low => Some(low.1),
            [Some(x), None, Some(high)] if x >= high => Some(high.1),
            [None, Some(low), Some(high)] if low == high => Some(low.1),
            _ => None,
        }
    };
    s.lanes(&(0..s.shape(s.ty)?.1).map(lane).collect::<Option<Row<_>>>()?)
}
