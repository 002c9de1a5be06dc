//! A listing reads well, and assembles to the words that it came from.

use proptest::prelude::*;
use spirv_fold::binary::{bytes_from_words, words_from_bytes};
use spirv_fold::text::{assemble, disassemble, disassemble_raw};

use spirv_fold_testing::damage;

/// The lines that `text` is listed as, without the header and the indent.
fn relisted(text: &str) -> Vec<String> {
    let words = assemble(text).unwrap();
    let listing = disassemble(&words).unwrap();
    assert_eq!(assemble(&listing).unwrap(), words, "{listing}");
    listing.lines().skip(5).map(|line| line.trim().into()).collect()
}

#[test]
fn names_are_friendly_and_unique() {
    let lines = relisted(
        r#"OpName %5 "a.b" OpName %6 "a_b" OpName %7 "a_b_0" OpName %8 "12" OpName %9 "int"
           %1 = OpTypeInt 32 1 %2 = OpTypeVector %1 3 %3 = OpConstant %1 -4 %4 = OpConstantNull %2
           %5 = OpUndef %1 %6 = OpUndef %1 %7 = OpUndef %1 %8 = OpUndef %1 %9 = OpUndef %1"#,
    );
    let expected = [
        r#"OpName %a_b "a.b""#,
        r#"OpName %a_b_0 "a_b""#,
        r#"OpName %a_b_0_0 "a_b_0""#,
        r#"OpName %_12 "12""#,
        r#"OpName %int "int""#,
        "%int_0 = OpTypeInt 32 1 ; %1",
    ];
    assert_eq!(lines[..6], expected);
}

#[test]
fn what_the_syntax_cannot_say_goes_as_raw_words() {
    for line in [
        "OpCapability !9999",
        "OpDecorate %1 !9999 !1 !0x12345678",
        "OpStore %1 %2 !0x40000002 !4",
        "OpExtension !0xfffefdfc !0",
        "OpExtension !0x41000041",
        "OpExtension !0x41414141",
        "OpBranch !0",
        "OpReturn !1",
        "OpUnknown(4095, 3) !1 !2",
        "OpUnknown(62, 2) !1",
    ] {
        assert_eq!(relisted(line), [line]);
    }
    assert_eq!(relisted("%1 = OpTypeInt 8 1 %2 = OpConstant %1 !255")[1], "%2 = OpConstant %char !255");
}

#[test]
fn every_float_of_16_bits_survives() {
    let mut words = assemble("; Bound: 4\n%1 = OpTypeFloat 16 %2 = OpTypeFloat 16 BFloat16KHR").unwrap();
    words.extend((0..=0xffff).flat_map(|bits| [4 << 16 | 43, 1, 3, bits, 4 << 16 | 43, 2, 3, bits]));
    let listing = disassemble_raw(&words).unwrap();
    assert!(!listing.contains('!'));
    assert!(assemble(&listing).unwrap() == words);
}

#[test]
fn nested_types_do_not_make_endless_names() {
    let arrays: String = (1..200).map(|id| format!("%{} = OpTypeArray %{id} %{id}\n", id + 1)).collect();
    assert!(relisted(&arrays).iter().all(|line| line.len() < 1000));
}

#[test]
fn named_ids_without_a_spelt_definition_keep_their_numbers() {
    for text in ["OpName %7 \"undefined\"", "OpName %7 \"cut\"\nOpUnknown(21, 3) %7 !32\n%8 = OpUndef %7"] {
        let words = assemble(text).unwrap();
        assert_eq!(assemble(&disassemble(&words).unwrap()).unwrap(), words);
    }
}

#[test]
fn either_byte_order_is_listed() {
    let words = assemble(damage::UNUSUAL).unwrap();
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(assemble(&disassemble(&swapped).unwrap()).unwrap(), words);
}

proptest! {
    #![proptest_config(damage::seeded(3000))]

    #[test]
    fn wide_floats_survive(bits: u64, shift in 0..64) {
        let [low, high] = [(bits >> shift) as u32, (bits >> shift >> 32) as u32];
        let text = format!("%1 = OpTypeFloat 32 %2 = OpTypeFloat 64 %3 = OpConstant %1 !{low} %4 = OpConstant %2 !{low} !{high}");
        prop_assert!(!relisted(&text).concat().contains('!'));
    }

    #[test]
    fn any_run_of_instructions_survives(words in damage::damaged_words()) {
        let framed = words_from_bytes(&bytes_from_words(&words));
        for listing in [disassemble(&words), disassemble_raw(&words)] {
            prop_assert_eq!(listing.is_ok(), framed.is_ok());
            if let Ok(listing) = listing {
                prop_assert_eq!(assemble(&listing), Ok(words.clone()), "{}", listing);
            }
        }
    }
}
