//! The blocks of a loop, if it has one back edge and one place to go on to.

use spirv::{LoopControl, Op};

use crate::analysis::{BlockIndex, Flow};
use crate::grammar::Effect;
use crate::ir::{Block, InstId};
use crate::passes::settle::Work;
use crate::passes::{Level, copy};

pub(super) struct Loop {
    pub header: BlockIndex,
    /// The source of the back edge.
    pub back: BlockIndex,
    pub exit: BlockIndex,
    /// In the order of the graph, so the header is first.
    pub blocks: Vec<BlockIndex>,
    /// The continue target, if getting there takes a break once the loop is gone.
    pub early_latch: Option<BlockIndex>,
    /// Whether such a break is possible. It is not from a switch, which would catch it.
    pub can_continue: bool,
    pub control: LoopControl,
    pub size: usize,
    pub weight: usize,
}

/// Whether `inst` counts as size. Debug information does only where the aim is a small module, so that
/// otherwise the same loops are unrolled with it as without.
#[inline]
pub(super) fn has_size(work: &Work<'_, '_>, inst: InstId) -> bool {
    let inst = work.module.inst(inst);
    inst.effect() != Effect::Describes || inst.op() == Op::ExtInst && work.cx.options.level == Level::Size
}

pub(super) fn size_of_block(work: &Work<'_, '_>, block: &Block) -> usize {
    1 + block.insts.iter().filter(|&&inst| has_size(work, inst)).count()
}

fn back_edges(flow: &Flow, header: BlockIndex) -> impl Iterator<Item = BlockIndex> + '_ {
    let cfg = &flow.cfg;
    cfg.predecessors(header)
        .iter()
        .copied()
        .filter(move |&source| cfg.is_reachable(source) && cfg.rank(source) >= cfg.rank(header))
}

/// The blocks that a back edge leads to, each before those around it.
pub(super) fn headers(work: &mut Work<'_, '_>) -> Vec<BlockIndex> {
    let flow = &*work.flow;
    // A continue construct must reach its back edge, so the copies in one could not be pruned.
    let is_header = |&block: &BlockIndex| {
        back_edges(flow, block).next().is_some() && !flow.structure.is_in_continue(block)
    };
    let headers: Vec<BlockIndex> = flow.cfg.order().iter().rev().copied().filter(is_header).collect();
    let is_hopeless =
        headers.is_empty() || flow.structure.is_fragile() || !work.flow.update_dominators().is_reducible();
    if is_hopeless { Vec::new() } else { headers }
}

#[derive(Default)]
pub(super) struct Finder {
    /// The header of the last loop that each block was found in.
    owners: Vec<Option<BlockIndex>>,
    /// The blocks of the loops that this round changes. Those around them have to wait.
    is_taken: Vec<bool>,
}

impl Finder {
    pub fn reset(&mut self, blocks: usize) {
        self.owners.clear();
        self.owners.resize(blocks, None);
        self.is_taken.clear();
        self.is_taken.resize(blocks, false);
    }

    pub fn take(&mut self, shape: &Loop) {
        shape.blocks.iter().for_each(|&block| self.is_taken[block as usize] = true);
    }

    /// Whether `block` is in `shape`, which must be the loop that was found last.
    pub fn contains(&self, shape: &Loop, block: BlockIndex) -> bool {
        self.owners[block as usize] == Some(shape.header)
    }

    /// The loop at `header`. Its size comes off `effort`, whether or not it will do.
    pub fn find(&mut self, work: &Work<'_, '_>, header: BlockIndex, effort: &mut usize) -> Option<Loop> {
        let (module, flow) = (&*work.module, &*work.flow);
        let mut sources = back_edges(flow, header);
        let back = sources.next().filter(|_| sources.next().is_none())?;
        let declared = flow.structure.headed_by(header).filter(|construct| construct.latch.is_some());
        let structured = if work.facts.is_structured { Some(declared?) } else { None };

        // A construct is all that its header leads to before its merge block. Without structure,
        // a loop is all that leads to its back edge.
        let mut blocks = vec![header];
        self.owners[header as usize] = Some(header);
        let (mut visited, mut size, mut weight) = (0, 0, 0);
        while let Some(&block) = blocks.get(visited) {
            let body = &work.function.blocks[block as usize];
            *effort = effort.saturating_sub(body.insts.len());
            if self.is_taken[block as usize] || !copy::is_copyable(module, body) {
                return None;
            }
            (visited, size, weight) =
                (visited + 1, size + size_of_block(work, body), weight + copy::weight(module, body));
            let add = |next: BlockIndex| {
                if self.owners[next as usize].replace(header) != Some(header) {
                    blocks.push(next);
                }
            };
            match structured {
                Some(construct) => {
                    named_by(flow, block).filter(|&next| next != construct.merge).for_each(add)
                }
                None if block == header => [back].into_iter().for_each(add),
                None => flow.cfg.predecessors(block).iter().copied().for_each(add),
            }
        }
        blocks.sort_by_key(|&block| flow.cfg.rank(block));

        let is_inside = |block: &BlockIndex| self.owners[*block as usize] == Some(header);
        let mut outside =
            blocks.iter().flat_map(|&block| named_by(flow, block)).filter(|next| !is_inside(next));
        let exit = outside.next().filter(|&exit| outside.all(|other| other == exit))?;
        let is_closed = |&block: &BlockIndex| {
            flow.cfg.predecessors(block).iter().all(is_inside)
                && flow.structure.headed_by(block).is_none_or(|inner| is_inside(&inner.merge))
        };
        if blocks[0] != header || header == 0 || !is_inside(&back) || !blocks[1..].iter().all(is_closed) {
            return None;
        }
        let latch = structured.and_then(|construct| construct.latch);
        let early_latch = latch.filter(|&latch| latch != header && !falls_into(flow, header, latch, exit));
        let can_continue = early_latch.is_none_or(|latch| can_break_to(work, header, latch));
        let control = declared.map_or(LoopControl::NONE, |construct| {
            LoopControl::from_bits_retain(module.inst(construct.inst).word(2))
        });
        Some(Loop { header, back, exit, blocks, early_latch, can_continue, control, size, weight })
    }
}

/// The successors of `block`, and its merge block and continue target.
fn named_by(flow: &Flow, block: BlockIndex) -> impl Iterator<Item = BlockIndex> + '_ {
    let declared = flow
        .structure
        .headed_by(block)
        .into_iter()
        .flat_map(|construct| [construct.merge].into_iter().chain(construct.latch));
    flow.cfg.successors(block).iter().copied().chain(declared)
}

/// Whether the one way to `latch` is the end of the body.
fn falls_into(flow: &Flow, header: BlockIndex, latch: BlockIndex, exit: BlockIndex) -> bool {
    let &[source] = flow.cfg.predecessors(latch) else { return false };
    let is_outermost =
        flow.structure.enclosing(source) == Some(header) && flow.structure.headed_by(source).is_none();
    (source == header || is_outermost)
        && flow.cfg.successors(source).iter().all(|&next| next == latch || next == exit)
}

/// Whether `latch` can be the merge block of a switch around the body.
fn can_break_to(work: &Work<'_, '_>, header: BlockIndex, latch: BlockIndex) -> bool {
    let structure = &work.flow.structure;
    let is_switch = |block: BlockIndex| {
        work.module.inst(work.function.blocks[block as usize].terminator()).op() == Op::Switch
    };
    let is_in_switch = |&source: &BlockIndex| {
        std::iter::successors(Some(source), |&block| structure.enclosing(block))
            .take_while(|&block| block != header)
            .take(Loop::DEEPEST)
            .any(is_switch)
    };
    structure.merge_of(latch).is_none() && !work.flow.cfg.predecessors(latch).iter().any(is_in_switch)
}

impl Loop {
    /// How deep the constructs of a valid module can nest (§2.17).
    const DEEPEST: usize = 1024;
}
