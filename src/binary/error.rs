//! Why words are not a module.

use std::fmt;

use crate::grammar::{self, Flaw};
use crate::ir::{Id, Version};

/// Why a binary could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    offset: usize,
    opcode: Option<u16>,
    cause: Cause,
    /// Whether the bytes look as if a tool had converted their line endings.
    pub(super) mangled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("the input is empty")]
    Empty,
    #[error("the input is larger than the limit of {} MiB", super::MAX_BYTES >> 20)]
    TooLarge,
    #[error("the module has more than the limit of {} instructions", super::MAX_INSTRUCTIONS)]
    TooManyInstructions,
    #[error("not SPIR-V: it does not start with the magic number 0x07230203")]
    NotSpirv,
    #[error("the input is truncated: {0} bytes are not a whole number of words")]
    PartialWord(usize),
    #[error("the input is truncated: it ends inside the header")]
    ShortHeader,
    #[error("SPIR-V version {0} is not supported; 1.0 to 1.6 are")]
    Version(Version),
    #[error("the id bound {0} is above the limit of 4194303")]
    Bound(u32),
    #[error("the word count is zero")]
    ZeroCount,
    #[error("the input is truncated: the instruction has {count} words, but only {left} are left")]
    Truncated { count: usize, left: usize },
    #[error("the input is truncated: it ends inside a function")]
    OpenFunction,
    #[error("the module has no OpMemoryModel; the input may be truncated")]
    NoMemoryModel,
    #[error("{}", describe(*.0))]
    Operands(Flaw),
    #[error("id {id} is out of bounds: ids run from 1 to below the bound of {bound}")]
    OutOfBounds { id: Id, bound: u32 },
    #[error("id {0} is defined twice")]
    Redefined(Id),
    #[error("id {0} is never defined")]
    Undefined(Id),
    #[error("id {0} is used before its definition")]
    Forward(Id),
    #[error("id {0} is used before its definition, or types or constants form a cycle")]
    Cycle(Id),
    #[error("id {0} belongs to another function")]
    Foreign(Id),
    #[error("id {id} is not {expected}")]
    WrongKind { id: Id, expected: &'static str },
    #[error("the literal has {found} words, but its type needs {expected}")]
    LiteralWidth { found: usize, expected: usize },
    #[error("types nest deeper than the limit of 1023")]
    TooDeep,
    #[error("the instruction cannot stand {0}")]
    Misplaced(&'static str),
    #[error("the block before it has no terminator")]
    OpenBlock,
}

fn describe(flaw: Flaw) -> String {
    match flaw {
        Flaw::Missing(kind) => format!("an operand is missing: expected {}", grammar::names::describe(kind)),
        Flaw::Excess(words) => format!("{words} words follow the last operand"),
        Flaw::Unterminated => "a string has no terminator".into(),
        Flaw::UnknownValue(kind, _) => format!("the {kind:?} operand has an unknown value"),
    }
}

impl ReadError {
    pub(super) fn new(offset: usize, cause: Cause) -> Self {
        ReadError { offset, opcode: None, cause, mangled: false }
    }

    /// An error in the instruction at `offset` of `words`.
    #[cold]
    pub(super) fn in_instruction(words: &[u32], offset: usize, cause: Cause) -> Self {
        ReadError { opcode: Some(words[offset] as u16), ..ReadError::new(offset, cause) }
    }

    /// The offset of the faulty instruction or header field, in words from the start.
    pub fn word_offset(&self) -> usize {
        self.offset
    }

    /// What is wrong, without where.
    pub(crate) fn cause(&self) -> String {
        self.cause.to_string()
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "word {}", self.offset)?;
        if let Some(opcode) = self.opcode {
            write!(f, " ({})", grammar::opcode_name(opcode))?;
        }
        write!(f, ": {}", self.cause)?;
        if self.mangled {
            f.write_str(
                "; the likely cause is line-ending conversion, as when git or FTP treats a binary as text \
                 (mark `*.spv binary` in .gitattributes, and build the file again)",
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for ReadError {}
