//! Reading, writing and validating modules, as words and as text.

mod binary;
mod capped;
mod text;
mod validate;
