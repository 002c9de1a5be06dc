//! Text as people save it.

use std::borrow::Cow;

/// Why bytes are not text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not text in UTF-8, or in UTF-16 with a byte-order mark")]
pub struct DecodeError {
    line: usize,
}

/// The text in `bytes`, without a byte-order mark.
///
/// It may be UTF-8, or UTF-16 that starts with a mark, as PowerShell's `>` writes it. Line endings
/// stay as they are, since a string in assembly may hold them: split the result with [`str::lines`].
///
/// # Errors
///
/// If the bytes are in neither encoding, or hold a null character as binary files do.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let fault = if is_malformed { text.find(['\0', char::REPLACEMENT_CHARACTER]) } else { text.find('\0') };
    match fault {
        None => Ok(text),
        Some(at) => Err(DecodeError { line: 1 + text[..at].matches('\n').count() }),
    }
}
