//! Explanations speak of the author's names and lines.

use spirv_fold::{Level, Options, Pipeline};

use super::{assert_holds, compile_with, file};

fn explained(words: &[u32], options: Options) -> String {
    let (folded, report) = Pipeline::new(&options.clone().explain(true)).fold(words).unwrap();
    assert_eq!(
        super::read(&folded).code_size(),
        super::read(&spirv_fold::fold(words, &options).unwrap()).code_size()
    );
    let decisions = report.decisions().iter().map(ToString::to_string);
    decisions.chain(report.explanations().iter().map(ToString::to_string)).collect::<Vec<_>>().join("\n")
}

#[test]
#[ignore = "needs glslangValidator"]
fn a_decided_branch_names_the_values_behind_it() {
    let words = compile_with("frag", &["-g"], &file("examples/shaders/uber.frag"));
    let text = explained(&words, Options::new().specialize("FOG", false).know("state.mode", 1));
    let lines = [
        ":30: in `main`, the branch on `FOG` is always false, as FOG = false",
        ":21: in `shade`, the branch is always true, as state.mode = 1",
        ":27: in `main`, the loop stays: only -O",
        ":27: in `main`, the call to `shade` stays: only -O",
        "OpLoad state.mode -> 1 [known-value]",
        "OpIEqual state.mode=1 1 -> true",
    ];
    assert_holds(&text, &lines, &[]);
}

#[test]
#[ignore = "needs glslangValidator"]
fn what_stays_for_size_is_not_said_to_need_another_level() {
    let source = "layout(binding = 0) buffer Data { vec4 data[]; };
        float taps[2][9];
        float total(float row[9], float bias, float floor) {
            float sum = 0.0;
            for (int i = 0; i < 9; i++) sum += row[i];
            return sum + bias + floor;
        }
        void main() {
            for (int n = 0; n < data[9].x; n++) { taps[0][n] = data[n].x; taps[1][n] = data[n].y; }
            data[0].x = total(taps[0], 1.0, 1.0) + total(taps[1], 1.0, 1.0);
        }";
    let folded = spirv_fold::fold(&compile_with("comp", &[], source), &Options::new()).unwrap();
    let text = explained(&folded, Options::new().level(Level::Size));
    assert_holds(
        &text,
        &["the call to `total` stays: the module is smallest with no call inlined"],
        &["only -O"],
    );
}

#[test]
#[ignore = "needs glslangValidator"]
fn causes_are_traced_through_calls_and_variables() {
    let source = "#extension GL_EXT_control_flow_attributes : require
        layout(constant_id = 0) const uint A = 0;
        layout(constant_id = 1) const uint B = 0;
        layout(binding = 0) buffer Data { uint words[]; };
        uint field(uint word, uint at) { return word >> at & 3u; }
        void main() {
            uint kind = field(A, 2u);
            if (field(B, 0u) == 1u) words[0] = 1u;
            switch (kind) { case 1u: words[1] = 2u; break; default: words[2] = 3u; }
            for (uint i = 0u; i < words[3]; i++) words[4] += i;
            [[dont_unroll]] for (uint i = 0u; i < 2u; i++) words[5] *= words[i];
            for (uint i = 0u; i < 500u; i++) words[6] *= words[i];
        }";
    let options = Options::new().level(Level::Speed).specialize("A", 4).specialize("B", 2);
    let lines = [
        ":9: in `main`, the branch is always false, as B = 2\n",
        ":10: in `main`, the switch on `kind` always takes case 1, as A = 4\n",
        ":11: in `main`, the loop stays: its number of trips is not constant",
        ":12: in `main`, the loop stays: it is marked DontUnroll",
        ":13: in `main`, the loop stays: unrolling would make more code",
    ];
    assert_holds(&explained(&compile_with("comp", &["-g"], source), options), &lines, &["the call"]);
}
