//! Making blocks and functions.

use spirv::{FunctionControl, Op};

use super::{EditError, Editor, Home, Point};
use crate::ir::{Block, Function, Id, InstId};

impl Editor<'_> {
    /// Cuts a block in two at `point`, and gives the label of the second part, to which the first branches.
    ///
    /// # Errors
    ///
    /// If `point` is in no block, or in the header of a loop, which must be [emptied](Self::empty_loop_header) first.
    pub fn split_block(&mut self, point: Point) -> Result<Id, EditError> {
        let (function, block, at) = self.resolve(point)?;
        let first = &self.module.functions[function].blocks[block];
        if first.merge(self.module).is_some_and(|merge| self.module.inst(merge).op() == Op::LoopMerge) {
            return Err(Self::misplaced(Op::LoopMerge));
        }
        let (old, label) = (first.label, self.module.create_label());
        let branch = self.module.create_statement(Op::Branch, &[label.0]);
        let first = &mut self.module.functions[function].blocks[block].insts;
        let insts = first.splice(at.., [branch]).collect();
        self.place_block(function, block + 1, Block { label, insts });
        self.note(branch, Home::Block(function, old));
        for user in self.uses(old) {
            if self.module.inst(user).op() == Op::Phi {
                self.replace_operand(user, old, label)?;
            }
        }
        Ok(label)
    }

    /// Moves all but the phis out of the header of a loop, into a block after it that can be split. Gives its label.
    ///
    /// # Errors
    ///
    /// If `header` heads no loop.
    pub fn empty_loop_header(&mut self, header: Id) -> Result<Id, EditError> {
        let (function, block, _) = self.resolve(Point::StartOf(header))?;
        let merge = self.module.functions[function].blocks[block].merge(self.module);
        let merge = merge.filter(|&merge| self.module.inst(merge).op() == Op::LoopMerge);
        let merge = merge.ok_or_else(|| Self::misplaced(Op::LoopMerge))?;
        let mut operands = self.module.inst(merge).operands().to_vec();
        self.remove(merge)?;
        let body = self.split_block(Point::StartOf(header))?;
        if operands[1] == header.0 {
            operands[1] = body.0;
        }
        self.insert_statement(Point::StartOf(header), Op::LoopMerge, &operands).map(|_| body)
    }

    /// Adds a function of the type `ty`, which has no parameters. It gives the function and the label of its only
    /// block, which ends with `OpUnreachable`, to be rewritten.
    ///
    /// # Errors
    ///
    /// If `ty` is no such type.
    pub fn add_function(&mut self, ty: Id) -> Result<(Id, Id), EditError> {
        self.check_defined(ty)?;
        let (Op::TypeFunction, &[result]) = (self.module.def(ty).op(), self.module.def(ty).operands()) else {
            return Err(Self::misplaced(Op::Function));
        };
        let (head, id) =
            self.module.create_value(Op::Function, Id(result), &[FunctionControl::NONE.bits(), ty.0]);
        let (label, exit) = (self.module.create_label(), self.module.create_statement(Op::Unreachable, &[]));
        let (end, position) =
            (self.module.create_statement(Op::FunctionEnd, &[]), self.module.functions.len());
        self.module.functions.push(Function {
            id,
            params: Vec::new(),
            blocks: Vec::new(),
            end,
            opaque: false,
        });
        [head, end].into_iter().for_each(|inst| self.note(inst, Home::Function(position)));
        self.place_block(position, 0, Block { label, insts: vec![exit] });
        Ok((id, label))
    }

    /// Adds a block after the block `before`, and gives its label. It ends with `OpUnreachable`, to be rewritten.
    ///
    /// # Errors
    ///
    /// If `before` is not a label.
    pub fn add_block(&mut self, before: Id) -> Result<Id, EditError> {
        let (function, block, _) = self.resolve(Point::StartOf(before))?;
        let (label, end) = (self.module.create_label(), self.module.create_statement(Op::Unreachable, &[]));
        self.place_block(function, block + 1, Block { label, insts: vec![end] });
        Ok(label)
    }

    fn place_block(&mut self, function: usize, at: usize, block: Block) {
        let home = Home::Block(function, block.label);
        let insts: Vec<InstId> =
            [self.module.def_id(block.label)].into_iter().chain(block.insts.iter().copied()).collect();
        let blocks = &mut self.module.functions[function].blocks;
        blocks.insert(at, block);
        let moved: Vec<(Id, usize)> = blocks.iter().map(|block| block.label).zip(0..).skip(at).collect();
        self.index().blocks.extend(moved);
        insts.into_iter().for_each(|inst| self.note(inst, home));
    }
}
