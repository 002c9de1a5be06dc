//! Folded against unfolded, on generated modules.

#[path = "../support/before_after.rs"]
mod before_after;
#[path = "../support/damage.rs"]
pub mod damage;
#[path = "../support/external.rs"]
pub mod external;
#[path = "../support/generate/mod.rs"]
pub mod generate;
#[path = "../support/oracle.rs"]
pub mod oracle;

mod broken_rules;
mod folding;
mod generator;
mod regressions;
