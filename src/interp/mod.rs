//! Executes a module, and compares what two modules compute.
//!
//! [`run`] executes a compute shader on given buffers. [`check`] runs two modules of any stage on
//! the same invented inputs and compares what they do. The arithmetic here shares no code with the
//! folder, so that it can judge it. docs/checking.md describes both.
//!
//! ```
//! use spirv_fold::interp::{CheckOptions, RunOptions, Verdict, check, run};
//! use spirv_fold::{Module, Options, fold};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let original = Module::from_text(include_str!("../../tests/cases/add_zero_without_fast_math.spvasm"))?;
//! let output = run(&original, &RunOptions::new().buffer(0, 0, [0x8000_0000, 7]))?;
//! assert_eq!(output.buffer(0, 0), Some(&[0x8000_0000, 0][..]));
//!
//! let folded = Module::from_words(&fold(&original.to_words(), &Options::new())?)?;
//! assert_eq!(check(&original, &folded, &CheckOptions::new())?.verdict(), Verdict::Same);
//! # Ok(())
//! # }
//! ```

mod check;
mod collective;
mod decode;
mod host;
mod machine;
mod math;
mod memory;
mod program;
mod run;
mod stop;
mod types;
mod value;
mod workgroup;

pub use check::{CheckOptions, Comparison, Verdict, check};
pub use run::{Buffer, RunError, RunErrorKind, RunOptions, RunOutput, run};
