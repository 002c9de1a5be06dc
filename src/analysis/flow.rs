//! The control-flow analyses of one function, kept from pass to pass until its blocks change.

use super::{Cfg, Dominators, Edges, Structure};
use crate::ir::{Function, Id, Module};

/// The graph and structure of the function last [asked for](Flow::update).
#[derive(Debug, Default)]
pub(crate) struct Flow {
    function: Id,
    has_dominators: bool,
    pub cfg: Cfg,
    pub structure: Structure,
    /// Up to date only after [`Flow::update_dominators`].
    pub dominators: Dominators,
}

impl Flow {
    /// Makes the graph and the structure those of `function`.
    #[inline]
    pub fn update(&mut self, module: &Module, function: &Function) {
        if self.function != function.id {
            self.cfg.rebuild(module, function, Edges::Branches);
            self.structure.rebuild(module, function, &self.cfg);
            (self.function, self.has_dominators) = (function.id, false);
        }
    }

    /// Makes the dominators those of the graph.
    #[inline]
    pub fn update_dominators(&mut self) -> &Dominators {
        if !std::mem::replace(&mut self.has_dominators, true) {
            self.dominators.rebuild(&self.cfg);
        }
        &self.dominators
    }

    /// Forgets the module that it has served.
    pub fn clear(&mut self) {
        self.invalidate();
        self.cfg.forget_labels();
    }

    /// Must be called after a change to blocks, branch targets or merge instructions.
    #[inline]
    pub fn invalidate(&mut self) {
        self.function = Id::NONE;
    }
}
