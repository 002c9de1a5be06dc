//! Inlining, unrolling, and the pipelines of `-O` and `-Os`.

use spirv_fold_testing::before_after;

mod control_flow;
mod corpora;
mod growth;

use spirv_fold::interp::{CheckOptions, Verdict, check};
use spirv_fold::passes::Builtin::{self, *};
use spirv_fold::spirv::Op;
use spirv_fold::{Level, Module, Options, Pipeline, validate};

const PRELUDE: &str = include_str!("../../support/prelude.spvasm");
const NAMED: &[Builtin] = &[Inline, Unroll, Fold, RemoveDeadFunctions];

fn at(level: Level) -> Options {
    Options::new().level(level)
}

/// The prelude and `code`.
fn assemble(code: &str) -> Module {
    let module = Module::from_text(&format!("; Version: 1.3\n{PRELUDE}{code}")).unwrap();
    Module::from_words(&module.to_words()).unwrap()
}

/// What `pipeline` makes of `module`, as it would be read back.
fn run(module: &Module, pipeline: &Pipeline) -> Module {
    let mut module = module.clone();
    pipeline.run(&mut module).unwrap();
    Module::from_words(&module.to_words()).unwrap_or_else(|error| panic!("{error}\n{module:?}"))
}

fn optimize(module: &Module, options: &Options) -> Module {
    run(module, &Pipeline::new(options))
}

fn count(module: &Module, op: Op) -> usize {
    module.instructions().filter(|&inst| module.inst(inst).op() == op).count()
}

/// `after` is valid, and computes what `before` does.
fn assert_equivalent(before: &Module, after: &Module) {
    let listings = || format!("{}\nbecame\n{}", before.to_text(), after.to_text());
    if let Err(error) = validate::validate(after, &validate::Options::default()) {
        panic!("{error}\n{}", listings());
    }
    let comparison = check(before, after, &CheckOptions::new().runs(8)).unwrap();
    assert!(comparison.verdict() == Verdict::Same, "{comparison}\n{}", listings());
}

#[test]
fn inline() {
    before_after::run_file("optimizer/expand/inline.spvasm", &at(Level::Speed), NAMED);
}

#[test]
fn unroll() {
    before_after::run_file("optimizer/expand/unroll.spvasm", &at(Level::Speed), NAMED);
}

#[test]
fn for_size() {
    before_after::run_file("optimizer/expand/for_size.spvasm", &at(Level::Size), NAMED);
}

#[test]
fn a_kernel_needs_no_structure() {
    let module = Module::from_text(include_str!("kernel.spvasm")).unwrap();
    let result = optimize(&module, &at(Level::Speed));
    assert_equivalent(&module, &result);
    // The call that passes by value stays, with a store on each side of it.
    assert_eq!([Op::FunctionCall, Op::Store].map(|op| count(&result, op)), [1, 2 + 2]);
    assert_eq!(count(&result, Op::ULessThan), 0);
}
