//! What all rules share, and the order in which they run.

use std::cell::{OnceCell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashSet};
use spirv::{AddressingModel, Decoration, Op, StorageClass};

use super::error::{Checked, at};
use super::ids::Sites;
use super::limits::Limit;
use super::requirements::Approved;
use super::type_facts::{TypeFacts, Types};
use super::types::Declared;
use super::unknown::Excused;
use super::variables::Variable;
use crate::analysis::{Decorations, Features};
use crate::grammar::{self, Section, newer};
use crate::ir::{Id, Inst, InstId, Module};

/// Room for the unique types of most modules.
const USUAL_TYPES: usize = 28;

/// A module and its tables. Each file of rules adds its own methods.
pub(super) struct Checker<'m> {
    pub module: &'m Module,
    pub features: &'m Features,
    pub decorations: Decorations,
    pub types: Types<'m>,
    pub addressing: AddressingModel,
    pub approved: Approved,
    pub excused: Option<Excused<'m>>,
    pub variables: OnceCell<Vec<(InstId, Variable)>>,
    /// The most vertices and primitives that any entry point declares.
    pub mesh_outputs: OnceCell<[u32; 2]>,
    /// The function and the name of each compute shader.
    pub kernels: OnceCell<FxHashSet<(Id, String)>>,
    /// The limits on the instruction that is being checked.
    pub limits: RefCell<Vec<Limit>>,
}

impl<'m> Checker<'m> {
    pub fn new(module: &'m Module, features: &'m Features) -> Self {
        let decorations = Decorations::new(module);
        let types = Types::new(module, features, &decorations);
        let addressing = module
            .insts_in(Section::MemoryModel)
            .find(|inst| inst.op() == Op::MemoryModel)
            .and_then(|inst| AddressingModel::from_u32(inst.word(0)))
            .unwrap_or(AddressingModel::Logical);
        Checker {
            module,
            features,
            decorations,
            types,
            addressing,
            approved: Approved::new(features.is_shader()),
            excused: Excused::new(module),
            variables: OnceCell::new(),
            mesh_outputs: OnceCell::new(),
            kernels: OnceCell::new(),
            limits: RefCell::default(),
        }
    }

    /// Checks the whole module.
    pub fn run(&self) -> Checked {
        let sites = Sites::new(self)?;
        self.check_preamble(&sites)?;
        self.check_globals(&sites)?;
        self.check_strays(&sites)?;
        self.check_graphs(&sites)?;
        let summaries = self.check_functions(&sites)?;
        self.check_decorations()?;
        self.check_variable_decorations()?;
        self.check_block_layouts()?;
        self.check_builtin_declarations()?;
        self.check_variable_pointers()?;
        self.check_debug_positions()?;
        self.check_entry_points(&sites, &summaries)
    }

    fn check_globals(&self, sites: &Sites) -> Checked {
        let mut declared = Declared::with_capacity_and_hasher(USUAL_TYPES, FxBuildHasher);
        for &handle in self.module.globals() {
            let inst = self.module.inst(handle);
            if self.is_excused(inst) {
                continue;
            }
            at(handle, || {
                self.check_requirements(inst)?;
                self.check_global_ids(sites, inst, handle)?;
                match inst.op() {
                    op if grammar::info(op).is_type => self.check_type(inst, &mut declared),
                    Op::TypeForwardPointer => self.check_forward_pointer(inst),
                    Op::Variable | Op::UntypedVariableKHR => self.check_variable(inst.into(), false),
                    Op::Nop if inst.is_unnamed() => self.check_newer(inst),
                    Op::Nop => fail!("OpNop must be in a block"),
                    Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                        ensure!(
                            !(self.module.ext_set(inst.id(0)).is_debug_info()
                                && super::debug_info::is_local(inst.word(1))),
                            "the instruction must be in a function"
                        );
                        self.check_extended_outside_block(inst)
                    }
                    op => {
                        ensure!(
                            grammar::info(op).section == Some(Section::Globals),
                            "the instruction cannot stand among the types and constants"
                        );
                        self.check_operation(inst.into())?;
                        if op == Op::ConstantNull { self.check_pointer_result(inst.into()) } else { Ok(()) }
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

    /// Whether `id` is a constant of any kind, specializable or not.
    pub fn is_constant(&self, id: Id) -> bool {
        let def = self.module.def(id);
        def.op().is_constant()
            || matches!(
                def.op(),
                Op::ConstantFunctionPointerINTEL | Op::ConstantStringAMDX | Op::SpecConstantStringAMDX
            )
            || matches!(def.opcode(), newer::CONSTANT_DATA_KHR | newer::SPEC_CONSTANT_DATA_KHR)
    }

    /// The storage class and the pointee of `ty`, if it is a pointer type.
    #[inline(always)]
    pub fn pointer_type(&self, ty: Id) -> Option<(StorageClass, Option<Id>)> {
        let def = self.module.def(ty);
        if !matches!(def.op(), Op::TypePointer | Op::TypeUntypedPointerKHR) {
            return None;
        }
        let (&class, pointee) = def.operands().split_first()?;
        Some((StorageClass::from_u32(class)?, pointee.first().copied().map(Id)))
    }

    /// The storage class and the pointee of the value `id`, which must be a pointer.
    #[inline(always)]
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

    #[inline]
    pub fn is_logical_pointer(&self, ty: Id) -> bool {
        self.pointer_type(ty).is_some_and(|(class, _)| self.is_logical(class))
    }

    /// Whether `inst` is of a set that has no bearing on what the module means.
    #[inline]
    pub fn is_non_semantic(&self, inst: Inst<'_>) -> bool {
        matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            && self.module.ext_set(inst.id(0)).is_non_semantic()
    }

    /// Whether the options lift the rules on what may be done with logical pointers.
    pub fn relaxes_pointers(&self) -> bool {
        self.features.options().relax_logical_pointer || self.is_before_legalization()
    }

    pub fn is_before_legalization(&self) -> bool {
        self.features.options().before_hlsl_legalization
    }

    pub fn has_extension(&self, name: &str) -> bool {
        let is_named = |inst: Inst<'_>| grammar::string_bytes(inst.operands()).eq(name.bytes());
        self.module.insts_in(Section::Extensions).any(is_named)
    }
}
