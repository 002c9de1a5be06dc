//! Constants hidden behind integer operations.
//!
//! Any operation on any operands will do, as long as its result is defined: one addition then makes
//! up the difference to the constant. A float is hidden as its bits, and a boolean as 0 or 1.

use spirv::Op;

use super::Rewrite;
use super::constant_use::ConstantUse;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::{Bits, Opcode, Operand};
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::ir::{Block, Function, Id, sign_extend};

const ARITHMETIC: &[Op] =
    &[Op::IAdd, Op::ISub, Op::IMul, Op::UDiv, Op::SDiv, Op::UMod, Op::SRem, Op::SMod, Op::SNegate];
const SHIFTS: &[Op] = &[Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic];
const LOGIC: &[Op] = &[Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor, Op::Not];
const ANY: &[&[Op]] = &[ARITHMETIC, SHIFTS, LOGIC];

/// The most trips of a loop that hides a constant. Such loops nest, so their cost multiplies.
const MOST_TRIPS: u32 = 8;

record! {
    /// `left opcode right`, at the width of the constant and in a type of this signedness.
    Computation { opcode: Opcode, signed: bool, left: Bits, right: Bits }
}

impl Computation {
    /// A use of a constant, and a computation from one of `families` to hide it behind.
    fn pick(pick: &mut Picker<'_>, families: &[&[Op]]) -> Option<(Operand, Self)> {
        let operand = ConstantUse::pick(pick)?;
        let opcode = pick.opcode(&families.concat())?;
        let signed = pick.cx.features.is_shader() && !matches!(opcode.0, Op::UDiv | Op::UMod) && pick.flip();
        let right = if SHIFTS.contains(&opcode.0) { Bits(pick.bits().0 % 32) } else { pick.bits() };
        Some((operand, Computation { opcode, signed, left: pick.bits(), right }))
    }

    /// The result for the left operand `left`, if it is defined.
    fn evaluate(&self, scalar: Scalar, left: u64, is_shader: bool) -> Option<u64> {
        let width = scalar.width();
        let (a, b) = (scalar.truncate(left), scalar.truncate(self.right.0));
        let (x, y) = (sign_extend(a, width), sign_extend(b, width));
        let divides = y != 0 && (y != -1 || a != 1 << (width - 1));
        // Vulkan leaves remainders of negative numbers undefined without `maintenance8`.
        let has_remainder = divides && (!is_shader || x >= 0 && y >= 0);
        let shifts = b < width.into();
        Some(scalar.truncate(match self.opcode.0 {
            Op::IAdd => a.wrapping_add(b),
            Op::ISub => a.wrapping_sub(b),
            Op::IMul => a.wrapping_mul(b),
            Op::SNegate => a.wrapping_neg(),
            Op::UDiv if !self.signed => a.checked_div(b)?,
            Op::UMod if !self.signed => a.checked_rem(b)?,
            Op::SDiv if divides => (x / y) as u64,
            Op::SRem if has_remainder => (x % y) as u64,
            Op::SMod if has_remainder => ((i128::from(x % y) + i128::from(y)) % i128::from(y)) as u64,
            Op::ShiftLeftLogical if shifts => a << b,
            Op::ShiftRightLogical if shifts => a >> b,
            Op::ShiftRightArithmetic if shifts => (x >> b) as u64,
            Op::BitwiseAnd => a & b,
            Op::BitwiseOr => a | b,
            Op::BitwiseXor => a ^ b,
            Op::Not => !a,
            _ => return None,
        }))
    }

    fn operands(&self, left: Id, right: Id) -> Vec<u32> {
        if matches!(self.opcode.0, Op::SNegate | Op::Not) { vec![left.0] } else { vec![left.0, right.0] }
    }

    /// Replaces the constant at `operand`. `build` gets the type and the two operands, and makes the
    /// value of applying the operation `times` times.
    fn hide(
        &self,
        edit: &mut Edit<'_>,
        operand: Operand,
        times: u32,
        build: impl FnOnce(&mut Edit<'_>, Id, Id, Id) -> Option<Id>,
    ) -> Option<()> {
        let constant = ConstantUse::find(edit, operand)?;
        let width = if constant.scalar == Scalar::Bool { 32 } else { constant.scalar.width() };
        let scalar = Scalar::Int { width, signed: self.signed };
        let is_shader = edit.cx.features.is_shader();
        let result = (0..times).try_fold(self.left.0, |left, _| self.evaluate(scalar, left, is_shader))?;

        let ty = edit.ty(scalar, constant.count())?;
        let (left, right) = (edit.constant(ty, self.left.0)?, edit.constant(ty, self.right.0)?);
        let computed = build(edit, ty, left, right)?;
        let missing: Vec<u64> = constant.lanes.iter().map(|lane| lane.wrapping_sub(result)).collect();
        let missing = edit.constant_of(ty, &missing)?;
        let sum_ty = if matches!(constant.scalar, Scalar::Int { .. }) { constant.ty } else { ty };
        let sum = edit.value(Op::IAdd, sum_ty, &[computed.0, missing.0])?;
        let synonym = match constant.scalar {
            Scalar::Int { .. } => sum,
            Scalar::Float { .. } => edit.value(Op::Bitcast, constant.ty, &[sum.0])?,
            Scalar::Bool => {
                let one = edit.constant(ty, 1)?;
                edit.value(Op::IEqual, constant.ty, &[sum.0, one.0])?
            }
        };
        constant.replace(edit, synonym)
    }

    /// Adds a function that applies the operation to its two parameters, of type `ty`.
    fn function(&self, edit: &mut Edit<'_>, ty: Id) -> Option<Id> {
        let signature = edit.declare(Op::TypeFunction, Id::NONE, &[ty.0; 3])?;
        let [id, a, b, label, result] = edit.fresh_ids()?;
        let module = edit.module_mut();
        module.create(Op::Function, ty, id, &[0, signature.0]);
        let params = [a, b].map(|param| module.create(Op::FunctionParameter, ty, param, &[])).into();
        module.create(Op::Label, Id::NONE, label, &[]);
        let insts = vec![
            module.create(self.opcode.0, ty, result, &self.operands(a, b)),
            module.create_statement(Op::ReturnValue, &[result.0]),
        ];
        let end = module.create_statement(Op::FunctionEnd, &[]);
        module.functions.push(Function {
            id,
            params,
            blocks: vec![Block { label, insts }],
            end,
            opaque: false,
        });
        Some(id)
    }

    fn hide_in_place(&self, edit: &mut Edit<'_>, operand: Operand) -> Option<()> {
        self.hide(edit, operand, 1, |edit, ty, left, right| {
            edit.value(self.opcode.0, ty, &self.operands(left, right))
        })
    }
}

record! {
    /// Computes a constant by integer arithmetic.
    HideInArithmetic { operand: Operand, computation: Computation }
}

impl Rewrite for HideInArithmetic {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Computation::pick(pick, &[ARITHMETIC]).map(|(operand, computation)| Self { operand, computation })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        require(ARITHMETIC.contains(&self.computation.opcode.0))?;
        self.computation.hide_in_place(edit, self.operand)
    }
}

record! {
    /// Computes a constant by a shift or a bitwise operation.
    HideInBitwise { operand: Operand, computation: Computation }
}

impl Rewrite for HideInBitwise {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Computation::pick(pick, &[SHIFTS, LOGIC]).map(|(operand, computation)| Self { operand, computation })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        require(!ARITHMETIC.contains(&self.computation.opcode.0))?;
        self.computation.hide_in_place(edit, self.operand)
    }
}

record! {
    /// Computes a constant from an `OpSpecConstantOp`.
    HideInSpecConstantOp { operand: Operand, computation: Computation }
}

impl Rewrite for HideInSpecConstantOp {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Computation::pick(pick, ANY).map(|(operand, computation)| Self { operand, computation })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Self { operand, computation } = self;
        computation.hide(edit, *operand, 1, |edit, ty, left, right| {
            let words = [vec![computation.opcode.0 as u32], computation.operands(left, right)].concat();
            edit.global(Op::SpecConstantOp, ty, &words)
        })
    }
}

record! {
    /// Computes a constant in a counted loop, which applies the operation on each trip.
    HideInLoop { operand: Operand, computation: Computation, trips: u32 }
}

impl Rewrite for HideInLoop {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Computation::pick(pick, ANY).map(|(operand, computation)| Self {
            operand,
            computation,
            trips: 1 + pick.below(4),
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Self { operand, computation, trips } = self;
        require((1..=MOST_TRIPS).contains(trips) && edit.cx.can_cut(edit.cx.find_use(*operand)?.point))?;
        computation.hide(edit, *operand, *trips, |edit, ty, left, right| {
            let (uint, boolean) = (edit.ty(Scalar::U32, 1)?, edit.ty(Scalar::Bool, 1)?);
            let (zero, one) = (edit.constant(uint, 0)?, edit.constant(uint, 1)?);
            let limit = edit.constant(uint, (*trips).into())?;
            let [header, latch, merge, next_count, next_value] = edit.fresh_ids()?;
            let entry = edit.label();
            edit.fall_into(header)?;
            let count = edit.value(Op::Phi, uint, &[zero.0, entry.0, next_count.0, latch.0])?;
            let value = edit.value(Op::Phi, ty, &[left.0, entry.0, next_value.0, latch.0])?;
            let goes_on = edit.value(Op::ULessThan, boolean, &[count.0, limit.0])?;
            edit.statement(Op::LoopMerge, &[merge.0, latch.0, 0])?;
            edit.end_block(Op::BranchConditional, &[goes_on.0, latch.0, merge.0], latch)?;
            edit.define(next_value, computation.opcode.0, ty, &computation.operands(value, right))?;
            edit.define(next_count, Op::IAdd, uint, &[count.0, one.0])?;
            edit.end_block(Op::Branch, &[header.0], merge)?;
            Some(value)
        })
    }
}

record! {
    /// Computes a constant in a new function, which gets the operands as arguments.
    HideInCall { operand: Operand, computation: Computation }
}

impl Rewrite for HideInCall {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        Computation::pick(pick, ANY).map(|(operand, computation)| Self { operand, computation })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Self { operand, computation } = self;
        computation.hide(edit, *operand, 1, |edit, ty, left, right| {
            let function = computation.function(edit, ty)?;
            edit.value(Op::FunctionCall, ty, &[function.0, left.0, right.0])
        })
    }
}
