//! A module as words. An untouched instruction comes out as it went in.

use super::HEADER_WORDS;
use crate::ir::{InstId, Module, ShortInst};

impl Module {
    /// The module as words.
    pub fn to_words(&self) -> Vec<u32> {
        let mut writer =
            Writer { module: self, words: Vec::with_capacity(self.input_len as usize + 8), highest_id: 0 };
        writer.words.resize(HEADER_WORDS, 0);
        self.visit_instructions(|insts| writer.write(insts));
        let Writer { mut words, highest_id, .. } = writer;
        let header = &self.header;
        let bound = header.bound.max(highest_id + 1);
        words[..HEADER_WORDS].copy_from_slice(&[
            spirv::MAGIC_NUMBER,
            header.version.0,
            header.generator,
            bound,
            header.schema,
        ]);
        words
    }

    /// The module as little-endian bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        super::bytes_from_words(&self.to_words())
    }
}

struct Writer<'m> {
    module: &'m Module,
    words: Vec<u32>,
    highest_id: u32,
}

impl Writer<'_> {
    #[inline(always)]
    fn write(&mut self, insts: &[InstId]) {
        for &inst in insts {
            let inst = self.module.inst(inst);
            match ShortInst::of(inst) {
                Some(short) => short.append_to(&mut self.words),
                None => self.words.extend_from_slice(&self.module.words[inst.span()]),
            }
            self.highest_id = self.highest_id.max(inst.result().0);
        }
    }
}
