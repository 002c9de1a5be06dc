//! Reading a part of an aggregate where the aggregate came from.
//!
//! A compiler copies an array into a local variable to index it at run time, and loads a whole struct to
//! take one member. If the original has not been written since, the part is loaded from there, and the copy
//! is dead once no other use is left. A constant is given one variable that has it as its initializer.

use smallvec::SmallVec;
use spirv::{MemoryAccess, Op, SelectionControl, StorageClass};

use super::Walk;
use super::emit::Candidate;
use super::frames::Kind;
use super::memory::{AccessPath, Index};
use crate::analysis::{Marks, class_of, descriptor_indices};
use crate::ir::{Id, Type, Version};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{Flags, SlotId};

/// How many instructions are looked at to find where one value came from, and how deep its members may nest.
const TRACING_STEPS: usize = 1024;
const DEEPEST: usize = 12;
/// An aggregate of more scalars than this is not loaded whole for the sake of a member.
const LARGE: u64 = 32;
/// The most members, at all depths, of a value that is moved from a buffer's layout into a variable's.
const MOST_MEMBERS: u64 = 64;

impl<'s> Walk<'s> {
    /// The value of a load at a computed index into a tracked variable, if that holds a constant or a copy.
    pub(super) fn read_in_place(&mut self, load: &Candidate<'s>) -> Option<Id> {
        let pointer = load.id(0);
        let (slot, false) = self.tracked_slot(pointer)? else { return None };
        let place = AccessPath::of(&self.draft.module, pointer);
        let variable = self.variable_of(slot).node;
        // An index of a physical pointer may lead out of what it indexes.
        if place.base != variable || self.source.features().has(spirv::Capability::Addresses) {
            return None;
        }
        let (value, path) = (self.peek_slot(slot)?, &place.path[usize::from(self.draft.slots[slot].depth)..]);
        if self.draft.module.is_constant(value) {
            return self.read_table(load, slot, value, path);
        }
        if self.memory.last_trace.0 != value {
            self.memory.last_trace = (value, self.trace(value, &[], DEEPEST, &mut { TRACING_STEPS }));
        }
        let (original, copied_at) = self.memory.last_trace.1.clone()?;
        self.load_part(load, original, copied_at, path)
    }

    /// Loads from the variable that has the constant `table` as its initializer.
    fn read_table(&mut self, load: &Candidate<'s>, slot: SlotId, table: Id, path: &[Index]) -> Option<Id> {
        let (entry, &mut crate::passes::rebuild::draft::Variable { node, initializer, owner, .. }) =
            (self.activations[0].entry, self.variable_of(slot));
        let is_written =
            self.source.accesses.usage(self.draft[node].origin).contains(crate::analysis::Usage::WRITTEN);
        if !is_written && initializer != Id::NONE && self.draft.op(node) == Op::Variable {
            // It is such a variable already. If it is a local one, it may serve others.
            if owner != entry
                || initializer != table
                || *self.memory.tables.entry((entry, table)).or_insert(node) == node
            {
                return None;
            }
        }
        let variable = match self.memory.tables.get(&(entry, table)) {
            Some(&variable) => variable,
            None => {
                let ty = self.pointer_type(StorageClass::Function, self.draft.type_of(table));
                let new = Candidate::new(Op::Variable, ty, &[StorageClass::Function as u32, table.0]);
                let is_own = owner != super::BlockId::GLOBAL && self.draft.type_of(node) == ty;
                let origin = if is_own && self.draft.op(node) == Op::Variable {
                    self.draft[node].origin
                } else {
                    Id::NONE
                };
                let variable = self.add_in(entry, Candidate { origin, ..new });
                *self.memory.tables.entry((entry, table)).or_insert(variable)
            }
        };
        let pointer = self.chain(variable, StorageClass::Function, load.ty, path);
        Some(self.load_again(load, &[pointer.0], crate::analysis::Regions::empty()))
    }

    fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.draft.intern(Op::TypePointer, Id::NONE, &[class as u32, pointee.0])
    }

    fn chain(&mut self, base: Id, class: StorageClass, pointee: Id, path: &[Index]) -> Id {
        let mut chain = Candidate::new(Op::AccessChain, self.pointer_type(class, pointee), &[base.0]);
        chain.operands.extend(path.iter().map(|&index| match index {
            Index::Known(index) => self.draft.uint(index).0,
            Index::Computed(node) => node.0,
        }));
        self.emit(chain)
    }

    /// Makes `load` with other operands, unless an equal one is there.
    fn load_again(
        &mut self,
        load: &Candidate<'s>,
        operands: &[u32],
        regions: crate::analysis::Regions,
    ) -> Id {
        let moved = Candidate { origin: load.origin, ..Candidate::new(Op::Load, load.ty, operands) };
        let known = if self.draft[moved.id(0)].slot == SlotId::NONE {
            self.reuse_load(&moved, regions)
        } else {
            None
        };
        known.unwrap_or_else(|| {
            let node = self.add(moved);
            self.note_read(node, regions);
            node
        })
    }

    /// The place whose members `value` has at `path`, perhaps in a type with another layout, and the first load
    /// from it.
    fn trace(
        &mut self,
        mut value: Id,
        path: &[u32],
        depth: usize,
        steps: &mut usize,
    ) -> Option<(AccessPath, Id)> {
        let mut path = SmallVec::<[u32; 8]>::from_slice(path);
        loop {
            *steps = steps.checked_sub(1)?;
            self.meter.work += 1;
            let inst = self.draft.inst(value);
            let (source, used) = match (inst.op(), inst.operands()) {
                (Op::Load, _) if self.draft[value].flags.contains(Flags::PLAIN) => {
                    let mut place = AccessPath::of(&self.draft.module, inst.id(0));
                    place.path.extend(path.into_iter().map(Index::Known));
                    return Some((place, value));
                }
                (Op::CopyObject | Op::CopyLogical, &[source]) => (source, 0),
                (Op::CompositeExtract, &[whole, ref at @ ..]) => {
                    path.insert_from_slice(0, at);
                    (whole, 0)
                }
                _ if !self.is_aggregate(inst.ty()) => return None,
                (Op::CompositeInsert, &[part, _, ref at @ ..]) if path.starts_with(at) => (part, at.len()),
                (Op::CompositeInsert, &[_, rest, ref at @ ..]) if !at.starts_with(&path) => (rest, 0),
                (Op::CompositeConstruct, parts) if !path.is_empty() => (*parts.get(path[0] as usize)?, 1),
                (Op::CompositeConstruct | Op::CompositeInsert, _) => {
                    return self.trace_members(value, &path, depth.checked_sub(1)?, steps);
                }
                _ => return None,
            };
            value = Id(source);
            path.drain(..used);
        }
    }

    /// The same for an aggregate that has been put together, whose members must be those of one place.
    fn trace_members(
        &mut self,
        value: Id,
        path: &[u32],
        depth: usize,
        steps: &mut usize,
    ) -> Option<(AccessPath, Id)> {
        let module = &self.draft.module;
        let ty = path.iter().try_fold(module.type_of(value), |ty, &index| module.member_type(ty, index))?;
        let count = module.member_count(ty).filter(|_| self.is_aggregate(ty))?;
        let (mut common, mut member) = (None::<(AccessPath, Id)>, SmallVec::<[u32; 8]>::from_slice(path));
        for index in 0..u32::try_from(count).ok()? {
            member.push(index);
            let (mut place, load) = self.trace(value, &member, depth, steps)?;
            member.pop();
            (place.path.pop() == Some(Index::Known(index))).then_some(())?;
            let (whole, first) = common.get_or_insert_with(|| (place.clone(), load));
            *first = load.min(*first);
            (*whole == place).then_some(())?;
        }
        common.filter(|(place, _)| {
            self.type_at(place).and_then(|ty| self.draft.module.member_count(ty)) == Some(count)
        })
    }

    fn is_aggregate(&self, ty: Id) -> bool {
        matches!(self.draft.op(ty), Op::TypeArray | Op::TypeStruct | Op::TypeMatrix)
    }

    /// Whether the walk is in a selection that is marked `Flatten`, which a load in an arm would prevent.
    fn is_to_be_flattened(&self) -> bool {
        self.frames.iter().any(|frame| match frame.kind {
            Kind::Selection(merge) | Kind::Switch(merge) => {
                self.source.selection_control(merge).contains(SelectionControl::FLATTEN)
            }
            _ => false,
        })
    }

    /// The type of what is at `place`, if an access chain may lead there.
    fn type_at(&self, place: &AccessPath) -> Option<Id> {
        let module = &self.draft.module;
        let step = |ty, index: &Index| match *index {
            Index::Known(index) => module.member_type(ty, index),
            Index::Computed(id) if module.is_constant(id) || matches!(module.ty(ty), Type::Struct(_)) => None,
            Index::Computed(_) => module.member_type(ty, 0),
        };
        place.path.iter().try_fold(module.pointee(module.type_of(place.base))?, step)
    }

    /// Makes `load` read `path` inside `original`, of which the load `copy` has made a copy.
    fn load_part(
        &mut self,
        load: &Candidate<'s>,
        original: AccessPath,
        copy: Id,
        path: &[Index],
    ) -> Option<Id> {
        use StorageClass::*;
        let module = &self.draft.module;
        let (class, descriptors) =
            (class_of(module, original.base)?, descriptor_indices(module, original.base));
        let is_known = |index: &Index| matches!(index, Index::Known(_));
        let may_index = match class {
            // Vulkan wants an index into push constants to be uniform.
            PushConstant | Output => path.iter().all(is_known),
            Input
            | Uniform
            | StorageBuffer
            | PhysicalStorageBuffer
            | Workgroup
            | ShaderRecordBufferKHR
            | RayPayloadKHR
            | IncomingRayPayloadKHR
            | HitAttributeKHR
            | CallableDataKHR
            | IncomingCallableDataKHR
            | TaskPayloadWorkgroupEXT => true,
            _ => false,
        };
        // A computed descriptor index may be uniform only among the invocations that ran together back then.
        let is_marked = |node| self.draft.marks(node).contains(Marks::NON_UNIFORM);
        let is_one_buffer = original.path.get(..descriptors)?.iter().all(is_known)
            || self.memory.reconverged_at <= copy
                && !is_marked(copy)
                && !is_marked(self.draft.inst(copy).id(0));
        let is_root = class == PhysicalStorageBuffer || self.draft.op(original.base) == Op::Variable;
        let mut part = original.clone();
        part.path.extend_from_slice(path);
        let stored = self.type_at(&part)?;
        let fits = stored == load.ty || self.has_same_members(stored, load.ty, &mut { MOST_MEMBERS });
        if !(may_index && is_one_buffer && is_root && fits && part.path.len() <= 255) {
            return None;
        }
        let regions = self.regions(original.base);
        if !self.is_unchanged(Some(&original), regions, copy) {
            return None;
        }
        let mut operands: SmallVec<[u32; 3]> = smallvec::smallvec![0];
        if class == PhysicalStorageBuffer {
            let given = self.draft.inst(copy).operands().get(2).copied()?;
            operands.extend([MemoryAccess::ALIGNED.bits(), given.min(self.scalar_bytes(load.ty)?)]);
        }
        operands[0] = self.chain(part.base, class, stored, &part.path).0;
        if stored == load.ty {
            return Some(self.load_again(load, &operands, regions));
        }
        let value = self.load_again(&Candidate::new(Op::Load, stored, &[]), &operands, regions);
        self.convert(value, load.ty)
    }

    /// Whether two types differ only as two layouts of one type do, within `left` members.
    fn has_same_members(&self, a: Id, b: Id, left: &mut u64) -> bool {
        let module = &self.draft.module;
        let count = module.member_count(a).filter(|&it| Some(it) == module.member_count(b) && it <= *left);
        let (first, second) = (module.def(a), module.def(b));
        let is_alike = match (first.op(), second.op()) {
            (Op::TypeArray, Op::TypeArray) => first.id(1) == second.id(1),
            ops => ops == (Op::TypeStruct, Op::TypeStruct),
        };
        let Some(count) = count.filter(|_| is_alike) else { return false };
        *left -= count.max(1).min(*left);
        (0..count as u32).all(|index| {
            let members = module.member_type(a, index).zip(module.member_type(b, index));
            members.is_some_and(|(a, b)| a == b || self.has_same_members(a, b, left))
        })
    }

    /// `value` as a `ty`, which [has the same members](Self::has_same_members). Before SPIR-V 1.4 it is rebuilt.
    fn convert(&mut self, value: Id, ty: Id) -> Option<Id> {
        if self.draft.type_of(value) == ty {
            return Some(value);
        }
        if self.input.version() >= Version::new(1, 4) {
            return Some(self.emit(Candidate::new(Op::CopyLogical, ty, &[value.0])));
        }
        let mut whole = Candidate::new(Op::CompositeConstruct, ty, &[]);
        for index in 0..self.draft.module.member_count(ty)? as u32 {
            let member = self.extract(value, &[index], self.block)?;
            let member = self.narrow_load(member);
            whole.operands.push(self.convert(member, self.draft.module.member_type(ty, index)?)?.0);
        }
        Some(self.emit(whole))
    }

    /// The size of the scalars that a `ty` is made of, to which every layout aligns it.
    fn scalar_bytes(&self, ty: Id) -> Option<u32> {
        match self.draft.module.ty(self.draft.module.lanes(ty).0) {
            Type::Int { width, .. } => Some(width / 8),
            Type::Float(format) => Some(format.width() / 8),
            _ => None,
        }
    }

    /// If `member` is extracted from a large load, a load of that member alone; or else `member`.
    #[inline(always)]
    pub(super) fn narrow_load(&mut self, member: Id) -> Id {
        let may_narrow = self.does(Tasks::IN_PLACE) && self.draft.op(member) == Op::CompositeExtract;
        if may_narrow { self.narrow_load_of(member) } else { member }
    }

    fn narrow_load_of(&mut self, member: Id) -> Id {
        let (inst, origin) = (self.draft.inst(member), self.draft[member].origin);
        let (whole, ty) = (inst.id(0), inst.ty());
        let is_copy = matches!(self.draft.op(whole), Op::Load | Op::CopyLogical | Op::CompositeExtract);
        if !is_copy
            || self.is_large(ty)
            || !self.is_large(self.draft.type_of(whole))
            || self.is_to_be_flattened()
        {
            return member;
        }
        if self.plan.avoids_growth {
            self.remarks.has_declined = true;
            return member;
        }
        let Some((place, copy)) = self.trace(member, &[], DEEPEST, &mut { TRACING_STEPS }) else {
            return member;
        };
        let load = Candidate { origin, ..Candidate::new(Op::Load, ty, &[]) };
        self.load_part(&load, place, copy, &[]).inspect(|_| self.remarks.changes += 1).unwrap_or(member)
    }

    pub(super) fn is_large(&self, ty: Id) -> bool {
        let mut left = LARGE;
        matches!(self.draft.op(ty), Op::TypeStruct | Op::TypeArray)
            && self.count_scalars(ty, 1, &mut left).is_none()
    }

    /// Takes the scalars of `times` values of type `ty` from `left`, and fails if there are more.
    fn count_scalars(&self, ty: Id, times: u64, left: &mut u64) -> Option<()> {
        let module = &self.draft.module;
        match (module.ty(ty), module.member_count(ty)) {
            (Type::Struct(members @ [_, ..]), _) => {
                members.iter().try_for_each(|&it| self.count_scalars(Id(it), times, left))
            }
            (_, Some(count @ 1..)) => {
                self.count_scalars(module.member_type(ty, 0)?, times.checked_mul(count)?, left)
            }
            _ => left.checked_sub(times).map(|rest| *left = rest),
        }
    }
}
