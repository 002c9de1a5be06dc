//! What each decoration may be applied to (§3.2.19, §3.3.3).

use spirv::{BuiltIn, Capability, Decoration, FPFastMathMode, FPRoundingMode, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::pattern::{INT, INT32};
use super::type_facts::Holds;
use crate::grammar::{self, Kind, Section};
use crate::ir::{Id, IdSet, Inst};

/// Pairs that one target cannot both have.
const EXCLUSIVE: [[Decoration; 2]; 3] = [
    [Decoration::Block, Decoration::BufferBlock],
    [Decoration::RowMajor, Decoration::ColMajor],
    [Decoration::Restrict, Decoration::Aliased],
];

fn may_repeat(kind: Decoration) -> bool {
    // From here on are the vendors' decorations, many of which are lists.
    kind == Decoration::FuncParamAttr || kind >= Decoration::SIMTCallINTEL
}

fn is_for_members_only(kind: Decoration) -> bool {
    matches!(kind, Decoration::RowMajor | Decoration::ColMajor | Decoration::MatrixStride)
}

fn is_never_for_members(kind: Decoration) -> bool {
    use Decoration::*;
    matches!(
        kind,
        SpecId
            | Block
            | BufferBlock
            | ArrayStride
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

impl Checker<'_> {
    pub(super) fn check_decorations(&self) -> Checked {
        let mut seen = IdSet::new(self.module.bound());
        let mut kinds = Vec::new();
        for &handle in self.module.section(Section::Annotations) {
            let inst = self.module.inst(handle);
            at(handle, || {
                self.check_annotation(inst)?;
                let is_group = matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate);
                let targets = inst.ids().skip(is_group.into()).take(if is_group { usize::MAX } else { 1 });
                targets
                    .filter(|&target| seen.insert(target))
                    .try_for_each(|target| self.check_target(target, &mut kinds))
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
                let takes_ids =
                    parameters.iter().any(|parameter| matches!(parameter.kind, Kind::IdRef | Kind::IdScope));
                ensure!(
                    takes_ids == (inst.op() == Op::DecorateId),
                    "decorations that take ids, and only those, use OpDecorateId"
                );
            }
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                self.check_member(inst.id(0), inst.word(1))?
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

    /// Checks all the decorations of `target` and its members. `kinds` is scratch space.
    fn check_target(&self, target: Id, kinds: &mut Vec<(Option<u32>, Decoration)>) -> Checked {
        let def = self.module.def(target);
        if def.op() == Op::DecorationGroup {
            return Ok(());
        }
        kinds.clear();
        for each in self.decorations.of(self.module, target) {
            let Some(kind) = each.kind else { continue };
            kinds.push((each.member, kind));
            at(each.inst, || {
                self.check_parameters(kind, each.parameters)?;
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
                let mode = FPFastMathMode::from_bits_retain(mode);
                ensure!(
                    !mode.contains(FPFastMathMode::ALLOW_TRANSFORM)
                        || mode.contains(FPFastMathMode::ALLOW_CONTRACT | FPFastMathMode::ALLOW_REASSOC),
                    "AllowTransform needs AllowContract and AllowReassoc"
                );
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

    /// Checks that `def` is the kind of instruction that the decoration is for.
    fn check_decorated(&self, def: Inst<'_>, kind: Decoration, parameters: &[u32]) -> Checked {
        use Decoration as D;
        use Op::*;
        let op = def.op();
        let is_variable = matches!(op, Variable | UntypedVariableKHR);
        let (is_right, wanted) = match kind {
            D::SpecId => (
                matches!(op, SpecConstantTrue | SpecConstantFalse | SpecConstant),
                "a scalar specialization constant",
            ),
            D::Block | D::BufferBlock | D::GLSLShared | D::GLSLPacked | D::CPacked => {
                (op == TypeStruct, "a struct type")
            }
            D::ArrayStride | D::ArrayStrideIdEXT => (
                matches!(op, TypeArray | TypeRuntimeArray | TypePointer | TypeUntypedPointerKHR),
                "an array or pointer type",
            ),
            D::BuiltIn if parameters == [BuiltIn::WorkgroupSize as u32] && self.features.is_shader() => {
                (op.is_constant(), "a constant")
            }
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
            _ => return Ok(()),
        };
        ensure!(is_right, "{kind:?} must decorate {wanted}, not an Op{op:?}");
        Ok(())
    }

    fn check_storage_class_of(&self, def: Inst<'_>, kind: Decoration) -> Checked {
        use Decoration as D;
        use StorageClass::*;
        let Some(variable) = self.variable(def) else { return Ok(()) };
        let class = variable.class;
        let is_allowed = match kind {
            D::NonWritable if matches!(class, Function | Private) => {
                self.features.non_writable_function_and_private()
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
            D::Component => matches!(class, Input | Output),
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
            _ => true,
        };
        ensure!(is_allowed, "{kind:?} cannot decorate this {class:?} variable");
        Ok(())
    }
}
