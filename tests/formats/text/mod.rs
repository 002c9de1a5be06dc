//! The assembler and the disassembler.

mod errors;
mod headers;
mod listing;
mod outside;
mod saved;
mod syntax;
