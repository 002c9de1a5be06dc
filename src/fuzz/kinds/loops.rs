//! Loops of another shape, which make the same trips.
//!
//! Each trip still has the invocations that it had, and all that break still meet at the old merge
//! block and no sooner. So a loop may hold barriers and subgroup operations.

use std::collections::BTreeSet;

use spirv::Op;

use super::Rewrite;
use super::natural_loop::Loop;
use crate::fuzz::context::{Context, Point};
use crate::fuzz::edit::{Edit, Renaming, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::ir::{Id, InstId};

record! {
    /// Adds a block through which alone a loop is entered.
    AddPreheader { header: Id }
}

impl Rewrite for AddPreheader {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { header: Loop::pick(pick)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        Loop::find(edit, self.header)?.add_preheader(edit).map(drop)
    }
}

record! {
    /// Puts a copy of a loop's first trip before it. A loop of one trip around both takes the breaks.
    PeelLoop { header: Id }
}

impl Rewrite for PeelLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { header: Loop::pick(pick)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let mut rest = Loop::find(edit, self.header)?;
        let (preheader, first) = (rest.add_preheader(edit)?, rest.empty_header(edit)?);
        rest.close(edit)?;
        let mut peeled = Renaming::default();
        let copies = edit.copy_labelled(&rest.blocks, &mut peeled)?;
        edit.insert_blocks(edit.position(rest.header)?, copies);
        let (wrapper, last) = (peeled.of(rest.header), peeled.of(rest.latch));

        // The copy of the header heads the loop around both, whose back edge is never reached.
        let never = edit.add_branch_block(rest.merge, wrapper)?;
        edit.rewrite(edit.block(wrapper)?.merge(edit.module())?, Op::LoopMerge, &[rest.merge.0, never.0, 0])?;
        edit.reparent(wrapper, last, &[])?;
        edit.reparent(wrapper, preheader, &[preheader, never])?;
        edit.retarget(preheader, rest.header, wrapper)?;
        rest.make_continues_break(edit, first, &peeled)?;

        edit.retarget(last, wrapper, rest.header)?;
        for phi in edit.phis(rest.header) {
            let next = edit.value_from(phi, rest.latch)?;
            edit.set_incoming(phi, [(peeled.of(next), last), (next, rest.latch)])?;
        }
        rest.add_breaks_of_copy(edit, &peeled)?;
        edit.interpose(rest.merge, |label| rest.blocks.contains(&label)).map(drop)
    }
}

record! {
    /// Has each trip of a loop make two, with every test kept.
    UnrollLoop { header: Id }
}

impl Rewrite for UnrollLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { header: Loop::pick(pick)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let mut even = Loop::find(edit, self.header)?;
        let first = even.empty_header(edit)?;
        even.close(edit)?;
        let mut odd = Renaming::default();
        let copies = edit.copy_labelled(&even.blocks, &mut odd)?;
        let last = edit.function().blocks.iter().rposition(|block| even.blocks.contains(&block.label))?;
        edit.insert_blocks(last + 1, copies);
        let (middle, latch) = (odd.of(even.header), odd.of(even.latch));

        edit.unlink(edit.block(middle)?.merge(edit.module())?)?;
        edit.retarget(even.latch, even.header, middle)?;
        for (phi, copy) in edit.phis(even.header).into_iter().zip(edit.phis(middle)) {
            edit.set_incoming(copy, [(edit.value_from(phi, even.latch)?, even.latch)])?;
        }

        edit.retarget(latch, middle, even.header)?;
        edit.map_incoming(even.header, |(value, parent)| {
            vec![if parent == even.latch { (odd.of(value), latch) } else { (value, parent) }]
        })?;
        edit.module_mut().set_word(even.declaration, 1, odd.of(even.continue_target).0);
        even.add_breaks_of_copy(edit, &odd)?;
        even.make_continues_break(edit, first, &Renaming::default())
    }
}

record! {
    /// Turns `while (test) body` into `if (test) do body while (test)`.
    RotateLoop { header: Id }
}

impl Rewrite for RotateLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { header: Loop::pick(pick)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let mut old = Loop::find(edit, self.header)?;
        let (preheader, test) = (old.add_preheader(edit)?, old.empty_header(edit)?);
        let Loop { header, merge, latch, .. } = old;
        let module = edit.module();
        let (block, back_edge) = (edit.block(test)?, module.inst(edit.block(latch)?.terminator()));
        require(test != old.continue_target && back_edge.op() == Op::Branch)?;
        require(block.merge(module).is_none() && edit.phis(test).is_empty())?;
        let body = match module.inst(block.terminator()).targets().collect::<Vec<_>>()[..] {
            [body, exit] | [exit, body] if exit == merge && body != merge => body,
            _ => return None,
        };
        old.close(edit)?;
        let test_block = edit.take_blocks(&BTreeSet::from([test]));

        // The test goes on each edge to the header, with the values that the edge brings.
        let mut copies = Vec::new();
        for source in [preheader, latch] {
            let mut copy = Renaming::default();
            for phi in edit.phis(header) {
                copy.insert(edit.module().inst(phi).result(), edit.value_from(phi, source)?);
            }
            let blocks = edit.copy(&test_block, &mut copy)?;
            edit.insert_blocks(edit.position(source)? + 1, blocks);
            edit.retarget(source, header, copy.of(test))?;
            edit.retarget(copy.of(test), body, header)?;
            edit.reparent(header, source, &[copy.of(test)])?;
            copies.push(copy);
        }
        let in_copies = |value| copies.iter().map(|copy| (copy.of(value), copy.of(test))).collect::<Vec<_>>();
        edit.map_incoming(
            merge,
            |(value, parent)| if parent == test { in_copies(value) } else { vec![(value, parent)] },
        )?;
        edit.declare_selection(copies[0].of(test), merge)?;
        edit.retarget(header, test, body)?;
        edit.reparent(body, test, &[header])?;

        // What the test has computed for the body now comes in through the header.
        let module = edit.module();
        let results: Vec<Id> =
            test_block[0].insts.iter().filter_map(|&inst| module.inst(inst).result_id()).collect();
        let mut code: Vec<InstId> = edit.function().body().collect();
        let used: BTreeSet<Id> = code.iter().flat_map(|&inst| module.inst(inst).ids()).collect();
        let mut carried = Renaming::default();
        edit.seek_phis(header)?;
        for &value in results.iter().filter(|value| used.contains(value)) {
            require(edit.cx.is_movable(value))?;
            let phi = edit.phi(edit.cx.module.type_of(value), in_copies(value))?;
            carried.insert(value, phi);
            code.push(edit.module().def_id(phi));
        }
        edit.rename(code, &carried);
        edit.discard(results.into_iter().chain([test]))?;
        old.blocks.insert(copies[1].of(test));
        edit.interpose(merge, |label| old.blocks.contains(&label)).map(drop)
    }
}

record! {
    /// Has one phi of a struct carry what the phis of a loop's header carried.
    CarryInStruct { header: Id }
}

impl Rewrite for CarryInStruct {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let is_carried =
            |point| cx.inst(point).op() == Op::Phi && cx.flow(point).structure.is_loop_header(point.block);
        Some(Self { header: cx.block(pick.point(is_carried)?).label })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        Loop::find(edit, self.header)?;
        let mut phis = edit.phis(self.header);
        phis.retain(|&phi| {
            cx.is_movable(cx.module.inst(phi).result()) && cx.is_undecorated(cx.module.inst(phi).result())
        });
        let members: Vec<u32> = phis.iter().map(|&phi| cx.module.inst(phi).ty().0).collect();
        let mut incoming = edit.incoming(*phis.first()?);
        let record = edit.declare(Op::TypeStruct, Id::NONE, &members)?;
        for (packed, parent) in &mut incoming {
            let values: Option<Vec<u32>> =
                phis.iter().map(|&phi| edit.value_from(phi, *parent).map(Id::word)).collect();
            edit.seek_end(*parent)?;
            *packed = edit.value(Op::CompositeConstruct, record, &values?)?;
        }
        phis.iter().try_for_each(|&phi| edit.unlink(phi))?;
        edit.seek_phis(self.header)?;
        let carried = edit.phi(record, incoming)?;
        edit.seek_start(self.header)?;
        for (index, phi) in (0..).zip(phis) {
            edit.rewrite(phi, Op::CompositeExtract, &[carried.0, index])?;
            edit.place(phi);
        }
        Some(())
    }
}

record! {
    /// Turns a conditional break from a loop into a switch, one case of which breaks.
    BreakFromSwitch { instruction: Descriptor }
}

impl BreakFromSwitch {
    /// The header of the loop that the instruction at `point` may break from.
    fn header(cx: &Context<'_>, point: Point) -> Option<Id> {
        require(cx.inst(point).op() == Op::BranchConditional)?;
        let flow = cx.flow(point);
        let is_selection = flow
            .structure
            .headed_by(point.block)
            .is_some_and(|construct| construct.continue_target.is_none());
        require(!is_selection && !flow.structure.is_in_continue(point.block))?;
        let headers =
            flow.cfg.successors(point.block).iter().filter_map(|&target| flow.structure.merge_of(target));
        let block = headers.into_iter().find(|&header| flow.structure.is_loop_header(header))?;
        Some(cx.block(Point { block, ..point }).label)
    }
}

impl Rewrite for BreakFromSwitch {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { instruction: cx.describe(pick.point(|point| Self::header(cx, point).is_some())?) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        let mut around = Loop::find(edit, Self::header(cx, point)?)?;
        let (branch, exit) = (cx.inst(point), around.merge);
        let breaks_if = branch.id(1) == exit;
        let onward = Some(branch.id(if breaks_if { 2 } else { 1 })).filter(|&onward| onward != exit)?;
        let mut source = cx.block(point).label;
        if source == around.header {
            source = around.empty_header(edit)?;
        }
        let position = edit.position(source)?;
        let mut add_branch = |target: Id| {
            let label = edit.add_block(position + 1)?;
            edit.statement(Op::Branch, &[target.0])?;
            edit.reparent(target, source, &[label]).map(|()| label)
        };
        let (merge, case) = (add_branch(onward)?, add_branch(exit)?);
        edit.seek_end(source)?;
        let (uint, one, zero) =
            (edit.ty(Scalar::U32, 1)?, edit.scalar(Scalar::U32, 1)?, edit.scalar(Scalar::U32, 0)?);
        let selector = edit.value(Op::Select, uint, &[branch.word(0), one.0, zero.0])?;
        edit.declare_selection(source, merge)?;
        edit.terminate(source, Op::Switch, &[selector.0, merge.0, breaks_if.into(), case.0])
    }
}
