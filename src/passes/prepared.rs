//! Prepare once, specialize many times.

use super::settle::Steps;
use super::{Context, Error, Options, Pipeline, Report, Specialization};
use crate::fold::Environment;
use crate::ir::Module;

/// A module with everything folded that does not depend on its specialization constants. Each
/// variant then costs only the work that depends on their values.
///
/// It is `Send` and `Sync`, and [`specialize`](Self::specialize) takes `&self`.
#[derive(Clone)]
pub struct Prepared {
    module: Module,
    env: Environment,
    pipeline: Pipeline,
    report: Report,
}

impl Prepared {
    /// Prepares a module. What `options` specialize or freeze is fixed for all variants.
    ///
    /// # Errors
    ///
    /// As for [`fold`](crate::fold()).
    pub fn new(words: &[u32], options: &Options) -> Result<Self, Error> {
        let mut module = Module::from_words(words)?;
        let pipeline = Pipeline::new(options);
        let report = pipeline.run(&mut module)?;
        // Each variant copies the module and fills tables indexed by id, so leave no gaps in either.
        let _ = super::ids::compact(&mut module);
        let module = Module::from_words(&module.to_words())?;
        let env = Environment::new(&module, options.fast_math);
        Ok(Prepared { module, env, pipeline, report })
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
        let mut module = self.module.clone_for_editing();
        let Pipeline { options, .. } = &self.pipeline;
        let mut cx = Context::with_environment(&module, self.pipeline.registry(), options, self.env.clone());
        cx.specialization = values;
        for function in module.functions() {
            cx.settled[function.id] = Steps::all();
            cx.changes.end_sweep(function.id);
        }
        self.pipeline.run_in(&mut module, cx)?;
        Ok(module.to_words())
    }
}

impl std::fmt::Debug for Prepared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prepared").field("pipeline", &self.pipeline).finish_non_exhaustive()
    }
}
