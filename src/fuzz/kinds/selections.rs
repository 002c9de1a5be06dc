//! Selections that are made, spelled another way, or taken out.

use std::collections::BTreeSet;

use spirv::{Op, StorageClass};

use super::Rewrite;
use super::region::Region;
use crate::analysis::{Decorations, Marks};
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, Renaming, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar::Effect;
use crate::ir::{Block, Id, InstId};

/// The merge block of the selection that the conditional branch at `point` starts.
fn merge_of_branch(cx: &Context<'_>, point: Point) -> Option<Id> {
    require(cx.inst(point).op() == Op::BranchConditional && cx.inst(point).id(1) != cx.inst(point).id(2))?;
    let merge = cx.module.inst(cx.block(point).merge(cx.module)?);
    (merge.op() == Op::SelectionMerge && cx.flow(point).cfg.is_reachable(point.block)).then(|| merge.id(0))
}

record! {
    /// Turns a selection into a switch, which has the case `key` for a true condition. Another case
    /// falls into that one, and with `falls` it is the one that is taken.
    BranchToSwitch { instruction: Descriptor, key: u32, falls: bool }
}

impl Rewrite for BranchToSwitch {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point = pick.point(|point| merge_of_branch(cx, point).is_some())?;
        Some(Self { instruction: cx.describe(point), key: pick.bits().0 as u32, falls: pick.flip() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        merge_of_branch(cx, point)?;
        let (header, branch) = (cx.block(point).label, cx.inst(point));
        let (then, otherwise) = (branch.id(1), branch.id(2));
        let [direct, early, other] = [0, 1, 2].map(|step| self.key.wrapping_add(step));
        edit.enter(point.function);
        let falling = edit.add_block(point.block.index() + 1)?;
        edit.statement(Op::Branch, &[then.0])?;
        edit.reparent(then, header, &[header, falling])?;
        if !self.falls {
            edit.learn(Fact::Dead(falling));
        }
        edit.seek_end(header)?;
        let uint = edit.ty(Scalar::U32, 1)?;
        let yes = edit.constant(uint, if self.falls { early } else { direct }.into())?;
        let no = edit.constant(uint, other.into())?;
        let selector = edit.value(Op::Select, uint, &[branch.word(0), yes.0, no.0])?;
        edit.terminate(header, Op::Switch, &[selector.0, otherwise.0, early, falling.0, direct, then.0])
    }
}

/// Runs `region` if `condition` holds, and else a copy of it. Gives the instructions of the copy.
fn add_second_arm(edit: &mut Edit<'_>, region: &Region, condition: Id) -> Option<Vec<InstId>> {
    let cx = edit.cx;
    let escaping = region.escaping(cx);
    require(region.points(cx).next().is_some() && escaping.keys().all(|&value| cx.is_movable(value)))?;
    let cut = region.isolate(edit)?;
    let mut copy = Renaming::default();
    let blocks = edit.copy_labelled(&cut.blocks, &mut copy)?;
    let copied = blocks.iter().flat_map(Block::instructions).copied().collect();
    edit.insert_blocks(edit.position(cut.after)?, blocks);
    edit.declare_selection(cut.before, cut.after)?;
    edit.terminate(cut.before, Op::BranchConditional, &[condition.0, cut.first.0, copy.of(cut.first).0])?;
    edit.seek_phis(cut.after)?;
    let mut merged = Renaming::default();
    for &value in escaping.keys() {
        let incoming = [(value, cut.last), (copy.of(value), copy.of(cut.last))];
        merged.insert(value, edit.phi(cx.module.type_of(value), incoming)?);
    }
    edit.rename(escaping.into_values().flatten(), &merged);
    Some(copied)
}

record! {
    /// Has both arms of a new selection run the code from before one instruction to before another.
    /// `condition` is a value that an earlier branch has tested, and is absent for a constant.
    DuplicateRegion {
        from: Descriptor,
        to: Descriptor,
        #[serde(default, skip_serializing_if = "Option::is_none")] condition: Option<Id>,
    }
}

impl DuplicateRegion {
    /// The values that every path to `point` has branched on, and that are therefore not undefined.
    fn tested_before(cx: &Context<'_>, point: Point) -> Vec<Id> {
        let flow = cx.flow(point);
        let dominators =
            std::iter::successors(Some(point.block), |&block| flow.dominators.parent(block)).skip(1);
        let branches =
            dominators.map(|block| cx.module.inst(cx.block(Point { block, ..point }).terminator()));
        let tested =
            branches.filter(|branch| branch.op() == Op::BranchConditional).map(|branch| branch.id(0));
        tested.filter(|value| !cx.facts.irrelevant.contains(value)).collect()
    }
}

impl Rewrite for DuplicateRegion {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (from, to) = Region::pick_short(pick)?;
        let tested = Self::tested_before(cx, cx.find(from)?);
        Some(Self { from, to, condition: pick.one_of(tested).filter(|_| pick.below(4) != 0) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let region = Region::find(cx, self.from, self.to)?;
        let condition = match self.condition {
            None => edit.boolean(false)?,
            Some(value) => {
                // The invocations that ran the region together may now part.
                let is_solitary = region.points(cx).all(|point| cx.is_solitary(cx.inst(point)));
                Some(value)
                    .filter(|value| is_solitary && Self::tested_before(cx, region.from).contains(value))?
            }
        };
        add_second_arm(edit, &region, condition).map(drop)
    }
}

record! {
    /// Runs the code from before one instruction to before another only if a new specialization
    /// constant is true, as it is by default. Otherwise, code runs that computes something else.
    GuardWithSpecConstant { from: Descriptor, to: Descriptor, spec_id: u32 }
}

impl GuardWithSpecConstant {
    /// Makes `inst` compute or store something else, and says whether it could.
    fn alter(edit: &mut Edit<'_>, handle: InstId) -> Option<bool> {
        use Op::*;
        let inst = edit.module().inst(handle);
        let other = match inst.op() {
            IAdd | IMul => ISub,
            ISub => IAdd,
            FAdd | FMul => FSub,
            FSub | FDiv => FAdd,
            BitwiseAnd | BitwiseOr => BitwiseXor,
            LogicalAnd => LogicalOr,
            LogicalOr => LogicalAnd,
            // A value that the arm has not computed is stored as zero.
            Store if edit.cx.home(inst.id(1)) != Home::Nowhere && edit.cx.is_movable(inst.id(1)) => {
                let zero = edit.declare(ConstantNull, edit.cx.module.type_of(inst.id(1)), &[])?;
                edit.module_mut().set_word(handle, 1, zero.0);
                return Some(true);
            }
            _ => return Some(false),
        };
        edit.module_mut().set_op(handle, other);
        Some(true)
    }
}

impl Rewrite for GuardWithSpecConstant {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let (from, to) = Region::pick_short(pick)?;
        Some(Self { from, to, spec_id: pick.cx.free_spec_id()? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let region = Region::find(cx, self.from, self.to)?;
        let boolean = edit.ty(Scalar::Bool, 1)?;
        let constant = edit.spec_constant(self.spec_id, Op::SpecConstantTrue, boolean, &[])?;
        let other_arm = add_second_arm(edit, &region, constant)?;
        // A loop that counted otherwise might never end, so only what comes before the first one changes.
        let is_before_loops = |&inst: &InstId| edit.module().inst(inst).op() != Op::LoopMerge;
        // A decoration may suit one opcode and not another.
        let decorations = Decorations::new(edit.module());
        let is_bare =
            |&inst: &InstId| !decorations.marks(edit.module().inst(inst).result()).contains(Marks::DECORATED);
        let altered: Vec<InstId> =
            other_arm.into_iter().take_while(is_before_loops).filter(is_bare).collect();
        let mut differs = false;
        for inst in altered {
            differs |= Self::alter(edit, inst)?;
        }
        require(differs)
    }
}

record! {
    /// Runs both arms of a selection, each of which is one block at most, and selects what they give.
    FlattenSelection { instruction: Descriptor }
}

impl FlattenSelection {
    /// The merge block, and the arms for true and for false, if all their code may always run.
    fn shape<'c>(cx: &'c Context<'_>, point: Point) -> Option<(Id, [Option<&'c Block>; 2])> {
        let merge = merge_of_branch(cx, point)?;
        let cfg = &cx.flow(point).cfg;
        let may_always_run = |&inst: &InstId| {
            let inst = cx.module.inst(inst);
            let is_own_variable = |(pointer, class)| {
                matches!(class, StorageClass::Function | StorageClass::Private)
                    && cx.module.def(pointer).op() == Op::Variable
                    && cx.shape(cx.module.pointee(cx.module.type_of(pointer)).unwrap_or_default()).is_some()
            };
            inst.effect() == Effect::Describes
                || cx.is_total(inst)
                || cx.ordinary_access(inst).is_some_and(is_own_variable)
        };
        let arm = |label: Id| {
            if label == merge {
                return Some(None);
            }
            let block = cx.block(Point { block: cfg.index(label), ..point });
            let (&ending, code) = block.insts.split_last()?;
            let ending = cx.module.inst(ending);
            require(
                ending.op() == Op::Branch
                    && ending.id(0) == merge
                    && cfg.predecessors(cfg.index(label)).len() == 1,
            )?;
            code.iter().all(may_always_run).then_some(Some(block))
        };
        require(cfg.predecessors(cfg.index(merge)).len() == 2)?;
        Some((merge, [arm(cx.inst(point).id(1))?, arm(cx.inst(point).id(2))?]))
    }

    /// The operands of an `OpSelect` between two scalars or vectors.
    fn choice(edit: &mut Edit<'_>, mut condition: Id, yes: Id, no: Id) -> Option<[u32; 3]> {
        let (_, lanes) = edit.cx.shape(edit.module().type_of(yes))?;
        if lanes > 1 {
            let ty = edit.ty(Scalar::Bool, lanes)?;
            condition = edit.value(Op::CompositeConstruct, ty, &vec![condition.0; lanes as usize])?;
        }
        Some([condition.0, yes.0, no.0])
    }
}

impl Rewrite for FlattenSelection {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self { instruction: cx.describe(pick.point(|point| Self::shape(cx, point).is_some())?) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        let (header, condition, (merge, arms)) =
            (cx.block(point), cx.inst(point).id(0), Self::shape(cx, point)?);
        let labels: BTreeSet<Id> = arms.iter().flatten().map(|arm| arm.label).collect();
        edit.enter(point.function);
        edit.take_blocks(&labels);
        edit.discard(labels)?;
        edit.terminate(header.label, Op::Branch, &[merge.0])?;
        edit.unlink(header.merge(cx.module)?)?;
        for (arm, is_then) in arms.into_iter().zip([true, false]) {
            for &handle in arm.iter().flat_map(|arm| &arm.insts[..arm.insts.len() - 1]) {
                let inst = cx.module.inst(handle);
                if inst.op() == Op::Store {
                    let (new, ty) = (inst.id(1), cx.module.type_of(inst.id(1)));
                    let old = edit.value(Op::Load, ty, &[inst.word(0)])?;
                    let (yes, no) = if is_then { (new, old) } else { (old, new) };
                    let operands = Self::choice(edit, condition, yes, no)?;
                    let chosen = edit.value(Op::Select, ty, &operands)?;
                    edit.module_mut().set_word(handle, 1, chosen.0);
                }
                edit.learn(Fact::Moved(inst.result()));
                edit.place(handle);
            }
        }
        let phis = edit.phis(merge);
        let [then, otherwise] = arms.map(|arm| arm.unwrap_or(header).label);
        for &phi in &phis {
            let (yes, no) = (edit.value_from(phi, then)?, edit.value_from(phi, otherwise)?);
            let operands = Self::choice(edit, condition, yes, no)?;
            edit.rewrite(phi, Op::Select, &operands)?;
            edit.place(phi);
        }
        edit.block_mut(merge)?.insts.retain(|inst| !phis.contains(inst));
        Some(())
    }
}
