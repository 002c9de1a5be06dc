//! Loops that stay loops.
//!
//! The walk reaches a loop's header before its back edges, so it has to guess what they bring. At first it
//! gives a phi to each value that the loop reads and may write. If one of those turns out to keep the
//! constant that it starts with, the loop is walked again on the assumption that it does, which is then
//! checked. That finds what sparse conditional constant propagation does, and most loops are walked once.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::contents::Read;
use super::edges::Edges;
use super::frames::{Frame, Kind};
use super::joins::Phi;
use super::open_loop::{Carried, Carrier, Form, Goal, OpenLoop, Rolled, Verdict};
use super::{Abandon, Step, Values, Walk};
use crate::analysis::{Loop, LoopIndex, Rank};
use crate::ir::{Id, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{BlockId, Components, Construct, EdgeId, Exit, Flags, SlotId};

impl<'s> Walk<'s> {
    pub(super) fn facts_of(&self, open: &OpenLoop) -> &'s Loop {
        &self.activation().outline.loops[open.index]
    }

    /// The loop's merge instruction in the source.
    pub(super) fn merge_of(&self, header: Rank) -> Option<InstId> {
        let activation = self.activation();
        let merge = activation.outline.block(activation.function, header).merge(self.input);
        merge.filter(|&merge| self.input.inst(merge).op() == Op::LoopMerge)
    }

    /// Enters a loop from the current block.
    pub(super) fn enter_loop(&mut self, index: LoopIndex, entry: Values) -> Step {
        let header = self.activation().outline.loops[index].header;
        let (start, form) = (self.checkpoint(), Form::Rolled(Rolled::default()));
        let open = OpenLoop { index, header, start, entry, back_edges: Edges::new(), form };
        match self.unrolling_goal(&open) {
            Some(goal) => self.begin_unrolled(open, goal),
            None => self.begin_rolled(open, Rolled::default()),
        }
    }

    /// Opens the frame of `open`, in a new block.
    pub(super) fn open_loop(&mut self, open: OpenLoop) -> Step {
        let end = self.facts_of(&open).end;
        self.rank = open.header;
        self.start_new_block(self.label_of(open.header));
        self.loops.push(open);
        self.push_frame(Kind::Loop, end)
    }

    /// Takes back the innermost loop, whose frame has been closed, to walk it again.
    pub(super) fn reopen_loop(&mut self) -> OpenLoop {
        let mut open = self.loops.pop().expect("a loop's frame has its loop");
        open.back_edges.clear();
        open.start = self.roll_back(&open.start);
        open
    }

    pub(super) fn begin_rolled(&mut self, open: OpenLoop, rolled: Rolled) -> Step {
        let (facts, index, rank, entry) = (self.facts_of(&open), open.index, open.header, open.entry.clone());
        let header = Some(self.draft.blocks.next_idx());
        let rolled = Rolled {
            header,
            continue_target: None,
            carried: Vec::new(),
            has_inner_verdict: false,
            superseded: FxHashMap::default(),
            never_repeats: false,
            keeps_first_test: false,
            ..rolled
        };
        self.open_loop(OpenLoop { form: Form::Rolled(rolled), ..open })?;
        let (header, depth) = (self.block, self.loops.len() - 1);
        self.draft.blocks[header].is_loop_header = true;
        self.enter_header(&self.activation().effects.loops[index]);
        let mut values = Values::new();
        for (nth, (receiver, first)) in self.phis(rank).zip(entry).enumerate() {
            let (origin, ty) = (self.input.inst(receiver).result(), self.input.inst(receiver).ty());
            let phi = Phi { ty: self.value(ty), origin, flags: Flags::ALREADY_FOLDED };
            values.push(self.carry(depth, phi, first, Carrier::Phi { origin, nth }).unwrap_or(Id::NONE));
        }
        // The header holds nothing but phis, so that a call in it can be inlined.
        self.position = Default::default();
        self.start_new_block(Id::NONE);
        if let Some(target) = facts.continue_target.filter(|&target| target != rank) {
            self.push_frame(Kind::LoopBody, target)?;
        }
        self.enter_block(rank, &values);
        Ok(())
    }

    /// The position among the open loops of the one that `header` heads.
    pub(super) fn open_loop_at(&self, header: BlockId) -> Option<usize> {
        self.loops
            .iter()
            .rposition(|open| matches!(&open.form, Form::Rolled(it) if it.header == Some(header)))
    }

    fn rolled(&mut self, depth: usize) -> &mut Rolled {
        match &mut self.loops[depth].form {
            Form::Rolled(rolled) => rolled,
            Form::Unrolled(_) => unreachable!("the caller has seen that the loop is rolled"),
        }
    }

    /// The innermost loop of the current activation, if it is rolled.
    fn innermost_rolled(&self) -> Option<&Rolled> {
        match &self.loops[self.activation().first_loop..].last()?.form {
            Form::Rolled(rolled) => Some(rolled),
            Form::Unrolled(_) => None,
        }
    }

    /// Takes in that `node` stands for `id` only on the breaks and continues that have been made so far.
    pub(super) fn note_superseded(&mut self, id: Id, node: Id) {
        if self.innermost_rolled().is_some() {
            self.rolled(self.loops.len() - 1).superseded.entry(id).or_default().push(node);
        }
    }

    /// The nodes that have been noted so for `id`, newest first.
    pub(super) fn superseded(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        self.innermost_rolled().and_then(|it| it.superseded.get(&id)).into_iter().flatten().rev().copied()
    }

    pub(super) fn has_superseded_values(&self) -> bool {
        self.innermost_rolled().is_some_and(|rolled| !rolled.superseded.is_empty())
    }

    fn verdict_key(&self, header: BlockId, carrier: Carrier) -> Option<(Id, Id, u32)> {
        let label = self.draft[self.draft.blocks[header].label].origin;
        match carrier {
            Carrier::Phi { origin, .. } => Some((label, origin, 0)),
            Carrier::Slot(slot) => {
                let variable = self.draft.variables[self.draft.slots[slot].variable].node;
                let path = self.path_between(SlotId::NONE, slot).into_iter();
                Some((
                    label,
                    self.draft[variable].origin,
                    path.fold(0, |hash: u32, it| hash.wrapping_mul(4099) ^ !it),
                ))
            }
            Carrier::Member { .. } => None,
        }
    }

    /// The value in the header of an open loop of something that is `first` on the way in. It is `None` if
    /// it should stay in memory.
    pub(super) fn carry(&mut self, depth: usize, phi: Phi, first: Id, carrier: Carrier) -> Option<Id> {
        let header = self.rolled(depth).header.expect("it has begun");
        let key = if self.verdicts.is_empty() { None } else { self.verdict_key(header, carrier) };
        let node = match key.and_then(|key| self.verdicts.get(&key)) {
            Some(Verdict::InMemory) if matches!(carrier, Carrier::Slot(_)) => return None,
            Some(Verdict::Keeps) if self.draft.module.is_constant(first) && self.meter.has_fuel() => Id::NONE,
            _ => self.add_phi(header, phi, &[]),
        };
        self.rolled(depth).carried.push(Carried { phi: node, first, carrier });
        Some(node.get().unwrap_or(first))
    }

    /// What `phi`, in the header of an open loop, is on the way in.
    pub(super) fn first_value_of(&mut self, depth: usize, phi: Id) -> Option<Id> {
        self.rolled(depth).carried.iter().rfind(|carried| carried.phi == phi)?.first.get()
    }

    /// Makes the continue target of the innermost loop.
    pub(super) fn close_loop_body(&mut self, frame: &Frame) -> Step<Option<Values>> {
        let (depth, edges) = (self.loops.len() - 1, self.take_pending(frame.end, frame.first_edge));
        if edges.is_empty() {
            return Ok(None);
        }
        self.rolled(depth).continue_target = Some(self.join(&edges, frame.end));
        self.meter.is_in_continue = true;
        let values = self.receive(&edges, frame.end, 0..edges.len())?;
        if self.has_superseded_values() {
            self.merge_live_outs(frame, &edges, 0, 0)?;
        }
        Ok(Some(values))
    }

    pub(super) fn close_loop(&mut self, frame: &Frame) -> Step {
        let depth = self.loops.len() - 1;
        if !self.loops[depth].is_rolled() {
            return self.end_trip(frame);
        }
        let (facts, back_edges) = (self.facts_of(&self.loops[depth]), self.loops[depth].back_edges.clone());
        let may_retry = self.meter.has_fuel() && self.does(Tasks::BRANCHES);
        let rolled = self.rolled(depth);
        let header = rolled.header.expect("it has begun");
        if (back_edges.is_empty() || rolled.never_repeats) && !rolled.has_tried_one_trip && may_retry {
            // A verdict stays, or a nest would take exponential time. Only another round can better it.
            self.remarks.needs_round |= self.rolled(depth).has_inner_verdict;
            self.pop_frame();
            let open = self.reopen_loop();
            return self.begin_unrolled(open, Goal::OneTrip);
        }
        self.meter.is_in_continue = self.loops[depth].start.meter.is_in_continue;
        let continue_target = match facts.continue_target {
            Some(target) => Some(self.finish_continue_target(depth, header, target, &back_edges)?),
            None => None,
        };
        back_edges.iter().for_each(|&edge| self.draft.connect(edge, header));
        if self.complete_phis(depth, header) {
            self.pop_frame();
            let mut open = self.reopen_loop();
            let Form::Rolled(rolled) = std::mem::replace(&mut open.form, Form::Rolled(Rolled::default()))
            else {
                unreachable!("the loop is rolled")
            };
            return self.begin_rolled(open, rolled);
        }
        if let Some(goal) = self.weigh_unrolled_form(depth) {
            self.pop_frame();
            let open = self.reopen_loop();
            return self.begin_unrolled(open, goal);
        }
        let model = self.merge_of(facts.header);
        let values = match (continue_target, model) {
            (Some(_), Some(model)) => {
                let (merge, values) = self.make_merge_block(frame, frame.end)?;
                self.draft.blocks[header].construct = Some(Construct { merge, continue_target, model });
                values
            }
            (_, model) => {
                let exit = self.pending_since(frame.first_edge).map(|(edge, _)| edge).next();
                let hinted = model.filter(|&model| self.input.inst(model).word(2) != 0).zip(exit);
                self.draft.loop_hints.extend(hinted.map(|(model, exit)| (header, model, exit)));
                None
            }
        };
        if let Rolled { keeps_first_test: false, obstacle: None, .. } = self.rolled(depth) {
            self.draft.untested_loops.push(header);
        }
        if self.plan.options.explain {
            let obstacle = self.rolled(depth).obstacle;
            self.explain_loop(facts.header, header, obstacle);
        }
        if let Some(reason) = self.unmet_hint(depth) {
            self.remarks.note_unmet_hint(header, ["loop", "Unroll", "unrolled"], reason);
        }
        self.loops.pop();
        self.pop_frame();
        self.memory.reconverged_at = self.draft.next_id();
        values.map_or(Ok(()), |values| self.go_to(frame.end, &values))
    }

    /// Gives the continue target of a structured loop, which is made here if the walk has not met one.
    fn finish_continue_target(
        &mut self,
        depth: usize,
        header: BlockId,
        target: Rank,
        back: &[EdgeId],
    ) -> Step<BlockId> {
        match (self.rolled(depth).continue_target, back) {
            (Some(block), [_]) => Ok(block),
            (None, &[edge]) if self.draft.edges[edge].from == header + 1 => Ok(header),
            (None, &[edge]) => Ok(self.split_off_exit(self.draft.edges[edge].from, edge).0),
            (None, []) if !self.meter.is_in_continue => {
                self.block = self.draft.add_block(self.label_of(target), header);
                let edge = self.new_edge(&[]);
                self.arrivals[edge].state = None;
                self.draft.blocks[self.block].exit = Exit::Jump(edge);
                self.draft.connect(edge, header);
                Ok(self.block)
            }
            _ => Err(Abandon),
        }
    }

    /// Gives the phis of a loop their operands, and says whether the loop should be walked again.
    fn complete_phis(&mut self, depth: usize, header: BlockId) -> bool {
        let back: Edges = self.draft.blocks[header].predecessors[1..].into();
        let (mut verdicts, mut must_retry) = (SmallVec::<[(Carrier, Verdict); 2]>::new(), false);
        // Reading one value on a back edge may carry another.
        let mut next = 0;
        while let Some(&Carried { phi, first, carrier }) = self.rolled(depth).carried.get(next) {
            next += 1;
            let mut inputs: Values = smallvec::smallvec![first];
            for (nth, &edge) in (1..).zip(&back) {
                inputs.push(match self.value_on_edge(carrier, nth, edge) {
                    Read::Value(value) => self.chosen(self.draft.edges[edge].from, value),
                    Read::Undefined => Id::NONE,
                    Read::Unknown => {
                        verdicts.push((carrier, Verdict::InMemory));
                        must_retry |= phi == Id::NONE;
                        let Carrier::Slot(slot) = carrier else { unreachable!("only memory can be unknown") };
                        self.load_on_edge(slot, edge)
                    }
                });
            }
            if phi != Id::NONE {
                self.complete_phi(phi, &inputs);
            } else if self.common_value(header, &inputs) != Some(first) {
                verdicts.insert(0, (carrier, Verdict::Varies));
                must_retry = true;
            }
        }
        if !must_retry && !self.meter.has_fuel() {
            return false;
        }
        if !must_retry && self.does(Tasks::PROPAGATE) {
            let carried = std::mem::take(&mut self.rolled(depth).carried);
            verdicts
                .extend(self.likely_constants(header, &carried).into_iter().map(|it| (it, Verdict::Keeps)));
            self.rolled(depth).carried = carried;
        }
        let (mut has_new_verdict, mut leaves_in_memory) = (false, false);
        for (carrier, verdict) in verdicts {
            let Some(key) = self.verdict_key(header, carrier) else { continue };
            if verdict != Verdict::Keeps || !self.verdicts.contains_key(&key) {
                let is_new = self.verdicts.insert(key, verdict) != Some(verdict);
                has_new_verdict |= is_new;
                leaves_in_memory |= is_new && verdict == Verdict::InMemory;
            }
        }
        if leaves_in_memory {
            for outer in &mut self.loops[..depth] {
                if let Form::Rolled(rolled) = &mut outer.form {
                    rolled.has_inner_verdict = true;
                }
            }
        }
        must_retry || has_new_verdict
    }

    /// What a carried value is on `edge`, the header's `nth`.
    fn value_on_edge(&mut self, carrier: Carrier, nth: usize, edge: EdgeId) -> Read {
        let value = match carrier {
            Carrier::Slot(slot) => return self.read_on_edge(slot, edge),
            Carrier::Phi { nth, .. } => self.carried_by(edge).get(nth).and_then(|value| value.get()),
            Carrier::Member { of, path } => {
                let whole = self.draft.inst(of).ids().nth(2 * nth).unwrap_or(self.draft.inst(of).id(0));
                self.extract(whole, path.indices(), self.draft.edges[edge].from)
            }
        };
        value.map_or(Read::Undefined, Read::Value)
    }

    /// Gives a phi in a loop's header its operands. If it can only ever be one of them, that takes its place.
    pub(super) fn complete_phi(&mut self, phi: Id, inputs: &[Id]) {
        let (header, ty) = (self.draft[phi].block, self.draft.type_of(phi));
        let others: Values =
            inputs.iter().map(|&it| self.draft.resolve(it)).filter(|&it| it != phi).collect();
        let may_go = !self.draft.marks(phi).contains(crate::analysis::Marks::NON_UNIFORM)
            && !self.input.is_pinned(self.draft[phi].origin);
        match self.common_value(header, &others).filter(|_| may_go) {
            Some(value) => {
                let value = value.get().unwrap_or_else(|| self.draft.undef(ty));
                self.draft.replace(phi, value);
            }
            None => {
                let operands = self.phi_operands(ty, inputs);
                self.draft.rewrite(phi, Op::Phi, &operands);
            }
        }
    }

    /// The same for a phi that was first asked for after its loop, and so has had no second walk.
    pub(super) fn complete_late_phi(&mut self, phi: Id, inputs: &[Id]) {
        self.complete_phi(phi, inputs);
        let may_keep = self.does(Tasks::PROPAGATE)
            && self.draft.module.is_constant(inputs[0])
            && self.draft.op(phi) == Op::Phi;
        if may_keep
            && Components::new(self.plan.registry, 1).constant(&mut self.draft, phi, &[]) == Some(inputs[0])
        {
            self.draft.replace(phi, inputs[0]);
        }
    }
}
