//! Tables by id whose size follows the module's instructions, and not its id bound.

use std::ops::{Index, IndexMut};

use crate::ir::{Id, Module};

/// A value for each id, kept under the handle of its definition. Undefined ids share one.
pub(super) struct Table<'m, T> {
    module: &'m Module,
    values: Vec<T>,
}

impl<'m, T: Clone + Default> Table<'m, T> {
    pub fn new(module: &'m Module) -> Self {
        Table { module, values: vec![T::default(); module.records.len()] }
    }
}

impl<T> Index<Id> for Table<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        &self.values[self.module.def_id(id).index()]
    }
}

impl<T> IndexMut<Id> for Table<'_, T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.values[self.module.def_id(id).index()]
    }
}
