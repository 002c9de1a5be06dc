//! What folding an instruction can come to.

use std::fmt;

use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op};

use super::{Site, Value};
use crate::analysis::Marks;
use crate::ir::{Id, Version};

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

/// What an instruction can be replaced with. None of these makes a function larger.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fold {
    /// A constant of the result type. It is [`Value::Undef`] where a move selects an undefined part.
    Const(Value),
    /// Another value, of exactly the result type.
    Same(Id),
    /// Another instruction with the same result and type. It is folded again, so rewrites must
    /// lead in one direction. It loses `NoSignedWrap` and `NoUnsignedWrap`, and keeps the other
    /// decorations: the answer is passed over if the new opcode may not have one of those.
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

    /// Whether it needs a further instruction.
    #[inline]
    pub(crate) fn regroups(&self) -> bool {
        matches!(self, Fold::Rewrite(_, arguments) if arguments.iter().any(|it| matches!(it, Arg::Inner(..))))
    }

    /// Whether the decorations of `site` are still valid, and mean the same, after this fold.
    #[inline]
    pub(super) fn suits_decorations(&self, site: &Site<'_>) -> bool {
        match *self {
            Fold::Rewrite(op, _) if op != site.op => {
                !site.env.decorations.marks(site.result).contains(Marks::DECORATED)
                    || takes_decorations(site, op)
            }
            _ => true,
        }
    }
}

/// Whether `op` may have the decorations of `site`, which has another opcode.
fn takes_decorations(site: &Site<'_>, op: Op) -> bool {
    use Decoration::*;
    let (module, has) = (site.module, |kind| site.has_decoration(site.result, kind));
    // §3.2.14, and SPV_KHR_float_controls2.
    let takes_flags = match op {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod | Op::ExtInst => true,
        Op::FNegate => module.version() >= Version::new(1, 6) || module.declares(Capability::FloatControls2),
        _ => false,
    };
    // Each of these says how one operation rounds, and is valid on few others.
    let tied = [
        FPRoundingMode,
        FPMaxErrorDecorationINTEL,
        SaturatedConversion,
        SaturatedToLargestFloat8NormalConversionEXT,
    ];
    (takes_flags || !has(FPFastMathMode)) && !tied.into_iter().any(has)
}

/// The operands of a rewritten instruction. [`Fold::rewrite`] makes them, and they read as a slice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Args(pub(super) SmallVec<[Arg; 3]>);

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
    /// A new instruction of the result type, with two operands. A pipeline takes such an answer only if an old
    /// operand has no other use, and a [`Folder`](super::Folder) gives one only when told to
    /// [regroup](super::Folder::regroup).
    Inner(Op, [Id; 2]),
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
