//! Prepare once, specialize many times.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Instant;

use super::rebuild::{Source, Tasks};
use super::runner::{Current, Runner};
use super::spec::Known;
use super::stage::{Rebuild, Stage, Values};
use super::{Builtin, Changed, Error, Level, Options, Pipeline, Report, Specialization};
use crate::ir::Module;

/// A module that has been read, analysed, and folded as far as its specialization constants do not matter.
/// A variant then visits only the code that its values leave switched on.
///
/// Variants with the same code are the same words, whatever was switched off in them.
///
/// A variant may also [know](Specialization::know) values in buffers. The layout of the blocks and what the shader
/// writes are worked out once, for the first variant that does.
///
/// It is `Send` and `Sync`, and [`specialize`](Self::specialize) takes `&self`.
#[derive(Clone)]
pub struct Prepared {
    source: Source<'static>,
    /// Its first stage is a rebuild that takes the variant's values.
    pipeline: Pipeline,
    report: Report,
    /// What the options know of buffers.
    known: Known,
    /// If no constant is left to set, what the first stage makes of the module unless more is known.
    only_variant: OnceLock<(Vec<u32>, Changed, Report)>,
}

impl Prepared {
    /// Prepares a module for the standard pipeline. What `options` set, freeze or know is fixed for all variants.
    ///
    /// # Errors
    ///
    /// As for [`fold`](crate::fold()).
    pub fn new(words: &[u32], options: &Options) -> Result<Self, Error> {
        Self::with_pipeline(words, Pipeline::new(options))
    }

    /// Prepares a module for a pipeline of your own, with its rules and its options. Each variant is given its
    /// values, and then goes through the whole pipeline.
    ///
    /// # Errors
    ///
    /// As for [`fold`](crate::fold()).
    pub fn with_pipeline(words: &[u32], mut pipeline: Pipeline) -> Result<Self, Error> {
        let specialize =
            Rebuild { named_after: Builtin::Specialize, tasks: Tasks::empty(), values: Some(Values::OfRun) };
        match pipeline.stages.first_mut() {
            Some(Stage::Rebuild(Rebuild { values: values @ (None | Some(Values::OfRun)), .. })) => {
                *values = Some(Values::OfRun)
            }
            Some(Stage::Rebuild(Rebuild { values: Some(Values::OfRunAndDefaults), .. })) => {}
            _ => pipeline.stages.insert(0, Stage::Rebuild(specialize)),
        }
        // Only the values can tell which copies are worth it. But `-O` inlines all that it can whatever they are,
        // and a variant does not visit the copies that it switches off.
        let later = match pipeline.options.level {
            Level::Speed => Tasks::UNROLL | Tasks::FLATTEN | Tasks::TRIM_LANES | Tasks::IN_PLACE,
            _ => Tasks::OPTIMIZE,
        };
        let Stage::Rebuild(first) = &pipeline.stages[0] else { unreachable!("it has just been made so") };
        let early =
            Stage::Rebuild(Rebuild { tasks: first.tasks - later, values: Some(Values::OfRun), ..*first });
        let is_folded = first.tasks.contains(Tasks::FOLD);
        let options = pipeline.options.clone().level(Level::Fold);
        let mut module = Module::from_words(words)?;
        let mut report = pipeline.check_input(&module)?;
        let mut current = Current::new(&mut module);
        let mut runner = Runner::new(pipeline.registry(), &options, &options.specialization);
        // Each variant fills tables that are indexed by id, so leave no gaps.
        runner.renumbers = true;
        runner.start(&mut current)?;
        runner.run_stages(&[early], &mut current)?;
        report.absorb(runner.report);
        let known = runner.known.into_owned();
        let mut source = Source::new(Cow::Owned(Module::from_words(&current.into_words())?));
        source.is_folded = is_folded;
        Ok(Prepared { source, pipeline, report, known, only_variant: OnceLock::new() })
    }

    /// What preparing had to say.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The words of the variant for `values`.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a value does not fit its constant, or the values make the module
    /// invalid, as an array length of zero does.
    pub fn specialize(&self, values: &Specialization) -> Result<Vec<u32>, Error> {
        self.specialize_with_report(values).map(|(words, _)| words)
    }

    /// The same, with the [constants that it read](Report::constants_read), and the warnings that the values give
    /// rise to: an unused `SpecId`, a division by zero, a hint that cannot be met.
    ///
    /// # Errors
    ///
    /// As for [`Prepared::specialize`].
    pub fn specialize_with_report(&self, values: &Specialization) -> Result<(Vec<u32>, Report), Error> {
        let Pipeline { stages, options, .. } = &self.pipeline;
        let [first @ Stage::Rebuild(rebuild), rest @ ..] = &stages[..] else {
            unreachable!("preparing has made it so")
        };
        let mut runner = Runner::new(self.pipeline.registry(), options, values);
        (runner.renumbers, runner.known) = (true, Cow::Borrowed(&self.known));
        runner.inspect_input(&self.source.module)?;
        let start = options.stats.then(Instant::now);
        let (mut words, changed) = self.first_stage(&mut runner, rebuild)?;
        runner.end_stage(first, changed, start);
        if !rest.is_empty() || runner.validates() {
            let mut module = Module::from_words(&words)?;
            runner.verify(first, &module)?;
            let mut current = Current::new(&mut module);
            runner.run_stages(rest, &mut current)?;
            words = current.into_words();
        }
        self.pipeline.check_output(|| &words)?;
        Ok((words, runner.report))
    }

    fn first_stage(&self, runner: &mut Runner<'_>, stage: &Rebuild) -> Result<(Vec<u32>, Changed), Error> {
        let assignments = runner.assignments(stage, &self.source)?;
        let is_only = !self.source.has_spec_constants() && matches!(runner.known, Cow::Borrowed(_));
        if let Some((words, changed, report)) = self.only_variant.get().filter(|_| is_only) {
            runner.report.absorb(report.clone());
            return Ok((words.clone(), *changed));
        }
        let (words, changed, report) = runner.rebuild(stage, &self.source, &assignments)?;
        let words = words.unwrap_or_else(|| self.source.module.to_words());
        if is_only {
            self.only_variant.get_or_init(|| (words.clone(), changed, report.clone()));
        }
        runner.report.absorb(report);
        Ok((words, changed))
    }
}

impl std::fmt::Debug for Prepared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prepared").field("pipeline", &self.pipeline).finish_non_exhaustive()
    }
}
