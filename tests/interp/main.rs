//! The interpreter and the check.

mod arithmetic;
mod cases;
mod command;
mod comparing;
mod corpus;
#[path = "../support/damage.rs"]
pub mod damage;
mod execution;
#[path = "../support/external.rs"]
pub mod external;
mod faults;
#[path = "../support/cases.rs"]
pub mod headers;
#[path = "../cli/sandbox.rs"]
pub mod sandbox;
mod shader;
