//! Where an instruction may stand, which the grammar leaves to the specification's prose.

use spirv::Op;

use super::base::{Class, Instruction};
use super::{Facts, newer};

/// The parts of a module that come before its functions, in order (§2.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    /// `OpString` and the `OpSource` family.
    Sources,
    Names,
    Processes,
    Annotations,
    /// Types, constants, variables and module-scope debug information.
    Globals,
}

impl Section {
    pub const COUNT: usize = Section::Globals as usize + 1;

    pub const ALL: [Section; Self::COUNT] = {
        use Section::*;
        [
            Capabilities,
            Extensions,
            Imports,
            MemoryModel,
            EntryPoints,
            ExecutionModes,
            Sources,
            Names,
            Processes,
            Annotations,
            Globals,
        ]
    };

    /// The section for `instruction`, or `None` if it belongs in functions only.
    pub(super) const fn of(instruction: &Instruction) -> Option<Self> {
        use Op::*;
        Some(match instruction.op {
            _ if matches!(instruction.class, Class::Type | Class::Constant) => Self::Globals,
            _ if matches!(instruction.class, Class::Annotation) => Self::Annotations,
            Nop if instruction.opcode == Nop as u16 || instruction.opcode == newer::POISON_KHR => {
                Self::Globals
            }
            Capability | ConditionalCapabilityINTEL => Self::Capabilities,
            Extension | ConditionalExtensionINTEL => Self::Extensions,
            ExtInstImport => Self::Imports,
            MemoryModel | SamplerImageAddressingModeNV => Self::MemoryModel,
            EntryPoint | ConditionalEntryPointINTEL => Self::EntryPoints,
            ExecutionMode | ExecutionModeId => Self::ExecutionModes,
            String | Source | SourceContinued | SourceExtension => Self::Sources,
            Name | MemberName => Self::Names,
            ModuleProcessed => Self::Processes,
            Variable
            | UntypedVariableKHR
            | Undef
            | Line
            | NoLine
            | ExtInst
            | ExtInstWithForwardRefsKHR
            | ConstantPipeStorage
            | ConstantFunctionPointerINTEL
            | ConstantStringAMDX
            | SpecConstantStringAMDX
            | GraphConstantARM
            | AsmTargetINTEL
            | AsmINTEL
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL
            | ConditionalCopyObjectINTEL => Self::Globals,
            _ => return None,
        })
    }
}

/// A set of places in a module: its sections, and the inside of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Places(u16);

impl Places {
    pub const NONE: Places = Places(0);
    /// Between a label and a terminator.
    pub const BLOCK: Places = Places(1 << Section::COUNT);
    /// Right after a terminator.
    pub const AFTER_BLOCK: Places = Places(2 << Section::COUNT);

    pub(super) const fn of(instruction: &Instruction, facts: Facts) -> Self {
        use Op::*;
        match Section::of(instruction) {
            Some(Section::Globals) if matches!(instruction.class, Class::Other) => {
                Places(Places::only(Section::Globals).0 | Places::BLOCK.0)
            }
            Some(section) => Places::only(section),
            None if facts.contains(Facts::TERMINATOR) => Places::NONE,
            None if matches!(instruction.op, Function | FunctionParameter | Label | FunctionEnd) => {
                Places::NONE
            }
            None => Places::BLOCK,
        }
    }

    pub const fn only(section: Section) -> Self {
        Places(1 << section as u16)
    }

    #[inline]
    pub fn intersects(self, other: Places) -> bool {
        self.0 & other.0 != 0
    }
}

/// Whether an operand of `op` must be a label or a function.
#[inline]
pub(crate) const fn names_code(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | SelectionMerge | LoopMerge | Phi | FunctionCall)
}
