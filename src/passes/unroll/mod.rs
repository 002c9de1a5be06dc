//! Unrolls loops whose trips can be counted, and removes counted loops that do nothing.
//!
//! A round takes the innermost loops that are worth it, cheapest first. The other steps then fold
//! the copies, so the next round judges the loops around them by what is really left, and sees the
//! inner loops whose counts have only now become known.

mod emit;
mod rehearse;
mod shape;

use spirv::LoopControl;

use self::rehearse::{Forecast, Rehearsal};
use self::shape::{Finder, Loop};
use super::carry::{self, Crossing, Crossings};
use super::copy::Copier;
use super::settle::{Progress, Steps, Work};
use super::{Level, Options};
use crate::analysis::BlockIndex;
use crate::ir::{Id, Module};

/// How much a loop without a hint may grow at [`Level::Speed`].
const SLACK: usize = 16;
/// The same, if that makes indices into a local array or a table constant.
const SLACK_FOR_INDICES: usize = 64;

/// How many instructions may be copied for one loop, however few of them stay. A loop that is
/// marked `Unroll` may copy [`COPIES_PER_BUDGET`] times the budget more.
const COPIES: usize = 4096;
const COPIES_PER_BUDGET: usize = 8;

/// How often the loops of a module may be looked at, in multiples of its size and of what one loop
/// may copy. This keeps the cost linear, whatever is tried in vain.
const EFFORT: usize = 64;

#[derive(Default)]
pub(super) struct Unroller {
    account: Option<Account>,
    finder: Finder,
    rehearsal: Rehearsal,
    copier: Copier,
    crossings: Crossings,
    has_crossings: bool,
}

/// What is left to spend on the module.
#[derive(Clone, Copy)]
struct Account {
    /// Instructions to add.
    budget: usize,
    /// Instructions to look at or copy.
    effort: usize,
    /// The size that the last round expected of its function, and the growth that it paid for.
    expected: Option<(usize, usize)>,
}

struct Plan {
    shape: Loop,
    forecast: Forecast,
    /// The uses of its values after it.
    escapes: Vec<Crossing>,
}

impl Plan {
    fn growth(&self) -> usize {
        self.forecast.size.saturating_sub(self.shape.size)
    }
}

impl Unroller {
    /// Runs one round. The other steps must have nothing left to do.
    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        work.flow.update(work.module, work.function);
        let headers = shape::headers(work);
        if headers.is_empty() && self.account.is_none() {
            return Progress::default();
        }
        let size = work.function.blocks.iter().map(|block| shape::size_of_block(work, block)).sum();
        let mut account = self.account.unwrap_or_else(|| Account::new(work, size));
        account.open_round(size);
        let mut plans = self.survey(work, &headers, &mut account);
        plans.sort_by_key(Plan::growth);
        let budget = account.budget;
        plans.retain(|plan| {
            account.budget.checked_sub(plan.growth()).map(|left| account.budget = left).is_some()
        });
        if !plans.is_empty() {
            let paid = budget - account.budget;
            account.expected = Some((size + paid, paid));
            let escapes: Vec<Crossing> = plans.iter().flat_map(|plan| &plan.escapes).copied().collect();
            carry::carry(work.module, work.cx, work.function, &escapes);
            emit::unroll(work, &mut self.copier, plans.iter().map(|plan| (&plan.shape, plan.forecast.trips)));
        }
        self.account = Some(account);
        Progress::new(plans.len(), Steps::all())
    }

    /// Plans the innermost loops that are worth unrolling.
    fn survey(
        &mut self,
        work: &mut Work<'_, '_>,
        headers: &[BlockIndex],
        account: &mut Account,
    ) -> Vec<Plan> {
        let mut plans = Vec::new();
        self.finder.reset(work.flow.cfg.len());
        self.has_crossings = false;
        for &header in headers {
            if account.effort == 0 {
                break;
            }
            let Some(shape) = self.finder.find(work, header, &mut account.effort) else { continue };
            if let Some(plan) = self.plan(work, shape, account) {
                self.finder.take(&plan.shape);
                plans.push(plan);
            }
        }
        plans
    }

    fn plan(&mut self, work: &mut Work<'_, '_>, shape: Loop, account: &mut Account) -> Option<Plan> {
        let is_for_size = work.cx.options.level == Level::Size;
        let is_forbidden = shape.control.contains(LoopControl::DONT_UNROLL);
        let is_wanted = shape.control.contains(LoopControl::UNROLL) && !is_for_size && !is_forbidden;
        let is_acceptable = |so_far: &Forecast| {
            let slack = match so_far.freed {
                _ if is_for_size => 0,
                _ if is_wanted => account.budget,
                0 => SLACK,
                _ => SLACK_FOR_INDICES,
            };
            // The test that ends a loop of one trip is no second copy of anything.
            (!is_forbidden || so_far.trips == 1 || so_far.trips == 2 && so_far.last_size == 0)
                && so_far.size <= shape.size.saturating_add(account.budget)
                && so_far.size - so_far.freed <= shape.size.saturating_add(slack)
        };
        let copies = if is_wanted { most_copies(account.budget) } else { COPIES };
        let ids_left = Id::MAX_BOUND.saturating_sub(work.module.bound()) as usize;
        // Each trip adds its entries to the phis of the exit.
        let phis = work.function.blocks[shape.exit as usize].phis(work.module);
        let widest_phi = phis.map(|phi| work.module.inst(phi).operands().len()).fold(1, usize::max);
        let most_trips = ((copies / shape.weight).max(2))
            .min(account.effort.min(ids_left) / shape.weight)
            .min(Module::MAX_OPERANDS / widest_phi);
        let (forecast, ends) = self.rehearsal.run(work, &shape, most_trips, is_acceptable);
        account.effort -= forecast.trips * shape.weight;
        if !ends || !shape.can_continue {
            return None;
        }
        let escapes = self.escapes(work, &shape);
        let can_carry =
            |each: &Crossing| carry::can_carry(work.module, work.cx, work.module.type_of(each.value));
        escapes.iter().all(can_carry).then_some(Plan { shape, forecast, escapes })
    }

    /// The uses outside the loop that was found last, of the values that it defines.
    fn escapes(&mut self, work: &Work<'_, '_>, shape: &Loop) -> Vec<Crossing> {
        if !std::mem::replace(&mut self.has_crossings, true) {
            self.crossings.rebuild(work.module, work.function, &work.flow.cfg);
        }
        let crossings = shape.blocks.iter().flat_map(|&block| self.crossings.from(block));
        crossings.filter(|crossing| !self.finder.contains(shape, crossing.block)).collect()
    }
}

fn most_copies(budget: usize) -> usize {
    budget.saturating_mul(COPIES_PER_BUDGET).saturating_add(COPIES)
}

impl Account {
    /// `size` is that of the function which is lent out of the module.
    fn new(work: &Work<'_, '_>, size: usize) -> Self {
        let budget = work.cx.options.unroll_budget.unwrap_or(Options::DEFAULT_UNROLL_BUDGET);
        let effort = (work.module.code_size() + size)
            .saturating_mul(EFFORT)
            .saturating_add(most_copies(budget).saturating_mul(EFFORT / 8));
        Account { budget, effort, expected: None }
    }

    /// A round that changes a function is followed by another on the same one. By then the copies
    /// are folded, and the budget is corrected to what they have really cost.
    fn open_round(&mut self, size: usize) {
        self.effort = self.effort.saturating_sub(size);
        if let Some((expected, paid)) = self.expected.take() {
            self.budget = (self.budget + expected.saturating_sub(size).min(paid))
                .saturating_sub(size.saturating_sub(expected));
        }
    }
}
