//! The command, run as a user runs it.

#[path = "../support/external.rs"]
pub mod external;
pub mod sandbox;

mod corpus;
mod diff;
mod files;
mod fold;
mod folders;
mod glslang;
mod spirv_opt;
mod text;
