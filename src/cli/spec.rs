//! The `--spec` option, for commands that take no pipeline.

use spirv_fold::flags::parse_spec;
use spirv_fold::passes::{SpecKey, SpecValue, Specialization};

/// The `--spec` options of a command.
#[derive(Clone, clap::Args)]
pub struct Specs {
    /// Set a specialization constant and freeze it
    ///
    /// KEY is a SpecId or a name. VALUE is read by the constant's type: 7, -7, 0xff, 1.5, true.
    #[arg(long = "spec", value_name = "KEY=VALUE", value_parser = parse_spec)]
    values: Vec<(SpecKey, SpecValue)>,
}

impl Specs {
    pub fn specialization(&self) -> Specialization {
        self.values.iter().cloned().collect()
    }
}
