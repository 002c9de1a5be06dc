//! Which operand words are ids, answered without walking the layout wherever the length decides.

use std::sync::LazyLock;

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};
use spirv::Op;

use super::{Kind, enumerants, layout};

/// One bit for each of an instruction's first 32 operand words, set where the word is an id.
///
/// A longer instruction repeats the last six bits. That describes every list in the grammar (of
/// single words, pairs, or 64-bit cases) but the interface after a long entry point name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct IdMask(u32);

impl IdMask {
    /// The number of words that have a bit of their own.
    pub const WORDS: usize = 32;
    /// The number of words that most instructions have all their ids in.
    pub const HEAD: usize = 3;
    const PERIOD: usize = 6;
    pub const EMPTY: IdMask = IdMask(0);
    pub const FULL: IdMask = IdMask(u32::MAX);

    /// Marks word `at` as an id.
    #[inline]
    pub fn insert(&mut self, at: usize) {
        self.0 |= 1u32.checked_shl(at as u32).unwrap_or(0);
    }

    /// Whether word `at` is an id.
    #[inline]
    pub fn contains(self, at: usize) -> bool {
        let repeated = Self::WORDS - Self::PERIOD;
        let bit = if at < Self::WORDS { at } else { repeated + (at - repeated) % Self::PERIOD };
        self.0 >> bit & 1 != 0
    }

    /// Whether any of the words with these bits is an id.
    #[inline]
    pub fn intersects(self, words: u32) -> bool {
        self.0 & words != 0
    }

    /// The mask of the first 32 of `words`, which lie beyond those that have a bit of their own.
    #[cold]
    #[inline(never)]
    pub fn window(self, words: std::ops::Range<usize>) -> Self {
        let at = |bit: usize| u32::from(self.contains(words.start + bit)) << bit;
        let period = (0..Self::PERIOD).map(at).sum::<u32>();
        IdMask((0..Self::WORDS).step_by(Self::PERIOD).map(|shift| period << shift).sum())
            .truncated(words.len())
    }

    /// The mask of an instruction that ends after `len` words.
    #[inline]
    pub fn truncated(self, len: usize) -> Self {
        IdMask(self.0 & !u32::MAX.unbounded_shl(len as u32))
    }

    /// The first [`IdMask::HEAD`] operand words, with zero for each that is no id.
    #[inline]
    pub fn select(self, words: [u32; Self::HEAD]) -> [u32; Self::HEAD] {
        std::array::from_fn(|at| words[at] & (self.0 >> at & 1).wrapping_neg())
    }

    /// The ids after the first [`IdMask::HEAD`] words.
    #[inline]
    pub fn tail(self) -> IdMask {
        IdMask(self.0 >> Self::HEAD << Self::HEAD)
    }

    /// Removes and returns the lowest position.
    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        let at = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        at
    }
}

/// The lengths at which an opcode has nothing but plain one-word operands, and their ids.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    ids: IdMask,
    min: u16,
    max: u16,
    /// Bits that must be clear in the length: the lowest, for a list of pairs.
    length_zeros: u16,
    /// Bits that must be clear in the last word: the top byte, for a final string.
    last_zeros: u32,
}

impl Shape {
    pub(super) fn of(operands: &[LogicalOperand]) -> Self {
        let mut shape = Shape { ids: IdMask(0), min: 0, max: 0, length_zeros: 0, last_zeros: 0 };
        for (at, &LogicalOperand { kind, quantifier }) in operands.iter().enumerate() {
            let required = quantifier == Quantifier::One;
            let is_last = at + 1 == operands.len();
            shape.min += u16::from(required);
            match kind {
                Kind::LiteralString if is_last && required => {
                    (shape.max, shape.last_zeros) = (u16::MAX, 0xff << 24)
                }
                Kind::LiteralContextDependentNumber => shape.max = u16::MAX,
                Kind::PairIdRefIdRef if at == 0 => {
                    (shape.ids, shape.max, shape.length_zeros) = (IdMask(u32::MAX), u16::MAX, 1);
                }
                _ if !is_plain(kind) => break,
                _ if quantifier == Quantifier::ZeroOrMore => {
                    shape.ids.0 |= if layout::is_id(kind) { u32::MAX << at } else { 0 };
                    shape.max = u16::MAX;
                }
                _ => {
                    shape.ids.0 |= u32::from(layout::is_id(kind)) << at;
                    shape.max += 1;
                }
            }
        }
        shape
    }

    /// The shape of `leading` operands, of which the last one has brought `parameters`.
    pub(super) fn with_parameters(leading: &[Kind], parameters: &[LogicalOperand]) -> Self {
        let leading = leading.iter().map(|&kind| LogicalOperand { kind, quantifier: Quantifier::One });
        Shape::of(&leading.chain(parameters.iter().cloned()).collect::<Vec<_>>())
    }

    /// The shape of an `OpDecorate` or `OpMemberDecorate` with one of the core decorations.
    #[inline]
    pub fn of_decoration(op: Op, operands: &[u32]) -> Option<&'static Shape> {
        static SHAPES: LazyLock<[[Option<Shape>; 2]; 48]> = LazyLock::new(|| {
            const LEADING: [Kind; 3] = [Kind::IdRef, Kind::LiteralInteger, Kind::LiteralInteger];
            std::array::from_fn(|decoration| {
                let parameters = enumerants::parameters(Kind::Decoration, decoration as u32);
                [2, 3].map(|count| Some(Shape::with_parameters(&LEADING[..count], parameters?)))
            })
        });
        let is_member = usize::from(op == Op::MemberDecorate);
        SHAPES.get(*operands.get(1 + is_member)? as usize)?[is_member].as_ref()
    }

    /// The ids among `operands`, or `None` if only a walk of the layout can tell.
    #[inline]
    pub fn ids(&self, operands: &[u32]) -> Option<IdMask> {
        let len = operands.len() as u16;
        let fits = (self.min <= len) & (len <= self.max) & (len & self.length_zeros == 0);
        let terminated = self.last_zeros == 0 || operands.last()? & self.last_zeros == 0;
        (fits & terminated).then(|| self.ids.truncated(operands.len()))
    }
}

/// Whether an operand of this kind is one word that brings no others.
fn is_plain(kind: Kind) -> bool {
    !enumerants::is_parametric(kind)
        && !matches!(
            kind,
            Kind::LiteralString
                | Kind::LiteralExtInstInteger
                | Kind::LiteralSpecConstantOpInteger
                | Kind::PairIdRefIdRef
                | Kind::PairIdRefLiteralInteger
                | Kind::PairLiteralIntegerIdRef
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::{Context, ExtSet, OpInfo, info, table, walk};

    /// Wherever `shape` answers for `leading` and any number of further words, a walk agrees.
    fn assert_agrees(shape: &Shape, info: &OpInfo, set: ExtSet, leading: &[u32]) {
        let words = [vec![0x0101_0101; 69], vec![0]].concat();
        for len in 0..=words.len() {
            let operands = [leading, &words[words.len() - len..]].concat();
            let Some(mask) = shape.ids(&operands) else { continue };
            let mut ids = vec![false; operands.len()];
            let context = Context { set, ..Context::default() };
            let walked = walk(info, &operands, context, |operand| ids[operand.at] = operand.is_id());
            assert_eq!(walked, Ok(()), "Op{} {operands:?}", info.name);
            let masked: Vec<_> = (0..operands.len()).map(|at| mask.contains(at)).collect();
            assert_eq!(masked, ids, "Op{} {operands:?}", info.name);
        }
    }

    #[test]
    fn shapes_agree_with_layouts() {
        table().iter().for_each(|info| assert_agrees(&info.shape, info, ExtSet::Unknown, &[]));
    }

    #[test]
    fn so_do_those_of_decorations_and_extended_instructions() {
        for number in 0..256 {
            for (op, leading) in [(Op::Decorate, &[1, number][..]), (Op::MemberDecorate, &[1, 0, number])] {
                let shape = Shape::of_decoration(op, leading);
                shape.inspect(|shape| assert_agrees(shape, info(op), ExtSet::Unknown, leading));
            }
            for set in [ExtSet::Glsl, ExtSet::OpenCl, ExtSet::OpenClDebugInfo, ExtSet::ShaderDebugInfo] {
                let shape = set.shape(number);
                shape.inspect(|(shape, _)| assert_agrees(shape, info(Op::ExtInst), set, &[1, number]));
            }
        }
    }
}
