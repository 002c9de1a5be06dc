//! An operation done by other operations. The result keeps its id.

use spirv::Op;

use super::Rewrite;
use super::operations::find_undecorated;
use crate::fuzz::context::Context;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar;
use crate::ir::{Facts, Id, Inst};

record! {
    /// Takes a 32-bit sum, difference or product from the form that also gives the carry or the high
    /// half, which for a product is `signed` or not. An unsigned `a < b` becomes the borrow of `a - b`.
    UseExtendedArithmetic { instruction: Descriptor, signed: bool }
}

impl UseExtendedArithmetic {
    /// The number of lanes, if `inst` has such a form.
    fn lanes(cx: &Context<'_>, inst: Inst<'_>) -> Option<u32> {
        require(matches!(inst.op(), Op::IAdd | Op::ISub | Op::IMul | Op::ULessThan))?;
        cx.shape(cx.module.type_of(inst.id(0)))
            .filter(|(scalar, _)| scalar.width() == 32)
            .map(|(_, lanes)| lanes)
    }
}

impl Rewrite for UseExtendedArithmetic {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        Some(Self {
            instruction: pick.instruction(|inst| Self::lanes(cx, inst).is_some())?,
            signed: pick.flip(),
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = find_undecorated(cx, self.instruction)?;
        let (inst, handle) = (cx.inst(point), cx.handle(point));
        let uint = edit.ty(Scalar::U32, Self::lanes(cx, inst)?)?;
        let pair = edit.declare(Op::TypeStruct, Id::NONE, &[uint.0; 2])?;
        edit.seek(point);
        let mut unsigned = |operand: Id| match cx.module.type_of(operand) {
            ty if ty == uint => Some(operand.0),
            _ => edit.value(Op::Bitcast, uint, &[operand.0]).map(Id::word),
        };
        let operands = [unsigned(inst.id(0))?, unsigned(inst.id(1))?];
        let op = match inst.op() {
            Op::IAdd => Op::IAddCarry,
            Op::IMul if self.signed => Op::SMulExtended,
            Op::IMul => Op::UMulExtended,
            _ => Op::ISubBorrow,
        };
        let both = edit.value(op, pair, &operands)?;
        if inst.op() == Op::ULessThan {
            let (borrow, zero) = (edit.extract(both, 1)?, edit.constant(uint, 0)?);
            edit.rewrite(handle, Op::INotEqual, &[borrow.0, zero.0])
        } else if inst.ty() == uint {
            edit.rewrite(handle, Op::CompositeExtract, &[both.0, 0])
        } else {
            let low = edit.extract(both, 0)?;
            edit.rewrite(handle, Op::Bitcast, &[low.0])
        }
    }
}

record! {
    /// Writes a bitwise operation, a sum, a difference or a negation in terms of the others.
    SpellOutBits { instruction: Descriptor }
}

impl Rewrite for SpellOutBits {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        use Op::*;
        let is_listed = |inst: Inst<'_>| {
            matches!(inst.op(), BitwiseAnd | BitwiseOr | BitwiseXor | Not | IAdd | ISub | SNegate)
        };
        Some(Self { instruction: pick.instruction(is_listed)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        use Op::*;
        let cx = edit.cx;
        let point = find_undecorated(cx, self.instruction)?;
        let (inst, ty) = (cx.inst(point), cx.inst(point).ty());
        require(matches!(cx.shape(ty)?, (Scalar::Int { .. }, _)))?;
        edit.seek(point);
        let (one, ones) = (edit.constant(ty, 1)?.0, edit.constant(ty, u64::MAX)?.0);
        let mut apply = |op, operands: &[u32]| edit.value(op, ty, operands).map(Id::word);
        let (op, operands) = match (inst.op(), inst.operands()) {
            (BitwiseAnd, &[a, b]) => {
                let complements = [apply(Not, &[a])?, apply(Not, &[b])?];
                (Not, vec![apply(BitwiseOr, &complements)?])
            }
            (BitwiseOr, both) => (IAdd, vec![apply(BitwiseXor, both)?, apply(BitwiseAnd, both)?]),
            (BitwiseXor, both) => (ISub, vec![apply(BitwiseOr, both)?, apply(BitwiseAnd, both)?]),
            (Not, &[a]) => (ISub, vec![ones, a]),
            (IAdd, both) => {
                let carries = apply(BitwiseAnd, both)?;
                (IAdd, vec![apply(BitwiseXor, both)?, apply(ShiftLeftLogical, &[carries, one])?])
            }
            (ISub, &[a, b]) => {
                let complement = apply(Not, &[a])?;
                (Not, vec![apply(IAdd, &[complement, b])?])
            }
            (SNegate, &[a]) => (IAdd, vec![apply(Not, &[a])?, one]),
            _ => return None,
        };
        edit.rewrite(cx.handle(point), op, &operands)
    }
}

record! {
    /// Does a scalar operation in lane `index` of vectors that have `lanes` lanes. The other lanes are
    /// irrelevant, or the same if the operation can have undefined behaviour.
    ComputeInVector { instruction: Descriptor, lanes: u32, index: u32 }
}

impl ComputeInVector {
    fn is_lanewise(cx: &Context<'_>, inst: Inst<'_>) -> bool {
        let is_scalar = |ty| matches!(cx.shape(ty), Some((_, 1)));
        grammar::facts(inst.op()).contains(Facts::LANE_WISE)
            && is_scalar(inst.ty())
            && inst.ids().all(|id| is_scalar(cx.module.type_of(id)) && cx.is_movable(id))
    }
}

impl Rewrite for ComputeInVector {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (instruction, lanes) = (pick.instruction(|inst| Self::is_lanewise(cx, inst))?, 2 + pick.below(3));
        Some(Self { instruction, lanes, index: pick.below(lanes as usize) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, lanes) = (edit.cx, self.lanes);
        let point = find_undecorated(cx, self.instruction)?;
        let inst = Some(cx.inst(point)).filter(|&inst| Self::is_lanewise(cx, inst))?;
        require((2..=4).contains(&lanes) && self.index < lanes)?;
        edit.seek(point);
        let mut vectors = Vec::new();
        for operand in inst.ids() {
            let ty = cx.module.type_of(operand);
            let filler = if cx.is_total(inst) { edit.irrelevant(operand)? } else { operand };
            let mut parts = vec![filler.0; lanes as usize];
            parts[self.index as usize] = operand.0;
            let vector_ty = edit.declare(Op::TypeVector, Id::NONE, &[ty.0, lanes])?;
            vectors.push(edit.value(Op::CompositeConstruct, vector_ty, &parts)?.0);
        }
        let vector_ty = edit.declare(Op::TypeVector, Id::NONE, &[inst.ty().0, lanes])?;
        let results = edit.value(inst.op(), vector_ty, &vectors)?;
        edit.rewrite(cx.handle(point), Op::CompositeExtract, &[results.0, self.index])
    }
}
