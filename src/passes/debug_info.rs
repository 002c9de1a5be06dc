//! The few debug instructions that passes must understand.

use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use super::Location;
use crate::grammar::{self, Effect, ExtSet};
use crate::ir::{Id, Inst, InstId, Module};

/// Which debug instruction `inst` is. The three sets agree on the numbers that they share.
#[inline]
pub(super) fn kind(module: &Module, inst: Inst<'_>) -> Option<Debug> {
    let (set, number) = module.ext_inst(inst)?;
    if set.is_debug_info() { Debug::from_u32(number) } else { None }
}

/// The operand of `DebugDeclare` and `DebugValue` that holds the variable or the value.
pub(super) const SUBJECT: usize = 3;

/// The variable that `inst` declares, if it is a `DebugDeclare`.
#[inline]
pub(super) fn declared_variable(module: &Module, inst: Inst<'_>) -> Option<Id> {
    (kind(module, inst)? == Debug::DebugDeclare).then(|| inst.operands().get(SUBJECT).copied().map(Id))?
}

/// Makes the `DebugValue` which says that the variable of `declare` now holds `value`.
pub(super) fn create_value(module: &mut Module, declare: InstId, value: Id) -> InstId {
    let declare = module.inst(declare);
    let (ty, mut operands) = (declare.ty(), declare.operands().to_vec());
    operands[1] = Debug::DebugValue as u32;
    operands[SUBJECT] = value.0;
    module.create_value(Op::ExtInst, ty, &operands).0
}

/// A `DebugInfoNone` for `user` to name in place of something deleted. It stands before all other
/// debug information, so that any of it can use it.
pub(super) fn none_for(module: &mut Module, user: InstId) -> Id {
    let user = module.inst(user);
    let (ty, set) = (user.ty(), user.id(0));
    let operands = [set.0, Debug::DebugInfoNone as u32];
    let is_of_set =
        |&inst: &InstId| module.ext_inst(module.inst(inst)).is_some() && module.inst(inst).id(0) == set;
    let first = module.globals().iter().position(is_of_set).unwrap_or(module.globals().len());
    if let Some(existing) = module.globals().get(first).map(|&inst| module.inst(inst))
        && existing.operands() == operands
    {
        return existing.result();
    }
    let (inst, id) = module.create_value(Op::ExtInst, ty, &operands);
    module.section_mut(grammar::Section::Globals).insert(first, inst);
    module.reset_interner();
    id
}

/// The source line in force, for a walk over instructions in order.
#[derive(Clone, Copy, Default)]
pub(super) struct Lines(Option<InstId>);

impl Lines {
    /// Takes in the next instruction.
    #[inline]
    pub fn pass(&mut self, module: &Module, handle: InstId) {
        let inst = module.inst(handle);
        match inst.op() {
            Op::Line => self.0 = Some(handle),
            Op::NoLine | Op::Label => self.0 = None,
            _ if inst.effect() != Effect::Describes => {}
            _ => match kind(module, inst) {
                Some(Debug::DebugLine) => self.0 = Some(handle),
                Some(Debug::DebugNoLine) => self.0 = None,
                _ => {}
            },
        }
    }

    pub fn is_in_force(&self) -> bool {
        self.0.is_some()
    }

    /// The `OpLine` or `DebugLine` in force.
    pub fn in_force(&self) -> Option<InstId> {
        self.0
    }

    pub fn location(&self, module: &Module) -> Option<Location> {
        let inst = module.inst(self.0?);
        let string =
            |id| Some(module.def(Id(id))).filter(|def| def.op() == Op::String).map(|def| def.string(0));
        let number = |id| module.int_constant(Id(id)).map(|number| number as u32);
        match *inst.operands() {
            [file, line, column] if inst.op() == Op::Line => {
                Some(Location { file: string(file)?, line, column })
            }
            [_, _, source, line, _, column, ..] => {
                let source = module.def(Id(source));
                let is_source =
                    module.ext_inst(source) == Some((ExtSet::ShaderDebugInfo, Debug::DebugSource as u32));
                let file = string(*source.operands().get(2).filter(|_| is_source)?)?;
                Some(Location { file, line: number(line)?, column: number(column)? })
            }
            _ => None,
        }
    }

    /// Makes the instruction that ends the line in force, if there is one.
    pub fn create_end(&self, module: &mut Module) -> Option<InstId> {
        let line = module.inst(self.0?);
        Some(match line.op() {
            Op::Line => module.create_statement(Op::NoLine, &[]),
            _ => module.create_value(Op::ExtInst, line.ty(), &[line.word(0), Debug::DebugNoLine as u32]).0,
        })
    }
}
