//! Constant values, apart from their types.

use std::fmt::Write;

use smallvec::SmallVec;
use spirv::{Capability, Op};

use super::lanes::Scalar;
use super::number::{Float, Kind};
use crate::ir::{Id, Module, Type, sign_extend};

/// A constant. Its type is known from where it is used.
///
/// Aggregates that the module already has are referred to and not copied, so a value is small
/// however large or deeply shared its constant is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// A boolean, integer or float, as its bits extended with zeros.
    Bits(u64),
    /// One value for each member; for a cooperative matrix, the one that fills it.
    Composite(Vec<Value>),
    /// A composite whose members are all this value.
    Replicated(Box<Value>),
    /// A composite constant of the module.
    Declared(Id),
    /// `OpConstantNull`.
    Null,
    /// `OpUndef`.
    Undef,
}

impl Value {
    /// The most members that one fold spells out where the module did not. It keeps a chain of
    /// inserts into a large array from taking quadratic space.
    pub(crate) const MAX_EXPANSION: usize = 256;

    /// The value of `id`, if it is `OpUndef` or a constant that cannot be specialized.
    #[inline]
    pub fn of(module: &Module, id: Id) -> Option<Value> {
        Some(match module.def(id).op() {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => Value::Bits(Scalar::of(module, id)?.bits),
            Op::ConstantComposite | Op::ConstantCompositeReplicateEXT => Value::Declared(id),
            Op::ConstantNull => Value::Null,
            Op::Undef => Value::Undef,
            _ => return None,
        })
    }

    /// Member `index` of a composite. The caller checks the index against the type.
    pub fn member(&self, module: &Module, index: u32) -> Option<Value> {
        match self {
            Value::Bits(_) => None,
            Value::Composite(members) => members.get(index as usize).cloned(),
            Value::Replicated(member) => Some((**member).clone()),
            Value::Declared(id) => {
                let def = module.def(*id);
                let at = if def.op() == Op::ConstantComposite { index as usize } else { 0 };
                Value::of(module, Id(*def.operands().get(at)?))
            }
            Value::Null | Value::Undef => Some(self.clone()),
        }
    }

    /// Every member of a composite of type `ty`, unless there are too many to spell out.
    pub fn members(&self, module: &Module, ty: Id) -> Option<Vec<Value>> {
        let count = module.member_count(ty).filter(|&count| count <= Self::MAX_EXPANSION as u64)?;
        (0..count as u32).map(|index| self.member(module, index)).collect()
    }

    /// The id of this value as a constant of type `ty`, which is added to the module if it is new.
    ///
    /// `None` if the value does not have the type's shape, or would not fit in an instruction.
    pub fn intern(&self, module: &mut Module, ty: Id) -> Option<Id> {
        match self {
            Value::Bits(bits) => module.scalar_constant(ty, *bits),
            Value::Declared(id) => (module.type_of(*id) == ty).then_some(*id),
            Value::Undef => Some(module.undef(ty)),
            Value::Null => {
                module.scalar_constant(ty, 0).or_else(|| Some(module.intern(Op::ConstantNull, ty, &[])))
            }
            Value::Composite(members) => {
                if constituent_count(module, ty)? != members.len() as u64
                    || members.len() > Module::MAX_OPERANDS
                {
                    return None;
                }
                let mut ids = SmallVec::<[u32; 16]>::new();
                for (index, member) in (0..).zip(members) {
                    ids.push(member.intern(module, module.member_type(ty, index)?)?.0);
                }
                Some(module.intern(Op::ConstantComposite, ty, &ids))
            }
            Value::Replicated(member) => {
                let count = constituent_count(module, ty).unwrap_or(u64::MAX);
                let (op, count) = match count {
                    17.. if module.declares(Capability::ReplicatedCompositesEXT) => {
                        (Op::ConstantCompositeReplicateEXT, 1)
                    }
                    _ if count > Module::MAX_OPERANDS as u64 => return None,
                    _ => (Op::ConstantComposite, count as usize),
                };
                let member = member.intern(module, module.member_type(ty, 0)?)?;
                Some(module.intern(op, ty, &SmallVec::<[u32; 16]>::from_elem(member.0, count)))
            }
        }
    }
}

/// The number of operands of an `OpConstantComposite` of type `ty`.
pub(crate) fn constituent_count(module: &Module, ty: Id) -> Option<u64> {
    match module.ty(ty) {
        Type::CooperativeMatrix { .. } => Some(1),
        _ => module.member_count(ty),
    }
}

/// A constant as a person would write it, such as `(1.5, -0.0)`; any other id as `%7`. A large
/// one is cut short.
pub(crate) fn describe(module: &Module, id: Id) -> String {
    let mut text = String::new();
    write_constant(module, id, &mut text);
    text
}

/// Each level of recursion adds to `text`, whose length therefore bounds it.
fn write_constant(module: &Module, id: Id, text: &mut String) {
    const LIMIT: usize = 160;
    let def = module.def(id);
    let value = match Value::of(module, id) {
        Some(Value::Null) if Kind::of(module, def.ty()).is_some() => Some(Value::Bits(0)),
        value => value,
    };
    // Writing to a string cannot fail.
    let _ = match (value, module.ty(def.ty())) {
        (Some(Value::Bits(bits)), Type::Int { width, signed: true }) => {
            write!(text, "{}", sign_extend(bits, width))
        }
        (Some(Value::Bits(bits)), Type::Float(format)) => write!(text, "{}", Float::from_bits(format, bits)),
        (Some(Value::Bits(bits)), Type::Bool) => write!(text, "{}", bits != 0),
        (Some(Value::Bits(bits)), _) => write!(text, "{bits}"),
        (Some(Value::Null), _) => write!(text, "null"),
        (Some(Value::Undef), _) => write!(text, "undef"),
        (Some(_), _) => {
            text.push_str(if def.op() == Op::ConstantComposite { "(" } else { "(all " });
            for (index, member) in def.ids().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                if text.len() > LIMIT {
                    text.push_str("...");
                    break;
                }
                write_constant(module, member, text);
            }
            write!(text, ")")
        }
        (None, _) => write!(text, "{id}"),
    };
}
