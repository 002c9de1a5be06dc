//! The pass runner and the passes.
