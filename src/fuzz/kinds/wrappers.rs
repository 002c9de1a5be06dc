//! Code wrapped in a construct that runs it exactly once.

use spirv::{LoopControl, Op};

use super::Rewrite;
use super::region::Region;
use crate::fuzz::context::Point;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;

record! {
    /// Wraps the code from before one instruction to before another in a selection on a constant.
    /// With `bypass` the dead edge goes to the merge block, where phis pass on the region's values;
    /// without, it goes to an `OpUnreachable`.
    WrapInSelection { from: Descriptor, to: Descriptor, condition: bool, bypass: bool }
}

impl Rewrite for WrapInSelection {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (from, to) = Region::pick(pick)?;
        Some(Self { from, to, condition: pick.flip(), bypass: pick.below(4) != 0 })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let region = Region::find(cx, self.from, self.to)?;
        let Region { from, to, .. } = region;
        let [body, merge] = edit.fresh_ids()?;
        edit.seek(to);
        let dead = if self.bypass {
            edit.fall_into(merge)?;
            merge
        } else {
            // A continue construct must reach its back edge (§2.11).
            require(!cx.flow(from).structure.is_in_continue(from.block))?;
            let dead = edit.fresh()?;
            edit.end_block(Op::Branch, &[merge.0], dead)?;
            edit.end_block(Op::Unreachable, &[], merge)?;
            edit.learn(Fact::Dead(dead));
            dead
        };
        edit.seek(from);
        edit.statement(Op::SelectionMerge, &[merge.0, 0])?;
        edit.decided_branch(self.condition, body, dead, body)?;
        if self.bypass {
            let (header, last) =
                (cx.block(from).label, if from.block == to.block { body } else { cx.block(to).label });
            // The two cuts have put the merge block two after the region's last.
            edit.seek(Point { block: to.block + 2, at: 0, ..to });
            for (value, users) in region.escaping(cx) {
                require(cx.is_movable(value) && !cx.module.is_pinned(value))?;
                let ty = cx.module.type_of(value);
                let zero = edit.declare(Op::ConstantNull, ty, &[])?;
                let phi = edit.value(Op::Phi, ty, &[value.0, last.0, zero.0, header.0])?;
                for user in users {
                    edit.module_mut().map_ids(user, |id| if id == value { phi } else { id });
                }
            }
        }
        Some(())
    }
}

record! {
    /// Wraps the code from before one instruction to before another in a loop whose back edge is
    /// never taken.
    WrapInLoop { from: Descriptor, to: Descriptor, condition: bool }
}

impl Rewrite for WrapInLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (from, to) = Region::pick(pick)?;
        Some(Self { from, to, condition: pick.flip() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Region { from, to, .. } = Region::find(edit.cx, self.from, self.to)?;
        let [header, body, latch, merge] = edit.fresh_ids()?;
        edit.seek(to);
        edit.fall_into(latch)?;
        edit.decided_branch(self.condition, merge, header, merge)?;
        edit.seek(from);
        edit.fall_into(header)?;
        edit.statement(Op::LoopMerge, &[merge.0, latch.0, 0])?;
        edit.fall_into(body)
    }
}

record! {
    /// Wraps the code from before one instruction to before another in a loop that counts up to `trips`, but
    /// breaks in the first. Once that condition is hidden, an optimizer may unroll trips that never run.
    WrapInCountedLoop { from: Descriptor, to: Descriptor, condition: bool, trips: u32, unroll: bool }
}

impl Rewrite for WrapInCountedLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (from, to) = Region::pick_short(pick)?;
        Some(Self { from, to, condition: pick.flip(), trips: 2 + pick.below(3), unroll: pick.below(4) != 0 })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Region { from, to, .. } = Region::find(edit.cx, self.from, self.to)?;
        let [header, body, latch, merge, counter] = edit.fresh_ids()?;
        let (uint, boolean) = (edit.ty(Scalar::U32, 1)?, edit.ty(Scalar::Bool, 1)?);
        let (zero, one) = (edit.constant(uint, 0)?, edit.constant(uint, 1)?);
        let trips = edit.constant(uint, self.trips.into())?;
        edit.seek(to);
        edit.decided_branch(self.condition, merge, latch, latch)?;
        let next = edit.value(Op::IAdd, uint, &[counter.0, one.0])?;
        let repeats = edit.value(Op::ULessThan, boolean, &[next.0, trips.0])?;
        edit.end_block(Op::BranchConditional, &[repeats.0, header.0, merge.0], merge)?;
        edit.seek(from);
        edit.fall_into(header)?;
        edit.define(counter, Op::Phi, uint, &[zero.0, edit.cx.block(from).label.0, next.0, latch.0])?;
        let control = if self.unroll { LoopControl::UNROLL } else { LoopControl::NONE };
        edit.statement(Op::LoopMerge, &[merge.0, latch.0, control.bits()])?;
        edit.fall_into(body)
    }
}
