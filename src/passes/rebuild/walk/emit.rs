//! The way into the draft: a new instruction is put to the rules, and then numbered. The
//! [fast path](super::fast_path) does the same for the simplest ones.

use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use crate::analysis::{Marks, Objection, objection};
use crate::fold::{Arg, Fold, Outcome};
use crate::grammar::{self, Facts};
use crate::ir::{Id, Inst, Type};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, Draft, Flags, Node, SlotId};
use crate::passes::rebuild::remarks::Left;

/// How often one instruction is rewritten in a round. A library user's rules may undo each other.
const MOST_REWRITES: usize = 16;

/// An instruction that has no node yet. Its type and operands are nodes.
pub(super) struct Candidate<'s> {
    pub op: Op,
    pub ty: Id,
    pub operands: SmallVec<[u32; 8]>,
    pub origin: Id,
    /// The instruction of the source that it is a copy of, but for its ids.
    pub model: Option<Inst<'s>>,
    pub flags: Flags,
}

impl Candidate<'_> {
    /// One that the source does not have.
    #[inline]
    pub fn new(op: Op, ty: Id, operands: &[u32]) -> Self {
        Candidate {
            op,
            ty,
            operands: SmallVec::from_slice(operands),
            origin: Id::NONE,
            model: None,
            flags: Flags::empty(),
        }
    }

    #[inline]
    pub fn id(&self, at: usize) -> Id {
        Id(self.operands[at])
    }
}

impl<'s> Walk<'s> {
    /// `inst`, with the source's ids still among its operands.
    #[inline(always)]
    pub(super) fn candidate(&mut self, inst: Inst<'s>) -> Candidate<'s> {
        Candidate {
            op: inst.op(),
            ty: if inst.ty() == Id::NONE { Id::NONE } else { self.value(inst.ty()) },
            operands: self.input.small_operands(inst),
            origin: inst.result(),
            model: Some(inst),
            flags: Flags::empty(),
        }
    }

    /// `inst`, with each id replaced by its node.
    #[inline(always)]
    pub(super) fn translate(&mut self, inst: Inst<'s>) -> Candidate<'s> {
        let mut candidate = self.candidate(inst);
        let operands = &mut candidate.operands[..];
        let mut is_folded = self.source.is_folded;
        for at in inst.id_positions() {
            let id = Id(operands[at]);
            let node =
                if inst.effect() == grammar::Effect::Describes { self.value(id) } else { self.operand(id) };
            operands[at] = node.0;
            is_folded = is_folded && self.is_as_in_source(node, id);
        }
        // No rule looks behind what is not pure.
        candidate.flags.set(Flags::ALREADY_FOLDED, is_folded || inst.effect() == grammar::Effect::Reads);
        candidate
    }

    /// Whether the rules see in `node` just what they saw in the source's `id`.
    #[inline(always)]
    pub(super) fn is_as_in_source(&self, node: Id, id: Id) -> bool {
        let Node { origin, flags, .. } = self.draft[node];
        origin == id && flags.contains(Flags::ALREADY_FOLDED)
    }

    /// Has `value` stand for the source's `id` from here on.
    #[inline(always)]
    pub(super) fn define(&mut self, id: Id, value: Id) {
        self.values[id] = if self.has_special_results { self.define_specially(id, value) } else { value };
    }

    /// Gives `id` a node of its own where it needs one, and keeps that if it must stay.
    #[inline(never)]
    fn define_specially(&mut self, id: Id, given: Id) -> Id {
        let mut value = given;
        let is_non_uniform = |marks: Marks| marks.contains(Marks::NON_UNIFORM);
        let is_pinned = self.input.is_pinned(id);
        let loses_mark = is_non_uniform(self.source.marks(id))
            && !is_non_uniform(self.draft.marks(value))
            && !self.draft.module.is_constant(value);
        if self.draft[value].origin != id && (loses_mark || is_pinned) {
            // The result of an unknown instruction has no type that we know.
            let ty = self.draft.type_of(value).get().unwrap_or_else(|| self.value(self.input.type_of(id)));
            let copy = Candidate::new(Op::CopyObject, ty, &[value.0]);
            value = self.add(Candidate { origin: id, flags: Flags::REWRITTEN, ..copy });
        }
        if is_pinned || !self.does(Tasks::DEAD_CODE) && self.draft[value].origin == id {
            self.keep(value);
        }
        if loses_mark { value } else { given }
    }

    /// Makes `node` live whether or not something uses it.
    #[inline]
    pub(super) fn keep(&mut self, node: Id) {
        self.draft[node].flags |= Flags::EFFECT;
        self.draft.statements.push(node);
    }

    /// The node that gives the result of a pure instruction at the end of the current block.
    pub(super) fn emit(&mut self, mut candidate: Candidate<'s>) -> Id {
        let like = self.decorate(&candidate);
        if self.does(Tasks::SIMPLIFY) && !candidate.flags.contains(Flags::ALREADY_FOLDED)
            || candidate.model.is_none()
        {
            let Candidate { op, ty, ref operands, .. } = candidate;
            match self.plan.registry.fold(&self.draft.module, &self.draft.env, op, ty, like, operands) {
                Outcome::Unchanged => {}
                outcome => return self.emit_folded(&mut candidate, like, outcome),
            }
        }
        self.emit_as_it_is(&mut candidate, like)
    }

    /// The same at the end of `block`.
    pub(super) fn emit_in(&mut self, block: BlockId, candidate: Candidate<'s>) -> Id {
        let (current, position) = (self.block, self.position);
        if block != current {
            (self.block, self.position) = (block, self.draft.blocks[block].position);
        }
        let node = self.emit(candidate);
        (self.block, self.position) = (current, position);
        node
    }

    #[inline(always)]
    fn emit_as_it_is(&mut self, candidate: &mut Candidate<'s>, like: Id) -> Id {
        if self.plan.known.is_some()
            && let Some(constant) = self.known_part(candidate, like)
        {
            return constant;
        }
        let node = self.add_decorated(candidate, like);
        self.optimize(node)
    }

    /// What stands for the new `node`, which is pure, by more than rules can see.
    #[inline(always)]
    pub(super) fn optimize(&mut self, node: Id) -> Id {
        if self.tasks.intersects(Tasks::REUSE | Tasks::SPLIT) { self.find_substitute(node) } else { node }
    }

    #[inline(never)]
    fn find_substitute(&mut self, node: Id) -> Id {
        let substitute = match self.draft.op(node) {
            Op::CompositeExtract => self.member_of_phi(node),
            _ if self.does(Tasks::REUSE) => self.decide_or_postpone(node),
            _ => None,
        };
        substitute.unwrap_or_else(|| self.number(node))
    }

    /// Carries out the rules' answer, and asks them again for as long as they rewrite.
    #[inline(never)]
    pub(super) fn emit_folded(
        &mut self,
        candidate: &mut Candidate<'s>,
        mut like: Id,
        mut outcome: Outcome,
    ) -> Id {
        for count in 1..=MOST_REWRITES {
            self.remarks.needs_round |= count == MOST_REWRITES;
            let (rule, fold) = match outcome {
                Outcome::Folded { ref fold, .. } if fold.regroups() && !self.frees_an_operand(candidate) => {
                    outcome = self.fold_without_regrouping(candidate, like);
                    continue;
                }
                Outcome::Folded { fold: Fold::Const(_) | Fold::ConstAndStore { .. }, .. }
                    if !self.draft.allows_constants_of(candidate.ty) =>
                {
                    return self.leave(candidate, like, Left::StorageOnly);
                }
                Outcome::Folded { rule, fold } => (rule, fold),
                Outcome::Left(reason) => return self.leave(candidate, like, Left::Declined(reason)),
                Outcome::Unchanged => break,
            };
            let Fold::Rewrite(op, arguments) = fold else {
                let Some(value) = self.value_of_fold(candidate, fold) else { break };
                self.note_known_lane(candidate);
                self.note_fold(candidate, rule, value);
                return value;
            };
            let Some(operands) = arguments.iter().map(|it| self.argument(it, candidate.ty)).collect() else {
                break;
            };
            self.note_known_lane(candidate);
            let flags = (candidate.flags - Flags::ALREADY_FOLDED) | Flags::REWRITTEN;
            let rewritten = Candidate { op, operands, model: None, flags, ..*candidate };
            self.remarks.changes += usize::from(candidate.origin != Id::NONE);
            if self.plan.options.explain {
                let (before, after) = (self.add_to_show(candidate), self.add_to_show(&rewritten));
                self.remarks.explain(&self.draft, before, rule, self.draft.show_instruction(after));
            }
            *candidate = rewritten;
            like = self.decorate(candidate);
            let Candidate { op, ty, ref operands, .. } = *candidate;
            outcome = self.plan.registry.fold(&self.draft.module, &self.draft.env, op, ty, like, operands);
        }
        match candidate.op {
            Op::CopyObject if self.draft.type_of(candidate.id(0)) == candidate.ty => candidate.id(0),
            _ => self.emit_as_it_is(candidate, like),
        }
    }

    /// `None` if a constant is too large to declare.
    #[inline]
    fn value_of_fold(&mut self, candidate: &Candidate<'s>, fold: Fold) -> Option<Id> {
        match fold {
            Fold::Const(value) => self.draft.constant(candidate.ty, &value),
            Fold::Same(value) => (self.draft.type_of(value) == candidate.ty).then_some(value),
            Fold::ConstAndStore { result, pointer, stored } => {
                let result = self.draft.constant(candidate.ty, &result)?;
                let stored =
                    self.draft.constant(self.draft.module.pointee(self.draft.type_of(pointer))?, &stored)?;
                self.store(Candidate::new(Op::Store, Id::NONE, &[pointer.0, stored.0]), true);
                Some(result)
            }
            Fold::Rewrite(..) => None,
        }
    }

    /// Counts a lane that was picked at run time, and has been folded, as an index that has become constant.
    #[inline]
    fn note_known_lane(&mut self, candidate: &Candidate<'s>) {
        let is_dynamic = matches!(candidate.op, Op::VectorExtractDynamic | Op::VectorInsertDynamic);
        self.meter.known_indices += usize::from(is_dynamic);
    }

    /// Whether `candidate` is sure to be the only user of one of its operands.
    #[cold]
    fn frees_an_operand(&self, candidate: &Candidate<'s>) -> bool {
        let is_its_own = |id| {
            let node = self.values[id];
            self.draft[node].origin == id
                && candidate.operands.contains(&node.0)
                && self.source.is_used_once(self.activation().index, id)
        };
        candidate.model.is_some_and(|model| model.ids().any(is_its_own))
    }

    /// Asks the rules again, and notes that marking may show the first answer to pay after all.
    #[cold]
    fn fold_without_regrouping(&mut self, candidate: &Candidate<'s>, like: Id) -> Outcome {
        let Candidate { op, ty, ref operands, .. } = *candidate;
        self.draft.ungrouped.extend(operands.iter().copied().map(Id));
        self.draft.env.may_regroup = false;
        let outcome = self.plan.registry.fold(&self.draft.module, &self.draft.env, op, ty, like, operands);
        self.draft.env.may_regroup = true;
        outcome
    }

    /// An operand for an instruction of type `ty`.
    fn argument(&mut self, argument: &Arg, ty: Id) -> Option<u32> {
        Some(match *argument {
            Arg::Inner(op, [a, b]) => self.emit_in(self.block, Candidate::new(op, ty, &[a.0, b.0])).0,
            Arg::Id(id) => id.0,
            Arg::Literal(word) => word,
            Arg::Const(ty, ref value) => self.draft.constant(ty, value)?.0,
        })
    }

    #[cold]
    fn leave(&mut self, candidate: &mut Candidate<'s>, like: Id, why: Left) -> Id {
        let node = self.emit_as_it_is(candidate, like);
        self.remarks.leave(node, why);
        node
    }

    /// Counts that `candidate` has come to `value`, and explains it if that is wanted.
    #[inline]
    pub(super) fn note_fold(&mut self, candidate: &Candidate<'s>, rule: &str, value: Id) {
        self.remarks.changes += usize::from(candidate.origin != Id::NONE);
        if self.plan.options.explain && candidate.origin != Id::NONE {
            let shown = self.add_to_show(candidate);
            self.remarks.explain(&self.draft, shown, rule, self.draft.show(value));
        }
    }

    /// A node for `candidate` that nothing will use.
    #[cold]
    fn add_to_show(&mut self, candidate: &Candidate<'s>) -> Id {
        self.add_node(candidate)
    }

    /// The id under which rules find the decorations of `candidate`.
    #[inline(always)]
    fn decorate(&mut self, candidate: &Candidate<'s>) -> Id {
        let mut marks = self.source.marks(candidate.origin);
        marks.set(Marks::RELAXED, marks.contains(Marks::RELAXED) | candidate.flags.contains(Flags::RELAXED));
        if marks.is_empty() {
            return Id::NONE;
        }
        self.draft.decorate_candidate(
            self.source,
            candidate.origin,
            marks,
            candidate.flags.contains(Flags::REWRITTEN),
        );
        Draft::CANDIDATE
    }

    /// Adds `candidate` to the current block as it is.
    #[inline(always)]
    pub(super) fn add(&mut self, mut candidate: Candidate<'s>) -> Id {
        let like = self.decorate(&candidate);
        self.add_decorated(&mut candidate, like)
    }

    /// The same for what is written apart from the block's code.
    pub(super) fn add_unlisted(&mut self, candidate: Candidate<'s>) -> Id {
        let node = self.add(Candidate { flags: Flags::UNLISTED, ..candidate });
        self.meter.size -= 1;
        node
    }

    /// The same in `block`, with no line.
    pub(super) fn add_in(&mut self, block: BlockId, candidate: Candidate<'s>) -> Id {
        let node = self.add(candidate);
        (self.draft[node].block, self.draft[node].position) = (block, Default::default());
        node
    }

    #[inline(always)]
    fn add_decorated(&mut self, candidate: &mut Candidate<'s>, like: Id) -> Id {
        let facts = grammar::facts(candidate.op);
        if facts.contains(Facts::CONSTRAINED) {
            self.shield_operands(candidate, facts);
        }
        let node = self.add_node(candidate);
        self.meter.size += 1;
        if like != Id::NONE {
            self.draft.env.decorations.share(node, like);
        }
        if (facts.contains(Facts::ACCESS_CHAIN) || matches!(candidate.op, Op::CopyObject | Op::Bitcast))
            && self.draft[candidate.id(0)].slot != SlotId::NONE
        {
            self.locate(node);
        }
        node
    }

    #[inline(always)]
    fn add_node(&mut self, candidate: &Candidate<'s>) -> Id {
        let Candidate { op, ty, origin, model, flags, ref operands } = *candidate;
        let node = Node { origin, block: self.block, slot: SlotId::NONE, position: self.position, flags };
        match model {
            Some(model) => self.draft.add_like(model, ty, operands, node),
            None => self.draft.add(op, ty, operands, node),
        }
    }

    /// Puts a copy in place of each constant that may not stand where its value may.
    #[inline]
    fn shield_operands(&mut self, candidate: &mut Candidate<'s>, facts: Facts) {
        if facts.contains(Facts::ACCESS_CHAIN) {
            if self.draft.may_be_negative(&candidate.operands[1..]) {
                self.shield(candidate, 1..candidate.operands.len());
            }
        } else if let Some(model) = candidate.model {
            self.shield(candidate, model.id_positions());
        }
    }

    #[inline(never)]
    fn shield(&mut self, candidate: &mut Candidate<'s>, positions: impl Iterator<Item = usize>) {
        for at in positions {
            let constant = candidate.id(at);
            let Some(value) = self.draft.module.int_value(constant) else { continue };
            let class = || match self.draft.module.ty(candidate.ty) {
                Type::Pointer { class, .. } => Some(class),
                _ => None,
            };
            let Some(why) = objection((self.input, self.source.features()), (candidate.op, class), at, value)
            else {
                continue;
            };
            let given = candidate.model.map_or(Id::NONE, |model| model.id(at));
            if self.input.is_constant(given) {
                // It was so in the source, which is then not ours to judge.
                continue;
            }
            let origin = if self.input.def(given).op().is_constant() { Id::NONE } else { given };
            let copy = Candidate::new(Op::CopyObject, self.draft.type_of(constant), &[constant.0]);
            let shield = self.add_node(&Candidate { origin, flags: Flags::SHIELD, ..copy });
            self.remarks.leave_for(
                shield,
                given,
                match why {
                    Objection::NegativeIndex => Left::NegativeIndex,
                    Objection::BadSize => Left::BadSize,
                    Objection::Forbidden => Left::ForbiddenConstant,
                },
            );
            candidate.operands[at] = shield.0;
        }
    }
}
