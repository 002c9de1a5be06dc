//! What an editor can be asked.

use spirv::{Decoration, Op};

use super::{Editor, Home};
use crate::analysis::{BlockIndex, Decorations, Flow};
use crate::fold::Value;
use crate::grammar::Effect;
use crate::ir::{Id, InstId, Type};

/// One decoration of an id, stated directly or through a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decorated {
    /// The annotation that states it.
    pub inst: InstId,
    /// `None` if it is newer than [`Decoration`].
    pub kind: Option<Decoration>,
    /// The member of a struct that it applies to.
    pub member: Option<u32>,
    /// The words after the decoration.
    pub parameters: Vec<u32>,
}

impl Editor<'_> {
    /// The instructions with this opcode, in the order of the module.
    pub fn find(&self, op: Op) -> Vec<InstId> {
        self.module.instructions().filter(|&inst| self.module.inst(inst).opcode() == op as u16).collect()
    }

    /// The instructions that name `id`, as an operand or as their type, each once. Names and decorations of it
    /// are among them.
    pub fn uses(&mut self, id: Id) -> Vec<InstId> {
        self.index();
        let (Some(index), module) = (&mut self.index, &*self.module) else { return Vec::new() };
        let Some(users) = index.users.get_mut(&id) else { return Vec::new() };
        // An edit only adds to the lists, so those that have stopped being users drop out here.
        let names =
            |user| module.inst(user).ty() == id || module.inst(user).ids().any(|operand| operand == id);
        users.retain(|user| index.homes.contains_key(user) && names(*user));
        users.sort_unstable();
        users.dedup();
        users.to_vec()
    }

    /// Those of its [uses](Self::uses) that do something with `id`: not names, decorations, interface lists or
    /// debug information.
    pub fn consumers(&mut self, id: Id) -> Vec<InstId> {
        let mut users = self.uses(id);
        users.retain(|&user| {
            let inst = self.module.inst(user);
            inst.op() != Op::EntryPoint && inst.effect() != Effect::Describes && !self.annotates(user, id)
        });
        users
    }

    /// The instructions of the block `label`, up to and including its terminator.
    pub fn block(&mut self, label: Id) -> &[InstId] {
        let Ok((function, block, _)) = self.locate(self.module.def_id(label)) else { return &[] };
        &self.module.functions[function].blocks[block].insts
    }

    /// The type of the value `id`.
    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.module.type_of(id).get()
    }

    /// What the type `ty` is.
    pub fn ty(&self, ty: Id) -> Type<'_> {
        self.module.ty(ty)
    }

    /// The value of `id`, if it is a constant that cannot be specialized.
    pub fn value_of(&self, id: Id) -> Option<Value> {
        Value::of(self.module, id)
    }

    /// The same for an integer, read with the signedness of its type.
    pub fn integer(&self, id: Id) -> Option<i128> {
        self.module.int_value(id)
    }

    /// The decorations of `id` and of its members, in the order of the module.
    pub fn decorations(&mut self, id: Id) -> Vec<Decorated> {
        let all = self.decorations.get_or_insert_with(|| Decorations::new(self.module)).of(self.module, id);
        let owned = all.map(|it| Decorated {
            inst: it.inst,
            kind: it.kind,
            member: it.member,
            parameters: it.parameters.into(),
        });
        let mut decorations: Vec<Decorated> = owned.collect();
        decorations.reverse();
        decorations
    }

    /// The label of the block that holds `inst`.
    pub fn block_of(&mut self, inst: InstId) -> Option<Id> {
        if let Home::Block(_, label) = self.home(inst)? { Some(label) } else { None }
    }

    /// The function that holds `inst`.
    pub fn function_of(&mut self, inst: InstId) -> Option<Id> {
        match self.home(inst)? {
            Home::Function(position) | Home::Block(position, _) => Some(self.module.functions[position].id),
            Home::Section(_) => None,
        }
    }

    /// Asks about the block `label`, and gives the labels of the blocks in the answer.
    fn ask<A: IntoIterator<Item = BlockIndex>>(
        &mut self,
        label: Id,
        question: impl FnOnce(&Flow, BlockIndex) -> A,
    ) -> Vec<Id> {
        let Some(Home::Block(position, own)) = self.home(self.module.def_id(label)) else {
            return Vec::new();
        };
        let function = &self.module.functions[position];
        let flow = self.flows.entry(position).or_insert_with(|| Flow::new(self.module, function));
        question(flow, flow.cfg.index(own))
            .into_iter()
            .map(|block| function.blocks[block.index()].label)
            .collect()
    }

    /// The blocks that the block `label` may branch to, each once.
    pub fn successors(&mut self, label: Id) -> Vec<Id> {
        self.ask(label, |flow, block| flow.cfg.successors(block).to_vec())
    }

    /// The blocks that may branch to the block `label`, each once.
    pub fn predecessors(&mut self, label: Id) -> Vec<Id> {
        self.ask(label, |flow, block| flow.cfg.predecessors(block).to_vec())
    }

    /// The last block that every path to the block `label` passes before it.
    pub fn immediate_dominator(&mut self, label: Id) -> Option<Id> {
        self.ask(label, |flow, block| flow.dominators.parent(block)).pop()
    }

    /// The header of the innermost selection or loop around the block `label`, other than one that it heads.
    pub fn enclosing_header(&mut self, label: Id) -> Option<Id> {
        self.ask(label, |flow, block| flow.structure.enclosing(block)).pop()
    }

    /// Whether the block `label` is in the continue construct of some loop.
    pub fn is_in_continue(&mut self, label: Id) -> bool {
        !self.ask(label, |flow, block| flow.structure.is_in_continue(block).then_some(block)).is_empty()
    }

    /// Whether both blocks can be reached, and every path to `block` passes `dominator` or ends there.
    pub fn dominates(&mut self, dominator: Id, block: Id) -> bool {
        let [first, second] = [dominator, block].map(|label| self.function_of(self.module.def_id(label)));
        let passes =
            |flow: &Flow, block| flow.dominators.dominates(flow.cfg.index(dominator), block).then_some(block);
        first == second && !self.ask(block, passes).is_empty()
    }
}
