//! Words as text that assembles to the same words.

use std::fmt::{self, Write};

use super::number::NumberType;
use super::scope::{Parts, Scope, Seen};
use super::{Names, header};
use crate::binary::{self, ReadError};
use crate::grammar::{self, Context, ExtSet, Flaw, Kind, Operand, names};
use crate::ir::{Id, IdSet, InstId, Module};

/// The column at which opcodes start.
const INDENT: usize = 15;

/// `words`, in either byte order, as assembly with friendly names such as `%v4float`.
///
/// # Errors
///
/// If the words are not a header followed by whole instructions.
pub fn disassemble(words: &[u32]) -> Result<String, ReadError> {
    let words = binary::native_words(words)?;
    let mut names = Names::of_words(&words);
    let (text, defined) = listing(&words, &names)?;
    // A name keeps its number only through the comment on its definition.
    Ok(if names.keep_only(&defined) { listing(&words, &names)?.0 } else { text })
}

/// A module before and after passes, as assembly in which an id has the same name in both, for a diff.
///
/// # Errors
///
/// As for [`disassemble`].
pub fn disassemble_pair(before: &[u32], after: &[u32]) -> Result<[String; 2], ReadError> {
    let (before, after) = (binary::native_words(before)?, binary::native_words(after)?);
    let names = Names::of_words(&before).with_words(&after);
    Ok([listing(&before, &names)?.0, listing(&after, &names)?.0])
}

/// As [`disassemble`], but with each id as its number.
///
/// # Errors
///
/// If the words are not a header followed by whole instructions.
pub fn disassemble_raw(words: &[u32]) -> Result<String, ReadError> {
    listing(&binary::native_words(words)?, &Names::default()).map(|(text, _)| text)
}

/// The text, and the ids that it defines with `%id =`.
fn listing(words: &[u32], names: &Names) -> Result<(String, IdSet), ReadError> {
    const INFALLIBLE: &str = "a string takes any text";
    let mut out = String::with_capacity(words.len() * 12);
    header::write(words, &mut out).expect(INFALLIBLE);
    let (mut seen, mut defined) = (Seen::default(), IdSet::default());
    for inst in binary::instructions(words) {
        let (_, inst) = inst?;
        let printer = Printer { names, scope: &seen, bound: words[3].min(Id::MAX_BOUND), out: &mut out };
        if let Some(result) = printer.line(inst).expect(INFALLIBLE) {
            defined.insert(result);
        }
        if let Some(parts) = Parts::of(inst) {
            seen.note(parts);
        }
    }
    Ok((out, defined))
}

impl Module {
    /// One instruction as assembly, with no indent or line break. Pass [`Names::of_words`], made
    /// once, or `Names::default()` for numbers.
    pub(crate) fn show(&self, inst: InstId, names: &Names) -> String {
        let inst = self.inst(inst);
        let mut words = vec![inst.opcode().into()];
        words.extend([inst.result_type(), inst.result_id()].into_iter().flatten().map(Id::word));
        words.extend_from_slice(inst.operands());
        words[0] |= (words.len() as u32) << 16;
        let mut out = String::new();
        let mut printer = Printer { names, scope: self, bound: u32::MAX, out: &mut out };
        printer.instruction(&words, 0).expect("a string takes any text");
        out
    }
}

struct Printer<'a> {
    names: &'a Names,
    scope: &'a dyn Scope,
    /// An id that is not below this would change the bound or its number when assembled.
    bound: u32,
    out: &'a mut String,
}

impl Printer<'_> {
    /// Prints a line, and gives the result that it has spelt.
    fn line(mut self, words: &[u32]) -> Result<Option<Id>, fmt::Error> {
        let spelt = self.instruction(words, INDENT)?;
        match spelt {
            Some(result) if self.names.get(result).is_some() => writeln!(self.out, " ; {result}")?,
            _ => writeln!(self.out)?,
        }
        Ok(spelt)
    }

    /// Prints an instruction by the grammar if it can, and gives the result that it has spelt.
    fn instruction(&mut self, words: &[u32], indent: usize) -> Result<Option<Id>, fmt::Error> {
        let start = self.out.len();
        if let Some(parts) =
            Parts::of(words).filter(|parts| parts.result.is_none_or(|id| self.is_in_bounds(id)))
        {
            if self.by_grammar(parts, indent)? {
                return Ok(parts.result);
            }
            self.out.truncate(start);
        }
        write!(self.out, "{:indent$}OpUnknown({}, {})", "", words[0] as u16, words.len())?;
        self.raw(&words[1..])?;
        Ok(None)
    }

    fn is_in_bounds(&self, id: Id) -> bool {
        (1..self.bound).contains(&id.0)
    }

    /// Prints an instruction, and says whether it has all the operands that the assembler will want.
    fn by_grammar(
        &mut self,
        Parts { info, ty, result, operands }: Parts<'_>,
        indent: usize,
    ) -> Result<bool, fmt::Error> {
        let assignment = result.map(|id| format!("{} = ", self.names.show(id))).unwrap_or_default();
        write!(self.out, "{assignment:>indent$}Op{}", info.name)?;
        let first = operands.first().copied().map(Id);
        let number = ty.or(first).and_then(|id| self.scope.number_type(id));
        let context = Context {
            number_words: number.map(NumberType::words),
            set: first.map_or(ExtSet::Unknown, |id| self.scope.set(id)),
        };
        if let Some(ty) = ty {
            if !self.is_in_bounds(ty) {
                return Ok(false);
            }
            write!(self.out, " {}", self.names.show(ty))?;
        }
        // After a raw word the assembler no longer follows the grammar, and only ids keep their form.
        let (mut is_raw, mut end, mut written) = (false, 0, Ok(()));
        let walked = grammar::walk(info, operands, context, |operand| {
            end = operand.at + operand.words.len();
            let id = Id(operand.words[0]);
            written = if operand.is_id() && self.is_in_bounds(id) {
                write!(self.out, " {}", self.names.show(id))
            } else if let Some(text) = spell(operand, number, context.set).filter(|_| !is_raw) {
                write!(self.out, " {text}")
            } else {
                is_raw = true;
                self.raw(operand.words)
            };
        });
        written?;
        self.raw(&operands[end..])?;
        Ok(!matches!(walked, Err(Flaw::Missing(_))))
    }

    fn raw(&mut self, words: &[u32]) -> fmt::Result {
        words.iter().try_for_each(|&word| match word {
            ..0x1_0000 => write!(self.out, " !{word}"),
            _ => write!(self.out, " !{word:#010x}"),
        })
    }
}

/// The text of a literal or an enumerant, if there is one that gives back its words.
fn spell(
    Operand { kind, words, .. }: Operand<'_>,
    number: Option<NumberType>,
    set: ExtSet,
) -> Option<String> {
    match kind {
        Kind::LiteralString => {
            Some(format!("\"{}\"", grammar::exact_string(words)?.replace('\\', "\\\\").replace('"', "\\\"")))
        }
        Kind::LiteralInteger => NumberType::WORD.spell(words),
        Kind::LiteralFloat => NumberType::FLOAT.spell(words),
        Kind::LiteralContextDependentNumber => number?.spell(words),
        Kind::LiteralExtInstInteger => match set.names().find(|&(number, _)| number == words[0]) {
            Some((_, name)) => Some(name.into()),
            None => set.is_non_semantic().then(|| words[0].to_string()),
        },
        Kind::LiteralSpecConstantOpInteger => {
            Some(grammar::table().get(words[0].try_into().ok()?)?.name.into())
        }
        _ => names::enumerant_name(kind, words[0]),
    }
}
