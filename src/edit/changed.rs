//! What a pass says of its work.

/// How many things a pass changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Changed(usize);

impl Changed {
    /// The module is as it was.
    pub const NOTHING: Changed = Changed(0);

    /// `count` things have changed, which may be none.
    pub const fn count(count: usize) -> Self {
        Changed(count)
    }

    /// Whether anything has changed.
    pub const fn any(self) -> bool {
        self.0 != 0
    }

    pub(crate) const fn get(self) -> usize {
        self.0
    }
}

impl From<bool> for Changed {
    fn from(changed: bool) -> Self {
        Changed(changed.into())
    }
}

impl std::ops::AddAssign for Changed {
    fn add_assign(&mut self, other: Changed) {
        self.0 += other.0;
    }
}
