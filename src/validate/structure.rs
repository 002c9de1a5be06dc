//! Structured control flow (§2.11), in time linear in the size of the graph.
//!
//! A header dominates its merge block and continue target and has a structural edge to each, so it
//! is their immediate dominator. One walk down the structural dominator tree therefore finds the
//! innermost construct of every block. An edge is then right if it stays in its construct, or takes
//! one of the few exits that the construct remembers.

use spirv::Op;

use super::error::{Checked, at};
use crate::analysis::{BlockIndex, Cfg, Dominators, Edges};
use crate::ir::{Function, Id, Inst, Module};

/// The specification's limit on nesting (§2.17).
const MAX_DEPTH: u32 = 1023;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Function,
    Selection,
    Switch,
    Case,
    Loop,
    Continue,
}

/// A construct, and the blocks outside it that its own blocks may branch to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Construct {
    kind: Kind,
    /// The block that it starts with.
    entry: BlockIndex,
    /// The header that declares it: for a case, the switch; for a continue construct, the loop.
    header: BlockIndex,
    merge: Option<BlockIndex>,
    /// The merge block of the innermost switch, unless a loop is nearer.
    switch_exit: Option<BlockIndex>,
    /// The merge block and continue target of the innermost loop, unless this is in its continue construct.
    loop_exits: Option<[BlockIndex; 2]>,
    /// Whether it is, or is in, a continue construct, from which all paths must reach the back edge.
    is_continuing: bool,
    depth: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The innermost construct that the block is in, and that which its branch starts from. They
    /// differ for a header.
    outer: Construct,
    inner: Construct,
    /// The header that has this block as its merge block.
    merges: Option<BlockIndex>,
    /// Whether a branch to it needs no merge instruction: one has named it already.
    is_declared: bool,
    is_case: bool,
    is_fallen_into: bool,
    /// For a loop header, the number of blocks that branch back to it.
    back_edges: u32,
    /// For a case, the case that it falls into.
    falls_into: Option<BlockIndex>,
}

/// Tables that are reused from function to function.
#[derive(Default)]
pub(super) struct Structure {
    cfg: Cfg,
    dominators: Dominators,
    nodes: Vec<Node>,
}

/// A function whose blocks all end with a terminator and name only its own labels.
#[derive(Clone, Copy)]
struct Blocks<'m> {
    module: &'m Module,
    function: &'m Function,
}

impl<'m> Blocks<'m> {
    fn label(self, block: BlockIndex) -> Id {
        self.function.blocks[block.index()].label
    }

    fn terminator(self, block: BlockIndex) -> Inst<'m> {
        self.module.inst(self.function.blocks[block.index()].terminator())
    }

    fn merge(self, block: BlockIndex) -> Option<Inst<'m>> {
        self.function.blocks[block.index()].merge(self.module).map(|merge| self.module.inst(merge))
    }

    fn is_loop_header(self, block: BlockIndex) -> bool {
        self.merge(block).is_some_and(|merge| merge.op() == Op::LoopMerge)
    }

    fn branches_to(self, source: BlockIndex, target: BlockIndex) -> bool {
        self.terminator(source).targets().any(|label| label == self.label(target))
    }

    /// Lays a fault on the block's merge instruction if it has one, and else on its terminator.
    fn blame(self, block: BlockIndex, check: impl FnOnce() -> Checked) -> Checked {
        let block = &self.function.blocks[block.index()];
        at(block.insts[block.body_end(self.module)], check)
    }
}

impl Structure {
    /// Checks the merge instructions of `function` and, for a shader, its whole structure.
    pub fn check(&mut self, module: &Module, function: &Function, is_shader: bool) -> Checked {
        let blocks = Blocks { module, function };
        if function.blocks.len() == 1
            && blocks.merge(BlockIndex::ENTRY).is_none()
            && blocks.terminator(BlockIndex::ENTRY).targets().next().is_none()
        {
            return Ok(());
        }
        self.cfg.rebuild(module, function, Edges::Structural);
        self.nodes.clear();
        self.nodes.resize(self.cfg.len(), Node::default());
        for block in self.cfg.blocks() {
            blocks.blame(block, || self.declare(blocks, block))?;
        }
        if !is_shader {
            return Ok(());
        }
        self.dominators.rebuild(&self.cfg);
        let count = self.cfg.order().len();
        for step in [Self::place, Self::check_branch, Self::check_header] {
            for rank in 0..count {
                let block = self.cfg.order()[rank];
                blocks.blame(block, || step(self, blocks, block))?;
            }
        }
        if count < self.cfg.len() { self.check_unreachable(blocks) } else { Ok(()) }
    }

    /// Blocks that nothing reaches are in no construct, but a cycle among them still needs a loop header.
    fn check_unreachable(&self, blocks: Blocks<'_>) -> Checked {
        let cfg = &self.cfg;
        let dead = cfg.blocks().filter(|&block| !cfg.is_reachable(block));
        for header in dead.clone().filter(|&block| blocks.is_loop_header(block)) {
            let target = blocks.merge(header).map(|merge| cfg.index(merge.id(1)));
            if target.is_some_and(|target| cfg.is_reachable(target)) {
                return blocks.blame(header, || fail!("the header must dominate its continue target"));
            }
        }
        // For each block that has been met, whether it is on the stack.
        let mut is_open = vec![None; cfg.len()];
        let successors = |block| {
            blocks
                .merge(block)
                .into_iter()
                .flat_map(Inst::ids)
                .chain(blocks.terminator(block).targets())
                .map(|label| cfg.index(label))
        };
        for root in dead.clone().filter(|&block| cfg.predecessors(block).is_empty()).chain(dead) {
            let mut stack = Vec::new();
            if is_open[root.index()].is_none() {
                is_open[root.index()] = Some(true);
                stack.push((root, successors(root)));
            }
            while let Some((source, targets)) = stack.last_mut() {
                let Some(target) = targets.find(|&target| !cfg.is_reachable(target)) else {
                    is_open[source.index()] = Some(false);
                    stack.pop();
                    continue;
                };
                match is_open[target.index()] {
                    None => {
                        is_open[target.index()] = Some(true);
                        stack.push((target, successors(target)));
                    }
                    Some(true) if !blocks.is_loop_header(target) && blocks.branches_to(*source, target) => {
                        return blocks.blame(*source, || {
                            fail!("the back edge to {} must lead to a loop header", blocks.label(target))
                        });
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(())
    }

    fn node(&mut self, block: BlockIndex) -> &mut Node {
        &mut self.nodes[block.index()]
    }

    fn declare(&mut self, blocks: Blocks<'_>, header: BlockIndex) -> Checked {
        let Some(inst) = blocks.merge(header) else { return Ok(()) };
        let merge = self.cfg.index(inst.id(0));
        if inst.op() == Op::LoopMerge {
            ensure!(
                merge != header && inst.id(0) != inst.id(1),
                "the merge block must be neither the header nor the continue target"
            );
        }
        match self.node(merge).merges.replace(header) {
            Some(other) => fail!("{} is already the merge block of {}", inst.id(0), blocks.label(other)),
            None => Ok(()),
        }
    }

    /// Finds the constructs of `block`, whose dominators have theirs.
    fn place(&mut self, blocks: Blocks<'_>, block: BlockIndex) -> Checked {
        let outer = self
            .dominators
            .parent(block)
            .map_or_else(Construct::default, |parent| self.construct_below(parent, block));
        (self.node(block).outer, self.node(block).inner) = (outer, outer);
        let Some(inst) = blocks.merge(block) else { return Ok(()) };
        let merge = self.cfg.index(inst.id(0));
        ensure!(
            self.dominators.parent(merge) == Some(block),
            "the header must strictly dominate its merge block"
        );
        ensure!(outer.depth < MAX_DEPTH, "control flow nests deeper than the limit of {MAX_DEPTH}");
        let nested =
            Construct { entry: block, header: block, merge: Some(merge), depth: outer.depth + 1, ..outer };
        let terminator = blocks.terminator(block);
        self.node(block).inner = if inst.op() == Op::LoopMerge {
            let target = self.cfg.index(inst.id(1));
            ensure!(
                target == block || self.dominators.parent(target) == Some(block),
                "the header must dominate its continue target"
            );
            let body = Construct {
                kind: Kind::Loop,
                switch_exit: None,
                loop_exits: Some([merge, target]),
                ..nested
            };
            ensure!(
                target != block || blocks.branches_to(block, block),
                "a header that is its own continue target must branch to itself"
            );
            if target == block { continue_construct(body, block) } else { body }
        } else if terminator.op() == Op::Switch {
            for label in terminator.targets().filter(|&label| label != inst.id(0)) {
                let case = self.cfg.index(label);
                ensure!(
                    self.dominators.parent(case) == Some(block),
                    "the switch must dominate its case {label}"
                );
                self.node(case).is_case = true;
            }
            Construct { kind: Kind::Switch, switch_exit: Some(merge), ..nested }
        } else {
            Construct { kind: Kind::Selection, ..nested }
        };
        Ok(())
    }

    /// The innermost construct of `block`, whose immediate dominator is `parent`.
    fn construct_below(&self, parent: BlockIndex, block: BlockIndex) -> Construct {
        let (Node { outer, inner, .. }, node) = (self.nodes[parent.index()], &self.nodes[block.index()]);
        match inner.loop_exits {
            _ if node.merges == Some(parent) => outer,
            Some([_, target]) if inner.kind == Kind::Loop && target == block => {
                continue_construct(inner, block)
            }
            _ if node.is_case => Construct { kind: Kind::Case, entry: block, ..inner },
            _ => inner,
        }
    }

    fn check_branch(&mut self, blocks: Blocks<'_>, block: BlockIndex) -> Checked {
        let (terminator, merge) = (blocks.terminator(block), blocks.merge(block));
        let from = self.node(block).inner;
        ensure!(
            !from.is_continuing || !self.cfg.successors(block).is_empty(),
            "every path through a continue construct must reach the back edge"
        );
        for label in merge.into_iter().flat_map(Inst::ids) {
            self.node(self.cfg.index(label)).is_declared = true;
        }
        let is_latch = from.kind == Kind::Continue && blocks.branches_to(block, from.header);
        self.node(from.header).back_edges += u32::from(is_latch);
        let mut new_targets = 0;
        for label in terminator.targets() {
            let target = self.cfg.index(label);
            if terminator.op() != Op::Branch {
                new_targets += u32::from(!std::mem::replace(&mut self.node(target).is_declared, true));
            }
            self.check_edge(blocks, block, target, is_latch)?;
        }
        let has_merge = merge.is_some_and(|merge| merge.op() == Op::SelectionMerge);
        ensure!(
            has_merge || terminator.op() != Op::Switch && new_targets < 2,
            "the selection must be structured: it needs an OpSelectionMerge"
        );

        Ok(())
    }

    /// `is_latch` says whether `source` is the block with its loop's back edge.
    fn check_edge(
        &mut self,
        blocks: Blocks<'_>,
        source: BlockIndex,
        target: BlockIndex,
        is_latch: bool,
    ) -> Checked {
        let (from, to) = (self.node(source).inner, self.node(target).outer);
        let label = blocks.label(target);
        if self.cfg.rank(target) <= self.cfg.rank(source) {
            ensure!(
                from.kind == Kind::Continue && from.header == target,
                "the back edge to {label} must lead from a loop's continue construct to its header"
            );
            return Ok(());
        }

        let is_structured = match from.kind {
            Kind::Continue if is_latch => from.merge == Some(target),
            _ if (from.kind, from.entry) == (to.kind, to.entry) => true,
            Kind::Continue => false,
            Kind::Switch if to.kind == Kind::Case => true,
            Kind::Case if to.kind == Kind::Case && to.header == from.header && to.entry == target => {
                return self.fall_through(from.entry, target);
            }
            _ => {
                [from.merge, from.switch_exit].contains(&Some(target))
                    || from.loop_exits.is_some_and(|exits| exits.contains(&target))
            }
        };
        ensure!(
            is_structured,
            "the branch to {label} is not a structured exit from the {:?} construct at {}",
            from.kind,
            blocks.label(from.entry)
        );
        Ok(())
    }

    fn fall_through(&mut self, case: BlockIndex, next: BlockIndex) -> Checked {
        match self.node(case).falls_into.replace(next) {
            Some(other) => ensure!(other == next, "a case may fall into one other at most"),
            None => ensure!(
                !std::mem::replace(&mut self.node(next).is_fallen_into, true),
                "only one case may fall into another"
            ),
        }
        Ok(())
    }

    /// Checks what can be said of a loop or a switch once all edges have been seen.
    fn check_header(&mut self, blocks: Blocks<'_>, block: BlockIndex) -> Checked {
        let (node, terminator) = (*self.node(block), blocks.terminator(block));
        if blocks.is_loop_header(block) {
            ensure!(
                node.back_edges == 1,
                "a loop must have exactly one back edge, but this has {}",
                node.back_edges
            );
        } else if terminator.op() == Op::Switch {
            let falls_into = |case: BlockIndex| {
                self.nodes[case.index()].falls_into.filter(|_| Some(case) != node.inner.merge)
            };
            let mut cases: Vec<BlockIndex> =
                terminator.targets().map(|label| self.cfg.index(label)).collect();
            let default = cases.remove(0);
            cases.dedup();
            let is_listed = cases.contains(&default);
            for (position, &case) in cases.iter().enumerate() {
                // A default that is not among the cases has no place in their order.
                let next = falls_into(case).and_then(|next| {
                    if next == default && !is_listed { falls_into(next) } else { Some(next) }
                });
                ensure!(
                    next.is_none() || cases.get(position + 1).copied() == next,
                    "the case {} must come just before the case that it falls into",
                    blocks.label(case)
                );
            }
        }
        Ok(())
    }
}

/// The continue construct that starts at `entry`, of the loop whose own construct is `body`.
fn continue_construct(body: Construct, entry: BlockIndex) -> Construct {
    Construct { kind: Kind::Continue, entry, loop_exits: None, is_continuing: true, ..body }
}
