//! Where pointers come from, and whether what they point to is volatile.

use spirv::Op;

use super::{Decorations, Marks};
use crate::grammar::Section;
use crate::ir::{Id, IdSet, Inst, Module};

/// The pointer that `inst` derives its result from, if it is an access chain or a copy. The result
/// points into the same object.
#[inline]
pub(crate) fn derived_from(inst: Inst<'_>) -> Option<Id> {
    use Op::*;
    match inst.op() {
        AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | CopyObject
        | Bitcast => Some(inst.id(0)),
        UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => Some(inst.id(1)),
        _ => None,
    }
}

/// The indices by which `inst` steps from its first operand down the pointee type, if that is all
/// that it does.
#[inline]
pub(crate) fn chain_indices<'m>(module: &Module, inst: Inst<'m>) -> Option<&'m [u32]> {
    match inst.op() {
        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => Some(&inst.operands()[1..]),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain if module.int_constant(inst.id(1)) == Some(0) => {
            Some(&inst.operands()[2..])
        }
        _ => None,
    }
}

/// The variable that `pointer` points into, if a short walk finds it.
#[inline]
pub(crate) fn root_of(module: &Module, mut pointer: Id) -> Option<Inst<'_>> {
    const LONGEST_WALK: usize = 32;
    for _ in 0..LONGEST_WALK {
        let def = module.def(pointer);
        if matches!(def.op(), Op::Variable | Op::UntypedVariableKHR) {
            return Some(def);
        }
        pointer = derived_from(def)?;
    }
    None
}

/// The variables that a `Volatile` decoration reaches, on themselves or on a member of their type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Volatility(Option<IdSet>);

impl Volatility {
    pub fn new(module: &Module, decorations: &Decorations) -> Self {
        if !decorations.all_marks().contains(Marks::VOLATILE) {
            return Volatility(None);
        }
        let mut reached = IdSet::new(module.dense_bound());
        let locals = module.functions().iter().filter_map(|function| function.blocks.first());
        let locals = locals.flat_map(|entry| &entry.insts).map(|&inst| module.inst(inst));
        for inst in module.insts_in(Section::Globals).chain(locals) {
            let is_marked = decorations.marks(inst.result()).contains(Marks::VOLATILE);
            if is_marked || inst.ids().chain(inst.result_type()).any(|part| reached.contains(part)) {
                reached.insert(inst.result());
            }
        }
        reached.remove(Id::NONE);
        Volatility(Some(reached))
    }

    /// Whether an access through `pointer` may be volatile by decoration.
    #[inline]
    pub fn covers(&self, module: &Module, pointer: Id) -> bool {
        self.0.as_ref().is_some_and(|reached| {
            root_of(module, pointer)
                .is_none_or(|root| reached.contains(root.result()) || reached.contains(root.ty()))
        })
    }

    /// Whether `inst`, which otherwise only reads, may make a volatile access.
    #[inline]
    pub fn binds(&self, module: &Module, inst: Inst<'_>) -> bool {
        self.0.is_some()
            && match inst.op() {
                Op::Load | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => {
                    self.covers(module, inst.id(0))
                }
                Op::ImageRead | Op::ImageSparseRead => true,
                Op::ExtInst => inst.effect() == crate::grammar::Effect::Reads,
                _ => false,
            }
    }
}
