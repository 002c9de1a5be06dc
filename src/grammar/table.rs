//! All that is known of each core opcode, in one table that the compiler fills.

use rspirv::grammar::LogicalOperand;
use spirv::{Capability, Op};

use super::base::{self, Class, Instruction};
use super::facts::Row;
use super::{Effect, Facts, Kind, Places, Section, Shape, names_code, newer};

/// What the grammar says about one opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpInfo {
    /// [`Op::Nop`] for a [`newer`] opcode.
    pub op: Op,
    pub opcode: u16,
    /// Whether [`Op`] has no value for it.
    pub is_newer: bool,
    /// The name without its `Op` prefix.
    pub name: &'static str,
    pub has_type: bool,
    pub has_result: bool,
    /// The operands that follow the result type and the result.
    pub operands: &'static [LogicalOperand],
    /// Any one of these enables the opcode, and so does any of [`newer::capabilities`].
    pub capabilities: &'static [Capability],
    /// Any one of these enables the opcode, in versions that lack it.
    pub extensions: &'static [&'static str],
    /// Where the instruction goes when it stands outside a function.
    pub section: Option<Section>,
    /// Where it can stand without starting or ending anything.
    pub places: Places,
    pub effect: Effect,
    pub facts: Facts,
    pub is_type: bool,
    /// Whether it declares a type or a constant.
    pub is_declaration: bool,
    /// Whether one of its operands must be a label or a function.
    pub names_code: bool,
    pub shape: Shape,
}

impl OpInfo {
    const fn of(instruction: &Instruction) -> Self {
        let &Instruction { op, opcode, name, class, capabilities, extensions, .. } = instruction;
        let (has_type, has_result, operands) = match newer::operands(instruction) {
            [LogicalOperand { kind: Kind::IdResultType, .. }, _, rest @ ..] => (true, true, rest),
            [LogicalOperand { kind: Kind::IdResult, .. }, rest @ ..] => (false, true, rest),
            all => (false, false, all),
        };
        let Row { effect, facts } = Row::of(opcode);
        OpInfo {
            op,
            opcode,
            is_newer: opcode != op as u16,
            name,
            has_type,
            has_result,
            operands,
            capabilities,
            extensions,
            section: Section::of(instruction),
            places: Places::of(instruction, facts),
            effect,
            facts,
            is_type: matches!(class, Class::Type) && has_result,
            is_declaration: matches!(class, Class::Type | Class::Constant),
            names_code: names_code(op),
            shape: Shape::of(operands),
        }
    }
}

const COUNT: usize = base::INSTRUCTIONS.len() + newer::INSTRUCTIONS.len();
const HIGHEST: usize = newer::F_DOT4_MIX_ACC32_VALVE as usize;

/// Every known opcode, indexed by number.
pub(crate) struct Table {
    /// Opcodes are sparse, so they index these positions in `infos`.
    positions: [u16; HIGHEST + 1],
    infos: [OpInfo; COUNT],
}

static TABLE: Table = {
    let mut table =
        Table { positions: [u16::MAX; HIGHEST + 1], infos: [OpInfo::of(&base::INSTRUCTIONS[0]); COUNT] };
    let mut position = 0;
    while position < COUNT {
        let info = OpInfo::of(match position.checked_sub(base::INSTRUCTIONS.len()) {
            None => &base::INSTRUCTIONS[position],
            Some(position) => &newer::INSTRUCTIONS[position],
        });
        assert!(table.positions[info.opcode as usize] == u16::MAX, "rspirv has an opcode of `newer` now");
        table.positions[info.opcode as usize] = position as u16;
        table.infos[position] = info;
        position += 1;
    }
    table
};

impl Table {
    /// The entry for `opcode`, unless it is newer than our grammar.
    #[inline]
    pub const fn get(&self, opcode: u16) -> Option<&OpInfo> {
        if opcode as usize > HIGHEST {
            return None;
        }
        let position = self.positions[opcode as usize] as usize;
        if position < COUNT { Some(&self.infos[position]) } else { None }
    }

    /// Every entry: those that [`Op`] has by rising opcode, and then the newer ones.
    pub fn iter(&self) -> impl Iterator<Item = &OpInfo> {
        self.infos.iter()
    }
}

/// The table of core opcodes.
#[inline]
pub(crate) const fn table() -> &'static Table {
    &TABLE
}

/// The entry for `op`.
#[inline]
pub(crate) fn info(op: Op) -> &'static OpInfo {
    table().get(op as u16).expect("`Op` and the table come from one grammar")
}
