//! `spirv-fold validate`

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use spirv_fold::Module;
use spirv_fold::validate::{Options, State, TargetEnv, validate};

use super::batch::{self, Jobs};
use super::failure::{self, Failure, Result};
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

/// The flags that choose what is valid. They are spirv-val's.
#[derive(clap::Args)]
#[command(next_help_heading = "Validation")]
pub struct Rules {
    /// The client API, such as vulkan1.3, opencl2.2 or spv1.4
    #[arg(long, value_name = "ENV", default_value_t)]
    target_env: TargetEnv,

    /// Let vectors in blocks be aligned as their components, as Vulkan 1.1 and later do
    #[arg(long)]
    relax_block_layout: bool,

    /// Let everything in a block be aligned as its scalars
    #[arg(long)]
    scalar_block_layout: bool,

    /// The same for Workgroup blocks
    #[arg(long)]
    workgroup_scalar_block_layout: bool,

    /// Let uniform buffers be laid out as storage buffers are
    #[arg(long)]
    uniform_buffer_standard_layout: bool,

    /// Do not check the offsets and strides in blocks
    #[arg(long)]
    skip_block_layout: bool,

    /// Allow the LocalSizeId execution mode before Vulkan 1.3
    #[arg(long)]
    allow_localsizeid: bool,

    /// Allow the Offset image operand outside gathers
    #[arg(long)]
    allow_offset_texture_operand: bool,

    /// Allow bit-field instructions on integers of any width
    #[arg(long)]
    allow_vulkan_32_bit_bitwise: bool,

    /// Let logical pointers be held in variables, chosen, passed and returned
    #[arg(long)]
    relax_logical_pointer: bool,

    /// Let a struct be stored as another with the same members and offsets
    #[arg(long)]
    relax_struct_store: bool,

    /// Allow what HLSL compilers leave to legalization
    #[arg(long)]
    before_hlsl_legalization: bool,
}

impl Rules {
    pub fn options(&self) -> Options {
        let mut options = Options::new(self.target_env);
        options.relax_block_layout = self.relax_block_layout;
        options.scalar_block_layout = self.scalar_block_layout;
        options.workgroup_scalar_block_layout = self.workgroup_scalar_block_layout;
        options.uniform_buffer_standard_layout = self.uniform_buffer_standard_layout;
        options.skip_block_layout = self.skip_block_layout;
        options.allow_local_size_id = self.allow_localsizeid;
        options.allow_offset_texture_operand = self.allow_offset_texture_operand;
        options.allow_vulkan_32_bit_bitwise = self.allow_vulkan_32_bit_bitwise;
        options.relax_logical_pointer = self.relax_logical_pointer;
        options.relax_struct_store = self.relax_struct_store;
        options.before_hlsl_legalization = self.before_hlsl_legalization;
        options
    }

    /// Validates `module`, which is `input` as it was read from `path`.
    pub fn check(&self, path: &Path, input: &Input, module: &Module) -> Result<()> {
        let state = State::new(module, &self.options());
        for number in state.unknown_capabilities() {
            output::message(format_args!(
                "warning: {}: capability {number} is not known, so what it brings is not checked",
                failure::name(path)
            ));
        }
        state.validate().map_err(|error| match (error.word_offset(), error.instruction()) {
            (Some(offset), Some(instruction)) => Failure::in_file(
                path,
                input.locate(offset, format_args!("{}\n    {instruction}", error.rule())),
            ),
            _ => Failure::in_file(path, error),
        })
    }

    /// Validates what folding made of the module at `path`, as it will be written.
    pub fn check_output(&self, path: &Path, words: &[u32]) -> Result<()> {
        let fail =
            |cause: &dyn Display| Failure::in_file(path, format_args!("the output is not valid: {cause}"));
        let module = Module::from_words(words).map_err(|error| fail(&error))?;
        validate(&module, &self.options()).map_err(|error| fail(&error))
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
        args.rules.check(path, &input, &input.module()?)
    };
    let mut invalid = 0;
    args.jobs.run(&paths, check, |_, verdict| {
        if let Err(failure) = verdict {
            failure.report();
            invalid += 1;
        }
    })?;
    if invalid > 0 && paths.len() > 1 {
        output::message(format_args!("{invalid} of {} modules are not valid", paths.len()));
    }
    Ok(if invalid == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
