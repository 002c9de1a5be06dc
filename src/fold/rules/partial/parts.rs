//! Following a part of a composite back to where it was put in.

use smallvec::SmallVec;
use spirv::Op::*;

use super::{ANY, CONSTANT, of};
use crate::fold::rules::constant::composite::{UNDEFINED_LANE, extract};
use crate::fold::{Arg, Args, Fold, Pattern, Registry, Site, Value};
use crate::ir::{Id, Module, Type, Version};

/// The indices that lead from a composite to one of its parts.
type Path = SmallVec<[u32; 8]>;

/// How many instructions a part is followed through. A search that goes further gives up, since
/// settling for the progress made would have it start again from there.
const MAX_STEPS: usize = 128;

/// Paths are not joined beyond this length.
const LONGEST_PATH: usize = 16;

pub(super) fn add(rules: &mut Registry) {
    const BUILDERS: Pattern = of(&[
        CompositeInsert,
        CompositeConstruct,
        CompositeConstructReplicateEXT,
        VectorShuffle,
        CompositeExtract,
        CopyLogical,
        SpecConstantComposite,
    ]);
    rules.on(CopyObject, "copy").doc("a copy of x is x").partial([ANY], |s, [x]| s.forward(x));
    rules
        .on(ExpectKHR, "expect-const")
        .doc("a constant needs no expectation")
        .partial([CONSTANT], |s, [x]| s.forward(x));
    rules.on(CopyLogical, "copylogical-chain").doc("two logical copies are one, or none").partial(
        [of(&[CopyLogical])],
        |s, [inner]| {
            let [x] = s.operands_of(inner, CopyLogical)?;
            Some(if s.type_of(x) == s.ty { Fold::Same(x) } else { Fold::rewrite(CopyLogical, [x]) })
        },
    );
    rules
        .on(CompositeExtract, "extract-through")
        .doc("a part comes from where a construct, insert, shuffle or extract took it")
        .partial([BUILDERS], |s, [whole]| extract_through(s, whole));
    rules
        .on(CompositeInsert, "insert-same")
        .doc("putting a part back where it came from changes nothing")
        .partial([of(&[CompositeExtract]), ANY], |s, [part, whole]| {
            let (source, path) = extracted(s.module, part)?;
            (s.is_same(source, whole) && path == &s.operands()[2..]).then(|| s.forward(whole))?
        });
    rules
        .on(CompositeInsert, "insert-overwrites")
        .doc("an insert hides an earlier one at or within the same place")
        .partial([ANY, of(&[CompositeInsert])], |s, [part, whole]| {
            let path = &s.operands()[2..];
            let before_hidden = |&id: &Id| {
                let earlier = Some(s.module.def(id)).filter(|it| it.op() == CompositeInsert)?;
                earlier.operands()[2..].starts_with(path).then(|| earlier.id(1))
            };
            let rest = std::iter::successors(before_hidden(&whole), before_hidden).take(MAX_STEPS).last()?;
            Some(with_path(CompositeInsert, [part.into(), rest.into()], path))
        });
    rules
        .on(CompositeInsert, "inserts-to-construct")
        .doc("inserts that settle every member of a struct, array or matrix are a construct")
        .partial([ANY, of(&[CompositeInsert, CompositeConstruct])], |s, _: [Id; 2]| inserts_to_construct(s));
    rules
        .on(CompositeConstruct, "construct-from-parts")
        .doc("the members of a composite, put together in order, are that composite")
        .partial([of(&[CompositeExtract])], |s, [first]| reassembled(s, first));
    rules
        .on(VectorExtractDynamic, "extract-dynamic-index")
        .doc("a constant index within range becomes a literal")
        .partial([ANY, CONSTANT], |s, [v, index]| {
            Some(with_path(CompositeExtract, [v.into()], &[lane(s, v, index)?]))
        });
    rules
        .on(VectorInsertDynamic, "insert-dynamic-index")
        .doc("a constant index within range becomes a literal")
        .partial([ANY, ANY, CONSTANT], |s, [v, x, index]| {
            Some(with_path(CompositeInsert, [x.into(), v.into()], &[lane(s, v, index)?]))
        });
}

/// The rewrite to `op` with some operands and then literal indices.
pub(super) fn with_path<const N: usize>(op: spirv::Op, operands: [Arg; N], path: &[u32]) -> Fold {
    let mut arguments = SmallVec::with_capacity(N + path.len());
    operands.into_iter().for_each(|operand| arguments.push(operand));
    path.iter().for_each(|&index| arguments.push(Arg::Literal(index)));
    Fold::Rewrite(op, Args(arguments))
}

/// The constant `index`, if `vector` has such a lane.
fn lane(s: &Site<'_>, vector: Id, index: Id) -> Option<u32> {
    let count = s.shape(s.type_of(vector))?.1;
    s.module.int_constant(index).filter(|&index| index < count as u64).map(|index| index as u32)
}

/// The composite and path that `id` is extracted from.
pub(super) fn extracted(module: &Module, id: Id) -> Option<(Id, &[u32])> {
    let def = module.def(id);
    (def.op() == CompositeExtract).then(|| (def.id(0), &def.operands()[1..]))
}

/// Where one lane of a vector instruction comes from.
pub(super) enum Step {
    Scalar(Id),
    Lane(Id, u32),
    Undefined,
}

/// The source of lane `index` of a vector that `op` builds from `operands`.
#[inline]
pub(super) fn step(module: &Module, op: spirv::Op, operands: &[u32], index: u32) -> Option<Step> {
    let type_of = |id| module.def(module.type_of(Id(id)));
    // SPV_EXT_long_vector has vectors of one lane, and others whose length is an id and not known here.
    let length = |id| Some(type_of(id)).filter(|ty| ty.op() == TypeVector).map(|ty| ty.word(1));
    match (op, operands) {
        (CompositeInsert, &[part, _, at]) if at == index => Some(Step::Scalar(Id(part))),
        (CompositeInsert, &[_, whole, _]) => Some(Step::Lane(Id(whole), index)),
        (CompositeConstructReplicateEXT, &[part]) => Some(Step::Scalar(Id(part))),
        (VectorShuffle, &[a, b, ref picks @ ..]) => match *picks.get(index as usize)? {
            UNDEFINED_LANE => Some(Step::Undefined),
            pick => match pick.checked_sub(length(a)?) {
                None => Some(Step::Lane(Id(a), pick)),
                Some(pick) => (pick < length(b)?).then_some(Step::Lane(Id(b), pick)),
            },
        },
        (CompositeConstruct, parts) if parts.len() <= 16 => {
            let mut index = index;
            for &part in parts {
                let ty = type_of(part);
                index -= match ty.op() {
                    TypeVector if index < ty.word(1) => return Some(Step::Lane(Id(part), index)),
                    TypeVector => ty.word(1),
                    TypeBool | TypeInt | TypeFloat | TypePointer if index == 0 => {
                        return Some(Step::Scalar(Id(part)));
                    }
                    TypeBool | TypeInt | TypeFloat | TypePointer => 1,
                    _ => return None,
                };
            }
            None
        }
        _ => None,
    }
}

fn extract_through(s: &Site<'_>, start: Id) -> Option<Fold> {
    let module = s.module;
    let (mut whole, mut path) = (start, Path::from_slice(&s.operands()[1..]));
    for _ in 0..MAX_STEPS {
        if let Some(value) = Value::of(module, whole).filter(|_| s.is_usable(s.ty)) {
            return extract(module, module.type_of(whole), value, &path).map(Fold::Const);
        }
        let Some(&index) = path.first() else { return s.forward(whole) };
        let def = module.def(whole);
        let (source, used) = match (def.op(), def.operands(), module.ty(def.ty())) {
            (CompositeExtract, &[outer, ref at @ ..], Type::Vector { .. }) => {
                // A vector stays in view, so that its lanes can be put together as a shuffle, unless one of
                // them has been inserted into what it is taken from.
                let is_changed = module.def(Id(outer)).op() == CompositeInsert && at.len() < LONGEST_PATH;
                if is_changed {
                    path.insert_from_slice(0, at);
                }
                (is_changed.then_some(outer), 0)
            }
            (SpecConstantComposite, lanes, Type::Vector { .. }) => (lanes.get(index as usize).copied(), 1),
            (op, operands, Type::Vector { .. }) => match step(module, op, operands, index) {
                Some(Step::Scalar(id)) => (Some(id.0), 1),
                Some(Step::Lane(id, lane)) => {
                    path[0] = lane;
                    (Some(id.0), 0)
                }
                Some(Step::Undefined) => return Some(Fold::Const(Value::Undef)),
                None => (None, 0),
            },
            (CompositeInsert, [part, _, at @ ..], _) if path.starts_with(at) => (Some(*part), at.len()),
            (CompositeInsert, [_, rest, at @ ..], _) if !at.starts_with(&path) => (Some(*rest), 0),
            (CompositeConstruct, &[part], Type::CooperativeMatrix { .. })
            | (CompositeConstructReplicateEXT, &[part], _) => (Some(part), 1),
            (
                CompositeConstruct | SpecConstantComposite,
                parts,
                Type::Struct(_) | Type::Array { .. } | Type::Matrix { .. },
            ) => (parts.get(index as usize).copied(), 1),
            (CompositeExtract, [outer, at @ ..], _) if at.len() + path.len() <= LONGEST_PATH => {
                path.insert_from_slice(0, at);
                (Some(*outer), 0)
            }
            // Only structs and arrays have other types on the two sides.
            (CopyLogical, &[source], _)
                if !matches!(module.ty(s.ty), Type::Struct(_) | Type::Array { .. }) =>
            {
                (Some(source), 0)
            }
            _ => (None, 0),
        };
        let Some(source) = source else {
            return (whole != start).then(|| with_path(CompositeExtract, [whole.into()], &path));
        };
        whole = Id(source);
        path.drain(..used);
    }
    None
}

fn inserts_to_construct(s: &Site<'_>) -> Option<Fold> {
    let is_aggregate =
        matches!(s.module.ty(s.ty), Type::Struct(_) | Type::Array { .. } | Type::Matrix { .. });
    let count = s.module.member_count(s.ty).filter(|&count| is_aggregate && count <= 16)? as usize;
    let mut members = SmallVec::<[Option<Id>; 16]>::from_elem(None, count);
    let (mut op, mut operands) = (s.op, s.operands());
    for _ in 0..2 * count {
        match (op, operands) {
            (CompositeInsert, &[part, whole, index]) => {
                members.get_mut(index as usize)?.get_or_insert(Id(part));
                (op, operands) = (s.module.def(Id(whole)).op(), s.module.def(Id(whole)).operands());
            }
            (CompositeConstruct, parts) if parts.len() == count => {
                members.iter_mut().zip(parts).for_each(|(member, &part)| *member = member.or(Some(Id(part))))
            }
            _ => return None,
        }
        if !members.contains(&None) {
            return Some(Fold::rewrite(CompositeConstruct, members.into_iter().flatten()));
        }
    }
    None
}

fn reassembled(s: &Site<'_>, first: Id) -> Option<Fold> {
    let module = s.module;
    let (source, [prefix @ .., 0]) = extracted(module, first)? else { return None };
    let is_member = |(index, &id): (u32, &u32)| {
        extracted(module, Id(id))
            .is_some_and(|(whole, path)| whole == source && path.split_last() == Some((&index, prefix)))
    };
    if !(0..).zip(s.operands()).all(is_member) {
        return None;
    }
    let ty = prefix.iter().try_fold(module.type_of(source), |ty, &index| module.member_type(ty, index))?;
    if module.member_count(ty)? != s.operands().len() as u64 {
        return None;
    }
    let is_alike = match (module.ty(ty), module.ty(s.ty)) {
        (Type::Struct(_), Type::Struct(_)) => true,
        (from @ Type::Array { .. }, to) => from == to,
        _ => false,
    };
    match prefix {
        [] if ty == s.ty => Some(Fold::Same(source)),
        _ if ty == s.ty => Some(with_path(CompositeExtract, [source.into()], prefix)),
        [] if is_alike && module.version() >= Version::new(1, 4) => {
            Some(Fold::rewrite(CopyLogical, [source]))
        }
        _ => None,
    }
}
