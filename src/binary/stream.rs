//! Bytes as words, and words as a header and a run of instructions.

use std::borrow::Cow;

use spirv::MAGIC_NUMBER;

use super::error::{Cause, ReadError};

pub(crate) const HEADER_WORDS: usize = 5;

/// The largest input that is read.
pub const MAX_BYTES: usize = 128 << 20;

/// The most instructions that are read. Each takes some 50 bytes of memory, however short it is.
pub const MAX_INSTRUCTIONS: usize = 1 << 22;

/// Whether `bytes` start with the magic number, in either byte order.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

/// The words of a binary in either byte order.
///
/// # Errors
///
/// If the bytes are not a header followed by whole instructions.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, ReadError> {
    let words = decode(bytes).and_then(|words| check_framing(&words).map(|()| words));
    words.map_err(|error| diagnose(bytes, error))
}

/// The little-endian bytes of `words`.
pub fn bytes_from_words(words: &[u32]) -> Vec<u8> {
    // Unlike `flat_map`, this compiles to one copy.
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

pub(super) fn decode(bytes: &[u8]) -> Result<Vec<u32>, ReadError> {
    let (words, rest) = bytes.as_chunks::<4>();
    match bytes {
        [] => Err(ReadError::new(0, Cause::Empty)),
        _ if !is_binary(bytes) => Err(ReadError::new(0, Cause::NotSpirv)),
        _ if bytes.len() > MAX_BYTES => Err(ReadError::new(0, Cause::TooLarge)),
        _ if !rest.is_empty() => Err(ReadError::new(words.len(), Cause::PartialWord(bytes.len()))),
        [0x03, ..] => Ok(words.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Ok(words.iter().copied().map(u32::from_be_bytes).collect()),
    }
}

/// `words` in the host's byte order, once they are known to hold a header.
pub(crate) fn native_words(words: &[u32]) -> Result<Cow<'_, [u32]>, ReadError> {
    let fail = |offset, cause| Err(ReadError::new(offset, cause));
    let words = match words.first() {
        None => fail(0, Cause::Empty),
        Some(&magic) if magic != MAGIC_NUMBER && magic.swap_bytes() != MAGIC_NUMBER => {
            fail(0, Cause::NotSpirv)
        }
        _ if words.len() < HEADER_WORDS => fail(words.len(), Cause::ShortHeader),
        _ if words.len() > MAX_BYTES / 4 => fail(0, Cause::TooLarge),
        Some(&MAGIC_NUMBER) => Ok(Cow::Borrowed(words)),
        Some(_) => Ok(words.iter().map(|word| word.swap_bytes()).collect()),
    }?;
    if words.len() > MAX_INSTRUCTIONS
        && let Some(Ok((offset, _))) = instructions(&words).nth(MAX_INSTRUCTIONS)
    {
        return fail(offset, Cause::TooManyInstructions);
    }
    Ok(words)
}

/// The offset and words of each instruction after the header. It ends after the first error.
#[inline]
pub(crate) fn instructions(words: &[u32]) -> impl Iterator<Item = Result<(usize, &[u32]), ReadError>> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        let offset = Some(next).filter(|&offset| offset < words.len())?;
        let inst = instruction_at(words, offset);
        next = inst.as_ref().map_or(words.len(), |inst| offset + inst.len());
        Some(inst.map(|inst| (offset, inst)))
    })
}

/// The words of the instruction that starts at `offset`.
#[inline]
pub(super) fn instruction_at(words: &[u32], offset: usize) -> Result<&[u32], ReadError> {
    let (count, left) = ((words[offset] >> 16) as usize, words.len() - offset);
    let cause = match words[offset..].get(..count) {
        Some([]) => Cause::ZeroCount,
        Some(inst) => return Ok(inst),
        None => Cause::Truncated { count, left },
    };
    Err(ReadError::in_instruction(words, offset, cause))
}

fn check_framing(words: &[u32]) -> Result<(), ReadError> {
    instructions(&native_words(words)?).try_for_each(|inst| inst.map(drop))
}

/// Adds to `error` whether converting line endings is what broke `bytes`.
#[cold]
pub(super) fn diagnose(bytes: &[u8], mut error: ReadError) -> ReadError {
    error.mangled = is_binary(bytes)
        && bytes.len() <= MAX_BYTES
        && (gained_carriage_returns(bytes) || lost_carriage_return(bytes));
    error
}

/// Converting LF to CRLF leaves no line feed alone, and breaks the framing that undoing it mends.
/// Where the original had a CRLF of its own, undoing fails, but many such pairs are proof enough.
fn gained_carriage_returns(bytes: &[u8]) -> bool {
    let is_framed = |bytes: &[u8]| decode(bytes).is_ok_and(|words| check_framing(&words).is_ok());
    let line_feeds = bytes.iter().filter(|&&byte| byte == b'\n').count();
    let kept = |&(at, _): &(usize, &u8)| !bytes[at..].starts_with(b"\r\n");
    let undone: Vec<u8> = bytes.iter().enumerate().filter(kept).map(|(_, &byte)| byte).collect();
    line_feeds > 0
        && bytes.len() - undone.len() == line_feeds
        && !is_framed(bytes)
        && (line_feeds > 2 || is_framed(&undone))
}

/// Converting CRLF to LF shifts the rest of the file, whose last instruction is still whole.
fn lost_carriage_return(bytes: &[u8]) -> bool {
    let function_end = 1 << 16 | spirv::Op::FunctionEnd as u32;
    !bytes.len().is_multiple_of(4)
        && bytes.contains(&b'\n')
        && !bytes.windows(2).any(|pair| pair == b"\r\n")
        && (bytes.ends_with(&function_end.to_le_bytes()) || bytes.ends_with(&function_end.to_be_bytes()))
}
