//! Transformations that keep what a module computes, for testing optimizers and drivers.
//!
//! An optimizer must give equivalent results for a module and for any variant of it. A
//! [`Mutation`] makes variants from a seed, and a [`Log`] of [`Transformation`]s replays and shrinks
//! them. Both are [passes](crate::passes::Pass), so a pipeline can mix them with folding. The method
//! is that of Donaldson et al., "Test-Case Reduction and Deduplication Almost for Free with
//! Transformation-Based Compiler Testing". [`reduce`] makes any module smaller, with no log.
//!
//! ```
//! use spirv_fold::Module;
//! use spirv_fold::fuzz::{Log, Mutation};
//!
//! let original = Module::from_text(
//!     r#"OpCapability Shader
//!        OpMemoryModel Logical GLSL450
//!        OpEntryPoint GLCompute %main "main"
//!        OpExecutionMode %main LocalSize 1 1 1
//!        %void = OpTypeVoid
//!        %fn = OpTypeFunction %void
//!        %main = OpFunction %void None %fn
//!        %entry = OpLabel
//!        OpReturn
//!        OpFunctionEnd"#,
//! )?;
//! let mut variant = original.clone();
//! let json = Mutation::new(7, 20).apply(&mut variant).to_json();
//!
//! let mut again = original.clone();
//! Log::from_bytes(json.as_bytes())?.replay(&mut again);
//! assert_eq!(again.to_words(), variant.to_words());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod behaviour;
mod cause;
mod context;
mod edit;
mod facts;
mod fields;
mod kinds;
mod log;
mod mutation;
mod oracle;
mod pick;
mod reduce;
mod shrink;
mod transformation;
mod values;

pub use cause::Cause;
pub use context::Context;
pub use fields::Descriptor;
pub use log::{Log, LogError};
pub use mutation::Mutation;
pub use oracle::{Fault, Judgement, Oracle};
pub use reduce::{ReduceError, reduce, try_reduce};
pub use transformation::{Kind, Transformation, UnknownKind};
