//! `spirv-fold link`: the stages of one graphics pipeline, folded together.

use std::path::{Path, PathBuf};

use spirv_fold::Module;

use super::failure::{Failure, InFile, Result, is_standard};
use super::flags::PipelineFlags;
use super::input::Input;
use super::report::{Folded, Reporter, Reporting, Size};
use super::{diff, output, validate};

#[derive(clap::Args)]
#[group(skip)]
#[command(args_override_self = true)]
#[command(
    after_help = "Example:\n  spirv-fold link skin.vert.spv light.frag.spv -o linked --freeze-spec-const -O"
)]
pub struct Args {
    /// The stages, in the order in which they run
    #[arg(value_name = "STAGE", num_args = 2.., required = true)]
    stages: Vec<PathBuf>,

    /// The folder in which to write each under its own name
    ///
    /// It may be left out with --explain, --diff, --stats, --json or --validate.
    #[arg(short, long, value_name = "DIR")]
    #[arg(required_unless_present_any = ["explain", "diff", "stats", "json", "validate"])]
    output: Option<PathBuf>,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    flags: PipelineFlags,
}

pub fn run(args: &Args) -> Result {
    let files = args.output.as_deref().map(|folder| destinations(&args.stages, folder)).transpose()?;
    let inputs = args.stages.iter().map(|path| Input::read(path)).collect::<Result<Vec<_>>>()?;
    let modules = inputs.iter().map(Input::module).collect::<Result<Vec<_>>>()?;
    let sizes: Vec<usize> = modules.iter().map(Module::code_size).collect();
    let pipeline = args.reporting.pipeline(&args.reporting.ask(args.flags.0.clone()).folding());
    let linked = pipeline.link(modules).map_err(|error| {
        validate::refused(&args.stages[error.stage], inputs[error.stage].text(), error.source)
    })?;

    let mut reporter = Reporter::new(&args.reporting, true, false).counting("stages");
    for (stage, (words, report)) in linked.into_iter().enumerate() {
        let (path, input) = (&args.stages[stage], &inputs[stage]);
        files.as_ref().map_or(Ok(()), |files| output::update_module(&files[stage], &words))?;
        let folded = Folded {
            before: Size { instructions: sizes[stage], bytes: 4 * input.words().len() },
            after: Size {
                instructions: Module::from_words(&words).in_file(path)?.code_size(),
                bytes: 4 * words.len(),
            },
            report,
            doubt: None,
            assembly: input.text().map(String::from),
            diff: args.reporting.diff.then(|| diff::unified(path, input, &words)).transpose()?,
        };
        reporter.module(path, Ok(folded));
    }
    reporter.finish()
}

/// The file in `folder` for each stage. None may be another stage's input or output.
fn destinations(stages: &[PathBuf], folder: &Path) -> Result<Vec<PathBuf>> {
    output::check_folder(folder)?;
    let mut files: Vec<PathBuf> = Vec::new();
    for (position, stage) in stages.iter().enumerate() {
        let name = stage.file_name().filter(|_| !is_standard(stage));
        let file = folder.join(
            name.ok_or_else(|| Failure::usage("each stage must be a file, whose name its result gets"))?,
        );
        let others = stages.iter().enumerate().filter(|&(other, _)| other != position).map(|(_, path)| path);
        if others.chain(&files).any(|other| output::is_same_file(other, &file)) {
            let (stage, file) = (stage.display(), file.display());
            return Err(Failure::usage(format_args!(
                "{stage} would be written to {file}, which is another stage's"
            )));
        }
        files.push(file);
    }
    Ok(files)
}
