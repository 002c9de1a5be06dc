//! Which values a transformation may compute with, and which of their uses it may replace.

use spirv::{Decoration, Op, StorageClass};

use super::context::{Context, Point};
use super::fields::Operand;
use crate::analysis::Marks;
use crate::ir::{ExtSet, Facts, FloatFormat, Id, Inst, InstId, Type, literal_bits};

/// The most members of a composite that we take apart: the lanes of the longest vector.
const MOST_MEMBERS: u32 = 16;

/// A scalar type that has all its operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Bool,
    Int { width: u32, signed: bool },
    Float { width: u32 },
}

impl Scalar {
    pub const U32: Scalar = Scalar::unsigned(32);
    pub const F32: Scalar = Scalar::Float { width: 32 };

    pub const fn unsigned(width: u32) -> Self {
        Scalar::Int { width, signed: false }
    }

    pub fn width(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Int { width, .. } | Scalar::Float { width } => width,
        }
    }

    /// `bits` cut down to this width.
    pub fn truncate(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.width())
    }
}

/// A use of a value, in whose place any other value of its type is valid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub user: InstId,
    pub index: usize,
    pub value: Id,
    /// Where a replacement must be available: before the user, or where the edge of a phi starts.
    pub point: Point,
}

impl Context<'_> {
    /// The scalar and the number of lanes of a scalar or vector type.
    pub(super) fn shape(&self, ty: Id) -> Option<(Scalar, u32)> {
        let (lane, count) = self.module.lanes(ty);
        let scalar = match self.module.ty(lane) {
            lane if self.features.is_limited_use(lane) => return None,
            Type::Bool => Scalar::Bool,
            Type::Int { width, signed } => Scalar::Int { width, signed },
            Type::Float(format @ (FloatFormat::F16 | FloatFormat::F32 | FloatFormat::F64)) => {
                Scalar::Float { width: format.width() }
            }
            _ => return None,
        };
        (1..=MOST_MEMBERS).contains(&count).then_some((scalar, count))
    }

    /// The member types of a small composite.
    pub(super) fn members(&self, ty: Id) -> Option<Vec<Id>> {
        let count = self.module.member_count(ty).filter(|count| (1..=MOST_MEMBERS.into()).contains(count))?;
        (0..count as u32).map(|index| self.module.member_type(ty, index)).collect()
    }

    /// Whether values of type `ty` can be copied, merged by a phi, kept in a variable and zero.
    pub(super) fn is_plain(&self, ty: Id) -> bool {
        self.is_plain_within(ty, 2)
    }

    fn is_plain_within(&self, ty: Id, depth: u32) -> bool {
        // A type with an explicit layout may not be that of a function's variable.
        let is_bare = || self.decorations().of(self.module, ty).next().is_none();
        let all_plain =
            |members: Vec<Id>| members.iter().all(|&member| self.is_plain_within(member, depth - 1));
        self.shape(ty).is_some() || depth > 0 && is_bare() && self.members(ty).is_some_and(all_plain)
    }

    /// Whether `value` is plain, and has no decoration that binds it to its users.
    pub(super) fn is_movable(&self, value: Id) -> bool {
        self.is_plain(self.module.type_of(value))
            && !self.decorations().marks(value).contains(Marks::NON_UNIFORM)
            && self.decorations().get(self.module, value, Decoration::FPRoundingMode).is_none()
    }

    /// The variable that `pointer` points into, if a short walk finds it.
    pub(super) fn variable_of(&self, pointer: Id) -> Option<Inst<'_>> {
        const LONGEST_WALK: usize = 32;
        let base = |def: &Inst<'_>| {
            use Op::*;
            let at = match def.op() {
                CopyObject | Bitcast => 0,
                UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => 1,
                UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => 1,
                _ => self.module.facts(*def).contains(Facts::ACCESS_CHAIN).then_some(0)?,
            };
            Some(self.module.def(def.id(at)))
        };
        let mut walk = std::iter::successors(Some(self.module.def(pointer)), base).take(LONGEST_WALK);
        walk.find(|def| matches!(def.op(), Op::Variable | Op::UntypedVariableKHR))
    }

    /// The bits of each lane of a settled scalar or vector constant.
    pub(super) fn constant_lanes(&self, value: Id) -> Option<Vec<u64>> {
        let def = self.module.def(value);
        let (scalar, count) = self.shape(def.ty())?;
        let bits = |lane: Inst<'_>| match lane.op() {
            Op::ConstantTrue => Some(1),
            Op::ConstantFalse | Op::ConstantNull => Some(0),
            Op::Constant => Some(scalar.truncate(literal_bits(lane.operands()))),
            _ => None,
        };
        match def.op() {
            Op::ConstantComposite if def.operands().len() == count as usize => {
                def.ids().map(|lane| bits(self.module.def(lane))).collect()
            }
            _ => Some(vec![bits(def)?; count as usize]),
        }
    }

    /// The use that `operand` names, if it can be replaced.
    pub(super) fn find_use(&self, operand: Operand) -> Option<Use> {
        self.use_at(self.find(operand.of)?, operand.index as usize)
    }

    /// Operand `index` of the instruction at `point`, if it can be replaced.
    pub(super) fn use_at(&self, point: Point, index: usize) -> Option<Use> {
        self.inst(point).id_positions().find(|&at| at == index).and_then(|_| self.use_of_id(point, index))
    }

    /// The same, for an operand that is known to be an id.
    pub(super) fn use_of_id(&self, point: Point, index: usize) -> Option<Use> {
        let inst = self.inst(point);
        if !self.takes_any_value(inst, index) {
            return None;
        }
        let value = Some(inst.id(index)).filter(|&value| self.is_movable(value))?;
        let gap = match inst.op() {
            Op::Phi => self.end_of(Id(*inst.operands().get(index + 1)?))?,
            _ => Point { at: point.at.min(self.block(point).body_end(self.module)), ..point },
        };
        let is_sound = gap.function == point.function && self.is_gap(gap);
        is_sound.then(|| Use { user: self.handle(point), index, value, point: gap })
    }

    /// Whether the id at `index` need not be a constant, nor come from any special instruction.
    fn takes_any_value(&self, inst: Inst<'_>, index: usize) -> bool {
        use Op::*;
        match inst.op() {
            _ if inst.is_opaque() => false,
            ReturnValue | BranchConditional | Switch => index == 0,
            Store => index == 1,
            FunctionCall => index > 0,
            Phi => index.is_multiple_of(2),
            ExtInst => index > 1 && matches!(self.module.ext_set(inst.id(0)), ExtSet::Glsl | ExtSet::OpenCl),
            AccessChain | InBoundsAccessChain => self.may_index_dynamically(inst, 1, index),
            PtrAccessChain | InBoundsPtrAccessChain => {
                index == 1 || self.may_index_dynamically(inst, 2, index)
            }
            op => (VectorExtractDynamic..=Transpose).contains(&op) || (ConvertFToU..=BitCount).contains(&op),
        }
    }

    /// Whether operand `index` of a chain, whose indices start at `first`, needs no constant and no
    /// further capability.
    fn may_index_dynamically(&self, chain: Inst<'_>, first: usize, index: usize) -> bool {
        use StorageClass::*;
        let module = &*self.module;
        let Type::Pointer { class, pointee: Some(root) } = module.ty(module.type_of(chain.id(0))) else {
            return false;
        };
        let step = |ty, at| module.member_type(ty, module.int_constant(chain.id(at)).unwrap_or(0) as u32);
        let indexed = (first..index).try_fold(root, step).map(|ty| module.ty(ty));
        let is_allowed = match class {
            // The first index may choose among descriptors.
            Uniform | StorageBuffer => index > first,
            Function | Private | Workgroup | CrossWorkgroup | PushConstant | PhysicalStorageBuffer => {
                index >= first
            }
            _ => false,
        };
        is_allowed
            && matches!(
                indexed,
                Some(
                    Type::Vector { .. }
                        | Type::Matrix { .. }
                        | Type::Array { .. }
                        | Type::RuntimeArray { .. }
                )
            )
    }
}
