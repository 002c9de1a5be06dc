//! The visit to one block of the source, instruction by instruction.

use spirv::{ImageOperands, Op};

use super::attempts::MOST_DESCRIPTIONS;
use super::emit::Candidate;
use super::{Abandon, Activation, Cursor, Step, Walk};
use crate::analysis::{Regions, has_plain_operands};
use crate::grammar::{Effect, Facts};
use crate::ir::{Id, Inst, InstId, Type};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{Position, SlotId};

impl<'s> Walk<'s> {
    /// Goes on from `cursor` to the end of its block, or to a call that is inlined.
    pub(super) fn visit_block(&mut self, Cursor { rank, mut at }: Cursor) -> Step {
        let (input, Activation { function, outline, .. }) = (self.input, self.activation());
        let (block, head) = (outline.block(function, rank), outline.blocks[rank].head as usize);
        self.rank = rank;
        let first = at;
        if at == 0 {
            self.position = Position::default();
            // Its phis have their values by now, and its variables get nodes when they are first used.
            at = if self.source.has_debug_info || !input.opaque.is_empty() { 0 } else { head };
        }
        let body = &block.insts[at..block.insts.len() - 1];
        // A visit that goes on after a call has been paid for with the rest of its block.
        self.meter.work += 1 + if first == 0 { self.work_of(body) } else { 0 };
        for (skipped, &handle) in body.iter().enumerate() {
            let inst = input.inst(handle);
            match inst.op() {
                Op::Load if inst.effect() == Effect::Reads => self.load(inst),
                Op::Store if !inst.is_opaque() => self.visit_store(inst),
                Op::Phi | Op::Variable | Op::SelectionMerge | Op::LoopMerge => {}
                Op::FunctionCall => {
                    if self.inline(handle, Cursor { rank, at: at + skipped + 1 })? {
                        if self.plan.options.explain {
                            self.trace_causes(&block.insts[first..=at + skipped]);
                        }
                        return Ok(());
                    }
                    self.keep_call(inst);
                }
                _ => self.visit(inst),
            }
        }
        if self.meter.is_over_limit() {
            return Err(Abandon);
        }
        if self.plan.options.explain {
            self.trace_causes(&block.insts[first..]);
        }
        self.visit_terminator(block)
    }

    /// What a visit to `body` counts as. Debug information must not change what is tried, unless it is nearly all there is.
    #[inline]
    fn work_of(&self, body: &[InstId]) -> usize {
        if !self.source.has_debug_info {
            return body.len();
        }
        let is_code =
            |it: &Inst<'_>| it.effect() != Effect::Describes && !matches!(it.op(), Op::Phi | Op::Variable);
        body.iter().map(|&it| self.input.inst(it)).filter(is_code).count().max(body.len() / MOST_DESCRIPTIONS)
    }

    /// Takes in an instruction that has no part in control flow.
    #[inline(always)]
    pub(super) fn visit(&mut self, inst: Inst<'s>) {
        if inst.effect() != Effect::Pure {
            return self.visit_impure(inst);
        }
        let value = self.emit_short(inst).unwrap_or_else(|| self.emit_copy_of(inst));
        let value = if inst.op() == Op::CompositeExtract { self.narrow_load(value) } else { value };
        self.define(inst.result(), value);
    }

    /// The node for any pure instruction.
    #[inline(never)]
    fn emit_copy_of(&mut self, inst: Inst<'s>) -> Id {
        let mut candidate = self.translate(inst);
        if candidate.op != Op::CopyObject {
            return self.emit(candidate);
        }
        if self.has_handles {
            self.remake_handles(&mut candidate);
        }
        let value = candidate.id(0);
        let is_idle = self.does(Tasks::SIMPLIFY) && self.draft.type_of(value) == candidate.ty;
        if is_idle { value } else { self.emit(candidate) }
    }

    #[inline(never)]
    fn visit_impure(&mut self, inst: Inst<'s>) {
        match (inst.op(), inst.effect()) {
            (_, Effect::Describes) => self.describe(inst),
            _ if inst.is_opaque() || inst.is_unnamed() => self.visit_other(inst),
            (Op::Load, Effect::Reads) => self.load(inst),
            (Op::Nop, _) if self.does(Tasks::DEAD_CODE) => {}
            (Op::Undef, _) => {
                let ty = self.value(inst.ty());
                let undefined = self.draft.undef(ty);
                self.define(inst.result(), undefined);
            }
            (Op::UntypedVariableKHR, _) => _ = self.value(inst.result()),
            (Op::LoopControlINTEL, _) => self.add_trailer(inst),
            (Op::Store, _) => self.visit_store(inst),
            (Op::CopyMemory, _) if self.is_plain(inst) && self.copy_memory(inst) => {}
            (Op::LifetimeStart | Op::LifetimeStop, _) if self.mark_lifetime(inst) => {}
            _ => self.visit_other(inst),
        }
    }

    #[inline(never)]
    fn visit_store(&mut self, inst: Inst<'s>) {
        let candidate = self.translate(inst);
        self.store(candidate, self.is_plain(inst));
    }

    /// Whether a load, store or copy of the source does nothing but move a value.
    #[inline(always)]
    pub(super) fn is_plain(&self, access: Inst<'s>) -> bool {
        let is_volatile = |at| self.source.volatility.covers(self.input, access.id(at));
        has_plain_operands(access) && !is_volatile(0) && !(access.op() == Op::CopyMemory && is_volatile(1))
    }

    /// Takes in an instruction of which only its effect is known.
    fn visit_other(&mut self, inst: Inst<'s>) {
        let mut candidate = self.translate(inst);
        if self.has_handles {
            self.remake_handles(&mut candidate);
        }
        let facts = self.input.facts(inst);
        if facts.contains(Facts::SAMPLES) && self.does(Tasks::SPLIT) {
            self.use_constant_offset(&mut candidate, inst);
        }
        let is_empty_copy = |size| self.draft.module.int_constant(size) == Some(0);
        if inst.op() == Op::CopyMemorySized && self.does(Tasks::SIMPLIFY) && is_empty_copy(candidate.id(2)) {
            return;
        }
        let first = self.draft.next_id();
        // Some extended instructions give a second result through a pointer, and have rules.
        let has_rules = inst.op() == Op::ExtInst && !inst.is_opaque() && inst.effect() == Effect::Writes;
        let mut node = if has_rules { self.emit(candidate) } else { self.add(candidate) };
        if node < first || self.draft.op(node) != inst.op() {
            // It has been folded.
        } else if inst.effect() == Effect::Writes || self.source.volatility.binds(self.input, inst) {
            self.keep(node);
            self.note_effect(node, Regions::written_by(self.input, inst));
        } else if self.does(Tasks::REUSE) {
            node = self.number_read(node, facts);
        }
        if inst.op() == Op::SampledImage {
            self.note_handle(node);
        }
        if inst.result() != Id::NONE {
            self.define(inst.result(), node);
        }
    }

    /// Takes in what `node` may have done to memory: to `regions`, and through its operands.
    pub(super) fn note_effect(&mut self, node: Id, regions: Regions) {
        for at in self.draft.inst(node).id_positions() {
            let operand = self.draft.inst(node).id(at);
            if self.draft[operand].slot != SlotId::NONE {
                self.forget(operand);
            }
            self.note_reference(operand);
        }
        if regions.contains(Regions::all()) {
            self.forget_privates(self.source.accesses.of_call(None).privates);
        }
        self.clobber(regions, node);
    }

    /// Adds an instruction that must stand right before its block's terminator.
    pub(super) fn add_trailer(&mut self, inst: Inst<'s>) {
        let candidate = self.translate(inst);
        self.draft.blocks[self.block].trailer = self.add_unlisted(candidate);
    }

    /// Notes an image or a sampler, which only its own block may use (§2.16.1).
    pub(super) fn note_handle(&mut self, node: Id) {
        self.has_handles = true;
        if self.input.is_pinned(self.draft[node].origin) {
            self.memory.pinned_block = self.block;
        }
    }

    /// Makes the handles among the operands again, if inlining has cut their block.
    #[inline]
    fn remake_handles(&mut self, candidate: &mut Candidate<'s>) {
        let is_flat =
            self.activation().outline.blocks.is_empty() || (self.tasks - Tasks::OUTSIDE_FUNCTIONS).is_empty();
        for at in candidate.model.filter(|_| !is_flat).into_iter().flat_map(Inst::id_positions) {
            candidate.operands[at] = self.handle_in_this_block(candidate.id(at), 4).0;
        }
    }

    fn handle_in_this_block(&mut self, node: Id, depth: u32) -> Id {
        let (inst, origin) = (self.draft.inst(node), self.draft[node].origin);
        if self.draft[node].block == self.block || depth == 0 || !self.is_handle_type(inst.ty()) {
            return node;
        }
        // A load that was in another block to begin with may owe its uniformity to that block.
        let own = self.input.def_id(self.label_of(self.rank));
        let was_here = (own..self.activation().function.end).contains(&self.input.def_id(origin));
        let is_constant = || {
            crate::analysis::class_of(&self.draft.module, inst.id(0))
                == Some(spirv::StorageClass::UniformConstant)
        };
        let must_move = match inst.op() {
            Op::SampledImage => true,
            Op::CopyObject => self.draft.op(inst.id(0)) == Op::SampledImage,
            Op::Load => was_here && is_constant(),
            _ => false,
        };
        if !must_move {
            return node;
        }
        let mut copy = Candidate { origin, ..Candidate::new(inst.op(), inst.ty(), inst.operands()) };
        for at in inst.id_positions() {
            copy.operands[at] = self.handle_in_this_block(copy.id(at), depth - 1).0;
        }
        self.add(copy)
    }

    #[inline]
    pub(super) fn is_handle_type(&self, ty: Id) -> bool {
        matches!(self.draft.op(ty), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
    }

    /// Makes a `ConstOffset`, which needs no device feature, of an `Offset` that is constant.
    fn use_constant_offset(&mut self, candidate: &mut Candidate<'s>, inst: Inst<'s>) {
        use ImageOperands as Mask;
        let at = inst.id_positions().enumerate().take_while(|(nth, at)| nth == at).count();
        let Some(mask) = candidate.operands.get(at).map(|&mask| Mask::from_bits_retain(mask)) else { return };
        let before = (mask & (Mask::BIAS | Mask::LOD | Mask::GRAD)).bits().count_ones()
            + u32::from(mask.contains(Mask::GRAD));
        if mask & (Mask::OFFSET | Mask::CONST_OFFSET) == Mask::OFFSET {
            let (module, offset) = (&self.draft.module, candidate.id(at + 1 + before as usize));
            let is_vector = matches!(module.ty(module.type_of(offset)), Type::Vector { .. });
            if module.is_constant(offset)
                && (!is_vector || module.def(offset).all_ids(|it| module.is_constant(it)))
            {
                candidate.operands[at] = (mask ^ Mask::OFFSET ^ Mask::CONST_OFFSET).bits();
                self.remarks.changes += 1;
            }
        }
    }
}
