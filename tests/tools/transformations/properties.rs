//! What holds for every kind: a variant is valid, computes the same, folds to the same, and replays.

use spirv_fold::fold::Registry;
use spirv_fold::fuzz::{Fault, Judgement, Kind, Log, Mutation};
use spirv_fold::spirv::Op;
use spirv_fold::{Level, Module, Options, Pipeline};

use super::{count, fragment, judge, showcase};
use spirv_fold_testing::damage;
use spirv_fold_testing::external;
use spirv_fold_testing::generate::{self, Floats};

fn folded(module: &Module, level: Level) -> Module {
    let mut module = module.clone();
    Pipeline::new(&Options::new().level(level)).run(&mut module).unwrap();
    module
}

/// Checks all four properties, and gives the log.
fn assert_properties(original: &Module, mutation: &Mutation) -> Log {
    let mut variant = original.clone();
    let log = mutation.apply(&mut variant);
    // Two folds may settle an undefined value differently, so each is held to the original.
    let assert_same = |what: &str, make: &dyn Fn(&Module) -> Module| {
        if let Judgement::Failed(..) = judge(original, &make(&variant)) {
            let fails = |variant: &Module| matches!(judge(original, &make(variant)), Judgement::Failed(..));
            let (shrunk, mut small) = (log.shrink(original, fails).unwrap(), original.clone());
            shrunk.replay(&mut small);
            panic!("{what}: {:?}\n{}\n{}", judge(original, &make(&small)), shrunk.to_json(), small.to_text());
        }
    };
    assert!(!matches!(judge(original, &folded(original, Level::Fold)), Judgement::Failed(..)));
    assert_same("the variant", &Module::clone);
    assert_same("the folded variant", &|module| folded(module, Level::Fold));
    assert_same("the variant after -O", &|module| folded(module, Level::Speed));

    let mut replayed = Module::from_words(&original.to_words()).unwrap();
    assert_eq!(Log::from_bytes(log.to_json().as_bytes()).unwrap().replay(&mut replayed), log);
    assert_eq!(replayed.to_words(), variant.to_words());
    log
}

fn kinds(names: &[&str]) -> Vec<Kind> {
    names.iter().map(|name| name.parse().unwrap()).collect()
}

#[test]
fn each_kind_has_the_properties() {
    let originals = [showcase(), fragment()];
    originals.iter().for_each(|original| assert_eq!(judge(original, original), Judgement::Passed));
    // These leave the facts that some kinds need.
    let enablers = kinds(&["add-composite-synonym", "add-dead-block"]);
    for &kind in Kind::ALL.iter().filter(|kind| kind.name() != "assume-input") {
        let mutation = |seed| Mutation::new(seed, 16).only([&[kind; 4][..], &enablers].concat());
        let logs: Vec<Log> =
            (0..4).map(|seed| assert_properties(&originals[seed as usize % 2], &mutation(seed))).collect();
        let applied = logs.iter().flat_map(Log::transformations).filter(|each| each.kind() == kind).count();
        assert!(applied >= 2, "{kind} was applied {applied} times");
    }
}

#[test]
fn mixed_kinds_have_the_properties() {
    let seeds = if external::is_full() { 5 } else { 1 };
    for (index, text) in (0..).zip(damage::texts()).filter(|(_, text)| text != damage::UNUSUAL) {
        let original = Module::from_text(&text).unwrap();
        for seed in 0..seeds {
            let log = assert_properties(&original, &Mutation::new(seed << 8 | index, 80));
            assert_eq!(log.transformations().len(), 80);
        }
    }
    for seed in 0..10 * seeds {
        assert_properties(&if seed % 2 == 0 { showcase() } else { fragment() }, &Mutation::new(seed, 150));
    }
}

#[test]
fn variants_of_generated_modules_have_the_properties() {
    for (seed, program) in
        (0..).zip(generate::sample(Floats::Portable, if external::is_full() { 300 } else { 12 }))
    {
        assert_properties(&Module::from_words(&program.words).unwrap(), &Mutation::new(seed, 100));
    }
}

#[test]
fn any_subset_of_a_log_gives_a_variant() {
    for seed in 0..16 {
        let original = if seed % 2 == 0 { showcase() } else { fragment() };
        let log = Mutation::new(seed, 120).apply(&mut original.clone());
        let kept = (0..).zip(log.transformations()).filter(|(at, _)| (at * 7 + seed) % (2 + seed % 5) != 0);
        let mut variant = original.clone();
        let applied = kept.map(|(_, record)| record.clone()).collect::<Log>().replay(&mut variant);
        assert!(!applied.transformations().is_empty());
        assert_eq!(judge(&original, &variant), Judgement::Passed, "{}", applied.to_json());
    }
}

#[test]
fn a_pipeline_mixes_transformations_with_folding() {
    let (original, options) = (showcase(), Options::new().stats(true));
    let pipeline = Pipeline::new(&options)
        .then_custom(Mutation::new(1, 50))
        .then(spirv_fold::passes::Builtin::Fold)
        .then_custom(Mutation::new(2, 30));
    let mut module = original.clone();
    pipeline.run(&mut module).unwrap();
    assert!(module.code_size() > original.code_size());
    assert_eq!(judge(&original, &module), Judgement::Passed);

    let mut variant = original.clone();
    let log = Mutation::new(3, 40).apply(&mut variant);
    let mut replayed = original.clone();
    Pipeline::empty(&options).then_custom(log).run(&mut replayed).unwrap();
    assert_eq!(replayed.to_words(), variant.to_words());
}

#[test]
fn hidden_constants_fold_away() {
    let hiding = [
        "hide-in-arithmetic",
        "hide-in-bitwise",
        "hide-in-spec-constant-op",
        "hide-in-comparison",
        "hide-in-conversion",
    ];
    let expected = folded(&showcase(), Level::Fold).code_size();
    for seed in 0..8 {
        let mut variant = showcase();
        Mutation::new(seed, 60).only(kinds(&hiding)).apply(&mut variant);
        assert!(variant.code_size() > showcase().code_size() + 60);
        assert_eq!(folded(&variant, Level::Fold).code_size(), expected, "seed {seed}");
    }
}

#[test]
fn a_guard_runs_the_old_code_by_default_and_other_code_on_request() {
    use spirv_fold::interp::{CheckOptions, Verdict, check};
    let (original, mut differing) = (fragment(), 0);
    for seed in 0..8 {
        let mut variant = original.clone();
        Mutation::new(seed, 1).only(kinds(&["guard-with-spec-constant"])).apply(&mut variant);
        let [constant] = &spirv_fold::specialization_constants(&variant)[..] else { panic!("seed {seed}") };
        let verdict = |value: bool| {
            let values = spirv_fold::Specialization::new().set(constant.spec_id.unwrap(), value);
            check(&original, &variant, &CheckOptions::new().specialization(values)).unwrap().verdict()
        };
        assert_eq!(verdict(true), Verdict::Same);
        differing += usize::from(verdict(false) == Verdict::Different);
    }
    assert!(differing >= 4, "{differing}");
}

#[test]
fn a_guard_changes_no_opcode_that_has_a_decoration() {
    // A division may have a rounding mode, and a sum may not (SPV_INTEL_rounded_divide_sqrt).
    let mut module = Module::from_text(
        r#"OpCapability Addresses
           OpCapability Kernel
           OpCapability RoundedDivideSqrtINTEL
           OpExtension "SPV_INTEL_rounded_divide_sqrt"
           OpMemoryModel Physical32 OpenCL
           OpEntryPoint Kernel %main "main"
           OpDecorate %quotient FPRoundingMode RTP
           %void = OpTypeVoid
           %float = OpTypeFloat 32
           %signature = OpTypeFunction %void %float
           %main = OpFunction %void None %signature
           %x = OpFunctionParameter %float
           %entry = OpLabel
           %quotient = OpFDiv %float %x %x
           %product = OpFMul %float %x %x
           OpReturn
           OpFunctionEnd"#,
    )
    .unwrap();
    Mutation::new(0, 8).only(kinds(&["guard-with-spec-constant"])).apply(&mut module);
    assert!(count(&module, Op::FDiv) > 1 && count(&module, Op::FSub) > 0, "{}", module.to_text());
    assert_eq!(module.to_text().matches("FPRoundingMode").count(), count(&module, Op::FDiv));
}

#[test]
fn a_known_input_stands_for_a_constant_and_does_not_fold() {
    use spirv_fold::interp::{RunOptions, run};
    let known = vec![3, 0, 0x3f00_0000, 0x4040_0000, -7i32 as u32, 0, 0, 0, 255];
    let output = |module: &Module, settings: &[u32]| {
        let options = RunOptions::new().buffer(0, 0, [12, 200, 0, 0]).buffer(0, 1, settings);
        run(module, &options).ok().map(|output| output.buffer(0, 0).unwrap().to_vec())
    };
    let expected = output(&showcase(), &known).unwrap();
    for seed in 0..10 {
        let mut variant = showcase();
        let mutation = Mutation::new(seed, 30).only(kinds(&["load-known-input"]));
        mutation.assume_input(0, 1, known.clone()).apply(&mut variant);
        let variant = folded(&variant, Level::Speed);
        assert!(count(&variant, Op::Load) > count(&folded(&showcase(), Level::Speed), Op::Load));
        assert_eq!(output(&variant, &known).as_ref(), Some(&expected));
        assert_ne!(output(&variant, &[9; 9]).as_ref(), Some(&expected));
    }
    let writable = Mutation::new(0, 0).assume_input(0, 0, known);
    assert_eq!(writable.apply(&mut showcase()), Log::default());
}

#[test]
fn a_broken_rule_is_found_and_shrunk() {
    let mut rules = Registry::empty();
    rules.on(Op::ShiftRightArithmetic, "forgets-the-sign").lanes(|a: u64, b: u64| a >> (b % 64));
    let pipeline = Pipeline::new(&Options::new()).with_registry(rules);
    let is_miscompiled = |variant: &Module| {
        let mut optimized = variant.clone();
        pipeline.run(&mut optimized).unwrap();
        matches!(judge(variant, &optimized), Judgement::Failed(Fault::Changed, _))
    };
    let original = showcase();
    assert!(!is_miscompiled(&original));
    let mut logs = (0..200).map(|seed| Mutation::new(seed, 100).apply(&mut original.clone()));
    let shrunk = logs.find_map(|log| log.shrink(&original, is_miscompiled)).expect("the fault shows");
    assert!((1..=5).contains(&shrunk.transformations().len()), "{}", shrunk.to_json());
    assert!(shrunk.to_json().contains("OpShiftRightArithmetic"));
}
