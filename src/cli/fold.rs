//! `spirv-fold IN -o OUT`: the main job, on one module or on a folder.

use std::fs;
use std::path::{Path, PathBuf};

use spirv_fold::interp::CheckOptions;
use spirv_fold::{Level, Options, Pipeline};

use super::batch::{self, Jobs};
use super::check;
use super::failure::{Failure, InFile, Result, is_standard};
use super::input::Input;
use super::output;
use super::report::{Folded, Reporter, Reporting, Size};
use super::spec::Specs;
use super::validate::{Rules, Validation};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A module, binary or assembly; a folder of them; or - for standard input
    #[arg(value_name = "IN", required = true)]
    input: Option<PathBuf>,

    /// Where to write: a binary, assembly if the name ends in .spvasm, a folder, or -
    ///
    /// It may be left out with --explain, --stats, --json or --verify.
    #[arg(short, long, value_name = "OUT", required_unless_present_any = ["explain", "stats", "json", "verify"])]
    output: Option<PathBuf>,

    #[command(flatten)]
    passes: Passes,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    validation: Validation,
}

/// The options that decide what is done to a module.
#[derive(clap::Args)]
struct Passes {
    #[command(flatten)]
    specs: Specs,

    /// Freeze all other specialization constants at their defaults
    #[arg(long)]
    freeze_spec_const: bool,

    /// Also inline, unroll, split aggregates and reuse values; -Os does so without growing the code
    #[arg(short = 'O')]
    optimize: bool,

    /// The second letter of `-Os`, which parses as two flags.
    #[arg(short = 's', requires = "optimize", hide = true)]
    for_size: bool,

    /// How many instructions unrolling may add to a module
    #[arg(long, value_name = "N", requires = "optimize", default_value_t = Options::DEFAULT_UNROLL_BUDGET)]
    unroll_budget: usize,

    /// Also use the inexact float identities that the module itself permits
    #[arg(long)]
    fast_math: bool,

    /// Check that the result computes the same as the input, and write nothing if it does not
    #[arg(long)]
    verify: bool,
}

impl Passes {
    fn verification(&self) -> Option<CheckOptions> {
        self.verify.then(|| {
            CheckOptions::new().specialization(self.specs.specialization()).fast_math(self.fast_math)
        })
    }

    fn pipeline(&self, reporting: &Reporting) -> Pipeline {
        let level = match (self.optimize, self.for_size) {
            (false, _) => Level::Fold,
            (true, true) => Level::Size,
            (true, false) => Level::Speed,
        };
        let options = Options::new()
            .level(level)
            .unroll_budget(self.unroll_budget)
            .specialization(self.specs.specialization())
            .freeze_spec_constants(self.freeze_spec_const)
            .fast_math(self.fast_math)
            .explain(reporting.explain)
            .stats(reporting.stats);
        Pipeline::new(&options)
    }
}

pub fn run(args: &Args) -> Result {
    let input = args.input.as_deref().expect("clap requires it without a subcommand");
    let output = args.output.as_deref();
    let pipeline = args.passes.pipeline(&args.reporting);
    let verification = args.passes.verification();
    let rules = args.validation.rules();
    let is_folder = !is_standard(input) && input.is_dir();
    let mut reporter = Reporter::new(&args.reporting, is_folder, output.is_some_and(is_standard));
    if is_folder {
        if output.is_some_and(|output| is_standard(output) || output.exists() && !output.is_dir()) {
            return Err(Failure::usage("the input is a folder, so the output must be one too"));
        }
        let work = |file: &PathBuf| {
            let name = file.strip_prefix(input).expect("it was found below the input");
            fold(
                &pipeline,
                verification.as_ref(),
                rules,
                file,
                output.map(|folder| Target::InFolder(folder.join(name))),
            )
        };
        args.jobs
            .run(&batch::find_modules(input, output)?, work, |file, folded| reporter.module(file, folded))?;
    } else {
        reporter.module(
            input,
            fold(
                &pipeline,
                verification.as_ref(),
                rules,
                input,
                output.map(|path| Target::File(path.into())),
            ),
        );
    }
    reporter.finish()
}

enum Target {
    File(PathBuf),
    /// A file whose folders may not exist yet.
    InFolder(PathBuf),
}

fn fold(
    pipeline: &Pipeline,
    verification: Option<&CheckOptions>,
    rules: Option<&Rules>,
    path: &Path,
    target: Option<Target>,
) -> Result<Folded> {
    let input = Input::read(path)?;
    let mut module = input.module()?;
    rules.map_or(Ok(()), |rules| rules.check(path, &input, &module))?;
    let before = Size { instructions: module.code_size(), bytes: 4 * input.words().len() };
    let assembly = input.into_text();
    let original = verification.map(|options| (module.clone(), options));
    let report = pipeline.run(&mut module).in_file(path)?;
    let words = module.to_words();
    rules.map_or(Ok(()), |rules| rules.check_output(path, &words))?;
    if let Some((original, options)) = original {
        check::verify(path, &original, &words, options)?;
    }
    if let Some(Target::InFolder(file)) = &target {
        file.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).in_file(folder))?;
    }
    if let Some(Target::File(file) | Target::InFolder(file)) = &target {
        output::write_module(file, &words)?;
    }
    let after = Size { instructions: module.code_size(), bytes: 4 * words.len() };
    Ok(Folded { before, after, report, assembly })
}
