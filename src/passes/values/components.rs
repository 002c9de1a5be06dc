//! Finds that one component of a composite is constant although the whole is not.
//!
//! The search runs backwards from an `OpCompositeExtract`, through the instructions that move
//! components about. At a phi or a select it follows every way, and a phi that it meets again adds
//! nothing, so it sees through loops. An operation that works lane by lane is folded on one lane.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirv::Op;

use crate::ir::{Function, Id, Inst, InstId, Module, Type};
use crate::passes::context::Changes;
use crate::passes::settle::Work;

/// A value, and the indices of one of its components.
type Component = (Id, SmallVec<[u32; 4]>);

/// How many lane-wise operations a search passes through, one inside the other.
const DEEPEST: usize = 6;
/// The steps that one search may take by itself, and that all may take together for each
/// instruction of the function.
const STEPS: usize = 64;

#[derive(Default)]
pub(super) struct Components {
    /// The answers for components of phis.
    known: FxHashMap<Component, Option<Id>>,
    fuel: usize,
}

impl Components {
    /// Prepares for searches in `function`.
    pub fn reset(&mut self, function: &Function) {
        self.known.clear();
        self.fuel = STEPS * function.blocks.len();
    }

    /// The constant that `extract` always gives.
    #[inline]
    pub fn constant(&mut self, work: &mut Work<'_, '_>, extract: InstId) -> Option<Id> {
        let extract = work.module.inst(extract);
        if is_hopeless(work.module, &mut work.cx.changes, extract.id(0)) {
            return None;
        }
        self.fuel += STEPS;
        self.search(work, (extract.id(0), SmallVec::from_slice(&extract.operands()[1..])), DEEPEST)
    }

    fn search(&mut self, work: &mut Work<'_, '_>, start: Component, depth: usize) -> Option<Id> {
        let mut phis = Vec::new();
        let answer = self.follow(work, start, depth, &mut phis);
        // Every phi on the way has the answer's value, but only the first is sure to have none.
        phis.truncate(if answer.is_some() { usize::MAX } else { 1 });
        self.known.extend(phis.into_iter().map(|phi| (phi, answer)));
        answer
    }

    fn follow(
        &mut self,
        work: &mut Work<'_, '_>,
        start: Component,
        depth: usize,
        phis: &mut Vec<Component>,
    ) -> Option<Id> {
        let mut pending: SmallVec<[Component; 4]> = smallvec![start];
        let mut seen = FxHashSet::default();
        let mut answer = None;
        while let Some((id, path)) = pending.pop() {
            self.fuel = self.fuel.checked_sub(1)?;
            let id = work.cx.changes.resolve(id);
            let def = work.module.def(id);
            let found = match def.op() {
                Op::Undef => continue,
                _ if work.module.is_constant(id) => work.module.constant_member(id, &path)?,
                Op::Phi => match self.known.get(&(id, path.clone())) {
                    Some(&known) => known?,
                    None => {
                        if seen.insert((id, path.clone())) {
                            pending.extend(def.incoming().map(|(value, _)| (value, path.clone())));
                            phis.push((id, path));
                        }
                        continue;
                    }
                },
                Op::Select => {
                    pending.extend([(def.id(1), path.clone()), (def.id(2), path)]);
                    continue;
                }
                _ if is_lane_wise(def.op()) => self.fold_lane(work, id, &path, depth.checked_sub(1)?)?,
                _ => {
                    pending.extend(step(work.module, def, &path)?);
                    continue;
                }
            };
            if work.module.is_constant(found) && answer.replace(found).is_some_and(|other| other != found) {
                return None;
            }
        }
        answer
    }

    /// Folds one lane of the vector operation that defines `id`.
    fn fold_lane(&mut self, work: &mut Work<'_, '_>, id: Id, path: &[u32], depth: usize) -> Option<Id> {
        let def = work.module.def(id);
        let (Type::Vector { component: ty, .. }, [_]) = (work.module.ty(def.ty()), path) else { return None };
        let op = if def.op() == Op::VectorTimesScalar { Op::FMul } else { def.op() };
        let mut operands: SmallVec<[u32; 2]> = SmallVec::from_slice(def.operands());
        for operand in &mut operands {
            let is_vector = matches!(work.module.ty(work.module.type_of(Id(*operand))), Type::Vector { .. });
            *operand = self
                .search(
                    work,
                    (Id(*operand), SmallVec::from_slice(if is_vector { path } else { &[] })),
                    depth,
                )?
                .0;
        }
        work.evaluate(op, ty, id, &operands)
    }
}

/// Whether `id` is computed lane by lane from something that no search looks into, as most values are.
fn is_hopeless(module: &Module, changes: &mut Changes, mut id: Id) -> bool {
    use Op::*;
    for _ in 0..=DEEPEST {
        let def = module.def(changes.resolve(id));
        if !is_lane_wise(def.op()) {
            let moves = (VectorShuffle..=CopyObject).contains(&def.op());
            return !(moves || matches!(def.op(), Phi | Select | Undef) || module.is_constant(def.result()));
        }
        let Some(variable) = def.ids().find(|&operand| !module.is_constant(operand)) else { break };
        id = variable;
    }
    false
}

/// Whether each lane of the result depends on the same lane of the operands alone.
fn is_lane_wise(op: Op) -> bool {
    use Op::*;
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    within(ConvertFToU, QuantizeToF16)
        || within(SNegate, VectorTimesScalar)
        || within(IsNan, LogicalNot)
        || within(IEqual, Not)
}

/// Where `def` took the component at `path` from: `None` if it computed it, and an empty list if
/// the component is undefined.
fn step(module: &Module, def: Inst<'_>, path: &[u32]) -> Option<Option<Component>> {
    let at = |id: Id, path: &[u32]| Some(Some((id, SmallVec::from_slice(path))));
    let lanes = |id: Id| module.lanes(module.type_of(id)).1;
    match (def.op(), path) {
        (Op::CopyObject, _) => at(def.id(0), path),
        (Op::CompositeExtract, _) => at(def.id(0), &[&def.operands()[1..], path].concat()),
        _ if matches!(module.ty(def.ty()), Type::CooperativeMatrix { .. }) => None,
        (Op::CompositeInsert, _) => match path.strip_prefix(&def.operands()[2..]) {
            Some(rest) => at(def.id(0), rest),
            None if def.operands()[2..].starts_with(path) => None,
            None => at(def.id(1), path),
        },
        (Op::VectorShuffle, &[lane]) => match *def.operands()[2..].get(lane as usize)? {
            u32::MAX => Some(None),
            lane if lane < lanes(def.id(0)) => at(def.id(0), &[lane]),
            lane => at(def.id(1), &[lane - lanes(def.id(0))]),
        },
        (Op::CompositeConstruct, &[mut lane]) if matches!(module.ty(def.ty()), Type::Vector { .. }) => {
            for part in def.ids() {
                match lane.checked_sub(lanes(part)) {
                    Some(rest) => lane = rest,
                    None => return at(part, &[lane][..usize::from(lanes(part) > 1)]),
                }
            }
            None
        }
        (Op::CompositeConstruct, [index, rest @ ..]) => at(Id(*def.operands().get(*index as usize)?), rest),
        _ => None,
    }
}
