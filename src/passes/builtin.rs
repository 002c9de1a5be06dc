//! Our passes by name, and the order in which the standard pipeline runs them.

use super::settle::{self, Steps};
use super::{Context, Error, Level, Options, dead, ids, inline, spec, split, strip};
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
    Settle,
    /// Makes function variables of the `Private` ones that a single entry point uses.
    LocalizePrivate,
    /// Takes function variables apart by member, and has those that only hold a copy of a constant or of
    /// read-only memory give way to the original. It includes [`Builtin::Settle`].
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
    /// [`Builtin::Settle`] before and after.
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
            Self::Settle => "settle",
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
        let optimize = (options.level != Level::Fold).then_some(Optimize);
        // Aggregates can only be split before they are promoted, and splitting may grow the code.
        let settle = if options.level == Level::Speed { SplitAggregates } else { Settle };
        [Specialize, FoldSpecConstants, settle, RemoveDeadFunctions]
            .into_iter()
            .chain(optimize)
            .chain([RemoveDeadGlobals])
    }

    pub(super) fn run(self, module: &mut Module, cx: &mut Context<'_>) -> Result<(), Error> {
        let steps = match self {
            Self::Promote => Steps::PROMOTE,
            Self::Simplify => Steps::SIMPLIFY,
            Self::Propagate => Steps::SIMPLIFY | Steps::PROPAGATE,
            Self::RemoveDeadCode => Steps::REMOVE_DEAD,
            Self::MergeBlocks => Steps::MERGE,
            Self::Settle => Steps::DEFAULT,
            Self::SplitAggregates => Steps::DEFAULT | Steps::SPLIT,
            Self::Reuse => Steps::REUSE | Steps::SIMPLIFY | Steps::REMOVE_DEAD,
            Self::TrimLanes => Steps::TRIM | Steps::SIMPLIFY | Steps::REMOVE_DEAD,
            Self::FlattenSelections => Steps::FLATTEN | Steps::MERGE,
            Self::Unroll => Steps::DEFAULT | Steps::UNROLL,
            Self::Inline => {
                // This prunes unreachable blocks.
                settle::run(module, cx, Steps::SIMPLIFY);
                inline::run(module, cx);
                return Ok(());
            }
            Self::Optimize => return optimize(module, cx),
            _ => return cx.try_measure(self.name(), |cx| self.run_on_module(module, cx)).map(drop),
        };
        settle::run(module, cx, steps);
        Ok(())
    }

    fn run_on_module(self, module: &mut Module, cx: &mut Context<'_>) -> Result<super::Changed, Error> {
        Ok(match self {
            Self::Specialize => spec::freeze(module, cx, cx.specialization)?,
            Self::FoldSpecConstants => spec::fold_operations(module, cx)?,
            Self::LocalizePrivate => split::localize_private_variables(module, cx),
            Self::RemoveDeadFunctions => dead::remove_functions(module),
            Self::RemoveDeadGlobals => dead::remove_globals(module, cx),
            Self::RemoveDeadConstants => dead::remove_constants(module, cx),
            Self::RemoveUnusedInterface => dead::remove_interface_variables(module),
            Self::StripDebug => strip::debug(module, cx),
            Self::StripNonSemantic => strip::non_semantic(module, cx),
            Self::CompactIds => ids::compact_pass(module, cx),
            _ => unreachable!("{self:?} works on one function at a time"),
        })
    }
}

fn optimize(module: &mut Module, cx: &mut Context<'_>) -> Result<(), Error> {
    // Passes judge size by estimates, so only a comparison afterwards makes it a promise.
    let fallback = (cx.options.level == Level::Size).then(|| module.clone());
    if module.functions().len() > 1 {
        Builtin::Inline.run(module, cx)?;
        Builtin::RemoveDeadFunctions.run(module, cx)?;
    }
    Builtin::LocalizePrivate.run(module, cx)?;
    settle::run(module, cx, Steps::all());
    Builtin::RemoveDeadFunctions.run(module, cx)?;
    if let Some(fallback) = fallback.filter(|fallback| fallback.code_size() < module.code_size()) {
        *module = fallback;
        cx.forget_everything(module);
    }
    Ok(())
}
