//! Arguments, files, progress and messages. Everything here uses the library's public API alone.
//!
//! A subcommand is a file with an `Args` struct and a `run` function.
//! Results go to standard output, and messages to standard error.

mod arguments;
mod assemble;
mod batch;
mod check;
mod completions;
mod diff;
mod disassemble;
mod failure;
mod flags;
mod fold;
mod folder;
mod fuzz;
mod input;
mod interrupt;
mod link;
mod mutate;
mod output;
mod prepared;
mod reduce;
mod replay;
mod report;
mod run;
mod shrink;
mod specs;
mod table;
mod tool;
mod validate;
mod values;
mod variants;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  spirv-fold in.spv -o out.spv
  spirv-fold in.spv -o out.spv --spec 0=64 --spec FOG=false --freeze-spec-const
  spirv-fold shaders -o folded --stats
  spirv-fold in.spv -o - --explain | spirv-fold dis -
  spirv-fold in.spv --spec FOG=false --diff

In place of spirv-opt:
  spirv-fold -Os --strip-debug --target-env=vulkan1.3 in.spv -o out.spv
  spirv-fold --set-spec-const-default-value \"0:64 1:true\" --freeze-spec-const -O in.spv -o out.spv
  spirv-fold -Oconfig=passes.cfg in.spv -o out.spv    (reads flags from a file)

Exit status: 0 done, 1 bad input, 2 bad usage.";

#[derive(Parser)]
#[command(version, about, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, args_override_self = true)]
#[command(override_usage = "spirv-fold [OPTIONS] <IN> -o <OUT>\n       spirv-fold <COMMAND> ...")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    fold: fold::Args,
}

// A command's arguments are built only when it is the one that runs. A doc comment on a struct among them would
// then replace the command's own in its help.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Assemble text into a binary module
    As(assemble::Args),
    /// Disassemble a module into text
    Dis(disassemble::Args),
    /// Check that modules are valid for an environment
    Validate(validate::Args),
    /// List the specialization constants of a module, and what each decides
    Specs(specs::Args),
    /// Make many variants of a module, from a list of values
    Variants(variants::Args),
    /// Fold the stages of a graphics pipeline together
    Link(link::Args),
    /// Execute a compute shader on given buffers
    Run(run::Args),
    /// Look for an input on which two modules compute something different
    Check(check::Args),
    /// Make a variant of a module that computes the same
    Mutate(mutate::Args),
    /// Make a variant again from its log
    Replay(replay::Args),
    /// Shorten a log while its variant still passes a test
    Shrink(shrink::Args),
    /// Make any module smaller while it still passes a test
    Reduce(reduce::Args),
    /// Make one variant through the library's `Prepared`
    #[command(hide = true)]
    Prepared(prepared::Args),
    /// Optimize many variants, and save those that go wrong
    Fuzz(fuzz::Args),
    /// Print a script that completes these commands and flags in a shell
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    let status = dispatch().unwrap_or_else(|failure| failure.report());
    interrupt::deliver();
    status
}

fn dispatch() -> failure::Result {
    let mut parser = Cli::command();
    let words = arguments::expanded(&parser)?;
    let matches = match parser.try_get_matches_from_mut(&words) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => arguments::clarify(&mut parser, &words, error).exit(),
        Err(help) => return output::check_standard(help.print()).map(|()| ExitCode::SUCCESS),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // To these two, a status of 1 is a verdict.
    let trouble = if matches!(cli.command, Some(Command::Check(_) | Command::Fuzz(_))) { 2 } else { 1 };
    let status = match cli.command {
        Some(command) => run(command)?,
        None => fold::run(&cli.fold)?,
    };
    // The process is about to end, and freeing these is much of the work for a small file.
    std::mem::forget((parser, matches));
    Ok(if status == ExitCode::SUCCESS && output::is_message_lost() { trouble.into() } else { status })
}

fn run(command: Command) -> failure::Result {
    match command {
        Command::As(args) => assemble::run(&args),
        Command::Dis(args) => disassemble::run(&args),
        Command::Validate(args) => validate::run(&args),
        Command::Specs(args) => specs::run(&args),
        Command::Variants(args) => variants::run(&args),
        Command::Link(args) => link::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Shrink(args) => shrink::run(&args),
        Command::Reduce(args) => reduce::run(&args),
        Command::Prepared(args) => prepared::run(&args),
        Command::Fuzz(args) => fuzz::run(&args),
        Command::Completions(args) => completions::run(&args, &mut Cli::command()),
    }
}
