//! Texel offsets, which Vulkan wants to be constant but in a gather with one of them.
//!
//! The walk makes a `ConstOffset` of each `Offset` that it finds to be constant.

use spirv::{Capability, ImageOperands, LoopControl, Op};

use super::WALK;
use crate::edit::{Editor, Point};
use crate::fold::Value;
use crate::ir::{Facts, Id, Inst, InstId, Module};
use crate::passes::edits::{Edited, edit};
use crate::passes::rebuild::{Plan, Tasks};
use crate::passes::{Changed, Context, Error, Report};

/// By how much unrolling may grow a module for the sake of its offsets. It leaves room below the limit on ids.
const BUDGET: usize = 1 << 20;

/// The positions of the mask of image operands, and of the operand `wanted`, if that is there and not constant.
pub(super) fn computed(module: &Module, inst: Inst<'_>, wanted: ImageOperands) -> Option<(usize, usize)> {
    positions(module, inst, wanted).filter(|&(_, at)| !module.def(inst.id(at)).op().is_constant())
}

/// The same, whatever the operand is.
fn positions(module: &Module, inst: Inst<'_>, wanted: ImageOperands) -> Option<(usize, usize)> {
    let ids = module.facts(inst).contains(Facts::SAMPLES).then(|| inst.id_positions())?;
    let at = ids.enumerate().take_while(|(nth, at)| nth == at).count();
    let mask = ImageOperands::from_bits_retain(*inst.operands().get(at)?);
    let before = mask & ImageOperands::from_bits_retain(wanted.bits() - 1);
    let position =
        at + 1 + before.bits().count_ones() as usize + usize::from(before.contains(ImageOperands::GRAD));
    mask.contains(wanted).then_some((at, position))
}

/// Makes a `ConstOffset` of each `Offset` that is put together from specialization constants.
pub(super) fn gather_constants(editor: &mut Editor<'_>) -> Edited {
    let module = editor.module();
    let code = module.functions().iter().flat_map(|function| function.body());
    let found =
        code.filter_map(|inst| Some((inst, positions(module, module.inst(inst), ImageOperands::OFFSET)?)));
    for (inst, (mask, at)) in found.collect::<Vec<_>>() {
        let (module, op) = (editor.module(), editor.module().inst(inst).op());
        let mut operands = module.inst(inst).operands().to_vec();
        let offset = module.def(Id(operands[at]));
        let is_lane =
            |id| module.def(id).op().is_constant() && module.type_of(id) == module.lanes(offset.ty()).0;
        if offset.op() == Op::CompositeConstruct && offset.all_ids(is_lane) {
            let (ty, lanes) = (offset.ty(), offset.operands().to_vec());
            let constant = editor.declare(Op::SpecConstantComposite, Some(ty), &lanes)?;
            operands[at] = editor.module().inst(constant).result().word();
        } else if !offset.op().is_constant() {
            continue;
        }
        operands[mask] ^= (ImageOperands::OFFSET | ImageOperands::CONST_OFFSET).bits();
        editor.rewrite(inst, op, &operands)?;
    }
    Ok(())
}

/// The instructions with an offset that should be constant and is not.
fn offenders(module: &Module) -> Vec<InstId> {
    let offends = |&inst: &InstId| {
        let (inst, is_computed) =
            (module.inst(inst), |wanted| computed(module, module.inst(inst), wanted).is_some());
        let is_gather = matches!(
            inst.op(),
            Op::ImageGather | Op::ImageDrefGather | Op::ImageSparseGather | Op::ImageSparseDrefGather
        );
        is_computed(ImageOperands::CONST_OFFSET)
            || is_computed(if is_gather { ImageOperands::CONST_OFFSETS } else { ImageOperands::OFFSET })
    };
    module.functions().iter().flat_map(|function| function.body()).filter(offends).collect()
}

/// Unrolls the loops around computed offsets, marked or not, if that makes all of those constant.
pub(super) fn unroll_for_offsets(module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
    let insts = offenders(module);
    if insts.is_empty() {
        return Ok(Changed::NOTHING);
    }
    let mut trial = module.clone();
    if !edit(&mut trial, |editor| insts.into_iter().try_for_each(|inst| mark_loops_around(editor, inst)))?
        .any()
    {
        return Ok(Changed::NOTHING);
    }
    let options = context.plan.options.clone().unroll_budget(BUDGET);
    let mut unbounded =
        Context { plan: Plan { options: &options, ..context.plan }, report: &mut Report::default() };
    let changed = unbounded.rebuild(&mut trial, WALK - Tasks::RESOURCES)?;
    if !offenders(&trial).is_empty() {
        return Ok(Changed::NOTHING);
    }
    *module = trial;
    Ok(changed)
}

fn mark_loops_around(editor: &mut Editor<'_>, inst: InstId) -> Edited {
    let mut around = editor.block_of(inst);
    while let Some(block) = around {
        if let &[.., merge, _] = editor.block(block)
            && let (Op::LoopMerge, &[end, latch, ..]) =
                (editor.module().inst(merge).op(), editor.module().inst(merge).operands())
        {
            editor.rewrite(merge, Op::LoopMerge, &[end, latch, LoopControl::UNROLL.bits()])?;
        }
        around = editor.enclosing_header(block);
    }
    Ok(())
}

/// Adds each computed offset of a fetch to its coordinate, which counts texels too.
pub(super) fn add_to_coordinates(editor: &mut Editor<'_>) -> Edited {
    for fetch in [Op::ImageFetch, Op::ImageSparseFetch].map(|op| editor.find(op)).concat() {
        let (module, inst) = (editor.module(), editor.module().inst(fetch));
        let kinds = ImageOperands::OFFSET | ImageOperands::CONST_OFFSET;
        let Some((mask, at)) = kinds.iter().find_map(|kind| computed(module, inst, kind)) else { continue };
        let (op, point, mut operands) = (inst.op(), Point::Before(fetch), inst.operands().to_vec());
        let (ty, mut offset) = (module.type_of(inst.id(1)), Id(operands.remove(at)));
        let (lanes, (scalar, own)) = (module.lanes(ty).1, module.lanes(module.type_of(offset)));
        // The layer of an array has no offset.
        if let Some(zero) = (own < lanes).then(|| editor.constant(scalar, &Value::Null)).flatten() {
            let wider = editor.declare_type(Op::TypeVector, &[scalar.word(), lanes])?;
            let parts: Vec<u32> =
                [offset.word()].into_iter().chain((own..lanes).map(|_| zero.word())).collect();
            offset = editor.insert_value(point, Op::CompositeConstruct, wider, &parts)?;
        }
        operands[1] = editor.insert_value(point, Op::IAdd, ty, &[operands[1], offset.word()])?.word();
        operands[mask] &= !kinds.bits();
        editor.rewrite(fetch, op, &operands[..if operands[mask] == 0 { mask } else { operands.len() }])?;
    }
    Ok(())
}

/// Makes four gathers of one whose four offsets are computed. Each gives the texel at its offset in its last lane.
pub(super) fn split_gathers(editor: &mut Editor<'_>) -> Edited {
    for gather in [Op::ImageGather, Op::ImageDrefGather].map(|op| editor.find(op)).concat() {
        let (module, inst) = (editor.module(), editor.module().inst(gather));
        let Some((mask, at)) = computed(module, inst, ImageOperands::CONST_OFFSETS) else { continue };
        let (op, ty, offsets, mut operands) = (inst.op(), inst.ty(), inst.id(at), inst.operands().to_vec());
        let (lane, offset) =
            (module.lanes(ty).0, module.member_type(module.type_of(offsets), 0).unwrap_or(Id::NONE));
        operands[mask] ^= (ImageOperands::CONST_OFFSETS | ImageOperands::OFFSET).bits();
        editor.require(Capability::ImageGatherExtended);
        let (point, mut texels) = (Point::Before(gather), [0; 4]);
        for (nth, texel) in (0..).zip(&mut texels) {
            operands[at] =
                editor.insert_value(point, Op::CompositeExtract, offset, &[offsets.word(), nth])?.word();
            let four = editor.insert_value(point, op, ty, &operands)?;
            *texel = editor.insert_value(point, Op::CompositeExtract, lane, &[four.word(), 3])?.word();
        }
        editor.rewrite(gather, Op::CompositeConstruct, &texels)?;
    }
    Ok(())
}
