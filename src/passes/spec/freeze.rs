//! Turns specialization constants into ordinary ones.

use spirv::{Decoration, Op};

use super::sizes;
use super::values::Assignment;
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Module};
use crate::passes::{Changed, Context, Error, Specialization};

/// Sets and freezes what the caller has asked for. Each constant keeps its id and its name.
pub(in crate::passes) fn freeze(
    module: &mut Module,
    cx: &mut Context<'_>,
    values: &Specialization,
) -> Result<Changed, Error> {
    if values.is_empty() {
        return Ok(Changed::NOTHING);
    }
    cx.is_specialized = true;
    let resolved = values.resolve(module, &cx.env.decorations)?;
    for id in resolved.unused {
        cx.warn(format!("the module has no specialization constant with SpecId {id}"));
    }
    let mut frozen = IdSet::default();
    let mut changes = 0;
    for Assignment { inst, bits, freeze } in resolved.assignments {
        let old = module.inst(inst);
        let (id, default) = (old.result(), (old.op(), old.operands().into()));
        let (op, literal) = bits.and_then(|bits| module.encode_scalar(old.ty(), bits)).unwrap_or(default);
        let forms = match op {
            Op::ConstantTrue | Op::SpecConstantTrue => (Op::ConstantTrue, Op::SpecConstantTrue),
            Op::ConstantFalse | Op::SpecConstantFalse => (Op::ConstantFalse, Op::SpecConstantFalse),
            _ => (Op::Constant, Op::SpecConstant),
        };
        if freeze || bits.is_some() {
            module.rewrite(inst, if freeze { forms.0 } else { forms.1 }, &literal);
            changes += 1;
        }
        if freeze {
            frozen.insert(id);
            cx.changes.touch(id);
        }
    }
    if changes != 0 {
        remove_spec_ids(module, &frozen);
        module.reset_interner_from(cx.settled_globals);
        sizes::check(module, cx)?;
        cx.has_new_constants = true;
    }
    Ok(Changed::count(changes))
}

fn remove_spec_ids(module: &mut Module, frozen: &IdSet) {
    let is_spec_id = |module: &Module, inst| match (module.inst(inst).op(), module.inst(inst).operands()) {
        (Op::Decorate, &[target, kind, ..]) if kind == Decoration::SpecId as u32 => Some(Id(target)),
        _ => None,
    };
    let mut groups = IdSet::default();
    module.retain_in(Section::Annotations, |module, inst| {
        if let Some(target) = is_spec_id(module, inst) {
            if module.def(target).op() == Op::DecorationGroup {
                groups.insert(target);
            }
            return !frozen.contains(target);
        }
        let group = module.inst(inst);
        if group.op() == Op::GroupDecorate && groups.contains(group.id(0)) {
            let kept: Vec<u32> = group.ids().filter(|&id| !frozen.contains(id)).map(Id::word).collect();
            module.rewrite(inst, Op::GroupDecorate, &kept);
        }
        true
    });
}
