//! `spirv-fold fuzz`

mod findings;
mod optimizer;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use spirv_fold::Module;
use spirv_fold::fuzz::{Judgement, Oracle};
use spirv_fold::interp::CheckOptions;

use self::findings::{Finding, Tally};
use self::optimizer::Optimizer;
use super::batch::Jobs;
use super::failure::{Failure, InFile, Result, is_standard};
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

    /// The folder for findings: a shrunk variant, its log, a reduced module and a report for each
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

struct Campaign<'a> {
    args: &'a Args,
    subjects: Vec<Subject>,
    start: Instant,
    next_run: AtomicU64,
    has_error: AtomicBool,
    tally: Mutex<Tally>,
    bar: ProgressBar,
}

pub fn run(args: &Args) -> Result {
    campaign(args).map_err(|failure| failure.with_status(2))
}

fn campaign(args: &Args) -> Result {
    if is_standard(&args.output) || args.output.exists() && !args.output.is_dir() {
        return Err(Failure::usage("-o must name a folder for the findings"));
    }
    if args.tool.as_ref().is_some_and(|tool| !tool.mentions("{out}")) {
        return Err(Failure::usage("the tool must be told where to write, as in 'spirv-opt {in} -o {out}'"));
    }
    let subjects = subjects(args)?;
    let style = ProgressStyle::with_template("{bar:20} {elapsed} {wide_msg}").expect("the template is sound");
    let bar = output::progress_bar(args.time.as_secs() as usize).with_style(style);
    let campaign = Campaign {
        args,
        subjects,
        has_error: false.into(),
        start: Instant::now(),
        next_run: 0.into(),
        tally: Mutex::default(),
        bar,
    };
    let outcomes = args
        .jobs
        .pool(usize::MAX)?
        .broadcast(|_| campaign.work().inspect_err(|_| campaign.has_error.store(true, Ordering::Relaxed)));
    campaign.bar.finish_and_clear();
    // An interrupt fails the runs that are under way, and the tally of the others still counts.
    if !interrupt::is_pending() {
        outcomes.into_iter().collect::<Result<()>>()?;
    }
    let tally = campaign.tally();
    output::print(&*tally)?;
    if tally.findings() > 1 {
        tally.causes().try_for_each(output::print)?;
    }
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
        self.has_error.load(Ordering::Relaxed)
            || interrupt::is_pending()
            || self.start.elapsed() >= self.args.time
            || self.args.findings.is_some_and(|most| self.tally().findings() >= most)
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
            if !subject.is_retired.load(Ordering::Relaxed) {
                // Each round gives a subject to the next of our pipelines.
                self.try_variant(subject, round.wrapping_add(turn), seed)?;
            }
            self.bar.set_position(self.start.elapsed().as_secs());
            self.bar.set_message(self.tally().to_string());
        }
        Ok(())
    }

    fn try_variant(&self, subject: &Subject, turn: u64, seed: u64) -> Result<()> {
        let mut variant = subject.module.clone();
        let log = self.args.choices.mutation(seed).apply(&mut variant);
        let optimizer = match &self.args.tool {
            Some(tool) => Optimizer::theirs(tool, &subject.oracle),
            None => Optimizer::ours(
                turn,
                seed,
                [&subject.module, &variant],
                &subject.oracle,
                self.args.fast_math,
            )?,
        };
        match optimizer.judge(&variant, self.args.timeout)? {
            Judgement::Passed => self.tally().passed += 1,
            Judgement::Unknown => self.tally().unknown += 1,
            Judgement::Failed(fault, evidence) => {
                self.keep(Finding { subject, optimizer, seed, log, fault, evidence })?
            }
        }
        Ok(())
    }

    fn keep(&self, mut finding: Finding<'_>) -> Result<()> {
        /// How long a finding may be worked on after the time is up.
        const GRACE: Duration = Duration::from_secs(60);
        let has_time = || self.start.elapsed() < self.args.time.saturating_add(GRACE);
        let reduced = finding.minimize(self.args.timeout, has_time);
        if finding.log.transformations().is_empty()
            && finding.subject.is_retired.swap(true, Ordering::Relaxed)
        {
            return Ok(());
        }
        let is_input = |path: &Path| {
            path.exists() && self.subjects.iter().any(|subject| output::is_same_file(path, &subject.path))
        };
        self.tally().save(&finding, &reduced, &self.args.output, is_input)
    }
}
