//! Gives a body one return, at its end, within the rules of structured control flow (§2.11).
//!
//! An early return becomes a break from a construct around the whole body. A break can only leave
//! the innermost loop, so a loop with a return in it gets a *guard* as its merge block, which
//! breaks again if the loop was left by a return.

use std::collections::BTreeMap;

use spirv::Op;

use super::{Inliner, plan};
use crate::analysis::{BlockIndex, Flow};
use crate::ir::{Block, Function, Id, IdSet, Inst, InstId, Module, Type};
use crate::passes::carry::{self, can_carry};
use crate::passes::{control, copy};

/// Each return adds an entry to the phis that it passes, so their number is bounded.
const MOST_RETURNS: usize = 1024;

pub(super) fn is_return(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::Return | Op::ReturnValue)
}

impl Inliner<'_, '_> {
    /// `function` if its one return lies in no construct, or else a copy of which that is true.
    /// `calls` gains the copies of its members.
    pub(super) fn with_one_return(&mut self, function: Function, calls: &mut IdSet) -> Option<Function> {
        self.flow.update(self.module, &function);
        let ends_in_return =
            |&block: &BlockIndex| is_return(self.module.inst(function.blocks[block as usize].terminator()));
        let returns: Vec<BlockIndex> = self.flow.cfg.order().iter().copied().filter(ends_in_return).collect();
        if matches!(*returns, [only] if !self.is_structured || self.flow.structure.enclosing(only).is_none())
        {
            return Some(function);
        }
        let ty = Some(self.module.type_of(function.id)).filter(|&ty| self.module.ty(ty) != Type::Void);
        let widest = function
            .body()
            .map(|inst| self.module.inst(inst).operands().len())
            .fold(2 * function.blocks.len(), usize::max);
        if returns.len() > MOST_RETURNS
            || widest + 2 * MOST_RETURNS > Module::MAX_OPERANDS
            || ty.is_some_and(|ty| !can_carry(self.module, self.cx, ty))
        {
            return None;
        }
        self.copier.reset();
        let blocks = self.copier.copy(self.module, self.cx, &function.blocks);
        plan::follow(calls, self.module, &function, &self.copier);
        let mut body = Function { blocks, ..function };
        self.flow.invalidate();
        self.flow.update(self.module, &body);
        let has_guards =
            Unifier::new(self.module, &self.flow, &mut body, ty, self.is_structured).run(&returns);
        self.flow.invalidate();
        (!has_guards || self.restore_dominance(&mut body)).then_some(body)
    }

    /// A guard is reached from before definitions that dominated the old merge block.
    fn restore_dominance(&mut self, body: &mut Function) -> bool {
        control::reorder_blocks(self.module, body, &mut self.flow.cfg);
        self.flow.update(self.module, body);
        self.flow.update_dominators();
        self.crossings.rebuild(self.module, body, &self.flow.cfg);
        let Flow { cfg, dominators, .. } = &self.flow;
        let cut = &mut self.crossings.all;
        cut.retain(|each| cfg.is_reachable(each.block) && !dominators.dominates(each.home, each.block));
        self.flow.invalidate();
        let is_possible =
            cut.iter().all(|each| can_carry(self.module, self.cx, self.module.type_of(each.value)));
        if is_possible {
            carry::carry(self.module, self.cx, body, cut);
        }
        is_possible
    }
}

/// A block that returns lead to: a guard, or the exit.
struct Landing {
    label: Id,
    /// Each returned value, which is [`Id::NONE`] for void, and the block that brings it.
    arrivals: Vec<(Id, Id)>,
}

/// The constructs around a block that a break would end at.
#[derive(Clone, Copy, Default)]
struct Place {
    innermost_loop: Option<BlockIndex>,
    is_in_switch: bool,
}

struct Unifier<'a> {
    module: &'a mut Module,
    flow: &'a Flow,
    body: &'a mut Function,
    /// The type that it returns, unless that is void.
    ty: Option<Id>,
    is_structured: bool,
    places: Vec<Place>,
    /// By the rank of the loop's header, so the last holds no other.
    guards: BTreeMap<u32, Landing>,
    exit: Landing,
    /// Whether the exit is reached from inside a switch.
    needs_loop: bool,
}

impl<'a> Unifier<'a> {
    fn new(
        module: &'a mut Module,
        flow: &'a Flow,
        body: &'a mut Function,
        ty: Option<Id>,
        is_structured: bool,
    ) -> Self {
        let mut places = vec![Place::default(); flow.cfg.len()];
        for &block in flow.cfg.order() {
            let Some(header) = flow.structure.enclosing(block).filter(|_| is_structured) else { continue };
            let mut place = places[header as usize];
            place.is_in_switch |= module.inst(body.blocks[header as usize].terminator()).op() == Op::Switch;
            if flow.structure.is_loop_header(header) {
                place.innermost_loop = Some(header);
            }
            places[block as usize] = place;
        }
        let exit = Landing { label: module.create_label(), arrivals: Vec::new() };
        Unifier {
            module,
            flow,
            body,
            ty,
            is_structured,
            places,
            guards: BTreeMap::new(),
            exit,
            needs_loop: false,
        }
    }

    /// Says whether any loop got a guard.
    fn run(mut self, returns: &[BlockIndex]) -> bool {
        let selection = self.sole_selection(returns);
        for &block in returns {
            let (label, terminator) =
                (self.body.blocks[block as usize].label, self.body.blocks[block as usize].terminator());
            let value = self.module.inst(terminator).ids().next().unwrap_or(Id::NONE);
            let target = self.leave(block, value, label);
            self.module.rewrite(terminator, Op::Branch, &[target.0]);
        }
        let has_guards = !self.guards.is_empty();
        while let Some((rank, guard)) = self.guards.pop_last() {
            self.add_guard(self.flow.cfg.order()[rank as usize], &guard);
        }
        match selection {
            _ if !self.is_structured => {}
            Some(merge) => self.module.set_word(merge, 0, self.exit.label.0),
            None => self.wrap(),
        }
        self.add_exit();
        has_guards
    }

    /// The merge instruction of a selection that holds all the early returns, if the exit can be its
    /// merge block: what follows it then becomes part of its one arm that does not return.
    fn sole_selection(&self, returns: &[BlockIndex]) -> Option<InstId> {
        let (cfg, structure) = (&self.flow.cfg, &self.flow.structure);
        let mut headers = returns.iter().filter_map(|&block| structure.enclosing(block));
        let header = headers.next().filter(|&first| headers.all(|other| other == first))?;
        let selection = structure.headed_by(header).filter(|construct| construct.latch.is_none())?;
        let branch = self.module.inst(self.body.blocks[header as usize].terminator());
        let has_one_way_on = match *cfg.predecessors(selection.merge) {
            [] => true,
            // Invocations that reach one case by different selectors need not meet before the merge block.
            _ if branch.op() == Op::Switch => false,
            [source] => {
                source == header
                    || structure.enclosing(source) == Some(header)
                        && cfg.successors(source).len() == 1
                        && structure.headed_by(source).is_none()
            }
            _ => false,
        };
        (has_one_way_on && structure.enclosing(header).is_none()).then_some(selection.inst)
    }

    /// Where the block `source`, which lies beside `block`, has to go to return `value`.
    fn leave(&mut self, block: BlockIndex, value: Id, source: Id) -> Id {
        let place = self.places[block as usize];
        let landing = match place.innermost_loop {
            Some(header) => self
                .guards
                .entry(self.flow.cfg.rank(header))
                .or_insert_with(|| Landing { label: self.module.create_label(), arrivals: Vec::new() }),
            None => {
                self.needs_loop |= place.is_in_switch;
                &mut self.exit
            }
        };
        landing.arrivals.push((value, source));
        landing.label
    }

    /// Puts `guard` between the loop at `header` and its merge block.
    fn add_guard(&mut self, header: BlockIndex, guard: &Landing) {
        let (cfg, structure) = (&self.flow.cfg, &self.flow.structure);
        let construct = structure.headed_by(header).expect("only loops have guards");
        let merge = self.body.blocks[construct.merge as usize].label;
        self.module.set_word(construct.inst, 0, guard.label.0);
        // The merge block may head the next loop, whose back edge stays.
        let mut breaks = Vec::new();
        for &source in cfg
            .predecessors(construct.merge)
            .iter()
            .filter(|&&source| cfg.rank(source) < cfg.rank(construct.merge))
        {
            let source = &self.body.blocks[source as usize];
            self.module.map_ids(source.terminator(), |id| if id == merge { guard.label } else { id });
            breaks.push(source.label);
        }
        breaks.sort();

        let mut insts = Vec::new();
        let returners = || guard.arrivals.iter().map(|&(_, source)| source);
        for old in self.body.blocks[construct.merge as usize].phis(self.module).collect::<Vec<_>>() {
            let (moved, mut kept): (Vec<_>, Vec<_>) = self
                .module
                .inst(old)
                .incoming()
                .partition(|(_, source)| breaks.binary_search(source).is_ok());
            let entries = moved.into_iter().chain(returners().map(|source| (Id::NONE, source)));
            kept.push((self.add_phi(&mut insts, self.module.inst(old).ty(), entries), guard.label));
            copy::set_incoming(self.module, old, &kept);
        }
        let entries = guard.arrivals.iter().copied().chain(breaks.iter().map(|&source| (Id::NONE, source)));
        let value = self.ty.map_or(Id::NONE, |ty| self.add_phi(&mut insts, ty, entries));
        let bool = self.module.intern(Op::TypeBool, Id::NONE, &[]);
        let [no, yes] = [Op::ConstantFalse, Op::ConstantTrue].map(|op| self.module.intern(op, bool, &[]));
        let entries =
            returners().map(|source| (yes, source)).chain(breaks.iter().map(|&source| (no, source)));
        let has_returned = self.add_phi(&mut insts, bool, entries);
        let onward = self.leave(header, value, guard.label);
        insts.push(self.module.create_statement(Op::BranchConditional, &[has_returned.0, onward.0, merge.0]));
        self.body.blocks.push(Block { label: guard.label, insts });
    }

    /// Appends a phi to `insts`. An entry without a value is undefined.
    fn add_phi(&mut self, insts: &mut Vec<InstId>, ty: Id, entries: impl Iterator<Item = (Id, Id)>) -> Id {
        let mut defined = |value: Id| value.get().unwrap_or_else(|| self.module.undef(ty));
        let words: Vec<u32> = entries.flat_map(|(value, source)| [defined(value).0, source.0]).collect();
        if words.is_empty() {
            return self.module.undef(ty);
        }
        let (inst, id) = self.module.create_value(Op::Phi, ty, &words);
        insts.push(inst);
        id
    }

    /// Puts a construct around the body, whose merge block is the exit.
    fn wrap(&mut self) {
        let (label, first) = (self.module.create_label(), self.body.blocks[0].label);
        if self.needs_loop {
            let [header, latch] = copy::loop_once(self.module, label, first, self.exit.label);
            self.body.blocks.insert(0, header);
            self.body.blocks.push(latch);
        } else {
            self.body.blocks.insert(0, copy::switch_once(self.module, label, first, self.exit.label));
        }
    }

    fn add_exit(&mut self) {
        let (mut insts, arrivals) = (Vec::new(), std::mem::take(&mut self.exit.arrivals));
        let terminator = match self.ty.map(|ty| self.add_phi(&mut insts, ty, arrivals.into_iter())) {
            Some(value) => self.module.create_statement(Op::ReturnValue, &[value.0]),
            None => self.module.create_statement(Op::Return, &[]),
        };
        insts.push(terminator);
        self.body.blocks.push(Block { label: self.exit.label, insts });
    }
}
