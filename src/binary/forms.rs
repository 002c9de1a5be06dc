//! The *form* of a short instruction: all that its first word, the opcode and the length, says of it.

use spirv::Op;

use crate::grammar::{self, Classified, Facts, IdMask, OpInfo, Places};
use crate::ir::Record;

/// An instruction has a form if it is shorter than this, and its opcode is below [`OPCODES`].
pub(super) const WORDS: usize = 8;
const OPCODES: usize = 256;

/// What the reader has to do for an instruction.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It has a result and a result type.
    Value,
    /// The same, with a literal of one word.
    Number,
    /// It has a result but no result type.
    Declaration,
    /// It has neither.
    Statement,
    /// A value or a statement in which an operand decides which of the later words are ids.
    Irregular,
    Phi,
    Merge,
    Label,
    Terminator,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Form {
    /// Its record, but for the result, the result type and the position.
    pub record: Record,
    /// Where it can stand. That is nowhere if the first word does not say enough.
    pub places: Places,
    pub role: Role,
}

static FORMS: [[Form; OPCODES]; WORDS] = {
    let mut forms = [[Form::NONE; OPCODES]; WORDS];
    let mut index = 0;
    while index < WORDS * OPCODES {
        let (count, opcode) = (index / OPCODES, index % OPCODES);
        if let Some(info) = grammar::table().get(opcode as u16) {
            forms[count][opcode] = Form::new(info, count);
        }
        index += 1;
    }
    forms
};

impl Form {
    const NONE: Form = Form { record: Record::NONE, places: Places::NONE, role: Role::Statement };

    /// The form of an instruction that starts with `word`.
    #[inline(always)]
    pub fn of(word: u32) -> Option<&'static Form> {
        let has_form = word & !((WORDS as u32 - 1) << 16 | (OPCODES as u32 - 1)) == 0;
        has_form.then(|| &FORMS[(word >> 16) as usize][word as usize % OPCODES])
    }

    const fn new(info: &OpInfo, count: usize) -> Form {
        let Some(len) = count.checked_sub(1 + info.has_type as usize + info.has_result as usize) else {
            return Form::NONE;
        };
        let (places, is_terminator) = (info.places, info.facts.contains(Facts::TERMINATOR));
        let (role, places, ids) = match (info.op, info.shape.ids(len)) {
            (Op::Constant | Op::SpecConstant, Some(ids)) if len == 1 => (Role::Number, places, ids),
            (Op::Phi, _) if len % 2 == 0 => (Role::Phi, places, IdMask::FULL.truncated(len)),
            (Op::SelectionMerge, Some(ids)) => (Role::Merge, places, ids),
            (Op::Label, Some(ids)) => (Role::Label, Places::AFTER_BLOCK, ids),
            (_, Some(ids)) if is_terminator => (Role::Terminator, Places::BLOCK, ids),
            (Op::Constant | Op::SpecConstant | Op::FunctionCall, _) => return Form::NONE,
            (_, Some(ids)) if info.has_type => (Role::Value, places, ids),
            (_, Some(ids)) if info.has_result => (Role::Declaration, places, ids),
            (_, Some(ids)) => (Role::Statement, places, ids),
            (_, None) if info.has_type == info.has_result => (Role::Irregular, places, IdMask::EMPTY),
            (_, None) => return Form::NONE,
        };
        let record = Record::new(info, Classified { ids, effect: info.effect, unknown: None });
        Form { record: Record { len: len as u16, ..record }, places, role }
    }
}
