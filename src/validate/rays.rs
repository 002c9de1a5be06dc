//! The signatures of ray tracing, ray queries and hit objects (SPV_KHR_ray_tracing,
//! SPV_KHR_ray_query, SPV_EXT_shader_invocation_reorder and their NV relatives).

use spirv::{Op, StorageClass};

use super::pattern::*;

const SCENE: Pattern = declared_by(Op::TypeAccelerationStructureKHR);
const QUERY: Pattern = declared_by(Op::TypeRayQueryKHR).pointer();
const INTERSECTION: Pattern = INT32.constant();
const HIT: Pattern = declared_by(Op::TypeHitObjectEXT).pointer();
const HIT_NV: Pattern = declared_by(Op::TypeHitObjectNV).pointer();
const PAYLOAD: Pattern = ANY.variable_in(&[StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR]);
const DATA: Pattern =
    ANY.variable_in(&[StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR]);
const ATTRIBUTES: Pattern =
    ANY.variable_in(&[StorageClass::HitObjectAttributeEXT, StorageClass::HitObjectAttributeNV]);
const I: Pattern = INT32;
const U: Pattern = UINT32;
const F: Pattern = FLOAT32;

pub(super) fn signature(op: Op) -> Option<&'static Signature> {
    use Op::*;
    signatures! { op, else None;
        TraceRayKHR => ANY, [SCENE, I, I, I, I, I, VEC3, F, VEC3, F, PAYLOAD];
        ConvertUToAccelerationStructureKHR => SCENE, [UINTS];
        ExecuteCallableKHR => ANY, [U, DATA];
        ReportIntersectionKHR => BOOL, [F, U];

        RayQueryInitializeKHR => ANY, [QUERY, SCENE, I, I, VEC3, F, VEC3, F];
        RayQueryTerminateKHR | RayQueryConfirmIntersectionKHR | RayQueryGenerateIntersectionKHR => ANY, [QUERY, F];
        RayQueryProceedKHR | RayQueryGetIntersectionFrontFaceKHR | RayQueryGetIntersectionCandidateAABBOpaqueKHR
        | RayQueryIsSphereHitNV | RayQueryIsLSSHitNV => BOOL, [QUERY, INTERSECTION];
        RayQueryGetRayTMinKHR | RayQueryGetIntersectionTKHR | RayQueryGetIntersectionSphereRadiusNV
        | RayQueryGetIntersectionLSSHitValueNV => F, [QUERY, INTERSECTION];
        RayQueryGetRayFlagsKHR | RayQueryGetIntersectionTypeKHR | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR
        | RayQueryGetIntersectionClusterIdNV => I, [QUERY, INTERSECTION];
        RayQueryGetIntersectionBarycentricsKHR => F.vector(2), [QUERY, INTERSECTION];
        RayQueryGetWorldRayDirectionKHR | RayQueryGetWorldRayOriginKHR | RayQueryGetIntersectionObjectRayDirectionKHR
        | RayQueryGetIntersectionObjectRayOriginKHR | RayQueryGetIntersectionSpherePositionNV => VEC3, [QUERY, INTERSECTION];
        RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR => TRANSFORM, [QUERY, INTERSECTION];
        RayQueryGetIntersectionTriangleVertexPositionsKHR => VEC3.array_of(3), [QUERY, INTERSECTION];
        RayQueryGetIntersectionLSSPositionsNV => VEC3.array_of(2), [QUERY, INTERSECTION];
        RayQueryGetIntersectionLSSRadiiNV => F.array_of(2), [QUERY, INTERSECTION];

        HitObjectTraceRayEXT | HitObjectTraceReorderExecuteEXT
            => ANY, [HIT, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, PAYLOAD, I];
        HitObjectTraceRayMotionEXT | HitObjectTraceMotionReorderExecuteEXT
            => ANY, [HIT, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, F, PAYLOAD, I];
        HitObjectRecordFromQueryEXT => ANY, [HIT, QUERY, I, ATTRIBUTES, U];
        HitObjectRecordMissEXT | HitObjectRecordMissMotionEXT => ANY, [HIT, I, U, VEC3, F, VEC3, F];
        HitObjectRecordEmptyEXT | ReorderThreadWithHitObjectEXT | HitObjectSetShaderBindingTableRecordIndexEXT => ANY, [HIT, I];
        HitObjectExecuteShaderEXT | HitObjectReorderExecuteShaderEXT => ANY, [HIT, PAYLOAD, I];
        HitObjectGetAttributesEXT => ANY, [HIT, ATTRIBUTES];
        HitObjectIsEmptyEXT | HitObjectIsHitEXT | HitObjectIsMissEXT => BOOL, [HIT];
        HitObjectGetRayTMinEXT | HitObjectGetRayTMaxEXT | HitObjectGetCurrentTimeEXT => F, [HIT];
        HitObjectGetHitKindEXT | HitObjectGetPrimitiveIndexEXT | HitObjectGetGeometryIndexEXT | HitObjectGetInstanceIdEXT
        | HitObjectGetInstanceCustomIndexEXT | HitObjectGetShaderBindingTableRecordIndexEXT | HitObjectGetRayFlagsEXT => I, [HIT];
        HitObjectGetObjectRayOriginEXT | HitObjectGetObjectRayDirectionEXT | HitObjectGetWorldRayOriginEXT
        | HitObjectGetWorldRayDirectionEXT => VEC3, [HIT];
        HitObjectGetObjectToWorldEXT | HitObjectGetWorldToObjectEXT => TRANSFORM, [HIT];
        HitObjectGetShaderRecordBufferHandleEXT => I.vector(2), [HIT];
        HitObjectGetIntersectionTriangleVertexPositionsEXT => VEC3.array_of(3), [HIT];
        ReorderThreadWithHintEXT | ReorderThreadWithHintNV => ANY, [I];

        HitObjectTraceRayNV => ANY, [HIT_NV, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, PAYLOAD];
        HitObjectTraceRayMotionNV => ANY, [HIT_NV, SCENE, I, U, U, U, U, VEC3, F, VEC3, F, F, PAYLOAD];
        HitObjectRecordHitNV => ANY, [HIT_NV, SCENE, I, I, I, U, U, U, VEC3, F, VEC3, F, ATTRIBUTES];
        HitObjectRecordHitWithIndexNV => ANY, [HIT_NV, SCENE, I, I, I, U, U, VEC3, F, VEC3, F, ATTRIBUTES];
        HitObjectRecordMissNV => ANY, [HIT_NV, U, VEC3, F, VEC3, F];
        HitObjectRecordEmptyNV | ReorderThreadWithHitObjectNV => ANY, [HIT_NV, I];
        HitObjectExecuteShaderNV => ANY, [HIT_NV, PAYLOAD];
        HitObjectGetAttributesNV => ANY, [HIT_NV, ATTRIBUTES];
        HitObjectIsEmptyNV | HitObjectIsHitNV | HitObjectIsMissNV => BOOL, [HIT_NV];
        HitObjectGetRayTMinNV | HitObjectGetRayTMaxNV | HitObjectGetCurrentTimeNV => F, [HIT_NV];
        HitObjectGetHitKindNV | HitObjectGetPrimitiveIndexNV | HitObjectGetGeometryIndexNV | HitObjectGetInstanceIdNV
        | HitObjectGetInstanceCustomIndexNV | HitObjectGetShaderBindingTableRecordIndexNV => I, [HIT_NV];
        HitObjectGetObjectRayOriginNV | HitObjectGetObjectRayDirectionNV | HitObjectGetWorldRayOriginNV
        | HitObjectGetWorldRayDirectionNV => VEC3, [HIT_NV];
        HitObjectGetObjectToWorldNV | HitObjectGetWorldToObjectNV => TRANSFORM, [HIT_NV];
        HitObjectGetShaderRecordBufferHandleNV => I.vector(2), [HIT_NV];

        // These take a hit object of either kind.
        HitObjectGetClusterIdNV => I, [POINTER];
        HitObjectIsSphereHitNV | HitObjectIsLSSHitNV => BOOL, [POINTER];
        HitObjectGetSpherePositionNV => VEC3, [POINTER];
        HitObjectGetSphereRadiusNV => F, [POINTER];
        HitObjectGetLSSPositionsNV => VEC3.array_of(2), [POINTER];
        HitObjectGetLSSRadiiNV => F.array_of(2), [POINTER];
    }
}
