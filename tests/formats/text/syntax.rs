//! Text gives the words that the specification says.

use spirv_fold::ir::Id;
use spirv_fold::text::{Assembly, assemble};

/// The words after the header.
fn body(text: &str) -> Vec<u32> {
    assemble(text).unwrap()[5..].to_vec()
}

fn literal(ty: &str, value: &str) -> Vec<u32> {
    let words = body(&format!("%t = OpType{ty} %c = OpConstant %t {value}"));
    words[(words[0] >> 16) as usize + 3..].to_vec()
}

#[test]
fn integers_fill_their_words_by_signedness() {
    assert_eq!(literal("Int 8 1", "-128"), [0xffff_ff80]);
    assert_eq!(literal("Int 8 0", "255"), [0xff]);
    assert_eq!(literal("Int 16 1", "0xffff"), [0xffff_ffff]);
    assert_eq!(literal("Int 32 0", "010"), [8]);
    assert_eq!(literal("Int 32 1", "-0x10"), [0xffff_fff0]);
    assert_eq!(literal("Int 64 1", "-9223372036854775808"), [0, 0x8000_0000]);
    assert_eq!(literal("Int 64 0", "0x100000002"), [2, 1]);
}

#[test]
fn floats_have_their_ieee_bits() {
    assert_eq!(literal("Float 32", "0.1"), [0x3dcc_cccd]);
    assert_eq!(literal("Float 32", "-0"), [0x8000_0000]);
    assert_eq!(literal("Float 32", "0x1p-149"), [1]);
    assert_eq!(literal("Float 32", "0x0.8p-126"), [0x0040_0000]);
    assert_eq!(literal("Float 32", "-0x1p+128"), [0xff80_0000]);
    assert_eq!(literal("Float 32", "0x1.000002p+128"), [0x7f80_0001]);
    assert_eq!(literal("Float 64", "0.1"), [0x9999_999a, 0x3fb9_9999]);
    assert_eq!(literal("Float 64", "0x1.8p+1024"), [0, 0x7ff8_0000]);
    assert_eq!(literal("Float 16", "65504"), [0x7bff]);
    assert_eq!(literal("Float 16", "-0x1p-24"), [0x8001]);
    assert_eq!(literal("Float 16 BFloat16KHR", "1.5"), [0x3fc0]);
    assert_eq!(literal("Float 8 Float8E4M3EXT", "448"), [0x7e]);
    assert_eq!(literal("Float 8 Float8E5M2EXT", "57344"), [0x7b]);
}

#[test]
fn mask_parameters_follow_in_the_order_of_their_bits() {
    assert_eq!(body("OpStore %1 %2 MakePointerAvailableKHR|Aligned 4 %3"), [6 << 16 | 62, 1, 2, 0xa, 4, 3]);
}

#[test]
fn strings_are_terminated_and_padded() {
    assert_eq!(body(r#"OpExtension "abcd""#), [3 << 16 | 10, 0x6463_6261, 0]);
    assert_eq!(body(r#"OpExtension "\";\\" ; a comment"#), [2 << 16 | 10, 0x005c_3b22]);
}

#[test]
fn a_switch_takes_literals_as_wide_as_its_selector() {
    let words = body("%1 = OpTypeInt 64 1 %2 = OpUndef %1 OpSwitch %2 %3 -2 %4");
    assert_eq!(words[7..], [6 << 16 | 251, 2, 3, 0xffff_fffe, 0xffff_ffff, 4]);
}

#[test]
fn raw_words_stand_anywhere() {
    assert_eq!(body("OpCapability !9999"), [2 << 16 | 17, 9999]);
    assert_eq!(
        body("OpDecorate %7 !9999 %8 \"a\" -1 1.0"),
        [7 << 16 | 71, 7, 9999, 8, 97, u32::MAX, 0x3f80_0000]
    );
    assert_eq!(
        body("OpStore %1 %2\n!0x00020fff %1\nOpReturn"),
        [3 << 16 | 62, 1, 2, 0x0002_0fff, 1, 1 << 16 | 253]
    );
    assert_eq!(body("OpUnknown(4095, 3) %1 2"), [0x0003_0fff, 1, 2]);
}

#[test]
fn former_and_newer_names_are_known() {
    assert_eq!(body("OpDecorateStringGOOGLE %1 HlslSemanticGOOGLE \"\""), [4 << 16 | 5632, 1, 5635, 0]);
    assert_eq!(body("OpCapability CooperativeMatrixReductionsEXT"), [2 << 16 | 17, 5430]);
}

#[test]
fn numbers_are_kept_and_names_fill_the_gaps() {
    let text =
        "%a = OpTypeVoid\n%b = OpTypeBool ; %9\n%2 = OpTypeEvent\n%c = OpTypeQueue ; %9\n%d = OpLabel ; %2";
    let assembly = Assembly::new(text).unwrap();
    let ids = ["a", "%b", "2", "c", "d", "e", "5"].map(|name| assembly.id(name).map(Id::word));
    assert_eq!(ids, [Some(1), Some(9), Some(2), Some(3), Some(4), None, None]);
    assert_eq!(assembly.words()[3], 10);
}

#[test]
fn comments_give_the_header() {
    let header =
        |text: &str| assemble(&format!("{text}\n%5 = OpTypeVoid\n; Version: 1.1")).unwrap()[1..5].to_vec();
    assert_eq!(header(""), [0x0001_0600, 0, 6, 0]);
    assert_eq!(header("; env: vulkan1.1"), [0x0001_0300, 0, 6, 0]);
    assert_eq!(header("; Version: 1.0\n; env: vulkan1.1\n; Bound: 3"), [0x0001_0000, 0, 6, 0]);
    assert_eq!(
        header("; Generator: Google spiregg; 2\n; Bound: 70\n; Schema: 1"),
        [0x0001_0600, 0xe_0002, 70, 1]
    );
    assert_eq!(header("; Version: the second draft"), [0x0001_0600, 0, 6, 0]);
}
