//! The ranges of blocks that the walk is inside, and what happens at the end of each.

use super::{Abandon, Step, Walk};
use crate::analysis::Rank;
use crate::ir::InstId;
use crate::passes::rebuild::draft::{BlockId, Construct, EdgeId};

/// The target of a return from an inlined call. It follows every block.
pub(super) const RETURN: Rank = Rank::from_raw_unchecked(u32::MAX);

/// How deep constructs may nest (§2.17).
pub(super) const DEEPEST: u32 = 1023;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An `if` that stays, with its merge instruction in the source.
    Selection(InstId),
    /// A switch that stays.
    Switch(InstId),
    /// A decided selection, a case of one, or the body of one trip of an unrolled loop.
    Region,
    /// The last of [`Walk::loops`], rolled or unrolled.
    Loop,
    /// The part of a rolled loop before its continue target.
    LoopBody,
    /// The last of [`Walk::activations`].
    Call,
    /// A function whose returns are to become one.
    Body,
}

/// The blocks of the source from `start` up to `end`.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub kind: Kind,
    pub start: Rank,
    pub end: Rank,
    /// The block of the draft in which it begins.
    pub block: BlockId,
    /// The edges from this one on come from inside it.
    pub first_edge: EdgeId,
    /// Whether it is a construct of the draft, or may become one.
    nests: bool,
}

impl Walk<'_> {
    /// Opens a frame from the block at hand up to `end`.
    #[inline]
    pub(super) fn push_frame(&mut self, kind: Kind, end: Rank) -> Step {
        let outline = self.activation().outline;
        let nests = outline.shape == crate::analysis::Shape::Structured
            && kind != Kind::LoopBody
            && (kind != Kind::Call || outline.returns_early);
        let first_edge = self.draft.edges.next_idx();
        self.frames.push(Frame { kind, start: self.rank, end, block: self.block, first_edge, nests });
        self.meter.nesting += u32::from(nests);
        if self.meter.nesting > DEEPEST { Err(Abandon) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn pop_frame(&mut self) -> Option<Frame> {
        self.frames.pop().inspect(|frame| self.meter.nesting -= u32::from(frame.nests))
    }

    /// Closes the innermost frame, all of whose blocks have been visited.
    pub(super) fn close_frame(&mut self) -> Step {
        let frame = self.frames[self.frames.len() - 1];
        let values = match frame.kind {
            Kind::Selection(model) | Kind::Switch(model) => {
                let (merge, values) = self.make_merge_block(&frame, frame.end)?;
                self.draft.blocks[frame.block].construct =
                    Some(Construct { merge, continue_target: None, model });
                values
            }
            Kind::Region => self.close_region(&frame, frame.end)?,
            Kind::LoopBody => self.close_loop_body(&frame)?,
            Kind::Loop => return self.close_loop(&frame),
            Kind::Body => return self.close_body(&frame),
            Kind::Call => {
                return match self.close_region(&frame, RETURN)? {
                    Some(values) => self.return_to_caller(&values),
                    None => self.end_call().map(drop),
                };
            }
        };
        self.pop_frame();
        values.map_or(Ok(()), |values| self.go_to(frame.end, &values))
    }
}
