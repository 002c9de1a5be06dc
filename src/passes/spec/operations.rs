//! Folds `OpSpecConstantOp` and specialization composites, and merges what is then equal.
//!
//! The globals are listed anew, in one sweep, so a new constant lands before whatever uses it.
//! Merging is not only for size: two cooperative matrix types with equal operands are invalid
//! (§2.8), and so are the function types built on them.

use spirv::Op;

use super::sizes::{self, EmptyArray};
use crate::analysis::Marks;
use crate::fold::{Fold, Outcome};
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Inst, InstId, Module};
use crate::passes::context::Changes;
use crate::passes::debug_info::{self, Lines};
use crate::passes::notes::{self, Left};
use crate::passes::settle::Steps;
use crate::passes::values::restrictions;
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn fold_operations(
    module: &mut Module,
    cx: &mut Context<'_>,
) -> Result<Changed, Error> {
    cx.env.enter(None);
    let globals = module.globals()[cx.settled_globals..].to_vec();
    module.section_mut(Section::Globals).truncate(cx.settled_globals);
    module.reset_interner_from(cx.settled_globals);
    let mut sweep = Sweep {
        cx,
        lines: Lines::default(),
        restored: IdSet::default(),
        dimensions: None,
        folded: 0,
        merged: 0,
    };
    for &inst in &globals {
        sweep.visit(module, inst);
    }
    let Sweep { folded, merged, .. } = sweep;
    if folded + merged != 0 {
        redirect_annotations(module, cx);
        redirect_functions(module, cx);
        sizes::check(module, cx)?;
    } else if cx.has_new_constants
        && module.functions().iter().any(|function| !cx.settled[function.id].is_empty())
    {
        redirect_functions(module, cx);
    }
    cx.has_new_constants = false;
    Ok(Changed::count(folded + merged))
}

struct Sweep<'a, 'c> {
    cx: &'a mut Context<'c>,
    lines: Lines,
    /// The operations that were folded, but stay as the length of an empty array.
    restored: IdSet,
    /// The dimensions of workgroup sizes, once they have been needed.
    dimensions: Option<IdSet>,
    folded: usize,
    merged: usize,
}

impl Sweep<'_, '_> {
    #[inline]
    fn visit(&mut self, module: &mut Module, handle: InstId) {
        if module.inst(handle).op() == Op::TypeArray {
            return self.visit_array(module, handle);
        }
        if self.folded + self.merged != 0 {
            redirect(module, self.cx, handle, 0);
        }
        if self.cx.notes.explain {
            self.lines.pass(module, handle);
        }
        let inst = module.inst(handle);
        let id = inst.result();
        match inst.op() {
            Op::SpecConstantComposite => self.settle_composite(module, handle, Op::ConstantComposite),
            Op::SpecConstantCompositeReplicateEXT => {
                self.settle_composite(module, handle, Op::ConstantCompositeReplicateEXT)
            }
            Op::SpecConstantOp if !inst.is_opaque() => {
                if let Some(value) = self.evaluate(module, handle) {
                    if self.may_merge(module, id) {
                        self.folded += 1;
                        return self.replace(module, id, value);
                    }
                    self.restate(module, handle, value);
                }
            }
            // These may be declared twice, and are then distinct types.
            Op::TypeRuntimeArray
            | Op::TypeStruct
            | Op::TypePointer
            | Op::TypeUntypedPointerKHR
            | Op::TypeNodePayloadArrayAMDX => return module.push_global(handle),
            _ => {}
        }
        if module.is_pinned(id) {
            module.push_global(handle);
        } else if let Some(twin) = module.push_global_unless_twin(handle) {
            self.merged += 1;
            self.replace(module, id, twin);
        }
    }

    /// An array may be declared twice too. Its length may be computed to be zero, but not declared so.
    fn visit_array(&mut self, module: &mut Module, inst: InstId) {
        let operation = module.inst(inst).id(1);
        redirect(module, self.cx, inst, 0);
        if module.def(operation).op() == Op::SpecConstantOp
            && let Some(length @ ..1) = module.int_value(module.inst(inst).id(1))
        {
            module.set_word(inst, 1, operation.0);
            if self.restored.insert(operation) {
                module.push_global(module.def_id(operation));
                self.cx.notes.left(operation, Left::BadSize);
            }
            if self.cx.is_specialized {
                self.cx.empty_arrays.push(EmptyArray { inst, length });
            }
        }
        module.push_global(inst);
    }

    fn replace(&mut self, module: &Module, id: Id, value: Id) {
        self.cx.changes.set_alias(id, value);
        if restrictions::may_be_forbidden(module, &self.cx.env.features, value) {
            self.cx.changes.touch(value);
        }
    }

    /// Whether `id` can go. The constant that is decorated `WorkgroupSize`, for one, cannot.
    fn may_merge(&self, module: &Module, id: Id) -> bool {
        let marks = self.cx.env.decorations.marks(id);
        !module.is_pinned(id) && (!marks.contains(Marks::BINDING) || marks.contains(Marks::NO_WRAP))
    }

    /// Turns the operation into a declaration like that of `value`, if that is a plain constant.
    fn restate(&mut self, module: &mut Module, handle: InstId, value: Id) {
        let value = module.def(value);
        if module.is_constant(value.result()) || value.op() == Op::SpecConstantComposite {
            let (op, operands) = (value.op(), value.operands().to_vec());
            module.rewrite(handle, op, &operands);
            self.cx.changes.touch(module.inst(handle).result());
            self.folded += 1;
        }
    }

    fn settle_composite(&mut self, module: &mut Module, handle: InstId, op: Op) {
        let inst = module.inst(handle);
        if inst.ids().all(|part| module.is_constant(part) || module.def(part).op() == Op::Undef) {
            self.cx.changes.touch(inst.result());
            module.set_op(handle, op);
            self.folded += 1;
        }
    }

    /// The constant that an `OpSpecConstantOp` equals.
    fn evaluate(&mut self, module: &mut Module, handle: InstId) -> Option<Id> {
        let inst = module.inst(handle);
        let (ty, id, op) = (inst.ty(), inst.result(), Op::from_u32(inst.word(0))?);
        let (rule, value) =
            match self.cx.registry.fold(module, &self.cx.env, op, ty, id, &inst.operands()[1..]) {
                Outcome::Folded { rule, fold: Fold::Same(value) } => (rule, value),
                Outcome::Folded { rule, fold: Fold::Const(value) }
                    if self.cx.env.allows_constants_of(module, ty) =>
                {
                    (rule, value.intern(module, ty)?)
                }
                Outcome::Folded { fold: Fold::Const(_), .. } => return self.leave(id, Left::StorageOnly),
                Outcome::Left(reason) => return self.leave(id, Left::Declined(reason)),
                _ => return None,
            };
        // Without the caller's doing, a valid module must not become an error.
        if !self.cx.is_specialized
            && module.int_value(value).is_some_and(|size| size < 1)
            && self
                .dimensions
                .get_or_insert_with(|| sizes::workgroup_dimensions(module).into_iter().collect())
                .contains(id)
        {
            return self.leave(id, Left::BadSize);
        }
        if self.cx.notes.explain {
            self.cx.notes.folded(module, handle, rule, notes::show(module, value), &self.lines);
        }
        Some(value)
    }

    fn leave(&mut self, id: Id, why: Left) -> Option<Id> {
        self.cx.notes.left(id, why);
        None
    }
}

/// Replaces the merged ids in one instruction, but for its first `kept` ids.
#[inline(always)]
fn redirect(module: &mut Module, cx: &mut Context<'_>, inst: InstId, kept: usize) {
    if has_aliases(module.inst(inst), &cx.changes) {
        replace_aliases(module, cx, inst, kept);
    }
}

#[inline(always)]
fn has_aliases(inst: Inst<'_>, changes: &Changes) -> bool {
    inst.any_id(|id| changes.has_alias(id)) | changes.has_alias(inst.ty())
}

#[inline(never)]
fn replace_aliases(module: &mut Module, cx: &mut Context<'_>, inst: InstId, mut kept: usize) {
    let old = module.inst(inst);
    let (ty, result, declared) = (old.ty(), old.result(), debug_info::declared_variable(module, old));
    let mut changed = module.map_ids(inst, |id| {
        let is_kept = kept != 0;
        kept -= usize::from(is_kept);
        let value = if is_kept || Some(id) == declared { id } else { cx.changes.resolve(id) };
        // An earlier pass may have left this alias unused because the operand may not be that constant.
        if value != id {
            cx.changes.touch(value);
        }
        value
    });
    if cx.changes.has_alias(ty) {
        module.set_type(inst, cx.changes.resolve(ty));
        changed = true;
    }
    if changed && result != Id::NONE && module.inst(inst).op() != Op::Function {
        cx.changes.touch(result);
    }
}

fn redirect_annotations(module: &mut Module, cx: &mut Context<'_>) {
    // A name or a decoration goes with its target, but a decoration's operands are uses.
    for section in [Section::ExecutionModes, Section::Annotations] {
        for position in 0..module.section(section).len() {
            let inst = module.section(section)[position];
            if matches!(
                module.inst(inst).op(),
                Op::ExecutionModeId | Op::DecorateId | Op::MemberDecorateIdEXT
            ) {
                redirect(module, cx, inst, 1);
            }
        }
    }
}

/// Also wakes each function that has a new constant in it, or a variable whose size may be one.
fn redirect_functions(module: &mut Module, cx: &mut Context<'_>) {
    for index in 0..module.functions().len() {
        module.edit_function(index, |module, function| {
            redirect(module, cx, module.def_id(function.id), 0);
            function.params.iter().for_each(|&inst| redirect(module, cx, inst, 0));
            let mut latest = 0;
            for block in &function.blocks {
                let mut rest = block.insts.iter().copied();
                let mut names_alias = |module: &Module, changes: &Changes, inst| {
                    let inst = module.inst(inst);
                    let news =
                        if changes.has_alias(inst.ty()) { Changes::ALIASED } else { changes.last_news(inst) };
                    latest = latest.max(news);
                    news == Changes::ALIASED
                };
                while let Some(inst) = rest.find(|&inst| names_alias(module, &cx.changes, inst)) {
                    replace_aliases(module, cx, inst, 0);
                }
            }
            let has_variables = function.blocks.first().is_some_and(|entry| entry.body_start(module) != 0);
            if latest >= cx.changes.begin_sweep(function.id) || has_variables {
                cx.settled[function.id].remove(Steps::AFTER_NEW_CONSTANTS);
            }
        });
    }
}
