//! A use of a constant, and the ways to put something equal in its place.

use spirv::Op;

use crate::fuzz::edit::Edit;
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Operand;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::{Scalar, Use};
use crate::ir::Id;

/// A use of a settled scalar or vector constant.
pub(super) struct ConstantUse {
    used: Use,
    pub ty: Id,
    pub scalar: Scalar,
    pub lanes: Vec<u64>,
}

impl ConstantUse {
    pub fn pick(pick: &mut Picker<'_>) -> Option<Operand> {
        let cx = pick.cx;
        Some(pick.operand(|value, _| cx.module.is_constant(value) && cx.constant_lanes(value).is_some())?.0)
    }

    /// Finds the use, and puts the cursor before it.
    pub fn find(edit: &mut Edit<'_>, operand: Operand) -> Option<Self> {
        let used = edit.cx.find_use(operand)?;
        let ty = edit.cx.module.type_of(used.value);
        edit.seek(used.point);
        Some(ConstantUse {
            used,
            ty,
            scalar: edit.cx.shape(ty)?.0,
            lanes: edit.cx.constant_lanes(used.value)?,
        })
    }

    pub fn count(&self) -> u32 {
        self.lanes.len() as u32
    }

    /// Puts `synonym` in the constant's place.
    pub fn replace(&self, edit: &mut Edit<'_>, synonym: Id) -> Option<()> {
        edit.learn(Fact::Synonym { synonym, value: self.used.value });
        edit.replace(self.used, synonym)
    }

    /// Replaces the constant by a selection on the scalar `condition`, whose value is `outcome`.
    pub fn guard(&self, edit: &mut Edit<'_>, mut condition: Id, outcome: bool) -> Option<()> {
        if self.scalar == Scalar::Bool && self.lanes == [u64::from(outcome)] {
            return self.replace(edit, condition);
        }
        if self.count() > 1 {
            let ty = edit.ty(Scalar::Bool, self.count())?;
            condition = edit.value(Op::CompositeConstruct, ty, &vec![condition.0; self.lanes.len()])?;
        }
        // A high bit, so that choosing the wrong one is beyond any tolerance.
        let flipped = 1 << self.scalar.width().saturating_sub(3);
        let other =
            edit.constant_of(self.ty, &self.lanes.iter().map(|lane| lane ^ flipped).collect::<Vec<_>>())?;
        let (right, wrong) = (self.used.value, edit.irrelevant(other)?);
        let (yes, no) = if outcome { (right, wrong) } else { (wrong, right) };
        let chosen = edit.value(Op::Select, self.ty, &[condition.0, yes.0, no.0])?;
        self.replace(edit, chosen)
    }

    /// Guards the constant with a test that `value`, of type `scalar`, has these bits.
    pub fn guard_equal(&self, edit: &mut Edit<'_>, mut value: Id, scalar: Scalar, bits: u64) -> Option<()> {
        let uint = edit.ty(Scalar::unsigned(scalar.width()), 1)?;
        if matches!(scalar, Scalar::Float { .. }) {
            value = edit.value(Op::Bitcast, uint, &[value.0])?;
        }
        let (expected, boolean) = (edit.constant(uint, bits)?, edit.ty(Scalar::Bool, 1)?);
        let is_equal = edit.value(Op::IEqual, boolean, &[value.0, expected.0])?;
        self.guard(edit, is_equal, true)
    }
}
