//! One instruction spelled another way. The result keeps its id.

use spirv::Op;

use super::Rewrite;
use crate::analysis::Marks;
use crate::fuzz::context::{Context, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::{Scalar, Use};
use crate::ir::Id;

/// The partner of `op` in a list of pairs.
fn partner(pairs: &[(Op, Op)], op: Op) -> Option<Op> {
    pairs.iter().find_map(|&(a, b)| (op == a).then_some(b).or((op == b).then_some(a)))
}

/// The opcode that gives the same result for swapped operands.
fn mirrored(op: Op) -> Option<Op> {
    use Op::*;
    match op {
        IAdd | IMul | FAdd | FMul | Dot | IAddCarry | UMulExtended | SMulExtended | BitwiseAnd
        | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual | IEqual
        | INotEqual | FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual => Some(op),
        _ => partner(
            &[
                (ULessThan, UGreaterThan),
                (SLessThan, SGreaterThan),
                (ULessThanEqual, UGreaterThanEqual),
                (SLessThanEqual, SGreaterThanEqual),
                (FOrdLessThan, FOrdGreaterThan),
                (FUnordLessThan, FUnordGreaterThan),
                (FOrdLessThanEqual, FOrdGreaterThanEqual),
                (FUnordLessThanEqual, FUnordGreaterThanEqual),
            ],
            op,
        ),
    }
}

/// The comparison that gives the other answer, also for a NaN.
fn opposite(op: Op) -> Option<Op> {
    use Op::*;
    let pairs = [
        (LogicalEqual, LogicalNotEqual),
        (IEqual, INotEqual),
        (ULessThan, UGreaterThanEqual),
        (SLessThan, SGreaterThanEqual),
        (UGreaterThan, ULessThanEqual),
        (SGreaterThan, SLessThanEqual),
        (FOrdEqual, FUnordNotEqual),
        (FOrdNotEqual, FUnordEqual),
        (FOrdLessThan, FUnordGreaterThanEqual),
        (FOrdGreaterThan, FUnordLessThanEqual),
        (FOrdLessThanEqual, FUnordGreaterThan),
        (FOrdGreaterThanEqual, FUnordLessThan),
    ];
    partner(&pairs, op)
}

/// The instruction that `descriptor` names, if no decoration ties its result to its opcode.
pub(super) fn find_undecorated(cx: &Context<'_>, descriptor: Descriptor) -> Option<Point> {
    cx.find(descriptor)
        .filter(|&point| !cx.decorations().marks(cx.inst(point).result()).contains(Marks::DECORATED))
}

record! {
    /// Swaps the operands of a commutative operation or of a comparison.
    SwapOperands { instruction: Descriptor }
}

impl Rewrite for SwapOperands {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| mirrored(inst.op()).is_some())? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        let inst = cx.inst(point);
        edit.rewrite(cx.handle(point), mirrored(inst.op())?, &[inst.word(1), inst.word(0)])
    }
}

record! {
    /// Turns a comparison into the negation of its opposite.
    InvertComparison { instruction: Descriptor }
}

impl Rewrite for InvertComparison {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| opposite(inst.op()).is_some())? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = find_undecorated(cx, self.instruction)?;
        let inst = cx.inst(point);
        edit.seek(point);
        let inverse = edit.value(opposite(inst.op())?, inst.ty(), inst.operands())?;
        edit.rewrite(cx.handle(point), Op::LogicalNot, &[inverse.0])
    }
}

record! {
    /// Turns an extract from a vector, or an insert into one, into its dynamic form; or has an
    /// access chain compute its last constant index into an array, matrix or vector.
    MakeIndexDynamic { instruction: Descriptor }
}

impl MakeIndexDynamic {
    /// The opcode, the operands before the index, and the index, of the dynamic form.
    fn of_vector(cx: &Context<'_>, point: Point) -> Option<(Op, Vec<u32>, u32)> {
        let inst = cx.inst(point);
        let (op, operands, index) = match (inst.op(), inst.operands()) {
            (Op::CompositeExtract, &[vector, index]) => (Op::VectorExtractDynamic, vec![vector], index),
            (Op::CompositeInsert, &[lane, vector, index]) => {
                (Op::VectorInsertDynamic, vec![vector, lane], index)
            }
            _ => return None,
        };
        matches!(cx.shape(cx.module.type_of(Id(operands[0])))?, (_, 2..)).then_some((op, operands, index))
    }

    fn of_chain(cx: &Context<'_>, point: Point) -> Option<Use> {
        let inst = cx.inst(point);
        require((Op::AccessChain..=Op::InBoundsPtrAccessChain).contains(&inst.op()))?;
        let indices = (1..inst.operands().len()).rev().filter_map(|index| cx.use_at(point, index));
        indices.into_iter().find(|used| cx.module.int_constant(used.value).is_some())
    }
}

impl Rewrite for MakeIndexDynamic {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let point =
            pick.point(|point| Self::of_vector(cx, point).is_some() || Self::of_chain(cx, point).is_some())?;
        Some(Self { instruction: cx.describe(point) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = find_undecorated(cx, self.instruction)?;
        if let Some((op, mut operands, index)) = Self::of_vector(cx, point) {
            operands.push(edit.scalar(Scalar::U32, index.into())?.0);
            return edit.rewrite(cx.handle(point), op, &operands);
        }
        let used = Self::of_chain(cx, point)?;
        let ty = cx.module.type_of(used.value);
        edit.seek(used.point);
        let zero = edit.constant(ty, 0)?;
        let index = edit.value(Op::IAdd, ty, &[used.value.0, zero.0])?;
        edit.replace(used, index)
    }
}

record! {
    /// Expands `OpAny` or `OpAll` into extracts and logical operations.
    ExpandAnyAll { instruction: Descriptor }
}

impl Rewrite for ExpandAnyAll {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Some(Self { instruction: pick.instruction(|inst| matches!(inst.op(), Op::Any | Op::All))? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = find_undecorated(cx, self.instruction)?;
        let inst = cx.inst(point);
        let join = match inst.op() {
            Op::Any => Op::LogicalOr,
            Op::All => Op::LogicalAnd,
            _ => return None,
        };
        let vector = inst.id(0);
        let (Scalar::Bool, lanes @ 2..) = cx.shape(cx.module.type_of(vector))? else { return None };
        edit.seek(point);
        let mut operands = [edit.extract(vector, 0)?.0, edit.extract(vector, 1)?.0];
        for lane in 2..lanes {
            operands = [edit.value(join, inst.ty(), &operands)?.0, edit.extract(vector, lane)?.0];
        }
        edit.rewrite(cx.handle(point), join, &operands)
    }
}
