//! What entry points reach through calls, in time that does not grow with their number.
//!
//! The limits on code depend on the kind of [`Caller`] alone, so the call graph is walked once for
//! each kind. Interfaces differ from one entry point to the next, so for them the graph is first
//! cut down to the variables that an interface must list, with short lists merged into their callers'.

use spirv::{Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::functions::Summary;
use super::ids::Sites;
use super::limits::Caller;
use super::table::Table;
use super::variables::Variable;
use crate::ir::Id;

/// A function that names no more than this is merged into its callers.
const SHORT: usize = 32;

/// The functions of a module, and what each names.
pub(super) struct Calls<'c, 'm> {
    checker: &'c Checker<'m>,
    sites: &'c Sites<'m>,
    summaries: &'c [Summary],
    /// For each function, the variables of interfaces that it uses, and the functions that lead to more.
    shortened: Vec<Option<Vec<Id>>>,
    /// For each function and variable, the last walk that met it.
    met: Table<'m, u32>,
    walks: u32,
}

impl<'c, 'm> Calls<'c, 'm> {
    pub fn new(checker: &'c Checker<'m>, sites: &'c Sites<'m>, summaries: &'c [Summary]) -> Self {
        let (shortened, met) = (vec![None; summaries.len()], Table::new(checker.module));
        Calls { checker, sites, summaries, shortened, met, walks: 0 }
    }

    fn position(&self, id: Id) -> Option<usize> {
        self.sites.of(id).ok().filter(|site| site.op == Op::Function).map(|site| site.function as usize - 1)
    }

    /// Whether this walk meets `id` for the first time.
    fn meet(&mut self, id: Id) -> bool {
        std::mem::replace(&mut self.met[id], self.walks) != self.walks
    }

    /// Checks the code that `roots` reach, which are the functions of entry points of one kind.
    pub fn check_limits(&mut self, caller: Caller, mut roots: Vec<Id>) -> Checked {
        let checker = self.checker;
        self.walks += 1;
        while let Some(id) = roots.pop() {
            if !self.meet(id) {
                continue;
            }
            if let Some(summary) = self.position(id).map(|position| &self.summaries[position]) {
                summary.limits.iter().try_for_each(|&(limit, inst)| at(inst, || limit.check(caller)))?;
                roots.extend(&summary.uses);
            } else if let Some(variable) = checker.variable(checker.module.def(id)) {
                at(checker.module.def_id(id), || checker.check_variable_use(variable, caller))?;
            }
        }
        Ok(())
    }

    /// The variables that `root` reaches and that an interface must list, and its push constants.
    pub fn variables(&mut self, root: Id) -> Checked<Vec<Variable>> {
        self.shorten(root)?;
        self.walks += 1;
        let (mut pending, mut variables) = (Vec::with_capacity(SHORT), Vec::with_capacity(SHORT));
        pending.push(root);
        while let Some(id) = pending.pop() {
            match self.position(id) {
                _ if !self.meet(id) => {}
                Some(position) => pending.extend(self.shortened[position].iter().flatten()),
                None => variables.extend(self.checker.variable(self.checker.module.def(id))),
            }
        }
        Ok(variables)
    }

    /// Fills `shortened` for all that `root` reaches, callees first, and looks for recursion.
    fn shorten(&mut self, root: Id) -> Checked {
        let summaries = self.summaries;
        let Some(first) = self.position(root).filter(|&first| self.shortened[first].is_none()) else {
            return Ok(());
        };
        if summaries[first].uses.iter().all(|&id| self.position(id).is_none()) {
            self.shortened[first] = Some(self.merged(first));
            return Ok(());
        }
        // Until a function is finished, it stands for itself.
        self.shortened[first] = Some(vec![root]);
        let mut stack = vec![(first, summaries[first].uses.iter())];
        while let Some((function, uses)) = stack.last_mut() {
            let Some((id, callee)) = uses.find_map(|&id| Some((id, self.position(id)?))) else {
                self.shortened[*function] = Some(self.merged(*function));
                stack.pop();
                continue;
            };
            match &self.shortened[callee] {
                Some(list) => ensure!(
                    *list != [id] || !self.checker.features.is_vulkan(),
                    "Vulkan has no recursion, but {id} calls itself"
                ),
                None => {
                    self.shortened[callee] = Some(vec![id]);
                    stack.push((callee, summaries[callee].uses.iter()));
                }
            }
        }
        Ok(())
    }

    fn merged(&mut self, function: usize) -> Vec<Id> {
        let checker = self.checker;
        let mut list = Vec::with_capacity(self.summaries[function].uses.len());
        for &id in &self.summaries[function].uses {
            match self.position(id).and_then(|callee| self.shortened[callee].as_ref()) {
                Some(short) if short.len() <= SHORT => list.extend(short),
                Some(_) => list.push(id),
                None => {
                    let matters = |variable: &Variable| {
                        checker.belongs_to_interface(*variable)
                            || variable.class == StorageClass::PushConstant
                    };
                    list.extend(checker.variable(checker.module.def(id)).filter(matters).map(|_| id));
                }
            }
        }
        self.walks += 1;
        list.retain(|&id| self.meet(id));
        list
    }
}
