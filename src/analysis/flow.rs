//! Everything about one function's control flow.

use super::{Cfg, Dominators, Edges, Structure};
use crate::ir::{Function, Module};

/// A function's graph, constructs and dominators.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flow {
    pub cfg: Cfg,
    pub structure: Structure,
    pub dominators: Dominators,
}

impl Flow {
    pub fn new(module: &Module, function: &Function) -> Self {
        let mut flow = Flow::default();
        flow.rebuild(module, function);
        flow
    }

    /// Makes these the analyses of `function`, in the memory that they have.
    pub fn rebuild(&mut self, module: &Module, function: &Function) {
        self.cfg.rebuild(module, function, Edges::Branches);
        self.structure.rebuild(module, function, &self.cfg);
        self.dominators.rebuild(&self.cfg);
    }
}
