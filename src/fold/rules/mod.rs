//! The standard rules, one file for each family. Evaluators are added first, and so tried first.

mod constant;
mod partial;
mod relation;

pub(super) use constant::NEVER;

use super::Registry;

pub(super) fn standard() -> Registry {
    let mut rules = Registry::empty();
    // Growing the tables would be a tenth of what the command does for a small shader.
    rules.reserve(640);
    constant::add(&mut rules);
    partial::add(&mut rules);
    rules
}
