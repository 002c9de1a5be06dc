//! Instructions: a fixed-size record each, with operands in the module's word arena.

use std::fmt;

use spirv::Op;

use super::Id;
use crate::grammar::{self, Effect, IdMask};

/// A handle to an instruction of one [`Module`](super::Module). It stays valid while the
/// instruction is moved or rewritten.
///
/// The instructions that were read have handles in the order of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(pub(crate) u32);

impl InstId {
    /// The placeholder that stands as the definition of an id that has none: an `OpNop`.
    pub(crate) const NONE: InstId = InstId(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What the module stores for an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub op: Op,
    pub ty: Id,
    pub result: Id,
    /// The position of the first operand in the word arena.
    pub at: u32,
    pub ids: IdMask,
    /// The first operands, with [`Id::NONE`] for each that is no id. Most sweeps need no others.
    pub head: [Id; IdMask::HEAD],
    /// The number of operand words.
    pub len: u16,
    pub effect: Effect,
    /// Whether the opcode or an operand is newer than our grammar.
    pub opaque: bool,
}

impl Record {
    pub const NONE: Record = Record {
        op: Op::Nop,
        ty: Id::NONE,
        result: Id::NONE,
        at: 1,
        ids: IdMask::EMPTY,
        head: [Id::NONE; IdMask::HEAD],
        len: 0,
        effect: Effect::Writes,
        opaque: false,
    };

    #[inline]
    pub fn operand_range(&self) -> std::ops::Range<usize> {
        self.at as usize..self.at as usize + usize::from(self.len)
    }

    /// Brings [`Record::head`] up to date with `words`, the arena.
    #[inline]
    pub fn read_head(&mut self, words: &[u32]) {
        let words = &words[self.at as usize..];
        let first = match words.first_chunk() {
            Some(&first) => first,
            None => std::array::from_fn(|at| words.get(at).copied().unwrap_or(0)),
        };
        self.head = self.ids.select(first).map(Id);
    }

    /// Brings the words before the operands up to date with this record.
    #[inline]
    pub fn write_lead(&self, words: &mut [u32]) {
        let start = (self.at - self.lead()) as usize;
        if self.op != Op::Nop || !self.opaque {
            words[start] = (self.lead() + u32::from(self.len)) << 16 | self.op as u32;
        }
        let ids = [self.ty, self.result].into_iter().filter_map(Id::get);
        ids.enumerate().for_each(|(nth, id)| words[start + 1 + nth] = id.0);
    }

    /// The number of words before the operands: the opcode, result type and result.
    #[inline]
    pub fn lead(&self) -> u32 {
        1 + u32::from(self.ty != Id::NONE) + u32::from(self.result != Id::NONE)
    }

    /// The positions of the operand words that are ids. `words` is the arena.
    #[inline(always)]
    pub fn id_positions(&self, words: &[u32]) -> IdPositions {
        let mut positions = IdPositions::new(self.ids, self.ids, self.len);
        if usize::from(self.len) > IdMask::WORDS && self.op == Op::EntryPoint {
            positions.pattern = IdMask::FULL;
            positions.rest.start = self.interface_start(words).max(IdMask::WORDS);
        }
        positions
    }

    /// A name of any length stands between an entry point's function and its interface.
    #[cold]
    fn interface_start(&self, words: &[u32]) -> usize {
        2 + grammar::string_words(&words[self.operand_range()][2..]).unwrap_or(self.len.into())
    }
}

/// The positions of the ids among an instruction's operand words, rising.
pub(crate) struct IdPositions {
    /// The ids that are left of the words from `base` on.
    window: IdMask,
    base: usize,
    pattern: IdMask,
    /// The words after the window.
    rest: std::ops::Range<usize>,
}

impl IdPositions {
    #[inline]
    fn new(window: IdMask, pattern: IdMask, len: u16) -> Self {
        IdPositions { window, base: 0, pattern, rest: IdMask::WORDS..len.into() }
    }
}

impl Iterator for IdPositions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.window == IdMask::EMPTY && !self.rest.is_empty() {
            (self.window, self.base) = (self.pattern.window(self.rest.clone()), self.rest.start);
            self.rest.start += IdMask::WORDS;
        }
        Some(self.base + self.window.pop()?)
    }
}

/// A view of one instruction.
///
/// Its *operands* are the words after the result type and the result. The reader has checked that
/// there are as many as the opcode needs, and that each id among them is defined.
#[derive(Clone, Copy)]
pub struct Inst<'m> {
    pub(super) record: &'m Record,
    pub(super) words: &'m [u32],
}

impl<'m> Inst<'m> {
    /// The opcode. One that is newer than our grammar reads as an [opaque](Self::is_opaque) `Nop`.
    #[inline]
    pub fn op(self) -> Op {
        self.record.op
    }

    /// The id that this instruction defines.
    #[inline]
    pub fn result_id(self) -> Option<Id> {
        self.record.result.get()
    }

    /// The type of its result.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        self.record.ty.get()
    }

    /// The operand words.
    #[inline]
    pub fn operands(self) -> &'m [u32] {
        &self.words[self.record.operand_range()]
    }

    /// The ids among the operands, in order. The result type is not one of them.
    #[inline]
    pub fn ids(self) -> impl Iterator<Item = Id> + 'm {
        let operands = self.operands();
        self.id_positions().map(move |at| Id(operands[at]))
    }

    /// Whether the opcode, or one of the operands, is newer than our grammar. Such an instruction
    /// is kept as it is, together with every id that it may name.
    #[inline]
    pub fn is_opaque(self) -> bool {
        self.record.opaque
    }

    /// Calls `visit` with each id among the operands, and perhaps with [`Id::NONE`] too.
    ///
    /// For sweeps over code and globals; it would miss the interface of an entry point with a long
    /// name. A loop that runs once for each id ends unpredictably, and that costs more than looking
    /// at a few words in vain.
    #[inline(always)]
    pub(crate) fn visit_ids(self, mut visit: impl FnMut(Id)) {
        debug_assert_ne!(self.op(), Op::EntryPoint);
        let Record { head, ids, len, .. } = *self.record;
        head.into_iter().for_each(&mut visit);
        if ids.tail() != IdMask::EMPTY {
            let tail = IdPositions::new(ids.tail(), ids, len);
            tail.for_each(|at| visit(Id(self.word(at))));
        }
    }

    /// Whether `holds` of some id among the operands. It must not hold of [`Id::NONE`].
    #[inline(always)]
    pub(crate) fn any_id(self, mut holds: impl FnMut(Id) -> bool) -> bool {
        let mut any = false;
        self.visit_ids(|id| any |= holds(id));
        any
    }

    /// Whether `holds` of every id among the operands, even of one that is wrongly zero.
    #[inline(always)]
    pub(crate) fn all_ids(self, holds: impl Fn(Id) -> bool) -> bool {
        let Record { head, ids, .. } = *self.record;
        let failures = (0..IdMask::HEAD).fold(0, |bits, at| bits | u32::from(!holds(head[at])) << at);
        !ids.intersects(failures) && (ids.tail() == IdMask::EMPTY || self.ids().all(holds))
    }

    /// The result, or [`Id::NONE`].
    #[inline]
    pub(crate) fn result(self) -> Id {
        self.record.result
    }

    /// The result type, or [`Id::NONE`].
    #[inline]
    pub(crate) fn ty(self) -> Id {
        self.record.ty
    }

    /// Operand word `at`, which the opcode's layout must guarantee.
    #[inline]
    pub(crate) fn word(self, at: usize) -> u32 {
        debug_assert!(at < usize::from(self.record.len), "{self:?} has no operand {at}");
        self.words[self.record.at as usize + at]
    }

    /// Operand word `at`, which the opcode's layout must guarantee to be an id.
    #[inline]
    pub(crate) fn id(self, at: usize) -> Id {
        let id = self.record.head.get(at).copied().unwrap_or_else(|| Id(self.word(at)));
        debug_assert_eq!(id.0, self.word(at), "operand {at} of {self:?} is no id");
        id
    }

    /// The string that starts at operand word `at`.
    pub(crate) fn string(self, at: usize) -> String {
        grammar::decode_string(&self.operands()[at..])
    }

    #[inline]
    pub(crate) fn id_positions(self) -> IdPositions {
        self.record.id_positions(self.words)
    }

    /// Where all its words are in the arena.
    #[inline]
    pub(crate) fn span(self) -> std::ops::Range<usize> {
        (self.record.at - self.record.lead()) as usize..self.record.operand_range().end
    }

    /// Whether the opcode alone rules out that an operand is a pointer. It does for most code.
    #[inline]
    pub(crate) fn takes_no_pointer(self) -> bool {
        let op = self.op();
        ((Op::SNegate..=Op::BitCount).contains(&op) & (op != Op::Select))
            | (Op::LoopMerge..=Op::Switch).contains(&op)
    }

    /// The opcode's number, known or not.
    #[inline]
    pub(crate) fn opcode(self) -> u16 {
        if self.is_opaque() { self.words[self.span().start] as u16 } else { self.op() as u16 }
    }

    /// What the instruction does besides giving its result. A `Volatile` memory or image operand
    /// counts; a `Volatile` decoration on what it reads does not.
    #[inline]
    pub(crate) fn effect(self) -> Effect {
        self.record.effect
    }

    /// The `(value, parent block)` pairs of an `OpPhi`.
    #[inline]
    pub(crate) fn incoming(self) -> impl ExactSizeIterator<Item = (Id, Id)> + Clone + 'm {
        self.operands().as_chunks().0.iter().map(|&[value, parent]| (Id(value), Id(parent)))
    }

    /// The labels that a terminator may branch to, in operand order and with repeats.
    #[inline]
    pub(crate) fn targets(self) -> impl Iterator<Item = Id> + 'm {
        let (mut at, end, step) = match self.op() {
            Op::Branch => (0, 1, 1),
            Op::BranchConditional => (1, 3, 1),
            Op::Switch => (1, self.record.len.into(), self.case_width()),
            _ => (0, 0, 1),
        };
        std::iter::from_fn(move || {
            let label = (at < end).then(|| self.id(at));
            at += step;
            label
        })
    }

    /// The words in one case of an `OpSwitch`.
    #[inline]
    fn case_width(self) -> usize {
        if self.record.ids.contains(3) { 2 } else { 3 }
    }

    /// The `(literal, label)` cases of an `OpSwitch`. A literal below 32 bits keeps its extension
    /// to 32.
    pub(crate) fn cases(self) -> impl Iterator<Item = (u64, Id)> + 'm {
        self.operands()[2..].chunks_exact(self.case_width()).map(|case| match *case {
            [low, high, label] => (u64::from(high) << 32 | u64::from(low), Id(label)),
            _ => (u64::from(case[0]), Id(case[1])),
        })
    }
}

impl fmt::Debug for Inst<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(result) = self.result_id() {
            write!(f, "{result} = ")?;
        }
        f.write_str(&grammar::opcode_name(self.opcode()))?;
        if let Some(ty) = self.result_type() {
            write!(f, " {ty}")?;
        }
        let mut ids = self.id_positions().peekable();
        for (at, word) in self.operands().iter().enumerate() {
            let sigil = if ids.next_if_eq(&at).is_some() { "%" } else { "" };
            write!(f, " {sigil}{word}")?;
        }
        Ok(())
    }
}
