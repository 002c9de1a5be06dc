//! Calls: those that are inlined, and what is known across those that stay.

use spirv::{Decoration, FunctionControl, FunctionParameterAttribute, Op};

use super::attempts::Checkpoint;
use super::frames::{DEEPEST, Kind, RETURN};
use super::functions::CallSite;
use super::{Abandon, Cursor, Step, Values, Walk};
use crate::analysis::{FunctionIndex, Linkage, Marks, Regions, Shape, Usage, derived_from};
use crate::ir::{Id, Inst, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{Position, SlotId};

/// What goes when a variable is no longer passed by pointer: itself, a store and a load.
const POINTER_SIZE: usize = 3;
/// What a function takes besides its parameters and its code: its two ends, a label and a return.
pub(in crate::passes::rebuild) const FRAME_SIZE: usize = 4;

/// How many instructions, dead or alive, a call may make on its way to nothing where calls are not inlined.
pub(in crate::passes::rebuild) const TRIVIAL: usize = 8;

/// A call whose callee is being walked in its place.
pub(super) struct Inlined {
    pub inst: InstId,
    /// What follows the call.
    resume: Cursor,
    /// That of the call.
    pub position: Position,
    /// The `DebugInlinedAt` for the call, once it has been needed.
    pub inlined_at: Id,
    /// Where to go back to, unless nothing can go wrong.
    start: Option<Box<Checkpoint>>,
    /// The most instructions that may be left of the callee.
    most_size: usize,
}

impl<'s> Walk<'s> {
    /// Begins to walk the callee of `call` in its place, if that may be worth it. Says whether it has.
    pub(super) fn inline(&mut self, call: InstId, resume: Cursor) -> Step<bool> {
        let inst = self.input.inst(call);
        let Some(callee) = self.source.graph.index(inst.id(0)) else { return Ok(false) };
        if !self.tasks.intersects(Tasks::INLINE | Tasks::ACROSS_CALLS) {
            return Ok(false);
        }
        let arguments: Values = inst.ids().skip(1).map(|id| self.value(id)).collect();
        let Some(most_size) = self.size_to_inline(callee, &arguments) else { return Ok(false) };
        if !self.may_inline(inst, callee, &arguments) {
            return Ok(false);
        }
        // The end of the block, where limits are otherwise tested, may lie behind a long chain of calls.
        if self.meter.is_over_limit() {
            return Err(Abandon);
        }
        let outline = &self.source.outlines[callee];
        let is_sure = most_size == usize::MAX
            && !outline.returns_early
            && outline.shape == Shape::Structured
            && !self.meter.is_in_continue
            && self.meter.nesting as usize + outline.blocks.len() < DEEPEST as usize;
        let start = (!is_sure).then(|| Box::new(self.checkpoint()));
        if start.is_some() {
            self.start_new_block(Id::NONE);
        }
        if most_size != usize::MAX {
            // Some of what is added will turn out to be dead.
            self.meter.limit(4096, 4 * most_size + if self.does(Tasks::INLINE) { 32 } else { TRIVIAL });
        }
        let inlined =
            Inlined { inst: call, resume, position: self.position, inlined_at: Id::NONE, start, most_size };
        self.activate(callee, Some(inlined));
        self.push_frame(Kind::Call, RETURN)?;
        for (&parameter, argument) in self.source.function(callee).params.iter().zip(arguments) {
            self.define(self.input.inst(parameter).result(), argument);
        }
        self.begin_body().map(|()| true)
    }

    /// The most that may be left of `callee` for inlining it to be worth it.
    fn size_to_inline(&mut self, callee: FunctionIndex, arguments: &[Id]) -> Option<usize> {
        let (node, effects) = (&self.source.graph.nodes[callee], &self.source.accesses.functions[callee]);
        let id = self.source.function(callee).id;
        let stays = node.is_entry_point
            || Linkage::of(self.input, self.source.decorations(), id) != Linkage::Internal;
        let is_only_call = node.references == 1 && !stays;
        if !self.does(Tasks::INLINE) {
            // The call goes if it comes to nothing at all.
            let has_constants =
                arguments.is_empty() || arguments.iter().any(|&it| self.constant_behind(it) != Id::NONE);
            self.queue.entries[callee].is_inline_candidate |= has_constants;
            let has_chance = has_constants && Regions::OWN.contains(effects.whole.regions);
            return (has_chance && self.meter.has_fuel()).then_some(0);
        }
        let has_room = self.meter.has_fuel() && self.meter.size < self.meter.inline_limit;
        if is_only_call && (has_room || self.activations.len() == 1) {
            return Some(usize::MAX);
        }
        let is_affordable = self.meter.size + effects.whole.size as usize / 8 < self.meter.inline_limit;
        if !self.plan.avoids_growth && has_room && is_affordable {
            return Some(usize::MAX);
        }
        // Such a tree of calls shrinks enough only by what it is given, or else on its own before the next round.
        let is_vast = effects.whole.size as usize / 8 > self.meter.inline_limit;
        if is_vast && arguments.iter().all(|&it| self.constant_behind(it) == Id::NONE) {
            self.queue.entries[callee].is_inline_candidate = true;
            return None;
        }
        self.remarks.has_declined |= has_room && is_affordable;
        // All the copies together may be as large as the function and its calls.
        let pointers = arguments.iter().filter(|&&it| self.draft[it].slot != SlotId::NONE).count();
        let (calls, own) = (node.references as usize, 1 + POINTER_SIZE * pointers);
        let most =
            if stays || calls < 2 { own } else { (calls * own + FRAME_SIZE + arguments.len()) / (calls - 1) };
        self.meter.has_fuel().then_some(most)
    }

    /// Whether the body of `callee` means the same, and may stand, in place of `call`.
    fn may_inline(&mut self, call: Inst<'s>, callee: FunctionIndex, arguments: &[Id]) -> bool {
        let (input, function) = (self.input, self.source.function(callee));
        let parameters = || function.params.iter().map(|&it| input.inst(it));
        let fits = call.ty() == input.type_of(function.id)
            && call.ids().skip(1).map(|argument| input.type_of(argument)).eq(parameters().map(Inst::ty));
        // What a parameter says of the memory behind it must also be said of the argument.
        let keeps_marks = parameters().zip(arguments).all(|(parameter, &argument)| {
            let wanted = self.source.marks(parameter.result()) & (Marks::COHERENT | Marks::VOLATILE);
            wanted.is_empty() || self.marks_of_object(argument).contains(wanted)
        });
        let entry = &self.queue.entries[callee];
        let is_inlinable = entry.is_inlinable.unwrap_or_else(|| self.is_inlinable(callee));
        let is_free =
            !entry.is_active && self.block != self.memory.pinned_block && !input.is_pinned(call.result());
        self.queue.entries[callee].is_inlinable = Some(is_inlinable);
        fits && keeps_marks && is_inlinable && is_free
    }

    /// The marks of the variable or parameter that a pointer or a handle comes from.
    fn marks_of_object(&self, node: Id) -> Marks {
        let from = |&node: &Id| match self.draft.inst(node) {
            load if load.op() == Op::Load && self.is_handle_type(load.ty()) => Some(load.id(0)),
            other => derived_from(other),
        };
        let root = std::iter::successors(Some(node), from).take(32).last().unwrap_or(node);
        self.source.marks(self.draft[root].origin)
    }

    fn is_inlinable(&self, callee: FunctionIndex) -> bool {
        let (input, function) = (self.input, self.source.function(callee));
        let effects = &self.source.accesses.functions[callee];
        let control = FunctionControl::from_bits_retain(input.def(function.id).word(0));
        // The others say how the body is to run, or that an argument is a copy.
        let is_harmless = |id| {
            use Decoration::*;
            self.source.decorations().of(input, id).all(|each| match each.kind {
                Some(FuncParamAttr) => each.parameters != [FunctionParameterAttribute::ByVal as u32],
                Some(
                    RelaxedPrecision | LinkageAttributes | NonUniform | Uniform | UniformId | Restrict
                    | Aliased | RestrictPointer | AliasedPointer | NonWritable | NonReadable | Alignment
                    | AlignmentId | MaxByteOffset | MaxByteOffsetId | UserSemantic | UserTypeGOOGLE
                    | Coherent | Volatile,
                ) => true,
                _ => false,
            })
        };
        effects.is_known
            && !effects.has_pinned
            && self.source.outlines[callee].shape != Shape::Irregular
            && !control.intersects(FunctionControl::DONT_INLINE | FunctionControl::OPT_NONE_EXT)
            && is_harmless(function.id)
            && function.params.iter().all(|&parameter| is_harmless(input.inst(parameter).result()))
    }

    /// Ends an inlined call whose callee has been walked, unless too much is left of it.
    pub(super) fn end_call(&mut self) -> Step<Inlined> {
        let call = self.activation().call.as_ref().expect("a call's frame has its activation");
        if let Some(start) = call.start.as_deref().copied() {
            let most_size = call.most_size;
            if most_size != usize::MAX && self.size_since(start.mark) > most_size {
                return Err(Abandon);
            }
            self.lift_limits(&start);
        }
        self.pop_frame();
        self.remarks.changes += 1;
        Ok(self.deactivate().expect("a call's frame has its activation"))
    }

    /// Goes on after an inlined call, which gives `result` unless it is void.
    pub(super) fn return_to_caller(&mut self, result: &[Id]) -> Step {
        // The result counts towards the size as an edge's value does.
        let is_measured = self.activation().call.as_ref().is_some_and(|call| call.most_size != usize::MAX);
        if is_measured {
            self.start_new_block(Id::NONE);
            self.carry_more(self.draft.edges.last_idx(), result);
        }
        let Inlined { inst, resume, position, .. } = self.end_call()?;
        let call = self.input.inst(inst);
        (self.cursor, self.rank, self.position) = (Some(resume), resume.rank, position);
        let ty = self.value(call.ty());
        let value = result.first().and_then(|value| value.get()).unwrap_or_else(|| self.draft.undef(ty));
        if self.plan.options.explain && self.draft.module.is_constant(value) {
            self.remarks.explain_source(&self.draft, self.input, (call, position), "call-result", value);
        }
        self.define(call.result(), value);
        Ok(())
    }

    /// Goes back to before the innermost inlined call, and keeps it.
    pub(super) fn abandon_call(&mut self) -> Step {
        let Inlined { inst, resume, start, .. } = self.deactivate().ok_or(Abandon)?;
        let start = start.filter(|start| !self.is_exhausted_since(start)).ok_or(Abandon)?;
        if self.meter.is_over_limit() && !self.does(Tasks::INLINE) {
            self.draft.long_copies.push(start.mark.node..self.draft.next_id());
        }
        self.roll_back(&start);
        (self.cursor, self.rank) = (Some(resume), resume.rank);
        self.keep_call(self.input.inst(inst));
        Ok(())
    }

    pub(super) fn keep_call(&mut self, inst: Inst<'s>) {
        let (accesses, callee) = (&self.source.accesses, self.source.graph.index(inst.id(0)));
        let candidate = self.translate(inst);
        let arguments: Values = candidate.operands[1..].iter().copied().map(Id).collect();
        let node = self.add(candidate);
        self.draft.statements.push(node);
        self.draft.calls.push(node);
        if self.plan.options.explain {
            self.explain_call(inst, node);
        }
        let usage = |nth| accesses.of_argument(self.input, callee, nth);
        let passes_constants = self.does(Tasks::ACROSS_CALLS) && self.source.are_calls_known;
        let mut constants = Values::new();
        for (nth, &argument) in arguments.iter().enumerate().filter(|_| passes_constants) {
            let is_stable = self.draft[argument].slot == SlotId::NONE
                || !usage(nth).intersects(Usage::WRITTEN | Usage::ESCAPES)
                    && self.is_alone_among(argument, &arguments);
            constants.push(if is_stable { self.constant_behind(argument) } else { Id::NONE });
        }
        for (nth, &argument) in arguments.iter().enumerate() {
            if self.draft[argument].slot != SlotId::NONE {
                self.note_loaded(argument);
                if usage(nth).intersects(Usage::WRITTEN | Usage::ESCAPES) {
                    self.forget(argument);
                }
            }
            self.note_reference(argument);
        }
        let effects = accesses.of_call(callee);
        self.forget_privates(effects.privates);
        self.clobber(effects.regions, node);
        self.queue.calls.extend(callee.map(|callee| CallSite { node, callee, constants }));

        let known = callee.map(|callee| &accesses.functions[callee]).filter(|callee| callee.is_known);
        let result = known.and_then(|callee| callee.result).filter(|_| self.does(Tasks::ACROSS_CALLS));
        let value =
            result.map(|id| self.value(id)).filter(|&it| self.draft.type_of(it) == self.draft.type_of(node));
        if let (Some(value), true) = (value, self.plan.options.explain) {
            self.remarks.explain(&self.draft, node, "call-result", self.draft.show(value));
        }
        self.define(inst.result(), value.unwrap_or(node));
    }

    /// Whether `pointer` leads into a function's variable that no other of `arguments` does.
    fn is_alone_among(&self, pointer: Id, arguments: &[Id]) -> bool {
        let variable = |node: Id| self.draft.slots[self.draft[node].slot].variable;
        self.draft[self.draft.variables[variable(pointer)].node].block != super::BlockId::GLOBAL
            && arguments.iter().filter(|&&other| variable(other) == variable(pointer)).count() == 1
    }

    /// The constant that `argument` is or points to, or [`Id::NONE`].
    fn constant_behind(&mut self, argument: Id) -> Id {
        let value = if self.draft[argument].slot == SlotId::NONE {
            Some(argument)
        } else {
            self.pointee_value(argument)
        };
        value.filter(|&value| self.draft.module.is_constant(value)).unwrap_or(Id::NONE)
    }
}
