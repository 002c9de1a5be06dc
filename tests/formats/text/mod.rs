//! The assembler and the disassembler.

mod errors;
mod listing;
mod outside;
mod saved;
mod syntax;
