//! A function's control-flow graph, in flat vectors that are reused from function to function.

use index_vec::IndexVec;
use spirv::Op;

use crate::ir::{Function, Id, IdMap, Module};

index_type! {
    /// A position in [`Function::blocks`].
    BlockIndex;
}

impl BlockIndex {
    pub const ENTRY: BlockIndex = BlockIndex::from_raw_unchecked(0);

    /// All positions, to be zipped with a function's blocks.
    #[inline]
    pub fn all() -> impl Iterator<Item = BlockIndex> + Clone {
        (0..).map(BlockIndex::new)
    }
}

impl Default for BlockIndex {
    fn default() -> Self {
        BlockIndex::ENTRY
    }
}

/// Which edges a graph has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edges {
    /// Those that execution can take.
    Branches,
    /// Also those from a header to its merge block and continue target (§2.2.5).
    Structural,
}

/// Lists of blocks, one for each block.
#[derive(Clone, Debug, Default)]
pub(super) struct Lists {
    starts: IndexVec<BlockIndex, usize>,
    items: Vec<BlockIndex>,
}

impl Lists {
    #[inline]
    pub fn get(&self, block: BlockIndex) -> &[BlockIndex] {
        &self.items[self.starts[block]..self.starts[block + 1]]
    }

    /// Refills the lists from `(list, item)` pairs. Each list has its items in reverse.
    pub fn fill(&mut self, lists: usize, pairs: impl Iterator<Item = (BlockIndex, BlockIndex)> + Clone) {
        self.starts.clear();
        self.starts.resize(lists + 1, 0);
        pairs.clone().for_each(|(list, _)| self.starts[list] += 1);
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        self.items.clear();
        self.items.resize(end, BlockIndex::ENTRY);
        pairs.for_each(|(list, item)| {
            self.starts[list] -= 1;
            self.items[self.starts[list]] = item;
        });
    }
}

/// The edges between a function's blocks, and an order in which to visit them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cfg {
    indices: IdMap<BlockIndex>,
    successors: Lists,
    predecessors: Lists,
    /// The source of each edge, beside `successors.items`.
    sources: Vec<BlockIndex>,
    order: Vec<BlockIndex>,
    ranks: IndexVec<BlockIndex, u32>,
    stack: Vec<(BlockIndex, usize)>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    /// The graph of `function`. With many functions, [rebuild](Self::rebuild) one value instead.
    #[cfg(feature = "fuzz")]
    pub fn new(module: &Module, function: &Function, edges: Edges) -> Self {
        let mut cfg = Cfg::default();
        cfg.rebuild(module, function, edges);
        cfg
    }

    /// Makes this the graph of `function`.
    pub fn rebuild(&mut self, module: &Module, function: &Function, edges: Edges) {
        self.indices.reserve(module.dense_bound());
        for (index, block) in function.blocks.iter().enumerate() {
            self.indices[block.label] = BlockIndex::new(index);
        }
        let indices = std::mem::take(&mut self.indices);
        self.rebuild_by(module, function, edges, |label| indices[label]);
        self.indices = indices;
    }

    /// The same, where `index` gives the block of each label. [`Cfg::index`] is then not to be used.
    pub(super) fn rebuild_by(
        &mut self,
        module: &Module,
        function: &Function,
        edges: Edges,
        index: impl Fn(Id) -> BlockIndex,
    ) {
        let count = function.blocks.len();
        let Lists { starts, items } = &mut self.successors;
        starts.clear();
        starts.reserve(count + 1);
        items.clear();
        items.reserve(2 * count);
        self.sources.clear();
        self.sources.reserve(2 * count);
        // Until the search below, a block's rank is the last block that had an edge to it.
        self.ranks.clear();
        self.ranks.resize(count, UNREACHED);
        for (source, block) in BlockIndex::all().zip(&function.blocks) {
            starts.push(items.len());
            let mut add = |label: Id| {
                let target = index(label).min(BlockIndex::new(count - 1));
                if std::mem::replace(&mut self.ranks[target], source.raw()) != source.raw() {
                    items.push(target);
                    self.sources.push(source);
                }
            };
            module.inst(block.terminator()).targets().for_each(&mut add);
            if edges == Edges::Structural
                && let Some(merge) = block.merge(module)
            {
                let merge = module.inst(merge);
                if merge.op() == Op::LoopMerge {
                    add(merge.id(1));
                }
                add(merge.id(0));
            }
        }
        starts.push(items.len());
        self.predecessors.fill(count, items.iter().copied().zip(self.sources.iter().copied()).rev());
        self.search();
    }

    /// Orders the blocks by a depth-first search that takes the last successor first, so that
    /// the first comes first in the reversed order.
    fn search(&mut self) {
        self.order.clear();
        self.order.reserve(self.ranks.len());
        self.ranks.raw.fill(UNREACHED);
        let Some(entry) = self.ranks.first_mut() else { return };
        *entry = 0;
        self.stack.push((BlockIndex::ENTRY, self.successors.starts[BlockIndex::ENTRY + 1]));
        while let Some((block, next)) = self.stack.last_mut() {
            if *next == self.successors.starts[*block] {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *next -= 1;
            let target = self.successors.items[*next];
            if self.ranks[target] == UNREACHED {
                self.ranks[target] = 0;
                self.stack.push((target, self.successors.starts[target + 1]));
            }
        }
        self.order.reverse();
        for (rank, &block) in (0..).zip(&self.order) {
            self.ranks[block] = rank;
        }
    }

    /// The number of blocks, reachable or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    /// All blocks, in layout order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = BlockIndex> + Clone + use<> {
        BlockIndex::all().take(self.len())
    }

    /// The block that `label` starts. A label that the function has lost, which only an invalid
    /// module can name, gives some other block.
    #[inline]
    pub fn index(&self, label: Id) -> BlockIndex {
        self.indices[label].min(self.ranks.last_idx())
    }

    /// The blocks that `block` leads to, each once.
    #[inline]
    pub fn successors(&self, block: BlockIndex) -> &[BlockIndex] {
        self.successors.get(block)
    }

    /// The blocks that lead to `block`, reachable or not, each once and in layout order.
    #[inline]
    pub fn predecessors(&self, block: BlockIndex) -> &[BlockIndex] {
        self.predecessors.get(block)
    }

    /// The reachable blocks in reverse postorder: each follows its predecessors, but for back edges.
    #[inline]
    pub fn order(&self) -> &[BlockIndex] {
        &self.order
    }

    /// The position of `block` in [`Cfg::order`]. Unreachable blocks rank after all others.
    #[inline]
    pub fn rank(&self, block: BlockIndex) -> u32 {
        self.ranks[block]
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: BlockIndex) -> bool {
        self.rank(block) != UNREACHED
    }
}
