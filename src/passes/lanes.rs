//! Finds the lanes and members of each composite that something reads, and cuts off the others.
//!
//! Demand flows backwards, from the instructions that need a whole value through those that only move
//! members about or work lane by lane. What is cut off is left for dead code removal.

use smallvec::SmallVec;
use spirv::Op;

use super::context::Changes;
use super::settle::{Progress, Steps, Work};
use crate::analysis::Marks;
use crate::ir::{Id, IdMap, Inst, InstId, Module, Type};

/// One bit for each member. The last stands for all the members that have none of their own.
type Members = u64;

const ALL: Members = Members::MAX;
const LAST: u32 = Members::BITS - 1;

fn member(index: u32) -> Members {
    1 << index.min(LAST)
}

#[derive(Default)]
pub(super) struct Trimmer {
    /// For each carrier, the members that are read so far.
    read: IdMap<Option<Members>>,
    /// The instructions whose operands are needed only as far as their results are.
    carriers: Vec<InstId>,
    /// The carriers of which more is read than their operands have been told.
    pending: Vec<InstId>,
}

impl Trimmer {
    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        let is_trimmable = |inst| {
            matches!(
                work.module.inst(inst).op(),
                Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle
            )
        };
        if !work.function.body().any(is_trimmable) {
            return Progress::default();
        }
        self.read.reserve(work.module.bound());
        for handle in work.function.body().filter(|&inst| is_carrier(work, work.module.inst(inst))) {
            self.read[work.module.inst(handle).result()] = Some(0);
            self.carriers.push(handle);
        }
        for handle in work.function.body() {
            if self.read[work.module.inst(handle).result()].is_none() {
                self.pass_on(work.module, &mut work.cx.changes, handle, None);
            }
        }
        // Each is taken up again only when its set grows, which it does 64 times at most.
        while let Some(handle) = self.pending.pop() {
            self.pass_on(
                work.module,
                &mut work.cx.changes,
                handle,
                self.read[work.module.inst(handle).result()],
            );
        }
        let mut changes = 0;
        for handle in self.carriers.drain(..) {
            let read = self.read[work.module.inst(handle).result()].take().unwrap_or(ALL);
            changes += usize::from(read != 0 && read != ALL && trim(work, handle, read));
        }
        Progress::new(changes, Steps::all() - Steps::TRIM)
    }

    /// Tells the operands of an instruction what it needs of them. A carrier has `read` read of it.
    #[inline]
    fn pass_on(&mut self, module: &Module, changes: &mut Changes, handle: InstId, read: Option<Members>) {
        let inst = module.inst(handle);
        let mut need = |id: Id, members: Members| {
            // The instruction may yet take up an alias.
            for id in [id, changes.resolve(id)] {
                if let Some(before) = self.read[id].filter(|before| members & !before != 0) {
                    self.read[id] = Some(before | members);
                    self.pending.push(module.def_id(id));
                }
            }
        };
        match (read, inst.op(), inst.operands()) {
            (Some(read), ..) => demands(module, inst, read, |at, members| need(inst.id(at), members)),
            (None, Op::CompositeExtract, &[composite, index, ..]) => need(Id(composite), member(index)),
            (None, ..) => inst.ids().for_each(|id| need(id, ALL)),
        }
    }
}

#[inline]
fn is_carrier(work: &Work<'_, '_>, inst: Inst<'_>) -> bool {
    use Op::*;
    let (module, id) = (&*work.module, inst.result());
    let is_candidate = match inst.op() {
        CompositeInsert => inst.operands().len() > 2,
        CompositeConstruct | VectorShuffle | Phi | CopyObject => true,
        // No value in an unread lane makes one of these undefined behaviour.
        FNegate | FAdd | FSub | FMul | FDiv | VectorTimesScalar | IAdd | ISub | IMul | BitwiseAnd
        | BitwiseOr | BitwiseXor | ConvertSToF | ConvertUToF | FConvert => {
            !work.cx.env.decorations.marks(id).contains(Marks::NO_WRAP)
        }
        _ => false,
    };
    is_candidate && module.member_count(inst.ty()).is_some() && !module.is_pinned(id)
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

/// Simplifies a carrier of which only `read` is read, and says whether it could.
fn trim(work: &mut Work<'_, '_>, handle: InstId, read: Members) -> bool {
    let inst = work.module.inst(handle);
    let (id, op) = (inst.result(), inst.op());
    if !matches!(op, Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle) {
        return false;
    }
    if let Some(source) = look_alike(work.module, inst, read) {
        work.module.rewrite(handle, Op::CopyObject, &[source.0]);
        work.cx.changes.touch(id);
        return true;
    }
    let mut unread = SmallVec::<[usize; 4]>::new();
    demands(work.module, inst, read, |at, members| unread.extend((members == 0).then_some(at)));
    unread.retain(|&mut at| {
        let def = work.module.def(inst.id(at));
        !def.op().is_constant()
            && def.op() != Op::Undef
            && work.cx.env.allows_constants_of(work.module, def.ty())
    });
    let mut has_changed = false;
    for at in unread {
        let inst = work.module.inst(handle);
        // A shuffle of one vector names it twice.
        if op == Op::VectorShuffle && inst.id(0) == inst.id(1) {
            break;
        }
        let undefined = work.module.undef(work.module.type_of(inst.id(at)));
        work.module.set_word(handle, at, undefined.0);
        work.cx.changes.touch(id);
        has_changed = true;
    }
    has_changed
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
