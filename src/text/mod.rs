//! Modules as assembly text.
