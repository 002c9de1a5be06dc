//! Terminators: following those that are decided, and copying the others.

use spirv::Op;

use super::choices::Choice;
use super::frames::{Kind, RETURN};
use super::{Abandon, Step, Values, Walk};
use crate::analysis::{Header, Rank, Shape};
use crate::ir::{Block, Id, Inst, InstId};
use crate::passes::rebuild::Tasks;
use crate::passes::rebuild::draft::{Case, Exit, Switch};

impl Walk<'_> {
    pub(super) fn visit_terminator(&mut self, block: &Block) -> Step {
        let (handle, ranks) = (block.terminator(), &self.source.ranks);
        let inst = self.input.inst(handle);
        match inst.op() {
            Op::Branch => self.jump(ranks.rank(inst.id(0))),
            Op::BranchConditional => self.branch(block, [ranks.rank(inst.id(1)), ranks.rank(inst.id(2))]),
            Op::Switch => self.switch(block),
            Op::Return | Op::ReturnValue
                if self.activation().call.is_some() || self.does(Tasks::ONE_RETURN) =>
            {
                let result: Values = inst.ids().map(|id| self.value(id)).collect();
                self.go_to(RETURN, &result)
            }
            // A continue construct has to reach its back edge (§2.11).
            _ if self.meter.is_in_continue => Err(Abandon),
            _ => {
                let candidate = self.translate(inst);
                let end = self.add_unlisted(candidate);
                self.end_block(Exit::End(end));
                Ok(())
            }
        }
    }

    fn jump(&mut self, target: Rank) -> Step {
        if target <= self.rank {
            let edge = self.edge_to(target)?;
            self.end_block(Exit::Jump(edge));
            return Ok(());
        }
        let values = self.values_for(target);
        let has_trailer = self.draft.blocks[self.block].trailer != Id::NONE;
        if has_trailer || !self.does(Tasks::MERGE_BLOCKS) {
            let edge = self.post(target, &values);
            self.end_block(Exit::Jump(edge));
            return Ok(());
        }
        self.go_to(target, &values)
    }

    /// The merge block of the selection that the block at hand is the header of.
    #[inline]
    fn selection_merge(&self) -> Option<Rank> {
        match self.activation().outline.blocks[self.rank].header {
            Header::Selection { merge } => Some(merge),
            _ => None,
        }
    }

    /// Opens a region that ends at `end`, if something needs that block to be a merge block or a case.
    fn open_region_for_breaks(&mut self, end: Rank) -> Step {
        if self.activation().outline.blocks[end].has_breaks {
            self.push_frame(Kind::Region, end)
        } else {
            Ok(())
        }
    }

    fn branch(&mut self, block: &Block, targets: [Rank; 2]) -> Step {
        let model = block.terminator();
        let named = self.input.inst(model).id(0);
        let condition = self.operand(named);
        let outcome = if self.does(Tasks::BRANCHES) { self.truth(condition) } else { None };
        let merge = self.selection_merge();
        let outcome =
            if targets[0] == targets[1] { Some(true) } else { self.test_loop_exit(named, targets, outcome)? };
        if let Some(outcome) = outcome {
            self.has_pruned = true;
            if let Some(merge) = merge {
                self.note_decision(named);
                if self.plan.options.explain && targets[0] != targets[1] {
                    self.explain_branch(model, targets[usize::from(!outcome)]);
                }
                self.open_region_for_breaks(merge)?;
            }
            return self.jump(targets[usize::from(!outcome)]);
        }
        self.end_with_branch(block, condition, targets, model)
    }

    /// Ends the current block with a branch that stays, for the terminator of `block`.
    #[inline]
    fn end_with_branch(&mut self, block: &Block, condition: Id, targets: [Rank; 2], model: InstId) -> Step {
        if let Some(merge) = self.selection_merge() {
            self.push_frame(Kind::Selection(block.insts[block.insts.len() - 2]), merge)?;
        }
        let edges = [self.edge_to(targets[0])?, self.edge_to(targets[1])?];
        self.end_block(Exit::Branch { condition, edges, model });
        Ok(())
    }

    fn switch(&mut self, block: &Block) -> Step {
        let (model, ranks) = (block.terminator(), &self.source.ranks);
        let inst = self.input.inst(model);
        let selector = self.operand(inst.id(0));
        if let Some((condition, targets)) = self.as_branch(model, selector) {
            self.has_pruned = true;
            self.remarks.changes += 1;
            return self.end_with_branch(block, condition, targets, InstId::NONE);
        }
        let (default, cases) = match self.draft.module.int_constant(selector) {
            Some(bits) if self.does(Tasks::BRANCHES) => (self.source.case(model, bits), Vec::new()),
            _ => self.possible_cases(inst, selector),
        };
        if self.does(Tasks::BRANCHES) && cases.iter().all(|&(_, label)| label == default) {
            self.has_pruned = true;
            self.note_decision(inst.id(0));
            if self.plan.options.explain && inst.operands().len() > 2 {
                self.explain_branch(model, ranks.rank(default));
            }
            return self.enter_case(model, ranks.rank(default));
        }
        if let Some(merge) = self.selection_merge() {
            self.push_frame(Kind::Switch(block.insts[block.insts.len() - 2]), merge)?;
        }
        // The last block first, which is the order in which edges are quickest to post.
        let labels = cases.iter().map(|&(_, label)| label).chain([default]);
        let mut targets: Vec<Rank> = labels.map(|label| ranks.rank(label)).collect();
        targets.sort_unstable_by(|a, b| b.cmp(a));
        targets.dedup();
        let way = |label| targets.partition_point(|&other| other > ranks.rank(label));
        let switch = Switch {
            selector,
            edges: targets.iter().map(|&target| self.edge_to(target)).collect::<Step<_>>()?,
            default: way(default),
            cases: cases.into_iter().map(|(literal, label)| Case { literal, way: way(label) }).collect(),
            is_wide: inst.case_width() > 2,
        };
        self.end_block(Exit::Switch(Box::new(switch)));
        Ok(())
    }

    /// The condition and the targets of an `if` that does what the source's `switch` does, if its `selector` is a
    /// choice of two constants, as the tag of an option is.
    fn as_branch(&self, switch: InstId, selector: Id) -> Option<(Id, [Rank; 2])> {
        let Choice { condition, values } =
            self.does(Tasks::REUSE | Tasks::BRANCHES).then(|| self.choice(selector))??;
        let target = |value| {
            Some(self.source.ranks.rank(self.source.case(switch, self.draft.module.int_constant(value)?)))
        };
        let (targets, blocks) = ([target(values[0])?, target(values[1])?], &self.activation().outline.blocks);
        let is_simple = |merge: Rank| !blocks[merge].has_breaks && !blocks[self.rank].has_fallthrough;
        let is_if = targets[0] != targets[1] && self.selection_merge().is_some_and(is_simple);
        (is_if && !self.is_marked_dont_flatten(switch)).then_some((condition, targets))
    }

    /// The default and the cases of the source's `switch`, less those that the range of `selector` rules out. If the
    /// cases cover that range, the last serves as the default too.
    fn possible_cases(&mut self, switch: Inst<'_>, selector: Id) -> (Id, Vec<(u64, Id)>) {
        let (mut default, mut cases) = (switch.id(1), Vec::from_iter(switch.cases()));
        // A conditional fall-through is valid only into a case.
        let may_prune = self.does(Tasks::REUSE | Tasks::BRANCHES)
            && !self.activation().outline.blocks[self.rank].has_conditional_fallthrough;
        let Some(possible) = may_prune.then(|| self.possible_values(selector)).flatten() else {
            return (default, cases);
        };
        let count = cases.len();
        cases.retain(|&(literal, _)| possible.contains(literal));
        if let Some(&(_, last)) =
            cases.last().filter(|_| possible.are_covered(cases.iter().map(|case| case.0)))
        {
            default = if cases.iter().any(|&(_, label)| label == default) { default } else { last };
        }
        if cases.len() != count || default != switch.id(1) {
            self.has_pruned = true;
            self.remarks.changes += 1;
            if self.plan.options.explain && cases.iter().any(|&(_, label)| label != default) {
                self.explain_pruned_cases(switch, count - cases.len(), default != switch.id(1));
            }
        }
        (default, cases)
    }

    /// Goes to the one case of a switch that is taken.
    fn enter_case(&mut self, switch: InstId, case: Rank) -> Step {
        let outline = self.activation().outline;
        if let (Shape::Structured, Some(merge)) = (outline.shape, self.selection_merge()) {
            if !outline.blocks[self.rank].has_conditional_fallthrough {
                self.open_region_for_breaks(merge)?;
            } else {
                // Falling through on a condition is a break from the case before. That makes a selection, of
                // which the way to the merge block is a break in its turn.
                self.push_frame(Kind::Region, merge)?;
                let cases = self.input.inst(switch).targets().map(|label| self.source.ranks.rank(label));
                let mut later: Vec<Rank> = cases.filter(|&other| case < other && other < merge).collect();
                later.sort_unstable();
                later.dedup();
                later.into_iter().rev().try_for_each(|end| self.open_region_for_breaks(end))?;
            }
        }
        self.jump(case)
    }
}
