//! What each function and loop may write, and which variables' addresses escape.
//!
//! A *root* is a variable that only this module can reach, or a pointer parameter. It *escapes* if a
//! pointer into it is stored, selected, cast or returned; but a kernel's parameter may have a variable of its own. Until then, only an instruction that names
//! such a pointer can touch it.

use index_vec::IndexVec;
use spirv::{Capability, Op, StorageClass};

use super::{
    CallGraph, Decorations, Features, FunctionIndex, Linkage, LoopIndex, Outline, Rank, Regions, Shape,
    Volatility, chain_indices,
};
use crate::grammar::{Effect, Section};
use crate::ir::{Function, Id, IdMap, Inst, InstId, Module};

/// A set of members of a composite. The last bit stands for all that have none of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Members(pub u64);

impl Members {
    pub const NONE: Members = Members(0);
    pub const ALL: Members = Members(u64::MAX);

    #[inline]
    pub fn of(index: u32) -> Self {
        Members(1 << index.min(u64::BITS - 1))
    }

    #[inline]
    pub fn intersects(self, other: Members) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOrAssign for Members {
    fn bitor_assign(&mut self, other: Members) {
        self.0 |= other.0;
    }
}

/// Whether a member of the result of `op` can be had without an extract.
#[inline]
pub(crate) fn shows_members(op: Op) -> bool {
    matches!(op, Op::CompositeConstruct | Op::CompositeInsert | Op::Undef) || op.is_constant()
}

/// How many indices deep the stores into a variable go: a bit for each depth.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StoreDepths {
    pub any: u8,
    /// Those of the stores whose value is not put together from members.
    pub opaque: u8,
}

impl StoreDepths {
    /// A store of `value`, `depth` indices deep.
    #[inline]
    pub fn of(module: &Module, depth: usize, value: Id) -> Self {
        let any = 1 << depth.min(7);
        StoreDepths { any, opaque: if shows_members(module.def(value).op()) { 0 } else { any } }
    }

    #[inline]
    pub fn add(&mut self, other: StoreDepths) {
        (self.any, self.opaque) = (self.any | other.any, self.opaque | other.opaque);
    }

    /// The same stores, made through a pointer that is `depth` indices deep itself.
    pub fn below(self, depth: usize) -> Self {
        let shift = |bits: u8| bits.unbounded_shl(depth as u32);
        StoreDepths { any: shift(self.any), opaque: shift(self.opaque) }
    }
}

/// What some code may do to one root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write {
    pub root: Id,
    pub members: Members,
    pub depths: StoreDepths,
}

/// A set of the `Private` variables in [`Accesses::privates`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Privates([u64; 4]);

impl Privates {
    /// Any further variables count as escaping.
    const MOST: usize = 256;
    const ALL: Privates = Privates([u64::MAX; 4]);

    fn add(&mut self, other: Privates) {
        self.0.iter_mut().zip(other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }
}

/// What a function or a loop may change, with all that it calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct Effects {
    /// One entry for each root that it names. A function lists none.
    pub writes: Vec<Write>,
    /// For a loop, only those that its calls write.
    pub privates: Privates,
    pub regions: Regions,
    /// Its number of instructions, if every call were inlined.
    pub size: u32,
}

impl Effects {
    fn add(&mut self, other: &Effects) {
        self.privates.add(other.privates);
        self.regions |= other.regions;
        self.size = self.size.saturating_add(other.size);
    }

    /// Those of code that we cannot see.
    fn unknown() -> Self {
        Effects { privates: Privates::ALL, regions: Regions::all(), ..Effects::default() }
    }
}

/// The effects of one function and of its loops.
#[derive(Clone, Debug, Default)]
pub(crate) struct FunctionEffects {
    pub whole: Effects,
    pub loops: IndexVec<LoopIndex, Effects>,
    /// Whether its body is known to be what a call runs, and has been looked at.
    pub is_known: bool,
    /// Whether it holds an unknown instruction, or an id that one may name.
    pub has_pinned: bool,

    /// Its variables that have an initializer.
    pub initialized: Vec<InstId>,
    /// The number of its own instructions, less lines and debug information.
    pub own_size: u32,
    /// The constant that it always returns.
    pub result: Option<Id>,
}

bitflags::bitflags! {
    /// What is done with a root, anywhere in the module.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Usage: u8 {
        const WRITTEN = 1;
        const ESCAPES = 1 << 1;
        /// It is passed to a function.
        const PASSED = 1 << 2;
    }
}

/// What is known of one root.
#[derive(Clone, Copy, Debug, Default)]
struct Root {
    usage: Usage,
    depths: StoreDepths,
}

/// Where a pointer leads.
#[derive(Clone, Copy, Debug, Default)]
struct Pointer {
    root: Id,
    /// The member of the root that it points into, if that is known, counted from one.
    member: u8,
    depth: u8,
}

/// The accesses of a whole module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accesses {
    pub functions: IndexVec<FunctionIndex, FunctionEffects>,
    /// The `Private` variables that are written and do not escape.
    privates: Vec<Id>,
    roots: IdMap<Root>,
    /// The `Private` variables that are written, each with the one constant that it is given, if any.
    only_values: rustc_hash::FxHashMap<Id, Id>,
}

impl Accesses {
    pub fn new(
        module: &Module,
        (decorations, features, volatility): (&Decorations, &Features, &Volatility),
        graph: &CallGraph,
        outlines: &IndexVec<FunctionIndex, Outline>,
    ) -> Self {
        let functions = index_vec::index_vec![FunctionEffects::default(); outlines.len()];
        let mut scan = Scan {
            module,
            graph,
            volatility,
            has_addresses: features.has(Capability::Addresses),
            accesses: Accesses {
                functions,
                privates: Vec::new(),
                roots: IdMap::new(module.dense_bound()),
                only_values: Default::default(),
            },
            pointers: IdMap::new(module.dense_bound()),
            globals: Default::default(),
            writes: Vec::with_capacity(32),
            block: Effects::default(),
            has_pinned: false,
            own_size: 0,
            spills: Default::default(),
            is_kernel: !features.is_shader(),
            may_spill: false,
        };
        scan.find_globals(decorations, features);
        for &index in &graph.callees_first {
            let function = &module.functions()[index.index()];
            let mut effects = scan.function(function, &outlines[index]);
            effects.is_known = function.is_editable()
                && !graph.nodes[index].is_recursive
                && Linkage::of(module, decorations, function.id) != Linkage::Replaceable;
            scan.accesses.functions[index] = effects;
        }
        scan.accesses
    }

    #[inline]
    pub fn usage(&self, root: Id) -> Usage {
        self.roots[root].usage
    }

    /// How deep the stores into `root` go, with those that its callees make.
    #[inline]
    pub fn depths(&self, root: Id) -> StoreDepths {
        self.roots[root].depths
    }

    /// The constant that every store into a `Private` variable puts there.
    pub fn only_value(&self, root: Id) -> Option<Id> {
        self.only_values.get(&root)?.get()
    }

    /// The variables in `set`.
    pub fn privates(&self, set: Privates) -> impl Iterator<Item = Id> + '_ {
        let all = if set == Privates::default() { &[] } else { &self.privates[..] };
        let is_in = move |&(position, _): &(usize, &Id)| set.0[position / 64] >> (position % 64) & 1 != 0;
        all.iter().enumerate().filter(is_in).map(|(_, &id)| id)
    }

    /// What a call to `callee` may change besides its arguments.
    pub fn of_call(&self, callee: Option<FunctionIndex>) -> Effects {
        let known = callee.map(|callee| &self.functions[callee]).filter(|callee| callee.is_known);
        known.map_or_else(Effects::unknown, |callee| callee.whole.clone())
    }

    /// What a call to `callee` may do with its argument `nth`.
    pub fn of_argument(&self, module: &Module, callee: Option<FunctionIndex>, nth: usize) -> Usage {
        self.parameter(module, callee, nth).map_or(Usage::all(), |parameter| parameter.usage)
    }

    fn parameter(&self, module: &Module, callee: Option<FunctionIndex>, nth: usize) -> Option<Root> {
        let callee = callee.filter(|&callee| self.functions[callee].is_known)?;
        Some(self.roots[module.inst(*module.functions()[callee.index()].params.get(nth)?).result()])
    }
}

struct Scan<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    volatility: &'a Volatility,
    has_addresses: bool,
    accesses: Accesses,
    pointers: IdMap<Pointer>,
    /// The roots at module scope, each with its position in [`Accesses::privates`].
    globals: rustc_hash::FxHashMap<Id, Option<u8>>,
    /// The writes of the function so far, in order.
    writes: Vec<Write>,
    /// The other effects of the block at hand.
    block: Effects,
    has_pinned: bool,
    own_size: u32,
    /// The variables that have been given a pointer parameter and nothing else so far, each with that.
    spills: smallvec::SmallVec<[(Id, Id); 8]>,
    is_kernel: bool,
    /// Whether the block at hand is a kernel's entry block.
    may_spill: bool,
}

impl Scan<'_> {
    fn find_globals(&mut self, decorations: &Decorations, features: &Features) {
        let module = self.module;
        for inst in module.insts_in(Section::Globals) {
            if inst.op() == Op::Variable && is_own_global(inst, features) {
                self.add_root(inst.result());
                self.globals.insert(inst.result(), None);
                if Linkage::of(module, decorations, inst.result()) != Linkage::Internal {
                    self.escape(inst.result());
                }
            }
            if !self.globals.is_empty()
                && !matches!(inst.op(), Op::Constant | Op::ConstantComposite)
                && inst.effect() != Effect::Describes
            {
                inst.ids().for_each(|id| self.escape(id));
            }
        }
    }

    fn add_root(&mut self, id: Id) {
        self.pointers[id] = Pointer { root: id, member: 0, depth: 0 };
        if self.module.is_pinned(id) || self.volatility.covers(self.module, id) {
            self.escape(id);
        }
    }

    fn function(&mut self, function: &Function, outline: &Outline) -> FunctionEffects {
        let module = self.module;
        let mut effects = FunctionEffects::default();
        (self.has_pinned, self.own_size) = (false, 2 + function.params.len() as u32);
        self.writes.clear();
        for parameter in function.params.iter().map(|&inst| module.inst(inst)) {
            self.has_pinned |= module.is_pinned(parameter.result());
            if module.is_pointer_type(parameter.ty()) {
                self.add_root(parameter.result());
            }
        }

        // For each block, its effects and where its writes end.
        let mut blocks: IndexVec<Rank, (Effects, usize)> = IndexVec::new();
        let (mut phis, mut results) = (Vec::new(), Vec::new());
        let is_irregular = outline.shape == Shape::Irregular;
        for position in 0..if is_irregular { function.blocks.len() } else { outline.blocks.len() } {
            let block = if is_irregular {
                &function.blocks[position]
            } else {
                outline.block(function, position.into())
            };
            self.block = Effects { size: 1 + block.insts.len() as u32, ..Effects::default() };
            self.own_size += self.block.size;
            self.may_spill = position == 0 && self.is_kernel && module.opaque.is_empty();
            for &handle in &block.insts {
                let inst = module.inst(handle);
                match inst.op() {
                    _ if inst.takes_no_pointer() => {}
                    Op::Phi => phis.extend(module.is_pointer_type(inst.ty()).then_some(inst)),
                    Op::Variable => {
                        self.add_root(inst.result());
                        inst.ids().for_each(|initializer| self.escape(initializer));
                        effects.initialized.extend((inst.operands().len() > 1).then_some(handle));
                    }
                    Op::ReturnValue => {
                        self.escape(inst.id(0));
                        results.push(inst.id(0));
                    }
                    _ => self.instruction(inst),
                }
            }
            if !module.opaque.is_empty() || !module.strays.is_empty() {
                let mut insts = block.insts.iter().map(|&inst| module.inst(inst));
                self.has_pinned |= insts.any(|inst| inst.is_opaque() || module.is_pinned(inst.result()));
            }
            effects.whole.add(&self.block);
            if !outline.loops.is_empty() {
                blocks.push((std::mem::take(&mut self.block), self.writes.len()));
            }
        }
        // A phi may name a pointer that is defined after it.
        phis.into_iter().flat_map(Inst::ids).for_each(|id| self.escape(id));
        for (variable, parameter) in std::mem::take(&mut self.spills) {
            if self.accesses.usage(variable) != Usage::WRITTEN {
                self.escape(parameter);
            }
        }

        effects.loops = outline
            .loops
            .indices()
            .map(|index| self.of_loop(&blocks[outline.ranks(index).start - 1..outline.ranks(index).end].raw))
            .collect();
        for write in self.writes.iter().filter(|_| !self.accesses.privates.is_empty()) {
            if let Some(&Some(position)) = self.globals.get(&write.root) {
                effects.whole.privates.0[usize::from(position) / 64] |= 1 << (position % 64);
            }
        }
        (effects.has_pinned, effects.own_size) = (self.has_pinned, self.own_size);
        effects.result = module.common_constant(results);
        effects
    }

    /// Sums up `blocks`, of which the first is the one before the loop.
    fn of_loop(&self, blocks: &[(Effects, usize)]) -> Effects {
        let mut effects = Effects::default();
        blocks[1..].iter().for_each(|(block, _)| effects.add(block));
        effects.writes = self.writes[blocks[0].1..blocks[blocks.len() - 1].1].to_vec();
        effects.writes.sort_unstable_by_key(|write| write.root);
        effects.writes.dedup_by(|later, first| {
            let is_same = later.root == first.root;
            if is_same {
                first.members |= later.members;
                first.depths.add(later.depths);
            }
            is_same
        });
        effects
    }

    #[inline]
    fn instruction(&mut self, inst: Inst<'_>) {
        let module = self.module;
        match (inst.op(), inst.effect()) {
            (_, Effect::Describes) => {
                (self.block.size, self.own_size) = (self.block.size - 1, self.own_size - 1)
            }
            _ if inst.is_opaque() => {
                self.block.add(&Effects::unknown());
                inst.ids().for_each(|id| self.escape(id));
            }
            (Op::Load, Effect::Reads) => {
                let root = self.pointers[inst.id(0)].root;
                if let Some(parameter) = self.spilled_in(root) {
                    self.pointers[inst.result()] = self.pointers[parameter];
                }
            }
            (Op::Store | Op::CopyMemory, _) if super::has_plain_operands(inst) => {
                let is_spill = inst.op() == Op::Store && self.is_spill(inst.id(0), inst.id(1));
                if inst.op() == Op::CopyMemory {
                    let root = self.pointers[inst.id(1)].root;
                    self.unspill(root);
                } else if !is_spill {
                    self.escape(inst.id(1));
                }
                self.write(inst.id(0), inst.id(1));
                self.spills.extend(is_spill.then(|| (inst.id(0), inst.id(1))));
                self.block.regions |= Regions::of_class(super::class_of(module, inst.id(0)));
            }
            (Op::FunctionCall, _) => self.call(inst),
            (Op::LifetimeStart | Op::LifetimeStop, _) => {}
            (_, effect) => {
                if effect == Effect::Writes && !module.facts(inst).contains(crate::grammar::Facts::TERMINATOR)
                {
                    self.block.regions |= Regions::written_by(module, inst);
                    if inst.op() == Op::FunctionPointerCallINTEL
                        || inst.ids().any(|id| self.graph.index(id).is_some())
                    {
                        self.block.add(&Effects::unknown());
                    }
                }
                let pointer = self.pointers.reader();
                if inst.any_id(|id| pointer(id).root != Id::NONE) {
                    self.use_pointers(inst);
                }
            }
        }
    }

    /// Whether a store gives a pointer parameter the local variable that a C compiler keeps it in.
    #[inline]
    fn is_spill(&self, variable: Id, value: Id) -> bool {
        self.may_spill
            && self.pointers[value].root == value
            && self.module.def(value).op() == Op::FunctionParameter
            && self.module.def(variable).op() == Op::Variable
            && self.module.def(variable).operands() == [StorageClass::Function as u32]
            && self.accesses.usage(variable).is_empty()
            && self.spills.len() < self.spills.inline_size()
    }

    #[inline]
    fn spilled_in(&self, variable: Id) -> Option<Id> {
        self.spills.iter().find(|spill| spill.0 == variable).map(|spill| spill.1)
    }

    /// Takes in that more is done with `variable` than to load it.
    #[inline]
    fn unspill(&mut self, variable: Id) {
        self.spilled_in(variable).into_iter().for_each(|parameter| self.escape(parameter));
    }

    /// Takes in an instruction that names a pointer into a root, and neither loads, stores nor calls.
    fn use_pointers(&mut self, inst: Inst<'_>) {
        let module = self.module;
        if let Some(indices) = chain_indices(module, inst).filter(|_| !module.is_pinned(inst.result())) {
            let mut pointer = self.pointers[inst.id(0)];
            if let (0, Some(&first)) = (pointer.depth, indices.first()) {
                // The index of a physical pointer may lead from one member into another (§3.3.8).
                let member = module.int_constant(Id(first)).filter(|_| !self.has_addresses);
                pointer.member = member.map_or(0, |member| member.min(63) as u8 + 1);
            }
            pointer.depth = pointer.depth.saturating_add(indices.len().min(255) as u8);
            self.pointers[inst.result()] = pointer;
            return;
        }
        // A logical pointer can only get away in a result or in memory (§2.16.1).
        let may_keep = module.is_pointer_type(inst.ty())
            || inst.effect() == Effect::Pure
            || matches!(inst.op(), Op::Load | Op::Store | Op::CopyMemory)
            || self.has_addresses && inst.op() != Op::ExtInst;
        for id in inst.ids() {
            if may_keep { self.escape(id) } else { self.write(id, Id::NONE) }
        }
    }

    fn call(&mut self, call: Inst<'_>) {
        let callee = self.graph.index(call.id(0));
        self.block.add(&self.accesses.of_call(callee));
        for (nth, argument) in call.ids().skip(1).enumerate() {
            let Some(root) = self.pointers[argument].root.get() else { continue };
            let usage = self.accesses.of_argument(self.module, callee, nth);
            self.accesses.roots[root].usage |= usage & Usage::ESCAPES | Usage::PASSED;
            if usage.intersects(Usage::WRITTEN | Usage::ESCAPES) {
                self.write(argument, Id::NONE);
                let parameter = self.accesses.parameter(self.module, callee, nth).unwrap_or_default();
                self.accesses.roots[root]
                    .depths
                    .add(parameter.depths.below(self.pointers[argument].depth.into()));
            }
        }
    }

    /// Notes a store of `value` through `pointer`, or without a value any write.
    #[inline]
    fn write(&mut self, pointer: Id, value: Id) {
        let Pointer { root, member, depth } = self.pointers[pointer];
        if root == Id::NONE {
            return;
        }
        self.unspill(root);
        let members = member.checked_sub(1).map_or(Members::ALL, |member| Members::of(member.into()));
        let depths =
            value.get().map_or_else(Default::default, |it| StoreDepths::of(self.module, depth.into(), it));
        self.writes.push(Write { root, members, depths });
        if !self.accesses.roots[root].usage.contains(Usage::WRITTEN) {
            self.accesses.roots[root].usage |= Usage::WRITTEN;
            self.list_private(root);
        }
        self.accesses.roots[root].depths.add(depths);
        if !self.accesses.privates.is_empty() && self.globals.contains_key(&root) {
            let is_constant = depth == 0 && self.module.def(value).op().is_constant();
            let only = self.accesses.only_values.entry(root).or_insert(value);
            *only = if is_constant && *only == value { value } else { Id::NONE };
        }
    }

    fn list_private(&mut self, root: Id) {
        let Some(position) = self.globals.get_mut(&root) else { return };
        let privates = &mut self.accesses.privates;
        if self.module.def(root).word(0) == StorageClass::Private as u32 && privates.len() < Privates::MOST {
            *position = Some(privates.len() as u8);
            privates.push(root);
        } else {
            self.accesses.roots[root].usage |= Usage::ESCAPES;
        }
    }

    #[inline]
    fn escape(&mut self, pointer: Id) {
        if let Some(root) = self.pointers[pointer].root.get() {
            self.accesses.roots[root].usage = Usage::all();
        }
    }
}

/// Whether nothing outside the module reads or writes this `OpVariable`, unless it is linked.
pub(crate) fn is_own_global(variable: Inst<'_>, features: &Features) -> bool {
    match StorageClass::from_u32(variable.word(0)) {
        Some(StorageClass::Private) => true,
        // With explicit layouts, workgroup variables overlap.
        Some(StorageClass::Workgroup) => !features.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
        Some(StorageClass::UniformConstant) => variable.operands().len() > 1,
        _ => false,
    }
}
