//! The walk: one pass forward over the live code of a [`Source`], which builds a [`Draft`].
//!
//! It is a partial evaluator. A table maps each id of the source to the node that stands for it. Each
//! instruction is looked up in that table and put to the rules on its way out; a load from a local variable
//! gives what was stored; a decided branch never visits its other arm. Inlining and unrolling are the same
//! walk, entered again with other arguments or with the next trip's values.
//!
//! # Terms
//!
//! - An *activation* is one visit to a function: its own, or that for one inlined call.
//! - A *frame* is a range of the source's blocks that the walk is inside. It is closed when the walk has
//!   passed its last block.
//! - A *region* is a frame that has no construct in the draft so far: a decided switch, an inlined call, an
//!   unrolled loop or one of its trips. It gets one only if the branches that leave it turn out to need it.
//! - An *attempt* is work that can be rolled back to a checkpoint. Unrolling and inlining are attempts, so
//!   the size of a copy is measured and not forecast.
//!
//! Nothing here recurses on the nesting of the source.

mod attempts;
mod branches;
mod calls;
mod choices;
mod conditions;
mod contents;
mod debug_info;
mod edges;
mod emit;
mod explain;
mod fast_path;
mod forecast;
mod frames;
mod functions;
mod globals;
mod in_place;
mod instructions;
mod joins;
mod known_loads;
mod loop_constants;
mod loops;
mod memory;
mod numbering;
mod open_loop;
mod phis;
mod ranges;
mod regions;
mod trie;
mod unroll;
mod variables;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::draft::{BlockId, Draft, EdgeId, Position};
use super::remarks::Remarks;
use super::{Plan, Source, Tasks};
use crate::analysis::{FunctionEffects, FunctionIndex, Outline, Rank};
use crate::ir::{Function, Id, IdMap, Module};

pub(super) use calls::{FRAME_SIZE, TRIVIAL};

/// The values that one edge gives to the phis of its target.
type Values = SmallVec<[Id; 4]>;

/// The innermost attempt cannot be finished, or is not worth it.
struct Abandon;

type Step<T = ()> = Result<T, Abandon>;

/// A place in the function of the current activation.
#[derive(Clone, Copy)]
struct Cursor {
    rank: Rank,
    /// A position among the block's instructions.
    at: usize,
}

/// One visit to a function.
struct Activation<'s> {
    index: FunctionIndex,
    function: &'s Function,
    outline: &'s Outline,
    effects: &'s FunctionEffects,
    /// The block in which it begins.
    entry: BlockId,
    /// Where its part begins of the pending edges, of the open loops, and of the local variables.
    first_pending: usize,
    first_loop: usize,
    first_local: usize,
    /// The call that it is inlined for.
    call: Option<calls::Inlined>,
}

/// What a walk leaves.
pub(super) struct Walked {
    pub draft: Draft,
    /// The node that stands for each id of the source, or last stood for it.
    pub values: IdMap<Id>,
    pub remarks: Remarks,
    /// How many instructions it has visited.
    pub work: usize,
}

struct Walk<'s> {
    source: &'s Source<'s>,
    /// The source's module.
    input: &'s Module,
    plan: &'s Plan<'s>,
    /// Those of the plan's tasks that the function at hand allows.
    tasks: Tasks,
    draft: Draft,
    values: IdMap<Id>,
    remarks: Remarks,

    /// The block that is being filled.
    block: BlockId,
    /// What the variables hold at its end.
    state: contents::State,
    position: Position,
    /// The block of the source that is being visited.
    rank: Rank,
    /// Where to go on, if the current block has not been ended.
    cursor: Option<Cursor>,
    /// The innermost is last.
    activations: Vec<Activation<'s>>,
    frames: Vec<frames::Frame>,
    loops: Vec<open_loop::OpenLoop>,
    pending: Vec<edges::Pending>,
    arrivals: IndexVec<EdgeId, edges::Arrival>,
    /// The values that edges carry.
    arguments: Vec<Id>,
    /// The variables of the source that the activations have given nodes.
    locals: Vec<Id>,

    /// The variables that have been read from memory, each with the node from which on that holds.
    first_loads: Vec<(Id, super::draft::VariableId)>,

    meter: attempts::Meter,
    queue: functions::Queue,
    verdicts: open_loop::Verdicts,
    tries: forecast::Tries,
    contents: contents::Contents,
    numbering: numbering::Numbering,
    memory: memory::Memory,
    conditions: conditions::Conditions,
    causes: explain::Causes,
    /// Whether the plan asks for nothing that the [`fast_path`] leaves out.
    has_fast_path: bool,
    /// Whether some results need more than an entry in `values`.
    has_special_results: bool,
    /// Whether a handle has been made that only its own block may use.
    has_handles: bool,
    /// Whether some code of the function that is being walked may have been left out.
    has_pruned: bool,
}

/// Walks the functions that `plan` keeps.
pub(super) fn walk<'s>(source: &'s Source<'s>, plan: &'s Plan<'s>) -> Walked {
    let input = &*source.module;
    let mut walk = Walk {
        source,
        input,
        plan,
        tasks: plan.tasks,
        draft: Draft::new(source, plan.options.fast_math),
        values: IdMap::new(input.dense_bound()),
        remarks: Remarks::default(),
        block: BlockId::GLOBAL,
        state: contents::State::default(),
        position: Position::default(),
        rank: Rank::ENTRY,
        cursor: None,
        activations: Vec::new(),
        frames: Vec::with_capacity(16),
        loops: Vec::new(),
        pending: Vec::with_capacity(16),
        arrivals: IndexVec::with_capacity((source.size / 3 + 8).min(1 << 10)),
        arguments: Vec::with_capacity(64),
        locals: Vec::with_capacity(64),
        first_loads: Vec::new(),
        meter: attempts::Meter::new(source, plan),
        queue: functions::Queue::new(source),
        verdicts: Default::default(),
        tries: Default::default(),
        contents: Default::default(),
        numbering: numbering::Numbering::new(source, plan),
        memory: memory::Memory::new(source, plan),
        conditions: Default::default(),
        causes: Default::default(),
        has_fast_path: plan.known.is_none() && !plan.options.explain,
        has_special_results: false,
        has_handles: false,
        has_pruned: false,
    };
    walk.import_roots();
    walk.visit_functions();
    if let Some(reads) = plan.reads.filter(|_| !plan.assignments.is_empty()) {
        reads.borrow_mut().note_constants(source, &walk.values);
    }
    Walked { draft: walk.draft, values: walk.values, remarks: walk.remarks, work: walk.meter.work }
}

impl<'s> Walk<'s> {
    #[inline]
    fn does(&self, task: Tasks) -> bool {
        self.tasks.contains(task)
    }

    #[inline]
    fn activation(&self) -> &Activation<'s> {
        self.activations.last().expect("the walk is in a function")
    }

    /// The node that stands for an id of the source.
    #[inline(always)]
    fn value(&mut self, id: Id) -> Id {
        match self.values[id] {
            Id::NONE => self.import(id),
            node => node,
        }
    }

    /// Visits the blocks of a function in structured order, from the cursor on.
    fn run(&mut self) -> Step {
        loop {
            let step = match self.cursor.take() {
                Some(cursor) => self.visit_block(cursor),
                None => match (self.frames.last(), self.next_pending()) {
                    (Some(frame), next) if next.is_none_or(|next| frame.end <= next) => self.close_frame(),
                    (_, Some(next)) => self.enter_pending(next),
                    (_, None) => return Ok(()),
                },
            };
            if step.is_err() {
                self.abandon_attempt()?;
            }
        }
    }
}
