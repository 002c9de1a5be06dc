//! Why an execution ends early.

use crate::ir::{InstId, Module};

/// The reason for a [`Stop`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Undefined behaviour.
    Undefined(&'static str),
    /// Something that is invalid, or that we cannot execute.
    Unsupported(&'static str),
    OutOfFuel,
    OutOfMemory,
    /// No amount of fuel would do.
    Endless,
}

impl Cause {
    pub const ILL_TYPED: Cause = Cause::Unsupported("the types of its operands do not fit");
    pub const OUT_OF_BOUNDS: Cause = Cause::Undefined("the access is out of bounds");
    pub const OTHER_BARRIER: Cause = Cause::Undefined("other invocations wait at another barrier");
}

/// An early end, and the instruction at which it came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stop {
    pub cause: Cause,
    pub inst: InstId,
}

impl Stop {
    pub fn describe(self, module: &Module) -> String {
        let place = quote(module, self.inst);
        match self.cause {
            Cause::Undefined(why) => format!("undefined behaviour at {place}: {why}"),
            Cause::Unsupported(why) => format!("cannot execute {place}: {why}"),
            Cause::OutOfFuel => format!("out of fuel at {place}"),
            Cause::Endless => format!("an endless loop at {place}"),
            Cause::OutOfMemory => format!("over the memory limit at {place}"),
        }
    }
}

/// An instruction as a message shows it.
pub(super) fn quote(module: &Module, inst: InstId) -> String {
    format!("`{:?}`", module.inst(inst))
}
