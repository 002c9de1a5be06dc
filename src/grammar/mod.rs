//! Operand layouts and properties per opcode, in tables that the compiler fills.
//!
//! The grammar is rspirv's ([`base`]) and what has been added since ([`newer`]). What it leaves to
//! the specification's prose is stated in [`properties`] and [`mod@facts`].

mod base;
mod classify;
pub(crate) mod enumerants;
mod extended;
mod facts;
mod layout;
pub(crate) mod names;
pub(crate) mod newer;
mod properties;
mod shape;
mod table;

pub(crate) use classify::{Classified, Unknown, by_shortcut, classify};
pub use extended::ExtSet;
pub use facts::Facts;
pub(crate) use facts::{Effect, facts, is_terminator, takes_no_pointer};
pub(crate) use layout::{Context, Flaw, Layout, Operand, walk};
pub(crate) use properties::{Places, Section, names_code};
pub(crate) use rspirv::grammar::OperandKind as Kind;
pub(crate) use shape::{IdMask, Shape};
pub(crate) use table::{OpInfo, info, table};

/// An opcode as assembly spells it: `OpIAdd`, or its number if it is unknown.
pub(crate) fn opcode_name(opcode: u16) -> String {
    match table().get(opcode) {
        Some(info) => format!("Op{}", info.name),
        None => format!("opcode {opcode}"),
    }
}

/// The number of words that the string at the start of `words` takes, if it is terminated.
pub(crate) fn string_words(words: &[u32]) -> Option<usize> {
    Some(words.iter().position(|word| word.to_le_bytes().contains(&0))? + 1)
}

/// The bytes of the string at the start of `words`, without its terminator.
pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// The string at the start of `words`. Bytes that are not UTF-8 are replaced.
pub(crate) fn decode_string(words: &[u32]) -> String {
    String::from_utf8_lossy(&string_bytes(words).collect::<Vec<_>>()).into_owned()
}

/// The string that `words` are, unless it is not UTF-8 or is padded with something other than zeros.
pub(crate) fn exact_string(words: &[u32]) -> Option<String> {
    let text = String::from_utf8(string_bytes(words).collect()).ok()?;
    (words.last()? >> (8 * (text.len() % 4)) == 0).then_some(text)
}

/// Appends `bytes` as a terminated string literal.
pub(crate) fn encode_string(bytes: &[u8], words: &mut Vec<u32>) {
    let (whole, rest) = bytes.as_chunks::<4>();
    words.extend(whole.iter().copied().map(u32::from_le_bytes));
    words.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
}
