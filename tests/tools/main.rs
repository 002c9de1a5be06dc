//! The command, the interpreter and the transformations.

mod cli;
mod interp;
mod sandbox;
mod transformations;
mod validate;
