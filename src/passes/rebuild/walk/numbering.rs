//! Value numbering: a new node gives way to an equal one that dominates it.

use std::hash::{Hash, Hasher};

use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::{FxHashMap, FxHasher};
use spirv::Op;

use super::Walk;
use super::open_loop::MemberPath;
use crate::analysis::{Marks, Regions};
use crate::grammar::{self, Effect, Facts};
use crate::ir::{Id, Inst};
use crate::passes::rebuild::draft::{Draft, Flags};
use crate::passes::rebuild::{Plan, Source, Tasks};

#[derive(Default)]
pub(super) struct Numbering {
    /// Of each kind of equal nodes, the last that was kept, with its hash.
    table: HashTable<(Id, u64)>,
    /// The phi for each member of a phi that has been asked for.
    pub members: FxHashMap<(Id, MemberPath), Option<Id>>,
    /// How many of those are being made, one inside the other.
    pub chain: u32,
}

impl Numbering {
    /// With room for the values of a typical variant, if `plan` numbers any.
    pub fn new(source: &Source<'_>, plan: &Plan<'_>) -> Self {
        let room = if plan.tasks.contains(Tasks::REUSE) { source.size.min(896) } else { 0 };
        Numbering { table: HashTable::with_capacity(room), ..Numbering::default() }
    }
}

/// What tells an operand from others. An integer constant goes by its bits, since `x + 1` and `x + 1u` are equal.
#[inline]
fn identity(draft: &Draft, node: u32) -> u64 {
    let inst = draft.inst(Id(node));
    match *inst.operands() {
        [bits] if inst.op() == Op::Constant && draft.op(inst.ty()) == Op::TypeInt => {
            1 << 32 | u64::from(bits)
        }
        _ => node.into(),
    }
}

/// The operands, with those that may be swapped in rising order.
#[inline]
fn key<'m>(draft: &Draft, inst: Inst<'m>) -> ([u64; 2], &'m [u32]) {
    match *inst.operands() {
        [a, b] if grammar::facts(inst.op()).contains(Facts::COMMUTATIVE) => {
            let (a, b) = (identity(draft, a), identity(draft, b));
            ([a.min(b), a.max(b)], &[])
        }
        [a] => ([a.into(), 0], &[]),
        [a, b, ref rest @ ..] => ([a.into(), b.into()], rest),
        [] => ([0; 2], &[]),
    }
}

fn are_equal(draft: &Draft, a: Id, b: Id) -> bool {
    let (first, second) = (draft.inst(a), draft.inst(b));
    let decorations = |node| {
        let all = draft.env.decorations.of(&draft.module, node);
        all.map(move |each| (each.kind.ok_or(node), each.parameters))
    };
    first.opcode() == second.opcode()
        && first.ty() == second.ty()
        && key(draft, first) == key(draft, second)
        && draft.marks(a) == draft.marks(b)
        && (!draft.marks(a).contains(Marks::DECORATED) || decorations(a).eq(decorations(b)))
}

impl Walk<'_> {
    /// The node that stands for the new `node`, which is pure or a phi.
    #[inline]
    pub(super) fn number(&mut self, node: Id) -> Id {
        if !self.does(Tasks::REUSE) {
            return node;
        }
        let inst = self.draft.inst(node);
        let is_cooperative = self.draft.is_cooperative(node);
        match inst.effect() {
            Effect::Writes => node,
            _ => self.number_in_scope(node, inst.op() == Op::Phi || is_cooperative, Regions::empty()),
        }
    }

    /// The same for an instruction that reads, or that depends on the other invocations.
    pub(super) fn number_read(&mut self, node: Id, facts: Facts) -> Id {
        let inst = self.draft.inst(node);
        let is_storage_read = matches!(inst.op(), Op::ImageRead | Op::ImageSparseRead);
        match (inst.op(), inst.effect()) {
            (Op::SampledImage | Op::Image, _) => self.number_in_scope(node, true, Regions::empty()),
            _ if facts.contains(Facts::SHAPE_QUERY) => self.number_in_scope(node, false, Regions::empty()),
            (_, effect) => {
                self.note_unknown_read(node);
                match facts.contains(Facts::SAMPLES) && !is_storage_read {
                    true => self.number_in_scope(node, effect == Effect::Tangled, Regions::BUFFERS),
                    false => node,
                }
            }
        }
    }

    /// An equal node may stand for `node` if it is in the same block or else `is_local` is false, and if
    /// nothing in `regions` has been written since.
    fn number_in_scope(&mut self, node: Id, is_local: bool, regions: Regions) -> Id {
        let (draft, block) = (&self.draft, self.draft[node].block);
        let inst = draft.inst(node);
        let mut hasher = FxHasher::default();
        let ([a, b], rest) = key(draft, inst);
        (a.rotate_left(32) ^ b, u64::from(inst.ty().0) << 16 | u64::from(inst.opcode())).hash(&mut hasher);
        rest.iter().for_each(|word| word.hash(&mut hasher));
        let hash = hasher.finish();
        let is_equal = |&(other, its_hash): &(Id, u64)| its_hash == hash && are_equal(draft, node, other);
        let earlier = match self.numbering.table.entry(hash, is_equal, |&(_, hash)| hash) {
            Entry::Vacant(gap) => return gap.insert((node, hash)).get().0,
            Entry::Occupied(found) => found.get().0,
        };
        let is_in_reach =
            if is_local { draft[earlier].block == block } else { draft.is_available(earlier, block) };
        if is_in_reach && self.is_unchanged(None, regions, earlier) {
            self.meter.size = self.meter.size.saturating_sub(1);
            return earlier;
        }
        self.draft[earlier].flags |= Flags::REPEATED;
        self.numbering
            .table
            .find_mut(hash, |entry| entry.0 == earlier)
            .into_iter()
            .for_each(|entry| entry.0 = node);
        node
    }
}
