//! Everything is dead until something with an effect needs it.
//!
//! What has an effect only in some case waits for that: a store for a read of its part of its variable, a
//! call for an effect in its callee, and a break or a continue for the construct that it leaves. A construct
//! is live if something in it is, and so is a loop that may never end. All functions are marked together, so
//! a chain of such dependences costs no more than its length.

use index_vec::IndexVec;
use smallvec::SmallVec;
use spirv::{Capability, Op};

use super::layout::Layout;
use super::termination;
use crate::analysis::{DEBUG_SUBJECT, DebugOp, Marks, Members, debug_op};
use crate::grammar::Effect;
use crate::ir::{Id, IdMap};
use crate::passes::rebuild::draft::{BlockId, Draft, Exit, Flags, Node, SlotId, VariableId};
use crate::passes::rebuild::{Plan, Source, Tasks};

/// What marking has come across.
#[derive(Default)]
pub(super) struct Marked {
    /// The live `OpCompositeExtract`s.
    pub extracts: Vec<Id>,
    /// The live nodes that other values have taken the place of.
    pub aliases: Vec<Id>,
    pub variables: IndexVec<VariableId, Uses>,
    /// Whether a phi has turned out to have one value.
    pub needs_round: bool,
}

/// What live code does with a variable.
#[derive(Clone, Default)]
pub(super) struct Uses {
    pub read: Members,
    pub is_loaded: bool,
    /// Whether something other than a plain load or a store has its address, and whether that is not a call.
    pub is_passed: bool,
    pub escapes: bool,
    /// The stores that nothing is known to read.
    waiting: SmallVec<[Id; 4]>,
}

#[derive(Clone, Default)]
struct Function {
    has_effect: bool,
    /// The calls to it, while it has none.
    calls: Vec<Id>,
}

struct Marker<'a> {
    source: &'a Source<'a>,
    draft: &'a mut Draft,
    values: &'a IdMap<Id>,
    layout: &'a mut Layout,
    removes_dead_code: bool,
    /// The sweep has passed the nodes from this one on.
    swept: Id,
    /// Those of them that have turned out to be live since, and whose operands have not been marked yet.
    stack: Vec<Id>,
    /// The last block that a node has made live. Nodes come in runs from one block.
    live_block: BlockId,
    /// Whether some decoration keeps an id alive.
    has_decoration_ids: bool,
    variables: IndexVec<VariableId, Uses>,
    /// By position in [`Draft::functions`].
    functions: Vec<Function>,
    /// For each function of the source, its position there.
    positions: Vec<Option<usize>>,
    /// For each header, the blocks whose branch is live if its construct is.
    exits: rustc_hash::FxHashMap<BlockId, SmallVec<[BlockId; 2]>>,
    /// The operands of debug information that it does not keep alive.
    weak_users: Vec<(Id, usize)>,
    marked: Marked,
}

/// Marks the live nodes and constructs of `draft`.
pub(super) fn mark(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &mut Draft,
    values: &IdMap<Id>,
    layout: &mut Layout,
) -> Marked {
    let mut positions = vec![None; source.outlines.len()];
    draft
        .functions
        .iter()
        .enumerate()
        .for_each(|(position, it)| positions[it.index.index()] = Some(position));
    let mut marker = Marker {
        source,
        values,
        layout,
        positions,
        removes_dead_code: plan.tasks.contains(Tasks::DEAD_CODE),
        swept: draft.next_id(),
        stack: Vec::with_capacity(64),
        live_block: BlockId::GLOBAL,
        has_decoration_ids: source.decorations().all_marks().contains(Marks::NAMES_IDS),
        variables: index_vec::index_vec![Uses::default(); draft.variables.len()],
        functions: vec![Function::default(); draft.functions.len()],
        exits: Default::default(),
        weak_users: Vec::new(),
        marked: Marked::default(),
        draft,
    };
    marker.mark_statements(plan);
    (0..marker.draft.roots.len()).for_each(|at| marker.mark(marker.draft.roots[at]));
    marker.sweep();
    if !plan.tasks.contains(Tasks::ENDLESS_LOOPS) {
        marker.keep_endless_loops();
    }
    marker.mark_descriptions();
    Marked { variables: marker.variables, ..marker.marked }
}

impl Marker<'_> {
    #[inline(always)]
    fn mark(&mut self, node: Id) {
        self.draft[node].mark(node, self.swept, &mut self.stack);
    }

    fn function_at(&self, node: Id) -> Option<usize> {
        self.positions[self.source.graph.index(self.draft[node].origin)?.index()]
    }

    /// Marks the statements that have an effect, and has the others wait.
    fn mark_statements(&mut self, plan: &Plan<'_>) {
        let mut effects = Vec::with_capacity(self.draft.statements.len());
        for at in 0..self.draft.statements.len() {
            let node = self.draft.statements[at];
            let Node { block, slot, flags, .. } = self.draft[node];
            if self.draft.blocks[block].is_removed || flags.contains(Flags::OVERWRITTEN) {
                continue;
            }
            if flags.contains(Flags::STORE) {
                self.variables[self.draft.slots[slot].variable].waiting.push(node);
                continue;
            }
            let is_call = self.draft.op(node) == Op::FunctionCall && !flags.contains(Flags::EFFECT);
            let callee = is_call.then(|| self.function_at(self.draft.inst(node).id(0))).flatten();
            let may_go = |&callee: &usize| {
                plan.tasks.contains(Tasks::DEAD_CODE)
                    && self.source.accesses.functions[self.draft.functions[callee].index].is_known
                    && callee != self.layout.places[block].function
            };
            match callee.filter(may_go) {
                Some(callee) => self.functions[callee].calls.push(node),
                None => effects.push(node),
            }
        }
        effects.into_iter().for_each(|node| self.mark_effect(node));
        for position in 0..self.functions.len() {
            let function = &self.draft.functions[position];
            let stops = |&block: &BlockId| match self.draft.blocks[block].exit {
                Exit::End(end) => {
                    !matches!(self.draft.op(end), Op::Return | Op::ReturnValue | Op::Unreachable)
                }
                _ => self.draft.blocks[block].is_loop_header && !function.is_structured,
            };
            let blocks = &self.layout.order[self.layout.functions[position].clone()];
            if !self.functions[position].calls.is_empty() && blocks.iter().any(stops) {
                self.note_effect(position);
            }
        }
    }

    #[inline]
    fn mark_effect(&mut self, node: Id) {
        self.mark(node);
        let block = self.draft[node].block;
        if block != BlockId::GLOBAL && !self.functions[self.layout.places[block].function].has_effect {
            self.note_effect(self.layout.places[block].function);
        }
    }

    /// Takes in that a function has an effect, as all that call it then do.
    fn note_effect(&mut self, function: usize) {
        let mut pending = vec![function];
        while let Some(function) = pending.pop() {
            self.functions[function].has_effect = true;
            for call in std::mem::take(&mut self.functions[function].calls) {
                self.mark(call);
                pending.push(self.layout.places[self.draft[call].block].function);
            }
        }
    }

    /// Visits the live nodes from the last to the first. Most operands are older than their users, and so are
    /// marked by the time that they are reached.
    fn sweep(&mut self) {
        while let Some(node) = self.stack.pop().or_else(|| self.next_live()) {
            self.visit(node);
        }
    }

    #[inline(always)]
    fn next_live(&mut self) -> Option<Id> {
        let node = self.draft.last_live_before(self.swept);
        self.swept = node.unwrap_or(Id::NONE);
        node
    }

    /// Marks what the live `node` needs.
    #[inline(always)]
    fn visit(&mut self, node: Id) {
        let block = self.draft[node].block;
        if block != self.live_block && block != BlockId::GLOBAL && self.keep_block_of(node) {
            self.live_block = block;
        }
        if self.has_decoration_ids {
            self.mark_decoration_ids(node);
        }
        let inst = self.draft.inst(node);
        let (op, ty, effect) = (inst.op(), inst.ty(), inst.effect());
        match op {
            Op::Constant => {}
            Op::Phi if !self.draft.functions[self.layout.places[block].function].is_flat => {
                self.mark_phi(node)
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if effect == Effect::Describes => {
                self.mark_described(node)
            }
            _ => {
                if self.draft.mark_operands(node, self.swept, &mut self.stack) {
                    self.read_through_operands(node);
                }
                match op {
                    Op::Function => self.function_at(node).into_iter().for_each(|it| self.reach(it)),
                    Op::CompositeExtract => self.marked.extracts.push(node),
                    Op::CopyObject if self.draft[node].flags.contains(Flags::ALIAS) => {
                        self.marked.needs_round |= self.draft.module.is_constant(self.draft.resolve(node));
                        self.marked.aliases.push(node);
                    }
                    _ => {}
                }
            }
        }
        self.mark(ty);
    }

    #[cold]
    fn mark_decoration_ids(&mut self, node: Id) {
        let origin = self.draft[node].origin;
        if self.source.marks(origin).contains(Marks::NAMES_IDS) {
            self.source.ids_in_decorations(origin).for_each(|named| self.mark(self.values[named]));
        }
    }

    /// Keeps what decides whether `node` runs, and says whether that was needed.
    #[inline]
    fn keep_block_of(&mut self, node: Id) -> bool {
        let Node { block, flags, .. } = self.draft[node];
        if flags.contains(Flags::ALIAS) {
            return false;
        }
        if self.draft.blocks[block].is_removed && self.draft.type_of(node) != Id::NONE {
            // Only a module in which a definition does not dominate its use gets here.
            self.draft.rewrite(node, Op::Undef, &[]);
            self.draft[node] = Node { flags: Flags::LIVE, ..Node::GLOBAL };
            return false;
        }
        self.keep_construct(self.layout.runs_in(self.draft, block));
        !self.draft.blocks[block].is_removed
    }

    /// Takes in what the live `node` does with the variables that its operands point into. If it has a slot itself,
    /// it does not read through its first operand.
    #[inline(never)]
    fn read_through_operands(&mut self, node: Id) {
        let Node { slot, flags, .. } = self.draft[node];
        let has_slot = slot != SlotId::NONE && self.draft.op(node) != Op::Variable;
        if flags.contains(Flags::CAST) {
            self.variables[self.draft.slots[slot].variable].escapes = true;
        }
        for at in self.draft.inst(node).id_positions() {
            let slot = self.draft[self.draft.inst(node).id(at)].slot;
            if slot != SlotId::NONE && !(has_slot && at == 0) {
                let inst = self.draft.inst(node);
                let is_load = matches!((inst.op(), at), (Op::Load, 0) | (Op::CopyMemory, 1))
                    && crate::analysis::has_plain_operands(inst);
                let uses = &mut self.variables[self.draft.slots[slot].variable];
                uses.escapes |= !is_load && inst.op() != Op::FunctionCall;
                uses.is_loaded |= is_load;
                uses.is_passed |= !is_load;
                self.read(slot, !is_load);
            }
        }
    }

    fn mark_phi(&mut self, phi: Id) {
        let block = self.draft[phi].block;
        let (mut common, mut varies) = (None, false);
        for nth in 0..self.draft.inst(phi).operands().len() / 2 {
            let value = self.draft.inst(phi).id(2 * nth);
            self.mark(value);
            let (slot, value) = (self.draft[value].slot, self.draft.resolve(value));
            if slot != SlotId::NONE {
                self.variables[self.draft.slots[slot].variable].escapes = true;
                self.read(slot, true);
            }
            varies |= value != phi && *common.get_or_insert(value) != value;
            // The value depends on the way taken.
            let Some(&edge) = self.draft.blocks[block].predecessors.get(nth) else { continue };
            let from = self.draft.edges[edge].from;
            let is_header = self.draft.blocks[from].construct.is_some();
            self.keep_construct(if is_header { Some(from) } else { self.layout.places[from].enclosing });
        }
        self.marked.needs_round |= !varies;
    }

    /// Takes in that live code reads a slot.
    fn read(&mut self, slot: SlotId, escapes: bool) {
        let slot = self.draft.slots[slot];
        let may_stray = escapes && self.source.features().has(Capability::Addresses);
        let (uses, members) =
            (&mut self.variables[slot.variable], if may_stray { Members::ALL } else { slot.members });

        if uses.read.0 & members.0 == members.0 {
            return;
        }
        uses.read |= members;
        let is_global = self.draft.variables[slot.variable].owner == BlockId::GLOBAL;
        let mut waiting = std::mem::take(&mut uses.waiting);
        waiting.retain(|&mut store| {
            let is_read = self.draft.slots[self.draft[store].slot].members.intersects(members);
            match is_read {
                true if is_global => self.mark_effect(store),
                true => self.mark(store),
                false => {}
            }
            !is_read
        });
        self.variables[slot.variable].waiting = waiting;
    }

    /// Takes in that a function is live.
    fn reach(&mut self, position: usize) {
        for at in 0..self.draft.functions[position].parameters.len() {
            self.mark(self.draft.functions[position].parameters[at]);
        }
        let keeps_all = !self.removes_dead_code || !self.draft.functions[position].is_structured;
        for at in self.layout.functions[position].clone() {
            let block = self.layout.order[at];
            if keeps_all { self.keep_construct(Some(block)) } else { self.look_at_exit(block) }
        }
    }

    /// Keeps the end of `block` if it matters by itself, or has it wait on the construct that it leaves.
    #[inline]
    fn look_at_exit(&mut self, block: BlockId) {
        let (own, enclosing) = (&self.draft.blocks[block], self.layout.places[block].enclosing);
        if let Exit::End(_) = own.exit {
            return self.keep_construct(Some(block));
        }
        let innermost = if own.construct.is_some() { Some(block) } else { enclosing };
        let left =
            own.exit.edges().iter().filter_map(|&edge| self.layout.places[self.draft.target(edge)].exit_of);
        let outermost = left.filter(|&header| Some(header) != innermost).min_by_key(|&it| {
            (self.draft.blocks[it].place, it != self.draft.blocks[it].place, std::cmp::Reverse(it))
        });
        let is_plain = own.construct.is_some() || own.exit.edges().len() < 2;
        if outermost.is_none() && is_plain && own.trailer == Id::NONE {
            return;
        }
        match outermost.or(enclosing).filter(|&header| !self.layout.places[header].is_kept) {
            Some(header) => self.exits.entry(header).or_default().push(block),
            None => self.keep_construct(Some(block)),
        }
    }

    /// Keeps the end of `block`, and every construct around it.
    #[inline(always)]
    fn keep_construct(&mut self, block: Option<BlockId>) {
        if let Some(block) = block.filter(|&block| !self.layout.places[block].is_kept) {
            self.keep_ends(block);
        }
    }

    #[inline(never)]
    fn keep_ends(&mut self, block: BlockId) {
        let mut pending: SmallVec<[BlockId; 8]> = smallvec::smallvec![block];
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut self.layout.places[block].is_kept, true) {
                continue;
            }
            let own = &self.draft.blocks[block];
            let (operand, trailer) = (own.exit.operand().unwrap_or(Id::NONE), own.trailer);
            if own.construct.is_some() && !self.exits.is_empty() {
                pending.extend(self.exits.remove(&block).into_iter().flatten());
            }
            self.mark(operand);
            self.mark(trailer);
            pending.extend(self.layout.places[block].enclosing);
        }
    }

    /// Inner loops first: one that may not end keeps those around it, which need no proof then.
    fn keep_endless_loops(&mut self) {
        for at in (0..self.layout.order.len()).rev() {
            let header = self.layout.order[at];
            let place = self.layout.places[header];
            if !self.draft.blocks[header].is_loop_header {
                continue;
            }
            let may_go = !place.is_kept && self.draft.is_live(self.draft.functions[place.function].node);
            let calls_may_go =
                self.functions[place.function].calls.iter().any(|&call| !self.draft.is_live(call));
            if (may_go || calls_may_go) && !termination::is_sure_to_end(self.draft, header) {
                self.keep_construct(Some(header));
                self.note_effect(place.function);
                self.sweep();
            }
        }
    }

    /// Takes in live debug information, which keeps no variable, no function and nothing in a function alive.
    fn mark_described(&mut self, node: Id) {
        for at in self.draft.inst(node).id_positions() {
            let operand = self.draft.resolve(self.draft.inst(node).id(at));
            let is_weak = self.draft[operand].block != BlockId::GLOBAL
                || matches!(self.draft.op(operand), Op::Variable | Op::Function | Op::Nop);
            self.draft.set_operand(node, at, operand);
            if is_weak {
                self.weak_users.push((node, at));
            } else if self.draft[node].block == BlockId::GLOBAL {
                self.mark(operand);
            }
        }
    }

    /// Marks the debug instructions that still have something to say, and has them name nothing that is dead.
    fn mark_descriptions(&mut self) {
        for at in 0..self.draft.descriptions.len() {
            let node = self.draft.descriptions[at];
            let (Node { block, slot, flags, .. }, inst) = (self.draft[node], self.draft.inst(node));
            let place = self.layout.places[block];
            let is_needed = match debug_op(&self.draft.module, inst) {
                _ if flags.contains(Flags::STANDS_IN) => {
                    !self.draft.is_live(self.draft.variables[self.draft.slots[slot].variable].node)
                }
                Some(DebugOp::DebugDeclare) => {
                    inst.ids().nth(DEBUG_SUBJECT - 1).is_none_or(|it| self.draft.is_live(it))
                }
                _ => true,
            };
            let is_there = !self.draft.blocks[block].is_removed
                && self.draft.is_live(self.draft.functions[place.function].node)
                && self.layout.runs_in(self.draft, block).is_none_or(|it| self.layout.places[it].is_kept);
            if is_needed && is_there {
                self.draft[node].flags |= Flags::LIVE;
                self.mark_described(node);
            }
        }
        let mut none = None;
        for (user, at) in std::mem::take(&mut self.weak_users) {
            let (block, inst) = (self.draft[user].block, self.draft.inst(user));
            let (operand, ty, set) = (inst.id(at), inst.ty(), inst.word(0));
            let is_flat =
                block != BlockId::GLOBAL && self.draft.functions[self.layout.places[block].function].is_flat;
            let is_in_reach = is_flat || self.draft.is_available(operand, block);
            if !self.draft.is_live(operand) || !is_in_reach || operand == Draft::CANDIDATE {
                let none = *none.get_or_insert_with(|| self.debug_info_none(ty, set));
                if block == BlockId::GLOBAL {
                    self.draft[none].flags |= Flags::LIVE;
                }
                self.draft.set_operand(user, at, none);
            }
        }
    }

    /// A `DebugInfoNone`: the module's own, if it has one.
    fn debug_info_none(&mut self, ty: Id, set: u32) -> Id {
        let operands = [set, DebugOp::DebugInfoNone as u32];
        let is_it =
            |&&root: &&Id| self.draft.op(root) == Op::ExtInst && self.draft.inst(root).operands() == operands;
        let found = self.draft.roots.iter().find(is_it).copied();
        found.unwrap_or_else(|| self.draft.add(Op::ExtInst, ty, &operands, Node::GLOBAL))
    }
}
