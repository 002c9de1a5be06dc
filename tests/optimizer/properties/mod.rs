//! Folded against unfolded, on generated modules.

mod broken_rules;
mod folding;
mod generator;
mod regressions;
