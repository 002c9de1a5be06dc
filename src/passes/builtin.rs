//! Our passes by name, and the order in which the standard pipeline runs them.

use super::rebuild::Tasks;
use super::{Changed, Level, Options, edits};
use crate::ir::Module;

/// The passes that come with the library. Each keeps a valid module valid, so they can run in any
/// order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Builtin {
    /// Applies the [`Specialization`](super::Specialization) in the options.
    Specialize,
    /// Folds the `OpSpecConstantOp`s and composites whose operands are settled, and merges the
    /// constants and types that are then equal.
    FoldSpecConstants,
    /// Turns function variables into SSA values.
    Promote,
    /// Applies the rules inside functions, and removes the branches that they decide.
    Simplify,
    /// Finds the constants that only hold around a loop, and simplifies with them.
    Propagate,
    /// Removes unused values, stores that nothing reads, and selections and finite loops that do nothing.
    RemoveDeadCode,
    /// Joins blocks that always follow each other, and bypasses empty ones.
    MergeBlocks,
    /// Runs the five passes above on each function, and carries constants across calls, until
    /// nothing is left to do.
    Fold,
    /// Makes function variables of the `Private` ones that a single entry point uses.
    LocalizePrivate,
    /// Takes function variables apart by member, and has those that only hold a copy of a constant or of
    /// read-only memory give way to the original. It includes [`Builtin::Fold`].
    SplitAggregates,
    /// Removes common subexpressions, loads of what is already known, and stores that are overwritten.
    Reuse,
    /// Removes the inserts and shuffles of lanes and members that nothing reads.
    TrimLanes,
    /// Turns small selections into `OpSelect`.
    FlattenSelections,
    /// Replaces calls with the bodies of their callees. At [`Level::Size`], only where that makes no
    /// more code.
    Inline,
    /// Unrolls the loops whose trips can be counted, within [`Options::unroll_budget`]. It runs
    /// [`Builtin::Fold`] before and after.
    Unroll,
    /// What [`Level::Speed`] and [`Level::Size`] add: inlines, and then runs every pass that works inside
    /// functions until nothing is left to do. At [`Level::Size`] it is undone if the code has grown.
    Optimize,
    /// Removes the functions that no entry point or export reaches.
    RemoveDeadFunctions,
    /// Removes unused types, constants, and private and workgroup variables.
    RemoveDeadGlobals,
    /// Removes unused constants alone. The workgroup size and those that can be specialized stay.
    RemoveDeadConstants,
    /// Takes out of each entry point's interface the variables that it does not use. They stay declared.
    RemoveUnusedInterface,
    /// Removes names, sources, lines and the debug instruction sets.
    StripDebug,
    /// Removes the non-semantic instruction sets, and HLSL's reflection decorations.
    StripNonSemantic,
    /// Renumbers ids from one, without gaps.
    CompactIds,
}

impl Builtin {
    /// The name under which statistics and errors show it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Specialize => "specialize",
            Self::FoldSpecConstants => "fold-spec-constants",
            Self::Promote => "promote",
            Self::Simplify => "simplify",
            Self::Propagate => "propagate",
            Self::RemoveDeadCode => "remove-dead-code",
            Self::MergeBlocks => "merge-blocks",
            Self::Fold => "fold",
            Self::LocalizePrivate => "localize-private",
            Self::SplitAggregates => "split-aggregates",
            Self::Reuse => "reuse",
            Self::TrimLanes => "trim-lanes",
            Self::FlattenSelections => "flatten-selections",
            Self::Inline => "inline",
            Self::Unroll => "unroll",
            Self::Optimize => "optimize",
            Self::RemoveDeadFunctions => "remove-dead-functions",
            Self::RemoveDeadGlobals => "remove-dead-globals",
            Self::RemoveDeadConstants => "remove-dead-constants",
            Self::RemoveUnusedInterface => "remove-unused-interface",
            Self::StripDebug => "strip-debug",
            Self::StripNonSemantic => "strip-nonsemantic",
            Self::CompactIds => "compact-ids",
        }
    }

    /// The passes that `options` ask for, which [`Pipeline::new`](super::Pipeline::new) runs.
    pub fn standard(options: &Options) -> impl Iterator<Item = Builtin> + use<> {
        use Builtin::*;
        let code = if options.level == Level::Fold { Fold } else { Optimize };
        [Specialize, FoldSpecConstants, code, RemoveDeadFunctions, RemoveDeadGlobals].into_iter()
    }

    /// How it is carried out.
    pub(super) fn work(self) -> Work {
        let simplify = Tasks::SIMPLIFY | Tasks::BRANCHES;
        Work::Rebuild(match self {
            Self::Specialize => Tasks::empty(),
            Self::FoldSpecConstants => Tasks::FOLD_GLOBALS,
            Self::Promote => Tasks::PROMOTE | Tasks::PHIS,
            Self::Simplify => simplify,
            Self::Propagate => simplify | Tasks::PROPAGATE,
            Self::RemoveDeadCode => Tasks::DEAD_CODE,
            Self::MergeBlocks => Tasks::MERGE_BLOCKS,
            Self::Fold => Tasks::FOLD,
            Self::SplitAggregates => Tasks::FOLD | Tasks::SPLIT,
            Self::Reuse => Tasks::REUSE | simplify | Tasks::DEAD_CODE,
            Self::TrimLanes => Tasks::TRIM_LANES | simplify | Tasks::DEAD_CODE,
            Self::FlattenSelections => Tasks::FLATTEN | Tasks::MERGE_BLOCKS,
            Self::Inline => Tasks::INLINE | simplify,
            Self::Unroll => Tasks::FOLD | Tasks::UNROLL,
            Self::Optimize => Tasks::FOLD | Tasks::OPTIMIZE | Tasks::DEAD_FUNCTIONS,
            Self::RemoveDeadFunctions => Tasks::DEAD_FUNCTIONS,
            Self::RemoveDeadGlobals => Tasks::DEAD_GLOBALS,
            Self::RemoveDeadConstants => Tasks::DEAD_CONSTANTS,
            Self::LocalizePrivate => return Work::Edit(edits::localize_private_variables),
            Self::RemoveUnusedInterface => return Work::Edit(edits::remove_unused_interface),
            Self::StripDebug => return Work::Edit(edits::strip_debug),
            Self::StripNonSemantic => return Work::Edit(edits::strip_non_semantic),
            Self::CompactIds => return Work::Edit(edits::compact_ids),
        })
    }
}

/// How one of our passes is carried out.
pub(super) enum Work {
    /// By building a new module. Several such passes in a row share one walk.
    Rebuild(Tasks),
    /// By changing the module in place.
    Edit(fn(&mut Module) -> Changed),
}
