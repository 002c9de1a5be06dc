//! What a pass of your own implements, and what it is given.

use std::borrow::Cow;

use super::rebuild::{self, Plan, Source, Tasks};
use super::{Error, Report, Warning};
use crate::edit::Changed;
use crate::fold::Registry;
use crate::ir::Module;

/// One step of a [`Pipeline`].
pub trait Pass: Send + Sync {
    /// The name under which statistics and errors show it.
    fn name(&self) -> &str;

    /// Rewrites `module`, which must stay valid. An [`Editor`](crate::edit::Editor) has the means.
    ///
    /// Names and decorations of ids that it removes may
    /// be left behind: the runner takes those out.
    ///
    /// # Errors
    ///
    /// An error stops the pipeline; see [`Error::in_pass`].
    fn run(&self, module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error>;
}

/// What a [`Pass`] can use besides the module.
pub struct Context<'a> {
    /// The rules and the options of the run, with no tasks.
    pub(super) plan: Plan<'a>,
    pub(super) report: &'a mut Report,
}

impl<'a> Context<'a> {
    /// The rules that this pipeline folds with.
    pub fn registry(&self) -> &'a Registry {
        self.plan.registry
    }

    /// Adds a warning to the report.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.report.warnings.push(Warning::about_module(message.into()));
    }

    /// Puts `module`, which must have no names or decorations without a target, through a walk.
    pub(super) fn rebuild(&mut self, module: &mut Module, tasks: Tasks) -> Result<Changed, Error> {
        let source = Source::new(Cow::Owned(Module::from_words(&module.to_words())?));
        let rebuilt = rebuild::rebuild(&source, &Plan { tasks, ..self.plan })?;
        self.report.absorb(rebuilt.report);
        let Some(words) = rebuilt.words else { return Ok(Changed::NOTHING) };
        *module = Module::from_words(&words)?;
        Ok(Changed::count(rebuilt.changes.max(1)))
    }
}
