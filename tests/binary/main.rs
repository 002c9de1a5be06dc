//! The reader, the writer, and exchange with rspirv.

#[path = "../support/damage.rs"]
pub mod damage;
#[path = "../support/external.rs"]
pub mod external;

mod bad_input;
mod capped;
mod exchange;
mod round_trip;
