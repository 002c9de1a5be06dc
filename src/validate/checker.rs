//! What all rules share, and the order in which they run.

use spirv::{AddressingModel, Decoration, Op, StorageClass};

use super::error::{Checked, at};
use super::ids::Sites;
use super::requirements::Approved;
use super::type_facts::TypeFacts;
use crate::analysis::{Decorations, Features};
use crate::grammar::{self, Section};
use crate::ir::{Id, IdMap, Inst, Module, Type};

/// A module and its tables. Each file of rules adds its own methods.
pub(super) struct Checker<'m> {
    pub module: &'m Module,
    pub features: &'m Features,
    pub decorations: Decorations,
    pub types: IdMap<TypeFacts>,
    pub addressing: AddressingModel,
    pub approved: Approved,
}

impl<'m> Checker<'m> {
    pub fn new(module: &'m Module, features: &'m Features) -> Self {
        let decorations = Decorations::new(module);
        let types = TypeFacts::table(module, features, &decorations);
        let addressing = module
            .insts_in(Section::MemoryModel)
            .find(|inst| inst.op() == Op::MemoryModel)
            .and_then(|inst| AddressingModel::from_u32(inst.word(0)))
            .unwrap_or(AddressingModel::Logical);
        Checker { module, features, decorations, types, addressing, approved: Approved::default() }
    }

    /// Checks the whole module.
    pub fn run(&self) -> Checked {
        let sites = Sites::new(self.module, &self.types)?;
        self.check_preamble(&sites)?;
        self.check_globals(&sites)?;
        let summaries = self.check_functions(&sites)?;
        self.check_decorations()?;
        self.check_variable_decorations()?;
        self.check_block_layouts()?;
        self.check_builtin_types()?;
        self.check_entry_points(&summaries)
    }

    fn check_globals(&self, sites: &Sites) -> Checked {
        let mut declared = Default::default();
        for &handle in self.module.globals() {
            let inst = self.module.inst(handle);
            at(handle, || {
                self.check_requirements(inst)?;
                self.check_global_ids(sites, inst, handle)?;
                match inst.op() {
                    op if grammar::info(op).is_type => self.check_type(inst, &mut declared),
                    Op::TypeForwardPointer => self.check_forward_pointer(inst),
                    Op::Variable | Op::UntypedVariableKHR => self.check_variable(inst.into(), false),
                    Op::Nop if !inst.is_unnamed() => fail!("OpNop must be in a block"),
                    Op::ExtInst => self.check_extended_outside_block(inst),
                    op => {
                        ensure!(
                            grammar::info(op).section == Some(Section::Globals),
                            "the instruction cannot stand among the types and constants"
                        );
                        self.check_operation(inst.into())
                    }
                }
            })?;
        }
        Ok(())
    }

    /// The facts of the type of the value `id`.
    #[inline]
    pub fn facts_of(&self, id: Id) -> &TypeFacts {
        &self.types[self.module.type_of(id)]
    }

    /// The opcode that defines `id`.
    #[inline]
    pub fn op_of(&self, id: Id) -> Op {
        self.module.def(id).op()
    }

    /// The storage class and the pointee of `ty`, if it is a pointer type.
    #[inline]
    pub fn pointer_type(&self, ty: Id) -> Option<(StorageClass, Option<Id>)> {
        if !self.module.is_pointer_type(ty) {
            return None;
        }
        match self.module.ty(ty) {
            Type::Pointer { class, pointee } => Some((class, pointee)),
            _ => None,
        }
    }

    /// The storage class and the pointee of the value `id`, which must be a pointer.
    #[inline]
    pub fn pointer(&self, id: Id) -> Checked<(StorageClass, Option<Id>)> {
        match self.pointer_type(self.module.type_of(id)) {
            Some(pointer) => Ok(pointer),
            None => fail!("{id} must be a pointer"),
        }
    }

    /// Whether pointers into `class` have no address (§2.2.2).
    #[inline]
    pub fn is_logical(&self, class: StorageClass) -> bool {
        matches!(self.addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64)
            && class != StorageClass::PhysicalStorageBuffer
    }

    pub fn is_decorated(&self, id: Id, decoration: Decoration) -> bool {
        self.decorations.get(self.module, id, decoration).is_some()
    }

    /// Whether a member of the struct `ty` has `decoration`.
    pub fn has_member_decorated(&self, ty: Id, decoration: Decoration) -> bool {
        self.decorations
            .of(self.module, ty)
            .any(|each| each.member.is_some() && each.kind == Some(decoration))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        let is_named = |inst: Inst<'_>| grammar::string_bytes(inst.operands()).eq(name.bytes());
        self.module.insts_in(Section::Extensions).any(is_named)
    }
}
