//! The `--spec` and `--known` options, for commands that take no pipeline.

use spirv_fold::flags::{parse_known, parse_spec};
use spirv_fold::passes::{Place, SpecKey, SpecValue, Specialization};

// The values that a command is given.
#[derive(Clone, clap::Args)]
pub struct Specs {
    /// Set a specialization constant and freeze it
    ///
    /// KEY is a SpecId or a name. VALUE is read by the constant's type: 7, -7, 0xff, 1.5, true.
    #[arg(long = "spec", value_name = "KEY=VALUE", value_parser = parse_spec)]
    values: Vec<(SpecKey, SpecValue)>,

    /// Say what a buffer holds at a place such as state.mode, 0:1+12 or push+8
    #[arg(long, value_name = "PLACE=VALUE", value_parser = parse_known)]
    known: Vec<(Place, SpecValue)>,
}

impl Specs {
    pub fn specialization(&self) -> Specialization {
        let constants: Specialization = self.values.iter().cloned().collect();
        self.known.iter().cloned().fold(constants, |all, (place, value)| all.know(place, value))
    }
}
