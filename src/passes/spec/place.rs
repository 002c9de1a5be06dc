//! Where a known value lies, as a caller says it.

use std::fmt;
use std::str::FromStr;

use super::error::{Cause, SpecError};

/// A place in a uniform buffer, a storage buffer or the push constants.
///
/// It is written `state.lights[2].kind`, `0:1`, `0:1[2]+12` or `push+8`, and parses from that.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Place {
    /// The name of a variable, of a block or of a block's member, and then any `.member`, `[index]` or `.x`.
    Named(String),
    /// A position in the buffer behind a descriptor.
    Buffer {
        /// The descriptor set.
        set: u32,
        /// The binding in that set.
        binding: u32,
        /// The position in an array of descriptors, or 0.
        element: u32,
        /// The number of bytes before it.
        offset: u32,
    },
    /// A position in the push constants.
    PushConstants {
        /// The number of bytes before it.
        offset: u32,
    },
}

/// A [named](Place::Named) place.
impl From<&str> for Place {
    fn from(path: &str) -> Self {
        Place::Named(path.into())
    }
}

impl FromStr for Place {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let text = text.trim();
        let (buffer, offset) = text.split_once('+').unwrap_or((text, "0"));
        let in_buffer = || {
            let (set, rest) = buffer.split_once(':')?;
            let (binding, element) =
                rest.strip_suffix(']').map_or(Some((rest, "0")), |it| it.split_once('['))?;
            let [set, binding, element, offset] = [set, binding, element, offset].map(number);
            Some(Place::Buffer { set: set?, binding: binding?, element: element?, offset: offset? })
        };
        let place = match buffer.trim() {
            "push" => number(offset).map(|offset| Place::PushConstants { offset }),
            _ if text.starts_with(|first: char| first.is_ascii_digit()) => in_buffer(),
            _ => (!text.is_empty()).then(|| text.into()),
        };
        Ok(place.ok_or_else(|| Cause::NotAPlace { text: text.into() })?)
    }
}

/// A number in decimal or with `0x`.
fn number(text: &str) -> Option<u32> {
    let text = text.trim();
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Place::Named(ref path) => f.write_str(path),
            Place::Buffer { set, binding, element: 0, offset } => write!(f, "{set}:{binding}+{offset}"),
            Place::Buffer { set, binding, element, offset } => {
                write!(f, "{set}:{binding}[{element}]+{offset}")
            }
            Place::PushConstants { offset } => write!(f, "push+{offset}"),
        }
    }
}
