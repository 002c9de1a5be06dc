//! A copy of a short instruction, which most are. Its fixed size spares loops and checks of bounds.

use super::{Id, Inst};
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

    /// The same with what `number` gives in place of each id, from first to last.
    #[inline(always)]
    pub fn renumbered(mut self, mut number: impl FnMut(Id) -> u32) -> Self {
        while let Some(at) = self.ids.pop() {
            self.words[at % WORDS] = number(Id(self.words[at % WORDS]));
        }
        self
    }

    #[inline(always)]
    pub fn append_to(&self, words: &mut Vec<u32>) {
        let end = words.len() + self.len;
        words.extend_from_slice(&self.words);
        words.truncate(end);
    }
}
