//! Our passes by name, and the order in which the standard pipeline runs them.

use super::rebuild::Tasks;
use super::{Changed, Context, Error, Level, Options, Pass, edits, legalize};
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
    /// Does the work of the five passes above in one walk, and carries constants across calls.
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
    /// Unrolls the loops whose trips can be counted, within [`Options::unroll_budget`]. It includes [`Builtin::Fold`].
    Unroll,
    /// What [`Level::Speed`] and [`Level::Size`] add: every pass that works inside functions, in one walk.
    /// At [`Level::Size`] it never leaves more code.
    Optimize,
    /// Removes the functions that no entry point or export reaches.
    RemoveDeadFunctions,
    /// Removes unused types, constants, and private and workgroup variables.
    RemoveDeadGlobals,
    /// Removes unused constants alone. The workgroup size and those that can be specialized stay.
    RemoveDeadConstants,
    /// Takes out of each entry point's interface the variables that it does not use, and removes the inputs and
    /// outputs that none uses.
    RemoveUnusedInterface,
    /// Removes the buffers, images and samplers that no code names.
    RemoveUnusedBindings,
    /// Removes the capabilities that nothing in the module needs, and their extensions.
    TrimCapabilities,
    /// Numbers ids and orders declarations by the code, so that equal code is equal words. Constants lose their names.
    CanonicalizeIds,
    /// Removes names, sources, lines and the debug instruction sets.
    StripDebug,
    /// Removes the non-semantic instruction sets, and HLSL's reflection decorations.
    StripNonSemantic,
    /// Renumbers ids from one, without gaps.
    CompactIds,
    /// Replaces every call that can be inlined, whatever that adds. A function that is marked `DontInline` stays.
    InlineExhaustively,
    /// Leaves each function with one return.
    MergeReturns,
    /// Moves the `OpKill`s that a continue construct can reach into a function of their own, so that the
    /// functions that held them can be inlined there.
    WrapKills,
    /// Takes the `DontInline` hint off all functions.
    RemoveDontInline,
    /// Loads only the members that are used of a struct or an array.
    NarrowLoads,
    /// Moves in front of a loop the arithmetic that is the same in every trip, and safe to do in any case.
    HoistInvariants,
    /// Removes the members of structs that nothing uses. Those that stay keep their offsets.
    RemoveDeadMembers,
    /// Merges equal types, decorations, capabilities, extensions and imports.
    RemoveDuplicates,
    /// Replaces decoration groups with plain decorations.
    FlattenDecorations,
    /// Gives each derived pointer the storage class and the type of what it points into.
    FixStorageClasses,
    /// Uses `OpExtInstWithForwardRefsKHR` for just those instructions that name a later one.
    FixForwardReferences,
    /// Puts zero in place of a derivative or an implicit level of detail in a stage that has none, with a warning.
    ReplaceInvalidOpcodes,
    /// Makes the built-ins volatile whose values can change while an invocation runs.
    SpreadVolatile,
    /// Makes what an HLSL front end emits legal for Vulkan: it inlines, and has every texture, sampler and buffer
    /// come straight from its binding. It fails with [`Error::Illegal`] where that cannot be done.
    Legalize,
    /// Gives each member of a struct of resources a variable of its own, with consecutive bindings.
    SplitResourceStructs,
    /// Does the same for each element of an array of resources.
    SplitResourceArrays,
    /// Does both.
    SplitResources,
    /// Gives each array of arrays of resources one dimension.
    FlattenResourceArrays,
    /// Gives an interpolation function the pointer to an input, in place of the value that was loaded from it.
    FixInterpolants,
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
            Self::RemoveUnusedBindings => "remove-unused-bindings",
            Self::TrimCapabilities => "trim-capabilities",
            Self::CanonicalizeIds => "canonicalize-ids",
            Self::StripDebug => "strip-debug",
            Self::StripNonSemantic => "strip-nonsemantic",
            Self::CompactIds => "compact-ids",
            Self::InlineExhaustively => "inline-exhaustively",
            Self::MergeReturns => "merge-returns",
            Self::WrapKills => "wrap-kills",
            Self::RemoveDontInline => "remove-dont-inline",
            Self::NarrowLoads => "narrow-loads",
            Self::HoistInvariants => "hoist-invariants",
            Self::RemoveDeadMembers => "remove-dead-members",
            Self::RemoveDuplicates => "remove-duplicates",
            Self::FlattenDecorations => "flatten-decorations",
            Self::FixStorageClasses => "fix-storage-classes",
            Self::FixForwardReferences => "fix-forward-references",
            Self::ReplaceInvalidOpcodes => "replace-invalid-opcodes",
            Self::SpreadVolatile => "spread-volatile",
            Self::Legalize => "legalize",
            Self::SplitResourceStructs => "split-resource-structs",
            Self::SplitResourceArrays => "split-resource-arrays",
            Self::SplitResources => "split-resources",
            Self::FlattenResourceArrays => "flatten-resource-arrays",
            Self::FixInterpolants => "fix-interpolants",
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
            Self::SplitAggregates => Tasks::FOLD | Tasks::SPLIT | Tasks::IN_PLACE,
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
            Self::RemoveUnusedBindings => return Work::Edit(edits::remove_unused_bindings),
            Self::TrimCapabilities => return Work::Edit(edits::trim_capabilities),
            Self::CanonicalizeIds => Tasks::RENUMBER,
            Self::StripDebug => return Work::Edit(edits::strip_debug),
            Self::StripNonSemantic => return Work::Edit(edits::strip_non_semantic),
            Self::CompactIds => return Work::Edit(edits::compact_ids),
            Self::InlineExhaustively => return Work::Run(edits::inline_exhaustively),
            Self::MergeReturns => return Work::Run(edits::merge_returns),
            Self::WrapKills => return Work::Run(edits::wrap_kills),
            Self::RemoveDontInline => return Work::Run(edits::remove_dont_inline),
            Self::NarrowLoads => return Work::Run(edits::narrow_loads),
            Self::HoistInvariants => return Work::Run(edits::hoist_invariants),
            Self::RemoveDeadMembers => return Work::Run(edits::remove_dead_members),
            Self::RemoveDuplicates => return Work::Run(edits::remove_duplicates),
            Self::FlattenDecorations => return Work::Run(edits::flatten_decorations),
            Self::FixStorageClasses => return Work::Run(edits::fix_storage_classes),
            Self::FixForwardReferences => return Work::Run(edits::fix_forward_references),
            Self::ReplaceInvalidOpcodes => return Work::Run(edits::replace_invalid_opcodes),
            Self::SpreadVolatile => return Work::Run(edits::spread_volatile),
            Self::Legalize => return Work::Run(legalize::legalize),
            Self::SplitResourceStructs => return Work::Run(legalize::split_resource_structs),
            Self::SplitResourceArrays => return Work::Run(legalize::split_resource_arrays),
            Self::SplitResources => return Work::Run(legalize::split_resources),
            Self::FlattenResourceArrays => return Work::Run(legalize::flatten_resource_arrays),
            Self::FixInterpolants => return Work::Run(legalize::fix_interpolants),
        })
    }
}

/// How one of our passes is carried out.
pub(super) enum Work {
    /// By building a new module. Several such passes in a row share one walk.
    Rebuild(Tasks),
    /// By changing the module in place.
    Edit(fn(&mut Module) -> Changed),
    /// As a pass from outside would be: it may warn, fail, and have walks of its own.
    Run(Run),
}

type Run = fn(&mut Module, &mut Context<'_>) -> Result<Changed, Error>;

/// The [`Pass`] for a [`Work::Run`].
pub(super) struct Named(pub Builtin, pub Run);

impl Pass for Named {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn run(&self, module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
        (self.1)(module, context)
    }
}
