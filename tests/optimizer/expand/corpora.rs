//! `-O` and `-Os` on real modules, and on what a compiler says about its source.

use spirv_fold::binary::words_from_bytes;
use spirv_fold::interp::{CheckOptions, Verdict, check};
use spirv_fold::spirv::Op;
use spirv_fold::{Level, Module, Options};

use super::{at, count, optimize};
use spirv_fold_testing::external;

#[test]
#[ignore = "needs the corpora and spirv-val"]
fn results_are_valid_and_compute_the_same() {
    for corpus in external::corpora() {
        let (mut same, mut total) = (0, 0);
        for path in external::sample(corpus, if corpus == "llama" { 47 } else { 11 }) {
            let words = external::read_words(&path);
            let module = Module::from_words(&words).unwrap();
            let frozen = |options: Options| optimize(&module, &options.freeze_spec_constants(true));
            let [folded, small, fast] =
                [Level::Fold, Level::Size, Level::Speed].map(|level| frozen(at(level)));
            assert!(small.code_size() <= folded.code_size(), "{}", path.display());
            let flags = ["--scalar-block-layout"];
            for result in [&small, &fast] {
                if let Err(error) = external::spirv_val(&result.to_words(), &flags) {
                    assert!(external::spirv_val(&words, &flags).is_err(), "{}: {error}", path.display());
                }
                let comparison = check(&module, result, &CheckOptions::new().runs(12)).unwrap();
                assert!(comparison.verdict() != Verdict::Different, "{}: {comparison}", path.display());
                same += usize::from(comparison.verdict() == Verdict::Same);
                total += 1;
            }
        }
        println!("{corpus}: {same} of {total} results shown to be the same");
        assert!(10 * same >= 8 * total);
    }
}

const SOURCE: &str = "#version 450
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { uint words[]; };
uint find(uint wanted) {
    [[unroll]] for (uint i = 0; i < 3; i++) { if (words[i] == wanted) return i; }
    return 9;
}
uint both(const uint a, inout uint b) { b += find(a); return find(b); }
void main() { uint b = words[4]; words[5] = both(words[3], b); words[6] = b; }
";

#[test]
#[ignore = "needs glslang and spirv-val"]
fn debug_information_follows_inlined_code() {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("find.comp"), folder.path().join("find.spv"));
    std::fs::write(&source, SOURCE).unwrap();
    for flag in ["-g", "-gVS"] {
        let output = external::tool("glslangValidator")
            .args(["-V", flag, "-o"])
            .args([&binary, &source])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        let module =
            Module::from_words(&words_from_bytes(&std::fs::read(&binary).unwrap()).unwrap()).unwrap();
        let once = optimize(&module, &at(Level::Speed));
        external::spirv_val(&once.to_words(), &[]).unwrap();
        super::assert_equivalent(&module, &once);
        assert_eq!(count(&once, Op::FunctionCall), 0);
        // One for the call in `main`, and one for each of the two that it brings.
        assert_eq!(once.to_text().matches("DebugInlinedAt").count(), if flag == "-g" { 0 } else { 3 });
    }
}
