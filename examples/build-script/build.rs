//! Specializes a shader while the crate is built.

use std::path::Path;

use spirv_fold::{Module, Options, Pipeline};

const SHADER: &str = "../scale.spvasm";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SHADER}");
    // For a compiled shader, use `Module::from_bytes`.
    let mut module = Module::from_text(&std::fs::read_to_string(SHADER)?)?;
    let options = Options::new().specialize("GAIN", 6).freeze_spec_constants(true);
    for warning in Pipeline::new(&options).run(&mut module)?.warnings() {
        println!("cargo::warning={SHADER}: {warning}");
    }
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("scale.spv"), module.to_bytes())?;
    Ok(())
}
