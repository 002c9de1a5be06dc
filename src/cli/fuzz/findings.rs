//! What a campaign has found: making a finding small, saving it, and keeping count.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use spirv_fold::Module;
use spirv_fold::fuzz::{self, Cause, Fault, Judgement, Log};

use super::Subject;
use super::optimizer::Optimizer;
use crate::cli::failure::{InFile, Result, name};
use crate::cli::output;

/// A variant on which an optimizer went wrong.
#[derive(Clone)]
pub struct Finding<'a> {
    pub subject: &'a Subject,
    pub optimizer: Optimizer,
    pub seed: u64,
    pub log: Log,
    pub fault: Fault,
    pub evidence: String,
}

/// What is left of a finding's variant, and what the fault looks like there.
pub struct Reduced {
    module: Module,
    evidence: String,
}

impl Finding<'_> {
    fn variant(&self) -> Module {
        let mut variant = self.subject.module.clone();
        self.log.replay(&mut variant);
        variant
    }

    /// Shortens the list of passes and the log, and then reduces the variant, while the same fault
    /// shows and `has_time` holds. A fault that does not show again keeps its whole log and variant.
    pub fn minimize(&mut self, timeout: Duration, has_time: impl Fn() -> bool) -> Reduced {
        /// Each step towards a smaller hang waits for the timeout, so a fraction of that is tried first.
        const HASTE: u32 = 20;
        if self.fault == Fault::Hang {
            let mut hasty = self.clone();
            let reduced = hasty.minimize_with(timeout / HASTE, &has_time);
            let hangs = |module: &Module| {
                matches!(hasty.optimizer.judge(module, timeout), Ok(Judgement::Failed(Fault::Hang, _)))
            };
            if hangs(&reduced.module) && hangs(&hasty.variant()) {
                *self = hasty;
                return reduced;
            }
        }
        self.minimize_with(timeout, &has_time)
    }

    fn minimize_with(&mut self, timeout: Duration, has_time: &impl Fn() -> bool) -> Reduced {
        let cause = Cause::new(self.fault, &self.evidence, &self.subject.module);
        let fault = self.fault;
        let shows_again = |optimizer: &Optimizer, module: &Module, evidence: &mut String| match has_time()
            .then(|| optimizer.judge(module, timeout))
        {
            Some(Ok(Judgement::Failed(again, shown)))
                if again == fault
                    && (!cause.has_message() || cause.is_like(&Cause::new(again, &shown, module))) =>
            {
                *evidence = shown;
                ControlFlow::Continue(true)
            }
            Some(Ok(_)) => ControlFlow::Continue(false),
            Some(Err(_)) | None => ControlFlow::Break(()),
        };
        let whole = self.variant();
        for nth in (0..self.optimizer.passes).rev() {
            let shorter = self.optimizer.without_pass(nth);
            if shows_again(&shorter, &whole, &mut self.evidence) == ControlFlow::Continue(true) {
                self.optimizer = shorter;
            }
        }
        let optimizer = &self.optimizer;
        if let Some(shrunk) = self
            .log
            .try_shrink(&self.subject.module, |variant| shows_again(optimizer, variant, &mut self.evidence))
        {
            self.log = shrunk;
        }
        let (variant, mut evidence) = (self.variant(), self.evidence.clone());
        let module = fuzz::try_reduce(&variant, |candidate| shows_again(optimizer, candidate, &mut evidence))
            .unwrap_or(variant);
        Reduced { module, evidence }
    }
}

#[derive(Default)]
pub struct Tally {
    pub passed: u64,
    pub unknown: u64,
    faults: BTreeMap<Fault, usize>,
    groups: Vec<Group>,
}

/// The findings that seem to have one cause.
struct Group {
    cause: Cause,
    /// The file of each reduced module, after its size.
    members: Vec<(usize, PathBuf)>,
}

impl Tally {
    pub fn findings(&self) -> usize {
        self.faults.values().sum()
    }

    /// Writes the files of a finding to `folder`, under a name that `is_input` does not know, and counts it.
    pub fn save(
        &mut self,
        finding: &Finding<'_>,
        reduced: &Reduced,
        folder: &Path,
        is_input: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        const ENDINGS: [&str; 4] = ["spv", "json", "txt", "reduced.spvasm"];
        let Finding { subject, optimizer: Optimizer { tool, .. }, seed, log, fault, evidence } = finding;
        let stem = format!("{fault}-{}-{seed}", subject.path.file_stem().unwrap_or_default().display());
        let mut names = (0..)
            .map(|tries| ENDINGS.map(|ending| folder.join(format!("{stem}{}.{ending}", "+".repeat(tries)))));
        let [variant_path, log_path, report_path, reduced_path] = names
            .find(|paths| !paths.iter().any(|path| is_input(path)))
            .expect("there are only so many inputs");
        let cause = Cause::new(*fault, &reduced.evidence, &reduced.module);
        let known = self.groups.iter().position(|group| group.cause.is_like(&cause));
        let (number, size) = (1 + known.unwrap_or(self.groups.len()), reduced.module.code_size());
        let report = format!(
            "{fault}: {evidence}\n\noriginal: {}\nseed: {seed}\ntool: {tool}\ncause: {number}\n\nreduced to {size} instructions: {}\n",
            name(&subject.path),
            reduced.evidence,
        );
        fs::create_dir_all(folder).in_file(folder)?;
        output::write_module(&variant_path, &finding.variant().to_words())?;
        output::write(&log_path, log.to_json().as_bytes())?;
        output::write(&report_path, report.as_bytes())?;
        output::write_module(&reduced_path, &reduced.module.to_words())?;

        *self.faults.entry(*fault).or_default() += 1;
        if known.is_none() {
            self.groups.push(Group { cause, members: Vec::new() });
        }
        self.groups[number - 1].members.push((size, reduced_path));
        let (steps, gist) =
            (log.transformations().len(), evidence.lines().take(2).collect::<Vec<_>>().join(": "));
        output::message(format_args!(
            "{} ({steps} transformations, reduced to {size} instructions, cause {number}): {gist}",
            variant_path.display()
        ));
        Ok(())
    }

    /// A line for each cause, with its smallest module.
    pub fn causes(&self) -> impl Iterator<Item = String> {
        (1..).zip(&self.groups).filter_map(|(number, Group { members, .. })| {
            let (size, path) = members.iter().min()?;
            let count = format!("{} finding{}", members.len(), if members.len() == 1 { "" } else { "s" });
            Some(format!("cause {number}: {count}; {} has {size} instructions", path.display()))
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} inconclusive, {} failed", self.passed, self.unknown, self.findings())?;
        self.faults.iter().try_for_each(|(fault, count)| write!(f, "; {fault}: {count}"))
    }
}
