//! `spirv-fold shrink`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::ProgressBar;

use super::failure::{Failure, Result};
use super::output;
use super::replay::Recording;
use super::tool::{Tool, parse_duration};

const EXAMPLES: &str = "\
Examples:
  spirv-fold shrink in.spv variant.json --test './crashes-the-driver {in}' > small.json
  spirv-fold shrink in.spv variant.json --test ./test.sh --log small.json -o small.spvasm";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    recording: Recording,

    /// A command that succeeds while a variant is still of interest
    ///
    /// {in} stands for the variant's file, which is otherwise the last argument. The command is
    /// split into words as by a shell, but no shell runs it.
    #[arg(long, value_name = "CMD")]
    test: Tool,

    /// Where to write the shrunk log
    #[arg(long = "log", value_name = "LOG", default_value = "-")]
    shrunk: PathBuf,

    /// Where to write the variant that the shrunk log gives
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// A test that takes longer has failed
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    timeout: Duration,
}

pub fn run(args: &Args) -> Result {
    output::keep_log_apart(&args.shrunk, args.recording.input_path(), args.output.as_deref())?;
    let (mut module, log) = args.recording.read(args.output.as_deref())?;
    let spinner = ProgressBar::new_spinner();
    let (mut tests, mut last) = (0, Ok(String::new()));
    let shrunk = log.try_shrink(&module, |variant| {
        tests += 1;
        spinner.set_message(format!("test {tests}"));
        let run = args.test.run(variant, args.timeout);
        let passes = run.as_ref().ok().map(|run| run.status.is_some_and(|status| status.success()));
        last = run.map(|run| run.describe());
        passes.map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    spinner.finish_and_clear();
    let last = last?;
    let shrunk = shrunk.ok_or_else(|| {
        let cause = format!("the test fails for the whole log, so there is nothing to shrink: {last}");
        Failure::in_file(args.recording.log_path(), cause)
    })?;
    let (before, after) = (log.transformations().len(), shrunk.transformations().len());
    output::message(format_args!("shrunk from {before} to {after} transformations in {tests} tests"));
    if after == 0 {
        output::message("warning: the test succeeds for the original module too");
    }
    output::write(&args.shrunk, shrunk.to_json().as_bytes())?;
    if let Some(path) = &args.output {
        shrunk.replay(&mut module);
        output::write_module(path, &module.to_words())?;
    }
    Ok(ExitCode::SUCCESS)
}
