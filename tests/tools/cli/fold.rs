//! The options of the main command.

use serde_json::Value;

use crate::sandbox::{EXAMPLE, Sandbox, assert_has};

/// The example, folded with `flags`, as assembly.
fn folded(flags: &str) -> String {
    let sandbox = Sandbox::default();
    sandbox.stdout(&format!("in.spv -o out.spvasm {flags}"));
    String::from_utf8(sandbox.read("out.spvasm")).unwrap()
}

#[test]
fn constants_stay_specializable_unless_set_or_frozen() {
    let left = |flags| ["SpecId 0", "SpecId 1"].map(|decoration| folded(flags).contains(decoration));
    assert_eq!(left(""), [true, true]);
    assert_eq!(left("--spec 0=6"), [false, true]);
    assert_eq!(left("--spec CLAMP=true"), [true, false]);
    assert_eq!(left("--spec 0x1=1"), [true, false]);
    assert_eq!(left("--freeze-spec-const"), [false, false]);
}

#[test]
fn a_value_is_folded_into_the_code() {
    let text = folded("--spec GAIN=0x6 --freeze-spec-const");
    assert_has(&text, "OpConstant %float 3 ");
    assert!(!text.contains("OpConvertUToF") && !text.contains("FMin"), "{text}");
}

#[test]
fn a_value_that_does_not_suit_is_an_error_and_an_unused_id_a_warning() {
    let sandbox = Sandbox::default();
    assert_has(&sandbox.stderr("in.spv -o out.spv --spec GAIM=1", 1), "GAIN");
    assert_has(&sandbox.stderr("in.spv -o out.spv --spec 0=-1", 1), "error: in.spv: ");
    assert!(!sandbox.path("out.spv").exists());
    assert_has(&sandbox.stderr("in.spv -o out.spv --spec 77=1", 0), "warning: in.spv: ");
}

#[test]
fn bad_usage_has_its_own_status() {
    let sandbox = Sandbox::default();
    for args in [
        "",
        "in.spv",
        "in.spv -o o --spec 0",
        "in.spv -o o --spec =1",
        "in.spv -o o -j0",
        "dis in.spv in.spv",
        "in.spv --what",
    ] {
        assert_ne!(sandbox.stderr(args, 2), "");
    }
    assert_has(&sandbox.stderr("diss in.spv", 2), "unexpected argument 'in.spv'");
    assert_has(&sandbox.stdout("--help"), "Examples:");
}

#[test]
fn the_help_of_each_command_starts_with_its_line_in_the_list() {
    let sandbox = Sandbox::default();
    let help = sandbox.stdout("--help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.trim().split_once(' ')).collect();
    assert!(commands.len() > 10, "{help}");
    for (name, summary) in commands.into_iter().filter(|&(name, _)| name != "help") {
        assert_eq!(sandbox.stdout(&format!("{name} --help")).lines().next(), Some(summary.trim()));
    }
}

#[test]
fn explanations_use_the_names_of_the_assembly() {
    let sandbox = Sandbox::default();
    assert_has(&sandbox.stderr("in.spvasm --spec GAIN=6 --explain", 0), "%factor = ");
    assert_eq!(sandbox.stderr("in.spvasm --spec GAIN=6 -o out.spv", 0), "");
}

#[test]
fn json_covers_statistics_warnings_and_explanations() {
    let sandbox = Sandbox::default();
    let output = sandbox.pipe("in.spv -o out.spv --spec 0=6 --spec 77=1 --json --stats --explain", b"", 0);
    assert_eq!(output.stderr, b"");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["file"], "in.spv");
    assert_eq!(
        report["before"]["instructions"],
        EXAMPLE.lines().skip_while(|line| !line.contains("OpFunction ")).count()
    );
    assert_eq!(report["after"]["bytes"], sandbox.read("out.spv").len());
    assert_has(report["warnings"][0]["message"].as_str().unwrap(), "77");
    assert!(
        report["explanations"][0]["rule"].is_string() && report["passes"][0]["seconds"].is_f64(),
        "{report}"
    );
}

#[test]
fn json_makes_way_for_the_module() {
    let sandbox = Sandbox::default();
    let output = sandbox.pipe("in.spv -o - --json", b"", 0);
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stderr).unwrap()["after"]["bytes"],
        output.stdout.len()
    );
}

#[test]
fn a_report_or_a_check_needs_no_output() {
    let sandbox = Sandbox::default();
    sandbox.stdout("in.spv --validate");
    assert_has(&sandbox.stderr("in.spv --print-all", 0), "; IR after last pass");
    assert_eq!(sandbox.list(""), ["in.spv", "in.spvasm"]);
}
