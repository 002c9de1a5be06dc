//! The last value seen under each key.
//!
//! The walk is in preorder, so a value that does not dominate the current block will not dominate a
//! later one. It is simply overwritten, and nothing needs undoing on the way up the tree.

use std::hash::Hasher;
use std::ops::Range;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Slot;
use rustc_hash::FxHasher;

use super::writes::Time;
use crate::analysis::BlockIndex;
use crate::ir::{Function, Id};

/// A value, with where and when it was seen.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub value: Id,
    pub block: BlockIndex,
    pub time: Time,
}

struct Entry {
    hash: u64,
    key: Range<usize>,
    known: Known,
}

#[derive(Default)]
pub(super) struct Table {
    entries: HashTable<Entry>,
    /// The keys of all entries, and then the current one.
    words: Vec<u32>,
    current: usize,
}

impl Table {
    /// Empties the table for a walk over `function`.
    pub fn reset(&mut self, function: &Function) {
        let size: usize = function.blocks.iter().map(|block| block.insts.len()).sum();
        if (size..=4 * size + 64).contains(&self.entries.capacity()) {
            self.entries.clear();
        } else {
            self.entries = HashTable::with_capacity(size);
        }
        self.current = 0;
        self.words.clear();
        self.words.reserve(6 * size);
    }

    /// Starts the current key, which is what the caller appends.
    #[inline]
    pub fn start_key(&mut self) -> &mut Vec<u32> {
        self.words.truncate(self.current);
        &mut self.words
    }

    /// What is known under the current key.
    #[inline]
    pub fn find(&self) -> Option<Known> {
        let key = &self.words[self.current..];
        self.entries.find(hash(key), |entry| self.words[entry.key.clone()] == *key).map(|entry| entry.known)
    }

    /// Gives what is known under the current key if it `is_usable`, and otherwise enters `known`.
    #[inline]
    pub fn find_or_set(&mut self, known: Known, is_usable: impl FnOnce(Known) -> bool) -> Option<Known> {
        let key = self.current..self.words.len();
        let hash = hash(&self.words[key.clone()]);
        let is_equal =
            |entry: &Entry| entry.hash == hash && self.words[entry.key.clone()] == self.words[key.clone()];
        match self.entries.entry(hash, is_equal, |entry| entry.hash) {
            Slot::Occupied(mut slot) => {
                if is_usable(slot.get().known) {
                    return Some(slot.get().known);
                }
                slot.get_mut().known = known;
            }
            Slot::Vacant(slot) => {
                self.current = key.end;
                slot.insert(Entry { hash, key, known });
            }
        }
        None
    }
}

#[inline]
fn hash(key: &[u32]) -> u64 {
    let mut hasher = FxHasher::default();
    key.iter().for_each(|&word| hasher.write_u32(word));
    hasher.finish()
}
