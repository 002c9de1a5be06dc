//! What earlier instructions say about the operands of later ones.

use rustc_hash::FxHashMap;
use spirv::Op;

use super::number::NumberType;
use crate::grammar::{self, ExtSet, OpInfo};
use crate::ir::{Id, Module};

/// An instruction with a known opcode, split as the grammar splits it.
#[derive(Clone, Copy)]
pub(super) struct Parts<'w> {
    pub info: &'static OpInfo,
    pub ty: Option<Id>,
    pub result: Option<Id>,
    pub operands: &'w [u32],
}

impl<'w> Parts<'w> {
    /// Splits the words of one instruction, unless its opcode is unknown or it lacks its result.
    pub fn of(words: &'w [u32]) -> Option<Self> {
        let info = grammar::table().get(words[0] as u16)?;
        let lead = 1 + usize::from(info.has_type) + usize::from(info.has_result);
        let operands = words.get(lead..)?;
        let (ty, result) =
            (info.has_type.then(|| Id(words[1])), info.has_result.then(|| Id(words[lead - 1])));
        Some(Parts { info, ty, result, operands })
    }
}

/// The definitions that literals and extended instructions depend on.
pub(super) trait Scope {
    /// The number type that `id` is, or that it has.
    fn number_type(&self, id: Id) -> Option<NumberType>;

    /// The extended instruction set that `id` imports.
    fn set(&self, id: Id) -> ExtSet;
}

/// The scope of a stream of instructions. The assembler and the disassembler each feed one the
/// same words, so that what one writes the other can read.
#[derive(Default)]
pub(super) struct Seen {
    numbers: FxHashMap<Id, NumberType>,
    sets: FxHashMap<Id, ExtSet>,
}

impl Seen {
    pub fn note(&mut self, Parts { info, ty, result, operands }: Parts<'_>) {
        let Some(result) = result else { return };
        if info.op == Op::ExtInstImport {
            self.sets.insert(result, ExtSet::from_name(&grammar::decode_string(operands)));
        }
        if let Some(number) = NumberType::declared(info.op, operands).or_else(|| self.number_type(ty?)) {
            self.numbers.insert(result, number);
        }
    }
}

impl Scope for Seen {
    fn number_type(&self, id: Id) -> Option<NumberType> {
        self.numbers.get(&id).copied()
    }

    fn set(&self, id: Id) -> ExtSet {
        self.sets.get(&id).copied().unwrap_or(ExtSet::Unknown)
    }
}

impl Scope for Module {
    fn number_type(&self, id: Id) -> Option<NumberType> {
        let ty = self.def(self.def(id).result_type().unwrap_or(id));
        NumberType::declared(ty.op(), ty.operands())
    }

    fn set(&self, id: Id) -> ExtSet {
        self.ext_set(id)
    }
}
