//! The folding rules: single instructions as text, and each family against a reference.

mod cancelling;
mod cases;
mod elementary;
mod floats;
mod integers;
mod kit;
mod library;
mod random;
