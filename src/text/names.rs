//! Friendly names for ids, after the scheme of `spirv-dis`.
//!
//! An id takes the first name that it is offered: its `OpName`, its built-in, or a description of
//! the type or constant. Names are unique and never numbers, so other ids can go by their own.

use std::fmt;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op};

use super::assemble::is_name_char;
use super::scope::{Parts, Scope, Seen};
use crate::binary;
use crate::grammar::{self, Kind, names::enumerant_name};
use crate::ir::{Id, IdSet};

/// Each use repeats a name, and the names of types hold those of their parts, so they need a limit.
const LONGEST: usize = 200;

/// What to call each id. The default calls each by its number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    by_id: FxHashMap<Id, String>,
    /// Each name in use, and how many suffixes have been tried on it.
    taken: FxHashMap<String, u32>,
}

impl Names {
    /// The names for `words`, which have a header and are in the host's byte order.
    pub fn of_words(words: &[u32]) -> Self {
        Names::default().with_words(words)
    }

    /// These names, and those that `words` give to other ids.
    pub(super) fn with_words(self, words: &[u32]) -> Self {
        let (mut names, mut seen) = (self, Seen::default());
        for parts in binary::instructions(words).flatten().filter_map(|(_, inst)| Parts::of(inst)) {
            if let Some((id, name)) = names.offer(parts, &seen) {
                names.give(id, &name);
            }
            if parts.info.is_type {
                seen.note(parts);
            }
        }
        names
    }

    /// `id` as assembly spells it, with its `%`.
    pub fn show(&self, id: Id) -> impl fmt::Display + '_ {
        Shown { name: self.get(id), id }
    }

    pub(super) fn get(&self, id: Id) -> Option<&str> {
        self.by_id.get(&id).map(String::as_str)
    }

    /// Lets all other ids go by their numbers, and says whether any of them had a name.
    pub(super) fn keep_only(&mut self, ids: &IdSet) -> bool {
        let before = self.by_id.len();
        self.by_id.retain(|&id, _| ids.contains(id));
        self.by_id.len() < before
    }

    fn give(&mut self, id: Id, wish: &str) {
        if self.by_id.contains_key(&id) {
            return;
        }
        let mut stem: String = wish
            .bytes()
            .take(LONGEST)
            .map(char::from)
            .map(|c| if is_name_char(c) { c } else { '_' })
            .collect();
        if stem.bytes().all(|byte| byte.is_ascii_digit()) {
            stem.insert(0, '_');
        }
        let mut name = stem.clone();
        while self.taken.contains_key(&name) {
            let tried = self.taken.entry(stem.clone()).or_default();
            name = format!("{stem}_{tried}");
            *tried += 1;
        }
        self.taken.insert(name.clone(), 0);
        self.by_id.insert(id, name);
    }

    /// The name that an instruction suggests for an id.
    fn offer(&self, Parts { info, ty, result, operands }: Parts<'_>, seen: &Seen) -> Option<(Id, String)> {
        const BUILT_IN: u32 = Decoration::BuiltIn as u32;
        let of = |id: u32| self.get(Id(id)).map_or_else(|| id.to_string(), str::to_owned);
        let name = match (info.op, operands) {
            (Op::Name, [id, name @ ..]) => return Some((Id(*id), grammar::decode_string(name))),
            (Op::Decorate, &[id, BUILT_IN, which]) => {
                return Some((Id(id), built_in(BuiltIn::from_u32(which)?)?));
            }
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, &[width, signed]) => integer(width, signed != 0),
            (Op::TypeFloat, [16]) => "half".into(),
            (Op::TypeFloat, [32]) => "float".into(),
            (Op::TypeFloat, [64]) => "double".into(),
            (Op::TypeFloat, [16, 0]) => "bfloat16".into(),
            (Op::TypeFloat, [width, ..]) => format!("fp{width}"),
            (Op::TypeVector, &[lane, count]) => format!("v{count}{}", of(lane)),
            (Op::TypeMatrix, &[column, count]) => format!("mat{count}{}", of(column)),
            (Op::TypeArray, &[element, length]) => format!("_arr_{}_{}", of(element), of(length)),
            (Op::TypeRuntimeArray, &[element]) => format!("_runtimearr_{}", of(element)),
            (Op::TypePointer, &[class, pointee]) => {
                format!("_ptr_{}_{}", enumerant_name(Kind::StorageClass, class)?, of(pointee))
            }
            (Op::TypeUntypedPointerKHR, &[class]) => {
                format!("_ptr_{}", enumerant_name(Kind::StorageClass, class)?)
            }
            (Op::TypeStruct, _) => format!("_struct_{}", result?.0),
            (Op::TypeOpaque, name) => format!("Opaque_{}", grammar::decode_string(name)),
            (Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue, _) => {
                info.name.replace("Type", "")
            }
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::Constant, literal) => {
                format!("{}_{}", of(ty?.0), seen.number_type(ty?)?.spell(literal)?.replace('-', "n"))
            }
            _ => return None,
        };
        Some((result?, name))
    }
}

struct Shown<'n> {
    name: Option<&'n str>,
    id: Id,
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => write!(f, "%{name}"),
            None => self.id.fmt(f),
        }
    }
}

fn integer(width: u32, signed: bool) -> String {
    let name = match width {
        8 => "char",
        16 => "short",
        32 => "int",
        64 => "long",
        _ => return format!("{}{width}", if signed { "i" } else { "u" }),
    };
    format!("{}{name}", if signed { "" } else { "u" })
}

/// GLSL's name for a built-in of Vulkan 1.0, or its own for one that OpenCL has.
fn built_in(which: BuiltIn) -> Option<String> {
    let name = format!("{which:?}");
    let is_between = |first: BuiltIn, last: BuiltIn| (first as u32..=last as u32).contains(&(which as u32));
    if is_between(BuiltIn::WorkDim, BuiltIn::SubgroupLocalInvocationId) {
        return Some(name);
    }
    is_between(BuiltIn::Position, BuiltIn::InstanceIndex)
        .then(|| format!("gl_{}", name.replace("Id", "ID").replace("Workgroup", "WorkGroup")))
}
