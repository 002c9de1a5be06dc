//! What a module may contain, given its capabilities, extensions, version and environment.
//!
//! The validator enforces these answers, and passes ask for them before they make an instruction.

use smallvec::SmallVec;
use spirv::{Capability, Op};

use super::target::{Api, Options, TargetEnv};
use crate::grammar::enumerants::{self, ENUMERANT_LIMIT};
use crate::grammar::{self, Section};
use crate::ir::{FloatFormat, Id, Module, Type, Version};

bitflags::bitflags! {
    /// The extensions that allow something without a capability.
    #[derive(Clone, Copy, Debug, Default)]
    struct Vendor: u8 {
        const INT16 = 1;
        const HALF_FLOAT = 1 << 1;
        const BALLOT = 1 << 2;
    }
}

const VENDOR_EXTENSIONS: [(&str, Vendor); 4] = [
    ("SPV_AMD_gpu_shader_int16", Vendor::INT16),
    ("SPV_AMD_gpu_shader_half_float", Vendor::HALF_FLOAT),
    ("SPV_AMD_gpu_shader_half_float_fetch", Vendor::HALF_FLOAT),
    ("SPV_AMD_shader_ballot", Vendor::BALLOT),
];

/// What a module may contain. It stays true while no capability or extension is added or removed.
#[derive(Clone, Debug)]
pub struct Features {
    /// Of the capabilities that are declared or implied, a bit for each with a low number, as the core ones have.
    low: u128,
    /// The numbers of the others, rising.
    high: SmallVec<[u32; 8]>,
    vendor: Vendor,
    version: Version,
    options: Options,
}

impl Features {
    /// The features of `module` under the default [`Options`].
    pub fn new(module: &Module) -> Self {
        Self::with_options(module, &Options::default())
    }

    /// The features of `module` in an environment.
    pub fn with_options(module: &Module, options: &Options) -> Self {
        let mut features = Features {
            low: 0,
            high: SmallVec::new(),
            vendor: Vendor::empty(),
            version: module.version(),
            options: *options,
        };
        for inst in module.insts_in(Section::Capabilities).filter(|inst| inst.op() != Op::Nop) {
            features.enable(inst.word(usize::from(inst.op() == Op::ConditionalCapabilityINTEL)));
        }
        for inst in module.insts_in(Section::Extensions).filter(|inst| inst.op() == Op::Extension) {
            for (name, vendor) in VENDOR_EXTENSIONS {
                if grammar::string_bytes(inst.operands()).eq(name.bytes()) {
                    features.vendor |= vendor;
                }
            }
        }
        features
    }

    fn enable(&mut self, capability: u32) {
        if capability < ENUMERANT_LIMIT && !self.has_number(capability) {
            match 1u128.checked_shl(capability) {
                Some(bit) => self.low |= bit,
                None => self.high.insert(self.high.partition_point(|&it| it < capability), capability),
            }
            enumerants::implied(capability).for_each(|implied| self.enable(implied));
        }
    }

    /// Whether the module declares `capability`, or another that implies it.
    #[inline]
    pub fn has(&self, capability: Capability) -> bool {
        self.has_number(capability as u32)
    }

    /// The same by the capability's name, which serves for those that [`Capability`] lacks too.
    pub(crate) fn has_named(&self, name: &str) -> bool {
        grammar::names::enumerant(grammar::Kind::Capability, name)
            .is_some_and(|number| self.has_number(number))
    }

    #[inline]
    fn has_number(&self, capability: u32) -> bool {
        match 1u128.checked_shl(capability) {
            Some(bit) => self.low & bit != 0,
            None => self.high.binary_search(&capability).is_ok(),
        }
    }

    #[inline]
    pub(crate) fn has_any(&self, capabilities: &[Capability]) -> bool {
        capabilities.iter().any(|&capability| self.has(capability))
    }

    /// The environment and the options that were given.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether the module is of SPIR-V 1.`minor` or later.
    #[inline]
    pub(crate) fn is_at_least(&self, minor: u8) -> bool {
        self.version >= Version::new(1, minor)
    }

    #[inline]
    pub(crate) fn is_vulkan(&self) -> bool {
        self.options.target_env.api() == Api::Vulkan
    }

    /// Whether the rules for shaders apply, among them structured control flow (§2.16.2).
    #[inline]
    pub fn is_shader(&self) -> bool {
        self.has(Capability::Shader)
    }

    /// Whether an integer type of `width` bits may be declared.
    pub fn may_declare_int(&self, width: u32) -> bool {
        use Capability::*;
        match width {
            8 => self.has_any(&[
                Int8,
                StorageBuffer8BitAccess,
                StoragePushConstant8,
                WorkgroupMemoryExplicitLayout8BitAccessKHR,
            ]),
            16 => self.has(Int16) || self.has_16_bit_storage() || self.vendor.contains(Vendor::INT16),
            32 => true,
            64 => self.has(Int64),
            _ => self.has(ArbitraryPrecisionIntegersALTERA) || width == 4 && self.has(Int4TypeINTEL),
        }
    }

    /// Whether a float type of this format may be declared.
    pub fn may_declare_float(&self, format: FloatFormat) -> bool {
        use Capability::*;
        match format {
            FloatFormat::F16 => {
                self.has_any(&[Float16, Float16Buffer])
                    || self.has_16_bit_storage()
                    || self.vendor.contains(Vendor::HALF_FLOAT)
            }
            FloatFormat::F32 => true,
            FloatFormat::F64 => self.has(Float64),
            FloatFormat::BF16 => self.has(BFloat16TypeKHR),
            FloatFormat::E4M3 | FloatFormat::E5M2 => self.has(Float8EXT),
        }
    }

    fn has_16_bit_storage(&self) -> bool {
        use Capability::*;
        self.has_any(&[
            StorageBuffer16BitAccess,
            StoragePushConstant16,
            StorageInputOutput16,
            WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ])
    }

    /// Whether a shader may only load, store, copy and widen or narrow values of the scalar type
    /// `ty`, and may have no constant or `OpUndef` of it (§2.16.1).
    #[inline]
    pub fn is_limited_use(&self, ty: Type<'_>) -> bool {
        self.is_only_for_storage(ty) && self.is_shader()
    }

    /// Whether `ty` is a narrow scalar without the capability to compute with it.
    #[inline]
    pub(crate) fn is_only_for_storage(&self, ty: Type<'_>) -> bool {
        match ty {
            Type::Int { width: 8, .. } => !self.has(Capability::Int8),
            Type::Int { width: 16, .. } => !self.has(Capability::Int16),
            Type::Float(FloatFormat::F16) => !self.has(Capability::Float16),
            _ => false,
        }
    }

    /// Whether `ty` is or holds a scalar of [limited use](Self::is_limited_use). Pointers are not
    /// followed.
    #[inline]
    pub(crate) fn contains_limited_use_type(&self, module: &Module, ty: Id) -> bool {
        let is_limited = |part| self.is_limited_use(module.ty(part));
        match module.def(ty) {
            vector if vector.op() == Op::TypeVector => is_limited(vector.id(0)),
            _ => module.contains_type(ty, false, is_limited),
        }
    }

    /// Whether a conversion may have an `FPRoundingMode`: anywhere in a kernel, and in a shader on
    /// the way to 16-bit storage (§2.16.2).
    pub fn free_fp_rounding_mode(&self) -> bool {
        self.has(Capability::Kernel) || self.has_16_bit_storage()
    }

    /// Whether logical pointers, at least those into storage buffers, may be selected, merged by a
    /// phi, stored and returned.
    pub fn variable_pointers(&self) -> bool {
        self.has(Capability::VariablePointersStorageBuffer)
    }

    /// Whether the group operations `Reduce`, `InclusiveScan` and `ExclusiveScan` may be used.
    pub fn group_reduce_and_scans(&self) -> bool {
        use Capability::*;
        self.has_any(&[Kernel, GroupNonUniformArithmetic, GroupNonUniformBallot])
            || self.vendor.contains(Vendor::BALLOT)
    }

    /// Whether `OpSelect` may choose between composites, vectors included, on a scalar condition.
    pub fn select_between_composites(&self) -> bool {
        self.is_at_least(4)
    }

    /// Whether `OpCopyMemory` and `OpCopyMemorySized` may have a second memory-operand mask.
    pub fn two_memory_operands(&self) -> bool {
        self.is_at_least(4)
    }

    /// Whether `NonWritable` may decorate `Function` and `Private` variables.
    pub fn non_writable_function_and_private(&self) -> bool {
        self.is_at_least(4)
    }

    /// Whether the `LocalSizeId` execution mode may be used.
    pub fn local_size_id(&self) -> bool {
        let by_environment = !self.is_vulkan() || self.options.target_env >= TargetEnv::Vulkan1_3;
        by_environment || self.options.allow_local_size_id
    }

    /// Whether a vector in a block need only be aligned as its component is.
    pub fn relaxed_block_layout(&self) -> bool {
        self.options.relax_block_layout || self.is_vulkan() && self.options.target_env >= TargetEnv::Vulkan1_1
    }

    /// Whether `OpSpecConstantOp` may hold the opcode `op` (§3.3.7).
    pub fn allows_spec_constant_op(&self, op: Op) -> bool {
        use Op::*;
        match op {
            SConvert
            | FConvert
            | SNegate
            | Not
            | IAdd
            | ISub
            | IMul
            | UDiv
            | SDiv
            | UMod
            | SRem
            | SMod
            | ShiftRightLogical
            | ShiftRightArithmetic
            | ShiftLeftLogical
            | BitwiseOr
            | BitwiseXor
            | BitwiseAnd
            | VectorShuffle
            | CompositeExtract
            | CompositeInsert
            | CooperativeMatrixLengthNV
            | CooperativeMatrixLengthKHR => true,
            LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot | Select => true,
            _ if crate::grammar::facts(op).contains(crate::grammar::Facts::INTEGER_COMPARISON) => true,
            UConvert => {
                self.is_at_least(4)
                    || self.has(spirv::Capability::Kernel)
                    || self.vendor.contains(Vendor::INT16)
            }
            QuantizeToF16 => self.is_shader(),
            ConvertFToS
            | ConvertSToF
            | ConvertFToU
            | ConvertUToF
            | ConvertPtrToU
            | ConvertUToPtr
            | GenericCastToPtr
            | PtrCastToGeneric
            | Bitcast
            | FNegate
            | FAdd
            | FSub
            | FMul
            | FDiv
            | FRem
            | FMod
            | AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => self.has(spirv::Capability::Kernel),
            _ => false,
        }
    }
}

impl Module {
    /// Whether `ty`, or a type inside it, meets `predicate`. Each type is looked into once.
    pub(crate) fn contains_type(
        &self,
        ty: Id,
        follow_pointers: bool,
        mut predicate: impl FnMut(Id) -> bool,
    ) -> bool {
        let mut pending = smallvec::SmallVec::<[Id; 8]>::from_elem(ty, 1);
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(ty) = pending.pop() {
            if predicate(ty) {
                return true;
            }
            let def = self.def(ty);
            match def.op() {
                Op::TypeVector | Op::TypeMatrix => pending.push(def.id(0)),
                Op::TypePointer | Op::TypeFunction if !follow_pointers => {}
                _ => {
                    let parts = def.ids().filter(|&part| grammar::info(self.def(part).op()).is_type);
                    pending.extend(parts.filter(|&part| seen.insert(part)));
                }
            }
        }
        false
    }
}
