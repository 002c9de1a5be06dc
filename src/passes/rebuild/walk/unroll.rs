//! Loops that are walked trip by trip.
//!
//! Trips are not counted beforehand. The walk goes round for as long as the test for leaving is decided, so
//! a counter can have any type and any step, and the size of the result is measured as it grows. Only a
//! hopeless loop is given up on a [forecast](super::forecast).

use spirv::{LoopControl, Op};

use super::edges::Edges;
use super::forecast::{Pace, Reading};
use super::frames::{Frame, Kind, RETURN};
use super::open_loop::{Form, Goal, OpenLoop, Rolled, UnrolledForm, Unrolling};
use super::{Abandon, Step, Values, Walk};
use crate::analysis::{LoopExit, Rank, Test};
use crate::fold::{Fold, Outcome, Value};
use crate::grammar::Facts;
use crate::ir::Id;
use crate::passes::Level;
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::remarks::NOT_SMALLER;

/// What a counted loop takes besides its body.
const LOOP_SIZE: usize = 10;
/// How many instructions one loop may visit, unless it is marked `Unroll`.
const WORK: usize = 8192;
/// By how much a loop with no hint may grow if that makes indices into variables constant, and for each
/// branch that it decides.
const FOR_INDICES: usize = 64;
const FOR_A_DECISION: usize = 8;

/// A counter that has come no nearer to its bound after this many trips is taken to stand still.
const STALLED: usize = 32;

const UNCOUNTED: &str = "its number of trips is not constant";
const TOO_LARGE: &str = "it would grow by more than the budget allows";
const NOT_WORTH_IT: &str = "unrolling would make more code, and too little of it would fold";
const UNSTRUCTURED: &str = "no valid control flow would be left";

impl Walk<'_> {
    pub(super) fn unrolling_goal(&mut self, open: &OpenLoop) -> Option<Goal> {
        if !self.does(Tasks::BRANCHES) || !self.meter.has_fuel() {
            return None;
        }
        let control = self.control_of(open);
        let may_copy = !self.activation().effects.has_pinned;
        if self.does(Tasks::UNROLL) && may_copy && !control.contains(LoopControl::DONT_UNROLL) {
            return Some(Goal::Complete {
                is_hinted: control.contains(LoopControl::UNROLL) && !self.plan.avoids_growth,
            });
        }
        let test = self.facts_of(open).first_test?;
        self.may_end_soon(open, test).unwrap_or(true).then_some(Goal::Probe)
    }

    fn control_of(&self, open: &OpenLoop) -> LoopControl {
        LoopControl::from_bits_retain(
            self.merge_of(open.header).map_or(0, |merge| self.input.inst(merge).word(2)),
        )
    }

    /// Why the rolled loop at `depth` is not unrolled, if a hint asks for that.
    pub(super) fn unmet_hint(&self, depth: usize) -> Option<&'static str> {
        let open @ OpenLoop { form: Form::Rolled(rolled), .. } = &self.loops[depth] else { return None };
        let is_for_size = self.plan.options.level == Level::Size && self.does(Tasks::FOLD);
        if !is_for_size || !self.control_of(open).contains(LoopControl::UNROLL) {
            return rolled.unmet_hint;
        }
        rolled.obstacle.filter(|it| [UNCOUNTED, UNSTRUCTURED].contains(it)).or(Some(NOT_SMALLER))
    }

    /// Whether `test` may end the loop at once or after one trip, if that can be told from outside.
    fn may_end_soon(&mut self, open: &OpenLoop, test: Test) -> Option<bool> {
        let (input, activation) = (self.input, self.activation());
        let branch = input.inst(activation.outline.block(activation.function, test.block).terminator());
        let (compare, header) = (input.def(branch.id(0)), input.def_id(self.label_of(open.header)));
        if !input.facts(compare).contains(Facts::INTEGER_COMPARISON) || self.does(Tasks::REUSE) {
            return None;
        }
        let mut first_value = |id| match input.def_id(id) {
            before if before < header => Some(self.value(id)),
            inside => open.entry[self.phis(open.header).position(|phi| phi == inside)?].get(),
        };
        let [a, b] = [first_value(compare.id(0))?, first_value(compare.id(1))?];
        let (ty, registry) = (self.value(compare.ty()), self.plan.registry);
        let outcome =
            registry.fold(&self.draft.module, &self.draft.env, compare.op(), ty, Id::NONE, &[a.0, b.0]);
        let distance = self.draft.module.int_value(a).zip(self.draft.module.int_value(b));
        match (outcome, distance) {
            (Outcome::Unchanged, _) => Some(false),
            (Outcome::Folded { fold: Fold::Const(Value::Bits(holds)), .. }, Some((a, b))) => {
                Some((holds != 0) == test.leaves_on || a.abs_diff(b) <= 1)
            }
            _ => None,
        }
    }

    pub(super) fn begin_unrolled(&mut self, open: OpenLoop, goal: Goal) -> Step {
        let (entry, trip) = (open.entry.clone(), self.mark());
        let unrolling = Unrolling {
            goal,
            trips: 0,
            trip,
            size: 0,
            largest: 0,
            first_decisions: 0,
            distance: 0,
            pace: Pace::default(),
            reason: UNSTRUCTURED,
        };
        // A second walk may know less of memory than the one that chose this goal, and then need not end.
        if let Goal::Complete { is_hinted } | Goal::Chosen { is_hinted, .. } = goal {
            self.meter.limit(self.most_work(&open, is_hinted), usize::MAX);
        }
        self.open_loop(OpenLoop { form: Form::Unrolled(unrolling), ..open })?;
        self.begin_trip(&entry)
    }

    /// How many instructions unrolling a loop may visit.
    fn most_work(&self, open: &OpenLoop, is_hinted: bool) -> usize {
        let own = self.activation().effects.loops[open.index].size as usize;
        (WORK + 2 * own).saturating_add(if is_hinted { self.meter.hinted_work } else { 0 })
    }

    /// How large the trips of the innermost loop may get before it is given up.
    fn most_size(&mut self, is_hinted: bool) -> usize {
        // No form of the loop is larger than its source with every call inlined.
        let own = self.activation().effects.loops[self.loops[self.loops.len() - 1].index].size as usize;
        let rolled = own.max(self.unrolling().largest + LOOP_SIZE);
        let is_exact = is_hinted || self.plan.avoids_growth;
        rolled.saturating_add(if is_exact { self.allowance(is_hinted) } else { 2 * FOR_INDICES })
    }

    /// Gives up the innermost loop if its decided first test, the source's `condition`, shows it to be hopeless.
    fn look_ahead(&mut self, condition: Id, is_hinted: bool) -> Step {
        let Some(distance) = self.distance(condition) else { return Ok(()) };
        let (open, work) = (&self.loops[self.loops.len() - 1], self.meter.work);
        let (label, most_work) = (self.label_of(open.header), self.most_work(open, is_hinted));
        let are_trips_alike = self.meter.decisions == open.start.meter.decisions;
        let unrolling = self.unrolling();
        unrolling.pace.note(Reading { distance, work });
        let Unrolling { trips, pace, distance: whole, .. } = *unrolling;
        let is_hopeless = match trips {
            0 => {
                unrolling.distance = distance;
                !is_hinted && self.tries.are_used_up(label, distance)
            }
            1 if are_trips_alike => {
                self.tries.add(label, whole);
                false
            }
            STALLED if distance == whole => are_trips_alike,
            _ => are_trips_alike && pace.will_exceed(most_work),
        };
        if is_hopeless { self.give_up(TOO_LARGE) } else { Ok(()) }
    }

    /// How far apart the operands of the source's `condition` are, if it compares two integer constants.
    fn distance(&self, condition: Id) -> Option<u128> {
        let test = Some(self.input.def(condition));
        let test = test.filter(|&it| self.input.facts(it).contains(Facts::INTEGER_COMPARISON))?;
        let value = |at| self.draft.module.int_value(self.values[test.id(at)]);
        Some(value(0)?.abs_diff(value(1)?))
    }

    fn begin_trip(&mut self, values: &[Id]) -> Step {
        let facts = self.facts_of(&self.loops[self.loops.len() - 1]);
        self.rank = facts.header;
        let outline = self.activation().outline;
        if let Some(target) =
            facts.continue_target.filter(|&it| it != facts.header && outline.blocks[it].has_breaks)
        {
            self.push_frame(Kind::Region, target)?;
        }
        self.enter_block(facts.header, values);
        Ok(())
    }

    fn unrolling(&mut self) -> &mut Unrolling {
        match self.loops.last_mut().map(|open| &mut open.form) {
            Some(Form::Unrolled(unrolling)) => unrolling,
            _ => unreachable!("the caller has seen that the loop is unrolled"),
        }
    }

    fn give_up<T>(&mut self, reason: &'static str) -> Step<T> {
        self.unrolling().reason = reason;
        Err(Abandon)
    }

    /// Counts that a branch on the source's value `selector` has been decided.
    #[inline]
    pub(super) fn note_decision(&mut self, selector: Id) {
        if self.does(Tasks::UNROLL) && !self.input.def(selector).op().is_constant() {
            let first_test =
                self.loops[self.activation().first_loop..].last().and_then(|it| self.facts_of(it).first_test);
            self.meter.decisions += usize::from(first_test.is_none_or(|test| test.block != self.rank));
        }
    }

    /// Looks at a conditional branch that may leave or repeat the innermost loop, and gives the outcome to
    /// follow. `condition` is the source's.
    pub(super) fn test_loop_exit(
        &mut self,
        condition: Id,
        targets: [Rank; 2],
        outcome: Option<bool>,
    ) -> Step<Option<bool>> {
        let activation = self.activation();
        let Some(open) = self.loops[activation.first_loop..].last() else { return Ok(outcome) };
        let facts = self.facts_of(open);
        let taken = outcome.map(|outcome| targets[usize::from(!outcome)]);
        let first_test = facts.first_test.filter(|test| test.block == self.rank);
        let is_first_test = first_test.is_some();
        match self.loops.last_mut().map(|open| &mut open.form) {
            // A structured loop must have its back edge.
            Some(Form::Rolled(rolled))
                if targets.contains(&facts.header) && facts.continue_target.is_some() =>
            {
                rolled.never_repeats = taken.is_some_and(|taken| taken != facts.header);
                return Ok(outcome.filter(|_| !rolled.never_repeats));
            }
            Some(Form::Rolled(rolled)) => rolled.keeps_first_test |= is_first_test && outcome.is_none(),
            Some(Form::Unrolled(Unrolling { goal: Goal::Probe, trips, .. })) if is_first_test => {
                let is_first_trip = *trips == 0;
                let leaves = outcome == first_test.map(|test| test.leaves_on);
                if !(leaves || is_first_trip && taken.is_some() && self.is_last_value(condition)) {
                    return Err(Abandon);
                }
            }
            Some(Form::Unrolled(Unrolling { goal: Goal::Complete { .. }, .. }))
                if taken.is_none() && facts.exiting_blocks == 1 && is_first_test =>
            {
                return self.give_up(UNCOUNTED);
            }
            Some(&mut Form::Unrolled(Unrolling { goal: Goal::Complete { is_hinted }, .. }))
                if first_test.is_some_and(|test| outcome == Some(!test.leaves_on)) =>
            {
                self.look_ahead(condition, is_hinted)?
            }
            _ => {}
        }
        Ok(outcome)
    }

    /// Whether the source's `condition` compares two constants that one more step may bring to pass each other.
    fn is_last_value(&self, condition: Id) -> bool {
        let is_strict = !matches!(
            self.input.def(condition).op(),
            Op::ULessThanEqual | Op::SLessThanEqual | Op::UGreaterThanEqual | Op::SGreaterThanEqual
        );
        self.does(Tasks::PROPAGATE)
            && !self.activation().effects.has_pinned
            && self.distance(condition) == Some(is_strict.into())
    }

    /// By how much the innermost loop may grow.
    fn allowance(&mut self, is_hinted: bool) -> usize {
        self.remarks.has_declined |= self.plan.avoids_growth;
        let (now, before) = (self.meter, self.loops[self.loops.len() - 1].start.meter);
        if is_hinted {
            return before.hinted_budget;
        }
        let decisions = now.decisions - before.decisions;
        let for_indices = if now.known_indices > before.known_indices { FOR_INDICES } else { 0 };
        let for_decisions = FOR_A_DECISION * decisions.saturating_sub(self.unrolling().first_decisions);
        if self.plan.avoids_growth {
            0
        } else {
            (for_indices + for_decisions.min(FOR_INDICES)).min(before.budget)
        }
    }

    /// Goes on with the next trip of the innermost loop, or after the loop if there is none.
    pub(super) fn end_trip(&mut self, frame: &Frame) -> Step {
        let depth = self.loops.len() - 1;
        let back = std::mem::take(&mut self.loops[depth].back_edges);
        let facts = self.facts_of(&self.loops[depth]);
        let decisions = self.meter.decisions - self.loops[depth].start.meter.decisions;
        let Unrolling { goal, trip, trips, .. } = *self.unrolling();
        if matches!(goal, Goal::Complete { .. }) || goal == Goal::Probe && trips == 1 {
            let size = self.size_since(trip);
            let unrolling = self.unrolling();
            (unrolling.size, unrolling.largest) = (unrolling.size + size, unrolling.largest.max(size));
            unrolling.first_decisions = if trips == 0 { decisions } else { unrolling.first_decisions };
        }
        let exits: Edges = self.pending_since(trip.edge).filter(|it| it.1 != RETURN).map(|it| it.0).collect();
        let size = self.unrolling().size;
        match goal {
            Goal::Complete { .. } | Goal::Chosen { .. }
                if !back.is_empty() && exits.len() >= facts.exiting_blocks as usize =>
            {
                return self.give_up(UNCOUNTED);
            }
            Goal::Complete { is_hinted } if size > self.most_size(is_hinted) => {
                return self.give_up(TOO_LARGE);
            }
            Goal::Probe if trips == 1 && !back.is_empty() => return Err(Abandon),
            Goal::Probe if size > LOOP_SIZE / 2 => {
                // Some of what would be copied may turn out to be dead.
                self.remarks.needs_round = true;
                return Err(Abandon);
            }
            Goal::OneTrip if !back.is_empty() => return Err(Abandon),
            _ => {}
        }
        if back.is_empty() {
            return self.end_unrolling(frame);
        }
        if !exits.is_empty() {
            if !matches!(facts.exit, LoopExit::One(_)) {
                return Err(Abandon);
            }
            // The next trip gives these ids other values.
            let values: Values = self.live_outs(frame).into_iter().map(|id| self.values[id]).collect();
            exits.into_iter().for_each(|edge| self.carry_more(edge, &values));
        }
        let mark = self.mark();
        self.join(&back, facts.header);
        let values = self.receive(&back, facts.header, 0..back.len())?;
        let unrolling = self.unrolling();
        (unrolling.trips, unrolling.trip) = (trips + 1, mark);
        self.begin_trip(&values)
    }

    fn end_unrolling(&mut self, frame: &Frame) -> Step {
        let Unrolling { goal, size, largest, .. } = *self.unrolling();
        let (is_hinted, growth) = match goal {
            Goal::Complete { is_hinted } => {
                let (growth, allowance) =
                    (size.saturating_sub(largest + LOOP_SIZE), self.allowance(is_hinted));
                if growth > allowance {
                    // The loop may be larger than any one trip. Only walking it tells.
                    self.pop_frame();
                    let rolled = Rolled {
                        unrolled_form: Some(UnrolledForm { size, allowance, is_hinted }),
                        unmet_hint: is_hinted.then_some(TOO_LARGE),
                        obstacle: Some(if is_hinted { TOO_LARGE } else { NOT_WORTH_IT }),
                        ..Rolled::default()
                    };
                    let open = self.reopen_loop();
                    return self.begin_rolled(open, rolled);
                }
                (is_hinted, growth)
            }
            Goal::Chosen { is_hinted, growth } => (is_hinted, growth),
            Goal::Probe | Goal::OneTrip => (false, 0),
        };
        let onward = match self.facts_of(&self.loops[self.loops.len() - 1]).exit {
            LoopExit::One(target) if target >= frame.end => {
                self.close_region(frame, target)?.map(|it| (target, it))
            }
            _ => None,
        };
        let open = self.loops.pop().expect("a loop's frame has its loop");
        self.pop_frame();
        self.lift_limits(&open.start);
        self.tries.forget(self.label_of(open.header));
        self.has_pruned = true;
        self.remarks.changes += 1;
        // The growth of the loops inside it is a part of every trip, and so has been paid for once.
        self.meter.hinted_budget = self.meter.hinted_budget.saturating_sub(growth);
        self.meter.budget = self.meter.budget.saturating_sub(if is_hinted { 0 } else { growth });
        onward.map_or(Ok(()), |(target, values)| self.go_to(target, &values))
    }

    /// Whether the rolled loop that has just been walked is better unrolled after all.
    pub(super) fn weigh_unrolled_form(&mut self, depth: usize) -> Option<Goal> {
        let Form::Rolled(rolled) = &mut self.loops[depth].form else { return None };
        let UnrolledForm { size, allowance, is_hinted } = rolled.unrolled_form.take()?;
        let growth = size.saturating_sub(self.size_since(self.loops[depth].start.mark));
        (growth <= allowance).then_some(Goal::Chosen { is_hinted, growth })
    }

    /// Goes back to before the innermost loop if it was being unrolled, and keeps it.
    pub(super) fn abandon_loop(&mut self) -> Step {
        let open = self.loops.last().filter(|open| !self.is_exhausted_since(&open.start));
        let Some(Form::Unrolled(Unrolling { goal, reason, .. })) = open.map(|open| &open.form) else {
            self.loops.pop();
            return Err(Abandon);
        };
        let has_tried_one_trip = matches!(goal, Goal::OneTrip | Goal::Chosen { .. });
        let is_hinted =
            matches!(goal, Goal::Complete { is_hinted: true } | Goal::Chosen { is_hinted: true, .. });
        let unmet_hint = is_hinted.then_some(if self.meter.is_over_limit() { TOO_LARGE } else { reason });
        let is_large = self.meter.is_over_limit() || *reason == TOO_LARGE;
        // A probe has not tried to unroll it.
        let obstacle = (*goal != Goal::Probe).then_some(if is_large { NOT_WORTH_IT } else { *reason });
        let rolled =
            Rolled { has_tried_one_trip, unmet_hint, obstacle: unmet_hint.or(obstacle), ..Rolled::default() };
        let open = self.reopen_loop();
        self.begin_rolled(open, rolled)
    }
}
