//! Preconditions on operands, as bit sets that are cheap to test.

use std::ops::BitOr;

use spirv::Op;

use super::number::{Float, Kind, mask};
use crate::ir::{Id, Inst, Module, literal_bits};

/// What a rule asks of one operand. Join alternatives with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern(u64);

impl Pattern {
    /// Anything.
    pub const ANY: Pattern = Pattern(u64::MAX);
    /// A constant that cannot be specialized. A composite may have undefined constituents.
    pub const CONSTANT: Pattern = Pattern(1);
    /// A scalar or vector of 0, +0.0 or false.
    pub const ZERO: Pattern = Pattern(1 << 1);
    /// A scalar or vector of 1 or true, or of 1.0 in f16, f32 or f64.
    pub const ONE: Pattern = Pattern(1 << 2);
    /// A scalar or vector of integers with every bit set, or of true.
    pub const ONES: Pattern = Pattern(1 << 3);
    /// `OpUndef`.
    pub const UNDEF: Pattern = Pattern(1 << 4);
    /// The same id as the operand before it, and not `OpUndef`, which may differ at each use.
    pub const SAME: Pattern = Pattern(1 << 5);
    /// No operand at all.
    pub const ABSENT: Pattern = Pattern(1 << 6);
    /// Anything but a constant.
    pub const VARIABLE: Pattern = Pattern(u64::MAX << Self::FIRST_OP | Self::UNDEF.0);

    const FIRST_OP: u32 = 8;

    /// The result of an instruction with one of these opcodes.
    ///
    /// Opcodes share bits, so this lets a few others through: a rule still takes the operand apart
    /// with [`Site::operands_of`](super::Site::operands_of).
    pub const fn result_of(ops: &[Op]) -> Pattern {
        match ops {
            [] => Pattern(0),
            [op, rest @ ..] => Pattern(Self::of_op(*op).0 | Self::result_of(rest).0),
        }
    }

    #[inline]
    const fn of_op(op: Op) -> Pattern {
        Pattern(1 << (Self::FIRST_OP + op as u32 % (64 - Self::FIRST_OP)))
    }

    /// Whether an operand with these `facts` matches.
    #[inline]
    pub(crate) fn accepts(self, facts: Pattern) -> bool {
        self.0 & facts.0 != 0
    }

    /// Every pattern that `id` matches. `previous` is the operand before it.
    #[inline(always)]
    pub(crate) fn facts(module: &Module, id: Id, previous: Id) -> Pattern {
        let def = module.def(id);
        let facts = match def.op() {
            Op::Nop => return Self::ABSENT,
            Op::Undef => return Self::UNDEF,
            Op::Constant => Self::of_literal(module, def),
            Op::ConstantTrue
            | Op::ConstantFalse
            | Op::ConstantNull
            | Op::ConstantComposite
            | Op::ConstantCompositeReplicateEXT => Self::of_constant(module, def),
            op => Self::of_op(op),
        };
        if id == previous { facts | Self::SAME } else { facts }
    }

    /// Most literals are neither 0, 1 nor -1 in any type, which spares looking the type up.
    #[inline(always)]
    fn of_literal(module: &Module, def: Inst<'_>) -> Pattern {
        const FLOAT_ONES: [u64; 3] = [0x3c00, 1f32.to_bits() as u64, 1f64.to_bits()];
        let bits = literal_bits(def.operands());
        if bits == 0 {
            return Self::CONSTANT | Self::ZERO;
        }
        if bits != 1 && bits & 0xff != 0xff && !FLOAT_ONES.contains(&bits) {
            return Self::CONSTANT;
        }
        Self::of_special_literal(module, def, bits)
    }

    fn of_special_literal(module: &Module, def: Inst<'_>, bits: u64) -> Pattern {
        match Kind::of(module, def.ty()) {
            Some(Kind::Int(_)) if bits == 1 => Self::CONSTANT | Self::ONE,
            Some(Kind::Int(width)) if !bits & mask(width) == 0 => Self::CONSTANT | Self::ONES,
            Some(Kind::Float(format)) if bits == Float::one(format).bits() => Self::CONSTANT | Self::ONE,
            _ => Self::CONSTANT,
        }
    }

    fn of_constant(module: &Module, def: Inst<'_>) -> Pattern {
        let of_scalar = |def: Inst<'_>| match def.op() {
            Op::Constant => Self::of_literal(module, def),
            Op::ConstantTrue => Self::ONE | Self::ONES,
            Op::ConstantFalse | Op::ConstantNull => Self::ZERO,
            _ => Self::CONSTANT,
        };
        Self::CONSTANT
            | match def.operands() {
                _ if Kind::of(module, module.lanes(def.ty()).0).is_none() => Self::CONSTANT,
                [] => of_scalar(def),
                lanes => {
                    Pattern(lanes.iter().fold(u64::MAX, |all, &id| all & of_scalar(module.def(Id(id))).0))
                }
            }
    }
}

impl BitOr for Pattern {
    type Output = Pattern;

    #[inline]
    fn bitor(self, other: Pattern) -> Pattern {
        Pattern(self.0 | other.0)
    }
}
