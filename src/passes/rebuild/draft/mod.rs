//! The output of a walk, before it is known what is live.
//!
//! A *node* is an instruction of the draft. Every node has an id, even a store, and ids rise in the
//! order of making. There are no lists to keep up: a node names its block, and a block's code is its
//! live nodes in the order of their ids, phis first. So a node can be added to any block at any time, and
//! is removed by not being marked live.

mod blocks;
mod components;
mod counters;
mod per_node;
mod slots;

use std::ops::{Index, IndexMut};

use index_vec::IndexVec;
use spirv::Op;

pub(super) use blocks::{Block, BlockId, Case, Construct, Edge, EdgeId, Exit, Switch};
pub(super) use components::Components;
pub(super) use counters::{Change, Counter};
pub(super) use per_node::PerNode;
pub(super) use slots::{Slot, SlotId, Variable, VariableId};

use super::Source;
use crate::analysis::{FunctionIndex, Marks};
use crate::fold::{Environment, Fold, Outcome, Registry, Value};
use crate::ir::{Id, Inst, InstId, Module, ShortValue};

bitflags::bitflags! {
    /// What is known of a node.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Flags: u32 {
        /// It is part of the result.
        const LIVE = 1;
        /// It is a copy that is not written: its users name its operand.
        const ALIAS = 1 << 1;
        /// It must run although nothing uses it.
        const EFFECT = 1 << 2;
        /// It writes to its slot, which matters only if something reads that.
        const STORE = 1 << 3;
        /// It points somewhere inside its slot, and not to the slot itself.
        const INEXACT = 1 << 4;
        /// It does another operation than its origin, of which some decorations no longer hold.
        const REWRITTEN = 1 << 5;
        /// It is a specialization constant that has lost its `SpecId`.
        const FROZEN = 1 << 6;
        /// It stands for a `RelaxedPrecision` variable.
        const RELAXED = 1 << 7;
        /// It is a global that names a later one.
        const FORWARD = 1 << 8;
        /// It is a `DebugValue` that is needed only if the variable of its slot goes.
        const STANDS_IN = 1 << 9;
        /// It is a constant that stands in for an operand, and has only the id of its origin.
        const SHIELD = 1 << 10;
        /// It is a load that does nothing but give a value.
        const PLAIN = 1 << 11;
        /// It is a store that another overwrites before anything can read it.
        const OVERWRITTEN = 1 << 12;
        /// It is not among the code of its block: it is a label, a parameter, an end, a line or a scope.
        const UNLISTED = 1 << 13;
        /// It is a pointer with a slot that no indices lead to.
        const CAST = 1 << 14;
        /// As far as a rule can see, it is what its origin is in a source that has been folded.
        const ALREADY_FOLDED = 1 << 15;
        /// A later node computes the same, and is there because this one does not dominate it.
        const REPEATED = 1 << 16;
        /// It is a phi, and a user knows which input it takes. That input will dominate the user only once it is flattened.
        const DECIDED_LATER = 1 << 17;
    }
}

/// The line and the debug scope that cover a node. Each is the node that states it, if any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Position {
    pub line: Id,
    pub scope: Id,
}

/// What the draft holds beside an instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// The id in the source whose number, name and decorations it takes, if any.
    pub origin: Id,
    pub block: BlockId,
    /// For a pointer into a variable whose accesses we follow, or a store through one, the place.
    pub slot: SlotId,
    pub position: Position,
    pub flags: Flags,
}

impl Node {
    pub const GLOBAL: Node = Node {
        origin: Id::NONE,
        block: BlockId::GLOBAL,
        slot: SlotId::NONE,
        position: Position { line: Id::NONE, scope: Id::NONE },
        flags: Flags::empty(),
    };

    /// Marks it as live. If it was not, and a sweep that has come to `swept` has passed its `id`, that goes on `stack`.
    #[inline(always)]
    pub fn mark(&mut self, id: Id, swept: Id, stack: &mut Vec<Id>) {
        if id >= swept && !self.flags.contains(Flags::LIVE) {
            stack.push(id);
        }
        self.flags |= Flags::LIVE;
    }
}

/// A function of the draft.
pub(super) struct Function {
    pub index: FunctionIndex,
    /// Its `OpFunction`.
    pub node: Id,
    pub parameters: Vec<Id>,
    pub blocks: std::ops::Range<BlockId>,
    /// Whether its branches and merge instructions are ordinary nodes, as they were in the source.
    pub is_flat: bool,
    /// Whether its constructs must nest (§2.11).
    pub is_structured: bool,
    /// Whether some of its code may have been left out unseen.
    pub is_pruned: bool,
    /// Whether a call might come to nothing, if the function has turned out to be small.
    pub is_inline_candidate: bool,
}

/// A module in the making.
pub(super) struct Draft {
    /// The instructions of the nodes. A node's id is also its handle.
    pub module: Module,
    /// What rules ask about the nodes.
    pub env: Environment,
    nodes: Vec<Node>,
    pub blocks: IndexVec<BlockId, Block>,
    pub edges: IndexVec<EdgeId, Edge>,
    pub functions: Vec<Function>,
    pub variables: IndexVec<VariableId, Variable>,
    pub slots: IndexVec<SlotId, Slot>,
    /// The nodes that may be live without a user: effects, calls and stores.
    pub statements: Vec<Id>,
    /// Those that are calls.
    pub calls: Vec<Id>,
    /// The debug instructions in functions, other than lines and scopes.
    pub descriptions: Vec<Id>,
    /// The globals and functions that stay whatever becomes of the code.
    pub roots: Vec<Id>,
    /// The operands for whose sake an instruction was not regrouped, as they may have other users.
    pub ungrouped: Vec<Id>,
    /// In kernels, the header of each loop that has hints, with its merge instruction and an edge out of it.
    pub loop_hints: Vec<(BlockId, InstId, EdgeId)>,
    /// The headers of the loops that have not been tried for want of a first test, or whose first test has gone.
    pub untested_loops: Vec<BlockId>,
    /// The nodes of each call that might have come to nothing, and was given up for making too many.
    pub long_copies: Vec<std::ops::Range<Id>>,
}

impl Draft {
    /// Stands for an instruction while rules are asked about it, before it has a node.
    pub const CANDIDATE: Id = Id(1);

    pub fn new(source: &Source<'_>, fast_math: bool) -> Self {
        // A variant may keep very little of a large module.
        let most = if source.is_folded { 1 << 11 } else { usize::MAX };
        let (nodes, blocks) =
            ((source.module.records.len() + 64).min(most), (source.size / 6 + 8).min(most / 4));
        let mut draft = Draft {
            module: Module::blank(&source.module, nodes),
            env: source.env.without_decorations(nodes as u32, fast_math),
            nodes: Vec::with_capacity(nodes),
            blocks: IndexVec::with_capacity(blocks),
            edges: IndexVec::with_capacity(2 * blocks),
            functions: Vec::new(),
            variables: IndexVec::with_capacity(blocks),
            slots: IndexVec::with_capacity(blocks),
            statements: Vec::with_capacity(nodes / 8),
            calls: Vec::new(),
            descriptions: Vec::new(),
            roots: Vec::with_capacity(32),
            ungrouped: Vec::new(),
            loop_hints: Vec::new(),
            untested_loops: Vec::new(),
            long_copies: Vec::new(),
        };
        draft.nodes.push(Node::GLOBAL);
        draft.blocks.push(Block::new(Id::NONE));
        draft.slots.push(Slot::NONE);
        draft.add(Op::Nop, Id::NONE, &[], Node::GLOBAL);
        // This one decides how a constant is declared.
        for &handle in source.module.section(crate::grammar::Section::Capabilities) {
            let inst = source.module.inst(handle);
            if inst.op() == Op::Capability
                && inst.word(0) == spirv::Capability::ReplicatedCompositesEXT as u32
            {
                let node = draft.add_like(inst, Id::NONE, inst.operands(), Node::GLOBAL);
                draft.module.section_mut(crate::grammar::Section::Capabilities).push(InstId(node.0));
            }
        }
        draft
    }

    /// The id that the next node gets.
    #[inline]
    pub fn next_id(&self) -> Id {
        Id(self.nodes.len() as u32)
    }

    /// The ids of the nodes from `first` on.
    #[inline]
    pub fn ids_from(&self, first: Id) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (first.0..self.next_id().0).map(Id)
    }

    #[inline]
    pub fn inst(&self, node: Id) -> Inst<'_> {
        self.module.inst(InstId(node.0))
    }

    #[inline]
    pub fn op(&self, node: Id) -> Op {
        self.inst(node).op()
    }

    #[inline]
    pub fn type_of(&self, node: Id) -> Id {
        self.inst(node).ty()
    }

    #[inline]
    pub fn marks(&self, node: Id) -> Marks {
        self.env.decorations.marks(node)
    }

    #[inline]
    pub fn is_live(&self, node: Id) -> bool {
        self[node].flags.contains(Flags::LIVE)
    }

    /// Adds a node. `ty` is [`Id::NONE`] if the opcode has none.
    #[inline]
    pub fn add(&mut self, op: Op, ty: Id, operands: &[u32], node: Node) -> Id {
        let id = self.module.fresh_id();
        let result = if crate::grammar::info(op).has_result { id } else { Id::NONE };
        self.module.create(op, ty, result, operands);
        self.nodes.push(node);
        id
    }

    /// The same for a label or a phi, of which a walk makes many.
    #[inline(always)]
    pub fn add_of_ids(&mut self, op: Op, ty: Id, operands: &[u32], node: Node) -> Id {
        self.nodes.push(node);
        self.module.create_of_ids(op, ty, operands)
    }

    /// Adds a node that is `model`, an instruction of the source, with other ids.
    #[inline(always)]
    pub fn add_like(&mut self, model: Inst<'_>, ty: Id, operands: &[u32], node: Node) -> Id {
        self.nodes.push(node);
        self.module.create_like(model, ty, operands)
    }

    #[inline(always)]
    pub fn add_short(&mut self, copy: &ShortValue<'_>, node: Node) -> Id {
        self.nodes.push(node);
        copy.create_in(&mut self.module)
    }

    /// The same for an opcode that [`Op`] has no value for, and that has a result.
    pub fn add_by_opcode(&mut self, opcode: u16, ty: Id, operands: &[u32], node: Node) -> Id {
        let id = self.module.fresh_id();
        self.module.create_by_opcode(opcode, ty, id, operands);
        self.nodes.push(node);
        id
    }

    /// Whether one of these nodes may be a negative constant.
    #[inline]
    pub fn may_be_negative(&self, nodes: &[u32]) -> bool {
        let is_negative = |inst: Inst<'_>| {
            inst.op() == Op::Constant && inst.operands().last().is_some_and(|word| word >> 31 != 0)
        };
        nodes.iter().any(|&node| is_negative(self.inst(Id(node))))
    }

    /// Whether `node` is a cooperative matrix, which all the invocations that run it hold together.
    #[inline]
    pub fn is_cooperative(&self, node: Id) -> bool {
        matches!(self.op(self.type_of(node)), Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV)
    }

    /// Whether `OpSelect` may choose between values of type `ty` on one condition.
    pub fn selects_by_scalar(&self, ty: Id) -> bool {
        let features = &self.env.features;
        features.allows_select_of(&self.module, ty)
            && (self.op(ty) != Op::TypeVector || features.select_between_composites())
    }

    /// Gives a node another opcode and operands.
    pub fn rewrite(&mut self, node: Id, op: Op, operands: &[u32]) {
        self.module.rewrite(InstId(node.0), op, operands);
    }

    pub fn set_operand(&mut self, node: Id, at: usize, value: Id) {
        self.module.set_word(InstId(node.0), at, value.0);
    }

    /// [Marks](Node::mark) the operands of `node`, and says whether any has a slot.
    #[inline(always)]
    pub fn mark_operands(&mut self, node: Id, swept: Id, stack: &mut Vec<Id>) -> bool {
        let nodes = &mut self.nodes[..];
        self.module.inst(InstId(node.0)).any_id(|operand| {
            let facts = &mut nodes[operand.0 as usize];
            facts.mark(operand, swept, stack);
            facts.slot != SlotId::NONE
        })
    }

    #[inline(always)]
    pub fn last_live_before(&self, end: Id) -> Option<Id> {
        let at = self.nodes[..end.0 as usize].iter().rposition(|node| node.flags.contains(Flags::LIVE))?;
        Some(Id(at as u32))
    }

    /// Has `value`, which dominates `node`, stand for it.
    pub fn replace(&mut self, node: Id, value: Id) {
        self.rewrite(node, Op::CopyObject, &[self.resolve(value).0]);
        self[node].flags = (self[node].flags - Flags::ALREADY_FOLDED) | Flags::ALIAS;
    }

    /// The node that is written for `node`.
    #[inline]
    pub fn resolve(&self, mut node: Id) -> Id {
        while self[node].flags.contains(Flags::ALIAS) {
            node = self.inst(node).id(0);
        }
        node
    }

    /// Runs `intern`, which may add constants and types to the module.
    #[inline]
    pub fn with_globals<R>(&mut self, intern: impl FnOnce(&mut Module) -> R) -> R {
        let result = intern(&mut self.module);
        while self.nodes.len() < self.module.bound() as usize {
            self.nodes.push(Node::GLOBAL);
        }
        result
    }

    /// The type or constant with this content.
    pub fn intern(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.with_globals(|module| module.intern(op, ty, operands))
    }

    /// `value` as a constant of type `ty`, unless it is too large to declare.
    pub fn constant(&mut self, ty: Id, value: &Value) -> Option<Id> {
        self.with_globals(|module| value.intern(module, ty))
    }

    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }

    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.intern(Op::TypeInt, Id::NONE, &[32, 0]);
        self.intern(Op::Constant, ty, &[value])
    }

    pub fn bool(&mut self, value: bool) -> Id {
        let ty = self.intern(Op::TypeBool, Id::NONE, &[]);
        self.intern(if value { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[])
    }

    /// The constant that an instruction would give, if it had the decorations of `like`.
    pub fn evaluate(
        &mut self,
        registry: &Registry,
        op: Op,
        ty: Id,
        like: Id,
        operands: &[u32],
    ) -> Option<Id> {
        let value = match registry.fold(&self.module, &self.env, op, ty, like, operands) {
            Outcome::Folded { fold: Fold::Same(value), .. } => value,
            Outcome::Folded { fold: Fold::Const(value), .. } if self.allows_constants_of(ty) => {
                self.constant(ty, &value)?
            }
            _ => return None,
        };
        self.module.is_constant(value).then_some(value)
    }

    #[inline]
    pub fn allows_constants_of(&self, ty: Id) -> bool {
        self.env.allows_constants_of(&self.module, ty)
    }

    /// Gives [`Draft::CANDIDATE`] the decorations of `origin`, which has `marks`.
    pub fn decorate_candidate(&mut self, source: &Source<'_>, origin: Id, marks: Marks, is_rewritten: bool) {
        self.env.decorations.forget(Self::CANDIDATE);
        if !marks.contains(Marks::DECORATED) {
            return self.env.decorations.set_marks(Self::CANDIDATE, marks);
        }
        for decoration in source.decorations().of(&source.module, origin) {
            if decoration.member.is_none() && !(is_rewritten && decoration.binds_operation()) {
                let inst = source.module.inst(decoration.inst);
                let mut operands = smallvec::SmallVec::<[u32; 8]>::from_slice(inst.operands());
                operands[0] = Self::CANDIDATE.0;
                let copy = self.add_like(inst, Id::NONE, &operands, Node::GLOBAL);
                self.env.decorations.add(&self.module, InstId(copy.0));
            }
        }
        let own = self.marks(Self::CANDIDATE) | marks & Marks::FEEDS_INVARIANT;
        self.env.decorations.set_marks(Self::CANDIDATE, own);
    }
}

impl Index<Id> for Draft {
    type Output = Node;

    #[inline]
    fn index(&self, node: Id) -> &Node {
        &self.nodes[node.0 as usize]
    }
}

impl IndexMut<Id> for Draft {
    #[inline]
    fn index_mut(&mut self, node: Id) -> &mut Node {
        &mut self.nodes[node.0 as usize]
    }
}
