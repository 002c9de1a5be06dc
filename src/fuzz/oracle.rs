//! Judging what an optimizer has made of a variant.

use std::fmt;

use crate::interp::{CheckOptions, Verdict, check};
use crate::ir::{Api, Module, TargetEnv};
use crate::passes::Specialization;
use crate::validate::{Options, ValidationError, validate};

/// How an optimizer can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// It crashed, or refused a valid module.
    Crash,
    /// It ran out of time.
    Hang,
    /// Its output is not a valid module.
    Invalid,
    /// Its output computes something else.
    Changed,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Fault::Crash => "crash",
            Fault::Hang => "hang",
            Fault::Invalid => "invalid",
            Fault::Changed => "changed",
        })
    }
}

/// What came of giving one module to an optimizer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// The output is valid, and no difference was found.
    Passed,
    /// The output is valid, but no run of the interpreter proved anything.
    Unknown,
    /// A fault, and what shows it.
    Failed(Fault, String),
}

/// Judges optimized variants of one module: they must be valid where it is, and compute the same.
#[derive(Clone, Debug)]
pub struct Oracle {
    rules: Options,
    check: CheckOptions,
}

impl Oracle {
    /// An oracle for the variants of `original`. It holds them to Vulkan's rules if `original` meets
    /// those, and else to the core specification's.
    ///
    /// # Errors
    ///
    /// If `original` is not valid for any environment.
    pub fn new(original: &Module, check: &CheckOptions) -> Result<Oracle, ValidationError> {
        Ok(Oracle { rules: rules_met_by(original)?, check: check.clone() })
    }

    /// The oracle for an optimizer that is given these values for specialization constants.
    #[must_use]
    pub fn specialized(&self, values: Specialization) -> Oracle {
        Oracle { rules: self.rules, check: self.check.clone().specialization(values) }
    }

    /// Judges the words that an optimizer gave for `variant`.
    pub fn judge(&self, variant: &Module, optimized: &[u32]) -> Judgement {
        let optimized = match Module::from_words(optimized) {
            Ok(module) => module,
            Err(error) => return Judgement::Failed(Fault::Invalid, error.to_string()),
        };
        if let Err(error) = validate(&optimized, &self.rules) {
            return Judgement::Failed(Fault::Invalid, error.to_string());
        }
        match check(variant, &optimized, &self.check) {
            Ok(comparison) if comparison.verdict() == Verdict::Same => Judgement::Passed,
            Ok(comparison) if comparison.verdict() == Verdict::Different => {
                Judgement::Failed(Fault::Changed, comparison.to_string())
            }
            _ => Judgement::Unknown,
        }
    }
}

/// The strictest rules that `module` keeps: Vulkan's, or else the core specification's.
pub(super) fn rules_met_by(module: &Module) -> Result<Options, ValidationError> {
    let takes_it = |env: &TargetEnv| env.api() == Api::Vulkan && env.version() >= module.version();
    let vulkan = TargetEnv::ALL.iter().copied().find(takes_it).unwrap_or_default();
    let loosened = |env| Options {
        scalar_block_layout: true,
        workgroup_scalar_block_layout: true,
        allow_local_size_id: true,
        ..Options::new(env)
    };
    let loosest = Options { skip_block_layout: true, ..Options::default() };
    let met =
        [Options::new(vulkan), loosened(vulkan)].into_iter().find(|rules| validate(module, rules).is_ok());
    met.map_or_else(|| validate(module, &loosest).map(|()| loosest), Ok)
}
