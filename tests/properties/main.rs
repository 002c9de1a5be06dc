//! Folded against unfolded, on generated modules and on those in `tests/cases`.

#[path = "../support/cases.rs"]
pub mod cases;
#[path = "../support/damage.rs"]
pub mod damage;
#[path = "../support/external.rs"]
pub mod external;
#[path = "../support/generate/mod.rs"]
pub mod generate;
#[path = "../support/oracle.rs"]
pub mod oracle;

mod folding;
mod generator;
