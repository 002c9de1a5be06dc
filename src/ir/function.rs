//! Functions and blocks: ordered lists of instruction handles.

use spirv::Op;

use super::{Id, InstId, Module};

/// A function. One without blocks is a declaration.
#[derive(Debug)]
pub struct Function {
    pub(crate) id: Id,
    pub(crate) params: Vec<InstId>,
    pub(crate) blocks: Vec<Block>,
    /// The `OpFunctionEnd`.
    pub(crate) end: InstId,
    /// Whether an opaque instruction ends a block or may name one, which hides the control flow.
    /// Passes leave such a function alone.
    pub(crate) opaque: bool,
}

impl Clone for Function {
    fn clone(&self) -> Self {
        Function { params: self.params.clone(), blocks: self.blocks.clone(), ..*self }
    }

    /// Unlike the derived one, this keeps the memory of the blocks.
    fn clone_from(&mut self, source: &Self) {
        (self.id, self.end, self.opaque) = (source.id, source.end, source.opaque);
        self.params.clone_from(&source.params);
        self.blocks.clone_from(&source.blocks);
    }
}

impl Function {
    /// The result of its `OpFunction`.
    pub fn id(&self) -> Id {
        self.id
    }

    /// Its `OpFunctionParameter` instructions.
    pub fn parameters(&self) -> &[InstId] {
        &self.params
    }

    /// Its blocks in layout order. The first is the entry, and each follows its dominators.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The instructions of every block in layout order, without the labels.
    pub fn body(&self) -> impl Iterator<Item = InstId> + '_ {
        self.blocks.iter().flat_map(|block| block.insts.iter().copied())
    }

    /// Whether passes can work on it: it has a body, whose control flow we know.
    pub(crate) fn is_editable(&self) -> bool {
        !self.opaque && !self.blocks.is_empty()
    }
}

/// A basic block.
#[derive(Debug, Default)]
pub struct Block {
    pub(crate) label: Id,
    /// Never empty: the last is the terminator.
    pub(crate) insts: Vec<InstId>,
}

impl Clone for Block {
    fn clone(&self) -> Self {
        Block { label: self.label, insts: self.insts.clone() }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.label = source.label;
        self.insts.clone_from(&source.insts);
    }
}

impl Block {
    /// The result of its `OpLabel`.
    pub fn label(&self) -> Id {
        self.label
    }

    /// The instructions after the label, up to and including the terminator.
    pub fn instructions(&self) -> &[InstId] {
        &self.insts
    }

    /// The instruction that ends the block.
    #[inline]
    pub fn terminator(&self) -> InstId {
        self.insts[self.insts.len() - 1]
    }

    /// The `OpSelectionMerge` or `OpLoopMerge` that makes this block a header.
    #[inline]
    pub(crate) fn merge(&self, module: &Module) -> Option<InstId> {
        let &[.., merge, _] = self.insts.as_slice() else { return None };
        matches!(module.inst(merge).op(), Op::SelectionMerge | Op::LoopMerge).then_some(merge)
    }

    /// The position of the merge instruction, or else of the terminator: the last place at which
    /// an instruction can be inserted.
    pub(crate) fn body_end(&self, module: &Module) -> usize {
        self.insts.len() - 1 - usize::from(self.merge(module).is_some())
    }

    /// The position after the last phi or variable: the first place at which an ordinary
    /// instruction can be inserted.
    pub(crate) fn body_start(&self, module: &Module) -> usize {
        let mut start = 0;
        for (at, &inst) in self.insts.iter().enumerate() {
            let inst = module.inst(inst);
            match inst.op() {
                Op::Phi | Op::Variable | Op::UntypedVariableKHR => start = at + 1,
                _ if inst.effect() == crate::grammar::Effect::Describes => {}
                _ => break,
            }
        }
        start
    }

    /// The block's phis.
    #[cfg(feature = "interp")]
    #[inline]
    pub(crate) fn phis<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = InstId> + 'a {
        let head = &self.insts[..self.body_start(module)];
        head.iter().copied().filter(|&inst| module.inst(inst).op() == Op::Phi)
    }
}
