//! Access chains that go nowhere, or continue another.

use spirv::Op::*;

use super::{ANY, ZERO, of};
use crate::fold::{Fold, Pattern, Registry};
use crate::ir::Id;

/// Chains are not merged beyond this many operands.
const LONGEST_CHAIN: usize = 16;

pub(super) fn add(rules: &mut Registry) {
    rules
        .on(AccessChain, "access-chain-empty")
        .also([InBoundsAccessChain])
        .doc("an access chain without indices is its base")
        .partial([ANY, Pattern::ABSENT], |s, [base, _]| s.forward(base));
    rules
        .on(PtrAccessChain, "element-zero")
        .also([InBoundsPtrAccessChain])
        .doc("element 0 of a pointer is where it points")
        .partial([ANY, ZERO], |s, [base, _]| {
            let op = if s.op == PtrAccessChain { AccessChain } else { InBoundsAccessChain };
            match &s.operands()[2..] {
                [] => s.forward(base),
                indices => Some(Fold::rewrite(op, [base].into_iter().chain(indices.iter().copied().map(Id)))),
            }
        });
    rules
        .on(AccessChain, "access-chain-chain")
        .also([InBoundsAccessChain])
        .doc("a chain from another chain is one chain")
        .partial(
            [of(&[AccessChain, InBoundsAccessChain, PtrAccessChain, InBoundsPtrAccessChain])],
            |s, [base]| {
                let inner = s
                    .inner(base)
                    .filter(|inner| inner.operands().len() + s.operands().len() <= LONGEST_CHAIN)?;
                let op = match (inner.op(), s.op) {
                    (InBoundsAccessChain | InBoundsPtrAccessChain, InBoundsAccessChain) => inner.op(),
                    (AccessChain | InBoundsAccessChain, _) => AccessChain,
                    (PtrAccessChain | InBoundsPtrAccessChain, _) => PtrAccessChain,
                    _ => return None,
                };
                Some(Fold::rewrite(op, inner.operands().iter().chain(&s.operands()[1..]).copied().map(Id)))
            },
        );
}
