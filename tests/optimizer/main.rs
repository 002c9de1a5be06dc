//! The rules and the passes.

mod driver;
mod editor;
mod expand;
mod flags;
mod passes;
mod pipeline;
mod properties;
mod rules;
mod toolchain;
