//! The assembler and the disassembler.

#[path = "../support/damage.rs"]
pub mod damage;
#[path = "../support/external.rs"]
pub mod external;

mod errors;
mod listing;
mod outside;
mod saved;
mod syntax;
