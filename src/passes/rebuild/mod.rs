//! The optimizer's core, which builds a new module from an old one.
//!
//! 1. [`source`] analyses the module once, and never changes it.
//! 2. [`walk`] goes forward over the code that can run, and makes a [`draft`] of the result.
//! 3. [`finish`] marks what is live in the draft, tidies its blocks, and writes it.
//!
//! So the cost follows what is kept, and a prepared module pays for the first step only once. Each of our
//! passes inside functions is this, with some [`Tasks`] switched on.

mod draft;
mod finish;
mod naming;
mod reads;
mod remarks;
mod source;
mod tasks;
mod walk;

use std::borrow::Cow;
use std::cell::RefCell;

pub(super) use source::Source;
pub(super) use tasks::Tasks;

use super::spec::{Assignment, Known};
use super::{Error, Options, Report};
use crate::fold::Registry;
use crate::ir::Module;

/// How often a result is rebuilt in its turn, at most. Real modules seldom need a second round.
const MOST_ROUNDS: usize = 12;

/// What to do to a module.
#[derive(Clone, Copy)]
pub(super) struct Plan<'a> {
    pub tasks: Tasks,
    pub options: &'a Options,
    pub registry: &'a Registry,
    /// The values of specialization constants, in the order of their declarations.
    pub assignments: &'a [Assignment],
    /// Whether the caller has set or frozen anything so far, and so answers for a size that is not valid.
    pub is_specialized: bool,
    /// Whether code is copied only where that makes no more of it.
    pub is_for_size: bool,
    /// Whether ids are numbered in the order of the code, so that equal code is equal words.
    pub renumbers: bool,
    /// What the caller knows of buffers, if anything.
    pub known: Option<&'a Known>,
    /// Where each walk notes the values that it has looked at.
    pub reads: Option<&'a RefCell<reads::Reads>>,
}

/// The result of a rebuild.
pub(super) struct Rebuilt {
    /// `None` if there was nothing to do.
    pub words: Option<Vec<u32>>,
    pub changes: usize,
    pub report: Report,
    /// The number of instructions in functions, less lines and debug information.
    size: usize,
    /// Whether marking has found something that the walk could have used.
    has_more: bool,
    /// Whether some code was not copied only for the sake of size.
    has_declined: bool,
}

/// Carries out `plan`.
pub(super) fn rebuild(source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
    if plan.is_for_size && plan.tasks.contains(Tasks::OPTIMIZE) {
        return repeat(smallest(source, plan)?, plan, smallest);
    }
    to_the_end(source, plan)
}

/// Rebuilds until marking finds nothing more.
fn to_the_end(source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
    // The budgets for growth have been spent in the first round.
    repeat(without_growth(source, plan)?, &Plan { is_for_size: true, ..*plan }, without_growth)
}

/// Puts a result through further rounds, for as long as they are called for and do something.
fn repeat(
    mut result: Rebuilt,
    plan: &Plan<'_>,
    round: fn(&Source<'_>, &Plan<'_>) -> Result<Rebuilt, Error>,
) -> Result<Rebuilt, Error> {
    for _ in 1..MOST_ROUNDS {
        let Some(words) = result.words.as_deref().filter(|_| result.has_more) else { break };
        // Only a module that was not valid can fail to be read back.
        let Ok(module) = Module::from_words(words) else { break };
        let mut next = round(&Source::new(Cow::Owned(module)), &Plan { assignments: &[], ..*plan })?;
        if next.words.is_none() || next.words == result.words {
            break;
        }
        result.report.forget_what_stays(Some(&mut next.report));
        result.report.absorb(next.report);
        result = Rebuilt { changes: result.changes + next.changes, report: result.report, ..next };
    }
    Ok(result)
}

/// The smallest result of three: of copying where that seems to make no more code, of copying within the
/// budgets, and of not copying at all. Only comparing them makes `-Os` a promise.
fn smallest(source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
    let mut best = without_growth(source, plan)?;
    let more = best.has_declined.then_some(Plan { is_for_size: false, ..*plan });
    // If that has found nothing to do, less would not either.
    let none = best.words.is_some().then_some(Plan { tasks: plan.tasks - Tasks::OPTIMIZE, ..*plan });
    for other in more.into_iter().chain(none) {
        let result = to_the_end(source, &other)?;
        best = if result.size < best.size { result } else { best };
    }
    let is_shorter = |words: &Vec<u32>| words.len() < source.module.input_len as usize;
    let is_progress =
        best.size < source.size || best.size == source.size && best.words.as_ref().is_some_and(is_shorter);
    best.words = best.words.filter(|_| is_progress || !plan.assignments.is_empty() || plan.renumbers);
    Ok(Rebuilt { has_more: true, ..best })
}

/// One round. Unless the plan is to grow the code, it leaves no more instructions than there were.
fn without_growth(source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
    let may_grow =
        !plan.tasks.contains(Tasks::FOLD) || plan.tasks.intersects(Tasks::OPTIMIZE) && !plan.is_for_size;
    let mut result = once(source, plan)?;
    for fewer in [plan.tasks - Tasks::PHIS, plan.tasks & Tasks::OUTSIDE_FUNCTIONS] {
        if !may_grow && result.size > source.size {
            result = once(source, &Plan { tasks: fewer, ..*plan })?;
        }
    }
    Ok(result)
}

fn once(source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
    finish::finish(source, plan, walk::walk(source, plan))
}
