//! What a caller knows before a shader runs: values for its specialization constants (§2.12), and for places in
//! its buffers.

mod buffer_blocks;
mod error;
mod known;
mod list;
mod place;
mod values;
mod writes;

pub(crate) use buffer_blocks::Buffer;
pub(super) use buffer_blocks::{Block, Blocks, Field, scalar_size};
pub(super) use error::Cause;
pub use error::SpecError;
pub(crate) use known::Known;
pub(super) use list::type_name;
pub use list::{SpecConstant, specialization_constants};
pub use place::Place;
pub(super) use values::{Assignment, Resolved};
pub use values::{MapEntry, SpecKey, SpecValue, Specialization};
