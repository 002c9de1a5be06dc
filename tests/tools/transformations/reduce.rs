//! Reducing a module that has no log.

use std::ops::ControlFlow;
use std::path::PathBuf;

use proptest::prelude::*;
use spirv_fold::fold::Registry;
use spirv_fold::fuzz::{Cause, Fault, Judgement, Mutation, ReduceError, reduce, try_reduce};
use spirv_fold::spirv::Op;
use spirv_fold::validate::{self, TargetEnv, validate};
use spirv_fold::{Module, Options, Pipeline};
use spirv_fold_testing::{damage, external};

use super::{count, fragment, judge, showcase};

fn opcodes(module: &Module) -> Vec<Op> {
    module
        .functions()
        .iter()
        .flat_map(|function| function.body())
        .map(|inst| module.inst(inst).op())
        .collect()
}

#[test]
fn only_what_the_test_looks_for_is_left() {
    let vulkan = validate::Options::new(TargetEnv::Vulkan1_2);
    for (seed, (original, wanted)) in (0..).zip([
        (showcase(), &[Op::MatrixTimesMatrix, Op::Return][..]),
        (showcase(), &[Op::UConvert, Op::Return]),
        (fragment(), &[Op::SNegate, Op::ReturnValue]),
        (fragment(), &[Op::Kill]),
    ]) {
        let mut module = original;
        Mutation::new(seed, 20 * seed as usize % 40).apply(&mut module);
        let small = reduce(&module, |candidate| {
            validate(candidate, &vulkan).unwrap();
            count(candidate, wanted[0]) > 0
        })
        .unwrap();
        // A function that the entry point no longer calls has its own label and return.
        assert!(small.code_size() <= 8 + wanted.len(), "{}", small.to_text());
        assert!(opcodes(&small).contains(&wanted[0]));
        assert_eq!(count(&small, Op::Variable) + count(&small, Op::Decorate) + count(&small, Op::Name), 0);
    }
}

#[test]
fn a_condition_that_must_not_fold_becomes_a_specialization_constant() {
    let still_branches = |candidate: &Module| {
        let mut folded = candidate.clone();
        Pipeline::new(&Options::new()).run(&mut folded).unwrap();
        count(&folded, Op::Kill) > 0
            && count(&folded, Op::Return) > 0
            && count(&folded, Op::BranchConditional) > 0
    };
    let small = reduce(&fragment(), still_branches).unwrap();
    let is_control = |op| {
        use Op::*;
        matches!(op, SelectionMerge | Branch | BranchConditional | Kill | Return | Unreachable)
    };
    assert!(opcodes(&small).into_iter().all(is_control), "{}", small.to_text());
    assert_eq!(count(&small, Op::SpecConstantTrue), 1);
}

#[test]
fn an_oddity_that_the_test_needs_is_not_tidied_away() {
    let module = Module::from_text(
        r#"OpCapability Shader
           OpMemoryModel Logical GLSL450
           OpEntryPoint GLCompute %main "main"
           OpExecutionMode %main LocalSize 1 1 1
           %void = OpTypeVoid
           %action = OpTypeFunction %void
           %bool = OpTypeBool
           %true = OpConstantTrue %bool
           %main = OpFunction %void None %action
           %10 = OpLabel
           %unneeded = OpLogicalNot %bool %true
           OpSelectionMerge %13 None
           OpBranchConditional %true %11 %13
           %11 = OpLabel
           OpBranch %13
           %12 = OpLabel
           OpBranch %13
           %13 = OpLabel
           %merged = OpPhi %bool %true %12 %true %11 %true %10
           OpReturn
           OpFunctionEnd"#,
    )
    .unwrap();
    // Nothing leads to %12, and the phi's edges are not in the order of the layout.
    let is_odd = |module: &Module| module.to_text().contains("%12 %true %11 %true %10");
    let small = reduce(&module, is_odd).unwrap();
    assert_eq!(count(&small, Op::LogicalNot), 0, "{}", small.to_text());
    assert_eq!(reduce(&module, |_| true).unwrap().code_size(), 4);
}

#[test]
fn a_loop_that_is_needed_for_one_trip_gives_way_to_its_body() {
    let module = Module::from_text(
        r#"OpCapability Shader
           OpMemoryModel Logical GLSL450
           OpEntryPoint Fragment %main "main" %out
           OpExecutionMode %main OriginUpperLeft
           OpDecorate %out Location 0
           %void = OpTypeVoid
           %action = OpTypeFunction %void
           %bool = OpTypeBool
           %int = OpTypeInt 32 1
           %output = OpTypePointer Output %int
           %out = OpVariable %output Output
           %zero = OpConstant %int 0
           %one = OpConstant %int 1
           %seven = OpConstant %int 7
           %main = OpFunction %void None %action
           %entry = OpLabel
           OpBranch %header
           %header = OpLabel
           %i = OpPhi %int %zero %entry %next %latch
           %goes_on = OpSLessThan %bool %i %seven
           OpLoopMerge %merge %latch None
           OpBranchConditional %goes_on %body %merge
           %body = OpLabel
           OpStore %out %seven
           OpBranch %latch
           %latch = OpLabel
           %next = OpIAdd %int %i %one
           OpBranch %header
           %merge = OpLabel
           OpReturn
           OpFunctionEnd"#,
    )
    .unwrap();
    let small = reduce(&module, |it| matches!(judge(&module, it), Judgement::Passed)).unwrap();
    assert_eq!(opcodes(&small), [Op::Store, Op::Return], "{}", small.to_text());
}

#[test]
fn a_switch_gives_way_to_the_one_case_that_is_needed() {
    let literals: String = (0..9).map(|n| format!(" {n} %case{n}")).collect();
    let case = |n| {
        let op = if n == 4 { "OpFDiv" } else { "OpFMul" };
        format!("%case{n} = OpLabel\n%value{n} = {op} %float %two %two\nOpBranch %merge\n")
    };
    let module = Module::from_text(&format!(
        r#"OpCapability Shader
           OpMemoryModel Logical GLSL450
           OpEntryPoint GLCompute %main "main"
           OpExecutionMode %main LocalSize 1 1 1
           %void = OpTypeVoid
           %action = OpTypeFunction %void
           %int = OpTypeInt 32 1
           %float = OpTypeFloat 32
           %zero = OpConstant %int 0
           %two = OpConstant %float 2
           %main = OpFunction %void None %action
           %entry = OpLabel
           OpSelectionMerge %merge None
           OpSwitch %zero %merge {literals}
           {}
           %merge = OpLabel
           OpReturn
           OpFunctionEnd"#,
        (0..9).map(case).collect::<String>()
    ))
    .unwrap();
    let small = reduce(&module, |it| count(it, Op::FDiv) > 0).unwrap();
    assert_eq!(opcodes(&small), [Op::FDiv, Op::Return], "{}", small.to_text());
}

#[test]
fn a_miscompile_is_reduced_to_its_cause() {
    let mut rules = Registry::empty();
    rules.on(Op::SNegate, "forgets-to").lanes(|a: u64| a);
    let pipeline = Pipeline::new(&Options::new()).with_registry(rules);
    let is_miscompiled = |module: &Module| {
        let mut optimized = module.clone();
        pipeline.run(&mut optimized).unwrap();
        matches!(judge(module, &optimized), Judgement::Failed(Fault::Changed, _))
    };
    let module =
        Module::from_text(&super::FRAGMENT.replace("OpSNegate %int %b", "OpSNegate %int %i_n5")).unwrap();
    let small = reduce(&module, is_miscompiled).unwrap();
    assert!(is_miscompiled(&small));
    assert!(small.code_size() <= 16 && opcodes(&small).contains(&Op::SNegate), "{}", small.to_text());
}

#[test]
fn the_input_must_be_valid_and_interesting() {
    assert!(matches!(reduce(&showcase(), |_| false), Err(ReduceError::NotInteresting)));
    let invalid = Module::from_text(&super::SHOWCASE.replace("OpFAdd %float", "OpFAdd %uint")).unwrap();
    assert!(matches!(reduce(&invalid, |_| true), Err(ReduceError::Invalid(_))));
}

#[test]
fn breaking_off_gives_the_last_module_that_was_accepted() {
    let mut accepted = Vec::new();
    let best = try_reduce(&fragment(), |candidate| {
        if accepted.len() == 2 {
            return ControlFlow::Break(());
        }
        accepted.push(candidate.to_words());
        ControlFlow::Continue(true)
    });
    assert_eq!(accepted[0], fragment().to_words());
    assert_eq!(best.unwrap().to_words(), accepted[1]);
}

#[test]
fn findings_are_alike_by_message_or_by_what_they_need() {
    let with = |op| reduce(&showcase(), |module| count(module, op) > 0).unwrap();
    let (dot, any) = (with(Op::Dot), with(Op::Any));
    let panic = |thread: u32, line: u32| {
        format!("exit status: 101\nthread ({thread}) panicked at src/a.rs:{line}:5:\nno %{thread}")
    };
    let are_alike = |fault, a: (&str, &Module), b: (&str, &Module)| {
        Cause::new(fault, a.0, a.1).is_like(&Cause::new(fault, b.0, b.1))
    };
    assert!(are_alike(Fault::Crash, (&panic(1, 10), &dot), (&panic(2, 10), &any)));
    assert!(!are_alike(Fault::Crash, (&panic(1, 10), &dot), (&panic(1, 11), &dot)));
    assert!(!are_alike(Fault::Crash, ("signal: 11", &dot), ("signal: 11", &any)));
    assert!(are_alike(Fault::Invalid, ("word 7: id %3 is lost", &dot), ("word 9: id %4 is lost", &any)));
    assert!(are_alike(Fault::Changed, ("one", &dot), ("another", &dot)));
    assert!(!are_alike(Fault::Changed, ("one", &dot), ("one", &any)));
    assert!(!are_alike(Fault::Changed, ("one", &dot), ("one", &showcase())));
    let empty = reduce(&showcase(), |_| true).unwrap();
    assert!(are_alike(Fault::Changed, ("the size is 8", &empty), ("the size is 4", &empty)));
    assert!(!are_alike(Fault::Changed, ("the size is 8", &empty), ("a function is gone", &empty)));
}

proptest! {
    #![proptest_config(damage::seeded(60))]

    #[test]
    fn any_module_that_reads_is_reduced_or_refused(words in damage::damaged_words(), mut answers: u64) {
        let Ok(module) = Module::from_words(&words) else { return Ok(()) };
        let mut tests = 0;
        let reduced = try_reduce(&module, |_| {
            (tests, answers) = (tests + 1, answers.rotate_left(1));
            if tests > 40 { ControlFlow::Break(()) } else { ControlFlow::Continue(tests == 1 || answers % 4 == 0) }
        });
        prop_assert!(reduced.ok().is_none_or(|reduced| reduced.code_size() <= module.code_size()));
    }
}

#[test]
#[ignore = "needs spirv-val and the corpora"]
fn one_division_of_a_real_shader_leaves_15_instructions_at_most() {
    let divides = |module: &Module| count(module, Op::FDiv) > 0;
    let spirv_val = |module: &Module| external::spirv_val(&module.to_words(), &["--skip-block-layout"]);
    let read = |path: PathBuf| (Module::from_words(&external::read_words(&path)).unwrap(), path);
    let modules = external::corpus("llama").into_iter().map(read);
    let wanted = if external::is_full() { 40 } else { 4 };
    let dividing: Vec<_> =
        modules.filter(|(module, _)| divides(module) && spirv_val(module).is_ok()).take(wanted).collect();
    assert_eq!(dividing.len(), wanted);
    for (module, path) in dividing {
        let small = reduce(&module, divides).unwrap();
        assert!(small.code_size() <= 15, "{}:\n{}", path.display(), small.to_text());
        assert_eq!(spirv_val(&small), Ok(()));
    }
}
