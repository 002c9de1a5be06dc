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
//!
//! The standard rules are written with the methods of [`Site`] and [`Constants`], and yours can be
//! too. This one turns `(x | a) & b` into `x & b` where `a` and `b` share no bit:
//!
//! ```
//! use spirv_fold::fold::{Fold, Pattern, Registry};
//! use spirv_fold::spirv::Op::{BitwiseAnd, BitwiseOr};
//!
//! let mut rules = Registry::empty();
//! rules.on(BitwiseAnd, "and-drops-or").commutative().partial(
//!     [Pattern::result_of(&[BitwiseOr]), Pattern::CONSTANT],
//!     |site, [inner, b]| {
//!         let [x, a] = site.with_constant(inner, BitwiseOr)?;
//!         let is_hidden = site.int(a)?.unsigned() & site.int(b)?.unsigned() == 0;
//!         is_hidden.then(|| Fold::rewrite(BitwiseAnd, [x, b]))
//!     },
//! );
//! ```

mod catalogue;
mod environment;
mod evaluate;
mod known_bits;
mod lanes;
mod number;
mod operands;
mod outcome;
mod pattern;
mod registry;
mod rule;
mod rules;
mod site;
mod value;

pub(crate) use environment::Environment;
pub use evaluate::Constants;
pub use known_bits::KnownBits;
pub use number::{Float, Int, Sign};
pub(crate) use number::{float_from_f64, parse_float};
pub use outcome::{Arg, Args, Fold, Outcome, Reason};
pub use pattern::Pattern;
pub use registry::{Folder, Registry};
pub use rule::{Opcode, Rule, RuleBuilder};
pub use site::Site;
pub use value::Value;
pub(crate) use value::describe;
