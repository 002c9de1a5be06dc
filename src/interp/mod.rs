//! Executes a module, and compares what two modules compute.
