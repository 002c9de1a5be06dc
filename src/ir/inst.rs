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
        at: 0,
        ids: IdMask::EMPTY,
        len: 0,
        effect: Effect::Writes,
        opaque: false,
    };

    #[inline]
    pub fn operand_range(&self) -> std::ops::Range<usize> {
        self.at as usize..self.at as usize + usize::from(self.len)
    }

    /// The number of words before the operands: the opcode, result type and result.
    #[inline]
    pub fn lead(&self) -> u32 {
        1 + u32::from(self.ty != Id::NONE) + u32::from(self.result != Id::NONE)
    }

    /// The positions of the operand words that are ids. `words` is the arena.
    #[inline(always)]
    pub fn id_positions(&self, words: &[u32]) -> IdPositions {
        let len = usize::from(self.len);
        let mut positions = IdPositions { first: self.ids, pattern: self.ids, rest: IdMask::WORDS..len };
        if len > IdMask::WORDS && self.op == Op::EntryPoint {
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
    first: IdMask,
    pattern: IdMask,
    rest: std::ops::Range<usize>,
}

impl Iterator for IdPositions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        self.first.pop().or_else(|| self.rest.find(|&at| self.pattern.contains(at)))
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
    /// For sweeps over whole functions. A loop that runs once for each id ends unpredictably, and
    /// that costs more than looking at a few words in vain.
    #[inline(always)]
    pub(crate) fn visit_ids(self, mut visit: impl FnMut(Id)) {
        let mut rest = self.record.ids;
        if let Some(words) = self.words[self.record.at as usize..].first_chunk::<3>() {
            let ids;
            (ids, rest) = rest.split(words);
            ids.into_iter().for_each(|id| visit(Id(id)));
            if rest == IdMask::EMPTY && usize::from(self.record.len) <= IdMask::WORDS {
                return;
            }
        }
        IdPositions { first: rest, ..self.id_positions() }.for_each(|at| visit(self.id(at)));
    }

    /// Whether `holds` of some id among the operands. It must not hold of [`Id::NONE`].
    #[inline(always)]
    pub(crate) fn any_id(self, mut holds: impl FnMut(Id) -> bool) -> bool {
        let mut any = false;
        self.visit_ids(|id| any |= holds(id));
        any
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

    /// Operand word `at`, as an id.
    #[inline]
    pub(crate) fn id(self, at: usize) -> Id {
        Id(self.word(at))
    }

    /// The string that starts at operand word `at`.
    pub(crate) fn string(self, at: usize) -> String {
        grammar::decode_string(&self.operands()[at..])
    }

    #[inline]
    pub(crate) fn id_positions(self) -> IdPositions {
        self.record.id_positions(self.words)
    }

    /// The number of ids among the operands.
    #[inline]
    pub(crate) fn id_count(self) -> usize {
        if usize::from(self.record.len) <= IdMask::WORDS {
            self.record.ids.count()
        } else {
            self.id_positions().count()
        }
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
        match self.record {
            // Only the reader makes these, so the instruction's first word is in the arena.
            Record { op: Op::Nop, opaque: true, at, .. } => {
                self.words[(at - self.record.lead()) as usize] as u16
            }
            known => known.op as u16,
        }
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
        let operands = self.operands();
        let (labels, step) = match self.op() {
            Op::Branch => (operands, 1),
            Op::BranchConditional => (&operands[1..3], 1),
            Op::Switch => (&operands[1..], self.case_width()),
            _ => (&[][..], 1),
        };
        labels.iter().step_by(step).copied().map(Id)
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
