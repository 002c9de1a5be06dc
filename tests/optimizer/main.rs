//! The rules and the passes.

mod driver;
mod expand;
mod passes;
mod properties;
mod rules;
