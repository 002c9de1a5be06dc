//! The reader, the writer, and exchange with rspirv.

mod bad_input;
mod exchange;
mod round_trip;
