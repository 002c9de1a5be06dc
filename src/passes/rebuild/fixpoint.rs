//! How many rounds a module goes through. For most it is one.
//!
//! The walk goes forward and marking backward, so only marking can show that dead code hid something from the
//! walk. The result then goes round again, up to a fixpoint. `-Os` also compares the results of other plans.

use std::borrow::Cow;

use super::{Plan, Rebuilt, Source, Tasks, finish, walk};
use crate::ir::Module;
use crate::passes::Error;

/// A chain of facts that each take a round may be as long as the module. So after this many, there is another only
/// while the code shrinks, and while all rounds together have visited fewer than [`MOST_WORK`] instructions.
const SURE_ROUNDS: usize = 12;
const MOST_WORK: usize = 2_000_000;

/// The rounds of one rebuild.
#[derive(Default)]
struct Rounds {
    /// How many instructions they have analysed and visited.
    work: usize,
    /// Whether the last comparison found a smaller result than that of the plan itself.
    has_other_plan_won: bool,
}

type Round = fn(&mut Rounds, &Source<'_>, &Plan<'_>) -> Result<Rebuilt, Error>;

/// Carries out `plan`.
pub(in crate::passes) fn rebuild(source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
    let mut rounds = Rounds::default();
    if !plan.avoids_growth || !plan.tasks.contains(Tasks::OPTIMIZE) {
        return rounds.fixpoint(source, plan, [Rounds::one; 2]);
    }
    // Nobody runs a variant twice, and each of many is waited for, so it need not show that it is at a fixpoint.
    let is_variant = source.is_folded && source.has_spec_constants();
    let later: Round = if is_variant { Rounds::compare_while_shrinking } else { Rounds::smallest_of_three };
    rounds.fixpoint(source, plan, [Rounds::smallest_of_three, later])
}

impl Rounds {
    /// Does `first`, and then `later` for as long as that is called for and changes something.
    fn fixpoint(
        &mut self,
        source: &Source<'_>,
        plan: &Plan<'_>,
        [first, later]: [Round; 2],
    ) -> Result<Rebuilt, Error> {
        let mut result = first(self, source, plan)?;
        // The first round has taken the values, and spent the budgets for growth.
        let plan = Plan { assignments: &[], avoids_growth: true, is_first_round: false, ..*plan };
        for count in 2.. {
            let Some(words) = result.words.as_deref().filter(|_| result.needs_round) else { break };
            // Only a module that was not valid can fail to be read back.
            let Ok(module) = Module::from_words(words) else { break };
            let mut next = later(self, &Source::new(Cow::Owned(module)), &plan)?;
            if next.words.is_none() || next.words == result.words {
                break;
            }
            next.needs_round &= count < SURE_ROUNDS || next.size < result.size && self.work < MOST_WORK;
            result.report.forget_what_stays(Some(&mut next.report));
            result.report.absorb(next.report);
            result = Rebuilt { changes: result.changes + next.changes, report: result.report, ..next };
        }
        Ok(result)
    }

    /// One walk and its finish. Unless the plan is to grow the code, it leaves no more instructions than there were:
    /// if need be without copies, then without new phis too, or else with the functions as they are.
    fn one(&mut self, source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
        let mut with = |tasks| {
            let plan = Plan { tasks, ..*plan };
            let walked = walk::walk(source, &plan);
            self.work += source.module.records.len() + walked.work;
            finish::finish(source, &plan, walked)
        };
        let may_grow = !plan.tasks.contains(Tasks::FOLD)
            || plan.tasks.intersects(Tasks::OPTIMIZE) && !plan.avoids_growth;
        let (mut tasks, mut result) = (plan.tasks, with(plan.tasks)?);
        for growing in [Tasks::OPTIMIZE, Tasks::PHIS, !Tasks::OUTSIDE_FUNCTIONS] {
            if !may_grow && result.size > source.size && tasks.intersects(growing) {
                tasks -= growing;
                result = Rebuilt { has_declined: true, ..with(tasks)? };
            }
        }
        Ok(result)
    }

    /// One round, and the comparison too if there are signs that it would pay.
    fn compare_while_shrinking(&mut self, source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
        let result = self.one(source, plan)?;
        let may_pay = result.size < source.size || self.has_other_plan_won;
        if may_pay { self.compare(result, source, plan) } else { Ok(result) }
    }

    fn smallest_of_three(&mut self, source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
        let result = self.one(source, plan)?;
        self.compare(result, source, plan)
    }

    /// The smallest result of three: `best`, of copying where that seems to make no more code; that of copying within
    /// the budgets; and that of not copying at all. Only comparing them makes `-Os` a promise.
    fn compare(&mut self, mut best: Rebuilt, source: &Source<'_>, plan: &Plan<'_>) -> Result<Rebuilt, Error> {
        let own_size = best.size;
        let more = best.has_declined.then_some(Plan { avoids_growth: false, ..*plan });
        // If that has found nothing to do, less would not either.
        let none = best.words.is_some().then_some(Plan { tasks: plan.tasks - Tasks::OPTIMIZE, ..*plan });
        for other in more.into_iter().chain(none) {
            let result = if plan.is_first_round {
                // It is what another level gives, and so has a budget of its own.
                Rounds::default().fixpoint(source, &other, [Rounds::one; 2])?
            } else {
                self.fixpoint(source, &other, [Rounds::one; 2])?
            };
            best = if result.size < best.size { result } else { best };
        }
        self.has_other_plan_won = best.size < own_size;
        let is_shorter = |words: &Vec<u32>| words.len() < source.module.input_len as usize;
        let is_progress = best.size < source.size
            || best.size == source.size && best.words.as_ref().is_some_and(is_shorter);
        best.words = best.words.filter(|_| is_progress || plan.rewrites(source));
        // A second run must change nothing, and only trying shows that of the plans that are compared.
        Ok(Rebuilt { needs_round: true, ..best })
    }
}
