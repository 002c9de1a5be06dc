//! Prepare once, specialize many times.

use std::cell::Cell;

use super::settle::Steps;
use super::{Context, Error, Options, Pipeline, Report, Specialization};
use crate::fold::Environment;
use crate::grammar::Section;
use crate::ir::{IdSet, Module};

/// A module with everything folded that does not depend on its specialization constants. Each
/// variant then costs only the work that depends on their values.
///
/// It is `Send` and `Sync`, and [`specialize`](Self::specialize) takes `&self`.
#[derive(Clone)]
pub struct Prepared {
    module: Module,
    settled_globals: usize,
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
        let settled_globals = put_settled_globals_first(&mut module);
        // Each variant copies the module and fills tables indexed by id, so leave no gaps in either.
        let _ = super::ids::compact(&mut module);
        let mut module = Module::from_words(&module.to_words())?;
        module.intern_globals(settled_globals);
        let env = Environment::new(&module, options.fast_math);
        Ok(Prepared { module, settled_globals, env, pipeline, report })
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
        let mut module = SPARE.take().unwrap_or_else(|| self.module.clone());
        module.copy_from(&self.module);
        let Pipeline { options, .. } = &self.pipeline;
        let mut cx = Context::with_environment(&module, self.pipeline.registry(), options, self.env.clone());
        (cx.specialization, cx.settled_globals) = (values, self.settled_globals);
        for function in module.functions() {
            cx.settled[function.id] = Steps::all();
            cx.changes.end_sweep(function.id);
        }
        self.pipeline.run_in(&mut module, cx)?;
        let words = module.to_words();
        SPARE.set(module.is_small().then_some(module));
        Ok(words)
    }
}

thread_local! {
    /// This thread's last variant, whose memory serves the next.
    static SPARE: Cell<Option<Module>> = const { Cell::new(None) };
}

/// Moves the types and constants that no specialization constant reaches before all other globals,
/// and gives their number.
fn put_settled_globals_first(module: &mut Module) -> usize {
    // The place of a line, or of a continued or unknown instruction, has a meaning.
    if module.insts_in(Section::Globals).any(|inst| inst.result_id().is_none() || inst.is_opaque()) {
        return 0;
    }
    let mut settled = IdSet::new(module.bound());
    let (mut first, rest): (Vec<_>, Vec<_>) = module.globals().iter().partition(|&&inst| {
        let inst = module.inst(inst);
        (inst.op().is_type() || module.is_constant(inst.result()))
            && inst.ids().chain(inst.result_type()).all(|id| settled.contains(id))
            && settled.insert(inst.result())
    });
    let count = first.len();
    first.extend(rest);
    *module.section_mut(Section::Globals) = first;
    module.reset_interner();
    count
}

impl std::fmt::Debug for Prepared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Prepared").field("pipeline", &self.pipeline).finish_non_exhaustive()
    }
}
