//! What the walk holds of a loop that it is inside, be that [rolled](super::loops) or [unrolled](super::unroll).

use rustc_hash::FxHashMap;

use super::Values;
use super::attempts::{Checkpoint, Mark};
use super::edges::Edges;
use super::forecast::Pace;
use crate::analysis::{LoopIndex, Rank};
use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, SlotId};

/// A loop of the source that the walk is inside.
pub(super) struct OpenLoop {
    pub index: LoopIndex,
    pub header: Rank,
    /// Right before the loop.
    pub start: Checkpoint,
    /// What its phis get on the way in.
    pub entry: Values,
    pub back_edges: Edges,
    pub form: Form,
}

pub(super) enum Form {
    Rolled(Rolled),
    Unrolled(Unrolling),
}

#[derive(Default)]
pub(super) struct Rolled {
    pub header: Option<BlockId>,
    pub continue_target: Option<BlockId>,
    pub carried: Vec<Carried>,
    /// Whether this walk of it has led to the verdict that an inner loop leaves something in memory.
    pub has_inner_verdict: bool,
    /// For ids of the source, the nodes that stood for them on breaks and continues, oldest first.
    pub superseded: FxHashMap<Id, Values>,
    /// Whether the branch back to the header is decided against.
    pub never_repeats: bool,
    /// Whether it has a first test, and that stays.
    pub keeps_first_test: bool,
    /// Whether unrolling it for a single trip has been tried.
    pub has_tried_one_trip: bool,
    /// How large it is when unrolled, if that is to be weighed against this form.
    pub unrolled_form: Option<UnrolledForm>,
    /// Why it is not unrolled, if a hint asks for that.
    pub unmet_hint: Option<&'static str>,
    /// The same, hint or no hint, if that has been tried.
    pub obstacle: Option<&'static str>,
}

/// A value that goes round a loop.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    /// Its phi, or [`Id::NONE`] if it is assumed to keep its first value.
    pub phi: Id,
    pub first: Id,
    pub carrier: Carrier,
}

/// What gives a carried value on the back edges.
#[derive(Clone, Copy)]
pub(super) enum Carrier {
    /// This phi of the source, which is the header's `nth`.
    Phi {
        origin: Id,
        nth: usize,
    },
    Slot(SlotId),
    /// This member of another carried value, given by its phi.
    Member {
        of: Id,
        path: MemberPath,
    },
}

/// The indices that lead to a member.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct MemberPath {
    indices: [u32; MemberPath::LONGEST],
    len: usize,
}

impl MemberPath {
    pub const LONGEST: usize = 4;

    pub fn new(indices: &[u32]) -> Self {
        let mut path = MemberPath { len: indices.len(), ..MemberPath::default() };
        path.indices[..indices.len()].copy_from_slice(indices);
        path
    }

    pub fn indices(&self) -> &[u32] {
        &self.indices[..self.len]
    }
}

/// What an earlier walk of a loop has found out about a carried value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It may keep a constant that it starts with.
    Keeps,
    Varies,
    /// The loop leaves something unknown in its slot, so it is better loaded where it is needed.
    InMemory,
}

/// By the loop's label, the phi or variable in the source, and a hash of the indices.
pub(super) type Verdicts = FxHashMap<(Id, Id, u32), Verdict>;

impl OpenLoop {
    pub fn is_rolled(&self) -> bool {
        matches!(self.form, Form::Rolled(_))
    }
}

/// Why a loop is being unrolled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// To see whether its first test ends it, or its second.
    Probe,
    /// It has been found never to repeat.
    OneTrip,
    /// To be rid of it, if that is worth the size.
    Complete { is_hinted: bool },
    /// It has been found to be worth this much growth.
    Chosen { is_hinted: bool, growth: usize },
}

pub(super) struct Unrolling {
    pub goal: Goal,
    /// How many have been finished.
    pub trips: usize,
    /// Where this trip began.
    pub trip: Mark,
    /// The size of all the trips, and of the largest.
    pub size: usize,
    pub largest: usize,
    /// How many decisions the first trip made.
    pub first_decisions: usize,
    /// How far its counter had to go at first, and how it has gone since.
    pub distance: u128,
    pub pace: Pace,
    pub reason: &'static str,
}

/// A loop as it would be when unrolled.
#[derive(Clone, Copy)]
pub(super) struct UnrolledForm {
    pub size: usize,
    pub allowance: usize,
    pub is_hinted: bool,
}
