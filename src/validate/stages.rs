//! Which execution models may use an instruction, a storage class or an execution mode.

use spirv::{ExecutionMode, ExecutionModel, Op, StorageClass};

bitflags::bitflags! {
    /// A set of execution models.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Stages: u16 {
        const VERTEX = 1;
        const CONTROL = 1 << 1;
        const EVALUATION = 1 << 2;
        const GEOMETRY = 1 << 3;
        const FRAGMENT = 1 << 4;
        const COMPUTE = 1 << 5;
        const KERNEL = 1 << 6;
        const TASK = 1 << 7;
        const MESH = 1 << 8;
        const GENERATION = 1 << 9;
        const INTERSECTION = 1 << 10;
        const ANY_HIT = 1 << 11;
        const CLOSEST_HIT = 1 << 12;
        const MISS = 1 << 13;
        const CALLABLE = 1 << 14;

        const TESSELLATION = Self::CONTROL.bits() | Self::EVALUATION.bits();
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
            TaskNV | TaskEXT => Self::TASK,
            MeshNV | MeshEXT => Self::MESH,
            RayGenerationKHR => Self::GENERATION,
            IntersectionKHR => Self::INTERSECTION,
            AnyHitKHR => Self::ANY_HIT,
            ClosestHitKHR => Self::CLOSEST_HIT,
            MissKHR => Self::MISS,
            CallableKHR => Self::CALLABLE,
        }
    }

    #[inline]
    pub fn of_opcode(op: Op) -> Self {
        use Op::*;
        match op {
            Kill
            | TerminateInvocation
            | DemoteToHelperInvocation
            | IsHelperInvocationEXT
            | BeginInvocationInterlockEXT
            | EndInvocationInterlockEXT => Self::FRAGMENT,
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => Self::GEOMETRY,
            EmitMeshTasksEXT => Self::TASK,
            SetMeshOutputsEXT => Self::MESH,
            TraceRayKHR => Self::TRACING,
            ExecuteCallableKHR => Self::TRACING | Self::CALLABLE,
            ReportIntersectionKHR => Self::INTERSECTION,
            IgnoreIntersectionKHR | TerminateRayKHR => Self::ANY_HIT,
            _ if (DPdx..=FwidthCoarse).contains(&op) || super::images::has_implicit_lod(op) => {
                Self::FRAGMENT | Self::WORKGROUP
            }
            _ => Self::all(),
        }
    }

    pub fn of_storage_class(class: StorageClass, is_vulkan: bool) -> Self {
        use StorageClass::*;
        match class {
            Workgroup if is_vulkan => Self::WORKGROUP,
            Output if is_vulkan => !(Self::COMPUTE | Self::RAY),
            RayPayloadKHR => Self::TRACING,
            IncomingRayPayloadKHR => Self::ANY_HIT | Self::CLOSEST_HIT | Self::MISS,
            HitAttributeKHR => Self::HIT,
            CallableDataKHR => Self::TRACING | Self::CALLABLE,
            IncomingCallableDataKHR => Self::CALLABLE,
            ShaderRecordBufferKHR => Self::RAY,
            TaskPayloadWorkgroupEXT => Self::TASK | Self::MESH,
            _ => Self::all(),
        }
    }

    pub fn of_mode(mode: ExecutionMode) -> Self {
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
            PixelCenterInteger | OriginUpperLeft | OriginLowerLeft | EarlyFragmentTests | DepthReplacing
            | DepthGreater | DepthLess | DepthUnchanged => Self::FRAGMENT,
            _ if (PixelInterlockOrderedEXT..=ShadingRateInterlockUnorderedEXT).contains(&mode) => {
                Self::FRAGMENT
            }
            LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff => Self::KERNEL,
            LocalSize | LocalSizeId => Self::KERNEL | Self::WORKGROUP,
            _ => Self::all(),
        }
    }
}
