//! The order of the globals: that of the source, but that each comes before whatever needs it.

use spirv::Op;

use super::write::Writer;
use crate::analysis::Marks;
use crate::ir::{Id, InstId};
use crate::passes::rebuild::draft::{BlockId, Flags, PerNode};

/// Where a global stands: twice its handle in the source, which leaves room before each.
type Key = u32;

impl Writer<'_> {
    pub(super) fn write_globals(&mut self) {
        let (source, draft) = (self.source, self.draft);
        let mut keys = PerNode::new(draft, Key::MAX);
        let mut globals = Vec::with_capacity(self.layout.globals.len());
        for &node in &self.layout.globals {
            let (origin, (first, last)) = (draft[node].origin, source.globals);
            let handle = source.module.def_id(origin);
            if (first..=last).contains(&handle) {
                keys[node] = 2 * handle.0;
                globals.push(node);
            } else if origin == Id::NONE && node > crate::passes::rebuild::draft::Draft::CANDIDATE {
                globals.push(node);
            } else {
                keys[node] = 0;
            }
        }
        let mut pending = globals.clone();
        pending.reverse();
        while let Some(user) = pending.pop() {
            let (key, inst) = (keys[user], draft.inst(user));
            let is_forward = draft[user].flags.contains(Flags::FORWARD);
            let mut precede = |operand: Id| {
                // An operand is older than its user, and so wins a tie, unless it was put in afterwards.
                let before = if operand < user { key } else { key.saturating_sub(1) };
                let may_follow = is_forward
                    && (draft.op(operand).is_type()
                        || draft.inst(operand).operands().len() > 2
                        || draft.op(operand) == Op::Variable);
                if keys[operand] > before
                    && !may_follow
                    && draft[operand].block == BlockId::GLOBAL
                    && operand != Id::NONE
                {
                    keys[operand] = before;
                    pending.push(operand);
                }
            };
            precede(inst.ty());
            inst.visit_ids(&mut precede);
            if source.marks(draft[user].origin).contains(Marks::NAMES_IDS) {
                source.ids_in_decorations(draft[user].origin).for_each(|id| precede(self.values[id]));
            }
        }
        let mut globals: Vec<u64> =
            globals.iter().map(|&it| u64::from(keys[it]) << 32 | u64::from(it.0)).collect();
        globals.sort_unstable();
        if self.is_canonical {
            self.order_canonically(&mut globals);
        }
        let mut statements = source.roots.statements.iter().copied().peekable();
        for entry in globals {
            while let Some(statement) = statements.next_if(|it| 2 * u64::from(it.0) < entry >> 32) {
                self.write_statement(statement);
            }
            self.write_node(Id(entry as u32));
        }
        statements.for_each(|statement| self.write_statement(statement));
    }

    /// Writes a global that defines nothing.
    fn write_statement(&mut self, handle: InstId) {
        let inst = self.source.module.inst(handle);
        if inst.op() != Op::TypeForwardPointer || self.is_written(inst.id(0)) {
            self.copy(inst);
        }
    }
}
