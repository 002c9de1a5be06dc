//! `spirv-fold completions`

use std::path::Path;
use std::process::ExitCode;

use clap_complete::Shell;

use super::failure::Result;
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  spirv-fold completions bash > ~/.local/share/bash-completion/completions/spirv-fold
  spirv-fold completions fish > ~/.config/fish/completions/spirv-fold.fish")]
pub struct Args {
    /// The shell to write a script for
    shell: Shell,
}

pub fn run(args: &Args, command: &mut clap::Command) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, command, env!("CARGO_BIN_NAME"), &mut script);
    output::write(Path::new("-"), &script)?;
    Ok(ExitCode::SUCCESS)
}
