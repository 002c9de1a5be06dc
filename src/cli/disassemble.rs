//! `spirv-fold dis`

use std::path::PathBuf;
use std::process::ExitCode;

use spirv_fold::text;

use super::failure::{InFile, Result};
use super::input::Input;
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold dis shader.spv | less")]
pub struct Args {
    /// The module, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write the text
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// Show each id as its number, without friendly names
    #[arg(long)]
    raw_id: bool,
}

pub fn run(args: &Args) -> Result {
    let disassemble = if args.raw_id { text::disassemble_raw } else { text::disassemble };
    let listing = disassemble(Input::read(&args.input)?.words()).in_file(&args.input)?;
    output::write(&args.output, listing.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
