//! Rules whose outcome depends on the entry point that reaches an instruction.
//!
//! A function is checked once, whoever calls it. Such a rule therefore notes a [`Limit`], which
//! [`super::calls`] holds against each kind of entry point that reaches the function.

use std::fmt;

use spirv::{ExecutionMode, ExecutionModel, Op};

use super::checker::Checker;
use super::error::Checked;
use super::stages::Stages;

bitflags::bitflags! {
    /// What the execution modes of an entry point mean for its code.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Traits: u8 {
        const DERIVATIVES = 1;
        const INTERLOCK = 1 << 1;
        const DEPTH_REPLACING = 1 << 2;
        const RECONVERGES = 1 << 3;
        const FAST_MATH_DEFAULT = 1 << 4;
    }
}

impl Traits {
    pub fn of(mode: ExecutionMode) -> Self {
        use ExecutionMode::*;
        match mode {
            // A fragment shader has one of the origins.
            DerivativeGroupQuadsKHR | DerivativeGroupLinearKHR | OriginUpperLeft | OriginLowerLeft => {
                Self::DERIVATIVES
            }
            DepthReplacing => Self::DEPTH_REPLACING,
            MaximallyReconvergesKHR => Self::RECONVERGES,
            FPFastMathDefault => Self::FAST_MATH_DEFAULT,
            _ if (PixelInterlockOrderedEXT..=ShadingRateInterlockUnorderedEXT).contains(&mode) => {
                Self::INTERLOCK
            }
            _ => Self::empty(),
        }
    }

    fn modes(self) -> &'static str {
        match self {
            Self::DERIVATIVES => "one of the modes DerivativeGroupQuadsKHR and DerivativeGroupLinearKHR",
            Self::INTERLOCK => "one of the modes for interlock",
            Self::DEPTH_REPLACING => "the mode DepthReplacing",
            Self::RECONVERGES => "the mode MaximallyReconvergesKHR",
            _ => "the mode FPFastMathDefault",
        }
    }
}

/// All that a limit can ask about an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Caller {
    pub model: ExecutionModel,
    pub traits: Traits,
}

/// What a limit is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Opcode(Op),
    Other(&'static str),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Opcode(op) => write!(f, "Op{op:?}"),
            Subject::Other(what) => f.write_str(what),
        }
    }
}

/// The entry points that may reach something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Limit {
    pub subject: Subject,
    pub stages: Stages,
    pub needs: Traits,
    pub excludes: Traits,
}

impl Limit {
    /// `what` is only for `stages`.
    pub const fn only(stages: Stages, what: &'static str) -> Self {
        Limit { subject: Subject::Other(what), stages, needs: Traits::empty(), excludes: Traits::empty() }
    }

    /// `what` is not for entry points with `excludes`.
    pub const fn never(excludes: Traits, what: &'static str) -> Self {
        Limit { excludes, ..Self::only(Stages::all(), what) }
    }

    pub fn check(self, Caller { model, traits }: Caller) -> Checked {
        let Limit { subject, stages, needs, excludes } = self;
        ensure!(stages.contains(Stages::of_model(model)), "a {model:?} entry point cannot use {subject}");
        ensure!(traits.contains(needs), "in a {model:?} entry point, {subject} needs {}", needs.modes());
        ensure!(
            !traits.intersects(excludes),
            "an entry point with {} cannot use {subject}",
            excludes.modes()
        );
        Ok(())
    }
}

impl Checker<'_> {
    /// Notes a limit on the instruction that is being checked.
    pub(super) fn limit(&self, limit: Limit) {
        self.limits.borrow_mut().push(limit);
    }

    pub(super) fn limit_opcode(&self, op: Op) {
        let (stages, needs) = Stages::of_opcode(op);
        if stages != Stages::all() {
            self.limit(Limit { subject: Subject::Opcode(op), stages, needs, excludes: Traits::empty() });
        }
    }
}
