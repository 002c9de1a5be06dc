//! The flags whose order matters, and the pipeline that they spell.

use std::sync::Arc;

use super::Flags;
use crate::fold::Registry;
use crate::ir::Module;
use crate::passes::{
    Builtin, Changed, Context, Error, Level, Options, Pass, Pipeline, SpecValue, Specialization,
};

#[derive(Clone, Debug)]
pub(super) enum Step {
    SetDefaults(Vec<(u32, SpecValue)>),
    Freeze,
    /// The standard pipeline.
    Level(Level),
    Passes(Vec<Builtin>),
}

impl Step {
    fn names_passes(&self) -> bool {
        matches!(self, Step::Passes(_))
    }

    fn level(&self) -> Option<Level> {
        if let &Step::Level(level) = self { Some(level) } else { None }
    }
}

/// The passes that follow all others, in this order, wherever their flags stand.
pub(super) const LAST: [Builtin; 4] = [
    Builtin::RemoveUnusedBindings,
    Builtin::RemoveUnusedInterface,
    Builtin::CanonicalizeIds,
    Builtin::TrimCapabilities,
];

/// What is called with the module before a pass, or without one after the last.
type Watcher = Arc<dyn Fn(Option<Builtin>, &Module) + Send + Sync>;

impl Flags {
    /// The pipeline that the flags spell. Without a flag for a pass or a level, it is the default one.
    pub fn pipeline(&self) -> Pipeline {
        self.spell(None)
    }

    /// The same, which shows `watch` the module before each pass, and with `None` after the last. No two passes
    /// then share a walk.
    pub fn watched_pipeline(
        &self,
        watch: impl Fn(Option<Builtin>, &Module) + Send + Sync + 'static,
    ) -> Pipeline {
        self.spell(Some(Arc::new(watch)))
    }

    fn spell(&self, watcher: Option<Watcher>) -> Pipeline {
        use Builtin::Specialize;
        let steps = self.ordered_steps();
        let level = steps.iter().filter_map(Step::level).next_back().unwrap_or_default();
        let set = |values: Specialization, (key, value)| values.set(key, value);
        let values = self.specs.iter().cloned().fold(self.options.specialization.clone(), set);
        let options = self.options.clone().level(level).specialization(self.with_known(values));
        let before = |pipeline: Pipeline, next: Option<Builtin>| match watcher.clone() {
            Some(watcher) => pipeline.then_custom(Watch { watcher, next }),
            None => pipeline,
        };
        let then = |pipeline, pass| before(pipeline, Some(pass)).then(pass);
        let specialize = |pipeline, values| before(pipeline, Some(Specialize)).then_specialize(values);
        let is_wanted = |pass: &Builtin| match pass {
            Builtin::RemoveUnusedInterface if self.preserves_interface => false,
            Builtin::RemoveUnusedBindings if self.preserves_bindings => false,
            _ => self.last_passes.contains(pass),
        };

        let mut pipeline = then(self.empty_pipeline(options.clone()), Specialize);
        for step in steps {
            pipeline = match step {
                Step::Level(_) => {
                    Builtin::standard(&options).filter(|&it| it != Specialize).fold(pipeline, then)
                }
                Step::Passes(passes) => passes.into_iter().fold(pipeline, then),
                Step::Freeze => specialize(pipeline, Specialization::new().freeze_rest(true)),
                Step::SetDefaults(pairs) => {
                    let set = |all: Specialization, (id, value)| all.set_default(id, value);
                    specialize(pipeline, pairs.into_iter().fold(Specialization::new(), set))
                }
            };
        }
        before(LAST.into_iter().filter(is_wanted).fold(pipeline, then), None)
    }

    fn ordered_steps(&self) -> Vec<Step> {
        let mut steps = self.steps.clone();
        if !steps.iter().any(|step| step.names_passes() || step.level().is_some()) {
            steps.push(Step::Level(Level::Fold));
        }
        // `-O --freeze-spec-const` means the same either way round, and folds more with the values known.
        for run in steps.chunk_by_mut(|a, b| !a.names_passes() && !b.names_passes()) {
            run.sort_by_key(|step| step.level().is_some());
        }
        steps
    }

    /// One with no passes yet, but with the rules to fold and to validate by.
    fn empty_pipeline(&self, mut options: Options) -> Pipeline {
        // What is to be legalized need not be legal yet, and afterwards it must be.
        let legalizes = self.names(Builtin::Legalize);
        let (mut before, mut after) = (self.rules, self.rules);
        before.before_hlsl_legalization |= legalizes;
        after.before_hlsl_legalization &= !legalizes;
        if self.validates_each_pass {
            options = options.validate_after_each_pass(before);
        }
        let mut pipeline = Pipeline::empty(&options);
        if self.has_target && !self.skips_validation && !legalizes || self.validates_both {
            pipeline = pipeline.validating_input(before);
        }
        if self.validates_both || legalizes && !self.skips_validation {
            pipeline = pipeline.validating_output(after);
        }
        if !self.disabled_rules.is_empty() {
            let mut registry = Registry::standard().clone();
            self.disabled_rules.iter().for_each(|name| _ = registry.disable(name));
            pipeline = pipeline.with_registry(registry);
        }
        pipeline
    }
}

struct Watch {
    watcher: Watcher,
    next: Option<Builtin>,
}

impl Pass for Watch {
    fn name(&self) -> &str {
        "watch"
    }

    fn run(&self, module: &mut Module, _: &mut Context<'_>) -> Result<Changed, Error> {
        (self.watcher)(self.next, module);
        Ok(Changed::NOTHING)
    }
}
