//! The checks that let all later code follow an id without asking whether it can. The list is in
//! the docs of [`crate::ir`].

use std::ops::Range;

use spirv::Op;

use super::error::{Cause, ReadError};
use crate::grammar::{self, Effect, Section};
use crate::ir::{Id, IdMap, IdSet, Inst, InstId, Module, Record};

/// The specification's limit on nesting (§2.17), which bounds every recursion over types.
const MAX_DEPTH: u16 = 1023;

/// A check that waits until every definition is known.
#[derive(Clone, Copy)]
pub(super) struct Deferred {
    pub inst: InstId,
    pub need: Need,
    pub id: Id,
}

/// What is enough for a deferred id. If it has less, all of its instruction is checked, which finds the cause
/// or an exception.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// Anything defines it.
    Definition,
    /// It is a label of the same function.
    Label,
    /// It is a global or is in the same function, and is no label.
    Value,
    /// No one id is meant: all of the instruction is to be checked.
    Whole,
}

impl Deferred {
    pub fn whole(inst: InstId) -> Self {
        Deferred { inst, need: Need::Whole, id: Id::NONE }
    }
}

/// Checks the result type of an instruction that has just been read, and says whether it is defined.
/// That of a global may be a pointer type that is still to come.
#[inline(always)]
pub(super) fn check_result_type(module: &Module, record: &Record, is_global: bool) -> Result<bool, Cause> {
    let (id, ty) = (record.ty, module.def(record.ty));
    if ty.is_type() && !matches!(record.op, Op::Constant | Op::SpecConstant) {
        return Ok(true);
    }
    match ty.op() {
        Op::TypeInt | Op::TypeFloat => {
            let (found, expected) = (record.len.into(), ty.word(0).div_ceil(32) as usize);
            if found == expected { Ok(true) } else { Err(Cause::LiteralWidth { found, expected }) }
        }
        _ if module.definition(id).is_none() => {
            if is_global && id != Id::NONE {
                Ok(false)
            } else {
                Err(missing(module, id))
            }
        }
        _ if !ty.is_type() => Err(Cause::WrongKind { id, expected: "a type" }),
        Op::Nop => Ok(true),
        _ => Err(Cause::WrongKind { id, expected: "an integer or float type" }),
    }
}

/// Checks what is left to check of a module that has just been read, whose handles are in input order.
/// An instruction with nothing `deferred` names only globals and values of its own function that precede it.
pub(super) fn check(module: &Module, deferred: &[Deferred]) -> Result<(), ReadError> {
    let first_function = module.functions().first().map_or(InstId(u32::MAX), |first| module.def_id(first.id));
    let mut references = References { module, first_function, announced: IdSet::default() };
    let before = |end: InstId| deferred.partition_point(|deferred| deferred.inst < end);
    references.check_outside_functions(&deferred[..before(first_function)])?;
    for function in module.functions() {
        let own = module.def_id(function.id)..function.end;
        references.check_globally(own.start)?;
        references.check_function(&deferred[before(InstId(own.start.0 + 1))..before(own.end)], own)?;
    }
    if module.globals().len() > usize::from(MAX_DEPTH) { check_depth(module) } else { Ok(()) }
}

struct References<'m> {
    module: &'m Module,
    /// The first `OpFunction`. Everything before it is visible everywhere.
    first_function: InstId,
    /// The pointer types that an `OpTypeForwardPointer` has named so far.
    announced: IdSet,
}

impl References<'_> {
    #[inline(never)]
    fn check_outside_functions(&mut self, deferred: &[Deferred]) -> Result<(), ReadError> {
        let (module, def_of) = (self.module, self.module.defs.reader());
        module.section(Section::EntryPoints).iter().try_for_each(|&handle| self.check_globally(handle))?;
        for &Deferred { inst, need, id } in deferred {
            if !matches!(need, Need::Definition) || def_of(id) == InstId::NONE {
                self.check_outside_blocks(inst)?;
            }
        }
        module.strays.values().flatten().try_for_each(|&stray| self.check_outside_blocks(stray))
    }

    #[inline(never)]
    fn check_outside_blocks(&mut self, handle: InstId) -> Result<(), ReadError> {
        let (module, inst) = (self.module, self.module.inst(handle));
        let end = if is_annotation(inst) { InstId(u32::MAX) } else { handle };
        let is_plain = |id| (InstId(1)..end).contains(&module.def_id(id));
        if inst.result_type().is_none_or(is_plain) && inst.all_ids(is_plain) {
            return Ok(());
        }
        if inst.op() == Op::TypeForwardPointer && inst.word(0) < module.bound() {
            self.announced.insert(inst.id(0));
        }
        self.check_globally(handle)
    }

    /// Checks what is `deferred` in the function whose handles are `own`.
    #[inline(never)]
    fn check_function(&self, deferred: &[Deferred], own: Range<InstId>) -> Result<(), ReadError> {
        let (module, def_of) = (self.module, self.module.defs.reader());
        let (records, globals) = (module.records.as_slice(), InstId(1)..self.first_function);
        let own_records = &records[own.start.index()..own.end.index()];
        for &Deferred { inst, need, id } in deferred {
            let def = def_of(id);
            let has_enough = match (need, own_records.get(def.index().wrapping_sub(own.start.index()))) {
                (Need::Label, Some(record)) => record.op == Op::Label,
                (Need::Value, Some(record)) => record.op != Op::Label,
                (Need::Value, None) => globals.contains(&def),
                _ => false,
            };
            if !has_enough {
                self.check_locally(inst, &own)?;
            }
        }
        Ok(())
    }

    /// Checks an instruction of the function whose handles are `own`.
    #[inline(never)]
    fn check_locally(&self, handle: InstId, own: &Range<InstId>) -> Result<(), ReadError> {
        let (module, inst) = (self.module, self.module.inst(handle));
        let is_in_scope = |id| {
            let def = module.def_id(id);
            (InstId(1)..self.first_function).contains(&def) || (own.start..handle).contains(&def)
        };
        if !grammar::names_code(inst.op()) && inst.all_ids(is_in_scope) {
            return Ok(());
        }
        for (nth, id) in inst.ids().enumerate() {
            let (def, takes_label) = (module.def_id(id), takes_label(inst, nth));
            let checked = match module.inst(def).op() {
                Op::Label if takes_label && own.contains(&def) => continue,
                _ if def != InstId::NONE && def < own.end => self.check_local(handle, own, nth, id),
                _ if takes_label && def == InstId::NONE => Err(missing(module, id)),
                _ if takes_label => Err(Cause::Foreign(id)),
                _ => self.check_global(handle, id),
            };
            checked.map_err(|cause| fail(module, handle, cause))?;
        }
        Ok(())
    }

    /// Checks the `nth` id of an instruction, which is defined by the end of its function.
    #[inline]
    fn check_local(&self, handle: InstId, own: &Range<InstId>, nth: usize, id: Id) -> Result<(), Cause> {
        let (module, def) = (self.module, self.module.def_id(id));
        let (inst, def_op) = (module.inst(handle), module.inst(def).op());
        if takes_label(inst, nth) != (def_op == Op::Label) && inst.effect() != Effect::Describes {
            let expected = if def_op == Op::Label { "a value" } else { "a label" };
            Err(Cause::WrongKind { id, expected })
        } else if inst.op() == Op::FunctionCall && nth == 0 && def_op != Op::Function {
            Err(Cause::WrongKind { id, expected: "a function" })
        } else if def_op == Op::Function {
            Ok(())
        } else if (self.first_function..own.start).contains(&def)
            && (def_op == Op::Label || !module.is_pinned(id))
        {
            Err(Cause::Foreign(id))
        } else if def >= handle
            && def_op != Op::Label
            && inst.op() != Op::Phi
            && inst.effect() != Effect::Describes
        {
            Err(Cause::Forward(id))
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn check_globally(&self, handle: InstId) -> Result<(), ReadError> {
        let inst = self.module.inst(handle);
        let checked = inst.ids().chain(inst.result_type()).try_for_each(|id| self.check_global(handle, id));
        checked.map_err(|cause| fail(self.module, handle, cause))
    }

    /// Checks an id that may be defined anywhere in the module.
    fn check_global(&self, handle: InstId, id: Id) -> Result<(), Cause> {
        let (module, inst) = (self.module, self.module.inst(handle));
        let Some(def) = module.definition(id) else {
            // An instruction that we cannot read may define it.
            return if module.is_pinned(id) && !module.opaque.is_empty() {
                Ok(())
            } else {
                Err(missing(module, id))
            };
        };
        let def_op = module.inst(def).op();
        if is_annotation(inst) {
            let names_function = inst.op() == Op::EntryPoint && id == inst.id(1);
            return if names_function && def_op != Op::Function {
                Err(Cause::WrongKind { id, expected: "a function" })
            } else {
                Ok(())
            };
        }
        if inst.op() == Op::FunctionCall && id == inst.id(0) && def_op != Op::Function {
            return Err(Cause::WrongKind { id, expected: "a function" });
        }
        if inst.op() == Op::Function && def >= self.first_function {
            return Err(Cause::WrongKind { id, expected: "a type" });
        }
        let is_pointer = (module.inst(def).info())
            .is_some_and(|info| matches!(info.op, Op::TypePointer | Op::TypeUntypedPointerKHR));
        let is_debug =
            module.ext_inst(inst).is_some_and(|(set, _)| set.is_debug_info() || set.is_non_semantic());
        if def < handle || is_pointer && self.announced.contains(id) && def != handle {
            Ok(())
        } else if id == inst.ty() {
            Err(Cause::Cycle(id))
        } else if def_op == Op::Function && !inst.is_type() || is_debug || inst.op() == Op::GraphEntryPointARM
        {
            Ok(())
        } else if handle < self.first_function {
            Err(Cause::Cycle(id))
        } else {
            Err(Cause::Foreign(id))
        }
    }
}

/// Whether `inst` stands before the globals, and so may name an id of any place.
#[inline]
fn is_annotation(inst: Inst<'_>) -> bool {
    grammar::info(inst.op()).section.is_some_and(|section| section != Section::Globals)
}

/// Whether the `nth` id among the operands must be a label.
#[inline]
fn takes_label(inst: Inst<'_>, nth: usize) -> bool {
    match inst.op() {
        Op::Branch | Op::SelectionMerge | Op::LoopMerge => true,
        Op::BranchConditional | Op::Switch => nth > 0,
        Op::Phi => nth % 2 == 1,
        _ => false,
    }
}

fn check_depth(module: &Module) -> Result<(), ReadError> {
    let mut depths = IdMap::<u16>::new(module.dense_bound());
    for &handle in module.globals() {
        let inst = module.inst(handle);
        if inst.is_type() {
            let depth = inst.ids().map(|part| depths[part] + 1).max().unwrap_or(0);
            if depth > MAX_DEPTH {
                return Err(fail(module, handle, Cause::TooDeep));
            }
            depths[inst.result()] = depth;
        }
    }
    Ok(())
}

#[cold]
fn missing(module: &Module, id: Id) -> Cause {
    let bound = module.header.bound;
    if (1..bound).contains(&id.0) { Cause::Undefined(id) } else { Cause::OutOfBounds { id, bound } }
}

#[cold]
fn fail(module: &Module, inst: InstId, cause: Cause) -> ReadError {
    let offset = module.word_offset(inst).expect("the reader makes no instructions of its own");
    ReadError::in_instruction(&module.words, offset, cause)
}
