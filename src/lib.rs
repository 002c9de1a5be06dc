//! A constant-folding optimizer for SPIR-V.

#![forbid(unsafe_code)]

mod analysis;
pub mod binary;
pub mod fold;
mod grammar;
#[cfg(feature = "interp")]
pub mod interp;
pub mod ir;
pub mod passes;
pub mod text;
pub mod validate;

pub use ir::Module;
pub use {rspirv, spirv};
