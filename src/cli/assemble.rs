//! `spirv-fold as`

use std::path::PathBuf;
use std::process::ExitCode;

use spirv_fold::ir::TargetEnv;

use super::failure::Result;
use super::input::{self, Input};
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold as shader.spvasm -o shader.spv --target-env vulkan1.2")]
pub struct Args {
    /// The assembly [default: standard input, which is also -]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,

    /// Where to write the module
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// Use the newest SPIR-V version of this environment, such as vulkan1.2 or spv1.3
    /// [default: the `; Version:` or `; env:` comment, or else SPIR-V 1.6]
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,

    /// Keep the numbers of ids such as %17, as is always done
    #[arg(long, hide_short_help = true)]
    preserve_numeric_ids: bool,
}

pub fn run(args: &Args) -> Result {
    let path = input::named_or_piped(args.input.as_deref())?;
    let mut words = Input::read(path)?.words().to_vec();
    if let Some(env) = args.target_env {
        words[1] = env.version().word();
    }
    output::write_module(&args.output, &words)?;
    Ok(ExitCode::SUCCESS)
}
