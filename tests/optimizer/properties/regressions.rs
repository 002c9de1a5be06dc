//! The faults that the properties have found, cut down.

use spirv_fold::passes::Builtin::{FoldSpecConstants, MergeBlocks, Simplify};
use spirv_fold::{Module, Options, fold};

use spirv_fold_testing::before_after;

#[test]
fn stay_fixed() {
    let passes = [FoldSpecConstants, MergeBlocks, Simplify];
    before_after::run_file("optimizer/properties/regressions.spvasm", &Options::new(), &passes);
}

/// The sum could join the loop's header or the switch, and only with the switch does it share one scope.
#[test]
fn blocks_are_joined_as_a_second_fold_would_join_them() {
    let module = Module::from_text(
        r#"OpCapability Shader
           OpExtension "SPV_KHR_non_semantic_info"
           %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
           OpMemoryModel Logical GLSL450
           OpEntryPoint GLCompute %main "main"
           OpExecutionMode %main LocalSize 1 1 1
           %name = OpString "main"
           %void = OpTypeVoid
           %action = OpTypeFunction %void
           %bool = OpTypeBool
           %uint = OpTypeInt 32 0
           %false = OpConstantFalse %bool
           %one = OpConstant %uint 1
           %open = OpSpecConstant %uint 1
           %source = OpExtInst %void %debug DebugSource %name
           %unit = OpExtInst %void %debug DebugCompilationUnit %one %one %source %one
           %main = OpFunction %void None %action
           %entry = OpLabel
           OpBranch %outer
           %outer = OpLabel
           %scope = OpExtInst %void %debug DebugScope %unit
           %sum = OpIAdd %uint %open %one
           OpLoopMerge %end %latch None
           OpBranch %inner
           %inner = OpLabel
           OpLoopMerge %after %inner None
           OpBranchConditional %false %inner %after
           %after = OpLabel
           %again = OpExtInst %void %debug DebugScope %unit
           OpSelectionMerge %join None
           OpSwitch %sum %join 1 %leave
           %leave = OpLabel
           OpReturn
           %join = OpLabel
           OpBranch %latch
           %latch = OpLabel
           OpBranch %outer
           %end = OpLabel
           OpUnreachable
           OpFunctionEnd"#,
    )
    .unwrap();
    let once = fold(&module.to_words(), &Options::new()).unwrap();
    assert_eq!(Module::from_words(&once).unwrap().to_text().matches("DebugScope").count(), 1);
    assert_eq!(fold(&once, &Options::new()).unwrap(), once);
}

#[test]
fn an_argument_that_points_to_another_type_is_not_taken_for_the_parameter() {
    let module = Module::from_text(
        r#"OpCapability Shader
           OpMemoryModel Logical GLSL450
           OpEntryPoint Fragment %main "main" %out
           OpExecutionMode %main OriginUpperLeft
           %void = OpTypeVoid
           %uint = OpTypeInt 32 0
           %float = OpTypeFloat 32
           %to_uint = OpTypePointer Function %uint
           %to_float = OpTypePointer Function %float
           %output = OpTypePointer Output %float
           %action = OpTypeFunction %void
           %reader = OpTypeFunction %void %to_float
           %one = OpConstant %uint 1
           %out = OpVariable %output Output
           %main = OpFunction %void None %action
           %entry = OpLabel
           %argument = OpVariable %to_uint Function %one
           %call = OpFunctionCall %void %callee %argument
           OpReturn
           OpFunctionEnd
           %callee = OpFunction %void None %reader
           %parameter = OpFunctionParameter %to_float
           %start = OpLabel
           %value = OpLoad %float %parameter
           OpStore %out %value
           OpReturn
           OpFunctionEnd"#,
    )
    .unwrap();
    let folded = fold(&module.to_words(), &Options::new()).unwrap();
    assert!(Module::from_words(&folded).unwrap().to_text().contains("OpLoad"));
}
