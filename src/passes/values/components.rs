//! Finds that one component of a composite is constant although the whole is not.
//!
//! The search runs backwards from an `OpCompositeExtract`, through the instructions that move
//! components about. At a phi or a select it follows every way, and a phi that it meets again adds
//! nothing, so it sees through loops. An operation that works lane by lane is folded on one lane,
//! on the assumption that the phis before it keep the constant that enters them. If it gives that constant
//! again, the assumption holds by induction.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirv::{GlslStd450Op as Glsl, Op};

use crate::ir::{ExtSet, Function, Id, Inst, InstId, Module, Type};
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
    /// The answers in `known` that stand or fall with the searches that are under way.
    assumed: Vec<Component>,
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
        if is_hopeless(work.module, &mut work.cx.changes, extract.id(0), &extract.operands()[1..], DEEPEST) {
            return None;
        }
        self.fuel += STEPS;
        self.assumed.clear();
        self.search(work, (extract.id(0), SmallVec::from_slice(&extract.operands()[1..])), DEEPEST)
    }

    fn search(&mut self, work: &mut Work<'_, '_>, start: Component, depth: usize) -> Option<Id> {
        let (mut phis, mark) = (Vec::new(), self.assumed.len());
        let answer = self.follow(work, start, depth, &mut phis);
        if answer.is_none() {
            self.assumed.drain(mark..).for_each(|phi| _ = self.known.remove(&phi));
            // Of the phis on the way, only the first is sure not to be constant.
            self.known.extend(phis.into_iter().take(1).map(|phi| (phi, None)));
        }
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
        let mut computed = SmallVec::<[Component; 2]>::new();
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
                _ if is_lane_wise(work.module, def) => {
                    if is_hopeless(work.module, &mut work.cx.changes, id, &path, depth) {
                        return None;
                    }
                    computed.push((id, path));
                    continue;
                }
                _ => {
                    pending.extend(step(work.module, def, &path)?);
                    continue;
                }
            };
            if work.module.is_constant(found) && answer.replace(found).is_some_and(|other| other != found) {
                return None;
            }
        }
        // The last to be met came by the first entry of a phi, which is as a rule the way into its loop.
        let mut computed = computed.into_iter().rev();
        let answer = answer.or_else(|| self.fold_lane(work, computed.next()?, depth))?;
        self.known.extend(phis.iter().map(|phi| (phi.clone(), Some(answer))));
        self.assumed.extend_from_slice(phis);
        computed.all(|lane| self.fold_lane(work, lane, depth) == Some(answer)).then_some(answer)
    }

    /// Folds a scalar operation, or one lane of a vector operation.
    fn fold_lane(&mut self, work: &mut Work<'_, '_>, (id, path): Component, depth: usize) -> Option<Id> {
        let (def, depth) = (work.module.def(id), depth.checked_sub(1)?);
        let ty = match (work.module.ty(def.ty()), &*path) {
            (Type::Vector { component, .. }, [_]) => component,
            // The rules have had their turn with a scalar, and only an assumption can add to that.
            (Type::Bool | Type::Int { .. } | Type::Float(_), []) if !self.assumed.is_empty() => def.ty(),
            _ => return None,
        };
        let (op, first) =
            (if def.op() == Op::VectorTimesScalar { Op::FMul } else { def.op() }, first_argument(def));
        let mut operands: SmallVec<[u32; 5]> = SmallVec::from_slice(def.operands());
        if let Some(lane) = absorbing_lane(work.module, def, &path) {
            return work.evaluate(op, ty, id, &[lane.0; 2]);
        }
        for operand in &mut operands[first..] {
            let is_vector = matches!(work.module.ty(work.module.type_of(Id(*operand))), Type::Vector { .. });
            let path = if is_vector { path.clone() } else { SmallVec::new() };
            *operand = self.search(work, (Id(*operand), path), depth)?.0;
        }
        work.evaluate(op, ty, id, &operands)
    }
}

/// Whether `id` is computed lane by lane from something that no search looks into, as most values are.
fn is_hopeless(module: &Module, changes: &mut Changes, id: Id, path: &[u32], depth: usize) -> bool {
    use Op::*;
    let def = module.def(changes.resolve(id));
    if !is_lane_wise(module, def) {
        let moves = (VectorShuffle..=CopyObject).contains(&def.op());
        return !(moves || matches!(def.op(), Phi | Select | Undef) || module.is_constant(def.result()));
    }
    let mut arguments = def.operands()[first_argument(def)..].iter();
    depth == 0
        || absorbing_lane(module, def, path).is_none()
            && arguments.any(|&argument| is_hopeless(module, changes, Id(argument), path, depth - 1))
}

/// Whether each lane of the result depends on the same lane of the operands alone.
#[inline]
fn is_lane_wise(module: &Module, def: Inst<'_>) -> bool {
    use Op::*;
    let within = |first: Op, last: Op| (first..=last).contains(&def.op());
    match def.op() {
        Bitcast => module.lanes(def.ty()).1 == module.lanes(module.type_of(def.id(0))).1,
        ExtInst => module.ext_inst(def).is_some_and(|(set, number)| {
            let within = |first: Glsl, last: Glsl| (first as u32..=last as u32).contains(&number);
            set == ExtSet::Glsl
                && !def.is_opaque()
                && (within(Glsl::Round, Glsl::InverseSqrt)
                    || within(Glsl::FMin, Glsl::Fma)
                    || within(Glsl::FindILsb, Glsl::FindUMsb)
                    || within(Glsl::NMin, Glsl::NClamp))
        }),
        _ => {
            within(ConvertFToU, QuantizeToF16)
                || within(SNegate, VectorTimesScalar)
                || within(IsNan, LogicalNot)
                || within(IEqual, Not)
        }
    }
}

/// The position of the first operand that is a value.
fn first_argument(def: Inst<'_>) -> usize {
    if def.op() == Op::ExtInst { 2 } else { 0 }
}

/// The constant at `path` in an operand of `def`, if that alone settles the result, as 0 does a product.
#[inline]
fn absorbing_lane(module: &Module, def: Inst<'_>, path: &[u32]) -> Option<Id> {
    let absorbs = |&id: &Id| match def.op() {
        Op::IMul | Op::BitwiseAnd => module.int_constant(id) == Some(0),
        Op::BitwiseOr => module
            .int_constant(id)
            .is_some_and(|bits| bits.count_ones() == module.def(module.type_of(id)).word(0)),
        op => module.bool_constant(id) == Some(op == Op::LogicalOr),
    };
    if !matches!(def.op(), Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::LogicalAnd | Op::LogicalOr) {
        return None;
    }
    let constants =
        def.ids().map(|id| module.def(id)).filter(|operand| operand.op() == Op::ConstantComposite);
    constants
        .filter_map(|constant| constant.operands().get(*path.first()? as usize).copied().map(Id))
        .find(absorbs)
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
