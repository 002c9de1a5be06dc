//! The values that a caller gives to specialization constants.

use std::fmt;

use spirv::{Capability, Decoration};

use super::error::{Cause, SpecError};
use super::{Place, list};
use crate::analysis::Decorations;
use crate::fold;
use crate::ir::{Id, Inst, InstId, Module, Type};

/// Which specialization constant is meant. It converts from `u32` and from strings.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum SpecKey {
    /// Every constant with this `SpecId`. If there is none, that is a warning, as Vulkan ignores it.
    Id(u32),
    /// The constant with this `OpName`, and those that share its `SpecId`.
    Name(String),
}

impl From<u32> for SpecKey {
    fn from(id: u32) -> Self {
        SpecKey::Id(id)
    }
}

impl From<&str> for SpecKey {
    fn from(name: &str) -> Self {
        SpecKey::Name(name.into())
    }
}

impl From<String> for SpecKey {
    fn from(name: String) -> Self {
        SpecKey::Name(name)
    }
}

impl fmt::Display for SpecKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SpecKey::Id(id) => id.fmt(f),
            SpecKey::Name(name) => write!(f, "`{name}`"),
        }
    }
}

/// A value for a specialization constant or a [`Place`]. It converts from `bool`, the integers and the floats,
/// with those of [`half`], and is checked against the type when it is applied.
#[derive(Clone, Debug, PartialEq)]
pub struct SpecValue(pub(super) Form);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Bytes(smallvec::SmallVec<[u8; 8]>),
    List(Vec<SpecValue>),
}

macro_rules! value_from {
    ($form:ident: $($ty:ty),*) => {$(
        impl From<$ty> for SpecValue {
            fn from(value: $ty) -> Self {
                SpecValue(Form::$form(value.into()))
            }
        }
    )*};
}
value_from!(Bool: bool);
value_from!(Int: i8, i16, i32, i64, u8, u16, u32, u64);
value_from!(Float: half::f16, half::bf16, f32, f64);

impl SpecValue {
    /// Text to be read by the constant's type: `7`, `-7`, `0xff`, `1.5`, `true`. A boolean takes
    /// `0` and `1` too, and a signed integer takes its bits in hexadecimal.
    pub fn text(text: impl Into<String>) -> Self {
        SpecValue(Form::Text(text.into()))
    }

    /// The bytes of a value in the host's order, as Vulkan takes them. There must be as many as
    /// the type has, and four for a boolean.
    pub fn bytes(bytes: &[u8]) -> Self {
        SpecValue(Form::Bytes(bytes.into()))
    }

    /// Several values, for a [`Place`] that has as many scalars or words.
    pub fn list(values: impl IntoIterator<Item = impl Into<SpecValue>>) -> Self {
        SpecValue(Form::List(values.into_iter().map(Into::into).collect()))
    }

    /// This value as the words of an `OpSpecConstantDataKHR`, if it is as many bytes as that has.
    fn data(&self, module: &Module, constant: Inst<'_>) -> Option<Vec<u32>> {
        let Form::Bytes(bytes) = &self.0 else { return None };
        let Type::Int { width, .. } = module.ty(module.member_type(constant.ty(), 0)?) else { return None };
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let is_whole =
            bytes.len().is_multiple_of(width as usize / 8) && bytes.len() / 4 < Module::MAX_OPERANDS;
        let count = module.member_count(constant.ty());
        let fits =
            count.is_none_or(|count| count.checked_mul(u64::from(width) / 8) == Some(bytes.len() as u64));
        (is_whole && fits).then(|| bytes.chunks(4).map(word).collect())
    }

    /// The bits of this value as a `ty`, if it fits.
    pub(super) fn bits(&self, module: &Module, ty: Id) -> Option<u64> {
        match (&self.0, module.ty(ty)) {
            (&Form::Bool(value), Type::Bool) => Some(value.into()),
            (&Form::Int(value @ (0 | 1)), Type::Bool) => Some(value as u64),
            (&Form::Int(value), Type::Int { width, signed }) => {
                // Kernels have no signed types, so theirs take either reading.
                let min = if signed || module.declares(Capability::Kernel) { -1 << (width - 1) } else { 0 };
                (min..1 << (width - u32::from(signed))).contains(&value).then_some(value as u64)
            }
            (&Form::Int(value), Type::Float(format)) => fold::parse_float(&value.to_string(), format),
            (&Form::Float(value), Type::Float(format)) => fold::float_from_f64(value, format),
            (Form::Text(text), Type::Float(format)) => fold::parse_float(text.trim(), format),
            (Form::Text(text), _) => parse(text.trim(), module.ty(ty))?.bits(module, ty),
            (Form::Bytes(bytes), Type::Bool) => Some(u64::from(from_bytes(bytes, 32)? != 0)),
            (Form::Bytes(bytes), Type::Int { width, .. }) => from_bytes(bytes, width),
            (Form::Bytes(bytes), Type::Float(format)) => from_bytes(bytes, format.width()),
            _ => None,
        }
    }
}

/// Reads a boolean or an integer that is meant for a `ty`.
fn parse(text: &str, ty: Type<'_>) -> Option<SpecValue> {
    let text = text.to_ascii_lowercase();
    if let Ok(value) = text.parse() {
        return Some(SpecValue(Form::Bool(value)));
    }
    let hex = |digits: &str| {
        u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+')).map(i128::from)
    };
    let value = match (text.strip_prefix("0x"), text.strip_prefix("-0x"), ty) {
        (Some(digits), _, Type::Int { width, signed: true }) => {
            hex(digits).map(|bits| if bits >> (width - 1) == 1 { bits - (1 << width) } else { bits })?
        }
        (Some(digits), ..) => hex(digits)?,
        (_, Some(digits), _) => -hex(digits)?,
        _ => text.parse().ok()?,
    };
    Some(SpecValue(Form::Int(value)))
}

fn from_bytes(bytes: &[u8], width: u32) -> Option<u64> {
    Some(match width {
        8 => u8::from_ne_bytes(bytes.try_into().ok()?).into(),
        16 => u16::from_ne_bytes(bytes.try_into().ok()?).into(),
        32 => u32::from_ne_bytes(bytes.try_into().ok()?).into(),
        _ => u64::from_ne_bytes(bytes.try_into().ok()?),
    })
}

impl fmt::Display for SpecValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Bool(value) => value.fmt(f),
            Form::Int(value) => value.fmt(f),
            Form::Float(value) => write!(f, "{value:?}"),
            Form::Text(text) => text.fmt(f),
            Form::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
            Form::List(items) => items.iter().map(SpecValue::to_string).collect::<Vec<_>>().join(",").fmt(f),
        }
    }
}

/// Where one value lies in a block of data: the fields of `VkSpecializationMapEntry`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct MapEntry {
    /// The `SpecId`.
    pub constant_id: u32,
    /// The position of the value's first byte.
    pub offset: u32,
    /// The number of its bytes.
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq)]
struct Setting {
    key: SpecKey,
    value: SpecValue,
    freeze: bool,
}

/// Values for specialization constants, and for [places](Self::know) in buffers. A constant that gets none stays
/// specializable, unless the rest are [frozen](Self::freeze_rest). Of two values for one thing, the later holds.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Specialization {
    settings: Vec<Setting>,
    freeze_rest: bool,
    pub(super) known: Vec<(Place, SpecValue)>,
    /// Whether it serves several modules, so that one may lack a name or a place.
    pub(super) is_shared: bool,
}

/// What a [`Specialization`] means for one constant.
pub(crate) struct Assignment {
    /// The constant's declaration.
    pub inst: InstId,
    /// Its new value, or `None` to keep the default.
    pub bits: Option<u64>,
    /// The same for an `OpSpecConstantDataKHR`.
    pub data: Option<Vec<u32>>,
    pub freeze: bool,
}

/// What a [`Specialization`] means for one module.
pub(crate) struct Resolved {
    /// An entry for each scalar specialization constant.
    pub assignments: Vec<Assignment>,
    /// The `SpecId`s that were given a value, but that the module lacks.
    pub unused: Vec<u32>,
}

impl Specialization {
    /// No values, and nothing frozen.
    pub fn new() -> Self {
        Self::default()
    }

    /// The values of a `VkSpecializationInfo`. As in Vulkan, the other constants take their defaults.
    ///
    /// # Errors
    ///
    /// If an entry lies outside `data`.
    pub fn from_vulkan(entries: &[MapEntry], data: &[u8]) -> Result<Self, SpecError> {
        entries.iter().try_fold(Self::new().freeze_rest(true), |values, entry| {
            let bytes = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size));
            let bytes = bytes.ok_or(Cause::OutsideData { id: entry.constant_id, len: data.len() })?;
            Ok(values.set(entry.constant_id, SpecValue::bytes(bytes)))
        })
    }

    /// Sets a constant and freezes it.
    pub fn set(mut self, key: impl Into<SpecKey>, value: impl Into<SpecValue>) -> Self {
        self.settings.push(Setting { key: key.into(), value: value.into(), freeze: true });
        self
    }

    /// Changes a constant's default, and leaves it specializable.
    pub fn set_default(mut self, key: impl Into<SpecKey>, value: impl Into<SpecValue>) -> Self {
        self.settings.push(Setting { key: key.into(), value: value.into(), freeze: false });
        self
    }

    /// Freezes all other constants at their defaults.
    pub fn freeze_rest(mut self, freeze: bool) -> Self {
        self.freeze_rest = freeze;
        self
    }

    /// Says what a buffer will hold at `place`, so that loads from there become constants. The buffer stays in
    /// the interface, and must still hold the value: a load at an index that is not constant stays.
    ///
    /// A named place takes a value for each of its scalars, as a [list](SpecValue::list) or as text with commas,
    /// and a matrix column by column. An offset takes words, which are hexadecimal as text. Both take
    /// [bytes](SpecValue::bytes), as they lie in the buffer.
    ///
    /// ```
    /// use spirv_fold::passes::{Place, SpecValue, Specialization};
    ///
    /// let values = Specialization::new()
    ///     .know("state.mode", 2)
    ///     .know("state.tint", SpecValue::list([1.0, 0.5, 0.5]))
    ///     .know(Place::PushConstants { offset: 8 }, SpecValue::bytes(&[1, 0, 0, 0]));
    /// # assert_eq!(values.known_places().count(), 3);
    /// ```
    pub fn know(mut self, place: impl Into<Place>, value: impl Into<SpecValue>) -> Self {
        self.known.push((place.into(), value.into()));
        self
    }

    /// The same values for several modules, of which one at least must have each name and place.
    pub(in crate::passes) fn shared_by(&self, modules: &[Module]) -> Result<Self, SpecError> {
        let Some(first) = modules.first() else { return Ok(self.clone()) };
        for Setting { key, .. } in &self.settings {
            if let SpecKey::Name(name) = key
                && !modules.iter().any(|module| find_named(&list::named(module), name).is_ok())
            {
                find_named(&list::named(first), name)?;
            }
        }
        let mut missing = self.clone();
        missing.known.retain(|(place, _)| !modules.iter().any(|module| place.is_in(module)));
        missing.known_bytes(first, &Decorations::new(first))?;
        Ok(Specialization { is_shared: true, ..self.clone() })
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_constants() && self.known.is_empty()
    }

    /// Whether it sets or freezes any specialization constant.
    pub(crate) fn has_constants(&self) -> bool {
        !self.settings.is_empty() || self.freeze_rest
    }

    /// Finds the constants that the keys name, and reads each value by its constant's type.
    #[cfg(feature = "interp")]
    pub(crate) fn resolve(&self, module: &Module, decorations: &Decorations) -> Result<Resolved, SpecError> {
        self.resolve_among(module, decorations, list::scalars(module))
    }

    /// The same, where `constants` are the module's specialization constants.
    pub(crate) fn resolve_among(
        &self,
        module: &Module,
        decorations: &Decorations,
        constants: impl Iterator<Item = InstId>,
    ) -> Result<Resolved, SpecError> {
        let unset = |inst| Assignment { inst, bits: None, data: None, freeze: self.freeze_rest };
        let mut resolved = Resolved { assignments: constants.map(unset).collect(), unused: Vec::new() };
        let spec_id = |inst| decorations.literal(module, module.inst(inst).result(), Decoration::SpecId);
        let spec_ids: Vec<Option<u32>> = resolved.assignments.iter().map(|each| spec_id(each.inst)).collect();
        let names = std::cell::LazyCell::new(|| list::named(module));
        for Setting { key, value, freeze } in &self.settings {
            let named = match key {
                SpecKey::Name(name) if self.is_shared => find_named(&names, name).unwrap_or_default(),
                SpecKey::Name(name) => find_named(&names, name)?,
                SpecKey::Id(_) => Vec::new(),
            };
            let is_meant = |inst, id: Option<u32>| match key {
                SpecKey::Id(wanted) => id == Some(*wanted),
                SpecKey::Name(_) => {
                    named.iter().any(|&other| other == inst || id.is_some() && spec_id(other) == id)
                }
            };
            let mut is_used = false;
            for (each, _) in
                resolved.assignments.iter_mut().zip(&spec_ids).filter(|(each, id)| is_meant(each.inst, **id))
            {
                let ty = module.inst(each.inst).ty();
                let misfit = || Cause::Misfit {
                    key: key.to_string(),
                    value: value.to_string(),
                    ty: list::type_name(module, ty),
                };
                match module.inst(each.inst) {
                    data if data.is_unnamed() => {
                        each.data = Some(value.data(module, data).ok_or_else(misfit)?)
                    }
                    _ => each.bits = Some(value.bits(module, ty).ok_or_else(misfit)?),
                }
                each.freeze |= freeze;
                is_used = true;
            }
            if let (&SpecKey::Id(id), false) = (key, is_used || self.is_shared) {
                resolved.unused.push(id);
            }
        }
        Ok(resolved)
    }
}

/// [Sets](Specialization::set) each constant.
impl FromIterator<(SpecKey, SpecValue)> for Specialization {
    fn from_iter<I: IntoIterator<Item = (SpecKey, SpecValue)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::new(), |all, (key, value)| all.set(key, value))
    }
}

/// The declarations of the constants with this name among `names`, of which there is at least one.
fn find_named(names: &[(InstId, String)], name: &str) -> Result<Vec<InstId>, Cause> {
    let named: Vec<InstId> = names.iter().filter(|(_, own)| own == name).map(|&(inst, _)| inst).collect();
    if named.is_empty() {
        let known: Vec<String> = names.iter().map(|(_, name)| format!("`{name}`")).collect();
        let known = if known.is_empty() { "no named ones".into() } else { known.join(", ") };
        return Err(Cause::UnknownName { name: name.into(), known });
    }
    Ok(named)
}
