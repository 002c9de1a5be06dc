//! `spirv-fold fuzz`
//!
//! Our own optimizer runs as a tool like any other, so that its crashes and hangs are findings too.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use spirv_fold::Module;
use spirv_fold::fuzz::{Fault, Judgement, Log, Oracle};
use spirv_fold::interp::CheckOptions;

use super::batch::{self, Jobs};
use super::failure::{Failure, InFile, Result, name};
use super::input::Input;
use super::mutate::Choices;
use super::output;
use super::tool::{Tool, parse_duration};

const EXAMPLES: &str = "\
Examples:
  spirv-fold fuzz shaders --time 10m
  spirv-fold fuzz shaders --tool 'spirv-opt -O {in} -o {out}' --fast-math

Exit status: 0 nothing found, 1 something found, 2 error, 3 could not tell.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Valid modules, or folders of them
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,

    /// Test another optimizer, which reads {in} and writes {out}
    ///
    /// The command is split into words as by a shell, but no shell runs it.
    #[arg(long, value_name = "CMD")]
    tool: Option<Tool>,

    /// The folder for findings: a shrunk variant, its log and a report for each
    #[arg(short, long, value_name = "DIR", default_value = "findings")]
    output: PathBuf,

    /// Start no run after this long, such as 90s, 20m or 8h
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    time: Duration,

    /// Stop after this many variants
    #[arg(long, value_name = "N")]
    runs: Option<u64>,

    /// Stop after this many findings
    #[arg(long, value_name = "N")]
    findings: Option<usize>,

    /// An optimizer that takes longer for one variant has hung
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    timeout: Duration,

    /// Allow the optimizer inexact float identities, and compare within a tolerance
    #[arg(long)]
    fast_math: bool,

    #[command(flatten)]
    choices: Choices,

    #[command(flatten)]
    jobs: Jobs,
}

/// A module to make variants of.
struct Subject {
    path: PathBuf,
    module: Module,
    oracle: Oracle,
    /// Set once it has failed as it is, since its variants would only find that again.
    is_retired: AtomicBool,
}

#[derive(Default)]
struct Tally {
    passed: u64,
    untold: u64,
    faults: BTreeMap<Fault, usize>,
    has_error: bool,
}

impl Tally {
    fn findings(&self) -> usize {
        self.faults.values().sum()
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed, {} could not be told, {} failed", self.passed, self.untold, self.findings())?;
        self.faults.iter().try_for_each(|(fault, count)| write!(f, "; {fault}: {count}"))
    }
}

struct Campaign<'a> {
    args: &'a Args,
    subjects: Vec<Subject>,
    /// A run's seed chooses among them.
    tools: Vec<Tool>,
    start: Instant,
    next_run: AtomicU64,
    tally: Mutex<Tally>,
    bar: ProgressBar,
}

pub fn run(args: &Args) -> Result {
    campaign(args).map_err(|failure| failure.with_status(2))
}

fn campaign(args: &Args) -> Result {
    let tools = match &args.tool {
        Some(tool) if tool.mentions("{out}") => vec![tool.clone()],
        Some(_) => {
            return Err(Failure::usage(
                "the tool must be told where to write, as in 'spirv-opt {in} -o {out}'",
            ));
        }
        None => {
            let base =
                [&["{in}", "-o", "{out}"][..], if args.fast_math { &["--fast-math"] } else { &[] }].concat();
            [&[][..], &["-O"], &["-Os"]]
                .iter()
                .map(|level| Tool::ourselves(&[&base[..], level].concat()))
                .collect::<Result<_>>()?
        }
    };
    let subjects = subjects(args)?;
    let style = ProgressStyle::with_template("{bar:20} {elapsed} {wide_msg}").expect("the template is sound");
    let bar = output::progress_bar(args.time.as_secs() as usize).with_style(style);
    let campaign = Campaign {
        args,
        subjects,
        tools,
        start: Instant::now(),
        next_run: 0.into(),
        tally: Mutex::default(),
        bar,
    };
    let outcomes = args
        .jobs
        .pool(usize::MAX)?
        .broadcast(|_| campaign.work().inspect_err(|_| campaign.tally().has_error = true));
    campaign.bar.finish_and_clear();
    outcomes.into_iter().collect::<Result<()>>()?;
    let tally = campaign.tally();
    output::print(&*tally)?;
    Ok(ExitCode::from(match (tally.findings(), tally.passed) {
        (1.., _) => 1,
        (0, 1..) => 0,
        (0, 0) => 3,
    }))
}

/// Reads the inputs. One that is not a valid module is left out, with a warning.
fn subjects(args: &Args) -> Result<Vec<Subject>> {
    let check = CheckOptions::new().fast_math(args.fast_math);
    let read = |path: PathBuf| -> Result<Subject> {
        let module = Input::read(&path)?.module()?;
        let oracle = Oracle::new(&module, &check).in_file(&path)?;
        Ok(Subject { path, module, oracle, is_retired: false.into() })
    };
    let mut subjects = Vec::new();
    for input in &args.inputs {
        let paths = if input.is_dir() {
            batch::find_modules(input, Some(&args.output))?
        } else {
            vec![input.clone()]
        };
        for subject in paths.into_iter().map(read) {
            match subject {
                Ok(subject) => subjects.push(subject),
                Err(failure) => output::message(format_args!("warning: left out {failure}")),
            }
        }
    }
    if subjects.is_empty() {
        Err(Failure::new("there is no valid module to make variants of"))
    } else {
        Ok(subjects)
    }
}

impl Campaign<'_> {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_over(&self) -> bool {
        let tally = self.tally();
        tally.has_error
            || self.start.elapsed() >= self.args.time
            || self.args.findings.is_some_and(|most| tally.findings() >= most)
            || self.subjects.iter().all(|subject| subject.is_retired.load(Ordering::Relaxed))
    }

    fn work(&self) -> Result<()> {
        /// A prime stride visits every input, and spreads a short campaign over a long list.
        const STRIDE: u64 = 2_147_483_647;
        while !self.is_over() {
            let run = self.next_run.fetch_add(1, Ordering::Relaxed);
            if self.args.runs.is_some_and(|most| run >= most) {
                break;
            }
            let (seed, count) = (self.args.choices.seed.wrapping_add(run), self.subjects.len() as u64);
            let subject = &self.subjects[(seed % count * STRIDE % count) as usize];
            let tool = &self.tools[((seed % count + seed / count) % self.tools.len() as u64) as usize];
            if !subject.is_retired.load(Ordering::Relaxed) {
                self.try_variant(subject, tool, seed)?;
            }
            self.bar.set_position(self.start.elapsed().as_secs());
            self.bar.set_message(self.tally().to_string());
        }
        Ok(())
    }

    fn judge(&self, subject: &Subject, tool: &Tool, variant: &Module) -> Result<Judgement> {
        let run = tool.run(variant, self.args.timeout)?;
        Ok(match run.status {
            None => Judgement::Failed(Fault::Hang, run.describe()),
            Some(status) if !status.success() => Judgement::Failed(Fault::Crash, run.describe()),
            Some(_) => match Input::read(&run.output()) {
                Ok(optimized) => subject.oracle.judge(variant, optimized.words()),
                Err(failure) => Judgement::Failed(Fault::Invalid, failure.to_string()),
            },
        })
    }

    fn try_variant(&self, subject: &Subject, tool: &Tool, seed: u64) -> Result<()> {
        /// How long shrinking may go on after the time is up.
        const GRACE: Duration = Duration::from_secs(60);
        let mut variant = subject.module.clone();
        let log = self.args.choices.mutation(seed).apply(&mut variant);
        match self.judge(subject, tool, &variant)? {
            Judgement::Passed => self.tally().passed += 1,
            Judgement::Untold => self.tally().untold += 1,
            Judgement::Failed(fault, mut evidence) => {
                let shrunk = log.shrink(&subject.module, |variant| {
                    let has_time = self.start.elapsed() < self.args.time.saturating_add(GRACE);
                    match has_time.then(|| self.judge(subject, tool, variant)) {
                        Some(Ok(Judgement::Failed(again, shown))) if again == fault => evidence = shown,
                        _ => return false,
                    }
                    true
                });
                // A fault that did not show again keeps its whole log.
                self.save(subject, tool, seed, &shrunk.unwrap_or(log), fault, &evidence)?;
            }
        }
        Ok(())
    }

    fn save(
        &self,
        subject: &Subject,
        tool: &Tool,
        seed: u64,
        log: &Log,
        fault: Fault,
        evidence: &str,
    ) -> Result<()> {
        let steps = log.transformations().len();
        if steps == 0 && subject.is_retired.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let mut variant = subject.module.clone();
        log.replay(&mut variant);
        let folder = &self.args.output;
        fs::create_dir_all(folder).in_file(folder)?;
        let stem = subject.path.file_stem().unwrap_or_default().display();
        let path = |extension| folder.join(format!("{fault}-{stem}-{seed}.{extension}"));
        let input = name(&subject.path);
        let report = format!("{fault}: {evidence}\n\noriginal: {input}\nseed: {seed}\ntool: {tool}\n");
        output::write_module(&path("spv"), &variant.to_words())?;
        output::write(&path("json"), log.to_json().as_bytes())?;
        output::write(&path("txt"), report.as_bytes())?;
        *self.tally().faults.entry(fault).or_default() += 1;
        let (path, gist) = (path("spv"), evidence.lines().next().unwrap_or_default());
        output::message(format_args!("{} ({steps} transformations): {gist}", path.display()));
        Ok(())
    }
}
