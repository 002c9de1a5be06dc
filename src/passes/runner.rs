//! Running a pipeline's stages over one module, with what must happen around them: statistics, validation,
//! and turning words back into a module only for a stage that needs one.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Instant;

use super::rebuild::{self, Plan, Source, Tasks};
use super::spec::{Assignment, Known};
use super::stage::{Rebuild, Stage, Values};
use super::{Changed, Context, Error, Level, Options, Report, Specialization, Warning, edits};
use crate::fold::Registry;
use crate::ir::Module;
use crate::{grammar, validate};

/// The module of a run, in the form that the last stage has left it in.
pub(super) struct Current<'m> {
    module: &'m mut Module,
    /// What takes the place of `module`, if it has been rebuilt.
    words: Option<Vec<u32>>,
    /// Whether `module` has been changed since it was read.
    is_edited: bool,
}

impl<'m> Current<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        Current { is_edited: !module.is_as_read(), module, words: None }
    }

    pub fn module(&mut self) -> Result<&mut Module, Error> {
        if let Some(words) = self.words.take() {
            (*self.module, self.is_edited) = (Module::from_words(&words)?, false);
        }
        Ok(self.module)
    }

    /// The module with its handles in the order of its instructions, as a rebuild needs them.
    fn as_read(&mut self) -> Result<&Module, Error> {
        if self.is_edited && self.words.is_none() {
            edits::remove_orphans(self.module);
            self.words = Some(self.module.to_words());
        }
        self.module().map(|module| &*module)
    }

    pub fn into_words(self) -> Vec<u32> {
        self.words.unwrap_or_else(|| self.module.to_words())
    }
}

/// One run.
pub(super) struct Runner<'a> {
    registry: &'a Registry,
    options: &'a Options,
    values: &'a Specialization,
    /// Whether the caller has set or frozen anything yet.
    is_specialized: bool,
    /// What the caller knows of buffers. It holds for all later stages, in which more indices may become constant.
    pub known: Cow<'a, Known>,
    /// Whether equal code is to come out as equal words.
    pub renumbers: bool,
    /// How to validate after each stage, if that is wanted.
    validation: Option<validate::Options>,
    pub report: Report,
}

impl<'a> Runner<'a> {
    pub fn new(registry: &'a Registry, options: &'a Options, values: &'a Specialization) -> Self {
        let (is_specialized, renumbers, report) = (false, false, Report::default());
        let known = Cow::Owned(Known::default());
        Runner { registry, options, values, is_specialized, known, renumbers, validation: None, report }
    }

    pub fn run(mut self, stages: &[Stage], current: &mut Current<'_>) -> Result<Report, Error> {
        self.start(current)?;
        self.run_stages(stages, current)?;
        Ok(self.report)
    }

    /// [Inspects the input](Self::inspect_input), and keeps only the entry point that the options name.
    pub fn start(&mut self, current: &mut Current<'_>) -> Result<(), Error> {
        self.inspect_input(current.module()?)?;
        if let Some(name) = &self.options.entry_point {
            current.is_edited |= edits::keep_entry_point(current.module, name)?.any();
        }
        Ok(())
    }

    /// Warns of unknown instructions, and decides how to validate.
    pub fn inspect_input(&mut self, module: &Module) -> Result<(), Error> {
        self.warn_of_unknown_instructions(module);
        self.validation = match &self.options.validation {
            Some(wanted) => {
                validate::validate(module, wanted).map_err(|source| Error::Invalid { pass: None, source })?;
                Some(*wanted)
            }
            // Debug builds verify every module that is valid to begin with. Specializing an array's length
            // may break a layout, which is no fault of the pass.
            None if cfg!(debug_assertions) => {
                let lenient = validate::Options { skip_block_layout: true, ..Default::default() };
                validate::validate(module, &lenient).is_ok().then_some(lenient)
            }
            None => None,
        };
        Ok(())
    }

    /// Warns once for each opcode that is, or has an operand that is, newer than our grammar.
    fn warn_of_unknown_instructions(&mut self, module: &Module) {
        let mut firsts = BTreeMap::new();
        module.opaque.iter().for_each(|&inst| _ = firsts.entry(module.inst(inst).opcode()).or_insert(inst));
        for (opcode, inst) in firsts {
            let name = grammar::opcode_name(opcode);
            let what = match module.inst(inst).info() {
                None => format!("unknown {name}"),
                Some(_) => format!("{name} has an unknown operand"),
            };
            let place = module.word_offset(inst).map(|offset| format!("word {offset}: ")).unwrap_or_default();
            let message = format!("{place}{what}; it is kept, with every id that it may name");
            self.report.warnings.push(Warning::about_module(message));
        }
    }

    pub fn run_stages(&mut self, stages: &[Stage], current: &mut Current<'_>) -> Result<(), Error> {
        for stage in stages {
            let start = self.options.stats.then(Instant::now);
            let changed = match stage {
                Stage::Rebuild(rebuild) if rebuild.tasks.is_empty() && self.values_of(rebuild).is_none() => {
                    Changed::NOTHING
                }
                Stage::Rebuild(rebuild) => {
                    let source = Source::new(Cow::Borrowed(current.as_read()?));
                    let assignments = self.assignments(rebuild, &source)?;
                    let (words, changed, report) = self.rebuild(rebuild, &source, &assignments)?;
                    drop(source);
                    self.absorb(rebuild, report);
                    current.words = words;
                    changed
                }
                Stage::Edit(_, edit) => edit(current.module()?),
                Stage::Custom(pass) => {
                    let plan = Plan { avoids_growth: false, ..self.plan() };
                    pass.run(current.module()?, &mut Context { plan, report: &mut self.report })?
                }
            };
            if changed.any() && !matches!(stage, Stage::Rebuild(_)) {
                current.is_edited = true;
                edits::remove_orphans(current.module);
                edits::keep_ids_within_limit(current.module)?;
            }
            self.end_stage(stage, changed, start);
            if self.validation.is_some() {
                self.verify(stage, current.module()?)?;
            }
        }
        Ok(())
    }

    /// Adds the report of a stage.
    pub fn absorb(&mut self, stage: &Rebuild, mut report: Report) {
        // One that only copies functions has nothing new to say of their loops and calls.
        let is_copy = (stage.tasks - Tasks::OUTSIDE_FUNCTIONS - Tasks::RENUMBER).is_empty();
        if is_copy { &mut report } else { &mut self.report }.forget_what_stays(None);
        self.report.absorb(report);
    }

    pub fn end_stage(&mut self, stage: &Stage, changed: Changed, start: Option<Instant>) {
        start
            .into_iter()
            .for_each(|start| self.report.add_stats(stage.name(), changed.get(), start.elapsed()));
    }

    pub fn validates(&self) -> bool {
        self.validation.is_some()
    }

    /// Validates what `stage` has left, if that is wanted.
    pub fn verify(&self, stage: &Stage, module: &Module) -> Result<(), Error> {
        let blame = |source| Error::Invalid { pass: Some(stage.name().into()), source };
        self.validation.as_ref().map_or(Ok(()), |options| validate::validate(module, options).map_err(blame))
    }

    fn values_of<'v>(&self, stage: &'v Rebuild) -> Option<Cow<'v, Specialization>>
    where
        'a: 'v,
    {
        let values = match stage.values.as_ref()? {
            Values::OfRun => Cow::Borrowed(self.values),
            Values::OfRunAndDefaults => Cow::Owned(self.values.clone().freeze_rest(true)),
            Values::Own(values) => Cow::Borrowed(values),
        };
        Some(values).filter(|values| !values.is_empty())
    }

    /// Takes in the known values of a stage, and gives what its others change in the specialization constants.
    pub fn assignments(&mut self, stage: &Rebuild, source: &Source<'_>) -> Result<Vec<Assignment>, Error> {
        let values = self.values_of(stage);
        let values = values.as_deref();
        if let Some(values) = values.filter(|values| values.known_places().next().is_some()) {
            let known = values.known_bytes_in(&source.module, source.decorations(), source.blocks())?;
            self.known.to_mut().add(known);
        }
        let resolved = values.filter(|it| it.has_constants()).map(|it| source.resolve(it)).transpose()?;
        self.is_specialized |= resolved.is_some();
        let (mut assignments, unused) = resolved.map(|it| (it.assignments, it.unused)).unwrap_or_default();
        assignments.retain(|each| each.freeze || each.bits.is_some() || each.data.is_some());
        let warning =
            |id| Warning::about_module(format!("the module has no specialization constant with SpecId {id}"));
        self.report.warnings.extend(unused.into_iter().map(warning));
        Ok(assignments)
    }

    /// The plan for a walk that does nothing.
    fn plan(&self) -> Plan<'a> {
        Plan {
            tasks: Tasks::empty(),
            options: self.options,
            registry: self.registry,
            assignments: &[],
            is_specialized: self.is_specialized,
            avoids_growth: self.options.level == Level::Size,
            is_first_round: true,
            renumbers: self.renumbers,
            known: None,
            reads: None,
        }
    }

    /// Gives the words of the new module, unless nothing has changed.
    pub fn rebuild(
        &self,
        stage: &Rebuild,
        source: &Source<'_>,
        assignments: &[Assignment],
    ) -> Result<(Option<Vec<u32>>, Changed, Report), Error> {
        let reads = RefCell::default();
        let plan = Plan {
            tasks: stage.tasks - Tasks::RENUMBER,
            assignments,
            renumbers: self.renumbers || stage.tasks.contains(Tasks::RENUMBER),
            known: Some(&*self.known).filter(|known| !known.is_empty()),
            reads: Some(&reads),
            ..self.plan()
        };
        let mut rebuilt = rebuild::rebuild(source, &plan)?;
        reads.into_inner().add_to(&mut rebuilt.report, source);
        let changes = if rebuilt.words.is_some() { rebuilt.changes + assignments.len() } else { 0 };
        Ok((rebuilt.words, Changed::count(changes), rebuilt.report))
    }
}
