//! The `--spec` option.

use std::str::FromStr;

/// The `--spec` options of a command.
#[derive(clap::Args)]
pub struct Specs {
    /// Set a specialization constant and freeze it
    ///
    /// KEY is a SpecId or a name. VALUE is read by the constant's type: 7, -7, 0xff, 1.5, true.
    #[arg(long = "spec", value_name = "KEY=VALUE")]
    pub values: Vec<Spec>,
}

/// One `KEY=VALUE`. Only the module can tell what either means.
#[derive(Clone)]
pub struct Spec {
    pub key: String,
    pub value: String,
}

impl FromStr for Spec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.rsplit_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            None | Some(("", _) | (_, "")) => Err("expected KEY=VALUE, such as 0=64 or BLOCK_SIZE=64"),
            Some((key, value)) => Ok(Spec { key: key.into(), value: value.into() }),
        }
    }
}
