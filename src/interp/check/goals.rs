//! What the runs of one entry have covered, and what is worth trying next.
//!
//! Each way out of a branch is a goal, and so is going round a loop more than once. A goal is met
//! only by a run that goes on to show a result, since no fault can be seen in any other.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inputs::Reading;
use super::plan::Plan;
use super::trace::Readings;
use super::values::Dice;
use crate::interp::stop::Stop;
use crate::ir::InstId;

/// How much a run could show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Worth {
    Nothing,
    /// It was cut short, or only wrote shared memory.
    Part,
    All,
}

/// A branch that ran, and how often it went each way.
pub(super) struct Fork {
    pub branch: InstId,
    pub counts: SmallVec<[u32; 2]>,
}

/// A run of the first module, as far as it helps to choose others.
pub(super) struct Run {
    pub plan: Plan,
    pub readings: Readings,
    pub arguments: Vec<Reading>,
    pub forks: Vec<Fork>,
    pub stop: Option<Stop>,
    pub fuel_used: u64,
    pub worth: Worth,
}

impl Run {
    /// Whether it is a better start than `other`. A toss settles it between near equals, so that the
    /// search does not stay with one input, nor end up with nothing but zeros and ones.
    fn beats(&self, other: &Run, toss: bool) -> bool {
        let (cost, bar) = (self.fuel_used, other.fuel_used);
        // Among runs that failed, the cheapest is only the one that failed first.
        let is_cheaper = 2 * cost < bar && self.worth > Worth::Nothing;
        self.worth.cmp(&other.worth).then(is_cheaper.cmp(&false)).is_gt()
            || self.worth == other.worth && toss && cost <= bar + bar / 2
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aim {
    /// To leave the branch by the way with this position.
    Way(usize),
    /// To go one way more often than the other, as a loop does that repeats.
    Repeat,
}

pub(super) struct Goal {
    pub branch: InstId,
    pub aim: Aim,
    /// The best run that did it, or else the best that came to the branch.
    pub run: Rc<Run>,
    pub is_done: bool,
    tries: u32,
}

#[derive(Default)]
pub(super) struct Goals {
    all: Vec<Goal>,
    positions: FxHashMap<(InstId, Aim), usize>,
}

impl Goals {
    pub fn learn(&mut self, run: &Rc<Run>, dice: &mut Dice) {
        let toss = dice.one_in(2);
        for Fork { branch, counts } in &run.forks {
            let ways = counts.iter().enumerate().map(|(way, &count)| (Aim::Way(way), count > 0));
            let repeat = match counts[..] {
                [one, other] if one.min(other) > 0 => Some((Aim::Repeat, one != other)),
                _ => None,
            };
            for (aim, is_done) in ways.chain(repeat) {
                let at = *self.positions.entry((*branch, aim)).or_insert_with(|| {
                    self.all.push(Goal { branch: *branch, aim, run: run.clone(), is_done, tries: 0 });
                    self.all.len() - 1
                });
                let goal = &mut self.all[at];
                if is_done && !goal.is_done || is_done == goal.is_done && run.beats(&goal.run, toss) {
                    (goal.run, goal.is_done) = (run.clone(), is_done);
                }
            }
        }
    }

    /// One of the open goals that have had the fewest tries. Those that no run has done go first half the time.
    pub fn next_open(&mut self, dice: &mut Dice) -> Option<&Goal> {
        let is_exploring = dice.one_in(2);
        let open = self.all.iter_mut().filter(|goal| !goal.is_done || goal.run.worth < Worth::All);
        let goal = open.min_by_key(|goal| (is_exploring && goal.is_done, goal.tries, dice.roll()))?;
        goal.tries += 1;
        Some(goal)
    }

    /// The best run for some way out of the branch that `run` met before `branch`. A condition of
    /// several parts is a row of branches, of which every run meets the last.
    pub fn approach(&self, run: &Run, branch: InstId, dice: &mut Dice) -> Option<Rc<Run>> {
        let before = &run.forks[run.forks.iter().position(|fork| fork.branch == branch)?.checked_sub(1)?];
        let way = Aim::Way(dice.roll() as u32 as usize % before.counts.len());
        Some(self.all[*self.positions.get(&(before.branch, way))?].run.clone())
    }

    /// The run of any goal, the more likely the more goals it is the best for.
    pub fn any_run(&self, dice: &mut Dice) -> Option<Rc<Run>> {
        dice.choose(&self.all).map(|goal| goal.run.clone())
    }
}
