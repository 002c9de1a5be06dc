//! `mutate`, `replay`, `shrink` and `fuzz`, run as a user runs them.

use spirv_fold::fuzz::Log;

use super::SHOWCASE;
use super::sandbox::{Sandbox, assert_has, binary};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("in.spv", binary(SHOWCASE));
    sandbox
}

fn kinds(json: &[u8]) -> Vec<&'static str> {
    Log::from_bytes(json).unwrap().transformations().iter().map(|each| each.kind().name()).collect()
}

/// Runs `args` with one more argument, which may hold spaces. Gives standard output and error.
#[track_caller]
fn run_with(sandbox: &Sandbox, args: &str, last: &str, status: i32) -> (String, String) {
    let output =
        sandbox.command(args).arg(last).env("FOLD", env!("CARGO_BIN_EXE_spirv-fold")).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{args} {last}: {stderr}");
    (stdout, stderr)
}

#[test]
fn replay_repeats_what_mutate_did() {
    let sandbox = sandbox();
    sandbox.stdout("mutate in.spv -o a.spv --seed 7 --steps 60 --log a.json");
    sandbox.stdout("mutate in.spv -o b.spv --seed 8 --steps 60");
    assert_eq!(sandbox.stderr("replay in.spv a.json -o again.spv", 0), "");
    assert_eq!(kinds(&sandbox.read("a.json")).len(), 60);
    assert_eq!(sandbox.read("again.spv"), sandbox.read("a.spv"));
    assert_ne!(sandbox.read("b.spv"), sandbox.read("a.spv"));
    sandbox.stdout("check in.spv a.spv");
    assert_has(&sandbox.stderr("replay a.spv a.json -o twice.spv", 0), "which do not apply");
    assert_has(&sandbox.stderr("replay in.spv in.spv -o no.spv", 1), "in.spv: not a log");
}

#[test]
fn mutate_can_keep_to_one_kind() {
    let sandbox = sandbox();
    let warning = sandbox.stderr("mutate in.spv -o a.spv --only expand-any-all --log a.json", 0);
    assert_has(&warning, "only 2 of 100");
    assert_eq!(kinds(&sandbox.read("a.json")), ["expand-any-all"; 2]);
    assert_has(&sandbox.stderr("mutate in.spv -o a.spv --only nothing", 2), "split-block");
    assert_has(&sandbox.stderr("mutate in.spv -o a.spv --known 0:0=1", 1), "no read-only buffer");
    sandbox.stderr("mutate in.spv -o a.spv --log in.spv", 2);
}

#[test]
fn fuzz_finds_nothing_in_our_own_folder() {
    let sandbox = sandbox();
    assert_has(&sandbox.stdout("fuzz in.spv in.spvasm --runs 12 --timeout 60s"), "12 passed");
    assert!(!sandbox.path("findings").exists());
}

#[test]
fn a_tool_that_cannot_run_is_an_error() {
    let sandbox = sandbox();
    for (tool, cause) in [
        ("./missing {in} {out}", "cannot run"),
        ("opt {in}", "where to write"),
        ("opt {in} > {out}", "needs a shell"),
    ] {
        assert_has(&run_with(&sandbox, "fuzz in.spv --tool", tool, 2).1, cause);
    }
}

#[cfg(unix)]
#[test]
fn shrink_keeps_what_the_test_needs() {
    let sandbox = sandbox();
    sandbox.stdout("mutate in.spv -o a.spv --steps 200 --log a.json");
    let has = |text: &str| format!(r#"sh -c '"$FOLD" dis "$0" | grep -q {text}'"#);
    let shrink = "shrink in.spv a.json -o small.spvasm --test";
    assert_eq!(
        kinds(run_with(&sandbox, shrink, &has("LocalInvocationId"), 0).0.as_bytes()),
        ["load-known-input"]
    );
    assert_has(&String::from_utf8(sandbox.read("small.spvasm")).unwrap(), "LocalInvocationId");
    assert_has(&run_with(&sandbox, shrink, &has("OpKill"), 1).1, "nothing to shrink");
    assert_has(&run_with(&sandbox, shrink, "true", 0).1, "for the original module too");
}

#[cfg(unix)]
#[test]
fn fuzz_saves_each_fault_of_a_tool_with_a_short_log() {
    let on_phi =
        |action: &str| format!(r#"[ $("$FOLD" dis "$0" | grep -c OpPhi) -gt 4 ] && {action}; cp "$0" "$1""#);
    for (fault, script) in [
        ("crash", on_phi("kill -KILL $$")),
        ("invalid", on_phi("exit 0")),
        ("changed", r#""$FOLD" dis "$0" | sed s/OpShiftRightArithmetic/OpShiftRightLogical/ > "$1""#.into()),
    ] {
        let sandbox = sandbox();
        let tool = format!("sh -c '{script}' {{in}} {{out}}");
        let (summary, _) = run_with(&sandbox, "fuzz in.spv -j 1 --findings 1 --timeout 60s --tool", &tool, 1);
        assert_has(&summary, &format!("{fault}: 1"));
        let [log, variant, report] = &sandbox.list("findings")[..] else {
            panic!("{:?}", sandbox.list("findings"))
        };
        assert!(report.starts_with(fault));
        assert!((1..=5).contains(&kinds(&sandbox.read(&format!("findings/{log}"))).len()));
        sandbox.stdout(&format!("replay in.spv findings/{log} -o again.spv"));
        assert_eq!(sandbox.read("again.spv"), sandbox.read(&format!("findings/{variant}")));
    }
}

#[cfg(unix)]
#[test]
fn fuzz_stops_a_tool_that_hangs() {
    let tool = "sh -c 'exec sleep 600' {in} {out}";
    assert_has(&run_with(&sandbox(), "fuzz in.spv --timeout 50ms --tool", tool, 1).0, "hang: 1");
}

#[cfg(unix)]
#[test]
fn a_file_name_is_one_argument_whatever_it_holds() {
    let sandbox = sandbox();
    sandbox.write("a b;'$(c)/keep", "");
    let mut command = sandbox.command("fuzz in.spv --runs 2 --timeout 60s --tool");
    let output = command.arg("cp {in} {out}").env("TMPDIR", sandbox.path("a b;'$(c)")).output().unwrap();
    assert_has(&String::from_utf8(output.stdout).unwrap(), "2 passed");
    assert_eq!(sandbox.list("a b;'$(c)"), ["keep"]);
}
