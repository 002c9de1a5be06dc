//! Side tables of a draft. Its ids are dense, so each is a plain vector.

use std::ops::{Index, IndexMut};

use super::Draft;
use crate::ir::Id;

/// A value for each node that a draft had when the table was made.
#[derive(Default)]
pub(in crate::passes::rebuild) struct PerNode<T>(Vec<T>);

impl<T: Clone> PerNode<T> {
    #[inline]
    pub fn new(draft: &Draft, value: T) -> Self {
        PerNode(vec![value; draft.nodes.len()])
    }

    /// Gives `value` to the nodes that `draft` has gained since.
    pub fn catch_up(&mut self, draft: &Draft, value: T) {
        self.0.resize(draft.nodes.len(), value);
    }
}

impl<T> Index<Id> for PerNode<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, node: Id) -> &T {
        &self.0[node.0 as usize]
    }
}

impl<T> IndexMut<Id> for PerNode<T> {
    #[inline(always)]
    fn index_mut(&mut self, node: Id) -> &mut T {
        &mut self.0[node.0 as usize]
    }
}
