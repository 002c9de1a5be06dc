//! A function's blocks in *structured order*: each follows its predecessors, but for back edges,
//! and each loop or selection is one range of blocks that starts with its header.
//!
//! In a shader the merge instructions give the ranges (§2.11). In a kernel they are only hints, so
//! its loops are the natural ones.

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use spirv::Op;

use super::{BlockIndex, Cfg, Dominators, Edges};
use crate::ir::{Block, Function, Id, IdMap, Inst, InstId, Module};

index_type! {
    /// A position in structured order.
    Rank;
    /// A loop of one function. Outer loops come before those inside them.
    LoopIndex;
}

impl Rank {
    pub const ENTRY: Rank = Rank::from_raw_unchecked(0);
}

/// How much is known of a function's control flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    /// It follows the rules of structured control flow, and must go on doing so.
    Structured,
    /// It need not be structured, and each cycle has one way in.
    Reducible,
    /// It is irreducible, invalid, or hidden by an unknown instruction. The outline is empty.
    #[default]
    Irregular,
}

/// The construct that a block starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Header {
    None,
    Selection { merge: Rank },
    Loop(LoopIndex),
}

/// What is known of one block.
#[derive(Clone, Debug)]
pub(crate) struct BlockFacts {
    /// Its position in [`Function::blocks`].
    position: BlockIndex,
    pub label: Id,
    pub header: Header,
    /// How many instructions at its start are phis, variables, or lines between them.
    pub head: u32,
    /// Whether it is reached by a conditional branch other than its header's, or from inside another
    /// construct. Such a branch is only valid while the block is a merge block, continue target or case.
    pub has_breaks: bool,
    /// Whether it heads a switch in which one case leads to another.
    pub has_fallthrough: bool,
    /// Whether it heads a switch of which some case has breaks.
    pub has_conditional_fallthrough: bool,
}

/// A loop: the blocks from `header` up to `end`.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub header: Rank,
    pub end: Rank,
    /// Only a structured loop has one.
    pub continue_target: Option<Rank>,
    pub exit: LoopExit,
    /// How many blocks branch out of it.
    pub exiting_blocks: u32,
    /// Its first branch that may go either way, if that is a test for leaving and does not end the trip.
    pub first_test: Option<Test>,
}

/// A conditional branch of which one way leads straight out of a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    pub block: Rank,
    /// The value of the condition for that way.
    pub leaves_on: bool,
}

/// Where a loop goes on to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoopExit {
    Nowhere,
    One(Rank),
    Several,
}

/// The order and the constructs of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub shape: Shape,
    pub blocks: IndexVec<Rank, BlockFacts>,
    pub loops: IndexVec<LoopIndex, Loop>,
    /// Whether it returns from inside a construct, or in several places.
    pub returns_early: bool,
}

/// Makes outlines, and keeps the rank of every label.
#[derive(Clone, Default)]
pub(crate) struct Outliner {
    /// Until a function has been ordered, its labels have their positions here.
    ranks: IdMap<u32>,
    order: Vec<BlockIndex>,
    visits: IndexVec<BlockIndex, Visit>,
    stack: Vec<(BlockIndex, bool)>,
}

/// What the search knows of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Unseen,
    /// A switch names it, and it has not been entered.
    Case,
    Seen,
}

impl Outline {
    /// The block of `function` that has this rank.
    #[inline]
    pub fn block<'f>(&self, function: &'f Function, rank: Rank) -> &'f Block {
        &function.blocks[self.blocks[rank].position.index()]
    }

    /// The ranks of a loop's blocks.
    pub fn ranks(&self, index: LoopIndex) -> Range<Rank> {
        self.loops[index].header..self.loops[index].end
    }

    /// Where the construct that `header` starts ends.
    fn end_of(&self, header: Rank) -> Option<Rank> {
        match self.blocks[header].header {
            Header::None => None,
            Header::Selection { merge } => Some(merge),
            Header::Loop(index) => Some(self.loops[index].end),
        }
    }
}

impl Outliner {
    pub fn new(module: &Module) -> Self {
        Outliner { ranks: IdMap::new(module.dense_bound()), ..Outliner::default() }
    }

    /// The rank of a label in a function that has an outline.
    #[inline]
    pub fn rank(&self, label: Id) -> Rank {
        Rank::from_raw(self.ranks[label])
    }

    /// The position of a label in the function that is being ordered.
    #[inline]
    fn position(&self, label: Id) -> BlockIndex {
        BlockIndex::from_raw(self.ranks[label])
    }

    pub fn outline(&mut self, module: &Module, function: &Function, is_shader: bool) -> Outline {
        let is_pinned = |block: &Block| module.is_pinned(block.label);
        if !function.is_editable() || function.blocks.iter().any(is_pinned) {
            return Outline::default();
        }
        let outline =
            if is_shader { self.structured(module, function) } else { self.reducible(module, function) };
        let mut outline = outline.unwrap_or_default();
        for index in outline.loops.indices() {
            outline.loops[index].first_test = self.first_test(module, function, &outline, index);
        }
        outline
    }

    fn first_test(
        &self,
        module: &Module,
        function: &Function,
        outline: &Outline,
        index: LoopIndex,
    ) -> Option<Test> {
        let ranks = outline.ranks(index);
        let end_of = |rank| module.inst(outline.block(function, rank).terminator());
        // The first block from `start` on that is outside the loop, or does more than go on in it.
        let skip_jumps = |start: Rank| {
            let next = |&rank: &Rank| {
                let target = ranks.contains(&rank).then(|| only_target(module, end_of(rank)))??;
                let is_inner_loop =
                    rank != ranks.start && matches!(outline.blocks[rank].header, Header::Loop(_));
                Some(self.rank(target)).filter(|&next| next > rank && !is_inner_loop)
            };
            std::iter::successors(Some(start), next).take(8).last().unwrap_or(start)
        };
        let block = skip_jumps(ranks.start);
        let is_own = block == ranks.start
            || ranks.contains(&block) && !matches!(outline.blocks[block].header, Header::Loop(_));
        let test = is_own.then(|| end_of(block)).filter(|end| end.op() == Op::BranchConditional)?;
        let targets = [1, 2].map(|at| self.rank(test.id(at)));
        let side = targets.iter().position(|&target| !ranks.contains(&skip_jumps(target)))?;
        (!targets.contains(&ranks.start)).then_some(Test { block, leaves_on: side == 0 })
    }

    /// Gives the blocks in `self.order` their ranks.
    fn start(&mut self, module: &Module, function: &Function, shape: Shape) -> Outline {
        let mut blocks = IndexVec::with_capacity(self.order.len());
        for &position in &self.order {
            let block = &function.blocks[position.index()];
            self.ranks[block.label] = blocks.len() as u32;
            let head = block.body_start(module) as u32;
            let (label, header) = (block.label, Header::None);
            blocks.push(BlockFacts {
                position,
                label,
                header,
                head,
                has_breaks: false,
                has_fallthrough: false,
                has_conditional_fallthrough: false,
            });
        }
        Outline { shape, blocks, ..Outline::default() }
    }

    /// Reverse postorder, in a search that finishes a header's merge block first and its continue
    /// target next, so that they follow the rest of the construct. A case that another falls into
    /// comes first in the same way, so that each case is one range too.
    fn search(&mut self, module: &Module, function: &Function) {
        (0..).zip(&function.blocks).for_each(|(position, block)| self.ranks[block.label] = position);
        self.order.clear();
        self.visits.clear();
        self.visits.resize(function.blocks.len(), Visit::Unseen);
        self.stack.push((BlockIndex::ENTRY, false));
        while let Some((position, is_finished)) = self.stack.pop() {
            if is_finished {
                self.order.push(position);
            } else if std::mem::replace(&mut self.visits[position], Visit::Seen) != Visit::Seen {
                self.stack.push((position, true));
                let (block, first) = (&function.blocks[position.index()], self.stack.len());
                let terminator = module.inst(block.terminator());
                terminator.targets().for_each(|label| self.stack.push((self.position(label), false)));
                let (targets, visits) = (&mut self.stack[first..], &mut self.visits);
                targets.sort_unstable_by_key(|&(target, _)| (visits[target] == Visit::Case, target));
                for &(target, _) in targets.iter().filter(|_| terminator.op() == Op::Switch) {
                    if visits[target] == Visit::Unseen {
                        visits[target] = Visit::Case;
                    }
                }
                if let Some(merge) = block.merge(module).map(|merge| module.inst(merge)) {
                    if merge.op() == Op::LoopMerge {
                        self.stack.push((self.position(merge.id(1)), false));
                    }
                    self.stack.push((self.position(merge.id(0)), false));
                }
            }
        }
        self.order.reverse();
    }

    fn structured(&mut self, module: &Module, function: &Function) -> Option<Outline> {
        self.search(module, function);
        let mut outline = self.start(module, function, Shape::Structured);
        // The headers of the constructs around the block at hand, with their ends.
        let mut open = SmallVec::<[(Rank, Rank); 16]>::new();
        // For each block, the header whose merge block, continue target or case it is.
        let mut owners: IndexVec<Rank, Option<Rank>> = index_vec![None; outline.blocks.len()];
        let mut has_returned = false;
        for rank in outline.blocks.indices() {
            while open.last().is_some_and(|&(_, end)| end <= rank) {
                open.pop();
            }
            let block = outline.block(function, rank);
            let terminator = module.inst(block.terminator());
            self.declare(module, block, rank, &mut outline, &mut owners)?;
            if let Some(end) = outline.end_of(rank) {
                open.last().is_none_or(|&(_, outer)| end <= outer).then_some(())?;
                open.push((rank, end));
            }
            if matches!(terminator.op(), Op::Return | Op::ReturnValue) {
                outline.returns_early |= std::mem::replace(&mut has_returned, true) || !open.is_empty();
            }
            let innermost = open.last().map(|&(header, _)| header);
            let is_selection = matches!(outline.blocks[rank].header, Header::Selection { .. });
            for target in terminator.targets().map(|label| self.rank(label)) {
                let chooses = terminator.op() != Op::Branch && !is_selection;
                if target <= rank {
                    let Header::Loop(index) = outline.blocks[target].header else { return None };
                    outline.ranks(index).contains(&rank).then_some(())?;
                } else if let Some(owner) = owners[target] {
                    let is_break = chooses || innermost != Some(owner);
                    outline.blocks[target].has_breaks |= is_break;
                    match outline.blocks[owner].header {
                        Header::Loop(index) if outline.loops[index].end == target => {
                            outline.loops[index].exiting_blocks += 1
                        }
                        Header::Selection { merge } if merge != target => {
                            outline.blocks[owner].has_fallthrough |= rank != owner;
                            outline.blocks[owner].has_conditional_fallthrough |= is_break
                        }
                        _ => {}
                    }
                }
            }
            // A choice between two ways on needs a selection around them.
            if terminator.op() != Op::Branch && !is_selection {
                let is_plain = |&target: &Rank| target > rank && owners[target].is_none();
                let mut plain = terminator.targets().map(|label| self.rank(label)).filter(is_plain);
                let first = plain.next();
                (terminator.op() != Op::Switch && plain.all(|other| Some(other) == first)).then_some(())?;
            }
        }
        Some(outline)
    }

    /// Takes in the merge instruction of `block`, if it has one.
    fn declare(
        &self,
        module: &Module,
        block: &Block,
        rank: Rank,
        outline: &mut Outline,
        owners: &mut IndexVec<Rank, Option<Rank>>,
    ) -> Option<()> {
        let Some(declared) = block.merge(module).map(|merge| module.inst(merge)) else { return Some(()) };
        let terminator = module.inst(block.terminator());
        let merge = Some(self.rank(declared.id(0))).filter(|&merge| merge > rank)?;
        // A block that ends two constructs must stay apart from what precedes it in each.
        outline.blocks[merge].has_breaks |= owners[merge].replace(rank).is_some();
        outline.blocks[rank].header = match (declared.op(), terminator.op()) {
            (Op::SelectionMerge, Op::BranchConditional) => Header::Selection { merge },
            (Op::SelectionMerge, Op::Switch) => {
                let cases = terminator.targets().map(|label| self.rank(label));
                cases.for_each(|case| _ = owners[case].get_or_insert(rank));
                Header::Selection { merge }
            }
            (Op::LoopMerge, Op::Branch | Op::BranchConditional) if rank != Rank::ENTRY => {
                let target = Some(self.rank(declared.id(1))).filter(|it| (rank..merge).contains(it))?;
                if target != rank {
                    owners[target] = Some(rank);
                }
                let (continue_target, exit) = (Some(target), LoopExit::One(merge));
                let found = Loop {
                    header: rank,
                    end: merge,
                    continue_target,
                    exit,
                    exiting_blocks: 0,
                    first_test: None,
                };
                Header::Loop(outline.loops.push(found))
            }
            _ => return None,
        };
        Some(())
    }

    fn reducible(&mut self, module: &Module, function: &Function) -> Option<Outline> {
        (0..).zip(&function.blocks).for_each(|(position, block)| self.ranks[block.label] = position);
        let sizes = if function.blocks.len() == 1 {
            module.inst(function.blocks[0].terminator()).targets().next().is_none().then_some(())?;
            self.order.clear();
            self.order.push(BlockIndex::ENTRY);
            index_vec![None]
        } else {
            self.order_natural_loops(module, function)?
        };
        let mut outline = self.start(module, function, Shape::Reducible);
        let mut open = SmallVec::<[LoopIndex; 8]>::new();
        for rank in outline.blocks.indices() {
            while open.last().is_some_and(|&index| outline.loops[index].end <= rank) {
                open.pop();
            }
            if let Some(size) = sizes[outline.blocks[rank].position] {
                let (end, exit) = (rank + size, LoopExit::Nowhere);
                let found = Loop {
                    header: rank,
                    end,
                    continue_target: None,
                    exit,
                    exiting_blocks: 0,
                    first_test: None,
                };
                open.push(outline.loops.push(found));
                outline.blocks[rank].header = Header::Loop(outline.loops.last_idx());
            }
            let terminator = module.inst(outline.block(function, rank).terminator());
            for target in terminator.targets().map(|label| self.rank(label)) {
                for &index in open.iter().rev() {
                    if outline.ranks(index).contains(&target) {
                        break;
                    }
                    let left = &mut outline.loops[index];
                    left.exiting_blocks += 1;
                    let is_only = [LoopExit::Nowhere, LoopExit::One(target)].contains(&left.exit);
                    left.exit = if is_only { LoopExit::One(target) } else { LoopExit::Several };
                }
            }
        }
        Some(outline)
    }

    /// Orders the blocks of a reducible function, and gives the size of the loop that each heads.
    fn order_natural_loops(
        &mut self,
        module: &Module,
        function: &Function,
    ) -> Option<IndexVec<BlockIndex, Option<usize>>> {
        let mut cfg = Cfg::default();
        cfg.rebuild_by(module, function, Edges::Branches, |label| self.position(label));
        let mut dominators = Dominators::default();
        dominators.rebuild(&cfg);
        (dominators.is_reducible() && cfg.predecessors(BlockIndex::ENTRY).is_empty()).then_some(())?;

        // Inner loops first. Each takes in what leads to its back edges, whole loops at a time.
        let mut sizes: IndexVec<BlockIndex, _> = index_vec![None; cfg.len()];
        let mut parents: IndexVec<BlockIndex, Option<BlockIndex>> = index_vec![None; cfg.len()];
        let mut outermost: IndexVec<BlockIndex, _> = cfg.blocks().collect();
        for &header in cfg.order().iter().rev() {
            let reached = |&source: &BlockIndex| cfg.is_reachable(source);
            let sources = |block| cfg.predecessors(block).iter().copied().filter(reached);
            let mut pending: Vec<BlockIndex> =
                sources(header).filter(|&it| cfg.rank(it) >= cfg.rank(header)).collect();
            let mut size = (!pending.is_empty()).then_some(1);
            while let Some(mut block) = pending.pop() {
                while outermost[block] != block {
                    outermost[block] = outermost[outermost[block]];
                    block = outermost[block];
                }
                if block != header {
                    (outermost[block], parents[block]) = (header, Some(header));
                    size = size.map(|size| size + sizes[block].unwrap_or(1));
                    pending.extend(sources(block));
                }
            }
            sizes[header] = size;
        }

        // The next free rank in each loop, and outside all loops.
        let (mut free, mut free_outside): (IndexVec<BlockIndex, _>, _) = (index_vec![0; cfg.len()], 0);
        self.order.clear();
        self.order.resize(cfg.order().len(), BlockIndex::ENTRY);
        for &block in cfg.order() {
            let next = parents[block].map_or(&mut free_outside, |it| &mut free[it]);
            let rank = *next;
            *next += sizes[block].unwrap_or(1);
            free[block] = rank + 1;
            self.order[rank] = block;
        }
        Some(sizes)
    }
}

/// The values that are used outside the block that defines them.
#[derive(Clone, Debug, Default)]
pub(crate) struct LiveRanges(Vec<(Range<Rank>, Id)>);

impl LiveRanges {
    pub fn new(module: &Module, function: &Function, outline: &Outline, ranks: &Outliner) -> Self {
        let mut last_uses = rustc_hash::FxHashMap::<Id, Rank>::default();
        let insts = || {
            let of = |rank| outline.block(function, rank).insts.iter().map(move |&it: &InstId| (rank, it));
            outline.blocks.indices().flat_map(of).map(|(rank, inst)| (rank, module.inst(inst)))
        };
        for (rank, inst) in insts().filter(|(_, inst)| inst.effect() != crate::grammar::Effect::Describes) {
            let mut note = |id, rank: Rank| {
                let last = last_uses.entry(id).or_insert(rank);
                *last = rank.max(*last);
            };
            match inst.op() {
                Op::Phi => inst.incoming().for_each(|(value, parent)| note(value, ranks.rank(parent))),
                _ => inst.ids().for_each(|id| note(id, rank)),
            }
        }
        let range = |(rank, inst): (Rank, Inst<'_>)| {
            let last = *last_uses.get(&inst.result()).filter(|&&last| last > rank)?;
            Some((rank..last, inst.result()))
        };
        LiveRanges(insts().filter_map(range).collect())
    }

    /// The values that are defined in `blocks` and used after them.
    pub fn leaving(&self, blocks: Range<Rank>) -> impl Iterator<Item = Id> + '_ {
        let first = self.0.partition_point(|(range, _)| range.start < blocks.start);
        let inside = self.0[first..].iter().take_while(move |(range, _)| range.start < blocks.end);
        inside.filter(move |(range, _)| range.end >= blocks.end).map(|&(_, id)| id)
    }
}

/// Where a terminator always leads, as that of a `while (true)` does.
fn only_target(module: &Module, terminator: Inst<'_>) -> Option<Id> {
    match terminator.op() {
        Op::Branch => Some(terminator.id(0)),
        Op::BranchConditional => {
            Some(terminator.id(if module.bool_constant(terminator.id(0))? { 1 } else { 2 }))
        }
        _ => None,
    }
}
