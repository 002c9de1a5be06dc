//! The *form* of a short instruction: all that its first word, the opcode and the length, says of it.

use spirv::Op;

use crate::grammar::{self, Classified, Facts, IdMask, OpInfo, Places};
use crate::ir::Record;

/// An instruction has a form if it is shorter than this, and its opcode is below [`OPCODES`].
pub(super) const WORDS: usize = 8;
const OPCODES: usize = 256;

/// What the reader has to do for an instruction. The most frequent patterns of ids have a role each, in
/// which checking them takes no loop.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It has a result and a result type.
    Value,
    /// A value whose only id is its first operand.
    Unary,
    /// A value whose only ids are its first two operands.
    Binary,
    /// A value whose operand is a literal of one word.
    Number,
    /// It has a result but no result type.
    Declaration,
    /// It has neither.
    Statement,
    /// A statement whose only ids are its first two operands.
    Store,
    /// A value or a statement in which an operand decides which of the later words are ids.
    Irregular,
    /// A name or a decoration, in which the target is the only id unless the decoration brings one.
    Annotation,
    /// A phi with two parents.
    Phi,
    SelectionMerge,
    LoopMerge,
    Label,
    Branch,
    BranchConditional,
    /// A terminator that names no label.
    Exit,
}

impl Role {
    /// The role of an instruction whose `ids` are all values or types.
    const fn of_plain(info: &OpInfo, ids: IdMask) -> Role {
        const ONE: IdMask = IdMask::first(1);
        const TWO: IdMask = IdMask::first(2);
        match (info.has_type, info.has_result, ids) {
            (true, _, ONE) => Role::Unary,
            (true, _, TWO) => Role::Binary,
            (true, ..) => Role::Value,
            (_, true, _) => Role::Declaration,
            _ if info.facts.contains(Facts::TERMINATOR) => Role::Exit,
            (.., TWO) => Role::Store,
            _ => Role::Statement,
        }
    }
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
        let (role, ids) = match (info.op, len, info.shape.ids(len)) {
            (Op::Constant | Op::SpecConstant, 1, Some(ids)) => (Role::Number, ids),
            (Op::Constant | Op::SpecConstant, ..) => return Form::NONE,
            (Op::Name | Op::Decorate, 2.., _) | (Op::MemberName | Op::MemberDecorate, 3.., _) => {
                (Role::Annotation, IdMask::first(1))
            }
            (Op::Phi, 4, _) => (Role::Phi, IdMask::first(4)),
            (Op::SelectionMerge, _, Some(ids)) => (Role::SelectionMerge, ids),
            (Op::LoopMerge, 3, _) => (Role::LoopMerge, IdMask::first(2)),
            (Op::Label, _, Some(ids)) => (Role::Label, ids),
            (Op::Branch, _, Some(ids)) => (Role::Branch, ids),
            (Op::BranchConditional, _, Some(ids)) => (Role::BranchConditional, ids),
            _ if info.names_code => return Form::NONE,
            (.., Some(ids)) => (Role::of_plain(info, ids), ids),
            (.., None) if info.has_type == info.has_result => (Role::Irregular, IdMask::EMPTY),
            (.., None) => return Form::NONE,
        };
        let places = match role {
            Role::Label => Places::AFTER_BLOCK,
            Role::Branch | Role::BranchConditional | Role::Exit => Places::BLOCK,
            _ => info.places,
        };
        let record = Record::new(info, Classified { ids, effect: info.effect, unknown: None });
        Form { record: Record { len: len as u16, ..record }, places, role }
    }
}
