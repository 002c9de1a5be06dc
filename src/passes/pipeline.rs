//! Passes in order.

use std::sync::Arc;

use super::builtin::{Named, Work};
use super::rebuild::Tasks;
use super::runner::{Current, Runner};
use super::stage::{Rebuild, Stage, Values};
use super::{Builtin, Error, Options, Pass, Report, Specialization, Warning};
use crate::fold::Registry;
use crate::ir::Module;
use crate::validate::{self, validate};

/// Passes to run in order, and the rules that they fold with. One pipeline serves any number of
/// modules and threads.
///
/// Those of our passes that work inside functions, or remove dead declarations, are done in one walk when
/// they stand in a row. Each then profits from all the others, whatever their order.
#[derive(Clone)]
#[must_use]
pub struct Pipeline {
    pub(super) stages: Vec<Stage>,
    registry: Option<Arc<Registry>>,
    pub(super) options: Options,
    input_rules: Option<validate::Options>,
    output_rules: Option<validate::Options>,
}

impl Pipeline {
    /// The standard pipeline for `options`.
    pub fn new(options: &Options) -> Self {
        Builtin::standard(options).fold(Pipeline::empty(options), Pipeline::then)
    }

    /// A pipeline with no passes yet.
    pub fn empty(options: &Options) -> Self {
        Pipeline {
            stages: Vec::new(),
            registry: None,
            options: options.clone(),
            input_rules: None,
            output_rules: None,
        }
    }

    /// Adds one of our passes.
    pub fn then(mut self, pass: Builtin) -> Self {
        let weight = |pass: Builtin| match pass.work() {
            Work::Rebuild(tasks) => tasks.bits().count_ones(),
            _ => 0,
        };
        let values = (pass == Builtin::Specialize).then_some(Values::OfRun);
        match (pass.work(), self.stages.last_mut()) {
            (Work::Rebuild(tasks), Some(Stage::Rebuild(last))) if values.is_none() => {
                last.tasks |= tasks;
                last.named_after =
                    if weight(pass) > weight(last.named_after) { pass } else { last.named_after };
            }
            (Work::Rebuild(tasks), _) => {
                self.stages.push(Stage::Rebuild(Rebuild { named_after: pass, tasks, values }))
            }
            (Work::Edit(edit), _) => self.stages.push(Stage::Edit(pass.name(), edit)),
            (Work::Run(run), _) => self.stages.push(Stage::Custom(Arc::new(Named(pass, run)))),
        }
        self
    }

    /// Adds [`Builtin::Specialize`] with `values` in place of those in the options.
    pub fn then_specialize(mut self, values: Specialization) -> Self {
        // Setting some and then freezing the rest is one step, whose walk knows where each value came from.
        if let Some(Stage::Rebuild(Rebuild { tasks, values: last @ Some(Values::OfRun), .. })) =
            self.stages.last_mut()
            && tasks.is_empty()
            && values == Specialization::new().freeze_rest(true)
        {
            *last = Some(Values::OfRunAndDefaults);
            return self;
        }
        let values = Some(Values::Own(values));
        self.stages.push(Stage::Rebuild(Rebuild {
            named_after: Builtin::Specialize,
            tasks: Tasks::empty(),
            values,
        }));
        self
    }

    /// Adds a pass of your own.
    pub fn then_custom(mut self, pass: impl Pass + 'static) -> Self {
        self.stages.push(Stage::Custom(Arc::new(pass)));
        self
    }

    /// Folds with these rules in place of [`Registry::standard`].
    pub fn with_registry(mut self, registry: Registry) -> Self {
        self.registry = Some(Arc::new(registry));
        self
    }

    /// Refuses an input that breaks `rules`.
    pub fn validating_input(self, rules: validate::Options) -> Self {
        Pipeline { input_rules: Some(rules), ..self }
    }

    /// Fails if the result breaks `rules`.
    pub fn validating_output(self, rules: validate::Options) -> Self {
        Pipeline { output_rules: Some(rules), ..self }
    }

    /// Validates the input, if that is wanted, and gives a report with what could not be checked.
    pub(super) fn check_input(&self, module: &Module) -> Result<Report, Error> {
        let mut report = Report::default();
        if let Some(rules) = &self.input_rules {
            let state = validate::State::new(module, rules);
            state.validate().map_err(|source| Error::Invalid { pass: None, source })?;
            report.warnings.extend(state.warnings().map(Warning::about_module));
        }
        Ok(report)
    }

    /// Validates the result as it is written, if that is wanted.
    pub(super) fn check_output<W: AsRef<[u32]>>(&self, words: impl FnOnce() -> W) -> Result<(), Error> {
        let Some(rules) = &self.output_rules else { return Ok(()) };
        validate(&Module::from_words(words().as_ref())?, rules).map_err(Error::InvalidOutput)
    }

    pub(super) fn registry(&self) -> &Registry {
        self.registry.as_deref().unwrap_or_else(|| Registry::standard())
    }

    fn runner(&self) -> Runner<'_> {
        Runner::new(self.registry(), &self.options, &self.options.specialization)
    }

    /// Runs the passes over `module`.
    ///
    /// # Errors
    ///
    /// If the specialization values do not suit the module, or a pass fails. The module may then be
    /// half rewritten.
    pub fn run(&self, module: &mut Module) -> Result<Report, Error> {
        let mut report = self.check_input(module)?;
        let mut current = Current::new(module);
        report.absorb(self.runner().run(&self.stages, &mut current)?);
        let module = current.module()?;
        self.check_output(|| module.to_words())?;
        Ok(report)
    }

    /// Runs the passes from words to words. That is quicker than reading, [running](Self::run) and writing.
    ///
    /// # Errors
    ///
    /// If `words` are not a SPIR-V module, and as for [`Pipeline::run`].
    pub fn fold(&self, words: &[u32]) -> Result<(Vec<u32>, Report), Error> {
        self.fold_module(Module::from_words(words)?)
    }

    /// The same from a module that has been read.
    ///
    /// # Errors
    ///
    /// As for [`Pipeline::run`].
    pub fn fold_module(&self, mut module: Module) -> Result<(Vec<u32>, Report), Error> {
        let mut report = self.check_input(&module)?;
        let mut current = Current::new(&mut module);
        report.absorb(self.runner().run(&self.stages, &mut current)?);
        let words = current.into_words();
        self.check_output(|| &words)?;
        Ok((words, report))
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.stages.iter().map(Stage::name)).finish()
    }
}
