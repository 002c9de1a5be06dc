//! A broken rule, and where it is broken.

use std::fmt;

use crate::ir::{InstId, Module};
use crate::text::Names;

/// Why a module is not valid. It prints as the rule, then the instruction on a line of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidationError {
    rule: String,
    instruction: Option<String>,
    offset: Option<usize>,
}

impl ValidationError {
    /// The rule that is broken.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The instruction that breaks it, as assembly, unless the fault is in no one instruction.
    pub fn instruction(&self) -> Option<&str> {
        self.instruction.as_deref()
    }

    /// Where that instruction began in the input, in words, unless a pass made it.
    pub fn word_offset(&self) -> Option<usize> {
        self.offset
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(offset) = self.offset {
            write!(f, "word {offset}: ")?;
        }
        f.write_str(&self.rule)?;
        self.instruction.iter().try_for_each(|instruction| write!(f, "\n    {instruction}"))
    }
}

impl std::error::Error for ValidationError {}

/// A broken rule on its way out. A rule seldom names the instruction; its caller does.
pub(super) struct Fault {
    rule: String,
    inst: Option<InstId>,
}

/// The outcome of a check. The box keeps success, which is nearly every outcome, in one register.
pub(super) type Checked<T = ()> = Result<T, Box<Fault>>;

impl Fault {
    #[cold]
    pub fn new(rule: fmt::Arguments<'_>) -> Box<Self> {
        Box::new(Fault { rule: rule.to_string(), inst: None })
    }

    /// Adds a remark to the rule.
    #[cold]
    pub fn remark(mut self: Box<Self>, remark: fmt::Arguments<'_>) -> Box<Self> {
        self.rule = format!("{}; {remark}", self.rule);
        self
    }

    pub fn report(self, module: &Module) -> ValidationError {
        ValidationError {
            rule: self.rule,
            instruction: self.inst.map(|inst| module.show(inst, &Names::default())),
            offset: self.inst.and_then(|inst| module.word_offset(inst)),
        }
    }
}

/// Runs `check`, and lays a fault that names no instruction yet on `inst`.
#[inline(always)]
pub(super) fn at<T>(inst: InstId, check: impl FnOnce() -> Checked<T>) -> Checked<T> {
    check().map_err(|mut fault| {
        fault.inst.get_or_insert(inst);
        fault
    })
}

/// Returns a fault with this rule.
macro_rules! fail {
    ($($rule:tt)+) => {
        return Err($crate::validate::error::Fault::new(format_args!($($rule)+)))
    };
}

/// Returns a fault with this rule unless it holds.
macro_rules! ensure {
    ($holds:expr, $($rule:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            fail!($($rule)+);
        }
    }};
}
