//! The bits of an integer that its definition fixes.

use spirv::Op::{self, *};

use super::number::mask;
use super::{Int, Pattern, Site};
use crate::analysis::Marks;
use crate::ir::Id;

/// What holds of one lane: it has all the bits of `least`, and no bit outside `most`. So it also
/// lies between the two, read as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that are set.
    pub least: u64,
    /// The bits that may be set.
    pub most: u64,
}

impl KnownBits {
    /// The pattern for the instructions whose results may have known bits.
    pub const SOURCES: Pattern = Pattern::result_of(&[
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

    /// The value, if every bit is known.
    pub fn value(self) -> Option<u64> {
        (self.least == self.most).then_some(self.least)
    }

    /// Applies an operation in which setting a bit of an operand never clears one of the result.
    pub fn zip(self, other: KnownBits, op: impl Fn(u64, u64) -> u64) -> KnownBits {
        KnownBits { least: op(self.least, other.least), most: op(self.most, other.most) }
    }

    fn exactly(bits: u64) -> KnownBits {
        KnownBits { least: bits, most: bits }
    }

    /// A multiple of 2^`zeros` that is at most `greatest`.
    fn within(greatest: u64, zeros: u32) -> KnownBits {
        KnownBits { least: 0, most: mask(64 - greatest.leading_zeros()) & u64::MAX.unbounded_shl(zeros) }
    }

    fn either(self, other: KnownBits) -> KnownBits {
        KnownBits { least: self.least & other.least, most: self.most | other.most }
    }
}

impl Site<'_> {
    /// What is known of lane `index` of the integer or vector of integers `id`, from up to three
    /// definitions.
    pub fn known_bits(&self, id: Id, index: u32) -> Option<KnownBits> {
        Some(Search::new(self, index, self.width_of(id)?).value(id))
    }

    /// The same for the result of this instruction.
    pub fn known_result(&self, index: u32) -> Option<KnownBits> {
        Search::new(self, index, self.shape(self.ty)?.0.width()).instruction(
            self.result,
            self.op,
            self.arguments,
        )
    }
}

/// A walk up the definitions of one lane, which has `width` bits.
#[derive(Clone, Copy)]
struct Search<'a> {
    site: &'a Site<'a>,
    lane: u32,
    width: u32,
    /// How many more definitions it may look at.
    depth: u32,
}

impl<'a> Search<'a> {
    fn new(site: &'a Site<'a>, lane: u32, width: u32) -> Self {
        Search { site, lane, width, depth: 3 }
    }

    fn value(self, id: Id) -> KnownBits {
        let def = self.site.module.def(id);
        let known = match def.op() {
            Constant | ConstantComposite | ConstantNull => {
                self.site.lane(id, self.lane).map(KnownBits::exactly)
            }
            _ if self.depth == 0 || self.site.is_relaxed(id) => None,
            op => Search { depth: self.depth - 1, ..self }.instruction(id, op, def.operands()),
        };
        known.unwrap_or(KnownBits { least: 0, most: mask(self.width) })
    }

    fn instruction(self, id: Id, op: Op, operands: &[u32]) -> Option<KnownBits> {
        let Search { site, width, .. } = self;
        let of = |id| self.value(Id(id));
        let constant = |id| site.lane(Id(id), self.lane);
        let positive = |id| constant(id).filter(|&k| k != 0);
        let amount = |id| constant(id).filter(|&n| n < width.into()).map(KnownBits::exactly);
        // The offset and the bits of a field, if it is defined.
        let field = |offset, count| {
            let (offset, count) = (constant(offset)?, positive(count)?);
            (offset.checked_add(count)? <= width.into()).then(|| (offset, mask(count as u32) << offset))
        };
        let known = match (op, operands) {
            (Not, &[a]) => {
                let a = of(a);
                KnownBits { least: !a.most, most: !a.least }
            }
            (BitwiseAnd, &[a, b]) => of(a).zip(of(b), |a, b| a & b),
            (BitwiseOr, &[a, b]) => of(a).zip(of(b), |a, b| a | b),
            (BitwiseXor, &[a, b]) => {
                let (a, b) = (of(a), of(b));
                KnownBits {
                    least: a.least & !b.most | b.least & !a.most,
                    most: (a.most | b.most) & !(a.least & b.least),
                }
            }
            (ShiftLeftLogical, &[a, n]) => amount(n)?.zip(of(a), |n, a| a << n),
            (ShiftRightLogical, &[a, n]) => amount(n)?.zip(of(a), |n, a| a >> n),
            (ShiftRightArithmetic, &[a, n]) => {
                amount(n)?.zip(of(a), |n, a| (Int::new(a, width).signed() >> n) as u64)
            }
            (IAdd, &[a, b]) => match (of(a), of(b)) {
                (a, b) if a.most & b.most == 0 => a.zip(b, |a, b| a | b),
                (a, b) => {
                    KnownBits::within(a.most.saturating_add(b.most), (a.most | b.most).trailing_zeros())
                }
            },
            (IMul, &[a, b]) => {
                let (a, b) = (of(a).most, of(b).most);
                KnownBits::within(a.saturating_mul(b), a.trailing_zeros() + b.trailing_zeros())
            }
            (UDiv, &[a, k]) => KnownBits::within(of(a).most / positive(k)?, 0),
            (UMod, &[_, k]) => KnownBits::within(positive(k)? - 1, 0),
            (BitFieldUExtract, &[a, offset, count]) => match field(offset, count) {
                Some((offset, bits)) => of(a).zip(KnownBits::exactly(bits), |a, bits| (a & bits) >> offset),
                None => KnownBits::within(mask(positive(count)?.min(64) as u32), 0),
            },
            (BitFieldInsert, &[a, b, offset, count]) => {
                let (offset, bits) = field(offset, count)?;
                of(a).zip(of(b), |a, b| a & !bits | b << offset & bits)
            }
            (Select, &[_, a, b]) => of(a).either(of(b)),
            (UConvert, &[a]) if !site.env.decorations.marks(id).contains(Marks::DECORATED) => {
                Search { width: site.width_of(Id(a))?, ..self }.value(Id(a))
            }
            (Bitcast, &[a]) if site.width_of(Id(a))? == width && site.is_integer(Id(a)) => of(a),
            _ => return None,
        };
        Some(known.zip(KnownBits::exactly(mask(width)), |bits, mask| bits & mask))
    }
}
