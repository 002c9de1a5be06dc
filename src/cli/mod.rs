//! Arguments, files, progress and messages. Everything here uses the library's public API alone.
//!
//! A subcommand is a file with an `Args` struct and a `run` function, and two lines in this one.
//! Results go to standard output, and messages to standard error.

mod assemble;
mod batch;
mod disassemble;
mod failure;
mod input;
mod output;
mod spec;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Assemble text into a binary module
    As(assemble::Args),
    /// Disassemble a module into text
    Dis(disassemble::Args),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::As(args) => assemble::run(&args),
        Command::Dis(args) => disassemble::run(&args),
    };
    outcome.unwrap_or_else(|failure| failure.report())
}
