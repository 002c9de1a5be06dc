//! `spirv-fold IN -o OUT`: the main job, on one module or on a folder.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use clap::parser::ValueSource;
use spirv_fold::fold::Registry;
use spirv_fold::interp::CheckOptions;
use spirv_fold::passes::{Builtin, specialization_constants};
use spirv_fold::{Module, Options, Pipeline};

use super::batch::{self, Jobs};
use super::failure::{Failure, InFile, Result, is_standard};
use super::folder::{self, Found};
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
    #[arg(long)]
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

    /// How many instructions unrolling may add to a module [default: 1024, or 16384 for loops marked Unroll]
    #[arg(long, value_name = "N")]
    unroll_budget: Option<usize>,

    /// Switch off the folding rule with this name, as --explain shows it
    #[arg(long, value_name = "NAME", value_parser = rule_name)]
    disable_rule: Vec<String>,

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
    let is_folder = folder::is_folder(input);
    let mut reporter = Reporter::new(&args.reporting, is_folder, output.is_some_and(is_standard));
    if is_folder {
        fold_folder(args, matches, input, &mut reporter)?;
    } else {
        let job = Job::new(args, matches, &args.settings.specs);
        let write = |words: &[u32]| output.map_or(Ok(()), |path| output::write_module(path, words));
        reporter.module(input, read(input).and_then(|source| job.fold(input, source, write)));
    }
    reporter.finish()
}

fn read(path: &Path) -> Result<(Input, Module)> {
    let input = Input::read(path)?;
    let module = input.module()?;
    Ok((input, module))
}

fn fold_folder(args: &Args, matches: &ArgMatches, input: &Path, reporter: &mut Reporter<'_>) -> Result<()> {
    let (output, specs) = (args.output.as_deref(), &args.settings.specs);
    if output.is_some_and(|output| is_standard(output) || output.exists() && !output.is_dir()) {
        return Err(Failure::usage("the input is a folder, so the output must be one too"));
    }
    if args.reporting.print_all {
        return Err(Failure::usage("--print-all takes one module, and the input is a folder"));
    }
    let modules = folder::find_modules(input, output)?;
    let destinations = match output {
        Some(output) => folder::destinations(&modules, input, output)?,
        None => vec![Vec::new(); modules.len()],
    };
    if let Some(name) = name_that_none_has(specs, &modules) {
        let cause = format!("no module below this folder has a specialization constant named `{name}`");
        return Err(Failure::in_file(input, cause));
    }
    let job = Job::new(args, matches, specs);
    let work = |(Found { path, .. }, files): &(Found, Vec<PathBuf>)| {
        let _turn = batch::wait_for_memory(path);
        let (input, module) = read(path)?;
        let own_job = specs.narrowed_to(&module).map(|specs| Job::new(args, matches, &specs));
        let write = |words: &[u32]| files.iter().try_for_each(|file| output::update_module(file, words));
        own_job.as_ref().unwrap_or(&job).fold(path, (input, module), write)
    };
    let items: Vec<_> = modules.into_iter().zip(destinations).collect();
    args.jobs.run(&items, work, |(module, _), folded| reporter.module(&module.path, folded))
}

/// Looks for a misspelt `--spec` before anything is written. It reads only as far as it must.
fn name_that_none_has<'a>(specs: &'a Specs, modules: &[Found]) -> Option<&'a str> {
    let mut missing: Vec<&str> = specs.names().collect();
    let mut readable = modules.iter().filter_map(|module| read(&module.path).ok());
    while !missing.is_empty()
        && let Some((_, module)) = readable.next()
    {
        for name in specialization_constants(&module).into_iter().filter_map(|constant| constant.name) {
            missing.retain(|&wanted| wanted != name);
        }
    }
    missing.first().copied()
}

fn rule_name(name: &str) -> std::result::Result<String, String> {
    let is_known = Registry::standard().rules().iter().any(|rule| rule.name() == name);
    if is_known {
        Ok(name.into())
    } else {
        Err("no rule has this name; docs/rules.md lists them, and --explain shows those that apply".into())
    }
}

impl Settings {
    fn with_rules(&self, pipeline: Pipeline) -> Pipeline {
        if self.disable_rule.is_empty() {
            return pipeline;
        }
        let mut rules = Registry::standard().clone();
        self.disable_rule.iter().for_each(|name| _ = rules.disable(name));
        pipeline.with_registry(rules)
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
    fn new(args: &'a Args, matches: &ArgMatches, specs: &Specs) -> Self {
        let Args { settings, reporting, rules, .. } = args;
        let mut options = Options::new()
            .specialization(specs.specialization())
            .fast_math(settings.fast_math)
            .explain(reporting.explain)
            .stats(reporting.stats);
        if let Some(budget) = settings.unroll_budget {
            options = options.unroll_budget(budget);
        }
        if args.validate_after_all {
            options = options.validate_after_each_pass(rules.options());
        }
        let mut steps = Steps::new(matches);
        if settings.preserve_interface {
            steps.remove(Builtin::RemoveUnusedInterface);
        }
        let has_target = matches.value_source("target_env") == Some(ValueSource::CommandLine);
        let validates_input = has_target && !args.skip_validation || args.validate || args.validate_after_all;
        let verification =
            || CheckOptions::new().specialization(specs.over(steps.defaults())).fast_math(settings.fast_math);
        Job {
            rules: validates_input.then_some(rules),
            validates_output: args.validate,
            pipeline: settings.with_rules(steps.pipeline(&options, reporting.print_all)),
            verification: args.verify.then(verification),
            wants_diff: reporting.diff,
            keeping_ids: (reporting.diff && steps.remove(Builtin::CompactIds))
                .then(|| settings.with_rules(steps.pipeline(&options, false))),
        }
    }

    fn fold(
        &self,
        path: &Path,
        (input, mut module): (Input, Module),
        write: impl FnOnce(&[u32]) -> Result<()>,
    ) -> Result<Folded> {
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
        let after = Size { instructions: module.code_size(), bytes: 4 * words.len() };
        drop(module);
        let doubt = match input.as_ref().zip(self.verification.as_ref()) {
            Some((input, options)) => check::verify(path, &input.module()?, &words, options)?,
            None => None,
        };
        let diff =
            input.filter(|_| self.wants_diff).map(|input| self.diff(path, &input, &words)).transpose()?;
        write(&words)?;
        Ok(Folded { before, after, report, doubt, assembly, diff })
    }

    fn diff(&self, path: &Path, input: &Input, folded: &[u32]) -> Result<String> {
        let Some(pipeline) = &self.keeping_ids else { return diff::unified(path, input, folded) };
        let mut module = input.module()?;
        pipeline.run(&mut module).in_file(path)?;
        diff::unified(path, input, &module.to_words())
    }
}
