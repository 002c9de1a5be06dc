//! Finds the slots of a function's variables, and every load and store of them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, MemoryAccess, Op};

use crate::analysis::{BlockIndex, chain_indices};
use crate::grammar::Effect;
use crate::ir::{Id, IdMap, Inst, InstId, Module};
use crate::passes::debug_info;
use crate::passes::settle::Work;

pub(super) type PartIndex = u32;
pub(super) type SlotIndex = u32;

/// What the accesses that we cannot follow may do to a part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exposure {
    None,
    /// Its stores must stay, but its other loads can be given what those stored.
    Read,
    /// It must stay in memory.
    Written,
}

/// A variable, or a member of a part.
#[derive(Clone, Copy)]
struct Part {
    /// The part around this one, and this one's index in it.
    parent: Option<(PartIndex, u32)>,
    root: PartIndex,
    /// [`Id::NONE`] for whatever an index that is not constant selects, which may be anywhere in the parent.
    ty: Id,
    is_accessed: bool,
    is_loaded: bool,
    is_stored: bool,
    /// It binds the parts inside this one too.
    exposure: Exposure,
    slot: Option<SlotIndex>,
}

impl Part {
    fn new(parent: Option<(PartIndex, u32)>, root: PartIndex, ty: Id) -> Self {
        let exposure = Exposure::None;
        Part {
            parent,
            root,
            ty,
            is_accessed: false,
            is_loaded: false,
            is_stored: false,
            exposure,
            slot: None,
        }
    }
}

pub(super) struct Slot {
    pub part: PartIndex,
    pub ty: Id,
    pub variable: Id,
    pub is_promoted: bool,
    /// Whether it is also read through a computed index, so that only its loads can go.
    pub keeps_stores: bool,
    is_loaded: bool,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub inst: InstId,
    pub position: u32,
    pub part: PartIndex,
    pub is_store: bool,
}

#[derive(Default)]
pub(super) struct Accesses {
    /// The variables come first, and each part follows its parent.
    parts: Vec<Part>,
    variables: Vec<Id>,
    members: FxHashMap<(PartIndex, u32), PartIndex>,
    /// The part that each pointer points to, counted from one.
    pointees: IdMap<u32>,
    pointers: Vec<Id>,
    /// How many variables need not stay in memory as a whole.
    hopeful: usize,
    accesses: Vec<Access>,
    /// Where each block's accesses start.
    starts: Vec<u32>,
    pub slots: Vec<Slot>,
    /// The variables that are read through a computed index, and never written.
    pub tables: Vec<Id>,
    /// The `DebugDeclare`s of each variable.
    pub declarations: FxHashMap<Id, SmallVec<[InstId; 1]>>,
}

impl Accesses {
    /// Looks at a function, and says whether it has a slot that may be promoted.
    pub fn find(&mut self, work: &Work<'_, '_>) -> bool {
        self.pointers.drain(..).for_each(|id| self.pointees[id] = 0);
        self.find_variables(work);
        let mut phis = Vec::new();
        for block in &work.function.blocks {
            if self.hopeful == 0 {
                return false;
            }
            self.starts.push(self.accesses.len() as u32);
            for (position, &handle) in (0..).zip(&block.insts) {
                let inst = work.module.inst(handle);
                if inst.op() == Op::Phi {
                    phis.extend(work.module.is_pointer_type(inst.ty()).then_some(inst));
                } else if !inst.takes_no_pointer() && inst.any_id(|id| self.pointees[id] != 0) {
                    self.visit(work.module, handle, position);
                }
            }
        }
        self.starts.push(self.accesses.len() as u32);
        // A phi may name a pointer that is defined after it.
        phis.into_iter().flat_map(Inst::ids).for_each(|id| self.escape(id));
        self.make_slots();
        self.slots.iter().any(|slot| slot.is_promoted)
    }

    fn find_variables(&mut self, work: &Work<'_, '_>) {
        let module = &*work.module;
        self.parts.clear();
        self.variables.clear();
        self.members.clear();
        self.accesses.clear();
        self.starts.clear();
        self.tables.clear();
        self.declarations.clear();
        let entry = &work.function.blocks[0];
        for inst in entry.insts[..entry.body_start(module)].iter().map(|&inst| module.inst(inst)) {
            let id = inst.result();
            let Some(ty) = module.pointee(inst.ty()).filter(|_| inst.op() == Op::Variable) else { continue };
            if module.is_pinned(id) || work.facts.volatility.covers(module, id) {
                continue;
            }
            // An initializer that cannot be taken apart keeps the variable in one piece.
            let is_accessed = inst.ids().any(|initializer| !module.is_constant(initializer));
            let root = self.parts.len() as PartIndex;
            self.parts.push(Part { is_accessed, ..Part::new(None, root, ty) });
            self.variables.push(id);
            self.pointees.reserve(module.bound());
            self.point(id, root);
        }
        self.hopeful = self.variables.len();
    }

    fn point(&mut self, pointer: Id, part: PartIndex) {
        self.pointees[pointer] = part + 1;
        self.pointers.push(pointer);
    }

    #[inline]
    fn pointee(&self, pointer: Id) -> Option<PartIndex> {
        self.pointees[pointer].checked_sub(1)
    }

    /// Takes in an instruction that names a pointer into a variable.
    #[inline]
    fn visit(&mut self, module: &Module, handle: InstId, position: u32) {
        let inst = module.inst(handle);
        let first = self.pointee(Id(inst.word(0))).filter(|_| !inst.is_opaque());
        let is_volatile =
            |at: usize| inst.operands().get(at).is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0);
        let access = |part, is_store| Access { inst: handle, position, part, is_store };
        match (inst.op(), first) {
            (Op::Load, Some(part)) if !is_volatile(1) => self.access(access(part, false), inst.ty()),
            (Op::Store, Some(part)) if !is_volatile(2) && self.pointee(inst.id(1)).is_none() => {
                let value = module.def(inst.id(1));
                // A sampled image may only be used in the block that makes it.
                self.access(
                    access(part, true),
                    if value.op() == Op::SampledImage { Id::NONE } else { value.ty() },
                );
            }
            (Op::LifetimeStart | Op::LifetimeStop, _) => {}
            _ if inst.effect() == Effect::Describes => self.declare(module, handle),
            _ => match first.zip(chain_indices(module, inst)) {
                Some((part, indices)) if !module.is_pinned(inst.result()) => {
                    let member =
                        indices.iter().fold(part, |part, &index| self.member(module, part, Id(index)));
                    self.point(inst.result(), member);
                }
                _ => inst.ids().for_each(|id| self.escape(id)),
            },
        }
    }

    #[inline]
    fn access(&mut self, access: Access, ty: Id) {
        let part = &mut self.parts[access.part as usize];
        if part.ty == ty && ty != Id::NONE {
            part.is_accessed = true;
            part.is_loaded |= !access.is_store;
            part.is_stored |= access.is_store;
            self.accesses.push(access);
        } else if let (Id::NONE, Some((parent, _))) = (part.ty, part.parent) {
            self.expose(parent, if access.is_store { Exposure::Written } else { Exposure::Read });
        } else {
            // It may be larger than the part.
            let root = part.root;
            self.expose(root, Exposure::Written);
        }
    }

    /// A variable that a debugger shows stays in one piece, so that one value describes it.
    #[cold]
    fn declare(&mut self, module: &Module, handle: InstId) {
        let Some(pointer) = debug_info::declared_variable(module, module.inst(handle)) else { return };
        match self.pointee(pointer) {
            Some(root) if self.variables.get(root as usize) == Some(&pointer) => {
                self.parts[root as usize].is_accessed = true;
                self.declarations.entry(pointer).or_default().push(handle);
            }
            _ => self.escape(pointer),
        }
    }

    fn member(&mut self, module: &Module, parent: PartIndex, index: Id) -> PartIndex {
        let Part { ty, root, .. } = self.parts[parent as usize];
        if self.parts[root as usize].exposure == Exposure::Written {
            return root;
        } else if ty == Id::NONE {
            return parent;
        }
        let index = module
            .int_constant(index)
            .filter(|&index| module.member_count(ty).is_some_and(|count| index < count));
        let Some((index, ty)) = index
            .and_then(|index| u32::try_from(index).ok())
            .and_then(|index| Some((index, module.member_type(ty, index)?)))
        else {
            // Only for a logical pointer is it undefined to leave the array (§3.3.8).
            let range = if parent != root && module.declares(Capability::Addresses) { root } else { parent };
            self.parts.push(Part::new(Some((range, 0)), root, Id::NONE));
            return self.parts.len() as PartIndex - 1;
        };
        *self.members.entry((parent, index)).or_insert_with(|| {
            self.parts.push(Part::new(Some((parent, index)), root, ty));
            self.parts.len() as PartIndex - 1
        })
    }

    /// A pointer that gets away may be used to reach any part of its variable.
    #[inline]
    fn escape(&mut self, pointer: Id) {
        if let Some(part) = self.pointee(pointer) {
            self.expose(self.parts[part as usize].root, Exposure::Written);
        }
    }

    fn expose(&mut self, index: PartIndex, exposure: Exposure) {
        let part = &mut self.parts[index as usize];
        if exposure > part.exposure {
            part.exposure = exposure;
            self.hopeful -= usize::from(exposure == Exposure::Written && index == part.root);
        }
    }

    fn make_slots(&mut self) {
        self.slots.clear();
        let mut is_any_read = false;
        for index in 0..self.parts.len() {
            let mut part = self.parts[index];
            if let Some((parent, _)) = part.parent {
                part.slot = self.parts[parent as usize].slot;
                part.exposure = part.exposure.max(self.parts[parent as usize].exposure);
            }
            if part.slot.is_none() && part.is_accessed {
                part.slot = Some(self.slots.len() as SlotIndex);
                self.slots.push(Slot {
                    part: index as PartIndex,
                    ty: part.ty,
                    variable: self.variables[part.root as usize],
                    is_promoted: true,
                    keeps_stores: false,
                    is_loaded: false,
                });
            }
            if let Some(slot) = part.slot {
                let slot = &mut self.slots[slot as usize];
                slot.is_promoted &= part.exposure != Exposure::Written;
                slot.keeps_stores |= part.exposure == Exposure::Read;
                slot.is_loaded |= part.is_loaded;
            }
            is_any_read |= part.exposure == Exposure::Read;
            self.parts[index] = part;
        }
        if is_any_read {
            self.slots.iter_mut().for_each(|slot| slot.is_promoted &= slot.is_loaded || !slot.keeps_stores);
            self.find_tables();
        }
    }

    fn find_tables(&mut self) {
        let mut exposures = vec![Exposure::None; self.variables.len()];
        for part in &self.parts {
            let all = &mut exposures[part.root as usize];
            *all = if part.is_stored { Exposure::Written } else { part.exposure.max(*all) };
        }
        let tables = self.variables.iter().zip(exposures).filter(|&(_, exposure)| exposure == Exposure::Read);
        self.tables.extend(tables.map(|(&variable, _)| variable));
    }

    /// The accesses in `block` to slots that are promoted, in order.
    #[inline]
    pub fn in_block(&self, block: BlockIndex) -> impl Iterator<Item = (SlotIndex, Access)> + '_ {
        let accesses =
            &self.accesses[self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize];
        let with_slot = |&access: &Access| Some((self.parts[access.part as usize].slot?, access));
        accesses.iter().filter_map(with_slot).filter(|&(slot, _)| self.slots[slot as usize].is_promoted)
    }

    /// The indices that lead to `part`: from `outer`, or else from its variable.
    pub fn path(&self, outer: Option<PartIndex>, mut part: PartIndex) -> SmallVec<[u32; 8]> {
        let mut path = SmallVec::new();
        while let Some((parent, index)) = self.parts[part as usize].parent.filter(|_| Some(part) != outer) {
            path.push(index);
            part = parent;
        }
        path.reverse();
        path
    }
}
