//! Reading files. A module is binary or assembly, whatever its name says; `-` is standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use spirv_fold::text::{self, Assembly};
use spirv_fold::{Module, binary};

use super::failure::{Failure, InFile, Result, is_standard};

/// A module as it was read: a header and whole instructions, of which nothing more is known.
pub struct Input {
    path: PathBuf,
    words: Vec<u32>,
    text: Option<String>,
}

impl Input {
    pub fn read(path: &Path) -> Result<Input> {
        let bytes = read_bytes(path).in_file(path)?;
        let (words, text) = if bytes.is_empty() || binary::is_binary(&bytes) {
            (binary::words_from_bytes(&bytes).in_file(path)?, None)
        } else {
            let text = decode_assembly(&bytes).in_file(path)?;
            (text::assemble(&text).in_file(path)?, Some(text))
        };
        Ok(Input { path: path.into(), words, text })
    }

    /// The words, in the host's byte order.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The assembly, if that is what the file holds.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// As [`Input::text`].
    pub fn into_text(self) -> Option<String> {
        self.text
    }

    pub fn module(&self) -> Result<Module> {
        Module::from_words(&self.words).or_else(|error| match &self.text {
            None => Err(Failure::in_file(&self.path, error)),
            // This finds the same fault, and gives its line.
            Some(text) => Module::from_text(text).in_file(&self.path),
        })
    }
}

/// Says where `message` applies: at a word of a binary, or at a line of `assembly`, in which case
/// the ids in it get their names back.
pub fn locate(assembly: Option<&str>, word_offset: usize, message: &str) -> String {
    match assembly.map(Assembly::new) {
        Some(Ok(assembly)) => assembly.error_at(word_offset, message).to_string(),
        _ => format!("word {word_offset}: {message}"),
    }
}

/// The input that the user has named, or else standard input if something is piped to it.
pub fn named_or_piped(path: Option<&Path>) -> Result<&Path> {
    match path {
        None if io::stdin().is_terminal() => Err(Failure::usage("name an input, or pipe one in")),
        path => Ok(path.unwrap_or(Path::new("-"))),
    }
}

/// The bytes of a file, or of standard input.
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let limit = binary::MAX_BYTES as u64;
    let too_large = || io::Error::other(format!("the input is larger than the limit of {} MiB", limit >> 20));
    let (source, size): (Box<dyn Read>, u64) = if is_standard(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn decode_assembly(bytes: &[u8]) -> Result<String> {
    if bytes.starts_with(b"\xff\xfe\x03\0\x02\0\x23\0") {
        return Err(Failure::new(
            "this binary was damaged by conversion to UTF-16, as PowerShell's `>` does; build it again with `-o`",
        ));
    }
    let not_spirv =
        |why| Failure::new(format!("not SPIR-V: it has no magic number, and is not assembly ({why})"));
    text::decode(bytes).map(Into::into).map_err(not_spirv)
}
