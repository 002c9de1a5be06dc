//! Evaluators: what instructions give for constant operands.

mod common;
pub(super) mod composite;
mod convert;
mod elementary;
mod extended_integer;
mod float;
mod geometry;
mod integer;
mod never;
mod packing;
mod paired;

pub(in crate::fold) use never::NEVER;

use crate::fold::Registry;

pub(super) fn add(rules: &mut Registry) {
    integer::add(rules);
    float::add(rules);
    convert::add(rules);
    composite::add(rules);
    common::add(rules);
    elementary::add(rules);
    paired::add(rules);
    geometry::add(rules);
    packing::add(rules);
    extended_integer::add(rules);
    never::add(rules);
}
