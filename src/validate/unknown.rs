//! Modules that declare a capability newer than our grammar.
//!
//! Such a capability may bring opcodes and enumerants whose rules we cannot know. An instruction
//! that has one is *excused* from all rules, and so is each that names an excused declaration or a
//! value of an excused type. The rules of the others therefore still meet only well-formed types.

use spirv::Op;

use super::checker::Checker;
use super::requirements::is_enumeration;
use super::table::Table;
use crate::grammar::{self, Kind, Section, enumerants, newer};
use crate::ir::{ExtSet, Id, Inst, Module};

fn is_known(kind: Kind, word: u32) -> bool {
    enumerants::typed(kind, word).is_some() || newer::enumerant(kind, word).is_some()
}

/// Whether `inst` has an opcode or an enumerant that our grammar lacks.
fn is_unknown(module: &Module, inst: Inst<'_>) -> bool {
    let Some(info) = inst.info().filter(|_| !inst.is_opaque()) else { return true };
    let mut are_known = true;
    let walked =
        grammar::walk(info, inst.operands(), module.layout_context(info.op, inst.operands()), |operand| {
            let (kind, word) = (operand.kind, operand.words[0]);
            if is_enumeration(kind) && enumerants::is_mask(kind) {
                are_known &= enumerants::bits(word).all(|bit| is_known(kind, bit));
            } else if is_enumeration(kind) {
                are_known &= is_known(kind, word);
            }
        });
    walked.is_ok() && !are_known
}

/// The numbers of the capabilities that `module` declares and our grammar lacks.
pub(super) fn capabilities(module: &Module) -> impl Iterator<Item = u32> {
    let is_unknown =
        |inst: &Inst<'_>| inst.op() == Op::Capability && !is_known(Kind::Capability, inst.word(0));
    module.insts_in(Section::Capabilities).filter(is_unknown).map(|inst| inst.word(0))
}

/// The excused declarations of a module with an unknown capability.
pub(super) struct Excused<'m> {
    module: &'m Module,
    declarations: Table<'m, bool>,
}

impl<'m> Excused<'m> {
    /// `None` if all capabilities are known, as nothing is then excused.
    pub fn new(module: &'m Module) -> Option<Self> {
        capabilities(module).next()?;
        let mut excused = Excused { module, declarations: Table::new(module) };
        for &(import, set) in &module.imports {
            excused.declarations[import] = set == ExtSet::Unknown;
        }
        // An unknown decoration, such as a new built-in, may change what a variable needs.
        for inst in module.insts_in(Section::Annotations).filter(|&inst| is_unknown(module, inst)) {
            if let Some(target) = inst.ids().next() {
                excused.declarations[target] = true;
            }
        }
        for inst in module.insts_in(Section::Globals) {
            if let Some(id) = inst.result_id() {
                excused.declarations[id] = excused.contains(inst);
            }
        }
        Some(excused)
    }

    fn contains(&self, inst: Inst<'_>) -> bool {
        let is_excused = |id: Id| {
            let def = self.module.def(id);
            let is_declared = |id| {
                self.declarations[id] || self.module.def(id).is_type() && self.module.def(id).is_opaque()
            };
            id != Id::NONE && (is_declared(id) || def.result_type().is_some_and(is_declared))
        };
        is_unknown(self.module, inst)
            || is_excused(inst.result())
            || is_excused(inst.ty())
            || inst.any_id(is_excused)
    }
}

impl Checker<'_> {
    /// Whether no rule applies to `inst`.
    #[inline]
    pub(super) fn is_excused(&self, inst: Inst<'_>) -> bool {
        self.excused.as_ref().is_some_and(|excused| excused.contains(inst))
    }
}
