//! One id for each distinct constant and type.
//!
//! Constants are compared by type and bits. A decorated declaration is never shared: its
//! decoration belongs to that id alone.

use std::hash::{Hash, Hasher};

use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::FxHasher;
use spirv::Op;

use super::{Id, IdSet, Inst, InstId, Module};
use crate::grammar::Section;

/// The shareable globals, by content. It catches up with the globals when it is asked.
#[derive(Clone, Default)]
pub(crate) struct Interner {
    table: HashTable<(InstId, u32)>,
    /// How many of the globals have been entered.
    seen: usize,
    /// The targets of decorations, once they have been needed.
    decorated: Option<IdSet>,
}

/// The content of a global.
struct Key<'a> {
    op: Op,
    ty: Id,
    operands: &'a [u32],
    hash: u32,
}

impl<'a> Key<'a> {
    #[inline]
    fn new(op: Op, ty: Id, operands: &'a [u32]) -> Self {
        let mut hasher = FxHasher::default();
        (u64::from(ty.0) << 32 | op as u64).hash(&mut hasher);
        match operands {
            [word] => word.hash(&mut hasher),
            _ => operands.iter().for_each(|word| word.hash(&mut hasher)),
        }
        Key { op, ty, operands, hash: hasher.finish() as u32 }
    }

    #[inline]
    fn of(inst: Inst<'a>) -> Self {
        Key::new(inst.op(), inst.ty(), inst.operands())
    }

    #[inline]
    fn matches(&self, other: Inst<'_>, hash: u32) -> bool {
        hash == self.hash
            && other.op() == self.op
            && other.ty() == self.ty
            && other.operands().iter().eq(self.operands)
    }
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Whether two declarations with this opcode and equal operands can stand for each other, as far
/// as new code is concerned.
fn is_shareable(inst: Inst<'_>) -> bool {
    use Op::*;
    match inst.op() {
        _ if inst.is_opaque() => false,
        Constant
        | ConstantTrue
        | ConstantFalse
        | ConstantComposite
        | ConstantNull
        | ConstantCompositeReplicateEXT
        | Undef => true,
        op => op.is_type() && inst.result_id().is_some(),
    }
}

impl Module {
    /// The id of the constant, `OpUndef` or type with this content. A new one is added after the
    /// other globals. `ty` is [`Id::NONE`] for a type.
    #[inline(always)]
    pub(crate) fn intern(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = Key::new(op, ty, operands);
        self.find(&key).unwrap_or_else(|| self.declare(&key))
    }

    /// The first undecorated global with this content.
    #[cfg(feature = "fuzz")]
    pub(crate) fn find_interned(&mut self, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        self.find(&Key::new(op, ty, operands))
    }

    #[inline(always)]
    fn find(&mut self, key: &Key<'_>) -> Option<Id> {
        self.catch_up();
        let found =
            self.interner.table.find(widen(key.hash), |&(other, hash)| key.matches(self.inst(other), hash));
        found.map(|&(inst, _)| self.inst(inst).result())
    }

    /// Adds a global that has just been looked for in vain.
    #[inline(never)]
    fn declare(&mut self, key: &Key<'_>) -> Id {
        let (inst, id) = self.create_value(key.op, key.ty, key.operands);
        self.push_global(inst);
        self.interner.seen += 1;
        if is_shareable(self.inst(inst)) {
            self.interner.table.insert_unique(widen(key.hash), (inst, key.hash), |&(_, hash)| widen(hash));
        }
        id
    }

    /// The id of an earlier global that can stand for `inst`. If there is none, `inst` stands for later ones.
    #[inline]
    pub(crate) fn find_twin(&mut self, inst: InstId) -> Option<Id> {
        self.catch_up();
        self.enter(inst)
    }

    #[inline]
    fn catch_up(&mut self) {
        if self.interner.seen < self.globals().len() {
            self.intern_globals();
        }
    }

    #[inline(never)]
    fn intern_globals(&mut self) {
        while let Some(&inst) = self.globals().get(self.interner.seen) {
            self.interner.seen += 1;
            self.enter(inst);
        }
    }

    /// Enters `inst` in the table, unless a twin of it is there.
    #[inline]
    fn enter(&mut self, handle: InstId) -> Option<Id> {
        let has_annotations = !self.section(Section::Annotations).is_empty();
        if !is_shareable(self.inst(handle))
            || has_annotations && self.is_decorated(self.inst(handle).result())
        {
            return None;
        }
        let Module { records, words, interner, .. } = self;
        let view = |inst: InstId| Inst { record: &records[inst.index()], words };
        let key = Key::of(view(handle));
        let is_equal = |&(other, hash): &(InstId, u32)| key.matches(view(other), hash);
        match interner.table.entry(widen(key.hash), is_equal, |&(_, hash)| widen(hash)) {
            Entry::Occupied(twin) => Some(view(twin.get().0).result()),
            Entry::Vacant(gap) => {
                gap.insert((handle, key.hash));
                None
            }
        }
    }

    #[inline]
    fn is_decorated(&mut self, id: Id) -> bool {
        if self.interner.decorated.is_none() {
            let mut decorated = IdSet::new(self.dense_bound());
            for inst in self.insts_in(Section::Annotations) {
                let is_group = matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate);
                for target in inst.ids().take(if is_group { usize::MAX } else { 1 }) {
                    decorated.insert(target);
                }
            }
            self.interner.decorated = Some(decorated);
            let expected = self.sections[Section::Globals as usize].capacity();
            if self.interner.table.is_empty() {
                self.interner.table.reserve(expected, |&(_, hash)| widen(hash));
            }
        }
        self.interner.decorated.as_ref().is_some_and(|decorated| decorated.contains(id))
    }

    /// Makes room for `count` globals.
    pub(super) fn expect_globals(&mut self, count: usize) {
        self.interner.table.reserve(count, |&(_, hash)| widen(hash));
    }

    /// Forgets the table. Call this after removing, reordering, changing or decorating a global.
    pub(crate) fn reset_interner(&mut self) {
        self.interner.table.clear();
        (self.interner.seen, self.interner.decorated) = (0, None);
    }
}
