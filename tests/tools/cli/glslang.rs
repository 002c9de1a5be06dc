//! The example shaders, from glslangValidator through pipes to spirv-val.

use std::path::Path;

use super::spirv_opt::{FOLD_PIPELINE, pass_flags};
use crate::sandbox::Sandbox;
use spirv_fold_testing::external;

/// Pipes each example, compiled with `debug`, through each of `pipelines`, and has `check` see the result.
fn pipe_examples(debug: &[&str], pipelines: &[&str], check: impl Fn(&str) -> bool) {
    let sandbox = Sandbox::default();
    for name in ["blur.comp", "light.frag", "skin.vert"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shaders").join(name);
        let mut compiler = external::tool("glslangValidator");
        let compiled = external::pipe(
            compiler.args(["-V", "--quiet", "-o", "/dev/stdout"]).args(debug).arg(source),
            b"",
        );
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stdout));
        for flags in pipelines {
            let folded = sandbox.pipe(&format!("{flags} -o -"), &compiled.stdout, 0).stdout;
            let verdict = external::filter("spirv-val", &["--target-env", "vulkan1.0"], &folded);
            assert_eq!(verdict.err(), None, "{name} {debug:?} {flags}");
            let listing = String::from_utf8(sandbox.pipe("dis -", &folded, 0).stdout).unwrap();
            assert!(check(&listing), "{name} {debug:?} {flags}:\n{listing}");
        }
    }
}

const DEBUG_LEVELS: [&[&str]; 3] = [&[], &["-g"], &["-gVS"]];

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn folded_examples_are_valid_and_keep_their_debug_information() {
    for (debug, trace) in DEBUG_LEVELS.into_iter().zip(["OpName", "OpLine", "DebugLine"]) {
        pipe_examples(debug, &["", "-O", "-Os"], |text| text.contains(trace) && text.contains("SpecId"));
        let frozen = [
            "--freeze-spec-const",
            "--freeze-spec-const -O",
            "--spec 0=3 --freeze-spec-const -Os",
            FOLD_PIPELINE,
        ];
        pipe_examples(debug, &frozen, |text| text.contains(trace) && !text.contains("OpSpecConstant"));
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn stripped_examples_are_valid() {
    for debug in DEBUG_LEVELS {
        let is_bare =
            |text: &str| ["OpName", "OpLine", "OpString", "Debug"].iter().all(|part| !text.contains(part));
        pipe_examples(
            debug,
            &["--strip-debug", "-O --strip-debug --compact-ids", "--strip-debug -O"],
            is_bare,
        );
        pipe_examples(debug, &["--strip-nonsemantic"], |text| !text.contains("NonSemantic"));
    }
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn passes_run_alone_and_in_any_order() {
    let flags = pass_flags();
    let forwards = format!("--freeze-spec-const {}", flags.join(" "));
    let backwards = forwards.split(' ').rev().collect::<Vec<_>>().join(" ");
    let pipelines: Vec<&str> = flags.iter().chain([&forwards, &backwards]).map(String::as_str).collect();
    pipe_examples(&["-gVS"], &pipelines, |text| text.contains("OpEntryPoint"));
}
