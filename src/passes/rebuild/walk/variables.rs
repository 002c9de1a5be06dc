//! Variables, and the loads and stores that reach them.

use spirv::{Op, StorageClass};

use super::Walk;
use super::contents::{Content, Read};
use super::emit::Candidate;
use crate::analysis::{
    Effects, Linkage, Marks, Members, Privates, Regions, Usage, chain_indices, is_own_global,
};
use crate::ir::{Id, Inst, Type};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, Flags, Node, Slot, SlotId, Variable};

impl<'s> Walk<'s> {
    /// Makes the node for an id of a function that has none yet. In a valid module, that is a variable.
    pub(super) fn import_local(&mut self, inst: Inst<'s>) -> Id {
        let is_variable = matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR);
        if !is_variable || self.activations.is_empty() {
            let ty = inst.result_type().map(|ty| self.value(ty));
            let ty = ty.unwrap_or_else(|| self.draft.intern(Op::TypeBool, Id::NONE, &[]));
            return self.draft.undef(ty);
        }
        let (id, is_inlined) = (inst.result(), self.activation().call.is_some());
        let mut candidate = self.translate(inst);
        if is_inlined && inst.op() == Op::Variable && candidate.operands.len() > 1 {
            // Its initializer has become a store, since the call may run many times.
            (candidate.model, _) = (None, candidate.operands.pop());
        }
        let initializer = candidate.operands.get(1).map_or(Id::NONE, |&it| Id(it));
        let node = self.add_in(self.activations[0].entry, candidate);
        self.meter.size -= 1;
        self.values[id] = node;
        self.locals.push(id);
        let may_go = self.tasks.intersects(Tasks::PROMOTE | Tasks::DEAD_CODE) && !self.input.is_pinned(id);
        if !may_go {
            self.keep(node);
        } else if inst.op() == Op::Variable && !self.source.volatility.covers(self.input, id) {
            let is_tracked = !self.source.accesses.usage(id).contains(Usage::ESCAPES);
            self.follow(node, initializer, is_tracked, true, self.activation().entry);
        }
        node
    }

    /// Follows the accesses to a variable at module scope, if nothing outside the module sees it.
    pub(super) fn follow_global(&mut self, inst: Inst<'s>, node: Id) {
        let (id, accesses) = (inst.result(), &self.source.accesses);
        if !is_own_global(inst, self.source.features())
            || !self.plan.tasks.intersects(Tasks::PROMOTE | Tasks::DEAD_CODE)
            || self.input.is_pinned(id)
            || self.source.volatility.covers(self.input, id)
            || Linkage::of(self.input, self.source.decorations(), id) != Linkage::Internal
        {
            return;
        }
        let (usage, initializer) = (accesses.usage(id), self.draft.inst(node).ids().next());
        let is_tracked = !usage.contains(Usage::ESCAPES) && inst.word(0) != StorageClass::Workgroup as u32;
        // Before its first store it is undefined, and so may as well hold what every store gives it.
        let only_value =
            accesses.only_value(id).filter(|&it| is_tracked && inst.ids().all(|given| given == it));
        let only_value = only_value.map(|value| self.value(value));
        let is_written = usage.contains(Usage::WRITTEN) && only_value.is_none();
        self.follow(
            node,
            only_value.or(initializer).unwrap_or(Id::NONE),
            is_tracked,
            is_written,
            BlockId::GLOBAL,
        );
    }

    /// Follows a parameter that points to `constant` in every call.
    pub(super) fn follow_parameter(&mut self, node: Id, constant: Id) {
        self.follow(node, constant, true, false, self.block);
    }

    fn follow(&mut self, node: Id, initializer: Id, is_tracked: bool, is_written: bool, owner: BlockId) {
        let Some(ty) = self.draft.module.pointee(self.draft.type_of(node)) else { return };
        let (variable, depths) =
            (self.draft.variables.next_idx(), self.source.accesses.depths(self.draft[node].origin));
        let whole = Slot { variable, parent: SlotId::NONE, index: 0, depth: 0, ty, members: Members::ALL };
        let slot = self.draft.slots.push(whole);
        let is_tracked = is_tracked && (initializer == Id::NONE || self.draft.type_of(initializer) == ty);
        let (declaration, written_at, is_loaded) = (Id::NONE, Id::NONE, false);
        let new = Variable {
            node,
            slot,
            is_tracked,
            is_loaded,
            is_written,
            initializer,
            depths,
            owner,
            declaration,
            written_at,
        };
        self.draft.variables.push(new);
        self.draft[node].slot = slot;
    }

    /// Stores the initializer of a variable of an inlined function.
    pub(super) fn initialize(&mut self, variable: crate::ir::InstId) {
        let inst = self.input.inst(variable);
        let operands = [self.value(inst.result()).0, self.value(inst.id(1)).0];
        self.store(Candidate::new(Op::Store, Id::NONE, &operands), true);
    }

    /// Works out the slot of a new access chain or copy, whose base has one.
    pub(super) fn locate(&mut self, node: Id) {
        let inst = self.draft.inst(node);
        let Node { mut slot, flags, .. } = self.draft[inst.id(0)];
        let Some(count) = chain_indices(&self.draft.module, inst).map(<[u32]>::len) else {
            // It may lead anywhere in the variable. Its stores are still dead if nothing reads that.
            if self.draft.module.is_pointer_type(inst.ty()) && !self.variable_of(slot).is_tracked {
                self.draft[node].slot = self.variable_of(slot).slot;
                self.draft[node].flags |= Flags::INEXACT | Flags::CAST;
            }
            return;
        };
        let (end, mut is_exact) = (inst.operands().len(), !flags.contains(Flags::INEXACT));
        self.meter.size -= 1;
        for at in end - count..end {
            let index = self
                .draft
                .module
                .int_value(self.draft.inst(node).id(at))
                .and_then(|it| u32::try_from(it).ok());
            match index.filter(|_| is_exact).and_then(|index| self.member_slot(slot, index)) {
                Some(member) => slot = member,
                None => is_exact = false,
            }
        }
        let pointee = self.draft.module.pointee(self.draft.type_of(node));
        is_exact &= pointee == Some(self.draft.slots[slot].ty);
        if !is_exact && self.source.features().has(spirv::Capability::Addresses) {
            // The index of a physical pointer may lead from one member into another (§3.3.8).
            slot = self.variable_of(slot).slot;
        }
        if is_exact && self.does(Tasks::UNROLL) {
            let given = self.input.def(self.draft[node].origin).ids().skip(1);
            self.meter.known_indices += given.filter(|&id| !self.input.def(id).op().is_constant()).count();
        }
        self.draft[node].slot = slot;
        self.draft[node].flags.set(Flags::INEXACT, !is_exact);
    }

    #[inline]
    pub(super) fn variable_of(&mut self, slot: SlotId) -> &mut Variable {
        &mut self.draft.variables[self.draft.slots[slot].variable]
    }

    /// The slot that `pointer` points to or into, if what it holds is tracked, and whether it is the former.
    #[inline]
    pub(super) fn tracked_slot(&mut self, pointer: Id) -> Option<(SlotId, bool)> {
        let Node { slot, flags, .. } = self.draft[pointer];
        let is_tracked =
            slot != SlotId::NONE && self.does(Tasks::PROMOTE) && self.variable_of(slot).is_tracked;
        is_tracked.then_some((slot, !flags.contains(Flags::INEXACT)))
    }

    pub(super) fn note_loaded(&mut self, pointer: Id) {
        let slot = self.draft[pointer].slot;
        if slot != SlotId::NONE && !std::mem::replace(&mut self.variable_of(slot).is_loaded, true) {
            self.first_loads.push((self.draft.next_id(), self.draft.slots[slot].variable));
        }
    }

    /// What `pointer` points to, if that is known.
    pub(super) fn pointee_value(&mut self, pointer: Id) -> Option<Id> {
        let (slot, _) = self.tracked_slot(pointer).filter(|&(_, is_exact)| is_exact)?;
        if let Read::Value(value) = self.read(self.state, slot, self.block) { Some(value) } else { None }
    }

    /// What `slot` holds, if that is known without making a phi.
    pub(super) fn peek_slot(&mut self, slot: SlotId) -> Option<Id> {
        match self.try_read(self.state, slot, self.block) {
            Ok(Read::Value(value)) => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn load(&mut self, inst: Inst<'s>) {
        let (pointer, first) = (self.value(inst.id(0)), self.draft.next_id());
        if let Some(node) = self.load_short(inst, pointer) {
            return self.define(inst.result(), node);
        }
        let value = match self.tracked_slot(pointer).and_then(|_| self.known_value(pointer)) {
            Some(value) if self.draft.type_of(value) == self.value(inst.ty()) => {
                self.note_forwarded(inst, value, first);
                self.narrow_load(value)
            }
            _ => {
                let (candidate, is_plain) = (self.translate(inst), self.is_plain(inst));
                self.load_from_memory(candidate, is_plain, inst)
            }
        };
        self.define(inst.result(), value);
    }

    #[inline]
    fn note_forwarded(&mut self, load: Inst<'s>, value: Id, first: Id) {
        self.remarks.changes += 1;
        let node = &self.draft[value];
        if value >= first && node.origin == Id::NONE && node.block != BlockId::GLOBAL {
            // What has been made for the load takes its id.
            if (self.source.marks(load.result()) - Marks::RELAXED).is_empty() {
                self.draft[value].origin = load.result();
            }
        } else if self.plan.options.explain && self.draft.module.is_constant(value) {
            let slot = self.draft[self.values[load.id(0)]].slot;
            if self.variable_of(slot).initializer != Id::NONE {
                self.remarks.explain_source(
                    &self.draft,
                    self.input,
                    (load, self.position),
                    "load-constant",
                    value,
                );
            }
        }
    }

    /// The value that a load through `pointer`, which has a tracked slot, would give.
    #[inline]
    fn known_value(&mut self, pointer: Id) -> Option<Id> {
        let (slot, is_exact) = self.tracked_slot(pointer)?;
        let lane = if is_exact { None } else { Some(self.computed_lane(pointer)?) };
        let ty = self.draft.slots[slot].ty;
        let value = match self.read(self.state, slot, self.block) {
            Read::Value(value) => value,
            Read::Undefined if self.allows_phi_of(ty) => self.draft.undef(ty),
            _ => return None,
        };
        if self.draft.op(value) == Op::CompositeInsert
            && !self.is_whole(slot)
            && self.variable_of(slot).is_written
        {
            // The next load need not insert these members again.
            self.set_content(slot, Content::Value(value));
        }
        let Some(lane) = lane else { return Some(value) };
        let component = self.draft.module.lanes(ty).0;
        Some(self.emit(Candidate::new(Op::VectorExtractDynamic, component, &[value.0, lane.0])))
    }

    /// The index, if `pointer` picks a lane of its slot at run time and such an access is to be a value.
    fn computed_lane(&mut self, pointer: Id) -> Option<Id> {
        let (ty, inst) = (self.draft.slots[self.draft[pointer].slot].ty, self.draft.inst(pointer));
        let is_chain =
            matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain) && inst.operands().len() > 1;
        let is_lane = matches!(self.draft.module.ty(ty), Type::Vector { component, .. } if self.draft.module.pointee(inst.ty()) == Some(component));
        let index =
            inst.ids().last().filter(|&it| is_chain && is_lane && !self.draft.module.is_constant(it))?;
        (self.does(Tasks::SPLIT) && self.allows_phi_of(ty)).then_some(index)
    }

    /// Adds an `OpStore`.
    #[inline]
    pub(super) fn store(&mut self, candidate: Candidate<'s>, is_plain: bool) {
        let (pointer, value) = (candidate.id(0), candidate.id(1));
        let Some((slot, is_exact)) = self.tracked_slot(pointer).filter(|_| is_plain) else {
            return self.store_to_memory(candidate, is_plain);
        };
        let node = self.add(candidate);
        self.meter.size -= 1;
        self.note_store(node, pointer);
        if self.does(Tasks::REUSE) && (!is_exact || self.variable_of(slot).is_loaded) {
            self.remember_store(node, pointer, value);
        }
        let variable = self.variable_of(slot);
        let declaration = variable.declaration;
        if !variable.is_written {
            return;
        }
        match is_exact {
            true => self.assign(slot, value),
            false => self.assign_lane(slot, pointer, value),
        }
        if declaration != Id::NONE && is_exact {
            self.describe_value(declaration, slot, value);
        }
    }

    /// Notes that `node` writes through `pointer`, which has a slot, and does nothing else.
    #[inline]
    pub(super) fn note_store(&mut self, node: Id, pointer: Id) {
        let Node { slot, flags, .. } = self.draft[pointer];
        self.draft[node].slot = slot;
        self.draft[node].flags |= Flags::STORE | flags & Flags::INEXACT;
        self.draft.statements.push(node);
        self.variable_of(slot).written_at = self.draft.next_id();
    }

    #[inline]
    fn assign(&mut self, slot: SlotId, value: Id) {
        let Slot { ty, depth, parent, .. } = self.draft.slots[slot];
        let inst = self.draft.inst(value);
        let is_bound = matches!(inst.op(), Op::FConvert | Op::AccessChain | Op::InBoundsAccessChain);
        if inst.ty() != ty || is_bound && !self.allows_new_use_of(value) {
            return self.set_content(slot, Content::Unknown);
        }
        if depth != 0
            && let Some(whole) = self.whole_around(SlotId::NONE, parent)
            && let Some(before) = self.value_to_change(whole)
        {
            let mut insert = self.for_slot(whole, Op::CompositeInsert, &[value.0, before.0]);
            insert.operands.extend(self.path_between(whole, slot));
            let after = self.emit(insert);
            return self.set_content(whole, Content::Value(after));
        }
        self.set_content(slot, Content::Value(value));
    }

    fn assign_lane(&mut self, slot: SlotId, pointer: Id, value: Id) {
        match self.computed_lane(pointer).and_then(|lane| Some((lane, self.value_to_change(slot)?))) {
            Some((lane, before)) => {
                let after =
                    self.emit(self.for_slot(slot, Op::VectorInsertDynamic, &[before.0, value.0, lane.0]));
                self.assign(slot, after);
            }
            None => self.set_content(slot, Content::Unknown),
        }
    }

    /// What `slot` holds, if a member may be inserted into that.
    fn value_to_change(&mut self, slot: SlotId) -> Option<Id> {
        let ty = self.draft.slots[slot].ty;
        match if self.allows_phi_of(ty) { self.read(self.state, slot, self.block) } else { Read::Unknown } {
            Read::Value(value) => Some(value),
            Read::Undefined => Some(self.draft.undef(ty)),
            Read::Unknown => None,
        }
    }

    /// Makes a load and a store of a plain `OpCopyMemory`, if that is no worse. Says whether it has.
    pub(super) fn copy_memory(&mut self, inst: Inst<'s>) -> bool {
        let [target, source] = [0, 1].map(|at| self.value(inst.id(at)));
        let pointee = |pointer| self.draft.module.pointee(self.draft.type_of(pointer));
        let Some(ty) = pointee(target).filter(|&ty| pointee(source) == Some(ty)) else { return false };
        let is_followed =
            self.tracked_slot(target).is_some() && self.does(Tasks::SPLIT) && self.allows_phi_of(ty);
        let value = match self.known_value(source) {
            _ if inst.operands().len() > 2 => None,
            None if is_followed => {
                Some(self.load_from_memory(Candidate::new(Op::Load, ty, &[source.0]), true, inst))
            }
            known => known,
        };
        if let Some(value) = value {
            self.remarks.changes += 1;
            self.store(Candidate::new(Op::Store, Id::NONE, &[target.0, value.0]), true);
        } else if self.draft[target].slot != SlotId::NONE {
            let candidate = self.translate(inst);
            let node = self.add(candidate);
            self.note_loaded(source);
            self.note_store(node, target);
            self.forget(target);
            self.clobber(Regions::of_class(crate::analysis::class_of(self.input, inst.id(0))), node);
        }
        value.is_some() || self.draft[target].slot != SlotId::NONE
    }

    /// Adds the start or the end of a lifetime, which goes with its variable. Says whether it could.
    pub(super) fn mark_lifetime(&mut self, inst: Inst<'s>) -> bool {
        let candidate = self.translate(inst);
        let pointer = candidate.id(0);
        if self.draft[pointer].slot == SlotId::NONE {
            return false;
        }
        let node = self.add(candidate);
        self.note_store(node, pointer);
        self.clobber(Regions::OWN, node);
        true
    }

    /// Takes in that something may have been written through `pointer`, which has a slot.
    pub(super) fn forget(&mut self, pointer: Id) {
        let (mut slot, now) = (self.draft[pointer].slot, self.draft.next_id());
        let has_addresses = self.source.features().has(spirv::Capability::Addresses);
        let variable = self.variable_of(slot);
        variable.written_at = now;
        slot = if has_addresses { variable.slot } else { slot };
        if variable.is_tracked && variable.is_written {
            self.set_content(slot, Content::Unknown);
        }
    }

    pub(super) fn forget_privates(&mut self, privates: Privates) {
        for id in self.source.accesses.privates(privates) {
            let node = self.value(id);
            if self.draft[node].slot != SlotId::NONE {
                self.forget(node);
            }
        }
    }

    /// Takes in that the current block is the header of a loop with these effects.
    pub(super) fn enter_header(&mut self, effects: &'s Effects) {
        let called = self.source.accesses.privates(effects.privates).map(|root| (root, Members::ALL));
        for (root, members) in effects.writes.iter().map(|write| (write.root, write.members)).chain(called) {
            let (pointer, now, merged) =
                (self.value(root), self.draft.next_id(), Content::Merged(self.block));
            let Some((slot, is_exact)) = self.tracked_slot(pointer) else { continue };
            self.variable_of(slot).written_at = now;
            if !self.variable_of(slot).is_written {
                continue;
            }
            let around = self.whole_around(SlotId::NONE, slot);
            if around.is_some() || !is_exact || members.intersects(Members::of(u32::MAX)) {
                self.set_content(around.unwrap_or(slot), merged);
                continue;
            }
            for index in (0..u64::BITS).filter(|&index| members.intersects(Members::of(index))) {
                let member = self.member_slot(slot, index);
                self.set_content(member.unwrap_or(slot), merged);
            }
        }
        self.clobber(effects.regions, self.draft.blocks[self.block].label);
    }
}
