//! Which execution models may use an instruction, a storage class or an execution mode.

use spirv::{ExecutionMode, ExecutionModel, Op, StorageClass};

use super::limits::Traits;

bitflags::bitflags! {
    /// A set of execution models.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Stages: u32 {
        const VERTEX = 1;
        const CONTROL = 1 << 1;
        const EVALUATION = 1 << 2;
        const GEOMETRY = 1 << 3;
        const FRAGMENT = 1 << 4;
        const COMPUTE = 1 << 5;
        const KERNEL = 1 << 6;
        const TASK_EXT = 1 << 7;
        const MESH_EXT = 1 << 8;
        const GENERATION = 1 << 9;
        const INTERSECTION = 1 << 10;
        const ANY_HIT = 1 << 11;
        const CLOSEST_HIT = 1 << 12;
        const MISS = 1 << 13;
        const CALLABLE = 1 << 14;
        const TASK_NV = 1 << 15;
        const MESH_NV = 1 << 16;

        const TASK = Self::TASK_EXT.bits() | Self::TASK_NV.bits();
        const MESH = Self::MESH_EXT.bits() | Self::MESH_NV.bits();
        const TESSELLATION = Self::CONTROL.bits() | Self::EVALUATION.bits();
        /// Those whose inputs and outputs have locations that must not overlap.
        const GRAPHICS = Self::VERTEX.bits() | Self::TESSELLATION.bits() | Self::GEOMETRY.bits() | Self::FRAGMENT.bits();
        const WORKGROUP = Self::COMPUTE.bits() | Self::TASK.bits() | Self::MESH.bits();
        const HIT = Self::INTERSECTION.bits() | Self::ANY_HIT.bits() | Self::CLOSEST_HIT.bits();
        /// Those that may trace a ray.
        const TRACING = Self::GENERATION.bits() | Self::CLOSEST_HIT.bits() | Self::MISS.bits();
        const RAY = Self::HIT.bits() | Self::TRACING.bits() | Self::CALLABLE.bits();
    }
}

impl Stages {
    pub fn of_model(model: ExecutionModel) -> Self {
        use ExecutionModel::*;
        match model {
            Vertex => Self::VERTEX,
            TessellationControl => Self::CONTROL,
            TessellationEvaluation => Self::EVALUATION,
            Geometry => Self::GEOMETRY,
            Fragment => Self::FRAGMENT,
            GLCompute => Self::COMPUTE,
            Kernel => Self::KERNEL,
            TaskEXT => Self::TASK_EXT,
            MeshEXT => Self::MESH_EXT,
            TaskNV => Self::TASK_NV,
            MeshNV => Self::MESH_NV,
            RayGenerationKHR => Self::GENERATION,
            IntersectionKHR => Self::INTERSECTION,
            AnyHitKHR => Self::ANY_HIT,
            ClosestHitKHR => Self::CLOSEST_HIT,
            MissKHR => Self::MISS,
            CallableKHR => Self::CALLABLE,
        }
    }

    /// The stages that have `op`, and what it needs of their execution modes.
    pub fn of_opcode(op: Op) -> (Self, Traits) {
        use Op::*;
        let derivatives = Self::FRAGMENT | Self::COMPUTE | Self::TASK_EXT | Self::MESH_EXT;
        let stages = match op {
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {
                return (Self::FRAGMENT, Traits::INTERLOCK);
            }
            _ if super::images::has_implicit_lod(op) => return (derivatives, Traits::DERIVATIVES),
            _ if (DPdx..=FwidthCoarse).contains(&op) => derivatives,
            Kill
            | TerminateInvocation
            | DemoteToHelperInvocation
            | IsHelperInvocationEXT
            | ColorAttachmentReadEXT
            | DepthAttachmentReadEXT
            | StencilAttachmentReadEXT => Self::FRAGMENT,
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => Self::GEOMETRY,
            ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => Self::COMPUTE | Self::KERNEL,
            EmitMeshTasksEXT => Self::TASK_EXT,
            SetMeshOutputsEXT => Self::MESH_EXT,
            TraceRayKHR => Self::TRACING,
            ExecuteCallableKHR => Self::TRACING | Self::CALLABLE,
            ReportIntersectionKHR => Self::INTERSECTION,
            IgnoreIntersectionKHR | TerminateRayKHR => Self::ANY_HIT,
            ReorderThreadWithHitObjectNV
            | ReorderThreadWithHintNV
            | ReorderThreadWithHitObjectEXT
            | ReorderThreadWithHintEXT
            | HitObjectReorderExecuteShaderEXT
            | HitObjectTraceReorderExecuteEXT
            | HitObjectTraceMotionReorderExecuteEXT => Self::GENERATION,
            _ if (HitObjectRecordHitMotionNV..=HitObjectIsMissNV).contains(&op)
                || (HitObjectRecordFromQueryEXT..=HitObjectGetRayTMaxEXT).contains(&op)
                || (HitObjectGetRayTMinEXT..=HitObjectIsMissEXT).contains(&op) =>
            {
                Self::TRACING
            }
            _ => Self::all(),
        };
        (stages, Traits::empty())
    }

    pub fn of_storage_class(class: StorageClass, is_vulkan: bool) -> Self {
        use StorageClass::*;
        match class {
            Workgroup if is_vulkan => Self::WORKGROUP,
            Output if is_vulkan => !(Self::COMPUTE | Self::RAY),
            RayPayloadKHR | HitObjectAttributeNV | HitObjectAttributeEXT => Self::TRACING,
            TileImageEXT => Self::FRAGMENT,
            IncomingRayPayloadKHR => Self::ANY_HIT | Self::CLOSEST_HIT | Self::MISS,
            HitAttributeKHR => Self::HIT,
            CallableDataKHR => Self::TRACING | Self::CALLABLE,
            IncomingCallableDataKHR => Self::CALLABLE,
            ShaderRecordBufferKHR => Self::RAY,
            TaskPayloadWorkgroupEXT => Self::TASK_EXT | Self::MESH_EXT,
            _ => Self::all(),
        }
    }

    pub fn of_mode(mode: ExecutionMode, is_vulkan: bool) -> Self {
        use ExecutionMode::*;
        match mode {
            Invocations
            | InputPoints
            | InputLines
            | InputLinesAdjacency
            | InputTrianglesAdjacency
            | OutputLineStrip
            | OutputTriangleStrip => Self::GEOMETRY,
            OutputPoints => Self::GEOMETRY | Self::MESH,
            SpacingEqual
            | SpacingFractionalEven
            | SpacingFractionalOdd
            | VertexOrderCw
            | VertexOrderCcw
            | PointMode
            | Quads
            | Isolines => Self::TESSELLATION,
            Triangles => Self::GEOMETRY | Self::TESSELLATION,
            OutputVertices => Self::GEOMETRY | Self::TESSELLATION | Self::MESH,
            OutputLinesEXT | OutputTrianglesEXT | OutputPrimitivesEXT => Self::MESH,
            PixelCenterInteger
            | OriginUpperLeft
            | OriginLowerLeft
            | EarlyFragmentTests
            | DepthReplacing
            | DepthGreater
            | DepthLess
            | DepthUnchanged
            | PostDepthCoverage
            | NonCoherentColorAttachmentReadEXT
            | NonCoherentDepthAttachmentReadEXT
            | NonCoherentStencilAttachmentReadEXT
            | EarlyAndLateFragmentTestsAMD
            | StencilRefReplacingEXT
            | RequireFullQuadsKHR => Self::FRAGMENT,
            QuadDerivativesKHR => Self::FRAGMENT | Self::COMPUTE,
            TileShadingRateQCOM if is_vulkan => Self::COMPUTE,
            NonCoherentTileAttachmentReadQCOM if is_vulkan => Self::FRAGMENT,
            _ if (PixelInterlockOrderedEXT..=ShadingRateInterlockUnorderedEXT).contains(&mode)
                || (StencilRefUnchangedFrontAMD..=StencilRefLessBackAMD).contains(&mode) =>
            {
                Self::FRAGMENT
            }
            LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => Self::KERNEL,
            LocalSize | LocalSizeId => Self::KERNEL | Self::WORKGROUP,
            _ => Self::all(),
        }
    }
}

/// Whether `op` compares the values of neighbouring invocations.
pub(crate) fn takes_derivatives(op: Op) -> bool {
    super::images::has_implicit_lod(op) || (Op::DPdx..=Op::FwidthCoarse).contains(&op)
}
