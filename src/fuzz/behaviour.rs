//! Where an instruction may run, besides where it does. These answers err towards "no".

use spirv::{Decoration, Op, StorageClass};

use super::context::Context;
use crate::analysis::Marks;
use crate::grammar::{self, Effect};
use crate::ir::{Facts, Id, Inst, Type};

/// Whether `inst` is extended debug information, which can go without changing anything.
pub(super) fn is_debug_info(inst: Inst<'_>) -> bool {
    inst.effect() == Effect::Describes && !matches!(inst.op(), Op::Line | Op::NoLine)
}

impl Context<'_> {
    /// Whether no decoration but `RelaxedPrecision` is on `id`.
    pub(super) fn is_undecorated(&self, id: Id) -> bool {
        !self.decorations().marks(id).contains(Marks::DECORATED)
    }

    /// Whether `inst` only computes a value, with no undefined behaviour for any operands. It may
    /// then run anywhere that they are available.
    pub(super) fn is_total(&self, inst: Inst<'_>) -> bool {
        grammar::facts(inst.op()).contains(Facts::SPECULABLE)
            && self.is_plain(inst.ty())
            && self.is_undecorated(inst.result())
            && inst.ids().all(|operand| self.is_movable(operand))
    }

    /// The storage class of `pointer`, if accesses through it are nothing more than that: not
    /// volatile, and not through a descriptor that is chosen from an array.
    pub(super) fn ordinary_class(&self, pointer: Id) -> Option<StorageClass> {
        use StorageClass::*;
        let root = self.variable_of(pointer)?;
        let Type::Pointer { class, pointee: Some(pointee) } = self.module.ty(root.ty()) else { return None };
        let may_be_volatile = self.decorations().all_marks().contains(Marks::VOLATILE);
        let is_ordinary = match class {
            Function | Private => self.is_undecorated(root.result()),
            Input | Output | PushConstant | Workgroup => !may_be_volatile,
            Uniform | StorageBuffer => !may_be_volatile && matches!(self.module.ty(pointee), Type::Struct(_)),
            _ => false,
        };
        (is_ordinary && (pointer == root.result() || self.is_undecorated(pointer))).then_some(class)
    }

    /// The pointer of a load or store of a plain value that has no memory operands, and its class.
    pub(super) fn ordinary_access(&self, inst: Inst<'_>) -> Option<(Id, StorageClass)> {
        let (pointer, value) = match (inst.op(), inst.operands()) {
            (Op::Load, &[pointer]) => (Id(pointer), inst.result()),
            (Op::Store, &[pointer, value]) => (Id(pointer), Id(value)),
            _ => return None,
        };
        Some((pointer, self.ordinary_class(pointer).filter(|_| self.is_movable(value))?))
    }

    /// Whether `inst` means the same whichever other invocations run it too.
    pub(super) fn is_solitary(&self, inst: Inst<'_>) -> bool {
        use Op::*;
        let has = |decoration| self.decorations().get(self.module, inst.result(), decoration).is_some();
        match inst.op() {
            _ if has(Decoration::Uniform) || has(Decoration::UniformId) => false,
            Load | Store => self.ordinary_access(inst).is_some(),
            SelectionMerge | LoopMerge | Branch | BranchConditional | Switch | Return | ReturnValue
            | Unreachable => true,
            AccessChain | InBoundsAccessChain => true,
            Phi => self.is_plain(inst.ty()),
            _ => {
                inst.effect() == Effect::Describes
                    || inst.effect() == Effect::Pure && self.is_plain(inst.ty())
            }
        }
    }
}
