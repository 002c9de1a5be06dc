//! Edits that add, copy and remove definitions.

use std::collections::{BTreeMap, BTreeSet};

use spirv::{Decoration, Op, StorageClass};

use super::{Edit, require};
use crate::analysis::BlockIndex;
use crate::fuzz::behaviour::is_debug_info;
use crate::fuzz::context::Point;
use crate::grammar::Section;
use crate::ir::{Block, Function, Id, InstId};

/// The most instructions that one edit copies, so that a variant does not double at each step.
const MOST_COPIED: usize = 400;

/// What stands for some ids in other code. Any other id stands for itself.
#[derive(Default)]
pub(in crate::fuzz) struct Renaming(BTreeMap<Id, Id>);

impl Renaming {
    pub fn of(&self, id: Id) -> Id {
        self.0.get(&id).copied().unwrap_or(id)
    }

    pub fn insert(&mut self, from: Id, to: Id) {
        self.0.insert(from, to);
    }
}

impl Edit<'_> {
    /// Passes the operands of `insts` through `renaming`.
    pub fn rename(&mut self, insts: impl IntoIterator<Item = InstId>, renaming: &Renaming) {
        insts.into_iter().for_each(|inst| _ = self.module_mut().map_ids(inst, |id| renaming.of(id)));
    }

    /// Copies of `blocks` that are in no function yet, without debug information. What they define
    /// gets fresh ids, which join `renaming`; an instruction whose result is there already is left out.
    pub fn copy(&mut self, blocks: &[Block], renaming: &mut Renaming) -> Option<Vec<Block>> {
        require(blocks.iter().map(|block| block.insts.len()).sum::<usize>() <= MOST_COPIED)?;
        let mut copies = Vec::new();
        for block in blocks {
            let label = self.copy_instruction(self.module.def_id(block.label), renaming)?;
            let mut copy = Block { label: self.module.inst(label).result(), insts: Vec::new() };
            for &handle in &block.insts {
                let inst = self.module.inst(handle);
                if !is_debug_info(inst) && !renaming.0.contains_key(&inst.result()) {
                    copy.insts.push(self.copy_instruction(handle, renaming)?);
                }
            }
            copies.push(copy);
        }
        self.rename(copies.iter().flat_map(|block| block.insts.clone()), renaming);
        Some(copies)
    }

    /// Copies of the blocks of the cursor's function that have these labels, in layout order.
    pub fn copy_labelled(&mut self, labels: &BTreeSet<Id>, renaming: &mut Renaming) -> Option<Vec<Block>> {
        let blocks = self.function().blocks.iter().filter(|block| labels.contains(&block.label));
        self.copy(&blocks.cloned().collect::<Vec<_>>(), renaming)
    }

    fn copy_instruction(&mut self, inst: InstId, renaming: &mut Renaming) -> Option<InstId> {
        let cx = self.cx;
        require(!self.module.inst(inst).is_opaque())?;
        let Some(original) = self.module.inst(inst).result_id() else {
            return Some(self.module_mut().duplicate(inst, Id::NONE));
        };
        let copy = self.fresh()?;
        renaming.insert(original, copy);
        for decoration in cx.decorations().of(cx.module, original) {
            let stated = cx.module.inst(decoration.inst);
            self.add_statement(
                Section::Annotations,
                stated.op(),
                &[&[copy.0], &stated.operands()[1..]].concat(),
            );
        }
        Some(self.module_mut().duplicate(inst, copy))
    }

    /// Appends an instruction without a result to a section.
    pub fn add_statement(&mut self, section: Section, op: Op, operands: &[u32]) {
        let inst = self.module_mut().create_statement(op, operands);
        self.module_mut().section_mut(section).push(inst);
    }

    /// Appends an instruction with a fresh result and no type to a section.
    pub fn add_definition(&mut self, section: Section, op: Op, operands: &[u32]) -> Option<Id> {
        let id = self.fresh()?;
        let inst = self.module_mut().create(op, Id::NONE, id, operands);
        self.module_mut().section_mut(section).push(inst);
        Some(id)
    }

    /// Removes the names and decorations of ids whose definitions have gone.
    pub fn discard(&mut self, ids: impl IntoIterator<Item = Id>) -> Option<()> {
        let ids: BTreeSet<Id> = ids.into_iter().filter_map(Id::get).collect();
        require(ids.iter().all(|&id| !self.module.is_pinned(id)))?;
        for section in [Section::Names, Section::Annotations] {
            self.module_mut().retain_in(section, |module, handle| {
                let inst = module.inst(handle);
                if inst.op() != Op::GroupDecorate {
                    return inst.ids().next().is_none_or(|target| !ids.contains(&target));
                }
                let operands: Vec<u32> = inst.ids().filter(|id| !ids.contains(id)).map(Id::word).collect();
                module.rewrite(handle, Op::GroupDecorate, &operands);
                operands.len() > 1
            });
        }
        Some(())
    }

    /// Adds a specialization constant, unless its `spec_id` is taken.
    pub fn spec_constant(&mut self, spec_id: u32, op: Op, ty: Id, default: &[u32]) -> Option<Id> {
        require(!self.cx.spec_ids().contains(&spec_id))?;
        let constant = self.global(op, ty, default)?;
        self.annotate(&[constant.0, Decoration::SpecId as u32, spec_id]);
        Some(constant)
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Option<Id> {
        self.declare(Op::TypePointer, Id::NONE, &[class as u32, pointee.0])
    }

    /// Adds a variable that holds a `ty` to the cursor's function. The cursor stays in its gap.
    pub fn local_variable(&mut self, ty: Id) -> Option<Id> {
        let (pointer, mut cursor) = (self.pointer_type(StorageClass::Function, ty)?, self.cursor);
        self.seek(Point { block: BlockIndex::ENTRY, at: 0, ..cursor });
        let variable = self.value(Op::Variable, pointer, &[StorageClass::Function as u32])?;
        cursor.at += usize::from(cursor.block == 0);
        self.seek(cursor);
        Some(variable)
    }

    /// Makes an `OpFunctionParameter` that is in no list yet, and gives its result too.
    pub fn parameter(&mut self, ty: Id) -> Option<(InstId, Id)> {
        let id = self.fresh()?;
        Some((self.module_mut().create(Op::FunctionParameter, ty, id, &[]), id))
    }

    /// The type of a function that has these parameters.
    pub fn signature(&mut self, returned: Id, params: &[InstId]) -> Option<Id> {
        let types = params.iter().map(|&param| self.module.inst(param).ty().0);
        let operands: Vec<u32> = [returned.0].into_iter().chain(types).collect();
        self.declare(Op::TypeFunction, Id::NONE, &operands)
    }

    /// Adds a function after all the others.
    pub fn add_function(&mut self, returned: Id, params: Vec<InstId>, blocks: Vec<Block>) -> Option<Id> {
        let (signature, id) = (self.signature(returned, &params)?, self.fresh()?);
        let module = self.module_mut();
        module.create(Op::Function, returned, id, &[0, signature.0]);
        let end = module.create_statement(Op::FunctionEnd, &[]);
        module.functions.push(Function { id, params, blocks, end, opaque: false });
        Some(id)
    }

    pub fn void(&mut self) -> Option<Id> {
        self.declare(Op::TypeVoid, Id::NONE, &[])
    }
}
