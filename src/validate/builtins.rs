//! The types, storage classes and stages of Vulkan's built-in variables (Vulkan, "Built-In Variables").

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::limits::{Caller, Limit, Traits};
use super::modes::Modes;
use super::pattern::{BOOL, FLOAT32, INT, INT32, Pattern, TRANSFORM, UINT32, VEC3};
use super::stages::Stages;
use super::type_facts::Marks;
use super::variables::Variable;
use crate::grammar::Section;
use crate::ir::{Id, Type};

/// Whether a variable may be an array of the built-in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeated {
    No,
    /// In the stages that see several vertices.
    PerVertex,
    /// In a mesh shader.
    PerPrimitive,
}

struct Rule {
    pattern: Pattern,
    repeated: Repeated,
    /// The stages that may have it as an input, and as an output.
    input: Stages,
    output: Stages,
}

fn rule(builtin: BuiltIn) -> Option<Rule> {
    use BuiltIn::*;
    use Repeated::*;
    use Stages as S;
    let (none, surface) = (S::empty(), S::ANY_HIT | S::CLOSEST_HIT);
    let (consumers, producers) =
        (S::TESSELLATION | S::GEOMETRY, S::VERTEX | S::TESSELLATION | S::GEOMETRY | S::MESH);
    let (pattern, repeated, input, output) = match builtin {
        Position => (FLOAT32.vector(4), PerVertex, consumers, producers),
        PointSize => (FLOAT32, PerVertex, consumers, producers),
        ClipDistance | CullDistance => (FLOAT32.array(), PerVertex, consumers | S::FRAGMENT, producers),
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance => (INT32, No, S::VERTEX, none),
        DrawIndex => (INT32, No, S::VERTEX | S::TASK | S::MESH, none),
        PrimitiveId => {
            (INT32, PerPrimitive, consumers | S::FRAGMENT | S::HIT | S::MESH, S::GEOMETRY | S::MESH)
        }
        InvocationId => (INT32, No, S::CONTROL | S::GEOMETRY, none),
        Layer | ViewportIndex => (INT32, PerPrimitive, S::FRAGMENT, producers - S::CONTROL),
        PrimitiveShadingRateKHR => (INT32, PerPrimitive, none, S::VERTEX | S::GEOMETRY | S::MESH),
        TessLevelOuter => (FLOAT32.array_of(4), No, S::EVALUATION, S::CONTROL),
        TessLevelInner => (FLOAT32.array_of(2), No, S::EVALUATION, S::CONTROL),
        TessCoord => (VEC3, No, S::EVALUATION, none),
        PatchVertices => (INT32, No, S::TESSELLATION, none),
        FragCoord => (FLOAT32.vector(4), No, S::FRAGMENT, none),
        PointCoord | SamplePosition => (FLOAT32.vector(2), No, S::FRAGMENT, none),
        BaryCoordKHR | BaryCoordNoPerspKHR => (VEC3, No, S::FRAGMENT, none),
        FrontFacing | HelperInvocation | FullyCoveredEXT => (BOOL, No, S::FRAGMENT, none),
        SampleId | ShadingRateKHR | FragInvocationCountEXT => (INT32, No, S::FRAGMENT, none),
        FragSizeEXT => (INT32.vector(2), No, S::FRAGMENT, none),
        SampleMask => (INT32.array(), No, S::FRAGMENT, S::FRAGMENT),
        FragDepth => (FLOAT32, No, none, S::FRAGMENT),
        FragStencilRefEXT => (INT, No, none, S::FRAGMENT),
        NumWorkgroups | WorkgroupSize | WorkgroupId | LocalInvocationId | GlobalInvocationId => {
            (INT32.vector(3), No, S::WORKGROUP, none)
        }
        LocalInvocationIndex | NumSubgroups | SubgroupId => (INT32, No, S::WORKGROUP, none),
        SubgroupSize
        | SubgroupLocalInvocationId
        | DeviceIndex
        | WarpsPerSMNV
        | SMCountNV
        | WarpIDNV
        | SMIDNV
        | CoreIDARM
        | CoreCountARM
        | CoreMaxIDARM
        | WarpIDARM
        | WarpMaxIDARM => (INT32, No, S::all(), none),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            (INT32.vector(4), No, S::all(), none)
        }
        ViewIndex => (INT32, No, !S::COMPUTE, none),
        PrimitivePointIndicesEXT => (INT32.array(), No, none, S::MESH_EXT),
        PrimitiveLineIndicesEXT => (INT32.vector(2).array(), No, none, S::MESH_EXT),
        PrimitiveTriangleIndicesEXT => (INT32.vector(3).array(), No, none, S::MESH_EXT),
        CullPrimitiveEXT => (BOOL, PerPrimitive, none, S::MESH_EXT),
        LaunchIdKHR | LaunchSizeKHR => (INT32.vector(3), No, S::RAY, none),
        WorldRayOriginKHR | WorldRayDirectionKHR => (VEC3, No, S::HIT | S::MISS, none),
        ObjectRayOriginKHR | ObjectRayDirectionKHR => (VEC3, No, S::HIT, none),
        RayTminKHR | RayTmaxKHR => (FLOAT32, No, S::HIT | S::MISS, none),
        IncomingRayFlagsKHR | CullMaskKHR => (INT32, No, S::HIT | S::MISS, none),
        InstanceId | InstanceCustomIndexKHR | RayGeometryIndexKHR => (INT32, No, S::HIT, none),
        ObjectToWorldKHR | WorldToObjectKHR => (TRANSFORM, No, S::HIT, none),
        HitKindKHR => (INT32, No, surface, none),
        HitTriangleVertexPositionsKHR => (VEC3.array_of(3), No, surface, none),
        TileOffsetQCOM | TileApronSizeQCOM => (UINT32.vector(2), No, S::FRAGMENT | S::COMPUTE, none),
        TileDimensionQCOM => (UINT32.vector(3), No, S::FRAGMENT | S::COMPUTE, none),
        HitTNV => (FLOAT32, No, surface, none),
        _ => return None,
    };
    Some(Rule { pattern, repeated, input, output })
}

fn is_never_member(builtin: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(
        builtin,
        SubgroupSize
            | NumSubgroups
            | SubgroupId
            | SubgroupLocalInvocationId
            | SamplerHeapEXT
            | ResourceHeapEXT
    ) || (SubgroupEqMask..=SubgroupLtMask).contains(&builtin)
}

/// One built-in of a variable: the variable itself, or a member of its block.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub builtin: BuiltIn,
    pub member: Option<u32>,
    ty: Id,
}

impl Checker<'_> {
    /// Checks what does not depend on the stage: the storage class, and most types.
    pub(super) fn check_builtin_declarations(&self) -> Checked {
        const BUILT_IN: u32 = Decoration::BuiltIn as u32;
        if !self.features.is_vulkan() {
            return Ok(());
        }
        for &handle in self.module.section(Section::Annotations) {
            let inst = self.module.inst(handle);
            let (ty, builtin) = match (inst.op(), inst.operands()) {
                (Op::Decorate, &[target, BUILT_IN, builtin]) => {
                    let variable = self.variable(self.module.def(Id(target)));
                    (
                        variable.map_or(self.module.type_of(Id(target)).get(), |variable| variable.data),
                        builtin,
                    )
                }
                (Op::MemberDecorate, &[target, member, BUILT_IN, builtin]) => {
                    (self.module.member_type(Id(target), member), builtin)
                }
                _ => continue,
            };
            let (Some(ty), Some(builtin)) =
                (ty.filter(|_| !self.is_excused(inst)), BuiltIn::from_u32(builtin))
            else {
                continue;
            };
            at(handle, || {
                ensure!(
                    inst.op() == Op::Decorate || !is_never_member(builtin),
                    "{builtin:?} cannot be a member"
                );
                ensure!(builtin != BuiltIn::VertexId, "Vulkan does not have VertexId");
                match rule(builtin).filter(|rule| rule.repeated == Repeated::No) {
                    Some(rule) => self.check_builtin_type(builtin, ty, rule.pattern),
                    None => Ok(()),
                }
            })?;
        }
        for (inst, variable) in self.global_variables() {
            for Declared { builtin, .. } in self.builtins_of(variable) {
                if rule(builtin).is_some_and(|rule| rule.stages(variable.class).is_empty()) {
                    let class = variable.class;
                    return at(inst, || {
                        fail!("in Vulkan, {builtin:?} cannot be in the {class:?} storage class")
                    });
                }
            }
        }
        Ok(())
    }

    fn check_builtin_type(&self, builtin: BuiltIn, ty: Id, pattern: Pattern) -> Checked {
        ensure!(self.fits(ty, pattern), "in Vulkan, {builtin:?} must be {pattern}");
        Ok(())
    }

    /// The built-ins that a variable is, or has as members.
    pub(super) fn builtins_of(&self, variable: Variable) -> impl Iterator<Item = Declared> {
        let data = variable.data.unwrap_or_default();
        let block =
            if self.is_marked(variable, Marks::BUILT_IN) { self.types[data].element } else { Id::NONE };
        let decorations =
            self.decorations.of(self.module, variable.id).chain(self.decorations.of(self.module, block));
        decorations.filter(|each| each.kind == Some(Decoration::BuiltIn)).filter_map(move |each| {
            let ty = each.member.map_or(Some(data), |member| self.module.member_type(block, member))?;
            Some(Declared { builtin: BuiltIn::from_u32(each.parameters[0])?, member: each.member, ty })
        })
    }

    /// Whether the variable says so, or a member of its block, which speaks for all.
    fn is_per_primitive(&self, variable: Variable) -> bool {
        let block = self.types[variable.data.unwrap_or_default()].element;
        let mut all =
            self.decorations.of(self.module, variable.id).chain(self.decorations.of(self.module, block));
        all.any(|each| each.kind == Some(Decoration::PerPrimitiveEXT))
    }

    /// Checks the built-ins in a variable that an entry point uses.
    pub(super) fn check_builtin_use(&self, variable: Variable, caller: Caller) -> Checked {
        let (model, class, stage) = (caller.model, variable.class, Stages::of_model(caller.model));
        for Declared { builtin, member, ty } in self.builtins_of(variable) {
            let Some(rule) = rule(builtin) else { continue };
            ensure!(
                rule.stages(class).contains(stage),
                "in Vulkan, a {model:?} shader cannot have {builtin:?} in the {class:?} storage class"
            );
            let may_repeat = match rule.repeated {
                Repeated::No => false,
                Repeated::PerVertex => !(Stages::VERTEX | Stages::FRAGMENT).contains(stage),
                Repeated::PerPrimitive => {
                    builtin != BuiltIn::PrimitiveShadingRateKHR || stage == Stages::MESH_EXT
                }
            };
            let is_repeated = matches!(self.module.ty(ty), Type::Array { element, .. } | Type::RuntimeArray { element }
                if may_repeat && member.is_none() && self.fits(element, rule.pattern));
            if !is_repeated {
                self.check_builtin_type(builtin, ty, rule.pattern)?;
            }
            let require =
                |any_of| self.require_capability(format_args!("{builtin:?} in a {model:?} shader"), any_of);
            let is_before_geometry = (Stages::VERTEX | Stages::EVALUATION).contains(stage);
            match builtin {
                BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => ensure!(
                    member.is_some() || self.is_decorated(variable.id, Decoration::Patch),
                    "in Vulkan, {builtin:?} must be decorated Patch"
                ),
                BuiltIn::FragDepth => {
                    Limit { needs: Traits::DEPTH_REPLACING, ..Limit::only(stage, "FragDepth") }
                        .check(caller)?
                }
                BuiltIn::Layer if is_before_geometry => {
                    require(&[Capability::ShaderLayer, Capability::ShaderViewportIndexLayerEXT])?
                }
                BuiltIn::ViewportIndex if is_before_geometry => {
                    require(&[Capability::ShaderViewportIndex, Capability::ShaderViewportIndexLayerEXT])?
                }
                BuiltIn::PrimitiveId if stage == Stages::FRAGMENT => require(&[
                    Capability::Geometry,
                    Capability::Tessellation,
                    Capability::MeshShadingEXT,
                    Capability::MeshShadingNV,
                ])?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks that what a mesh shader has for each primitive agrees with its modes.
    pub(super) fn check_mesh_builtins(&self, variable: Variable, modes: &Modes<'_>) -> Checked {
        for Declared { builtin, .. } in self.builtins_of(variable) {
            let topology = match builtin {
                BuiltIn::PrimitivePointIndicesEXT => Some(ExecutionMode::OutputPoints),
                BuiltIn::PrimitiveLineIndicesEXT => Some(ExecutionMode::OutputLinesEXT),
                BuiltIn::PrimitiveTriangleIndicesEXT => Some(ExecutionMode::OutputTrianglesEXT),
                _ if rule(builtin).is_some_and(|rule| rule.repeated == Repeated::PerPrimitive) => None,
                _ => continue,
            };
            match topology {
                Some(mode) => ensure!(modes.get(mode).is_some(), "{builtin:?} needs the mode {mode:?}"),
                None => ensure!(
                    self.is_per_primitive(variable),
                    "in a mesh shader, {builtin:?} must be decorated PerPrimitiveEXT"
                ),
            }
            let Some(&[primitives]) = modes.get(ExecutionMode::OutputPrimitivesEXT) else { continue };
            ensure!(
                matches!(self.module.ty(variable.data.unwrap_or_default()), Type::Array { length, .. }
                    if self.module.int_constant(length).is_none_or(|length| length == u64::from(primitives))),
                "{builtin:?} must be in an array of {primitives}, as OutputPrimitivesEXT says"
            );
        }
        Ok(())
    }
}

impl Rule {
    fn stages(&self, class: StorageClass) -> Stages {
        match class {
            StorageClass::Input => self.input,
            StorageClass::Output => self.output,
            _ => Stages::empty(),
        }
    }
}
