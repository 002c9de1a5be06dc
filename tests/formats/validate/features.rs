//! For each feature and option, a module that is valid with it and invalid without.

use spirv_fold::Module;
use spirv_fold::ir::{FloatFormat, Id, Type};
use spirv_fold::spirv::{Capability, Op};
use spirv_fold::text::{Assembly, assemble};
use spirv_fold::validate::{Features, Options, State};

use super::{options, verdict};
use spirv_fold_testing::spirv_val::Reference;

/// What gives a module the feature.
#[derive(Clone, Copy)]
enum With {
    /// These instructions, after the capabilities.
    Declared(&'static str),
    /// The next version of SPIR-V.
    NextVersion,
    /// This environment and these flags, in place of the others.
    Flags(&'static str),
}

/// The parts of a compute shader. In each, ` / ` separates instructions.
#[derive(Clone, Copy)]
struct Pair {
    with: With,
    has: fn(&Features) -> bool,
    flags: &'static str,
    minor: u32,
    preamble: &'static str,
    interface: &'static str,
    mode: &'static str,
    annotations: &'static str,
    globals: &'static str,
    code: &'static str,
}

const PLAIN: Pair = Pair {
    with: With::NextVersion,
    has: |_| false,
    flags: "spv1.6",
    minor: 3,
    preamble: "",
    interface: "",
    mode: "OpExecutionMode %main LocalSize 1 1 1",
    annotations: "",
    globals: "",
    code: "",
};

const BLOCK: Pair = Pair {
    flags: "vulkan1.0",
    minor: 0,
    annotations: "OpDecorate %Block Block / OpDecorate %block DescriptorSet 0 / OpDecorate %block Binding 0
        OpMemberDecorate %Block 0 Offset 0 / OpMemberDecorate %Block 1 Offset 4",
    globals: "%Block = OpTypeStruct %float %vec2 / %ptr = OpTypePointer Uniform %Block / %block = OpVariable %ptr Uniform",
    ..PLAIN
};

const STRADDLING: &str = "%vec4 = OpTypeVector %float 4 / %Block = OpTypeStruct %float %vec4
    %ptr = OpTypePointer Uniform %Block / %block = OpVariable %ptr Uniform";

const LOCAL_SIZE_ID: Pair = Pair {
    has: Features::local_size_id,
    flags: "vulkan1.2",
    mode: "OpExecutionModeId %main LocalSizeId %two %two %two",
    ..PLAIN
};

const PAIRS: &[Pair] = &[
    Pair {
        with: With::Declared("OpCapability StorageBuffer8BitAccess"),
        has: |features| features.may_declare_int(8),
        minor: 5,
        globals: "%byte = OpTypeInt 8 0",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpCapability UniformAndStorageBuffer16BitAccess"),
        has: |features| features.may_declare_int(16),
        globals: "%short = OpTypeInt 16 0",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpExtension \"SPV_AMD_gpu_shader_half_float\""),
        has: |features| features.may_declare_float(FloatFormat::F16),
        globals: "%half = OpTypeFloat 16",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpCapability Int8"),
        has: |features| !features.is_limited_use(Type::Int { width: 8, signed: false }),
        minor: 5,
        preamble: "OpCapability StorageBuffer8BitAccess",
        globals: "%byte = OpTypeInt 8 0",
        code: "%a = OpUConvert %byte %two / %b = OpIAdd %byte %a %a",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpCapability Int16"),
        has: |features| !features.is_limited_use(Type::Int { width: 16, signed: false }),
        preamble: "OpCapability StorageBuffer16BitAccess",
        globals: "%short = OpTypeInt 16 0 / %a = OpConstant %short 1",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpCapability Float16"),
        has: |features| !features.is_limited_use(Type::Float(FloatFormat::F16)),
        preamble: "OpCapability StorageBuffer16BitAccess",
        globals: "%half = OpTypeFloat 16",
        code: "%a = OpConvertUToF %half %two",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpCapability StorageBuffer16BitAccess"),
        has: Features::free_fp_rounding_mode,
        flags: "vulkan1.1",
        preamble: "OpCapability Float16",
        annotations: "OpDecorate %a FPRoundingMode RTZ",
        globals: "%half = OpTypeFloat 16 / %x = OpConstant %float 0.1",
        code: "%a = OpFConvert %half %x",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpCapability VariablePointers"),
        has: Features::variable_pointers,
        globals: "%ptr = OpTypePointer Workgroup %uint / %shared = OpVariable %ptr Workgroup",
        code: "%a = OpSelect %ptr %true %shared %shared",
        ..PLAIN
    },
    Pair {
        with: With::Declared("OpExtension \"SPV_AMD_shader_ballot\""),
        has: Features::group_reduce_and_scans,
        preamble: "OpCapability Groups",
        code: "%a = OpGroupIAdd %uint %two Reduce %two",
        ..PLAIN
    },
    Pair {
        has: Features::select_between_composites,
        globals: "%Pair = OpTypeStruct %uint %float / %pair = OpConstantNull %Pair",
        code: "%a = OpSelect %Pair %true %pair %pair",
        ..PLAIN
    },
    Pair {
        has: Features::two_memory_operands,
        globals: "%ptr = OpTypePointer Function %uint",
        code: "%a = OpVariable %ptr Function / %b = OpVariable %ptr Function / OpCopyMemory %a %b Aligned 4 Volatile",
        ..PLAIN
    },
    Pair {
        has: |features| features.allows_spec_constant_op(Op::UConvert),
        preamble: "OpCapability Int64",
        globals: "%ulong = OpTypeInt 64 0 / %a = OpSpecConstantOp %ulong UConvert %two",
        ..PLAIN
    },
    Pair {
        has: Features::non_writable_function_and_private,
        annotations: "OpDecorate %a NonWritable",
        globals: "%ptr = OpTypePointer Private %uint / %a = OpVariable %ptr Private",
        ..PLAIN
    },
    Pair { with: With::Flags("vulkan1.2 --allow-localsizeid"), ..LOCAL_SIZE_ID },
    Pair { with: With::Flags("vulkan1.3"), ..LOCAL_SIZE_ID },
    Pair {
        with: With::Flags("vulkan1.0 --relax-block-layout"),
        has: Features::relaxed_block_layout,
        ..BLOCK
    },
    Pair { with: With::Flags("vulkan1.1"), has: Features::relaxed_block_layout, ..BLOCK },
    Pair {
        with: With::Flags("vulkan1.1 --scalar-block-layout"),
        has: |features| features.options().scalar_block_layout,
        flags: "vulkan1.1",
        globals: STRADDLING,
        ..BLOCK
    },
    Pair {
        with: With::Flags("vulkan1.0 --skip-block-layout"),
        has: |features| features.options().skip_block_layout,
        globals: STRADDLING,
        ..BLOCK
    },
    Pair {
        with: With::Flags("vulkan1.0 --uniform-buffer-standard-layout"),
        has: |features| features.options().uniform_buffer_standard_layout,
        annotations:
            "OpDecorate %Block Block / OpDecorate %block DescriptorSet 0 / OpDecorate %block Binding 0
            OpMemberDecorate %Block 0 Offset 0 / OpDecorate %array ArrayStride 4",
        globals: "%array = OpTypeArray %float %two / %Block = OpTypeStruct %array
            %ptr = OpTypePointer Uniform %Block / %block = OpVariable %ptr Uniform",
        ..BLOCK
    },
    Pair {
        with: With::Flags("vulkan1.2 --workgroup-scalar-block-layout"),
        has: |features| features.options().workgroup_scalar_block_layout,
        flags: "vulkan1.2 --scalar-block-layout",
        minor: 4,
        preamble: "OpCapability WorkgroupMemoryExplicitLayoutKHR / OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"",
        interface: "%block",
        annotations: "OpDecorate %Block Block / OpMemberDecorate %Block 0 Offset 0 / OpMemberDecorate %Block 1 Offset 4",
        globals: "%vec4 = OpTypeVector %float 4 / %Block = OpTypeStruct %float %vec4
            %ptr = OpTypePointer Workgroup %Block / %block = OpVariable %ptr Workgroup",
        ..PLAIN
    },
];

impl Pair {
    /// The module and its flags, with the feature or without.
    fn build(&self, is_enabled: bool) -> (Vec<u32>, &'static str) {
        let Pair { mut flags, mut minor, preamble, interface, mode, annotations, globals, code, .. } = *self;
        let mut declared = "";
        match self.with {
            _ if !is_enabled => {}
            With::Declared(text) => declared = text,
            With::NextVersion => minor += 1,
            With::Flags(others) => flags = others,
        }
        let text = format!(
            "; Version: 1.{minor}
            OpCapability Shader / {preamble} / {declared} / OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" {interface} / {mode} / {annotations}
            %void = OpTypeVoid / %fn = OpTypeFunction %void / %bool = OpTypeBool / %uint = OpTypeInt 32 0
            %float = OpTypeFloat 32 / %vec2 = OpTypeVector %float 2
            %true = OpConstantTrue %bool / %two = OpConstant %uint 2 / {globals}
            %main = OpFunction %void None %fn / %entry = OpLabel / {code} / OpReturn / OpFunctionEnd"
        );
        (assemble(&text.replace(" /", "\n")).unwrap(), flags)
    }
}

fn check_pairs(mut judge: impl FnMut(&[u32], &str) -> Result<(), String>) {
    for (index, pair) in PAIRS.iter().enumerate() {
        for is_enabled in [true, false] {
            let (words, flags) = pair.build(is_enabled);
            let features = Features::with_options(&Module::from_words(&words).unwrap(), &options(flags));
            assert_eq!((pair.has)(&features), is_enabled, "pair {index}");
            let given = judge(&words, flags);
            assert_eq!(given.is_ok(), is_enabled, "pair {index}: {given:?}");
        }
    }
}

#[test]
fn each_feature_decides_a_module() {
    check_pairs(verdict);
}

#[test]
#[ignore = "needs libSPIRV-Tools"]
fn spirv_val_agrees() {
    let mut reference = Reference::start();
    check_pairs(|words, flags| reference.verdict(words, flags).unwrap());
}

const TYPES: &str = "
    OpCapability Geometry
    OpCapability Linkage
    OpCapability StorageBuffer16BitAccess
    OpMemoryModel Logical GLSL450
    %int = OpTypeInt 32 1
    %half = OpTypeFloat 16
    %halves = OpTypeRuntimeArray %half
    %inner = OpTypeStruct %halves
    %pointer = OpTypePointer StorageBuffer %inner
    %outer = OpTypeStruct %int %pointer
    %minus = OpConstant %int -2
    %spec = OpSpecConstant %int 1";

fn with_state(test: impl FnOnce(&State<'_>, &dyn Fn(&str) -> Id)) {
    let (assembly, module) = (Assembly::new(TYPES).unwrap(), Module::from_text(TYPES).unwrap());
    test(&State::new(&module, &Options::default()), &|name| assembly.id(name).unwrap());
}

#[test]
fn the_state_answers_for_capabilities_types_and_constants() {
    with_state(|state, id| {
        assert!(state.features().has(Capability::Matrix), "Geometry implies Shader, which implies Matrix");
        assert!(!state.features().has(Capability::Kernel));
        for (ty, holds_array) in [("inner", true), ("outer", false)] {
            assert_eq!(state.contains_runtime_array(id(ty)), holds_array);
            assert_eq!(state.contains_float(id(ty), 16), holds_array);
            assert_eq!(state.contains_limited_use_type(id(ty)), holds_array);
            assert_eq!(state.contains_int(id(ty), 32), !holds_array);
            assert!(!state.contains_int(id(ty), 16));
            assert!(state.contains_type(id(ty), true, |part| part == id("half")));
        }
        assert_eq!(state.int_constant(id("minus")), Some(-2i64 as u64));
        assert_eq!(state.int_constant(id("spec")), None);
    });
}

#[test]
fn the_state_judges_an_instruction_before_it_is_added() {
    with_state(|state, id| {
        let (minus, int) = (id("minus").word(), Some(id("int")));
        let rule = |op, ty, operands: &[u32]| {
            state.check_instruction(op, ty, operands).map_err(|error| error.to_string())
        };
        assert_eq!(rule(Op::SpecConstantOp, int, &[Op::IAdd as u32, minus, minus]), Ok(()));
        assert_eq!(rule(Op::BitCount, int, &[minus]), Ok(()));
        for (op, ty, operands, part) in [
            (Op::SpecConstantOp, int, &[Op::BitCount as u32, minus][..], "cannot hold OpBitCount"),
            (Op::SpecConstantOp, int, &[Op::IAdd as u32, minus], "not the operands"),
            (Op::SNegate, int, &[999], "%999"),
            (Op::SNegate, None, &[minus], "has a result type"),
            (Op::SatConvertSToU, int, &[minus], "Kernel"),
            (Op::ConstantNull, Some(id("half")), &[], "Float16"),
        ] {
            let error = rule(op, ty, operands).unwrap_err();
            assert!(error.contains(part), "{error}");
        }
    });
}
