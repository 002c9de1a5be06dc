//! Which operand words are ids, answered without walking the layout wherever the length decides.

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};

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

    /// The mask of an instruction that ends after `len` words.
    #[inline]
    pub fn truncated(self, len: usize) -> Self {
        IdMask(self.0 & ((1u64 << len.min(Self::WORDS)) - 1) as u32)
    }

    /// The first `N` of `words` with zero for each that is no id, and the mask of the ids after those.
    #[inline]
    pub fn split<const N: usize>(self, words: &[u32; N]) -> ([u32; N], IdMask) {
        (std::array::from_fn(|at| words[at] & (self.0 >> at & 1).wrapping_neg()), IdMask(self.0 >> N << N))
    }

    #[inline]
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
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
    use crate::grammar::{Context, table, walk};

    #[test]
    fn shapes_agree_with_layouts() {
        let words = [vec![0x0101_0101; 69], vec![0]].concat();
        for info in table().iter() {
            for len in 0..=words.len() {
                let operands = &words[words.len() - len..];
                let Some(mask) = info.shape.ids(operands) else { continue };
                let mut ids = vec![false; len];
                let walked =
                    walk(info, operands, Context::default(), |operand| ids[operand.at] = operand.is_id());
                assert_eq!(walked, Ok(()), "Op{} with {len} operand words", info.name);
                assert_eq!((0..len).map(|at| mask.contains(at)).collect::<Vec<_>>(), ids, "Op{}", info.name);
            }
        }
    }
}
