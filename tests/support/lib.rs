//! What the tests, the benchmark and the fuzz targets of spirv-fold share.

use std::path::{Path, PathBuf};

pub mod before_after;
pub mod cases;
pub mod damage;
pub mod external;
pub mod generate;
pub mod lavapipe;
pub mod oracle;
pub mod shapes;
pub mod spirv_val;

/// The declarations that small test modules start with.
pub const PRELUDE: &str = include_str!("prelude.spvasm");

/// A file or folder of the repository.
pub fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}
