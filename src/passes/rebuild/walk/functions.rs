//! Which functions are walked, in which order, and with which constant arguments.
//!
//! A function is walked once something that stays has named it. Callers come first, so by then it is known
//! whether all its calls agree on an argument.

use std::collections::BinaryHeap;

use index_vec::IndexVec;
use spirv::Op;

use super::contents::State;
use super::emit::Candidate;
use super::frames::{Frame, Kind, RETURN};
use super::{Activation, Cursor, Step, Values, Walk};
use crate::analysis::{FunctionIndex, Marks, Rank, Shape};
use crate::grammar::Effect;
use crate::ir::{Id, InstId};
use crate::passes::rebuild::draft::{self, BlockId, Exit, Position};
use crate::passes::rebuild::{Source, Tasks};

/// A call that stays.
pub(super) struct CallSite {
    pub node: Id,
    pub callee: FunctionIndex,
    /// For each argument, the constant that it is or points to, or [`Id::NONE`].
    pub constants: Values,
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    /// What all its calls so far agree on. It is `None` before the first.
    constants: Option<Values>,
    /// Whether a call might come to nothing, if the function turned out to be small.
    pub is_inline_candidate: bool,
    /// Whether the walk is inside it.
    pub is_active: bool,
    /// Whether its body may stand in another function, once that has been asked.
    pub is_inlinable: Option<bool>,
}

/// The functions that are still to be walked.
pub(super) struct Queue {
    /// By rank in the call graph.
    waiting: BinaryHeap<(u32, FunctionIndex)>,
    pub entries: IndexVec<FunctionIndex, Entry>,
    /// The calls of the function at hand.
    pub calls: Vec<CallSite>,
}

impl Queue {
    pub fn new(source: &Source<'_>) -> Self {
        let entries = index_vec::index_vec![Entry::default(); source.outlines.len()];
        Queue { waiting: BinaryHeap::new(), entries, calls: Vec::new() }
    }
}

impl Walk<'_> {
    /// Has `node` walked if it is a function, for callers that we do not see.
    #[inline]
    pub(super) fn note_reference(&mut self, node: Id) {
        if self.draft.op(node) == Op::Function
            && let Some(index) = self.source.graph.index(self.draft[node].origin)
        {
            self.note_call(index, Values::new());
        }
    }

    fn note_call(&mut self, callee: FunctionIndex, constants: Values) {
        match &mut self.queue.entries[callee].constants {
            Some(agreed) => {
                agreed.truncate(constants.len());
                agreed.iter_mut().zip(constants).filter(|(a, b)| **a != *b).for_each(|(a, _)| *a = Id::NONE);
            }
            first => {
                *first = Some(constants);
                self.queue.waiting.push((self.source.graph.nodes[callee].rank, callee));
            }
        }
    }

    pub(super) fn visit_functions(&mut self) {
        while let Some((_, index)) = self.queue.waiting.pop() {
            self.visit_function(index);
            for CallSite { node, callee, constants } in std::mem::take(&mut self.queue.calls) {
                if !self.draft.blocks[self.draft[node].block].is_removed {
                    self.note_call(callee, constants);
                }
            }
        }
    }

    /// Walks a function. If no structured form is left of it, it is walked again with fewer liberties.
    fn visit_function(&mut self, index: FunctionIndex) {
        let (all, function) = (self.plan.tasks, self.source.function(index));
        let copies = Tasks::INLINE | Tasks::UNROLL | Tasks::ACROSS_CALLS;
        let is_regular = self.source.outlines[index].shape != Shape::Irregular
            && !(self.source.has_opaque_globals && self.source.accesses.functions[index].has_pinned)
            && !(all - Tasks::OUTSIDE_FUNCTIONS).is_empty();
        let tries = [all, all - copies, all - copies - Tasks::BRANCHES];
        if is_regular && tries.into_iter().any(|tasks| self.try_function(index, tasks, false).is_ok()) {
            return;
        }
        let local = if function.opaque { Tasks::empty() } else { Tasks::SIMPLIFY | Tasks::DEAD_CODE };
        // Without control flow to follow, there is nothing to give up.
        let _ = self.try_function(index, all & local, true);
    }

    fn try_function(&mut self, index: FunctionIndex, tasks: Tasks, is_flat: bool) -> Step {
        let function = self.source.function(index);
        let node = self.value(function.id);
        self.draft.env.enter(Some(function.id));
        (self.tasks, self.state, self.position) = (tasks, State::default(), Position::default());
        self.has_special_results = !self.does(Tasks::DEAD_CODE)
            || self.source.decorations().all_marks().contains(Marks::NON_UNIFORM)
            || self.source.accesses.functions[index].has_pinned;
        self.block = BlockId::GLOBAL;
        let start = self.checkpoint();
        let entry = function.blocks.first().map_or(Id::NONE, |block| block.label);
        self.block = self.draft.add_block(entry, BlockId::GLOBAL);
        let first = self.block;
        self.activate(index, None);
        let parameters =
            (0..).zip(&function.params).map(|(nth, &it)| self.parameter(index, nth, it)).collect();
        let outcome = if is_flat { self.copy_blocks() } else { self.begin_body().and_then(|()| self.run()) };
        self.deactivate();
        if outcome.is_err() {
            self.roll_back(&start);
            return outcome;
        }
        self.decide_postponed();
        let blocks = first..if entry == Id::NONE { first } else { self.draft.blocks.next_idx() };
        let is_structured = !is_flat && self.source.outlines[index].shape == Shape::Structured;
        let entry = &self.queue.entries[index];
        self.draft.functions.push(draft::Function {
            index,
            node,
            parameters,
            blocks,
            is_flat,
            is_structured,
            is_pruned: std::mem::take(&mut self.has_pruned),
            is_inline_candidate: entry.is_inline_candidate && entry.is_inlinable != Some(false),
        });
        Ok(())
    }

    /// Makes the node of a parameter. Its users get the constant that all callers give, if there is one.
    fn parameter(&mut self, index: FunctionIndex, nth: usize, handle: InstId) -> Id {
        let inst = self.input.inst(handle);
        let candidate = self.translate(inst);
        let node = self.add_unlisted(candidate);
        self.values[inst.result()] = node;
        let agreed = self.queue.entries[index].constants.as_ref().and_then(|all| all.get(nth)?.get());
        match agreed.filter(|_| self.source.accesses.functions[index].is_known) {
            Some(constant) if self.draft.type_of(constant) == self.draft.type_of(node) => {
                self.define(inst.result(), constant)
            }
            Some(constant) => self.follow_parameter(node, constant),
            None => {}
        }
        node
    }

    /// Starts a visit to a function, in the current block.
    pub(super) fn activate(&mut self, index: FunctionIndex, call: Option<super::calls::Inlined>) {
        let source = self.source;
        self.queue.entries[index].is_active = true;
        self.activations.push(Activation {
            index,
            function: source.function(index),
            outline: &source.outlines[index],
            effects: &source.accesses.functions[index],
            entry: self.block,
            first_pending: self.pending.len(),
            first_loop: self.loops.len(),
            first_local: self.locals.len(),
            call,
        });
    }

    /// Ends the current activation, and gives the call that it was for.
    pub(super) fn deactivate(&mut self) -> Option<super::calls::Inlined> {
        let activation = self.activations.pop().expect("the walk is in a function");
        self.queue.entries[activation.index].is_active = false;
        self.pending.truncate(activation.first_pending);
        self.locals.drain(activation.first_local..).for_each(|id| self.values[id] = Id::NONE);
        activation.call
    }

    /// Puts the cursor at the start of the current activation.
    pub(super) fn begin_body(&mut self) -> Step {
        let Activation { function, effects, .. } = *self.activation();
        if self.activation().call.is_some() {
            effects.initialized.iter().for_each(|&variable| self.initialize(variable));
        } else if self.has_special_results {
            let insts = function.blocks[0].insts.iter().map(|&inst| self.input.inst(inst));
            insts.filter(|inst| inst.op() == Op::Variable).for_each(|inst| _ = self.value(inst.result()));
        }
        self.cursor = Some(Cursor { rank: Rank::ENTRY, at: 0 });
        if self.does(Tasks::ONE_RETURN) && self.activation().call.is_none() {
            self.rank = Rank::ENTRY;
            self.push_frame(Kind::Body, RETURN)?;
        }
        Ok(())
    }

    /// Joins the returns of a function as if it had been inlined, and returns from there.
    pub(super) fn close_body(&mut self, frame: &Frame) -> Step {
        if let Some(result) = self.close_region(frame, RETURN)? {
            let ty = self.value(self.input.type_of(self.activation().function.id));
            let value = result.first().map(|value| value.get().unwrap_or_else(|| self.draft.undef(ty)).0);
            let op = if value.is_some() { Op::ReturnValue } else { Op::Return };
            let end = self.add_unlisted(Candidate::new(op, Id::NONE, value.as_slice()));
            self.end_block(Exit::End(end));
            self.remarks.changes += 1;
        }
        self.pop_frame();
        Ok(())
    }

    /// Copies a function block by block, with its control flow as it is.
    fn copy_blocks(&mut self) -> Step {
        let (input, function, first) = (self.input, self.activation().function, self.block);
        for (position, block) in function.blocks.iter().enumerate() {
            let copy = if position == 0 { first } else { self.draft.add_block(block.label, first) };
            self.values[block.label] = self.draft.blocks[copy].label;
        }
        let mut phis = Vec::new();
        for (position, block) in function.blocks.iter().enumerate() {
            (self.block, self.position) = (first + position, Position::default());
            for &handle in &block.insts[..block.insts.len() - 1] {
                let inst = input.inst(handle);
                match inst.op() {
                    Op::Phi => {
                        let mut candidate = self.candidate(inst);
                        candidate.operands.fill(0);
                        let phi = self.add(candidate);
                        self.define(inst.result(), phi);
                        phis.push((phi, inst));
                    }
                    Op::Variable => _ = self.value(inst.result()),
                    Op::SelectionMerge | Op::LoopMerge => self.add_trailer(inst),
                    Op::FunctionCall => self.keep_call(inst),
                    _ if inst.effect() == Effect::Describes => self.describe(inst),
                    _ => self.visit(inst),
                }
            }
            let candidate = self.translate(input.inst(block.terminator()));
            let end = self.add_unlisted(candidate);
            self.end_block(Exit::End(end));
        }
        for (phi, inst) in phis {
            for (at, id) in inst.ids().enumerate() {
                let value = self.value(id);
                self.draft.set_operand(phi, at, value);
            }
        }
        Ok(())
    }
}
