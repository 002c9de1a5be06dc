//! Faults that only a pass can make, as the reader refuses them.

use spirv::Op;

use super::{Options, validate};
use crate::grammar::Section;
use crate::ir::{Block, Id, Module};

const SOURCE: &str = "
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %1 \"main\"
    OpName %8 \"named\"
    %2 = OpTypeVoid
    %3 = OpTypeFunction %2
    %4 = OpTypeInt 32 1
    %5 = OpConstant %4 1
    %1 = OpFunction %2 None %3
    %6 = OpLabel
    %7 = OpSNegate %4 %5
    %8 = OpSNegate %4 %7
    OpBranch %9
    %9 = OpLabel
    OpReturn
    OpFunctionEnd";

#[track_caller]
fn assert_breaks(rule: &str, edit: impl FnOnce(&mut Module, &mut Vec<Block>)) {
    let mut module = Module::from_text(SOURCE).unwrap();
    assert_eq!(validate(&module, &Options::default()), Ok(()));
    module.edit_function(0, |module, function| edit(module, &mut function.blocks));
    let error = validate(&module, &Options::default()).unwrap_err();
    assert!(error.rule().contains(rule), "{error}");
}

#[test]
fn a_removed_instruction_defines_nothing() {
    assert_breaks("%7 is not defined", |_, blocks| _ = blocks[0].insts.remove(0));
    assert_breaks("%8 is not defined", |_, blocks| _ = blocks[0].insts.remove(1));
    assert_breaks("%9 is not defined", |_, blocks| blocks.truncate(1));
    assert_breaks("%5 is not defined", |module, _| module.section_mut(Section::Globals).truncate(3));
}

#[test]
fn definitions_come_once_and_first() {
    assert_breaks("%7 is used before", |_, blocks| blocks[0].insts.swap(0, 1));
    assert_breaks("%4 is used before", |module, _| module.section_mut(Section::Globals).swap(2, 3));
    assert_breaks("%7 is defined twice", |module, blocks| blocks[1].insts.insert(0, module.def_id(Id(7))));
}

#[test]
fn blocks_keep_their_form() {
    assert_breaks("is empty", |_, blocks| blocks[1].insts.clear());
    assert_breaks("end with a terminator", |_, blocks| blocks[0].insts.truncate(2));
    assert_breaks("last of its block", |module, blocks| {
        blocks[1].insts.push(module.create_statement(Op::Return, &[]))
    });
    assert_breaks("%7 must be a block", |module, blocks| module.set_word(blocks[0].terminator(), 0, 7));
    assert_breaks("cannot stand in a block", |module, blocks| {
        blocks[1].insts.insert(0, module.create_value(Op::ConstantNull, Id(4), &[]).0)
    });
}
