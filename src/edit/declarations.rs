//! Making what stands outside functions.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::{EditError, Editor, Home};
use crate::fold::Value;
use crate::grammar::{self, Section};
use crate::ir::{ExtSet, Id, InstId};

impl Editor<'_> {
    /// Runs `intern`, and takes in the globals that it adds.
    fn with_globals<R>(&mut self, intern: impl FnOnce(&mut crate::ir::Module) -> R) -> R {
        let first = self.module.globals().len();
        let result = intern(self.module);
        for at in first..self.module.globals().len() {
            self.note(self.module.globals()[at], Home::Section(Section::Globals));
        }
        result
    }

    /// The type that `op` declares with these operands. An undecorated one that is there serves.
    ///
    /// # Errors
    ///
    /// If `op` declares no type, or the operands do not suit it.
    pub fn declare_type(&mut self, op: Op, operands: &[u32]) -> Result<Id, EditError> {
        self.check(op, None, op.is_type(), operands)?;
        Ok(self.with_globals(|module| module.intern(op, Id::NONE, operands)))
    }

    /// The constant of type `ty` with this value, which is added if it is new. It is `None` if the value does not
    /// have the shape of the type.
    pub fn constant(&mut self, ty: Id, value: &Value) -> Option<Id> {
        self.with_globals(|module| value.intern(module, ty))
    }

    /// The type of a pointer to a `pointee`.
    ///
    /// # Errors
    ///
    /// If `pointee` is not defined.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Result<Id, EditError> {
        self.declare_type(Op::TypePointer, &[class as u32, pointee.0])
    }

    /// The unsigned 32-bit constant with this value.
    pub fn uint(&mut self, value: u32) -> Id {
        self.with_globals(|module| {
            let ty = module.intern(Op::TypeInt, Id::NONE, &[32, 0]);
            module.intern(Op::Constant, ty, &[value])
        })
    }

    /// An `OpUndef` of the type `ty`.
    pub fn undef(&mut self, ty: Id) -> Id {
        self.with_globals(|module| module.undef(ty))
    }

    /// A member of a composite constant or of an `OpUndef`.
    pub fn constant_member(&mut self, constant: Id, index: u32) -> Option<Id> {
        self.with_globals(|module| module.constant_member(constant, &[index]))
    }

    /// Appends an instruction to the section that its opcode belongs in. `ty` is its result type, if it has one.
    ///
    /// # Errors
    ///
    /// If the opcode belongs in functions only, or the operands do not suit it.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Result<InstId, EditError> {
        let info = grammar::info(op);
        let is_its_place = |&section: &Section| info.places.intersects(grammar::Places::only(section));
        let section = Section::ALL.into_iter().find(is_its_place).ok_or_else(|| Self::misplaced(op))?;
        self.check(op, ty, info.has_result, operands)?;
        let result = if info.has_result { self.module.fresh_id() } else { Id::NONE };
        let inst = self.module.create(op, ty.unwrap_or(Id::NONE), result, operands);
        self.module.section_mut(section).push(inst);
        if op == Op::ExtInstImport {
            self.module.imports.push((result, ExtSet::from_name(&self.module.inst(inst).string(0))));
        }
        self.note(inst, Home::Section(section));
        Ok(inst)
    }

    /// Decorates `target`.
    ///
    /// # Errors
    ///
    /// If `target` is not defined, or the parameters do not suit the decoration.
    pub fn decorate(
        &mut self,
        target: Id,
        decoration: Decoration,
        parameters: &[u32],
    ) -> Result<(), EditError> {
        self.declare(Op::Decorate, None, &[&[target.0, decoration as u32], parameters].concat()).map(drop)
    }

    /// Gives `to` the decorations that `from` itself has.
    ///
    /// # Errors
    ///
    /// If `to` is not defined.
    pub fn copy_decorations(&mut self, from: Id, to: Id) -> Result<(), EditError> {
        for user in self.uses(from) {
            let inst = self.module.inst(user);
            let (op, operands) = match (inst.op(), inst.operands()) {
                (op @ (Op::Decorate | Op::DecorateId | Op::DecorateString), [target, rest @ ..])
                    if *target == from.0 =>
                {
                    (op, [&[to.0], rest].concat())
                }
                (Op::GroupDecorate, &[group, ..]) if group != from.0 => {
                    (Op::GroupDecorate, vec![group, to.0])
                }
                _ => continue,
            };
            self.declare(op, None, &operands)?;
        }
        Ok(())
    }

    /// The name that `OpName` gives to `id`.
    pub fn name_of(&mut self, id: Id) -> Option<String> {
        let name = self.uses(id).into_iter().find(|&user| self.module.inst(user).op() == Op::Name)?;
        Some(self.module.inst(name).string(1))
    }

    /// Gives `target` a name.
    ///
    /// # Errors
    ///
    /// If `target` is not defined, or the name is too long for an instruction.
    pub fn name(&mut self, target: Id, name: &str) -> Result<(), EditError> {
        let mut operands = vec![target.0];
        grammar::encode_string(name.as_bytes(), &mut operands);
        self.declare(Op::Name, None, &operands).map(drop)
    }

    /// Declares the extension with this name, unless the module does.
    pub fn require_extension(&mut self, name: &str) {
        if !self
            .module
            .insts_in(Section::Extensions)
            .any(|it| it.op() == Op::Extension && it.string(0) == name)
        {
            let mut words = Vec::new();
            grammar::encode_string(name.as_bytes(), &mut words);
            // It has no ids, so nothing can be wrong with it.
            let _ = self.declare(Op::Extension, None, &words);
        }
    }

    /// Declares `capability`, unless the module does.
    pub fn require(&mut self, capability: Capability) {
        if !self.module.declares(capability) {
            // It has no ids, so nothing can be wrong with it.
            let _ = self.declare(Op::Capability, None, &[capability as u32]);
        }
    }

    /// The import of the extended instruction set with this name, which is added if it is new.
    pub fn import(&mut self, name: &str) -> Id {
        let is_it = |inst: &crate::ir::Inst<'_>| inst.op() == Op::ExtInstImport && inst.string(0) == name;
        let found = self.module.insts_in(Section::Imports).find(is_it).map(|inst| inst.result());
        found.unwrap_or_else(|| {
            let mut words = Vec::new();
            grammar::encode_string(name.as_bytes(), &mut words);
            self.declare(Op::ExtInstImport, None, &words)
                .map_or(Id::NONE, |inst| self.module.inst(inst).result())
        })
    }
}
