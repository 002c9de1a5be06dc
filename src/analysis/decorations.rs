//! Decorations by target, with groups applied.

use spirv::{Decoration as Kind, Op};

use crate::grammar::Section;
use crate::ir::{Id, IdMap, Inst, InstId, Module};

bitflags::bitflags! {
    /// The decorations that passes ask about for every instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Marks: u16 {
        /// Any decoration on the id itself but `RelaxedPrecision`, which is only a permission.
        const DECORATED = 1;
        /// `Volatile`, on the id or on one of its members.
        const VOLATILE = 1 << 1;
        const NON_UNIFORM = 1 << 2;
        const RELAXED = 1 << 3;
        /// `NoSignedWrap` or `NoUnsignedWrap`.
        const NO_WRAP = 1 << 4;
        /// A decoration with ids among its parameters, on the id or on one of its members.
        const NAMES_IDS = 1 << 5;
        /// `Invariant`, on the id or on one of its members.
        const INVARIANT = 1 << 6;
        /// `Coherent`, on the id or on one of its members.
        const COHERENT = 1 << 7;
        /// Any other decoration on one of its members.
        const MEMBERS = 1 << 8;
        /// No decoration: it feeds an `Invariant` output, so nothing inexact may be done to it.
        const FEEDS_INVARIANT = 1 << 9;
    }
}

/// One decoration of one target.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoration<'m> {
    /// The `OpDecorate` or relative that states it, perhaps for a group.
    pub inst: InstId,
    /// `None` if it is newer than our grammar.
    pub kind: Option<Kind>,
    /// The struct member that it applies to.
    pub member: Option<u32>,
    pub parameters: &'m [u32],
}

impl Decoration<'_> {
    /// Whether it says something of an operation that need not hold of another with the same result.
    pub fn binds_operation(&self) -> bool {
        matches!(self.kind, Some(Kind::NoSignedWrap | Kind::NoUnsignedWrap))
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    inst: InstId,
    kind: Option<Kind>,
    member: Option<u32>,
    /// The target's previous entry, counted from one.
    previous: u32,
}

/// An index of a module's annotations, as they were when it was built.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decorations {
    marks: IdMap<Marks>,
    all_marks: Marks,
    /// Each target's last entry, counted from one.
    last: IdMap<u32>,
    entries: Vec<Entry>,
    has_groups: bool,
}

/// The position of the decoration among the operands of an instruction that states one.
fn kind_position(inst: Inst<'_>) -> Option<usize> {
    match inst.op() {
        Op::Decorate | Op::DecorateId | Op::DecorateString => Some(1),
        Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => Some(2),
        _ => None,
    }
}

impl Decorations {
    /// Groups can multiply decorations without limit; a target takes this many from one group.
    const GROUP_LIMIT: usize = 64;

    pub fn new(module: &Module) -> Self {
        let annotations = module.section(Section::Annotations);
        let mut index = Decorations {
            marks: IdMap::new(module.dense_bound()),
            all_marks: Marks::empty(),
            last: IdMap::new(module.dense_bound()),
            entries: Vec::with_capacity(annotations.len()),
            has_groups: false,
        };
        for &handle in annotations {
            let inst = module.inst(handle);
            match inst.op() {
                Op::GroupDecorate => {
                    inst.ids().skip(1).for_each(|target| index.add_group(module, inst.id(0), target, None))
                }
                Op::GroupMemberDecorate => {
                    for &[target, member] in inst.operands()[1..].as_chunks().0 {
                        index.add_group(module, inst.id(0), Id(target), Some(member));
                    }
                }
                Op::DecorationGroup => index.has_groups = true,
                _ => index.add(module, handle),
            }
        }
        index
    }

    /// An empty index, in which it is quick to find that an id below `bound` has no marks.
    pub fn with_room(bound: u32) -> Self {
        Decorations { marks: IdMap::new(bound), ..Decorations::default() }
    }

    /// Enters an annotation that names its target directly.
    #[inline]
    pub fn add(&mut self, module: &Module, handle: InstId) {
        let inst = module.inst(handle);
        if let Some(at) = kind_position(inst) {
            self.enter(module, handle, inst.id(0), (at == 2).then(|| inst.word(1)));
        }
    }

    #[cold]
    fn add_group(&mut self, module: &Module, group: Id, target: Id, member: Option<u32>) {
        let members: Vec<InstId> =
            self.of(module, group).take(Self::GROUP_LIMIT).map(|each| each.inst).collect();
        members.into_iter().rev().for_each(|inst| self.enter(module, inst, target, member));
    }

    #[inline]
    fn enter(&mut self, module: &Module, inst: InstId, target: Id, member: Option<u32>) {
        let stated = module.inst(inst);
        let kind = kind_position(stated).and_then(|at| Kind::from_u32(stated.word(at)));
        self.entries.push(Entry { inst, kind, member, previous: self.last[target] });
        self.last[target] = self.entries.len() as u32;
        self.marks[target] |= match (kind, member) {
            (Some(Kind::Volatile), _) => Marks::VOLATILE | Marks::DECORATED,
            (Some(Kind::Invariant), _) => Marks::INVARIANT | Marks::DECORATED,
            (Some(Kind::Coherent), _) => Marks::COHERENT | Marks::DECORATED,
            (_, Some(_)) => Marks::MEMBERS,
            (Some(Kind::RelaxedPrecision), _) => Marks::RELAXED,
            (Some(Kind::NonUniform), _) => Marks::NON_UNIFORM | Marks::DECORATED,
            (Some(Kind::NoSignedWrap | Kind::NoUnsignedWrap), _) => Marks::NO_WRAP | Marks::DECORATED,
            _ => Marks::DECORATED,
        };
        if module.inst(inst).id_positions().nth(1).is_some() {
            self.marks[target] |= Marks::NAMES_IDS;
        }
        self.all_marks |= self.marks[target];
    }

    /// Gives `id` marks that no annotation of the module states.
    #[inline]
    pub fn set_marks(&mut self, id: Id, marks: Marks) {
        self.marks[id] = marks;
    }

    /// Gives `id` the decorations of `like`.
    #[inline]
    pub fn share(&mut self, id: Id, like: Id) {
        self.marks[id] = self.marks[like];
        if self.last[like] != 0 {
            self.last[id] = self.last[like];
        }
    }

    /// Forgets the decorations of `id`.
    pub fn forget(&mut self, id: Id) {
        self.marks[id] = Marks::empty();
        self.last[id] = 0;
    }

    #[inline]
    pub fn marks(&self, id: Id) -> Marks {
        self.marks[id]
    }

    pub fn has_groups(&self) -> bool {
        self.has_groups
    }

    /// The marks that any id has.
    #[inline]
    pub fn all_marks(&self) -> Marks {
        self.all_marks
    }

    /// The decorations of `id` and of its members, last first.
    #[inline]
    pub fn of<'m>(&self, module: &'m Module, id: Id) -> impl Iterator<Item = Decoration<'m>> {
        let entry = |position: u32| self.entries.get((position as usize).wrapping_sub(1)).copied();
        std::iter::successors(entry(self.last[id]), move |later| entry(later.previous))
            .map(|entry| decode(module, entry))
    }

    /// The parameters of the decoration `kind` on `id` itself.
    #[inline]
    pub fn get<'m>(&self, module: &'m Module, id: Id, kind: Kind) -> Option<&'m [u32]> {
        self.find(module, id, None, kind)
    }

    /// Whether `id` promises something that may hold only where it stands: that it does not wrap, or that it is
    /// the same in the invocations that get there.
    pub fn forbids_speculation(&self, module: &Module, id: Id) -> bool {
        let has = |kind| self.get(module, id, kind).is_some();
        self.marks(id).contains(Marks::NO_WRAP)
            || self.marks(id).contains(Marks::DECORATED) && (has(Kind::Uniform) || has(Kind::UniformId))
    }

    /// The first parameter of the decoration `kind` on `id` itself.
    #[inline]
    pub fn literal(&self, module: &Module, id: Id, kind: Kind) -> Option<u32> {
        self.get(module, id, kind)?.first().copied()
    }

    /// The parameters of the decoration `kind` on `id`, or on one of its members.
    #[inline]
    pub fn find<'m>(&self, module: &'m Module, id: Id, member: Option<u32>, kind: Kind) -> Option<&'m [u32]> {
        let mut position = self.last[id];
        while let Some(entry) = self.entries.get((position as usize).wrapping_sub(1)) {
            if (entry.kind, entry.member) == (Some(kind), member) {
                return Some(decode(module, *entry).parameters);
            }
            position = entry.previous;
        }
        None
    }
}

#[inline]
fn decode(module: &Module, entry: Entry) -> Decoration<'_> {
    let inst = module.inst(entry.inst);
    let words = &inst.operands()[kind_position(inst).expect("only such instructions are entered")..];
    Decoration { inst: entry.inst, kind: entry.kind, member: entry.member, parameters: &words[1..] }
}
