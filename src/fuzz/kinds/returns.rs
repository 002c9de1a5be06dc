//! Functions with fewer returns, or with more.

use spirv::Op;

use super::Rewrite;
use crate::analysis::BlockIndex;
use crate::fuzz::context::{Context, Point};
use crate::fuzz::edit::{Edit, Incoming, Renaming, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::ir::{Block, Id, Type};

pub(super) fn is_return(op: Op) -> bool {
    matches!(op, Op::Return | Op::ReturnValue)
}

/// Turns each return among `blocks` into a branch to `exit`, and gives the values for a phi there.
pub(super) fn gather_returns(edit: &mut Edit<'_>, blocks: &[Id], exit: Id) -> Option<Vec<Incoming>> {
    let mut results = Vec::new();
    for &label in blocks {
        let ending = edit.module().inst(edit.block(label)?.terminator());
        if is_return(ending.op()) {
            results.extend(ending.ids().map(|value| (value, label)));
            edit.terminate(label, Op::Branch, &[exit.0])?;
        }
    }
    Some(results)
}

/// Puts a loop of one trip on the edge from `before` to `first`, so that a branch to `exit` is a break.
pub(super) fn wrap_in_breakable(edit: &mut Edit<'_>, before: Id, first: Id, exit: Id) -> Option<()> {
    let header = edit.add_branch_block(first, first)?;
    let never = edit.add_branch_block(exit, header)?;
    edit.seek_end(header)?;
    edit.statement(Op::LoopMerge, &[exit.0, never.0, 0])?;
    edit.retarget(before, first, header)
}

/// The type that the function around `point` returns, or `None` within if that is void.
fn returned_type(cx: &Context<'_>, point: Point) -> Option<Option<Id>> {
    let ty = cx.module.type_of(cx.function(point).id);
    if cx.module.ty(ty) == Type::Void { Some(None) } else { cx.is_plain(ty).then_some(Some(ty)) }
}

record! {
    /// Makes the returns of a function break from a loop of one trip, after which it returns once.
    /// None may be in another loop.
    MergeReturns { function: Id }
}

impl Rewrite for MergeReturns {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let is_early = |point| {
            is_return(cx.inst(point).op()) && cx.flow(point).structure.enclosing(point.block).is_some()
        };
        Some(Self { function: cx.function(pick.point(is_early)?).id })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let function =
            cx.module.functions().iter().position(|each| each.id == self.function && each.is_editable())?;
        let entry = &cx.module.functions()[function].blocks[0];
        let start = (0..entry.insts.len())
            .map(|at| Point { function, block: BlockIndex::ENTRY, at })
            .find(|&point| cx.can_cut(point))?;
        let returned = returned_type(cx, start)?;
        edit.seek(start);
        let first = edit.fresh()?;
        edit.fall_into(first)?;
        let labels: Vec<Id> = edit.function().blocks.iter().map(Block::label).collect();
        let exit = edit.add_block(labels.len())?;
        edit.statement(Op::Return, &[])?;
        let results = gather_returns(edit, &labels, exit)?;
        if let Some(ty) = returned {
            edit.seek_phis(exit)?;
            let result = edit.phi(ty, results)?;
            edit.terminate(exit, Op::ReturnValue, &[result.0])?;
        }
        wrap_in_breakable(edit, entry.label, first, exit)
    }
}

record! {
    /// Puts a copy of a block that returns in the place of one branch to it.
    AddEarlyReturn { instruction: Descriptor }
}

impl AddEarlyReturn {
    /// The block that the instruction at `point` branches to, if that returns and others lead there too.
    fn target<'c>(cx: &'c Context<'_>, point: Point) -> Option<&'c Block> {
        require(cx.inst(point).op() == Op::Branch && cx.block(point).merge(cx.module).is_none())?;
        let cfg = &cx.flow(point).cfg;
        let block = cfg.index(cx.inst(point).id(0));
        let target = cx.block(Point { block, ..point });
        require(is_return(cx.module.inst(target.terminator()).op()) && cfg.is_reachable(point.block))?;
        require(
            cfg.predecessors(block).iter().any(|&other| other != point.block && cfg.is_reachable(other)),
        )?;
        // The invocations that met in that block no longer do.
        target.insts.iter().all(|&inst| cx.is_solitary(cx.module.inst(inst))).then_some(target)
    }
}

impl Rewrite for AddEarlyReturn {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { instruction: cx.describe(pick.point(|point| Self::target(cx, point).is_some())?) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        let (source, target) = (cx.block(point).label, Self::target(cx, point)?);
        edit.seek(point);
        let mut copy = Renaming::default();
        for phi in target.phis(cx.module) {
            copy.insert(cx.module.inst(phi).result(), edit.value_from(phi, source)?);
        }
        let blocks = edit.copy(std::slice::from_ref(target), &mut copy)?;
        edit.insert_blocks(point.block.index() + 1, blocks);
        edit.retarget(source, target.label, copy.of(target.label))?;
        edit.reparent(target.label, source, &[])
    }
}

record! {
    /// Adds a return of an irrelevant value that never runs.
    AddDeadReturn { before: Descriptor, condition: bool }
}

impl Rewrite for AddDeadReturn {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self {
            before: pick.cut(|point| returned_type(cx, point).flatten().is_some())?,
            condition: pick.flip(),
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.before).filter(|&point| cx.can_cut(point))?;
        let (ty, [dead, merge]) = (returned_type(cx, point)??, edit.fresh_ids()?);
        edit.seek(point);
        edit.statement(Op::SelectionMerge, &[merge.0, 0])?;
        edit.decided_branch(self.condition, merge, dead, dead)?;
        edit.learn(Fact::Dead(dead));
        let junk = edit.junk(ty)?;
        edit.end_block(Op::ReturnValue, &[junk.0], merge)
    }
}
