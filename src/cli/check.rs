//! `spirv-fold check A B`, and the same check as `--verify` makes it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use spirv_fold::interp::{self, CheckOptions, Verdict};
use spirv_fold::{Flags, Module, Options, Pipeline};

use super::failure::{Failure, InFile, Result, is_standard};
use super::input::Input;
use super::output;
use super::values::Specs;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 no difference found, 1 different, 2 error, 3 could not tell.")]
pub struct Args {
    /// The original module. Where it is undefined, B may do anything
    #[arg(value_name = "A")]
    original: PathBuf,

    /// The module that should compute the same
    #[arg(value_name = "B")]
    changed: PathBuf,

    #[command(flatten)]
    specs: Specs,

    /// Allow for rounding errors in all float operations, and assume no NaNs or infinities
    #[arg(long)]
    fast_math: bool,

    /// Choose other inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// About how many inputs to compare for each entry point
    #[arg(long, value_name = "N", default_value_t = CheckOptions::DEFAULT_RUNS)]
    runs: usize,
}

pub fn run(args: &Args) -> Result {
    compare(args).map_err(|failure| failure.with_status(2))
}

fn compare(args: &Args) -> Result {
    if is_standard(&args.original) && is_standard(&args.changed) {
        return Err(Failure::usage("only one of the modules can come from standard input"));
    }
    let (original, changed) = (Input::read(&args.original)?.module()?, Input::read(&args.changed)?.module()?);
    let options = CheckOptions::new()
        .specialization(args.specs.specialization())
        .fast_math(args.fast_math)
        .seed(args.seed)
        .runs(args.runs);
    let comparison = interp::check(&original, &changed, &options).in_file(&args.original)?;
    output::print(&comparison)?;
    Ok(ExitCode::from(match comparison.verdict() {
        Verdict::Same => 0,
        Verdict::Different => 1,
        Verdict::Unknown => 3,
    }))
}

/// How to compare a module with what `flags` make of it.
pub fn options_for(flags: &Flags) -> CheckOptions {
    CheckOptions::new().specialization(flags.values_in_effect()).fast_math(flags.has_fast_math())
}

/// What of the `module` at `path` a result answers for, if it is to keep only `entry_point`.
pub fn part_to_keep(path: &Path, mut module: Module, entry_point: Option<&str>) -> Result<Module> {
    if let Some(name) = entry_point {
        Pipeline::empty(&Options::new().entry_point(name)).run(&mut module).in_file(path)?;
    }
    Ok(module)
}

/// Fails if the words folded from the module at `path` compute something else, and gives a warning
/// if the check cannot tell.
pub fn verify(
    path: &Path,
    original: &Module,
    folded: &[u32],
    options: &CheckOptions,
) -> Result<Option<String>> {
    let comparison =
        interp::check(original, &Module::from_words(folded).in_file(path)?, options).in_file(path)?;
    match comparison.verdict() {
        Verdict::Same => Ok(None),
        Verdict::Unknown => Ok(Some(format!("--verify {comparison}"))),
        Verdict::Different => {
            let fault =
                format!("nothing was written, as the folded module (B) and the input (A) are {comparison}");
            Err(Failure::in_file(path, fault))
        }
    }
}
