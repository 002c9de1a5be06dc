//! Cuts blocks at the chosen calls, and puts a copy of the callee in each gap.

use spirv::Op;

use super::plan::{self, Plan};
use super::scopes::{Position, Relocation};
use super::{Inliner, returns};
use crate::analysis::Marks;
use crate::grammar::Effect;
use crate::ir::{Block, Function, Id, IdMap, IdSet, InstId, Module, Type};
use crate::passes::carry;
use crate::passes::values::restrictions;

/// A stretch of the function being built.
enum Piece {
    Block(Block),
    Gap(Gap),
}

/// The place of a call.
struct Gap {
    call: InstId,
    /// The label that the body starts with, and the one that it goes on to.
    entry: Id,
    next: Id,
    position: Position,
}

#[derive(Default)]
pub(super) struct Pieces {
    /// The next is last.
    pending: Vec<Piece>,
    /// For a block that was cut, the part that has its terminator.
    tails: IdMap<Id>,
}

impl Pieces {
    /// Puts `blocks` before all that is pending.
    fn push(&mut self, module: &mut Module, calls: &IdSet, blocks: Vec<Block>) {
        let start = self.pending.len();
        for block in blocks {
            if block.insts.iter().any(|&inst| calls.contains(module.inst(inst).result())) {
                self.cut(module, calls, block);
            } else {
                self.pending.push(Piece::Block(block));
            }
        }
        self.pending[start..].reverse();
    }

    fn cut(&mut self, module: &mut Module, calls: &IdSet, mut block: Block) {
        // The back edge leads to the first part, so that one has to head the loop.
        let loop_merge = block.merge(module).filter(|&merge| module.inst(merge).op() == Op::LoopMerge);
        let is_own_latch = module.inst(block.terminator()).targets().any(|target| target == block.label);
        if loop_merge.is_some() {
            block.insts.remove(block.insts.len() - 2);
        }
        let (mut part, mut position, mut merge) =
            (Block { label: block.label, insts: Vec::new() }, Position::default(), loop_merge);
        for inst in block.insts {
            if !calls.contains(module.inst(inst).result()) {
                position.pass(module, inst);
                part.insts.push(inst);
                continue;
            }
            let (entry, next) = (module.create_label(), module.create_label());
            part.insts
                .extend(merge.take().into_iter().chain([module.create_statement(Op::Branch, &[entry.0])]));
            let done = std::mem::replace(&mut part, Block { label: next, insts: position.restate(module) });
            self.pending.extend([Piece::Block(done), Piece::Gap(Gap { call: inst, entry, next, position })]);
        }
        if let Some(merge) =
            loop_merge.filter(|&merge| is_own_latch && module.inst(merge).id(1) == block.label)
        {
            module.set_word(merge, 1, part.label.0);
        }
        self.tails[block.label] = part.label;
        self.pending.push(Piece::Block(part));
    }
}

impl Inliner<'_, '_> {
    /// Inlines the chosen calls of `function`, and those that they bring. Says how many.
    pub(super) fn expand(&mut self, plan: &mut Plan, pieces: &mut Pieces, function: &mut Function) -> usize {
        let (mut variables, mut count) = (Vec::new(), 0);
        pieces.push(self.module, &plan.calls, std::mem::take(&mut function.blocks));
        while let Some(piece) = pieces.pending.pop() {
            match piece {
                Piece::Block(block) => function.blocks.push(block),
                Piece::Gap(gap) => {
                    let blocks = self.fill(plan, &gap, &mut variables);
                    pieces.push(self.module, &plan.calls, blocks);
                    count += 1;
                }
            }
        }
        function.blocks[0].insts.splice(0..0, variables);
        let mut has_sampled_images = false;
        for inst in function.body() {
            match self.module.inst(inst).op() {
                Op::Phi => _ = self.module.map_ids(inst, |id| pieces.tails[id].get().unwrap_or(id)),
                op => has_sampled_images |= op == Op::SampledImage,
            }
        }
        if has_sampled_images {
            self.flow.invalidate();
            self.flow.update(self.module, function);
            self.crossings.rebuild(self.module, function, &self.flow.cfg);
            self.crossings.all.retain(|each| self.module.def(each.value).op() == Op::SampledImage);
            carry::carry(self.module, self.cx, function, &self.crossings.all);
        }
        count
    }

    /// The blocks that take the place of a call. Their variables go to `variables`.
    fn fill(&mut self, plan: &mut Plan, gap: &Gap, variables: &mut Vec<InstId>) -> Vec<Block> {
        let body = &plan.bodies[&self.module.inst(gap.call).id(0)];
        self.copier.reset();
        self.copier.bind(body.blocks[0].label, gap.entry);
        let arguments = self.bind_parameters(body, gap.call);
        let mut blocks = self.copier.copy(self.module, self.cx, &body.blocks);
        plan::follow(&mut plan.calls, self.module, body, &self.copier);
        plan.calls.remove(self.module.inst(gap.call).result());
        let mut relocation = Relocation::new(gap.position);
        for block in &mut blocks {
            block.insts.retain_mut(|inst| match self.module.inst(*inst) {
                debug if debug.effect() == Effect::Describes => relocation.apply(self.module, *inst),
                variable if matches!(variable.op(), Op::Variable | Op::UntypedVariableKHR) => {
                    variables.push(*inst);
                    take_initializer(self.module, *inst).map(|store| *inst = store).is_some()
                }
                _ => true,
            });
            if returns::is_return(self.module.inst(block.terminator())) {
                self.return_from(block, gap);
            }
        }
        blocks[0].insts.splice(0..0, arguments);
        blocks
    }

    /// Has the next copy of `body` use the arguments of `call`. Gives the instructions that shield
    /// those that cannot stand wherever their parameter does.
    fn bind_parameters(&mut self, body: &Function, call: InstId) -> Vec<InstId> {
        let mut shields = Vec::new();
        for (nth, &parameter) in body.params.iter().enumerate() {
            let (parameter, mut argument) =
                (self.module.inst(parameter).result(), self.module.inst(call).id(1 + nth));
            if self.cx.env.decorations.marks(parameter).contains(Marks::NON_UNIFORM)
                || restrictions::may_be_forbidden(self.module, &self.cx.env.features, argument)
            {
                let (shield, id) =
                    carry::stand_in(self.module, self.cx, parameter, Op::CopyObject, &[argument.0]);
                shields.push(shield);
                argument = id;
            }
            self.copier.bind(parameter, argument);
        }
        shields
    }

    /// Turns the return that ends `block` into a branch, and the call into a copy of its value.
    fn return_from(&mut self, block: &mut Block, gap: &Gap) {
        let (terminator, call) = (block.terminator(), self.module.inst(gap.call));
        let (ty, result) = (call.ty(), call.result());
        if self.module.ty(ty) != Type::Void {
            let value = self.module.inst(terminator).ids().next();
            let value = value.unwrap_or_else(|| self.module.undef(ty));
            self.module.rewrite(gap.call, Op::CopyObject, &[value.0]);
            self.cx.changes.touch(result);
            block.insts.insert(block.insts.len() - 1, gap.call);
        }
        self.module.rewrite(terminator, Op::Branch, &[gap.next.0]);
    }
}

/// Takes the initializer off a variable, and gives the store that does its work on every call.
fn take_initializer(module: &mut Module, handle: InstId) -> Option<InstId> {
    let variable = module.inst(handle);
    let (op, id) = (variable.op(), variable.result());
    let (kept, &[initializer]) =
        variable.operands().split_at_checked(if op == Op::Variable { 1 } else { 2 })?
    else {
        return None;
    };
    let kept = kept.to_vec();
    module.rewrite(handle, op, &kept);
    Some(module.create_statement(Op::Store, &[id.0, initializer]))
}
