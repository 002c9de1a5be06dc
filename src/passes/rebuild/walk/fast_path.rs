//! The way into the draft for the values that most code is made of: short, and with no decorations.
//!
//! Such a value is copied as a few words, and becomes a [`Candidate`] only if a rule rewrites it. The result is that
//! of [`Walk::emit`], which takes whatever is left here.

use spirv::Op;

use super::Walk;
use super::emit::Candidate;
use crate::fold::{Fold, Outcome, Value};
use crate::grammar::{self, Facts};
use crate::ir::{Id, Inst, ShortValue};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{Flags, Node, SlotId};

impl<'s> Walk<'s> {
    /// The node for a pure instruction of the source, unless that needs a closer look.
    #[inline(always)]
    pub(super) fn emit_short(&mut self, inst: Inst<'s>) -> Option<Id> {
        let (op, facts) = (inst.op(), grammar::facts(inst.op()));
        let is_chain = facts.contains(Facts::ACCESS_CHAIN);
        if op == Op::CopyObject || facts.contains(Facts::CONSTRAINED) && !is_chain {
            return None;
        }
        let mut copy = self.short_copy(inst)?;
        let mut is_folded = self.source.is_folded;
        copy.map_ids(|id| {
            let node = self.operand(id);
            is_folded = is_folded && self.is_as_in_source(node, id);
            node
        });
        let flags = if is_folded { Flags::ALREADY_FOLDED } else { Flags::empty() };
        let candidate = |copy: &ShortValue<'s>| Candidate {
            origin: inst.result(),
            model: Some(inst),
            flags,
            ..Candidate::new(op, copy.ty(), copy.operands())
        };
        if !is_folded && self.does(Tasks::SIMPLIFY) {
            let (module, env) = (&self.draft.module, &self.draft.env);
            match self.plan.registry.fold(module, env, op, copy.ty(), Id::NONE, copy.operands()) {
                Outcome::Unchanged => {}
                Outcome::Folded { fold: Fold::Const(Value::Bits(bits)), .. }
                    if op != Op::VectorExtractDynamic && self.draft.allows_constants_of(copy.ty()) =>
                {
                    let constant = self.draft.with_globals(|it| it.scalar_constant(copy.ty(), bits))?;
                    self.remarks.changes += 1;
                    return Some(constant);
                }
                outcome => return Some(self.emit_folded(&mut candidate(&copy), Id::NONE, outcome)),
            }
        }
        if is_chain && self.draft.may_be_negative(&copy.operands()[1..]) {
            let node = self.add(candidate(&copy));
            return Some(self.optimize(node));
        }
        let node = self.add_short(&copy, flags);
        if (is_chain || op == Op::Bitcast) && self.draft[Id(copy.operands()[0])].slot != SlotId::NONE {
            self.locate(node);
        }
        Some(self.optimize(node))
    }

    /// The node for a load through `pointer`, if nothing is to be known of that memory.
    #[inline(always)]
    pub(super) fn load_short(&mut self, inst: Inst<'s>, pointer: Id) -> Option<Id> {
        if self.logs_writes() || self.draft[pointer].slot != SlotId::NONE || !self.is_plain(inst) {
            return None;
        }
        let mut copy = self.short_copy(inst)?;
        copy.map_ids(|_| pointer);
        self.has_handles |= self.is_handle_type(copy.ty());
        Some(self.add_short(&copy, Flags::ALREADY_FOLDED))
    }

    /// `inst` with the node of its type, if it may go this way.
    #[inline(always)]
    fn short_copy(&mut self, inst: Inst<'s>) -> Option<ShortValue<'s>> {
        if !self.has_fast_path || !self.source.marks(inst.result()).is_empty() {
            return None;
        }
        let mut copy = ShortValue::of(inst)?;
        copy.set_type(self.value(inst.ty()));
        Some(copy)
    }

    #[inline(always)]
    fn add_short(&mut self, copy: &ShortValue<'s>, flags: Flags) -> Id {
        self.meter.size += 1;
        let (origin, block, position) = (copy.origin(), self.block, self.position);
        self.draft.add_short(copy, Node { origin, block, slot: SlotId::NONE, position, flags })
    }
}
