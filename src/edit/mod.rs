//! Editing a module in place, for passes of your own.
//!
//! An [`Editor`] answers questions about uses, types, constants, decorations and control flow, and makes
//! changes. It works out each answer when it is first asked for. While it lives, it is the only way to change
//! its module, so no answer can be out of date.
//!
//! ```
//! use spirv_fold::edit::{Editor, Point};
//! use spirv_fold::spirv::Op;
//! use spirv_fold::Module;
//!
//! let mut module = Module::from_text(include_str!("../../examples/scale.spvasm"))?;
//! let mut editor = Editor::new(&mut module);
//! // Negate every product.
//! for product in editor.find(Op::FMul) {
//!     let inst = editor.module().inst(product);
//!     let (id, ty) = (inst.result_id().unwrap(), inst.result_type().unwrap());
//!     let users = editor.uses(id);
//!     let negated = editor.insert_value(Point::After(product), Op::FNegate, ty, &[id.word()])?;
//!     for user in users {
//!         editor.replace_operand(user, id, negated)?;
//!     }
//! }
//! assert!(editor.changed().any());
//! assert!(module.to_text().contains("OpFNegate"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An edit is refused if the module could no longer be read: operands must follow the grammar, ids must be
//! defined, and a block keeps its terminator. That types agree, and that definitions dominate their uses, is
//! for the pass to see to; [`Options::validate_after_each_pass`](crate::Options::validate_after_each_pass)
//! checks it.

mod blocks;
mod changed;
mod changes;
mod declarations;
mod questions;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use changed::Changed;
pub use questions::Decorated;

use crate::analysis::{Decorations, Flow};
use crate::grammar::Section;
use crate::ir::{Id, InstId, Module};

/// Asks about a module and changes it.
pub struct Editor<'m> {
    module: &'m mut Module,
    changes: usize,
    /// The handles from this one on are of instructions that it has made.
    first_new: u32,
    index: Option<Index>,
    decorations: Option<Decorations>,
    /// By the function's position.
    flows: FxHashMap<usize, Flow>,
}

/// Where a new instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// Right before an instruction of a block; for a terminator, before its merge instruction too.
    Before(InstId),
    /// Right after one; for a phi or a variable, after all those of its block.
    After(InstId),
    /// In the block with this label, after its phis and variables.
    StartOf(Id),
}

/// Why an edit was refused. The module is then as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The operands, or the presence of a result, do not suit the opcode.
    #[error("these are not the operands of {0}")]
    Operands(String),
    /// An operand names an id that nothing in the module defines.
    #[error("{0} is not defined")]
    Undefined(Id),
    /// Something other than a name or a decoration still uses the result.
    #[error("{0} is still used")]
    StillUsed(Id),
    /// The instruction has been removed, or is not of a kind that may stand where it would.
    #[error("{0} cannot be edited so in this place")]
    Misplaced(String),
}

/// Where an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Home {
    Section(Section),
    /// The function at this position: it is a parameter, or one of its two ends.
    Function(usize),
    /// The block with this label, in the function at this position.
    Block(usize, Id),
}

/// Every instruction's place and every id's users, which each edit keeps true.
#[derive(Default)]
struct Index {
    homes: FxHashMap<InstId, Home>,
    users: FxHashMap<Id, SmallVec<[InstId; 2]>>,
    /// The position of each block in its function.
    blocks: FxHashMap<Id, usize>,
}

impl Index {
    fn new(module: &Module) -> Self {
        let mut index = Index::default();
        for (section, insts) in Section::ALL.into_iter().zip(&module.sections) {
            insts.iter().for_each(|&inst| index.enter(module, inst, Home::Section(section)));
        }
        for (position, function) in module.functions().iter().enumerate() {
            let frame =
                [module.def_id(function.id), function.end].into_iter().chain(function.params.iter().copied());
            frame.for_each(|inst| index.enter(module, inst, Home::Function(position)));
            for (at, block) in function.blocks.iter().enumerate() {
                index.blocks.insert(block.label, at);
                let insts = [module.def_id(block.label)].into_iter().chain(block.insts.iter().copied());
                insts.for_each(|inst| index.enter(module, inst, Home::Block(position, block.label)));
            }
        }
        index
    }

    fn enter(&mut self, module: &Module, handle: InstId, home: Home) {
        self.homes.insert(handle, home);
        let inst = module.inst(handle);
        for id in inst.ids().chain(inst.result_type()) {
            let users = self.users.entry(id).or_default();
            if users.last() != Some(&handle) {
                users.push(handle);
            }
        }
    }
}

impl<'m> Editor<'m> {
    /// Begins to edit `module`. This costs nothing yet.
    pub fn new(module: &'m mut Module) -> Self {
        Editor {
            first_new: module.records.len() as u32,
            module,
            changes: 0,
            index: None,
            decorations: None,
            flows: FxHashMap::default(),
        }
    }

    /// The module as it is now.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// How many edits have been made: what [`Pass::run`](crate::passes::Pass::run) returns.
    pub fn changed(&self) -> Changed {
        Changed::count(self.changes)
    }

    fn index(&mut self) -> &mut Index {
        self.index.get_or_insert_with(|| Index::new(self.module))
    }

    fn home(&mut self, inst: InstId) -> Option<Home> {
        self.index().homes.get(&inst).copied()
    }

    /// Takes in that `inst` is new or different, and is at `home`.
    fn note(&mut self, inst: InstId, home: Home) {
        self.changes += 1;
        if let Some(index) = &mut self.index {
            index.enter(self.module, inst, home);
        }
        self.drop_answers(inst, home);
    }

    /// Forgets the answers that depend on `inst`.
    fn drop_answers(&mut self, inst: InstId, home: Home) {
        let inst = self.module.inst(inst);
        match home {
            Home::Section(Section::Annotations) => {
                self.decorations = None;
                self.module.reset_interner();
            }
            Home::Block(function, _) if inst.is_terminator() || crate::grammar::names_code(inst.op()) => {
                self.flows.remove(&function);
            }
            _ => {}
        }
    }
}

impl std::fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Editor").field("changes", &self.changes).finish_non_exhaustive()
    }
}
