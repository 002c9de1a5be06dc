//! Float modes and arithmetic decorations (SPV_KHR_float_controls and its successor, §3.2.19).

use rustc_apfloat::Round;
use smallvec::SmallVec;
use spirv::{Decoration, ExecutionMode, FPFastMathMode};

use super::{Decoder, Entry};
use crate::interp::math::Rules;
use crate::interp::value::{Register, Scalar};
use crate::ir::{FloatFormat, Id, Module, Type};

/// The execution modes of one entry point that change a result.
#[derive(Default, PartialEq, Eq)]
pub(in crate::interp) struct Modes {
    /// The widths that flush denormals.
    flushing: SmallVec<[u32; 3]>,
    /// The widths that round toward zero.
    truncating: SmallVec<[u32; 3]>,
    /// The constant that holds each format's default fast-math flags.
    fast_math: SmallVec<[(FloatFormat, Id); 3]>,
}

impl Modes {
    pub fn of(module: &Module, entry: &Entry) -> Self {
        let mut modes = Modes::default();
        for (mode, parameters) in entry.modes(module) {
            match (mode, parameters) {
                (ExecutionMode::DenormFlushToZero, &[width]) => modes.flushing.push(width),
                (ExecutionMode::RoundingModeRTZ, &[width]) => modes.truncating.push(width),
                (ExecutionMode::FPFastMathDefault, &[ty, flags]) => {
                    if let Type::Float(format) = module.ty(Id(ty)) {
                        modes.fast_math.push((format, Id(flags)));
                    }
                }
                _ => {}
            }
        }
        modes
    }
}

/// Whether `scalar` is an IEEE format of one of these widths.
fn is_among(scalar: Scalar, widths: &[u32]) -> bool {
    use FloatFormat::*;
    matches!(scalar, Scalar::Float(F16 | F32 | F64)) && widths.contains(&scalar.width())
}

/// The meaning of an `FPRoundingMode` operand.
pub(super) fn rounding(mode: u32) -> Option<Round> {
    [Round::NearestTiesToEven, Round::TowardZero, Round::TowardPositive, Round::TowardNegative]
        .get(mode as usize)
        .copied()
}

impl Decoder<'_> {
    /// The rules for the instruction that defines `id`.
    pub(super) fn rules(&self, id: Id, result: Register, operands: &[Register]) -> Rules {
        let scalars = [result.scalar, operands.first().unwrap_or(&result).scalar];
        let mut rules = Rules {
            rounding: is_among(result.scalar, &self.modes.truncating).then_some(Round::TowardZero),
            flush_result: is_among(scalars[0], &self.modes.flushing),
            flush_operands: is_among(scalars[1], &self.modes.flushing),
            flush_halves: self.modes.flushing.contains(&16),
            truncate_halves: self.modes.truncating.contains(&16),
            ..Rules::default()
        };
        let defaults =
            self.modes.fast_math.iter().filter(|(format, _)| scalars.contains(&Scalar::Float(*format)));
        let mut flags =
            defaults.filter_map(|&(_, id)| self.constant(id)).fold(0, |all, flags| all | flags as u32);
        for each in self.decorations.of(self.module, id) {
            match (each.kind, each.parameters) {
                (Some(Decoration::FPRoundingMode), &[mode]) => rules.rounding = rounding(mode),
                (Some(Decoration::FPFastMathMode), &[own]) => flags = own,
                (Some(Decoration::NoSignedWrap), _) => rules.no_signed_wrap = true,
                (Some(Decoration::NoUnsignedWrap), _) => rules.no_unsigned_wrap = true,
                (
                    Some(
                        Decoration::SaturatedConversion
                        | Decoration::SaturatedToLargestFloat8NormalConversionEXT,
                    ),
                    _,
                ) => rules.saturate = true,
                _ => {}
            }
        }
        let has = |flag: FPFastMathMode| flags & (flag | FPFastMathMode::FAST).bits() != 0;
        Rules { not_nan: has(FPFastMathMode::NOT_NAN), not_inf: has(FPFastMathMode::NOT_INF), ..rules }
    }
}
