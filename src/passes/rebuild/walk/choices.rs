//! Values that a condition chooses: selects, and the phis after an `if`.
//!
//! Where the condition is known, so is the choice. That is how the payload of a tagged value is seen behind the test of
//! its tag, and how a short-circuit `&&` says something of both its sides.

use spirv::Op;

use super::Walk;
use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, EdgeId, Exit, Flags};

/// Through how many choices, one behind the other, a value is followed.
const DEEPEST: usize = 4;

/// `condition ? values[0] : values[1]`.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub condition: Id,
    pub values: [Id; 2],
}

impl Choice {
    /// The value for this outcome of the condition.
    pub fn on(self, outcome: bool) -> Id {
        self.values[usize::from(!outcome)]
    }
}

impl Walk<'_> {
    /// The node to use in the current block for an id of the source.
    #[inline(always)]
    pub(super) fn operand(&mut self, id: Id) -> Id {
        let node = self.value(id);
        self.chosen(self.block, node)
    }

    /// What `node` is in `block`, by the branches that lead there.
    #[inline(always)]
    pub(super) fn chosen(&mut self, block: BlockId, node: Id) -> Id {
        let may_be_chosen =
            self.conditions.are_any_known() && matches!(self.draft.op(node), Op::Phi | Op::Select);
        if may_be_chosen { self.follow_choices(block, node) } else { node }
    }

    #[inline(never)]
    fn follow_choices(&mut self, block: BlockId, mut node: Id) -> Id {
        for _ in 0..DEEPEST {
            let Some(outcome) = self.condition_of(node).and_then(|it| self.assumed(block, it)) else { break };
            let Some(value) = self.choice(node).map(|choice| choice.on(outcome)) else { break };
            let is_number = matches!(
                self.draft.op(self.draft.type_of(node)),
                Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector
            );
            if !is_number
                || self.draft.type_of(value) != self.draft.type_of(node)
                || !self.allows_new_use_of(value)
            {
                break;
            }
            if !self.draft.is_available(value, block) {
                self.draft[node].flags |= Flags::DECIDED_LATER;
                break;
            }
            self.remarks.changes += 1;
            if let Some(origin) = self.draft[node].origin.get().filter(|_| self.plan.options.explain) {
                let stated = (self.input.def(origin), self.position);
                self.remarks.explain_source(&self.draft, self.input, stated, "branch-condition", value);
            }
            node = value;
        }
        node
    }

    /// The condition of `node`, if that may be a choice. It is quick to tell.
    #[inline]
    fn condition_of(&self, node: Id) -> Option<Id> {
        let (draft, inst) = (&self.draft, self.draft.inst(node));
        match inst.op() {
            Op::Select => Some(inst.id(0)),
            Op::Phi => match draft.blocks[draft.blocks[draft[node].block].dominator].exit {
                Exit::Branch { condition, .. } => Some(condition),
                _ => None,
            },
            _ => None,
        }
    }

    /// What `node` chooses between, if it is exactly one of two values.
    pub(super) fn choice(&self, node: Id) -> Option<Choice> {
        let (draft, inst) = (&self.draft, self.draft.inst(node));
        let choice = match (inst.op(), inst.operands()) {
            (Op::Select, &[condition, a, b]) => Choice { condition: Id(condition), values: [Id(a), Id(b)] },
            (Op::Phi, &[a, _, b, _]) => self.choice_at(draft[node].block, [Id(a), Id(b)])?,
            _ => return None,
        };
        let is_plain = draft.marks(node).is_empty() && draft.op(choice.condition) != Op::Undef;
        is_plain.then(|| Choice { values: choice.values.map(|it| draft.resolve(it)), ..choice })
    }

    /// The choice between `inputs`, which come by the two edges into `block`, if one branch decides between those.
    pub(super) fn choice_at(&self, block: BlockId, inputs @ [a, b]: [Id; 2]) -> Option<Choice> {
        let draft = &self.draft;
        let Exit::Branch { condition, edges, .. } = draft.blocks[draft.blocks[block].dominator].exit else {
            return None;
        };
        let follows = |way: EdgeId, side: EdgeId| {
            let arm = draft.edges[side].to.filter(|&arm| draft.blocks[arm].predecessors.len() == 1);
            way == side || arm.is_some_and(|arm| draft.dominates(arm, draft.edges[way].from))
        };
        let [first, second] = draft.blocks[block].predecessors[..] else { return None };
        let side = [0, 1]
            .into_iter()
            .find(|&side| follows(first, edges[side]) && follows(second, edges[1 - side]))?;
        Some(Choice { condition, values: if side == 0 { inputs } else { [b, a] } })
    }
}
