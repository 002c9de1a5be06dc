//! Extended instruction sets. An instruction's number means nothing without its set.

use rspirv::grammar::{self as tables, ExtInstOp, ExtendedInstruction, InstructionTable, LogicalOperand};

use super::{Shape, base, layout, newer};

/// An extended instruction set, as named by `OpExtInstImport`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExtSet {
    /// `GLSL.std.450`
    Glsl,
    /// `OpenCL.std`
    OpenCl,
    /// `DebugInfo`
    DebugInfo,
    /// `OpenCL.DebugInfo.100`
    OpenClDebugInfo,
    /// `NonSemantic.Shader.DebugInfo.100` and its later revisions
    ShaderDebugInfo,
    /// `NonSemantic.DebugPrintf`
    DebugPrintf,
    /// `NonSemantic.DebugBreak`
    DebugBreak,
    /// `NonSemantic.ClspvReflection`, in any revision
    ClspvReflection,
    /// `NonSemantic.VkspReflection`, in any revision
    VkspReflection,
    /// `SPV_AMD_gcn_shader`
    AmdGcnShader,
    /// `SPV_AMD_shader_ballot`
    AmdShaderBallot,
    /// `SPV_AMD_shader_explicit_vertex_parameter`
    AmdExplicitVertexParameter,
    /// `SPV_AMD_shader_trinary_minmax`
    AmdTrinaryMinMax,
    /// `Arm.MotionEngine.100`
    ArmMotionEngine,
    /// `TOSA.001000.1`
    Tosa,
    /// Any other set whose name starts with `NonSemantic.`; its operands are all ids.
    OtherNonSemantic,
    /// A set that we know nothing about.
    Unknown,
}

/// The grammar of one extended instruction.
pub(crate) type ExtInfo = ExtendedInstruction<'static>;

impl ExtSet {
    /// The set that `OpExtInstImport` names with `name`.
    pub(crate) fn from_name(name: &str) -> Self {
        match name {
            "GLSL.std.450" => Self::Glsl,
            "OpenCL.std" => Self::OpenCl,
            "DebugInfo" => Self::DebugInfo,
            "OpenCL.DebugInfo.100" => Self::OpenClDebugInfo,
            "NonSemantic.DebugPrintf" => Self::DebugPrintf,
            "NonSemantic.DebugBreak" => Self::DebugBreak,
            "SPV_AMD_gcn_shader" => Self::AmdGcnShader,
            "SPV_AMD_shader_ballot" => Self::AmdShaderBallot,
            "SPV_AMD_shader_explicit_vertex_parameter" => Self::AmdExplicitVertexParameter,
            "SPV_AMD_shader_trinary_minmax" => Self::AmdTrinaryMinMax,
            "Arm.MotionEngine.100" => Self::ArmMotionEngine,
            "TOSA.001000.1" => Self::Tosa,
            _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => Self::ShaderDebugInfo,
            _ if name.starts_with("NonSemantic.ClspvReflection.") => Self::ClspvReflection,
            _ if name.starts_with("NonSemantic.VkspReflection") => Self::VkspReflection,
            _ if name.starts_with("NonSemantic.") => Self::OtherNonSemantic,
            _ => Self::Unknown,
        }
    }

    /// Whether the set falls under SPV_KHR_non_semantic_info, so that every operand is an id.
    pub(crate) fn is_non_semantic(self) -> bool {
        use ExtSet::*;
        matches!(
            self,
            ShaderDebugInfo | DebugPrintf | DebugBreak | ClspvReflection | VkspReflection | OtherNonSemantic
        )
    }

    /// Whether this is one of the three debug information sets, which share their numbers.
    pub(crate) fn is_debug_info(self) -> bool {
        matches!(self, Self::DebugInfo | Self::OpenClDebugInfo | Self::ShaderDebugInfo)
    }

    fn table(self) -> Option<&'static InstructionTable<ExtInstOp>> {
        Some(match self {
            Self::Glsl => &tables::GLSL_STD_450_INSTRUCTION_TABLE,
            Self::OpenCl => &tables::OPENCL_STD_100_INSTRUCTION_TABLE,
            Self::DebugInfo => &tables::DEBUGINFO_INSTRUCTION_TABLE,
            Self::OpenClDebugInfo => &tables::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE,
            Self::ShaderDebugInfo => &tables::NONSEMANTIC_SHADER_DEBUGINFO_100_INSTRUCTION_TABLE,
            Self::DebugPrintf => &tables::NONSEMANTIC_DEBUGPRINTF_INSTRUCTION_TABLE,
            Self::DebugBreak => &tables::NONSEMANTIC_DEBUGBREAK_INSTRUCTION_TABLE,
            Self::ClspvReflection => &tables::NONSEMANTIC_CLSPVREFLECTION_INSTRUCTION_TABLE,
            Self::VkspReflection => &tables::NONSEMANTIC_VKSPREFLECTION_INSTRUCTION_TABLE,
            Self::AmdGcnShader => &tables::SPV_AMD_GCN_SHADER_INSTRUCTION_TABLE,
            Self::AmdShaderBallot => &tables::SPV_AMD_SHADER_BALLOT_INSTRUCTION_TABLE,
            Self::AmdExplicitVertexParameter => {
                &tables::SPV_AMD_SHADER_EXPLICIT_VERTEX_PARAMETER_INSTRUCTION_TABLE
            }
            Self::AmdTrinaryMinMax => &tables::SPV_AMD_SHADER_TRINARY_MINMAX_INSTRUCTION_TABLE,
            Self::ArmMotionEngine => &tables::ARM_MOTION_ENGINE_100_INSTRUCTION_TABLE,
            Self::Tosa => &tables::TOSA_001000_1_INSTRUCTION_TABLE,
            Self::OtherNonSemantic | Self::Unknown => return None,
        })
    }

    /// Every instruction that we know in this set.
    pub(crate) fn instructions(self) -> impl Iterator<Item = &'static ExtInfo> {
        self.table().into_iter().flat_map(InstructionTable::iter)
    }

    /// The grammar of instruction `number`, if we know it.
    pub(crate) fn instruction(self, number: u32) -> Option<&'static ExtInfo> {
        self.table()?.lookup_opcode(number)
    }

    /// The number and the name of every instruction that we know in this set.
    pub(crate) fn names(self) -> impl Iterator<Item = (u32, &'static str)> {
        let newer = newer::DEBUG_INSTRUCTIONS.into_iter().filter(move |_| self == Self::ShaderDebugInfo);
        self.instructions().map(|info| (info.opcode.into(), info.opname)).chain(newer)
    }

    /// The shape of an `OpExtInst` with instruction `number`, in the sets that are frequent.
    #[inline]
    pub(super) fn shape(self, number: u32) -> Option<&'static Shape> {
        static GLSL: [Option<Shape>; count(base::GLSL)] = shapes(base::GLSL);
        static OPENCL: [Option<Shape>; count(base::OPENCL)] = shapes(base::OPENCL);
        static NON_SEMANTIC: Shape = Shape::with_parameters(1, layout::IDS);
        match self {
            Self::Glsl => GLSL.get(number as usize)?.as_ref(),
            Self::OpenCl => OPENCL.get(number as usize)?.as_ref(),
            _ => self.is_non_semantic().then_some(&NON_SEMANTIC),
        }
    }
}

/// The number and the operands of each instruction of a set.
type Instructions = [(usize, &'static [LogicalOperand])];

/// One more than the highest number.
const fn count(mut instructions: &Instructions) -> usize {
    let mut count = 0;
    while let [(number, _), rest @ ..] = instructions {
        (count, instructions) = (if *number < count { count } else { *number + 1 }, rest);
    }
    count
}

const fn shapes<const COUNT: usize>(mut instructions: &Instructions) -> [Option<Shape>; COUNT] {
    let mut shapes = [None; COUNT];
    while let [(number, operands), rest @ ..] = instructions {
        shapes[*number] = Some(Shape::with_parameters(1, operands));
        instructions = rest;
    }
    shapes
}
