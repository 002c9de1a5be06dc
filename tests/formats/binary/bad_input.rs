//! Bad input gets an error that names its cause.

use proptest::prelude::*;
use spirv_fold::binary::{bytes_from_words, words_from_bytes};
use spirv_fold::text::assemble;
use spirv_fold::{Level, Module, Options};

use spirv_fold_testing::damage;

const HEAD: &str = "OpMemoryModel Logical GLSL450 %1 = OpTypeInt 32 0 %2 = OpTypeFunction %1\n";

fn sound() -> Vec<u32> {
    assemble(include_str!("../../../examples/scale.spvasm")).unwrap()
}

#[track_caller]
fn refuses(bytes: &[u8], cause: &str) {
    let error = Module::from_bytes(bytes).expect_err(cause).to_string();
    assert!(error.contains(cause), "`{error}` lacks `{cause}`");
}

#[track_caller]
fn refuses_text(text: &str, cause: &str) {
    refuses(&bytes_from_words(&assemble(&format!("{HEAD}{text}")).unwrap()), cause);
}

#[test]
fn what_is_not_a_module() {
    refuses(b"", "empty");
    refuses(b"\x03", "magic number");
    refuses(b"#version 450\nvoid main() {}\n", "magic number");
}

#[test]
fn a_module_cut_short_anywhere() {
    let bytes = bytes_from_words(&sound());
    for len in 4..bytes.len() {
        let error = Module::from_bytes(&bytes[..len]).map(drop);
        // Only a cut before the first id is named leaves nothing amiss but the missing entry point.
        assert!(error.is_err() || len == 4 * 16, "{len} bytes");
    }
    refuses(&bytes[..12], "inside the header");
    refuses(&bytes[..bytes.len() - 1], "not a whole number of words");
    refuses(&bytes[..bytes.len() - 4], "inside a function");
    refuses(&bytes[..24], "word 5 (OpCapability): the input is truncated");
}

#[test]
fn a_bad_header_or_word_count() {
    for (at, word, cause) in [
        (1, 0x0002_0000, "word 1: SPIR-V version 2.0"),
        (3, u32::MAX, "word 3: the id bound 4294967295"),
        (3, 0, "out of bounds"),
        (3, 10, "out of bounds"),
        (5, 17, "word 5 (OpCapability): the word count is zero"),
        (5, 1 << 16 | 17, "an operand is missing"),
    ] {
        let mut words = sound();
        words[at] = word;
        refuses(&bytes_from_words(&words), cause);
    }
}

#[test]
fn bad_ids() {
    refuses_text("%3 = OpTypeVector !0 2", "out of bounds");
    refuses_text("%3 = OpTypeVector !99 2", "%99 is out of bounds");
    refuses_text("OpName %3 \"\" %4 = OpTypeVoid", "%3 is never defined");
    refuses_text("%1 = OpTypeVoid", "%1 is defined twice");
}

#[test]
fn operands_of_the_wrong_kind() {
    refuses_text("%3 = OpUndef %1 %4 = OpUndef %3", "%3 is not a type");
    refuses_text("%3 = OpConstant %1 !1 !2", "the literal has 2 words");
    refuses_text("%3 = OpFunction %1 None %2 %4 = OpLabel OpBranch %1 OpFunctionEnd", "%1 is not a");
    let function = "%3 = OpFunction %1 None %2 %4 = OpFunctionParameter %1 OpFunctionEnd";
    refuses_text(&format!("{function} %5 = OpFunction %1 None %4 OpFunctionEnd"), "%4 is not a type");
    refuses_text("OpReturn", "outside a function");
    refuses_text("%3 = OpFunction %1 None %2 %4 = OpLabel OpFunctionEnd", "no terminator");
}

#[test]
fn cycles_and_depth() {
    refuses_text("%3 = OpTypeVector %3 2", "cycle");
    refuses_text("%3 = OpTypeStruct %4 %4 = OpTypeStruct %3", "cycle");
    refuses_text("%3 = OpSpecConstantOp %1 Not %4 %4 = OpSpecConstantOp %1 Not %3", "cycle");
    let nest: String = (3..2000).map(|id| format!("%{} = OpTypeStruct %{id}\n", id + 1)).collect();
    refuses_text(&format!("%3 = OpTypeBool {nest}"), "deeper than");
}

#[test]
fn converted_line_endings_are_named_as_the_likely_cause() {
    let bytes = bytes_from_words(&sound());
    let expanded = bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    refuses(&expanded, "line-ending conversion");

    let text = format!("{HEAD} %5 = OpString \"a\r\nb\" %3 = OpFunction %1 None %2 OpFunctionEnd");
    let mut shrunk = bytes_from_words(&assemble(&text).unwrap());
    shrunk.remove(shrunk.windows(2).position(|pair| pair == b"\r\n").unwrap());
    refuses(&shrunk, "line-ending conversion");

    let truncated = Module::from_bytes(&bytes[..bytes.len() - 2]).unwrap_err();
    assert!(!truncated.to_string().contains("line-ending"));
}

/// The allocator of these tests is what would fail.
#[test]
fn a_huge_number_in_any_word_takes_little_memory() {
    let stray = "%last = OpExtInst %void %notes 1 %size";
    for text in [damage::UNUSUAL, &format!("{}{stray}", damage::UNUSUAL)] {
        let sound = assemble(text).unwrap();
        let mut refused = 0;
        for (at, huge) in (0..sound.len()).flat_map(|at| [(at, u32::MAX), (at, 1 << 30)]) {
            let mut words = sound.clone();
            words[at] = huge;
            refused +=
                usize::from(spirv_fold::fold(&words, &Options::new().freeze_spec_constants(true)).is_err());
        }
        assert!(spirv_fold::fold(&sound, &Options::new()).is_ok() && refused > sound.len());
    }
}

#[test]
fn an_unknown_opcode_may_stand_anywhere() {
    // The operands are those of an execution mode, `DenormFlushToZero` for 32 bits, cut at each length.
    let operands = [1, 4460, 32];
    for sound in [sound(), assemble(damage::UNUSUAL).unwrap()] {
        let starts = std::iter::successors(Some(5), |&at| Some(at + (sound.get(at)? >> 16) as usize));
        for (at, len) in starts.flat_map(|at| (0..=operands.len()).map(move |len| (at, len))) {
            let unknown = [&[(1 + len as u32) << 16 | 0xfff0], &operands[..len]].concat();
            let words = [&sound[..at], &unknown, &sound[at..]].concat();
            let level = if len % 2 == 0 { Level::Fold } else { Level::Speed };
            let folded = spirv_fold::fold(&words, &Options::new().level(level).freeze_spec_constants(true));
            let folded = folded.unwrap_or_else(|error| panic!("{unknown:?} at {at}: {error}"));
            // In a function it may go with code that nothing reaches.
            let is_in_function = Module::from_words(&words[..at + unknown.len()])
                .is_err_and(|error| error.to_string().contains("inside a function"));
            assert!(
                is_in_function || folded.windows(unknown.len()).any(|run| run == unknown),
                "{unknown:?} at {at}"
            );
        }
    }
}

proptest! {
    #![proptest_config(damage::seeded(10_000))]

    #[test]
    fn damaged_words_give_an_error_or_lose_nothing(words in damage::damaged_words()) {
        match Module::from_words(&words) {
            Ok(module) => {
                // The writer may put a stray instruction back in its section.
                let (mut read, mut written) = (words, module.to_words());
                read.sort_unstable();
                written.sort_unstable();
                prop_assert_eq!(read, written);
            }
            Err(error) => prop_assert!(error.word_offset() <= words.len()),
        }
    }

    /// The reader does not check types, so ill-typed modules reach the passes. They may give a wrong
    /// module, but whole instructions and no panic.
    #[test]
    fn damaged_words_fold_or_give_an_error(words in damage::damaged_words(), freeze: bool) {
        let options = Options::new().freeze_spec_constants(freeze).fast_math(freeze).explain(true);
        if let Ok(folded) = spirv_fold::fold(&words, &options) {
            prop_assert_eq!(words_from_bytes(&bytes_from_words(&folded)), Ok(folded));
        }
    }
}
