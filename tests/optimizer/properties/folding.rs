//! Folding keeps a generated module valid, and keeps what it computes.

use proptest::prelude::*;
use proptest::sample::select;
use spirv_fold::passes::{Builtin, Level};
use spirv_fold::{Module, Options, Pipeline, Prepared, fold, specialization_constants};

use spirv_fold_testing::damage;
use spirv_fold_testing::external;
use spirv_fold_testing::generate::{Floats, programs, sample};
use spirv_fold_testing::oracle::{assert_equivalent, specialization};

pub const LEVELS: [Level; 3] = [Level::Fold, Level::Size, Level::Speed];

/// How many modules each property is tried on.
pub const CASES: u32 = 300;

const PASSES: [Builtin; 27] = [
    Builtin::Specialize,
    Builtin::FoldSpecConstants,
    Builtin::Promote,
    Builtin::Simplify,
    Builtin::Propagate,
    Builtin::RemoveDeadCode,
    Builtin::MergeBlocks,
    Builtin::Fold,
    Builtin::LocalizePrivate,
    Builtin::SplitAggregates,
    Builtin::Reuse,
    Builtin::TrimLanes,
    Builtin::FlattenSelections,
    Builtin::Inline,
    Builtin::Unroll,
    Builtin::Optimize,
    Builtin::RemoveDeadFunctions,
    Builtin::RemoveDeadGlobals,
    Builtin::CompactIds,
    Builtin::InlineExhaustively,
    Builtin::MergeReturns,
    Builtin::NarrowLoads,
    Builtin::HoistInvariants,
    Builtin::RemoveDeadMembers,
    Builtin::RemoveDuplicates,
    Builtin::FixStorageClasses,
    Builtin::Legalize,
];

/// Seeded, with room to shrink a module to a few statements.
pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { max_shrink_iters: 3000, ..damage::seeded(cases) }
}

proptest! {
    #![proptest_config(config(CASES))]

    #[test]
    fn folding_keeps_meaning(program in programs(Floats::All), set in 0..8usize) {
        // Some constants are set now, and the others must still take any value later.
        let now = specialization(&program.specs[..set.min(program.specs.len())]);
        let folded = fold(&program.words, &Options::new().specialization(now)).unwrap();
        assert_equivalent(&program, &program.specs, &folded);
    }

    #[test]
    fn optimizing_keeps_meaning(program in programs(Floats::All), level in select(&LEVELS[1..]), set in 0..8usize) {
        let now = specialization(&program.specs[..set.min(program.specs.len())]);
        let optimized = fold(&program.words, &Options::new().level(level).specialization(now)).unwrap();
        assert_equivalent(&program, &program.specs, &optimized);
    }

    #[test]
    fn freezing_takes_the_defaults_and_leaves_nothing_to_specialize(program in programs(Floats::All)) {
        let frozen = fold(&program.words, &Options::new().freeze_spec_constants(true)).unwrap();
        assert_equivalent(&program, &[], &frozen);
        let frozen = Module::from_words(&frozen).unwrap();
        prop_assert!(specialization_constants(&frozen).is_empty());
        prop_assert!(!frozen.to_text().contains("OpSpecConstant"), "{}", frozen.to_text());
    }

    #[test]
    fn a_second_fold_changes_nothing(program in programs(Floats::All), freeze: bool) {
        let options = Options::new().freeze_spec_constants(freeze);
        let once = fold(&program.words, &options).unwrap();
        let twice = fold(&once, &options).unwrap();
        let text = |words| Module::from_words(words).unwrap().to_text();
        prop_assert!(once == twice, "once:\n{}\ntwice:\n{}", text(&once), text(&twice));
    }

    #[test]
    fn prepared_variants_keep_meaning(program in programs(Floats::All), level in select(&LEVELS)) {
        let prepared = Prepared::new(&program.words, &Options::new().level(level)).unwrap();
        for specs in [&program.specs[..], &program.specs[..program.specs.len() / 2]] {
            let variant = prepared.specialize(&specialization(specs).freeze_rest(true)).unwrap();
            assert_equivalent(&program, specs, &variant);
            // A variant skips work, but none that would fold anything.
            let size = |words: &[u32]| Module::from_words(words).unwrap().code_size();
            prop_assert!(level != Level::Fold || size(&fold(&variant, &Options::new()).unwrap()) == size(&variant));
        }
    }

    /// A walk that explains takes no fast path.
    #[test]
    fn explaining_changes_no_word(program in programs(Floats::All), level in select(&LEVELS)) {
        let options = Options::new().level(level).specialization(specialization(&program.specs));
        prop_assert_eq!(fold(&program.words, &options.clone().explain(true)).unwrap(), fold(&program.words, &options).unwrap());
    }

    #[test]
    fn passes_keep_meaning_in_any_order(
        program in programs(Floats::All),
        passes in prop::collection::vec(select(&PASSES), 2..6),
    ) {
        let options = Options::new().specialization(specialization(&program.specs));
        let mut module = Module::from_words(&program.words).unwrap();
        passes.into_iter().fold(Pipeline::empty(&options), Pipeline::then).run(&mut module).unwrap();
        assert_equivalent(&program, &program.specs, &module.to_words());
    }
}

proptest! {
    #![proptest_config(config(50))]

    #[test]
    fn each_pass_alone_keeps_meaning(program in programs(Floats::All)) {
        let options = Options::new().specialization(specialization(&program.specs));
        for pass in PASSES {
            let mut module = Module::from_words(&program.words).unwrap();
            Pipeline::empty(&options).then(pass).run(&mut module).unwrap();
            assert_equivalent(&program, &program.specs, &module.to_words());
        }
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_takes_the_folded_modules() {
    for (index, program) in sample(Floats::All, if external::is_full() { 2000 } else { 150 }).enumerate() {
        for level in LEVELS {
            let options = Options::new().level(level).freeze_spec_constants(index % 2 == 0);
            let folded = fold(&program.words, &options).unwrap();
            let verdict = external::spirv_val(&folded, &["--target-env", program.env.name()]);
            assert_eq!(verdict, Ok(()), "at {level:?}: {program:?}");
        }
    }
}
