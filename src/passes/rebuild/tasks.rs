//! What one rebuild does. Each of our passes inside functions is a set of these.

bitflags::bitflags! {
    /// The switches of the walk, and of what follows it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(in crate::passes) struct Tasks: u32 {
        /// Folds operations on specialization constants, and merges equal constants and types.
        const FOLD_GLOBALS = 1;
        /// Gives a load from a local variable the value that was stored.
        const PROMOTE = 1 << 1;
        /// Does so even where it takes a phi.
        const PHIS = 1 << 2;
        /// Applies the rules.
        const SIMPLIFY = 1 << 3;
        /// Follows the branches that are decided.
        const BRANCHES = 1 << 17;
        /// Finds the constants that hold around a loop.
        const PROPAGATE = 1 << 4;
        /// Carries constants into and out of calls.
        const ACROSS_CALLS = 1 << 5;
        const DEAD_CODE = 1 << 6;
        const MERGE_BLOCKS = 1 << 7;
        /// Takes aggregates member by member.
        const SPLIT = 1 << 8;
        /// Reads a member in the place that its aggregate was copied from.
        const IN_PLACE = 1 << 18;
        /// Numbers values, loads and branch conditions.
        const REUSE = 1 << 9;
        const TRIM_LANES = 1 << 10;
        const FLATTEN = 1 << 11;
        const INLINE = 1 << 12;
        const UNROLL = 1 << 13;
        const DEAD_FUNCTIONS = 1 << 14;
        const DEAD_CONSTANTS = 1 << 15;
        /// Removes unused types and variables too.
        const DEAD_GLOBALS = 1 << 16;
        /// Inlines for as long as the result can have ids.
        const EXHAUSTIVE = 1 << 24;
        /// Leaves each function with one return.
        const ONE_RETURN = 1 << 25;
        /// Treats resources as any other value, in phis and aggregates that legalization then resolves.
        const RESOURCES = 1 << 26;
        /// Removes a loop that does nothing even if it may never end.
        const ENDLESS_LOOPS = 1 << 27;
        /// Asks for [`Plan::renumbers`](super::Plan::renumbers), which stands for it in a walk.
        const RENUMBER = 1 << 30;
    }
}

impl Tasks {
    /// What the default pipeline does inside functions.
    pub const FOLD: Tasks = Tasks::PROMOTE
        .union(Tasks::PHIS)
        .union(Tasks::SIMPLIFY)
        .union(Tasks::BRANCHES)
        .union(Tasks::PROPAGATE)
        .union(Tasks::ACROSS_CALLS)
        .union(Tasks::DEAD_CODE)
        .union(Tasks::MERGE_BLOCKS);

    /// What `-O` and `-Os` add to that.
    pub const OPTIMIZE: Tasks = Tasks::SPLIT
        .union(Tasks::IN_PLACE)
        .union(Tasks::REUSE)
        .union(Tasks::TRIM_LANES)
        .union(Tasks::FLATTEN)
        .union(Tasks::INLINE)
        .union(Tasks::UNROLL);

    /// Those that leave function bodies as they are.
    pub const OUTSIDE_FUNCTIONS: Tasks = Tasks::FOLD_GLOBALS
        .union(Tasks::DEAD_FUNCTIONS)
        .union(Tasks::DEAD_CONSTANTS)
        .union(Tasks::DEAD_GLOBALS);
}
