//! Volatile accesses are effects, but an access that was free to be anything may become one.

use std::borrow::Cow;

use spirv::{Decoration, MemoryAccess, Op};

use crate::grammar::Section;
use crate::ir::{Inst, InstId, Module};

const VOLATILE: u32 = MemoryAccess::VOLATILE.bits();

impl Module {
    /// The loads and stores whose memory operands say `Volatile`, each with the position of its mask.
    pub(crate) fn volatile_accesses(&self) -> impl Iterator<Item = (InstId, usize)> {
        self.functions().iter().flat_map(|function| function.body()).filter_map(|handle| {
            let inst = self.inst(handle);
            let at = [(Op::Load, 1), (Op::Store, 2)].iter().find(|(op, _)| *op == inst.op())?.1;
            (inst.operands().get(at)? & VOLATILE != 0).then_some((handle, at))
        })
    }
}

/// Whether `module` has a volatile access or object, which invocations may take turns with.
pub(super) fn has_volatile(module: &Module) -> bool {
    let is_volatile = |inst: Inst<'_>| {
        let at = usize::from(inst.op() == Op::MemberDecorate) + 1;
        matches!(inst.op(), Op::Decorate | Op::MemberDecorate) && inst.word(at) == Decoration::Volatile as u32
    };
    module.insts_in(Section::Annotations).any(is_volatile) || module.volatile_accesses().next().is_some()
}

/// `b` as it is to be compared with `a`: without volatile accesses, if `a` has none.
pub(super) fn as_volatile_as<'m>(a: &Module, b: &'m Module) -> Cow<'m, Module> {
    let mut compared = Cow::Borrowed(b);
    if a.volatile_accesses().next().is_none() {
        for (inst, at) in b.volatile_accesses() {
            compared.to_mut().set_word(inst, at, b.inst(inst).word(at) & !VOLATILE);
        }
    }
    compared
}
