//! How a record names instructions, operands, opcodes and bits.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use spirv::Op;

use crate::grammar;
use crate::ir::Id;

/// Names an instruction in a function, whether it has a result or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Descriptor {
    pub(super) base: Id,
    pub(super) opcode: Opcode,
    pub(super) skip: u32,
}

impl Descriptor {
    /// The instruction with `opcode` that follows `skip` others with it, counting in layout order
    /// from the label or instruction that defines `base`. The base itself counts.
    pub fn new(base: Id, opcode: Op, skip: u32) -> Self {
        Descriptor { base, opcode: Opcode(opcode), skip }
    }
}

/// Names one id operand, by its position among the words after the instruction's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Operand {
    pub of: Descriptor,
    pub index: u32,
}

/// An opcode, stored as assembly spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Opcode(pub Op);

impl Serialize for Opcode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&grammar::opcode_name(self.0 as u16))
    }
}

impl<'de> Deserialize<'de> for Opcode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let info = name.strip_prefix("Op").and_then(grammar::names::opcode);
        Ok(Opcode(info.ok_or_else(|| D::Error::custom(format_args!("`{name}` is not an opcode")))?.op))
    }
}

/// The bits of a scalar, stored as a hexadecimal string: many JSON tools round large numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bits(pub u64);

impl Serialize for Bits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Bits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let bits = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        bits.map(Bits)
            .ok_or_else(|| D::Error::custom(format_args!("`{text}` is not 0x and up to 16 hex digits")))
    }
}
