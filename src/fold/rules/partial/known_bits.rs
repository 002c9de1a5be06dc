//! Bits of an integer that its definition fixes, and the folds that follow from them.

use spirv::Op::{self, *};

use super::integer::shift_amount;
use super::{CONSTANT, binary, of};
use crate::analysis::Marks;
use crate::fold::lanes::Lanes;
use crate::fold::number::mask;
use crate::fold::{Fold, Int, Pattern, Registry, Site};
use crate::ir::Id;

/// The instructions whose results may have known bits.
pub(super) const INFORMATIVE: Pattern = of(&[
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
    ShiftLeftLogical,
    Not,
    ShiftRightLogical,
    ShiftRightArithmetic,
    IAdd,
    IMul,
    UDiv,
    UMod,
    UConvert,
    BitFieldUExtract,
    BitFieldInsert,
    Select,
    Bitcast,
]);

/// What holds in every lane: the value has all bits of `least`, and no bit outside `most`. So it
/// also lies between the two, read as unsigned.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub least: u64,
    pub most: u64,
}

impl Known {
    /// How many definitions deep we look.
    const DEPTH: u32 = 3;

    /// What is known of `id`, whose lanes are integers of `width` bits.
    pub fn of(s: &Site<'_>, id: Id, width: u32) -> Known {
        Known::of_operand(s, id, width, Self::DEPTH)
    }

    fn of_operand(s: &Site<'_>, id: Id, width: u32, depth: u32) -> Known {
        let def = s.module.def(id);
        let known = match def.op() {
            Constant => s.int(id).map(|k| Known::exactly(k.unsigned())),
            ConstantComposite | ConstantNull => Lanes::of(s.module, id)
                .and_then(|lanes| lanes.bits.iter().map(|&lane| Known::exactly(lane)).reduce(Known::either)),
            // The high bits of a relaxed result are the implementation's.
            _ if depth == 0 || s.env.decorations.marks(id).contains(Marks::RELAXED) => None,
            op => Known::of_instruction(s, id, op, def.operands(), width, depth - 1),
        };
        known.unwrap_or(Known { least: 0, most: mask(width) })
    }

    fn of_instruction(
        s: &Site<'_>,
        id: Id,
        op: Op,
        operands: &[u32],
        width: u32,
        depth: u32,
    ) -> Option<Known> {
        let of = |id| Known::of_operand(s, Id(id), width, depth);
        let positive = |id| s.int(Id(id)).map(Int::unsigned).filter(|&k| k != 0);
        // The offset and the bits of a field, if it is defined.
        let field = |offset, count| {
            let (offset, count) = (s.int(Id(offset))?.unsigned(), positive(count)?);
            (offset.checked_add(count)? <= width.into()).then(|| (offset, mask(count as u32) << offset))
        };
        let known = match (op, operands) {
            (Not, &[a]) => {
                let a = of(a);
                Known { least: !a.most, most: !a.least }
            }
            (BitwiseAnd, &[a, b]) => of(a).zip(of(b), |a, b| a & b),
            (BitwiseOr, &[a, b]) => of(a).zip(of(b), |a, b| a | b),
            (BitwiseXor, &[a, b]) => {
                let (a, b) = (of(a), of(b));
                Known {
                    least: a.least & !b.most | b.least & !a.most,
                    most: (a.most | b.most) & !(a.least & b.least),
                }
            }
            (ShiftLeftLogical | ShiftRightLogical, &[a, n]) => {
                let n = Known::exactly(shift_amount(s, Id(a), Id(n))?);
                of(a).zip(n, |a, n| if op == ShiftLeftLogical { a << n } else { a >> n })
            }
            (ShiftRightArithmetic, &[a, n]) => {
                let n = Known::exactly(shift_amount(s, Id(a), Id(n))?);
                of(a).zip(n, |a, n| (Int::new(a, width).signed() >> n) as u64)
            }
            (IAdd, &[a, b]) => match (of(a), of(b)) {
                (a, b) if a.most & b.most == 0 => a.zip(b, |a, b| a | b),
                (a, b) => Known::within(a.most.saturating_add(b.most), (a.most | b.most).trailing_zeros()),
            },
            (IMul, &[a, b]) => {
                let (a, b) = (of(a).most, of(b).most);
                Known::within(a.saturating_mul(b), a.trailing_zeros() + b.trailing_zeros())
            }
            (UDiv, &[a, k]) => Known::within(of(a).most / positive(k)?, 0),
            (UMod, &[_, k]) => Known::within(positive(k)? - 1, 0),
            (BitFieldUExtract, &[a, offset, count]) => match field(offset, count) {
                Some((offset, bits)) => of(a).zip(Known::exactly(bits), |a, bits| (a & bits) >> offset),
                None => Known::within(mask(positive(count)?.min(64) as u32), 0),
            },
            (BitFieldInsert, &[a, b, offset, count]) => {
                let (offset, bits) = field(offset, count)?;
                of(a).zip(of(b), |a, b| a & !bits | b << offset & bits)
            }
            (Select, &[_, a, b]) => of(a).either(of(b)),
            (UConvert, &[a]) if !s.env.decorations.marks(id).contains(Marks::BINDING) => {
                Known::of_operand(s, Id(a), s.width_of(Id(a))?, depth)
            }
            (Bitcast, &[a]) if s.width_of(Id(a))? == width && s.is_integer(Id(a)) => of(a),
            _ => return None,
        };
        Some(known.zip(Known::exactly(mask(width)), |bits, mask| bits & mask))
    }

    /// The greatest value that `id` can have, of which this is known. A remainder need not fill its bits.
    pub fn greatest(self, s: &Site<'_>, id: Id) -> u64 {
        let remainder =
            s.operands_of(id, UMod).filter(|_| !s.env.decorations.marks(id).contains(Marks::RELAXED));
        remainder.and_then(|[_, k]| s.int(k)?.unsigned().checked_sub(1)).unwrap_or(self.most)
    }

    fn exactly(bits: u64) -> Known {
        Known { least: bits, most: bits }
    }

    /// A multiple of 2^`zeros` that is at most `greatest`.
    fn within(greatest: u64, zeros: u32) -> Known {
        Known { least: 0, most: mask(64 - greatest.leading_zeros()) & u64::MAX.unbounded_shl(zeros) }
    }

    fn either(self, other: Known) -> Known {
        Known { least: self.least & other.least, most: self.most | other.most }
    }

    /// Applies an operation in which setting a bit of an operand never clears one of the result.
    fn zip(self, other: Known, op: impl Fn(u64, u64) -> u64) -> Known {
        Known { least: op(self.least, other.least), most: op(self.most, other.most) }
    }
}

/// What is known of the two operands of `x op k`.
fn operands(s: &Site<'_>, [x, k]: [Id; 2]) -> Option<[Known; 2]> {
    let width = s.width_of(x)?;
    Some([Known::of(s, x, width), Known::of(s, k, width)])
}

fn settled(s: &Site<'_>, known: Known) -> Option<Fold> {
    (known.least == known.most).then(|| s.splat(known.least))?
}

pub(super) fn add(rules: &mut Registry) {
    rules
        .on(BitwiseAnd, "and-known-bits")
        .doc("x & a is constant if the bits of x under a are known, and x if it has no others")
        .commutative()
        .partial([INFORMATIVE, CONSTANT], |s, ids| {
            let [x, k] = operands(s, ids)?;
            settled(s, x.zip(k, |a, b| a & b))
                .or_else(|| (x.most & !k.least == 0).then(|| s.forward(ids[0]))?)
        });
    rules
        .on(BitwiseOr, "or-known-bits")
        .doc("x | a is constant if the bits of x outside a are known, and x if it has all of a")
        .commutative()
        .partial([INFORMATIVE, CONSTANT], |s, ids| {
            let [x, k] = operands(s, ids)?;
            settled(s, x.zip(k, |a, b| a | b))
                .or_else(|| (k.most & !x.least == 0).then(|| s.forward(ids[0]))?)
        });
    rules
        .on(BitwiseAnd, "mask-drops-term")
        .doc("(x + y) & a = x & a if y changes no bit under a, and likewise | and ^")
        .commutative()
        .partial([of(&[IAdd, BitwiseOr, BitwiseXor]), CONSTANT], |s, [inner, k]| {
            let (op, width) = (s.module.def(inner).op(), s.width_of(k)?);
            let [a, b] = s.operands_of(inner, op).filter(|_| matches!(op, IAdd | BitwiseOr | BitwiseXor))?;
            let kept = Known::of(s, k, width).most;
            // A carry lets any lower bit of a sum matter.
            let relevant = if op == IAdd { Known::within(kept, 0).most } else { kept };
            let is_idle = |y| Known::of_operand(s, y, width, Known::DEPTH - 1).most & relevant == 0;
            [[a, b], [b, a]]
                .into_iter()
                .find(|&[_, y]| is_idle(y))
                .and_then(|[x, _]| binary(BitwiseAnd, x, k.into()))
        });
    rules
        .on(ShiftRightLogical, "shift-known-bits")
        .also([ShiftLeftLogical, ShiftRightArithmetic, BitFieldUExtract])
        .doc("a shift or a bit field is constant if the bits that stay are known")
        .partial([INFORMATIVE, CONSTANT], |s, [x, _]| {
            settled(s, Known::of_instruction(s, s.result, s.op, s.operands(), s.width_of(x)?, Known::DEPTH)?)
        });
    rules.on(UDiv, "udiv-small").also([UMod]).doc("x / a = 0 and x % a = x, if x < a").partial(
        [INFORMATIVE, CONSTANT],
        |s, ids| {
            let [x, k] = operands(s, ids)?;
            (x.most < k.least).then(|| if s.op == UDiv { s.splat(0) } else { s.forward(ids[0]) })?
        },
    );
    rules
        .on(SDiv, "sdiv-not-negative")
        .also([SRem])
        .doc("x / 2^n = x >> n and x % 2^n = x & (2^n - 1), if neither is negative")
        .partial([INFORMATIVE, CONSTANT], |s, [x, k]| {
            let k = s.int(k).filter(|k| k.signed() > 0 && k.unsigned().is_power_of_two())?;
            let (op, bits) = match s.op {
                SDiv => (ShiftRightLogical, k.unsigned().ilog2().into()),
                _ => (BitwiseAnd, k.unsigned() - 1),
            };
            (Known::of(s, x, k.width()).most >> (k.width() - 1) == 0)
                .then(|| binary(op, x, s.constant(s.ty, bits)?))?
        });
}
