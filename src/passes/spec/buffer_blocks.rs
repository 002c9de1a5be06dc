//! The blocks that a module reads from buffers, and where their members lie (§2.18.1).

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

use super::error::Cause;
use super::place::Place;
use crate::analysis::{Decorations, without_arrays};
use crate::grammar::Section;
use crate::ir::{Id, Inst, Module, Type};

/// Memory that an application fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Buffer {
    Descriptor { set: u32, binding: u32, element: u32 },
    PushConstants,
}

impl Place {
    /// Whether `module` has this place.
    pub fn is_in(&self, module: &Module) -> bool {
        let found = Blocks::new(module, &Decorations::new(module)).find(module, self);
        !matches!(found, Err(Cause::NoPlace { .. }))
    }

    pub(crate) fn at(buffer: Buffer, offset: u32) -> Self {
        match buffer {
            Buffer::Descriptor { set, binding, element } => Place::Buffer { set, binding, element, offset },
            Buffer::PushConstants => Place::PushConstants { offset },
        }
    }
}

impl Buffer {
    /// The same binding, at another position in its array.
    pub fn element(self, element: u32) -> Self {
        match self {
            Buffer::Descriptor { set, binding, .. } => Buffer::Descriptor { set, binding, element },
            Buffer::PushConstants => self,
        }
    }

    /// The first buffer that `variable` is bound to.
    pub fn of(module: &Module, decorations: &Decorations, variable: Inst<'_>) -> Option<Self> {
        let literal = |kind| decorations.literal(module, variable.result(), kind);
        match StorageClass::from_u32(variable.word(0))? {
            StorageClass::PushConstant => Some(Buffer::PushConstants),
            StorageClass::Uniform | StorageClass::StorageBuffer => Some(Buffer::Descriptor {
                set: literal(Decoration::DescriptorSet).unwrap_or(0),
                binding: literal(Decoration::Binding)?,
                element: 0,
            }),
            _ => None,
        }
    }
}

/// A variable that shows a buffer as a struct, or an array of buffers so. Several may show one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub variable: Id,
    pub buffer: Buffer,
    /// The struct.
    pub ty: Id,
    /// The array of descriptors, if it is one.
    pub array: Option<Id>,
}

/// The distances between the parts of a matrix, in bytes. `None` is the size of a scalar.
#[derive(Clone, Copy, Debug, Default)]
struct Strides {
    column: Option<u32>,
    row: Option<u32>,
}

/// A value as it lies in a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub ty: Id,
    pub offset: u64,
    /// Those of the struct member that it is, or is a part of.
    strides: Strides,
}

impl Field {
    pub fn whole(ty: Id) -> Self {
        Field { ty, offset: 0, strides: Strides::default() }
    }
}

/// The size of an integer or a float, in bytes.
pub(crate) fn scalar_size(module: &Module, ty: Id) -> Option<u32> {
    match module.ty(ty) {
        Type::Int { width, .. } => Some(width / 8),
        Type::Float(format) => Some(format.width() / 8),
        _ => None,
    }
}

/// What a [`Place`] is in one module.
pub(super) struct Found {
    pub buffer: Buffer,
    /// From the place to the end of what it names. An offset names the rest of its buffer.
    pub bytes: Range<u64>,
    /// What a name leads to.
    pub field: Option<Field>,
}

/// An index of a module's blocks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blocks {
    pub(super) list: Vec<Block>,
    positions: FxHashMap<Id, usize>,
    offsets: FxHashMap<(Id, u32), (u32, Strides)>,
    array_strides: FxHashMap<Id, u32>,
    /// The size of each struct that has a layout. One with no end has [`u64::MAX`].
    sizes: FxHashMap<Id, u64>,
    names: FxHashMap<Id, String>,
    member_names: FxHashMap<Id, Vec<(String, u32)>>,
    /// What the shader may write, once that has been asked.
    pub(super) writes: OnceLock<Vec<(Buffer, Range<u64>)>>,
}

impl Blocks {
    pub fn new(module: &Module, decorations: &Decorations) -> Self {
        let mut blocks = Blocks::default();
        for inst in module.insts_in(Section::Globals) {
            match inst.op() {
                Op::Variable => blocks.add_variable(module, decorations, inst),
                Op::TypeStruct => blocks.add_struct(module, decorations, inst.result()),
                Op::TypeArray | Op::TypeRuntimeArray => {
                    let stride = decorations.literal(module, inst.result(), Decoration::ArrayStride);
                    blocks.array_strides.extend(stride.map(|stride| (inst.result(), stride)));
                }
                _ => {}
            }
        }
        for inst in module.insts_in(Section::Names) {
            match inst.op() {
                Op::Name
                    if blocks.positions.contains_key(&inst.id(0))
                        || blocks.sizes.contains_key(&inst.id(0)) =>
                {
                    blocks.names.insert(inst.id(0), inst.string(1));
                }
                Op::MemberName => {
                    blocks.member_names.entry(inst.id(0)).or_default().push((inst.string(2), inst.word(1)))
                }
                _ => {}
            }
        }
        blocks.names.retain(|_, name| !name.is_empty());
        blocks
    }

    fn add_variable(&mut self, module: &Module, decorations: &Decorations, inst: Inst<'_>) {
        let Some((buffer, whole)) = Buffer::of(module, decorations, inst).zip(module.pointee(inst.ty()))
        else {
            return;
        };
        if let (ty, depth @ (0 | 1)) = without_arrays(module, whole)
            && self.sizes.contains_key(&ty)
        {
            self.positions.insert(inst.result(), self.list.len());
            self.list.push(Block {
                variable: inst.result(),
                buffer,
                ty,
                array: (depth == 1).then_some(whole),
            });
        }
    }

    fn add_struct(&mut self, module: &Module, decorations: &Decorations, ty: Id) {
        let stated: FxHashMap<(u32, Decoration), u32> = decorations
            .of(module, ty)
            .filter_map(|it| Some(((it.member?, it.kind?), it.parameters.first().copied().unwrap_or(0))))
            .collect();
        let mut end = None;
        for index in 0..module.def(ty).operands().len() as u32 {
            let get = |kind| stated.get(&(index, kind)).copied();
            let Some(offset) = get(Decoration::Offset) else { continue };
            let strides = match (get(Decoration::MatrixStride), get(Decoration::RowMajor)) {
                (row, Some(_)) => Strides { column: None, row },
                (column, None) => Strides { column, row: None },
            };
            self.offsets.insert((ty, index), (offset, strides));
            end = end.max(self.member(module, Field::whole(ty), ty, index).map(|it| self.end(module, it)));
        }
        self.sizes.extend(end.map(|end| (ty, end)));
    }

    pub fn of_variable(&self, variable: Id) -> Option<Block> {
        self.positions.get(&variable).map(|&at| self.list[at])
    }

    /// Member `index` of `field`, whose type is in `module`, and is `declared` in the module of this index.
    pub fn member(&self, module: &Module, field: Field, declared: Id, index: u32) -> Option<Field> {
        if module.member_count(field.ty).is_some_and(|count| u64::from(index) >= count) {
            return None;
        }
        let ty = module.member_type(field.ty, index)?;
        let packed = || scalar_size(module, module.lanes(ty).0);
        let stride = match (module.ty(field.ty), field.strides) {
            (Type::Struct(_), _) => {
                let &(offset, strides) = self.offsets.get(&(declared, index))?;
                return Some(Field { ty, offset: field.offset.checked_add(offset.into())?, strides });
            }
            (Type::Matrix { .. }, Strides { column, row }) => column.or_else(|| row.and(packed()))?,
            (Type::Vector { .. }, Strides { row, .. }) => row.or_else(packed)?,
            _ => *self.array_strides.get(&declared)?,
        };
        Some(Field { ty, offset: field.offset.checked_add(u64::from(stride) * u64::from(index))?, ..field })
    }

    /// The offset after the last byte of `field`, or [`u64::MAX`] if that is not known.
    pub(super) fn end(&self, module: &Module, mut field: Field) -> u64 {
        loop {
            let size = match module.ty(field.ty) {
                Type::Pointer { .. } => Some(8),
                Type::Struct(_) => Some(self.sizes.get(&field.ty).copied().unwrap_or(0)),
                _ => scalar_size(module, field.ty).map(u64::from),
            };
            let last = || u32::try_from(module.member_count(field.ty)?.checked_sub(1)?).ok();
            match (size, last().and_then(|last| self.member(module, field, field.ty, last))) {
                (Some(size), _) => return field.offset.saturating_add(size),
                (None, Some(member)) => field = member,
                (None, None) => return u64::MAX,
            }
        }
    }

    pub(super) fn find(&self, module: &Module, place: &Place) -> Result<Found, Cause> {
        let found = match *place {
            Place::Named(ref path) => return self.find_named(module, path),
            Place::Buffer { set, binding, element, offset } => {
                self.find_bytes(module, Buffer::Descriptor { set, binding, element }, element, offset)
            }
            Place::PushConstants { offset } => self.find_bytes(module, Buffer::PushConstants, 0, offset),
        };
        found.map_err(|why| Cause::NoPlace { place: place.to_string(), why })
    }

    fn find_bytes(
        &self,
        module: &Module,
        buffer: Buffer,
        element: u32,
        offset: u32,
    ) -> Result<Found, String> {
        let shown =
            self.list.iter().filter(|it| it.buffer == buffer.element(0) && it.has_element(module, element));
        match shown.map(|block| self.sizes[&block.ty]).max() {
            Some(size) if u64::from(offset) < size => {
                Ok(Found { buffer, bytes: offset.into()..size, field: None })
            }
            Some(size) => Err(format!("its block has {size} bytes")),
            None if buffer == Buffer::PushConstants => Err("the module has no push constants".into()),
            None => Err("no uniform or storage buffer is bound there".into()),
        }
    }

    fn find_named(&self, module: &Module, path: &str) -> Result<Found, Cause> {
        let (first, rest) = split_name(path);
        let with = |name_of: fn(&Block) -> Id| -> Vec<_> {
            let is_named = |block: &&Block| self.names.get(&name_of(block)).is_some_and(|name| name == first);
            self.list.iter().filter(is_named).map(|block| self.follow(module, block, rest)).collect()
        };
        let mut candidates = with(|block| block.variable);
        if candidates.is_empty() {
            candidates = with(|block| block.ty);
        }
        if candidates.is_empty() {
            let having =
                self.list.iter().filter(|it| it.array.is_none() && self.member_named(it.ty, first).is_some());
            candidates = having.map(|block| self.follow(module, block, &format!(".{path}"))).collect();
        }
        let missing = |why| Cause::NoPlace { place: path.into(), why };
        let (found, failures): (Vec<_>, Vec<_>) = candidates.into_iter().partition(Result::is_ok);
        let mut found = found.into_iter().flatten();
        match (found.next(), failures.into_iter().find_map(Result::err)) {
            (Some(one), _) if found.all(|it| (it.buffer, it.bytes) == (one.buffer, one.bytes.clone())) => {
                Ok(one)
            }
            (Some(_), _) => Err(Cause::SeveralPlaces { place: path.into() }),
            (None, Some(why)) => Err(missing(why)),
            (None, None) => {
                let name = |block: &Block| self.names.get(&block.variable).or(self.names.get(&block.ty));
                Err(missing(format!("the module's blocks are {}", listed(self.list.iter().filter_map(name)))))
            }
        }
    }

    /// Goes from `block` along the steps in `path`.
    fn follow(&self, module: &Module, block: &Block, mut path: &str) -> Result<Found, String> {
        let mut buffer = block.buffer;
        if block.array.is_some() {
            let indexed = split_index(path).filter(|&(element, _)| block.has_element(module, element));
            let (element, rest) = indexed.ok_or("it needs an index within its array of buffers")?;
            (buffer, path) = (buffer.element(element), rest);
        }
        let mut field = Field::whole(block.ty);
        while !path.is_empty() {
            let (index, rest) = match path.strip_prefix('.').map(split_name) {
                Some((name, rest)) => (self.index_of(module, field.ty, name)?, rest),
                None => split_index(path).ok_or_else(|| format!("`{path}` is no member and no index"))?,
            };
            let beyond = || format!("there is no `{}`", &path[..path.len() - rest.len()]);
            (field, path) = (self.member(module, field, field.ty, index).ok_or_else(beyond)?, rest);
        }
        Ok(Found { buffer, bytes: field.offset..self.end(module, field), field: Some(field) })
    }

    fn member_named(&self, ty: Id, name: &str) -> Option<u32> {
        self.member_names.get(&ty)?.iter().find(|(own, _)| own == name).map(|&(_, index)| index)
    }

    fn index_of(&self, module: &Module, ty: Id, name: &str) -> Result<u32, String> {
        match module.ty(ty) {
            Type::Struct(_) => self.member_named(ty, name).ok_or_else(|| {
                let others = self.member_names.get(&ty).into_iter().flatten().map(|(name, _)| name);
                format!("there is no `{name}`; the members there are {}", listed(others))
            }),
            other => {
                let is_lane = matches!(other, Type::Vector { .. }) && name.len() == 1;
                let lane = "xyzw".find(name).or("rgba".find(name)).filter(|_| is_lane);
                lane.map(|lane| lane as u32).ok_or_else(|| format!("there is no `.{name}`"))
            }
        }
    }
}

impl Block {
    fn has_element(&self, module: &Module, element: u32) -> bool {
        let count = self.array.map_or(Some(1), |array| module.member_count(array));
        count.is_none_or(|count| u64::from(element) < count)
    }
}

/// The name that `path` starts with, and the rest.
fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

/// The `[index]` that `path` starts with, and the rest.
fn split_index(path: &str) -> Option<(u32, &str)> {
    let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
    Some((index.trim().parse().ok()?, rest))
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "without names".into() } else { names.join(", ") }
}
