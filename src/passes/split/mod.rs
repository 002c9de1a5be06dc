//! Takes apart the function variables that promotion cannot, or could only keep in one piece.
//!
//! Each round looks at the uses of every variable, and does one of these to it:
//!
//! - a copy to or from it becomes a load and a store;
//! - if it is a [vector](vectors), a lane that is chosen at run time is extracted or inserted;
//! - if it is indexed at run time but only ever holds [one thing](tables), that takes its place;
//! - if it is used both whole and by [member](members), each member gets a variable of its own.
//!
//! The old variables are left for dead code removal.

mod members;
mod private;
mod tables;
mod uses;
mod vectors;

use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

use super::memory::Memory;
use super::settle::{Progress, Steps, Work};
use crate::ir::{Id, IdMap, InstId, Module};
pub(super) use private::localize_private_variables;
use uses::{Survey, Use};

/// How many levels of nested aggregates one run takes apart.
const MOST_LEVELS: usize = 8;

#[derive(Default)]
pub(super) struct Splitter {
    memory: Option<Memory>,
    survey: Survey,
    /// What is left of each function's budget.
    budgets: IdMap<Option<u64>>,
}

/// One round of changes to a function.
struct Edit<'a, 'w, 'c> {
    work: &'a mut Work<'w, 'c>,
    memory: &'a mut Memory,
    /// New instructions, by the one that they are to precede.
    insertions: FxHashMap<InstId, Vec<InstId>>,
    /// The variable that holds each constant table.
    tables: FxHashMap<Id, Id>,
    /// How many more members may be loaded or stored one by one.
    budget: &'a mut u64,
}

impl Splitter {
    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        let mut variables = self.survey.of(work);
        if variables.is_empty() {
            return Progress::default();
        }
        let memory = self.memory.get_or_insert_with(|| Memory::new(work.module));
        let budget = self.budgets[work.function.id]
            .get_or_insert_with(|| 4096 + 2 * work.function.body().count() as u64);
        let mut edit =
            Edit { work, memory, insertions: Default::default(), tables: Default::default(), budget };
        let mut changes = 0;
        for _ in 0..MOST_LEVELS {
            let before = changes;
            let uses = variables.iter().flat_map(|variable| &variable.uses);
            changes += uses.filter(|&&each| edit.expand_copy(each)).count();
            if changes == before {
                edit.tables.clear();
                changes += variables
                    .iter()
                    .filter(|&variable| {
                        edit.access_whole_vector(variable)
                            || edit.replace_table(variable)
                            || edit.split(variable)
                    })
                    .count();
            }
            if changes == before {
                break;
            }
            edit.splice();
            variables = self.survey.of(edit.work);
        }
        Progress::new(changes, Steps::all() - Steps::SPLIT)
    }
}

impl Edit<'_, '_, '_> {
    /// Turns an `OpCopyMemory` into a load and a store, and says whether it was one.
    fn expand_copy(&mut self, Use { inst: handle, .. }: Use) -> bool {
        let module = &*self.work.module;
        let inst = module.inst(handle);
        let (Op::CopyMemory, &[target, source, ref hints @ ..]) = (inst.op(), inst.operands()) else {
            return false;
        };
        let Some(ty) = module.pointee(module.type_of(Id(source))) else { return false };
        let hints = hints.to_vec();
        let value = self.add_value(handle, Op::Load, ty, &[&[source], &*hints].concat());
        self.work.module.rewrite(handle, Op::Store, &[&[target, value.0], &*hints].concat());
        true
    }

    /// Puts a new instruction before `anchor`, and gives its result.
    fn add_value(&mut self, anchor: InstId, op: Op, ty: Id, operands: &[u32]) -> Id {
        let (inst, id) = self.work.module.create_value(op, ty, operands);
        self.insertions.entry(anchor).or_default().push(inst);
        self.work.cx.changes.touch(id);
        id
    }

    fn rewrite(&mut self, handle: InstId, op: Op, operands: &[u32]) {
        self.work.module.rewrite(handle, op, operands);
        if let Some(id) = self.work.module.inst(handle).result_id() {
            self.work.cx.changes.touch(id);
        }
    }

    fn splice(&mut self) {
        for block in &mut self.work.function.blocks {
            if block.insts.iter().any(|inst| self.insertions.contains_key(inst)) {
                let with_new =
                    |&inst: &InstId| self.insertions.remove(&inst).into_iter().flatten().chain([inst]);
                block.insts = block.insts.iter().flat_map(with_new).collect();
            }
        }
    }
}

fn pointer_type(module: &mut Module, class: StorageClass, pointee: Id) -> Id {
    module.intern(Op::TypePointer, Id::NONE, &[class as u32, pointee.0])
}
