//! Sparse conditional constant propagation, after Wegman and Zadeck, "Constant Propagation with
//! Conditional Branches".
//!
//! [`super::simplify`] has found every constant that does not rest on an assumption. What is left
//! are the phis of loop headers that start as a constant and, if they are assumed to keep it, do.
//! So every other value starts out as varying here, and only the users of *assumed* constants are
//! recorded. The result is an alias for each such phi; the next sweep derives the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;
use spirv::Op;

use super::components::Components;
use super::counters::{self, FirstTest};
use super::{decided_target, is_composite};
use crate::analysis::BlockIndex;
use crate::grammar::Effect;
use crate::ir::{Id, IdMap, Inst, InstId, Module};
use crate::passes::control::Exit;
use crate::passes::debug_info::Lines;
use crate::passes::notes;
use crate::passes::settle::{Progress, Steps, Work};

/// A value that is assumed to be a constant, or to be undefined.
struct Assumption {
    id: Id,
    /// `None` once it has been found to vary.
    value: Option<Id>,
    /// The last of its users, counted from one.
    last_user: u32,
}

struct User {
    inst: InstId,
    block: BlockIndex,
    previous: u32,
}

/// The position of a phi of which nothing is to be assumed.
const VARYING: u32 = u32::MAX;

#[derive(Default)]
pub(in crate::passes) struct Propagator {
    assumptions: Vec<Assumption>,
    /// How many of them still stand.
    standing: usize,
    /// Each value's assumption, counted from one.
    positions: IdMap<u32>,
    /// The phis whose position is [`VARYING`].
    varying: Vec<Id>,
    users: Vec<User>,
    exits: Vec<Exit>,
    is_reached: Vec<bool>,
    /// The ranks of the blocks that are reached but not visited. The lowest goes first, so that a phi
    /// mostly has all its forward edges.
    new_blocks: BinaryHeap<Reverse<u32>>,
    /// Instructions to evaluate again.
    stale: Vec<(InstId, BlockIndex)>,
    /// The phis that start as constants.
    candidates: Vec<InstId>,
    /// The highest rank of their blocks.
    last_candidate: u32,
    /// For each header, whether the function can end inside its construct.
    has_end: Vec<bool>,
    components: Components,
    /// The last function, and how often a run over it has found something. A first test may have
    /// rested on a constant that was still to be found, so after a few it is no longer trusted.
    function: Id,
    finds: usize,
}

impl Propagator {
    /// Forgets the module that it has worked on.
    pub fn clear(&mut self) {
        self.function = Id::NONE;
    }

    pub fn run(&mut self, work: &mut Work<'_, '_>) -> Progress {
        if work.function.blocks.len() == 1 {
            return Progress::default();
        }
        work.flow.update(work.module, work.function);
        if std::mem::replace(&mut self.function, work.function.id) != work.function.id {
            self.finds = 0;
        }
        let has_composite_phi = self.find_candidates(work);
        let mut found = Vec::new();
        if !self.candidates.is_empty() {
            self.solve(work);
            let constant = |&phi: &InstId| {
                Some((phi, self.assumed(work.module.inst(phi).result())?, "loop-invariant-phi"))
            };
            found.extend(
                self.candidates
                    .iter()
                    .filter_map(constant)
                    .filter(|&(_, value, _)| work.module.is_constant(value)),
            );
            self.assumptions.drain(..).for_each(|assumption| self.positions[assumption.id] = 0);
        }
        if has_composite_phi {
            self.components.reset(work.function);
            let extracts: Vec<InstId> = work
                .function
                .body()
                .filter(|&inst| work.module.inst(inst).op() == Op::CompositeExtract)
                .collect();
            found.extend(
                extracts
                    .into_iter()
                    .filter_map(|inst| Some((inst, self.components.constant(work, inst)?, "component"))),
            );
        }
        let mut changes = 0;
        for (inst, constant, rule) in found {
            if !work.cx.changes.has_alias(work.module.inst(inst).result()) && work.replace(inst, constant) {
                changes += 1;
                if work.cx.notes.explain {
                    work.cx.notes.folded(
                        work.module,
                        inst,
                        rule,
                        notes::show(work.module, constant),
                        &Lines::default(),
                    );
                }
            }
        }
        self.finds += usize::from(changes != 0);
        Progress::new(changes, Steps::SIMPLIFY)
    }

    /// Lists the candidates, and says whether a composite is carried around a loop.
    fn find_candidates(&mut self, work: &mut Work<'_, '_>) -> bool {
        self.positions.reserve(work.module.bound());
        self.candidates.clear();
        self.varying.drain(..).for_each(|id| self.positions[id] = 0);
        self.last_candidate = 0;
        self.has_end.clear();
        self.has_end.resize(work.flow.cfg.len(), false);
        let mut has_composite_phi = false;
        // Inner loops first, since they feed the phis of outer ones.
        for rank in (0..work.flow.cfg.order().len()).rev() {
            let block = work.flow.cfg.order()[rank];
            if let Some(header) = work.flow.structure.enclosing(block) {
                self.has_end[header as usize] |=
                    self.has_end[block as usize] || work.flow.cfg.successors(block).is_empty();
            }
            if work
                .flow
                .cfg
                .predecessors(block)
                .iter()
                .all(|&source| work.flow.cfg.rank(source) < rank as u32)
            {
                continue;
            }
            let repeats = !self.has_end[block as usize]
                && self.finds < 2
                && counters::first_test(work, block) == Some(FirstTest::Stays);
            let (module, cfg) = (&*work.module, &work.flow.cfg);
            let is_forward = |source| cfg.rank(cfg.index(source)) < rank as u32;
            for handle in work.function.blocks[block as usize].phis(module) {
                let phi = module.inst(handle);
                let id = phi.result();
                has_composite_phi |= is_composite(module, phi.ty());
                if repeats
                    && phi.incoming().any(|(next, source)| {
                        !is_forward(source)
                            && counters::plainly_differs(module, id, next, &|id| {
                                self.positions[id] == VARYING
                            })
                    })
                {
                    self.positions[id] = VARYING;
                    self.varying.push(id);
                } else if phi.incoming().any(|(start, source)| is_forward(source) && is_fixed(module, start))
                {
                    // Any other start depends on one of these, or it varies.
                    self.candidates.push(handle);
                    self.last_candidate = self.last_candidate.max(rank as u32);
                }
            }
        }
        has_composite_phi
    }

    fn solve(&mut self, work: &mut Work<'_, '_>) {
        self.users.clear();
        self.exits.clear();
        self.exits.resize(work.flow.cfg.len(), Exit::Never);
        self.is_reached.clear();
        self.is_reached.resize(work.flow.cfg.len(), false);
        self.is_reached[0] = true;
        self.new_blocks.clear();
        self.new_blocks.push(Reverse(0));
        self.standing = 0;
        loop {
            if let Some((inst, block)) = self.stale.pop() {
                self.evaluate(work, inst, block, false);
            } else if let Some(Reverse(rank)) = self.new_blocks.pop()
                && (self.standing != 0 || rank <= self.last_candidate)
            {
                self.visit(work, work.flow.cfg.order()[rank as usize]);
            } else {
                break;
            }
        }
        // Loops that are only entered with an assumed value have phis to settle as well.
        let is_phi = |assumption: &&Assumption| {
            assumption.value.is_some() && work.module.def(assumption.id).op() == Op::Phi
        };
        self.candidates.clear();
        self.candidates.extend(
            self.assumptions.iter().filter(is_phi).map(|assumption| work.module.def_id(assumption.id)),
        );
    }

    /// Evaluates the phis of a block, its branch, and the users of assumptions.
    fn visit(&mut self, work: &mut Work<'_, '_>, block: BlockIndex) {
        let insts = &work.function.blocks[block as usize];
        let (start, end) = (insts.body_start(work.module), insts.insts.len() - 1);
        for position in 0..end {
            if position >= start && self.standing == 0 {
                break;
            }
            let handle = work.function.blocks[block as usize].insts[position];
            let inst = work.module.inst(handle);
            if inst.op() == Op::Phi || self.uses_assumption(inst) {
                self.evaluate(work, handle, block, true);
            }
        }
        self.evaluate(work, work.function.blocks[block as usize].terminator(), block, true);
    }

    /// Whether an operand of `inst` has, or has had, an assumption.
    #[inline]
    fn uses_assumption(&self, inst: Inst<'_>) -> bool {
        let position = self.positions.reader();
        inst.any_id(|id| !matches!(position(id), 0 | VARYING))
    }

    /// What `id` is assumed to be, if that is not simply what it is.
    #[inline]
    fn assumed(&self, id: Id) -> Option<Id> {
        self.assumptions.get((self.positions[id] as usize).wrapping_sub(1))?.value
    }

    #[inline]
    fn evaluate(&mut self, work: &mut Work<'_, '_>, handle: InstId, block: BlockIndex, is_first: bool) {
        let inst = work.module.inst(handle);
        let id = inst.result();
        let value = match inst.op() {
            Op::Branch | Op::BranchConditional | Op::Switch => {
                return self.branch(work, handle, block, is_first);
            }
            _ if !is_first && self.assumed(id).is_none() => return,
            Op::Phi if self.positions[id] == VARYING => return,
            Op::Phi => self.meet(work, handle, block),
            _ if inst.effect() == Effect::Pure && inst.ids().any(|id| self.assumed(id).is_some()) => {
                self.fold(work, handle)
            }
            _ => None,
        };
        if is_first {
            if value.is_some() {
                self.assumptions.push(Assumption { id, value, last_user: 0 });
                self.positions[id] = self.assumptions.len() as u32;
                self.standing += 1;
                work.module.inst(handle).ids().for_each(|operand| self.add_user(operand, handle, block));
            }
        } else if value != self.assumed(id) {
            self.lower(work.module, id, value);
        }
    }

    /// Changes an assumption. It can go from undefined to a constant, and otherwise only to varying.
    fn lower(&mut self, module: &Module, id: Id, value: Option<Id>) {
        let assumption = &mut self.assumptions[self.positions[id] as usize - 1];
        let was_undefined = assumption.value.is_some_and(|old| !module.is_constant(old));
        assumption.value = value.filter(|&new| was_undefined && module.is_constant(new));
        self.standing -= usize::from(assumption.value.is_none());
        let mut next = assumption.last_user;
        while let Some(user) = self.users.get((next as usize).wrapping_sub(1)) {
            self.stale.push((user.inst, user.block));
            next = user.previous;
        }
    }

    #[inline]
    fn add_user(&mut self, id: Id, inst: InstId, block: BlockIndex) {
        if self.assumed(id).is_some() {
            let last_user = &mut self.assumptions[self.positions[id] as usize - 1].last_user;
            self.users.push(User { inst, block, previous: *last_user });
            *last_user = self.users.len() as u32;
        }
    }

    /// The one value that the edges taken so far bring to a phi.
    fn meet(&self, work: &Work<'_, '_>, phi: InstId, block: BlockIndex) -> Option<Id> {
        let mut common = None;
        for (value, source) in work.module.inst(phi).incoming() {
            if self.exits[work.flow.cfg.index(source) as usize].leads_to(block) {
                let value = self.assumed(value).or(is_fixed(work.module, value).then_some(value))?;
                common = match common.filter(|&other| work.module.is_constant(other)) {
                    Some(other) if other != value && work.module.is_constant(value) => return None,
                    other => other.or(Some(value)),
                };
            }
        }
        common
    }

    fn fold(&self, work: &mut Work<'_, '_>, handle: InstId) -> Option<Id> {
        let inst = work.module.inst(handle);
        let mut operands = SmallVec::<[u32; 8]>::from_slice(inst.operands());
        for at in inst.id_positions() {
            let assumed = self.assumed(inst.id(at)).filter(|&value| work.module.is_constant(value));
            operands[at] = assumed.map_or(operands[at], Id::word);
        }
        work.constant_for(handle, &operands)
    }

    fn branch(&mut self, work: &Work<'_, '_>, handle: InstId, block: BlockIndex, is_first: bool) {
        let (cfg, terminator) = (&work.flow.cfg, work.module.inst(handle));
        let selector = self.assumed(terminator.id(0)).unwrap_or(terminator.id(0));
        let old = self.exits[block as usize];
        let new = match decided_target(work.module, terminator, selector) {
            Some(target) if is_first || old == Exit::Only(cfg.index(target)) => Exit::Only(cfg.index(target)),
            _ => Exit::Any,
        };
        self.exits[block as usize] = new;
        if is_first {
            self.add_user(terminator.id(0), handle, block);
        }
        for &next in
            cfg.successors(block).iter().rev().filter(|&&next| new.leads_to(next) && !old.leads_to(next))
        {
            if !std::mem::replace(&mut self.is_reached[next as usize], true) {
                self.new_blocks.push(Reverse(cfg.rank(next)));
                continue;
            }
            for phi in work.function.blocks[next as usize].phis(work.module) {
                let inst = work.module.inst(phi);
                if self.assumed(inst.result()).is_some() {
                    self.stale.push((phi, next));
                    let label = work.function.blocks[block as usize].label;
                    inst.incoming()
                        .filter(|&(_, source)| source == label)
                        .for_each(|(value, _)| self.add_user(value, phi, next));
                }
            }
        }
    }
}

/// Whether `id` is a settled constant or undefined.
fn is_fixed(module: &Module, id: Id) -> bool {
    module.is_constant(id) || module.def(id).op() == Op::Undef
}
