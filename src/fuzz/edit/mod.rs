//! A transformation at work.
//!
//! It writes to a copy of the module, which is made at the first write, and may give up at any time
//! by returning `None`. So whether it applies and what it does are one piece of code, and cannot
//! disagree. Questions go to the [`Context`], which still shows the module as it was.

mod blocks;
mod definitions;

use std::borrow::Cow;
use std::collections::BTreeSet;

use spirv::{Capability, Op};

pub(super) use self::blocks::Incoming;
pub(super) use self::definitions::Renaming;
use super::context::{Context, Point};
use super::facts::Fact;
use super::values::{Scalar, Use};
use crate::analysis::BlockIndex;
use crate::grammar::{self, Section};
use crate::ir::{Block, Function, Id, InstId, Module};

pub(super) struct Edit<'a> {
    pub cx: &'a Context<'a>,
    module: Cow<'a, Module>,
    supply: &'a mut dyn Iterator<Item = Id>,
    taken: Vec<Id>,
    facts: Vec<Fact>,
    /// Where the next instruction goes.
    cursor: Point,
}

/// What a finished edit has made.
pub(super) struct Edited {
    /// `None` if it only adds facts.
    pub module: Option<Module>,
    pub fresh: Vec<Id>,
    pub facts: Vec<Fact>,
}

impl<'a> Edit<'a> {
    /// An edit whose new ids come from `supply`, which must not repeat one.
    pub fn new(cx: &'a Context<'a>, supply: &'a mut dyn Iterator<Item = Id>) -> Self {
        let cursor = Point { function: 0, block: BlockIndex::ENTRY, at: 0 };
        Edit { cx, module: Cow::Borrowed(cx.module()), supply, taken: Vec::new(), facts: Vec::new(), cursor }
    }

    pub fn finish(self) -> Edited {
        let module = if let Cow::Owned(module) = self.module { Some(module) } else { None };
        Edited { module, fresh: self.taken, facts: self.facts }
    }

    /// The module with the changes so far.
    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn module_mut(&mut self) -> &mut Module {
        self.module.to_mut()
    }

    pub fn learn(&mut self, fact: Fact) {
        self.facts.push(fact);
    }

    pub fn fresh(&mut self) -> Option<Id> {
        let id = self.supply.next().filter(|&id| self.cx.is_fresh(id))?;
        self.taken.push(id);
        Some(id)
    }

    pub fn fresh_ids<const N: usize>(&mut self) -> Option<[Id; N]> {
        (0..N).map(|_| self.fresh()).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Adds a global with a fresh id.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        let id = self.fresh()?;
        let inst = self.module_mut().create(op, ty, id, operands);
        self.module_mut().push_global(inst);
        Some(id)
    }

    /// Finds or adds a type or constant. It takes a fresh id either way, so that a record needs the
    /// same number whichever records went before it.
    pub fn declare(&mut self, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        match self.module_mut().find_interned(op, ty, operands) {
            Some(existing) => self.fresh().map(|_| existing),
            None => self.global(op, ty, operands),
        }
    }

    /// The type with `lanes` lanes of `scalar`, if the module may compute with it.
    pub fn ty(&mut self, scalar: Scalar, lanes: u32) -> Option<Id> {
        let has = |capability| self.cx.features.has(capability);
        let (op, operands, is_allowed) = match scalar {
            Scalar::Bool => (Op::TypeBool, vec![], true),
            Scalar::Int { width, signed } => {
                let sizes = [(8, Capability::Int8), (16, Capability::Int16), (64, Capability::Int64)];
                let is_allowed =
                    width == 32 || sizes.iter().any(|&(size, needs)| size == width && has(needs));
                (Op::TypeInt, vec![width, signed.into()], is_allowed && !(signed && has(Capability::Kernel)))
            }
            Scalar::Float { width } => {
                let sizes = [(16, Capability::Float16), (64, Capability::Float64)];
                (
                    Op::TypeFloat,
                    vec![width],
                    width == 32 || sizes.iter().any(|&(size, needs)| size == width && has(needs)),
                )
            }
        };
        require(is_allowed)?;
        let lane = self.declare(op, Id::NONE, &operands)?;
        if lanes == 1 { Some(lane) } else { self.declare(Op::TypeVector, Id::NONE, &[lane.0, lanes]) }
    }

    /// The scalar or vector constant with these lanes.
    pub fn constant_of(&mut self, ty: Id, lanes: &[u64]) -> Option<Id> {
        let lane_ty = self.module.lanes(ty).0;
        let mut scalar = |&bits: &u64| {
            let (op, literal) = self.module.encode_scalar(lane_ty, bits)?;
            self.declare(op, lane_ty, &literal).map(Id::word)
        };
        let lanes: Vec<u32> = lanes.iter().map(&mut scalar).collect::<Option<_>>()?;
        if lane_ty == ty {
            lanes.first().copied().map(Id)
        } else {
            self.declare(Op::ConstantComposite, ty, &lanes)
        }
    }

    /// The scalar or vector constant with `bits` in every lane.
    pub fn constant(&mut self, ty: Id, bits: u64) -> Option<Id> {
        self.constant_of(ty, &vec![bits; self.module.lanes(ty).1 as usize])
    }

    pub fn scalar(&mut self, scalar: Scalar, bits: u64) -> Option<Id> {
        let ty = self.ty(scalar, 1)?;
        self.constant(ty, bits)
    }

    pub fn boolean(&mut self, value: bool) -> Option<Id> {
        self.scalar(Scalar::Bool, value.into())
    }

    /// A new irrelevant value that starts as a copy of `value`.
    pub fn irrelevant(&mut self, value: Id) -> Option<Id> {
        let copy = self.value(Op::CopyObject, self.module.type_of(value), &[value.0])?;
        self.learn(Fact::Irrelevant(copy));
        Some(copy)
    }

    /// A new irrelevant value of the plain type `ty`.
    pub fn junk(&mut self, ty: Id) -> Option<Id> {
        let zero = self.declare(Op::ConstantNull, ty, &[])?;
        self.irrelevant(zero)
    }

    pub fn annotate(&mut self, operands: &[u32]) {
        self.add_statement(Section::Annotations, Op::Decorate, operands);
    }

    /// Lists a global variable in every entry point that does not have it yet.
    pub fn add_to_interfaces(&mut self, variable: Id) -> Option<()> {
        for &handle in self.cx.module.section(Section::EntryPoints) {
            let entry = self.cx.module.inst(handle);
            require(entry.op() == Op::EntryPoint && !entry.is_opaque())?;
            if !entry.ids().any(|id| id == variable) {
                self.rewrite(handle, Op::EntryPoint, &[entry.operands(), &[variable.0]].concat())?;
            }
        }
        Some(())
    }

    /// Moves the cursor. Points after an insertion, in its block or function, are out of date.
    pub fn seek(&mut self, point: Point) {
        self.cursor = point;
    }

    /// The function that the cursor is in.
    pub fn function(&self) -> &Function {
        &self.module.functions[self.cursor.function]
    }

    /// The label of the block that the cursor is in.
    pub fn label(&self) -> Id {
        self.function().blocks[self.cursor.block.index()].label
    }

    fn blocks_mut(&mut self) -> &mut Vec<Block> {
        &mut self.module.to_mut().functions[self.cursor.function].blocks
    }

    /// Inserts an instruction whose result the caller has chosen.
    pub fn define(&mut self, result: Id, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        require(operands.len() <= Module::MAX_OPERANDS && grammar::info(op).has_type == (ty != Id::NONE))?;
        let inst = self.module_mut().create(op, ty, result, operands);
        self.place(inst);
        Some(result)
    }

    /// Inserts an instruction with a fresh result.
    pub fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Option<Id> {
        let result = self.fresh()?;
        self.define(result, op, ty, operands)
    }

    /// Inserts an instruction without a result.
    pub fn statement(&mut self, op: Op, operands: &[u32]) -> Option<()> {
        self.define(Id::NONE, op, Id::NONE, operands).map(drop)
    }

    /// Inserts an `OpCompositeExtract` of one member.
    pub fn extract(&mut self, composite: Id, index: u32) -> Option<Id> {
        let ty = self.module.member_type(self.module.type_of(composite), index)?;
        self.value(Op::CompositeExtract, ty, &[composite.0, index])
    }

    /// Ends the block at the cursor with this terminator. The rest of it becomes the block `next`,
    /// at whose start the cursor then stands. See [`Context::can_cut`].
    pub fn end_block(&mut self, op: Op, operands: &[u32], next: Id) -> Option<()> {
        self.statement(op, operands)?;
        let (label, Point { function, block, at }) = (self.label(), self.cursor);
        let tail = Block { label: next, insts: self.blocks_mut()[block.index()].insts.split_off(at) };
        let targets: BTreeSet<Id> = self.module.inst(tail.terminator()).targets().collect();
        self.module_mut().create(Op::Label, Id::NONE, next, &[]);
        self.blocks_mut().insert(block.index() + 1, tail);
        self.cursor = Point { function, block: block + 1, at: 0 };
        let successors = self.function().blocks.iter().filter(|block| targets.contains(&block.label));
        for phi in successors.flat_map(|block| block.phis(&self.module)).collect::<Vec<_>>() {
            self.module_mut().map_ids(phi, |id| if id == label { next } else { id });
        }
        Some(())
    }

    /// Ends the block at the cursor with a branch to the rest of it.
    pub fn fall_into(&mut self, next: Id) -> Option<()> {
        self.end_block(Op::Branch, &[next.0], next)
    }

    /// Ends the block at the cursor with a branch that goes to `taken` and never to `dead`. The
    /// condition is the constant `condition`.
    pub fn decided_branch(&mut self, condition: bool, taken: Id, dead: Id, next: Id) -> Option<()> {
        let (yes, no) = if condition { (taken, dead) } else { (dead, taken) };
        let condition = self.boolean(condition)?;
        self.end_block(Op::BranchConditional, &[condition.0, yes.0, no.0], next)
    }

    /// Gives an instruction another opcode and operands.
    pub fn rewrite(&mut self, inst: InstId, op: Op, operands: &[u32]) -> Option<()> {
        require(operands.len() <= Module::MAX_OPERANDS)?;
        self.module_mut().rewrite(inst, op, operands);
        Some(())
    }

    /// Puts `value` in the place of a use.
    pub fn replace(&mut self, used: Use, value: Id) -> Option<()> {
        // An index may be computed to be negative, but may not be such a constant (§2.16.1).
        let is_index =
            (Op::AccessChain..=Op::InBoundsPtrAccessChain).contains(&self.module.inst(used.user).op());
        require(!is_index || self.module.int_value(value).is_none_or(|index| index >= 0))?;
        self.module_mut().set_word(used.user, used.index, value.0);
        Some(())
    }
}

/// A precondition, for use with `?`.
pub(super) fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
