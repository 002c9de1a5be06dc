//! `--known`, `--entry`, `variants` and `link`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

/// Two stages in one module. The first passes on a push constant, and the second doubles it.
const STAGES: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %vertex "vertex" %given %state
    OpEntryPoint Fragment %fragment "fragment" %taken %colour
    OpExecutionMode %fragment OriginUpperLeft
    OpName %state "state"
    OpMemberName %State 0 "level"
    OpDecorate %given Location 2
    OpDecorate %taken Location 2
    OpDecorate %colour Location 0
    OpDecorate %State Block
    OpMemberDecorate %State 0 Offset 4
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %float = OpTypeFloat 32
    %State = OpTypeStruct %float
    %in = OpTypePointer Input %float
    %out = OpTypePointer Output %float
    %pushed = OpTypePointer PushConstant %State
    %given = OpVariable %out Output
    %taken = OpVariable %in Input
    %colour = OpVariable %out Output
    %state = OpVariable %pushed PushConstant
    %vertex = OpFunction %void None %action
    %1 = OpLabel
    %whole = OpLoad %State %state
    %level = OpCompositeExtract %float %whole 0
    OpStore %given %level
    OpReturn
    OpFunctionEnd
    %fragment = OpFunction %void None %action
    %2 = OpLabel
    %value = OpLoad %float %taken
    %twice = OpFAdd %float %value %value
    OpStore %colour %twice
    OpReturn
    OpFunctionEnd
"#;

/// One with `both.spvasm`, and its stages as `v.spv` and `f.spv`.
fn with_stages() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("both.spvasm", STAGES);
    sandbox.stdout("both.spvasm --entry vertex -o v.spv --verify --validate");
    sandbox.stdout("both.spvasm --entry fragment -o f.spv --verify --validate");
    sandbox
}

#[test]
fn a_known_value_holds_for_folding_and_for_checking() {
    let sandbox = with_stages();
    let explained = sandbox.stderr("v.spv --known state.level=1.5 -o known.spv --verify --explain", 0);
    assert!(explained.starts_with("v.spv: 7 -> 5 instructions; 2 folds, 0 branches decided;"), "{explained}");
    assert_has(&sandbox.stdout("dis known.spv"), "OpConstant %float 1.5");
    sandbox.stdout("check v.spv known.spv --known push+4=3fc00000");
    sandbox.stderr("check v.spv known.spv", 1);
    assert_has(
        &sandbox.stderr("v.spv --known state.level=high -o known.spv", 1),
        "`high` does not fit `state.level`",
    );
    assert_has(&sandbox.stderr("v.spv --known 0:=1 -o known.spv", 2), "`0:` is not a place");

    // Below a folder, it applies to the modules that have the place.
    ["v.spv", "f.spv"].into_iter().for_each(|name| sandbox.write(&format!("all/{name}"), sandbox.read(name)));
    sandbox.stdout("all -o out --known state.level=1.5");
    assert_eq!(sandbox.read("out/v.spv"), sandbox.read("known.spv"));
    assert_has(
        &sandbox.stderr("all -o none --known state.mode=1", 1),
        "no module below this folder has a place `state.mode`",
    );
}

#[test]
fn each_entry_of_a_list_is_a_variant() {
    let sandbox = Sandbox::default();
    sandbox.write("list.json", "\u{feff}{\"six\": {\"GAIN\": 6, \"CLAMP\": true}, \"plain\": {}, \"again\": {\"0\": \"0x6\", \"1\": 1}}");
    let table = sandbox.stdout("variants in.spv list.json -o out -Os --verify --strip-debug");
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    let sameness: Vec<[&str; 2]> = rows[1..4].iter().map(|row| [row[0], row[3]]).collect();
    assert_eq!(sameness, [["six", "-"], ["plain", "-"], ["again", "six"]], "{table}");
    assert_eq!(rows[1][2], sandbox.read("out/six.spv").len().to_string());
    assert_has(&table, "3 variants, 2 different");
    sandbox.stdout("in.spv --spec GAIN=6 --spec CLAMP=true -Os --strip-debug --canonicalize-ids -o six.spv");
    assert_eq!(sandbox.read("out/six.spv"), sandbox.read("six.spv"));
}

#[test]
fn each_makes_every_combination() {
    let sandbox = with_stages();
    let lines =
        sandbox.stdout("variants in.spv --each GAIN=2,4 --each CLAMP=false,true --spec GAIN=9 -o out --json");
    let names = ["GAIN-2_CLAMP-false", "GAIN-2_CLAMP-true", "GAIN-4_CLAMP-false", "GAIN-4_CLAMP-true"];
    assert_eq!(sandbox.list("out"), names.map(|name| format!("{name}.spv")));
    let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!(
        [&last["name"], &last["same_as"], &last["read"]],
        [&json!(names[3]), &Value::Null, &json!(["GAIN", "CLAMP"])]
    );

    sandbox.stdout("variants v.spv --each level=1,2.5 -o levels");
    assert_has(&sandbox.stdout("dis levels/level-2.5.spv"), "OpConstant %float 2.5");
}

#[test]
fn a_bad_entry_does_not_stop_the_rest_or_leave_the_folder() {
    let sandbox = Sandbox::default();
    let outside = sandbox.path("outside").to_str().unwrap().to_owned();
    let list = format!(
        r#"{{"../up": {{}}, {outside:?}: {{}}, "a\\b": {{}}, "": {{}}, "misspelt": {{"GIAN": 1}}, "unfit": {{"GAIN": -1}},
            "null": {{"GAIN": null}}, "odd": 3, "good": {{}}, "good": {{"GAIN": 4}}}}"#
    );
    sandbox.write("list.json", list);
    let errors = sandbox.stderr("variants in.spv list.json -o out", 1);
    for part in [
        "`../up`: its name is not",
        "`misspelt`: no specialization constant is named `GIAN`",
        "`good`: an earlier",
        "9 of 10 variants failed",
    ] {
        assert_has(&errors, part);
    }
    assert_eq!(
        (sandbox.list("."), sandbox.list("out")),
        (["in.spv", "in.spvasm", "list.json", "out"].map(String::from).into(), vec!["good.spv".into()])
    );

    sandbox.write("list.json", r#"{"in": {}}"#);
    assert_has(&sandbox.stderr("variants in.spv list.json -o .", 1), "is an input of this run");
    sandbox.write("list.json", "[1]");
    assert_has(&sandbox.stderr("variants in.spv list.json -o out", 1), "list.json: invalid type");
}

#[test]
fn link_writes_each_stage_under_its_own_name() {
    let sandbox = with_stages();
    sandbox.stdout("link v.spv f.spv -o out --known state.level=1.5 --validate -Os");
    assert_has(&sandbox.stdout("dis out/f.spv"), "OpConstant %float 3");
    assert!(!sandbox.stdout("dis out/v.spv").contains("Location"));

    let mismatch =
        "f.spv: the Fragment shader reads f32 at location 2, where the Vertex shader has no output";
    assert_has(&sandbox.stderr("link out/v.spv f.spv -o none", 1), mismatch);
    assert_has(
        &sandbox.stderr("link both.spvasm f.spv -o none", 1),
        "both.spvasm: a stage must have exactly one entry point",
    );
    assert_has(&sandbox.stderr("link v.spv out/v.spv -o none", 2), "which is another stage's");
    assert!(!sandbox.path("none").exists());
}
