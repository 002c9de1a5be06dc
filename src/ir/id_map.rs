//! Tables that are indexed by id.
//!
//! Real modules number their ids densely, so a table is a vector. But a module may have a few ids
//! in the millions, which must not cost a vector that long. So the vector covers a *prefix* of the ids,
//! and the others spill into a hash table until they are dense enough for the prefix to take them in,
//! as in Lua's tables (Ierusalimschy et al., "The Implementation of Lua 5.0", §4).

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::{Id, Module};

/// The prefix may be this long before any id has spilled.
const FREE_PREFIX: usize = 1 << 17;

/// One id may double the prefix, and add this many places.
const LEAP: usize = 1 << 12;

/// Ids are dense if one in this many is in use. The prefix grows by as many places for each that has spilled.
const PLACES_PER_ID: usize = 32;

impl Module {
    /// The bound of the ids that are worth a place in a vector, with which to make an [`IdMap`]. It is
    /// [`Module::bound`] unless the ids are sparse.
    #[inline]
    pub(crate) fn dense_bound(&self) -> u32 {
        let most = (self.records.len() * PLACES_PER_ID).min(FREE_PREFIX).max(2 * self.records.len());
        (self.bound() as usize).min(most) as u32
    }
}

/// A value for every id. Those never set read as the default, so a table outlives new ids.
#[derive(Debug, Default)]
pub(crate) struct IdMap<T> {
    prefix: Vec<T>,
    /// The values of ids beyond the prefix.
    spilled: FxHashMap<Id, T>,
    default: T,
}

impl<T: Clone> Clone for IdMap<T> {
    fn clone(&self) -> Self {
        IdMap { prefix: self.prefix.clone(), spilled: self.spilled.clone(), default: self.default.clone() }
    }

    /// Unlike the derived one, this keeps the memory.
    fn clone_from(&mut self, source: &Self) {
        self.prefix.clone_from(&source.prefix);
        self.spilled.clone_from(&source.spilled);
    }
}

impl<T: Clone + Default> IdMap<T> {
    /// A table with room for the ids below `bound`, which are dense, as those below a [`Module::dense_bound`] are.
    pub fn new(bound: u32) -> Self {
        // The slack saves moving the table for the first few fresh ids.
        let mut prefix = Vec::with_capacity((bound + bound / 8 + 32) as usize);
        prefix.resize(bound as usize, T::default());
        IdMap { prefix, ..IdMap::default() }
    }

    /// Makes room as [`IdMap::new`] does.
    #[inline]
    pub fn reserve(&mut self, bound: u32) {
        if self.prefix.len() < bound as usize {
            self.extend_prefix(bound as usize + 32);
        }
    }

    /// Makes room for the ids below `bound`, of which about `count` are in use.
    pub fn reserve_for(&mut self, bound: u32, count: usize) {
        self.extend_prefix((bound as usize).min(count.saturating_mul(PLACES_PER_ID)).max(self.prefix.len()));
    }

    /// Gives every id the default again, and keeps the memory.
    pub fn clear(&mut self) {
        self.prefix.clear();
        self.spilled.clear();
    }

    #[cold]
    fn place_beyond_prefix(&mut self, id: Id) -> &mut T {
        let index = id.0 as usize;
        if index < FREE_PREFIX.min(2 * self.prefix.len() + LEAP) && self.spilled.is_empty() {
            self.prefix.resize(index + 32, T::default());
        } else if self.spilled.len() == self.spilled.capacity() {
            self.take_in_dense_ids();
        }
        match self.prefix.get_mut(index) {
            Some(value) => value,
            None => self.spilled.entry(id).or_default(),
        }
    }

    /// Extends the prefix as far as the ids that have spilled pay for.
    fn take_in_dense_ids(&mut self) {
        let mut ids: Vec<Id> = self.spilled.keys().copied().collect();
        ids.sort_unstable();
        let start = self.prefix.len();
        let ends = (1..).map(|count| start + count * PLACES_PER_ID);
        let paid_for = ids.iter().zip(ends).filter(|&(id, end)| (id.0 as usize) < end);
        if let Some((_, end)) = paid_for.last() {
            self.extend_prefix(end);
        }
        // This much room puts off the next look until it is paid for too.
        self.spilled.reserve(self.spilled.len() + 8);
    }

    fn extend_prefix(&mut self, len: usize) {
        self.prefix.resize(len, T::default());
        for (id, value) in self.spilled.extract_if(|id, _| (id.0 as usize) < len) {
            self.prefix[id.0 as usize] = value;
        }
    }
}

impl<T> IdMap<T> {
    /// The number of values that it has memory for.
    pub fn capacity(&self) -> usize {
        self.prefix.capacity() + self.spilled.capacity()
    }

    /// The values of the lowest ids, as far as they are dense and below `bound`.
    #[inline]
    pub fn prefix_mut(&mut self, bound: u32) -> &mut [T] {
        let len = self.prefix.len().min(bound as usize);
        &mut self.prefix[..len]
    }

    /// The highest id whose value `is_set`.
    pub fn last(&self, is_set: impl Fn(&T) -> bool) -> Option<Id> {
        let spilled = self.spilled.iter().filter(|(_, value)| is_set(value)).map(|(&id, _)| id).max();
        spilled.or_else(|| Some(Id(self.prefix.iter().rposition(is_set)? as u32)))
    }

    #[inline]
    fn beyond_prefix(&self, id: Id) -> &T {
        if self.spilled.is_empty() { seldom(&self.default) } else { self.look_up(id) }
    }

    #[cold]
    #[inline(never)]
    fn look_up(&self, id: Id) -> &T {
        self.spilled.get(&id).unwrap_or(&self.default)
    }
}

impl<T: Copy + Default> IdMap<T> {
    /// A function from an id to its value. In a sweep it is quicker than indexing, since it holds the
    /// table's bounds in registers.
    #[inline(always)]
    pub fn reader(&self) -> impl Fn(Id) -> T + Copy + '_ {
        let prefix = self.prefix.as_slice();
        move |id| prefix.get(id.0 as usize).copied().unwrap_or_else(|| *self.beyond_prefix(id))
    }
}

impl<T> Index<Id> for IdMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        self.prefix.get(id.0 as usize).unwrap_or_else(|| self.beyond_prefix(id))
    }
}

/// Has the compiler branch around `value`, which is quicker than choosing it without a branch.
#[cold]
#[inline]
fn seldom<T>(value: T) -> T {
    value
}

impl<T: Clone + Default> IndexMut<Id> for IdMap<T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut T {
        let index = id.0 as usize;
        if index >= self.prefix.len() { self.place_beyond_prefix(id) } else { &mut self.prefix[index] }
    }
}

/// A set of ids.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdSet(IdMap<bool>);

impl IdSet {
    /// An empty set, with room as for [`IdMap::new`].
    pub fn new(bound: u32) -> Self {
        IdSet(IdMap::new(bound))
    }

    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.0[id]
    }

    /// Whether nothing has ever been inserted, in a set that was made without room.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.prefix.is_empty() && self.0.spilled.is_empty()
    }

    /// The members, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = Id> + '_ {
        let prefix = (0..).map(Id).zip(&self.0.prefix);
        let spilled = self.0.spilled.iter().map(|(&id, is_member)| (id, is_member));
        prefix.chain(spilled).filter_map(|(id, &is_member)| is_member.then_some(id))
    }

    /// Adds `id`, and says whether it was absent.
    #[inline]
    pub fn insert(&mut self, id: Id) -> bool {
        !std::mem::replace(&mut self.0[id], true)
    }

    #[inline]
    pub fn remove(&mut self, id: Id) {
        self.0[id] = false;
    }
}

impl FromIterator<Id> for IdSet {
    fn from_iter<I: IntoIterator<Item = Id>>(ids: I) -> Self {
        let mut set = IdSet::default();
        ids.into_iter().for_each(|id| set.0[id] = true);
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A table in which each of `ids` holds its own number, once they are seen to, and no other does.
    fn filled(ids: impl Iterator<Item = u32> + Clone) -> IdMap<u32> {
        let mut map = IdMap::default();
        ids.clone().for_each(|id| map[Id(id)] = id);
        assert!(ids.clone().all(|id| map[Id(id)] == id && [0, id + 1].contains(&map[Id(id + 1)])));
        assert_eq!(map.last(|&value| value != 0), ids.max().map(Id));
        map
    }

    #[test]
    fn scattered_ids_cost_what_their_number_costs() {
        assert!(filled((1..100).chain(4_000_000..4_000_100)).capacity() < 1000);
        assert!(filled((200..4000).map(|step| step * 1000)).capacity() < 20_000);
    }

    #[test]
    fn one_far_id_costs_a_module_no_long_table() {
        for far in [10_000, 100_000, 4_000_000] {
            let text = format!("OpMemoryModel Logical GLSL450 %1 = OpTypeVoid %{far} = OpTypeBool");
            let module = Module::from_words(&crate::text::assemble(&text).unwrap()).unwrap();
            let mut table = IdMap::new(module.dense_bound());
            (table[Id(1)], table[Id(far)]) = (true, true);
            assert!(table[Id(far)] && table.capacity() + module.defs.capacity() < 1000, "%{far}");
        }
    }

    #[test]
    fn dense_ids_end_up_in_the_prefix() {
        assert!(filled([4_000_000].into_iter().chain(1..300_000)).spilled.len() < 100);
        assert!(filled((1..300_000).rev()).spilled.is_empty());
    }
}
