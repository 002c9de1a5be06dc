//! One id for each distinct constant and type.
//!
//! Constants are compared by type and bits. A decorated declaration is never shared: its
//! decoration belongs to that id alone.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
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

fn hash(op: Op, ty: Id, operands: &[u32]) -> u32 {
    let mut hasher = FxHasher::default();
    (u64::from(ty.0) << 32 | op as u64).hash(&mut hasher);
    operands.iter().for_each(|word| word.hash(&mut hasher));
    hasher.finish() as u32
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
    pub(crate) fn intern(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.find_interned(op, ty, operands).unwrap_or_else(|| {
            let id = self.fresh_id();
            let inst = self.create(op, ty, id, operands);
            self.push_global(inst);
            id
        })
    }

    /// The first undecorated global with this content.
    pub(crate) fn find_interned(&mut self, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        self.catch_up();
        self.lookup(hash(op, ty, operands), op, ty, operands)
    }

    /// Appends `inst` to the globals, unless an earlier one can stand for it: then gives that one's id.
    #[inline]
    pub(crate) fn push_global_unless_twin(&mut self, inst: InstId) -> Option<Id> {
        self.catch_up();
        let twin = self.enter(inst);
        if twin.is_none() {
            self.push_global(inst);
            self.interner.seen += 1;
        }
        twin
    }

    #[inline]
    fn catch_up(&mut self) {
        while let Some(&inst) = self.globals().get(self.interner.seen) {
            self.interner.seen += 1;
            self.enter(inst);
        }
    }

    /// Enters `inst` in the table, unless a twin of it is there.
    #[inline]
    fn enter(&mut self, handle: InstId) -> Option<Id> {
        if !is_shareable(self.inst(handle)) || self.is_decorated(self.inst(handle).result()) {
            return None;
        }
        let inst = self.inst(handle);
        let hash = hash(inst.op(), inst.ty(), inst.operands());
        let twin = self.lookup(hash, inst.op(), inst.ty(), inst.operands());
        if twin.is_none() {
            self.interner.table.insert_unique(widen(hash), (handle, hash), |&(_, hash)| widen(hash));
        }
        twin
    }

    #[inline]
    fn lookup(&self, hash: u32, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        let is_equal = |&(other, other_hash): &(InstId, u32)| {
            let other = self.inst(other);
            other_hash == hash && other.op() == op && other.ty() == ty && other.operands() == operands
        };
        self.interner.table.find(widen(hash), is_equal).map(|&(inst, _)| self.inst(inst).result())
    }

    #[inline]
    fn is_decorated(&mut self, id: Id) -> bool {
        if self.interner.decorated.is_none() {
            let mut decorated = IdSet::new(self.bound());
            for inst in self.insts_in(Section::Annotations) {
                let is_group = matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate);
                for target in inst.ids().take(if is_group { usize::MAX } else { 1 }) {
                    decorated.insert(target);
                }
            }
            self.interner.decorated = Some(decorated);
            let expected = self.sections[Section::Globals as usize].capacity();
            self.interner.table.reserve(expected, |&(_, hash)| widen(hash));
        }
        self.interner.decorated.as_ref().is_some_and(|decorated| decorated.contains(id))
    }

    /// Forgets the table. Call this after removing, reordering, changing or decorating a global.
    pub(crate) fn reset_interner(&mut self) {
        self.interner.table.clear();
        self.interner.seen = 0;
        self.interner.decorated = None;
    }
}
