//! What may have been written between two points of the walk.
//!
//! Where cycles have one way in, the preorder of the dominator tree puts each block after its
//! predecessors, but for back edges. So the writes on any path from one instruction to a later one are
//! among those that the walk passes in between, if a loop header counts as all the writes of its loop.

use spirv::Op;

use crate::analysis::BlockIndex;
use crate::grammar::Effect;
use crate::ir::Inst;
use crate::passes::memory::{Memory, Place, Regions, class_of, has_plain_operands};
use crate::passes::settle::Work;

/// The number of writes so far.
pub(super) type Time = u32;

/// How many writes are looked at one by one, to find that none of them touches a place.
const MOST_COMPARED: usize = 16;

struct Write {
    regions: Regions,
    /// `None` if it may be anywhere in them.
    place: Option<Place>,
}

#[derive(Default)]
pub(super) struct Writes {
    log: Vec<Write>,
    /// For each region, the time just after the last write to it.
    last: [Time; Regions::COUNT],
    /// For each block, what may be written on the way round to it again.
    cyclic: Vec<Regions>,
}

impl Writes {
    /// Prepares for a walk over a function.
    pub fn reset(&mut self, work: &Work<'_, '_>, memory: &mut Memory) {
        let (cfg, structure) = (&work.flow.cfg, &work.flow.structure);
        self.log.clear();
        self.last.fill(0);
        self.cyclic.clear();
        self.cyclic.resize(cfg.len(), Regions::empty());
        if !work.flow.dominators.is_reducible() {
            return self.cyclic.fill(Regions::all());
        }
        let is_repeated = |block: BlockIndex| {
            let mut sources = cfg.predecessors(block).iter();
            sources.any(|&source| cfg.is_reachable(source) && cfg.rank(source) >= cfg.rank(block))
        };
        let Some(first_loop) = cfg.order().iter().position(|&block| is_repeated(block)) else { return };
        // A block hands what it and its construct write to the header around it.
        for &block in cfg.order()[first_loop..].iter().rev() {
            let mut regions = std::mem::take(&mut self.cyclic[block as usize]);
            let body = &work.function.blocks[block as usize];
            for inst in body.insts[..body.body_end(work.module)].iter().map(|&inst| work.module.inst(inst)) {
                if inst.effect() == Effect::Writes {
                    regions |= written_by(work, memory, inst);
                }
            }
            if let Some(header) =
                structure.enclosing(block).filter(|&header| cfg.rank(header) as usize >= first_loop)
            {
                self.cyclic[header as usize] |= regions;
            }
            self.cyclic[block as usize] = match is_repeated(block) {
                true if work.facts.is_structured && structure.is_loop_header(block) => regions,
                true => Regions::all(),
                false => Regions::empty(),
            };
        }
    }

    /// Takes in the start of `block`.
    #[inline]
    pub fn enter(&mut self, block: BlockIndex) {
        let regions = self.cyclic[block as usize];
        if !regions.is_empty() {
            self.record(regions, None);
        }
    }

    #[inline]
    pub fn record(&mut self, regions: Regions, place: Option<Place>) {
        self.log.push(Write { regions, place });
        let now = self.now();
        regions.positions().for_each(|region| self.last[region] = now);
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.log.len() as Time
    }

    /// The time since which nothing in `regions` has been written.
    #[inline]
    pub fn last(&self, regions: Regions) -> Time {
        regions.positions().map(|region| self.last[region]).max().unwrap_or(0)
    }

    /// Whether every write to `regions` since `time` is to a place that `is_elsewhere`.
    #[inline]
    pub fn all_since(&self, time: Time, regions: Regions, is_elsewhere: impl Fn(&Place) -> bool) -> bool {
        let later = &self.log[time as usize..self.last(regions).max(time) as usize];
        let misses = |write: &Write| {
            !write.regions.intersects(regions) || write.place.as_ref().is_some_and(&is_elsewhere)
        };
        later.len() <= MOST_COMPARED && later.iter().all(misses)
    }
}

/// What may hold something else after `inst`, which has an effect.
pub(super) fn written_by(work: &Work<'_, '_>, memory: &mut Memory, inst: Inst<'_>) -> Regions {
    use Op::*;
    match inst.op() {
        _ if inst.is_opaque() || inst.is_unnamed() => Regions::all(),
        Nop => Regions::empty(),
        Store | CopyMemory if has_plain_operands(inst) => memory.regions(work, inst.id(0)),
        // These reach an invocation's own variables only through their operands.
        op if (AtomicLoad..=AtomicXor).contains(&op)
            || (EmitVertex..=EndStreamPrimitive).contains(&op)
            || matches!(
                op,
                Store
                    | LifetimeStart
                    | LifetimeStop
                    | ControlBarrier
                    | MemoryBarrier
                    | ImageWrite
                    | CooperativeMatrixStoreKHR
                    | TraceRayKHR
            ) =>
        {
            let pointers = inst.ids().filter(|&id| class_of(work.module, id).is_some());
            pointers.fold(Regions::SHARED, |all, pointer| all | memory.regions(work, pointer))
        }
        _ => Regions::all(),
    }
}
