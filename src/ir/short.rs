//! A copy of a short instruction, which most are. Its fixed size spares loops and checks of bounds.

use super::{Id, Inst, InstId, Module, Record};
use crate::grammar::IdMask;

/// The most words, with the opcode.
const WORDS: usize = 8;

/// All the words of an instruction.
pub(crate) struct ShortInst {
    words: [u32; WORDS],
    len: usize,
    /// Its type, its result and the ids among its operands.
    ids: IdMask,
}

impl ShortInst {
    /// A copy of `inst`, unless that is too long or at the very end of its arena.
    #[inline(always)]
    pub fn of(inst: Inst<'_>) -> Option<Self> {
        let (record, lead) = (inst.record, inst.record.lead());
        let len = lead as usize + usize::from(record.len);
        let words = *inst.words.get((record.at - lead) as usize..)?.first_chunk().filter(|_| len <= WORDS)?;
        Some(ShortInst { words, len, ids: record.ids.with_lead(lead) })
    }

    /// Appends it with what `number` gives in place of each id, from first to last.
    #[inline(always)]
    pub fn append_renumbered(mut self, words: &mut Vec<u32>, mut number: impl FnMut(Id) -> u32) {
        let start = words.len();
        words.extend_from_slice(&self.words);
        let copy = &mut words[start..][..WORDS];
        while let Some(at) = self.ids.pop() {
            copy[at % WORDS] = number(Id(copy[at % WORDS]));
        }
        words.truncate(start + self.len);
    }

    #[inline(always)]
    pub fn append_to(&self, words: &mut Vec<u32>) {
        let end = words.len() + self.len;
        words.extend_from_slice(&self.words);
        words.truncate(end);
    }
}

/// A copy of a short instruction that has a type and a result, on its way into another module.
pub(crate) struct ShortValue<'m> {
    words: [u32; WORDS],
    model: &'m Record,
}

impl<'m> ShortValue<'m> {
    /// The opcode, the type and the result.
    const LEAD: usize = 3;

    /// A copy of `inst`, unless that is no value, too long, or at the very end of its arena.
    #[inline(always)]
    pub fn of(inst: Inst<'m>) -> Option<Self> {
        let model = inst.record;
        if model.ty == Id::NONE || usize::from(model.len) > WORDS - Self::LEAD {
            return None;
        }
        Some(ShortValue { words: *inst.words.get(model.at as usize - Self::LEAD..)?.first_chunk()?, model })
    }

    /// The result of the instruction that it is a copy of.
    #[inline(always)]
    pub fn origin(&self) -> Id {
        self.model.result
    }

    #[inline(always)]
    pub fn ty(&self) -> Id {
        Id(self.words[1])
    }

    #[inline(always)]
    pub fn set_type(&mut self, ty: Id) {
        self.words[1] = ty.0;
    }

    #[inline(always)]
    pub fn operands(&self) -> &[u32] {
        &self.words[Self::LEAD..][..self.model.len.into()]
    }

    /// Passes each id among the operands through `map`.
    #[inline(always)]
    pub fn map_ids(&mut self, mut map: impl FnMut(Id) -> Id) {
        let mut ids = self.model.ids;
        while let Some(at) = ids.pop() {
            let word = &mut self.words[(Self::LEAD + at) % WORDS];
            *word = map(Id(*word)).0;
        }
    }

    /// Makes it an instruction of `module` with a fresh result, and gives that.
    #[inline(always)]
    pub fn create_in(&self, module: &mut Module) -> Id {
        let (result, at) = (module.fresh_id(), module.words.len() + Self::LEAD);
        module.words.extend_from_slice(&self.words);
        module.words[at - 1] = result.0;
        module.words.truncate(at + usize::from(self.model.len));
        module.defs[result] = InstId(module.records.len() as u32);
        module.records.push(Record { ty: self.ty(), result, at: at as u32, ..*self.model });
        result
    }
}
