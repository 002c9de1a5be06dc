//! Integers and floats of every width, with arithmetic that does not depend on the host.

pub(crate) mod elementary;
mod float;
mod text;
mod wide;

pub use float::Float;
pub(crate) use text::{float_from_f64, parse_float};
pub(crate) use wide::Wide;

use crate::ir::{FloatFormat, Id, Module, Type, sign_extend};

/// The low `width` bits, for a width up to 64.
#[inline]
pub(crate) fn mask(width: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - width)
}

/// What a scalar is. Signedness is no part of it: the opcode decides that (§2.2.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Int(u32),
    Float(FloatFormat),
}

impl Kind {
    #[inline(always)]
    pub fn of(module: &Module, ty: Id) -> Option<Kind> {
        Self::of_common(module.def(ty)).or_else(|| Self::decode(module, ty))
    }

    /// What `declaration` declares, if that is one of the three types that most scalars have.
    #[inline(always)]
    pub fn of_common(declaration: crate::ir::Inst<'_>) -> Option<Kind> {
        match (declaration.op(), declaration.operand_count()) {
            (spirv::Op::TypeInt, 2) if declaration.word(0) == 32 => Some(Kind::Int(32)),
            (spirv::Op::TypeFloat, 1) if declaration.word(0) == 32 => Some(Kind::Float(FloatFormat::F32)),
            (spirv::Op::TypeBool, _) => Some(Kind::Bool),
            _ => None,
        }
    }

    fn decode(module: &Module, ty: Id) -> Option<Kind> {
        match module.ty(ty) {
            Type::Bool => Some(Kind::Bool),
            Type::Int { width, .. } => Some(Kind::Int(width)),
            Type::Float(format) => Some(Kind::Float(format)),
            _ => None,
        }
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Kind::Bool => 1,
            Kind::Int(width) => width,
            Kind::Float(format) => format.width(),
        }
    }

    #[inline]
    pub fn truncate(self, bits: u64) -> u64 {
        bits & mask(self.width())
    }
}

/// An integer of 8 to 64 bits, neither signed nor unsigned until it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    bits: u64,
    width: u32,
}

impl Int {
    #[inline]
    pub(crate) fn new(bits: u64, width: u32) -> Int {
        Int { bits: bits & mask(width), width }
    }

    /// The number of bits.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The value, read as unsigned.
    pub fn unsigned(self) -> u64 {
        self.bits
    }

    /// The value, read as two's complement.
    pub fn signed(self) -> i64 {
        sign_extend(self.bits, self.width)
    }

    /// The value, read as `sign` says.
    pub fn read(self, sign: Sign) -> i128 {
        match sign {
            Sign::Signed => self.signed().into(),
            Sign::Unsigned => self.bits.into(),
        }
    }
}

/// How an opcode reads an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// As two's complement.
    Signed,
    /// As never negative.
    Unsigned,
}

impl Sign {
    /// The least and greatest integers of this width, which is 1 to 64.
    pub fn limits(self, width: u32) -> (i128, i128) {
        match self {
            Sign::Signed => (-1 << (width - 1), (1 << (width - 1)) - 1),
            Sign::Unsigned => (0, (1 << width) - 1),
        }
    }

    /// The integer of this width that is nearest to `value`.
    pub fn saturate(self, value: i128, width: u32) -> i128 {
        let (least, greatest) = self.limits(width);
        value.clamp(least, greatest)
    }

    /// Whether an integer of this width can hold `value`.
    pub fn fits(self, value: i128, width: u32) -> bool {
        self.saturate(value, width) == value
    }
}
