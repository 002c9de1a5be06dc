//! Runs the passes that work inside functions, until none has anything left to do.
//!
//! No pass runs on the chance that it might find something. Each function has a set of steps that
//! are due; a step that changes it says which others that may have given work to.

use std::cell::Cell;

use super::calls::{CallGraph, Summaries};
use super::private::PrivateVariables;
use super::{Builtin, Changed, Context, control, dead, lanes, promote, reuse, select, split, unroll, values};
use crate::analysis::{Flow, Volatility};
use crate::ir::{Function, IdMap, Module};

bitflags::bitflags! {
    /// A set of passes over one function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Steps: u16 {
        const PROMOTE = 1;
        const SIMPLIFY = 1 << 1;
        const PROPAGATE = 1 << 2;
        const REMOVE_DEAD = 1 << 3;
        const MERGE = 1 << 4;
        const UNROLL = 1 << 5;
        const SPLIT = 1 << 8;
        const TRIM = 1 << 9;
        const REUSE = 1 << 10;
        const FLATTEN = 1 << 11;
    }
}

impl Steps {
    /// Those of the default pipeline.
    pub const DEFAULT: Steps = Steps::PROMOTE
        .union(Steps::SIMPLIFY)
        .union(Steps::PROPAGATE)
        .union(Steps::REMOVE_DEAD)
        .union(Steps::MERGE);
    /// Those that do not fold what they expose, so that a chain could need a round for each link. They
    /// stop once they have changed a function [`MOST_ROUNDS`] times, which keeps their cost linear.
    const RATIONED: Steps = Steps::SPLIT.union(Steps::TRIM).union(Steps::REUSE).union(Steps::FLATTEN);
    /// Those that wait until the steps before them have nothing to do. They look at all of a function each
    /// time, and unrolling judges loops by their size and multiplies what is left to do.
    const PATIENT: Steps = Steps::REUSE.union(Steps::FLATTEN).union(Steps::TRIM).union(Steps::UNROLL);
    /// Those that can use a value that has become known.
    pub const AFTER_NEW_CONSTANTS: Steps = Steps::all();
}

const MOST_ROUNDS: u8 = 32;

/// What one step did to one function.
#[derive(Clone, Copy, Default)]
#[must_use]
pub(super) struct Progress {
    pub changes: usize,
    /// The steps that may now have more to do, which can include this one.
    pub wakes: Steps,
}

impl Progress {
    /// `changes` changes, which wake `wakes` if there are any.
    pub fn new(changes: usize, wakes: Steps) -> Self {
        Progress { changes, wakes: if changes == 0 { Steps::empty() } else { wakes } }
    }
}

/// What the steps know of the module around the function that they work on.
pub(super) struct Facts {
    /// Whether the rules of structured control flow bind.
    pub is_structured: bool,
    pub volatility: Volatility,
    pub summaries: Summaries,
    pub private: PrivateVariables,
}

/// A function, lent out of its module for one step.
pub(super) struct Work<'a, 'c> {
    pub module: &'a mut Module,
    pub function: &'a mut Function,
    pub cx: &'a mut Context<'c>,
    pub facts: &'a mut Facts,
    pub flow: &'a mut Flow,
}

/// The buffers of each step, which serve one function after another.
#[derive(Default)]
struct Scratch {
    promote: promote::Promoter,
    simplify: values::Simplifier,
    propagate: values::Propagator,
    dead: dead::Marker,
    merge: control::Merger,
    /// Made when first needed, and for one module only.
    expanding: Option<Expanding>,
}

/// The same for the steps of `-O`.
#[derive(Default)]
struct Expanding {
    split: split::Splitter,
    trim: lanes::Trimmer,
    reuse: reuse::Reuser,
    unroll: unroll::Unroller,
}

impl Scratch {
    fn expanding(&mut self) -> &mut Expanding {
        self.expanding.get_or_insert_default()
    }

    /// Forgets the module that it has served.
    fn clear(&mut self) {
        self.promote.clear();
        self.simplify.clear();
        self.propagate.clear();
        self.dead.clear();
        self.expanding = None;
    }
}

thread_local! {
    /// The buffers of this thread's last module. Allocating them would be much of the work on a small one.
    static SPARE: Cell<Option<Box<(Flow, Scratch)>>> = const { Cell::new(None) };
}

type Step = fn(&mut Scratch, &mut Work<'_, '_>) -> Progress;

/// The steps in the order in which they take turns.
const STEPS: [(Steps, Builtin, Step); 10] = [
    (Steps::SPLIT, Builtin::SplitAggregates, |scratch, work| scratch.expanding().split.run(work)),
    (Steps::PROMOTE, Builtin::Promote, |scratch, work| scratch.promote.run(work)),
    (Steps::SIMPLIFY, Builtin::Simplify, |scratch, work| scratch.simplify.run(work)),
    (Steps::PROPAGATE, Builtin::Propagate, |scratch, work| scratch.propagate.run(work)),
    (Steps::REMOVE_DEAD, Builtin::RemoveDeadCode, |scratch, work| scratch.dead.run(work)),
    (Steps::MERGE, Builtin::MergeBlocks, |scratch, work| scratch.merge.run(work)),
    (Steps::REUSE, Builtin::Reuse, |scratch, work| scratch.expanding().reuse.run(work)),
    (Steps::FLATTEN, Builtin::FlattenSelections, |_, work| select::flatten_selections(work)),
    (Steps::TRIM, Builtin::TrimLanes, |scratch, work| scratch.expanding().trim.run(work)),
    (Steps::UNROLL, Builtin::Unroll, |scratch, work| scratch.expanding().unroll.run(work)),
];

/// Runs `enabled` on every function that is in use.
pub(super) fn run(module: &mut Module, cx: &mut Context<'_>, enabled: Steps) {
    if std::mem::take(&mut cx.has_new_constants) {
        module
            .functions()
            .iter()
            .for_each(|function| cx.settled[function.id].remove(Steps::AFTER_NEW_CONSTANTS));
    }
    let facts = Facts {
        is_structured: cx.env.features.is_shader(),
        volatility: Volatility::new(module, &cx.env.decorations),
        summaries: Summaries::default(),
        private: PrivateVariables::default(),
    };
    let mut buffers = SPARE.take().unwrap_or_default();
    let (flow, scratch) = &mut *buffers;
    settle_all(&mut Driver { cx, enabled, facts, flow, scratch, rounds: IdMap::default() }, module);
    if module.is_small() {
        flow.clear();
        scratch.clear();
        SPARE.set(Some(buffers));
    }
}

fn settle_all(driver: &mut Driver<'_, '_>, module: &mut Module) {
    let mut graph = CallGraph::new(module);
    // Whether the code has changed since the private variables were last looked at.
    let mut is_news = true;
    loop {
        let order = graph.callees_first();
        // Results flow up the call graph, and then arguments flow down.
        let mut has_changed = false;
        for &index in &order {
            has_changed |= driver.visit(module, &mut graph, index);
        }
        if order.len() > 1 && driver.enabled.contains(Steps::SIMPLIFY) {
            for index in graph.callees_first().into_iter().rev() {
                if graph.bind_arguments(module, index, &mut driver.cx.changes, &driver.facts.volatility) {
                    driver.cx.settled[module.functions[index].id].remove(Steps::AFTER_NEW_CONSTANTS);
                    has_changed |= driver.visit(module, &mut graph, index);
                }
            }
        }
        if has_changed && order.len() > 1 {
            is_news = true;
        } else if (std::mem::take(&mut is_news) || has_changed)
            && driver.facts.private.update(module, &order, &driver.facts.volatility)
        {
            driver.wake_for_private_variables(module, &order);
        } else {
            return;
        }
    }
}

struct Driver<'a, 'c> {
    cx: &'a mut Context<'c>,
    enabled: Steps,
    facts: Facts,
    flow: &'a mut Flow,
    scratch: &'a mut Scratch,
    /// How often the rationed steps have changed each function.
    rounds: IdMap<u8>,
}

impl Driver<'_, '_> {
    /// Settles one function, and tells its callers what they need to know. Says whether it changed.
    fn visit(&mut self, module: &mut Module, graph: &mut CallGraph, index: usize) -> bool {
        let has_changed = module.functions[index].is_editable() && self.settle(module, index);
        if has_changed {
            graph.update(module, index);
        }
        let function = &module.functions[index];
        let Facts { summaries, volatility, .. } = &mut self.facts;
        if graph.is_called(index)
            && (has_changed || !summaries.has(function.id))
            && summaries.update(module, function, volatility)
        {
            for caller in graph.callers(index) {
                self.cx.settled[module.functions[caller].id].remove(Steps::SIMPLIFY | Steps::REMOVE_DEAD);
            }
        }
        has_changed
    }

    fn settle(&mut self, module: &mut Module, index: usize) -> bool {
        let id = module.functions[index].id;
        let (mut has_changed, mut sweeps) = (false, 0usize);
        if !self.cx.settled[id].contains(self.enabled) {
            self.cx.env.enter(Some(id));
        }
        while !self.cx.settled[id].contains(self.enabled) {
            let mut earlier = Steps::empty();
            for (step, pass, run) in STEPS {
                let due = self.enabled - self.cx.settled[id];
                let is_held_up = Steps::PATIENT.contains(step) && due.intersects(earlier);
                earlier |= step;
                if !due.contains(step) || is_held_up {
                    continue;
                }
                // The others would only have to run again. But until a function's variables are
                // promoted, a first sweep would find little.
                let goes_first =
                    (Steps::SPLIT | Steps::PROMOTE).contains(step) && self.cx.changes.begin_sweep(id) == 0;
                // A sweep may find one link of a chain that propagation finds all of.
                let is_overdue = step == Steps::PROPAGATE && sweeps > 3 && sweeps.is_power_of_two();
                if step != Steps::SIMPLIFY && due.contains(Steps::SIMPLIFY) && !goes_first && !is_overdue {
                    continue;
                }
                let is_rationed = Steps::RATIONED.contains(step);
                if is_rationed && self.rounds[id] == MOST_ROUNDS {
                    self.cx.settled[id] |= step;
                    continue;
                }
                sweeps += usize::from(step == Steps::SIMPLIFY);
                let Driver { cx, facts, flow, scratch, .. } = self;
                let changed = cx.measure(pass.name(), |cx| {
                    let progress = module.edit_function(index, |module, function| {
                        run(scratch, &mut Work { module, function, cx, facts, flow })
                    });
                    cx.settled[id] = (cx.settled[id] | step) - progress.wakes;
                    Changed::count(progress.changes)
                });
                if cx.verifier.checks_steps {
                    cx.verifier.check(module, pass.name());
                }
                has_changed |= changed.any();
                if is_rationed && changed.any() {
                    self.rounds[id] += 1;
                }
            }
        }
        has_changed
    }

    fn wake_for_private_variables(&mut self, module: &Module, order: &[usize]) {
        let mut wakes = Steps::empty();
        wakes.set(Steps::REMOVE_DEAD, self.facts.private.has_unread());
        for variable in self.facts.private.constants() {
            self.cx.changes.touch(variable);
            wakes |= Steps::SIMPLIFY;
        }
        order.iter().for_each(|&index| self.cx.settled[module.functions[index].id].remove(wakes));
    }
}
