//! `spirv-fold IN -o OUT`: the main job, on one module or on a folder.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use clap::parser::ValueSource;
use spirv_fold::interp::CheckOptions;
use spirv_fold::passes::Builtin;
use spirv_fold::{Options, Pipeline};

use super::batch::{self, Jobs};
use super::failure::{Failure, InFile, Result, is_standard};
use super::input::{self, Input};
use super::report::{Folded, Reporter, Reporting, Size};
use super::spec::Specs;
use super::steps::{self, Steps};
use super::validate::Rules;
use super::{check, diff, output};

#[derive(clap::Args)]
#[group(skip)]
#[command(args = steps::flags())]
pub struct Args {
    /// A module, binary or assembly, or a folder of them [default: standard input, which is also -]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,

    /// Where to write: a binary, assembly if the name ends in .spvasm, a folder, or -
    ///
    /// It may be left out with --explain, --diff, --stats, --json, --print-all, --validate or --verify.
    #[arg(short, long, value_name = "OUT")]
    #[arg(required_unless_present_any = ["explain", "diff", "stats", "json", "print_all", "validate", "verify"])]
    output: Option<PathBuf>,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    settings: Settings,

    #[command(flatten)]
    rules: Rules,

    /// Check that the input and the output are valid, and write nothing if either is not
    #[arg(long)]
    validate: bool,

    /// Do not validate the input, which --target-env otherwise does
    // The aliases loosen rules that we cannot loosen one by one.
    #[arg(long, aliases = ["relax-logical-pointer", "relax-struct-store", "before-hlsl-legalization"])]
    skip_validation: bool,

    /// Validate the input, and the module after each pass
    #[arg(long)]
    validate_after_all: bool,

    /// Check that the result computes the same as the input, and write nothing if it does not
    #[arg(long)]
    verify: bool,
}

/// The options that bear on all passes, wherever they stand.
#[derive(clap::Args)]
#[command(next_help_heading = "Pipeline")]
struct Settings {
    #[command(flatten)]
    specs: Specs,

    /// How many instructions unrolling may add to a module
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_UNROLL_BUDGET)]
    unroll_budget: usize,

    /// Also use the inexact float identities that the module itself permits
    #[arg(long)]
    fast_math: bool,

    /// Keep unused inputs and outputs even with --remove-unused-interface-variables
    #[arg(long, hide_short_help = true)]
    preserve_interface: bool,

    /// Keep unused bindings, as is always done
    #[arg(long, hide_short_help = true)]
    preserve_bindings: bool,

    /// Keep unused specialization constants, as is always done
    #[arg(long, hide_short_help = true)]
    preserve_spec_constants: bool,
}

pub fn run(args: &Args, matches: &ArgMatches) -> Result {
    let input = input::named_or_piped(args.input.as_deref())?;
    let output = args.output.as_deref();
    let job = Job::new(args, matches);
    let is_folder = batch::is_folder(input);
    let mut reporter = Reporter::new(&args.reporting, is_folder, output.is_some_and(is_standard));
    if is_folder {
        if output.is_some_and(|output| is_standard(output) || output.exists() && !output.is_dir()) {
            return Err(Failure::usage("the input is a folder, so the output must be one too"));
        }
        if args.reporting.print_all {
            return Err(Failure::usage("--print-all takes one module, and the input is a folder"));
        }
        let work = |file: &PathBuf| {
            let name = file.strip_prefix(input).expect("it was found below the input");
            job.fold(file, output.map(|folder| Target::InFolder(folder.join(name))))
        };
        args.jobs
            .run(&batch::find_modules(input, output)?, work, |file, folded| reporter.module(file, folded))?;
    } else {
        reporter.module(input, job.fold(input, output.map(|path| Target::File(path.into()))));
    }
    reporter.finish()
}

enum Target {
    File(PathBuf),
    /// A file whose folders may not exist yet.
    InFolder(PathBuf),
}

impl Target {
    fn write(&self, words: &[u32]) -> Result<()> {
        let (Target::File(file) | Target::InFolder(file)) = self;
        // Looking takes no lock, whereas trying to make a folder that exists holds up the other threads.
        if let (Target::InFolder(_), Some(folder)) = (self, file.parent())
            && !folder.is_dir()
        {
            fs::create_dir_all(folder).in_file(folder)?;
        }
        output::write_module(file, words)
    }
}

/// What is done to each module.
struct Job<'a> {
    /// The rules that the input must keep.
    rules: Option<&'a Rules>,
    /// Whether the output must keep them too.
    validates_output: bool,
    pipeline: Pipeline,
    verification: Option<CheckOptions>,
    wants_diff: bool,
    /// The pipeline less `--compact-ids`, if a diff would otherwise show every line as changed.
    keeping_ids: Option<Pipeline>,
}

impl<'a> Job<'a> {
    fn new(args: &'a Args, matches: &ArgMatches) -> Self {
        let Args { settings, reporting, rules, .. } = args;
        let mut options = Options::new()
            .specialization(settings.specs.specialization())
            .unroll_budget(settings.unroll_budget)
            .fast_math(settings.fast_math)
            .explain(reporting.explain)
            .stats(reporting.stats);
        if args.validate_after_all {
            options = options.validate_after_each_pass(rules.options());
        }
        let mut steps = Steps::new(matches);
        if settings.preserve_interface {
            steps.remove(Builtin::RemoveUnusedInterface);
        }
        let has_target = matches.value_source("target_env") == Some(ValueSource::CommandLine);
        let validates_input = has_target && !args.skip_validation || args.validate || args.validate_after_all;
        let verification = || {
            CheckOptions::new()
                .specialization(settings.specs.over(steps.defaults()))
                .fast_math(settings.fast_math)
        };
        Job {
            rules: validates_input.then_some(rules),
            validates_output: args.validate,
            pipeline: steps.pipeline(&options, reporting.print_all),
            verification: args.verify.then(verification),
            wants_diff: reporting.diff,
            keeping_ids: (reporting.diff && steps.remove(Builtin::CompactIds))
                .then(|| steps.pipeline(&options, false)),
        }
    }

    fn fold(&self, path: &Path, target: Option<Target>) -> Result<Folded> {
        let input = Input::read(path)?;
        let mut module = input.module()?;
        self.rules.map_or(Ok(()), |rules| rules.check(path, &input, &module))?;
        let before = Size { instructions: module.code_size(), bytes: 4 * input.words().len() };
        // The input's words are dropped before the passes run, unless something needs them afterwards.
        let (assembly, input) = if self.wants_diff || self.verification.is_some() {
            (input.text().map(String::from), Some(input))
        } else {
            (input.into_text(), None)
        };
        let report = self.pipeline.run(&mut module).in_file(path)?;
        let words = module.to_words();
        if let Some(rules) = self.rules.filter(|_| self.validates_output) {
            rules.check_output(path, &words)?;
        }
        if let Some((input, options)) = input.as_ref().zip(self.verification.as_ref()) {
            check::verify(path, &input.module()?, &words, options)?;
        }
        let diff =
            input.filter(|_| self.wants_diff).map(|input| self.diff(path, &input, &words)).transpose()?;
        target.map_or(Ok(()), |target| target.write(&words))?;
        let after = Size { instructions: module.code_size(), bytes: 4 * words.len() };
        Ok(Folded { before, after, report, assembly, diff })
    }

    fn diff(&self, path: &Path, input: &Input, folded: &[u32]) -> Result<String> {
        let Some(pipeline) = &self.keeping_ids else { return diff::unified(path, input, folded) };
        let mut module = input.module()?;
        pipeline.run(&mut module).in_file(path)?;
        diff::unified(path, input, &module.to_words())
    }
}
