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
    ] {
        assert_eq!(assemble(&decode(&saved).unwrap()).unwrap(), assemble(CLEAN).unwrap(), "{saved:?}");
    }
    assert_eq!(assemble(&marked).unwrap(), assemble(CLEAN).unwrap());
}

#[test]
fn other_bytes_are_refused_with_their_line() {
    for (bytes, line) in [
        (&b"; menu\n; caf\xe9"[..], 2),
        (b"ELF\0", 1),
        (b"\xff\xfea\0\n\0b", 2),
        (b"\xff\xfea\0\x00\xd8", 1),
        (&utf16(CLEAN, u16::to_le_bytes), 1),
        (&utf16(CLEAN, u16::to_be_bytes), 1),
    ] {
        let expected = format!("line {line} is not text in UTF-8, or in UTF-16 with a byte-order mark");
        assert_eq!(decode(bytes).unwrap_err().to_string(), expected);
    }
}
