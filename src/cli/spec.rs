//! The `--spec` option.

use spirv_fold::Module;
use spirv_fold::passes::{SpecKey, SpecValue, Specialization, specialization_constants};

/// The `--spec` options of a command.
#[derive(Clone, clap::Args)]
pub struct Specs {
    /// Set a specialization constant and freeze it
    ///
    /// KEY is a SpecId or a name. VALUE is read by the constant's type: 7, -7, 0xff, 1.5, true.
    #[arg(long = "spec", value_name = "KEY=VALUE", value_parser = parse)]
    values: Vec<(SpecKey, SpecValue)>,
}

impl Specs {
    pub fn specialization(&self) -> Specialization {
        self.over(Specialization::new())
    }

    /// `others`, and these values, which prevail.
    pub fn over(&self, others: Specialization) -> Specialization {
        self.values.iter().cloned().fold(others, |all, (key, value)| all.set(key, value))
    }

    /// The keys that are names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values
            .iter()
            .filter_map(|(key, _)| if let SpecKey::Name(name) = key { Some(&**name) } else { None })
    }

    /// These options less the names that `module` lacks, if it lacks any.
    pub fn narrowed_to(&self, module: &Module) -> Option<Specs> {
        self.names().next()?;
        let constants = specialization_constants(module);
        let has = |name: &String| constants.iter().any(|constant| constant.name.as_ref() == Some(name));
        let mut values = self.values.clone();
        values.retain(|(key, _)| !matches!(key, SpecKey::Name(name) if !has(name)));
        (values.len() < self.values.len()).then_some(Specs { values })
    }
}

fn parse(text: &str) -> Result<(SpecKey, SpecValue), &'static str> {
    match text.rsplit_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        None | Some(("", _) | (_, "")) => Err("expected KEY=VALUE, such as 0=64 or BLOCK_SIZE=64"),
        Some((key, value)) => {
            Ok((parse_id(key).map_or_else(|| key.into(), SpecKey::Id), SpecValue::text(value)))
        }
    }
}

/// A SpecId, in decimal or with `0x`.
pub fn parse_id(text: &str) -> Option<u32> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}
