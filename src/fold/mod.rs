//! Values, arithmetic, and the registry of folding rules.
//!
//! A [`Registry`] maps each opcode or extended instruction to an ordered list of named rules. A
//! rule looks at one instruction and answers with a [`Fold`], or declines; it never edits the
//! module. There are two kinds:
//!
//! - an *evaluator* computes the result of constant operands. Lanes, widths and float modes are
//!   handled around it;
//! - a *partial* rule simplifies an instruction of which only something is known. It declares that
//!   as a [`Pattern`] for each operand, so that it is seldom called in vain. It is asked again when
//!   something changes within four definitions of the instruction.
//!
//! ```
//! use spirv_fold::fold::{Opcode, Pattern, Registry};
//! use spirv_fold::ir::ExtSet;
//!
//! const UMIN3: Opcode = Opcode::Extended(ExtSet::AmdTrinaryMinMax, 2);
//!
//! let mut rules = Registry::standard().clone();
//! rules
//!     .on(UMIN3, "umin3-const")
//!     .doc("the least of three")
//!     .lanes(|a: u64, b: u64, c: u64| a.min(b).min(c));
//! rules
//!     .on(UMIN3, "umin3-zero")
//!     .doc("min3(x, 0, y) = 0")
//!     .commutative()
//!     .partial([Pattern::ANY, Pattern::ZERO], |site, _| site.splat(0));
//! ```

mod catalogue;
mod environment;
mod evaluate;
mod lanes;
mod number;
mod outcome;
mod pattern;
mod registry;
mod rule;
mod rules;
mod site;
mod value;

pub(crate) use environment::Environment;
pub use evaluate::Constants;
pub use number::{Float, Int};
pub(crate) use number::{float_from_f64, parse_float};
pub use outcome::{Arg, Args, Fold, Outcome, Reason};
pub use pattern::Pattern;
pub use registry::{Folder, Registry};
pub use rule::{Opcode, Rule, RuleBuilder};
pub use site::Site;
pub use value::Value;
pub(crate) use value::describe;
