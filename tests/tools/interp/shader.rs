//! Small modules, from the lines that matter.

use spirv_fold::Module;
use spirv_fold::interp::{CheckOptions, Comparison, RunError, RunOptions, Verdict, check, run};

const DECLARATIONS: &str = r#"
%void = OpTypeVoid
%bool = OpTypeBool
%u8 = OpTypeInt 8 0
%u16 = OpTypeInt 16 0
%uint = OpTypeInt 32 0
%u64 = OpTypeInt 64 0
%half = OpTypeFloat 16
%float = OpTypeFloat 32
%double = OpTypeFloat 64
%uvec3 = OpTypeVector %uint 3
%vec2 = OpTypeVector %float 2
%mat2 = OpTypeMatrix %vec2 2
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%u3 = OpConstant %uint 3
%u4 = OpConstant %uint 4
%f1 = OpConstant %float 1
%undef = OpUndef %uint
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%block_ptr = OpTypePointer StorageBuffer %block
%word_ptr = OpTypePointer StorageBuffer %uint
%local_ptr = OpTypePointer Function %uint
%index_ptr = OpTypePointer Input %uint
%main_type = OpTypeFunction %void
%buffer = OpVariable %block_ptr StorageBuffer
%index_in = OpVariable %index_ptr Input
"#;

/// A compute shader with `lines`, which may be separated by `;`. Modes, decorations, types,
/// constants and global variables among them go where they belong.
///
/// The code finds the first three words of the buffer in `%x`, `%y` and `%z`, the same as floats in
/// `%fx`, `%fy` and `%fz`, and its local index in `%i`. `store N %value` stores any 32-bit value.
pub fn shader(lines: &str) -> Module {
    let [mut modes, mut decorations, mut globals, mut locals, mut code] = [const { String::new() }; 5];
    for (number, line) in lines.split([';', '\n']).map(str::trim).enumerate() {
        let is_global =
            ["= OpType", "= OpConstant", "= OpSpec", "= OpVariable"].iter().any(|op| line.contains(op));
        let section = match line {
            _ if line.starts_with("OpExecutionMode") => &mut modes,
            _ if line.contains("Decorate ") => &mut decorations,
            _ if line.contains("= OpVariable") && line.contains(" Function") => &mut locals,
            _ if is_global => &mut globals,
            _ => &mut code,
        };
        *section += &match line.split(' ').collect::<Vec<_>>()[..] {
            ["store", at, value] => format!(
                "%at{number} = OpAccessChain %word_ptr %buffer %u0 {at}
                 %word{number} = OpBitcast %uint {value}
                 OpStore %at{number} %word{number}\n"
            ),
            _ => format!("{line}\n"),
        };
    }
    if !modes.contains("LocalSize") {
        modes += "OpExecutionMode %main LocalSize 1 1 1\n";
    }
    let load = |(at, name)| {
        format!(
            "%{name}_at = OpAccessChain %word_ptr %buffer %u0 %u{at}
             %{name} = OpLoad %uint %{name}_at
             %f{name} = OpBitcast %float %{name}\n"
        )
    };
    let loads: String = ["x", "y", "z"].into_iter().enumerate().map(load).collect();
    let text = format!(
        r#"OpCapability Shader
        %glsl = OpExtInstImport "GLSL.std.450"
        %cl = OpExtInstImport "OpenCL.std"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        {modes}
        OpDecorate %words ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        OpDecorate %index_in BuiltIn LocalInvocationIndex
        {decorations} {DECLARATIONS} {globals}
        %main = OpFunction %void None %main_type
        %entry = OpLabel
        {locals} {loads}
        %i = OpLoad %uint %index_in
        {code}
        OpReturn
        OpFunctionEnd"#
    );
    Module::from_text(&text).unwrap_or_else(|error| panic!("{lines}: {error}"))
}

/// The first buffer after a run on `input`, with `None` for an undefined word.
pub fn execute(lines: &str, input: &[u32]) -> Result<Vec<Option<u32>>, RunError> {
    let output = run(&shader(lines), &RunOptions::new().buffer(0, 0, input).fuel(100_000))?;
    let buffer = &output.buffers()[0];
    let defined = |(at, &word)| (!buffer.undefined_words().contains(&at)).then_some(word);
    Ok(buffer.words().iter().enumerate().map(defined).collect())
}

#[track_caller]
pub fn assert_modules(a: &Module, b: &Module, options: &CheckOptions, verdict: Verdict) -> Comparison {
    let comparison = check(a, b, options).unwrap();
    assert_eq!(comparison.verdict(), verdict, "{comparison}");
    comparison
}

#[track_caller]
pub fn assert_verdict(a: &str, b: &str, verdict: Verdict) -> Comparison {
    assert_modules(&shader(a), &shader(b), &CheckOptions::new(), verdict)
}
