//! `spirv-fold dis`

use std::path::PathBuf;
use std::process::ExitCode;

use spirv_fold::text;

use super::failure::{InFile, Result};
use super::input::{self, Input};
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold dis shader.spv | less")]
pub struct Args {
    /// The module [default: standard input, which is also -]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,

    /// Where to write the text
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// Show each id as its number, without friendly names
    #[arg(long)]
    raw_id: bool,
}

pub fn run(args: &Args) -> Result {
    let path = input::named_or_piped(args.input.as_deref())?;
    let disassemble = if args.raw_id { text::disassemble_raw } else { text::disassemble };
    let listing = disassemble(Input::read(path)?.words()).in_file(path)?;
    output::write(&args.output, listing.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
