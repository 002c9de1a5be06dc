//! Reading the values of flags. An error is the cause, without the flag's name.

use std::fmt::Display;
use std::str::FromStr;

use crate::fold::Registry;
use crate::ir::Id;
use crate::passes::{Place, SpecKey, SpecValue};

pub(super) fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

/// Reads the value of `--spec`: a `SpecId` or a name, `=`, and text for [`SpecValue::text`].
///
/// # Errors
///
/// If it has another form.
pub fn parse_spec(text: &str) -> Result<(SpecKey, SpecValue), String> {
    match text.rsplit_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        None | Some(("", _) | (_, "")) => Err("expected KEY=VALUE, such as 0=64 or BLOCK_SIZE=64".into()),
        Some((key, value)) => Ok((parse_key(key), SpecValue::text(value))),
    }
}

/// Reads a `SpecId`, in decimal or with `0x`, or else a name.
pub fn parse_key(text: &str) -> SpecKey {
    number(text).map_or_else(|| text.into(), SpecKey::Id)
}

/// Reads the value of `--known`: a [`Place`], `=`, and text for [`SpecValue::text`].
///
/// # Errors
///
/// If it has another form.
pub fn parse_known(text: &str) -> Result<(Place, SpecValue), String> {
    match text.rsplit_once('=').map(|(place, value)| (place.trim(), value.trim())) {
        None | Some(("", _) | (_, "")) => {
            Err("expected PLACE=VALUE, such as state.mode=2 or 0:1+12=3f800000".into())
        }
        Some((place, value)) => Ok((parse(place)?, SpecValue::text(value))),
    }
}

/// A number in decimal or with `0x`.
fn number(text: &str) -> Option<u32> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}

/// The value of `--set-spec-const-default-value`.
pub(super) fn defaults(text: &str) -> Result<Vec<(u32, SpecValue)>, String> {
    let parse = |pair: &str| {
        let parts = pair.split_once(':').filter(|(_, value)| !value.is_empty());
        let (id, value) = parts
            .and_then(|(id, value)| Some((number(id)?, value)))
            .ok_or_else(|| format!("`{pair}` is not ID:VALUE, as in \"1:100 2:0.5\""))?;
        if pair.split(':').any(could_be_octal) {
            return Err(format!(
                "spirv-opt reads a leading 0 as octal: write `{pair}` in decimal or with 0x"
            ));
        }
        Ok((id, SpecValue::text(value)))
    };
    text.split_whitespace().map(parse).collect()
}

/// Whether `number` means one integer in C and another in decimal.
fn could_be_octal(number: &str) -> bool {
    let digits = number.trim_start_matches(['-', '+']);
    digits.starts_with('0') && digits.parse::<u64>().is_ok_and(|decimal| decimal > 7)
}

/// The value of `--max-id-bound`, which can only raise the specification's limit.
pub(super) fn id_bound(text: &str) -> Result<u32, String> {
    let bound = number(text).filter(|&bound| bound >= Id::MAX_BOUND);
    bound.ok_or_else(|| format!("expected a number of at least {}", Id::MAX_BOUND))
}

pub(super) fn rule_name(name: &str) -> Result<String, String> {
    if Registry::standard().rules().iter().any(|rule| rule.name() == name) {
        Ok(name.into())
    } else {
        Err("no rule has this name; docs/rules.md lists them, and --explain shows those that apply".into())
    }
}
