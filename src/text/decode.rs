//! Text as people save it.

use std::borrow::Cow;

/// Why bytes are not text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("byte {offset}: {cause}")]
pub struct DecodeError {
    offset: usize,
    cause: &'static str,
}

const NULL: &str = "a null character, which text does not hold";

/// The text in `bytes`, without a byte-order mark.
///
/// It may be UTF-8, or UTF-16 in either byte order, as PowerShell's `>` writes it. UTF-16 without a
/// mark is recognized if its first character is ASCII. Line endings stay as they are, since a
/// string in assembly may hold them: split the result with [`str::lines`].
///
/// # Errors
///
/// If the bytes are in neither encoding, or hold a null character as binary files do.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    match bytes {
        [0xef, 0xbb, 0xbf, ..] => utf8(bytes, 3),
        [0xff, 0xfe, ..] => utf16(bytes, 2, u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(bytes, 2, u16::from_be_bytes),
        [1..0x80, 0, ..] => utf16(bytes, 0, u16::from_le_bytes),
        [0, 1..0x80, ..] => utf16(bytes, 0, u16::from_be_bytes),
        _ => utf8(bytes, 0),
    }
}

fn utf8(bytes: &[u8], start: usize) -> Result<Cow<'_, str>, DecodeError> {
    let fail = |at, cause| DecodeError { offset: start + at, cause };
    let text =
        str::from_utf8(&bytes[start..]).map_err(|error| fail(error.valid_up_to(), "not UTF-8 text"))?;
    text.find('\0').map_or(Ok(Cow::Borrowed(text)), |null| Err(fail(null, NULL)))
}

fn utf16(bytes: &[u8], start: usize, unit: fn([u8; 2]) -> u16) -> Result<Cow<'_, str>, DecodeError> {
    let fail = |offset| DecodeError { offset, cause: "not UTF-16 text" };
    let mut text = String::with_capacity(bytes.len() / 2);
    let mut offset = start;
    for c in char::decode_utf16(bytes[start..].as_chunks().0.iter().copied().map(unit)) {
        let c = c.map_err(|_| fail(offset))?;
        if c == '\0' {
            return Err(DecodeError { offset, cause: NULL });
        }
        offset += 2 * c.len_utf16();
        text.push(c);
    }
    if offset == bytes.len() { Ok(Cow::Owned(text)) } else { Err(fail(offset)) }
}
