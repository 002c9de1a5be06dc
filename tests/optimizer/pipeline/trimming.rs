//! Removing entry points, bindings, interface variables and capabilities on request.

use spirv_fold::passes::Builtin::{self, *};
use spirv_fold::validate::{self, validate};
use spirv_fold::{Options, Pipeline, Prepared, Specialization, fold, text};
use spirv_fold_testing::external;

use super::{assert_holds, compile, compile_with, fold_then, read, valid_text};

const ALL: [Builtin; 4] = [RemoveUnusedBindings, RemoveUnusedInterface, CanonicalizeIds, TrimCapabilities];

const TWO_ENTRY_POINTS: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %vertex "vertex" %attribute %idle %varying
    OpEntryPoint Fragment %fragment "fragment" %colour %block
    OpExecutionMode %fragment OriginUpperLeft
    OpName %helper "helper"
    OpName %idle "idle"
    OpName %Block "Block"
    OpDecorate %attribute Location 0
    OpDecorate %idle Location 1
    OpDecorate %varying Location 0
    OpDecorate %colour Location 0
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpDecorate %block DescriptorSet 0
    OpDecorate %block Binding 3
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %float = OpTypeFloat 32
    %Block = OpTypeStruct %float
    %in = OpTypePointer Input %float
    %out = OpTypePointer Output %float
    %uniform = OpTypePointer Uniform %Block
    %attribute = OpVariable %in Input
    %idle = OpVariable %in Input
    %varying = OpVariable %out Output
    %colour = OpVariable %out Output
    %block = OpVariable %uniform Uniform
    %vertex = OpFunction %void None %action
    %1 = OpLabel
    %value = OpLoad %float %attribute
    OpStore %varying %value
    OpReturn
    OpFunctionEnd
    %fragment = OpFunction %void None %action
    %2 = OpLabel
    %call = OpFunctionCall %void %helper
    OpReturn
    OpFunctionEnd
    %helper = OpFunction %void None %action
    %3 = OpLabel
    %whole = OpLoad %Block %block
    %part = OpCompositeExtract %float %whole 0
    OpStore %colour %part
    OpReturn
    OpFunctionEnd
"#;

#[test]
fn one_entry_point_stays_with_what_it_uses_or_lists() {
    let words = text::assemble(TWO_ENTRY_POINTS).unwrap();
    let only = |name| {
        let options = Options::new().entry_point(name);
        let prepared = Prepared::new(&words, &options).unwrap().specialize(&Specialization::new()).unwrap();
        [Pipeline::empty(&options).fold(&words).unwrap().0, prepared].map(|words| {
            validate(&read(&words), &validate::Options::default()).unwrap();
            read(&words).to_text()
        })
    };
    for text in only("vertex") {
        assert_holds(
            &text,
            &["OpEntryPoint Vertex", "%idle = "],
            &["Fragment", "OriginUpperLeft", "helper", "Block", "Binding"],
        );
    }
    for text in only("fragment") {
        assert_holds(&text, &["OriginUpperLeft", "%helper = ", "Binding 3"], &["Vertex", "Input"]);
    }
    let error = fold(&words, &Options::new().entry_point("main")).unwrap_err();
    assert_eq!(error.to_string(), "no entry point is named `main`; the module has `vertex`, `fragment`");
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn what_a_variant_has_switched_off_goes_on_request() {
    let source = "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_shader_16bit_storage : require
        #extension GL_EXT_shader_realtime_clock : require
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(constant_id = 0) const bool DETAIL = false;
        layout(binding = 0) uniform sampler2D base;
        layout(binding = 1) uniform sampler1D details[];
        layout(binding = 2) uniform Weights { float16_t weight; };
        layout(location = 0) in vec2 uv;
        layout(location = 1) flat in int layer;
        layout(location = 0) out vec4 colour;
        void main() {
            colour = texture(base, uv);
            if (subgroupElect()) colour.a = 0.0;
            if (DETAIL) {
                colour *= texture(details[nonuniformEXT(layer)], dFdxFine(uv.x)) * float(weight);
                colour.x = float(sqrt(double(subgroupAdd(colour.y)))) + float(clockRealtime2x32EXT().x);
            }
        }";
    let gone = [
        "Binding 1",
        "Binding 2",
        "Location 1",
        "Float64",
        "16BitAccess",
        "NonUniformIndexing",
        "ShaderNonUniform",
    ];
    let gone =
        [&gone[..], &["Sampled1D", "DerivativeControl", "GroupNonUniformArithmetic", "SPV_KHR_shader_clock"]]
            .concat();
    for flags in [&[][..], &["-gV"]] {
        let words = compile_with("frag", flags, source);
        let variant = |detail: bool, passes| {
            valid_text(&fold_then(&words, &Options::new().specialize(0, detail), passes))
        };
        assert_holds(&variant(false, &[]), &gone, &[]);
        assert_holds(&variant(true, &ALL), &gone, &[]);
        assert_holds(
            &variant(false, &ALL),
            &["Binding 0", "Location 0", "OpCapability GroupNonUniform\n"],
            &gone,
        );
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_capability_that_was_only_implied_is_declared() {
    let words = compile(
        "comp",
        "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        #extension GL_EXT_shader_atomic_int64 : require
        layout(constant_id = 0) const bool ATOMIC = false;
        layout(binding = 0) buffer Data { uint64_t sum; };
        void main() { if (ATOMIC) atomicAdd(sum, 1ul); else sum++; }",
    );
    let words = text::assemble(&read(&words).to_text().replace("OpCapability Int64\n", "\n")).unwrap();
    let variant = |atomic: bool| {
        valid_text(&fold_then(&words, &Options::new().specialize(0, atomic), &[TrimCapabilities]))
    };
    assert_holds(&variant(false), &["OpCapability Int64\n"], &["Int64Atomics"]);
    assert_holds(&variant(true), &["Int64Atomics"], &["OpCapability Int64\n"]);
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn narrow_storage_stays_for_the_buffers_that_hold_it() {
    let words = compile(
        "comp",
        "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(constant_id = 0) const bool SCALES = false;
        layout(binding = 0) buffer Data { f16vec2 values[]; };
        layout(binding = 1) uniform Scale { float16_t scale; };
        void main() { values[0] += SCALES ? values[1] * scale : values[1]; }",
    );
    let words =
        text::assemble(&read(&words).to_text().replace("OpCapability StorageBuffer16BitAccess\n", "\n"))
            .unwrap();
    let variant = valid_text(&fold_then(&words, &Options::new().specialize(0, false), &ALL));
    assert_holds(
        &variant,
        &["OpCapability StorageBuffer16BitAccess", "OpCapability Float16"],
        &["UniformAnd"],
    );
}

#[test]
#[ignore = "needs the corpora and spirv-val"]
fn trimmed_modules_of_the_corpora_are_valid() {
    let flags = &["--target-env", "vulkan1.3", "--scalar-block-layout"];
    let shaders = external::corpora().into_iter().filter(|&corpus| corpus != "clc");
    for path in shaders.flat_map(|corpus| external::sample(corpus, 150)) {
        let words = external::read_words(&path);
        let options = Options::new().freeze_spec_constants(true);
        // The defaults of some are placeholders that make no valid module.
        if fold(&words, &options).is_ok_and(|folded| external::spirv_val(&folded, flags).is_ok()) {
            assert_eq!(
                external::spirv_val(&fold_then(&words, &options, &ALL), flags),
                Ok(()),
                "{}",
                path.display()
            );
        }
    }
}
