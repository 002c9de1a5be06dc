//! The interpreter and the check.

mod cases;
mod corpus;
#[path = "../support/external.rs"]
pub mod external;
mod faults;
