//! Variants of real shaders, judged by spirv-val and `check`, and of the cases, judged by a driver.

use std::collections::BTreeMap;

use spirv_fold::fuzz::{Kind, Mutation};
use spirv_fold::interp::{CheckOptions, Verdict, check};
use spirv_fold::passes::Builtin;
use spirv_fold::{Module, Options, Pipeline};

use spirv_fold_testing::cases;
use spirv_fold_testing::external;
use spirv_fold_testing::lavapipe;

/// How often each kind has been applied.
#[derive(Default)]
struct Census(BTreeMap<Kind, usize>);

impl Census {
    fn variant(&mut self, original: &Module, seed: u64) -> Module {
        let mut variant = original.clone();
        let log = Mutation::new(seed, if external::is_full() { 200 } else { 100 }).apply(&mut variant);
        log.transformations().iter().for_each(|each| *self.0.entry(each.kind()).or_default() += 1);
        variant
    }
}

fn judge_corpus(corpus: &str, census: &mut Census) {
    let step = if corpus == "llama" { 10 } else { 1 } * if external::is_full() { 1 } else { 10 };
    let (mut same, mut untold, mut faults) = (0, 0, Vec::new());
    for (seed, path) in (0..).zip(external::corpus(corpus).into_iter().step_by(step)) {
        let words = external::read_words(&path);
        let env = if words[1] >= 0x1_0600 { "vulkan1.3" } else { "vulkan1.2" };
        let rules = [
            &["--target-env", env, "--scalar-block-layout", "--allow-localsizeid"][..],
            &["--skip-block-layout"],
        ];
        let Some(flags) = rules.into_iter().find(|flags| external::spirv_val(&words, flags).is_ok()) else {
            continue;
        };
        let original = Module::from_words(&words).unwrap();
        let variant = census.variant(&original, seed);
        let place = format!("{}, seed {seed}", path.display());
        faults.extend(
            external::spirv_val(&variant.to_words(), flags).err().map(|error| format!("{place}: {error}")),
        );
        let comparison = check(&original, &variant, &CheckOptions::new()).unwrap();
        match comparison.verdict() {
            Verdict::Same => same += 1,
            Verdict::Different => faults.push(format!("{place}: {comparison}")),
            _ => untold += 1,
        }
    }
    println!("{corpus}: {same} the same, {untold} could not be told");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(same > 4 * untold);
}

fn run_cases(census: &mut Census) {
    for (index, case) in (0..).zip(cases::all()) {
        let options = Options::new().specialization(case.specialization());
        let mut pipeline = Pipeline::empty(&options).then(Builtin::Specialize);
        // lavapipe misreads this operation as a specialization constant.
        if case.name == "spec_select_scalar_condition" {
            pipeline = pipeline.then(Builtin::FoldSpecConstants);
        }
        let mut original = Module::from_words(&case.words).unwrap();
        pipeline.run(&mut original).unwrap();
        for round in 0..if external::is_full() { 10 } else { 2 } {
            let words = census.variant(&original, round << 8 | index).to_words();
            assert_eq!(
                external::spirv_val(&words, &["--target-env", case.env.name()]),
                Ok(()),
                "{}",
                case.name
            );
            case.assert_output(&lavapipe::run(&words, &[], &case.input));
        }
    }
}

#[test]
#[ignore = "needs spirv-val, lavapipe and the corpora"]
fn variants_are_valid_and_compute_the_same() {
    let mut census = Census::default();
    run_cases(&mut census);
    for corpus in external::corpora().into_iter().filter(|&corpus| corpus != "clc") {
        judge_corpus(corpus, &mut census);
    }
    println!("{:?}", census.0);
    // Only the user can assume an input. Few modules have `OpAny` or `OpAll`, and no compute shader kills.
    let is_rare = |name| name == "expand-any-all" || name == "wrap-terminator";
    let has_all = external::is_full() && external::corpora().contains(&"samples");
    let may_lack = |name| name == "assume-input" || is_rare(name) && !has_all;
    let missing: Vec<_> =
        Kind::ALL.iter().filter(|kind| !census.0.contains_key(kind) && !may_lack(kind.name())).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
