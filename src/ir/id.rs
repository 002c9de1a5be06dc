//! Result ids.

use std::fmt;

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
