//! Tidying control flow once it is known what is live: dead constructs go, branches bypass empty blocks, and
//! a block is joined to its only predecessor.

use spirv::Op;

use super::layout::Layout;
use crate::analysis::{DebugOp, Marks, debug_op};
use crate::grammar::Effect;
use crate::ir::Id;
use crate::passes::rebuild::Source;
use crate::passes::rebuild::draft::{Block, BlockId, Construct, Draft, Edge, EdgeId, Exit, Flags};

/// In a kernel, gives each loop that has hints the merge instruction that states them.
pub(super) fn attach_loop_hints(draft: &mut Draft) {
    let mut merges = rustc_hash::FxHashSet::default();
    for (header, model, exit) in std::mem::take(&mut draft.loop_hints) {
        let latch = draft.blocks[header].predecessors[1..].last().map(|&edge| draft.edges[edge].from);
        if let (Some(merge), Some(_), false) = (draft.edges[exit].to, latch, draft.blocks[header].is_removed)
            && merges.insert(merge)
        {
            draft.blocks[header].construct = Some(Construct { merge, continue_target: latch, model });
        }
    }
}

/// Ends `from` with the only edge into `to`.
pub(super) fn link(draft: &mut Draft, from: BlockId, to: BlockId) {
    let edge = draft.edges.push(Edge { from, to: Some(to) });
    draft.blocks[from].exit = Exit::Jump(edge);
    draft.blocks[to].predecessors = smallvec::smallvec![edge];
}

/// Replaces each dead construct with a jump to its merge block.
pub(super) fn remove_dead_constructs(draft: &mut Draft, layout: &mut Layout) {
    for &block in &layout.order {
        let place = layout.places[block];
        if place.enclosing.is_some_and(|header| !layout.places[header].is_kept) {
            draft.blocks[block].is_removed = true;
        } else if let Some(Construct { merge, .. }) = draft.blocks[block].construct.filter(|_| !place.is_kept)
        {
            let header = &mut draft.blocks[block];
            header.predecessors.truncate(if header.is_loop_header { 1 } else { usize::MAX });
            (header.construct, header.is_loop_header, header.trailer) = (None, false, Id::NONE);
            layout.places[merge].exit_of = None;
            link(draft, block, merge);
        }
    }
}

/// Whether `node` only says where a variable's value is, so that it can go with its block.
pub(super) fn is_debug_value(draft: &Draft, node: Id) -> bool {
    let inst = draft.inst(node);
    inst.effect() == Effect::Describes
        && matches!(debug_op(&draft.module, inst), Some(DebugOp::DebugValue | DebugOp::DebugDeclare))
}

/// The edge by which a block that is nothing but a jump goes on.
#[inline]
fn way_through(draft: &Draft, layout: &Layout, block: BlockId) -> Option<EdgeId> {
    let own = &draft.blocks[block];
    let Exit::Jump(edge) = own.exit else { return None };
    let is_plain =
        own.predecessors.len() == 1 && own.trailer == Id::NONE && layout.places[block].exit_of.is_none();
    let is_empty =
        || layout.phis(block).next().is_none() && layout.body(block).all(|node| is_debug_value(draft, node));
    (is_plain && !own.is_loop_header && is_empty()).then_some(edge)
}

/// Has conditional branches to empty blocks go straight on. Says whether one has lost its condition.
pub(super) fn bypass_empty_blocks(draft: &mut Draft, layout: &mut Layout) -> bool {
    let mut has_dropped = false;
    for &block in layout.order.iter().rev() {
        for side in 0..2 {
            let (Exit::Branch { edges, .. }, false) =
                (&draft.blocks[block].exit, draft.blocks[block].is_removed)
            else {
                break;
            };
            let (first, other) = (edges[side], edges[1 - side]);
            let ways =
                std::iter::successors(Some(first), |&edge| way_through(draft, layout, draft.target(edge)));
            let last = ways.last().unwrap_or(first);
            let target = draft.target(last);
            let is_structured = draft.functions[layout.places[block].function].is_structured;
            let may_be_target = !is_structured || layout.places[target].exit_of.is_some();
            let is_idle = draft.target(other) == target;
            let may_go = draft.blocks[block].construct.is_none() && layout.phis(target).next().is_none();
            if last == first || !may_be_target || is_idle && !may_go {
                continue;
            }
            let mut edge = first;
            while edge != last {
                let passed = draft.target(edge);
                draft.blocks[passed].is_removed = true;
                edge = draft.blocks[passed].exit.edges()[0];
            }
            if is_idle {
                draft.blocks[target].predecessors.retain(|edge| *edge != last);
                draft.blocks[block].exit = Exit::Jump(other);
                has_dropped = true;
            } else {
                draft.edges[last].from = block;
                draft.blocks[block].exit.replace_edge(first, last);
            }
        }
    }
    has_dropped
}

/// Has each block that always follows another written as the rest of that one. Without `joins_all`, that is
/// only done for the blocks that the source does not have.
pub(super) fn join_blocks(source: &Source<'_>, draft: &Draft, layout: &mut Layout, joins_all: bool) {
    let origin = |block: BlockId| draft[draft.blocks[block].label].origin;
    let follower = |block: BlockId| {
        let Exit::Jump(edge) = draft.blocks[block].exit else { return None };
        let is_only_way = |next: &Block| next.predecessors.len() == 1 && !next.is_loop_header;
        Some(draft.target(edge)).filter(|&next| is_only_way(&draft.blocks[next]))
    };
    for at in 0..layout.order.len() {
        let block = layout.order[at];
        let Some(next) = follower(block).filter(|_| !draft.blocks[block].is_removed) else { continue };
        // Code that can join either a loop's header or the header that follows it goes with the latter, as in the walk.
        let goes_with_another_header = || {
            let onward = |&block: &BlockId| follower(block).filter(|&it| layout.places[it].exit_of.is_none());
            std::iter::successors(Some(next), onward).any(|it| draft.blocks[it].construct.is_some())
        };
        let is_wanted = match joins_all {
            true => draft.blocks[block].construct.is_none() || !goes_with_another_header(),
            false => [Id::NONE, origin(block)].contains(&origin(next)),
        };
        if is_wanted && may_join(source, draft, layout, block, next) {
            let head = layout.head(block);
            (layout.places[block].joined, layout.places[next].head) = (Some(next), Some(head));
            layout.places[head].exit_of = layout.places[head].exit_of.or(layout.places[next].exit_of);
        }
    }
}

fn may_join(source: &Source<'_>, draft: &Draft, layout: &Layout, block: BlockId, next: BlockId) -> bool {
    let (head, second) = (layout.head(block), &draft.blocks[next]);
    let has_phis = layout.phis(next).any(|node| draft.op(node) == Op::Phi);
    if has_phis || draft.blocks[block].trailer != Id::NONE {
        return false;
    }
    let exit_of = layout.places[next].exit_of;
    if draft.blocks[head].construct.is_some() {
        // A loop's header keeps its merge instruction, which only certain branches may follow.
        return exit_of.is_none()
            && second.construct.is_none()
            && matches!(second.exit, Exit::Jump(_) | Exit::Branch { .. });
    }
    let Some(header) = exit_of else { return true };
    // A loop's body stays apart from its continue target, where no call could be inlined and no loop unrolled.
    let is_merge = draft.blocks[header].construct.is_some_and(|construct| construct.merge == next);
    let is_case = |edge: EdgeId| matches!(draft.blocks[draft.edges[edge].from].exit, Exit::Switch(_));
    let has_role = layout.places[head].exit_of.is_some() || draft.blocks[head].is_loop_header;
    let is_free = !has_role && matches!(draft.blocks[head].predecessors[..], [edge] if !is_case(edge));
    let parts = || std::iter::successors(Some(head), |&part| layout.places[part].joined);
    // After a loop or a switch more invocations run together than at each way out of it.
    let is_indifferent = |node: Id| {
        let is_own = draft[node].flags.contains(Flags::STORE);
        let is_pure = matches!(draft.inst(node).effect(), Effect::Pure | Effect::Describes)
            && !draft.is_cooperative(node);
        (is_own || is_pure) && !source.marks(draft[node].origin).contains(Marks::DECORATED)
    };
    let is_if =
        matches!(draft.blocks[header].exit, Exit::Branch { .. }) && !draft.blocks[header].is_loop_header;
    let mut code = parts().flat_map(|part| layout.phis(part).chain(layout.body(part)));
    is_free
        && draft.functions[layout.places[block].function].is_structured
        && if is_merge {
            is_if || code.all(is_indifferent)
        } else {
            code.all(|node| is_debug_value(draft, node))
        }
}
