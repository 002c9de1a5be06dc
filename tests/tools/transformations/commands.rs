//! `mutate`, `replay`, `shrink`, `reduce` and `fuzz`, run as a user runs them.

use spirv_fold::Module;
use spirv_fold::fuzz::Log;

use super::SHOWCASE;
use crate::sandbox::{Sandbox, assert_has, binary};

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
}

#[test]
fn a_log_and_a_module_never_replace_each_other() {
    let sandbox = sandbox();
    sandbox.stdout("mutate in.spv -o a.spv --steps 1 --log a.json");
    let before = ["in.spv", "a.json"].map(|name| sandbox.read(name));
    for args in [
        "mutate in.spv -o b.spv --log ./in.spv",
        "mutate in.spv -o b.spv --log ./b.spv",
        "mutate in.spv -o - --log -",
        "replay in.spv a.json -o ./a.json",
        "shrink in.spv a.json --test true --log in.spv",
        "shrink in.spv a.json --test true -o a.json",
    ] {
        assert_has(&sandbox.stderr(args, 2), "the log");
    }
    assert_eq!(["in.spv", "a.json"].map(|name| sandbox.read(name)), before);
}

#[test]
fn fuzz_finds_nothing_in_our_own_folder() {
    let sandbox = sandbox();
    sandbox.write("fragment.spvasm", super::FRAGMENT);
    // Each input meets each level in each of the four ways.
    assert_has(&sandbox.stdout("fuzz in.spv fragment.spvasm --runs 24 --timeout 60s"), "24 passed");
    assert!(!sandbox.path("findings").exists());
}

#[test]
#[ignore = "needs the corpora"]
fn a_short_campaign_on_real_shaders_finds_nothing() {
    let sandbox = Sandbox::default();
    let shaders = spirv_fold_testing::external::corpus("llama").into_iter().step_by(80);
    let mut command = sandbox.command("fuzz --seed 1 --runs 27 --time 10m --timeout 60s");
    let output = command.args(shaders).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_tool_that_cannot_run_is_an_error() {
    let sandbox = sandbox();
    for (tool, cause) in [
        ("./missing {in} {out}", "cannot run"),
        ("opt {in}", "where to write"),
        ("opt {in} > {out}", "`>` needs a shell"),
        ("opt {in} {out} 2>log", "`>` needs a shell"),
        ("opt {in} {out}; true", "`;` needs a shell"),
        (r#"./missing '|' "a;\"&" \; {out}"#, "cannot run"),
    ] {
        assert_has(&run_with(&sandbox, "fuzz in.spv --tool", tool, 2).1, cause);
    }
    assert_has(&sandbox.stderr("fuzz in.spv -o in.spvasm", 2), "must name a folder");
}

#[cfg(unix)]
#[test]
fn shrink_keeps_what_the_test_needs() {
    let sandbox = sandbox();
    sandbox.stdout(
        "mutate in.spv -o a.spv --steps 40 --only load-known-input,swap-operands,add-line --log a.json",
    );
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
        let [log, reduced, variant, report] = &sandbox.list("findings")[..] else {
            panic!("{:?}", sandbox.list("findings"))
        };
        assert!(report.starts_with(fault));
        assert!((1..=5).contains(&kinds(&sandbox.read(&format!("findings/{log}"))).len()));
        let reduced =
            Module::from_text(str::from_utf8(&sandbox.read(&format!("findings/{reduced}"))).unwrap());
        assert!(reduced.unwrap().code_size() <= 40);
        sandbox.stdout(&format!("replay in.spv findings/{log} -o again.spv"));
        assert_eq!(sandbox.read("again.spv"), sandbox.read(&format!("findings/{variant}")));
    }
}

#[cfg(unix)]
#[test]
fn what_is_only_slow_is_no_part_of_a_reduced_hang() {
    let sandbox = Sandbox::default();
    // It hangs on a line. Without one it is slow, by more than a hasty reduction waits.
    let tool = r#"sh -c 'grep -q variant "$0" && exec sleep 60; sleep 0.06; cp "$0" "$1"' {in} {out}"#;
    let args = "fuzz in.spv -j1 --only add-line --steps 1 --runs 1 --timeout 1s --tool";
    assert_has(&run_with(&sandbox, args, tool, 1).0, "hang: 1");
    let reduced = String::from_utf8(sandbox.read("findings/hang-in-0.reduced.spvasm")).unwrap();
    assert_has(&reduced, "variant");
    assert!(Module::from_text(&reduced).unwrap().code_size() <= 5, "{reduced}");
}

#[cfg(unix)]
#[test]
fn fuzz_groups_findings_that_have_one_cause() {
    let sandbox = Sandbox::default();
    let tool =
        r#"sh -c 'grep -q variant "$0" || exec cp "$0" "$1"; echo "a string in $0" >&2; exit 1' {in} {out}"#;
    let (summary, _) =
        run_with(&sandbox, "fuzz in.spv -j1 --only add-line --steps 4 --runs 3 --tool", tool, 1);
    assert_has(&summary, "3 failed; crash: 3\ncause 1: 3 findings; findings/crash-in-");
    assert_eq!(summary.lines().count(), 2);
}

#[cfg(unix)]
#[test]
fn reduce_keeps_what_the_test_needs() {
    let sandbox = sandbox();
    let has = |text: &str| format!(r#"sh -c '"$FOLD" dis "$0" | grep -q {text}'"#);
    let reduce = "reduce in.spv -o small.spvasm --test";
    assert_has(&run_with(&sandbox, reduce, &has("OpKill"), 1).1, "nothing to reduce: exit status: 1");
    assert_has(&run_with(&sandbox, reduce, "./missing", 1).1, "cannot run");
    assert_has(
        &run_with(&sandbox, "reduce in.spv -o no/out.spv --test", "true", 1).1,
        "folder does not exist",
    );
    assert!(!sandbox.path("small.spvasm").exists());
    assert_has(&run_with(&sandbox, reduce, &has("OpTranspose"), 0).1, " to 5 instructions");
    assert_has(str::from_utf8(&sandbox.read("small.spvasm")).unwrap(), "OpTranspose");
}

#[cfg(unix)]
#[test]
fn an_interrupt_has_reduce_write_the_best_so_far() {
    use std::os::unix::process::ExitStatusExt;
    let sandbox = sandbox();
    // It accepts the input and one candidate, and interrupts the third test.
    let test = r#"sh -c '[ -e 2.spv ] && kill -INT $PPID && sleep 60; [ -e 1.spv ] && cp "$0" 2.spv; cp "$0" 1.spv'"#;
    let output = sandbox.command("reduce in.spv -o best.spv --test").arg(test).output().unwrap();
    assert_eq!(output.status.signal(), Some(2));
    assert_eq!(sandbox.read("best.spv"), sandbox.read("2.spv"));
    assert!(sandbox.read("best.spv").len() < sandbox.read("in.spv").len());
}

/// Fuzzes a script that starts a process, does `action` and waits. If that process outlives the command,
/// it writes to the command's standard output.
#[cfg(unix)]
fn fuzz_with_grandchild(timeout: &str, action: &str) -> (std::process::ExitStatus, String) {
    let sandbox = sandbox();
    sandbox.write("tmp/keep", "");
    let output = std::process::Command::new("sh")
        .args(["-c", r#"exec "$0" "$@" 3>&1"#, env!("CARGO_BIN_EXE_spirv-fold")])
        .args(["fuzz", "in.spv", "-j1", "--steps", "2", "--timeout", timeout, "--tool"])
        .arg(format!("sh -c '(sleep 60; echo survivor >&3) & {action}; wait' {{out}}"))
        .current_dir(sandbox.path(""))
        .env("TMPDIR", sandbox.path("tmp"))
        .output()
        .unwrap();
    assert_eq!(sandbox.list("tmp"), ["keep"]);
    (output.status, String::from_utf8(output.stdout).unwrap())
}

#[cfg(unix)]
#[test]
fn fuzz_stops_a_tool_that_hangs_with_all_that_it_started() {
    let (status, summary) = fuzz_with_grandchild("50ms", "true");
    assert_eq!((status.code(), &*summary), (Some(1), "0 passed, 0 inconclusive, 1 failed; hang: 1\n"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_stops_the_tool_and_gives_the_tally() {
    use std::os::unix::process::ExitStatusExt;
    let (status, summary) = fuzz_with_grandchild("1h", "kill -INT $PPID");
    assert_eq!((status.signal(), &*summary), (Some(2), "0 passed, 0 inconclusive, 0 failed\n"));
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
