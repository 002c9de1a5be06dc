//! `spirv-fold validate`, and `--validate` on the main command.
#![cfg(feature = "cli")]

use std::path::Path;
use std::process::Command;

use spirv_fold::binary::bytes_from_words;
use spirv_fold::text::assemble;

const VALID: &str = "OpCapability Shader
OpCapability Linkage
OpMemoryModel Logical GLSL450
%int = OpTypeInt 32 1
%null = OpConstantNull %int
";

/// The exit status and the messages of the command, in a folder with valid and invalid modules.
fn run(args: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let invalid = VALID.replace("OpConstantNull", "OpConstantTrue");
    write("good.spvasm", VALID.as_bytes());
    write("bad.spvasm", invalid.as_bytes());
    write("bad.spv", &bytes_from_words(&assemble(&invalid).unwrap()));
    if args.contains("future") {
        write("future.spvasm", format!("OpCapability !60000\n{VALID}").as_bytes());
    }
    let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_spirv-fold")));
    let output = command.args(args.split(' ')).current_dir(&folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn expect(args: &str, status: i32, parts: &[&str]) {
    let (given, messages) = run(args);
    assert_eq!(given, status, "{messages}");
    assert_eq!(messages.is_empty(), parts.is_empty(), "{messages}");
    assert!(parts.iter().all(|part| messages.contains(part)), "{messages}");
}

#[test]
fn an_error_shows_the_place_the_rule_and_the_instruction() {
    expect("validate good.spvasm", 0, &[]);
    expect("validate bad.spv", 1, &["bad.spv: word 16", "boolean", "%2 = OpConstantTrue %1"]);
    expect("validate bad.spvasm", 1, &["bad.spvasm", "line 5", "%null = OpConstantTrue %int"]);
}

#[test]
fn a_folder_is_checked_to_its_end() {
    expect("validate .", 1, &["bad.spv:", "bad.spvasm:", "2 of 3 modules are not valid"]);
}

#[test]
fn an_unknown_capability_is_a_warning() {
    expect("validate future.spvasm", 0, &["warning: future.spvasm: capability 60000 is not known"]);
}

#[test]
fn the_environment_decides() {
    expect("validate --target-env vulkan1.3 good.spvasm", 1, &["vulkan1.3", "Linkage"]);
    expect("validate --target-env vulkan9 good.spvasm", 2, &["vulkan1.4"]);
}

#[test]
fn folding_validates_on_request() {
    expect("good.spvasm -o out.spv --validate", 0, &[]);
    expect("bad.spv -o out.spv --validate", 1, &["OpConstantTrue"]);
    expect("good.spvasm -o out.spv --validate --target-env vulkan1.3", 1, &["Linkage"]);
}
