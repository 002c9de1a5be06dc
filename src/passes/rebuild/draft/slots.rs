//! The variables whose accesses the draft follows, and the places inside them.

use super::BlockId;
use crate::analysis::{Members, StoreDepths};
use crate::ir::Id;

index_type! {
    /// One lifetime of a variable. Each copy of a function has its own.
    VariableId;
    /// A variable, or a member of one that constant indices lead to.
    SlotId;
}

impl SlotId {
    /// The slot of what is not a pointer, or points to other memory.
    pub const NONE: SlotId = SlotId::from_raw_unchecked(0);
}

/// A `Function`, `Private` or `Workgroup` variable, or a pointer parameter that is only read.
pub(in crate::passes::rebuild) struct Variable {
    pub node: Id,
    pub slot: SlotId,
    /// Whether nothing can change it but through a pointer that we see to lead there.
    pub is_tracked: bool,
    /// Whether something has had to read it from memory.
    pub is_loaded: bool,
    /// Whether it is written anywhere.
    pub is_written: bool,
    /// What it holds before the first store, if that is defined.
    pub initializer: Id,

    pub depths: StoreDepths,
    /// The block in which the copy of the function that it belongs to begins.
    pub owner: BlockId,
    /// Its `DebugDeclare`, if any.
    pub declaration: Id,
    /// The first node that is newer than its last write.
    pub written_at: Id,
}

/// A place in a variable.
#[derive(Clone, Copy)]
pub(in crate::passes::rebuild) struct Slot {
    pub variable: VariableId,
    /// The slot of which this one is member `index`.
    pub parent: SlotId,
    pub index: u32,
    /// The number of indices that lead to it.
    pub depth: u8,
    pub ty: Id,
    /// The members of the variable that it overlaps.
    pub members: Members,
}

impl Slot {
    pub(super) const NONE: Slot = Slot {
        variable: VariableId::from_raw_unchecked(u32::MAX),
        parent: SlotId::NONE,
        index: 0,
        depth: 0,
        ty: Id::NONE,
        members: Members::NONE,
    };
}
