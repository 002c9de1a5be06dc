//! Modules as words and bytes.

mod error;
mod read;
mod references;
mod stream;
mod write;

pub use error::ReadError;
pub(crate) use stream::{HEADER_WORDS, MAX_BYTES, instructions, is_binary, native_words};
pub use stream::{bytes_from_words, words_from_bytes};
