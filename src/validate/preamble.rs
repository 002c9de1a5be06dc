//! The header, the order of sections, and the instructions before the types (§2.3, §2.4).

use spirv::{AddressingModel, Capability, MemoryModel, Op};

use super::checker::Checker;
use super::error::{Checked, at};
use super::ids::Sites;
use crate::analysis::{Api, TargetEnv};
use crate::grammar::{self, Section};
use crate::ir::{ExtSet, Id, Inst, InstId, Type};

impl Checker<'_> {
    pub(super) fn check_preamble(&self, sites: &Sites) -> Checked {
        let (version, env) = (self.module.version(), self.features.options().target_env);
        ensure!(
            version <= env.version(),
            "{env} takes SPIR-V up to {}, but this is {version}",
            env.version()
        );
        ensure!(version.0 & 0xff == 0, "the low byte of the version must be zero");
        ensure!(self.module.bound() <= Id::MAX_BOUND, "the id bound is above the limit of {}", Id::MAX_BOUND);
        let models = self.module.insts_in(Section::MemoryModel).filter(|inst| inst.op() == Op::MemoryModel);
        ensure!(models.count() == 1, "a module must have exactly one OpMemoryModel");
        self.check_section_order()?;
        let modes = self
            .module
            .insts_in(Section::MemoryModel)
            .filter(|inst| inst.op() == Op::SamplerImageAddressingModeNV);
        ensure!(
            modes.count() == usize::from(self.features.has(Capability::BindlessTextureNV)),
            "the capability BindlessTextureNV goes with exactly one OpSamplerImageAddressingModeNV"
        );
        ensure!(
            !(self.features.is_shader() && self.module.declares(Capability::CooperativeMatrixKHR))
                || self.features.has(Capability::VulkanMemoryModel),
            "in a shader, the capability CooperativeMatrixKHR needs VulkanMemoryModel"
        );
        let mut previous = Op::Nop;
        for &handle in self.module.sections[..Section::Globals as usize].iter().flatten() {
            let inst = self.module.inst(handle);
            let before = std::mem::replace(&mut previous, inst.op());
            if self.is_excused(inst) {
                continue;
            }
            at(handle, || {
                self.check_requirements(inst)?;
                self.check_global_ids(sites, inst, handle)?;
                match inst.op() {
                    Op::Name | Op::Decorate | Op::MemberDecorate => Ok(()),
                    _ => self.check_preamble_instruction(inst, before),
                }
            })?;
        }
        Ok(())
    }

    /// Checks the instructions between functions and between blocks.
    pub(super) fn check_strays(&self, sites: &Sites) -> Checked {
        // Those before a function or a block that a pass has removed are not written.
        let has_graphs = self.features.has(Capability::GraphARM);
        for &handle in self.module.strays.values().flatten().filter(|&&handle| sites.place(handle) != 0) {
            let inst = self.module.inst(handle);
            if self.is_excused(inst) {
                continue;
            }
            at(handle, || {
                self.check_requirements(inst)?;
                self.check_global_ids(sites, inst, handle)?;
                match inst.op() {
                    Op::ExtInst | Op::ExtInstWithForwardRefsKHR if !has_graphs => {
                        self.check_extended_outside_block(inst)?;
                        self.check_stray_place(inst, sites.is_in_function(handle))
                    }
                    Op::Line => self.check_operation(inst.into()),
                    Op::CompositeExtract => self
                        .require_capability(format_args!("code outside functions"), &[Capability::GraphARM]),
                    _ => Ok(()),
                }
            })?;
        }
        Ok(())
    }

    /// Checks where an extended instruction stands that is in no block.
    fn check_stray_place(&self, inst: Inst<'_>, is_in_function: bool) -> Checked {
        let set = self.module.ext_set(inst.id(0));
        if !set.is_debug_info() {
            ensure!(!is_in_function, "in a function, a non-semantic instruction must be in a block");
        } else if super::debug_info::is_local(inst.word(1)) {
            ensure!(is_in_function, "the instruction must be in a function");
        } else {
            ensure!(
                set.instruction(inst.word(1)).is_none(),
                "the instruction must stand among the types and constants"
            );
        }
        Ok(())
    }

    /// The reader files each instruction in its section, but handles keep the order of the input.
    fn check_section_order(&self) -> Checked {
        let mut latest = InstId::NONE;
        for section in &self.module.sections {
            // Alias scopes come before the decorations that name them.
            let is_ordered = |inst| {
                !(Op::AliasDomainDeclINTEL..=Op::AliasScopeListDeclINTEL)
                    .contains(&self.module.inst(inst).op())
            };
            let mut read = section
                .iter()
                .copied()
                .filter(|&inst| self.module.word_offset(inst).is_some() && is_ordered(inst));
            if let Some(first) = read.clone().next().filter(|&first| first < latest) {
                let early = grammar::opcode_name(self.module.inst(first).opcode());
                let late = grammar::opcode_name(self.module.inst(latest).opcode());
                return at(first, || fail!("{early} must come after every {late}"));
            }
            latest = read.next_back().unwrap_or(latest);
        }
        Ok(())
    }

    /// `before` is the opcode of the instruction before `inst`.
    fn check_preamble_instruction(&self, inst: Inst<'_>, before: Op) -> Checked {
        match inst.op() {
            Op::Capability => self.check_capability(inst.word(0))?,
            Op::Extension => {
                let name = inst.string(0);
                let needed = match name.as_str() {
                    "SPV_KHR_workgroup_memory_explicit_layout"
                    | "SPV_EXT_mesh_shader"
                    | "SPV_EXT_shader_invocation_reorder"
                    | "SPV_KHR_opacity_micromap"
                    | "SPV_NV_cluster_acceleration_structure"
                    | "SPV_NV_linear_swept_spheres"
                    | "SPV_QCOM_image_processing"
                    | "SPV_QCOM_image_processing2"
                    | "SPV_NV_shader_invocation_reorder" => 4,
                    "SPV_KHR_vulkan_memory_model" | "SPV_QCOM_cooperative_matrix_conversion" => 3,
                    _ => 0,
                };
                ensure!(self.features.is_at_least(needed), "{name} needs SPIR-V 1.{needed}");
            }
            Op::ExtInstImport => {
                let set = self.module.ext_set(inst.result());
                ensure!(set != ExtSet::Unknown, "the extended instruction set is not known");
                if set == ExtSet::ClspvReflection {
                    ensure!(
                        self.revision(inst.result()) >= Some(1),
                        "the name must end in a revision, from 1 on"
                    );
                } else if set == ExtSet::ShaderDebugInfo {
                    ensure!(
                        self.revision(inst.result()) >= Some(100),
                        "the name must end in a revision, from 100 on"
                    );
                }
                ensure!(
                    !set.is_non_semantic()
                        || self.features.is_at_least(6)
                        || self.has_extension("SPV_KHR_non_semantic_info"),
                    "a non-semantic set needs SPIR-V 1.6 or SPV_KHR_non_semantic_info"
                );
            }
            Op::MemoryModel => self.check_memory_model(inst.word(1))?,
            Op::SourceContinued => ensure!(
                matches!(before, Op::Source | Op::SourceContinued),
                "there is no OpSource to continue"
            ),
            Op::SamplerImageAddressingModeNV => {
                ensure!(before == Op::MemoryModel, "the instruction must follow OpMemoryModel");
                ensure!(matches!(inst.word(0), 32 | 64), "the width must be 32 or 64")
            }
            Op::MemberName => self.check_member(inst.id(0), inst.word(1))?,
            _ => {}
        }
        Ok(())
    }

    /// The number that ends the name of an imported set.
    pub(super) fn revision(&self, import: Id) -> Option<u32> {
        self.module.def(import).string(0).rsplit('.').next()?.parse().ok()
    }

    pub(super) fn check_member(&self, ty: Id, member: u32) -> Checked {
        let Type::Struct(members) = self.module.ty(ty) else { fail!("{ty} must be a struct type") };
        ensure!((member as usize) < members.len(), "{ty} has no member {member}");
        Ok(())
    }

    fn check_capability(&self, word: u32) -> Checked {
        use Capability::*;
        let Some(capability) = Capability::from_u32(word) else { return Ok(()) };
        let env = self.features.options().target_env;
        let is_allowed = match (env.api(), capability) {
            (_, Groups) if self.has_extension("SPV_AMD_shader_ballot") => true,
            (Api::Vulkan, Groups) => false,
            (
                Api::Vulkan,
                Addresses | Linkage | Kernel | Vector16 | Float16Buffer | ImageBasic | ImageReadWrite
                | ImageMipmap | Pipes | DeviceEnqueue | LiteralSampler | AtomicStorage | ImageRect
                | SampledRect | GenericPointer | SubgroupDispatch | NamedBarrier | PipeStorage
                | UniformDecoration,
            ) => false,
            (Api::OpenCl, DeviceEnqueue | GenericPointer | Groups | Pipes) => env >= TargetEnv::OpenCl2_0,
            (Api::OpenCl, LiteralSampler | Sampled1D | Image1D | SampledBuffer | ImageBuffer) => {
                self.features.has(ImageBasic)
            }
            (
                Api::OpenCl,
                NamedBarrier | Matrix | Shader | UniformDecoration | ShaderLayer | ShaderViewportIndex,
            ) => false,
            // The other capabilities of SPIR-V 1.0 are for graphics.
            (Api::OpenCl, _) if capability <= MultiViewport => {
                matches!(
                    capability,
                    Addresses
                        | Linkage
                        | Kernel
                        | Vector16
                        | Float16Buffer
                        | Float16
                        | Float64
                        | Int64
                        | Int64Atomics
                        | Int16
                        | Int8
                        | ImageBasic
                        | ImageReadWrite
                        | ImageMipmap
                )
            }
            _ => true,
        };
        ensure!(is_allowed, "{env} does not have the capability {capability:?}");
        Ok(())
    }

    fn check_memory_model(&self, model: u32) -> Checked {
        ensure!(
            model == MemoryModel::Vulkan as u32 || !self.features.has(Capability::VulkanMemoryModel),
            "the VulkanMemoryModel capability needs the Vulkan memory model"
        );
        let is_physical =
            matches!(self.addressing, AddressingModel::Physical32 | AddressingModel::Physical64);
        match self.features.options().target_env.api() {
            Api::Vulkan => {
                ensure!(!is_physical, "Vulkan needs Logical or PhysicalStorageBuffer64 addressing")
            }
            Api::OpenCl => ensure!(
                is_physical && model == MemoryModel::OpenCL as u32,
                "OpenCL needs Physical32 or Physical64 addressing and the OpenCL memory model"
            ),
            Api::Universal | Api::OpenGl => {}
        }
        Ok(())
    }
}
