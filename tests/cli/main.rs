//! The command, run as a user runs it.

#[path = "../support/external.rs"]
pub mod external;
pub mod sandbox;

mod corpus;
mod files;
mod fold;
mod folders;
mod text;
