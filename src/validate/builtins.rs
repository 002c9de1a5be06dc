//! The types, storage classes and stages of Vulkan's built-in variables (Vulkan, "Built-In Variables").

use spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::pattern::{BOOL, FLOAT32, INT32, MATRIX, Pattern};
use super::stages::Stages;
use super::variables::Variable;
use crate::grammar::Section;
use crate::ir::{Id, Type};

/// Whether a built-in is an array of its pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrayed {
    No,
    /// Only in the stages that have one for each vertex or primitive.
    PerVertex,
    Yes,
}

struct Rule {
    pattern: Pattern,
    arrayed: Arrayed,
    /// The stages that may have it as an input, and as an output.
    input: Stages,
    output: Stages,
}

fn rule(builtin: BuiltIn) -> Option<Rule> {
    use Arrayed::*;
    use BuiltIn::*;
    use Stages as S;
    let none = S::empty();
    let (consumers, producers) =
        (S::TESSELLATION | S::GEOMETRY, S::VERTEX | S::TESSELLATION | S::GEOMETRY | S::MESH);
    let (pattern, arrayed, input, output) = match builtin {
        Position => (FLOAT32.vector(4), PerVertex, consumers, producers),
        PointSize => (FLOAT32, PerVertex, consumers, producers),
        ClipDistance | CullDistance => (FLOAT32, Yes, consumers | S::FRAGMENT, producers),
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance => (INT32, No, S::VERTEX, none),
        DrawIndex => (INT32, No, S::VERTEX | S::TASK | S::MESH, none),
        PrimitiveId => (INT32, PerVertex, consumers | S::FRAGMENT | S::HIT | S::MESH, S::GEOMETRY | S::MESH),
        InvocationId => (INT32, No, S::CONTROL | S::GEOMETRY, none),
        Layer | ViewportIndex => (INT32, PerVertex, S::FRAGMENT, producers - S::CONTROL),
        TessLevelOuter | TessLevelInner => (FLOAT32, Yes, S::EVALUATION, S::CONTROL),
        TessCoord => (FLOAT32.vector(3), No, S::EVALUATION, none),
        PatchVertices => (INT32, No, S::TESSELLATION, none),
        FragCoord => (FLOAT32.vector(4), No, S::FRAGMENT, none),
        PointCoord | SamplePosition => (FLOAT32.vector(2), No, S::FRAGMENT, none),
        BaryCoordKHR | BaryCoordNoPerspKHR => (FLOAT32.vector(3), No, S::FRAGMENT, none),
        FrontFacing | HelperInvocation | FullyCoveredEXT => (BOOL, No, S::FRAGMENT, none),
        SampleId | ShadingRateKHR | FragInvocationCountEXT => (INT32, No, S::FRAGMENT, none),
        SampleMask => (INT32, Yes, S::FRAGMENT, S::FRAGMENT),
        FragDepth => (FLOAT32, No, none, S::FRAGMENT),
        NumWorkgroups | WorkgroupSize | WorkgroupId | LocalInvocationId | GlobalInvocationId => {
            (INT32.vector(3), No, S::WORKGROUP, none)
        }
        LocalInvocationIndex | NumSubgroups | SubgroupId => (INT32, No, S::WORKGROUP, none),
        SubgroupSize | SubgroupLocalInvocationId | DeviceIndex => (INT32, No, S::all(), none),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            (INT32.vector(4), No, S::all(), none)
        }
        ViewIndex => (INT32, No, !S::COMPUTE, none),
        PrimitivePointIndicesEXT => (INT32, Yes, none, S::MESH),
        PrimitiveLineIndicesEXT => (INT32.vector(2), Yes, none, S::MESH),
        PrimitiveTriangleIndicesEXT => (INT32.vector(3), Yes, none, S::MESH),
        LaunchIdKHR | LaunchSizeKHR => (INT32.vector(3), No, S::RAY, none),
        WorldRayOriginKHR | WorldRayDirectionKHR => (FLOAT32.vector(3), No, S::HIT | S::MISS, none),
        ObjectRayOriginKHR | ObjectRayDirectionKHR => (FLOAT32.vector(3), No, S::HIT, none),
        RayTminKHR | RayTmaxKHR => (FLOAT32, No, S::HIT | S::MISS, none),
        IncomingRayFlagsKHR => (INT32, No, S::HIT | S::MISS, none),
        InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR | HitKindKHR => (INT32, No, S::HIT, none),
        ObjectToWorldKHR | WorldToObjectKHR => (MATRIX, No, S::HIT, none),
        _ => return None,
    };
    Some(Rule { pattern, arrayed, input, output })
}

/// Whether the built-in's type matters only once it is used.
fn is_distance(builtin: BuiltIn) -> bool {
    matches!(builtin, BuiltIn::ClipDistance | BuiltIn::CullDistance)
}

impl Checker<'_> {
    pub(super) fn check_builtin_types(&self) -> Checked {
        for &handle in self.module.section(Section::Annotations).iter().filter(|_| self.features.is_vulkan())
        {
            let inst = self.module.inst(handle);
            const BUILT_IN: u32 = Decoration::BuiltIn as u32;
            let (ty, builtin) = match (inst.op(), inst.operands()) {
                (Op::Decorate, &[target, BUILT_IN, builtin]) => {
                    let ty = self.module.type_of(Id(target));
                    (self.module.pointee(ty).or(ty.get()), builtin)
                }
                (Op::MemberDecorate, &[target, member, BUILT_IN, builtin]) => {
                    (self.module.member_type(Id(target), member), builtin)
                }
                _ => continue,
            };
            if let (Some(ty), Some(builtin)) =
                (ty, BuiltIn::from_u32(builtin).filter(|&builtin| !is_distance(builtin)))
            {
                at(handle, || self.check_builtin_type(builtin, ty, inst.op() == Op::MemberDecorate))?;
            }
        }
        Ok(())
    }

    fn check_builtin_type(&self, builtin: BuiltIn, ty: Id, is_member: bool) -> Checked {
        ensure!(builtin != BuiltIn::VertexId, "Vulkan does not have VertexId");
        let Some(Rule { pattern, arrayed, .. }) = rule(builtin) else { return Ok(()) };
        let is_array = matches!(self.module.ty(ty), Type::Array { .. } | Type::RuntimeArray { .. });
        let has_shape = match arrayed {
            Arrayed::PerVertex if !is_member => true,
            _ => is_array == (arrayed == Arrayed::Yes),
        };
        let array = if arrayed == Arrayed::Yes { "an array, each element of which is " } else { "" };
        ensure!(
            has_shape && self.fits(self.types[ty].element, pattern),
            "in Vulkan, {builtin:?} must be {array}{pattern}"
        );
        let length = match builtin {
            BuiltIn::TessLevelOuter => 4,
            BuiltIn::TessLevelInner => 2,
            _ => return Ok(()),
        };
        ensure!(
            self.module.member_count(ty).is_none_or(|count| count == length),
            "in Vulkan, {builtin:?} must have {length} elements"
        );
        Ok(())
    }

    /// The built-ins that a variable is, or has as members, each with the type of such a member.
    pub(super) fn builtins_of(&self, variable: Variable) -> impl Iterator<Item = (BuiltIn, Option<Id>)> {
        let block = variable.data.map_or(Id::NONE, |data| self.types[data].element);
        let decorations =
            self.decorations.of(self.module, variable.id).chain(self.decorations.of(self.module, block));
        decorations.filter(|each| each.kind == Some(Decoration::BuiltIn)).filter_map(move |each| {
            Some((
                BuiltIn::from_u32(each.parameters[0])?,
                each.member.and_then(|member| self.module.member_type(block, member)),
            ))
        })
    }

    /// Checks the built-ins in a variable that an entry point uses.
    pub(super) fn check_builtin_use(&self, variable: Variable, model: ExecutionModel) -> Checked {
        for (builtin, member) in self.builtins_of(variable) {
            if is_distance(builtin)
                && let Some(ty) = member.or(variable.data)
            {
                self.check_builtin_type(builtin, ty, member.is_some())?;
            }
            let is_level = matches!(builtin, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner);
            ensure!(
                !is_level || self.is_decorated(variable.id, Decoration::Patch) || member.is_some(),
                "in Vulkan, {builtin:?} must be decorated Patch"
            );
            let stages = match (rule(builtin), variable.class) {
                (None, _) => continue,
                (Some(rule), StorageClass::Input) => rule.input,
                (Some(rule), StorageClass::Output) => rule.output,
                _ => Stages::empty(),
            };
            ensure!(
                stages.contains(Stages::of_model(model)),
                "in Vulkan, a {model:?} shader cannot have {builtin:?} in the {:?} storage class",
                variable.class
            );
        }
        Ok(())
    }
}
