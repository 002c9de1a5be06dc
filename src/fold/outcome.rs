//! What folding an instruction can come to.

use std::fmt;

use smallvec::SmallVec;
use spirv::Op;

use super::Value;
use crate::ir::Id;

/// The registry's answer for one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// A rule applied.
    Folded {
        /// The rule's name.
        rule: &'static str,
        /// What becomes of the instruction.
        fold: Fold,
    },
    /// Every operand is constant, and yet the instruction must stay.
    Left(Reason),
    /// No rule applied.
    Unchanged,
}

/// What an instruction can be replaced with. None of these adds an instruction to a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fold {
    /// A constant of the result type. It is [`Value::Undef`] where a move selects an undefined part.
    Const(Value),
    /// Another value, of exactly the result type.
    Same(Id),
    /// Another instruction with the same result and type. It is folded again, so rewrites must
    /// lead in one direction; and it loses `NoSignedWrap` and `NoUnsignedWrap`.
    Rewrite(Op, Args),
    /// A constant, and a store in place of the instruction.
    ConstAndStore {
        /// The instruction's result.
        result: Value,
        /// Where it stores: a typed pointer.
        pointer: Id,
        /// What it stores, of the type that `pointer` points to.
        stored: Value,
    },
}

impl Fold {
    /// A [`Fold::Rewrite`] to `op` with these operands.
    pub fn rewrite<A: Into<Arg>>(op: Op, operands: impl IntoIterator<Item = A>) -> Fold {
        Fold::Rewrite(op, Args(operands.into_iter().map(Into::into).collect()))
    }
}

/// The operands of a rewritten instruction. [`Fold::rewrite`] makes them, and they read as a slice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Args(pub(super) SmallVec<[Arg; 4]>);

impl std::ops::Deref for Args {
    type Target = [Arg];

    fn deref(&self) -> &[Arg] {
        &self.0
    }
}

/// An operand of a rewritten instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arg {
    /// An id of the module.
    Id(Id),
    /// A literal word.
    Literal(u32),
    /// A constant of the given type, which the module may not have yet.
    Const(Id, Value),
}

impl From<Id> for Arg {
    fn from(id: Id) -> Self {
        Arg::Id(id)
    }
}

/// Why an instruction with constant operands stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    text: &'static str,
    is_undefined: bool,
}

impl Reason {
    /// An operand is not constant after all. The registry reports this as [`Outcome::Unchanged`].
    pub(crate) const NOT_CONSTANT: Reason = Reason::unsupported("an operand is not constant");
    pub(crate) const TYPES: Reason =
        Reason::unsupported("its types are not ones that it can be evaluated for");

    /// The specification gives these operands no defined result.
    pub const fn undefined(text: &'static str) -> Self {
        Reason { text, is_undefined: true }
    }

    /// There is a result, but it cannot be had before the module runs.
    pub const fn unsupported(text: &'static str) -> Self {
        Reason { text, is_undefined: false }
    }

    /// Whether the instruction has undefined behaviour or an undefined value, which merits a warning.
    pub fn is_undefined(self) -> bool {
        self.is_undefined
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text)
    }
}

/// Fails as undefined, for this `cause`, if `condition` holds.
#[inline]
pub(crate) fn undefined_if(condition: bool, cause: &'static str) -> Result<(), Reason> {
    if condition { Err(Reason::undefined(cause)) } else { Ok(()) }
}
