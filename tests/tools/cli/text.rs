//! `as`, `dis`, `specs` and `validate`.

use serde_json::{Value, json};

use crate::sandbox::{EXAMPLE, Sandbox, assert_has, binary};

#[test]
fn dis_then_as_gives_the_same_bytes() {
    let sandbox = Sandbox::default();
    for (flags, line) in [("", "%GAIN = OpSpecConstant %uint 2"), ("--raw-id", "%2 = OpFunction %9 None %10")]
    {
        let listing = sandbox.stdout(&format!("dis in.spv {flags}"));
        assert_has(&listing, line);
        assert_eq!(sandbox.pipe("as -", listing.as_bytes(), 0).stdout, binary(EXAMPLE));
    }
}

#[test]
fn both_take_what_the_reader_refuses() {
    let sandbox = Sandbox::default();
    let bytes = sandbox.pipe("as -", b"OpBranch %nowhere", 0).stdout;
    assert_has(str::from_utf8(&sandbox.pipe("dis -", &bytes, 0).stdout).unwrap(), "OpBranch %1");
}

#[test]
fn the_target_environment_sets_the_version() {
    let sandbox = Sandbox::default();
    sandbox.stdout("as in.spvasm -o out.spv --target-env vulkan1.1");
    assert_eq!(sandbox.read("out.spv")[4..8], [0, 3, 1, 0]);
    assert_has(&sandbox.stderr("as in.spvasm --target-env metal", 2), "vulkan1.3");
}

#[test]
fn specs_lists_the_constants() {
    let sandbox = Sandbox::default();
    let table = "id  name   type  default  decides\n0   GAIN   u32   2        values\n1   CLAMP  bool  false    branches\n";
    assert_eq!(sandbox.stdout("specs in.spv"), table);
    let list: Value = serde_json::from_str(&sandbox.stdout("specs in.spvasm --json")).unwrap();
    assert_eq!(
        list[0],
        json!({ "id": 0, "name": "GAIN", "type": "u32", "default": "2", "decides": ["values"] })
    );
}

#[test]
fn without_an_input_a_pipe_is_read() {
    let sandbox = Sandbox::default();
    for command in ["as --preserve-numeric-ids", "dis", "specs", "validate"] {
        let named = sandbox.pipe(&format!("{command} in.spvasm"), b"", 0);
        assert_eq!(sandbox.pipe(command, EXAMPLE.as_bytes(), 0), named);
    }
    assert_has(&sandbox.stderr("validate", 1), "error: standard input: ");
}

#[test]
fn validate_says_which_flags_of_spirv_val_it_cannot_follow() {
    let sandbox = Sandbox::default();
    assert_has(
        &sandbox.stderr("validate in.spv --max-id-bound 9", 2),
        "does not have spirv-val's `--max-id-bound`",
    );
}
