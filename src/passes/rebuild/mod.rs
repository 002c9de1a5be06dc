//! The optimizer's core, which builds a new module from an old one.
//!
//! 1. [`source`] analyses the module once, and never changes it.
//! 2. [`walk`] goes forward over the code that can run, and makes a [`draft`] of the result.
//! 3. [`finish`] marks what is live in the draft, tidies its blocks, and writes it.
//!
//! Together they are a *round*, and [`fixpoint`] says when there is another.
//!
//! So the cost follows what is kept, and a prepared module pays for the first step only once. Each of our
//! passes inside functions is this, with some [`Tasks`] switched on.

mod draft;
mod finish;
mod fixpoint;
mod naming;
mod reads;
mod remarks;
mod source;
mod tasks;
mod walk;

use std::cell::RefCell;

pub(super) use fixpoint::rebuild;
pub(super) use source::Source;
pub(super) use tasks::Tasks;

use super::spec::{Assignment, Known};
use super::{Options, Report};
use crate::fold::Registry;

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
    pub avoids_growth: bool,
    /// Whether the source is the caller's module, and not the result of an earlier round.
    pub is_first_round: bool,
    /// Whether ids are numbered in the order of the code, so that equal code is equal words.
    pub renumbers: bool,
    /// What the caller knows of buffers, if anything.
    pub known: Option<&'a Known>,
    /// Where each walk notes the values that it has looked at.
    pub reads: Option<&'a RefCell<reads::Reads>>,
}

impl Plan<'_> {
    /// Whether `source` gets new words even if nothing in it folds. One with decoration groups keeps its ids.
    fn rewrites(&self, source: &Source<'_>) -> bool {
        !self.assignments.is_empty() || self.renumbers && !source.has_groups
    }
}

/// The result of a rebuild.
pub(super) struct Rebuilt {
    /// `None` if there was nothing to do.
    pub words: Option<Vec<u32>>,
    pub changes: usize,
    pub report: Report,
    /// The number of instructions in functions, less lines and debug information.
    size: usize,
    /// Whether another round may find more.
    needs_round: bool,
    /// Whether some code was not copied only for the sake of size.
    has_declined: bool,
}
