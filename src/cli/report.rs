//! What the main command says about its work: errors, warnings, `--explain`, `--diff`, `--stats` and `--json`.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use console::Style;
use serde_json::{Value, json};
use spirv_fold::ir::Id;
use spirv_fold::passes::{Builtin, Decision, Explanation, Location, PassStats, Subject, Warning};
use spirv_fold::text::Assembly;
use spirv_fold::{Flags, Module, Pipeline, Report};

use super::failure::{self, Failure, Result};
use super::table::{Align, Table};
use super::{diff, output};

#[derive(clap::Args)]
pub struct Reporting {
    /// Show which values decided which branch, why a loop or a call stays, and each fold with its rule
    #[arg(long)]
    pub explain: bool,

    /// Show sizes, and counts and time per pass
    #[arg(long, visible_alias = "time-report")]
    pub stats: bool,

    /// Show before and after as a diff of assembly
    #[arg(long)]
    pub diff: bool,

    /// Show the assembly before each pass and after the last
    #[arg(long)]
    pub print_all: bool,

    /// Report in JSON on standard output, one line for each module
    #[arg(long)]
    pub json: bool,
}

impl Reporting {
    /// Has the pipeline of `flags` collect what is to be reported.
    pub fn ask(&self, flags: Flags) -> Flags {
        flags.with_options(|options| options.explain(self.explain).stats(self.stats))
    }

    /// The pipeline of `flags`, which shows the module for `--print-all`.
    pub fn pipeline(&self, flags: &Flags) -> Pipeline {
        let print = |next: Option<Builtin>, module: &Module| {
            let moment = next.map_or("after last pass".into(), |pass| format!("before pass {}", pass.name()));
            output::message(format_args!("; IR {moment}\n{}", module.to_text()));
        };
        if self.print_all { flags.watched_pipeline(print) } else { flags.pipeline() }
    }
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Size {
    /// Those in functions, less lines.
    pub instructions: usize,
    pub bytes: usize,
}

impl std::ops::AddAssign for Size {
    fn add_assign(&mut self, other: Size) {
        self.instructions += other.instructions;
        self.bytes += other.bytes;
    }
}

/// What became of one module.
pub struct Folded {
    pub before: Size,
    pub after: Size,
    pub report: Report,
    /// The warning that `--verify` could not tell.
    pub doubt: Option<String>,
    /// The input, if it was assembly, whose names mean more to its author than ids do.
    pub assembly: Option<String>,
    pub diff: Option<String>,
}

/// Reports on each module in turn, and then on all of them.
pub struct Reporter<'a> {
    options: &'a Reporting,
    is_folder: bool,
    /// What the modules are to the user.
    plural: &'static str,
    /// Whether the module goes to standard output, so that JSON and diffs must not.
    is_stdout_taken: bool,
    folded: usize,
    failed: usize,
    /// The last failure, of a module or of writing about one.
    status: ExitCode,
    before: Size,
    after: Size,
    passes: Vec<PassStats>,
}

impl<'a> Reporter<'a> {
    pub fn new(options: &'a Reporting, is_folder: bool, is_stdout_taken: bool) -> Self {
        let (before, after, status) = (Size::default(), Size::default(), ExitCode::SUCCESS);
        Reporter {
            options,
            is_folder,
            plural: "modules",
            is_stdout_taken,
            folded: 0,
            failed: 0,
            status,
            before,
            after,
            passes: Vec::new(),
        }
    }

    /// The same, for which the modules are `plural`.
    pub fn counting(self, plural: &'static str) -> Self {
        Reporter { plural, ..self }
    }

    pub fn module(&mut self, path: &Path, outcome: Result<Folded>) {
        self.module_with(path, outcome, json!({}));
    }

    /// The same, with an object of more `fields` for the JSON.
    pub fn module_with(&mut self, path: &Path, outcome: Result<Folded>, fields: Value) {
        match &outcome {
            Ok(folded) => self.count(folded),
            Err(failure) => {
                self.failed += 1;
                self.status = failure.report();
            }
        }
        if self.options.json {
            let mut object = self.in_json(path, &outcome);
            fields.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
            self.print(object);
        } else if let Ok(folded) = &outcome {
            self.in_words(path, folded);
            if let Some(diff) = folded.diff.as_deref().filter(|diff| !diff.is_empty()) {
                let stream = if self.is_stdout_taken { Style::new().for_stderr() } else { Style::new() };
                self.print(diff::coloured(diff, &stream));
            }
        }
    }

    /// Gives the warnings of work on the module at `path` that has no result of its own.
    pub fn warn(&self, path: &Path, report: &Report) {
        for warning in report.warnings() {
            output::message(format_args!("warning: {}: {warning}", failure::name(path)));
        }
    }

    /// Writes a result to standard output, unless the module goes there.
    fn print(&mut self, result: impl Display) {
        if self.is_stdout_taken {
            output::message(result);
        } else if let Err(failure) = output::print(result) {
            self.status = failure.report();
        }
    }

    pub fn finish(self) -> Result {
        if self.options.stats && !self.options.json && self.folded > 0 {
            output::message(format_args!("{}\n\n{}", self.pass_table(), self.size_table()));
        }
        if self.is_folder && self.failed > 0 {
            return Err(Failure::new(format!(
                "{} of {} {} failed",
                self.failed,
                self.failed + self.folded,
                self.plural
            )));
        }
        Ok(self.status)
    }

    fn count(&mut self, folded: &Folded) {
        self.folded += 1;
        self.before += folded.before;
        self.after += folded.after;
        for pass in folded.report.passes() {
            match self.passes.iter_mut().find(|total| total.name == pass.name) {
                Some(total) => {
                    (total.changes, total.time) = (total.changes + pass.changes, total.time + pass.time)
                }
                None => self.passes.push(pass.clone()),
            }
        }
    }

    fn in_words(&self, path: &Path, Folded { before, after, report, doubt, assembly, .. }: &Folded) {
        let file = failure::name(path);
        let has_notes = !(report.warnings().is_empty()
            && report.explanations().is_empty()
            && report.decisions().is_empty());
        let assembly = assembly.as_deref().filter(|_| has_notes).and_then(|text| Assembly::new(text).ok());
        let named =
            |note: String| assembly.as_ref().map(|assembly| assembly.with_names(&note)).unwrap_or(note);
        let prefix = if self.is_folder { format!("{file}: ") } else { String::new() };
        if self.options.explain {
            output::message(format_args!("{file}: {}", summary(*before, *after, report)));
        }
        for decision in report.decisions() {
            output::message(format_args!("{prefix}{}", named(decision.to_string())));
        }
        for explanation in report.explanations() {
            output::message(format_args!("{prefix}{}", named(explanation.to_string())));
        }
        for warning in report.warnings() {
            output::message(format_args!("warning: {file}: {}", named(warning.to_string())));
        }
        if let Some(doubt) = doubt {
            output::message(format_args!("warning: {file}: {doubt}"));
        }
        if self.options.stats && self.is_folder {
            output::message(format_args!(
                "{file}: {} -> {} instructions",
                before.instructions, after.instructions
            ));
        }
    }

    fn in_json(&self, path: &Path, outcome: &Result<Folded>) -> Value {
        let file = path.to_string_lossy();
        let Folded { before, after, report, doubt, diff, .. } = match outcome {
            Ok(folded) => folded,
            Err(failure) => return json!({ "file": file, "error": failure.to_string() }),
        };
        let doubt =
            doubt.iter().map(|message| json!({ "message": message, "result": null, "location": null }));
        let warnings: Value = report.warnings().iter().map(warning_json).chain(doubt).collect();
        let mut object = json!({ "file": file, "before": before, "after": after, "warnings": warnings });
        if self.options.explain {
            object["explanations"] = report.explanations().iter().map(explanation_json).collect();
            object["decisions"] = report.decisions().iter().map(decision_json).collect();
        }
        if let Some(diff) = diff {
            object["diff"] = diff.as_str().into();
        }
        if self.options.stats {
            object["passes"] = report.passes().iter().map(pass_json).collect();
        }
        object
    }

    fn pass_table(&self) -> Table<3> {
        let mut table = Table::new([("pass", Align::Left), ("changes", Align::Right), ("ms", Align::Right)]);
        let mut row = |name: &str, changes: usize, time: Duration| {
            table.row([name.into(), changes.to_string(), format!("{:.3}", time.as_secs_f64() * 1e3)]);
        };
        self.passes.iter().for_each(|pass| row(&pass.name, pass.changes, pass.time));
        let passes = || self.passes.iter();
        row("total", passes().map(|pass| pass.changes).sum(), passes().map(|pass| pass.time).sum());
        table
    }

    fn size_table(&self) -> Table<4> {
        let title = format!("{} module{}", self.folded, if self.folded == 1 { "" } else { "s" });
        let right = |title| (title, Align::Right);
        let mut table = Table::new([(&title, Align::Left), right("before"), right("after"), right("change")]);
        let mut row = |name: &str, before: usize, after: usize| {
            let change = 100.0 * (after as f64 - before as f64) / before.max(1) as f64;
            table.row([name.into(), before.to_string(), after.to_string(), format!("{change:+.1}%")]);
        };
        row("instructions", self.before.instructions, self.after.instructions);
        row("bytes", self.before.bytes, self.after.bytes);
        table
    }
}

/// What `--explain` starts with.
fn summary(before: Size, after: Size, report: &Report) -> String {
    let counted = |count: usize, one: &str, several: &str| {
        format!("{count} {}", if count == 1 { one } else { several })
    };
    let about = |subject| report.decisions().iter().filter(|decision| decision.subject == subject).count();
    let folds = report.explanations().iter().filter(|explanation| explanation.rule.is_some()).count();
    format!(
        "{} -> {} instructions; {}, {} decided; {} and {} left",
        before.instructions,
        after.instructions,
        counted(folds, "fold", "folds"),
        counted(about(Subject::Branch), "branch", "branches"),
        counted(about(Subject::Loop), "loop", "loops"),
        counted(about(Subject::Call), "call", "calls"),
    )
}

fn decision_json(Decision { subject, result, function, message, causes, location, .. }: &Decision) -> Value {
    json!({
        "subject": format!("{subject:?}").to_lowercase(),
        "result": result.word(),
        "function": function,
        "message": message,
        "causes": causes,
        "location": location.as_ref().map(location_json),
    })
}

fn warning_json(Warning { message, result, location, .. }: &Warning) -> Value {
    json!({ "message": message, "result": result.map(Id::word), "location": location.as_ref().map(location_json) })
}

fn explanation_json(
    Explanation { result, operation, operands, names, rule, outcome, location, .. }: &Explanation,
) -> Value {
    json!({
        "result": result.word(),
        "operation": operation,
        "operands": operands,
        "names": names,
        "rule": rule,
        "outcome": outcome,
        "location": location.as_ref().map(location_json),
    })
}

fn location_json(Location { file, line, column, .. }: &Location) -> Value {
    json!({ "file": file, "line": line, "column": column })
}

fn pass_json(PassStats { name, changes, time, .. }: &PassStats) -> Value {
    json!({ "name": name, "changes": changes, "seconds": time.as_secs_f64() })
}
