//! The standard rules, one file for each family. Evaluators are added first, and so tried first.

mod composite;
mod integer;

use super::Registry;

pub(super) fn standard() -> Registry {
    let mut rules = Registry::empty();
    integer::add(&mut rules);
    composite::add(&mut rules);
    rules
}
