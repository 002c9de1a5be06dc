//! The interpreter and the check.

mod arithmetic;
mod cases;
mod command;
mod comparing;
mod corpus;
mod execution;
mod faults;
mod shader;
mod subgroups;
