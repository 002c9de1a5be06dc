//! `spirv-fold variants`: many variants of one module, which is prepared once.

mod list;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spirv_fold::passes::{SpecConstant, SpecKey, specialization_constants};
use spirv_fold::{Module, Prepared, Report};

use self::list::{Axis, Entry};
use super::batch::Jobs;
use super::failure::{Failure, InFile, Result, is_standard};
use super::flags::PipelineFlags;
use super::input::Input;
use super::report::{Folded, Reporter, Reporting, Size};
use super::table::{Align, Table};
use super::{check, output, validate};

const EXAMPLES: &str = r#"Examples:
  spirv-fold variants light.spv list.json -o variants -O
  spirv-fold variants light.spv --each FOG=false,true --each LIGHTS=1,2,4 -o variants

LIST holds an object such as {"foggy": {"FOG": true, "LIGHTS": 2, "state.tint": [1, 0.5, 0.5]}}.
A key is a name or a SpecId as for --spec, or a place as for --known. All other constants are frozen."#;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The module
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// A JSON file with the name and the values of each variant
    #[arg(value_name = "LIST", required_unless_present = "each")]
    list: Option<PathBuf>,

    /// Make a variant for each of these values, in every combination with other --each options and with LIST
    #[arg(long, value_name = "KEY=A,B,C", value_parser = list::parse_axis)]
    each: Vec<Axis>,

    /// The folder in which to write NAME.spv. Without it, only the table is printed
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    reporting: Reporting,

    #[command(flatten)]
    jobs: Jobs,

    /// Check that each variant computes the same as the input, and do not write one that does not
    #[arg(long)]
    verify: bool,

    #[command(flatten)]
    flags: PipelineFlags,
}

pub fn run(args: &Args) -> Result {
    if args.reporting.diff || args.reporting.print_all {
        return Err(Failure::usage(
            "--diff and --print-all show one variant: use them with --spec, without `variants`",
        ));
    }
    args.output.as_deref().map_or(Ok(()), output::check_folder)?;
    let input = Input::read(&args.input)?;
    let module = input.module()?;
    let (pipeline, common) = args.reporting.ask(args.flags.0.clone()).for_variants();
    let entries = list::entries(&module, common, args.list.as_deref(), &args.each)?;
    let prepared = Prepared::with_pipeline(input.words(), pipeline);
    let prepared = prepared.map_err(|error| validate::refused(&args.input, input.text(), error))?;

    let before = Size { instructions: module.code_size(), bytes: 4 * input.words().len() };
    let mut reporter = Reporter::new(&args.reporting, true, false).counting("variants");
    reporter.warn(&args.input, prepared.report());
    let module = check::part_to_keep(&args.input, module, args.flags.0.entry_point())?;
    let (maker, mut summary) = (Maker { args, module: &module, prepared, before }, Summary::new(&module));
    args.jobs.run(
        &entries,
        |entry| maker.make(entry),
        |entry, made| {
            let mut fields = json!({ "name": entry.name });
            let folded = made.map(|(words, folded)| {
                summary.add(&entry.name, words, &folded, &mut fields);
                folded
            });
            reporter.module_with(&maker.file_of(entry), folded, fields);
        },
    )?;
    if !args.reporting.json {
        summary.print()?;
    }
    reporter.finish()
}

/// What every variant is made with.
struct Maker<'a> {
    args: &'a Args,
    module: &'a Module,
    prepared: Prepared,
    before: Size,
}

impl Maker<'_> {
    fn file_of(&self, entry: &Entry) -> PathBuf {
        self.args.output.as_deref().unwrap_or(Path::new("")).join(format!("{}.spv", entry.name))
    }

    fn make(&self, entry: &Entry) -> Result<(Vec<u32>, Folded)> {
        let args = self.args;
        let fail = |cause: &dyn std::fmt::Display| {
            Failure::new(format_args!("variant `{}`: {cause}", entry.name.escape_debug()))
        };
        let values = entry.values.as_ref().map_err(|cause| fail(cause))?;
        let (words, report) = self.prepared.specialize_with_report(values).map_err(|error| fail(&error))?;
        let file = self.file_of(entry);
        let after = Size {
            instructions: Module::from_words(&words).in_file(&file)?.code_size(),
            bytes: 4 * words.len(),
        };
        let mut doubt = None;
        if args.verify {
            doubt = check::verify(
                &file,
                self.module,
                &words,
                &check::options_for(&args.flags.0).specialization(values.clone()),
            )?;
        }
        if args.output.is_some() {
            let mut sources = [&args.input].into_iter().chain(&args.list).filter(|path| !is_standard(path));
            if file.exists() && sources.any(|source| output::is_same_file(&file, source)) {
                return Err(fail(&format_args!("{} is an input of this run", file.display())));
            }
            output::update_module(&file, &words)?;
        }
        Ok((words, Folded { before: self.before, after, report, doubt, assembly: None, diff: None }))
    }
}

/// The variants so far, and which of them are the same.
struct Summary {
    constants: Vec<SpecConstant>,
    /// The name of the first variant with these words.
    firsts: HashMap<Vec<u32>, String>,
    table: Table<5>,
    count: usize,
}

impl Summary {
    fn new(module: &Module) -> Self {
        let (left, right) = (|title| (title, Align::Left), |title| (title, Align::Right));
        let table = Table::new([
            left("variant"),
            right("instructions"),
            right("bytes"),
            left("same as"),
            left("read"),
        ]);
        Summary { constants: specialization_constants(module), firsts: HashMap::new(), table, count: 0 }
    }

    /// Takes in a variant, and adds what there is to say of it to the JSON `fields`.
    fn add(
        &mut self,
        name: &str,
        words: Vec<u32>,
        Folded { after, report, .. }: &Folded,
        fields: &mut Value,
    ) {
        let first = self.firsts.entry(words).or_insert_with(|| name.into());
        let same_as = Some(first.clone()).filter(|first| first != name);
        let read = self.read_by(report);
        let (instructions, bytes) = (after.instructions.to_string(), after.bytes.to_string());
        let listed = read.iter().map(|key| key.escape_debug().to_string()).collect::<Vec<_>>().join(" ");
        self.table.row([name.into(), instructions, bytes, same_as.clone().unwrap_or("-".into()), listed]);
        (fields["same_as"], fields["read"]) = (same_as.into(), read.into());
        self.count += 1;
    }

    /// The constants and the words of buffers that a variant depends on, as a list would name them.
    fn read_by(&self, report: &Report) -> Vec<String> {
        let name = |key: &SpecKey| match key {
            &SpecKey::Id(id) => {
                let mut sharing = self.constants.iter().filter(|constant| constant.spec_id == Some(id));
                sharing.find_map(|constant| constant.name.clone()).unwrap_or(id.to_string())
            }
            SpecKey::Name(name) => name.clone(),
            other => other.to_string(),
        };
        report
            .constants_read()
            .iter()
            .map(name)
            .chain(report.words_read().iter().map(ToString::to_string))
            .collect()
    }

    fn print(&self) -> Result<()> {
        let plural = if self.count == 1 { "" } else { "s" };
        output::print(format_args!(
            "{}\n\n{} variant{plural}, {} different",
            self.table,
            self.count,
            self.firsts.len()
        ))
    }
}
