//! Moving the parts of constant composites (§3.3.12).
//!
//! A move keeps bits as they are, in any float mode, and carries undefined parts along.

use spirv::Op;

use crate::fold::outcome::undefined_if;
use crate::fold::value::constituent_count;
use crate::fold::{Constants, Reason, Registry, Value};
use crate::ir::{Id, Module, Type};

/// The shuffle index that selects no lane.
pub(in crate::fold::rules) const UNDEFINED_LANE: u32 = u32::MAX;

const TOO_LARGE: Reason = Reason::unsupported("the constant would be too large");

pub(in crate::fold::rules) fn add(rules: &mut Registry) {
    rules
        .on(Op::CompositeConstruct, "construct-const")
        .doc("the composite of the operands")
        .moves(1, construct);
    rules
        .on(Op::CompositeConstructReplicateEXT, "replicate-const")
        .doc("the composite with the operand as every member")
        .moves(1, |c| Ok(Value::Replicated(Box::new(c.part(0)?.1))));
    rules.on(Op::CompositeExtract, "extract-const").doc("the part at the indices").moves(1, |c| {
        let (ty, whole) = c.part(0)?;
        extract(c.module(), ty, whole, &c.site.operands()[1..]).ok_or(Reason::TYPES)
    });
    rules.on(Op::CompositeInsert, "insert-const").doc("the composite with one part replaced").moves(2, |c| {
        let ((_, part), (ty, whole)) = (c.part(0)?, c.part(1)?);
        insert(c.module(), ty, whole, &c.site.operands()[2..], part)
    });
    rules.on(Op::VectorShuffle, "shuffle-const").doc("the selected lanes").moves(2, |c| {
        let lanes =
            |at| c.part(at).and_then(|(ty, value)| value.members(c.module(), ty).ok_or(Reason::TYPES));
        let joined = [lanes(0)?, lanes(1)?].concat();
        let select = |&index: &u32| match index {
            UNDEFINED_LANE => Ok(Value::Undef),
            _ => joined.get(index as usize).cloned().ok_or(Reason::TYPES),
        };
        c.site.operands()[2..].iter().map(select).collect::<Result<_, _>>().map(Value::Composite)
    });
    rules.on(Op::VectorExtractDynamic, "extract-dynamic-const").doc("the lane at the index").moves(2, |c| {
        let (ty, vector) = c.part(0)?;
        vector.member(c.module(), lane_index(c, ty, 1)?).ok_or(Reason::TYPES)
    });
    rules.on(Op::VectorInsertDynamic, "insert-dynamic-const").doc("the vector with one lane replaced").moves(
        3,
        |c| {
            let ((ty, vector), (_, lane)) = (c.part(0)?, c.part(1)?);
            insert(c.module(), ty, vector, &[lane_index(c, ty, 2)?], lane)
        },
    );
    rules.on(Op::Transpose, "transpose-const").doc("rows become columns").moves(1, |c| {
        let (ty, matrix) = c.part(0)?;
        transpose(c.module(), ty, &matrix).ok_or(Reason::TYPES)
    });
    rules
        .on(Op::CopyLogical, "copylogical-const")
        .doc("the same constant in the other type")
        .moves(1, |c| copy_logical(c.module(), c.part(0)?.1, c.site.ty, 0, &mut (1 << 14)).ok_or(TOO_LARGE));
}

fn construct(c: &Constants<'_>) -> Result<Value, Reason> {
    let module = c.module();
    let is_vector = |ty| matches!(module.ty(ty), Type::Vector { .. });
    if !c.site.operands().iter().all(|&id| module.is_constant(Id(id)) || module.def(Id(id)).op() == Op::Undef)
    {
        return Err(Reason::NOT_CONSTANT);
    }
    let mut members = Vec::with_capacity(c.site.operands().len());
    for at in 0..c.site.operands().len() {
        match c.part(at)? {
            (ty, part) if is_vector(ty) && is_vector(c.site.ty) => {
                members.extend(part.members(module, ty).ok_or(Reason::TYPES)?)
            }
            (_, part) => members.push(part),
        }
    }
    match constituent_count(module, c.site.ty) {
        Some(count) if count == members.len() as u64 => Ok(Value::Composite(members)),
        _ => Err(Reason::TYPES),
    }
}

/// The part of `value`, which has type `ty`, at `path`.
pub(in crate::fold::rules) fn extract(
    module: &Module,
    mut ty: Id,
    mut value: Value,
    path: &[u32],
) -> Option<Value> {
    for &index in path {
        // Every element of a constant cooperative matrix is the same, whichever this one is.
        let index = if matches!(module.ty(ty), Type::CooperativeMatrix { .. }) { 0 } else { index };
        if module.member_count(ty).is_some_and(|count| u64::from(index) >= count) {
            return None;
        }
        (value, ty) = (value.member(module, index)?, module.member_type(ty, index)?);
    }
    Some(value)
}

/// `whole`, which has type `ty`, with `part` at `path`.
fn insert(module: &Module, mut ty: Id, mut whole: Value, path: &[u32], part: Value) -> Result<Value, Reason> {
    let mut levels = Vec::new();
    let mut spelled_out = 0;
    for &index in path {
        if matches!(module.ty(ty), Type::CooperativeMatrix { .. }) {
            return Err(Reason::unsupported(
                "the layout of a cooperative matrix belongs to the implementation",
            ));
        }
        module.member_count(ty).ok_or(Reason::unsupported("the composite's length is not known"))?;
        let members = whole.members(module, ty).ok_or(TOO_LARGE)?;
        spelled_out += members.len();
        if spelled_out > Value::MAX_EXPANSION {
            return Err(TOO_LARGE);
        }
        whole = members.get(index as usize).ok_or(Reason::TYPES)?.clone();
        ty = module.member_type(ty, index).ok_or(Reason::TYPES)?;
        levels.push((members, index as usize));
    }
    Ok(levels.into_iter().rfold(part, |part, (mut members, index)| {
        members[index] = part;
        Value::Composite(members)
    }))
}

/// Operand `at`, as an index into the vector type `ty`.
fn lane_index(c: &Constants<'_>, ty: Id, at: usize) -> Result<u32, Reason> {
    let index = c.row::<u64>(at)?[0];
    undefined_if(index >= c.module().member_count(ty).ok_or(Reason::TYPES)?, "vector index out of range")?;
    Ok(index as u32)
}

fn transpose(module: &Module, ty: Id, matrix: &Value) -> Option<Value> {
    let columns = matrix.members(module, ty)?;
    let rows = module.member_count(module.member_type(ty, 0)?).filter(|&rows| rows <= 16)?;
    let row = |index| columns.iter().map(|column| column.member(module, index)).collect::<Option<_>>();
    (0..rows as u32)
        .map(|index| row(index).map(Value::Composite))
        .collect::<Option<_>>()
        .map(Value::Composite)
}

/// `value` rebuilt as a `ty` at every level. Sharing is lost, so `budget` limits the members made.
fn copy_logical(module: &Module, value: Value, ty: Id, depth: u32, budget: &mut usize) -> Option<Value> {
    let def = match value {
        Value::Declared(id) if module.type_of(id) != ty => module.def(id),
        _ => return Some(value),
    };
    *budget = budget.checked_sub(def.operands().len()).filter(|_| depth < 64)?;
    let mut members = (0..).zip(def.ids()).map(|(index, id)| {
        copy_logical(module, Value::of(module, id)?, module.member_type(ty, index)?, depth + 1, budget)
    });
    match def.op() {
        Op::ConstantComposite => members.collect::<Option<_>>().map(Value::Composite),
        _ => Some(Value::Replicated(Box::new(members.next()??))),
    }
}
