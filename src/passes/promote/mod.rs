//! Turns function variables into SSA values, after Cytron and others, "Efficiently Computing Static
//! Single Assignment Form and the Control Dependence Graph".
//!
//! The unit is the *slot*: a part of a variable that is loaded or stored as a whole, and lies in no
//! larger such part. So an array that is only reached through constant indices falls apart into
//! its elements, and a member can be promoted while another is indexed at run time. An access to
//! less than a slot becomes an extract or an insert. A slot that is only read at run-time indices
//! keeps its stores, and loses its other loads if that takes no phi and no insert.
//!
//! A load becomes an `OpCopyObject`, which keeps its id and decorations until the next sweep
//! forwards it. The variable itself is left for dead code removal.

mod accesses;
mod placement;
mod rename;

use super::settle::{Progress, Steps, Work};

#[derive(Default)]
pub(super) struct Promoter {
    accesses: accesses::Accesses,
    placement: placement::Placement,
    renamer: rename::Renamer,
}

impl Promoter {
    /// Forgets the module that it has worked on.
    pub fn clear(&mut self) {
        self.placement.clear();
    }

    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        let has_slots = self.accesses.find(work);
        self.accesses.tables.iter().for_each(|&table| work.facts.private.add_table(work.module, table));
        if !has_slots {
            return Progress::default();
        }
        work.flow.update(work.module, work.function);
        work.flow.update_dominators();
        self.placement.place(work, &mut self.accesses);
        let promoted = self.accesses.slots.iter().filter(|slot| slot.is_promoted).count();
        if promoted != 0 {
            self.renamer.run(work, &self.accesses, &mut self.placement);
        }
        Progress::new(promoted, Steps::all() - Steps::PROMOTE)
    }
}
