//! Evaluators: what instructions give for constant operands.

pub(super) mod composite;
mod convert;
mod float;
mod integer;

use crate::fold::Registry;

pub(super) fn add(rules: &mut Registry) {
    integer::add(rules);
    float::add(rules);
    convert::add(rules);
    composite::add(rules);
}
