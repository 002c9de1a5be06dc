//! Finds that a value, or one component of it, is constant although no rule can tell.
//!
//! The search runs backwards, through the instructions that move components about. At a phi or a select
//! it follows every way, and a phi that it meets again adds nothing, so it sees through loops. An
//! operation that works lane by lane is folded on one lane, on the assumption that the phis before it keep
//! the constant that enters them. If it gives that constant again, the assumption holds by induction.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirv::Op;

use super::Draft;
use crate::fold::Registry;
use crate::grammar::Facts;
use crate::ir::{Id, Inst, Module, Type};

/// A value, and the indices of one of its components.
type Component = (Id, SmallVec<[u32; 4]>);

/// How many lane-wise operations a search passes through, one inside the other.
const DEEPEST: usize = 6;
/// Through how many moves a first look follows a component.
const MOVES: usize = 8;
/// The steps that each search adds to what all may take together.
const STEPS: usize = 64;

/// A series of searches, during which no phi changes.
pub(in crate::passes::rebuild) struct Components<'r> {
    registry: &'r Registry,
    /// The answers for components of phis.
    known: FxHashMap<Component, Option<Id>>,
    /// The answers in `known` that stand or fall with the searches that are under way.
    assumed: Vec<Component>,
    fuel: usize,
}

impl<'r> Components<'r> {
    /// For searches in code of this many blocks.
    pub fn new(registry: &'r Registry, blocks: usize) -> Self {
        Components { registry, known: FxHashMap::default(), assumed: Vec::new(), fuel: STEPS * blocks }
    }

    /// The constant that `value` always has at `path`.
    #[inline]
    pub fn constant(&mut self, draft: &mut Draft, value: Id, path: &[u32]) -> Option<Id> {
        if is_hopeless(draft, value, path, DEEPEST, MOVES) {
            return None;
        }
        self.fuel += STEPS;
        self.assumed.clear();
        self.search(draft, (value, SmallVec::from_slice(path)), DEEPEST)
    }

    fn search(&mut self, draft: &mut Draft, start: Component, depth: usize) -> Option<Id> {
        let (mut phis, mark) = (Vec::new(), self.assumed.len());
        let answer = self.follow(draft, start, depth, &mut phis);
        if answer.is_none() {
            self.assumed.drain(mark..).for_each(|phi| _ = self.known.remove(&phi));
            // Of the phis on the way, only the first is sure not to be constant.
            self.known.extend(phis.into_iter().take(1).map(|phi| (phi, None)));
        }
        answer
    }

    fn follow(
        &mut self,
        draft: &mut Draft,
        start: Component,
        depth: usize,
        phis: &mut Vec<Component>,
    ) -> Option<Id> {
        let mut pending: SmallVec<[Component; 4]> = smallvec![start];
        let mut computed = SmallVec::<[Component; 2]>::new();
        let mut seen = FxHashSet::default();
        let mut answer = None;
        while let Some((id, path)) = pending.pop() {
            self.fuel = self.fuel.checked_sub(1)?;
            let def = draft.inst(id);
            let found = match def.op() {
                Op::Undef => continue,
                _ if draft.module.is_constant(id) => {
                    draft.with_globals(|it| it.constant_member(id, &path))?
                }
                // Its loop is still being walked.
                Op::Phi if def.operands().is_empty() => return None,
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
                _ if is_lane_wise(&draft.module, def) => {
                    if is_hopeless(draft, id, &path, depth, MOVES) {
                        return None;
                    }
                    computed.push((id, path));
                    continue;
                }
                _ => {
                    pending.extend(step(&draft.module, def, &path)?);
                    continue;
                }
            };
            if draft.module.is_constant(found) && answer.replace(found).is_some_and(|other| other != found) {
                return None;
            }
        }
        // The last to be met came by the first entry of a phi, which is as a rule the way into its loop.
        let mut computed = computed.into_iter().rev();
        let answer = answer.or_else(|| self.fold_lane(draft, computed.next()?, depth))?;
        self.known.extend(phis.iter().map(|phi| (phi.clone(), Some(answer))));
        self.assumed.extend_from_slice(phis);
        computed.all(|lane| self.fold_lane(draft, lane, depth) == Some(answer)).then_some(answer)
    }

    /// Folds a scalar operation, or one lane of a vector operation.
    fn fold_lane(&mut self, draft: &mut Draft, (id, path): Component, depth: usize) -> Option<Id> {
        let (def, depth) = (draft.inst(id), depth.checked_sub(1)?);
        let ty = match (draft.module.ty(def.ty()), &*path) {
            (Type::Vector { component, .. }, [_]) => component,
            // The rules have had their turn with this, and only an assumption can add to that.
            (_, []) if !self.assumed.is_empty() => def.ty(),
            _ => return None,
        };
        let op = if def.op() == Op::VectorTimesScalar && !path.is_empty() { Op::FMul } else { def.op() };
        let (first, mut operands) = (first_argument(def), SmallVec::<[u32; 5]>::from_slice(def.operands()));
        if let Some(lane) = absorbing_lane(&draft.module, def, &path) {
            return draft.evaluate(self.registry, op, ty, id, &[lane.0; 2]);
        }
        for operand in &mut operands[first..] {
            let is_vector = matches!(draft.module.ty(draft.type_of(Id(*operand))), Type::Vector { .. });
            let path = if is_vector { path.clone() } else { SmallVec::new() };
            match self.search(draft, (Id(*operand), path), depth) {
                Some(constant) => *operand = constant.0,
                None if may_absorb(op) && ty == draft.type_of(id) => {}
                None => return None,
            }
        }
        draft.evaluate(self.registry, op, ty, id, &operands)
    }
}

/// Whether `id` is computed lane by lane from something that no search looks into, as most values are.
fn is_hopeless(draft: &Draft, id: Id, path: &[u32], depth: usize, moves: usize) -> bool {
    use Op::*;
    let (module, def) = (&draft.module, draft.inst(id));
    if !is_lane_wise(module, def) {
        return match def.op() {
            Phi | Select | Undef => false,
            VectorShuffle | CompositeConstruct | CompositeExtract | CompositeInsert | CopyObject => {
                match step(module, def, path) {
                    Some(Some((from, path))) => {
                        moves != 0 && is_hopeless(draft, from, &path, depth, moves - 1)
                    }
                    Some(None) => false,
                    None => true,
                }
            }
            _ => !module.is_constant(id),
        };
    }
    let mut arguments = def.operands()[first_argument(def)..].iter();
    let is_hopeless = |&argument: &u32| {
        let is_vector = !path.is_empty() && draft.op(draft.type_of(Id(argument))) == TypeVector;
        is_hopeless(draft, Id(argument), if is_vector { path } else { &[] }, depth - 1, moves)
    };
    match def.op() {
        _ if depth == 0 => true,
        op if path.is_empty() && may_absorb(op) => arguments.all(is_hopeless),
        _ => absorbing_lane(module, def, path).is_none() && arguments.any(is_hopeless),
    }
}

/// Whether `def` computes each lane of its result from the same lane of its operands alone.
#[inline]
fn is_lane_wise(module: &Module, def: Inst<'_>) -> bool {
    match def.op() {
        Op::Bitcast => module.lanes(def.ty()).1 == module.lanes(module.type_of(def.id(0))).1,
        Op::CopyObject | Op::Select => false,
        _ => module.facts(def).contains(Facts::LANE_WISE),
    }
}

/// The position of the first operand that is a value.
fn first_argument(def: Inst<'_>) -> usize {
    if def.op() == Op::ExtInst { 2 } else { 0 }
}

/// Whether one operand of `op` can decide the result alone, as 0 does a product.
fn may_absorb(op: Op) -> bool {
    matches!(op, Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::LogicalAnd | Op::LogicalOr)
}

/// The constant at `path` in an operand of `def`, if that decides the result.
#[inline]
fn absorbing_lane(module: &Module, def: Inst<'_>, path: &[u32]) -> Option<Id> {
    let absorbs = |&id: &Id| match def.op() {
        Op::IMul | Op::BitwiseAnd => module.int_constant(id) == Some(0),
        Op::BitwiseOr => module
            .int_constant(id)
            .is_some_and(|bits| bits.count_ones() == module.def(module.type_of(id)).word(0)),
        op => module.bool_constant(id) == Some(op == Op::LogicalOr),
    };
    if !may_absorb(def.op()) {
        return None;
    }
    let constants = def.ids().map(|id| module.def(id)).filter(|it| it.op() == Op::ConstantComposite);
    constants.filter_map(|it| it.operands().get(*path.first()? as usize).copied().map(Id)).find(absorbs)
}

/// Where `def` took the component at `path` from: `None` if it computed it, and nowhere if the component
/// is undefined.
fn step(module: &Module, def: Inst<'_>, path: &[u32]) -> Option<Option<Component>> {
    let at = |id: Id, path: &[u32]| Some(Some((id, SmallVec::from_slice(path))));
    let lanes = |id: Id| module.known_lanes(module.type_of(id));
    match (def.op(), path) {
        (Op::CopyObject, _) => at(def.id(0), path),
        (Op::CompositeExtract, _) => {
            let mut whole = SmallVec::from_slice(&def.operands()[1..]);
            path.iter().for_each(|&index| whole.push(index));
            Some(Some((def.id(0), whole)))
        }
        _ if module.member_count(def.ty()).is_none() => None,
        (Op::CompositeInsert, _) => match path.strip_prefix(&def.operands()[2..]) {
            Some(rest) => at(def.id(0), rest),
            None if def.operands()[2..].starts_with(path) => None,
            None => at(def.id(1), path),
        },
        (Op::VectorShuffle, &[lane]) => match *def.operands()[2..].get(lane as usize)? {
            u32::MAX => Some(None),
            lane if lane < lanes(def.id(0))? => at(def.id(0), &[lane]),
            lane => at(def.id(1), &[lane - lanes(def.id(0))?]),
        },
        (Op::CompositeConstruct, &[mut lane]) if matches!(module.ty(def.ty()), Type::Vector { .. }) => {
            for part in def.ids() {
                let is_vector = matches!(module.ty(module.type_of(part)), Type::Vector { .. });
                match lane.checked_sub(lanes(part)?) {
                    Some(rest) => lane = rest,
                    None => return at(part, &[lane][..usize::from(is_vector)]),
                }
            }
            None
        }
        (Op::CompositeConstruct, [index, rest @ ..]) => at(Id(*def.operands().get(*index as usize)?), rest),
        _ => None,
    }
}
