//! A constant-folding optimizer for SPIR-V. It sets specialization constants, folds what becomes
//! constant and removes what becomes dead, and never changes a result.
//!
//! # Fold a module
//!
//! ```
//! use spirv_fold::Options;
//!
//! # let words = spirv_fold::text::assemble(include_str!("../examples/scale.spvasm"))?;
//! let options = Options::new().specialize("GAIN", 6).freeze_spec_constants(true);
//! let folded: Vec<u32> = spirv_fold::fold(&words, &options)?;
//! assert!(folded.len() < words.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Specialize many times
//!
//! [`Prepared`] does once what no value changes. Threads can share it.
//!
//! ```
//! use spirv_fold::{Options, Prepared, Specialization, text};
//!
//! # let words = text::assemble(include_str!("../examples/scale.spvasm"))?;
//! let prepared = Prepared::new(&words, &Options::new())?;
//! for clamp in [false, true] {
//!     let variant = prepared.specialize(&Specialization::new().set("CLAMP", clamp).freeze_rest(true))?;
//!     assert_eq!(text::disassemble(&variant)?.contains("FMin"), clamp);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Specialization::from_vulkan`] takes the entries and bytes of a `VkSpecializationInfo`.
//!
//! [`Flags`] makes a pipeline from the flags of the command, which are spirv-opt's.
//!
//! # Add a rule
//!
//! For each instruction, the first [rule](mod@fold) that answers wins. This one uses what an
//! application might know: that the arguments of its `FMin`s are never above the limit.
//!
//! ```
//! use spirv_fold::fold::{Pattern, Registry};
//! use spirv_fold::spirv::GlslStd450Op;
//! use spirv_fold::{Module, Options, Pipeline};
//!
//! let mut rules = Registry::standard().clone();
//! rules
//!     .on(GlslStd450Op::FMin, "never-clips")
//!     .doc("min(x, limit) = x")
//!     .partial([Pattern::ANY, Pattern::ANY], |site, [x, _limit]| site.forward(x));
//!
//! let mut module = Module::from_text(include_str!("../examples/scale.spvasm"))?;
//! Pipeline::new(&Options::new()).with_registry(rules).run(&mut module)?;
//! assert!(!module.to_text().contains("FMin"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Build a pipeline
//!
//! ```
//! use spirv_fold::passes::{Builtin, Changed, Context, Pass};
//! use spirv_fold::spirv::Op;
//! use spirv_fold::{Error, Module, Options, Pipeline};
//!
//! struct DropStores;
//!
//! impl Pass for DropStores {
//!     fn name(&self) -> &str {
//!         "drop-stores"
//!     }
//!
//!     fn run(&self, module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
//!         Ok(Changed::count(module.remove_instructions(|_, inst| inst.op() == Op::Store)))
//!     }
//! }
//!
//! let pipeline = Pipeline::empty(&Options::new().stats(true))
//!     .then_custom(DropStores)
//!     .then(Builtin::RemoveDeadCode);
//! let mut module = Module::from_text(include_str!("../examples/scale.spvasm"))?;
//! let report = pipeline.run(&mut module)?;
//! assert_eq!(report.passes()[0].changes, 1);
//! assert!(!module.to_text().contains("OpFMul"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # From and to rspirv
//!
//! ```
//! use spirv_fold::rspirv::dr;
//! use spirv_fold::{Module, Options, Pipeline};
//!
//! # let yours = dr::Module::try_from(&Module::from_text(include_str!("../examples/scale.spvasm"))?)?;
//! let mut module = Module::try_from(&yours)?;
//! Pipeline::new(&Options::new().freeze_spec_constants(true)).run(&mut module)?;
//! let folded = dr::Module::try_from(&module)?;
//! assert_eq!(folded.functions[0].blocks.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `spirv` and `rspirv` crates appear in this interface. Name them through our re-exports, so that
//! their versions match ours.
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `interp` | the interpreter, and the check that two modules compute the same |
//! | `fuzz` | transformations that keep a module's meaning; implies `interp` |
//! | `cli` (default) | the command; implies both |

#![forbid(unsafe_code)]

#[macro_use]
mod index;

mod analysis;
pub mod binary;
pub mod edit;
pub mod flags;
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

pub use flags::Flags;
pub use ir::Module;
pub use passes::{
    Error, Level, Options, Pipeline, Prepared, Report, SpecValue, Specialization, specialization_constants,
};
pub use {half, rspirv, spirv};

/// Folds a module, from words to words. For warnings and statistics, use a [`Pipeline`].
///
/// # Errors
///
/// If `words` are not a SPIR-V module, or the specialization values in `options` do not suit it.
pub fn fold(words: &[u32], options: &Options) -> Result<Vec<u32>, Error> {
    Ok(Pipeline::new(options).fold(words)?.0)
}
