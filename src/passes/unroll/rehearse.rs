//! Runs a loop on what is constant in it, to count its trips and what each would leave unfolded.
//!
//! The registry does the arithmetic, so a counter can be of any type and take any kind of step.
//! Exits that cannot be decided are followed both ways: the count is then the most trips possible.

use smallvec::SmallVec;
use spirv::{Op, StorageClass};

use super::shape::{Loop, has_size};
use crate::analysis::{BlockIndex, chain_indices, root_of};
use crate::grammar::Effect;
use crate::ir::{Id, IdMap, Inst, InstId, Module};
use crate::passes::control::Exit;
use crate::passes::settle::Work;
use crate::passes::values::decided_target;

/// What unrolling would come to.
#[derive(Clone, Copy, Default)]
pub(super) struct Forecast {
    /// How often the header is entered. A loop that tests first is entered once more than its body.
    pub trips: usize,
    /// The instructions that do not fold, in all trips and in the last.
    pub size: usize,
    pub last_size: usize,
    /// Those of them that go as well, if the variables that they access can then be promoted.
    pub freed: usize,
}

#[derive(Default)]
pub(super) struct Rehearsal {
    /// The constant that each value is in this trip. A pointer into a local variable, whose indices
    /// have become constant, stands for itself.
    values: IdMap<Id>,
    exits: Vec<Exit>,
    forecast: Forecast,
    has_decided: bool,
}

impl Rehearsal {
    /// Goes on for `most_trips` while the forecast `is_acceptable`, and says whether the loop ended.
    pub fn run(
        &mut self,
        work: &mut Work<'_, '_>,
        shape: &Loop,
        most_trips: usize,
        is_acceptable: impl Fn(&Forecast) -> bool,
    ) -> (Forecast, bool) {
        self.forecast = Forecast::default();
        self.exits.resize(self.exits.len().max(work.flow.cfg.len()), Exit::Never);
        let phis: Vec<InstId> = work.function.blocks[shape.header as usize].phis(work.module).collect();
        let back = work.function.blocks[shape.back as usize].label;
        let mut ends = false;
        while !ends && self.forecast.trips < most_trips && self.enter(work.module, &phis, back) {
            self.trip(work, shape);
            if !self.has_decided || !is_acceptable(&self.forecast) {
                break;
            }
            ends = !self.exits[shape.back as usize].leads_to(shape.header);
        }
        for &block in &shape.blocks {
            self.exits[block as usize] = Exit::Never;
            work.function.blocks[block as usize]
                .insts
                .iter()
                .for_each(|&inst| self.values[work.module.inst(inst).result()] = Id::NONE);
        }
        (self.forecast, ends)
    }

    #[inline]
    fn constant(&self, module: &Module, id: Id) -> Option<Id> {
        Some(self.values[id].get().unwrap_or(id)).filter(|&value| module.is_constant(value))
    }

    /// The constant that all of `values` are.
    fn common(&self, module: &Module, mut values: impl Iterator<Item = Id>) -> Option<Id> {
        let first = self.constant(module, values.next()?)?;
        values.all(|other| self.constant(module, other) == Some(first)).then_some(first)
    }

    /// Sets the phis of the header, all at once, and says whether any is known.
    fn enter(&mut self, module: &Module, phis: &[InstId], back: Id) -> bool {
        let is_taken = |&(_, source): &(Id, Id)| (source == back) == (self.forecast.trips != 0);
        let value = |&phi: &InstId| {
            self.common(module, module.inst(phi).incoming().filter(is_taken).map(|(value, _)| value))
        };
        let values: SmallVec<[Option<Id>; 16]> = phis.iter().map(value).collect();
        for (&phi, value) in phis.iter().zip(&values) {
            self.values[module.inst(phi).result()] = value.unwrap_or_default();
        }
        values.iter().any(Option::is_some)
    }

    fn trip(&mut self, work: &mut Work<'_, '_>, shape: &Loop) {
        let before = self.forecast.size;
        self.has_decided = false;
        shape.blocks.iter().for_each(|&block| self.exits[block as usize] = Exit::Never);
        for &block in &shape.blocks {
            let cfg = &work.flow.cfg;
            let mut sources =
                cfg.predecessors(block).iter().filter(|&&source| self.may_take(work, source, block));
            let is_join = match (sources.next(), sources.next()) {
                _ if block == shape.header => false,
                (None, _) => continue,
                (Some(&source), second) => {
                    // A block that does not join its predecessor needs a label and a branch.
                    self.forecast.size +=
                        if second.is_some() || self.exits[source as usize] == Exit::Any { 2 } else { 0 };
                    second.is_some()
                }
            };
            for position in 0..work.function.blocks[block as usize].body_end(work.module) {
                let handle = work.function.blocks[block as usize].insts[position];
                match work.module.inst(handle).op() {
                    Op::Phi if block == shape.header => {}
                    Op::Phi => self.meet(work, handle, block, is_join),
                    _ if !has_size(work, handle) => {}
                    _ => self.evaluate(work, handle),
                }
            }
            self.branch(work, block, shape);
        }
        self.forecast.trips += 1;
        self.forecast.last_size = self.forecast.size - before;
    }

    /// The back edge of an inner loop counts as taken, since its source is still to come.
    #[inline]
    fn may_take(&self, work: &Work<'_, '_>, source: BlockIndex, block: BlockIndex) -> bool {
        let cfg = &work.flow.cfg;
        let is_entered =
            || cfg.predecessors(block).iter().any(|&other| self.exits[other as usize].leads_to(block));
        self.exits[source as usize].leads_to(block)
            || cfg.is_reachable(source) && cfg.rank(source) >= cfg.rank(block) && is_entered()
    }

    fn meet(&mut self, work: &Work<'_, '_>, phi: InstId, block: BlockIndex, is_join: bool) {
        let (phi, cfg) = (work.module.inst(phi), &work.flow.cfg);
        let taken = phi
            .incoming()
            .map(|(value, source)| (value, cfg.index(source)))
            .filter(|&(_, source)| self.may_take(work, source, block));
        // What a back edge brings is not known yet.
        let value = self.common(
            work.module,
            taken.map(|(value, source)| if cfg.rank(source) < cfg.rank(block) { value } else { Id::NONE }),
        );
        self.values[phi.result()] = value.unwrap_or_default();
        self.forecast.size += usize::from(value.is_none() && is_join);
    }

    #[inline]
    fn evaluate(&mut self, work: &mut Work<'_, '_>, handle: InstId) {
        let inst = work.module.inst(handle);
        let id = inst.result();
        let mut value = None;
        if inst.ids().any(|operand| self.values[operand] != Id::NONE) {
            if matches!(inst.op(), Op::Load | Op::Store) {
                self.forecast.freed += usize::from(self.values[inst.id(0)] == inst.id(0));
            } else if self.is_direct_pointer(work.module, inst) {
                self.forecast.freed += 1;
                value = Some(id);
            } else if inst.effect() == Effect::Pure {
                let mut operands = SmallVec::<[u32; 8]>::from_slice(inst.operands());
                inst.id_positions().for_each(|at| {
                    operands[at] = self.values[inst.id(at)].get().map_or(operands[at], Id::word)
                });
                value = work.constant_for(handle, &operands);
            }
        }
        self.values[id] = value.unwrap_or_default();
        self.forecast.size += usize::from(value.is_none_or(|value| value == id));
    }

    fn is_direct_pointer(&self, module: &Module, inst: Inst<'_>) -> bool {
        let is_local = |root: Inst<'_>| {
            [StorageClass::Function, StorageClass::Private].iter().any(|&class| root.word(0) == class as u32)
        };
        chain_indices(module, inst)
            .is_some_and(|indices| indices.iter().all(|&index| self.constant(module, Id(index)).is_some()))
            && root_of(module, inst.id(0)).is_some_and(is_local)
    }

    fn branch(&mut self, work: &Work<'_, '_>, block: BlockIndex, shape: &Loop) {
        let terminator = work.module.inst(work.function.blocks[block as usize].terminator());
        let selector = terminator.ids().next().and_then(|id| self.constant(work.module, id));
        let decided = selector.and_then(|selector| decided_target(work.module, terminator, selector));
        self.has_decided |= decided.is_some();
        self.exits[block as usize] = match (decided, work.flow.cfg.successors(block)) {
            (Some(target), _) => Exit::Only(work.flow.cfg.index(target)),
            (None, &[only]) => Exit::Only(only),
            _ => Exit::Any,
        };
        let construct = work.flow.structure.headed_by(block).filter(|_| block != shape.header);
        self.forecast.size +=
            usize::from(construct.is_some_and(|construct| decided.is_none() || construct.latch.is_some()));
    }
}
