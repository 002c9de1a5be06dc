//! The call graph.

use index_vec::IndexVec;
use spirv::Op;

use crate::grammar::{Effect, Section};
use crate::ir::{Id, IdMap, Module};

index_type! {
    /// A position in [`Module::functions`].
    FunctionIndex;
}

/// One function's place in the graph.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallNode {
    /// The functions that it names, with repeats.
    pub callees: Vec<FunctionIndex>,
    /// How many instructions in functions name it.
    pub references: u32,
    /// Whether some call to it closes a cycle. Every cycle holds such a function.
    pub is_recursive: bool,
    pub is_entry_point: bool,
    /// Its position in [`CallGraph::callees_first`].
    pub rank: u32,
}

/// Which functions name which.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallGraph {
    pub nodes: IndexVec<FunctionIndex, CallNode>,
    /// Every function, each after those that it names, unless they are recursive.
    pub callees_first: Vec<FunctionIndex>,
    indices: IdMap<Option<FunctionIndex>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let mut graph = CallGraph::default();
        for function in module.functions() {
            graph.indices[function.id] = Some(graph.nodes.push(CallNode::default()));
        }
        for inst in module.insts_in(Section::EntryPoints) {
            for index in inst.ids().take(2).filter_map(|id| graph.indices[id]) {
                graph.nodes[index].is_entry_point = true;
            }
        }
        if graph.nodes.len() == 1 {
            // A function that calls itself is found out when its accesses are.
            graph.callees_first.push(FunctionIndex::new(0));
            return graph;
        }
        for (caller, function) in graph.nodes.indices().zip(module.functions()) {
            // Some instructions take a callback, and those all count as having effects.
            let may_call = |inst: &crate::ir::Inst<'_>| {
                inst.effect() == Effect::Writes && inst.op() != Op::Store && !inst.takes_no_pointer()
            };
            for inst in function.body().map(|inst| module.inst(inst)).filter(may_call) {
                for callee in inst.ids().filter_map(|id| graph.indices[id]) {
                    graph.nodes[caller].callees.push(callee);
                    graph.nodes[callee].references += 1;
                }
            }
        }
        graph.order();
        graph
    }

    /// The function whose result is `id`.
    #[inline]
    pub fn index(&self, id: Id) -> Option<FunctionIndex> {
        self.indices[id]
    }

    fn order(&mut self) {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }
        let mut visits: IndexVec<FunctionIndex, _> = index_vec::index_vec![Visit::New; self.nodes.len()];
        let mut stack = Vec::new();
        // From the entry points first, so that a cycle is closed at the function by which it is entered.
        let entry_points: Vec<_> =
            self.nodes.indices().filter(|&index| self.nodes[index].is_entry_point).collect();
        for root in entry_points.into_iter().chain(self.nodes.indices()) {
            stack.extend((visits[root] == Visit::New).then_some((root, 0)));
            while let Some((caller, next)) = stack.pop() {
                visits[caller] = Visit::Open;
                let Some(&callee) = self.nodes[caller].callees.get(next) else {
                    (visits[caller], self.nodes[caller].rank) =
                        (Visit::Done, self.callees_first.len() as u32);
                    self.callees_first.push(caller);
                    continue;
                };
                stack.push((caller, next + 1));
                match visits[callee] {
                    Visit::New => stack.push((callee, 0)),
                    Visit::Open => self.nodes[callee].is_recursive = true,
                    Visit::Done => {}
                }
            }
        }
    }
}
