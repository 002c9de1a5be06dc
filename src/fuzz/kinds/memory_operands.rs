//! The masks of loads, stores and copies (§3.2.25).

use spirv::{MemoryAccess, Op};

use super::Rewrite;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::fields::Descriptor;
use crate::fuzz::pick::Picker;
use crate::grammar::{self, Kind};
use crate::ir::Inst;

const VOLATILE: u32 = MemoryAccess::VOLATILE.bits();
const NONTEMPORAL: u32 = MemoryAccess::NONTEMPORAL.bits();

record! {
    /// Sets mask `index`, which may add `Volatile`, and add or remove `Nontemporal`.
    SetMemoryOperandsMask { instruction: Descriptor, index: u32, mask: u32 }
}

impl Rewrite for SetMemoryOperandsMask {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        pick.find(|pick, point| {
            let inst = cx.inst(point);
            let index =
                if is_copy(inst.op()) && cx.features.two_memory_operands() { pick.below(2) } else { 0 };
            let old = masks(inst, index)?.1[index as usize][0];
            let choices = [old ^ NONTEMPORAL, old | VOLATILE, (old | VOLATILE) ^ NONTEMPORAL];
            // Where there are volatile accesses, `check` takes one more for a difference.
            let mask = if cx.had_volatile { choices[0] } else { pick.one_of(choices)? };
            Some(Self { instruction: cx.describe(point), index, mask })
        })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let point = cx.find(self.instruction)?;
        let inst = cx.inst(point);
        require(
            self.index == 0 || self.index == 1 && is_copy(inst.op()) && cx.features.two_memory_operands(),
        )?;
        let (pointers, mut masks) = masks(inst, self.index)?;
        let old = std::mem::replace(&mut masks[self.index as usize][0], self.mask);
        require(self.mask & !NONTEMPORAL == (old | self.mask & VOLATILE) & !NONTEMPORAL)?;
        edit.rewrite(cx.handle(point), inst.op(), &[pointers, &masks.concat()].concat())
    }
}

fn is_copy(op: Op) -> bool {
    matches!(op, Op::CopyMemory | Op::CopyMemorySized)
}

/// The operands before the masks, and each mask with its parameters. Those up to `index` that are
/// missing are spelled out with the meaning that they had.
fn masks(inst: Inst<'_>, index: u32) -> Option<(&[u32], Vec<Vec<u32>>)> {
    require(matches!(inst.op(), Op::Load | Op::Store) || is_copy(inst.op()))?;
    let words = inst.operands();
    let mut starts = Vec::new();
    let note = |operand: grammar::Operand<'_>| {
        starts.extend((operand.kind == Kind::MemoryAccess).then_some(operand.at))
    };
    grammar::walk(grammar::info(inst.op()), words, grammar::Context::default(), note).ok()?;
    starts.push(words.len());
    let mut masks: Vec<Vec<u32>> = starts.windows(2).map(|pair| words[pair[0]..pair[1]].to_vec()).collect();
    if masks.is_empty() {
        masks.push(vec![0]);
    }
    if let ([lone], 1) = (&masks[..], index) {
        // A lone mask covers both pointers. Of two, the first is the target's and the second the source's.
        masks = [MemoryAccess::MAKE_POINTER_VISIBLE, MemoryAccess::MAKE_POINTER_AVAILABLE]
            .map(|foreign| without(lone, foreign))
            .into();
    }
    Some((&words[..starts[0]], masks))
}

/// A mask and its parameters, less the availability or visibility `bit` and its scope.
fn without(mask: &[u32], bit: MemoryAccess) -> Vec<u32> {
    let mut words = mask.to_vec();
    if mask[0] & bit.bits() != 0 {
        let earlier =
            (MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE).bits() & (bit.bits() - 1);
        words.remove(1 + (mask[0] & earlier).count_ones() as usize);
        words[0] &= !bit.bits();
    }
    words
}
