//! Lines, scopes and debug values.
//!
//! None of them keeps code alive, or stands in the way of any change. A line or a scope is not copied where
//! it stands: each node remembers those that cover it, and they are stated afresh when the draft is written.

use smallvec::SmallVec;
use spirv::Op;

use super::Walk;
use super::emit::Candidate;
use crate::analysis::{DEBUG_SUBJECT, DebugOp, debug_op};
use crate::ir::{Id, Inst};
use crate::passes::rebuild::draft::{Flags, Node, SlotId};

/// The operands of `DebugScope`, and the last of `DebugInlinedAt`.
const SCOPE: usize = 2;
const INLINED_AT: usize = 3;
const OUTER_CALL: usize = 4;

/// The calls beyond this many are left out of a chain that the source already has.
const LONGEST_CHAIN: usize = 64;

impl<'s> Walk<'s> {
    /// Takes in an instruction that only describes the code.
    pub(super) fn describe(&mut self, inst: Inst<'s>) {
        let kind = debug_op(self.input, inst);
        match (inst.op(), kind) {
            (Op::NoLine, _) | (_, Some(DebugOp::DebugNoLine)) => return self.position.line = Id::NONE,
            (_, Some(DebugOp::DebugNoScope)) => return self.position.scope = Id::NONE,
            (_, Some(DebugOp::DebugFunctionDefinition)) if self.activation().call.is_some() => return,
            _ => {}
        }
        let mut candidate = self.translate(inst);
        let subject = candidate.operands.get(DEBUG_SUBJECT).map(|&it| Id(it));
        match (inst.op(), kind, subject) {
            (Op::Line, ..) | (_, Some(DebugOp::DebugLine), _) => {
                self.position.line = self.add_unlisted(candidate)
            }
            (_, Some(DebugOp::DebugScope), _) if candidate.operands.len() > SCOPE => {
                self.relocate(&mut candidate);
                self.position.scope = self.add_unlisted(candidate);
            }
            (_, Some(DebugOp::DebugDeclare), Some(subject)) => self.declare_variable(candidate, subject),
            _ => {
                let node = self.add_description(candidate);
                if kind == Some(DebugOp::DebugFunctionDefinition) {
                    self.draft[node].block = self.activation().entry;
                }
                self.values[inst.result()] = node;
            }
        }
    }

    /// Adds debug information that is written if it still has something to say.
    fn add_description(&mut self, candidate: Candidate<'s>) -> Id {
        let node = self.add(candidate);
        self.meter.size -= 1;
        self.draft.descriptions.push(node);
        node
    }

    fn declare_variable(&mut self, mut declaration: Candidate<'s>, subject: Id) {
        // An argument can stand where only a variable or a parameter may.
        let is_variable =
            matches!(self.draft.op(subject), Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter);
        if !self.draft.module.is_pointer_type(self.draft.type_of(subject)) && !is_variable {
            declaration.operands[1] = DebugOp::DebugValue as u32;
            self.add_description(declaration);
            return;
        }
        let node =
            if is_variable { self.add_description(declaration) } else { self.add_unlisted(declaration) };
        let Some((slot, true)) = self.tracked_slot(subject) else { return };
        let entry = self.activation().entry;
        if self.variable_of(slot).owner == entry && is_variable {
            self.variable_of(slot).declaration = node;
        }
        if let Some(value) = self.stored_value(slot) {
            self.describe_value(node, slot, value);
        }
    }

    /// Says that the variable of `declaration` has `value` in `slot`, in case it does not stay in memory.
    pub(super) fn describe_value(&mut self, declaration: Id, slot: SlotId, value: Id) {
        let declared = self.draft.inst(declaration);
        let mut candidate = Candidate::new(Op::ExtInst, declared.ty(), declared.operands());
        let path = self.path_between(self.draft[declared.id(DEBUG_SUBJECT)].slot, slot);
        (candidate.operands[1], candidate.operands[DEBUG_SUBJECT]) = (DebugOp::DebugValue as u32, value.0);
        candidate.operands.extend(path.into_iter().map(|index| self.draft.uint(index).0));
        let node = self.add_description(Candidate { flags: Flags::STANDS_IN, ..candidate });
        self.draft[node].slot = slot;
    }

    /// Has a `DebugScope` name the calls that it has been inlined for.
    fn relocate(&mut self, scope: &mut Candidate<'s>) {
        let Some(mut outer) = self.inlined_at() else { return };
        let draft = &self.draft;
        let is_link = |&id: &Id| {
            debug_op(&draft.module, draft.inst(id)) == Some(DebugOp::DebugInlinedAt)
                && draft.inst(id).operands().len() >= OUTER_CALL
        };
        let first = scope.operands.get(INLINED_AT).map(|&it| Id(it));
        let links =
            std::iter::successors(first, |&id| draft.inst(id).operands().get(OUTER_CALL).map(|&it| Id(it)));
        let links: SmallVec<[Id; 4]> = links.take_while(is_link).take(LONGEST_CHAIN).collect();
        for link in links.into_iter().rev() {
            let operands = [&self.draft.inst(link).operands()[..OUTER_CALL], &[outer.0]].concat();
            outer = self.draft.add(Op::ExtInst, scope.ty, &operands, Node::GLOBAL);
        }
        scope.operands.truncate(INLINED_AT);
        scope.operands.push(outer.0);
        scope.model = None;
    }

    /// The `DebugInlinedAt` for the current activation, if it is for a call that has a scope.
    fn inlined_at(&mut self) -> Option<Id> {
        let call = self.activation().call.as_ref()?;
        if let Some(known) = call.inlined_at.get() {
            return Some(known);
        }
        let (scope, line) = (self.draft.inst(call.position.scope.get()?), self.draft.location(call.position));
        let (ty, set, line) = (scope.ty(), scope.id(0), line.map_or(0, |location| location.line));
        let mut operands = vec![set.0, DebugOp::DebugInlinedAt as u32, line];
        operands.extend(scope.operands()[SCOPE..].iter().take(2));
        if self.draft.module.ext_set(set).is_non_semantic() {
            operands[2] = self.draft.uint(line).0;
        }
        let node = self.draft.add(Op::ExtInst, ty, &operands, Node::GLOBAL);
        self.activations.last_mut()?.call.as_mut()?.inlined_at = node;
        Some(node)
    }
}
