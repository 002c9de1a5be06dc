//! Which of an instruction's operand words are ids, and what they make of its effect.
//!
//! For most instructions the opcode and the length decide. A few forms that are frequent in real
//! code have a shortcut each, and what is left takes a walk of the layout.

use rspirv::grammar::{LogicalOperand, OperandQuantifier as Quantifier};
use spirv::{ImageOperands, MemoryAccess, Op};

use super::{Context, Effect, Flaw, IdMask, Kind, OpInfo, Shape, enumerants, layout, table, walk};

/// What the layout says about an instruction's operand words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Classified {
    pub ids: IdMask,
    pub effect: Effect,
    /// What is newer than our grammar, if anything.
    pub unknown: Option<Unknown>,
}

/// What makes an instruction with a known opcode opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unknown {
    /// The value at this position, which hides what follows it.
    Value(u16),
    /// Words after the last operand.
    Surplus,
}

/// Finds the ids among `operands`, and the instruction's effect.
#[inline(always)]
pub(crate) fn classify(
    info: &OpInfo,
    operands: &[u32],
    context: impl FnOnce() -> Context,
) -> Result<Classified, Flaw> {
    let known = match info.shape.ids(operands.len()) {
        Some(ids) => (ids, info.effect),
        None => {
            let context = context();
            let Some(known) = by_shortcut(info, operands, context) else {
                return by_layout(info, operands, context);
            };
            known
        }
    };
    Ok(Classified { ids: known.0, effect: known.1, unknown: None })
}

/// The ids and the effect of an instruction that its shape does not fit, if it is of a frequent kind.
#[inline(never)]
pub(crate) fn by_shortcut(info: &OpInfo, operands: &[u32], context: Context) -> Option<(IdMask, Effect)> {
    const ALIGNED: u32 = MemoryAccess::ALIGNED.bits();
    let len = operands.len();
    let ids = match (info.op, operands) {
        (Op::Load, [_, ALIGNED, _]) => IdMask::first(1),
        (Op::Store, [_, _, ALIGNED, _]) => IdMask::first(2),
        (Op::ExtInst, &[_, number, ..]) => {
            return Some((context.set.shape(number)?.ids(len)?, context.set.effect(number)));
        }
        (Op::Phi, _) if len.is_multiple_of(2) => IdMask::first(len),
        (Op::Switch, [_, _, ..]) if len.is_multiple_of(2) && context.number_words == Some(1) => {
            IdMask::SWITCH.truncated(len)
        }
        (Op::Decorate, &[_, decoration, ..]) => Shape::of_decoration(decoration)?.ids(len)?,
        (Op::MemberDecorate, &[_, _, decoration, ..]) => Shape::of_member_decoration(decoration)?.ids(len)?,
        (Op::SpecConstantOp, &[opcode, ..]) if len <= IdMask::WORDS => {
            table().get(opcode.try_into().ok()?)?.shape.ids(len - 1)?.shifted()
        }
        _ => return by_last_operand(info, operands),
    };
    Some((ids, info.effect))
}

/// Classifies plain operands that a string or a mask with parameters follows.
#[inline]
fn by_last_operand(info: &OpInfo, operands: &[u32]) -> Option<(IdMask, Effect)> {
    let (at, mut ids) = info.shape.head();
    let (&[LogicalOperand { kind, quantifier }], &mask) = (&info.operands[at..], operands.get(at)?) else {
        return None;
    };
    if quantifier == Quantifier::ZeroOrMore {
        return None;
    }
    if matches!(kind, Kind::LiteralString) {
        return (operands.last()? >> 24 == 0).then_some((ids, info.effect));
    }
    if !(enumerants::is_mask(kind) && enumerants::is_parametric(kind)) {
        return None;
    }
    // Each parameter of a bit is one word.
    let mut end = at + 1;
    for bit in enumerants::bits(mask) {
        for parameter in enumerants::parameters(kind, bit)? {
            if layout::is_id(parameter.kind) {
                ids.insert(end);
            }
            end += 1;
        }
    }
    (end == operands.len())
        .then_some((ids, if is_volatile(kind, mask) { Effect::Writes } else { info.effect }))
}

#[inline(never)]
fn by_layout(info: &OpInfo, operands: &[u32], context: Context) -> Result<Classified, Flaw> {
    let (mut ids, mut effect) = (IdMask::EMPTY, info.effect);
    let walked = walk(info, operands, context, |operand| match (operand.kind, operand.words[0]) {
        _ if operand.is_id() => ids.insert(operand.at),
        (Kind::LiteralExtInstInteger, number) => effect = context.set.effect(number),
        (kind, mask) if is_volatile(kind, mask) => effect = Effect::Writes,
        _ => {}
    });
    let unknown = match walked {
        Ok(()) => return Ok(Classified { ids, effect, unknown: None }),
        Err(Flaw::UnknownValue(_, at)) => Unknown::Value(at as u16),
        Err(Flaw::Excess(_)) => Unknown::Surplus,
        Err(flaw) => return Err(flaw),
    };
    // The last bits of a mask repeat, and nothing is known of the words that they would stand for.
    let ids = if operands.len() > IdMask::WORDS { ids.without_period() } else { ids };
    Ok(Classified { ids, effect: Effect::Writes, unknown: Some(unknown) })
}

#[inline]
fn is_volatile(kind: Kind, mask: u32) -> bool {
    match kind {
        Kind::MemoryAccess => mask & MemoryAccess::VOLATILE.bits() != 0,
        Kind::ImageOperands => mask & ImageOperands::VOLATILE_TEXEL.bits() != 0,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::{ExtSet, info};

    /// For `leading` and any number of further words, [`classify`] says what a walk says.
    fn assert_agrees(info: &OpInfo, set: ExtSet, leading: &[u32]) {
        let words = [vec![0x0101_0101; 39], vec![0]].concat();
        let context = Context { set, number_words: (info.op == Op::Switch).then_some(1) };
        for len in 0..=words.len() {
            let operands = [leading, &words[words.len() - len..]].concat();
            let classified = classify(info, &operands, || context);
            assert_eq!(classified, by_layout(info, &operands, context), "Op{} {operands:?}", info.name);
        }
    }

    #[test]
    fn shapes_agree_with_layouts() {
        table().iter().for_each(|info| assert_agrees(info, ExtSet::Unknown, &[]));
    }

    #[test]
    fn so_do_masks() {
        for info in table().iter() {
            let at = info.shape.head().0;
            if info.operands.get(at).is_some_and(|operand| enumerants::is_mask(operand.kind)) {
                for mask in (0..32).flat_map(|bit| [1 << bit, 1 << bit | 3]) {
                    assert_agrees(info, ExtSet::Unknown, &[vec![0x0101_0101; at], vec![mask]].concat());
                }
            }
        }
    }

    #[test]
    fn so_do_decorations_and_instructions_in_instructions() {
        for number in 0..256 {
            assert_agrees(info(Op::Decorate), ExtSet::Unknown, &[1, number]);
            assert_agrees(info(Op::MemberDecorate), ExtSet::Unknown, &[1, 0, number]);
            assert_agrees(info(Op::SpecConstantOp), ExtSet::Unknown, &[number]);
            for set in [ExtSet::Glsl, ExtSet::OpenCl, ExtSet::OpenClDebugInfo, ExtSet::ShaderDebugInfo] {
                assert_agrees(info(Op::ExtInst), set, &[1, number]);
            }
        }
    }
}
