//! Chains of conversions and bitcasts.

use spirv::Op::{self, *};

use super::{ANY, binary, of};
use crate::fold::number::{Kind, mask};
use crate::fold::rules::relation;
use crate::fold::{Fold, Outcome, Registry, Site};
use crate::ir::{FloatFormat, Id, Type};

/// The conversions that may lead to and from a type that is only for storage.
const RESIZES: [Op; 3] = [UConvert, SConvert, FConvert];

pub(super) fn add(rules: &mut Registry) {
    rules
        .on(UConvert, "convert-through-storage")
        .also([SConvert, FConvert])
        .doc("a constant converted twice, by way of a type that cannot have constants")
        .partial([of(&RESIZES)], |s, [x]| through_storage(s, x));
    rules
        .on(UConvert, "iconvert-chain")
        .also([SConvert])
        .doc("two changes of width are one, none, or a mask")
        .partial([of(&[UConvert, SConvert])], |s, [x]| merge_resizes(s, x));
    rules.on(ConvertUToF, "widened-to-float").also([ConvertSToF]).doc("float(widen(x)) = float(x)").partial(
        [of(&[UConvert, SConvert])],
        |s, [wide]| {
            let (op, x) = resized(s, wide)?;
            let is_widened = s.width_of(x)? < s.width_of(wide)? && s.is_usable(s.type_of(x));
            match (op, s.op) {
                (UConvert, _) if is_widened => Some(Fold::rewrite(ConvertUToF, [x])),
                (SConvert, ConvertSToF) if is_widened => Some(Fold::rewrite(ConvertSToF, [x])),
                _ => None,
            }
        },
    );
    rules.on(FConvert, "fconvert-chain").doc("convert(widen(x)) = convert(x), or x").skips_flush().partial(
        [of(&[FConvert])],
        |s, [wide]| {
            use FloatFormat::{F16, F32, F64};
            let [x] = s.operands_of(wide, FConvert)?;
            let format = |ty| s.shape(ty).map(|(kind, _)| kind);
            match [s.type_of(x), s.type_of(wide), s.ty].map(format) {
                [Some(from), Some(Kind::Float(F32 | F64)), _]
                    if from.width() < s.width_of(wide)? && s.type_of(x) == s.ty =>
                {
                    s.forward(x)
                }
                [
                    Some(Kind::Float(F16 | F32)),
                    Some(Kind::Float(F32 | F64)),
                    Some(Kind::Float(F16 | F32 | F64)),
                ] if s.env.is_plain => Some(Fold::rewrite(FConvert, [x])),
                _ => None,
            }
        },
    );

    rules
        .on(Bitcast, "bitcast-to-same")
        .doc("a bitcast to the operand's own type is the operand")
        .partial([ANY], |s, [x]| (s.type_of(x) == s.ty).then_some(Fold::Same(x)));
    rules.on(Bitcast, "bitcast-chain").doc("two bitcasts are one, or none").partial(
        [of(&[Bitcast])],
        |s, [inner]| {
            let [x] = s.operands_of(inner, Bitcast)?;
            let types = [s.type_of(x), s.type_of(inner), s.ty];
            let is_castable = match (types.map(|ty| s.module.ty(ty)), s.shape(types[0]), s.shape(s.ty)) {
                (
                    [Type::Pointer { class: a, .. }, Type::Pointer { .. }, Type::Pointer { class: b, .. }],
                    ..,
                ) => a == b,
                (_, Some((_, a)), Some((_, b))) => a.max(b).is_multiple_of(a.min(b)),
                _ => false,
            };
            is_castable.then(|| if types[0] == s.ty { Fold::Same(x) } else { Fold::rewrite(Bitcast, [x]) })
        },
    );
    rules
        .on(IAdd, "ignore-signedness")
        .also([ISub, IMul, SDiv, SRem, SMod, BitwiseAnd, BitwiseOr, BitwiseXor])
        .also([ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic])
        .also(relation::INTEGER)
        .doc("an operand needs no bitcast that changes its signedness alone")
        .commutative()
        .partial([of(&[Bitcast]), ANY], |s, [cast, _]| skip_cast(s, cast));
    rules
        .on(SNegate, "ignore-signedness")
        .also([Not, UConvert, SConvert, ConvertSToF, ConvertUToF])
        .doc("an operand needs no bitcast that changes its signedness alone")
        .partial([of(&[Bitcast])], |s, [cast]| skip_cast(s, cast));
}

/// The opcode and operand of the integer conversion that defines `id`.
fn resized(s: &Site<'_>, id: Id) -> Option<(Op, Id)> {
    [UConvert, SConvert].into_iter().find_map(|op| s.operands_of(id, op).map(|[x]| (op, x)))
}

fn through_storage(s: &Site<'_>, narrow: Id) -> Option<Fold> {
    let def = s.module.def(narrow);
    if !RESIZES.contains(&def.op()) || !s.is_constant(def.id(0)) {
        return None;
    }
    match s.registry.fold(s.module, s.env, def.op(), def.ty(), narrow, def.operands()) {
        Outcome::Folded { fold: Fold::Const(value), .. } => s.registry.evaluate_with(s, &value),
        _ => None,
    }
}

fn merge_resizes(s: &Site<'_>, middle: Id) -> Option<Fold> {
    let (first, x) = resized(s, middle)?;
    let (from, through, to) = (s.width_of(x)?, s.width_of(middle)?, s.shape(s.ty)?.0.width());
    let op = match (through > from, to < through) {
        (true, _) if to == from => return s.forward(x),
        (false, false) if to == from && s.op == UConvert => {
            return binary(BitwiseAnd, x, s.constant(s.ty, mask(through))?);
        }
        (false, false) => return None,
        _ if to < from => s.op,
        // The first conversion widens, and the second keeps what that filled in.
        (_, is_narrowed) if is_narrowed || first == UConvert || s.op == SConvert => first,
        _ => return None,
    };
    // A type for storage only converts to and from ordinary ones, and in a shader `OpUConvert`
    // needs an unsigned result.
    let is_signed = matches!(s.module.ty(s.module.lanes(s.ty).0), Type::Int { signed: true, .. });
    let is_valid = (s.is_usable(s.ty) || s.is_usable(s.type_of(x))) && !(op == UConvert && is_signed);
    is_valid.then(|| Fold::rewrite(op, [x]))
}

fn skip_cast(s: &Site<'_>, cast: Id) -> Option<Fold> {
    let [x] = s.operands_of(cast, Bitcast)?;
    let is_alike = s.is_integer(x)
        && s.shape(s.type_of(x)) == s.shape(s.type_of(cast))
        && s.is_vector(x) == s.is_vector(cast);
    is_alike.then(|| s.with_operand(usize::from(s.operands()[0] != cast.0), x))
}
