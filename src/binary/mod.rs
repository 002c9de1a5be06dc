//! Modules as words and bytes.

mod error;
mod exchange;
mod fast_path;
mod filing;
mod forms;
mod read;
mod references;
mod stream;
mod write;

pub use error::ReadError;
pub use exchange::ExchangeError;
pub(crate) use stream::{HEADER_WORDS, instructions, native_words};
pub use stream::{MAX_BYTES, MAX_INSTRUCTIONS, bytes_from_words, is_binary, words_from_bytes};
