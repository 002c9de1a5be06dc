//! What each decoration may be applied to (§3.2.19, §3.3.3).

use spirv::{BuiltIn, Capability, Decoration, FPFastMathMode, FPRoundingMode, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::pattern::{INT, INT32};
use super::table::Table;
use super::type_facts::{Form, Holds};
use super::variables::Variable;
use crate::grammar::{self, Kind, Section, newer};
use crate::ir::{Id, Inst};

/// Pairs that one target cannot both have.
const EXCLUSIVE: [[Decoration; 2]; 6] = [
    [Decoration::Offset, Decoration::OffsetIdEXT],
    [Decoration::RestrictPointer, Decoration::AliasedPointer],
    [Decoration::FPFastMathMode, Decoration::NoContraction],
    [Decoration::Block, Decoration::BufferBlock],
    [Decoration::RowMajor, Decoration::ColMajor],
    [Decoration::Restrict, Decoration::Aliased],
];

fn may_repeat(kind: Decoration) -> bool {
    use Decoration::*;
    matches!(
        kind,
        FuncParamAttr | UserSemantic | CacheControlLoadINTEL | CacheControlStoreINTEL | MergeALTERA
    )
}

fn is_for_members_only(kind: Decoration) -> bool {
    matches!(
        kind,
        Decoration::RowMajor | Decoration::ColMajor | Decoration::MatrixStride | Decoration::OffsetIdEXT
    )
}

fn is_never_for_members(kind: Decoration) -> bool {
    use Decoration::*;
    matches!(
        kind,
        SpecId
            | Block
            | BufferBlock
            | ArrayStride
            | ArrayStrideIdEXT
            | GLSLShared
            | GLSLPacked
            | CPacked
            | Aliased
            | Constant
            | Uniform
            | UniformId
            | SaturatedConversion
            | Index
            | Binding
            | DescriptorSet
            | FuncParamAttr
            | FPRoundingMode
            | FPFastMathMode
            | LinkageAttributes
            | NoContraction
            | InputAttachmentIndex
            | Alignment
            | MaxByteOffset
            | AlignmentId
            | MaxByteOffsetId
            | NoSignedWrap
            | NoUnsignedWrap
            | NonUniform
            | RestrictPointer
            | AliasedPointer
            | CounterBuffer
    )
}

/// One group is often applied to targets of several kinds, of which each takes what suits it. These
/// decorations must suit all.
fn binds_through_groups(kind: Decoration) -> bool {
    use Decoration::*;
    matches!(
        kind,
        Block
            | BufferBlock
            | Location
            | Component
            | NonWritable
            | NonReadable
            | Uniform
            | UniformId
            | NoSignedWrap
            | NoUnsignedWrap
            | FPRoundingMode
    )
}

pub(super) fn check_fast_math_mode(mode: FPFastMathMode) -> Checked {
    ensure!(
        !mode.contains(FPFastMathMode::ALLOW_TRANSFORM)
            || mode.contains(FPFastMathMode::ALLOW_CONTRACT | FPFastMathMode::ALLOW_REASSOC),
        "AllowTransform needs AllowContract and AllowReassoc"
    );
    Ok(())
}

impl Checker<'_> {
    pub(super) fn check_decorations(&self) -> Checked {
        let mut seen = Table::<bool>::new(self.module);
        let mut kinds = Vec::with_capacity(32);
        for &handle in self.module.section(Section::Annotations) {
            let inst = self.module.inst(handle);
            if self.is_excused(inst) {
                continue;
            }
            at(handle, || {
                self.check_annotation(inst)?;
                let is_group = matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate);
                let mut check = |target| match std::mem::replace(&mut seen[target], true) {
                    true => Ok(()),
                    false => self.check_target(target, &mut kinds),
                };
                match inst.op() {
                    _ if is_group => inst.ids().skip(1).try_for_each(check),
                    Op::Decorate | Op::MemberDecorate => check(inst.id(0)),
                    _ => inst.ids().take(1).try_for_each(check),
                }
            })?;
        }
        Ok(())
    }

    /// Checks the form of one instruction.
    fn check_annotation(&self, inst: Inst<'_>) -> Checked {
        match inst.op() {
            Op::Decorate | Op::DecorateId => {
                let parameters =
                    grammar::enumerants::parameters(Kind::Decoration, inst.word(1)).unwrap_or_default();
                // A condition is an id, but goes with `OpDecorate` (SPV_INTEL_function_variants).
                let takes_ids = inst.word(1) != Decoration::ConditionalINTEL as u32
                    && parameters
                        .iter()
                        .any(|parameter| matches!(parameter.kind, Kind::IdRef | Kind::IdScope));
                ensure!(
                    takes_ids == (inst.op() == Op::DecorateId),
                    "decorations that take ids, and only those, use OpDecorateId"
                );
                if takes_ids {
                    self.check_parameters_precede(inst)?;
                }
                if newer::enumerant(Kind::Decoration, inst.word(1))
                    .is_some_and(|known| known.name == "UTFEncodedKHR")
                    && self.op_of(inst.id(0)) != Op::DecorationGroup
                {
                    self.expect_type(inst.id(0), INT.widths(&[8]).array(), "the target of UTFEncodedKHR")?;
                }
            }
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                self.check_member(inst.id(0), inst.word(1))?;
                if inst.op() == Op::MemberDecorateIdEXT {
                    ensure!(
                        inst.word(2) == Decoration::OffsetIdEXT as u32,
                        "OpMemberDecorateIdEXT is only for OffsetIdEXT"
                    );
                    ensure!(
                        self.types[inst.id(0)].holds.contains(Holds::DESCRIPTOR),
                        "the struct must hold a descriptor"
                    );
                    self.check_parameters_precede(inst)?;
                }
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                ensure!(
                    self.op_of(inst.id(0)) == Op::DecorationGroup,
                    "{} must be a decoration group",
                    inst.id(0)
                );
                ensure!(
                    inst.ids().skip(1).all(|target| self.op_of(target) != Op::DecorationGroup),
                    "a group cannot be a target"
                );
                if inst.op() == Op::GroupMemberDecorate {
                    inst.operands()[1..]
                        .as_chunks()
                        .0
                        .iter()
                        .try_for_each(|&[ty, member]| self.check_member(Id(ty), member))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check_parameters_precede(&self, inst: Inst<'_>) -> Checked {
        let target = self.module.def_id(inst.id(0));
        for id in inst.ids().skip(1) {
            let def = self.module.def_id(id);
            // Handles follow the order of the input, but not that of what a pass has added.
            ensure!(
                def < target || self.module.word_offset(def).is_none(),
                "the parameter {id} must be defined before the target"
            );
        }
        Ok(())
    }

    /// Checks all the decorations of `target` and its members. `kinds` is scratch space.
    fn check_target(&self, target: Id, kinds: &mut Vec<(Option<u32>, Decoration)>) -> Checked {
        let def = self.module.def(target);
        if def.op() == Op::DecorationGroup {
            return Ok(());
        }
        kinds.clear();
        for each in self.decorations.of(self.module, target) {
            let Some(kind) = each.kind else { continue };
            let stated = self.module.inst(each.inst);
            let is_direct = stated.id(0) == target;
            // Compilers repeat what they say through groups, and with ids and strings.
            if is_direct && matches!(stated.op(), Op::Decorate | Op::MemberDecorate | Op::MemberDecorateIdEXT)
            {
                kinds.push((each.member, kind));
            }
            at(each.inst, || {
                self.check_parameters(kind, each.parameters)?;
                let is_text = matches!(stated.op(), Op::DecorateString | Op::MemberDecorateString);
                if is_text || !is_direct && (each.member.is_some() || !binds_through_groups(kind)) {
                    return Ok(());
                }
                if let (Decoration::Component, &[component]) = (kind, each.parameters)
                    && self.features.is_vulkan()
                {
                    let ty = each.member.map_or(self.module.pointee(def.ty()), |member| {
                        self.module.member_type(target, member)
                    });
                    ty.map_or(Ok(()), |ty| self.check_component(ty, component))?;
                }
                if each.member.is_some() {
                    ensure!(!is_never_for_members(kind), "{kind:?} cannot decorate a member");
                    return Ok(());
                }
                ensure!(!is_for_members_only(kind), "{kind:?} can only decorate a member");
                self.check_decorated(def, kind, each.parameters)?;
                self.check_storage_class_of(def, kind)
            })?;
        }
        kinds.sort_unstable();
        for (position, &(member, kind)) in kinds.iter().enumerate() {
            ensure!(
                may_repeat(kind) || kinds.get(position + 1) != Some(&(member, kind)),
                "{target} has {kind:?} twice"
            );
            for [_, other] in EXCLUSIVE.into_iter().filter(|&[one, _]| one == kind) {
                ensure!(
                    kinds.binary_search(&(member, other)).is_err(),
                    "{target} cannot be both {kind:?} and {other:?}"
                );
            }
        }
        Ok(())
    }

    fn check_parameters(&self, kind: Decoration, parameters: &[u32]) -> Checked {
        match (kind, parameters) {
            (Decoration::GLSLShared | Decoration::GLSLPacked, _) => {
                ensure!(!self.features.is_vulkan(), "Vulkan does not have {kind:?}")
            }
            (Decoration::Coherent | Decoration::Volatile, _) => {
                ensure!(
                    !self.features.has(Capability::VulkanMemoryModel),
                    "the Vulkan memory model does not have {kind:?}"
                )
            }
            (Decoration::Component, &[component]) => {
                ensure!(!self.features.is_vulkan() || component <= 3, "the component must be 3 at most")
            }
            (Decoration::FPRoundingMode, &[mode]) if self.features.is_vulkan() => {
                ensure!(
                    self.features.free_fp_rounding_mode(),
                    "in Vulkan, FPRoundingMode needs a capability for 16-bit storage"
                );
                ensure!(
                    mode <= FPRoundingMode::RTZ as u32,
                    "in Vulkan, the rounding mode must be RTE or RTZ"
                );
            }
            (Decoration::FPFastMathMode, &[mode]) => {
                check_fast_math_mode(FPFastMathMode::from_bits_retain(mode))?
            }
            (Decoration::UniformId, &[scope]) => self.check_execution_scope(Op::ControlBarrier, Id(scope))?,
            (Decoration::AlignmentId | Decoration::MaxByteOffsetId, &[id]) => {
                self.expect(Id(id), INT.constant(), "the parameter")?
            }
            (Decoration::ArrayStrideIdEXT | Decoration::OffsetIdEXT, &[id]) => {
                self.expect(Id(id), INT32, "the parameter")?
            }
            _ => {}
        }
        Ok(())
    }

    /// Checks that a value of type `ty` fits into a location from `component` on.
    fn check_component(&self, ty: Id, component: u32) -> Checked {
        let facts = &self.types[self.types[ty].element];
        ensure!(
            facts.form.intersects(Form::SCALAR | Form::VECTOR),
            "Component is for scalars, vectors and arrays of them"
        );
        let each = facts.width.div_ceil(32).max(1);
        ensure!(component.is_multiple_of(each), "a 64-bit value must start at an even component");
        ensure!(
            component.saturating_add(facts.lanes.saturating_mul(each)) <= 4,
            "the components run past the end of the location"
        );
        Ok(())
    }

    /// Checks that `def` is the kind of instruction that the decoration is for.
    fn check_decorated(&self, def: Inst<'_>, kind: Decoration, parameters: &[u32]) -> Checked {
        use Decoration as D;
        use Op::*;
        let op = def.op();
        let is_variable = matches!(op, Variable | UntypedVariableKHR);
        let (is_right, wanted) = match kind {
            D::SpecId => (
                matches!(op, SpecConstantTrue | SpecConstantFalse | SpecConstant)
                    || def.opcode() == newer::SPEC_CONSTANT_DATA_KHR,
                "a scalar specialization constant",
            ),
            D::Block | D::BufferBlock | D::GLSLShared | D::GLSLPacked | D::CPacked => {
                (op == TypeStruct, "a struct type")
            }
            D::ArrayStrideIdEXT if matches!(op, TypeArray | TypeRuntimeArray) => {
                (self.types[def.result()].holds.contains(Holds::DESCRIPTOR), "an array of descriptors")
            }
            D::ArrayStride | D::ArrayStrideIdEXT => (
                matches!(op, TypeArray | TypeRuntimeArray | TypePointer | TypeUntypedPointerKHR),
                "an array or pointer type",
            ),
            D::BuiltIn if parameters == [BuiltIn::WorkgroupSize as u32] && self.features.is_shader() => {
                (op.is_constant(), "a constant")
            }
            D::PerVertexKHR if !self.features.is_vulkan() => return Ok(()),
            D::BuiltIn
            | D::Invariant
            | D::Constant
            | D::Location
            | D::Index
            | D::Binding
            | D::DescriptorSet
            | D::InputAttachmentIndex => (is_variable, "a variable"),
            D::NoPerspective
            | D::Flat
            | D::Patch
            | D::Centroid
            | D::Sample
            | D::Restrict
            | D::Aliased
            | D::Volatile
            | D::Coherent
            | D::NonWritable
            | D::NonReadable
            | D::XfbBuffer
            | D::XfbStride
            | D::Component
            | D::Stream
            | D::PerPrimitiveEXT
            | D::PerVertexKHR
            | D::RestrictPointer
            | D::AliasedPointer => (
                (is_variable || matches!(op, FunctionParameter | RawAccessChainNV | BufferPointerEXT))
                    && self.pointer_type(def.ty()).is_some(),
                "a variable or a pointer parameter",
            ),
            D::Uniform | D::UniformId => {
                (def.ty() != Id::NONE && self.op_of(def.ty()) != TypeVoid, "a value")
            }
            D::RelaxedPrecision => (!grammar::info(op).is_type, "anything but a type"),
            D::NoSignedWrap | D::NoUnsignedWrap => (
                matches!(op, IAdd | ISub | IMul | ShiftLeftLogical | SNegate | ExtInst),
                "integer arithmetic that can wrap",
            ),
            D::FPRoundingMode if self.features.is_shader() => (op == FConvert, "an OpFConvert"),
            D::FPRoundingMode => (
                matches!(
                    op,
                    FDiv | ExtInst
                        | SpecConstantOp
                        | ConvertFToU
                        | ConvertFToS
                        | ConvertSToF
                        | ConvertUToF
                        | FConvert
                ),
                "a conversion to or from a float",
            ),
            _ => return Ok(()),
        };
        ensure!(is_right, "{kind:?} must decorate {wanted}, not an Op{op:?}");
        Ok(())
    }

    fn check_storage_class_of(&self, def: Inst<'_>, kind: Decoration) -> Checked {
        use Decoration as D;
        use StorageClass::*;
        let parameter = || {
            let (class, data) = self.pointer_type(def.ty()).filter(|_| def.op() == Op::FunctionParameter)?;
            Some(Variable { id: def.result(), class, data })
        };
        let Some(variable) = self.variable(def).or_else(parameter) else { return Ok(()) };
        let class = variable.class;
        let is_allowed = match kind {
            D::NonWritable if matches!(class, Function | Private) => {
                self.features.non_writable_function_and_private() && def.op() != Op::FunctionParameter
                    || self.is_before_legalization()
            }
            D::NonWritable | D::NonReadable => variable.data.is_none_or(|data| {
                let resource = self.module.def(self.types[data].element);
                match resource.op() {
                    Op::TypeImage => resource.word(5) != 1,
                    Op::TypeTensorARM => true,
                    _ => {
                        matches!(class, Uniform | StorageBuffer)
                            && self.types[data].holds.contains(Holds::BLOCK)
                    }
                }
            }),
            D::Component if def.op() != Op::FunctionParameter => matches!(class, Input | Output),
            D::Index => class == Output || !self.features.is_vulkan(),
            _ if !self.features.is_vulkan() => true,
            D::Location => {
                matches!(class, Input | Output | TileImageEXT)
                    || (CallableDataKHR..=ShaderRecordBufferKHR).contains(&class)
                    || class > PhysicalStorageBuffer
            }
            D::Binding | D::DescriptorSet => {
                matches!(class, StorageBuffer | Uniform | UniformConstant | TileAttachmentQCOM)
            }
            D::InputAttachmentIndex => class == UniformConstant,
            D::Flat | D::NoPerspective | D::Centroid | D::Sample => matches!(class, Input | Output),
            D::PerVertexKHR => class == Input,
            D::BuiltIn => class != Function,
            D::Invariant => matches!(class, Input | Output),
            _ => true,
        };
        ensure!(is_allowed, "{kind:?} cannot decorate this {class:?} variable");
        Ok(())
    }
}
