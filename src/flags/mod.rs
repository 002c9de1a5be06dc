//! A list of flags, which means the same from Rust, from C and on the command line.
//!
//! ```
//! use spirv_fold::Flags;
//!
//! # let words = spirv_fold::text::assemble(include_str!("../../examples/scale.spvasm"))?;
//! let flags = Flags::parse(["--spec", "GAIN=6", "--freeze-spec-const", "-Os", "--strip-debug"])?;
//! let (folded, report) = flags.pipeline().fold(&words)?;
//! assert!(folded.len() < words.len() && report.warnings().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Most of them are spirv-opt's, and docs/spirv-opt.md says how each differs.

mod refused;
mod steps;
mod table;
mod values;
mod variants;

pub use refused::refusal;
pub use table::{Flag, Group, Takes};
pub use values::{parse_key, parse_known, parse_spec};

use crate::passes::{Builtin, Options, Place, SpecKey, SpecValue, Specialization};
use crate::validate;
use steps::Step;

/// What a list of flags asks for.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Flags {
    /// The flags whose order matters.
    steps: Vec<Step>,
    /// The values of `--spec`.
    specs: Vec<(SpecKey, SpecValue)>,
    /// Those of `--known`.
    known: Vec<(Place, SpecValue)>,
    /// Those of [`steps::LAST`] that are asked for.
    last_passes: Vec<Builtin>,
    options: Options,
    disabled_rules: Vec<String>,
    preserves_interface: bool,
    preserves_bindings: bool,
    rules: validate::Options,
    has_target: bool,
    skips_validation: bool,
    validates_both: bool,
    validates_each_pass: bool,
}

/// Why a list of flags was not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FlagError {
    /// A word is not a flag.
    #[error("`{0}` is not a flag for a pipeline")]
    Unknown(String),
    /// A flag of spirv-opt is for work that spirv-fold does not do.
    #[error("spirv-fold does not have spirv-opt's `{flag}`: {advice}")]
    #[non_exhaustive]
    Refused {
        /// The flag.
        flag: String,
        /// What to do instead.
        advice: &'static str,
    },
    /// A flag's value is missing, unwanted or malformed.
    #[error("--{flag}: {cause}")]
    #[non_exhaustive]
    Value {
        /// The flag's name.
        flag: &'static str,
        /// What is wrong.
        cause: String,
    },
}

impl Flags {
    /// Reads `words`. A value follows its flag after `=`, or is the next word.
    ///
    /// # Errors
    ///
    /// At the first word that is no flag, or no value for its flag.
    pub fn parse(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, FlagError> {
        let (mut flags, mut words) = (Flags::default(), words.into_iter());
        while let Some(word) = words.next() {
            let word = word.as_ref();
            let (name, value) = word.split_once('=').map_or((word, None), |(name, it)| (name, Some(it)));
            let unknown = || refusal(name).unwrap_or_else(|| FlagError::Unknown(word.into()));
            let flag = Flag::find(name).ok_or_else(unknown)?;
            let next = (value.is_none() && matches!(flag.takes, Takes::Value(_))).then(|| words.next());
            flags.add(flag, value.or(next.flatten().as_ref().map(AsRef::as_ref)))?;
        }
        Ok(flags)
    }

    /// Adds one flag to the end of the list.
    ///
    /// # Errors
    ///
    /// If `value` is not what the flag takes.
    pub fn add(&mut self, flag: &Flag, value: Option<&str>) -> Result<(), FlagError> {
        flag.apply(self, value).map_err(|cause| FlagError::Value { flag: flag.name, cause })
    }

    /// Changes the options that the flags have set so far: for reports, say, which have no flags here.
    pub fn with_options(self, change: impl FnOnce(Options) -> Options) -> Self {
        Flags { options: change(self.options), ..self }
    }

    /// Gives values besides those of `--spec`, which prevail.
    pub fn with_values(self, values: Specialization) -> Self {
        self.with_options(|options| options.specialization(values))
    }

    /// Whether a flag names `pass`.
    pub fn names(&self, pass: Builtin) -> bool {
        self.last_passes.contains(&pass)
            || self.steps.iter().any(|step| matches!(step, Step::Passes(passes) if passes.contains(&pass)))
    }

    /// The same list, where no flag runs `pass`.
    pub fn without(mut self, pass: Builtin) -> Self {
        self.last_passes.retain(|&other| other != pass);
        for step in &mut self.steps {
            if let Step::Passes(passes) = step {
                passes.retain(|&other| other != pass);
            }
        }
        self
    }

    /// The values that `--spec` gives.
    pub fn specs(&self) -> &[(SpecKey, SpecValue)] {
        &self.specs
    }

    /// The same list, with only those `--spec` flags whose keys are wanted.
    pub fn retaining_specs(mut self, mut is_wanted: impl FnMut(&SpecKey) -> bool) -> Self {
        self.specs.retain(|(key, _)| is_wanted(key));
        self
    }

    /// The values with which the input computes what the output does: new defaults, `--spec` and `--known`.
    pub fn values_in_effect(&self) -> Specialization {
        let unfrozen = self.steps.iter().take_while(|step| !matches!(step, Step::Freeze));
        let defaults = unfrozen.flat_map(|step| if let Step::SetDefaults(it) = step { &it[..] } else { &[] });
        let defaults = defaults.map(|(id, value)| (SpecKey::Id(*id), value.clone()));
        self.with_known(defaults.chain(self.specs.iter().cloned()).collect())
    }

    /// Whether `--fast-math` is among them.
    pub fn has_fast_math(&self) -> bool {
        self.options.fast_math
    }

    /// The rules that the flags for validation choose.
    pub fn rules(&self) -> validate::Options {
        self.rules
    }
}
