//! An order of globals that follows from the code alone, so that equal code is equal words.
//!
//! The order of the source would not do. A constant that stays may have been declared for code that is switched
//! off, or by a specialization constant that happens to have its value, or not at all.

use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

use super::write::Writer;
use crate::analysis::Marks;
use crate::ir::Id;
use crate::passes::rebuild::draft::{Flags, PerNode};

/// A global with the place that it has among the source's lines, as the writer of globals sorts them.
type Entry = u64;

const PLACE: Entry = !(u32::MAX as Entry);

impl Writer<'_> {
    /// Puts each of `globals`, which are in a valid order, where it is first needed. The code has been numbered.
    ///
    /// Where lines, debug information or forward references depend on the order, only the plain ones move.
    pub(super) fn order_canonically(&self, globals: &mut Vec<Entry>) {
        let (draft, module) = (self.draft, &*self.source.module);
        let statements = &self.source.roots.statements;
        let is_line =
            |&it: &_| matches!(module.inst(it).op(), Op::Line | Op::NoLine | Op::TypeForwardPointer);
        if !statements.iter().all(is_line) || !module.opaque.is_empty() {
            return;
        }
        let node = |entry: Entry| Id(entry as u32);
        let is_free = |&it: &Entry| {
            !draft[node(it)].flags.contains(Flags::FORWARD) && draft.op(node(it)) != Op::ExtInst
        };
        let all_move = statements.is_empty() && globals.iter().all(is_free);
        // Those that the code names come in the order in which it does, and the others as they were.
        let (mut named, mut plain, mut others) = (Vec::with_capacity(globals.len()), Vec::new(), Vec::new());
        for &entry in &*globals {
            let number = self.ids.so_far(node(entry));
            if number != 0 && (all_move || self.is_plain(node(entry))) {
                named.push(Entry::from(number) << 32 | entry & !PLACE);
            } else if self.is_plain(node(entry)) {
                plain.push(entry | PLACE);
            } else {
                others.push(entry);
            }
        }
        named.sort_unstable();
        named.iter_mut().for_each(|entry| *entry |= PLACE);

        // The position of each that is still to be placed, counted from one.
        let mut waiting = PerNode::new(draft, 0);
        (1..).zip(&*globals).for_each(|(position, &it)| waiting[node(it)] = position);
        globals.clear();
        for entry in
            if all_move { [named, others, plain] } else { [others, named, plain] }.into_iter().flatten()
        {
            self.place(node(entry), &mut waiting, |it| globals.push(entry & PLACE | Entry::from(it.0)));
        }
    }

    /// Calls `put` with `global`, unless it has been placed, after what it needs.
    fn place(&self, global: Id, waiting: &mut PerNode<u32>, mut put: impl FnMut(Id)) {
        let mut stack = SmallVec::<[Id; 16]>::new();
        stack.push(global);
        while let Some(&top) = stack.last() {
            let (position, height) = (waiting[top], stack.len());
            if position != 0 {
                let (inst, origin) = (self.draft.inst(top), self.draft[top].origin);
                let mut need = |id: Id| {
                    if (1..position).contains(&waiting[id]) {
                        stack.push(id);
                    }
                };
                need(inst.ty());
                inst.visit_ids(&mut need);
                if self.source.marks(origin).contains(Marks::NAMES_IDS) {
                    self.source.ids_in_decorations(origin).for_each(|id| need(self.values[id]));
                }
            }
            if stack.len() > height {
                stack[height..].reverse();
                continue;
            }
            stack.pop();
            if std::mem::take(&mut waiting[top]) != 0 {
                put(top);
            }
        }
    }

    /// Whether `node` is a type or a constant that any equal one could stand for.
    pub(super) fn is_plain(&self, node: Id) -> bool {
        use Op::*;
        let (inst, origin) = (self.draft.inst(node), self.draft[node].origin);
        let is_shared = match inst.op() {
            TypeVoid | TypeBool | TypeInt | TypeFloat | TypeVector | TypeMatrix | TypeFunction
            | TypeImage | TypeSampler | TypeSampledImage | Undef => true,
            TypePointer => inst.word(0) != StorageClass::PhysicalStorageBuffer as u32,
            _ => self.draft.module.is_constant(node),
        };
        let decorations = || self.source.decorations().of(&self.source.module, origin);
        is_shared
            && !self.draft[node].flags.contains(Flags::FORWARD)
            && (self.source.marks(origin).is_empty()
                || decorations().all(|it| it.kind == Some(Decoration::SpecId)))
    }
}
