//! Typed indices into dense tables.

/// Declares `u32` index types for use with [`index_vec::IndexVec`].
macro_rules! index_type {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub(crate) struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
        }
    )*};
}
