//! Between which numbers an integer lies, by its definition and by the branches that lead to a block.
//!
//! A fact about a value holds of the same run of its definition wherever the fact's block dominates: to run that
//! again, and come back, is to pass the branch again. So facts about operands narrow a result too. Only a phi in a
//! loop's header looks at an earlier run, and it is followed only if it is a counter.

use rustc_hash::FxHashSet;
use spirv::{GlslStd450Op as Glsl, Op};

use super::Walk;
use super::choices::Choice;
use super::conditions::Relation;
use crate::analysis::{Marks, Order};
use crate::grammar::ExtSet;
use crate::ir::{Id, Inst};
use crate::passes::rebuild::draft::{BlockId, Change, Counter, EdgeId};

/// Through how many definitions and relations a range is followed.
const DEEPEST: u32 = 4;

/// The most ways into a phi that are looked at.
const MOST_WAYS: usize = 4;

/// The numbers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    fn exactly(number: i128) -> Range {
        Range { low: number, high: number }
    }

    fn hull(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The same bits among the numbers of `all`, which are those of a type. It is `all` if they wrap around.
    fn within(self, all: Range) -> Range {
        let period = all.high - all.low + 1;
        // The period is a power of two.
        let low = all.low + ((self.low - all.low) & (period - 1));
        let high = low + (self.high - self.low);
        if high <= all.high { Range { low, high } } else { all }
    }

    /// Those of its numbers that are in `other`. If there are none, the code cannot run, and any answer will do.
    fn meet(self, other: Range) -> Range {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        if low <= high { Range { low, high } } else { self }
    }

    /// How one of its numbers may lie to one of `other`.
    fn order(self, other: Range) -> Order {
        Order::between((self.low, self.high), (other.low, other.high))
    }
}

/// The ranges of one integer, read as unsigned and as signed, each with the numbers of its type.
pub(super) struct PossibleValues([(Range, Range); 2]);

impl PossibleValues {
    /// Whether it may have the low bits of `literal`.
    pub fn contains(&self, literal: u64) -> bool {
        let is_in = |&(range, all): &(Range, Range)| {
            Range::exactly(literal.into()).within(all).order(range).contains(Order::EQ)
        };
        self.0.iter().all(is_in)
    }

    /// Whether each is among `literals`, all of which it [contains](Self::contains).
    pub fn are_covered(&self, literals: impl Iterator<Item = u64>) -> bool {
        let distinct: FxHashSet<u64> = literals.map(|literal| literal & self.0[0].1.high as u64).collect();
        self.0.iter().any(|(range, _)| range.high - range.low < distinct.len() as i128)
    }
}

fn integer_width(ty: Inst<'_>) -> Option<u32> {
    (ty.op() == Op::TypeInt).then(|| ty.word(0)).filter(|width| (1..=64).contains(width))
}

/// A question about the integers of one width.
#[derive(Clone, Copy)]
pub(super) struct Ranges<'w, 's> {
    walk: &'w Walk<'s>,
    block: BlockId,
    width: u32,
    is_signed: bool,
    /// The lane that is meant, where the values are vectors.
    lane: Option<u32>,
    depth: u32,
}

impl<'s> Walk<'s> {
    /// The ranges in `block` of values like `value`, if that is a scalar integer.
    pub(super) fn ranges(&self, block: BlockId, value: Id, is_signed: bool) -> Option<Ranges<'_, 's>> {
        let width = integer_width(self.draft.inst(self.draft.type_of(value)))?;
        Some(Ranges { walk: self, block, width, is_signed, lane: None, depth: DEEPEST })
    }

    /// What `value` may be in the current block, if it is a scalar integer.
    pub(super) fn possible_values(&self, value: Id) -> Option<PossibleValues> {
        let ranges = self.ranges(self.block, value, false)?;
        Some(PossibleValues([ranges, ranges.read_as(true)].map(|ranges| (ranges.of(value), ranges.all()))))
    }

    /// The operand that an integer min, max or clamp is sure to give in `block`.
    pub(super) fn bounded_operand(&self, block: BlockId, operands: &[u32]) -> Option<Id> {
        let (bound, is_signed, arguments) = self.as_bound(operands)?;
        let ranges = self.ranges(block, Id(*arguments.first()?), is_signed)?;
        let is_at_most = |a: u32, b: u32| ranges.of(Id(a)).high <= ranges.of(Id(b)).low;
        Some(Id(match (bound, arguments) {
            (Bound::Min, &[a, b]) | (Bound::Max, &[b, a]) if is_at_most(a, b) => arguments[0],
            (Bound::Min, &[a, b]) | (Bound::Max, &[b, a]) if is_at_most(b, a) => arguments[1],
            (Bound::Clamp, &[x, low, high]) if is_at_most(low, x) && is_at_most(x, high) => x,
            _ => return None,
        }))
    }

    /// What the operands of an `OpExtInst` say, if it is an integer min, max or clamp, and whether it is signed.
    fn as_bound<'o>(&self, operands: &'o [u32]) -> Option<(Bound, bool, &'o [u32])> {
        let &[set, number, ref arguments @ ..] = operands else { return None };
        let op = Glsl::from_u32(number).filter(|_| self.draft.module.ext_set(Id(set)) == ExtSet::Glsl)?;
        let bound = match op {
            Glsl::UMin | Glsl::SMin => Bound::Min,
            Glsl::UMax | Glsl::SMax => Bound::Max,
            Glsl::UClamp | Glsl::SClamp => Bound::Clamp,
            _ => return None,
        };
        Some((bound, matches!(op, Glsl::SMin | Glsl::SMax | Glsl::SClamp), arguments))
    }
}

#[derive(Clone, Copy)]
enum Bound {
    Min,
    Max,
    Clamp,
}

impl Ranges<'_, '_> {
    /// The numbers of the type.
    fn all(self) -> Range {
        let ones = u64::MAX >> (64 - self.width);
        let half = i128::from(ones >> 1);
        if self.is_signed {
            Range { low: -half - 1, high: half }
        } else {
            Range { low: 0, high: ones.into() }
        }
    }

    fn read_as(self, is_signed: bool) -> Self {
        Ranges { is_signed, ..self }
    }

    /// The same question about integers as wide as those of `value`, which must be a vector if a lane is meant.
    fn like(self, value: Id) -> Option<Self> {
        let draft = &self.walk.draft;
        let ty = draft.inst(draft.type_of(value));
        let scalar = if self.lane.is_none() {
            ty
        } else {
            (ty.op() == Op::TypeVector).then(|| draft.inst(ty.id(0)))?
        };
        Some(Ranges { width: integer_width(scalar)?, ..self })
    }

    fn deeper(self) -> Option<Self> {
        Some(Ranges { depth: self.depth.checked_sub(1)?, ..self })
    }

    /// How `a` may lie to `b`.
    pub fn order(self, a: Id, b: Id) -> Order {
        let b = self.of(b);
        // Only a constant could then be said to lie one way, and the rules know those.
        if b == self.all() { Order::ORDERED } else { self.of(a).order(b) }
    }

    fn of(self, value: Id) -> Range {
        let (draft, all) = (&self.walk.draft, self.all());
        let value = draft.resolve(value);
        if let Some(bits) = self.constant(value) {
            return Range::exactly(bits.into()).within(all);
        }
        // A driver may keep fewer bits of a relaxed value, or other bits at each use.
        let is_exact = !draft.marks(value).contains(Marks::RELAXED);
        let Some(inner) = self.deeper().filter(|_| is_exact) else { return all };
        let defined = inner.by_definition(value).map_or(all, |range| range.within(all));
        inner.by_branches(value).map_or(defined, |range| defined.meet(range))
    }

    fn constant(self, value: Id) -> Option<u64> {
        let (module, def) = (&self.walk.draft.module, self.walk.draft.inst(value));
        match (self.lane, def.op()) {
            (None, _) => module.int_constant(value),
            (Some(_), Op::ConstantNull) => Some(0),
            (Some(lane), Op::ConstantComposite) => {
                module.int_constant(Id(*def.operands().get(lane as usize)?))
            }
            _ => None,
        }
    }

    /// The range of what `choice` gives when its condition is `outcome`, which that may narrow.
    fn of_way(self, choice: Choice, outcome: bool) -> Range {
        let (value, test) = (choice.on(outcome), self.walk.draft.inst(choice.condition));
        let is_exact =
            !self.walk.draft.marks(value).contains(Marks::RELAXED) && self.walk.draft.op(value) != Op::Undef;
        let relation = match *test.operands() {
            [a, b] if Id(a) == value => Relation::of(test.op(), outcome, Id(b)),
            [a, b] if Id(b) == value => Relation::of(test.op(), outcome, value).map(|it| it.reversed(Id(a))),
            _ => None,
        };
        let narrowed = self.by_relations(relation.filter(|_| is_exact).into_iter());
        narrowed.map_or_else(|| self.of(value), |range| self.of(value).meet(range))
    }

    /// `None` if no branch says anything of `value`.
    #[inline]
    fn by_branches(self, value: Id) -> Option<Range> {
        self.by_relations(self.walk.relations_in(self.block, value))
    }

    #[inline]
    fn by_relations(self, relations: impl Iterator<Item = Relation>) -> Option<Range> {
        let mut relations = relations.peekable();
        relations.peek()?;
        let mut ranges = [self.read_as(false).all(), self.read_as(true).all()];
        for Relation { order, other, is_signed } in relations {
            let is_signed = is_signed.unwrap_or(self.is_signed);
            let (range, other) = (&mut ranges[usize::from(is_signed)], self.read_as(is_signed).of(other));
            let gap = i128::from(!order.contains(Order::EQ));
            let low = if order.contains(Order::LT) { range.low } else { other.low + gap };
            let high = if order.contains(Order::GT) { range.high } else { other.high - gap };
            *range = range.meet(Range { low, high });
        }
        Some(ranges[0].within(self.all()).meet(ranges[1].within(self.all())))
    }

    /// Numbers among which is one with the bits of `value`. They may lie beyond the type.
    fn by_definition(self, value: Id) -> Option<Range> {
        let draft = &self.walk.draft;
        let (inst, unsigned) = (draft.inst(value), self.read_as(false));
        let of = |id| self.of(Id(id));
        let constant = |id| self.constant(Id(id)).map(i128::from);
        if let Some(choice) = self.walk.choice(value) {
            return Some(self.of_way(choice, true).hull(self.of_way(choice, false)));
        }
        Some(match (inst.op(), inst.operands()) {
            (Op::IAdd, &[a, b]) => {
                let (a, b) = (of(a), of(b));
                Range { low: a.low + b.low, high: a.high + b.high }
            }
            (Op::ISub, &[a, b]) => {
                let (a, b) = (of(a), of(b));
                Range { low: a.low - b.high, high: a.high - b.low }
            }
            (Op::IMul, &[a, k]) => {
                let (factor, a) = (constant(k).filter(|&k| k < 1 << 32)?, of(a));
                Range { low: a.low * factor, high: a.high * factor }
            }
            (Op::BitwiseAnd, &[a, b]) => {
                Range { low: 0, high: unsigned.of(Id(a)).high.min(unsigned.of(Id(b)).high) }
            }
            (Op::UMod, &[_, b]) => Range { low: 0, high: (unsigned.of(Id(b)).high - 1).max(0) },
            (op @ (Op::UDiv | Op::ShiftRightLogical), &[a, k]) => {
                let k = constant(k)?;
                let divisor =
                    if op == Op::UDiv { k } else { 1 << Some(k).filter(|&k| k < self.width.into())? };
                let a = unsigned.of(Id(a));
                Range { low: a.low.checked_div(divisor)?, high: a.high / divisor }
            }
            (Op::ShiftRightArithmetic, &[a, k]) => {
                let (k, a) = (constant(k).filter(|&k| k < self.width.into())?, self.read_as(true).of(Id(a)));
                Range { low: a.low >> k, high: a.high >> k }
            }
            (Op::Select, &[_, a, b]) => of(a).hull(of(b)),
            (Op::BitCount, &[a]) => Range { low: 0, high: self.like(Id(a))?.width.into() },
            (Op::CompositeExtract, &[vector, lane])
                if draft.op(draft.type_of(Id(vector))) == Op::TypeVector =>
            {
                Ranges { lane: Some(lane), ..self }.of(Id(vector))
            }
            (op @ (Op::Bitcast | Op::UConvert | Op::SConvert), &[a]) => {
                let is_signed = if op == Op::Bitcast { self.is_signed } else { op == Op::SConvert };
                let from = self
                    .like(Id(a))
                    .filter(|it| op != Op::Bitcast || it.width == self.width)?
                    .read_as(is_signed);
                // A decoration may have a conversion saturate.
                (!draft.marks(value).contains(Marks::DECORATED)).then(|| from.of(Id(a)))?
            }
            (Op::ExtInst, operands) => {
                let (bound, is_signed, arguments) = self.walk.as_bound(operands)?;
                let of = |id| self.read_as(is_signed).of(Id(id));
                let pick = |a: Range, b: Range, one: fn(i128, i128) -> i128| Range {
                    low: one(a.low, b.low),
                    high: one(a.high, b.high),
                };
                match (bound, arguments) {
                    (Bound::Min, &[a, b]) => pick(of(a), of(b), i128::min),
                    (Bound::Max, &[a, b]) => pick(of(a), of(b), i128::max),
                    (Bound::Clamp, &[x, low, high]) => {
                        pick(pick(of(x), of(low), i128::max), of(high), i128::min)
                    }
                    _ => return None,
                }
            }
            (Op::Phi, _) if draft.blocks[draft[value].block].is_loop_header => self.of_counter(value)?,
            (Op::Phi, _) if inst.incoming().len() <= MOST_WAYS => {
                inst.incoming().map(|(input, _)| self.of(input)).reduce(Range::hull)?
            }
            _ => return None,
        })
    }

    /// The range of a phi that each trip steps by a constant, if the tests on the way keep that from wrapping.
    fn of_counter(self, phi: Id) -> Option<Range> {
        let draft = &self.walk.draft;
        let header = &draft.blocks[draft[phi].block];
        let (4, &[way_in, back]) = (draft.inst(phi).operand_count(), &header.predecessors[..]) else {
            self.walk.conditions.has_met_open_loop.set(true);
            return None;
        };
        let is_exact = |counter: &Counter| !draft.marks(counter.next).contains(Marks::RELAXED);
        let Counter { first, change: Change::Step(step), .. } = draft.counter(phi).filter(is_exact)? else {
            return None;
        };
        let at = |edge: EdgeId| Ranges { block: draft.edges[edge].from, ..self };
        let (first, last) = (at(way_in).of(first), at(back).by_branches(phi)?);
        let range = match step > 0 {
            true => Range { low: first.low, high: first.high.max(last.high + step) },
            false => Range { low: first.low.min(last.low + step), high: first.high },
        };
        (range.hull(self.all()) == self.all()).then_some(range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BYTE: Range = Range { low: 0, high: 255 };
    const SIGNED_BYTE: Range = Range { low: -128, high: 127 };

    #[test]
    fn a_range_keeps_its_bits_unless_it_wraps() {
        assert_eq!(Range { low: -3, high: -1 }.within(BYTE), Range { low: 253, high: 255 });
        assert_eq!(Range { low: 256, high: 300 }.within(BYTE), Range { low: 0, high: 44 });
        assert_eq!(Range { low: 128, high: 130 }.within(SIGNED_BYTE), Range { low: -128, high: -126 });
        assert_eq!(Range { low: -1, high: 0 }.within(BYTE), BYTE);
        assert_eq!(Range { low: 127, high: 128 }.within(SIGNED_BYTE), SIGNED_BYTE);
    }
}
