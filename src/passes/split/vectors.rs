//! Has a vector variable that is indexed at run time accessed as a whole, so that it can be promoted.

use spirv::Op;

use super::Edit;
use super::uses::Variable;
use crate::ir::{Id, Type};
use crate::passes::memory::{Index, Place};

impl Edit<'_, '_, '_> {
    /// Turns the loads and stores of computed lanes into dynamic extracts and inserts. Says whether there
    /// were any.
    pub(super) fn access_whole_vector(&mut self, variable: &Variable) -> bool {
        let Variable { id: whole, ty, .. } = *variable;
        if !variable.is_indexed || !matches!(self.work.module.ty(ty), Type::Vector { .. }) {
            return false;
        }
        let mut has_changed = false;
        for handle in variable.uses.iter().map(|each| each.inst) {
            let inst = self.work.module.inst(handle);
            let stored: Option<Id> = match inst.op() {
                Op::Load => None,
                Op::Store => Some(inst.id(1)),
                _ => continue,
            };
            let place = Place::of(self.work.module, &mut self.work.cx.changes, inst.id(0));
            let (true, &[Index::Computed(lane)]) = (place.base == whole, &*place.path) else { continue };
            let vector = self.add_value(handle, Op::Load, ty, &[whole.0]);
            match stored {
                None => self.rewrite(handle, Op::VectorExtractDynamic, &[vector.0, lane.0]),
                Some(value) => {
                    let vector =
                        self.add_value(handle, Op::VectorInsertDynamic, ty, &[vector.0, value.0, lane.0]);
                    self.rewrite(handle, Op::Store, &[whole.0, vector.0]);
                }
            }
            has_changed = true;
        }
        has_changed
    }
}
