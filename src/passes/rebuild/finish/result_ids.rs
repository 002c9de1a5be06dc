//! The ids of the result.
//!
//! A node gets its id when it is first named. That is its origin's, unless another node has taken it or all are
//! numbered afresh.

use crate::ir::{Id, IdSet};
use crate::passes::rebuild::Source;
use crate::passes::rebuild::draft::{Draft, Flags, Node, PerNode};

pub(super) struct ResultIds<'a> {
    source: &'a Source<'a>,
    draft: &'a Draft,
    /// Zero for a node that nothing has named yet.
    ids: PerNode<u32>,
    /// The ids of the source that a node has taken, unless all are numbered afresh.
    taken: Option<IdSet>,
    /// The lowest id that may be free.
    next: u32,
    is_any_pinned: bool,
    /// The nodes that have ids, and may have names or decorations.
    pub annotated: Vec<Id>,
}

impl<'a> ResultIds<'a> {
    pub fn new(source: &'a Source<'a>, draft: &'a Draft, renumbers: bool) -> Self {
        let module = &*source.module;
        ResultIds {
            source,
            draft,
            ids: PerNode::new(draft, 0),
            taken: (!renumbers).then(|| IdSet::new(module.dense_bound())),
            next: if renumbers { 1 } else { module.bound() },
            is_any_pinned: !module.pinned.is_empty(),
            annotated: Vec::with_capacity(128),
        }
    }

    #[inline(always)]
    pub fn of(&mut self, node: Id) -> u32 {
        match self.ids[node] {
            0 => self.assign(node),
            id => id,
        }
    }

    /// The id of `node`, or zero if nothing has named it yet.
    #[inline]
    pub fn so_far(&self, node: Id) -> u32 {
        self.ids[node]
    }

    #[inline(never)]
    fn assign(&mut self, node: Id) -> u32 {
        let Node { origin, flags, .. } = self.draft[node];
        let is_annotated = flags.contains(Flags::RELAXED) || self.source.annotated.contains(origin);
        let is_special = flags.contains(Flags::ALIAS) || self.is_any_pinned;
        let id = match is_special {
            true => self.choose_specially(node),
            false => {
                if is_annotated {
                    self.annotated.push(node);
                }
                let keeps = self.take(origin);
                self.next += u32::from(!keeps);
                if keeps { origin.0 } else { self.next - 1 }
            }
        };
        self.ids[node] = id;
        id
    }

    /// The id for an alias, or in a module of which some ids must stay as they are.
    #[cold]
    #[inline(never)]
    fn choose_specially(&mut self, node: Id) -> u32 {
        let Node { origin, flags, .. } = self.draft[node];
        if flags.contains(Flags::ALIAS) {
            return self.of(self.draft.resolve(node));
        }
        self.annotated.push(node);
        let keeps =
            if self.taken.is_some() { self.take(origin) } else { self.source.module.is_pinned(origin) };
        if keeps { origin.0 } else { self.fresh() }
    }

    /// Says whether `origin` was there to be taken.
    #[inline(always)]
    fn take(&mut self, origin: Id) -> bool {
        self.taken.as_mut().is_some_and(|taken| origin != Id::NONE && taken.insert(origin))
    }

    /// An id that no node has.
    pub fn fresh(&mut self) -> u32 {
        while self.source.module.is_pinned(Id(self.next)) {
            self.next += 1;
        }
        self.next += 1;
        self.next - 1
    }

    /// The bound for the header.
    pub fn bound(&self) -> u32 {
        let module = &*self.source.module;
        self.next.max(match self.taken {
            Some(_) => module.header.bound,
            None => module.pinned.iter().max().map_or(0, |id| id.0 + 1),
        })
    }
}
