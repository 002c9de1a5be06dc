//! The faults that the properties have found, cut down.

use spirv_fold::Options;
use spirv_fold::passes::Builtin::{FoldSpecConstants, MergeBlocks, Simplify};

use spirv_fold_testing::before_after;

#[test]
fn stay_fixed() {
    let passes = [FoldSpecConstants, MergeBlocks, Simplify];
    before_after::run_file("optimizer/properties/regressions.spvasm", &Options::new(), &passes);
}
