//! Copies of blocks with fresh ids, and the constructs that are put around them.

use spirv::{LoopControl, Op, SelectionControl};

use super::Context;
use crate::grammar::Section;
use crate::ir::{Block, Id, IdMap, InstId, Module};

/// Makes one copy after another. Each new id gets the name and decorations of its original, and
/// is news to the next sweep.
#[derive(Default)]
pub(super) struct Copier {
    images: IdMap<Id>,
    originals: Vec<Id>,
    /// The `OpName` of each id, once one has been needed.
    names: Option<IdMap<Option<InstId>>>,
}

impl Copier {
    /// Forgets the last copy.
    pub fn reset(&mut self) {
        self.originals.drain(..).for_each(|id| self.images[id] = Id::NONE);
    }

    /// Has the next copy use `image` for a label, or for a value from outside.
    pub fn bind(&mut self, original: Id, image: Id) {
        self.images[original] = image;
        self.originals.push(original);
    }

    /// What stands for `id` in the last copy, which may be itself.
    #[inline]
    pub fn image(&self, id: Id) -> Id {
        self.images[id].get().unwrap_or(id)
    }

    /// Copies `blocks`, which must be [copyable](is_copyable).
    pub fn copy(&mut self, module: &mut Module, cx: &mut Context<'_>, blocks: &[Block]) -> Vec<Block> {
        let mut copies = Vec::with_capacity(blocks.len());
        for block in blocks {
            if self.images[block.label] == Id::NONE {
                self.bind(block.label, module.create_label());
            }
            let insts = block.insts.iter().map(|&inst| self.duplicate(module, cx, inst)).collect();
            copies.push(Block { label: self.images[block.label], insts });
        }
        for &inst in copies.iter().flat_map(|block| &block.insts) {
            module.map_ids(inst, |id| self.image(id));
        }
        copies
    }

    #[inline]
    fn duplicate(&mut self, module: &mut Module, cx: &mut Context<'_>, inst: InstId) -> InstId {
        let Some(original) = module.inst(inst).result_id() else { return module.duplicate(inst, Id::NONE) };
        let image = module.fresh_id();
        self.bind(original, image);
        cx.changes.touch(image);
        decorate_like(module, cx, original, image);
        let names = self.names.get_or_insert_with(|| index_names(module));
        if let Some(name) = names[original] {
            names[image] = Some(name);
            restate(module, Section::Names, name, image);
        }
        module.duplicate(inst, image)
    }
}

fn index_names(module: &Module) -> IdMap<Option<InstId>> {
    let mut names = IdMap::default();
    for &name in module.section(Section::Names).iter().filter(|&&name| module.inst(name).op() == Op::Name) {
        names[module.inst(name).id(0)] = Some(name);
    }
    names
}

/// Gives `image` the decorations of `original`.
#[inline]
fn decorate_like(module: &mut Module, cx: &mut Context<'_>, original: Id, image: Id) {
    if !cx.env.decorations.marks(original).is_empty() {
        let stated: Vec<InstId> = cx.env.decorations.of(module, original).map(|each| each.inst).collect();
        for &decoration in stated.iter().rev() {
            let copy = restate(module, Section::Annotations, decoration, image);
            cx.env.decorations.add(module, copy);
        }
    }
}

/// Adds a name or decoration like `inst`, for another target.
fn restate(module: &mut Module, section: Section, inst: InstId, target: Id) -> InstId {
    let copy = module.duplicate(inst, Id::NONE);
    module.set_word(copy, 0, target.0);
    module.section_mut(section).push(copy);
    copy
}

/// Whether we know all that `block` names, and all that names what it defines.
pub(super) fn is_copyable(module: &Module, block: &Block) -> bool {
    module.opaque.is_empty() && module.strays.is_empty()
        || !module.is_pinned(block.label)
            && block
                .insts
                .iter()
                .map(|&inst| module.inst(inst))
                .all(|inst| !inst.is_opaque() && !module.is_pinned(inst.result()))
}

/// The cost of copying `block`, in ordinary instructions.
pub(super) fn weight(module: &Module, block: &Block) -> usize {
    1 + block.insts.iter().map(|&inst| 1 + module.inst(inst).operands().len() / 16).sum::<usize>()
}

/// What `block` adds to [`Module::code_size`].
pub(super) fn size(module: &Module, block: &Block) -> usize {
    1 + block.insts.iter().filter(|&&inst| !matches!(module.inst(inst).op(), Op::Line | Op::NoLine)).count()
}

/// The constant `value`, as a 32-bit unsigned integer.
pub(super) fn uint(module: &mut Module, value: u32) -> Id {
    let ty = module.intern(Op::TypeInt, Id::NONE, &[32, 0]);
    module.intern(Op::Constant, ty, &[value])
}

/// The header of a switch that always goes to `body`. Anything in it can break to `merge`, unless
/// another switch or a loop is in between.
pub(super) fn switch_once(module: &mut Module, label: Id, body: Id, merge: Id) -> Block {
    let selector = uint(module, 0);
    let merge = module.create_statement(Op::SelectionMerge, &[merge.0, SelectionControl::NONE.bits()]);
    Block { label, insts: vec![merge, module.create_statement(Op::Switch, &[selector.0, body.0])] }
}

/// The header and the continue target of a loop that runs `body` once. Anything in it can break to
/// `merge`, unless another loop is in between.
pub(super) fn loop_once(module: &mut Module, label: Id, body: Id, merge: Id) -> [Block; 2] {
    let latch = module.create_label();
    let merge = module.create_statement(Op::LoopMerge, &[merge.0, latch.0, LoopControl::NONE.bits()]);
    [
        Block { label, insts: vec![merge, module.create_statement(Op::Branch, &[body.0])] },
        Block { label: latch, insts: vec![module.create_statement(Op::Branch, &[label.0])] },
    ]
}

/// Gives `phi` these `(value, parent block)` pairs.
pub(super) fn set_incoming(module: &mut Module, phi: InstId, entries: &[(Id, Id)]) {
    let words: Vec<u32> = entries.iter().flat_map(|&(value, parent)| [value.0, parent.0]).collect();
    module.rewrite(phi, Op::Phi, &words);
}
