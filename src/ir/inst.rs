//! Instructions: a fixed-size record each, with operands in the module's word arena.

use std::fmt;

use spirv::Op;

use super::Id;
use crate::grammar::{self, Classified, Effect, Facts, IdMask, OpInfo, Unknown};

/// A handle to an instruction of one [`Module`](super::Module). It stays valid while the
/// instruction is moved or rewritten.
///
/// The instructions that were read have handles in the order of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(pub(crate) u32);

impl InstId {
    /// The placeholder that stands as the definition of an id that has none: an `OpNop`.
    pub(crate) const NONE: InstId = InstId(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

bitflags::bitflags! {
    /// What a record says besides its effect.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Traits: u8 {
        /// It declares a type, or is opaque and may do so.
        const TYPE = 1;
        /// Its `op` is a `Nop` that stands in for the opcode in the arena.
        const UNNAMED = 1 << 1;
        /// The opcode or an operand is newer than our grammar.
        const OPAQUE = 1 << 2;
    }
}

impl Traits {
    #[inline(always)]
    const fn only_if(self, condition: bool) -> Traits {
        if condition { self } else { Traits::empty() }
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
    pub traits: Traits,
}

const _: () = assert!(size_of::<Record>() == 24);

impl Record {
    pub const NONE: Record = Record {
        op: Op::Nop,
        ty: Id::NONE,
        result: Id::NONE,
        at: 1,
        ids: IdMask::EMPTY,
        len: 0,
        effect: Effect::Writes,
        traits: Traits::empty(),
    };

    /// The record for an opcode that our grammar lacks, before it has its ids and its place.
    pub const UNKNOWN: Record = Record { traits: Traits::UNNAMED.union(Traits::OPAQUE), ..Record::NONE };

    /// The record for a known opcode, before it has its ids and its place.
    #[inline(always)]
    pub const fn new(info: &OpInfo, Classified { ids, effect, unknown }: Classified) -> Record {
        // A further operand may change what is computed, so no rule may recognize the opcode.
        let is_hidden = matches!((unknown, info.effect), (Some(Unknown::Surplus), Effect::Pure));
        let traits = (Traits::TYPE.only_if(info.is_type))
            .union(Traits::UNNAMED.only_if(info.is_newer || is_hidden))
            .union(Traits::OPAQUE.only_if(unknown.is_some()));
        Record { op: if is_hidden { Op::Nop } else { info.op }, ids, effect, traits, ..Record::NONE }
    }

    #[inline]
    pub fn operand_range(&self) -> std::ops::Range<usize> {
        self.at as usize..self.at as usize + usize::from(self.len)
    }

    /// Brings the words before the operands up to date with this record.
    #[inline]
    pub fn write_lead(&self, words: &mut [u32]) {
        let start = (self.at - self.lead()) as usize;
        words[start] = (self.lead() + u32::from(self.len)) << 16 | u32::from(self.opcode(words));
        let ids = [self.ty, self.result].into_iter().filter_map(Id::get);
        ids.enumerate().for_each(|(nth, id)| words[start + 1 + nth] = id.0);
    }

    /// The opcode's number. `words` is the arena.
    #[inline]
    fn opcode(&self, words: &[u32]) -> u16 {
        match self.traits.contains(Traits::UNNAMED) {
            true => words[(self.at - self.lead()) as usize] as u16,
            false => self.op as u16,
        }
    }

    /// The number of words before the operands: the opcode, result type and result.
    #[inline]
    pub fn lead(&self) -> u32 {
        1 + u32::from(self.ty != Id::NONE) + u32::from(self.result != Id::NONE)
    }

    /// The positions of the operand words that are ids. `words` is the arena.
    #[inline(always)]
    pub fn id_positions(&self, words: &[u32]) -> IdPositions {
        let positions = IdPositions { window: self.ids, base: 0, pattern: self.ids, rest: 0..0 };
        if usize::from(self.len) <= IdMask::WORDS {
            return positions;
        }
        let (pattern, start) = self.long_tail(words);
        IdPositions { pattern, rest: start..self.len.into(), ..positions }
    }

    /// The pattern of the ids that have no bit in the mask, and where it starts.
    #[cold]
    fn long_tail(&self, words: &[u32]) -> (IdMask, usize) {
        // A name of any length stands between an entry point's function and its interface.
        let name = match self.op {
            Op::EntryPoint => 2,
            Op::ConditionalEntryPointINTEL => 3,
            _ => return (self.ids, IdMask::WORDS),
        };
        let name_words = grammar::string_words(&words[self.operand_range()][name..]);
        (IdMask::FULL, (name + name_words.unwrap_or(self.len.into())).max(IdMask::WORDS))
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
    /// The opcode. One that [`Op`] has no value for reads as `Nop`, and so does a pure instruction with
    /// more operands than our grammar has. [`Inst::opcode`] tells them apart.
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

    /// The number of operand words.
    #[inline]
    pub(crate) fn operand_count(self) -> usize {
        self.record.len.into()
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
        self.record.traits.contains(Traits::OPAQUE)
    }

    /// Whether [`Inst::op`] is a `Nop` that stands in for another opcode.
    #[inline]
    pub(crate) fn is_unnamed(self) -> bool {
        self.record.traits.contains(Traits::UNNAMED)
    }

    /// Whether it declares a type, or is an unknown instruction that may.
    #[inline]
    pub(crate) fn is_type(self) -> bool {
        self.record.traits.contains(Traits::TYPE)
    }

    /// Whether its opcode is known to end a block.
    #[inline]
    pub(crate) fn is_terminator(self) -> bool {
        self.facts().contains(Facts::TERMINATOR)
    }

    /// What the grammar says about its opcode, unless that is newer still.
    #[inline]
    pub(crate) fn info(self) -> Option<&'static OpInfo> {
        grammar::table().get(self.opcode())
    }

    /// What holds of its opcode, whatever the operands.
    #[inline]
    pub(super) fn facts(self) -> Facts {
        match self.is_unnamed() {
            true => self.info().map_or(Facts::empty(), |info| info.facts),
            false => grammar::facts(self.op()),
        }
    }

    /// Calls `visit` with each id among the operands. In a sweep it is quicker than [`Inst::ids`].
    #[inline(always)]
    pub(crate) fn visit_ids(self, mut visit: impl FnMut(Id)) {
        self.all_ids(|id| {
            visit(id);
            true
        });
    }

    /// Whether `holds` of some id among the operands. It is asked of them all.
    #[inline(always)]
    pub(crate) fn any_id(self, mut holds: impl FnMut(Id) -> bool) -> bool {
        let mut any = false;
        self.visit_ids(|id| any |= holds(id));
        any
    }

    /// Whether `holds` of every id among the operands.
    #[inline(always)]
    pub(crate) fn all_ids(self, mut holds: impl FnMut(Id) -> bool) -> bool {
        let (mut ids, mut operands) = (self.record.ids, self.operands());
        let mut later = None;
        loop {
            while let Some(at) = ids.pop() {
                if !holds(Id(operands[at])) {
                    return false;
                }
            }
            if usize::from(self.record.len) <= IdMask::WORDS {
                return true;
            }
            let Some(window) = self.next_window(&mut later) else { return true };
            (ids, operands) = window;
        }
    }

    /// The next 32 words of a long instruction, which start at `later` if it is set, and their ids.
    #[cold]
    #[inline(never)]
    fn next_window(self, later: &mut Option<usize>) -> Option<(IdMask, &'m [u32])> {
        let (pattern, first) = self.record.long_tail(self.words);
        let (start, operands) = (later.unwrap_or(first), self.operands());
        *later = Some(start + IdMask::WORDS);
        (start < operands.len()).then(|| (pattern.window(start..operands.len()), &operands[start..]))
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
        debug_assert!(
            self.record.ids.contains(at) || at >= IdMask::WORDS,
            "operand {at} of {self:?} is no id"
        );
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

    /// All its words, with the opcode.
    #[inline]
    pub(crate) fn words(self) -> &'m [u32] {
        &self.words[self.span()]
    }

    /// Where all its words are in the arena.
    #[inline]
    pub(crate) fn span(self) -> std::ops::Range<usize> {
        (self.record.at - self.record.lead()) as usize..self.record.operand_range().end
    }

    /// Whether the opcode alone rules out that an operand is a pointer. It does for most code.
    #[inline]
    pub(crate) fn takes_no_pointer(self) -> bool {
        grammar::takes_no_pointer(self.op())
    }

    /// The opcode's number, known or not.
    #[inline]
    pub fn opcode(self) -> u16 {
        self.record.opcode(self.words)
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
    pub(crate) fn case_width(self) -> usize {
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
