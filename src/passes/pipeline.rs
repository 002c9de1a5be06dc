//! The runner: passes in order, with what must happen around them.

use std::sync::Arc;

use super::verify::Verifier;
use super::{Builtin, Context, Error, Options, Report, Specialization, dead, ids, spec};
use crate::fold::Registry;
use crate::ir::Module;

/// How many things a pass changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Changed(usize);

impl Changed {
    /// The module is as it was.
    pub const NOTHING: Changed = Changed(0);

    /// `count` things have changed, which may be none.
    pub const fn count(count: usize) -> Self {
        Changed(count)
    }

    /// Whether anything has changed.
    pub const fn any(self) -> bool {
        self.0 != 0
    }

    pub(crate) const fn get(self) -> usize {
        self.0
    }
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        Changed(changed.into())
    }
}

impl std::ops::AddAssign for Changed {
    fn add_assign(&mut self, other: Changed) {
        self.0 += other.0;
    }
}

/// One step of a [`Pipeline`].
pub trait Pass: Send + Sync {
    /// The name under which statistics and errors show it.
    fn name(&self) -> &str;

    /// Rewrites `module`, which must stay valid. Names and decorations of ids that it removes may
    /// be left behind: the runner takes those out.
    ///
    /// # Errors
    ///
    /// An error stops the pipeline; see [`Error::in_pass`].
    fn run(&self, module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error>;
}

#[derive(Clone)]
enum Stage {
    /// Keeps the context up to date, and records its own statistics.
    Builtin(Builtin),
    Specialize(Specialization),
    Other(Arc<dyn Pass>),
}

/// Passes to run in order, and the rules that they fold with. One pipeline serves any number of
/// modules and threads.
#[derive(Clone)]
#[must_use]
pub struct Pipeline {
    stages: Vec<Stage>,
    registry: Option<Arc<Registry>>,
    pub(super) options: Options,
}

impl Pipeline {
    /// The standard pipeline for `options`.
    pub fn new(options: &Options) -> Self {
        Pipeline {
            stages: Builtin::standard(options).map(Stage::Builtin).collect(),
            ..Pipeline::empty(options)
        }
    }

    /// A pipeline with no passes yet.
    pub fn empty(options: &Options) -> Self {
        Pipeline { stages: Vec::new(), registry: None, options: options.clone() }
    }

    /// Adds one of our passes.
    pub fn then(mut self, pass: Builtin) -> Self {
        self.stages.push(Stage::Builtin(pass));
        self
    }

    /// Adds [`Builtin::Specialize`] with `values` in place of those in the options.
    pub fn then_specialize(mut self, values: Specialization) -> Self {
        self.stages.push(Stage::Specialize(values));
        self
    }

    /// Adds a pass of your own.
    pub fn then_custom(mut self, pass: impl Pass + 'static) -> Self {
        self.stages.push(Stage::Other(Arc::new(pass)));
        self
    }

    /// Folds with these rules in place of [`Registry::standard`].
    pub fn with_registry(mut self, registry: Registry) -> Self {
        self.registry = Some(Arc::new(registry));
        self
    }

    pub(super) fn registry(&self) -> &Registry {
        self.registry.as_deref().unwrap_or_else(|| Registry::standard())
    }

    /// Runs the passes over `module`.
    ///
    /// # Errors
    ///
    /// If the specialization values do not suit the module, or a pass fails. The module may then be
    /// half rewritten.
    pub fn run(&self, module: &mut Module) -> Result<Report, Error> {
        self.run_in(module, Context::new(module, self.registry(), &self.options))
    }

    pub(super) fn run_in(&self, module: &mut Module, mut cx: Context<'_>) -> Result<Report, Error> {
        cx.notes.opaque_instructions(module);
        cx.verifier = Verifier::new(module, &self.options)?;
        for stage in &self.stages {
            let before = cx.verifier.is_on().then(|| module.clone());
            stage.run(module, &mut cx)?;
            cx.verifier.check(module, stage.name());
            if let Some((failure, mut before)) = cx.verifier.take_failure().zip(before) {
                let mut closer = Context::new(&before, cx.registry, cx.options);
                (closer.specialization, closer.verifier) = (cx.specialization, cx.verifier.closer());
                closer.is_specialized = cx.is_specialized;
                stage.run(&mut before, &mut closer)?;
                return Err(closer.verifier.take_failure().unwrap_or(failure));
            }
        }
        tidy(module, &mut cx);
        cx.empty_arrays.iter().try_for_each(|array| array.check(module))?;
        let report = cx.notes.finish(module);
        ids::keep_within_limit(module)?;
        Ok(report)
    }
}

/// Removes the names and decorations that passes have left behind.
fn tidy(module: &mut Module, cx: &mut Context<'_>) {
    if std::mem::take(&mut cx.is_untidy) {
        dead::remove_orphans(module);
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.stages.iter().map(Stage::name)).finish()
    }
}

impl Stage {
    fn run(&self, module: &mut Module, cx: &mut Context<'_>) -> Result<(), Error> {
        match self {
            Stage::Builtin(pass) => pass.run(module, cx)?,
            Stage::Specialize(values) => {
                _ = cx.try_measure(self.name(), |cx| spec::freeze(module, cx, values))?
            }
            Stage::Other(pass) => {
                tidy(module, cx);
                if cx.try_measure(pass.name(), |cx| pass.run(module, cx))?.any() {
                    cx.forget_everything(module);
                }
            }
        }
        Ok(())
    }

    fn name(&self) -> &str {
        match self {
            Stage::Builtin(pass) => pass.name(),
            Stage::Specialize(_) => Builtin::Specialize.name(),
            Stage::Other(pass) => pass.name(),
        }
    }
}
