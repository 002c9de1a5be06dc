//! `run`, `check` and `--verify` on the command line.

use super::shader::shader;
use crate::sandbox::{Sandbox, assert_has};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::default();
    for (name, lines) in [
        ("div.spv", "%r = OpUDiv %uint %x %y; store %u2 %r"),
        ("mod.spv", "%r = OpUMod %uint %x %y; store %u2 %r"),
        ("undef.spv", "store %u1 %undef"),
    ] {
        sandbox.write(name, shader(lines).to_bytes());
    }
    sandbox
}

#[test]
fn run_prints_each_buffer() {
    let sandbox = sandbox();
    sandbox.write("words", [1, 2, 3, 4]);
    let output = sandbox.stdout("run div.spv --buffer 0:0=000000ff,10,0*2 --buffer 2:1=@words");
    assert_eq!(output, "0:0=000000ff,00000010,0000000f,00000000\n2:1=04030201\n");
    assert_has(&sandbox.stderr("run undef.spv --buffer 0:0=0*3", 0), "undefined values, at word 1");
    let elements = sandbox.stdout("run div.spv --buffer 0:0=6,2,0 --buffer 0:1[2]=7 --subgroup-size 4");
    assert_eq!(elements, "0:0=00000006,00000002,00000003\n0:1[2]=00000007\n");
}

#[test]
fn run_says_what_is_wrong() {
    let sandbox = sandbox();
    assert_has(&sandbox.stderr("run div.spv --buffer 0:0=0*3", 1), "the divisor is zero");
    assert_has(&sandbox.stderr("run div.spv", 1), "binding 0:0, which was not given");
    assert_has(&sandbox.stderr("run div.spv --entry other", 1), "`main`");
    assert_has(&sandbox.stderr("run div.spv --buffer 0:0=xyz", 2), "`xyz` is not a word");
    assert_has(&sandbox.stderr("run div.spv --buffer 0:0=1 --buffer 0:0=2", 2), "given twice");
    assert_has(
        &sandbox.stderr("run div.spv --buffer 0:0[1]=1 --buffer 0:0[1]=2", 2),
        "0:0[1] is given twice",
    );
    assert_has(&sandbox.stderr("run div.spv --subgroup-size 3", 1), "a power of two");
}

#[test]
fn check_answers_with_its_status() {
    let sandbox = sandbox();
    for (args, status, start) in [
        ("check div.spv div.spv", 0, "no difference found: "),
        ("check div.spv mod.spv", 1, "different: binding 0:0, byte 8"),
        ("check div.spv absent.spv", 2, ""),
        ("check div.spv div.spv --spec NAME=1", 2, ""),
        ("check undef.spv undef.spv", 3, "could not tell: "),
    ] {
        let output = String::from_utf8(sandbox.pipe(args, b"", status).stdout).unwrap();
        assert!(output.starts_with(start), "{args}: {output}");
    }
}

#[test]
fn verify_warns_when_it_cannot_tell() {
    let sandbox = sandbox();
    assert_eq!(sandbox.stderr("in.spv -o out.spv --verify", 0), "");
    assert_has(&sandbox.stderr("undef.spv -o other.spv --verify", 0), "--verify could not tell");
    let json = sandbox.pipe("undef.spv --verify --json", b"", 0);
    let report: serde_json::Value = serde_json::from_slice(&json.stdout).unwrap();
    assert_has(report["warnings"][0]["message"].as_str().unwrap(), "--verify could not tell");
    assert_eq!(json.stderr, b"");
    assert!(sandbox.path("out.spv").exists() && sandbox.path("other.spv").exists());
}
