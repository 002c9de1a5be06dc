//! Modules as assembly, in the syntax of `spirv-as` and `spirv-dis`.
//!
//! Both directions work on words and the grammar alone, so they also handle modules that
//! [`Module::from_words`] refuses. Assembling a disassembly gives the same words: the header and the
//! number behind each `%name` travel in comments, and what the syntax cannot say goes as `!` words.
//!
//! ```
//! use spirv_fold::text;
//!
//! let words = text::assemble("OpCapability Shader\nOpMemoryModel Logical GLSL450\n%int = OpTypeInt 32 1")?;
//! let listing = text::disassemble(&words)?;
//! assert!(listing.contains("%int = OpTypeInt 32 1"));
//! assert_eq!(text::assemble(&listing)?, words);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assemble;
mod decode;
mod disassemble;
mod error;
mod header;
mod lex;
mod names;
mod number;
mod scope;
mod symbols;

pub use assemble::Assembly;
pub use decode::{DecodeError, decode};
pub use disassemble::{disassemble, disassemble_pair, disassemble_raw};
pub use error::AssembleError;
pub(crate) use names::Names;

use crate::Module;

/// The words that `text` spells. [`Assembly`] also tells the id of each name.
///
/// # Errors
///
/// If the text does not follow the syntax. Whether the words make a sound module is not checked.
pub fn assemble(text: &str) -> Result<Vec<u32>, AssembleError> {
    Assembly::new(text).map(Assembly::into_words)
}

impl Module {
    /// Reads a module from assembly.
    ///
    /// # Errors
    ///
    /// As for [`assemble`] and [`Module::from_words`], with the line and column in either case.
    pub fn from_text(text: &str) -> Result<Module, AssembleError> {
        Assembly::new(text)?.to_module()
    }

    /// The module as assembly, with friendly names.
    pub fn to_text(&self) -> String {
        disassemble(&self.to_words()).expect("the writer gives a header and whole instructions")
    }
}
