//! What `--explain` says of control flow: which of the caller's values decided a branch, and why a loop or a call
//! stays. Nothing here runs without that option, and nothing here bears on the result.
//!
//! Equal constants are one node, so the draft cannot say where a value came from. That is traced beside the walk,
//! by the ids of the source, after each run of instructions.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionControl, LoopControl, Op};

use super::Walk;
use crate::analysis::{Rank, is_settable};
use crate::ir::{Id, IdSet, Inst, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, Flags, SlotId, VariableId};
use crate::passes::rebuild::remarks::Anchor;
use crate::passes::{Decision, Subject};

/// How many causes are kept for one value.
const MOST_CAUSES: usize = 8;

/// Some of the caller's values, each as in `FOG = true`.
type Set = BTreeSet<Rc<str>>;

/// The caller's values that others have been computed from.
#[derive(Default)]
pub(super) struct Causes {
    /// By id of the source, as it was last visited.
    of_values: FxHashMap<Id, Set>,
    of_variables: FxHashMap<VariableId, Set>,
    /// The instructions in the run at hand that have read a known value.
    known: FxHashMap<Id, Rc<str>>,
}

impl<'s> Walk<'s> {
    /// Notes that the source's `reader` has found `constant` at `place`.
    pub(super) fn note_known_cause(&mut self, reader: Id, place: &str, constant: Id) {
        self.causes.known.insert(reader, format!("{place} = {}", self.draft.show(constant)).into());
    }

    /// Traces the causes through instructions that have just been visited, or that end their block.
    #[cold]
    pub(super) fn trace_causes(&mut self, run: &[InstId]) {
        for inst in run.iter().map(|&handle| self.input.inst(handle)) {
            match inst.op() {
                Op::Store => self.trace_store(inst),
                Op::FunctionCall => self.trace_arguments(inst),
                Op::ReturnValue => {
                    if let Some(call) = self.activation().call.as_ref().map(|call| call.inst) {
                        let causes = self.causes_of(inst.id(0));
                        self.causes.of_values.insert(self.input.inst(call).result(), causes);
                    }
                }
                _ if inst.result() != Id::NONE => self.trace_value(inst),
                _ => {}
            }
        }
        self.causes.known.clear();
    }

    fn trace_value(&mut self, inst: Inst<'s>) {
        let (value, mut causes) = (self.values[inst.result()], Set::new());
        let may_hold_constants = self.draft.module.is_constant(value)
            || matches!(self.input.def(inst.ty()).op(), Op::TypePointer)
            || self.input.member_count(inst.ty()).is_some();
        for id in inst.ids().filter(|_| may_hold_constants) {
            if inst.op() != Op::Phi || self.values[id] == value {
                causes.extend(if inst.op() == Op::Load {
                    self.causes_behind(id)
                } else {
                    self.causes_of(id)
                });
            }
        }
        causes.extend(self.causes.known.remove(&inst.result()));
        self.causes.of_values.insert(inst.result(), causes.into_iter().take(MOST_CAUSES).collect());
    }

    fn trace_store(&mut self, store: Inst<'s>) {
        let pointer = self.draft[self.values[store.id(0)]];
        if pointer.slot != SlotId::NONE {
            let (slot, mut causes) = (self.draft.slots[pointer.slot], self.causes_of(store.id(1)));
            let held = self.causes.of_variables.entry(slot.variable).or_default();
            if slot.depth != 0 || pointer.flags.contains(Flags::INEXACT) {
                causes.append(held);
            }
            *held = causes.into_iter().take(MOST_CAUSES).collect();
        }
    }

    fn trace_arguments(&mut self, call: Inst<'s>) {
        let Some(callee) = self.source.graph.index(call.id(0)) else { return };
        for (&parameter, argument) in self.source.function(callee).params.iter().zip(call.ids().skip(1)) {
            let causes = self.causes_behind(argument);
            self.causes.of_values.insert(self.input.inst(parameter).result(), causes);
        }
    }

    /// The causes of `id`, and of what it points to.
    fn causes_behind(&mut self, id: Id) -> Set {
        let (mut causes, slot) = (self.causes_of(id), self.draft[self.values[id]].slot);
        let held =
            self.causes.of_variables.get(&self.draft.slots[slot].variable).filter(|_| slot != SlotId::NONE);
        causes.extend(held.into_iter().flatten().cloned());
        causes
    }

    fn causes_of(&mut self, id: Id) -> Set {
        if self.input.def(id).op().is_constant() && !self.causes.of_values.contains_key(&id) {
            self.causes.of_values.insert(id, self.constants_in(id));
        }
        self.causes.of_values.get(&id).cloned().unwrap_or_default()
    }

    /// The frozen specialization constants that the global `id` is computed from.
    fn constants_in(&self, id: Id) -> Set {
        let (mut causes, mut pending, mut seen) = (Set::new(), vec![id], IdSet::default());
        while let Some(id) = pending.pop().filter(|_| causes.len() < MOST_CAUSES) {
            let (def, value) = (self.input.def(id), self.values[id]);
            if seen.insert(id) {
                pending.extend(def.ids());
            }
            if is_settable(def) && self.draft.module.is_constant(value) {
                let number = self.source.decorations().literal(self.input, id, Decoration::SpecId);
                let name = self.source.own_name(id).or(number.map(|number| format!("SpecId {number}")));
                causes.insert(
                    format!("{} = {}", name.unwrap_or(id.to_string()), self.draft.show(value)).into(),
                );
            }
        }
        causes
    }

    /// Explains that the terminator `branch` of the block at hand always goes to `target`.
    #[cold]
    pub(super) fn explain_branch(&mut self, branch: InstId, target: Rank) {
        let (inst, label) = (self.input.inst(branch), self.label_of(target));
        let way = match inst.op() {
            Op::Switch if label == inst.id(1) => "always takes its default".into(),
            Op::Switch if !self.draft.module.is_constant(self.values[inst.id(0)]) => {
                format!("always goes to {label}")
            }
            Op::Switch => format!("always takes case {}", self.draft.show(self.values[inst.id(0)])),
            _ => format!("is always {}", label == inst.id(1)),
        };
        self.explain_terminator(inst, &way);
    }

    /// Explains that the range of its selector keeps `switch` from `count` of its cases, and perhaps its default.
    #[cold]
    pub(super) fn explain_pruned_cases(&mut self, switch: Inst<'_>, count: usize, loses_default: bool) {
        let lost = match (count, loses_default) {
            (0, _) => "its default".into(),
            (_, false) => format!("{count} of its cases"),
            (_, true) => format!("{count} of its cases, nor its default"),
        };
        self.explain_terminator(switch, &format!("never takes {lost}"));
    }

    fn explain_terminator(&mut self, inst: Inst<'_>, way: &str) {
        let on = self.source.name_of(inst.id(0)).map_or(String::new(), |name| format!(" on `{name}`"));
        let kind = if inst.op() == Op::Switch { "switch" } else { "branch" };
        let mut decision =
            self.decision(Subject::Branch, self.label_of(self.rank), format!("the {kind}{on} {way}"));
        decision.causes = self.causes_of(inst.id(0)).iter().map(|cause| cause.to_string()).collect();
        self.remarks.note_decision(Anchor::Nothing, decision);
    }

    /// Explains why the loop at `rank` stays as `header`. `obstacle` is what unrolling it has come up against.
    #[cold]
    pub(super) fn explain_loop(&mut self, rank: Rank, header: BlockId, obstacle: Option<&str>) {
        let control = self.merge_of(rank).map_or(0, |merge| self.input.inst(merge).word(2));
        let why = match obstacle {
            _ if self.lacks_for_size(Tasks::UNROLL) => "the module is smallest with no loop unrolled",
            _ if !self.plan.tasks.contains(Tasks::UNROLL) => "only -O, -Os and --loop-unroll unroll loops",
            _ if control & LoopControl::DONT_UNROLL.bits() != 0 => "it is marked DontUnroll",
            Some(obstacle) => obstacle,
            None if !self.meter.has_fuel() => "the work that one module may take has been spent",
            None => "its function cannot be copied",
        };
        let mut decision =
            self.decision(Subject::Loop, self.label_of(rank), format!("the loop stays: {why}"));
        let mut blocks = self.draft.blocks[header..].iter().filter(|block| !block.is_removed);
        decision.location = blocks.find_map(|block| self.draft.location(block.position));
        self.remarks.note_decision(Anchor::Header(header), decision);
    }

    /// Explains why `call` stays as `node`.
    #[cold]
    pub(super) fn explain_call(&mut self, call: Inst<'s>, node: Id) {
        let (id, callee) = (call.id(0), self.source.graph.index(call.id(0)));
        let control = FunctionControl::from_bits_retain(self.input.def(id).word(0));
        let why = match callee.filter(|&callee| !self.source.function(callee).blocks.is_empty()) {
            None => "its body is in another module",
            _ if self.lacks_for_size(Tasks::INLINE) => "the module is smallest with no call inlined",
            _ if !self.plan.tasks.contains(Tasks::INLINE) => {
                "only -O, -Os and --inline-entry-points-exhaustive inline calls"
            }
            _ if control.contains(FunctionControl::DONT_INLINE) => "the function is marked DontInline",
            Some(callee) if self.source.graph.nodes[callee].is_recursive => "the function is recursive",
            Some(callee) if self.queue.entries[callee].is_inlinable == Some(false) => {
                "the function has an instruction, a decoration or control flow that cannot be copied"
            }
            _ if self.plan.avoids_growth => "a copy of the function would make more code",
            _ if !self.meter.has_fuel() || self.meter.size >= self.meter.inline_limit / 2 => {
                "the module has grown as far as inlining may take it"
            }
            _ => "the function's body cannot stand in this place",
        };
        let name = self.source.own_name(id).map_or(id.to_string(), |name| format!("`{name}`"));
        let decision =
            self.decision(Subject::Call, call.result(), format!("the call to {name} stays: {why}"));
        self.remarks.note_decision(Anchor::Node(node), decision);
    }

    /// Whether this is the walk in which `-Os` tries how small the module is without `task`.
    fn lacks_for_size(&self, task: Tasks) -> bool {
        self.plan.options.level == crate::Level::Size && !self.plan.tasks.contains(task)
    }

    fn decision(&self, subject: Subject, result: Id, message: String) -> Decision {
        let (function, location) =
            (self.source.own_name(self.activation().function.id), self.draft.location(self.position));
        Decision { subject, result, function, message, causes: Vec::new(), location }
    }
}
