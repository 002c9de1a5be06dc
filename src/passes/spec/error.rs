//! Why specialization values do not suit a module.

/// Why specialization values do not suit a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct SpecError(#[from] pub(super) Cause);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("no specialization constant is named `{name}`; the module has {known}")]
    UnknownName { name: String, known: String },
    #[error("`{value}` does not fit specialization constant {key}, which has type {ty}")]
    Misfit { key: String, value: String, ty: String },
    #[error("the map entry for SpecId {id} lies outside the {len} bytes of data")]
    OutsideData { id: u32, len: usize },
    #[error("specialization makes {what} {value}, but it must be at least 1")]
    BelowOne { what: String, value: i128 },
    #[error("specialization makes the length of array type {array} {length}, but `{inst}` {conflict}")]
    Contradiction { array: crate::ir::Id, length: u64, inst: String, conflict: String },
}

impl From<Cause> for crate::passes::Error {
    fn from(cause: Cause) -> Self {
        SpecError(cause).into()
    }
}
