//! The passes, on small modules with before and after.

use spirv_fold_testing::before_after;

mod extremes;
mod memory;
mod physical;
mod restrictions;
mod runner;

use spirv_fold::Options;
use spirv_fold::passes::Builtin::{self, *};

const NAMED: &[Builtin] = &[
    Specialize,
    FoldSpecConstants,
    Promote,
    Simplify,
    Propagate,
    RemoveDeadCode,
    MergeBlocks,
    RemoveDeadGlobals,
    LocalizePrivate,
    SplitAggregates,
    Reuse,
    TrimLanes,
    FlattenSelections,
    Optimize,
];

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            before_after::run_file(concat!("optimizer/passes/", stringify!($name), ".spvasm"), &Options::new(), NAMED);
        }
    )*};
}

files!(promote components branches propagate calls dead specialize reuse split lanes select ranges);
