//! The control-flow analyses of one function.

use crate::analysis::{Cfg, Dominators, Edges, Structure};
use crate::ir::{Function, Module};

/// The graph of a function's branches, with its constructs and its dominators.
#[derive(Default)]
pub(super) struct Flow {
    pub cfg: Cfg,
    pub structure: Structure,
    pub dominators: Dominators,
}

impl Flow {
    /// Makes these the analyses of `function`.
    pub fn rebuild(&mut self, module: &Module, function: &Function) {
        self.cfg.rebuild(module, function, Edges::Branches);
        self.structure.rebuild(module, function, &self.cfg);
        self.dominators.rebuild(&self.cfg);
    }
}
