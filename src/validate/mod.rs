//! Is this module valid for this environment?
//!
//! ```
//! use spirv_fold::validate::{Options, TargetEnv, validate};
//!
//! let words = spirv_fold::text::assemble(
//!     "OpCapability Shader
//!      OpCapability Linkage
//!      OpMemoryModel Logical GLSL450",
//! )?;
//! let module = spirv_fold::Module::from_words(&words)?;
//! assert!(validate(&module, &Options::default()).is_ok());
//! assert!(validate(&module, &Options::new(TargetEnv::Vulkan1_3)).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The rules are those of the SPIR-V specification and of Vulkan's environment for it. Where
//! spirv-val lets a breach pass, so do we, since such modules are in use. docs/validation.md says
//! what is not checked.
//!
//! Passes are checked with it too, so it takes nothing for granted that the reader guarantees,
//! except that each instruction has the operands of its opcode. An id is defined only while its
//! instruction is in a list. Declarations are checked in order and before any code, so a rule may
//! rely on the types that it meets being well formed.

#[macro_use]
mod error;
#[macro_use]
mod pattern;

mod access;
mod arithmetic;
mod arrays;
mod block_layout;
mod builtins;
mod calls;
mod checker;
mod composites;
mod constants;
mod cooperative;
mod debug_info;
mod decorations;
mod entry_points;
mod extended;
mod functions;
mod ids;
mod images;
mod limits;
mod locations;
mod memory;
mod modes;
mod newer;
mod operation;
mod preamble;
mod rays;
mod reflection;
mod requirements;
mod signatures;
mod stages;
mod state;
mod structure;
mod synchronization;
mod table;
mod tensors;
mod type_facts;
mod types;
mod unknown;
mod variable_pointers;
mod variables;

#[cfg(test)]
mod tests;

pub use error::ValidationError;
pub(crate) use stages::takes_derivatives;
pub use state::State;

pub use crate::analysis::{Features, Options, TargetEnv, UnknownTargetEnv};
use crate::ir::Module;

/// Checks `module` against the rules of SPIR-V and of the environment in `options`.
///
/// # Errors
///
/// The first broken rule that is found, with the instruction that breaks it.
pub fn validate(module: &Module, options: &Options) -> Result<(), ValidationError> {
    State::new(module, options).validate()
}
