//! What is known across calls: who calls whom, constant arguments and results, and purity.

use smallvec::SmallVec;
use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::context::Changes;
use super::pointer_arguments;
use crate::analysis::{Volatility, root_of};
use crate::grammar::{Effect, Section};
use crate::ir::{Block, Function, Id, IdMap, Inst, InstId, Module};

/// One place at which a function is named.
#[derive(Clone, Copy)]
struct Reference {
    /// The function that is named, by position.
    callee: usize,
    inst: InstId,
    /// The block that holds `inst`, and its position there.
    block: u32,
    position: u32,
}

/// The same from the other side. The caller may have changed since, and even lost `inst`.
#[derive(Clone, Copy)]
struct Caller {
    function: usize,
    inst: InstId,
    /// Its position among the caller's references.
    nth: usize,
}

#[derive(Clone, Default)]
struct Node {
    /// Whether callers that we cannot see may exist.
    is_root: bool,
    /// The functions that this one names.
    outgoing: Vec<Reference>,
    /// The places in reachable functions that name this one, as of the last ordering.
    incoming: Vec<Caller>,
    /// Whether its body has been seen to name no function, which passes cannot change.
    is_leaf: bool,
}

/// The references between the functions of a module, which are known by their positions.
pub(super) struct CallGraph {
    nodes: Vec<Node>,
    /// The position of each function, counted from one.
    positions: IdMap<u32>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let mut graph =
            CallGraph { nodes: vec![Node::default(); module.functions.len()], positions: IdMap::default() };
        for (position, function) in (1..).zip(&module.functions) {
            graph.positions[function.id] = position;
            graph.nodes[position as usize - 1].is_root = module.is_pinned(function.id);
        }
        let entry_points = module.insts_in(Section::EntryPoints).flat_map(Inst::ids);
        entry_points.for_each(|id| graph.add_root(id));
        if graph.nodes.len() > 1 {
            module.insts_in(Section::Annotations).filter_map(exported).for_each(|id| graph.add_root(id));
            let pointers = module
                .insts_in(Section::Globals)
                .filter(|inst| inst.op() == Op::ConstantFunctionPointerINTEL);
            pointers.for_each(|inst| graph.add_root(inst.id(0)));
            (0..graph.nodes.len()).for_each(|index| graph.update(module, index));
        }
        // A fragment of a module, with no way in, would otherwise lose all its code.
        if !graph.nodes.iter().any(|node| node.is_root) {
            graph.nodes.iter_mut().for_each(|node| node.is_root = true);
        }
        graph
    }

    /// The position of the function `id`.
    #[inline]
    pub fn position(&self, id: Id) -> Option<usize> {
        (self.positions[id] as usize).checked_sub(1)
    }

    fn add_root(&mut self, id: Id) {
        if let Some(index) = self.position(id) {
            self.nodes[index].is_root = true;
        }
    }

    /// Looks at the body of a function again.
    pub fn update(&mut self, module: &Module, index: usize) {
        if self.nodes.len() == 1 || self.nodes[index].is_leaf {
            return;
        }
        let mut outgoing = std::mem::take(&mut self.nodes[index].outgoing);
        outgoing.clear();
        for (block, Block { insts, .. }) in (0..).zip(&module.functions[index].blocks) {
            for (position, &handle) in (0..).zip(&insts[..insts.len() - 1]) {
                let inst = module.inst(handle);
                // Some instructions take a callback, and those all count as having effects.
                if inst.effect() == Effect::Writes && inst.op() != Op::Store {
                    outgoing.extend(inst.ids().filter_map(|id| {
                        Some(Reference { callee: self.position(id)?, inst: handle, block, position })
                    }));
                }
            }
        }
        self.nodes[index].is_leaf = outgoing.is_empty();
        self.nodes[index].outgoing = outgoing;
    }

    /// The functions that a root reaches, each after those that it names.
    pub fn callees_first(&mut self) -> Vec<usize> {
        self.nodes.iter_mut().for_each(|node| node.incoming.clear());
        let mut is_seen = SmallVec::<[bool; 32]>::from_elem(false, self.nodes.len());
        let (mut order, mut stack) = (Vec::with_capacity(self.nodes.len()), SmallVec::<[_; 8]>::new());
        for root in 0..self.nodes.len() {
            if self.nodes[root].is_root && !std::mem::replace(&mut is_seen[root], true) {
                stack.push((root, 0));
            }
            while let Some((caller, next)) = stack.pop() {
                let Some(&Reference { callee, inst, .. }) = self.nodes[caller].outgoing.get(next) else {
                    order.push(caller);
                    continue;
                };
                self.nodes[callee].incoming.push(Caller { function: caller, inst, nth: next });
                stack.push((caller, next + 1));
                if !std::mem::replace(&mut is_seen[callee], true) {
                    stack.push((callee, 0));
                }
            }
        }
        order
    }

    /// Whether callers that we cannot see may exist.
    pub fn is_root(&self, index: usize) -> bool {
        self.nodes[index].is_root
    }

    pub fn is_called(&self, index: usize) -> bool {
        !self.nodes[index].incoming.is_empty()
    }

    pub fn callers(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        self.nodes[index].incoming.iter().map(|caller| caller.function)
    }

    /// The block of a call, as far as the call. If an earlier call has gone, this gives nothing until the
    /// next ordering.
    fn code_up_to<'m>(&self, module: &'m Module, call: &Caller) -> Option<&'m [InstId]> {
        let place =
            self.nodes[call.function].outgoing.get(call.nth).filter(|place| place.inst == call.inst)?;
        Some(&module.functions[call.function].blocks[place.block as usize].insts[..=place.position as usize])
    }

    /// Gives each parameter of a function the constant that all its callers pass, if they agree, be it
    /// by value or in a variable. Says whether that is news.
    pub fn bind_arguments(
        &self,
        module: &mut Module,
        index: usize,
        changes: &mut Changes,
        volatility: &Volatility,
    ) -> bool {
        let (node, function) = (&self.nodes[index], &module.functions[index]);
        let calls = || node.incoming.iter().map(|reference| module.inst(reference.inst));
        let is_plain_call = |call: Inst<'_>| {
            call.op() == Op::FunctionCall
                && call.id(0) == function.id
                && call.operands().len() == 1 + function.params.len()
        };
        if node.is_root || !calls().all(is_plain_call) {
            return false;
        }
        let (mut is_news, mut filled) = (false, Vec::new());
        for (nth, &param) in function.params.iter().enumerate() {
            let param = module.inst(param);
            if module.is_pointer_type(param.ty()) && !volatility.covers(module, param.result()) {
                let contents = node.incoming.iter().map(|call| {
                    let passed = self
                        .code_up_to(module, call)
                        .and_then(|code| pointer_arguments::passed(module, code, nth));
                    passed.unwrap_or(Id::NONE)
                });
                filled.extend(common_constant(module, contents).map(|constant| (param.result(), constant)));
            }
            if !changes.has_alias(param.result())
                && let Some(constant) = common_constant(module, calls().map(|call| call.id(1 + nth)))
                && module.type_of(constant) == param.ty()
            {
                changes.set_alias(param.result(), constant);
                is_news = true;
            }
        }
        for (param, constant) in filled {
            is_news |= pointer_arguments::bind(module, index, param, constant, changes);
        }
        is_news
    }
}

/// The target of a decoration that exports or imports it.
pub(super) fn linked(inst: Inst<'_>) -> Option<Id> {
    (inst.op() == Op::Decorate && inst.word(1) == Decoration::LinkageAttributes as u32).then(|| inst.id(0))
}

/// The target of a decoration that lets other modules use it.
pub(super) fn exported(inst: Inst<'_>) -> Option<Id> {
    linked(inst).filter(|_| inst.operands().last() != Some(&(LinkageType::Import as u32)))
}

/// The one constant that all of `values` are, leaving out those that are undefined.
fn common_constant(module: &Module, values: impl Iterator<Item = Id>) -> Option<Id> {
    let mut values = values.filter(|&value| module.def(value).op() != Op::Undef);
    values.next().filter(|&first| module.is_constant(first) && values.all(|other| other == first))
}

/// What a caller may assume of a function.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Summary {
    /// The constant that it always returns.
    pub result: Option<Id>,
    /// Whether it always returns, and leaves nothing changed.
    pub is_pure: bool,
}

/// The summary of each function that is called.
#[derive(Default)]
pub(super) struct Summaries(IdMap<Option<Summary>>);

impl Summaries {
    #[inline]
    pub fn of(&self, function: Id) -> Summary {
        self.0[function].unwrap_or_default()
    }

    pub fn has(&self, function: Id) -> bool {
        self.0[function].is_some()
    }

    /// Summarizes `function`, and says whether that is news to its callers.
    pub fn update(&mut self, module: &Module, function: &Function, volatility: &Volatility) -> bool {
        let mut summary = Summary::default();
        if function.is_editable() {
            let ends = function.blocks.iter().map(|block| module.inst(block.terminator()));
            summary.result =
                common_constant(module, ends.filter(|end| end.op() == Op::ReturnValue).map(|end| end.id(0)));
            summary.is_pure =
                function.body().all(|inst| self.is_harmless(module, module.inst(inst), volatility))
                    && is_acyclic(function, module);
        }
        self.0[function.id].replace(summary).unwrap_or_default() != summary
    }

    fn is_harmless(&self, module: &Module, inst: Inst<'_>, volatility: &Volatility) -> bool {
        use Op::*;
        match inst.op() {
            _ if inst.is_opaque() => false,
            Branch | BranchConditional | Switch | SelectionMerge | Return | ReturnValue | Unreachable => true,
            FunctionCall => self.of(inst.id(0)).is_pure,
            Store | LifetimeStart | LifetimeStop => {
                !super::dead::is_volatile_store(module, inst, volatility)
                    && root_of(module, inst.id(0))
                        .is_some_and(|root| root.word(0) == StorageClass::Function as u32)
            }
            _ => inst.effect() != Effect::Writes && !volatility.binds(module, inst),
        }
    }
}

/// Whether every branch leads further down the layout, so that nothing can loop.
fn is_acyclic(function: &Function, module: &Module) -> bool {
    let mut passed = rustc_hash::FxHashSet::default();
    function.blocks.len() == 1 && module.inst(function.blocks[0].terminator()).targets().next().is_none()
        || function.blocks.iter().all(|block| {
            passed.insert(block.label);
            module.inst(block.terminator()).targets().all(|target| !passed.contains(&target))
        })
}
