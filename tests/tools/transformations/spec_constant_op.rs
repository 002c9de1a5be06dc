//! `add-spec-constant-op`

use spirv_fold::fuzz::Transformation;
use spirv_fold::ir::Id;
use spirv_fold::spirv::Op;

use super::Subject;

const SHADER: &str =
    "OpCapability Shader\nOpCapability Linkage\nOpCapability Int64\nOpMemoryModel Logical GLSL450";
const KERNEL: &str = "OpCapability Kernel\nOpCapability Addresses\nOpCapability Linkage\nOpCapability Int64\nOpMemoryModel Physical64 OpenCL";

fn subject(version: &str, preamble: &str) -> Subject {
    Subject::new(format!(
        "; Version: {version}
         {preamble}
         %bool = OpTypeBool
         %uint = OpTypeInt 32 0
         %ulong = OpTypeInt 64 0
         %float = OpTypeFloat 32
         %uvec2 = OpTypeVector %uint 2
         %fn = OpTypeFunction %uint
         %yes = OpSpecConstantTrue %bool
         %n = OpSpecConstant %uint 4
         %two = OpConstant %uint 2
         %f = OpConstant %float 1.5
         %v = OpSpecConstantComposite %uvec2 %n %two
         %function = OpFunction %uint None %fn
         %entry = OpLabel
         %local = OpIAdd %uint %n %two
         OpReturnValue %local
         OpFunctionEnd"
    ))
}

/// Whether `%1000 = OpSpecConstantOp %ty op operands` can be added. Numbers are literals.
fn adds(subject: &Subject, ty: &str, op: Op, operands: &str) -> bool {
    let word = |operand: &str| operand.parse().unwrap_or_else(|_| subject.id(operand).word());
    let words: Vec<u32> = operands.split_whitespace().map(word).collect();
    let record = Transformation::add_spec_constant_op(Id::new(1000), subject.id(ty), op, words.clone());
    assert_eq!(record.fresh_ids(), [Id::new(1000)]);
    let Some(module) = subject.after(&record) else { return false };
    let added = module.inst(*module.globals().last().unwrap());
    assert_eq!((added.op(), added.result_id()), (Op::SpecConstantOp, Some(Id::new(1000))));
    assert_eq!(
        (added.result_type(), added.operands()),
        (Some(subject.id(ty)), &[&[op as u32], &words[..]].concat()[..])
    );
    true
}

#[test]
fn the_type_and_operands_must_suit_the_opcode() {
    let shader = subject("1.0", SHADER);
    for (ty, op, operands, expected) in [
        ("uint", Op::IAdd, "n two", true),
        ("bool", Op::ULessThan, "n two", true),
        ("uint", Op::Select, "yes n two", true),
        ("uint", Op::CompositeExtract, "v 1", true),
        ("uvec2", Op::CompositeInsert, "two v 0", true),
        ("uvec2", Op::VectorShuffle, "v v 3 0", true),
        ("ulong", Op::SConvert, "n", true),
        ("uint", Op::IAdd, "n", false),
        ("uint", Op::IAdd, "n two two", false),
        ("uint", Op::IAdd, "n f", false),
        ("uint", Op::IAdd, "n v", false),
        ("uint", Op::IAdd, "n uint", false),
        ("uint", Op::IAdd, "n local", false),
        ("uint", Op::IAdd, "n function", false),
        ("uint", Op::IAdd, "n 1000", false),
        ("uint", Op::IAdd, "n 4294967295", false),
        ("float", Op::IAdd, "n two", false),
        ("ulong", Op::IAdd, "n two", false),
        ("two", Op::IAdd, "n two", false),
        ("uint", Op::ULessThan, "n two", false),
        ("uint", Op::Select, "n n two", false),
        ("uint", Op::CompositeExtract, "v 2", false),
        ("uvec2", Op::VectorShuffle, "v v 4 0", false),
        ("uint", Op::SConvert, "n", false),
    ] {
        assert_eq!(adds(&shader, ty, op, operands), expected, "{ty} {op:?} {operands}");
    }
}

#[test]
fn the_version_and_capabilities_must_allow_the_opcode() {
    let subjects = [subject("1.3", SHADER), subject("1.4", SHADER), subject("1.0", KERNEL)];
    for (ty, op, operands, expected) in [
        ("ulong", Op::UConvert, "n", [false, true, true]),
        ("float", Op::QuantizeToF16, "f", [true, true, false]),
        ("float", Op::FAdd, "f f", [false, false, true]),
        ("float", Op::Bitcast, "n", [false, false, true]),
        ("bool", Op::FOrdEqual, "f f", [false; 3]),
        ("uint", Op::BitCount, "n", [false; 3]),
        ("uint", Op::Return, "", [false; 3]),
    ] {
        assert_eq!(subjects.each_ref().map(|subject| adds(subject, ty, op, operands)), expected, "{op:?}");
    }
}

#[test]
fn the_id_must_be_fresh() {
    let shader = subject("1.0", SHADER);
    for id in [shader.id("n"), shader.id("entry"), shader.id("local"), Id::new(0), Id::new(u32::MAX)] {
        let record =
            Transformation::add_spec_constant_op(id, shader.id("uint"), Op::Not, vec![shader.id("n").word()]);
        assert!(shader.after(&record).is_none(), "{id}");
    }
}
