//! Where an instruction may stand, which the grammar leaves to the specification's prose.

use spirv::Op;

use super::is_terminator;

/// The parts of a module that come before its functions, in order (§2.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    /// The section for `op`, or `None` if it belongs in functions only.
    pub(super) fn of(op: Op) -> Option<Self> {
        use Op::*;
        Some(match op {
            Capability | ConditionalCapabilityINTEL => Self::Capabilities,
            Extension | ConditionalExtensionINTEL => Self::Extensions,
            ExtInstImport => Self::Imports,
            MemoryModel | SamplerImageAddressingModeNV => Self::MemoryModel,
            EntryPoint | ConditionalEntryPointINTEL => Self::EntryPoints,
            ExecutionMode | ExecutionModeId => Self::ExecutionModes,
            String | Source | SourceContinued | SourceExtension => Self::Sources,
            Name | MemberName => Self::Names,
            ModuleProcessed => Self::Processes,
            _ if op.is_annotation() => Self::Annotations,
            Nop
            | Variable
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
            _ if op.is_constant() || declares_type(op) => Self::Globals,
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

    pub(super) fn of(op: Op) -> Self {
        let is_code = match Section::of(op) {
            Some(section) => section == Section::Globals && !op.is_constant() && !declares_type(op),
            None => {
                !is_terminator(op)
                    && !matches!(op, Op::Function | Op::FunctionParameter | Op::Label | Op::FunctionEnd)
            }
        };
        Places(
            Section::of(op).map_or(0, |section| Places::from(section).0)
                | if is_code { Self::BLOCK.0 } else { 0 },
        )
    }

    #[inline]
    pub fn intersects(self, other: Places) -> bool {
        self.0 & other.0 != 0
    }
}

impl From<Section> for Places {
    fn from(section: Section) -> Self {
        Places(1 << section as u16)
    }
}

/// Whether `op` declares a type. The grammar does not class the vendors' types as such.
pub(super) fn declares_type(op: Op) -> bool {
    op.is_type()
        || op == Op::TypeTaskSequenceALTERA
        || (Op::TypeVmeImageINTEL..=Op::TypeAvcSicResultINTEL).contains(&op)
}

/// Whether an operand of `op` must be a label or a function.
#[inline]
pub(crate) fn names_code(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | SelectionMerge | LoopMerge | Phi | FunctionCall)
}
