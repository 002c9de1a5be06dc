//! Finds the lanes and members of each composite that something reads, and cuts off the others.
//!
//! Demand flows backwards, from the instructions that need a whole value through those that only move
//! members about or work lane by lane. What is cut off is dead at the next marking.

use smallvec::SmallVec;
use spirv::Op;

use crate::analysis::Marks;
use crate::ir::{Id, Inst, Module, Type};
use crate::passes::rebuild::Source;
use crate::passes::rebuild::draft::{BlockId, Draft, Flags, PerNode};

/// One bit for each member. The last stands for all the members that have none of their own.
type Members = u64;

const ALL: Members = Members::MAX;
const LAST: u32 = Members::BITS - 1;

fn member(index: u32) -> Members {
    1 << index.min(LAST)
}

/// Trims the live nodes of `draft`, and says how many have changed.
pub(super) fn trim_lanes(source: &Source<'_>, draft: &mut Draft) -> usize {
    let is_code = |&node: &Id| draft.is_live(node) && draft[node].block != BlockId::GLOBAL;
    let code: Vec<Id> = draft.ids_from(Id::NONE).filter(is_code).collect();
    if !code.iter().any(|&node| is_trimmable(draft.op(node))) {
        return 0;
    }
    let (mut read, mut pending) = (PerNode::<Members>::new(draft, 0), Vec::new());
    // Most users come after their operands. A node is taken up again only when its set grows, which it does 64
    // times at most.
    for &swept in code.iter().rev() {
        pending.push(swept);
        while let Some(node) = pending.pop() {
            let (inst, own) = (draft.inst(node), read[node]);
            let mut need = |id: Id, members: Members| {
                if id >= swept && members & !read[id] != 0 && is_code(&id) {
                    pending.push(id);
                }
                read[id] |= members;
            };
            match (inst.op(), inst.operands()) {
                (Op::CompositeExtract, &[composite, index, ..]) => need(Id(composite), member(index)),
                _ if inst.effect() == crate::grammar::Effect::Describes => {}
                _ if !is_carrier(draft, node) => inst.visit_ids(|id| need(id, ALL)),
                _ if own == 0 => {}
                _ => demands(&draft.module, inst, own, |at, members| need(inst.id(at), members)),
            }
        }
    }
    let is_partly_read = |&node: &Id| read[node] != 0 && read[node] != ALL && is_carrier(draft, node);
    let partly_read: Vec<Id> = code.into_iter().filter(is_partly_read).collect();
    partly_read.into_iter().filter(|&node| trim_node(source, draft, node, read[node])).count()
}

fn is_trimmable(op: Op) -> bool {
    matches!(op, Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle)
}

/// Whether the operands of `node` are needed only as far as its result is.
#[inline]
fn is_carrier(draft: &Draft, node: Id) -> bool {
    use Op::*;
    let inst = draft.inst(node);
    let has_known_lanes = |id| draft.module.known_lanes(draft.type_of(id)).is_some();
    let is_candidate = match inst.op() {
        CompositeInsert => inst.operands().len() > 2,
        CompositeConstruct | VectorShuffle => inst.all_ids(has_known_lanes),
        Phi | CopyObject => true,
        // No value in an unread lane makes one of these undefined behaviour.
        FNegate | FAdd | FSub | FMul | FDiv | VectorTimesScalar | IAdd | ISub | IMul | BitwiseAnd
        | BitwiseOr | BitwiseXor | ConvertSToF | ConvertUToF | FConvert => {
            !draft.marks(node).contains(Marks::NO_WRAP)
        }
        _ => false,
    };
    is_candidate
        && draft.module.member_count(inst.ty()).is_some()
        && !draft[node].flags.contains(Flags::EFFECT)
}

/// Simplifies a carrier of which only `read` is read, and says whether it could.
fn trim_node(source: &Source<'_>, draft: &mut Draft, node: Id, read: Members) -> bool {
    let inst = draft.inst(node);
    if !is_trimmable(inst.op()) || source.marks(draft[node].origin).contains(Marks::NON_UNIFORM) {
        return false;
    }
    if let Some(value) = look_alike(&draft.module, inst, read) {
        draft.replace(node, value);
        return true;
    }
    // A shuffle of one vector names it twice.
    if inst.op() == Op::VectorShuffle && inst.id(0) == inst.id(1) {
        return false;
    }
    let mut unread = SmallVec::<[(usize, Id); 4]>::new();
    demands(&draft.module, inst, read, |at, members| {
        unread.extend((members == 0).then(|| (at, inst.id(at))))
    });
    unread.retain(|&mut (_, it)| {
        draft[it].block != BlockId::GLOBAL && draft.allows_constants_of(draft.type_of(it))
    });
    for &(at, operand) in &unread {
        let undefined = draft.undef(draft.type_of(operand));
        draft.set_operand(node, at, undefined);
    }
    !unread.is_empty()
}

/// Gives the position of each value that a carrier names, with the members of it that `read` needs.
#[inline]
fn demands(module: &Module, inst: Inst<'_>, read: Members, mut need: impl FnMut(usize, Members)) {
    let lanes = |at: usize| module.lanes(module.type_of(inst.id(at))).1;
    let whole_if_read = |index: u32| if read & member(index) != 0 { ALL } else { 0 };
    match inst.op() {
        Op::CompositeInsert => {
            let index = inst.word(2);
            let is_replaced = inst.operands().len() == 3 && index < LAST;
            need(0, whole_if_read(index));
            need(1, if is_replaced { read & !member(index) } else { read } & existing(module, inst.ty()));
        }
        Op::VectorShuffle => {
            let mut needed = [0; 2];
            for (lane, &source) in (0..).zip(&inst.operands()[2..]) {
                if read & member(lane) != 0 && source != u32::MAX {
                    match source.checked_sub(lanes(0)) {
                        Some(source) => needed[1] |= member(source),
                        None => needed[0] |= member(source),
                    }
                }
            }
            need(0, needed[0]);
            need(1, needed[1]);
        }
        Op::CompositeConstruct => {
            let is_vector = matches!(module.ty(inst.ty()), Type::Vector { .. });
            let mut first: u32 = 0;
            for at in 0..inst.operands().len() {
                let count = if is_vector { lanes(at) } else { 1 };
                let end = first.saturating_add(count);
                let part = if end < LAST { read >> first & (member(count) - 1) } else { ALL };
                need(at, if count == 1 { whole_if_read(first) } else { part });
                first = end;
            }
        }
        _ => inst.id_positions().for_each(|at| need(at, read)),
    }
}

/// The members that a `ty` has.
fn existing(module: &Module, ty: Id) -> Members {
    module.member_count(ty).filter(|&count| count <= LAST.into()).map_or(ALL, |count| (1 << count) - 1)
}

/// An operand that has the type of `inst`, and the same value in every member that is `read`.
fn look_alike(module: &Module, inst: Inst<'_>, read: Members) -> Option<Id> {
    let source = match inst.op() {
        Op::CompositeInsert if read & member(inst.word(2)) == 0 => inst.id(1),
        Op::VectorShuffle => {
            let takes_from = |first: u32| {
                let mut lanes = (0..).zip(&inst.operands()[2..]);
                lanes.all(|(lane, &source)| {
                    read & member(lane) == 0 || source.checked_sub(first) == Some(lane)
                })
            };
            let second = module.lanes(module.type_of(inst.id(0))).1;
            inst.id([0, second].into_iter().position(takes_from)?)
        }
        _ => return None,
    };
    (module.type_of(source) == inst.ty()).then_some(source)
}
