//! A module under transformation: where everything is in it, and what is known about it.
//!
//! Any id may come from a log, and a module remembers the instructions that it has lost. So an id
//! is looked up here, in an index of the module's lists, before the module is asked about it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use spirv::{Decoration, Op};

use super::edit::Edited;
use super::facts::Facts;
use super::fields::Descriptor;
use super::oracle::rules_met_by;
use crate::analysis::Flow;
use crate::analysis::{BlockIndex, Decorations, Features};
use crate::grammar::{Effect, Section};
use crate::ir::{Block, Function, Id, IdMap, Inst, InstId, Module};
use crate::validate::Options;

/// The place of an instruction in a function, which is also the gap before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub function: usize,
    pub block: BlockIndex,
    pub at: usize,
}

/// Where an id is defined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Home {
    #[default]
    Nowhere,
    Global,
    /// A parameter of the function with this index.
    Parameter(usize),
    /// The label of the block that starts here.
    Label(Point),
    Code(Point),
}

/// What is derived from the module, and goes with each change to it.
struct Index {
    homes: IdMap<Home>,
    /// The instructions of the functions that can be edited.
    code: Vec<Point>,
    decorations: Decorations,
    /// That of the function last asked about. Each has a table as long as the module has ids.
    flow: RefCell<(Option<usize>, Rc<Flow>)>,
}

impl Index {
    fn new(module: &Module) -> Self {
        let (mut homes, mut code) = (IdMap::new(module.dense_bound()), Vec::new());
        module.instructions().for_each(|inst| homes[module.inst(inst).result()] = Home::Global);
        for (function, body) in module.functions().iter().enumerate() {
            body.params
                .iter()
                .for_each(|&inst| homes[module.inst(inst).result()] = Home::Parameter(function));
            for (block, Block { label, insts }) in BlockIndex::all().zip(&body.blocks) {
                homes[*label] = Home::Label(Point { function, block, at: 0 });
                for (at, &inst) in insts.iter().enumerate() {
                    let point = Point { function, block, at };
                    homes[module.inst(inst).result()] = Home::Code(point);
                    code.extend(body.is_editable().then_some(point));
                }
            }
        }
        homes[Id::NONE] = Home::Nowhere;
        Index { homes, code, decorations: Decorations::new(module), flow: RefCell::default() }
    }
}

/// A module, with the facts that transformations have left for later ones: synonyms, dead blocks,
/// irrelevant values and known inputs. It borrows the module, so nothing else can falsify them.
pub struct Context<'m> {
    pub(super) module: &'m mut Module,
    pub(super) features: Features,
    pub(super) facts: Facts,
    /// The ids from here on were added by transformations.
    first_added: Id,
    /// Whether the module came with a volatile load or store.
    pub(super) had_volatile: bool,
    index: Index,
    rules: OnceCell<Option<Options>>,
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

impl<'m> Context<'m> {
    /// Starts on `module`, with no facts.
    pub fn new(module: &'m mut Module) -> Self {
        let had_volatile = module.volatile_accesses().next().is_some();
        let (features, index) = (Features::new(module), Index::new(module));
        Context {
            first_added: Id(module.bound()),
            had_volatile,
            module,
            features,
            facts: Facts::default(),
            index,
            rules: OnceCell::new(),
        }
    }

    /// The module as the transformations so far have left it.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// Takes the outcome of an edit.
    pub(super) fn commit(&mut self, Edited { module, fresh, facts }: Edited) {
        if let Some(module) = module {
            self.index = Index::new(&module);
            *self.module = module;
        }
        fresh.into_iter().for_each(|id| self.facts.forget(id));
        facts.into_iter().for_each(|fact| self.facts.add(fact));
    }

    /// The strictest rules that the module keeps, if it is valid. Transformations keep them too.
    pub(super) fn rules(&self) -> Option<&Options> {
        self.rules.get_or_init(|| rules_met_by(self.module).ok()).as_ref()
    }

    pub(super) fn home(&self, id: Id) -> Home {
        self.index.homes[id]
    }

    pub(super) fn is_fresh(&self, id: Id) -> bool {
        (1..Id::MAX_BOUND).contains(&id.0) && self.home(id) == Home::Nowhere && !self.module.is_pinned(id)
    }

    pub(super) fn code(&self) -> &[Point] {
        &self.index.code
    }

    /// The part of [`Context::code`] that lies in one function.
    pub(super) fn code_of(&self, function: usize) -> &[Point] {
        let start_of = |function| self.code().partition_point(|point| point.function < function);
        &self.code()[start_of(function)..start_of(function + 1)]
    }

    pub(super) fn decorations(&self) -> &Decorations {
        &self.index.decorations
    }

    pub(super) fn spec_ids(&self) -> BTreeSet<u32> {
        let spec_id =
            |inst: Inst<'_>| self.decorations().literal(self.module, inst.result(), Decoration::SpecId);
        self.module.insts_in(Section::Globals).filter_map(spec_id).collect()
    }

    /// A `SpecId` that the module does not have, and that an application is not likely to set.
    pub(super) fn free_spec_id(&self) -> Option<u32> {
        let taken = self.spec_ids();
        (50_000..).find(|id| !taken.contains(id))
    }

    pub(super) fn function(&self, point: Point) -> &Function {
        &self.module.functions[point.function]
    }

    pub(super) fn block(&self, point: Point) -> &Block {
        &self.function(point).blocks[point.block.index()]
    }

    pub(super) fn handle(&self, point: Point) -> InstId {
        self.block(point).insts[point.at]
    }

    pub(super) fn inst(&self, point: Point) -> Inst<'_> {
        self.module.inst(self.handle(point))
    }

    /// The graph, structure and dominators of the function around `point`.
    pub(super) fn flow(&self, point: Point) -> Rc<Flow> {
        let (function, flow) = &mut *self.index.flow.borrow_mut();
        if function.replace(point.function) != Some(point.function) {
            if Rc::get_mut(flow).is_none() {
                *flow = Rc::default();
            }
            Rc::get_mut(flow).expect("no one else has it").rebuild(self.module, self.function(point));
        }
        Rc::clone(flow)
    }

    /// The instruction that `descriptor` names, unless it or its function is opaque.
    pub(super) fn find(&self, descriptor: Descriptor) -> Option<Point> {
        let (Home::Label(base) | Home::Code(base)) = self.home(descriptor.base) else { return None };
        let onwards = self.code()[self.code().binary_search(&base).ok()?..].iter().copied();
        let mut matching = onwards
            .take_while(|point| point.function == base.function)
            .filter(|&point| self.inst(point).op() == descriptor.opcode.0);
        matching.nth(descriptor.skip as usize).filter(|&point| !self.inst(point).is_opaque())
    }

    /// A descriptor for the instruction at `point`. It avoids a base that another transformation
    /// added, so that it outlives that one when a log is shrunk.
    pub(super) fn describe(&self, point: Point) -> Descriptor {
        let (block, op) = (self.block(point), self.inst(point).op());
        if let Some(result) = self.inst(point).result_id() {
            return Descriptor::new(result, op, 0);
        }
        let mut skip = 0;
        for inst in block.insts[..point.at].iter().rev().map(|&inst| self.module.inst(inst)) {
            skip += u32::from(inst.op() == op);
            if let Some(base) = inst.result_id().filter(|&id| id < self.first_added) {
                return Descriptor::new(base, op, skip);
            }
        }
        Descriptor::new(block.label, op, skip)
    }

    /// The last gap in the block that `label` starts.
    pub(super) fn end_of(&self, label: Id) -> Option<Point> {
        let Home::Label(start) = self.home(label) else { return None };
        Some(Point { at: self.block(start).body_end(self.module), ..start })
    }

    /// Whether `point` can be reached, and ordinary instructions may go there.
    pub(super) fn is_gap(&self, point: Point) -> bool {
        let block = self.block(point);
        (block.body_start(self.module)..=block.body_end(self.module)).contains(&point.at)
            && self.flow(point).cfg.is_reachable(point.block)
    }

    /// The gap before the instruction that `descriptor` names.
    pub(super) fn gap(&self, descriptor: Descriptor) -> Option<Point> {
        self.find(descriptor).filter(|&point| self.is_gap(point))
    }

    /// Whether a block can end at `point`, with the rest of its instructions in a new one.
    pub(super) fn can_cut(&self, point: Point) -> bool {
        let (head, tail) = self.block(point).insts.split_at(point.at);
        let mut tail = tail.iter().map(|&inst| self.module.inst(inst));
        // A sampled image stays with its users (§2.16.1), and debug information may have to stay in
        // the entry block.
        let must_stay = |inst: Inst<'_>| {
            inst.ids().any(|id| {
                self.module.def(id).op() == Op::SampledImage && head.contains(&self.module.def_id(id))
            }) || point.block == 0 && inst.op() == Op::ExtInst && inst.effect() == Effect::Describes
        };
        self.is_gap(point) && !self.flow(point).structure.is_loop_header(point.block) && !tail.any(must_stay)
    }

    /// Whether every path to `point` passes `earlier` first, or the two are the same.
    pub(super) fn dominates(&self, earlier: Point, point: Point) -> bool {
        earlier.function == point.function
            && (earlier.block != point.block || earlier.at <= point.at)
            && self.flow(point).dominators.dominates(earlier.block, point.block)
    }

    /// Whether an instruction at `point` may use `value`.
    pub(super) fn is_available(&self, value: Id, point: Point) -> bool {
        match self.home(value) {
            Home::Nowhere | Home::Label(_) => false,
            Home::Global => self.module.def(value).op() != Op::Function,
            Home::Parameter(function) => function == point.function,
            Home::Code(def) => def != point && self.dominates(def, point),
        }
    }

    /// Whether `point` is known never to run.
    pub(super) fn is_dead(&self, point: Point) -> bool {
        let is_behind =
            |&label: &Id| matches!(self.home(label), Home::Label(start) if self.dominates(start, point));
        self.facts.dead.iter().any(is_behind)
    }
}
