//! Validation between passes, which names the pass that broke a module.

use super::{Error, Options, dead, ids};
use crate::ir::Module;
use crate::validate::{self, ValidationError};

/// Validates a module after each pass, if that is wanted.
#[derive(Default)]
pub(super) struct Verifier {
    options: Option<validate::Options>,
    /// Whether to validate after each step on each function too. That is too slow to do unless a
    /// pass is known to be at fault.
    pub checks_steps: bool,
    failure: Option<Error>,
}

impl Verifier {
    /// Validates the input. Debug builds verify every module that is valid to begin with.
    pub fn new(module: &Module, options: &Options) -> Result<Self, Error> {
        let options = match &options.validation {
            Some(wanted) => {
                validate::validate(module, wanted).map_err(|source| Error::Invalid { pass: None, source })?;
                Some(*wanted)
            }
            // Specializing an array length may break a layout, which is no fault of the pass.
            None if cfg!(debug_assertions) => {
                let lenient = validate::Options { skip_block_layout: true, ..Default::default() };
                validate::validate(module, &lenient).is_ok().then_some(lenient)
            }
            None => None,
        };
        Ok(Verifier { options, ..Verifier::default() })
    }

    pub fn is_on(&self) -> bool {
        self.options.is_some()
    }

    /// A verifier for running a pass again, step by step.
    pub fn closer(&self) -> Self {
        Verifier { options: self.options, checks_steps: true, failure: None }
    }

    /// Validates what `pass` has left, and keeps the first failure.
    pub fn check(&mut self, module: &Module, pass: &str) {
        if let (Some(options), None) = (&self.options, &self.failure) {
            let mut tidy = module.clone();
            dead::remove_orphans(&mut tidy);
            // If this fails, so does validation.
            let _ = ids::keep_within_limit(&mut tidy);
            let blame = |source: ValidationError| Error::Invalid { pass: Some(pass.into()), source };
            self.failure = validate::validate(&tidy, options).err().map(blame);
        }
    }

    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }
}
