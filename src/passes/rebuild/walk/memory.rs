//! Loads and stores of memory whose contents are not tracked.
//!
//! Under [`Tasks::REUSE`], a load takes the value of a dominating access through the same pointer, unless
//! something has been written in between that may overlap. Every path between the two lies in the part of
//! the walk between them, or in a loop that began there, so one log of writes in the order of the walk tells.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, ExecutionModel, MemoryAccess, Op, StorageClass};

use super::Walk;
use super::emit::Candidate;
use crate::analysis::{Marks, Regions, chain_indices, class_of, descriptor_indices, root_of, without_arrays};
use crate::grammar::Section;
use crate::ir::{Id, Inst, Module, Type};
use crate::passes::rebuild::draft::{BlockId, Flags, SlotId};
use crate::passes::rebuild::{Plan, Source, Tasks};

/// How many writes back a load looks.
const LONGEST_LOOK: usize = 64;
/// How many stores of a block wait to be overwritten at one time.
const MOST_UNREAD: usize = 16;

/// Something that may have changed memory.
struct Write {
    node: Id,
    regions: Regions,
    /// The one place that it wrote to, if there is one.
    place: Option<AccessPath>,
}

/// What a pointer was last seen to point to.
#[derive(Clone, Copy)]
struct Known {
    value: Id,
    /// The load or the store that showed it.
    access: Id,
}

/// A pointer as a base and indices. Equal places are the same memory.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct AccessPath {
    /// A variable, or a pointer that we cannot see through.
    pub base: Id,
    pub path: SmallVec<[Index; 4]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Index {
    Known(u32),
    Computed(Id),
}

#[derive(Default)]
pub(super) struct Memory {
    writes: Vec<Write>,
    known: FxHashMap<Id, Known>,
    /// The last few stores that nothing may have read yet.
    unread: SmallVec<[Id; 4]>,
    /// The regions of the inputs and buffers that have been asked about.
    variables: FxHashMap<Id, Regions>,
    /// The regions in which others' writes may show without a barrier.
    coherent: Regions,
    /// Those in which a store may do nothing, as a helper invocation's does in a buffer.
    unreliable: Regions,
    /// The variable that holds each constant table, by function.
    pub tables: FxHashMap<(BlockId, Id), Id>,
    /// The last value whose origin was looked for, and what was found.
    pub last_trace: (Id, Option<(AccessPath, Id)>),
    /// The first node after the last point at which invocations may have come together again.
    pub reconverged_at: Id,
    /// A block that must not be cut, since an unknown instruction may use its sampled image.
    pub pinned_block: BlockId,
}

impl Memory {
    pub fn new(source: &Source<'_>, plan: &Plan<'_>) -> Self {
        if !plan.tasks.intersects(Tasks::REUSE | Tasks::SPLIT) {
            return Memory::default();
        }
        let is_fragment =
            |it: Inst<'_>| it.op() != Op::EntryPoint || it.word(0) == ExecutionModel::Fragment as u32;
        let may_have_helpers = source.features().is_shader()
            && (source.features().has(Capability::Linkage)
                || source.module.insts_in(Section::EntryPoints).any(is_fragment));
        let has_coherent = source.decorations().all_marks().contains(Marks::COHERENT);
        let only_if = |condition, regions| if condition { regions } else { Regions::empty() };
        Memory {
            coherent: only_if(has_coherent, Regions::SHARED),
            unreliable: only_if(may_have_helpers, Regions::BUFFERS),
            ..Memory::default()
        }
    }

    /// Forgets the writes from the node `first` on.
    pub fn roll_back(&mut self, first: Id) {
        self.writes.truncate(self.writes.partition_point(|write| write.node < first));
        self.unread.clear();
    }
}

impl AccessPath {
    /// Access chains are followed for about this many indices.
    const LONGEST: usize = 16;

    pub fn of(module: &Module, pointer: Id) -> Self {
        let mut place = AccessPath { base: pointer, path: SmallVec::new() };
        for _ in 0..Self::LONGEST {
            let def = module.def(place.base);
            let fits = |indices: &&[u32]| place.path.len() + indices.len() <= Self::LONGEST;
            let Some(indices) = chain_indices(module, def).filter(fits) else { break };
            // An index is signed whatever its type says, so only those with a clear top bit are known.
            let is_small = |id, bits: u64| bits >> (module.def(module.type_of(id)).word(0).min(32) - 1) == 0;
            let known = |id| module.int_constant(id).filter(|&bits| is_small(id, bits));
            let index =
                |&id: &u32| known(Id(id)).map_or(Index::Computed(Id(id)), |bits| Index::Known(bits as u32));
            place.path.extend(indices.iter().rev().map(index));
            place.base = def.id(0);
        }
        place.path.reverse();
        place
    }
}

impl<'s> Walk<'s> {
    #[inline]
    pub(super) fn logs_writes(&self) -> bool {
        self.tasks.intersects(Tasks::REUSE | Tasks::SPLIT)
    }

    /// Takes in that `node` may read anything, and write anything in `regions`.
    #[inline]
    pub(super) fn clobber(&mut self, regions: Regions, node: Id) {
        self.memory.unread.clear();
        if self.logs_writes() && !regions.is_empty() {
            self.memory.writes.push(Write { node, regions, place: None });
        }
    }

    /// Takes in that `node`, which is no load, may read memory: an image, unless it is given a pointer.
    pub(super) fn note_unknown_read(&mut self, node: Id) {
        let module = &self.draft.module;
        let has_pointer = module.def(node).any_id(|id| class_of(module, id).is_some());
        let is_buffer = |store| {
            Regions::of_class(class_of(module, self.draft.inst(store).id(0))).intersects(Regions::BUFFERS)
        };
        self.memory.unread.retain(|&mut store| !has_pointer && !is_buffer(store));
    }

    /// The regions that `pointer` may point into.
    pub(super) fn regions(&mut self, pointer: Id) -> Regions {
        use StorageClass::*;
        let (module, class) = (&self.draft.module, class_of(&self.draft.module, pointer));
        let root = matches!(class, Some(Input | Uniform | StorageBuffer))
            .then(|| root_of(module, pointer))
            .flatten();
        let Some(origin) = root.map(|root| self.draft[root.result()].origin) else {
            return Regions::of_class(class);
        };
        let find = || Regions::of_variable(self.input, self.source.decorations(), self.input.def(origin));
        *self.memory.variables.entry(origin).or_insert_with(find)
    }

    /// Whether an access in `regions` whose operands are plain does nothing but move a value.
    pub(super) fn is_reorderable(&self, regions: Regions) -> bool {
        regions != Regions::all() && !regions.intersects(self.memory.coherent)
    }

    /// Whether nothing has been written since the node `since` in `regions`, or else not at `place`.
    pub(super) fn is_unchanged(&self, place: Option<&AccessPath>, regions: Regions, since: Id) -> bool {
        let later = self.memory.writes.iter().rev().take_while(|write| write.node > since);
        let is_elsewhere = |write: &Write| {
            let is_apart = |(read, written)| self.are_disjoint(read, written);
            !write.regions.intersects(regions) || place.zip(write.place.as_ref()).is_some_and(is_apart)
        };
        regions.is_empty()
            || later.enumerate().all(|(count, write)| count < LONGEST_LOOK && is_elsewhere(write))
    }

    /// What `pointer` is known to point to, by an earlier access through it.
    fn recall(&mut self, pointer: Id, regions: Regions) -> Option<Id> {
        let Known { value, access } = *self.memory.known.get(&pointer)?;
        let block = self.draft[access].block;
        let inner = self.draft.module.ty(without_arrays(&self.draft.module, self.draft.type_of(value)).0);
        // These may only be used in the block that loads them.
        let is_confined = matches!(inner, Type::Other | Type::CooperativeMatrix { .. });
        let is_unchanged = match self.tracked_slot(pointer) {
            _ if !self.draft.dominates(block, self.block) || is_confined && block != self.block => false,
            Some((slot, _)) => self.variable_of(slot).written_at.0 <= access.0 + 1,
            None if regions.is_empty() => true,
            None => self.is_unchanged(Some(&AccessPath::of(&self.draft.module, pointer)), regions, access),
        };
        is_unchanged.then_some(value)
    }

    /// The value of an `OpLoad` that the contents of variables do not give. It is made for `inst`.
    pub(super) fn load_from_memory(
        &mut self,
        candidate: Candidate<'s>,
        is_plain: bool,
        inst: Inst<'s>,
    ) -> Id {
        if self.plan.known.is_some()
            && is_plain
            && let Some(constant) = self.known_load(&candidate)
        {
            return constant;
        }
        let pointer = candidate.id(0);
        let regions = if self.logs_writes() { self.regions(pointer) } else { Regions::all() };
        let is_free = is_plain && self.is_reorderable(regions);
        if is_free && let Some(value) = self.reuse_load(&candidate, regions) {
            self.remarks.changes += 1;
            return value;
        }
        self.note_loaded(pointer);
        self.has_handles |= self.is_handle_type(candidate.ty);
        let node = self.add(candidate);
        if is_free {
            self.note_read(node, regions);
        } else if !is_plain && self.source.volatility.binds(self.input, inst) {
            self.keep(node);
        }
        if !is_free && self.logs_writes() {
            // What it reads may be the sign that another invocation has written something else.
            self.clobber(Regions::SHARED, node);
        }
        node
    }

    /// Takes in a new plain load.
    pub(super) fn note_read(&mut self, load: Id, regions: Regions) {
        let pointer = self.draft.inst(load).id(0);
        self.draft[load].flags |= Flags::PLAIN;
        self.memory.known.insert(pointer, Known { value: load, access: load });
        if !regions.is_empty() && !self.memory.unread.is_empty() {
            let (place, mut unread) =
                (AccessPath::of(&self.draft.module, pointer), std::mem::take(&mut self.memory.unread));
            unread.retain(|&mut store| {
                let target = self.draft.inst(store).id(0);
                !self.regions(target).intersects(regions)
                    || self.are_disjoint(&place, &AccessPath::of(&self.draft.module, target))
            });
            self.memory.unread = unread;
        }
    }

    pub(super) fn reuse_load(&mut self, load: &Candidate<'s>, regions: Regions) -> Option<Id> {
        let (pointer, wanted) = (load.id(0), self.source.marks(load.origin));
        let suits = |walk: &Self, value| {
            let given = walk.draft.marks(value) | walk.source.marks(walk.draft[value].origin);
            walk.draft.type_of(value) == load.ty && !(given - wanted).contains(Marks::RELAXED)
        };
        if self.does(Tasks::REUSE)
            && let Some(value) = self.recall(pointer, regions).filter(|&it| suits(self, it))
        {
            return Some(value);
        }
        if self.does(Tasks::IN_PLACE) && self.tracked_slot(pointer).is_some() {
            return self.read_in_place(load);
        }
        // It may be a part of something larger that is known.
        let chain = self.draft.inst(pointer);
        let indices = chain_indices(&self.draft.module, chain).filter(|it| !it.is_empty())?;
        let index = |&id: &u32| u32::try_from(self.draft.module.int_value(Id(id))?).ok();
        let (base, path) = (chain.id(0), indices.iter().map(index).collect::<Option<SmallVec<[u32; 4]>>>()?);
        let whole = self.recall(base, regions).filter(|_| self.does(Tasks::REUSE))?;
        let module = &self.draft.module;
        let member = |ty, &index: &u32| {
            module.member_type(ty, index).filter(|_| module.member_count(ty) > Some(index.into()))
        };
        let fits = path.iter().try_fold(module.type_of(whole), member) == Some(load.ty);
        let is_precise = !(self.draft.marks(whole) - wanted).contains(Marks::RELAXED);
        if fits && is_precise && !self.is_large(self.draft.type_of(whole)) {
            self.extract(whole, &path, self.block)
        } else {
            None
        }
    }

    /// Adds an `OpStore` whose target is not tracked.
    pub(super) fn store_to_memory(&mut self, candidate: Candidate<'s>, is_plain: bool) {
        let (pointer, value) = (candidate.id(0), candidate.id(1));
        let regions = if self.logs_writes() { self.regions(pointer) } else { Regions::all() };
        let is_free = is_plain && self.is_reorderable(regions) && self.does(Tasks::REUSE);
        if is_free && (self.draft.op(value) == Op::Undef || self.recall(pointer, regions) == Some(value)) {
            self.remarks.changes += 1;
            return;
        }
        let is_volatile =
            candidate.operands.get(2).is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0);
        let node = self.add(candidate);
        if self.tracked_slot(pointer).is_some() {
            self.forget(pointer);
        }
        match self.draft[pointer].slot {
            slot if slot != SlotId::NONE && !is_volatile => self.note_store(node, pointer),
            _ => self.keep(node),
        }
        if !is_free {
            return self.clobber(if is_plain { regions } else { regions | Regions::SHARED }, node);
        }
        self.memory.writes.push(Write {
            node,
            regions,
            place: Some(AccessPath::of(&self.draft.module, pointer)),
        });
        self.remember_store(node, pointer, value);
        if regions.intersects(self.memory.unreliable) {
            self.memory.known.remove(&pointer);
        }
    }

    /// Takes in a new plain store, and drops those of its block that it overwrites unread.
    pub(super) fn remember_store(&mut self, node: Id, pointer: Id, value: Id) {
        // An untyped pointer does not say how much is written.
        if self.draft.module.pointee(self.draft.type_of(pointer)) != Some(self.draft.type_of(value)) {
            return;
        }
        let mut unread = std::mem::take(&mut self.memory.unread);
        unread.retain(|&mut store| self.draft[store].block == self.block);
        if !unread.is_empty() {
            let place = AccessPath::of(&self.draft.module, pointer);
            unread.retain(|&mut store| {
                let other = AccessPath::of(&self.draft.module, self.draft.inst(store).id(0));
                let is_overwritten = other.base == place.base
                    && other.path.starts_with(&place.path)
                    && self.stays_inside(&other, place.path.len());
                self.draft[store].flags.set(Flags::OVERWRITTEN, is_overwritten);
                !is_overwritten
            });
        }
        if unread.len() == MOST_UNREAD {
            unread.remove(0);
        }
        unread.push(node);
        self.memory.unread = unread;
        // An undefined value is not one value.
        if self.draft.op(value) != Op::Undef && self.allows_new_use_of(value) {
            self.memory.known.insert(pointer, Known { value, access: node });
        }
    }

    /// Whether two places that may lie in the same region have nothing in common.
    fn are_disjoint(&self, a: &AccessPath, b: &AccessPath) -> bool {
        if a.base != b.base {
            return self.is_separate_variable(a.base) && self.is_separate_variable(b.base);
        }
        let fork = a.path.iter().zip(&b.path).enumerate().find(|(_, (a, b))| a != b);
        // Two descriptors of an array may be one buffer.
        matches!(fork, Some((depth, (Index::Known(_), Index::Known(_))))
            if depth >= descriptor_indices(&self.draft.module, a.base)
                && self.stays_inside(a, depth)
                && self.stays_inside(b, depth))
    }

    /// Whether `node` is a variable that overlaps no other such.
    fn is_separate_variable(&self, node: Id) -> bool {
        let inst = self.draft.inst(node);
        let (origin, decorations) = (self.draft[node].origin, self.source.decorations());
        inst.op() == Op::Variable
            && (self.source.marks(origin).is_empty()
                || decorations.get(self.input, origin, Decoration::Aliased).is_none())
            && match StorageClass::from_u32(inst.word(0)) {
                Some(StorageClass::Function | StorageClass::Private | StorageClass::Output) => true,
                Some(StorageClass::Workgroup) => {
                    !self.source.features().has(Capability::WorkgroupMemoryExplicitLayoutKHR)
                }
                _ => false,
            }
    }

    /// Whether each index of `place`, from the one at `depth` on, selects a member of what it indexes.
    /// Anything else is undefined for a logical pointer, but leads a physical one next door (§3.3.8).
    fn stays_inside(&self, place: &AccessPath, depth: usize) -> bool {
        let module = &self.draft.module;
        let is_physical = class_of(module, place.base) == Some(StorageClass::PhysicalStorageBuffer);
        if !is_physical && !self.source.features().has(Capability::Addresses) {
            return true;
        }
        // Nothing follows a runtime array.
        let has_member = |ty, index: u32| {
            module
                .member_count(ty)
                .map_or(matches!(module.ty(ty), Type::RuntimeArray { .. }), |count| count > index.into())
        };
        let step = |ty, (at, &index)| match index {
            Index::Known(index) if at < depth || has_member(ty, index) => module.member_type(ty, index),
            Index::Computed(_) if at < depth => module.member_type(ty, 0),
            _ => None,
        };
        let root = module.pointee(module.type_of(place.base));
        root.and_then(|root| place.path.iter().enumerate().try_fold(root, step)).is_some()
    }
}
