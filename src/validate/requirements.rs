//! The capabilities, extensions and versions that opcodes and enumerants need (§3).
//!
//! The grammar tables give the capabilities and extensions. The versions are stated here.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use rspirv::dr::Operand as Value;
use rspirv::grammar::LogicalOperand;
use rustc_hash::FxBuildHasher;
use spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, GroupOperation, ImageOperands, LoopControl, Op,
    StorageClass,
};

use super::checker::Checker;
use super::error::Checked;
use crate::grammar::{self, Flaw, Kind, OpInfo, Unknown, enumerants, newer};
use crate::ir::Inst;

/// The minor version that brought `op`, if it came after 1.0 and no capability stands in for it.
fn opcode_arrival(op: Op) -> Option<u8> {
    use Op::*;
    Some(match op {
        ModuleProcessed => 1,
        ExecutionModeId | DecorateId => 2,
        CopyLogical | PtrEqual | PtrNotEqual | DecorateString | MemberDecorateString => 4,
        TerminateInvocation => 6,
        _ => return None,
    })
}

/// The minor version that removed `op`.
fn opcode_removal(op: Op) -> Option<u8> {
    match op {
        Op::AtomicCompareExchangeWeak => Some(4),
        Op::LessOrGreater => Some(6),
        _ => None,
    }
}

/// The minor version from which `value` needs no extension. Without one, a value that has
/// extensions always needs one of them, and any other has been there since 1.0.
fn arrival(value: &Value) -> Option<u8> {
    Some(match *value {
        Value::Capability(capability) => capability_arrival(capability)?,
        Value::ImageOperands(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND) => 4,
        Value::ImageOperands(ImageOperands::NONTEMPORAL) => 6,
        Value::ImageOperands(bit) if (0x100..=0x800).contains(&bit.bits()) => 5,
        Value::MemoryAccess(bit) if (0x8..=0x20).contains(&bit.bits()) => 5,
        Value::LoopControl(LoopControl::DEPENDENCY_INFINITE | LoopControl::DEPENDENCY_LENGTH) => 1,
        Value::LoopControl(bit) if (0x10..=0x100).contains(&bit.bits()) => 4,
        Value::AddressingModel(spirv::AddressingModel::PhysicalStorageBuffer64)
        | Value::MemoryModel(spirv::MemoryModel::Vulkan)
        | Value::StorageClass(StorageClass::PhysicalStorageBuffer) => 5,
        Value::StorageClass(StorageClass::StorageBuffer)
        | Value::GroupOperation(GroupOperation::ClusteredReduce) => 3,
        Value::StorageClass(StorageClass::TaskPayloadWorkgroupEXT) => 4,
        Value::PackedVectorFormat(_) => 6,
        Value::ExecutionMode(mode) => {
            use ExecutionMode::*;
            match mode {
                Initializer | Finalizer | SubgroupSize | SubgroupsPerWorkgroup => 1,
                SubgroupsPerWorkgroupId | LocalSizeId | LocalSizeHintId => 2,
                _ if (DenormPreserve..=RoundingModeRTZ).contains(&mode) => 4,
                _ => return None,
            }
        }
        Value::Decoration(decoration) => {
            use Decoration::*;
            match decoration {
                MaxByteOffset => 1,
                AlignmentId | MaxByteOffsetId => 2,
                UniformId | NoSignedWrap | NoUnsignedWrap | CounterBuffer | UserSemantic => 4,
                NonUniform | RestrictPointer | AliasedPointer => 5,
                _ => return None,
            }
        }
        Value::BuiltIn(BuiltIn::DeviceIndex | BuiltIn::ViewIndex) => 3,
        Value::BuiltIn(builtin) if (BuiltIn::SubgroupEqMask..=BuiltIn::DrawIndex).contains(&builtin) => 3,
        _ => return None,
    })
}

fn capability_arrival(capability: Capability) -> Option<u8> {
    use Capability::*;
    let within = |first, last| (first..=last).contains(&capability);
    Some(match capability {
        Groups => 0,
        SubgroupDispatch | NamedBarrier | PipeStorage => 1,
        DrawParameters => 3,
        _ if within(GroupNonUniform, GroupNonUniformQuad)
            || within(StorageBuffer16BitAccess, VariablePointers) =>
        {
            3
        }
        _ if within(DenormPreserve, RoundingModeRTZ) => 4,
        ShaderLayer | ShaderViewportIndex => 5,
        _ if within(StorageBuffer8BitAccess, StoragePushConstant8)
            || within(ShaderNonUniform, StorageTexelBufferArrayNonUniformIndexing)
            || within(VulkanMemoryModel, PhysicalStorageBufferAddresses) =>
        {
            5
        }
        UniformDecoration | DemoteToHelperInvocation => 6,
        _ if within(DotProductInputAll, DotProduct) => 6,
        _ => return None,
    })
}

macro_rules! is_enumeration {
    (masks: $($mask:ident)*; values: $($value:ident)*;) => {
        pub(super) fn is_enumeration(kind: Kind) -> bool {
            matches!(kind, $(Kind::$mask)|* | $(Kind::$value)|*)
        }
    };
}
enumerants::with_enumerations!(is_enumeration);

/// Whether any of `operands` has something to be checked.
fn needs_walk(operands: &[LogicalOperand]) -> bool {
    operands.iter().any(|operand| is_enumeration(operand.kind) || operand.kind == Kind::LiteralString)
}

/// Whether `word` ends a string. Only a zero byte borrows into a high bit that was clear.
fn has_zero_byte(word: &u32) -> bool {
    word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 != 0
}

/// An enumerant, which prints as its kind and its name in assembly.
struct Named(Kind, u32);

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {}", self.0, grammar::names::enumerant_name(self.0, self.1).unwrap_or_default())
    }
}

/// The kinds of enumerant that nearly every module has.
const COMMON_KINDS: [Kind; 11] = {
    use Kind::*;
    [
        StorageClass,
        Decoration,
        BuiltIn,
        Dim,
        ImageFormat,
        ImageOperands,
        ExecutionModel,
        ExecutionMode,
        AddressingModel,
        MemoryModel,
        SourceLanguage,
    ]
};

/// What the module has been found to be allowed, and uses over and over.
pub(super) struct Approved {
    /// The core opcodes that are enabled and take no enumerants.
    opcodes: [Cell<bool>; 512],
    /// For each of [`COMMON_KINDS`], its first 64 values, a bit for each.
    enumerants: [Cell<u64>; COMMON_KINDS.len()],
    /// Recent instructions with enumerants, as their [`literals`].
    recent: [Cell<Option<Literals>>; 32],
}

impl Approved {
    pub fn new(is_shader: bool) -> Self {
        static FREE: [OnceLock<Free>; 2] = [const { OnceLock::new() }; 2];
        let free = FREE[usize::from(is_shader)].get_or_init(|| Free::new(is_shader));
        Approved {
            opcodes: free.opcodes.map(Cell::new),
            enumerants: free.enumerants.map(Cell::new),
            recent: [const { Cell::new(None) }; 32],
        }
    }
}

/// What every module may use, or every shader. Without this, a small one would spend its time on asking.
struct Free {
    opcodes: [bool; 512],
    enumerants: [u64; COMMON_KINDS.len()],
}

impl Free {
    fn new(is_shader: bool) -> Self {
        let is_enabled = |any_of: &[Capability]| {
            any_of.is_empty()
                || is_shader && any_of.iter().any(|it| matches!(it, Capability::Shader | Capability::Matrix))
        };
        let opcodes = std::array::from_fn(|opcode| {
            grammar::table().get(opcode as u16).is_some_and(|info| {
                is_enabled(info.capabilities)
                    && info.extensions.is_empty()
                    && (opcode_arrival(info.op), opcode_removal(info.op)) == (None, None)
                    && info.op != Op::Nop
                    && !needs_walk(info.operands)
            })
        });
        let enumerants = |kind| {
            let is_free = |value: Value| {
                is_enabled(&value.required_capabilities())
                    && value.required_extensions().is_empty()
                    && arrival(&value).is_none()
                    && value != Value::Decoration(Decoration::BufferBlock)
            };
            let words = (0..64).filter(|&word| newer::enumerant(kind, word).is_none());
            words
                .filter(|&word| enumerants::typed(kind, word).is_some_and(is_free))
                .map(|word| 1 << word)
                .sum()
        };
        Free { opcodes, enumerants: COMMON_KINDS.map(enumerants) }
    }
}

/// An opcode, a length, and operands with zero for each id.
type Literals = (Op, u8, [u32; 4]);

/// All that the requirements of a short instruction depend on.
#[inline]
fn literals(inst: Inst<'_>) -> Option<Literals> {
    let mut words = [0; 4];
    let operands = Some(inst.operands())
        .filter(|operands| operands.len() <= words.len() && !inst.is_opaque() && !inst.is_unnamed())?;
    words.iter_mut().zip(operands).for_each(|(word, operand)| *word = *operand);
    inst.id_positions().for_each(|at| words[at] = 0);
    Some((inst.op(), operands.len() as u8, words))
}

impl Checker<'_> {
    /// Checks that the module may use the opcode of `inst` and each of its enumerants.
    #[inline]
    pub(super) fn check_requirements(&self, inst: Inst<'_>) -> Checked {
        let is_approved = self.approved.opcodes.get(inst.op() as usize).is_some_and(Cell::get)
            || matches!((inst.op(), inst.operands().len()), (Op::Load, 1) | (Op::Store, 2));
        if is_approved && !inst.is_opaque() { Ok(()) } else { self.approve(inst) }
    }

    #[inline(never)]
    fn approve(&self, inst: Inst<'_>) -> Checked {
        let Approved { opcodes, recent, .. } = &self.approved;
        // Most declarations have one name or one enumerant to check, and need no walk to find it.
        match (inst.op(), inst.operands()) {
            _ if inst.is_opaque() => {}
            (Op::Name, [_, name @ .., last]) | (Op::MemberName, [_, _, name @ .., last])
                if has_zero_byte(last) && !name.iter().any(has_zero_byte) =>
            {
                return Ok(());
            }
            (Op::Function, [0, _]) | (Op::SelectionMerge, [_, 0]) => return Ok(()),
            (Op::Variable | Op::TypePointer, &[class @ ..64, ..]) => {
                return self.check_enumerant(Kind::StorageClass, class);
            }
            (Op::Decorate, &[_, kind, ..]) | (Op::MemberDecorate, &[_, _, kind, ..])
                if kind != Decoration::BuiltIn as u32 && kind < Decoration::FuncParamAttr as u32 =>
            {
                return self.check_enumerant(Kind::Decoration, kind);
            }
            (Op::Decorate, &[_, kind, builtin]) | (Op::MemberDecorate, &[_, _, kind, builtin])
                if kind == Decoration::BuiltIn as u32 =>
            {
                return self.check_enumerant(Kind::BuiltIn, builtin);
            }
            _ => {}
        }
        let key = literals(inst);
        let slot = &recent[FxBuildHasher.hash_one(key) as usize % recent.len()];
        if key.is_some() && slot.get() == key {
            return Ok(());
        }
        let Some(info) = inst.info() else { fail!("opcode {} is not known", inst.opcode()) };
        let unknown = || self.module.classify(info, inst.operands()).ok()?.unknown;
        ensure!(!inst.is_opaque() || unknown() != Some(Unknown::Surplus), "words follow the last operand");
        self.check_opcode_and_enumerants(info, inst.operands())?;
        match opcodes.get(inst.op() as usize).filter(|_| inst.op() != Op::Nop && !needs_walk(info.operands)) {
            Some(approved) => approved.set(true),
            None => slot.set(key),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_opcode_and_enumerants(&self, info: &OpInfo, operands: &[u32]) -> Checked {
        self.check_opcode(info)?;
        let given = &info.operands[..info.operands.len().min(operands.len())];
        if !needs_walk(given) {
            return Ok(());
        }
        let mut checked = Ok(());
        let walked =
            grammar::walk(info, operands, self.module.layout_context(info.op, operands), |operand| {
                let (kind, word) = (operand.kind, operand.words[0]);
                if checked.is_ok() && is_enumeration(kind) {
                    checked = if enumerants::is_mask(kind) {
                        enumerants::bits(word).try_for_each(|bit| self.check_enumerant(kind, bit))
                    } else {
                        self.check_enumerant(kind, word)
                    };
                }
            });
        checked?;
        // The reader looks only at the last word of a string that ends an instruction.
        ensure!(!matches!(walked, Err(Flaw::Excess(_))), "words follow the end of a string");
        Ok(())
    }

    #[inline]
    fn check_opcode(&self, info: &OpInfo) -> Checked {
        use Op::*;
        let name = info.name;
        if let Some(minor) = opcode_removal(info.op) {
            ensure!(!self.features.is_at_least(minor), "Op{name} was removed in SPIR-V 1.{minor}");
        }
        match info.op {
            ImageSparseSampleProjImplicitLod
            | ImageSparseSampleProjExplicitLod
            | ImageSparseSampleProjDrefImplicitLod
            | ImageSparseSampleProjDrefExplicitLod => fail!("Op{name} is reserved"),
            _ => {}
        }
        match newer::capabilities(info.opcode) {
            any_of if info.is_newer => self.require_named_capability(format_args!("Op{name}"), any_of)?,
            any_of if any_of.iter().any(|name| self.features.has_named(name)) => {}
            _ if (GroupIAddNonUniformAMD..=GroupSMaxNonUniformAMD).contains(&info.op)
                && self.has_extension("SPV_AMD_shader_ballot") => {}
            _ => self.require_capability(format_args!("Op{name}"), info.capabilities)?,
        }
        match opcode_arrival(info.op) {
            None if !info.capabilities.is_empty() || info.extensions.is_empty() => Ok(()),
            arrival => self.require_version(format_args!("Op{name}"), arrival, info.extensions),
        }
    }

    #[inline(always)]
    pub(super) fn check_enumerant(&self, kind: Kind, word: u32) -> Checked {
        let position = COMMON_KINDS.iter().position(|&common| common == kind).filter(|_| word < u64::BITS);
        match position.map(|at| &self.approved.enumerants[at]) {
            Some(approved) if approved.get() >> word & 1 != 0 => Ok(()),
            Some(approved) => {
                self.approve_enumerant(kind, word).map(|()| approved.set(approved.get() | 1 << word))
            }
            None => self.approve_enumerant(kind, word),
        }
    }

    fn approve_enumerant(&self, kind: Kind, word: u32) -> Checked {
        if let Some(newer::Enumerant { name, capabilities, extensions, .. }) = newer::enumerant(kind, word) {
            if kind != Kind::Capability {
                self.require_named_capability(format_args!("{kind:?} {name}"), capabilities)?;
            }
            return self.require_version(format_args!("{kind:?} {name}"), None, extensions);
        }
        let Some(value) = enumerants::typed(kind, word) else { fail!("{word} is not a known {kind:?}") };
        let needs_capability = match value {
            // For a capability, the grammar lists those that it implies.
            Value::Capability(_) => false,
            // These are declared in blocks that a shader need not use.
            Value::BuiltIn(BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) => false,
            Value::GroupOperation(operation) if operation <= GroupOperation::ExclusiveScan => {
                !self.features.group_reduce_and_scans()
            }
            Value::Decoration(Decoration::BufferBlock) => {
                ensure!(!self.features.is_at_least(4), "BufferBlock was removed in SPIR-V 1.4");
                true
            }
            _ => true,
        };
        let name = Named(kind, word);
        if needs_capability {
            self.require_capability(format_args!("{name}"), &value.required_capabilities())?;
        }
        self.require_version(format_args!("{name}"), arrival(&value), &value.required_extensions())
    }

    #[inline]
    pub(super) fn require_capability(&self, what: std::fmt::Arguments<'_>, any_of: &[Capability]) -> Checked {
        ensure!(
            any_of.is_empty() || self.features.has_any(any_of),
            "{what} needs the capability {}",
            any_of.iter().map(|capability| format!("{capability:?}")).collect::<Vec<_>>().join(" or ")
        );
        Ok(())
    }

    pub(super) fn require_named_capability(&self, what: std::fmt::Arguments<'_>, any_of: &[&str]) -> Checked {
        let is_enabled = any_of.is_empty() || any_of.iter().any(|name| self.features.has_named(name));
        ensure!(is_enabled, "{what} needs the capability {}", any_of.join(" or "));
        Ok(())
    }

    fn require_version(
        &self,
        what: std::fmt::Arguments<'_>,
        arrival: Option<u8>,
        extensions: &[&str],
    ) -> Checked {
        let is_core = arrival.map_or(extensions.is_empty(), |minor| self.features.is_at_least(minor));
        if is_core || extensions.iter().any(|name| self.has_extension(name)) {
            return Ok(());
        }
        let version = arrival.map(|minor| format!("SPIR-V 1.{minor}"));
        let ways: Vec<&str> = version.as_deref().into_iter().chain(extensions.iter().copied()).collect();
        fail!("{what} needs {}", ways.join(" or "))
    }
}
