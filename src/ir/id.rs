//! Result ids, and the dense tables that they index.

use std::fmt;
use std::ops::{Index, IndexMut};

/// A SPIR-V result id.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "fuzz", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Id(pub(crate) u32);

impl Id {
    /// Zero, which no instruction defines. It stands for an absent result or result type.
    pub(crate) const NONE: Id = Id(0);

    /// The specification's limit on a module's id bound (§2.17).
    pub(crate) const MAX_BOUND: u32 = 4_194_303;

    /// The id that `word` encodes.
    #[inline]
    pub const fn new(word: u32) -> Self {
        Id(word)
    }

    /// The id as an operand word.
    #[inline]
    pub const fn word(self) -> u32 {
        self.0
    }

    /// `None` for [`Id::NONE`].
    #[inline]
    pub(crate) fn get(self) -> Option<Id> {
        (self != Id::NONE).then_some(self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A value for every id. Those never set read as the default, so a table outlives new ids.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdMap<T> {
    values: Vec<T>,
    default: T,
}

impl<T: Clone + Default> IdMap<T> {
    /// A table with room for the ids below `bound`.
    pub fn new(bound: u32) -> Self {
        // The slack saves moving the table for the first few fresh ids.
        let mut values = Vec::with_capacity((bound + bound / 8 + 32) as usize);
        values.resize(bound as usize, T::default());
        IdMap { values, default: T::default() }
    }

    /// Makes room for the ids below `bound`.
    #[inline]
    pub fn reserve(&mut self, bound: u32) {
        if self.values.len() < bound as usize {
            self.grow(Id(bound));
        }
    }

    /// Gives every id the default again, and keeps the memory.
    pub fn clear(&mut self) {
        self.values.clear();
    }

    #[cold]
    fn grow(&mut self, id: Id) -> &mut T {
        self.values.resize(id.0 as usize + 32, T::default());
        &mut self.values[id.0 as usize]
    }
}

impl<T: Copy + Default> IdMap<T> {
    /// A function from an id to its value. In a sweep it is quicker than indexing, since it holds the
    /// table's bounds in registers.
    #[inline(always)]
    pub fn reader(&self) -> impl Fn(Id) -> T + Copy + '_ {
        let values = self.values.as_slice();
        move |id| values.get(id.0 as usize).copied().unwrap_or_default()
    }
}

impl<T> Index<Id> for IdMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        self.values.get(id.0 as usize).unwrap_or_else(|| seldom(&self.default))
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
        if id.0 as usize >= self.values.len() { self.grow(id) } else { &mut self.values[id.0 as usize] }
    }
}

/// A set of ids.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdSet(IdMap<bool>);

impl IdSet {
    /// An empty set with room for the ids below `bound`.
    pub fn new(bound: u32) -> Self {
        IdSet(IdMap::new(bound))
    }

    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.0[id]
    }

    pub fn is_empty(&self) -> bool {
        !self.0.values.contains(&true)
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
