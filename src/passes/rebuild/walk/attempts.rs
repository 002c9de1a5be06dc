//! Work that can be taken back, and what it is judged by.
//!
//! An attempt begins in a block of its own. Rolling it back removes its blocks, which is enough to keep its
//! nodes out of the result: nothing that stays can use them.

use spirv::Op;

use super::contents::State;
use super::frames::Kind;
use super::{Abandon, Step, Walk};
use crate::grammar::Effect;
use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, EdgeId, Exit, Flags, Position, SlotId};
use crate::passes::rebuild::{Plan, Source, Tasks, remarks};

/// Inlining may add this many instructions to a module, and [`GROWTH_FACTOR`] times those that it has.
const GROWTH_FLOOR: usize = 8192;
const GROWTH_FACTOR: usize = 8;

/// The most that the factor adds, so that the draft of a large module stays about as large as its source.
const GROWTH_CEILING: usize = 40_000;

/// How many instructions a walk may visit before it makes no more attempts, besides three times the module.
const FUEL: usize = 200_000;

/// How many instructions a loop that is marked `Unroll` may visit for each of the budget.
const WORK_PER_BUDGET: usize = 16;

/// How many debug instructions are visited for the price of one other.
pub(super) const MOST_DESCRIPTIONS: usize = 16;

/// The counts that limit a walk. All but `work` go back with an attempt.
#[derive(Clone, Copy)]
pub(super) struct Meter {
    /// How many instructions have been visited.
    pub work: usize,
    /// How many have been added to the draft, dead or alive.
    pub size: usize,
    /// Beyond these, the innermost attempt is abandoned.
    pub most_work: usize,
    pub most_size: usize,
    fuel: usize,
    /// The size beyond which nothing more is inlined.
    pub inline_limit: usize,
    /// How many more instructions a loop may visit for being marked `Unroll`.
    pub hinted_work: usize,
    /// By how much unrolling may still grow the module, in loops that ask for it and in others.
    pub hinted_budget: usize,
    pub budget: usize,
    /// How many branches have been decided, and how many indices into variables have become constant.
    pub decisions: usize,
    pub known_indices: usize,
    /// How many constructs are open, or may turn out to be.
    pub nesting: u32,
    pub is_in_continue: bool,
}

impl Meter {
    pub fn new(source: &Source<'_>, plan: &Plan<'_>) -> Self {
        let (budget, mut hinted_budget) = plan.options.unroll_budgets();
        let hinted_work = hinted_budget.saturating_mul(WORK_PER_BUDGET);
        if plan.options.level == crate::Level::Size {
            // A result that is more than twice as large cannot be the smallest.
            hinted_budget = hinted_budget.min(source.size);
        }
        let for_hints = if plan.tasks.contains(Tasks::UNROLL) { hinted_work } else { 0 };
        let inline_limit = match plan.tasks.contains(Tasks::EXHAUSTIVE) {
            true => Id::MAX_BOUND as usize,
            false => source.size + GROWTH_FLOOR + (GROWTH_FACTOR * source.size).min(GROWTH_CEILING),
        };
        let for_inlining = if plan.tasks.contains(Tasks::INLINE) { inline_limit } else { 0 };
        Meter {
            work: 0,
            size: 0,
            most_work: usize::MAX,
            most_size: usize::MAX,
            fuel: (FUEL + 3 * source.size + for_inlining).saturating_add(for_hints),
            inline_limit,
            hinted_work,
            hinted_budget,
            budget,
            decisions: 0,
            known_indices: 0,
            nesting: 0,
            is_in_continue: false,
        }
    }

    #[inline]
    pub fn is_over_limit(&self) -> bool {
        self.work > self.most_work || self.size > self.most_size
    }

    /// Whether work that is not needed may still be begun.
    #[inline]
    pub fn has_fuel(&self) -> bool {
        self.work < self.fuel
    }

    /// Lets the attempt that begins here take this much more work, and add this many instructions.
    pub fn limit(&mut self, work: usize, size: usize) {
        self.most_work = self.most_work.min(self.work.saturating_add(work));
        self.most_size = self.most_size.min(self.size.saturating_add(size));
    }
}

/// A moment in the making of the draft.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub node: Id,
    pub edge: EdgeId,
    pub block: BlockId,
}

/// All that it takes to go back to a point at which a block was being filled.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub mark: Mark,
    pub meter: Meter,
    block: BlockId,
    state: State,
    position: Position,
    remarks: remarks::Mark,
}

impl Walk<'_> {
    pub(super) fn mark(&self) -> Mark {
        Mark {
            node: self.draft.next_id(),
            edge: self.draft.edges.next_idx(),
            block: self.draft.blocks.next_idx(),
        }
    }

    pub(super) fn checkpoint(&mut self) -> Checkpoint {
        self.contents.forest.freeze();
        let Walk { block, state, position, meter, .. } = *self;
        Checkpoint { mark: self.mark(), meter, block, state, position, remarks: self.remarks.mark() }
    }

    /// Takes back all that was done since `start`, and gives a new checkpoint for the same place.
    pub(super) fn roll_back(&mut self, start: &Checkpoint) -> Checkpoint {
        let Mark { node, edge: first_edge, block: first_block } = start.mark;
        self.draft.blocks[first_block..].iter_mut().for_each(|block| block.is_removed = true);
        // Those that wait in an activation that has gone match nothing that is new enough.
        for (_, target) in self.pending_since(first_edge).collect::<Vec<_>>() {
            if !self.activations.is_empty() {
                self.take_pending(target, first_edge);
            }
        }
        self.arrivals[first_edge..].iter_mut().for_each(|arrival| arrival.target = None);
        self.loops.iter_mut().for_each(|open| open.back_edges.retain(|edge| *edge < first_edge));
        self.memory.roll_back(node);
        while let Some((_, variable)) = self.first_loads.pop_if(|&mut (load, _)| load >= node) {
            self.draft.variables[variable].is_loaded = false;
        }
        self.remarks.roll_back(start.remarks);
        self.meter = Meter { work: self.meter.work, ..start.meter };
        (self.block, self.state, self.position, self.cursor) =
            (start.block, start.state, start.position, None);
        self.draft.blocks[self.block].exit = Exit::Unreachable;
        self.checkpoint()
    }

    /// Whether an attempt that was under way at `start` has run out of work, and so is to be abandoned too.
    pub(super) fn is_exhausted_since(&self, start: &Checkpoint) -> bool {
        self.meter.work > start.meter.most_work
    }

    /// Ends an attempt that has succeeded.
    pub(super) fn lift_limits(&mut self, start: &Checkpoint) {
        (self.meter.most_work, self.meter.most_size) = (start.meter.most_work, start.meter.most_size);
    }

    /// Rolls back the innermost attempt, and goes on without what it tried. Fails if there is none.
    pub(super) fn abandon_attempt(&mut self) -> Step {
        while let Some(frame) = self.pop_frame() {
            let has_gone_on = match frame.kind {
                Kind::Loop => self.abandon_loop().is_ok(),
                Kind::Call => self.abandon_call().is_ok(),
                _ => false,
            };
            if has_gone_on {
                return Ok(());
            }
        }
        Err(Abandon)
    }

    /// About how many of the instructions made since `mark` will be in the result. The variables of the
    /// activations that began since then are taken to be dead by now.
    pub(super) fn size_since(&mut self, mark: Mark) -> usize {
        let draft = &self.draft;
        let mut is_used =
            smallvec::SmallVec::<[bool; 128]>::from_elem(false, (draft.next_id().0 - mark.node.0) as usize);
        let is_used = &mut is_used[..];
        let at = |node: Id| node.0.wrapping_sub(mark.node.0) as usize;
        let note =
            |is_used: &mut [bool], node| is_used.get_mut(at(node)).into_iter().for_each(|it| *it = true);
        let (mut size, mut visited) = (0, 0);
        for block in draft.blocks[mark.block..].iter().filter(|block| !block.is_removed) {
            block.exit.operand().into_iter().for_each(|node| note(is_used, node));
            for &edge in block.exit.edges() {
                self.carried_by(edge).iter().for_each(|&node| note(is_used, node));
            }
            size += 3 * usize::from(block.is_loop_header);
            size += match block.exit.edges().len() {
                _ if matches!(block.exit, Exit::Jump(_) | Exit::Unreachable) => 0,
                ways => 1 + 2 * ways,
            };
        }
        for node in draft.ids_from(mark.node).rev() {
            let (facts, inst) = (&draft[node], draft.inst(node));
            if facts.block == BlockId::GLOBAL || inst.effect() == Effect::Describes {
                continue;
            }
            visited += 1;
            if draft.blocks[facts.block].is_removed || inst.op() == Op::Label {
                continue;
            }
            let variable =
                (facts.slot != SlotId::NONE).then(|| &draft.variables[draft.slots[facts.slot].variable]);
            match variable.filter(|it| facts.flags.contains(Flags::STORE) && it.is_tracked && !it.is_loaded) {
                Some(variable) if variable.owner >= mark.block || inst.op() != Op::Store => {}
                Some(_) if !facts.flags.contains(Flags::INEXACT) => note(is_used, inst.id(1)),
                _ if is_used[at(node)]
                    || inst.effect() == Effect::Writes
                    || facts.flags.contains(Flags::EFFECT) =>
                {
                    size += usize::from(!facts.flags.contains(Flags::ALIAS));
                    inst.visit_ids(|operand| note(is_used, operand));
                }
                _ => {}
            }
        }
        self.meter.work += visited.max(is_used.len() / MOST_DESCRIPTIONS) / 4;
        size
    }
}
