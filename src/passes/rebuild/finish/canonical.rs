//! An order of globals that follows from the code alone, so that equal code is equal words.
//!
//! The order of the source would not do. A constant that stays may have been declared for code that is switched
//! off, or by a specialization constant that happens to have its value, or not at all.

use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

use super::write::Writer;
use crate::ir::Id;
use crate::passes::rebuild::draft::Flags;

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
        let (plain, others): (Vec<Entry>, Vec<Entry>) =
            globals.iter().partition(|&&it| self.is_plain(node(it)));
        let mut named: Vec<Entry> = if all_move { globals.clone() } else { plain.clone() };
        named.retain(|&it| self.number_so_far(node(it)) != 0);
        named.sort_unstable_by_key(|&it| self.number_so_far(node(it)));

        // The position of each that is still to be placed, counted from one.
        let mut waiting = vec![0; draft.next_id().0 as usize];
        (1..).zip(&*globals).for_each(|(position, &it)| waiting[it as u32 as usize] = position);
        globals.clear();
        let last = |entries: Vec<Entry>| entries.into_iter().map(|it| it | PLACE).collect();
        let (named, plain) = (last(named), last(plain));
        for entry in
            if all_move { [named, others, plain] } else { [others, named, plain] }.into_iter().flatten()
        {
            self.place(node(entry), &mut waiting, |it| globals.push(entry & PLACE | Entry::from(it.0)));
        }
    }

    /// Calls `put` with `global`, unless it has been placed, after what it needs.
    fn place(&self, global: Id, waiting: &mut [u32], mut put: impl FnMut(Id)) {
        let mut stack: SmallVec<[Id; 16]> = smallvec::smallvec![global];
        while let Some(&top) = stack.last() {
            let (position, height, inst) = (waiting[top.0 as usize], stack.len(), self.draft.inst(top));
            let decorating = self.source.ids_in_decorations(self.draft[top].origin).map(|id| self.values[id]);
            let needed =
                [inst.ty()].into_iter().chain(inst.ids()).chain(decorating).map(|it| self.draft.resolve(it));
            if position != 0 {
                stack.extend(needed.filter(|it| (1..position).contains(&waiting[it.0 as usize])));
                stack[height..].reverse();
            }
            if stack.len() == height {
                stack.pop();
                if std::mem::take(&mut waiting[top.0 as usize]) != 0 {
                    put(top);
                }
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
        let mut decorations = self.source.decorations().of(&self.source.module, origin);
        is_shared
            && !self.draft[node].flags.contains(Flags::FORWARD)
            && decorations.all(|it| it.kind == Some(Decoration::SpecId))
    }
}
