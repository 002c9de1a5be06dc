//! What the variables hold at each point, and how that is read.
//!
//! Every store stays in the draft, so memory is always right, and what is known here only saves loads. The
//! stores into a variable are dead if it saves them all.
//!
//! Where ways meet, a variable that differs between them is only noted to do so. Its phi is made when
//! something reads it, as in Braun et al., "Simple and Efficient Construction of Static Single Assignment
//! Form"; but a state leads straight to the last such block, where they search block by block.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use super::emit::Candidate;
use super::trie::{Forest, Trie};
use crate::ir::{Id, Module, Type};
use crate::passes::rebuild::draft::{BlockId, EdgeId, Flags, Slot, SlotId, VariableId};

/// How many indices deep a slot may be.
const DEEPEST: u8 = 16;
/// The most members that a value is put together from for one load, unless each has been stored.
const MOST_MEMBERS: u64 = 32;

index_type! {
    /// An aggregate of which members have been stored.
    PartsId;
}

/// The content of each variable.
pub(super) type State = Trie;

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// For a variable, what it starts with. For a member, its part of the base of its parent.
    Inherited,
    Undefined,
    /// Only memory knows.
    Unknown,
    Value(Id),
    /// It depends on the edge by which this block was reached.
    Merged(BlockId),
    Parts(PartsId),
}

impl Content {
    #[inline]
    fn pack(self) -> u32 {
        match self {
            Content::Inherited => 0,
            Content::Undefined => 1 << 2,
            Content::Unknown => 2 << 2,
            Content::Value(id) => id.0 << 2 | 1,
            Content::Merged(block) => block.raw() << 2 | 2,
            Content::Parts(parts) => parts.raw() << 2 | 3,
        }
    }

    #[inline]
    fn unpack(word: u32) -> Self {
        match (word & 3, word >> 2) {
            (1, id) => Content::Value(Id(id)),
            (2, block) => Content::Merged(BlockId::from_raw(block)),
            (3, parts) => Content::Parts(PartsId::from_raw(parts)),
            (_, 0) => Content::Inherited,
            (_, 1) => Content::Undefined,
            _ => Content::Unknown,
        }
    }
}

#[derive(Clone, Copy)]
struct Parts {
    /// What it held before, which is never `Parts`.
    base: Content,
    members: Trie,
    /// What it has last been put together to.
    whole: Option<Read>,
}

/// What reading a slot gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Read {
    Value(Id),
    Undefined,
    Unknown,
}

/// A slot at the start of a block where ways meet, whose value must be found first.
pub(super) type Merge = (BlockId, SlotId);

/// What is found on the way down to a slot.
#[derive(Clone, Copy)]
struct Found {
    /// The slot's own stored members, if it has any.
    parts: Option<PartsId>,
    /// What holds the rest, and the slot, this one or one around it, that it is the content of.
    base: Content,
    owner: SlotId,
}

/// The tables behind all states.
#[derive(Default)]
pub(super) struct Contents {
    pub forest: Forest,
    parts: IndexVec<PartsId, Parts>,
    members: FxHashMap<(SlotId, u32), SlotId>,
    pub merges: FxHashMap<Merge, Read>,
    /// Whether a phi may have each aggregate type.
    pub phi_types: FxHashMap<Id, bool>,
    keys: Vec<u32>,
}

impl Walk<'_> {
    /// The slot of a member, if there is such a member and it is not too deep.
    pub(super) fn member_slot(&mut self, parent: SlotId, index: u32) -> Option<SlotId> {
        if let Some(&slot) = self.contents.members.get(&(parent, index)) {
            return Some(slot);
        }
        let (module, outer) = (&self.draft.module, self.draft.slots[parent]);
        let is_cooperative = matches!(module.ty(outer.ty), Type::CooperativeMatrix { .. });
        let exists = module.member_count(outer.ty).map_or(is_cooperative, |count| u64::from(index) < count);
        let ty = module.member_type(outer.ty, index).filter(|_| exists && outer.depth < DEEPEST)?;
        let members = if outer.depth == 0 { crate::analysis::Members::of(index) } else { outer.members };
        let slot =
            self.draft.slots.push(Slot { parent, index, depth: outer.depth + 1, ty, members, ..outer });
        self.contents.members.insert((parent, index), slot);
        Some(slot)
    }

    /// The indices that lead from the slot `outer`, or from the variable, to `inner`.
    pub(super) fn path_between(&self, outer: SlotId, mut inner: SlotId) -> SmallVec<[u32; 4]> {
        let mut path = SmallVec::new();
        while inner != outer && self.draft.slots[inner].depth != 0 {
            path.insert(0, self.draft.slots[inner].index);
            inner = self.draft.slots[inner].parent;
        }
        path
    }

    /// Whether a slot is kept as one value, into which a store to a member inserts. The others are kept
    /// member by member.
    pub(super) fn is_whole(&self, slot: SlotId) -> bool {
        let Slot { variable, depth, ty, .. } = self.draft.slots[slot];
        if !matches!(self.draft.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) {
            return true;
        }
        let (depths, up_to_here) = (self.draft.variables[variable].depths, (2u32 << depth.min(6)) - 1);
        let is_small = || self.draft.module.member_count(ty).is_some_and(|count| count <= MOST_MEMBERS / 2);
        u32::from(depths.any) & !up_to_here == 0 || u32::from(depths.opaque) & up_to_here != 0 && is_small()
    }

    /// The outermost slot from `outer` down to `slot` that is whole, if any.
    pub(super) fn whole_around(&self, outer: SlotId, slot: SlotId) -> Option<SlotId> {
        let Slot { parent, depth, .. } = self.draft.slots[slot];
        let around = if slot == outer || depth == 0 { None } else { self.whole_around(outer, parent) };
        around.or_else(|| self.is_whole(slot).then_some(slot))
    }

    /// What is stored for the slot itself.
    #[inline]
    fn content(&self, state: State, slot: SlotId) -> Content {
        let Slot { variable, parent, index, depth, .. } = self.draft.slots[slot];
        if depth == 0 {
            return Content::unpack(self.contents.forest.get(state, variable.raw()));
        }
        self.member_content(state, parent, index)
    }

    fn member_content(&self, state: State, parent: SlotId, index: u32) -> Content {
        match self.content(state, parent) {
            Content::Parts(parts) => {
                Content::unpack(self.contents.forest.get(self.contents.parts[parts].members, index))
            }
            _ => Content::Inherited,
        }
    }

    /// The value that has been stored into `slot` as a whole, if that is what it holds.
    pub(super) fn stored_value(&self, slot: SlotId) -> Option<Id> {
        if let Content::Value(value) = self.content(self.state, slot) { Some(value) } else { None }
    }

    /// Has a slot hold `content` from here on.
    #[inline]
    pub(super) fn set_content(&mut self, mut slot: SlotId, mut content: Content) {
        while self.draft.slots[slot].depth != 0 {
            let Slot { parent, index, .. } = self.draft.slots[slot];
            let mut parts = match self.content(self.state, parent) {
                Content::Parts(parts) => Parts { whole: None, ..self.contents.parts[parts] },
                base => Parts { base, members: Trie::default(), whole: None },
            };
            self.contents.forest.set(&mut parts.members, index, content.pack());
            (slot, content) = (parent, Content::Parts(self.contents.parts.push(parts)));
        }
        self.contents.forest.set(&mut self.state, self.draft.slots[slot].variable.raw(), content.pack());
    }

    /// Takes as the current state what holds after any of `edges`, which lead to the current block.
    pub(super) fn join_states(&mut self, edges: &[EdgeId]) {
        let mut states = edges.iter().filter_map(|&edge| self.arrivals[edge].state);
        let Contents { forest, keys, .. } = &mut self.contents;
        self.state = states.next().unwrap_or_default();
        let mut previous = self.state;
        for state in states {
            forest.differences(std::mem::replace(&mut previous, state), state, keys);
        }
        keys.drain(..).for_each(|key| forest.set(&mut self.state, key, Content::Merged(self.block).pack()));
    }

    /// What a variable holds when the function that is being walked begins.
    fn initial_content(&self, variable: VariableId) -> Content {
        let variable = &self.draft.variables[variable];
        let function = &self.source.graph.nodes[self.activations[0].index];
        let runs_first = function.is_entry_point && function.references == 0 && self.source.are_calls_known;
        match variable.initializer.get() {
            _ if variable.owner == BlockId::GLOBAL && variable.is_written && !runs_first => Content::Unknown,
            Some(value) if self.draft.op(value) != Op::Undef => Content::Value(value),
            _ => Content::Undefined,
        }
    }

    fn find(&self, state: State, slot: SlotId) -> Found {
        let Slot { variable, parent, index, depth, .. } = self.draft.slots[slot];
        let (around, content) = if depth == 0 {
            (None, Content::unpack(self.contents.forest.get(state, variable.raw())))
        } else {
            let around = self.find(state, parent);
            let member =
                around.parts.map_or(0, |it| self.contents.forest.get(self.contents.parts[it].members, index));
            (Some(around), Content::unpack(member))
        };
        let (parts, base) = match content {
            Content::Parts(parts) => (Some(parts), self.contents.parts[parts].base),
            other => (None, other),
        };
        match (base, around) {
            (Content::Inherited, Some(around)) => Found { parts, ..around },
            (Content::Inherited, None) => Found { parts, base: self.initial_content(variable), owner: slot },
            _ => Found { parts, base, owner: slot },
        }
    }

    /// What `slot` holds in `state`, as a value at the end of `block`. It fails with what it needs first.
    #[inline]
    pub(super) fn try_read(&mut self, state: State, slot: SlotId, block: BlockId) -> Result<Read, Merge> {
        let Slot { variable, depth, .. } = self.draft.slots[slot];
        if let (0, Content::Value(value)) =
            (depth, Content::unpack(self.contents.forest.get(state, variable.raw())))
        {
            return Ok(Read::Value(value));
        }
        self.try_read_slowly(state, slot, block)
    }

    fn try_read_slowly(&mut self, state: State, slot: SlotId, block: BlockId) -> Result<Read, Merge> {
        let found = self.find(state, slot);
        let Some(parts) = found.parts else {
            let count =
                self.draft.module.member_count(self.draft.slots[slot].ty).filter(|&it| it <= MOST_MEMBERS);
            return match (found.base, count) {
                (Content::Merged(_), Some(count)) if self.whole_around(found.owner, slot).is_none() => {
                    self.construct(state, slot, count, block)
                }
                _ => self.read_base(found, slot, block),
            };
        };
        match self.contents.parts[parts].whole {
            Some(Read::Value(value)) if !self.draft.is_available(value, block) => {}
            Some(read) => return Ok(read),
            None => {}
        }
        let read = self.assemble(state, slot, found, self.contents.parts[parts].members, block)?;
        self.contents.parts[parts].whole = Some(read);
        Ok(read)
    }

    /// What `slot` holds but for the members that have been stored.
    fn read_base(&mut self, found: Found, slot: SlotId, block: BlockId) -> Result<Read, Merge> {
        let (value, holder) = match found.base {
            Content::Value(value) => (value, found.owner),
            Content::Merged(join) => {
                let merged = |slot| self.contents.merges.get(&(join, slot)).copied().ok_or((join, slot));
                let whole = self.whole_around(found.owner, slot).unwrap_or(slot);
                match merged(whole)? {
                    Read::Value(value) => (self.draft.resolve(value), whole),
                    // One lane may be known where another is not.
                    Read::Unknown => return merged(slot),
                    Read::Undefined => return Ok(Read::Undefined),
                }
            }
            Content::Undefined => return Ok(Read::Undefined),
            _ => return Ok(Read::Unknown),
        };
        if holder == slot {
            return Ok(Read::Value(value));
        }
        let path = self.path_between(holder, slot);
        Ok(self.extract(value, &path, block).map_or(Read::Unknown, Read::Value))
    }

    /// The member of `value` at `path`, at the end of `block`, if it may be taken out.
    pub(super) fn extract(&mut self, value: Id, path: &[u32], block: BlockId) -> Option<Id> {
        let whole = self.draft.type_of(value);
        let ty = path.iter().try_fold(whole, |ty, &index| self.draft.module.member_type(ty, index))?;
        let mut candidate = Candidate::new(Op::CompositeExtract, ty, &[value.0]);
        candidate.operands.extend_from_slice(path);
        let is_apart = matches!(self.draft.op(value), Op::CompositeConstruct | Op::CompositeInsert);
        let is_limited = || self.source.features().contains_limited_use_type(&self.draft.module, whole);
        (is_apart || !is_limited()).then(|| self.emit_in(block, candidate))
    }

    /// A new instruction that gives the value of a slot.
    pub(super) fn for_slot<'s>(&self, slot: SlotId, op: Op, operands: &[u32]) -> Candidate<'s> {
        Candidate {
            flags: self.precision_of(slot),
            ..Candidate::new(op, self.draft.slots[slot].ty, operands)
        }
    }

    /// The flag that a value needs to be no more precise than the variable that it stands for.
    pub(super) fn precision_of(&self, slot: SlotId) -> Flags {
        let variable = self.draft.variables[self.draft.slots[slot].variable].node;
        let is_relaxed =
            self.source.marks(self.draft[variable].origin).contains(crate::analysis::Marks::RELAXED);
        if is_relaxed { Flags::RELAXED } else { Flags::empty() }
    }

    /// Puts together an aggregate of which `members` have been stored.
    fn assemble(
        &mut self,
        state: State,
        slot: SlotId,
        found: Found,
        members: Trie,
        block: BlockId,
    ) -> Result<Read, Merge> {
        let ty = self.draft.slots[slot].ty;
        let count = self.draft.module.member_count(ty).unwrap_or(u64::MAX);
        if !self.allows_phi_of(ty) || count > MOST_MEMBERS && !self.meter.has_fuel() {
            return Ok(Read::Unknown);
        }
        let mut stored = Vec::new();
        self.contents.forest.differences(Trie::default(), members, &mut stored);
        self.meter.work += stored.len();
        let is_dense = match found.base {
            _ if stored.len() as u64 == count => true,
            Content::Undefined => count <= MOST_MEMBERS.max(4 * stored.len() as u64),
            Content::Merged(_) => count <= MOST_MEMBERS && self.whole_around(found.owner, slot).is_none(),
            _ => false,
        };
        if is_dense && count <= Module::MAX_OPERANDS as u64 {
            return self.construct(state, slot, count, block);
        }
        let mut whole = match self.read_base(found, slot, block)? {
            Read::Value(value) => value,
            Read::Undefined => self.draft.undef(ty),
            // What is unknown of it may be just the members that have been stored since.
            Read::Unknown if count <= MOST_MEMBERS && matches!(found.base, Content::Merged(_)) => {
                return self.construct(state, slot, count, block);
            }
            Read::Unknown => return Ok(Read::Unknown),
        };
        for index in stored {
            let Some(member) = self.member_slot(slot, index) else { return Ok(Read::Unknown) };
            match self.try_read(state, member, block)? {
                Read::Value(value) => {
                    whole = self
                        .emit_in(block, self.for_slot(slot, Op::CompositeInsert, &[value.0, whole.0, index]))
                }
                Read::Undefined => {}
                Read::Unknown => return Ok(Read::Unknown),
            }
        }
        Ok(Read::Value(whole))
    }

    /// Puts an aggregate together from all its members.
    fn construct(&mut self, state: State, slot: SlotId, count: u64, block: BlockId) -> Result<Read, Merge> {
        if count == 0 || !self.allows_phi_of(self.draft.slots[slot].ty) {
            return Ok(Read::Unknown);
        }
        let mut candidate = self.for_slot(slot, Op::CompositeConstruct, &[]);
        for index in 0..count as u32 {
            let Some(member) = self.member_slot(slot, index) else { return Ok(Read::Unknown) };
            candidate.operands.push(match self.try_read(state, member, block)? {
                Read::Value(value) => value.0,
                Read::Undefined => self.draft.undef(self.draft.slots[member].ty).0,
                Read::Unknown => return Ok(Read::Unknown),
            });
        }
        Ok(Read::Value(self.emit_in(block, candidate)))
    }
}
