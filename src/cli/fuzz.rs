//! `spirv-fold fuzz`
//!
//! Our own optimizer runs as a tool like any other, so that its crashes and hangs are findings too.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use spirv_fold::Module;
use spirv_fold::fuzz::{Fault, Judgement, Log, Oracle};
use spirv_fold::interp::CheckOptions;

use super::batch::Jobs;
use super::failure::{Failure, InFile, Result, is_standard, name};
use super::input::Input;
use super::mutate::Choices;
use super::tool::{Tool, parse_duration};
use super::{folder, interrupt, output};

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

/// A variant on which a tool went wrong.
struct Finding<'a> {
    subject: &'a Subject,
    tool: &'a Tool,
    seed: u64,
    log: Log,
    fault: Fault,
    evidence: String,
}

#[derive(Default)]
struct Tally {
    passed: u64,
    unknown: u64,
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
        write!(f, "{} passed, {} inconclusive, {} failed", self.passed, self.unknown, self.findings())?;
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

/// The optimizer under test: the user's, or ours at each level.
fn tools(args: &Args) -> Result<Vec<Tool>> {
    let ours = |level| {
        let flags = [level, args.fast_math.then_some("--fast-math")].into_iter().flatten();
        Tool::ourselves(flags.chain(["{in}", "-o", "{out}"]))
    };
    match &args.tool {
        None => [None, Some("-O"), Some("-Os")].into_iter().map(ours).collect(),
        Some(tool) if tool.mentions("{out}") => Ok(vec![tool.clone()]),
        Some(_) => {
            Err(Failure::usage("the tool must be told where to write, as in 'spirv-opt {in} -o {out}'"))
        }
    }
}

fn campaign(args: &Args) -> Result {
    if is_standard(&args.output) || args.output.exists() && !args.output.is_dir() {
        return Err(Failure::usage("-o must name a folder for the findings"));
    }
    let tools = tools(args)?;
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
    // An interrupt fails the runs that are under way, and the tally of the others still counts.
    if !interrupt::is_pending() {
        outcomes.into_iter().collect::<Result<()>>()?;
    }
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
    for subject in folder::find_all(&args.inputs, Some(&args.output))?.into_iter().map(read) {
        match subject {
            Ok(subject) => subjects.push(subject),
            Err(failure) => output::message(format_args!("warning: left out {failure}")),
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
            || interrupt::is_pending()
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
            let (round, turn) = (seed / count, seed % count);
            let subject = &self.subjects[(turn * STRIDE % count) as usize];
            // Each round gives a subject to the next tool.
            let tool = &self.tools[((round + turn) % self.tools.len() as u64) as usize];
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
        let mut variant = subject.module.clone();
        let log = self.args.choices.mutation(seed).apply(&mut variant);
        match self.judge(subject, tool, &variant)? {
            Judgement::Passed => self.tally().passed += 1,
            Judgement::Unknown => self.tally().unknown += 1,
            Judgement::Failed(fault, evidence) => {
                let mut finding = Finding { subject, tool, seed, log, fault, evidence };
                self.shrink(&mut finding);
                self.save(&finding)?;
            }
        }
        Ok(())
    }

    /// Shortens the log while the same fault shows. One that does not show again keeps its whole log.
    fn shrink(&self, finding: &mut Finding<'_>) {
        /// How long shrinking may go on after the time is up.
        const GRACE: Duration = Duration::from_secs(60);
        let Finding { subject, tool, log, fault, evidence, .. } = finding;
        let shrunk = log.try_shrink(&subject.module, |variant| {
            if self.start.elapsed() >= self.args.time.saturating_add(GRACE) {
                return ControlFlow::Break(());
            }
            match self.judge(subject, tool, variant) {
                Ok(Judgement::Failed(again, shown)) if again == *fault => {
                    *evidence = shown;
                    ControlFlow::Continue(true)
                }
                Ok(_) => ControlFlow::Continue(false),
                Err(_) => ControlFlow::Break(()),
            }
        });
        if let Some(shrunk) = shrunk {
            *log = shrunk;
        }
    }

    fn save(&self, Finding { subject, tool, seed, log, fault, evidence }: &Finding<'_>) -> Result<()> {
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
        *self.tally().faults.entry(*fault).or_default() += 1;
        let (path, gist) = (path("spv"), evidence.lines().next().unwrap_or_default());
        output::message(format_args!("{} ({steps} transformations): {gist}", path.display()));
        Ok(())
    }
}
