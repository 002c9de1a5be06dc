//! Preparing folds a module before its values are known. That must not hide from a variant what they let fold.

use spirv_fold::{Level, Options, Prepared, Report, Specialization, fold};

use super::{LEVELS, assert_holds, compile, read, valid_text};

const HINTS: &str = "#version 460\n#extension GL_EXT_control_flow_attributes : require\n";

/// The variant in which each constant has its default.
fn variant(words: &[u32], level: Level) -> (Vec<u32>, Report) {
    let prepared = Prepared::new(words, &Options::new().level(level)).unwrap();
    prepared.specialize_with_report(&Specialization::new().freeze_rest(true)).unwrap()
}

/// The same without preparing.
fn from_scratch(words: &[u32], level: Level) -> Vec<u32> {
    fold(words, &Options::new().level(level).specialization(Specialization::new().freeze_rest(true))).unwrap()
}

/// Inlining `total` pays only once the loop in `main` is unrolled, and unrolling only once the calls are inlined.
#[test]
#[ignore = "needs glslangValidator"]
fn a_variant_for_size_is_as_small_as_one_for_speed_where_half_the_way_is_larger() {
    let source = "layout(binding = 0) buffer Data { vec4 data[]; };
        float taps[2][8];
        float total(float row[8], float bias, float floor) {
            float sum = 0.0;
            for (int i = 0; i < 8; i++) sum += row[i];
            return sum + bias + floor;
        }
        void main() {
            for (int n = 0; n < 8; n++) {
                vec4 tap = data[n];
                taps[0][n] = tap.x;
                taps[1][n] = tap.y;
            }
            data[0].x = total(taps[0], 1.0, 1.0) + total(taps[1], 1.0, 1.0);
        }";
    let words = compile("comp", source);
    let [folded, small, fast] = LEVELS.map(|level| read(&variant(&words, level).0).code_size());
    assert!(small <= fast && fast < folded, "{folded} {small} {fast}");
}

/// The first store is seen to be overwritten only once the loop is gone.
#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_variant_for_size_goes_on_while_it_shrinks() {
    let source = "layout(constant_id = 0) const int COUNT = 2;
        layout(binding = 0) buffer Data { uint words[]; };
        void main() { for (int i = COUNT; i > 0; i--) words[3] = words[i]; }";
    let words = compile("comp", source);
    for words in [variant(&words, Level::Size).0, from_scratch(&words, Level::Size)] {
        assert_eq!(valid_text(&words).matches("OpStore").count(), 1);
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_copy_is_read_in_place_once_the_call_that_writes_it_is_switched_off() {
    let source = "layout(constant_id = 0) const bool EDITS = false;
        struct Scene { float weights[4]; vec4 tint; mat4 view; mat4 model; };
        layout(binding = 0) buffer Data { Scene scene; int at; float result; };
        void edit(inout Scene copy) { copy.weights[2] = copy.tint.x; scene.weights[0] = 7.0; }
        void main() {
            Scene copy = scene;
            if (EDITS) edit(copy);
            result = copy.weights[at & 3];
        }";
    let words = compile("comp", source);
    for level in [Level::Size, Level::Speed] {
        for words in [variant(&words, level).0, from_scratch(&words, level)] {
            assert_holds(&valid_text(&words), &[], &["OpTypePointer Function"]);
        }
    }
}

/// A load in an arm would keep the selection, so the member is not read in place.
#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_copy_stays_where_reading_in_place_would_defeat_a_hint() {
    let in_a_loop = "layout(binding = 0) buffer Data { mat4 matrix; int tags[4]; float sum; };
        void main() {
            mat4 copy = matrix;
            float x = 0.0;
            [[unroll]] for (int i = 0; i < 4; i++) [[flatten]] if (tags[i] == 1) x += copy[i].x;
            sum = x;
        }";
    let large = "struct Scene { float scale; mat4 bones[4]; };
        layout(binding = 0) buffer Data { Scene scene; float sum; };
        void main() {
            Scene copy = scene;
            float x = sum;
            [[flatten]] if (x > 0.0) x *= copy.scale;
            sum = x;
        }";
    for source in [in_a_loop, large] {
        let words = compile("comp", &format!("{HINTS}{source}"));
        let (variant, report) = variant(&words, Level::Speed);
        assert!(report.warnings().is_empty(), "{:?}", report.warnings());
        for words in [variant, from_scratch(&words, Level::Speed)] {
            assert_holds(&valid_text(&words), &["OpSelect "], &["OpBranch"]);
        }
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_loop_of_one_trip_goes_when_what_comes_before_its_test_folds() {
    for code in [
        "while (true) { words[i] = 1u; if (++i >= 1 || i > 7) break; }",
        "while (RUNS) { TRIP }",
        "while (runs) { TRIP }",
        "for (;;) { if (RUNS) { TRIP } }",
        "for (;;) { if (!RUNS) continue; TRIP }",
        "for (;;) { if (!RUNS) words[3] = 2u; TRIP }",
        "for (;;) { switch (int(RUNS)) { case 1: words[3] = 2u; break; default: words[2]++; } TRIP }",
        "for (;;) { for (int j = 0; j < int(!RUNS); j++) words[j]++; TRIP }",
        "for (;;) { uint dead; if (words[4] > 0u) dead = 1u; TRIP }",
        "uint dead; for (;;) { uint x = words[2]; words[3] = x; dead = x * 3u + 1u; TRIP }",
    ] {
        let source = format!(
            "layout(constant_id = 0) const bool RUNS = true;
            layout(binding = 0) buffer Data {{ uint words[]; }};
            #define TRIP if (i++ < 1) words[i] = 1u; else break;
            void main() {{ int i = 0; bool runs = true; {code} }}"
        );
        let words = compile("comp", &source);
        for words in [variant(&words, Level::Fold).0, from_scratch(&words, Level::Fold)] {
            assert_holds(&valid_text(&words), &["OpStore"], &["OpBranch"]);
        }
    }
}

#[test]
#[ignore = "needs glslangValidator"]
fn a_hint_that_is_not_met_for_size_is_given_that_reason() {
    let source = "layout(constant_id = 0) const int COUNT = 8;
        layout(binding = 0) buffer Data { float data[]; };
        void main() {
            int i = 0;
            [[unroll]] while (true) { data[i] = data[i + 16] * data[i + 32]; if (++i >= COUNT) break; }
        }";
    let (_, report) = variant(&compile("comp", &format!("{HINTS}{source}")), Level::Size);
    let warnings: Vec<_> = report.warnings().iter().map(ToString::to_string).collect();
    assert_holds(&warnings.join("\n"), &["more code"], &["control flow"]);
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn a_struct_is_read_in_the_buffer_that_its_array_was_copied_from() {
    let words = compile(
        "frag",
        "struct Light { vec4 colour; float weights[24]; };
        layout(binding = 0) uniform Scene { Light lights[2]; int first, second, tap; };
        layout(location = 0) out vec4 result;
        void main() {
            Light all[2] = lights;
            Light one = all[first];
            if (second > 0) one = all[second];
            result = one.colour * one.weights[tap];
        }",
    );
    let text = valid_text(&variant(&words, Level::Speed).0);
    assert_holds(&text, &["OpCopyLogical"], &["%all =", "OpCompositeConstruct"]);
}
