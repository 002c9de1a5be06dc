//! Reading and making scalar constants.

use spirv::Op;

use super::{Id, Module, Type};

impl Module {
    /// Whether `id` is a constant whose value is settled: neither specializable nor `OpUndef`.
    /// A composite may still have undefined constituents.
    #[inline]
    pub(crate) fn is_constant(&self, id: Id) -> bool {
        matches!(
            self.def(id).op(),
            Op::ConstantTrue
                | Op::ConstantFalse
                | Op::Constant
                | Op::ConstantComposite
                | Op::ConstantNull
                | Op::ConstantCompositeReplicateEXT
        )
    }

    /// The value of a settled boolean constant.
    #[inline]
    pub(crate) fn bool_constant(&self, id: Id) -> Option<bool> {
        let def = self.def(id);
        match def.op() {
            Op::ConstantTrue => Some(true),
            Op::ConstantFalse => Some(false),
            Op::ConstantNull if self.ty(def.ty()) == Type::Bool => Some(false),
            _ => None,
        }
    }

    /// The bits of a settled integer constant, extended with zeros from the width of its type.
    #[inline]
    pub(crate) fn int_constant(&self, id: Id) -> Option<u64> {
        self.integer(id).map(|(bits, ..)| bits)
    }

    /// The value of a settled integer constant, read with the signedness of its type.
    #[inline]
    pub(crate) fn int_value(&self, id: Id) -> Option<i128> {
        let (bits, width, is_signed) = self.integer(id)?;
        Some(if is_signed { sign_extend(bits, width).into() } else { bits.into() })
    }

    /// The bits of a settled integer constant, its width, and whether its type is signed.
    #[inline(always)]
    fn integer(&self, id: Id) -> Option<(u64, u32, bool)> {
        let def = Some(self.def(id)).filter(|def| matches!(def.op(), Op::Constant | Op::ConstantNull))?;
        let ty = self.def(def.ty());
        match (ty.op(), ty.operands(), def.operands()) {
            (Op::TypeInt, &[32, signed], &[word]) => Some((word.into(), 32, signed != 0)),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), signed], words) => {
                Some((literal_bits(words) & u64::MAX >> (64 - width), width, signed != 0))
            }
            _ => None,
        }
    }

    /// The opcode and operands that declare a boolean, integer or float constant from its bits.
    ///
    /// Zero is an `OpConstant` too, as struct indices and scopes must be.
    pub(crate) fn encode_scalar(&self, ty: Id, bits: u64) -> Option<(Op, Literal)> {
        let (width, signed) = match self.ty(ty) {
            Type::Bool => {
                return Some((if bits != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, Literal::new()));
            }
            Type::Int { width, signed } => (width, signed),
            Type::Float(format) => (format.width(), false),
            _ => return None,
        };
        let bits = if signed { sign_extend(bits, width) as u64 } else { bits & u64::MAX >> (64 - width) };
        let words = [bits as u32, (bits >> 32) as u32];
        Some((Op::Constant, Literal::from_buf_and_len(words, width.div_ceil(32) as usize)))
    }

    /// The boolean, integer or float constant of type `ty` with these bits, added if it is new.
    /// `None` if `ty` is no such type.
    pub fn scalar_constant(&mut self, ty: Id, bits: u64) -> Option<Id> {
        let declaration = self.def(ty);
        if matches!(
            (declaration.op(), declaration.operands()),
            (Op::TypeInt, [32, _]) | (Op::TypeFloat, [32])
        ) {
            return Some(self.intern(Op::Constant, ty, &[bits as u32]));
        }
        let (op, literal) = self.encode_scalar(ty, bits)?;
        Some(self.intern(op, ty, &literal))
    }

    /// The member at `path` of a composite constant or an `OpUndef`, as an id of its own. The
    /// members of a specialization composite may be specializable themselves.
    pub(crate) fn constant_member(&mut self, mut constant: Id, path: &[u32]) -> Option<Id> {
        for &index in path {
            let def = self.def(constant);
            if u64::from(index) >= self.member_count(def.ty())? {
                return None;
            }
            constant = match def.op() {
                Op::ConstantComposite | Op::SpecConstantComposite => {
                    Id(*def.operands().get(index as usize)?)
                }
                Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => def.id(0),
                Op::Undef => self.undef(self.member_type(def.ty(), index)?),
                Op::ConstantNull => {
                    let ty = self.member_type(def.ty(), index)?;
                    self.scalar_constant(ty, 0).unwrap_or_else(|| self.intern(Op::ConstantNull, ty, &[]))
                }
                _ => return None,
            };
        }
        Some(constant)
    }

    /// The constant, specializable or not, that all of `ids` are.
    pub(crate) fn common_constant(&self, ids: impl IntoIterator<Item = Id>) -> Option<Id> {
        let mut ids = ids.into_iter();
        ids.next().filter(|&first| self.def(first).op().is_constant() && ids.all(|id| id == first))
    }

    /// The module-scope `OpUndef` of type `ty`, added if it is new.
    pub(crate) fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }
}

/// The words of a numeric literal, low word first.
pub(crate) type Literal = smallvec::SmallVec<[u32; 2]>;

/// The first two words of a numeric literal as one number; no words give zero.
#[inline]
pub(crate) fn literal_bits(words: &[u32]) -> u64 {
    match *words {
        [] => 0,
        [low] => low.into(),
        [low, high, ..] => u64::from(high) << 32 | u64::from(low),
    }
}

/// The low `width` bits of `bits` as a signed number.
#[inline]
pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}
