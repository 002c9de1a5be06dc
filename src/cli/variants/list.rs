//! The variants that a JSON file and the `--each` options ask for.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use spirv_fold::passes::{Place, SpecKey, specialization_constants};
use spirv_fold::{Module, SpecValue, Specialization, flags, text};

use crate::cli::failure::{Failure, InFile, Result};
use crate::cli::input;

/// The most variants of one run.
const MOST_VARIANTS: usize = 100_000;

/// One variant that is asked for.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    /// Or what is wrong with the entry.
    pub values: std::result::Result<Specialization, String>,
}

/// The value of one `--each`.
#[derive(Clone)]
pub struct Axis {
    key: String,
    values: Vec<String>,
}

pub fn parse_axis(text: &str) -> std::result::Result<Axis, &'static str> {
    let (key, values) = text.rsplit_once('=').unwrap_or_default();
    let axis =
        Axis { key: key.trim().into(), values: values.split(',').map(|it| it.trim().into()).collect() };
    let has_gap = axis.key.is_empty() || axis.values.iter().any(String::is_empty);
    if has_gap { Err("expected KEY=A,B,C, such as LIGHTS=1,2,4") } else { Ok(axis) }
}

/// Each entry of the file `list` with each combination of `axes`, on top of the `common` values.
pub fn entries(
    module: &Module,
    common: Specialization,
    list: Option<&Path>,
    axes: &[Axis],
) -> Result<Vec<Entry>> {
    let mut keys = Keys::new(module);
    let mut entries = match list {
        Some(path) => read(path, &common, &mut keys)?,
        None => vec![Entry { name: String::new(), values: Ok(common) }],
    };
    let count = axes.iter().fold(entries.len(), |count, axis| count.saturating_mul(axis.values.len()));
    if count > MOST_VARIANTS {
        return Err(Failure::usage(format_args!("one run makes at most {MOST_VARIANTS} variants")));
    }
    for (position, axis) in axes.iter().enumerate() {
        if axes[..position].iter().any(|other| other.key == axis.key) {
            return Err(Failure::usage(format_args!("--each is given twice for `{}`", axis.key)));
        }
        let pairs = entries.iter().flat_map(|entry| axis.values.iter().map(move |value| (entry, value)));
        let combine = |(entry, value): (&Entry, &String)| Entry {
            name: extended(&entry.name, &axis.key, value),
            values: entry.values.clone().and_then(|all| keys.set(all, &axis.key, SpecValue::text(value))),
        };
        entries = pairs.map(combine).collect();
    }
    let mut taken = HashSet::new();
    for Entry { name, values } in &mut entries {
        // These systems take names that differ in case for one.
        let file = if cfg!(any(windows, target_os = "macos")) { name.to_lowercase() } else { name.clone() };
        if !is_file_name(name) {
            *values = Err("its name is not the plain name of a file".into());
        } else if !taken.insert(file) {
            *values = Err("an earlier variant has the same name".into());
        }
    }
    Ok(entries)
}

fn is_file_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && !name.contains(|it: char| matches!(it, '/' | '\\' | ':') || it.is_control())
}

/// `name` with one more setting, as in `foggy_LIGHTS-2`.
fn extended(name: &str, key: &str, value: &str) -> String {
    let setting =
        format!("{key}-{value}").replace(|it: char| !it.is_alphanumeric() && !"-+.".contains(it), "_");
    if name.is_empty() { setting } else { format!("{name}_{setting}") }
}

fn read(path: &Path, common: &Specialization, keys: &mut Keys<'_>) -> Result<Vec<Entry>> {
    let bytes = input::read_bytes(path).in_file(path)?;
    let Members(members) = serde_json::from_str(&text::decode(&bytes).in_file(path)?).in_file(path)?;
    if members.is_empty() {
        return Err(Failure::in_file(path, "the list has no variants"));
    }
    let mut values = |settings: Value| {
        let Value::Object(settings) = settings else {
            return Err(format!("`{settings}` is not an object of values"));
        };
        settings.iter().try_fold(common.clone(), |all, (key, json)| {
            keys.set(all, key, value_of(json).ok_or_else(|| format!("`{json}` is no value for `{key}`"))?)
        })
    };
    Ok(members.into_iter().map(|(name, settings)| Entry { name, values: values(settings) }).collect())
}

fn value_of(json: &Value) -> Option<SpecValue> {
    match json {
        &Value::Bool(value) => Some(value.into()),
        Value::Number(it) => {
            it.as_u64().map(Into::into).or(it.as_i64().map(Into::into)).or(it.as_f64().map(Into::into))
        }
        Value::String(text) => Some(SpecValue::text(text)),
        Value::Array(items) => items.iter().map(value_of).collect::<Option<Vec<_>>>().map(SpecValue::list),
        Value::Null | Value::Object(_) => None,
    }
}

/// The members of an object in the order of the file, with any that repeat a name.
struct Members(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Members;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(r#"an object such as {"foggy": {"FOG": true}}"#)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Members, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

#[derive(Clone)]
enum Key {
    Constant(SpecKey),
    Place(Place),
}

/// Tells the keys of specialization constants from places in buffers.
struct Keys<'m> {
    module: &'m Module,
    seen: HashMap<String, Key>,
}

impl<'m> Keys<'m> {
    fn new(module: &'m Module) -> Self {
        let names = specialization_constants(module).into_iter().filter_map(|constant| constant.name);
        Keys { module, seen: names.map(|name| (name.clone(), Key::Constant(name.into()))).collect() }
    }

    fn set(
        &mut self,
        values: Specialization,
        key: &str,
        value: SpecValue,
    ) -> std::result::Result<Specialization, String> {
        if !self.seen.contains_key(key) {
            self.seen.insert(key.into(), self.classify(key)?);
        }
        Ok(match self.seen[key].clone() {
            Key::Constant(key) => values.set(key, value),
            Key::Place(place) => values.know(place, value),
        })
    }

    /// A plain name that the module lacks is taken for a constant's, whose error lists the others.
    fn classify(&self, key: &str) -> std::result::Result<Key, String> {
        if let id @ SpecKey::Id(_) = flags::parse_key(key) {
            return Ok(Key::Constant(id));
        }
        Ok(match key.parse::<Place>().map_err(|error| error.to_string())? {
            place @ Place::Named(_) if !key.contains(['.', '[']) && !place.is_in(self.module) => {
                Key::Constant(key.into())
            }
            place => Key::Place(place),
        })
    }
}
