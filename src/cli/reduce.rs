//! `spirv-fold reduce`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use spirv_fold::Module;
use spirv_fold::fuzz::{self, ReduceError};

use super::failure::{Failure, Result};
use super::input::Input;
use super::tool::{Tool, parse_duration};
use super::{interrupt, output};

const EXAMPLES: &str = "\
Examples:
  spirv-fold reduce in.spv --test './crashes-the-driver {in}' -o small.spvasm
  spirv-fold reduce in.spv --test \"sh -c 'spirv-fold dis \\$0 | grep -q OpFDiv'\" -o small.spv

Ctrl-C writes the smallest module so far.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A valid module, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// A command that succeeds while a module is still of interest
    ///
    /// {in} stands for the module's file, which is otherwise the last argument. The command is
    /// split into words as by a shell, but no shell runs it.
    #[arg(long, value_name = "CMD")]
    test: Tool,

    /// Where to write the smallest module that the test accepts
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// A test that takes longer has failed
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    timeout: Duration,
}

pub fn run(args: &Args) -> Result {
    // Hours of work should not end on a misspelt folder.
    output::check_place(&args.output)?;
    let module = Input::read(&args.input)?.module()?;
    let mut progress = Progress::new(&module);
    let mut last = Ok(String::new());
    let reduced = fuzz::try_reduce(&module, |candidate| {
        let run = args.test.run(candidate, args.timeout);
        let passes = run.as_ref().ok().map(|run| run.status.is_some_and(|status| status.success()));
        last = run.map(|run| run.describe());
        progress.note(candidate, passes == Some(true));
        passes.map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let Progress { bar, tests, .. } = progress;
    bar.finish_and_clear();
    let reduced = match reduced {
        Ok(reduced) => reduced,
        Err(error @ ReduceError::NotInteresting) => {
            return Err(Failure::in_file(&args.input, format_args!("{error}: {}", last?)));
        }
        Err(error) => return Err(Failure::in_file(&args.input, error)),
    };
    output::write_module(&args.output, &reduced.to_words())?;
    let (before, after) = (module.code_size(), reduced.code_size());
    output::message(format_args!("reduced from {before} to {after} instructions in {tests} tests"));
    if interrupt::is_pending() {
        output::message("interrupted: that is the smallest module so far");
    } else {
        last?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A spinner on a terminal, and elsewhere a line now and then.
struct Progress {
    bar: indicatif::ProgressBar,
    tests: usize,
    size: usize,
    last_line: Instant,
}

impl Progress {
    const LINE_EVERY: Duration = Duration::from_secs(2);

    fn new(module: &Module) -> Self {
        let bar = indicatif::ProgressBar::new_spinner();
        Progress { bar, tests: 0, size: module.code_size(), last_line: Instant::now() }
    }

    fn note(&mut self, candidate: &Module, is_accepted: bool) {
        self.tests += 1;
        if is_accepted {
            self.size = candidate.code_size();
        }
        let state = format!("test {}: {} instructions", self.tests, self.size);
        if !self.bar.is_hidden() {
            self.bar.set_message(state);
        } else if self.last_line.elapsed() >= Self::LINE_EVERY {
            self.last_line = Instant::now();
            output::message(state);
        }
    }
}
