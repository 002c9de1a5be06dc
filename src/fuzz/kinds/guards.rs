//! Constants hidden behind a condition whose outcome we know: a selection between the constant and
//! an irrelevant value.

use std::cmp::Ordering::{Equal, Greater, Less};

use spirv::Op;

use super::Rewrite;
use super::constant_use::ConstantUse;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::{Bits, Opcode, Operand};
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::ir::sign_extend;

/// The binary32 number with these bits, if every implementation treats it alike. They may flush
/// denormals, and assume that there are no infinities or NaNs.
fn portable_float(bits: u64) -> Option<f32> {
    Some(f32::from_bits(bits as u32)).filter(|&x| x.is_normal() || x == 0.0)
}

fn pick_float(pick: &mut Picker<'_>) -> Bits {
    let quarters = pick.bits().0 as i32 as f32 / 4.0;
    Bits(if pick.flip() { quarters } else { -quarters }.to_bits().into())
}

record! {
    /// Guards a constant with a comparison of two binary32 numbers, or of two 32-bit integers.
    HideInComparison { operand: Operand, opcode: Opcode, left: Bits, right: Bits }
}

impl Rewrite for HideInComparison {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let operand = ConstantUse::pick(pick)?;
        let op =
            pick.one_of((Op::IEqual as u32..=Op::FUnordGreaterThanEqual as u32).filter_map(Op::from_u32))?;
        let number = if op >= Op::FOrdEqual { pick_float } else { |pick: &mut Picker<'_>| pick.bits() };
        let left = number(pick);
        let right = if pick.below(3) == 0 { left } else { number(pick) };
        Some(Self { operand, opcode: Opcode(op), left, right })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        use Op::*;
        let (op, a, b) = (self.opcode.0, self.left.0, self.right.0);
        let (scalar, order) = match op {
            _ if op >= FOrdEqual => (Scalar::F32, portable_float(a)?.partial_cmp(&portable_float(b)?)?),
            SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => {
                (Scalar::U32, (a as i32).cmp(&(b as i32)))
            }
            _ => (Scalar::U32, (a as u32).cmp(&(b as u32))),
        };
        let outcome = match op {
            IEqual | FOrdEqual | FUnordEqual => order == Equal,
            INotEqual | FOrdNotEqual | FUnordNotEqual => order != Equal,
            ULessThan | SLessThan | FOrdLessThan | FUnordLessThan => order == Less,
            UGreaterThan | SGreaterThan | FOrdGreaterThan | FUnordGreaterThan => order == Greater,
            ULessThanEqual | SLessThanEqual | FOrdLessThanEqual | FUnordLessThanEqual => order != Greater,
            UGreaterThanEqual | SGreaterThanEqual | FOrdGreaterThanEqual | FUnordGreaterThanEqual => {
                order != Less
            }
            _ => return None,
        };
        let constant = ConstantUse::find(edit, self.operand)?;
        let (left, right, boolean) =
            (edit.scalar(scalar, a)?, edit.scalar(scalar, b)?, edit.ty(Scalar::Bool, 1)?);
        let condition = edit.value(op, boolean, &[left.0, right.0])?;
        constant.guard(edit, condition, outcome)
    }
}

record! {
    /// Guards a constant with a conversion of `source`. One side is an integer of this width and
    /// signedness; the other is binary32, or for `OpSConvert` and `OpUConvert` a 32-bit result.
    HideInConversion { operand: Operand, opcode: Opcode, width: u32, signed: bool, source: Bits }
}

impl Rewrite for HideInConversion {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        use Op::*;
        let operand = ConstantUse::pick(pick)?;
        let opcode =
            pick.opcode(&[ConvertSToF, ConvertUToF, ConvertFToS, ConvertFToU, SConvert, UConvert])?;
        let source =
            if matches!(opcode.0, ConvertFToS | ConvertFToU) { pick_float(pick) } else { pick.bits() };
        let signed = pick.cx.features.is_shader() && pick.flip();
        Some(Self { operand, opcode, width: pick.one_of([8, 16, 32, 32, 32, 64])?, signed, source })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Self { operand, opcode: Opcode(op), width, signed, source: Bits(source) } = *self;
        require(matches!(width, 8 | 16 | 32 | 64))?;
        let int = Scalar::Int { width, signed };
        // The opcode decides how an integer is read, whatever its type says.
        let read = |bits: u64| match op {
            Op::ConvertSToF | Op::ConvertFToS | Op::SConvert => i128::from(sign_extend(bits, width)),
            _ => int.truncate(bits).into(),
        };
        let (from, to, result) = match op {
            Op::SConvert | Op::UConvert if width != 32 => (int, Scalar::U32, read(source) as u64),
            Op::ConvertSToF | Op::ConvertUToF => {
                let float = read(source) as f32;
                require(float as i128 == read(source))?;
                (int, Scalar::F32, float.to_bits().into())
            }
            Op::ConvertFToS | Op::ConvertFToU if op == Op::ConvertFToS || !signed => {
                let whole = portable_float(source)? as i128;
                require(read(whole as u64) == whole)?;
                (Scalar::F32, int, whole as u64)
            }
            _ => return None,
        };
        let constant = ConstantUse::find(edit, operand)?;
        let (source, ty) = (edit.scalar(from, source)?, edit.ty(to, 1)?);
        let converted = edit.value(op, ty, &[source.0])?;
        constant.guard_equal(edit, converted, to, result)
    }
}

record! {
    /// Guards a constant with a test that a square has a clear bit 1, as every square does. The number is a
    /// new specialization constant, so the test stays, and with it the dead code that the constant fenced off.
    HideInSquare { operand: Operand, spec_id: u32, default: u32 }
}

impl Rewrite for HideInSquare {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let decides_a_branch =
            |value, point| cx.inst(point).op() == Op::BranchConditional && cx.module.is_constant(value);
        let condition = if pick.below(4) == 0 { None } else { pick.operand(decides_a_branch) };
        let operand = condition.map(|(operand, _)| operand).or_else(|| ConstantUse::pick(pick))?;
        Some(Self { operand, spec_id: cx.free_spec_id()?, default: pick.bits().0 as u32 })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (constant, uint) = (ConstantUse::find(edit, self.operand)?, edit.ty(Scalar::U32, 1)?);
        let number = edit.spec_constant(self.spec_id, Op::SpecConstant, uint, &[self.default])?;
        let (square, two) = (edit.value(Op::IMul, uint, &[number.0; 2])?, edit.constant(uint, 2)?);
        let bit = edit.value(Op::BitwiseAnd, uint, &[square.0, two.0])?;
        constant.guard_equal(edit, bit, Scalar::U32, 0)
    }
}
