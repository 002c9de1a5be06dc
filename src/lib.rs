//! A constant-folding optimizer for SPIR-V.

#![forbid(unsafe_code)]

mod analysis;
pub mod binary;
pub mod fold;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod grammar;
#[cfg(feature = "interp")]
pub mod interp;
pub mod ir;
pub mod passes;
pub mod text;
pub mod validate;

pub use ir::Module;
pub use passes::{
    Error, Level, Options, Pipeline, Prepared, Report, SpecValue, Specialization, specialization_constants,
};
pub use {rspirv, spirv};

/// Folds a module, from words to words. For warnings and statistics, use a [`Pipeline`].
///
/// # Errors
///
/// If `words` are not a SPIR-V module, or the specialization values in `options` do not suit it.
pub fn fold(words: &[u32], options: &Options) -> Result<Vec<u32>, Error> {
    let mut module = Module::from_words(words)?;
    Pipeline::new(options).run(&mut module)?;
    Ok(module.to_words())
}
