//! Text as people save it gives the same words as clean text.

use spirv_fold::text::{assemble, decode};

const CLEAN: &str = "; Version: 1.3\nOpName %x \"é😀\"\n%x = OpTypeInt 32 0 ; %7\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn encodings_and_line_endings_do_not_matter() {
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    for saved in [
        marked.clone().into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        CLEAN.replace(' ', "\t").into_bytes(),
        CLEAN.replace('\n', "  \n\n").into_bytes(),
        CLEAN.trim_end().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        utf16(CLEAN, u16::to_be_bytes),
    ] {
        assert_eq!(assemble(&decode(&saved).unwrap()).unwrap(), assemble(CLEAN).unwrap(), "{saved:?}");
    }
    assert_eq!(assemble(&marked).unwrap(), assemble(CLEAN).unwrap());
}

#[test]
fn other_bytes_are_refused_with_their_offset() {
    let error = |bytes: &[u8]| decode(bytes).unwrap_err().to_string();
    assert_eq!(error(b"caf\xe9"), "byte 3: not UTF-8 text");
    assert_eq!(error(b"ELF\0"), "byte 3: a null character, which text does not hold");
    assert_eq!(error(b"\xff\xfea\0b"), "byte 4: not UTF-16 text");
    assert_eq!(error(b"\xff\xfea\0\x00\xd8"), "byte 4: not UTF-16 text");
}
