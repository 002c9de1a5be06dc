//! Folding with all that a pipeline knows: values in buffers, lists of variants, and the next stage.

mod explain;
mod known;
mod link;
mod prepared;
mod trimming;
mod variants;

use spirv_fold::passes::Builtin;
use spirv_fold::{Level, Module, Options, Pipeline, binary};
use spirv_fold_testing::{external, repository};

const LEVELS: [Level; 3] = [Level::Fold, Level::Size, Level::Speed];

/// Compiles GLSL for Vulkan 1.2, with more `flags`. A `source` with no version gets one.
fn compile_with(stage: &str, flags: &[&str], source: &str) -> Vec<u32> {
    let version = if source.starts_with("#version") { "" } else { "#version 460\n" };
    let mut compiler = external::tool("glslangValidator");
    compiler
        .args(["--target-env", "vulkan1.2", "--quiet", "-o", "/dev/stdout", "--stdin", "-S", stage])
        .args(flags);
    let compiled = external::pipe(&mut compiler, format!("{version}{source}").as_bytes());
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stdout));
    binary::words_from_bytes(&compiled.stdout).unwrap()
}

fn compile(stage: &str, source: &str) -> Vec<u32> {
    compile_with(stage, &[], source)
}

fn file(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

/// The uber-shader of the benchmark, and the values of its eight constants in each of its settings.
fn material() -> (String, Vec<Vec<u32>>) {
    let value = |pair: &str| pair.split_once('=').unwrap().1.parse().unwrap();
    let settings = file("benches/compare/shaders/material.values");
    let settings = settings.lines().map(|line| line.split_whitespace().map(value).collect()).collect();
    (file("benches/compare/shaders/material.comp"), settings)
}

fn read(words: &[u32]) -> Module {
    Module::from_words(words).unwrap()
}

/// The assembly of a module, which spirv-val must accept.
#[track_caller]
fn valid_text(words: &[u32]) -> String {
    let text = read(words).to_text();
    assert_eq!(external::spirv_val(words, &["--target-env", "vulkan1.2"]), Ok(()), "{text}");
    text
}

/// The standard pipeline, and then `passes`.
fn fold_then(words: &[u32], options: &Options, passes: &[Builtin]) -> Vec<u32> {
    passes.iter().copied().fold(Pipeline::new(options), Pipeline::then).fold(words).unwrap().0
}

/// Checks that `text` holds each of `present`, and none of `absent`.
#[track_caller]
fn assert_holds(text: &str, present: &[&str], absent: &[&str]) {
    present.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
    absent.iter().for_each(|part| assert!(!text.contains(part), "`{part}` is in:\n{text}"));
}
