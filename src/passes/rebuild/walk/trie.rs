//! Persistent maps from small numbers to words. A copy is free, and two maps that have a common ancestor
//! are compared in the time that their differences take.

const BITS: u32 = 3;
const FAN_OUT: usize = 1 << BITS;

/// One map. A key that was never set has the value zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Trie {
    root: u32,
    /// The number of levels above the leaves.
    height: u32,
}

/// The nodes of all maps. The first is empty, and stands for every empty subtree.
pub(super) struct Forest {
    nodes: Vec<[u32; FAN_OUT]>,
    /// The nodes before this one may be shared, and are copied before they are changed.
    frozen: u32,
}

impl Default for Forest {
    fn default() -> Self {
        let mut nodes = Vec::with_capacity(128);
        nodes.push([0; FAN_OUT]);
        Forest { nodes, frozen: 1 }
    }
}

#[inline]
fn digit(key: u32, level: u32) -> usize {
    (key >> (BITS * level)) as usize % FAN_OUT
}

impl Trie {
    #[inline]
    fn covers(self, key: u32) -> bool {
        key.unbounded_shr(BITS * (self.height + 1)) == 0
    }
}

impl Forest {
    /// Keeps every map as it is now. Call this before keeping a copy of one.
    #[inline]
    pub fn freeze(&mut self) {
        self.frozen = self.nodes.len() as u32;
    }

    #[inline]
    pub fn get(&self, trie: Trie, key: u32) -> u32 {
        let step = |node: u32, level| self.nodes[node as usize][digit(key, level)];
        if trie.covers(key) { (0..trie.height + 1).rev().fold(trie.root, step) } else { 0 }
    }

    #[inline]
    pub fn set(&mut self, trie: &mut Trie, key: u32, value: u32) {
        while !trie.covers(key) {
            self.grow(trie);
        }
        trie.root = self.own(trie.root);
        let mut node = trie.root as usize;
        for level in (1..trie.height + 1).rev() {
            let child = self.own(self.nodes[node][digit(key, level)]);
            self.nodes[node][digit(key, level)] = child;
            node = child as usize;
        }
        self.nodes[node][digit(key, 0)] = value;
    }

    /// A node with the contents of `node` that may be changed.
    #[inline]
    fn own(&mut self, node: u32) -> u32 {
        if node >= self.frozen {
            return node;
        }
        self.nodes.push(self.nodes[node as usize]);
        self.nodes.len() as u32 - 1
    }

    fn grow(&mut self, trie: &mut Trie) {
        trie.height += 1;
        if trie.root != 0 {
            let parent = self.own(0);
            self.nodes[parent as usize][0] = std::mem::replace(&mut trie.root, parent);
        }
    }

    /// Appends the keys under which two maps differ, in rising order.
    pub fn differences(&mut self, mut a: Trie, mut b: Trie, keys: &mut Vec<u32>) {
        while a.height != b.height {
            self.grow(if a.height < b.height { &mut a } else { &mut b });
        }
        self.compare([a.root, b.root], a.height, 0, keys);
    }

    fn compare(&self, nodes: [u32; 2], level: u32, prefix: u32, keys: &mut Vec<u32>) {
        if nodes[0] == nodes[1] {
            return;
        }
        let [a, b] = nodes.map(|node| &self.nodes[node as usize]);
        for at in (0..FAN_OUT).filter(|&at| a[at] != b[at]) {
            let key = prefix << BITS | at as u32;
            match level.checked_sub(1) {
                Some(below) => self.compare([a[at], b[at]], below, key, keys),
                None => keys.push(key),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frozen_copy_keeps_its_values() {
        let (mut forest, mut map) = (Forest::default(), Trie::default());
        forest.set(&mut map, 3, 30);
        forest.freeze();
        let copy = map;
        [(3, 31), (700, 7), (u32::MAX, 9)]
            .into_iter()
            .for_each(|(key, value)| forest.set(&mut map, key, value));
        assert_eq!([3, 700, u32::MAX].map(|key| forest.get(copy, key)), [30, 0, 0]);
        assert_eq!([3, 700, u32::MAX, 4].map(|key| forest.get(map, key)), [31, 7, 9, 0]);
        let mut keys = Vec::new();
        forest.differences(copy, map, &mut keys);
        assert_eq!(keys, [3, 700, u32::MAX]);
    }
}
