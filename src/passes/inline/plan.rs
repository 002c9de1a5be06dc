//! Chooses the calls to inline.

use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionControl, FunctionParameterAttribute, Op, StorageClass};

use super::Inliner;
use crate::ir::{Block, Function, Id, IdSet, Inst, Module, Type};
use crate::passes::Level;
use crate::passes::calls::CallGraph;
use crate::passes::copy::{self, Copier};

/// Inlining may add this many instructions to a module, and [`GROWTH_FACTOR`] times those it has.
const GROWTH_FLOOR: usize = 8192;
const GROWTH_FACTOR: usize = 8;

/// How deep constructs may nest: the limit of §2.17, less room for those that unrolling adds.
const DEEPEST: u32 = 1000;

/// What goes when a body takes the place of a call: the call, the first label and the return.
const CALL_SIZE: usize = 3;

/// What goes when a variable is no longer passed by pointer: itself, a store and a load.
const POINTER_SIZE: usize = 3;

#[derive(Default)]
pub(super) struct Plan {
    /// The results of the calls to inline.
    pub calls: IdSet,
    /// What to copy for each callee: a body with one return, which lies in no construct.
    pub bodies: FxHashMap<Id, Function>,
    /// The functions that survive and hold such calls, callers first.
    pub hosts: Vec<usize>,
}

/// Adds to `calls` the copies that `copier` has just made of those in `function`.
pub(super) fn follow(calls: &mut IdSet, module: &Module, function: &Function, copier: &Copier) {
    for result in function.body().map(|inst| module.inst(inst).result()) {
        if calls.contains(result) {
            calls.insert(copier.image(result));
        }
    }
}

struct Site {
    call: Id,
    caller: usize,
    /// How many constructs are around it.
    depth: u32,
    is_in_continue: bool,
}

/// A function as it will be once its chosen calls are inlined.
#[derive(Default)]
struct Node {
    /// The calls to it.
    sites: Vec<Site>,
    /// What its own calls add to its size, and to the cost of copying it.
    added_size: usize,
    added_weight: usize,
    depth: u32,
    /// Whether it can end other than by returning, which a continue construct may not (§2.11).
    may_stop: bool,
    /// Whether it is known to be recursive, or its control flow must not spread.
    is_refused: bool,
    is_surveyed: bool,
}

impl Inliner<'_, '_> {
    pub(super) fn plan(&mut self) -> Plan {
        let mut graph = CallGraph::new(self.module);
        let order = graph.callees_first();
        let mut nodes: Vec<Node> = self.module.functions.iter().map(|_| Node::default()).collect();
        let mut budget = GROWTH_FLOOR;
        for &index in &order {
            self.survey(&graph, &mut nodes, index);
            budget += GROWTH_FACTOR * total(self.module, &self.module.functions[index], copy::weight);
        }
        let mut plan = Plan::default();
        for &index in &order {
            let references = graph.callers(index).count() + usize::from(graph.is_root(index));
            let inlined = self.choose(&mut plan, &mut nodes, index, references, &mut budget);
            if inlined != references && nodes[index].added_weight != 0 {
                plan.hosts.push(index);
            }
        }
        plan.hosts.reverse();
        plan
    }

    /// Measures one function, and enters its calls with their callees.
    fn survey(&mut self, graph: &CallGraph, nodes: &mut [Node], index: usize) {
        let (module, function) = (&*self.module, &self.module.functions[index]);
        if function.is_editable() {
            self.flow.update(module, function);
            let (cfg, structure) = (&self.flow.cfg, &self.flow.structure);
            nodes[index].is_refused |= self.is_structured && structure.is_fragile();
            let mut ends = function.blocks.iter().map(|block| module.inst(block.terminator()));
            nodes[index].may_stop =
                ends.any(|end| end.targets().next().is_none() && !super::returns::is_return(end));
            let mut depths = vec![0; cfg.len()];
            for &block in cfg.order() {
                let outer = structure.enclosing(block).map_or(0, |header| depths[header as usize]);
                let depth = outer + u32::from(structure.headed_by(block).is_some());
                depths[block as usize] = depth;
                nodes[index].depth = nodes[index].depth.max(depth);
                let is_in_continue =
                    structure.is_in_continue(block) || structure.continue_of(block).is_some();
                let insts = function.blocks[block as usize].insts.iter().map(|&inst| module.inst(inst));
                for call in insts.filter(|inst| inst.op() == Op::FunctionCall) {
                    let Some(callee) = graph.position(call.id(0)) else { continue };
                    // Every cycle holds a call to a function that comes no earlier.
                    nodes[callee].is_refused |= !nodes[callee].is_surveyed;
                    if fits(module, call, &module.functions[callee]) {
                        nodes[callee].sites.push(Site {
                            call: call.result(),
                            caller: index,
                            depth,
                            is_in_continue,
                        });
                    }
                }
            }
        }
        nodes[index].is_surveyed = true;
    }

    /// Chooses all the calls to one function that can be inlined, or none. Says how many.
    fn choose(
        &mut self,
        plan: &mut Plan,
        nodes: &mut [Node],
        index: usize,
        references: usize,
        budget: &mut usize,
    ) -> usize {
        let mut sites = std::mem::take(&mut nodes[index].sites);
        let Node { added_size, added_weight, depth, may_stop, is_refused, .. } = nodes[index];
        // Its returns may need a construct around them.
        let depth = depth + u32::from(depth != 0 || may_stop);
        sites.retain(|site| !(site.is_in_continue && may_stop) && site.depth + depth <= DEEPEST);
        if sites.is_empty() || is_refused || !self.is_inlinable(&self.module.functions[index]) {
            return 0;
        }
        let function = self.module.functions[index].clone();
        let own_size = total(self.module, &function, copy::size);
        let Some(body) = self.with_one_return(function, &mut plan.calls) else { return 0 };
        let size = (total(self.module, &body, copy::size) + added_size).saturating_sub(CALL_SIZE);
        let weight = total(self.module, &body, copy::weight) + body.params.len() + added_weight;

        let is_moved = sites.len() == references;
        let cost = weight.saturating_mul(sites.len() - usize::from(is_moved));
        let is_local = |&&param: &&_| {
            matches!(
                self.module.ty(self.module.inst(param).ty()),
                Type::Pointer { class: StorageClass::Function, .. }
            )
        };
        let saved_by_each = POINTER_SIZE * body.params.iter().filter(is_local).count();
        let saved_once = if is_moved { 2 + body.params.len() + own_size + added_size } else { 0 };
        let grows = size.saturating_sub(saved_by_each).saturating_mul(sites.len()) > saved_once;
        if cost > *budget || grows && self.cx.options.level == Level::Size {
            return 0;
        }
        *budget -= cost;
        for site in &sites {
            plan.calls.insert(site.call);
            let caller = &mut nodes[site.caller];
            caller.added_size += size;
            caller.added_weight += weight;
            caller.depth = caller.depth.max(site.depth + depth);
            caller.may_stop |= may_stop;
        }
        plan.bodies.insert(body.id, body);
        sites.len()
    }

    /// Whether the body of `function` means the same, and may stand, in another function.
    fn is_inlinable(&self, function: &Function) -> bool {
        let (module, decorations) = (&*self.module, &self.cx.env.decorations);
        let control = FunctionControl::from_bits_retain(module.def(function.id).word(0));
        // The others say how the body is to run, or that an argument is a copy.
        let is_harmless = |id| {
            use Decoration::*;
            decorations.of(module, id).all(|each| match each.kind {
                Some(FuncParamAttr) => each.parameters != [FunctionParameterAttribute::ByVal as u32],
                Some(
                    RelaxedPrecision | LinkageAttributes | NonUniform | Uniform | UniformId | Restrict
                    | Aliased | RestrictPointer | AliasedPointer | NonWritable | NonReadable | Alignment
                    | AlignmentId | MaxByteOffset | MaxByteOffsetId | UserSemantic | UserTypeGOOGLE,
                ) => true,
                _ => false,
            })
        };
        function.is_editable()
            && !control.intersects(FunctionControl::DONT_INLINE | FunctionControl::OPT_NONE_EXT)
            && is_harmless(function.id)
            && function.params.iter().all(|&param| is_harmless(module.inst(param).result()))
            && function.blocks.iter().all(|block| copy::is_copyable(module, block))
    }
}

/// Whether `call` has the types that `callee` declares.
fn fits(module: &Module, call: Inst<'_>, callee: &Function) -> bool {
    let parameters = callee.params.iter().map(|&param| module.inst(param).ty());
    call.ty() == module.type_of(callee.id)
        && call.ids().skip(1).map(|argument| module.type_of(argument)).eq(parameters)
        && !module.is_pinned(call.result())
}

fn total(module: &Module, function: &Function, measure: fn(&Module, &Block) -> usize) -> usize {
    function.blocks.iter().map(|block| measure(module, block)).sum()
}
