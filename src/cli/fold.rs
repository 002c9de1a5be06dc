//! `spirv-fold IN -o OUT`: the main job, on one module or on a folder.

use std::path::{Path, PathBuf};

use spirv_fold::interp::CheckOptions;
use spirv_fold::passes::{Builtin, SpecKey, specialization_constants};
use spirv_fold::{Flags, Module, Pipeline};

use super::batch::{self, Jobs};
use super::failure::{Failure, InFile, Result, is_standard};
use super::flags::PipelineFlags;
use super::folder::{self, Found};
use super::input::{self, Input};
use super::report::{Folded, Reporter, Reporting, Size};
use super::{check, diff, output, validate};

#[derive(clap::Args)]
#[group(skip)]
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

    /// Check that the result computes the same as the input, and write nothing if it does not
    #[arg(long)]
    verify: bool,

    #[command(flatten)]
    flags: PipelineFlags,
}

pub fn run(args: &Args) -> Result {
    let input = input::named_or_piped(args.input.as_deref())?;
    let output = args.output.as_deref();
    let is_folder = folder::is_folder(input);
    let mut reporter = Reporter::new(&args.reporting, is_folder, output.is_some_and(is_standard));
    if is_folder {
        fold_folder(args, input, &mut reporter)?;
    } else {
        let job = Job::new(args, args.flags.0.clone());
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

fn fold_folder(args: &Args, input: &Path, reporter: &mut Reporter<'_>) -> Result<()> {
    let (output, flags) = (args.output.as_deref(), &args.flags.0);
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
    if let Some(what) = what_none_has(flags, &modules) {
        return Err(Failure::in_file(input, format_args!("no module below this folder has {what}")));
    }
    let job = Job::new(args, flags.clone());
    let work = |(Found { path, .. }, files): &(Found, Vec<PathBuf>)| {
        let _turn = batch::wait_for_memory(path);
        let (input, module) = read(path)?;
        let own_job = narrowed_to(flags, &module).map(|flags| Job::new(args, flags));
        let write = |words: &[u32]| files.iter().try_for_each(|file| output::update_module(file, words));
        own_job.as_ref().unwrap_or(&job).fold(path, (input, module), write)
    };
    let items: Vec<_> = modules.into_iter().zip(destinations).collect();
    args.jobs.run(&items, work, |(module, _), folded| reporter.module(&module.path, folded))
}

/// Looks for a misspelt `--spec` or `--known` before anything is written. It reads only as far as it must.
fn what_none_has(flags: &Flags, modules: &[Found]) -> Option<String> {
    let (mut names, mut places) = (Vec::from_iter(spec_names(flags)), Vec::from_iter(flags.known_places()));
    let mut readable = modules.iter().filter_map(|module| read(&module.path).ok());
    while !(names.is_empty() && places.is_empty())
        && let Some((_, module)) = readable.next()
    {
        for name in specialization_constants(&module).into_iter().filter_map(|constant| constant.name) {
            names.retain(|&wanted| wanted != name);
        }
        places.retain(|place| !place.is_in(&module));
    }
    let name = names.first().map(|name| format!("a specialization constant named `{name}`"));
    name.or(places.first().map(|place| format!("a place `{place}`")))
}

/// The keys of `--spec` that are names.
fn spec_names(flags: &Flags) -> impl Iterator<Item = &str> {
    flags
        .specs()
        .iter()
        .filter_map(|(key, _)| if let SpecKey::Name(name) = key { Some(&**name) } else { None })
}

/// `flags` less the names and places that `module` lacks, if they have any.
fn narrowed_to(flags: &Flags, module: &Module) -> Option<Flags> {
    if spec_names(flags).next().is_none() && flags.known_places().next().is_none() {
        return None;
    }
    let constants = specialization_constants(module);
    let lacks = |name: &str| constants.iter().all(|constant| constant.name.as_deref() != Some(name));
    let is_kept = |key: &SpecKey| !matches!(key, SpecKey::Name(name) if lacks(name));
    Some(flags.clone().retaining_specs(is_kept).retaining_known(|place| place.is_in(module)))
}

/// What is done to each module.
struct Job {
    pipeline: Pipeline,
    verification: Option<CheckOptions>,
    entry_point: Option<String>,
    wants_diff: bool,
    /// The pipeline less what renumbers ids, if a diff would otherwise show every line as changed.
    keeping_ids: Option<Pipeline>,
}

impl Job {
    fn new(Args { reporting, verify, .. }: &Args, flags: Flags) -> Self {
        let (flags, renumbering) = (reporting.ask(flags), [Builtin::CompactIds, Builtin::CanonicalizeIds]);
        Job {
            pipeline: reporting.pipeline(&flags),
            verification: verify.then(|| check::options_for(&flags)),
            entry_point: flags.entry_point().map(String::from),
            wants_diff: reporting.diff,
            keeping_ids: (reporting.diff && renumbering.iter().any(|&pass| flags.names(pass)))
                .then(|| renumbering.into_iter().fold(flags, Flags::without).pipeline()),
        }
    }

    fn fold(
        &self,
        path: &Path,
        (input, mut module): (Input, Module),
        write: impl FnOnce(&[u32]) -> Result<()>,
    ) -> Result<Folded> {
        let before = Size { instructions: module.code_size(), bytes: 4 * input.words().len() };
        // The input's words are dropped before the passes run, unless something needs them afterwards.
        let (assembly, input) = if self.wants_diff || self.verification.is_some() {
            (input.text().map(String::from), Some(input))
        } else {
            (input.into_text(), None)
        };
        let report = self
            .pipeline
            .run(&mut module)
            .map_err(|error| validate::refused(path, assembly.as_deref(), error))?;
        let words = module.to_words();
        let after = Size { instructions: module.code_size(), bytes: 4 * words.len() };
        drop(module);
        let doubt = match input.as_ref().zip(self.verification.as_ref()) {
            Some((input, options)) => {
                let original = check::part_to_keep(path, input.module()?, self.entry_point.as_deref())?;
                check::verify(path, &original, &words, options)?
            }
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
