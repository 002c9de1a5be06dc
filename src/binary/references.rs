//! The checks that let all later code follow an id without asking whether it can. The list is in
//! the docs of [`crate::ir`].

use spirv::Op;

use super::error::{Cause, ReadError};
use crate::grammar::{self, Effect, OpInfo, Section};
use crate::ir::{Id, IdMap, IdSet, Inst, InstId, Module};

/// The specification's limit on nesting (§2.17), which bounds every recursion over types.
const MAX_DEPTH: u16 = 1023;

/// Checks references as instructions are read. A forward one waits until its target must be there.
pub(super) struct References {
    /// The first `OpFunction`. Everything before it is visible everywhere.
    first_function: InstId,
    /// The `OpFunction` of the open function, or the last handle outside functions.
    function: InstId,
    /// Instructions of the open function that name labels, or ids not yet defined.
    local: Vec<InstId>,
    /// Instructions that name ids which the rest of the module must define.
    global: Vec<InstId>,
    /// Guessed results of unknown instructions that have been relied on.
    relied_on: IdSet,
    types: usize,
}

const LAST: InstId = InstId(u32::MAX);

impl Default for References {
    fn default() -> Self {
        let (local, global, relied_on) = Default::default();
        References { first_function: LAST, function: LAST, local, global, relied_on, types: 0 }
    }
}

impl References {
    pub fn enter_function(&mut self, inst: InstId) {
        self.first_function = self.first_function.min(inst);
        self.function = inst;
    }

    /// Whether `id` is a type, or the result of an unknown instruction that may declare one.
    #[inline]
    pub fn is_type(&self, module: &Module, id: Id) -> bool {
        let def = module.def(id);
        // Only types are pure and have a result without a type.
        def.ty() == Id::NONE
            && def.result() != Id::NONE
            && (def.effect() == Effect::Pure || def.op() == Op::Nop)
    }

    /// Checks an instruction that has just been read, and whose result is not defined yet.
    #[inline]
    pub fn check(&mut self, module: &Module, info: &OpInfo, handle: InstId) -> Result<(), Cause> {
        let inst = module.inst(handle);
        if info.has_type && !self.is_type(module, inst.ty()) {
            self.check_result_type(module, inst, handle)?;
        }
        let mut visible = 0;
        inst.visit_ids(|id| {
            let def = module.def_id(id);
            visible +=
                usize::from((def != InstId::NONE) & ((def < self.first_function) | (def >= self.function)));
        });
        let is_plain = !info.names_code & (visible == inst.id_count());
        if !is_plain {
            if self.function == LAST { &mut self.global } else { &mut self.local }.push(handle);
        }
        if info.is_declaration {
            self.check_declaration(module, info, inst)?;
        }
        if !module.opaque.is_empty() {
            self.note_reliance(module, info, inst);
        }
        Ok(())
    }

    #[cold]
    fn check_result_type(&mut self, module: &Module, inst: Inst<'_>, handle: InstId) -> Result<(), Cause> {
        if module.definition(inst.ty()).is_some() {
            return Err(Cause::WrongKind { id: inst.ty(), expected: "a type" });
        }
        if self.function != LAST || inst.ty() == Id::NONE {
            return Err(missing(module, inst.ty()));
        }
        self.global.push(handle);
        Ok(())
    }

    #[inline]
    fn check_declaration(&mut self, module: &Module, info: &OpInfo, inst: Inst<'_>) -> Result<(), Cause> {
        self.types += usize::from(info.is_type);
        if matches!(info.op, Op::Constant | Op::SpecConstant) {
            let ty = module.def(inst.ty());
            let expected = match ty.op() {
                Op::TypeInt | Op::TypeFloat => ty.word(0).div_ceil(32) as usize,
                Op::Nop => return Ok(()),
                _ => return Err(Cause::WrongKind { id: inst.ty(), expected: "an integer or float type" }),
            };
            let found = inst.operands().len();
            if found != expected {
                return Err(Cause::LiteralWidth { found, expected });
            }
        }
        Ok(())
    }

    #[cold]
    fn note_reliance(&mut self, module: &Module, info: &OpInfo, inst: Inst<'_>) {
        if info.section.is_none_or(|section| section == Section::Globals) {
            for id in inst.ids().chain([inst.ty()]).filter(|&id| module.def(id).is_opaque()) {
                self.relied_on.insert(id);
            }
        }
    }

    /// Checks that nothing took `id` for the result of the unknown instruction that only named it.
    pub fn withdrawn(&self, id: Id) -> Result<(), Cause> {
        if self.relied_on.contains(id) { Err(Cause::Redefined(id)) } else { Ok(()) }
    }

    /// Checks the references within the function that has just ended.
    pub fn leave_function(&mut self, module: &Module) -> Result<(), ReadError> {
        for &handle in &self.local {
            let inst = module.inst(handle);
            let mut waits = false;
            for (nth, id) in inst.ids().enumerate() {
                let checked = match module.definition(id) {
                    None if !takes_label(inst, nth) => {
                        waits = true;
                        Ok(())
                    }
                    None => Err(missing(module, id)),
                    Some(def) => self.check_local(module, handle, nth, id, def),
                };
                checked.map_err(|cause| fail(module, handle, cause))?;
            }
            if waits {
                self.global.push(handle);
            }
        }
        self.local.clear();
        self.function = LAST;
        Ok(())
    }

    #[inline]
    fn check_local(
        &self,
        module: &Module,
        handle: InstId,
        nth: usize,
        id: Id,
        def: InstId,
    ) -> Result<(), Cause> {
        let (inst, def_op) = (module.inst(handle), module.inst(def).op());
        if takes_label(inst, nth) != (def_op == Op::Label) && inst.effect() != Effect::Describes {
            let expected = if def_op == Op::Label { "a value" } else { "a label" };
            Err(Cause::WrongKind { id, expected })
        } else if inst.op() == Op::FunctionCall && nth == 0 && def_op != Op::Function {
            Err(Cause::WrongKind { id, expected: "a function" })
        } else if def_op == Op::Function {
            Ok(())
        } else if (self.first_function..self.function).contains(&def)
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

    /// Checks what is left once the whole module has been read.
    pub fn finish(&self, module: &Module) -> Result<(), ReadError> {
        let mut announced = IdSet::default();
        for &handle in &self.global {
            let inst = module.inst(handle);
            if inst.op() == Op::TypeForwardPointer && inst.word(0) < module.bound() {
                announced.insert(inst.id(0));
            }
            for id in inst.ids().chain(inst.result_type()) {
                self.check_global(module, handle, id, &announced)
                    .map_err(|cause| fail(module, handle, cause))?;
            }
        }
        if self.types > usize::from(MAX_DEPTH) { check_depth(module) } else { Ok(()) }
    }

    #[inline]
    fn check_global(&self, module: &Module, handle: InstId, id: Id, announced: &IdSet) -> Result<(), Cause> {
        let inst = module.inst(handle);
        let Some(def) = module.definition(id) else {
            // An instruction that we cannot read may define it.
            return if module.is_pinned(id) && !module.opaque.is_empty() {
                Ok(())
            } else {
                Err(missing(module, id))
            };
        };
        let def_op = module.inst(def).op();
        let is_annotation =
            grammar::info(inst.op()).section.is_some_and(|section| section != Section::Globals);
        if is_annotation {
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
        // An `OpFunction` is checked before its function is entered, and so comes here.
        if inst.op() == Op::Function && def >= self.first_function {
            return Err(Cause::WrongKind { id, expected: "a type" });
        }
        let is_pointer = matches!(def_op, Op::TypePointer | Op::TypeUntypedPointerKHR);
        let is_debug =
            module.ext_inst(inst).is_some_and(|(set, _)| set.is_debug_info() || set.is_non_semantic());
        if def < handle || is_pointer && announced.contains(id) && def != handle {
            Ok(())
        } else if id == inst.ty() {
            Err(Cause::Cycle(id))
        } else if def_op == Op::Function && !grammar::info(inst.op()).is_type
            || is_debug
            || inst.op() == Op::GraphEntryPointARM
        {
            Ok(())
        } else if handle < self.first_function {
            Err(Cause::Cycle(id))
        } else {
            Err(Cause::Foreign(id))
        }
    }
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
    let mut depths = IdMap::<u16>::new(module.bound());
    for &handle in module.globals() {
        let inst = module.inst(handle);
        if grammar::info(inst.op()).is_type {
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
