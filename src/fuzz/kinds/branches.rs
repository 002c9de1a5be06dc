//! New blocks and branches, all of which can run.

use std::collections::{BTreeMap, BTreeSet};

use spirv::{Capability, Decoration, ExecutionMode, LinkageType, Op, StorageClass};

use super::Rewrite;
use super::operations::find_undecorated;
use crate::analysis::Marks;
use crate::fuzz::context::Context;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar::Section;
use crate::ir::{Id, Type};

record! {
    /// Ends a block before an instruction, with a branch to the rest of it.
    SplitBlock { before: Descriptor }
}

impl Rewrite for SplitBlock {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { before: pick.cut(|_| true)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        edit.seek(edit.cx.find(self.before).filter(|&point| edit.cx.can_cut(point))?);
        let rest = edit.fresh()?;
        edit.fall_into(rest)
    }
}

record! {
    /// Negates the condition of an `OpBranchConditional`, and swaps its targets and weights.
    SwapBranches { instruction: Descriptor }
}

impl Rewrite for SwapBranches {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| inst.op() == Op::BranchConditional)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point =
            cx.find(self.instruction).filter(|&point| cx.inst(point).op() == Op::BranchConditional)?;
        let (condition, mut operands) = (cx.use_at(point, 0)?, cx.inst(point).operands().to_vec());
        edit.seek(condition.point);
        operands[0] = edit.value(Op::LogicalNot, cx.module.type_of(condition.value), &[condition.value.0])?.0;
        operands[1..].chunks_mut(2).for_each(<[u32]>::reverse);
        edit.rewrite(condition.user, Op::BranchConditional, &operands)
    }
}

record! {
    /// Turns an `OpSelect` on a scalar condition into a selection with a phi.
    SelectToBranch { instruction: Descriptor }
}

impl Rewrite for SelectToBranch {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| inst.op() == Op::Select)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = find_undecorated(cx, self.instruction).filter(|&point| cx.can_cut(point))?;
        let inst = cx.inst(point);
        let (Op::Select, &[condition, yes, no]) = (inst.op(), inst.operands()) else { return None };
        require(cx.shape(cx.module.type_of(Id(condition)))? == (Scalar::Bool, 1) && cx.is_plain(inst.ty()))?;
        // Selecting on an undefined value gives another, but branching on it is undefined behaviour.
        require(is_surely_defined(cx, Id(condition)))?;
        let [then, otherwise, merge] = edit.fresh_ids()?;
        edit.seek(point);
        edit.statement(Op::SelectionMerge, &[merge.0, 0])?;
        edit.end_block(Op::BranchConditional, &[condition, then.0, otherwise.0], then)?;
        edit.end_block(Op::Branch, &[merge.0], otherwise)?;
        edit.fall_into(merge)?;
        edit.rewrite(cx.handle(point), Op::Phi, &[yes, then.0, no, otherwise.0])
    }
}

/// Whether `value` comes from constants and inputs, by operations that are defined for all operands.
fn is_surely_defined(cx: &Context<'_>, value: Id) -> bool {
    use Op::*;
    let (module, decorations) = (cx.module(), cx.decorations());
    let floats_are_total = has_default_float_modes(cx);
    let (mut seen, mut pending) = (BTreeSet::from([value]), vec![value]);
    while let Some(value) = pending.pop() {
        let def = module.def(value);
        let op = if def.op() == SpecConstantOp { Op::from_u32(def.word(0)).unwrap_or(Nop) } else { def.op() };
        let is_total = match op {
            _ if decorations.marks(value).contains(Marks::NO_WRAP) => false,
            _ if decorations.get(module, value, Decoration::FPFastMathMode).is_some() => false,
            Load => {
                use StorageClass::{Input, PushConstant, StorageBuffer, Uniform};
                match module.ty(module.type_of(def.id(0))) {
                    Type::Pointer { class: Input | PushConstant | StorageBuffer | Uniform, .. } => continue,
                    _ => false,
                }
            }
            Label | Phi | CopyObject | CompositeConstruct | CompositeExtract | CompositeInsert | Bitcast => {
                true
            }
            IAdd | ISub | IMul | SNegate | Not | BitwiseAnd | BitwiseOr | BitwiseXor | SConvert
            | UConvert => true,
            // These have a defined result or undefined behaviour.
            UDiv | SDiv | UMod => true,
            FAdd | FSub | FMul | FDiv | FNegate | ConvertSToF | ConvertUToF | FConvert => floats_are_total,
            _ if (FOrdEqual..=FUnordGreaterThanEqual).contains(&op) => floats_are_total,
            _ => op.is_constant() || (LogicalEqual..=SLessThanEqual).contains(&op),
        };
        if !is_total {
            return false;
        }
        pending.extend(def.ids().filter(|&operand| seen.insert(operand)));
    }
    true
}

/// Whether floats round and flush as they do by default, with no fast-math flag that every caller
/// states. Such a flag makes some results undefined.
fn has_default_float_modes(cx: &Context<'_>) -> bool {
    use ExecutionMode::*;
    let module = cx.module();
    // For each type, how many entry points state flags, and those that they share.
    let mut stated = BTreeMap::<Id, (usize, u64)>::new();
    for mode in module.execution_modes() {
        match (ExecutionMode::from_u32(mode.word(1)), &mode.operands()[2..]) {
            (Some(DenormFlushToZero | RoundingModeRTZ | RoundingModeRTPINTEL | RoundingModeRTNINTEL), _) => {
                return false;
            }
            (Some(FPFastMathDefault), &[ty, flags]) => {
                let (count, shared) = stated.entry(Id(ty)).or_insert((0, u64::MAX));
                (*count, *shared) = (*count + 1, *shared & module.int_constant(Id(flags)).unwrap_or(0));
            }
            _ => {}
        }
    }
    let is_exported = |function: Id| {
        let linkage = cx.decorations().get(module, function, Decoration::LinkageAttributes);
        linkage.is_some_and(|words| words.last() != Some(&(LinkageType::Import as u32)))
    };
    let entries: BTreeSet<Id> =
        module.insts_in(Section::EntryPoints).filter_map(|entry| entry.ids().next()).collect();
    if module.declares(Capability::FunctionFloatControlINTEL) {
        false
    } else if module.functions().iter().any(|function| is_exported(function.id)) {
        // Only OpenCL fixes the modes of callers that we cannot see.
        let controls = [Capability::DenormFlushToZero, Capability::RoundingModeRTZ];
        module.declares(Capability::Kernel) && !controls.into_iter().any(|each| module.declares(each))
    } else {
        stated.into_values().all(|(count, shared)| count < entries.len() || shared == 0)
    }
}
