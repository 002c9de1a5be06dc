//! Operand layouts and properties per opcode, in constant time.
//!
//! Layouts are derived from rspirv's tables when first asked for. What those tables do not say
//! is stated in [`properties`] and [`mod@facts`].

pub(crate) mod enumerants;
mod extended;
mod facts;
mod layout;
pub(crate) mod names;
mod properties;
mod shape;

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand};
use spirv::{Capability, Op};

pub use extended::ExtSet;
pub use facts::Facts;
pub(crate) use facts::{Effect, facts, is_terminator};
pub(crate) use layout::{Context, Flaw, Layout, Operand, walk};
pub(crate) use properties::{Places, Section, names_code};
pub(crate) use rspirv::grammar::OperandKind as Kind;
pub(crate) use shape::{IdMask, Shape};

/// What the grammar says about one opcode.
#[derive(Debug)]
pub(crate) struct OpInfo {
    pub op: Op,
    /// The name without its `Op` prefix.
    pub name: &'static str,
    pub has_type: bool,
    pub has_result: bool,
    /// The operands that follow the result type and the result.
    pub operands: &'static [LogicalOperand],
    /// Any one of these enables the opcode.
    pub capabilities: &'static [Capability],
    /// Any one of these enables the opcode, in versions that lack it.
    pub extensions: &'static [&'static str],
    /// Where the instruction goes when it stands outside a function.
    pub section: Option<Section>,
    /// Where it can stand without starting or ending anything.
    pub places: Places,
    pub effect: Effect,
    pub is_type: bool,
    /// Whether it declares a type or a constant.
    pub is_declaration: bool,
    pub shape: Shape,
}

/// Every known opcode, indexed by number.
pub(crate) struct Table {
    /// Opcodes are sparse, so they index this small vector of positions in `infos`.
    positions: Vec<u16>,
    infos: Vec<OpInfo>,
}

static TABLE: LazyLock<Table> = LazyLock::new(Table::derive);

impl Table {
    fn derive() -> Self {
        let mut table = Table { positions: Vec::new(), infos: Vec::new() };
        for entry in INSTRUCTION_TABLE.iter() {
            let op = entry.opcode;
            let has = |kind| entry.operands.iter().any(|operand| operand.kind == kind);
            let (has_type, has_result) = (has(Kind::IdResultType), has(Kind::IdResult));
            let operands = &entry.operands[usize::from(has_type) + usize::from(has_result)..];
            if table.positions.len() <= op as usize {
                table.positions.resize(op as usize + 1, u16::MAX);
            }
            table.positions[op as usize] = table.infos.len() as u16;
            table.infos.push(OpInfo {
                op,
                name: entry.opname,
                has_type,
                has_result,
                operands,
                capabilities: entry.capabilities,
                extensions: entry.extensions,
                section: Section::of(op),
                places: Places::of(op),
                effect: facts::Row::of(op as u16).effect,
                is_type: properties::declares_type(op) && has_result,
                is_declaration: properties::declares_type(op) || op.is_constant(),
                shape: Shape::of(operands),
            });
        }
        table
    }

    /// The entry for `opcode`, unless it is newer than our grammar.
    #[inline]
    pub fn get(&self, opcode: u16) -> Option<&OpInfo> {
        self.infos.get(usize::from(*self.positions.get(usize::from(opcode))?))
    }

    /// Every entry, by rising opcode.
    pub fn iter(&self) -> impl Iterator<Item = &OpInfo> {
        self.infos.iter()
    }
}

/// The table of core opcodes.
#[inline]
pub(crate) fn table() -> &'static Table {
    &TABLE
}

/// The entry for `op`.
#[inline]
pub(crate) fn info(op: Op) -> &'static OpInfo {
    table().get(op as u16).expect("`Op` and the table come from one grammar")
}

/// An opcode as assembly spells it: `OpIAdd`, or its number if it is unknown.
pub(crate) fn opcode_name(opcode: u16) -> String {
    match table().get(opcode) {
        Some(info) => format!("Op{}", info.name),
        None => format!("opcode {opcode}"),
    }
}

/// The number of words that the string at the start of `words` takes, if it is terminated.
pub(crate) fn string_words(words: &[u32]) -> Option<usize> {
    Some(words.iter().position(|word| word.to_le_bytes().contains(&0))? + 1)
}

/// The bytes of the string at the start of `words`, without its terminator.
pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// The string at the start of `words`. Bytes that are not UTF-8 are replaced.
pub(crate) fn decode_string(words: &[u32]) -> String {
    String::from_utf8_lossy(&string_bytes(words).collect::<Vec<_>>()).into_owned()
}

/// The string that `words` are, unless it is not UTF-8 or is padded with something other than zeros.
pub(crate) fn exact_string(words: &[u32]) -> Option<String> {
    let text = String::from_utf8(string_bytes(words).collect()).ok()?;
    (words.last()? >> (8 * (text.len() % 4)) == 0).then_some(text)
}

/// Appends `bytes` as a terminated string literal.
pub(crate) fn encode_string(bytes: &[u8], words: &mut Vec<u32>) {
    let (whole, rest) = bytes.as_chunks::<4>();
    words.extend(whole.iter().copied().map(u32::from_le_bytes));
    words.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
}
