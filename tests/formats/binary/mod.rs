//! The reader, the writer, and exchange with rspirv.

mod bad_input;
mod exchange;
mod newer;
mod round_trip;
