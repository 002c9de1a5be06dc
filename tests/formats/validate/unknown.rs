//! A capability that is newer than our grammar excuses what it may bring, and nothing else.

use spirv_fold::Module;
use spirv_fold::text::assemble;
use spirv_fold::validate::{Options, State};

use super::verdict;

const CAPABILITY: &str = "OpCapability !60000";

/// It has an unknown built-in, type, instruction and terminator.
const SOURCE: &str = r#"
    OpCapability Shader
    OpCapability !60000
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main" %input
    OpDecorate %input BuiltIn !60001
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    OpUnknown(60002, 3) %novel %uint
    %to_novel = OpTypePointer Function %novel
    %to_input = OpTypePointer Input %uint
    %input = OpVariable %to_input Input
    %main = OpFunction %void None %fn
    %entry = OpLabel
    %local = OpVariable %to_novel Function
    %given = OpLoad %uint %input
    %held = OpLoad %novel %local
    %twice = OpIAdd %novel %held %held
    OpUnknown(60003, 4) %uint %made %twice
    %sum = OpIAdd %uint %made %given
    OpReturn
    OpFunctionEnd
    %other = OpFunction %void None %fn
    %start = OpLabel
    OpUnknown(60004, 1)
    OpFunctionEnd"#;

fn check(source: &str) -> Result<(), String> {
    verdict(&assemble(source).unwrap(), "vulkan1.3")
}

#[test]
fn what_it_may_bring_is_passed_over() {
    assert_eq!(check(SOURCE), Ok(()));
    let module = Module::from_text(SOURCE).unwrap();
    assert!(State::new(&module, &Options::default()).unknown_capabilities().eq([60000]));
}

#[test]
fn the_rest_is_checked() {
    let error = check(&SOURCE.replace("OpIAdd %uint", "OpFAdd %uint")).unwrap_err();
    assert!(error.contains("float type") && error.contains("capability 60000 is not known"), "{error}");
}

#[test]
fn without_it_nothing_is_excused() {
    let error = check(&SOURCE.replace(CAPABILITY, "")).unwrap_err();
    assert!(error.contains("60001 is not a known BuiltIn"), "{error}");
}
