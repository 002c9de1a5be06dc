//! Lays the trips of a loop end to end.
//!
//! The header stays, and heads a loop that runs once, so that breaks still have somewhere to go.
//! Where a trip can continue early, it gets a switch of its own to break from. Nothing is folded
//! here: pruning decides the tests, and dissolves those constructs where it can.

use spirv::Op;

use super::shape::Loop;
use crate::analysis::BlockIndex;
use crate::ir::{Block, Id, InstId};
use crate::passes::copy::{self, Copier};
use crate::passes::settle::Work;

/// Unrolls loops that share no block, each by its number of trips. Their values must not be used
/// outside them, but by the phis of their exits.
pub(super) fn unroll<'l>(
    work: &mut Work<'_, '_>,
    copier: &mut Copier,
    loops: impl Iterator<Item = (&'l Loop, usize)>,
) {
    let mut copies: Vec<(BlockIndex, Vec<Block>)> =
        loops.map(|(shape, trips)| (shape.header, unroll_one(work, copier, shape, trips))).collect();
    copies.sort_by_key(|&(header, _)| header);
    let mut copies = copies.into_iter().peekable();
    for (index, block) in (0..).zip(std::mem::take(&mut work.function.blocks)) {
        if !block.insts.is_empty() {
            work.function.blocks.push(block);
        }
        work.function.blocks.extend(
            copies.next_if(|&(header, _)| header == index).into_iter().flat_map(|(_, blocks)| blocks),
        );
    }
    work.flow.invalidate();
}

/// Gives the blocks that follow the new header. The old ones are left empty.
fn unroll_one(work: &mut Work<'_, '_>, copier: &mut Copier, shape: &Loop, trips: usize) -> Vec<Block> {
    let label = |block: BlockIndex| work.function.blocks[block as usize].label;
    let (header, back, exit, early_latch) =
        (label(shape.header), label(shape.back), label(shape.exit), shape.early_latch.map(label));
    let phis: Vec<InstId> = work.function.blocks[shape.header as usize].phis(work.module).collect();
    let exit_phis: Vec<InstId> = work.function.blocks[shape.exit as usize].phis(work.module).collect();
    let body = take_body(work, shape);
    let back_at = body.iter().position(|block| block.label == back).expect("a loop holds its back edge");
    let module = &mut *work.module;

    let mut entry = module.create_label();
    let [mut new_header, latch] = copy::loop_once(module, header, entry, exit);
    let mut carried: Vec<Id> = phis.iter().map(|&phi| module.inst(phi).result()).collect();
    let mut exit_entries = vec![Vec::new(); exit_phis.len()];
    let mut blocks = Vec::with_capacity(trips * (body.len() + 1) + 1);
    for trip in 1..=trips {
        copier.reset();
        if early_latch.is_none() {
            copier.bind(header, entry);
        }
        let copies = copier.copy(module, work.cx, &body);
        let first = copier.image(header);
        blocks.extend(early_latch.map(|latch| copy::switch_once(module, entry, first, copier.image(latch))));
        entry = if trip == trips { latch.label } else { module.create_label() };
        module.map_ids(copies[back_at].terminator(), |id| if id == first { entry } else { id });
        blocks.extend(copies);
        for (&phi, value) in phis.iter().zip(&mut carried) {
            let phi = module.inst(phi);
            let next = phi
                .incoming()
                .find(|&(_, source)| source == back)
                .map_or(*value, |(next, _)| copier.image(next));
            module.rewrite(
                module.def_id(copier.image(phi.result())),
                Op::CopyObject,
                &[std::mem::replace(value, next).0],
            );
        }
        for (&phi, entries) in exit_phis.iter().zip(&mut exit_entries) {
            let own = module.inst(phi).incoming().filter(|&(_, source)| copier.image(source) != source);
            entries.extend(own.map(|(value, source)| (copier.image(value), copier.image(source))));
        }
    }
    for (&phi, entries) in exit_phis.iter().zip(exit_entries) {
        let others = module.inst(phi).incoming().filter(|&(_, source)| copier.image(source) == source);
        let entries: Vec<_> = others.chain(entries).collect();
        copy::set_incoming(module, phi, &entries);
    }
    for &phi in &phis {
        let unchanged = (module.inst(phi).result(), latch.label);
        let entries: Vec<_> =
            module.inst(phi).incoming().filter(|&(_, source)| source != back).chain([unchanged]).collect();
        copy::set_incoming(module, phi, &entries);
    }
    if !work.facts.is_structured {
        new_header.insts.remove(0);
    }
    new_header.insts.splice(0..0, phis);
    work.function.blocks[shape.header as usize] = new_header;
    blocks.push(latch);
    blocks
}

/// Takes the blocks of a loop out of their function: the header, without its merge instruction, and
/// then the others in layout order.
fn take_body(work: &mut Work<'_, '_>, shape: &Loop) -> Vec<Block> {
    let mut order = shape.blocks.clone();
    order[1..].sort();
    let take = |block: BlockIndex| {
        let block = &mut work.function.blocks[block as usize];
        Block { label: block.label, insts: std::mem::take(&mut block.insts) }
    };
    let mut body: Vec<Block> = order.into_iter().map(take).collect();
    if let Some(merge) = body[0].merge(work.module) {
        body[0].insts.retain(|&inst| inst != merge);
    }
    body
}
