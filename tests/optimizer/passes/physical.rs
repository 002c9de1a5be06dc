//! An index of a physical pointer may lead out of its array into what lies beside it (§3.3.8).
//!
//! The interpreter reports such an access, so these tests look at the loads and stores that are left.

use spirv_fold::spirv::Op;
use spirv_fold::{Level, Module, Options, Pipeline};

/// A kernel with `uint v[2][2]`, a pointer `%last` to its last element, and an unknown `%i`.
const KERNEL: &str = "OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical32 OpenCL
OpEntryPoint Kernel %main \"main\"
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%u3 = OpConstant %uint 3
%row = OpTypeArray %uint %u2
%grid = OpTypeArray %row %u2
%zeros = OpConstantNull %grid
%to_uint = OpTypePointer Function %uint
%to_grid = OpTypePointer Function %grid
%global = OpTypePointer CrossWorkgroup %uint
%signature = OpTypeFunction %void %global %uint
%main = OpFunction %void None %signature
%out = OpFunctionParameter %global
%i = OpFunctionParameter %uint
%entry = OpLabel
%v = OpVariable %to_grid Function
OpStore %v %zeros
%last = OpAccessChain %to_uint %v %u1 %u1";

/// A shader with a reference `%r` to `{ uint first; uint row[2]; uint last; }`, and an unknown `%i`.
const SHADER: &str = "; Version: 1.5
OpCapability Shader
OpCapability PhysicalStorageBufferAddresses
OpMemoryModel PhysicalStorageBuffer64 GLSL450
OpEntryPoint GLCompute %main \"main\" %pushed
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %row ArrayStride 4
OpDecorate %record Block
OpMemberDecorate %record 0 Offset 0
OpMemberDecorate %record 1 Offset 4
OpMemberDecorate %record 2 Offset 12
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 1 Offset 8
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%row = OpTypeArray %uint %u2
%zeros = OpConstantNull %row
%record = OpTypeStruct %uint %row %uint
%to_uint = OpTypePointer PhysicalStorageBuffer %uint
%to_row = OpTypePointer PhysicalStorageBuffer %row
%to_record = OpTypePointer PhysicalStorageBuffer %record
%block = OpTypeStruct %to_record %uint
%to_block = OpTypePointer PushConstant %block
%pushed = OpVariable %to_block PushConstant
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%entry = OpLabel
%both = OpLoad %block %pushed
%r = OpCompositeExtract %to_record %both 0
%i = OpCompositeExtract %uint %both 1";

/// How many loads and stores are left of `code` at `level`.
fn accesses(opening: &str, code: &str, level: Level) -> [usize; 2] {
    let mut module = Module::from_text(&format!("{opening}\n{code}\nOpReturn\nOpFunctionEnd")).unwrap();
    let options = Options::new().level(level).validate_after_each_pass(Default::default());
    Pipeline::new(&options).run(&mut module).unwrap();
    [Op::Load, Op::Store].map(|op| module.instructions().filter(|&inst| module.inst(inst).op() == op).count())
}

/// The kernel, and the same with the variable's first value as its initializer.
fn kernels() -> [String; 2] {
    [KERNEL.into(), KERNEL.replace("Function\nOpStore %v %zeros", "Function %zeros")]
}

#[test]
fn a_store_into_one_row_may_reach_the_next() {
    for (kernel, level) in kernels().iter().flat_map(|kernel| [(kernel, Level::Fold), (kernel, Level::Speed)])
    {
        for (index, loads) in [("%i", 1), ("%u3", 1), ("%u1", 0)] {
            let code = format!(
                "OpStore %last %u2\n%p = OpAccessChain %to_uint %v %u0 {index}\nOpStore %p %i
                %a = OpLoad %uint %last\nOpStore %out %a"
            );
            assert_eq!(accesses(kernel, &code, level)[0], loads, "{index} at {level:?}");
        }
    }
}

#[test]
fn a_load_from_one_row_may_reach_the_next() {
    let code =
        "OpStore %last %i\n%p = OpAccessChain %to_uint %v %u0 %i\n%a = OpLoad %uint %p\nOpStore %out %a";
    for level in [Level::Fold, Level::Speed] {
        assert_eq!(kernels().map(|kernel| accesses(&kernel, code, level)), [[1, 3], [1, 2]], "{level:?}");
    }
}

#[test]
fn an_index_into_a_buffer_reference_may_reach_another_member() {
    for (index, loads) in [("%i", 2), ("%u2", 2), ("%u1", 1)] {
        let code = format!(
            "%last = OpAccessChain %to_uint %r %u2\nOpStore %last %u1 Aligned 4
            %p = OpAccessChain %to_uint %r %u1 {index}\nOpStore %p %u2 Aligned 4
            %a = OpLoad %uint %last Aligned 4\n%first = OpAccessChain %to_uint %r %u0\nOpStore %first %a Aligned 4"
        );
        assert_eq!(accesses(SHADER, &code, Level::Speed)[0], loads, "{index}");
    }
}

#[test]
fn and_then_a_store_to_the_whole_array_does_not_hide_it() {
    for (index, stores) in [("%i", 2), ("%u1", 1)] {
        let code = format!(
            "%p = OpAccessChain %to_uint %r %u1 {index}\nOpStore %p %u2 Aligned 4
            %all = OpAccessChain %to_row %r %u1\nOpStore %all %zeros Aligned 4"
        );
        assert_eq!(accesses(SHADER, &code, Level::Speed)[1], stores, "{index}");
    }
}
