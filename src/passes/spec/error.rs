//! Why specialization values do not suit a module.

/// Why specialization values do not suit a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct SpecError(#[from] pub(in crate::passes) Cause);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(in crate::passes) enum Cause {
    #[error("no specialization constant is named `{name}`; the module has {known}")]
    UnknownName { name: String, known: String },
    #[error("`{value}` does not fit specialization constant {key}, which has type {ty}")]
    Misfit { key: String, value: String, ty: String },
    #[error("the map entry for SpecId {id} lies outside the {len} bytes of data")]
    OutsideData { id: u32, len: usize },
    #[error("specialization makes {what} {value}, but it must be at least 1")]
    BelowOne { what: String, value: i128 },
    #[error("specialization makes the workgroup size {} by {} by {}{constants}, but {needs}", size[0], size[1], size[2])]
    WorkgroupSize { size: [u32; 3], constants: String, needs: &'static str },
    #[error("specialization makes {what} {length}, but `{inst}` {conflict}")]
    Contradiction { what: String, length: u64, inst: String, conflict: String },
    #[error("specialization makes an array{constants} too long for its place: {error}")]
    NoRoom { constants: String, error: Box<crate::validate::ValidationError> },
    #[error("`{text}` is not a place such as state.mode, 0:1+12 or push+8")]
    NotAPlace { text: String },
    #[error("there is no place `{place}`: {why}")]
    NoPlace { place: String, why: String },
    #[error(
        "several blocks have a place `{place}`: start with the name of a variable, or give set and binding"
    )]
    SeveralPlaces { place: String },
    #[error("`{value}` does not fit `{place}`: {why}")]
    KnownMisfit { place: String, value: String, why: String },
    #[error("`{place}` cannot be known, since the shader may write it or declares it volatile")]
    Written { place: String },
}

impl From<Cause> for crate::passes::Error {
    fn from(cause: Cause) -> Self {
        SpecError(cause).into()
    }
}
