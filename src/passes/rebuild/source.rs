//! A module with everything that is worked out before a walk. Any number of walks can share it.

use std::borrow::Cow;
use std::sync::OnceLock;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use spirv::{Capability, Op, SelectionControl};

use crate::analysis::{
    Accesses, CallGraph, Decorations, Features, FunctionIndex, LiveRanges, Marks, Names, Outline, Outliner,
    Roots, Volatility, invariant_values,
};
use crate::fold::Environment;
use crate::grammar::{Effect, Section};
use crate::ir::{Function, Id, IdSet, Inst, InstId, Module};
use crate::passes::spec::{Blocks, Resolved};
use crate::passes::{SpecError, Specialization};

/// A phi or a switch with more operand words than this is looked up in a table, and not searched.
const WIDE: usize = 32;

/// The input of a walk.
#[derive(Clone)]
pub(in crate::passes) struct Source<'m> {
    pub module: Cow<'m, Module>,
    pub(super) env: Environment,
    pub(super) names: Names,
    /// The ids that have a name or a decoration.
    pub(super) annotated: IdSet,
    /// Whether the rules have already been asked about each instruction as it stands.
    pub is_folded: bool,
    pub(super) volatility: Volatility,
    pub(super) graph: CallGraph,
    pub(super) ranks: Outliner,
    pub(super) outlines: IndexVec<FunctionIndex, Outline>,
    pub(super) accesses: Accesses,
    pub(super) roots: Roots,
    /// The first and the last of the globals. Whatever comes before them is outside functions too.
    pub(super) globals: (InstId, InstId),
    pub(super) has_groups: bool,
    /// Whether there may be lines or debug information in functions.
    pub(super) has_debug_info: bool,
    /// Whether the call graph has every call, and no cycle.
    pub(super) are_calls_known: bool,
    /// Whether an unknown instruction outside all functions may name an id inside one.
    pub(super) has_opaque_globals: bool,
    /// The number of instructions in functions, less lines and debug information.
    pub(super) size: usize,
    live_ranges: IndexVec<FunctionIndex, OnceLock<LiveRanges>>,
    /// How many instructions name the result of each that a function has, other than to describe it.
    uses: IndexVec<FunctionIndex, OnceLock<Vec<u8>>>,
    /// The values of wide phis by parent, and the labels of wide switches by literal.
    wide: OnceLock<FxHashMap<(InstId, u64), Id>>,
    blocks: OnceLock<Blocks>,
}

impl<'m> Source<'m> {
    pub fn new(owned: Cow<'m, Module>) -> Self {
        let module = &*owned;
        let mut env = Environment::new(module, false);
        for id in invariant_values(module, &env.decorations).iter().flat_map(IdSet::iter) {
            env.decorations.set_marks(id, env.decorations.marks(id) | Marks::FEEDS_INVARIANT);
        }
        let last =
            module.sections.iter().filter_map(|section| section.last()).max().copied().unwrap_or_default();
        let Environment { decorations, features, .. } = &env;
        let volatility = Volatility::new(module, decorations);
        let graph = CallGraph::new(module);
        let mut ranks = Outliner::new(module);
        let outline = |function| ranks.outline(module, function, features.is_shader());
        let outlines = module.functions().iter().map(outline).collect();
        let accesses = Accesses::new(module, (decorations, features, &volatility), &graph, &outlines);
        let is_unknown = |inst: Inst<'_>| inst.info().is_none();
        let has_debug_info = module.insts_in(Section::Sources).any(|inst| inst.op() == Op::String);
        let mut annotated = IdSet::new(module.dense_bound());
        for section in [Section::Names, Section::Annotations] {
            for inst in module.insts_in(section) {
                match inst.op() {
                    Op::Nop | Op::DecorationGroup => {}
                    Op::GroupDecorate | Op::GroupMemberDecorate => {
                        inst.visit_ids(|id| _ = annotated.insert(id))
                    }
                    _ => _ = annotated.insert(inst.id(0)),
                }
            }
        }
        Source {
            annotated,
            is_folded: false,
            names: Names::new(module),
            roots: Roots::new(module, decorations, features),
            globals: (module.globals().first().copied().unwrap_or(InstId(last.0 + 1)), last),
            has_groups: decorations.has_groups(),
            has_debug_info,
            are_calls_known: !features.has(Capability::FunctionPointersINTEL)
                && graph.nodes.iter().all(|node| !node.is_recursive),
            has_opaque_globals: !module.opaque.is_empty()
                && module.sections.iter().flatten().any(|&inst| is_unknown(module.inst(inst))),
            size: accesses.functions.iter().map(|function| function.own_size as usize).sum(),
            live_ranges: module.functions().iter().map(|_| OnceLock::new()).collect(),
            uses: module.functions().iter().map(|_| OnceLock::new()).collect(),
            wide: OnceLock::new(),
            blocks: OnceLock::new(),
            env,
            volatility,
            graph,
            ranks,
            outlines,
            accesses,
            module: owned,
        }
    }

    pub fn has_spec_constants(&self) -> bool {
        !self.roots.spec_constants.is_empty()
    }

    /// What `values` mean for the module's specialization constants.
    pub fn resolve(&self, values: &Specialization) -> Result<Resolved, SpecError> {
        values.resolve_among(&self.module, self.decorations(), self.roots.spec_constants.iter().copied())
    }

    pub fn blocks(&self) -> &Blocks {
        self.blocks.get_or_init(|| Blocks::new(&self.module, self.decorations()))
    }

    /// Whether the global at `handle` goes on in the next instruction.
    #[inline]
    pub(super) fn is_continued(&self, handle: InstId) -> bool {
        use Op::*;
        handle < self.globals.1
            && matches!(
                self.module.inst(InstId(handle.0 + 1)).op(),
                ConstantCompositeContinuedINTEL
                    | SpecConstantCompositeContinuedINTEL
                    | TypeStructContinuedINTEL
            )
    }

    /// The ids among the parameters of the decorations of `id`.
    pub(super) fn ids_in_decorations(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        self.decorations().of(&self.module, id).flat_map(|each| self.module.inst(each.inst).ids().skip(1))
    }

    /// The constants that are dimensions of a workgroup size.
    fn workgroup_dimensions(&self) -> impl Iterator<Item = Id> + '_ {
        let is_size = |inst: &Inst<'_>| inst.word(1) == spirv::ExecutionMode::LocalSizeId as u32;
        let of_modes = self.module.execution_modes().filter(is_size).flat_map(|inst| inst.ids().skip(1));
        of_modes.chain(self.roots.workgroup_size.into_iter().flat_map(|size| self.module.def(size).ids()))
    }

    pub(super) fn is_workgroup_dimension(&self, id: Id) -> bool {
        self.workgroup_dimensions().any(|dimension| dimension == id)
    }

    /// As [`Source::constants_behind`], for the workgroup size.
    pub(super) fn workgroup_constants(&self) -> String {
        self.constants_behind(self.workgroup_dimensions())
    }

    /// For a message, the specialization constants that `ids` are computed from, as in ` (from SpecId 3)`.
    pub(super) fn constants_behind(&self, ids: impl IntoIterator<Item = Id>) -> String {
        let (module, mut pending, mut seen) = (&*self.module, Vec::from_iter(ids), IdSet::default());
        let mut found = std::collections::BTreeMap::new();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(module.def(id).ids());
                found.extend(
                    self.decorations().literal(module, id, spirv::Decoration::SpecId).map(|it| (it, id)),
                );
            }
        }
        let spell =
            |(number, id)| module.name(id).map_or(format!("SpecId {number}"), |name| format!("`{name}`"));
        let names: Vec<String> = found.into_iter().map(spell).collect();
        if names.is_empty() { String::new() } else { format!(" (from {})", names.join(", ")) }
    }

    #[inline]
    pub fn decorations(&self) -> &Decorations {
        &self.env.decorations
    }

    #[inline]
    pub(super) fn marks(&self, id: Id) -> Marks {
        self.env.decorations.marks(id)
    }

    #[inline]
    pub(super) fn features(&self) -> &Features {
        &self.env.features
    }

    #[inline]
    pub(super) fn function(&self, index: FunctionIndex) -> &Function {
        &self.module.functions()[index.index()]
    }

    pub(super) fn live_ranges(&self, index: FunctionIndex) -> &LiveRanges {
        let find = || LiveRanges::new(&self.module, self.function(index), &self.outlines[index], &self.ranks);
        self.live_ranges[index].get_or_init(find)
    }

    /// Whether `id` is defined in the function `index`, and has one user.
    pub(super) fn is_used_once(&self, index: FunctionIndex, id: Id) -> bool {
        let (module, function) = (&*self.module, self.function(index));
        let first = module.def_id(function.id).index();
        let position = |id| module.def_id(id).index().wrapping_sub(first);
        let count = || {
            let mut uses = vec![0u8; function.end.index() - first];
            for inst in
                function.body().map(|it| module.inst(it)).filter(|it| it.effect() != Effect::Describes)
            {
                inst.visit_ids(|id| {
                    uses.get_mut(position(id)).into_iter().for_each(|it| *it = it.saturating_add(1))
                });
            }
            uses
        };
        self.uses[index].get_or_init(count).get(position(id)) == Some(&1)
    }

    /// The hints of `merge`, if that is an `OpSelectionMerge`.
    pub(super) fn selection_control(&self, merge: InstId) -> SelectionControl {
        let merge = Some(self.module.inst(merge)).filter(|it| it.op() == Op::SelectionMerge);
        SelectionControl::from_bits_retain(merge.map_or(0, |merge| merge.word(1)))
    }

    /// The value that a phi takes from the block `parent`.
    #[inline]
    pub(super) fn incoming(&self, phi: InstId, parent: Id) -> Option<Id> {
        let inst = self.module.inst(phi);
        if inst.operands().len() > WIDE {
            return self.wide().get(&(phi, parent.0.into())).copied();
        }
        inst.incoming().find(|&(_, from)| from == parent).map(|(value, _)| value)
    }

    /// The label that a switch branches to when its selector has these bits.
    pub(super) fn case(&self, switch: InstId, bits: u64) -> Id {
        let inst = self.module.inst(switch);
        let found = match inst.operands().len() > WIDE {
            true => self.wide().get(&(switch, bits)).copied(),
            false => self.cases(inst).find(|&(literal, _)| literal == bits).map(|(_, label)| label),
        };
        found.unwrap_or(inst.id(1))
    }

    /// The cases of a switch, without the bits by which a literal extends its sign.
    fn cases<'a>(&self, switch: Inst<'a>) -> impl Iterator<Item = (u64, Id)> + use<'a> {
        let ty = self.module.def(self.module.type_of(switch.id(0)));
        let width = if ty.op() == Op::TypeInt { ty.word(0).clamp(1, 64) } else { 64 };
        switch.cases().map(move |(literal, label)| (literal & u64::MAX >> (64 - width), label))
    }

    fn wide(&self) -> &FxHashMap<(InstId, u64), Id> {
        self.wide.get_or_init(|| {
            let mut table = FxHashMap::default();
            for handle in self.module.functions().iter().flat_map(Function::body) {
                let inst = self.module.inst(handle);
                let mut enter = |key: u64, id| _ = table.entry((handle, key)).or_insert(id);
                match inst.op() {
                    _ if inst.operands().len() <= WIDE => {}
                    Op::Phi => inst.incoming().for_each(|(value, parent)| enter(parent.0.into(), value)),
                    Op::Switch => self.cases(inst).for_each(|(literal, label)| enter(literal, label)),
                    _ => {}
                }
            }
            table
        })
    }
}
