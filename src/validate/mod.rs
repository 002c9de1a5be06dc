//! Whether a module is valid for an environment.
