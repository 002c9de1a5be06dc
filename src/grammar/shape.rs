//! Which operand words are ids, answered without walking the layout wherever the length decides.

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};

use super::{Kind, base, layout};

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
    /// The selector, the default, and cases of 32 bits.
    pub(super) const SWITCH: IdMask = IdMask(0xaaaa_aaab);

    /// The first `count` words.
    #[inline]
    pub const fn first(count: usize) -> Self {
        Self::FULL.truncated(count)
    }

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
    pub const fn truncated(self, len: usize) -> Self {
        IdMask(self.0 & !u32::MAX.unbounded_shl(len as u32))
    }

    /// The mask of the same words after one that is no id.
    #[inline]
    pub(super) fn shifted(self) -> Self {
        IdMask(self.0 << 1)
    }

    /// The mask of all the words of a short instruction that has `lead` words before these operands.
    #[inline]
    pub fn with_lead(self, lead: u32) -> Self {
        IdMask(((self.0 + 1) << lead) - 2)
    }

    /// The mask without the bits that a long instruction repeats.
    pub(super) fn without_period(self) -> Self {
        self.truncated(Self::WORDS - Self::PERIOD)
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
    /// The least length.
    min: u16,
    /// The number of lengths, from the least on.
    lengths: u16,
    /// The number of operands that come before the first that repeats or is not plain.
    head: u8,
}

/// The shapes of an annotation with each of the core decorations.
type Decorations = [Option<Shape>; 48];

impl Shape {
    pub(super) const fn of(operands: &[LogicalOperand]) -> Self {
        Shape::after(0, IdMask::EMPTY, operands)
    }

    /// The shape of an id and `literals` further words, the last of which has brought `parameters`.
    pub(super) const fn with_parameters(literals: u8, parameters: &[LogicalOperand]) -> Self {
        Shape::after(1 + literals, IdMask(1), parameters)
    }

    /// The shape of `head` words with these `ids`, and then `operands`.
    const fn after(mut head: u8, IdMask(mut ids): IdMask, mut operands: &[LogicalOperand]) -> Self {
        let mut min = head as u16;
        let lengths = loop {
            let lengths = head as u16 + 1 - min;
            let [LogicalOperand { kind, quantifier }, rest @ ..] = operands else { break lengths };
            let is_id = layout::is_id(*kind);
            match (quantifier, *kind) {
                (_, Kind::LiteralContextDependentNumber) => {
                    min += 1;
                    break u16::MAX - min;
                }
                (Quantifier::One, kind) if !is_plain(kind) => break 0,
                (_, kind) if !is_plain(kind) => break lengths,
                (Quantifier::ZeroOrMore, _) => {
                    ids |= if is_id { u32::MAX << head } else { 0 };
                    break u16::MAX - min;
                }
                (Quantifier::One, _) => min = head as u16 + 1,
                (Quantifier::ZeroOrOne, _) => {}
            }
            ids |= (is_id as u32) << head;
            (head, operands) = (head + 1, rest);
        };
        Shape { ids: IdMask(ids), min, lengths, head }
    }

    /// The shape of an `OpDecorate` with one of the core decorations.
    #[inline]
    pub fn of_decoration(decoration: u32) -> Option<&'static Shape> {
        static SHAPES: Decorations = Shape::decorations(1);
        SHAPES.get(decoration as usize)?.as_ref()
    }

    /// The same for an `OpMemberDecorate`.
    #[inline]
    pub fn of_member_decoration(decoration: u32) -> Option<&'static Shape> {
        static SHAPES: Decorations = Shape::decorations(2);
        SHAPES.get(decoration as usize)?.as_ref()
    }

    const fn decorations(literals: u8) -> Decorations {
        let (mut shapes, mut decoration): (Decorations, _) = ([None; 48], 0);
        while decoration < shapes.len() {
            if let Some(parameters) = base::parameters(Kind::Decoration, decoration as u32) {
                shapes[decoration] = Some(Shape::with_parameters(literals, parameters));
            }
            decoration += 1;
        }
        shapes
    }

    /// The ids among `len` operand words, or `None` if the length alone cannot tell.
    #[inline]
    pub const fn ids(&self, len: usize) -> Option<IdMask> {
        if (len as u16).wrapping_sub(self.min) < self.lengths { Some(self.ids.truncated(len)) } else { None }
    }

    /// The number of plain operands at the start, and the ids among them.
    #[inline]
    pub(super) fn head(&self) -> (usize, IdMask) {
        (self.head.into(), self.ids)
    }
}

/// Whether an operand of this kind is one word that brings no others.
const fn is_plain(kind: Kind) -> bool {
    !base::is_parametric(kind)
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
