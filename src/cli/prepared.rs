//! `spirv-fold prepared`, which is not listed: the library's `Prepared` as a program, for `fuzz` to run.

use std::path::PathBuf;
use std::process::ExitCode;

use spirv_fold::{Level, Options, Prepared};

use super::failure::{InFile, Result};
use super::input::Input;
use super::output;
use super::values::Specs;

#[derive(clap::Args)]
pub struct Args {
    /// The module
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write the variant
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The default pipeline, -O or -Os
    #[arg(long, value_parser = ["fold", "speed", "size"], default_value = "fold")]
    level: String,

    #[command(flatten)]
    specs: Specs,

    /// Also use the inexact float identities that the module itself permits
    #[arg(long)]
    fast_math: bool,
}

pub fn run(args: &Args) -> Result {
    let level = match &*args.level {
        "speed" => Level::Speed,
        "size" => Level::Size,
        _ => Level::Fold,
    };
    let options = Options::new().level(level).fast_math(args.fast_math);
    let prepared = Prepared::new(Input::read(&args.input)?.words(), &options).in_file(&args.input)?;
    output::write_module(
        &args.output,
        &prepared.specialize(&args.specs.specialization()).in_file(&args.input)?,
    )?;
    Ok(ExitCode::SUCCESS)
}
