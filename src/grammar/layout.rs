//! Which operand comes next. Earlier operands decide: a mask brings its parameters, and the
//! opcode in `OpSpecConstantOp` or `OpExtInst` brings its own operands.

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};
use smallvec::SmallVec;

use super::{ExtSet, Kind, OpInfo, enumerants};

/// What an instruction's layout depends on besides its own words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context {
    /// The words in one case literal of an `OpSwitch`. `None` gives a number all the words that
    /// are left, as in `OpConstant`.
    pub number_words: Option<usize>,
    /// The set of an `OpExtInst`.
    pub set: ExtSet,
}

impl Default for Context {
    fn default() -> Self {
        Context { number_words: None, set: ExtSet::Unknown }
    }
}

/// An operand that may come next. Pairs are given as their two halves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub kind: Kind,
    /// Whether the instruction may end instead.
    pub optional: bool,
}

/// The operands that an instruction still expects, for reading words and text alike.
pub(crate) struct Layout {
    /// The second half of a pair.
    half: Option<Kind>,
    /// What is left of the current list of operands.
    current: &'static [LogicalOperand],
    /// Lists to go on with, last first.
    later: SmallVec<[&'static [LogicalOperand]; 4]>,
}

pub(super) const IDS: &[LogicalOperand] =
    &[LogicalOperand { kind: Kind::IdRef, quantifier: Quantifier::ZeroOrMore }];

impl Layout {
    /// The layout of what follows the result type and the result.
    pub fn new(info: &OpInfo) -> Self {
        Layout { half: None, current: info.operands, later: SmallVec::new() }
    }

    /// Takes the next operand. Pass its first word to [`Layout::accept`] before asking again.
    #[inline]
    pub fn next_slot(&mut self) -> Option<Slot> {
        if let Some(kind) = self.half.take() {
            return Some(Slot { kind, optional: false });
        }
        while self.current.is_empty() {
            self.current = self.later.pop()?;
        }
        let operand = &self.current[0];
        if operand.quantifier != Quantifier::ZeroOrMore {
            self.current = &self.current[1..];
        }
        let (kind, half) = match operand.kind {
            Kind::PairIdRefIdRef => (Kind::IdRef, Some(Kind::IdRef)),
            Kind::PairIdRefLiteralInteger => (Kind::IdRef, Some(Kind::LiteralInteger)),
            Kind::PairLiteralIntegerIdRef => (Kind::LiteralContextDependentNumber, Some(Kind::IdRef)),
            kind => (kind, None),
        };
        self.half = half;
        Some(Slot { kind, optional: operand.quantifier != Quantifier::One })
    }

    /// Adds the operands that `word` brings. Gives `None` if the grammar does not know the value,
    /// so that nothing can be said of the words after it.
    #[inline]
    pub fn accept(&mut self, kind: Kind, word: u32, set: ExtSet) -> Option<()> {
        match kind {
            Kind::LiteralSpecConstantOpInteger => {
                let inner = super::table().get(u16::try_from(word).ok()?)?;
                self.current = inner.operands;
            }
            // Later revisions of a non-semantic set add operands, and all of them are ids.
            Kind::LiteralExtInstInteger if set.is_non_semantic() => self.current = IDS,
            Kind::LiteralExtInstInteger => self.current = set.instruction(word)?.operands,
            _ if !enumerants::is_parametric(kind) => {}
            _ if enumerants::is_mask(kind) => {
                self.later.push(std::mem::take(&mut self.current));
                let below = self.later.len();
                for bit in enumerants::bits(word) {
                    self.later.insert(below, enumerants::parameters(kind, bit)?);
                }
            }
            _ => {
                let parameters = enumerants::parameters(kind, word)?;
                self.later.push(std::mem::replace(&mut self.current, parameters));
            }
        }
        Some(())
    }
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub kind: Kind,
    /// The position of its first word among the operand words.
    pub at: usize,
    pub words: &'a [u32],
}

impl Operand<'_> {
    /// Whether the operand names an id.
    pub fn is_id(&self) -> bool {
        is_id(self.kind)
    }
}

pub(super) const fn is_id(kind: Kind) -> bool {
    matches!(kind, Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics)
}

/// Why an instruction's words do not follow its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// The words ended before an operand of this kind.
    Missing(Kind),
    /// This many words are left after the last operand.
    Excess(usize),
    /// A string has no terminator.
    Unterminated,
    /// The operand word at this position is newer than our grammar. It has been visited.
    UnknownValue(Kind, usize),
}

/// Visits each operand in `words`, which follow the result type and the result.
#[inline]
pub(crate) fn walk<'a>(
    info: &OpInfo,
    words: &'a [u32],
    context: Context,
    mut visit: impl FnMut(Operand<'a>),
) -> Result<(), Flaw> {
    let mut layout = Layout::new(info);
    let mut at = 0;
    while let Some(Slot { kind, optional }) = layout.next_slot() {
        let rest = &words[at..];
        let Some(&first) = rest.first() else {
            return if optional { Ok(()) } else { Err(Flaw::Missing(kind)) };
        };
        let len = match kind {
            Kind::LiteralString => super::string_words(rest).ok_or(Flaw::Unterminated)?,
            Kind::LiteralContextDependentNumber => context.number_words.unwrap_or(rest.len()),
            _ => 1,
        };
        visit(Operand { kind, at, words: rest.get(..len).ok_or(Flaw::Missing(kind))? });
        layout.accept(kind, first, context.set).ok_or(Flaw::UnknownValue(kind, at))?;
        at += len;
    }
    match words.len() - at {
        0 => Ok(()),
        excess => Err(Flaw::Excess(excess)),
    }
}
