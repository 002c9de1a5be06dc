//! What a run has to say besides its result.

use std::fmt;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Place, SpecKey};
use crate::ir::Id;

/// What a pipeline did to one module.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(super) warnings: Vec<Warning>,
    pub(super) explanations: Vec<Explanation>,
    pub(super) decisions: Vec<Decision>,
    pub(super) passes: Vec<PassStats>,
    pub(super) constants_read: Vec<SpecKey>,
    pub(super) words_read: Vec<Place>,
}

impl Report {
    /// Undefined results that were left in place, unknown opcodes, and unused `SpecId`s.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Each fold, then each all-constant instruction that was left. Empty without
    /// [`Options::explain`](super::Options::explain).
    pub fn explanations(&self) -> &[Explanation] {
        &self.explanations
    }

    /// The branches that were decided, and the loops and calls that stay. Empty without
    /// [`Options::explain`](super::Options::explain).
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// Counts and time per pass, in the order in which each first ran. Empty without
    /// [`Options::stats`](super::Options::stats).
    pub fn passes(&self) -> &[PassStats] {
        &self.passes
    }

    /// The specialization constants on which the result may depend, sorted. Each is given by its `SpecId`, or by
    /// its name if it has none. Empty if none was set or frozen.
    ///
    /// Take other values that freeze the same constants and know the same places. If they agree in these constants
    /// and in [`words_read`](Self::words_read), they give the same words.
    pub fn constants_read(&self) -> &[SpecKey] {
        &self.constants_read
    }

    /// The words of buffers whose known values the result may depend on, sorted.
    pub fn words_read(&self) -> &[Place] {
        &self.words_read
    }

    pub(super) fn note_reads(
        &mut self,
        constants: impl IntoIterator<Item = SpecKey>,
        words: impl IntoIterator<Item = Place>,
    ) {
        fn add<T: Ord>(set: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
            set.extend(more);
            set.sort_unstable();
            set.dedup();
        }
        add(&mut self.constants_read, constants);
        add(&mut self.words_read, words);
    }

    /// Adds what a later walk has to say. It may come across the same things.
    pub(super) fn absorb(&mut self, later: Report) {
        self.note_reads(later.constants_read, later.words_read);
        let said: FxHashSet<Option<Id>> = self.warnings.iter().map(|warning| warning.result).collect();
        self.warnings.extend(
            later.warnings.into_iter().filter(|it| it.result.is_none() || !said.contains(&it.result)),
        );
        self.passes.extend(later.passes);
        if !later.explanations.is_empty() {
            self.explanations.retain(|explanation| explanation.rule.is_some());
            self.explanations.extend(later.explanations);
        }
        self.decisions.extend(later.decisions);
    }

    /// Forgets which loops and calls stay, as a later walk has looked at them again. If that was a further round
    /// of the same rebuild, it had less to spend, so `round` is given the earlier reasons.
    pub(super) fn forget_what_stays(&mut self, round: Option<&mut Report>) {
        let stays = |decision: &Decision| decision.subject != Subject::Branch;
        let reasons: FxHashMap<Id, String> =
            self.decisions.extract_if(.., |it| stays(it)).map(|it| (it.result, it.message)).collect();
        for decision in round.into_iter().flat_map(|it| &mut it.decisions).filter(|it| stays(it)) {
            reasons.get(&decision.result).into_iter().for_each(|reason| decision.message.clone_from(reason));
        }
    }

    pub(super) fn add_stats(&mut self, name: &str, changes: usize, time: Duration) {
        let position = self.passes.iter().position(|pass| pass.name == name).unwrap_or_else(|| {
            self.passes.push(PassStats { name: name.into(), ..PassStats::default() });
            self.passes.len() - 1
        });
        self.passes[position].changes += changes;
        self.passes[position].time += time;
    }
}

/// A place in the source from which a module was compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file's name, as the module gives it.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column, or zero.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(f, ":{}", self.column) }
    }
}

/// Something that the author of a module should know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What is wrong, and with which instruction.
    pub message: String,
    /// The result of that instruction.
    pub result: Option<Id>,
    /// Its source line, if the module has one.
    pub location: Option<Location>,
}

impl Warning {
    /// One that concerns no single instruction.
    pub(super) fn about_module(message: String) -> Self {
        Warning { message, result: None, location: None }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// Why one instruction was folded, or was not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// The instruction's result.
    pub result: Id,
    /// Its opcode or extended instruction.
    pub operation: String,
    /// Its operands, with constants shown as their values.
    pub operands: Vec<String>,
    /// What the author calls each operand, as in `state.mode`. It may be shorter than `operands`.
    pub names: Vec<Option<String>>,
    /// The rule that folded it, or `None` if it was left.
    pub rule: Option<String>,
    /// What it became, or why it was left.
    pub outcome: String,
    /// Its source line, if the module has one.
    pub location: Option<Location>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        write!(f, "{} = {}", self.result, self.operation)?;
        for (at, operand) in self.operands.iter().enumerate() {
            match self.names.get(at).and_then(Option::as_ref) {
                Some(name) if operand.starts_with('%') || operand.starts_with("(Op") => {
                    write!(f, " {}", name.escape_debug())?
                }
                Some(name) => write!(f, " {}={operand}", name.escape_debug())?,
                None => write!(f, " {operand}")?,
            }
        }
        match &self.rule {
            Some(rule) => write!(f, " -> {} [{rule}]", self.outcome),
            None => write!(f, " is left: {}", self.outcome),
        }
    }
}

/// What a [`Decision`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// A branch or a switch that always goes one way, so that the others have gone.
    Branch,
    /// A loop that stays.
    Loop,
    /// A call that stays.
    Call,
}

/// What became of a branch, a loop or a call, and why.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Decision {
    /// Which of these it is.
    pub subject: Subject,
    /// The label of its block, or the result of the call.
    pub result: Id,
    /// The name of the function that it is written in.
    pub function: Option<String>,
    /// What became of it; of a loop or a call, with the reason.
    pub message: String,
    /// The caller's values that the condition of a branch was computed from, each as in `FOG = true`.
    pub causes: Vec<String>,
    /// Its source line, if the module has one.
    pub location: Option<Location>,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{location}: ")?,
            None => write!(f, "{}: ", self.result)?,
        }
        if let Some(function) = &self.function {
            write!(f, "in `{}`, ", function.escape_debug())?;
        }
        f.write_str(&self.message)?;
        if self.causes.is_empty() { Ok(()) } else { write!(f, ", as {}", self.causes.join(" and ")) }
    }
}

/// The work of one pass, over all the times that it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassStats {
    /// The pass's name.
    pub name: String,
    /// How many things it changed: instructions folded or removed, variables promoted, and so on.
    pub changes: usize,
    /// The time that it took.
    pub time: Duration,
}
