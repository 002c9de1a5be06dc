//! spirv-opt's flags for work that we do not do, and what to do instead.

use super::FlagError;

const LEAVE_OUT: &str = "it only tunes the code, so leave it out; -O does what we have of that kind";
const UNROLL: &str = "use --loop-unroll, which unrolls loops completely";
const RUN_FIRST: &str = "it changes what the module means or needs, so run spirv-opt with it first";

const REFUSED: &[(&str, &str)] = &[
    ("code-sink loop-fission loop-fusion loop-unswitch strength-reduction", LEAVE_OUT),
    ("loop-peeling loop-peeling-threshold loop-unroll-partial", UNROLL),
    ("eliminate-dead-input-components", "--remove-unused-interface-variables drops whole inputs"),
    ("fix-func-call-param inline-entry-points-opaque", "use --inline-entry-points-exhaustive"),
    (
        "amd-ext-to-khr convert-relaxed-to-half convert-to-sampled-image graphics-robust-access
        modify-maximal-reconvergence relax-float-ops replace-desc-array-access-using-var-index
        resolve-binding-conflicts split-combined-image-sampler struct-packing switch-descriptorset
        upgrade-memory-model workaround-1209",
        RUN_FIRST,
    ),
];

/// The error for `flag`, with its dashes and without a value, if it is one that spirv-opt has and we lack.
pub fn refusal(flag: &str) -> Option<FlagError> {
    let name = flag.strip_prefix("--")?;
    let &(_, advice) = REFUSED.iter().find(|(names, _)| names.split_whitespace().any(|it| it == name))?;
    Some(FlagError::Refused { flag: flag.into(), advice })
}
