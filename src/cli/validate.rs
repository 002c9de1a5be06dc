//! `spirv-fold validate`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use spirv_fold::validate::{State, ValidationError};

use super::batch::{self, Jobs};
use super::failure::{self, Failure, Result};
use super::flags::Rules;
use super::input::{self, Input};
use super::{folder, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold validate --target-env vulkan1.3 shaders/")]
pub struct Args {
    /// Modules, or folders of them [default: standard input, which is also -]
    #[arg(value_name = "IN")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    rules: Rules,
}

/// The failure for a broken rule. `assembly` is the input at `path`, if that is text.
pub fn invalid(path: &Path, assembly: Option<&str>, error: &ValidationError) -> Failure {
    match (error.word_offset(), error.instruction()) {
        (Some(offset), Some(instruction)) => {
            let message = format!("{}\n    {instruction}", error.rule());
            Failure::in_file(path, input::locate(assembly, offset, &message))
        }
        _ => Failure::in_file(path, error),
    }
}

/// The failure for a pipeline's error, which says where the input breaks a rule.
pub fn refused(path: &Path, assembly: Option<&str>, error: spirv_fold::Error) -> Failure {
    match error {
        spirv_fold::Error::Invalid { pass: None, source, .. } => invalid(path, assembly, &source),
        other => Failure::in_file(path, other),
    }
}

pub fn run(args: &Args) -> Result {
    let paths = match &args.inputs[..] {
        [] => vec![input::named_or_piped(None)?.into()],
        inputs => folder::find_all(inputs, None)?,
    };
    let check = |path: &PathBuf| {
        let _turn = batch::wait_for_memory(path);
        let input = Input::read(path)?;
        let module = input.module()?;
        let state = State::new(&module, &args.rules.0.rules());
        for warning in state.warnings() {
            output::message(format_args!("warning: {}: {warning}", failure::name(path)));
        }
        state.validate().map_err(|error| invalid(path, input.text(), &error))
    };
    let mut failures = 0;
    args.jobs.run(&paths, check, |_, verdict| {
        if let Err(failure) = verdict {
            failure.report();
            failures += 1;
        }
    })?;
    if failures > 0 && paths.len() > 1 {
        output::message(format_args!("{failures} of {} modules are not valid", paths.len()));
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
