//! `spirv-fold as`

use std::path::PathBuf;
use std::process::ExitCode;

use spirv_fold::ir::TargetEnv;

use super::failure::Result;
use super::input::Input;
use super::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirv-fold as shader.spvasm -o shader.spv --target-env vulkan1.2")]
pub struct Args {
    /// The assembly, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write the module
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// Use the newest SPIR-V version of this environment, such as vulkan1.2 or spv1.3
    /// [default: the `; Version:` or `; env:` comment, or else SPIR-V 1.6]
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,
}

pub fn run(args: &Args) -> Result {
    let mut words = Input::read(&args.input)?.words().to_vec();
    if let Some(env) = args.target_env {
        words[1] = env.version().word();
    }
    output::write_module(&args.output, &words)?;
    Ok(ExitCode::SUCCESS)
}
