//! What keeps an id alive although no code uses it.

use spirv::{BuiltIn, Capability, Decoration, LinkageType, Op, StorageClass};

use super::{Decorations, Features, Marks};
use crate::grammar::{self, Section};
use crate::ir::{Id, Inst, InstId, Module};

/// How a function or a variable is shared with other modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Internal,
    Imported,
    Exported,
    /// Exported, and another module's definition may take the place of this one.
    Replaceable,
}

impl Linkage {
    pub fn of(module: &Module, decorations: &Decorations, id: Id) -> Self {
        const IMPORT: u32 = LinkageType::Import as u32;
        const EXPORT: u32 = LinkageType::Export as u32;
        const ONCE: u32 = LinkageType::LinkOnceODR as u32;
        match decorations.get(module, id, Decoration::LinkageAttributes).and_then(<[u32]>::last) {
            None => Linkage::Internal,
            Some(&IMPORT) => Linkage::Imported,
            Some(&(EXPORT | ONCE)) => Linkage::Exported,
            Some(_) => Linkage::Replaceable,
        }
    }

    pub fn is_exported(self) -> bool {
        matches!(self, Linkage::Exported | Linkage::Replaceable)
    }
}

/// The parts of a module that stay whatever becomes of its code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roots {
    /// Globals and functions. The sections before the names are roots as a whole, and are not listed.
    pub ids: Vec<Id>,
    /// The globals that define nothing: lines, forward pointers, continuations and unknown instructions.
    pub statements: Vec<InstId>,
    /// The scalar specialization constants. One with a `SpecId` stays until it is frozen.
    pub spec_constants: Vec<InstId>,
    /// The ids among the parameters of decorations. Each stays while its decoration's target does.
    pub decoration_operands: Vec<Id>,
    /// The constant that is decorated `WorkgroupSize`.
    pub workgroup_size: Option<Id>,
}

impl Roots {
    pub fn new(module: &Module, decorations: &Decorations, features: &Features) -> Self {
        let mut roots = Roots { ids: Vec::with_capacity(32), ..Roots::default() };
        let mut previous = Id::NONE;
        for &handle in module.globals() {
            let inst = module.inst(handle);
            let id = inst.result();
            if id == Id::NONE {
                roots.statements.push(handle);
                if !matches!(inst.op(), Op::Line | Op::NoLine | Op::TypeForwardPointer) {
                    roots.ids.extend(std::mem::take(&mut previous).get());
                }
                continue;
            }
            if is_settable(inst) {
                roots.spec_constants.push(handle);
            }
            let is_decorated = decorations.marks(id).contains(Marks::DECORATED);
            let built_in =
                is_decorated.then(|| decorations.literal(module, id, Decoration::BuiltIn)).flatten();
            let is_constant_built_in = built_in.is_some() && inst.op().is_constant();
            if is_constant_built_in && built_in == Some(BuiltIn::WorkgroupSize as u32) {
                roots.workgroup_size = Some(id);
            }
            if is_constant_built_in
                || must_stay(module, features, inst)
                || is_decorated && Linkage::of(module, decorations, id).is_exported()
            {
                roots.ids.push(id);
            }
            previous = id;
        }
        let is_root = |&id: &Id| module.is_pinned(id) || Linkage::of(module, decorations, id).is_exported();
        roots.ids.extend(module.functions().iter().map(|function| function.id).filter(is_root));
        if decorations.all_marks().contains(Marks::NAMES_IDS) {
            let stated = module.insts_in(Section::Annotations).filter(|inst| states_decoration(inst.op()));
            roots.decoration_operands.extend(stated.flat_map(|inst| inst.ids().skip(1)));
        }
        roots
    }
}

fn states_decoration(op: Op) -> bool {
    !matches!(op, Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate | Op::Nop)
}

/// Whether `inst` declares a constant that an application can give a value.
#[inline]
pub(crate) fn is_settable(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
        || inst.op() == Op::Nop && inst.opcode() == grammar::newer::SPEC_CONSTANT_DATA_KHR
}

/// Whether a global is part of the module's interface, or has an effect by being there.
#[inline]
fn must_stay(module: &Module, features: &Features, inst: Inst<'_>) -> bool {
    let has_initializer = || inst.operands().len() > if inst.op() == Op::Variable { 1 } else { 2 };
    match inst.op() {
        _ if module.is_pinned(inst.result()) => true,
        Op::Variable | Op::UntypedVariableKHR => match StorageClass::from_u32(inst.word(0)) {
            Some(StorageClass::Private) => false,
            // Workgroup blocks share their memory, so the initializer of one serves them all.
            Some(StorageClass::Workgroup) => {
                has_initializer() && features.has(Capability::WorkgroupMemoryExplicitLayoutKHR)
            }
            // With an initializer, it is a kernel's table and not a binding.
            Some(StorageClass::UniformConstant) => inst.op() != Op::Variable || !has_initializer(),
            _ => true,
        },
        _ => !inst.effect().is_removable(),
    }
}
