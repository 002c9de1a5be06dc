//! The rules that bind a size only once it is an ordinary constant.

use smallvec::SmallVec;
use spirv::{ExecutionMode as Mode, Op};

use crate::grammar::Section;
use crate::ir::{Id, IdMap, Inst, InstId};
use crate::passes::rebuild::draft::Draft;
use crate::passes::rebuild::{Plan, Source};
use crate::passes::spec::Cause;

/// The execution modes that are to be written as `LocalSize`, each with its size.
pub(super) type WorkgroupSizes = SmallVec<[(InstId, [u32; 3]); 1]>;

/// Finds the workgroup sizes that the caller's values have fixed, and keeps the operands of all other modes.
///
/// Some consumers read nothing but `LocalSize`, so that is where a frozen size must stand.
pub(super) fn frozen_workgroup_sizes(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &mut Draft,
    values: &IdMap<Id>,
) -> Result<WorkgroupSizes, Cause> {
    let (module, mut sizes) = (&*source.module, WorkgroupSizes::new());
    let overriding = source.roots.workgroup_size.map(|id| draft.inst(values[id]));
    let overriding = overriding
        .map(|size| dimensions(source, draft, size.ids().filter(|_| size.op() != Op::SpecConstantOp)));
    let overriding = if plan.is_specialized { overriding.transpose()? } else { None };
    for &handle in module.section(Section::ExecutionModes) {
        let inst = module.inst(handle);
        let size = match (inst.op(), inst.operands().get(1).and_then(|&mode| Mode::from_u32(mode))) {
            _ if !plan.is_specialized || inst.is_opaque() => None,
            (Op::ExecutionMode, Some(Mode::LocalSize)) => overriding.flatten(),
            (Op::ExecutionModeId, Some(Mode::LocalSizeId)) => {
                let own = dimensions(source, draft, inst.ids().skip(1).map(|id| values[id]))?;
                let is_literal =
                    |other: Inst<'_>| other.id(0) == inst.id(0) && other.word(1) == Mode::LocalSize as u32;
                own.and(overriding.unwrap_or(own)).filter(|_| !module.execution_modes().any(is_literal))
            }
            _ => None,
        };
        if let Some(size) = size {
            check_derivative_groups(source, inst.id(0), size)?;
            sizes.push((handle, size));
        } else {
            draft.roots.extend(inst.ids().map(|id| values[id]));
        }
    }
    Ok(sizes)
}

/// The workgroup size that three nodes give, if they are constants.
fn dimensions(
    source: &Source<'_>,
    draft: &Draft,
    nodes: impl Iterator<Item = Id>,
) -> Result<Option<[u32; 3]>, Cause> {
    let values: SmallVec<[Option<i128>; 3]> = nodes.map(|node| draft.module.int_value(node)).collect();
    if let Some(&value) = values.iter().flatten().find(|&&value| value < 1) {
        return Err(Cause::BelowOne {
            what: format!("a dimension of the workgroup size{}", source.workgroup_constants()),
            value,
        });
    }
    let known: SmallVec<[u32; 3]> = values.iter().filter_map(|&value| u32::try_from(value?).ok()).collect();
    Ok(known.into_inner().ok())
}

/// Derivatives are taken among four invocations (SPV_KHR_compute_shader_derivatives).
fn check_derivative_groups(source: &Source<'_>, entry: Id, size @ [x, y, z]: [u32; 3]) -> Result<(), Cause> {
    for inst in source.module.execution_modes().filter(|inst| inst.id(0) == entry) {
        let needs = match Mode::from_u32(inst.word(1)) {
            Some(Mode::DerivativeGroupQuadsKHR) if x % 2 + y % 2 != 0 => {
                "DerivativeGroupQuadsKHR needs an even width and height"
            }
            Some(Mode::DerivativeGroupLinearKHR) if x.wrapping_mul(y).wrapping_mul(z) % 4 != 0 => {
                "DerivativeGroupLinearKHR needs a multiple of 4 invocations"
            }
            _ => continue,
        };
        return Err(Cause::WorkgroupSize { size, constants: source.workgroup_constants(), needs });
    }
    Ok(())
}

/// Checks the vector types among the live `globals` whose numbers of components are ids.
pub(super) fn check_vectors(source: &Source<'_>, draft: &Draft, globals: &[Id]) -> Result<(), Cause> {
    for &vector in globals.iter().filter(|&&node| draft.op(node) == Op::TypeVectorIdEXT) {
        let origin = draft[vector].origin;
        if let Some(value) = draft.module.int_value(draft.inst(vector).id(1)).filter(|&count| count < 1) {
            let constants = source.constants_behind(source.module.def(origin).ids().skip(1));
            return Err(Cause::BelowOne {
                what: format!("the length of vector type {origin}{constants}"),
                value,
            });
        }
    }
    Ok(())
}

/// Checks the array types whose lengths have become constants, which `arrays` lists.
///
/// Shaders often have an empty array in code that the same values switch off, so a dead one is no error.
pub(super) fn check_arrays(
    source: &Source<'_>,
    plan: &Plan<'_>,
    draft: &Draft,
    arrays: &[(Id, i128)],
) -> Result<(), Cause> {
    if arrays.is_empty() || !plan.is_specialized {
        return Ok(());
    }
    let length_of = |array: Id| {
        let origin = draft[array].origin;
        format!(
            "the length of array type {origin}{}",
            source.constants_behind([source.module.def(origin).id(1)])
        )
    };
    if let Some(&(array, value)) = arrays.iter().find(|&&(array, length)| length < 1 && draft.is_live(array))
    {
        return Err(Cause::BelowOne { what: length_of(array), value });
    }
    for node in draft
        .ids_from(arrays[0].0)
        .filter(|&node| may_conflict(draft.op(node)) && draft[node].origin != Id::NONE)
    {
        let Some((array, conflict)) = conflict(draft, draft.inst(node)) else { continue };
        if let Ok(at) = arrays.binary_search_by_key(&array, |&(array, _)| array) {
            let inst = source
                .module
                .definition(draft[node].origin)
                .map(|it| format!("{:?}", source.module.inst(it)));
            let inst = inst.unwrap_or_else(|| draft.show_instruction(node));
            return Err(Cause::Contradiction {
                what: length_of(array),
                length: arrays[at].1 as u64,
                inst,
                conflict,
            });
        }
    }
    Ok(())
}

#[inline]
fn may_conflict(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        CompositeConstruct
            | CompositeExtract
            | CompositeInsert
            | ConstantComposite
            | SpecConstantComposite
            | SpecConstantOp
    )
}

/// An array type whose length `inst` contradicts, and how it does.
#[inline]
fn conflict(draft: &Draft, inst: Inst<'_>) -> Option<(Id, String)> {
    let module = &draft.module;
    let length = |ty| if draft.op(ty) == Op::TypeArray { module.member_count(ty) } else { None };
    let (composite, path) = match (inst.op(), inst.operands()) {
        (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, members) => {
            let differs = length(inst.ty())? != members.len() as u64;
            return differs.then(|| (inst.ty(), format!("gives it {} elements", members.len())));
        }
        (Op::CompositeExtract, [composite, path @ ..]) | (Op::CompositeInsert, [_, composite, path @ ..]) => {
            (composite, path)
        }
        (Op::SpecConstantOp, &[op, ref composite, ref path @ ..]) if op == Op::CompositeExtract as u32 => {
            (composite, path)
        }
        (Op::SpecConstantOp, &[op, _, ref composite, ref path @ ..]) if op == Op::CompositeInsert as u32 => {
            (composite, path)
        }
        _ => return None,
    };
    let mut ty = draft.type_of(Id(*composite));
    for &index in path {
        if length(ty).is_some_and(|length| u64::from(index) >= length) {
            return Some((ty, format!("names element {index}")));
        }
        ty = module.member_type(ty, index)?;
    }
    None
}
