//! Writes out the shader that `build.rs` has folded.

use std::io::Write;

static SHADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/scale.spv"));

fn main() -> std::io::Result<()> {
    std::io::stdout().write_all(SHADER)
}
