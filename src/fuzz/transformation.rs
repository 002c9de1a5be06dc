//! The record of one transformation, and the list of kinds.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use spirv::{MemoryAccess, Op};

use super::context::Context;
use super::edit::{Edit, Edited, require};
use super::fields::{Descriptor, Opcode};
use super::kinds::{self, Rewrite};
use super::pick::Picker;
use crate::ir::Id;
use crate::validate::validate;

macro_rules! kinds {
    ($($guard:ident { $($name:literal $module:ident::$record:ident,)* })*) => {
        kinds!($($($guard $name $module::$record,)*)*);
    };
    ($($guard:ident $name:literal $module:ident::$record:ident,)*) => {
        /// What a record says, apart from its fresh ids.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(tag = "kind")]
        pub(super) enum Change {
            $(#[serde(rename = $name)] $record(kinds::$module::$record),)*
        }

        impl Change {
            fn kind(&self) -> Kind {
                match self { $(Self::$record(_) => Kind($name),)* }
            }

            fn guard(&self) -> Guard {
                match self { $(Self::$record(_) => Guard::$guard,)* }
            }

            fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
                match self { $(Self::$record(record) => record.perform(edit),)* }
            }

            pub(super) fn propose(kind: Kind, pick: &mut Picker<'_>) -> Option<Self> {
                match kind.0 {
                    $($name if Guard::$guard.admits(pick.cx) => Rewrite::propose(pick).map(Self::$record),)*
                    _ => None,
                }
            }
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Kind] = &[$(Kind($name)),*];
        }
    };
}

// These names, the fields of each record and what it does are the log's format: add, never change.
kinds! {
    Preconditions {
        "replace-linear-algebra" linear_algebra::ReplaceLinearAlgebra,
        "add-spec-constant-op" spec_constant_op::AddSpecConstantOp,
        "set-memory-operands-mask" memory_operands::SetMemoryOperandsMask,
        "hide-in-arithmetic" integers::HideInArithmetic,
        "hide-in-bitwise" integers::HideInBitwise,
        "hide-in-spec-constant-op" integers::HideInSpecConstantOp,
        "hide-in-loop" integers::HideInLoop,
        "hide-in-call" integers::HideInCall,
        "hide-in-comparison" guards::HideInComparison,
        "hide-in-conversion" guards::HideInConversion,
        "assume-input" inputs::AssumeInput,
        "load-known-input" inputs::LoadKnownInput,
        "add-copy-synonym" synonyms::AddCopySynonym,
        "add-identity-synonym" synonyms::AddIdentitySynonym,
        "add-composite-synonym" synonyms::AddCompositeSynonym,
        "add-shuffle-synonym" synonyms::AddShuffleSynonym,
        "add-phi-synonym" synonyms::AddPhiSynonym,
        "push-through-variable" synonyms::PushThroughVariable,
        "replace-with-synonym" synonyms::ReplaceWithSynonym,
        "swap-operands" operations::SwapOperands,
        "invert-comparison" operations::InvertComparison,
        "make-index-dynamic" operations::MakeIndexDynamic,
        "expand-any-all" operations::ExpandAnyAll,
        "select-to-branch" branches::SelectToBranch,
        "swap-branches" branches::SwapBranches,
        "split-block" branches::SplitBlock,
        "wrap-in-selection" wrappers::WrapInSelection,
        "wrap-in-loop" wrappers::WrapInLoop,
        "add-dead-block" dead::AddDeadBlock,
        "add-dead-break" dead::AddDeadBreak,
        "add-dead-continue" dead::AddDeadContinue,
        "add-dead-store" dead::AddDeadStore,
        "replace-irrelevant" dead::ReplaceIrrelevant,
    }
    Validator {
        "outline-region" calls::OutlineRegion,
        "inline-call" calls::InlineCall,
        "wrap-terminator" calls::WrapTerminator,
        "add-parameter" parameters::AddParameter,
        "permute-parameters" parameters::PermuteParameters,
        "pack-parameters" parameters::PackParameters,
        "pass-by-pointer" parameters::PassByPointer,
        "pass-through-private" parameters::PassThroughPrivate,
        "merge-returns" returns::MergeReturns,
        "add-early-return" returns::AddEarlyReturn,
        "add-dead-return" returns::AddDeadReturn,
        "add-preheader" loops::AddPreheader,
        "peel-loop" loops::PeelLoop,
        "unroll-loop" loops::UnrollLoop,
        "rotate-loop" loops::RotateLoop,
        "carry-in-struct" loops::CarryInStruct,
        "break-from-switch" loops::BreakFromSwitch,
        "branch-to-switch" selections::BranchToSwitch,
        "duplicate-region" selections::DuplicateRegion,
        "guard-with-spec-constant" selections::GuardWithSpecConstant,
        "flatten-selection" selections::FlattenSelection,
        "move-instruction" order::MoveInstruction,
        "permute-blocks" order::PermuteBlocks,
        "permute-phi-operands" order::PermutePhiOperands,
        "access-by-copy" memory::AccessByCopy,
        "expand-copy" memory::ExpandCopy,
        "index-a-copy" memory::IndexACopy,
        "nest-variable" memory::NestVariable,
        "split-access-chain" memory::SplitAccessChain,
        "join-access-chains" memory::JoinAccessChains,
        "add-overwritten-store" memory::AddOverwrittenStore,
        "set-loop-control" hints::SetLoopControl,
        "set-selection-control" hints::SetSelectionControl,
        "set-function-control" hints::SetFunctionControl,
        "group-decorations" hints::GroupDecorations,
        "add-line" debug::AddLine,
        "add-debug-info" debug::AddDebugInfo,
        "use-extended-arithmetic" arithmetic::UseExtendedArithmetic,
        "spell-out-bits" arithmetic::SpellOutBits,
        "compute-in-vector" arithmetic::ComputeInVector,
        "hide-in-square" guards::HideInSquare,
        "make-variable-private" memory::MakeVariablePrivate,
        "wrap-in-counted-loop" wrappers::WrapInCountedLoop,
    }
}

/// What sees to it that a kind keeps a module valid.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guard {
    /// Its own preconditions. It applies to any module, and takes exactly its number of fresh ids.
    Preconditions,
    /// The module must be valid before and after. So the kind may trust the types of operands, and
    /// leave the finer rules of structured control flow to the validator.
    ///
    /// It may also leave some fresh ids unused. Many such kinds copy code, of which there is less
    /// once earlier records have gone from a log.
    Validator,
}

impl Guard {
    fn admits(self, context: &Context<'_>) -> bool {
        self == Guard::Preconditions || context.rules().is_some()
    }
}

/// A kind of transformation. It parses from, and prints as, its name in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(pub(super) &'static str);

impl Kind {
    /// The name, such as `split-block`.
    pub const fn name(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// A name that is not that of a [`Kind`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a kind of transformation; these are: {known}",
    known = Kind::ALL.iter().map(|kind| kind.0).collect::<Vec<_>>().join(", ")
)]
pub struct UnknownKind(String);

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.iter().copied().find(|kind| kind.0 == name).ok_or_else(|| UnknownKind(name.into()))
    }
}

/// A rewrite that keeps what a module computes, with every choice made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(expecting = "a transformation")]
pub struct Transformation {
    #[serde(flatten)]
    change: Change,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fresh: Vec<Id>,
}

impl Transformation {
    /// Expands a dot, vector, matrix or outer product, or a transpose, into scalar operations.
    /// docs/fuzzing.md gives the number of `fresh` ids for each.
    pub fn replace_linear_algebra(instruction: Descriptor, fresh: Vec<Id>) -> Self {
        let record = kinds::linear_algebra::ReplaceLinearAlgebra { instruction };
        Transformation { change: Change::ReplaceLinearAlgebra(record), fresh }
    }

    /// Adds `%fresh = OpSpecConstantOp %ty opcode operands…`, where `operands` are words.
    pub fn add_spec_constant_op(fresh: Id, ty: Id, opcode: Op, operands: Vec<u32>) -> Self {
        let record = kinds::spec_constant_op::AddSpecConstantOp { ty, opcode: Opcode(opcode), operands };
        Transformation { change: Change::AddSpecConstantOp(record), fresh: vec![fresh] }
    }

    /// Sets memory-operand mask `index`, 0 or 1, of a load, store or copy. `mask` may add `Volatile`,
    /// and add or remove `Nontemporal`; its other bits must be those that hold already.
    pub fn set_memory_operands_mask(instruction: Descriptor, index: u32, mask: MemoryAccess) -> Self {
        let record = kinds::memory_operands::SetMemoryOperandsMask { instruction, index, mask: mask.bits() };
        Transformation { change: Change::SetMemoryOperandsMask(record), fresh: Vec::new() }
    }

    /// Promises that a read-only buffer starts with `words`.
    pub(super) fn assume_input(set: u32, binding: u32, words: Vec<u32>) -> Self {
        let record = kinds::inputs::AssumeInput { set, binding, words };
        Transformation { change: Change::AssumeInput(record), fresh: Vec::new() }
    }

    /// Its kind.
    pub fn kind(&self) -> Kind {
        self.change.kind()
    }

    /// The ids that it takes for new instructions. One that is meant for a type or constant stays
    /// unused if the module has that already.
    pub fn fresh_ids(&self) -> &[Id] {
        &self.fresh
    }

    /// Whether it applies. This is safe to ask of any module and any record.
    pub fn applies(&self, context: &Context<'_>) -> bool {
        self.attempt(context).is_some()
    }

    /// Applies it, and says whether it could. If not, the module is untouched.
    pub fn apply(&self, context: &mut Context<'_>) -> bool {
        self.attempt(context).map(|edited| context.commit(edited)).is_some()
    }

    fn attempt(&self, context: &Context<'_>) -> Option<Edited> {
        require(BTreeSet::from_iter(&self.fresh).len() == self.fresh.len())?;
        let edited = self.change.attempt(context, &mut self.fresh.iter().copied())?;
        (edited.fresh.len() == self.fresh.len() || self.change.guard() == Guard::Validator).then_some(edited)
    }
}

impl Change {
    fn attempt(&self, context: &Context<'_>, supply: &mut dyn Iterator<Item = Id>) -> Option<Edited> {
        let rules = if self.guard() == Guard::Validator { Some(context.rules()?) } else { None };
        let mut edit = Edit::new(context, supply);
        self.perform(&mut edit)?;
        require(rules.is_none_or(|rules| validate(edit.module(), rules).is_ok()))?;
        Some(edit.finish())
    }

    /// Applies it with as many ids from `first_fresh` on as it takes, and gives its record.
    pub(super) fn apply_from(self, context: &mut Context<'_>, first_fresh: u32) -> Option<Transformation> {
        let edited = self.attempt(context, &mut (first_fresh..).map(Id))?;
        let fresh = edited.fresh.clone();
        context.commit(edited);
        Some(Transformation { change: self, fresh })
    }
}
