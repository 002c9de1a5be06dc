//! `--diff` and completions.

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_has};

#[test]
fn a_diff_shows_only_what_has_changed() {
    let sandbox = Sandbox::default();
    let diff = sandbox.stdout("in.spvasm --spec GAIN=6 --diff");
    assert!(diff.starts_with("--- in.spvasm\tbefore\n+++ in.spvasm\tafter\n@@"), "{diff}");
    assert_has(&diff, "\n-%factor = OpFMul %float %gain %half\n");
    assert_has(&diff, "\n %number = OpLoad %float %slot\n");
    assert_eq!(sandbox.stdout("in.spv --diff"), "");
}

#[test]
fn each_hunk_is_where_its_header_says() {
    let sandbox = Sandbox::default();
    sandbox.stdout("in.spv --spec 0=6 --strip-debug -o out.spv");
    // A diff names ids in its own way, so lines are compared by their opcodes.
    let opcode = |line: &str| line.split_whitespace().find(|word| word.starts_with("Op")).map(String::from);
    let listing = |name| sandbox.stdout(&format!("dis {name}")).lines().map(opcode).collect::<Vec<_>>();
    let diff = sandbox.stdout("in.spv --spec 0=6 --strip-debug --diff");
    assert!(diff.matches("\n@@ ").count() > 1, "{diff}");
    for hunk in diff.split("\n@@ ").skip(1) {
        let (spans, body) = hunk.split_once(" @@\n").unwrap();
        for (span, (name, other)) in spans.split(' ').zip([("in.spv", '+'), ("out.spv", '-')]) {
            let (start, count) = span[1..].split_once(',').unwrap();
            let shown: Vec<_> = body.lines().filter(|line| !line.starts_with(other)).map(opcode).collect();
            assert_eq!(shown, listing(name)[start.parse::<usize>().unwrap() - 1..][..count.parse().unwrap()]);
        }
    }
}

#[test]
fn names_outlive_stripping_and_renumbering() {
    let diff = Sandbox::default().stdout("in.spv --strip-debug --compact-ids --diff");
    let changed: Vec<_> = diff.lines().skip(2).filter(|line| line.starts_with(['-', '+'])).collect();
    assert!(changed.len() == 4 && changed.iter().all(|line| line.contains("OpName")), "{diff}");
}

#[test]
fn a_diff_is_coloured_on_request_and_makes_way_for_the_module() {
    let sandbox = Sandbox::default();
    let mut command = sandbox.command("in.spv --spec 0=6 --diff");
    let coloured = command.env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    assert_has(&String::from_utf8(coloured).unwrap(), "\x1b[31m-");
    let plain = sandbox.stdout("in.spv --spec 0=6 --diff");
    assert_eq!(sandbox.stderr("in.spv --spec 0=6 --diff -o -", 0), plain);
    let report: Value = serde_json::from_str(&sandbox.stdout("in.spv --spec 0=6 --diff --json")).unwrap();
    assert_eq!(report["diff"], plain);
}

#[test]
fn completions_know_commands_and_passes() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Sandbox::default().stdout(&format!("completions {shell}"));
        assert_has(&script, "strip-debug");
        assert_has(&script, "specs");
    }
}
