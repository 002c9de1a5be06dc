//! Operands that may be computed, but that validation would reject as some constants.

use spirv_fold::{Level, Module, Options, Pipeline, Specialization};

const KERNEL: &str = "OpCapability Addresses\nOpCapability Kernel\nOpCapability Groups
    OpMemoryModel Physical32 OpenCL\nOpEntryPoint Kernel %main \"main\" %a %b";
const MESH: &str = "OpCapability MeshShadingEXT\nOpExtension \"SPV_EXT_mesh_shader\"
    OpMemoryModel Logical GLSL450\nOpEntryPoint MeshEXT %main \"main\" %a %b
    OpExecutionMode %main LocalSize 1 1 1\nOpExecutionMode %main OutputTrianglesEXT
    OpExecutionMode %main OutputVertices 3\nOpExecutionMode %main OutputPrimitivesEXT 1";
const UNTYPED: &str = "OpCapability Shader\nOpCapability UntypedPointersKHR
    OpExtension \"SPV_KHR_untyped_pointers\"\nOpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main \"main\" %a %b\nOpExecutionMode %main LocalSize 1 1 1";

/// Whether the operand `%n` of `user` is a constant in the end. It is `value`, which comes by each way in turn.
fn becomes_constant(header: &str, user: &str, value: u32) -> bool {
    let ways = [
        ("", "%n = OpIAdd %uint %k %u0", Level::Fold),
        ("%n = OpSpecConstant %uint VALUE", "", Level::Fold),
        (
            "",
            "%call = OpFunctionCall %void %f %k\nOpReturn\nOpFunctionEnd
            %f = OpFunction %void None %unary\n%n = OpFunctionParameter %uint\n%start = OpLabel",
            Level::Speed,
        ),
    ];
    let answers = ways.map(|(declaration, code, level)| {
        let declaration = declaration.replace("VALUE", &value.to_string());
        let text = format!(
            "; Version: 1.4\n{header}\n%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%u0 = OpConstant %uint 0
            %k = OpConstant %uint {value}\n{declaration}\n%two = OpConstant %uint 2
            %shared = OpTypePointer Workgroup %uint\n%a = OpVariable %shared Workgroup\n%b = OpVariable %shared Workgroup
            %signature = OpTypeFunction %void\n%unary = OpTypeFunction %void %uint
            %main = OpFunction %void None %signature\n%entry = OpLabel\n{code}\n{user}\nOpReturn\nOpFunctionEnd"
        );
        let mut module = Module::from_text(&text).unwrap();
        let options = Options::new().level(level).specialization(Specialization::new().freeze_rest(true));
        Pipeline::new(&options).run(&mut module).unwrap();
        let listing = module.to_text();
        let op = user.split(' ').find(|word| word.starts_with("Op")).unwrap();
        let after_op = |line: &'_ str| line.split(' ').skip_while(|&word| word != op).map(String::from).collect::<Vec<_>>();
        let at = after_op(user.lines().next().unwrap()).iter().position(|word| word == "%n").unwrap();
        let line = listing.lines().map(after_op).find(|words| !words.is_empty()).unwrap();
        line[at].starts_with("%uint_")
    });
    assert!(answers.iter().all(|&answer| answer == answers[0]), "{user} with {value}: {answers:?}");
    answers[0]
}

#[test]
fn a_value_becomes_a_constant_operand_only_if_that_is_valid() {
    for (header, user, allowed, forbidden) in [
        (MESH, "OpSetMeshOutputsEXT %n %u0", 3, 4),
        (MESH, "OpSetMeshOutputsEXT %u0 %n", 1, 2),
        (UNTYPED, "OpCopyMemorySized %a %b %n", 4, 3),
        (KERNEL, "OpMemoryBarrier %n %two", 4, 24),
        (KERNEL, "OpMemoryBarrier %two %n", 0x104, 0x106),
        (KERNEL, "OpMemoryBarrier %two %n", 0x202, 0x42),
        (KERNEL, "OpControlBarrier %n %two %u0", 1, 7),
        (KERNEL, "OpAtomicStore %a %two %n %u0", 4, 2),
        (KERNEL, "%r = OpAtomicLoad %uint %a %two %n", 2, 4),
        (KERNEL, "%r = OpAtomicCompareExchange %uint %a %two %two %n %u0 %two", 2, 8),
        (KERNEL, "%r = OpGroupIAdd %uint %n Reduce %two\nOpAtomicStore %a %two %u0 %r", 3, 1),
    ] {
        assert!(becomes_constant(header, user, allowed), "{user} with {allowed}");
        assert!(!becomes_constant(header, user, forbidden), "{user} with {forbidden}");
    }
    assert!(becomes_constant(KERNEL, "OpCopyMemorySized %a %b %n", 3));
}
