//! The phis for variables, each of which is made when something first reads it.

use smallvec::SmallVec;
use spirv::Op;

use super::contents::{Merge, Read, State};
use super::emit::Candidate;
use super::joins::Phi;
use super::open_loop::{Carrier, MemberPath};
use super::{Values, Walk};
use crate::analysis::{class_of, shows_members};
use crate::ir::Id;
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, EdgeId, Flags, SlotId};

/// Through how many phis, one behind the other, a member is followed.
const LONGEST_CHAIN: u32 = 32;
/// The most elements of an array that each get a phi, at every join behind them.
const SHORT_ARRAY: u64 = 4;

/// A merge whose edges are being read.
struct Task {
    merge: Merge,
    /// What the edges so far bring.
    inputs: Values,
    /// The phi in a loop's header, which must exist before its back edges can be read.
    phi: Option<Id>,
}

impl Walk<'_> {
    /// What `slot` holds in `state`, as a value at the end of `block`.
    #[inline]
    pub(super) fn read(&mut self, state: State, slot: SlotId, block: BlockId) -> Read {
        loop {
            match self.try_read(state, slot, block) {
                Ok(read) => return read,
                Err(merge) => self.resolve_merge(merge),
            }
        }
    }

    pub(super) fn read_on_edge(&mut self, slot: SlotId, edge: EdgeId) -> Read {
        let Some(state) = self.arrivals[edge].state else { return Read::Undefined };
        self.read(state, slot, self.draft.edges[edge].from)
    }

    /// Finds the value of a merge, and of those before it that it depends on.
    #[inline(never)]
    fn resolve_merge(&mut self, merge: Merge) {
        let task = |merge| Task { merge, inputs: Values::new(), phi: None };
        let mut stack: SmallVec<[Task; 4]> = smallvec::smallvec![task(merge)];
        while let Some(top) = stack.last_mut() {
            match self.advance(top) {
                Ok(()) => drop(stack.pop()),
                Err(earlier) => stack.push(task(earlier)),
            }
        }
    }

    /// Goes on with a task until it is done, or needs another merge.
    fn advance(&mut self, task: &mut Task) -> Result<(), Merge> {
        let (block, slot) = task.merge;
        // A way round a loop may have led to it a second time.
        if task.phi.is_none() && self.contents.merges.contains_key(&task.merge) {
            return Ok(());
        }
        let phi = Phi { ty: self.draft.slots[slot].ty, origin: Id::NONE, flags: self.precision_of(slot) };
        let mut is_in_memory = false;
        while let Some(&edge) = self.draft.blocks[block].predecessors.get(task.inputs.len()) {
            let from = self.draft.edges[edge].from;
            let read =
                self.arrivals[edge].state.map_or(Ok(Read::Undefined), |it| self.try_read(it, slot, from))?;
            task.inputs.push(match read {
                Read::Value(value) => value,
                Read::Undefined => Id::NONE,
                Read::Unknown if task.phi.is_none() => return self.resolve_to(task, Read::Unknown),
                Read::Unknown => {
                    is_in_memory = true;
                    self.load_on_edge(slot, edge)
                }
            });
            if self.draft.blocks[block].is_loop_header && task.phi.is_none() {
                if !self.does(Tasks::PHIS) || !self.may_merge(phi.ty, &task.inputs) {
                    return self.resolve_to(task, Read::Unknown);
                }
                if let Some(depth) = self.open_loop_at(block) {
                    let value = self.carry(depth, phi, task.inputs[0], Carrier::Slot(slot));
                    return self.resolve_to(task, value.map_or(Read::Unknown, Read::Value));
                }
                let node = self.add_phi(block, phi, &[]);
                task.phi = Some(node);
                self.contents.merges.insert(task.merge, Read::Value(node));
            }
        }
        let read = match (task.phi, self.common_value(block, &task.inputs)) {
            (Some(node), _) => {
                self.complete_late_phi(node, &task.inputs);
                if is_in_memory { Read::Unknown } else { Read::Value(self.draft.resolve(node)) }
            }
            (_, Some(value)) => value.get().map_or(Read::Undefined, Read::Value),
            _ if !self.does(Tasks::PHIS) || !self.may_merge(phi.ty, &task.inputs) => Read::Unknown,
            _ => Read::Value(self.make_phi(block, phi, &task.inputs)),
        };
        self.resolve_to(task, read)
    }

    fn resolve_to(&mut self, task: &Task, read: Read) -> Result<(), Merge> {
        self.contents.merges.insert(task.merge, read);
        Ok(())
    }

    /// Loads `slot` at the end of the block that `edge` leaves.
    #[cold]
    pub(super) fn load_on_edge(&mut self, slot: SlotId, edge: EdgeId) -> Id {
        let (block, ty) = (self.draft.edges[edge].from, self.draft.slots[slot].ty);
        let variable = self.draft.variables[self.draft.slots[slot].variable].node;
        let path = self.path_between(SlotId::NONE, slot);
        let mut pointer = variable;
        if let (Some(class), false) = (class_of(&self.draft.module, variable), path.is_empty()) {
            let pointer_type = self.draft.intern(Op::TypePointer, Id::NONE, &[class as u32, ty.0]);
            let mut chain = Candidate::new(Op::AccessChain, pointer_type, &[variable.0]);
            chain.operands.extend(path.into_iter().map(|index| self.draft.uint(index).0));
            pointer = self.add_in(block, chain);
        }
        self.note_loaded(pointer);
        self.add_in(block, self.for_slot(slot, Op::Load, &[pointer.0]))
    }

    /// If `extract` takes a member of a struct from a phi, a phi of that member alone.
    #[inline]
    pub(super) fn member_of_phi(&mut self, extract: Id) -> Option<Id> {
        let inst = self.draft.inst(extract);
        let (whole, indices) = (inst.id(0), &inst.operands()[1..]);
        let is_struct = self.draft.op(self.draft.type_of(whole)) == Op::TypeStruct;
        if self.draft.op(whole) != Op::Phi || !is_struct || !self.does(Tasks::SPLIT) {
            return None;
        }
        // The structs and short arrays on the way get no phis of their own. Anything else stays whole.
        let is_split = |ty| match self.draft.op(ty) {
            Op::TypeArray => self.draft.module.member_count(ty).is_some_and(|count| count <= SHORT_ARRAY),
            op => op == Op::TypeStruct,
        };
        let (mut ty, mut depth) = (self.draft.type_of(whole), 0);
        while depth < indices.len().min(MemberPath::LONGEST) && is_split(ty) {
            (ty, depth) = (self.draft.module.member_type(ty, indices[depth])?, depth + 1);
        }
        let (path, rest) =
            (MemberPath::new(&indices[..depth]), SmallVec::<[u32; 4]>::from_slice(&indices[depth..]));
        if depth == 0 {
            return None;
        }
        let member = match self.numbering.members.get(&(whole, path)) {
            Some(&member) => member,
            None if self.numbering.chain >= LONGEST_CHAIN || !self.meter.has_fuel() => None,
            None => {
                self.numbering.chain += 1;
                let member = self.split_phi(whole, path, ty);
                self.numbering.chain -= 1;
                self.numbering.members.insert((whole, path), member);
                member
            }
        };
        let member = self.draft.resolve(member?);
        self.remarks.changes += 1;
        if rest.is_empty() { Some(member) } else { self.extract(member, &rest, self.block) }
    }

    /// A phi of the member of `whole` at `path`, which is a `ty`.
    fn split_phi(&mut self, whole: Id, path: MemberPath, ty: Id) -> Option<Id> {
        let (block, inst) = (self.draft[whole].block, self.draft.inst(whole));
        let phi = Phi { ty, origin: Id::NONE, flags: self.draft[whole].flags & Flags::RELAXED };
        let mut inputs: Values = inst.ids().step_by(2).collect();
        let is_apart = |&input: &Id| {
            let op = self.draft.op(self.draft.resolve(input));
            op == Op::Phi || shows_members(op)
        };
        let is_loop = self.draft.blocks[block].is_loop_header;
        if !inputs.iter().skip(usize::from(is_loop)).all(is_apart) || !self.allows_phi_of(ty) {
            return None;
        }
        let from = |walk: &Self, nth: usize| {
            Some(walk.draft.edges[*walk.draft.blocks[block].predecessors.get(nth)?].from)
        };
        if let Some(depth) = self.open_loop_at(block) {
            let first = self.first_value_of(depth, whole)?;
            let first = self.extract(first, path.indices(), from(self, 0)?)?;
            return self.carry(depth, phi, first, Carrier::Member { of: whole, path });
        }
        // The way round a loop leads back here.
        let early = is_loop.then(|| self.add_phi(block, phi, &[]));
        self.numbering.members.insert((whole, path), early);
        for (nth, input) in inputs.iter_mut().enumerate() {
            *input = self.extract(self.draft.resolve(*input), path.indices(), from(self, nth)?)?;
        }
        match early.filter(|_| !inputs.is_empty()) {
            Some(node) => self.complete_phi(node, &inputs),
            None if inputs.is_empty() => return None,
            None => {
                return Some(
                    self.common_value(block, &inputs).unwrap_or_else(|| self.make_phi(block, phi, &inputs)),
                );
            }
        }
        early
    }
}
