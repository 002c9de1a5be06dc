//! Asks the registry about one instruction, and carries out its answer.
//!
//! An instruction whose value is found to be another is not removed here. It gets an alias, which
//! its users take up, and stays for as long as one of them cannot.

use smallvec::SmallVec;
use spirv::{Decoration, Op};

use super::restrictions;
use crate::analysis::Marks;
use crate::fold::{Arg, Fold, Outcome};
use crate::ir::{Id, InstId};
use crate::passes::debug_info::Lines;
use crate::passes::notes::{self, Left};
use crate::passes::settle::Work;

/// Rewrites go in one direction, so this only stops a library user's rule that does not.
const MOST_REWRITES: usize = 16;

/// What a sweep carries along through one block.
#[derive(Default)]
pub(super) struct Cursor {
    /// Kept only when folds are explained.
    pub lines: Lines,
    /// New stores, each with the instruction that it is to precede.
    pub stores: Vec<(InstId, InstId)>,
}

impl Work<'_, '_> {
    /// Folds `inst` as far as the rules go, and says whether it changed.
    #[inline]
    pub(super) fn apply_rules(&mut self, handle: InstId, cursor: &mut Cursor) -> bool {
        for rewrites in 0..MOST_REWRITES {
            let inst = self.module.inst(handle);
            let (ty, id) = (inst.ty(), inst.result());
            if inst.op() == Op::CopyObject {
                let value = inst.id(0);
                return self.replace(handle, value) || rewrites != 0;
            }
            match self.cx.registry.fold(self.module, &self.cx.env, inst.op(), ty, id, inst.operands()) {
                Outcome::Folded { rule, fold } => {
                    let is_rewrite = matches!(fold, Fold::Rewrite(..));
                    let is_applied = self.apply(handle, rule, fold, cursor);
                    if !(is_applied && is_rewrite) {
                        return is_applied || rewrites != 0;
                    }
                }
                Outcome::Left(reason) => {
                    self.cx.notes.left(id, Left::Declined(reason));
                    return rewrites != 0;
                }
                Outcome::Unchanged => return rewrites != 0,
            }
        }
        true
    }

    /// The constant that `inst` would give with these operands.
    pub(in crate::passes) fn constant_for(&mut self, inst: InstId, operands: &[u32]) -> Option<Id> {
        let inst = self.module.inst(inst);
        self.evaluate(inst.op(), inst.ty(), inst.result(), operands)
    }

    /// The constant that an instruction would give, with the decorations of `result`.
    pub(super) fn evaluate(&mut self, op: Op, ty: Id, result: Id, operands: &[u32]) -> Option<Id> {
        match self.cx.registry.fold(self.module, &self.cx.env, op, ty, result, operands) {
            Outcome::Folded { fold: Fold::Const(value), .. }
                if self.cx.env.allows_constants_of(self.module, ty) =>
            {
                value.intern(self.module, ty)
            }
            Outcome::Folded { fold: Fold::Same(value), .. } => Some(value),
            _ => None,
        }
        .filter(|&value| self.module.is_constant(value))
    }

    fn apply(&mut self, handle: InstId, rule: &str, fold: Fold, cursor: &mut Cursor) -> bool {
        let inst = self.module.inst(handle);
        let (ty, id) = (inst.ty(), inst.result());
        if matches!(fold, Fold::Const(_) | Fold::ConstAndStore { .. })
            && !self.cx.env.allows_constants_of(self.module, ty)
        {
            self.cx.notes.left(id, Left::StorageOnly);
            return false;
        }
        if self.cx.notes.explain {
            let outcome = notes::show_fold(self.module, ty, &fold);
            self.cx.notes.folded(self.module, handle, rule, outcome, &cursor.lines);
        }
        self.carry_out(handle, fold, cursor).unwrap_or(false)
    }

    /// `None` if a constant is too large to declare.
    fn carry_out(&mut self, handle: InstId, fold: Fold, cursor: &mut Cursor) -> Option<bool> {
        let ty = self.module.inst(handle).ty();
        Some(match fold {
            Fold::Const(value) => {
                let constant = value.intern(self.module, ty)?;
                self.replace(handle, constant)
            }
            Fold::Same(value) => self.replace(handle, value),
            Fold::Rewrite(op, args) => {
                let mut words = SmallVec::<[u32; 8]>::new();
                for (at, arg) in args.iter().enumerate() {
                    words.push(match *arg {
                        Arg::Id(id) => {
                            let value = self.cx.changes.resolve(id);
                            let is_refused = value != id
                                && restrictions::objection(self.module, op, ty, at, value).is_some();
                            if is_refused { id.0 } else { value.0 }
                        }
                        Arg::Literal(word) => word,
                        Arg::Const(ty, ref value) => value.intern(self.module, ty)?.0,
                    });
                }
                self.rewrite(handle, op, &words)
            }
            Fold::ConstAndStore { result, pointer, stored } => {
                let result = result.intern(self.module, ty)?;
                let stored =
                    stored.intern(self.module, self.module.pointee(self.module.type_of(pointer))?)?;
                // The store takes the instruction's place, and its result lives on as a copy.
                let store = self.module.create_statement(Op::Store, &[pointer.0, stored.0]);
                self.rewrite(handle, Op::CopyObject, &[result.0]) && {
                    cursor.stores.push((handle, store));
                    self.replace(handle, result);
                    true
                }
            }
        })
    }

    /// Makes `value`, which dominates `inst`, stand for it. Says whether that changed anything.
    #[inline]
    pub(in crate::passes) fn replace(&mut self, handle: InstId, value: Id) -> bool {
        let value = self.cx.changes.resolve(value);
        let inst = self.module.inst(handle);
        let id = inst.result();
        if value == id {
            return false;
        }
        if self.may_stand_for(value, id) {
            self.cx.changes.set_alias(id, value);
            return true;
        }
        !matches!(inst.op(), Op::CopyObject | Op::Phi | Op::FunctionCall)
            && self.rewrite(handle, Op::CopyObject, &[value.0])
    }

    #[inline]
    fn may_stand_for(&self, value: Id, id: Id) -> bool {
        let is_non_uniform = |id| self.cx.env.decorations.marks(id).contains(Marks::NON_UNIFORM);
        let def = self.module.def(value);
        // A sampled image may only be used in the block that makes it.
        def.op() != Op::SampledImage
            && def.ty() == self.module.type_of(id)
            && (!is_non_uniform(id) || is_non_uniform(value) || self.module.is_constant(value))
    }

    fn rewrite(&mut self, handle: InstId, op: Op, operands: &[u32]) -> bool {
        let id = self.module.inst(handle).result();
        if self.cx.env.decorations.marks(id).contains(Marks::NO_WRAP) && !self.drop_wrap_decorations(id) {
            return false;
        }
        self.module.rewrite(handle, op, operands);
        self.cx.changes.touch(id);
        true
    }

    /// The promise not to wrap was made of other operands. Fails if a group makes it.
    #[cold]
    fn drop_wrap_decorations(&mut self, id: Id) -> bool {
        let decorations = &mut self.cx.env.decorations;
        let (wraps, others): (Vec<_>, Vec<_>) = decorations
            .of(self.module, id)
            .map(|each| {
                (each.inst, matches!(each.kind, Some(Decoration::NoSignedWrap | Decoration::NoUnsignedWrap)))
            })
            .partition(|&(_, is_wrap)| is_wrap);
        if wraps.iter().chain(&others).any(|&(inst, _)| self.module.inst(inst).id(0) != id) {
            return false;
        }
        decorations.forget(id);
        others.into_iter().for_each(|(inst, _)| decorations.add(self.module, inst));
        // Without a target, it is swept up with the decorations of removed ids.
        wraps.into_iter().for_each(|(inst, _)| self.module.set_word(inst, 0, Id::NONE.0));
        true
    }
}
