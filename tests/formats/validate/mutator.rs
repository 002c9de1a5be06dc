//! Changes one word of a module at a time: to a small id, or to another opcode or enumerant.

use std::collections::BTreeMap;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

pub struct Mutator<'w> {
    words: &'w [u32],
    /// The offsets of the instructions, and the same by opcode.
    starts: Vec<usize>,
    by_opcode: Vec<Vec<usize>>,
}

impl<'w> Mutator<'w> {
    pub fn new(words: &'w [u32]) -> Self {
        let next = |&at: &usize| Some(at + (words[at] >> 16) as usize).filter(|&next| next < words.len());
        let starts: Vec<usize> = std::iter::successors(Some(5), next).collect();
        let mut by_opcode = BTreeMap::<u16, Vec<usize>>::new();
        starts.iter().for_each(|&at| by_opcode.entry(words[at] as u16).or_default().push(at));
        Mutator { words, starts, by_opcode: by_opcode.into_values().collect() }
    }

    /// The offset of a word, and another value for it. Half of the time, every opcode of the module
    /// is as likely to be hit as any other, so that loads and names do not hide the rest.
    pub fn change(&self, rng: &mut TestRng) -> (usize, u32) {
        let mut below = |limit: usize| rng.next_u32() as usize % limit;
        let starts = if below(2) == 0 { &self.starts } else { &self.by_opcode[below(self.by_opcode.len())] };
        let start = starts[below(starts.len())];
        let at = start + below((self.words[start] >> 16) as usize);
        let (old, bound) = (self.words[at], self.words[3] as usize);
        let nearby = old.wrapping_add(below(17) as u32).wrapping_sub(8);
        let opcode = |opcode: u32| old & 0xffff_0000 | opcode & 0xffff;
        let new = match (at == start, below(8)) {
            (true, 0..3) => opcode(below(410) as u32),
            (true, 3) => opcode(self.words[self.starts[below(self.starts.len())]]),
            (true, _) => opcode(nearby),
            (false, 0) => below(12) as u32,
            (false, 1 | 2) => below(64) as u32,
            (false, 3 | 4) => below(bound) as u32,
            (false, 5) => nearby,
            // What another instruction with this opcode has in the same place is the likeliest to pass.
            (false, _) => {
                let like: Vec<_> =
                    self.starts.iter().filter(|&&other| self.words[other] == self.words[start]).collect();
                self.words[like[below(like.len())] + at - start]
            }
        };
        if new == old { self.change(rng) } else { (at, new) }
    }
}
