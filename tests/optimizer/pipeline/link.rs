//! The stages of a pipeline, folded together.

use std::collections::BTreeSet;

use spirv_fold::{Level, Options, Pipeline, fold};
use spirv_fold_testing::{external, lavapipe};

use super::{LEVELS, assert_holds, compile, compile_with, file, read, valid_text};

fn link<const N: usize>(stages: [&[u32]; N], options: &Options) -> Result<[Vec<u32>; N], String> {
    let linked = Pipeline::new(options)
        .link(stages.map(read).into())
        .map_err(|error| format!("{}: {error}", error.stage))?;
    Ok(linked.into_iter().map(|(words, _)| words).collect::<Vec<_>>().try_into().unwrap())
}

/// The assembly of each stage after linking.
fn linked<const N: usize>(sources: [(&str, &str); N]) -> [String; N] {
    let stages = sources.map(|(stage, source)| compile(stage, source));
    link(stages.each_ref().map(Vec::as_slice), &Options::new()).unwrap().map(|words| valid_text(&words))
}

#[test]
#[ignore = "needs glslangValidator, spirv-val and lavapipe"]
fn linked_shaders_draw_the_same_pixels() {
    let sources =
        [("vert", file("examples/shaders/uber.vert")), ("frag", file("examples/shaders/uber.frag"))];
    let mut state: Vec<u32> = (0..19).map(|at| (0.1 + at as f32 / 23.0).to_bits()).collect();
    state.push(1);
    for (setting, level) in (0..8).zip(LEVELS.into_iter().cycle()) {
        let [has_fog, has_colours, is_flat] = [1, 2, 4].map(|bit| setting & bit != 0);
        let [vertex, fragment] = sources.each_ref().map(|(stage, source)| {
            let source = source
                .replace("(location = 1)", if is_flat { "(location = 1) flat" } else { "(location = 1)" });
            compile_with(stage, if setting == 0 { &["-gV"] } else { &[] }, &source)
        });
        let options =
            Options::new().level(level).specialize(0, 2).specialize(1, has_fog).specialize(3, has_colours);
        let options = options.freeze_spec_constants(true);
        let alone = [&vertex, &fragment].map(|words| fold(words, &options).unwrap());
        let together = link([&vertex, &fragment], &options.know("state.mode", 1)).unwrap();
        for text in together.each_ref().map(|words| valid_text(words)) {
            let has = |location: u32| text.contains(&format!("Location {location}"));
            assert_eq!([0, 1, 2, 3].map(has), [true, has_colours, has_fog, has_colours], "{text}");
        }
        let [expected, pixels] =
            [alone, together].map(|[vertex, fragment]| lavapipe::draw(&vertex, &fragment, &state));
        assert!(expected.iter().collect::<BTreeSet<_>>().len() > 3, "the picture is too plain to tell");
        // The driver's own interpolation of a constant may miss it in the last place. Linking gives it exactly.
        let worst = pixels.iter().zip(&expected).map(|(ours, theirs)| ours.abs_diff(*theirs)).max();
        assert!(worst <= Some(if is_flat { 0 } else { 2 }), "setting {setting} is {worst:?} places off");
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_constant_crosses_only_where_interpolation_keeps_it() {
    let [vertex, fragment] = linked([
        (
            "vert",
            "layout(location = 0) in float x;
            layout(location = 0) out float infinite;
            layout(location = 1) out float flat_infinite;
            layout(location = 2) out float per_sample;
            layout(location = 3) out float either;
            layout(location = 4) out vec3 partly;
            layout(location = 5, component = 1) out float packed;
            void main() {
                infinite = flat_infinite = uintBitsToFloat(0x7f800000u);
                per_sample = 2.0;
                either = 3.0;
                if (x > 0.0) either = 4.0;
                partly = vec3(x, x, 5.0);
                packed = 6.0;
            }",
        ),
        (
            "frag",
            "layout(location = 0) in float infinite;
            layout(location = 1) flat in float flat_infinite;
            layout(location = 2) sample in float per_sample;
            layout(location = 3) in float either;
            layout(location = 4) in vec3 partly;
            layout(location = 5, component = 1) centroid in float packed;
            layout(location = 0) out vec4 colour;
            void main() { colour = vec4(infinite * flat_infinite, per_sample, either, partly.z * packed); }",
        ),
    ]);
    assert_holds(
        &fragment,
        &["OpLoad %float %infinite", "OpLoad %float %per_sample", "%either", "%float_30"],
        &[],
    );
    for text in [vertex, fragment] {
        assert_holds(&text, &[], &["flat_infinite", "partly", "packed"]);
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_swizzle_takes_the_constant_lanes_of_a_vector_that_varies() {
    let [vertex, fragment] = linked([
        (
            "vert",
            "layout(location = 0) in float x;
            layout(location = 0) out vec3 tint;
            layout(location = 1) out vec3 mixed;
            void main() { tint = vec3(2.0, x, 3.0); mixed = vec3(4.0, x, 5.0); }",
        ),
        (
            "frag",
            "layout(location = 0) in vec3 tint;
            layout(location = 1) in vec3 mixed;
            layout(location = 0) out vec2 constant;
            layout(location = 1) out vec2 rest;
            void main() { constant = tint.zx; rest = mixed.xy; }",
        ),
    ]);
    assert_holds(
        &fragment,
        &["OpConstantComposite %v2float %float_3 %float_2", "OpLoad %v3float %mixed"],
        &["tint"],
    );
    assert_holds(&vertex, &["OpStore %mixed"], &["tint"]);
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn an_output_stays_if_anything_sees_it() {
    let [vertex, _] = linked([
        (
            "vert",
            "layout(location = 0) in vec4 x;
            layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out float recorded;
            layout(location = 1) out float read_back;
            layout(location = 2) out float unread;
            layout(location = 3) out Block { float first; float second[2]; } block;
            void main() {
                recorded = sin(x.x);
                read_back = cos(x.y);
                unread = tan(x.z);
                block.first = exp(x.w);
                block.second[0] = log(x.w);
                gl_Position = vec4(read_back);
                gl_PointSize = 2.0;
            }",
        ),
        (
            "frag",
            "layout(location = 3) in Block { float first; float second[2]; } block;
            layout(location = 9) in float idle;
            layout(location = 0) out float colour;
            void main() { colour = block.second[int(gl_FragCoord.x)]; }",
        ),
    ]);
    assert_holds(&vertex, &["Sin", "Cos", "Log", "%float_2"], &["Tan", "Exp", "unread"]);
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn constants_go_forward_and_disuse_goes_back_through_every_stage() {
    let stages = linked([
        (
            "vert",
            "layout(location = 0) in float x;
            layout(location = 0) out int mode;
            layout(location = 1) out float a;
            layout(location = 2) out float b;
            void main() { mode = 1; a = sin(x); b = cos(x); }",
        ),
        (
            "tesc",
            "layout(vertices = 3) out;
            layout(location = 0) in int mode[];
            layout(location = 1) in float a[];
            layout(location = 2) in float b[];
            layout(location = 3) patch out int patch_mode;
            layout(location = 0) out float both[][2];
            void main() { patch_mode = mode[0] + 1; both[gl_InvocationID][0] = a[gl_InvocationID]; both[gl_InvocationID][1] = b[0]; }",
        ),
        (
            "tese",
            "layout(triangles) in;
            layout(location = 3) patch in int patch_mode;
            layout(location = 0) in float both[][2];
            layout(location = 0) out int mode;
            layout(location = 1) out float a;
            layout(location = 2) out float b;
            void main() { mode = patch_mode; a = both[1][0]; b = both[2][1]; }",
        ),
        (
            "frag",
            "layout(location = 0) flat in int mode;
            layout(location = 1) in float a;
            layout(location = 2) in float b;
            layout(location = 0) out float colour;
            void main() { if (mode == 2) colour = a; else colour = b; }",
        ),
    ]);
    assert_holds(&stages[0], &["Sin"], &["Cos"]);
    stages.iter().for_each(|text| assert_holds(text, &[], &["mode", "%b "]));
}

#[test]
#[ignore = "needs glslangValidator"]
fn stages_that_do_not_match_are_an_error() {
    let vertex =
        compile("vert", "layout(location = 1) out vec2 uv; void main() { uv = vec2(gl_VertexIndex); }");
    let reading = |input| {
        compile(
            "frag",
            &format!("{input} uv; layout(location = 0) out vec4 c; void main() {{ c = vec4(uv.x); }}"),
        )
    };
    let error = |stages, options: Options| link::<2>(stages, &options).unwrap_err();
    let cases = [
        (
            "layout(location = 2) in vec2",
            "1: the Fragment shader reads f32 at location 2 (`uv`), where the Vertex shader has no output",
        ),
        ("layout(location = 1) in vec3", "at location 1, component 2"),
        (
            "layout(location = 1) flat in ivec2",
            "reads i32 at location 1 (`uv`), where the Vertex shader has f32",
        ),
    ];
    let fragments = cases.map(|(input, _)| reading(input));
    for (fragment, (_, message)) in fragments.iter().zip(cases) {
        assert_holds(&error([&vertex, fragment], Options::new()), &[message], &[]);
    }
    assert_eq!(
        error([&fragments[0], &vertex], Options::new()),
        "1: a Vertex shader cannot follow a Fragment shader"
    );
    assert_holds(
        &error([&vertex, &fragments[0]], Options::new().specialize("FOG", 1)),
        &["named `FOG`"],
        &[],
    );
    assert_holds(&error([&vertex, &fragments[0]], Options::new().know("fog", 1)), &["no place `fog`"], &[]);
}

/// The locations that the variables of a storage class start at, as spirv-dis shows them.
fn locations(words: &[u32], class: &str) -> BTreeSet<String> {
    let text =
        external::filter("spirv-dis", &["--raw-id"], &spirv_fold::binary::bytes_from_words(words)).unwrap();
    let text = String::from_utf8(text).unwrap();
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    let is_of_class = |id| {
        lines
            .iter()
            .any(|line| matches!(line[..], [own, "=", "OpVariable", _, it, ..] if own == id && it == class))
    };
    let location = |line: &Vec<&'_ str>| match line[..] {
        ["OpDecorate", id, "Location", location] if is_of_class(id.to_owned()) => Some(location.to_owned()),
        _ => None,
    };
    lines.iter().filter_map(location).collect()
}

#[test]
#[ignore = "needs the corpora and SPIRV-Tools"]
fn linked_samples_are_valid_and_still_match() {
    let samples =
        external::corpora().into_iter().filter(|&name| name == "samples").flat_map(external::corpus);
    let vertices = samples.filter_map(|path| Some(path.to_str()?.strip_suffix(".vert.spv")?.to_owned()));
    let has = |stem: &str, stage| std::path::Path::new(&format!("{stem}.{stage}.spv")).exists();
    let pairs = vertices.filter(|stem| has(stem, "frag") && !has(stem, "geom") && !has(stem, "tese"));
    for stem in pairs.step_by(if external::is_full() { 1 } else { 25 }) {
        let [vertex, fragment] =
            ["vert", "frag"].map(|stage| external::read_words(format!("{stem}.{stage}.spv").as_ref()));
        let is_valid = |words: &Vec<u32>| external::spirv_val(words, &["--target-env", "vulkan1.3"]).is_ok();
        match link([&vertex, &fragment], &Options::new().level(Level::Speed)) {
            Ok(linked) => {
                assert!(linked.iter().all(is_valid) || !is_valid(&vertex) || !is_valid(&fragment), "{stem}");
                assert!(locations(&linked[1], "Input").is_subset(&locations(&linked[0], "Output")), "{stem}");
            }
            // Two files with one stem need not be meant for one pipeline.
            Err(error) => assert!(error.contains("where the Vertex shader has"), "{stem}: {error}"),
        }
    }
}
