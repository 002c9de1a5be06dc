//! `spirv-fold replay`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use spirv_fold::Module;
use spirv_fold::fuzz::Log;

use super::failure::{Failure, InFile, Result, is_standard, name};
use super::input::{self, Input};
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold replay in.spv variant.json -o variant.spv")]
pub struct Args {
    #[command(flatten)]
    recording: Recording,

    /// Where to write the variant
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

// A module and a log that was made from it.
#[derive(clap::Args)]
pub struct Recording {
    /// The original module, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// The transformations, as `mutate` or `fuzz` wrote them
    #[arg(value_name = "LOG")]
    log: PathBuf,
}

impl Recording {
    /// Reads both, for a command that will write a variant to `variant`.
    pub fn read(&self, variant: Option<&Path>) -> Result<(Module, Log)> {
        if variant.is_some_and(|variant| output::is_same_file(variant, &self.log)) {
            return Err(Failure::usage("the variant would replace the log"));
        }
        if is_standard(&self.input) && is_standard(&self.log) {
            return Err(Failure::usage("the module and the log cannot both come from standard input"));
        }
        let module = Input::read(&self.input)?.module()?;
        Ok((module, Log::from_bytes(&input::read_bytes(&self.log).in_file(&self.log)?).in_file(&self.log)?))
    }

    pub fn input_path(&self) -> &Path {
        &self.input
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }
}

pub fn run(args: &Args) -> Result {
    let (mut module, log) = args.recording.read(Some(&args.output))?;
    let (applied, all) = (log.replay(&mut module).transformations().len(), log.transformations().len());
    if applied < all {
        let (log, skipped) = (name(&args.recording.log), all - applied);
        output::message(format_args!(
            "warning: {log}: skipped {skipped} of {all} transformations, which do not apply"
        ));
    }
    output::write_module(&args.output, &module.to_words())?;
    Ok(ExitCode::SUCCESS)
}
