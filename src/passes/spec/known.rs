//! The values that a caller knows, as bytes of buffers.
//!
//! That form names no id. So it holds for each module that a pipeline goes through, for every variable that
//! shows the same buffer, and for both sides of a check.

use rustc_hash::FxHashMap;

use super::buffer_blocks::{Blocks, Buffer, Field, Found, scalar_size};
use super::error::{Cause, SpecError};
use super::values::Form;
use super::{Place, SpecValue, Specialization, list};
use crate::analysis::Decorations;
use crate::ir::{FloatFormat, Module, Type};

/// The most steps that it may take to list the scalars of a type, for each value that is given.
const STEPS_PER_VALUE: usize = 64;

/// Some bytes of some buffers. Values in them are little-endian.
#[derive(Clone, Debug, Default)]
pub(crate) struct Known {
    /// By buffer, and the number of words before it.
    words: FxHashMap<(Buffer, u64), [Option<u8>; 4]>,
}

impl Known {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The bits of the scalar of `size` bytes at `offset`.
    pub fn read(&self, buffer: Buffer, offset: u64, size: u32) -> Option<u64> {
        let byte = |at: u64| self.words.get(&(buffer, at / 4))?[at as usize % 4];
        (offset..offset.checked_add(size.into())?)
            .rev()
            .try_fold(0, |bits, at| Some(bits << 8 | u64::from(byte(at)?)))
    }

    /// Each byte with its buffer and its offset, in no particular order.
    pub fn bytes(&self) -> impl Iterator<Item = (Buffer, u64, u8)> + '_ {
        self.words.iter().flat_map(|(&(buffer, word), bytes)| {
            (4 * word..).zip(bytes).filter_map(move |(offset, byte)| Some((buffer, offset, (*byte)?)))
        })
    }

    /// Adds those of `others` that are not known yet.
    pub fn add(&mut self, others: Known) {
        if self.is_empty() {
            *self = others;
            return;
        }
        others.bytes().for_each(|(buffer, offset, byte)| _ = self.byte(buffer, offset).get_or_insert(byte));
    }

    fn byte(&mut self, buffer: Buffer, offset: u64) -> &mut Option<u8> {
        &mut self.words.entry((buffer, offset / 4)).or_default()[offset as usize % 4]
    }
}

/// Bytes, and their offset in a buffer.
type Run = (u64, smallvec::SmallVec<[u8; 8]>);

impl Specialization {
    /// The bytes that the known values stand for in `module`.
    pub(crate) fn known_bytes(&self, module: &Module, decorations: &Decorations) -> Result<Known, SpecError> {
        match self.known.is_empty() {
            true => Ok(Known::default()),
            false => self.known_bytes_in(module, decorations, &Blocks::new(module, decorations)),
        }
    }

    /// The same, with the module's `blocks` at hand.
    pub(crate) fn known_bytes_in(
        &self,
        module: &Module,
        decorations: &Decorations,
        blocks: &Blocks,
    ) -> Result<Known, SpecError> {
        let mut known = Known::default();
        for (place, value) in &self.known {
            let Found { buffer, bytes: room, field } = match blocks.find(module, place) {
                Err(Cause::NoPlace { .. }) if self.is_shared => continue,
                found => found?,
            };
            let misfit = |why| Cause::KnownMisfit { place: place.to_string(), value: value.to_string(), why };
            let runs = match (&value.0, field) {
                (Form::Bytes(bytes), _) => vec![(room.start, bytes.clone())],
                (_, Some(field)) => typed(module, blocks, field, &value.items()).map_err(misfit)?,
                (_, None) => words(room.start, &value.items()).map_err(misfit)?,
            };
            // Another module may show more of the same buffer. A block that ends within a word has the word.
            let limit = match field {
                Some(_) => room.end,
                None if self.is_shared => u64::MAX,
                None => room.end.saturating_add(3) & !3,
            };
            for (start, bytes) in runs {
                let end = start.saturating_add(bytes.len() as u64);
                if end > limit.min(u32::MAX.into()) {
                    let room = room.end.min(u32::MAX.into()).saturating_sub(room.start);
                    return Err(misfit(format!("there is room for {room} bytes")).into());
                }
                if blocks.may_write((module, decorations), buffer, start..end) {
                    return Err(Cause::Written { place: place.to_string() }.into());
                }
                (start..).zip(bytes).for_each(|(offset, byte)| *known.byte(buffer, offset) = Some(byte));
            }
        }
        Ok(known)
    }

    /// The places that have known values.
    pub fn known_places(&self) -> impl Iterator<Item = &Place> {
        self.known.iter().map(|(place, _)| place)
    }
}

impl SpecValue {
    /// The scalars that it lists.
    fn items(&self) -> Vec<SpecValue> {
        match &self.0 {
            Form::List(items) => items.iter().flat_map(SpecValue::items).collect(),
            Form::Text(text) => text.split(',').map(|item| SpecValue::text(item.trim())).collect(),
            _ => vec![self.clone()],
        }
    }

    /// As a word: text is hexadecimal, and a float has 32 bits.
    fn word(&self) -> Option<u32> {
        match self.0 {
            Form::Bool(value) => Some(value.into()),
            Form::Int(value) => {
                u32::try_from(value).ok().or(i32::try_from(value).ok().map(i32::cast_unsigned))
            }
            Form::Float(value) => {
                crate::fold::float_from_f64(value, FloatFormat::F32).map(|bits| bits as u32)
            }
            Form::Text(ref text) => {
                let digits = text.strip_prefix("0x").unwrap_or(text);
                u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
            }
            Form::Bytes(_) | Form::List(_) => None,
        }
    }

    /// As the integer that stands for a boolean, which a buffer cannot hold.
    fn truth(&self) -> Option<u64> {
        match &self.0 {
            &Form::Bool(value) => Some(value.into()),
            Form::Text(text) => text.to_ascii_lowercase().parse::<bool>().ok().map(u64::from),
            _ => None,
        }
    }
}

fn words(start: u64, items: &[SpecValue]) -> Result<Vec<Run>, String> {
    let run = |(offset, item): (u64, &SpecValue)| match item.word() {
        Some(word) => Ok((offset, word.to_le_bytes()[..].into())),
        None => Err(format!("`{item}` is not a word of up to 8 hexadecimal digits")),
    };
    (start..).step_by(4).zip(items).map(run).collect()
}

/// Gives each scalar of `whole` the next of `items`. An array with no fixed length takes all that are left.
fn typed(module: &Module, blocks: &Blocks, whole: Field, items: &[SpecValue]) -> Result<Vec<Run>, String> {
    let mut runs = Vec::new();
    // The fields that have been begun, each with its next member.
    let mut open = vec![(whole, 0)];
    for _ in 0..STEPS_PER_VALUE * (items.len() + 1) {
        let Some((field, next)) = open.pop() else { break };
        let count = module.member_count(field.ty);
        match (scalar_size(module, field.ty), items.get(runs.len())) {
            (Some(_), None) => return Err(format!("it has more than {} scalars", items.len())),
            (Some(size), Some(item)) => {
                let is_integer = matches!(module.ty(field.ty), Type::Int { .. });
                let bits = item.bits(module, field.ty).or(item.truth().filter(|_| is_integer));
                let misfit = || format!("`{item}` is no {}", list::type_name(module, field.ty));
                runs.push((field.offset, bits.ok_or_else(misfit)?.to_le_bytes()[..size as usize].into()));
            }
            (None, None) if count.is_none() => {}
            (None, _) if count == Some(next.into()) => {}
            (None, _) => {
                let member =
                    blocks.member(module, field, field.ty, next).ok_or("it holds more than numbers")?;
                open.extend([(field, next + 1), (member, 0)]);
            }
        }
    }
    match runs.len() {
        _ if !open.is_empty() => Err("its type is nested too deeply".into()),
        count if count == items.len() => Ok(runs),
        count => Err(format!("it has {count} scalar{}", if count == 1 { "" } else { "s" })),
    }
}
