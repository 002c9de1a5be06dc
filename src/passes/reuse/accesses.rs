//! Loads of what is known to be there, and stores that are overwritten unread.

use smallvec::SmallVec;
use spirv::{Decoration, Op};

use super::table::Known;
use super::{Walk, is_confined};
use crate::analysis::Marks;
use crate::ir::{Id, InstId};
use crate::passes::memory::{Index, Place, Regions, class_of};

/// How many stores of a block wait to be overwritten at one time.
const MOST_UNREAD: usize = 16;

pub(super) struct UnreadStore {
    inst: InstId,
    regions: Regions,
    place: Place,
}

impl Walk<'_, '_, '_> {
    pub(super) fn visit_load(&mut self, handle: InstId) {
        let inst = self.work.module.inst(handle);
        let (id, ty) = (inst.result(), inst.ty());
        let place = Place::of(self.work.module, &mut self.work.cx.changes, inst.id(0));
        let regions = self.memory.regions(self.work, place.base);
        if !self.memory.is_plain(self.work, inst, regions) {
            // What it reads may be the sign that another invocation has written something else.
            self.writes.record(Regions::SHARED, None);
            return self.unread.clear();
        }
        let scope = if is_confined(self.work.module, ty) { self.stretch } else { 0 };
        if !self.work.cx.changes.has_alias(id) && self.forward(handle, &place, regions, scope) {
            self.changes += 1;
        } else {
            let (work, memory) = (&*self.work, &*self.memory);
            self.unread.retain(|store| {
                !store.regions.intersects(regions) || memory.are_disjoint(work, &store.place, &place)
            });
        }
        self.remember(&place, scope, id);
    }

    /// Turns a load into a copy of what its place is known to hold, or into a part of something larger.
    fn forward(&mut self, handle: InstId, place: &Place, regions: Regions, scope: u32) -> bool {
        let mut operands = SmallVec::<[u32; 8]>::new();
        for depth in (0..=place.path.len()).rev() {
            self.start_key(place.base, &place.path[..depth], scope);
            let is_elsewhere = |other: &Place| self.memory.are_disjoint(self.work, place, other);
            if let Some(known) = self.table.find()
                && self.work.flow.dominators.dominates(known.block, self.block)
                && self.writes.all_since(known.time, regions, is_elsewhere)
                && self.may_give(known.value, &operands, self.work.module.inst(handle).result())
            {
                let op = if operands.is_empty() { Op::CopyObject } else { Op::CompositeExtract };
                operands.insert(0, known.value.0);
                self.work.module.rewrite(handle, op, &operands);
                self.work.cx.changes.touch(self.work.module.inst(handle).result());
                if op == Op::CopyObject {
                    self.work.replace(handle, known.value);
                } else {
                    self.share(handle, 0);
                }
                return true;
            }
            let Some(&Index::Known(index)) = place.path[..depth].last() else { break };
            operands.insert(0, index);
        }
        false
    }

    /// Whether the member of `value` at `path` may stand for the result of the load `id`.
    fn may_give(&self, value: Id, path: &[u32], id: Id) -> bool {
        let (module, env) = (&*self.work.module, &self.work.cx.env);
        let (given, wanted) = (env.decorations.marks(value), env.decorations.marks(id));
        let member = |ty, &index: &u32| {
            module
                .member_type(ty, index)
                .filter(|_| module.member_count(ty).is_some_and(|count| count > index.into()))
        };
        path.iter().try_fold(module.type_of(value), member) == Some(module.type_of(id))
            && (path.is_empty() || env.allows_constants_of(module, module.type_of(value)))
            && !(given - wanted).contains(Marks::RELAXED)
            && !(wanted - given).contains(Marks::NON_UNIFORM)
            && module.def(value).op() != Op::SampledImage
            // A shader may do nothing with such a conversion but store it (§2.16.2).
            && env.decorations.get(module, value, Decoration::FPRoundingMode).is_none()
    }

    pub(super) fn visit_store(&mut self, handle: InstId) {
        let inst = self.work.module.inst(handle);
        let (pointer, value) = (inst.id(0), inst.id(1));
        let place = Place::of(self.work.module, &mut self.work.cx.changes, pointer);
        let regions = self.memory.regions(self.work, place.base);
        if !self.memory.is_plain(self.work, inst, regions) {
            return self.visit_effect(handle);
        }
        self.unread.retain(|store| {
            let is_overwritten = self.memory.contains(self.work.module, &place, &store.place);
            if is_overwritten {
                self.work.module.rewrite(store.inst, Op::Nop, &[]);
                self.changes += 1;
            }
            !is_overwritten
        });
        self.writes.record(regions, Some(place.clone()));
        let ty = self.work.module.type_of(value);
        // An untyped pointer does not say how much is written. An undefined value is not one value.
        if self.work.module.pointee(self.work.module.type_of(pointer)) != Some(ty) {
            return;
        }
        if !is_confined(self.work.module, ty) && self.work.module.def(value).op() != Op::Undef {
            self.remember(&place, 0, value);
        }
        if self.unread.len() == MOST_UNREAD {
            self.unread.remove(0);
        }
        self.unread.push(UnreadStore { inst: handle, regions, place });
    }

    /// Takes in an instruction other than a load that may read memory.
    pub(super) fn note_unknown_read(&mut self, handle: InstId) {
        let module = &*self.work.module;
        if self.unread.is_empty() || module.inst(handle).ids().any(|id| class_of(module, id).is_some()) {
            self.unread.clear();
        } else {
            self.unread.retain(|store| !store.regions.intersects(Regions::BUFFERS));
        }
    }

    #[inline]
    fn remember(&mut self, place: &Place, scope: u32, value: Id) {
        let value = self.work.cx.changes.resolve(value);
        self.start_key(place.base, &place.path, scope);
        self.table.find_or_set(Known { value, block: self.block, time: self.writes.now() }, |_| false);
    }

    #[inline]
    fn start_key(&mut self, base: Id, path: &[Index], scope: u32) {
        let key = self.table.start_key();
        key.extend([Op::Load as u32, base.0, scope]);
        // A known index has a clear top bit.
        key.extend(path.iter().map(|&index| match index {
            Index::Known(index) => index,
            Index::Computed(id) => !id.0,
        }));
    }
}
